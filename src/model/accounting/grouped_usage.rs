use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::UsageSource;
use crate::{
    Error,
    model::{Timestamp, Tres},
};

/// Usage as a flat table. Made by [`UsageRequest::by`](crate::accounting::UsageRequest::by).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct GroupedUsage {
    /// The start of the period that was asked for.
    pub since: Timestamp,
    /// Its end.
    pub until: Timestamp,
    /// Where the figures come from.
    pub source: UsageSource,
    /// What the rows are grouped and sorted by.
    pub by: Vec<UsageGrouping>,
    /// A row for each combination that used anything.
    pub rows: Vec<UsageGroup>,
}

/// What usage can be grouped by. It is parsed from its name, in any letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UsageGrouping {
    /// The account. Its row includes the accounts below it, unless the rows are by user too.
    Account,
    /// The job's owner.
    User,
    /// The calendar month, in this host's time zone.
    Month,
    /// The partition that the job ran in.
    Partition,
    /// The QOS that it ran with.
    Qos,
    /// Its wckey, whether it named one or got its owner's default.
    Wckey,
}

/// One row of a [`GroupedUsage`].
///
/// A label is `None` if the rows are not grouped by it, or if this usage has none, as for jobs
/// without a wckey.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UsageGroup {
    /// The account.
    pub account: Option<String>,
    /// The user. An idle reservation of an account has none.
    pub user: Option<String>,
    /// The month, such as `2026-11`.
    pub month: Option<String>,
    /// The partition.
    pub partition: Option<String>,
    /// The QOS.
    pub qos: Option<String>,
    /// The wckey.
    pub wckey: Option<String>,
    /// How many other rows include this one, because they are of accounts above its own.
    pub depth: usize,
    /// Each resource times the seconds for which it was allocated. `mem` counts mebibytes.
    pub tres_seconds: Tres,
}

impl GroupedUsage {
    /// All the rows together, with nothing counted twice.
    pub fn total(&self) -> Tres {
        let mut total = Tres::default();
        for row in self.rows.iter().filter(|row| row.depth == 0) {
            total.add_all(row.tres_seconds.iter());
        }
        total
    }
}

impl UsageGroup {
    /// The field that belongs to a grouping.
    pub fn label(&self, grouping: UsageGrouping) -> Option<&str> {
        let label = match grouping {
            UsageGrouping::Account => &self.account,
            UsageGrouping::User => &self.user,
            UsageGrouping::Month => &self.month,
            UsageGrouping::Partition => &self.partition,
            UsageGrouping::Qos => &self.qos,
            UsageGrouping::Wckey => &self.wckey,
        };
        label.as_deref()
    }
}

impl UsageGrouping {
    const ALL: [Self; 6] = [
        Self::Account,
        Self::User,
        Self::Month,
        Self::Partition,
        Self::Qos,
        Self::Wckey,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Account => "account",
            Self::User => "user",
            Self::Month => "month",
            Self::Partition => "partition",
            Self::Qos => "qos",
            Self::Wckey => "wckey",
        }
    }
}

impl fmt::Display for UsageGrouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for UsageGrouping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let word = text.trim().to_lowercase();
        let is_meant =
            |grouping: &Self| matches!(word.strip_prefix(grouping.name()), Some("" | "s"));
        Self::ALL.into_iter().find(is_meant).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::invalid_input(format!(
                "usage cannot be grouped by {text:?}; choose among {names}"
            ))
        })
    }
}
