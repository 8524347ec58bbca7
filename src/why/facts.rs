//! What one question has read from the server. Nothing is read twice, or before it is needed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    Client, ErrorKind, Result,
    access::UserAccess,
    accounting::Balances,
    compat, dialect, finder,
    model::{
        AssociationFilter, Job, JobFilter, JobId, JobState, License, Node, Partition, Reservation,
    },
};

/// Each time that so many more jobs have been read one by one, a listing of the queue is considered.
const JOB_READS_BETWEEN_CHECKS: usize = 32;
/// After this many nodes have been read one by one, the rest come from one listing.
pub(super) const MAX_NODE_READS: usize = 2;

/// `None` until it has been asked for, and then `Some(None)` if it could not be read.
type Lazy<T> = Option<Option<Arc<[T]>>>;
type Jobs = Arc<[Arc<Job>]>;

pub(super) struct Facts<'a> {
    client: &'a Client,
    /// A sentence for each thing that could not be read.
    pub failures: BTreeSet<String>,
    /// Records by the number that was asked for. The listing has each under its own number too.
    jobs: BTreeMap<u32, Vec<Arc<Job>>>,
    has_listed_queue: bool,
    /// By the Unix id of their owner, and their name.
    namesakes: BTreeMap<(Option<u32>, String), Jobs>,
    single_nodes: BTreeMap<String, Option<Node>>,
    nodes: Lazy<Node>,
    partitions: Lazy<Partition>,
    reservations: Lazy<Reservation>,
    licenses: Lazy<License>,
    owners: BTreeMap<String, Option<UserAccess>>,
    balances: BTreeMap<(String, String), Option<Balances>>,
}

