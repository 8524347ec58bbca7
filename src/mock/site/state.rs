//! All that a site's daemons know.

use std::collections::BTreeMap;

use super::Database;
use crate::model::{AdminLevel, Partition, Timestamp};

#[derive(Debug, Clone, Default)]
pub(in crate::mock) struct State {
    pub partitions: Vec<Partition>,
    /// The Unix groups of each user, besides the one of their own name.
    pub groups: BTreeMap<String, Vec<String>>,
    pub has_accounting: bool,
    pub database: Database,
    /// When the controller read its configuration.
    pub started: Timestamp,
}

/// Whether a user is root or SlurmUser.
pub(in crate::mock) fn is_superuser(user: &str) -> bool {
    matches!(user, "root" | "slurm")
}

impl State {
    pub fn is_operator(&self, user: &str) -> bool {
        let record = self.database.users.get(user);
        is_superuser(user) || record.is_some_and(|it| it.admin_level != AdminLevel::None)
    }

    pub fn groups_of(&self, user: &str) -> Vec<String> {
        let others = self.groups.get(user).into_iter().flatten().cloned();
        others.chain([user.to_owned()]).collect()
    }

    pub fn accounting_storage(&self) -> &'static str {
        match self.has_accounting {
            true => "accounting_storage/slurmdbd",
            false => "",
        }
    }
}
