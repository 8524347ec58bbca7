use std::{fmt, str::FromStr};

use super::id::number;
use crate::{Error, model::macros::serde_as_text};

/// Some tasks of a job array, as `sbatch --array` takes them: `0-9`, `1,3,8-20:4%2`.
///
/// It keeps the ranges, so its size does not depend on the number of tasks. In JSON it is its text.
///
/// ```
/// let tasks: slurmrest::model::ArrayTasks = "4-19:5%2".parse()?;
/// assert!(tasks.iter().eq([4, 9, 14, 19]));
/// assert_eq!(tasks.max_running(), Some(2));
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ArrayTasks {
    ranges: Box<[Range]>,
    max_running: Option<u32>,
    is_truncated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Range {
    first: u32,
    last: u32,
    step: u32,
}

impl ArrayTasks {
    /// Whether a task is among these, or `None` if it would be in the part that was cut off.
    pub fn contains(&self, index: u32) -> Option<bool> {
        if self.ranges.iter().any(|range| range.contains(index)) {
            return Some(true);
        }
        let is_covered = !self.is_truncated || self.ranges.iter().any(|range| index < range.last);
        is_covered.then_some(false)
    }

    /// The indices that are listed.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.ranges
            .iter()
            .flat_map(|range| (range.first..=range.last).step_by(range.step as usize))
    }

    /// How many indices are listed.
    pub fn count(&self) -> u64 {
        let count = |range: &Range| u64::from((range.last - range.first) / range.step) + 1;
        self.ranges.iter().map(count).sum()
    }

    /// How many tasks of the array may run at once: the number after `%`.
    pub fn max_running(&self) -> Option<u32> {
        self.max_running
    }

    /// Whether there are more tasks after those listed. Slurm cuts a long list off with `...`.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }
}

impl Range {
    fn contains(self, index: u32) -> bool {
        (self.first..=self.last).contains(&index) && (index - self.first).is_multiple_of(self.step)
    }

    fn parse(text: &str) -> Option<Self> {
        let (span, step) = text.split_once(':').unwrap_or((text, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let (first, last, step) = (number(first)?, number(last)?, number(step)?);
        (first <= last && step > 0).then_some(Self { first, last, step })
    }
}

impl fmt::Display for ArrayTasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = self
            .ranges
            .iter()
            .map(|&Range { first, last, step }| match step {
                _ if first == last => first.to_string(),
                1 => format!("{first}-{last}"),
                _ => format!("{first}-{last}:{step}"),
            });
        let parts: Vec<_> = ranges
            .chain(self.is_truncated.then(|| "...".into()))
            .collect();
        match self.max_running {
            Some(limit) => f.pad(&format!("{}%{limit}", parts.join(","))),
            None => f.pad(&parts.join(",")),
        }
    }
}

/// Reads the text with or without the brackets that `squeue` puts around it.
impl FromStr for ArrayTasks {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.trim()).ok_or_else(|| {
            Error::invalid_input(format!(
                "{text:?} is not a list of array tasks like 0-9, 1,3,5 or 0-99:3%10"
            ))
        })
    }
}

serde_as_text!(ArrayTasks);

fn parse(text: &str) -> Option<ArrayTasks> {
    let bracketed = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let text = bracketed.unwrap_or(text);
    let (list, max_running) = match text.split_once('%') {
        Some((list, limit)) => (list, Some(number(limit)?).filter(|&limit| limit > 0)),
        None => (text, None),
    };
    let is_truncated = list.ends_with("...");
    let mut parts = list.split(',');
    if is_truncated {
        // The cut may fall inside a number, so the last part tells nothing.
        parts.next_back();
    }
    Some(ArrayTasks {
        ranges: parts.map(Range::parse).collect::<Option<_>>()?,
        max_running,
        is_truncated,
    })
}