impl<'a> Facts<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self {
            client,
            failures: BTreeSet::new(),
            jobs: BTreeMap::new(),
            has_listed_queue: false,
            namesakes: BTreeMap::new(),
            single_nodes: BTreeMap::new(),
            nodes: None,
            partitions: None,
            reservations: None,
            licenses: None,
            owners: BTreeMap::new(),
            balances: BTreeMap::new(),
        }
    }

    /// The parts of a job that are pending or suspended. An unknown job has none.
    pub async fn stalled(&mut self, id: JobId) -> Result<Vec<Arc<Job>>> {
        let number = id.base();
        if !self.has_read(number) && self.should_list_queue().await {
            self.list_queue().await?;
        }
        if !self.has_read(number) {
            let records = match self.client.job(number).await {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                records => records?,
            };
            (self.jobs).insert(number, records.into_iter().map(Arc::new).collect());
        }
        let mut parts = self.jobs.get(&number).cloned().unwrap_or_default();
        Job::retain_covering(&mut parts, id);
        parts.retain(|job| is_stalled(job));
        Ok(parts)
    }

    /// The pending and suspended jobs that have this job's owner and name, in order of id.
    pub async fn namesakes(&mut self, job: &Job) -> Jobs {
        let key = (job.user_id, job.name.clone());
        if !self.namesakes.contains_key(&key) {
            let owner = job.user_id.iter().map(u32::to_string);
            let filter = owner.fold(JobFilter::default().name(&job.name), JobFilter::user);
            let read = self.client.jobs_matching(filter).await;
            let jobs = self.unless_failed("The queue", read).into_iter().flatten();
            let jobs = jobs.filter(|other| is_stalled(other) && other.name == job.name);
            (self.namesakes).insert(key.clone(), jobs.map(Arc::new).collect());
        }
        Arc::clone(&self.namesakes[&key])
    }

    fn has_read(&self, number: u32) -> bool {
        self.has_listed_queue || self.jobs.contains_key(&number)
    }

    /// Whether the reads so far have cost as much as a listing. As many more may follow.
    async fn should_list_queue(&self) -> bool {
        self.jobs.len().is_multiple_of(JOB_READS_BETWEEN_CHECKS)
            && finder::should_list(self.client, &self.jobs.keys().copied().collect()).await
    }

    async fn list_queue(&mut self) -> Result<()> {
        let listed = self.client.jobs().await?;
        self.jobs.clear();
        for job in listed.into_iter().map(Arc::new) {
            for number in BTreeSet::from([job.id.base(), job.raw_id]) {
                self.jobs.entry(number).or_default().push(Arc::clone(&job));
            }
        }
        self.has_listed_queue = true;
        Ok(())
    }

    /// One node, if reading it alone spares listing them all.
    pub async fn node(&mut self, name: &str) -> Option<Node> {
        let is_worth_it = self.nodes.is_none() && self.single_nodes.len() < MAX_NODE_READS;
        if is_worth_it && !self.single_nodes.contains_key(name) {
            let found = self
                .client
                .call(|server| dialect::nodes::named(server, name));
            let mut found = found.await.into_iter().flatten();
            (self.single_nodes).insert(name.into(), found.find(|node| node.name == name));
        }
        self.single_nodes.get(name).cloned().flatten()
    }

    pub async fn nodes(&mut self) -> Option<Arc<[Node]>> {
        let (kept, read) = (&mut self.nodes, self.client.nodes());
        once(kept, &mut self.failures, "The nodes", read).await
    }

    pub async fn hides_cloud_nodes(&self) -> bool {
        let server = self.client.server().await;
        server.is_ok_and(|server| server.release.has(compat::CLOUD_NODES_HIDDEN))
    }

    pub async fn partitions(&mut self) -> Option<Arc<[Partition]>> {
        let (kept, read) = (&mut self.partitions, self.client.partitions());
        once(kept, &mut self.failures, "The partitions", read).await
    }

    pub async fn reservations(&mut self) -> Option<Arc<[Reservation]>> {
        let (kept, read) = (&mut self.reservations, self.client.reservations());
        once(kept, &mut self.failures, "The reservations", read).await
    }

    pub async fn licenses(&mut self) -> Option<Arc<[License]>> {
        let (kept, read) = (&mut self.licenses, self.client.licenses());
        once(kept, &mut self.failures, "The licences", read).await
    }

    /// The rules for a job's owner.
    pub async fn owner(&mut self, job: &Job) -> Option<UserAccess> {
        let name = job.user.as_ref()?;
        if !self.owners.contains_key(name) {
            let read = self.client.access().limits_of(name).await;
            let access = self.unless_failed("The limit's value", read);
            self.owners.insert(name.clone(), access);
        }
        self.owners.get(name)?.clone()
    }

    /// The allocations that a job draws on, if the server tells them.
    pub async fn balances(&mut self, job: &Job) -> Option<&Balances> {
        let key = (job.user.clone()?, job.account.clone()?);
        if !self.balances.contains_key(&key) {
            let filter = AssociationFilter::default().user(&key.0).account(&key.1);
            let balances = self.client.balances(filter).await.ok();
            self.balances.insert(key.clone(), balances);
        }
        self.balances.get(&key)?.as_ref()
    }

    pub fn unless_failed<T>(&mut self, what: &str, read: Result<T>) -> Option<T> {
        note_failure(&mut self.failures, what, read)
    }
}

fn is_stalled(job: &Job) -> bool {
    matches!(job.state, JobState::Pending | JobState::Suspended)
}

async fn once<T>(
    kept: &mut Lazy<T>,
    failures: &mut BTreeSet<String>,
    what: &str,
    read: impl Future<Output = Result<Vec<T>>>,
) -> Option<Arc<[T]>> {
    if kept.is_none() {
        *kept = Some(note_failure(failures, what, read.await).map(Arc::from));
    }
    kept.clone().flatten()
}

fn note_failure<T>(failures: &mut BTreeSet<String>, what: &str, read: Result<T>) -> Option<T> {
    let note = |error| failures.insert(format!("{what} could not be read: {error}."));
    read.map_err(note).ok()
}
