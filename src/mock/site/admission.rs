//! Accepting a job, or refusing it. Who may submit where is decided by [`crate::access`].

use std::time::Instant;

use super::{
    controller::{counts, memory},
    jobs::{Hold, Run},
    settings::{Settings, read},
    state::State,
};
use crate::{
    Result,
    access::{Choice, Combination, Rule, Snapshot},
    dialect::wire::gres_in,
    mock::errno::{self, Errno},
    model::{ArrayTasks, Job, JobId, JobState, MemoryPer, Partition, Release, Timestamp},
};

/// `MaxArraySize`.
const ARRAY_SIZE: u32 = 10_001;

/// A job as it is asked for.
pub(in crate::mock) struct JobRequest {
    pub run: Run,
    array: Option<ArrayTasks>,
    offset: Option<u32>,
}

impl JobRequest {
    pub fn read(user: &str, settings: &mut Settings) -> Self {
        let mut job = Job {
            user: Some(user.to_owned()),
            state: JobState::Pending,
            submit_time: Some(Timestamp::now()),
            requeue: true,
            working_directory: Some("/tmp".into()),
            memory: memory(settings, "MinMemoryCPU|MemPerCPU", "Mem|MinMemoryNode"),
            time_limit: settings.take("TimeLimit"),
            ..Job::default()
        };
        read! { settings;
            "JobName" => job.name,
            "Partition" => job.partition,
            "Account" => job.account,
            "QOS" => job.qos,
            "Reservation" => job.reservation,
            "Dependency" => job.dependency,
            "Nice" => job.nice,
            "WCKey" => job.wckey,
            "Requeue" => job.requeue,
            "NumNodes" => job.node_count,
            "NumCPUs" => job.cpus,
            "NumTasks" => job.tasks,
            "CPUsPerTask" => job.cpus_per_task,
            "Features" => job.constraint,
            "Licenses" => job.licenses,
            "WorkDir" => job.working_directory,
            "StdOut" => job.standard_output,
            "StdErr" => job.standard_error,
            "Comment" => job.comment,
            "AdminComment" => job.admin_comment,
        }
        count_resources(&mut job, settings);
        let is_held = settings.take("Hold").unwrap_or(false);
        Self {
            array: settings.take::<Option<_>>("Array").flatten(),
            offset: settings.take("HetJobOffset"),
            run: Run {
                job,
                tasks: Default::default(),
                max_running: None,
                hosts: Vec::new(),
                stuck_reason: None,
                hold: is_held.then_some(Hold::User),
                begin: settings.take("EligibleTime"),
                exit_code: 0,
                cpu_time: Default::default(),
                max_rss: Default::default(),
                gpu_use: Default::default(),
                cancelled_by: None,
                last_change: Instant::now(),
            },
        }
    }
}

impl State {
    /// Fills in the defaults and checks the rules, but does not queue the job yet.
    pub fn admit(&self, mut request: JobRequest, release: Release) -> Result<JobRequest, Errno> {
        if let Some(array) = &request.array {
            if array.iter().any(|index| index >= ARRAY_SIZE) {
                return Err(errno::INVALID_ARRAY);
            }
            (request.run.tasks, request.run.max_running) =
                (array.iter().collect(), array.max_running());
        }
        let asked = request.run.job.clone();
        let user = request.run.user();
        let access = self
            .snapshot(user, release)
            .user(user)
            .with_groups(self.groups_of(user));
        let mut partitions = Vec::new();
        // The first partition is judged last, so that its defaults stay.
        for name in asked.partition.rsplit(',') {
            let choice = access.check(Combination {
                account: asked.account.as_deref(),
                partition: Some(name).filter(|name| !name.is_empty()),
                qos: asked.qos.as_deref(),
            });
            if let Some(reason) = choice.refusal() {
                return Err(errno_of(reason.rule));
            }
            let given = |it: &&Partition| Some(&it.name) == choice.given.partition.as_ref();
            let partition = self
                .partitions
                .iter()
                .find(given)
                .ok_or(errno::INVALID_PARTITION)?;
            (request.run.job.time_limit, request.run.job.memory) = (asked.time_limit, asked.memory);
            self.fill_in(&mut request, &choice, partition);
            request.run.stuck_reason = self.check_size(&request.run, &choice, partition)?;
            partitions.insert(0, partition.name.as_str());
        }
        request.run.job.partition = partitions.join(",");
        self.check_names(&request.run.job, release)
            .map(|()| request)
    }

    /// Checks a pending job once more, after it has been changed.
    pub fn admit_again(&self, run: Run, release: Release) -> Result<Run, Errno> {
        let request = JobRequest {
            run,
            array: None,
            offset: None,
        };
        let mut run = self.admit(request, release)?.run;
        run.refresh_queue_status();
        Ok(run)
    }

    pub fn queue(&mut self, request: JobRequest) -> u32 {
        let mut run = request.run;
        let number = self.last_job_id + 1;
        run.job.id = match request.offset.filter(|&offset| offset < number) {
            Some(offset) => JobId::Component {
                leader: number - offset,
                offset,
            },
            None => number.into(),
        };
        run.job.user_id = Some(self.user_id(run.user()));
        run.job.group_id = run.job.user_id;
        run.refresh_queue_status();
        self.add(run)
    }

