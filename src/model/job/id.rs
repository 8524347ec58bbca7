use std::{fmt, str::FromStr};

use crate::{Error, model::macros::serde_as_text};

/// Slurm keeps the numbers from here on for "none" and "all".
const FIRST_RESERVED: u32 = 0xffff_fff0;
/// In a federation, the bits from this one up hold the cluster that a job was submitted to.
const FIRST_FEDERATED: u32 = 1 << 26;

/// The name of a job, as people and Slurm's commands write it. In JSON it is that text.
///
/// ```
/// use slurmrest::model::JobId;
///
/// assert_eq!("7_1".parse::<JobId>()?, JobId::Task { array: 7, index: 1 });
/// assert_eq!(JobId::from(42).to_string(), "42");
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum JobId {
    /// `42`: a job, or the whole of an array or of a heterogeneous job.
    Plain(u32),
    /// `7_1`: one task of an array.
    Task {
        /// The number that submitting the array returned.
        array: u32,
        /// The task's index, `SLURM_ARRAY_TASK_ID`.
        index: u32,
    },
    /// `8+1`: one component of a heterogeneous job.
    Component {
        /// The number that submitting the job returned.
        leader: u32,
        /// The component's place, from 0.
        offset: u32,
    },
}

impl JobId {
    /// The number that submission returned: 7 for `7`, `7_1` and `7+1`.
    pub const fn base(self) -> u32 {
        match self {
            Self::Plain(base)
            | Self::Task { array: base, .. }
            | Self::Component { leader: base, .. } => base,
        }
    }

    /// Whether `other` is this job, or a task or component of it.
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Plain(other.base())
    }

    /// Whether the job was submitted to a federation, any cluster of which may run it.
    pub(crate) const fn is_federated(self) -> bool {
        self.base() >= FIRST_FEDERATED
    }

    pub(crate) const fn is_plain(self) -> bool {
        matches!(self, Self::Plain(_))
    }

    pub(crate) const fn is_task(self) -> bool {
        matches!(self, Self::Task { .. })
    }

    pub(crate) const fn is_component(self) -> bool {
        matches!(self, Self::Component { .. })
    }

    pub(crate) const fn task_index(self) -> Option<u32> {
        match self {
            Self::Task { index, .. } => Some(index),
            _ => None,
        }
    }

    fn sort_key(self) -> (u32, u8, u32) {
        match self {
            Self::Plain(number) => (number, 0, 0),
            Self::Task { array, index } => (array, 1, index),
            Self::Component { leader, offset } => (leader, 2, offset),
        }
    }
}

/// Job 0, which Slurm never hands out.
impl Default for JobId {
    fn default() -> Self {
        Self::Plain(0)
    }
}

impl From<u32> for JobId {
    fn from(number: u32) -> Self {
        Self::Plain(number)
    }
}

/// By [`base`](Self::base), with a job before its tasks and components.
impl Ord for JobId {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for JobId {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(number) => number.fmt(f),
            Self::Task { array, index } => f.pad(&format!("{array}_{index}")),
            Self::Component { leader, offset } => f.pad(&format!("{leader}+{offset}")),
        }
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.trim()).ok_or_else(|| {
            Error::invalid_input(format!(
                "{text:?} is not a job id; write 42 for a job, 42_3 for an array task or 42+1 for \
                 a heterogeneous component"
            ))
        })
    }
}

serde_as_text!(JobId);

fn parse(text: &str) -> Option<JobId> {
    let id = if let Some((array, index)) = text.split_once('_') {
        let (array, index) = (number(array)?, number(index)?);
        JobId::Task { array, index }
    } else if let Some((leader, offset)) = text.split_once('+') {
        let (leader, offset) = (number(leader)?, number(offset)?);
        JobId::Component { leader, offset }
    } else {
        JobId::Plain(number(text)?)
    };
    (id.base() != 0).then_some(id)
}

/// Reads only digits. Rust's own parser would also take a sign.
pub(super) fn number(digits: &str) -> Option<u32> {
    let number = digits.parse().ok()?;
    (!digits.starts_with('+') && number < FIRST_RESERVED).then_some(number)
}
