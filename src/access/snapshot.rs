//! A cluster's rules at one moment.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    site::{Site, SiteData, View},
    user::UserAccess,
};
use crate::model::{Association, ControllerSettings, Enforcement, Partition, Qos, Release};

/// What decides admission to one cluster. Asking it makes no request, and clones share the data.
///
/// It does not follow the cluster: fetch a new one every few minutes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "SiteData", into = "SiteData")]
pub struct Snapshot(Arc<Site>);

/// Makes a [`Snapshot`] of values that you already have.
///
/// ```
/// use slurmrest::access::{Combination, Snapshot, Verdict};
/// use slurmrest::model::{Partition, PartitionState, Release};
///
/// let mut paused = Partition::default();
/// paused.name = "paused".into();
/// paused.state = Some(PartitionState::Down);
/// let snapshot = Snapshot::builder(Release::new(24, 11)).partitions(vec![paused]).build();
///
/// let access = snapshot.user("chemist");
/// assert_eq!(access.check(Combination::default().partition("paused")).verdict, Verdict::Blocked);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct SnapshotBuilder(SiteData);

impl Snapshot {
    /// Starts a snapshot of a cluster that runs this release.
    pub fn builder(release: Release) -> SnapshotBuilder {
        SnapshotBuilder(SiteData {
            release,
            cluster: None,
            partitions: None,
            accounting: None,
            settings: None,
            enforcement: None,
            view: View::Everyone,
        })
    }

    /// What this user may submit to. Add their groups with [`UserAccess::with_groups`].
    pub fn user(&self, name: &str) -> UserAccess {
        UserAccess::new(Arc::clone(&self.0), name)
    }
}

impl SnapshotBuilder {
    /// The cluster's name. Associations of other clusters are then left out.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.0.cluster = Some(name.into());
        self
    }

    /// Every partition, with its count of nodes. Without this call they count as private.
    pub fn partitions(mut self, partitions: Vec<Partition>) -> Self {
        self.0.partitions = Some(partitions);
        self
    }

    /// The associations, of accounts and of users, with what they inherit filled in; and every QOS.
    pub fn accounting(mut self, associations: Vec<Association>, qos: Vec<Qos>) -> Self {
        self.0.accounting = Some((associations, qos));
        self
    }

    /// The controller's settings.
    pub fn settings(mut self, settings: ControllerSettings) -> Self {
        self.0.settings = Some(settings);
        self
    }

    /// What the controller enforces, if its [`settings`](Self::settings) are unknown. With neither,
    /// [`Enforcement::STRICT`] is assumed.
    pub fn enforcement(mut self, enforcement: Enforcement) -> Self {
        self.0.enforcement = Some(enforcement);
        self
    }

    pub(super) fn view(mut self, view: View) -> Self {
        self.0.view = view;
        self
    }

    /// Indexes the values.
    pub fn build(self) -> Snapshot {
        self.0.into()
    }
}

impl From<SiteData> for Snapshot {
    fn from(data: SiteData) -> Self {
        Self(Arc::new(Site::new(data)))
    }
}

impl From<Snapshot> for SiteData {
    fn from(snapshot: Snapshot) -> Self {
        snapshot.0.to_data(None)
    }
}
