//! The user who would submit, with their associations.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    groups::Groups,
    names::is_same,
    site::{Site, SiteData},
};
use crate::model::Association;

/// Cheap to clone, since each choice keeps one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "StoredSubmitter", into = "StoredSubmitter")]
pub(super) struct Submitter {
    pub site: Arc<Site>,
    pub name: Arc<str>,
    pub groups: Arc<Groups>,
}

impl Submitter {
    pub fn rows(&self) -> &[Association] {
        self.site.rows_of(&self.name)
    }

    pub fn rows_in(&self, account: Option<&str>) -> impl Iterator<Item = &Association> {
        (self.rows().iter()).filter(move |row| is_same(account, &row.account))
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
    site: SiteData,
}

impl From<Submitter> for StoredSubmitter {
    fn from(Submitter { site, name, groups }: Submitter) -> Self {
        let site = site.to_data(Some(&name));
        Self { name, groups, site }
    }
}

impl From<StoredSubmitter> for Submitter {
    fn from(StoredSubmitter { name, groups, site }: StoredSubmitter) -> Self {
        let site = Arc::new(Site::new(site));
        Self { site, name, groups }
    }
}
