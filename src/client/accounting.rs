//! Job records by id.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Client;
use crate::{
    Error, Result,
    dialect::accounting as dialect,
    model::{AssociationFilter, HistoryFilter, JobId, JobRecord, RunState, Steps},
};

impl Client {
    /// The work of [`job_records`](Self::job_records), which this layer needs too.
    pub(crate) async fn runs_of(&self, ids: &[JobId], steps: Steps) -> Result<Vec<JobRecord>> {
        let filter = HistoryFilter {
            steps,
            ..HistoryFilter::default()
        };
        self.runs_as_in(&filter, ids).await
    }

    /// Every run of these jobs, on the filter's cluster and with the details that it asks for.
    pub(crate) async fn runs_as_in(
        &self,
        filter: &HistoryFilter,
        ids: &[JobId],
    ) -> Result<Vec<JobRecord>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let cluster = self.cluster_of(filter).await?;
        let wanted: BTreeSet<JobId> = ids.iter().copied().collect();
        let mut found = self.records_in(&cluster, &wanted, filter).await?;

        // Until a task starts, it is only in the record that it shares with others.
        let own: HashSet<JobId> = found.iter().map(|record| record.id).collect();
        let unstarted: Vec<JobId> = (wanted.iter().copied())
            .filter(|id| matches!(id, JobId::Task { .. }) && !own.contains(id))
            .collect();
        let arrays = unstarted.iter().map(|id| JobId::Plain(id.base()));
        let arrays = arrays.filter(|array| !wanted.contains(array)).collect();
        found.extend(self.records_in(&cluster, &arrays, filter).await?);
        if filter.cluster.is_none() {
            Box::pin(self.replace_revoked(&mut found, filter)).await?;
        }

        let is_wanted = |record: &JobRecord| {
            let names = [record.id, record.id.base().into(), record.raw_id.into()];
            names.iter().any(|id| wanted.contains(id))
                || record.array_tasks.is_some() && unstarted.iter().any(|&id| record.belongs_to(id))
        };
        let in_order: BTreeMap<_, _> = (found.into_iter().filter(is_wanted))
            .map(|record| ((record.id, record.submit_time, record.raw_id), record))
            .collect();
        if in_order.is_empty() {
            self.confirm_cluster(filter).await?;
        }
        Ok(in_order.into_values().collect())
    }

    pub(crate) async fn cluster_of(&self, filter: &HistoryFilter) -> Result<String> {
        match &filter.cluster {
            Some(name) => Ok(name.clone()),
            None => self.cluster_name().await,
        }
    }

    /// Fails if the cluster that was named does not exist, so that a typo is not taken for "no jobs".
    pub(crate) async fn confirm_cluster(&self, filter: &HistoryFilter) -> Result<()> {
        let server = self.server().await?;
        let is_confirmed = |name: &str| server.cluster.as_deref() == Some(name);
        if let Some(name) = filter.cluster.as_deref().filter(|name| !is_confirmed(name)) {
            return self.require_cluster(name).await;
        }
        if server.cluster.is_none() && self.shared.configured_cluster.is_some() {
            // Every cluster has a root account, and this call fails for one that does not exist.
            let root = AssociationFilter::default().account("root");
            self.associations_matching(root).await?;
        }
        Ok(())
    }

    /// Whether this user has an association on this cluster that the caller may see.
    pub(crate) async fn has_association(&self, user: &str) -> Result<bool> {
        let filter = AssociationFilter::default().user(user);
        Ok(!self.associations_matching(filter).await?.is_empty())
    }

    /// Adds to an error about a job of a federation which other cluster has it, if one does.
    pub(crate) async fn name_other_cluster(&self, id: JobId, error: Error) -> Error {
        if !id.is_federated() {
            return error;
        }
        let runs = self
            .runs_on_other_clusters(&[id].into(), &HistoryFilter::default())
            .await;
        match runs.iter().flatten().max_by_key(|run| run.submit_time) {
            Some(run) => error.context(format_args!(
                "the cluster {} has job {id}, so use its slurmrestd",
                run.cluster
            )),
            None => error,
        }
    }

    /// Puts the runs on a sibling in place of the REVOKED record that this cluster keeps.
    async fn replace_revoked(
        &self,
        records: &mut Vec<JobRecord>,
        filter: &HistoryFilter,
    ) -> Result<()> {
        let revoked = records
            .iter()
            .filter(|record| record.state == RunState::Revoked);
        let owners: HashMap<_, _> = revoked
            .map(|record| (record.id, record.user.clone()))
            .collect();
        if owners.is_empty() {
            return Ok(());
        }
        let ids = owners.keys().copied().collect();
        let mut runs = self.runs_on_other_clusters(&ids, filter).await?;
        // Another federation in the same database may have a job with the same id.
        runs.retain(|run| owners.get(&run.id) == Some(&run.user));
        let replaced: HashSet<JobId> = runs.iter().map(|run| run.id).collect();
        records
            .retain(|record| record.state != RunState::Revoked || !replaced.contains(&record.id));
        records.extend(runs);
        Ok(())
    }

    async fn runs_on_other_clusters(
        &self,
        ids: &BTreeSet<JobId>,
        filter: &HistoryFilter,
    ) -> Result<Vec<JobRecord>> {
        let own = self.cluster_name().await?;
        let mut runs = Vec::new();
        for cluster in self
            .clusters()
            .await?
            .iter()
            .filter(|other| other.name != own)
        {
            runs.extend(self.records_in(&cluster.name, ids, filter).await?);
        }
        runs.retain(|run| run.state != RunState::Revoked);
        Ok(runs)
    }

    async fn records_in(
        &self,
        cluster: &str,
        ids: &BTreeSet<JobId>,
        filter: &HistoryFilter,
    ) -> Result<Vec<JobRecord>> {
        let by_ids = if filter.wants_script {
            dialect::by_ids_with_scripts
        } else {
            dialect::by_ids
        };
        let ids = Vec::from_iter(ids.iter().copied());
        let mut records = Vec::new();
        for batch in dialect::id_batches(&*self.server().await?, &ids) {
            let call = self.call(|server| by_ids(server, cluster, batch, filter.steps));
            records.extend(call.await?);
        }
        Ok(records)
    }
}
