//! Taking a job, or refusing it. Who may submit where is decided by [`crate::access`].

use std::time::Instant;

use super::{
    Run, Settings, State,
    controller::{counts, gpus_in, memory},
    jobs::suits,
    settings::read,
};
use crate::{
    Result,
    access::{Choice, Combination, Level, Rule, Snapshot, Verdict},
    mock::errno::{self, Errno},
    model::{
        ArrayTasks, Job, JobId, JobState, Limit, MemoryPer, Node, Partition, PartitionState,
        QosFlag, Release, Timestamp,
    },
};

/// `MaxArraySize`.
const ARRAY_SIZE: u32 = 10_001;

/// A job as it is asked for.
pub(in crate::mock) struct Wish {
    pub run: Run,
    array: Option<ArrayTasks>,
    offset: Option<u32>,
    gpus: u64,
    is_held: bool,
}

impl Wish {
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
            "EligibleTime" => job.eligible_time,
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
        }
        job.node_count = job.node_count.max(1);
        let per_node = settings.take("NtasksPerNode").unwrap_or(1);
        let tasks = *job
            .tasks
            .get_or_insert(job.node_count.saturating_mul(per_node));
        let cpus = tasks.saturating_mul((*job.cpus_per_task.get_or_insert(1)).into());
        job.cpus = job.cpus.max(cpus).max(job.node_count);
        let mut gpus = |names| gpus_in(&settings.take::<String>(names).unwrap_or_default());
        let gpus = (gpus("Gres").saturating_mul(job.node_count.into())).max(gpus("TresPerJob"));
        Self {
            array: settings.take::<Option<_>>("Array").flatten(),
            offset: settings.take("HetJobOffset"),
            is_held: settings.take("Hold").unwrap_or(false),
            gpus,
            run: Run {
                job,
                tasks: Default::default(),
                max_running: None,
                hosts: Vec::new(),
                obstacle: None,
                exit_code: 0,
                cpu_time: Default::default(),
                max_rss: Default::default(),
                cancelled_by: None,
                moved: Instant::now(),
            },
        }
    }
}