    fn snapshot(&self, user: &str, release: Release) -> Snapshot {
        let database = &self.database;
        let mut snapshot = Snapshot::builder(release)
            .cluster(&database.cluster)
            .partitions(self.partitions.clone())
            .enforcement(self.enforcement());
        if self.has_accounting {
            let rows = database.rows.iter();
            let rows = rows.filter(|(key, _)| {
                ["", "root", user]
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(&key.user))
            });
            let rows = rows.map(|(_, (_, own))| database.effective(own));
            snapshot = snapshot.accounting(rows.collect(), database.qos.clone());
        }
        snapshot.build()
    }

    fn fill_in(&self, request: &mut JobRequest, choice: &Choice, partition: &Partition) {
        let job = &mut request.run.job;
        job.partition.clone_from(&partition.name);
        job.account = choice.given.account.as_deref().map(str::to_lowercase);
        job.qos = choice.given.qos.as_deref().map(str::to_lowercase);
        let longest = choice.limits().wall_time.map(|bound| bound.value);
        job.time_limit = job
            .time_limit
            .or(partition.default_time)
            .or(Some(longest.into()));
        let default_memory = partition
            .default_memory
            .unwrap_or(MemoryPer::Cpu(self.memory_per_cpu));
        let (cpus, nodes) = (u64::from(job.cpus), u64::from(job.node_count));
        let memory = match *job.memory.get_or_insert(default_memory) {
            MemoryPer::Cpu(each) => each.mib().saturating_mul(cpus),
            MemoryPer::Node(each) => each.mib().saturating_mul(nodes),
        };
        let wanted = [
            ("cpu", cpus),
            ("mem", memory),
            ("node", nodes),
            ("billing", cpus),
            ("gres/gpu", job.gres_requested.gpus()),
        ];
        job.tres_requested = wanted.into_iter().filter(|(_, count)| *count > 0).collect();
    }

    fn check_names(&self, job: &Job, release: Release) -> Result<(), Errno> {
        let is_on_offer = |(name, count)| {
            self.licenses
                .iter()
                .any(|it| it.name == name && it.total >= count)
        };
        if !counts(job.licenses.as_deref().unwrap_or_default()).all(is_on_offer) {
            return Err(errno::INVALID_LICENSES);
        }
        if job
            .reservation
            .as_ref()
            .is_some_and(|name| self.reservations.iter().all(|it| it.name != *name))
        {
            return Err(errno::INVALID_RESERVATION);
        }
        // Older releases take a job that they do not know for one that is long over.
        let is_unknown = |(_, id)| self.find_jobs(id).next().is_none();
        if release >= Release::new(23, 2) && dependencies(job).any(is_unknown) {
            Err(errno::DEPENDENCY)
        } else {
            Ok(())
        }
    }
}

/// Settles a job's nodes, tasks, CPUs and GPUs.
fn count_resources(job: &mut Job, settings: &mut Settings) {
    let nodes = job.node_count.max(1);
    let per_node = settings.take("NtasksPerNode").unwrap_or(1);
    let tasks = *job.tasks.get_or_insert(nodes.saturating_mul(per_node));
    let cpus = tasks.saturating_mul((*job.cpus_per_task.get_or_insert(1)).into());
    (job.node_count, job.cpus) = (nodes, job.cpus.max(cpus).max(nodes));
    for (key, times) in [("Gres", nodes), ("TresPerTask", tasks), ("TresPerJob", 1)] {
        let text = settings.take::<String>(key).unwrap_or_default();
        let entries = text
            .split(',')
            .filter_map(|it| Some(&it[it.find("gpu")?..]));
        let each = gres_in(&Vec::from_iter(entries).join(","));
        job.gres_requested.add_missing(&each, times.into());
    }
}

/// Each job that must end first, with the kind of dependency, such as `afterok`.
pub(super) fn dependencies(job: &Job) -> impl Iterator<Item = (&str, JobId)> {
    let conditions = job
        .dependency
        .iter()
        .flat_map(|list| list.split([',', '?']));
    let conditions = conditions.filter_map(|condition| condition.split_once(':'));
    conditions.flat_map(|(kind, ids)| {
        let ids = ids
            .split(':')
            .filter_map(|id| id.split('+').next()?.parse().ok());
        ids.map(move |id| (kind, id))
    })
}

fn errno_of(rule: Rule) -> Errno {
    match rule {
        Rule::Partition => errno::INVALID_PARTITION,
        Rule::DefaultPartition => errno::NO_DEFAULT_PARTITION,
        Rule::PartitionState => errno::PARTITION_UNAVAILABLE,
        Rule::Association | Rule::PartitionAccounts => errno::INVALID_ACCOUNT,
        Rule::Qos | Rule::PartitionQos => errno::INVALID_QOS,
        Rule::RequiresReservation | Rule::RootOnly | Rule::AllocNodes => errno::ACCESS_DENIED,
        Rule::NoRoot => errno::INVALID_USER,
        Rule::PartitionSize => errno::INVALID_NODE_COUNT,
        Rule::PartitionGroups => errno::GROUP_NOT_PERMITTED,
        Rule::Limit => errno::POLICY,
    }
}
