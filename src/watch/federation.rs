//! Follows jobs that another cluster of the federation has taken, through the shared database.
//!
//! The cluster that a job was submitted to keeps a placeholder for it, marked REVOKED. The others
//! drop their copies.

use std::collections::{BTreeMap, BTreeSet};

use super::snapshot::Snapshot;
use crate::{
    Client, Result,
    dialect::polling::Observation,
    model::{JobId, JobRecord, Steps},
};

/// Puts what slurmdbd says of such jobs in place of what the controller says.
pub(super) async fn follow_to_siblings(
    client: &Client,
    snapshot: &mut Snapshot,
    numbers: &BTreeSet<u32>,
) -> Result<()> {
    let may_be_on_sibling =
        |id: &JobId| id.is_federated() && snapshot.get(*id).is_none_or(|job| job.sibling.is_some());
    let ids = numbers.iter().copied().map(JobId::Plain);
    let ids: Vec<JobId> = ids.filter(may_be_on_sibling).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let own = client.cluster_name().await?;
    let records = client.job_records(&ids, Steps::Skip).await?;
    let last_runs: BTreeMap<JobId, JobRecord> =
        records.into_iter().map(|run| (run.id, run)).collect();
    for run in last_runs.into_values().filter(|run| run.cluster != own) {
        let run = Observation::from(run);
        let sibling = snapshot.get(run.id).and_then(|job| job.sibling.as_ref());
        if !run.is_final() {
            snapshot.insert(&run);
        } else if sibling.is_some_and(|sibling| !sibling.reports_end) {
            // The tracker then takes the outcome from slurmdbd, as for a job that was purged.
            snapshot.remove(run.id);
        }
    }
    Ok(())
}
