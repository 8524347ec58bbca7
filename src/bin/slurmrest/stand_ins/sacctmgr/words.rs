//! The words after a command: `where name=ada set MaxJobs=4 QOS+=long`.

use anyhow::Result;

use crate::stand_ins::{format::hostlist, keywords::stands_for};

const MAX_NAMES: u64 = 100_000;

pub struct Words(Vec<Word>);

pub struct Word {
    /// All of a word that has no `=`.
    pub key: String,
    /// The sign of `+=` or `-=`.
    pub sign: Option<char>,
    /// Without quotes around it.
    pub value: Option<String>,
    /// Whether it comes after `set`, rather than after `where` or neither.
    pub is_setting: bool,
}

impl Words {
    pub fn read(typed: &[String]) -> Self {
        let (mut words, mut is_setting) = (Vec::new(), false);
        for text in typed {
            if text.eq_ignore_ascii_case("where") || text.eq_ignore_ascii_case("set") {
                is_setting = text.eq_ignore_ascii_case("set");
                continue;
            }
            let (key, value) = text.split_once('=').unzip();
            let last = key.and_then(|key| key.chars().last());
            let key = key.map_or(&**text, |key| key.trim_end_matches(['+', '-']));
            words.push(Word {
                key: key.to_owned(),
                sign: last.filter(|last| "+-".contains(*last)),
                value: value.map(|value| unquoted(value).to_owned()),
                is_setting,
            });
        }
        Self(words)
    }

    pub fn all(&self) -> impl Iterator<Item = &Word> + Clone {
        self.0.iter()
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Word> {
        self.all().filter(|word| !word.is_setting)
    }

    pub fn settings(&self) -> impl Iterator<Item = &Word> {
        self.all().filter(|word| word.is_setting)
    }
}

impl Word {
    /// Takes the words with this key out of `words`, and gives the value of the last.
    pub fn take(words: &mut Vec<&Self>, key: &str, shortest: usize) -> Option<String> {
        let has_key = |word: &mut &Self| {
            word.value.is_some() && word.sign.is_none() && stands_for(&word.key, key, shortest)
        };
        words.extract_if(.., has_key).last()?.value.clone()
    }

    /// Like [`take`](Self::take), for what sacctmgr stores in lower case.
    pub fn take_lower(words: &mut Vec<&Self>, key: &str, shortest: usize) -> Option<String> {
        Some(Self::take(words, key, shortest)?.to_ascii_lowercase())
    }

    /// The names in its value, or in a word without one. `user=` names the user of an account's row.
    pub fn names(&self) -> Result<Vec<String>> {
        let list = self.value.as_deref().unwrap_or(unquoted(&self.key));
        if list.contains('[') {
            return Ok(hostlist(list, MAX_NAMES)?.iter().collect());
        }
        let names = list.split(',').map(|name| unquoted(name).to_owned());
        let is_kept = |name: &String| !name.is_empty() || list.is_empty();
        Ok(names.filter(is_kept).collect())
    }
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text).trim()
}
