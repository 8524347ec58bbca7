//! Finds the jobs that keep slurmdbd from removing an association.

use std::collections::{BTreeMap, BTreeSet};

use super::{operation::Operation, tree::Tree};
use crate::{
    Client, Result,
    dialect::writes::Write,
    model::{AssociationKey, JobFilter, JobId},
};

/// The pending, running and suspended jobs of each association.
#[derive(Default)]
pub(super) struct ActiveJobs(BTreeMap<AssociationKey, Vec<JobId>>);

impl ActiveJobs {
    /// Asks only if some operation could be blocked.
    pub async fn read(client: &Client, tree: &Tree, operations: &[Operation]) -> Result<Self> {
        let mut active = Self::default();
        let keys = operations.iter().filter_map(removed_key);
        let accounts = BTreeSet::from_iter(keys.map(AssociationKey::account_name));
        let filter = (accounts.into_iter()).fold(JobFilter::default(), JobFilter::account);
        if filter.is_empty() {
            return Ok(active);
        }
        let jobs = client.uncached().jobs_matching(filter).await?;
        for job in jobs.iter().filter(|job| !job.state.has_ended()) {
            let (Some(user), Some(account)) = (&job.user, &job.account) else {
                continue;
            };
            for partition in job.partition.split(',') {
                let mut key = AssociationKey::user_in_partition(user, account, partition);
                if tree.get(&key).is_none() {
                    key.partition = None;
                }
                let ids = active.0.entry(key).or_default();
                if ids.last() != Some(&job.id) {
                    ids.push(job.id);
                }
            }
        }
        Ok(active)
    }

    pub fn blocking(&self, operation: &Operation) -> &[JobId] {
        let jobs = removed_key(operation).and_then(|key| self.0.get(key));
        jobs.map_or(&[], Vec::as_slice)
    }
}

/// The association of a user that an operation removes.
fn removed_key(operation: &Operation) -> Option<&AssociationKey> {
    match &operation.write {
        Write::RemoveAssociation { key, .. } if key.user.is_some() => Some(key),
        _ => None,
    }
}
