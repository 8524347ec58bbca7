//! Each call of the async client, forwarded.

use super::Client;
use crate::{
    Result,
    access::Explanation,
    accounting::*,
    auth::TokenInfo,
    model::*,
    provision::{Declaration, Export, Plan, Report},
    watch::Status,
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
    fn ping() -> Result<Vec<Ping>>;
    fn token_info() -> Result<TokenInfo>;
    fn user_name() -> Result<String>;
    fn cluster_name() -> Result<String>;

    fn partitions() -> Result<Vec<Partition>>;
    fn nodes() -> Result<Vec<Node>>;
    fn future_nodes() -> Result<Vec<Node>>;
    fn partition_summaries() -> Result<Vec<PartitionSummary>>;
    fn drain_nodes(nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>>;
    fn set_nodes_down(nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>>;
    fn resume_nodes(nodes: &Hostlist) -> Result<Outcomes<String>>;
    fn create_reservation(name: &str, settings: &ReservationSettings) -> Result<()>;
    fn change_reservation(name: &str, settings: &ReservationSettings) -> Result<()>;
    fn remove_reservation(name: &str) -> Result<()>;
    fn reservations() -> Result<Vec<Reservation>>;
    fn licenses() -> Result<Vec<License>>;
    fn diagnostics() -> Result<Diagnostics>;
    fn controller_settings() -> Result<ControllerSettings>;

    fn submit(spec: JobSpec) -> Result<JobId>;
    fn submit_with_messages(spec: JobSpec) -> Result<Submitted>;
    fn jobs() -> Result<Vec<Job>>;
    fn jobs_matching(filter: JobFilter) -> Result<Vec<Job>>;
    fn job(id: impl Into<JobId>) -> Result<Vec<Job>>;
    fn cancel(id: impl Into<JobId>) -> Result<()>;
    fn cancel_matching(filter: JobFilter) -> Result<Outcomes<JobId>>;
    fn why(id: impl Into<JobId>) -> Result<Explanation>;
    fn change_job(id: impl Into<JobId>, settings: &JobSettings) -> Result<()>;
    fn signal(id: impl Into<JobId>, signal: Signal) -> Result<()>;
    fn hold_job(id: impl Into<JobId>) -> Result<()>;
    fn release_job(id: impl Into<JobId>) -> Result<()>;
    fn requeue(id: impl Into<JobId>) -> Result<()>;

    fn find_job(id: impl Into<JobId>) -> Result<Vec<FoundJob>>;
    fn job_records(ids: &[JobId], steps: Steps) -> Result<Vec<JobRecord>>;
    fn efficiency(id: impl Into<JobId>) -> Result<EfficiencyReport>;
    fn shares() -> Result<Vec<Share>>;
    fn balances(filter: AssociationFilter) -> Result<Balances>;
    fn account_tree() -> Result<Vec<TreeRow>>;

    fn clusters() -> Result<Vec<Cluster>>;
    fn qos() -> Result<Vec<Qos>>;
    fn accounts() -> Result<Vec<Account>>;
    fn users() -> Result<Vec<User>>;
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
    /// Waits until a job has ended, as [`Watcher::wait`](crate::watch::Watcher::wait) does.
    pub fn wait(&self, job: impl Into<JobId>) -> Result<Status> {
        self.run(async |slurm| slurm.watcher().wait(job).await)
    }
}
