//! A user's Unix groups, which no API version reveals.

use serde::{Deserialize, Serialize};

use crate::model::{Partition, PartitionFlag};

/// What is known about a user's groups.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Groups {
    /// All of them, from the caller.
    Stated(Vec<String>),
    Inferred {
        /// The user is in at least one group of each of these lists.
        in_one_of: Vec<Vec<String>>,
        in_none_of: Vec<String>,
    },
}

impl Groups {
    pub const UNKNOWN: Self = Self::Inferred {
        in_one_of: Vec::new(),
        in_none_of: Vec::new(),
    };

    /// The controller lists a partition to an ordinary user unless it is hidden or the user is not
    /// in its `AllowGroups`.
    pub fn infer(all: &[Partition], listed: &[Partition]) -> Self {
        let (mut in_one_of, mut in_none_of) = (Vec::new(), Vec::new());
        let has_groups = |partition: &&Partition| !partition.allow_groups.is_empty();
        for partition in all.iter().filter(has_groups) {
            if listed.iter().any(|other| other.name == partition.name) {
                in_one_of.push(partition.allow_groups.clone());
            } else if partition.has_flag(PartitionFlag::Hidden) == Some(false) {
                in_none_of.extend_from_slice(&partition.allow_groups);
            }
        }
        Self::Inferred {
            in_one_of,
            in_none_of,
        }
    }

    /// Whether the user is in one of these groups, if that is known.
    pub fn include_one_of(&self, allowed: &[String]) -> Option<bool> {
        let is_within =
            |some: &[String], all: &[String]| some.iter().all(|group| all.contains(group));
        match self {
            Self::Stated(groups) => Some(groups.iter().any(|group| allowed.contains(group))),
            Self::Inferred { in_one_of, .. }
                if in_one_of.iter().any(|list| is_within(list, allowed)) =>
            {
                Some(true)
            }
            Self::Inferred { in_none_of, .. } => is_within(allowed, in_none_of).then_some(false),
        }
    }
}