impl State {
    /// Fills in the defaults and checks the rules, but does not queue the job yet.
    pub fn admit(&self, mut wish: Wish, release: Release) -> Result<Wish, Errno> {
        if let Some(array) = &wish.array {
            if array.iter().any(|index| index >= ARRAY_SIZE) {
                return Err(errno::INVALID_ARRAY);
            }
            (wish.run.tasks, wish.run.max_running) = (array.iter().collect(), array.max_running());
        }
        let asked = wish.run.job.clone();
        let user = wish.run.user();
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
            let given = |it: &&Partition| Some(it.name.as_str()) == choice.given.partition;
            let partition = self
                .partitions
                .iter()
                .find(given)
                .ok_or(errno::INVALID_PARTITION)?;
            (wish.run.job.time_limit, wish.run.job.memory) = (asked.time_limit, asked.memory);
            self.fill_in(&mut wish, &choice, partition);
            wish.run.obstacle = self.check_size(&wish.run, &choice, partition)?;
            partitions.insert(0, partition.name.as_str());
        }
        wish.run.job.partition = partitions.join(",");
        self.check_names(&wish.run.job, release).map(|()| wish)
    }

    pub fn queue(&mut self, wish: Wish) -> u32 {
        let mut run = wish.run;
        let number = self.last_job_id + 1;
        run.job.id = match wish.offset.filter(|&offset| offset < number) {
            Some(offset) => JobId::Component {
                leader: number - offset,
                offset,
            },
            None => number.into(),
        };
        run.job.user_id = self.user_id(run.user());
        run.job.group_id = run.job.user_id;
        run.set_hold(wish.is_held);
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

    fn fill_in(&self, wish: &mut Wish, choice: &Choice<'_>, partition: &Partition) {
        let job = &mut wish.run.job;
        job.partition.clone_from(&partition.name);
        job.account = choice.given.account.map(str::to_lowercase);
        job.qos = choice.given.qos.map(str::to_lowercase);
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
            ("gres/gpu", wish.gpus),
        ];
        job.tres_requested = wanted.into_iter().filter(|(_, count)| *count > 0).collect();
    }

    /// Refuses a job that is too big, or tells why it will wait for ever.
    fn check_size(
        &self,
        run: &Run,
        choice: &Choice<'_>,
        partition: &Partition,
    ) -> Result<Option<&'static str>, Errno> {
        let job = &run.job;
        let has = |qos: &Option<String>, flag| {
            let qos = qos.as_ref().and_then(|name| self.database.find_qos(name));
            qos.is_some_and(|qos| qos.flags.contains(&flag))
        };
        let time = job.time_limit.unwrap_or_default();
        let is_too_long = time > partition.max_time && !has(&job.qos, QosFlag::PartitionTimeLimit);
        let is_too_wide = job.node_count > partition.total_nodes
            || Limit::At(job.node_count) > partition.max_nodes
                && !has(&job.qos, QosFlag::PartitionMaxNodes);
        let against_partition = [
            (
                job.cpus > partition.total_cpus,
                errno::TOO_MANY_CPUS,
                "PartitionConfig",
            ),
            (is_too_wide, errno::INVALID_NODE_COUNT, "PartitionNodeLimit"),
            (is_too_long, errno::INVALID_TIME_LIMIT, "PartitionTimeLimit"),
        ];
        if let Some((_, errno, reason)) = against_partition.into_iter().find(|it| it.0) {
            return if self.enforcement().partitions {
                Err(errno)
            } else {
                Ok(Some(reason))
            };
        }
        if !self.has_nodes_for(job, partition) {
            return Err(errno::NO_SUCH_NODES);
        }
        let limits = choice.limits();
        if limits
            .submitted_jobs
            .is_some_and(|it| self.submitted_with(run, it.set_by) > it.value)
        {
            return Err(errno::POLICY);
        }
        let too_long = limits
            .wall_time
            .filter(|bound| time > Limit::At(bound.value));
        let too_long = too_long.map(|bound| match bound.set_by {
            Level::Qos(_) | Level::PartitionQos(_) => "QOSMaxWallDurationPerJobLimit",
            _ => "AssocMaxWallDurationPerJobLimit",
        });
        let mut bounds = limits.tres_per_job.iter().chain(&limits.tres_in_use);
        let too_big = bounds.find(|(name, bound)| job.tres_requested.get(name) > Some(bound.value));
        let too_big = too_big.map(|(_, bound)| match bound.set_by {
            Level::Qos(_) | Level::PartitionQos(_) => "QOSResourceLimit",
            _ => "AssociationResourceLimit",
        });
        let denies =
            has(&job.qos, QosFlag::DenyOnLimit) || has(&partition.qos, QosFlag::DenyOnLimit);
        match too_long.or(too_big) {
            Some(_) if denies => Err(errno::POLICY),
            _ if partition.state == Some(PartitionState::Down) => Ok(Some("PartitionDown")),
            reason => {
                Ok(reason.or((choice.verdict == Verdict::Blocked).then_some("PartitionConfig")))
            }
        }
    }

    /// Slurm spreads a job's tasks over as many nodes as they need, but not a task or `--mem`.
    fn has_nodes_for(&self, job: &Job, partition: &Partition) -> bool {
        let nodes = || {
            self.nodes
                .values()
                .filter(|node| node.partitions.contains(&partition.name))
        };
        let has_room = |node: &Node| {
            let fits_memory =
                !matches!(job.memory, Some(MemoryPer::Node(wanted)) if wanted > node.memory);
            fits_memory && node.cpus >= job.cpus_per_task.unwrap_or(1).into()
        };
        let is_within_total = job
            .tres_requested
            .iter()
            .all(|(name, count)| partition.tres.get(name) >= Some(count));
        nodes().any(|node| suits(node, job)) || is_within_total && nodes().any(has_room)
    }

    /// How many jobs would count against a limit on submissions, with this one.
    fn submitted_with(&self, new: &Run, level: Level<'_>) -> u64 {
        let counts = |run: &&Run| match level {
            Level::Qos(_) => run.job.qos == new.job.qos,
            Level::Partition(_) | Level::PartitionQos(_) => run.job.partition == new.job.partition,
            Level::Association(_) | Level::Account(_) => run.job.account == new.job.account,
        };
        let active = self.jobs.values().filter(|run| !run.job.state.has_ended());
        let same = active.filter(|run| run.user() == new.user()).filter(counts);
        same.chain([new])
            .map(|run| run.tasks.len().max(1) as u64)
            .sum()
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
        match release >= Release::new(23, 2) && dependencies(job).any(is_unknown) {
            true => Err(errno::DEPENDENCY),
            false => Ok(()),
        }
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
