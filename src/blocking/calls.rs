//! Each call of the async client, forwarded.

use std::{collections::BTreeMap, iter, ops::Range, sync::Arc};

use futures_util::{Stream, StreamExt};

use super::{Client, Runtime};
use crate::{
    Result,
    access::{self, Explanation, Snapshot, UserAccess},
    accounting::*,
    auth::TokenInfo,
    model::*,
    provision::{Declaration, Export, Plan, Report},
    watch::{LogChunk, LogOptions, Status},
};

macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        impl Client {$(
            #[doc = concat!("As [`crate::Client::", stringify!($name), "`].")]
            pub fn $name(&self, $($argument: $type),*) -> $output {
                self.run(async |slurm| slurm.$name($($argument),*).await)
            }
        )*}
    };
}

forward! {
    fn info() -> Result<ServerInfo>;
    fn release() -> Result<Release>;
    fn ping() -> Result<Vec<Ping>>;
    fn token_info() -> Result<TokenInfo>;
    fn user_name() -> Result<String>;
    fn cluster_name() -> Result<String>;
    fn raw_request(method: &str, path: &str, query: &[(&str, &str)], body: Option<&serde_json::Value>) -> Result<serde_json::Value>;

    fn partitions() -> Result<Vec<Partition>>;
    fn visible_partitions() -> Result<Vec<Partition>>;
    fn nodes() -> Result<Vec<Node>>;
    fn nodes_named(names: &Hostlist) -> Result<Vec<Node>>;
    fn future_nodes() -> Result<Vec<Node>>;
    fn partition_summaries() -> Result<Vec<PartitionSummary>>;
    fn drain_nodes(nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>>;
    fn set_nodes_down(nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>>;
    fn resume_nodes(nodes: &Hostlist) -> Result<Outcomes<String>>;
    fn undrain_nodes(nodes: &Hostlist) -> Result<Outcomes<String>>;
    fn power_down_nodes(nodes: &Hostlist) -> Result<Outcomes<String>>;
    fn power_up_nodes(nodes: &Hostlist) -> Result<Outcomes<String>>;
    fn change_nodes(nodes: &Hostlist, settings: &NodeSettings) -> Result<Outcomes<String>>;
    fn create_reservation(name: &str, settings: &ReservationSettings) -> Result<()>;
    fn change_reservation(name: &str, settings: &ReservationSettings) -> Result<()>;
    fn remove_reservation(name: &str) -> Result<()>;
    fn reservations() -> Result<Vec<Reservation>>;
    fn licenses() -> Result<Vec<License>>;
    fn diagnostics() -> Result<Diagnostics>;
    fn controller_settings() -> Result<ControllerSettings>;
    fn configuration() -> Result<BTreeMap<String, String>>;

    fn submit(spec: JobSpec) -> Result<JobId>;
    fn submit_once(spec: JobSpec) -> Result<JobId>;
    fn submit_with_messages(spec: JobSpec) -> Result<Submitted>;
    fn wait(job: impl Into<JobId>) -> Result<Status>;
    fn jobs() -> Result<Vec<Job>>;
    fn jobs_matching(filter: JobFilter) -> Result<Vec<Job>>;
    fn job(id: impl Into<JobId>) -> Result<Vec<Job>>;
    fn job_allocations(id: impl Into<JobId>) -> Result<Vec<Allocation>>;
    fn cancel(id: impl Into<JobId>) -> Result<()>;
    fn cancel_matching(filter: JobFilter) -> Result<Outcomes<JobId>>;
    fn why(id: impl Into<JobId>) -> Result<Explanation>;
    fn change_job(id: impl Into<JobId>, settings: &JobSettings) -> Result<()>;
    fn signal(id: impl Into<JobId>, signal: Signal) -> Result<()>;
    fn signal_steps(id: impl Into<JobId>, signal: Signal) -> Result<()>;
    fn signal_script(id: impl Into<JobId>, signal: Signal) -> Result<()>;
    fn hold_job(id: impl Into<JobId>) -> Result<()>;
    fn release_job(id: impl Into<JobId>) -> Result<()>;
    fn requeue(id: impl Into<JobId>) -> Result<()>;

    fn find_job(id: impl Into<JobId>) -> Result<Vec<FoundJob>>;
    fn job_records(ids: &[JobId], steps: Steps) -> Result<Vec<JobRecord>>;
    fn efficiency(id: impl Into<JobId>) -> Result<EfficiencyReport>;
    fn usage(period: Range<Timestamp>) -> Result<Usage>;
    fn shares() -> Result<Vec<Share>>;
    fn share_subtree(filter: AssociationFilter) -> Result<Vec<Share>>;
    fn balances(filter: AssociationFilter) -> Result<Balances>;
    fn account_tree() -> Result<Vec<TreeRow>>;
    fn account_subtree(filter: AssociationFilter) -> Result<Vec<TreeRow>>;

    fn clusters() -> Result<Vec<Cluster>>;
    fn qos() -> Result<Vec<Qos>>;
    fn accounts() -> Result<Vec<Account>>;
    fn users() -> Result<Vec<User>>;
    fn admin_level(user: &str) -> Result<Option<AdminLevel>>;
    fn tracked_resources() -> Result<Vec<TrackedResource>>;
    fn wckeys() -> Result<Vec<Wckey>>;
    fn associations() -> Result<Vec<Association>>;
    fn associations_matching(filter: AssociationFilter) -> Result<Vec<Association>>;

    fn export() -> Result<Export>;
    fn plan(declaration: &Declaration) -> Result<Plan>;
    fn apply(plan: &Plan, progress: impl FnMut(usize)) -> Report;
    fn create_qos(name: &str, settings: &QosSettings) -> Result<()>;
    fn change_qos(name: &str, settings: &QosSettings) -> Result<()>;
    fn remove_qos(name: &str) -> Result<()>;
    fn create_account(name: &str, settings: &AccountSettings, association: &AssociationSettings) -> Result<()>;
    fn change_account(name: &str, settings: &AccountSettings) -> Result<()>;
    fn remove_account(name: &str) -> Result<()>;
    fn create_user(name: &str, account: &str, association: &AssociationSettings) -> Result<()>;
    fn change_user(name: &str, settings: &UserSettings) -> Result<()>;
    fn remove_user(name: &str) -> Result<()>;
    fn create_association(key: &AssociationKey, settings: &AssociationSettings) -> Result<()>;
    fn change_association(key: &AssociationKey, settings: &AssociationSettings) -> Result<()>;
    fn remove_association(key: &AssociationKey) -> Result<()>;
    fn add_coordinator(account: &str, user: &str) -> Result<()>;
    fn remove_coordinator(account: &str, user: &str) -> Result<()>;
}

impl Client {
    /// As [`crate::Client::stream_jobs`].
    pub fn stream_jobs(&self) -> impl Iterator<Item = Result<Job>> + Send + use<> {
        self.iterate(self.inner.stream_jobs())
    }

    /// As [`crate::Client::history`].
    pub fn history(
        &self,
        filter: HistoryFilter,
    ) -> impl Iterator<Item = Result<JobRecord>> + Send + use<> {
        self.iterate(self.inner.history(filter))
    }

    /// As [`crate::Client::logs`].
    pub fn logs<I: Into<JobId>>(
        &self,
        id: I,
        options: LogOptions,
    ) -> impl Iterator<Item = Result<LogChunk>> + Send + use<I> {
        self.iterate(self.inner.logs(id, options))
    }

    /// As [`crate::Client::access`].
    pub fn access(&self) -> Access {
        Access {
            inner: self.inner.access(),
            runtime: Arc::clone(&self.runtime),
        }
    }

    fn iterate<S: Stream + Unpin>(&self, mut stream: S) -> impl Iterator<Item = S::Item> + use<S> {
        let runtime = Arc::clone(&self.runtime);
        iter::from_fn(move || runtime.block_on(stream.next())).fuse()
    }
}

/// An [`access::Access`] whose calls block the calling thread. Made by [`Client::access`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Access {
    inner: access::Access,
    runtime: Arc<Runtime>,
}

impl Access {
    /// As [`access::Access::enforcement`].
    pub fn enforcement(mut self, enforcement: Enforcement) -> Self {
        self.inner = self.inner.enforcement(enforcement);
        self
    }

    /// As [`access::Access::groups`].
    pub fn groups(mut self, groups: impl IntoIterator<Item: Into<String>>) -> Self {
        self.inner = self.inner.groups(groups);
        self
    }

    /// As [`access::Access::user`].
    pub fn user(&self, name: &str) -> Result<UserAccess> {
        self.runtime.block_on(self.inner.user(name))
    }

    /// As [`access::Access::snapshot`].
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.runtime.block_on(self.inner.snapshot())
    }

    /// As [`access::Access::user_in`].
    pub fn user_in(&self, snapshot: &Snapshot, name: &str) -> UserAccess {
        self.runtime.block_on(self.inner.user_in(snapshot, name))
    }
}
