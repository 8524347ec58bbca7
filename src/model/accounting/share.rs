use serde::{Deserialize, Serialize};

use crate::model::{Fairshare, Limit, Tres};

/// An association's fair-share figures: a line of `sshare --all --long`.
///
/// The controller works these out every few minutes (`PriorityCalcPeriod`).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Share {
    /// The account.
    pub account: String,
    /// The user, or `None` on the account's own row.
    pub user: Option<String>,
    /// The one partition that this row is for, if it is not for all.
    pub partition: Option<String>,
    /// The account above it, which for a user is [`account`](Self::account). The root has none.
    pub parent: Option<String>,
    /// How many rows are above this one in the tree.
    pub depth: usize,
    /// `RawShares`: its weight among its siblings. The root has none.
    pub shares: Option<Fairshare>,
    /// `NormShares`: the fraction of the machine, or under Fair Tree of its parent, that it is due.
    pub normalized_shares: Option<f64>,
    /// `RawUsage`: billing units times seconds, which decay with time.
    pub usage: u64,
    /// `NormUsage`: its fraction of all usage.
    pub normalized_usage: Option<f64>,
    /// `EffectvUsage`: the fraction that is compared with its normalized shares.
    pub effective_usage: Option<f64>,
    /// `FairShare`: the factor in the priority of its jobs, from 0 to 1. Only users' rows have one.
    /// Before Slurm 25.11, it is told only under Fair Tree, the default algorithm.
    pub factor: Option<f64>,
    /// `LevelFS`: shares over usage among its siblings, under Fair Tree. Below 1 it has had more
    /// than it is due; with no usage it is unlimited.
    pub level: Option<Limit<f64>>,
    /// `GrpTRESMins`: its allocation, in resources times minutes.
    pub tres_minutes_limit: Tres,
    /// `GrpTRESRaw`: the resource-minutes that it has used, which decay with time.
    pub tres_minutes_used: Tres,
    /// `TRESRunMins`: the resource-minutes that its running jobs have left until their time limits.
    pub tres_minutes_running: Tres,
    /// Every resource that the controller tracks, in its order. The counts above leave out zeros.
    pub tracked_resources: Vec<String>,
    /// `ID`: the association's number.
    pub id: Option<u32>,
}
