//! Finds the names that slurmdbd takes for another, because it matches them with SQL's `LIKE`.

use std::collections::BTreeMap;

/// Values by a text, in which letter case does not count.
pub(super) struct LikeIndex<T>(BTreeMap<String, Vec<T>>);

impl<T> LikeIndex<T> {
    /// The values whose text is `LIKE 'pattern%'`, in which `_` is any character.
    pub fn starting_like(&self, pattern: &str) -> impl Iterator<Item = &T> + use<'_, T> {
        let mut prefixes = vec![String::new()];
        for (index, literal) in pattern.to_ascii_lowercase().split('_').enumerate() {
            if index > 0 {
                let longer = prefixes.iter().flat_map(|prefix| self.extensions(prefix));
                prefixes = longer.collect();
            }
            for prefix in &mut prefixes {
                prefix.push_str(literal);
            }
        }
        prefixes.into_iter().flat_map(|prefix| {
            let following = self.0.range(prefix.clone()..);
            let matching = following.take_while(move |(text, _)| text.starts_with(&prefix));
            matching.flat_map(|(_, values)| values)
        })
    }

    /// The prefixes of the texts that are one character longer than this one.
    fn extensions<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = String> {
        let first_from = move |least: char| {
            let (text, _) = self.0.range(format!("{prefix}{least}")..).next()?;
            text.strip_prefix(prefix)?.chars().next()
        };
        let next = move |&previous: &char| first_from((previous..=char::MAX).nth(1)?);
        std::iter::successors(first_from('\0'), next).map(move |letter| format!("{prefix}{letter}"))
    }
}

impl<S: AsRef<str>, T> FromIterator<(S, T)> for LikeIndex<T> {
    fn from_iter<I: IntoIterator<Item = (S, T)>>(pairs: I) -> Self {
        let mut index = BTreeMap::<_, Vec<T>>::new();
        for (text, value) in pairs {
            let text = text.as_ref().to_ascii_lowercase();
            index.entry(text).or_default().push(value);
        }
        Self(index)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::dialect::writes::refusals::starts_like;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_finds_what_a_scan_finds(texts in vec("[aAb_é]{0,4}", 0..40), pattern in "[aB_é]{0,4}") {
            let index = LikeIndex::from_iter(texts.iter().zip(0..));
            let mut found = Vec::from_iter(index.starting_like(&pattern).copied());
            found.sort_unstable();
            let scanned = (0..texts.len()).filter(|&at| starts_like(&texts[at], &pattern));
            prop_assert_eq!(found, Vec::from_iter(scanned));
        }
    }
}
