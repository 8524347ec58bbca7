//! Job records by id, and the fair-share table.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Client;
use crate::{
    Result,
    dialect::{accounting as dialect, clusters},
    model::{AssociationFilter, JobId, JobRecord, Share, Steps},
};

impl Client {
    /// Every run of some jobs of this cluster, however old: `sacct --duplicates --jobs`.
    ///
    /// An array or a heterogeneous job brings all its parts. Records are in order of id, with each
    /// job's earliest run first. A job that the database lacks, or hides from this user, has none.
    /// Any number of ids will do: a request carries a few hundred.
    pub async fn job_records(&self, ids: &[JobId], steps: Steps) -> Result<Vec<JobRecord>> {
        let wanted: BTreeSet<JobId> = ids.iter().copied().collect();
        let mut found = self.records_numbered(&wanted, steps).await?;

        // Until a task starts, it is only in the record that it shares with others.
        let own: HashSet<JobId> = found.iter().map(|record| record.id).collect();
        let unstarted: Vec<JobId> = (wanted.iter().copied())
            .filter(|id| matches!(id, JobId::Task { .. }) && !own.contains(id))
            .collect();
        let arrays = unstarted.iter().map(|id| JobId::Plain(id.base()));
        let arrays = arrays.filter(|array| !wanted.contains(array)).collect();
        found.extend(self.records_numbered(&arrays, steps).await?);

        let is_wanted = |record: &JobRecord| {
            let names = [record.id, record.id.base().into(), record.raw_id.into()];
            names.iter().any(|id| wanted.contains(id))
                || record.array_tasks.is_some() && unstarted.iter().any(|&id| record.belongs_to(id))
        };
        let in_order: BTreeMap<_, _> = (found.into_iter().filter(is_wanted))
            .map(|record| ((record.id, record.submit_time, record.raw_id), record))
            .collect();
        if in_order.is_empty() && !wanted.is_empty() {
            self.confirm_cluster().await?;
        }
        Ok(in_order.into_values().collect())
    }

    /// The fair-share table, in the order of the account tree: `sshare --all --long`.
    ///
    /// It needs v0.0.40 (Slurm 23.11).
    pub async fn shares(&self) -> Result<Vec<Share>> {
        self.call(dialect::shares).await
    }

    /// A misspelt cluster has no jobs either, and must not pass for an idle one.
    pub(crate) async fn confirm_cluster(&self) -> Result<()> {
        let is_on_trust = !clusters::is_named_in_replies(&*self.api().await?);
        if is_on_trust && self.shared.configured_cluster.is_some() {
            // Every cluster has a root account, and this call fails for one that does not exist.
            let root = AssociationFilter::default().account("root");
            self.associations_matching(root).await?;
        }
        Ok(())
    }

    async fn records_numbered(
        &self,
        ids: &BTreeSet<JobId>,
        steps: Steps,
    ) -> Result<Vec<JobRecord>> {
        let mut records = Vec::new();
        for batch in dialect::id_batches(&Vec::from_iter(ids.iter().copied())) {
            let cluster = self.cluster_name().await?;
            let call = self.call(|api| dialect::by_ids(api, &cluster, batch, steps));
            records.extend(call.await?);
        }
        Ok(records)
    }
}
