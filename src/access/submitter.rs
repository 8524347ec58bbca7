//! The user who would submit, with their associations.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    groups::Groups,
    names::is_same,
    site::{Site, SiteData},
};
use crate::model::{Association, Partition, PartitionFlag};

/// Cheap to clone, since each choice keeps one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "StoredSubmitter", into = "StoredSubmitter")]
pub(super) struct Submitter {
    pub site: Arc<Site>,
    pub name: Arc<str>,
    pub groups: Arc<Groups>,
    /// The partitions that the controller left out of an ordinary listing.
    pub unlisted: Arc<[String]>,
}

impl Submitter {
    pub fn rows(&self) -> &[Association] {
        self.site.rows_of(&self.name)
    }

    pub fn rows_in(&self, account: Option<&str>) -> impl Iterator<Item = &Association> {
        (self.rows().iter()).filter(move |row| is_same(account, &row.account))
    }

    /// Whether a partition is known to be hidden. Without its flags, that is so if it was not listed
    /// although `AllowGroups` lets the user in.
    pub fn is_hidden(&self, partition: &Partition) -> bool {
        let groups = &partition.allow_groups;
        let flag = partition.has_flag(PartitionFlag::Hidden);
        flag.unwrap_or_else(|| {
            self.unlisted.contains(&partition.name)
                && (groups.is_empty() || self.groups.include_one_of(groups) == Some(true))
        })
    }

    pub fn default_account(&self) -> Option<&str> {
        let row = self.rows().iter().find(|row| row.is_default)?;
        Some(&row.account)
    }
}

/// The serde form, which leaves out other users' associations.
#[derive(Serialize, Deserialize)]
struct StoredSubmitter {
    name: Arc<str>,
    groups: Arc<Groups>,
    #[serde(default)]
    unlisted: Arc<[String]>,
    site: SiteData,
}

impl From<Submitter> for StoredSubmitter {
    fn from(user: Submitter) -> Self {
        Self {
            site: user.site.to_data(Some(&user.name)),
            name: user.name,
            groups: user.groups,
            unlisted: user.unlisted,
        }
    }
}

impl From<StoredSubmitter> for Submitter {
    fn from(stored: StoredSubmitter) -> Self {
        Self {
            site: Arc::new(Site::new(stored.site)),
            name: stored.name,
            groups: stored.groups,
            unlisted: stored.unlisted,
        }
    }
}
