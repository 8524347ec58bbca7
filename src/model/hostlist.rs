use std::{cmp::Ordering, fmt, str::FromStr};

use super::macros::serde_as_text;
use crate::Error;

/// Node names in Slurm's short form: `cn[001-004,010],head`, `rack[1-2]n[01-16]`.
///
/// Names are made one at a time as they are asked for, so a huge range costs nothing.
///
/// ```
/// let hosts: slurmrest::model::Hostlist = "cn[09-11],head".parse()?;
/// assert!(hosts.iter().eq(["cn09", "cn10", "cn11", "head"]));
/// assert!(hosts.contains("cn10"));
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Hostlist {
    text: String,
    patterns: Vec<Pattern>,
}

/// One item of the list: each bracket with the text before it, and the text after the last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
struct Pattern {
    brackets: Vec<(String, Vec<Range>)>,
    suffix: String,
    count: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Range {
    first: u64,
    count: u64,
    /// How many numbers its bracket lists before it.
    offset: u64,
    /// The digits that a number is padded to with zeros.
    width: usize,
}

/// Bounds the work of [`Hostlist::contains`], which tries each way to split a name's digits.
const MAX_BRACKETS: usize = 5;
/// So that no count overflows.
const MAX_DIGITS: usize = 18;

impl Hostlist {
    /// The names, in the order of `scontrol show hostnames`.
    pub fn iter(&self) -> impl Iterator<Item = String> + '_ {
        self.patterns
            .iter()
            .flat_map(|pattern| (0..pattern.count).map(|index| pattern.name(index)))
    }

    /// How many names there are, counting one that is listed twice as two.
    pub fn count(&self) -> u64 {
        self.patterns
            .iter()
            .map(|pattern| pattern.count)
            .fold(0, u64::saturating_add)
    }

    /// Whether this name is among them.
    pub fn contains(&self, name: &str) -> bool {
        self.patterns
            .iter()
            .any(|pattern| matches(&pattern.brackets, &pattern.suffix, name))
    }

    /// Writes names in the short form, keeping their order: `scontrol show hostlist`.
    ///
    /// ```
    /// use slurmrest::model::Hostlist;
    ///
    /// let mut names = ["cn10", "head", "cn9", "cn2"];
    /// names.sort_by(|one, other| Hostlist::compare(one, other));
    /// assert_eq!(Hostlist::compress(&names), "cn[2,9-10],head");
    /// ```
    pub fn compress(names: &[impl AsRef<str>]) -> String {
        type Parts<'a> = (&'a str, &'a str);
        let is_next = |(_, one): &Parts, (_, other): &Parts| {
            let next = number(one).map(|number| format!("{:01$}", number + 1, one.len()));
            next.is_some_and(|next| next == *other)
        };
        let range = |run: &[Parts]| match run {
            [(_, first), .., (_, last)] => format!("{first}-{last}"),
            _ => run.iter().map(|&(_, digits)| digits).collect(),
        };
        let pattern = |group: &[Parts]| match group {
            [(prefix, digits)] => format!("{prefix}{digits}"),
            _ => {
                let ranges = Vec::from_iter(group.chunk_by(is_next).map(range));
                format!("{}[{}]", group[0].0, ranges.join(","))
            }
        };
        let shares_brackets = |one: &Parts, other: &Parts| {
            one.0 == other.0 && !one.1.is_empty() && !other.1.is_empty()
        };
        let parts = Vec::from_iter(names.iter().map(|name| split_number(name.as_ref())));
        Vec::from_iter(parts.chunk_by(shares_brackets).map(pattern)).join(",")
    }

    /// The order that Slurm lists names in, in which `cn9` comes before `cn10`.
    pub fn compare(one: &str, other: &str) -> Ordering {
        let ((one_prefix, one), (other_prefix, other)) = (split_number(one), split_number(other));
        (pieces(one_prefix).cmp(pieces(other_prefix)))
            .then_with(|| (one.len(), one).cmp(&(other.len(), other)))
    }
}

/// A name's prefix, and the digits that it ends in.
fn split_number(name: &str) -> (&str, &str) {
    let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    name.split_at(prefix.len())
}

