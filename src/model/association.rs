use serde::{Deserialize, Serialize};

use super::{Limit, TimeSpan, Tres};

/// A row of the accounting tree: what `sacctmgr show association` tells.
///
/// Its key is cluster, account, user and partition. A row with no user is the account's own.
/// The QOS list, the default QOS and the `max_` limits include what the row inherits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Association {
    /// The database's number for it. Some versions do not tell.
    pub id: Option<u32>,
    /// The cluster.
    pub cluster: String,
    /// The account.
    pub account: String,
    /// The user, or `None` on the account's own row.
    pub user: Option<String>,
    /// The one partition that this row is for, if it is not for all.
    pub partition: Option<String>,
    /// The parent account, on an account's own row.
    pub parent: Option<String>,
    /// The accounts above `account`, from `root` down. `None` before v0.0.40: follow `parent`.
    pub ancestors: Option<Vec<String>>,
    /// Whether `account` is this user's default on this cluster.
    pub is_default: bool,
    /// The QOS that jobs may use, sorted by name.
    pub qos: Vec<String>,
    /// The QOS of a job that names none.
    pub default_qos: Option<String>,
    /// The weight in fair-share scheduling.
    pub fairshare: Fairshare,
    /// What the row adds to the priority of its jobs.
    pub priority: Option<u32>,
    /// The administrator's comment, from v0.0.40.
    pub comment: Option<String>,
    /// The limits.
    pub limits: AssociationLimits,
}

/// The limits of an [`Association`], named as in sacctmgr.
///
/// A `grp_` limit bounds the sum over the row and all below it; a `max_` limit bounds each user.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AssociationLimits {
    /// `GrpJobs`: running jobs.
    pub grp_jobs: Limit<u32>,
    /// `GrpJobsAccrue`: pending jobs that gain priority with age.
    pub grp_jobs_accrue: Limit<u32>,
    /// `GrpSubmitJobs`: pending and running jobs.
    pub grp_submit_jobs: Limit<u32>,
    /// `GrpTRES`: resources in use at once.
    pub grp_tres: Tres,
    /// `GrpTRESMins`: resource-minutes of past and running jobs.
    pub grp_tres_mins: Tres,
    /// `GrpTRESRunMins`: resource-minutes that running jobs have yet to use.
    pub grp_tres_run_mins: Tres,
    /// `GrpWall`: run time of past and running jobs.
    pub grp_wall: Limit<TimeSpan>,
    /// `MaxJobs`: running jobs.
    pub max_jobs: Limit<u32>,
    /// `MaxJobsAccrue`: pending jobs that gain priority with age.
    pub max_jobs_accrue: Limit<u32>,
    /// `MaxSubmitJobs`: pending and running jobs.
    pub max_submit_jobs: Limit<u32>,
    /// `MaxTRES`: resources of one job.
    pub max_tres: Tres,
    /// `MaxTRESPerNode`: resources of one job on each node.
    pub max_tres_per_node: Tres,
    /// `MaxTRESMins`: resource-minutes of one job.
    pub max_tres_mins: Tres,
    /// `MaxTRESRunMins`: resource-minutes that running jobs have yet to use.
    pub max_tres_run_mins: Tres,
    /// `MaxWall`: the time limit of one job.
    pub max_wall: Limit<TimeSpan>,
    /// `MinPrioThreshold`: the priority below which the scheduler reserves nothing for a job.
    pub min_priority_threshold: Option<u32>,
}

/// An association's weight among its siblings. In JSON it is a number or `"parent"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fairshare {
    /// The row has no share of its own and draws on its parent's.
    Parent,
    /// This many shares.
    #[serde(untagged)]
    Shares(u32),
}

impl Default for Fairshare {
    fn default() -> Self {
        Self::Shares(1)
    }
}

impl std::fmt::Display for Fairshare {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Parent => f.pad("parent"),
            Self::Shares(shares) => shares.fmt(f),
        }
    }
}

/// Which associations to list. By default, all those of the client's own cluster.
///
/// Names match whole, in any letter case, as they do in Slurm.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AssociationFilter {
    pub(crate) clusters: ClusterScope,
    pub(crate) accounts: Vec<String>,
    pub(crate) users: Vec<String>,
    pub(crate) only_defaults: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum ClusterScope {
    #[default]
    Own,
    Named(String),
    All,
}

impl AssociationFilter {
    /// Only the rows of this user. Call it again to add another user.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.users.push(name.into());
        self
    }

    /// Only the rows of this account: its own and its users', not its sub-accounts'. Call it again
    /// to add another account.
    pub fn account(mut self, name: impl Into<String>) -> Self {
        self.accounts.push(name.into());
        self
    }

    /// The rows of this cluster, instead of the client's own.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.clusters = ClusterScope::Named(name.into());
        self
    }

    /// The rows of every cluster in the database.
    pub fn all_clusters(mut self) -> Self {
        self.clusters = ClusterScope::All;
        self
    }

    /// Only the rows of users' default accounts.
    pub fn only_defaults(mut self) -> Self {
        self.only_defaults = true;
        self
    }

    pub(crate) fn cluster_name(&self) -> Option<&str> {
        match &self.clusters {
            ClusterScope::Named(name) => Some(name),
            ClusterScope::Own | ClusterScope::All => None,
        }
    }

    pub(crate) fn matches(&self, row: &Association) -> bool {
        let is_among = |names: &[String], found: Option<&str>| {
            let is_found =
                |name: &String| found.is_some_and(|found| found.eq_ignore_ascii_case(name));
            names.is_empty() || names.iter().any(is_found)
        };
        self.cluster_name()
            .is_none_or(|name| name.eq_ignore_ascii_case(&row.cluster))
            && is_among(&self.accounts, Some(&row.account))
            && is_among(&self.users, row.user.as_deref())
            && (row.is_default || !self.only_defaults)
    }
}
