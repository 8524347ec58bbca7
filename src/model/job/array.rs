use std::{fmt, ops, str::FromStr};

use super::id::{JobId, number};
use crate::{
    Error,
    model::macros::{serde_as_text, try_from_text},
};

/// How many ids one text may stand for. Acting on them takes a request for each.
const MAX_LISTED_IDS: u64 = 10_000;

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
    /// Slurm's ceiling on `MaxArraySize`.
    pub(crate) const LARGEST_COUNT: usize = 4_000_001;

    /// The indices in a list from the server, which may claim more than an array can have.
    pub(crate) fn indices_in(tasks: Option<&Self>) -> impl Iterator<Item = u32> {
        let indices = tasks.into_iter().flat_map(Self::iter);
        indices.take(Self::LARGEST_COUNT)
    }

    /// The tasks with these indices, which are in ascending order. `None` if there are none.
    pub(crate) fn from_indices(
        indices: impl IntoIterator<Item = u32>,
        max_running: Option<u32>,
    ) -> Option<Self> {
        let mut ranges: Vec<Range> = Vec::new();
        for index in indices.into_iter().take(Self::LARGEST_COUNT) {
            match ranges.last_mut() {
                Some(range) if range.last.checked_add(1) == Some(index) => range.last = index,
                _ => ranges.push(Range {
                    first: index,
                    last: index,
                    step: 1,
                }),
            }
        }
        (!ranges.is_empty()).then(|| Self {
            ranges: ranges.into(),
            max_running,
            is_truncated: false,
        })
    }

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

    /// Whether there are more tasks after those listed.
    ///
    /// slurmrestd cuts a long list off with `...`, and the client fetches the rest. That is
    /// impossible only before Slurm 23.11.7, while accounting cannot be asked, or once the tasks
    /// are cancelled.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }
}

impl JobId {
    /// Reads ids as `scancel` takes them and `squeue` prints them: `42,43_7,44_[1-3,8]`.
    ///
    /// ```
    /// let ids = slurmrest::model::JobId::parse_list("42,44_[1-3:2]")?;
    /// assert!(ids.iter().map(ToString::to_string).eq(["42", "44_1", "44_3"]));
    /// # Ok::<(), slurmrest::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if an item is not an id, if a list of tasks
    /// is cut off with `...`, or if ranges stand for more than 10,000 tasks.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Error> {
        let mut is_in_brackets = false;
        let is_separator = |character: char| {
            is_in_brackets = character == '[' || is_in_brackets && character != ']';
            character == ',' && !is_in_brackets
        };
        let mut ids = Vec::new();
        for item in text.split(is_separator) {
            let Some((array, tasks)) = item.split_once("_[") else {
                ids.push(item.parse()?);
                continue;
            };
            let Self::Plain(array) = array.parse()? else {
                let message = format!("{array} is not the id of an array");
                return Err(Error::invalid_input(message));
            };
            let tasks: ArrayTasks = format!("[{tasks}").parse()?;
            if tasks.is_truncated() {
                return Err(Error::invalid_input(format!(
                    "the list of tasks is cut off; `slurmrest job {array}` shows all of it"
                )));
            }
            if ids.len() as u64 + tasks.count() > MAX_LISTED_IDS {
                return Err(Error::invalid_input(format!(
                    "that is over {MAX_LISTED_IDS} tasks; name the whole array as {array}"
                )));
            }
            ids.extend(tasks.iter().map(|index| Self::Task { array, index }));
        }
        Ok(ids)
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
try_from_text!(ArrayTasks);

impl From<&ArrayTasks> for ArrayTasks {
    fn from(tasks: &ArrayTasks) -> Self {
        tasks.clone()
    }
}

/// `0..4` is the tasks 0 to 3.
impl<T: TryInto<u32>> TryFrom<ops::Range<T>> for ArrayTasks {
    type Error = Error;

    fn try_from(range: ops::Range<T>) -> Result<Self, Error> {
        let last = range.end.try_into().ok().and_then(|end| end.checked_sub(1));
        between(range.start.try_into().ok(), last)
    }
}

impl<T: TryInto<u32>> TryFrom<ops::RangeInclusive<T>> for ArrayTasks {
    type Error = Error;

    fn try_from(range: ops::RangeInclusive<T>) -> Result<Self, Error> {
        let (first, last) = range.into_inner();
        between(first.try_into().ok(), last.try_into().ok())
    }
}

fn between(first: Option<u32>, last: Option<u32>) -> Result<ArrayTasks, Error> {
    match first.zip(last) {
        Some((first, last)) if first <= last => format!("{first}-{last}").parse(),
        _ => Err(Error::invalid_input(
            "the range of array tasks is empty, negative or too large; give one like 0..4",
        )),
    }
}

fn parse(text: &str) -> Option<ArrayTasks> {
    let bracketed = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let text = bracketed.unwrap_or(text);
    let (list, max_running) = match text.split_once('%') {
        Some((list, limit)) => (list, Some(number(limit)?).filter(|&limit| limit > 0)),
        None => (text, None),
    };
    let is_truncated = list.ends_with("...");
    let mut parts = list.split(',');
    if is_truncated {
        // The cut may fall inside a number, so the last item cannot be trusted.
        parts.next_back();
    }
    Some(ArrayTasks {
        ranges: parts.map(Range::parse).collect::<Option<_>>()?,
        max_running,
        is_truncated,
    })
}