/// Each letter and each run of digits, in a form that sorts numbers by their value.
fn pieces(prefix: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    let are_digits = |one: &u8, other: &u8| one.is_ascii_digit() && other.is_ascii_digit();
    let pieces = prefix.as_bytes().chunk_by(are_digits);
    pieces.map(|piece| match piece[0] {
        b'1'..=b'9' => (b'1', piece.len(), piece),
        first => (first, 0, piece),
    })
}

impl Pattern {
    fn parse(mut text: &str) -> Option<Self> {
        let mut pattern = Self {
            count: 1,
            ..Self::default()
        };
        while let Some((prefix, rest)) = text.split_once('[') {
            let (inside, rest) = rest.split_once(']')?;
            let (mut ranges, mut count) = (Vec::new(), 0);
            for item in inside.split(',') {
                let range = Range::parse(item, count)?;
                count = count.checked_add(range.count)?;
                ranges.push(range);
            }
            pattern.count = pattern.count.checked_mul(count)?;
            pattern.brackets.push((literal(prefix)?, ranges));
            text = rest;
        }
        pattern.suffix = literal(text)?;
        (pattern.brackets.len() <= MAX_BRACKETS).then_some(pattern)
    }

    /// The name at this place, where the last bracket counts fastest.
    fn name(&self, mut index: u64) -> String {
        let mut name = self.suffix.clone();
        for (prefix, ranges) in self.brackets.iter().rev() {
            let count = ranges.last().map_or(1, |last| last.offset + last.count);
            let place = index % count;
            index /= count;
            let range = ranges[ranges.partition_point(|range| range.offset + range.count <= place)];
            let (number, width) = (range.first + (place - range.offset), range.width);
            name.insert_str(0, &format!("{prefix}{number:0width$}"));
        }
        name
    }
}

impl Range {
    fn parse(text: &str, offset: u64) -> Option<Self> {
        let (low, high) = text
            .trim()
            .split_once('-')
            .unwrap_or((text.trim(), text.trim()));
        let first = number(low)?;
        let count = number(high)?.checked_sub(first)? + 1;
        Some(Self {
            first,
            count,
            offset,
            width: low.len(),
        })
    }

    fn has(self, digits: &str) -> bool {
        let is_padded_alike =
            digits.len() == self.width || digits.len() > self.width && !digits.starts_with('0');
        is_padded_alike
            && number(digits)
                .is_some_and(|number| (self.first..self.first + self.count).contains(&number))
    }
}

fn matches(brackets: &[(String, Vec<Range>)], suffix: &str, name: &str) -> bool {
    let Some(((prefix, ranges), later)) = brackets.split_first() else {
        return name == suffix;
    };
    let Some(name) = name.strip_prefix(prefix) else {
        return false;
    };
    (1..=MAX_DIGITS)
        .map_while(|length| name.split_at_checked(length))
        .any(|(digits, rest)| {
            ranges.iter().any(|range| range.has(digits)) && matches(later, suffix, rest)
        })
}

fn number(digits: &str) -> Option<u64> {
    let is_plain = digits.len() <= MAX_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| is_plain)
}

fn literal(text: &str) -> Option<String> {
    (!text.contains(']')).then(|| text.to_owned())
}

impl fmt::Display for Hostlist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// Items are separated by commas or white space.
impl FromStr for Hostlist {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut is_in_brackets = false;
        let is_separator = |character: char| {
            is_in_brackets = character == '[' || is_in_brackets && character != ']';
            !is_in_brackets && (character == ',' || character.is_whitespace())
        };
        let items = text.split(is_separator).filter(|item| !item.is_empty());
        let patterns = items
            .map(Pattern::parse)
            .collect::<Option<_>>()
            .ok_or_else(|| {
                Error::invalid_input(format!(
                    "{:?} is not a list of nodes like cn[001-004,010],head",
                    format!("{text:.80}")
                ))
            })?;
        Ok(Self {
            text: text.trim().to_owned(),
            patterns,
        })
    }
}

serde_as_text!(Hostlist);
