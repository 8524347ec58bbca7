//! Accepting a job, or refusing it. Who may submit where is decided by [`crate::access`].

use std::sync::Arc;

use super::{
    controller::memory,
    database::Key,
    jobs::{ArrayShape, Hold, NodeNeeds, Run},
    settings::{Settings, read},
    state::State,
};
use crate::{
    Result,
    access::{Choice, Combination, Rule, Snapshot},
    compat,
    dialect::wire::gres_in,
    mock::errno::{self, Errno},
    model::{ArrayTasks, Hostlist, Job, JobId, JobState, MemoryPer, Partition, Release},
};

/// A job as it is asked for.
pub(in crate::mock) struct JobRequest {
    pub run: Run,
    array: Option<ArrayTasks>,
    offset: Option<u32>,
    /// The names of the generic resources that it wants, such as `gpu`.
    gres_names: Vec<String>,
    names_node_count: bool,
}

impl JobRequest {
    pub fn read(user: &str, settings: &mut Settings) -> Self {
        let mut job = Job {
            user: Some(user.to_owned()),
            state: JobState::Pending,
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
            "ReqNodeList" => job.required_nodes,
            "ExcNodeList" => job.excluded_nodes,
            "Deadline" => job.deadline,
            "Command" => job.command,
            "Licenses" => job.licenses,
            "WorkDir" => job.working_directory,
            "StdOut" => job.standard_output,
            "StdErr" => job.standard_error,
            "Comment" => job.comment,
            "AdminComment" => job.admin_comment,
        }
        let details = Arc::make_mut(&mut job.details);
        read! { settings;
            "MaxNodes" => details.max_nodes,
            "NtasksPerNode" => details.tasks_per_node,
            "TimeMin" => details.min_time,
            "MinTmpDiskNode" => details.tmp_disk,
            "Prefer" => details.preferred_features,
            "StdIn" => details.standard_input,
            "MailUser" => details.mail_user,
            "Extra" => details.extra,
        }
        details.max_nodes = details
            .max_nodes
            .filter(|&most| most >= job.node_count.max(1));
        let names_node_count = job.node_count > 0;
        let (needs, gres_names) = count_resources(&mut job, settings);
        let is_held = settings.take("Hold").unwrap_or(false);
        Self {
            array: settings.take::<Option<_>>("Array").flatten(),
            offset: settings.take("HetJobOffset"),
            gres_names,
            names_node_count,
            run: Run {
                job,
                needs,
                hold: is_held.then_some(Hold::User),
                begin: settings.take("EligibleTime"),
                kills_on_invalid_dependency: settings.take("KillOnInvalidDependency"),
                ..Run::default()
            },
        }
    }
}

impl State {
    /// Fills in the defaults and checks the rules, but does not queue the job yet.
    pub fn admit(&self, mut request: JobRequest, release: Release) -> Result<JobRequest, Errno> {
        if let Some(array) = &request.array {
            if array.iter().any(|index| index >= self.max_array_size) {
                return Err(errno::INVALID_ARRAY);
            }
            (request.run.tasks, request.run.max_running) =
                (array.iter().collect(), array.max_running());
            request.run.array_shape = ArrayShape::of(&request.run.tasks);
        }
        self.check_names(&request.run.job, &request.gres_names)?;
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
            let is_given = |one: &&Partition| Some(&one.name) == choice.given.partition.as_ref();
            let partition = self.partitions.iter().find(is_given);
            let partition = partition.ok_or(errno::INVALID_PARTITION)?;
            (request.run.job.time_limit, request.run.job.memory) = (asked.time_limit, asked.memory);
            if !request.names_node_count && !release.has(compat::ONE_NODE_BY_DEFAULT) {
                let nodes = asked.node_count.max(partition.min_nodes);
                (request.run.job.node_count, request.run.job.cpus) = (nodes, asked.cpus.max(nodes));
            }
            self.fill_in(&mut request, &choice, partition);
            self.check_required_nodes(&request.run.job)?;
            request.run.stuck_reason = self.check_size(&request.run, &choice, partition)?;
            partitions.insert(0, partition.name.as_str());
        }
        request.run.job.partition = partitions.join(",");
        self.check_reservation_and_times(&request.run)?;
        request.run.job.dependency = self.admit_dependency(&request.run, release)?;
        Ok(request)
    }

    /// Checks a pending job once more, after it has been changed.
    pub fn admit_again(&self, run: Run, release: Release) -> Result<Run, Errno> {
        let request = JobRequest {
            run,
            array: None,
            offset: None,
            gres_names: Vec::new(),
            names_node_count: true,
        };
        Ok(self.admit(request, release)?.run)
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
        run.job.submit_time = Some(self.now());
        self.add(run);
        self.review_pending(number, self.exact_now());
        number
    }

    fn snapshot(&self, user: &str, release: Release) -> Snapshot {
        let database = &self.database;
        let mut snapshot = Snapshot::builder(release)
            .cluster(&database.cluster)
            .partitions(self.partitions.clone())
            .enforcement(self.enforcement());
        if self.has_accounting {
            let is_relevant = |key: &Key| {
                ["", "root"].contains(&&*key.user) || key.user.eq_ignore_ascii_case(user)
            };
            let rows = database.rows.iter().filter(|(key, _)| is_relevant(key));
            let rows = rows.map(|(_, own)| database.effective(own));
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
}

/// Settles a job's nodes, tasks, CPUs and GPUs. Also gives the names of its generic resources.
fn count_resources(job: &mut Job, settings: &mut Settings) -> (NodeNeeds, Vec<String>) {
    let named = (job.required_nodes.as_deref()).and_then(|list| list.parse::<Hostlist>().ok());
    let named = named.map_or(1, |hosts| hosts.count().try_into().unwrap_or(u32::MAX));
    let nodes = if job.node_count == 0 {
        named.max(1)
    } else {
        job.node_count
    };
    let per_node = job.details.tasks_per_node.map_or(1, u32::from);
    let tasks = *job.tasks.get_or_insert(nodes.saturating_mul(per_node));
    let cpus = tasks.saturating_mul((*job.cpus_per_task.get_or_insert(1)).into());
    (job.node_count, job.cpus) = (nodes, job.cpus.max(cpus).max(nodes));
    let by_tasks = per_node
        .min(tasks)
        .saturating_mul(job.cpus_per_task.unwrap_or(1).into());
    let mut needs = NodeNeeds {
        cpus_on_each: by_tasks.max(settings.take("MinCPUsNode").unwrap_or(1)),
        ..NodeNeeds::default()
    };
    let mut names = Vec::new();
    for (key, times) in [("Gres", nodes), ("TresPerTask", tasks), ("TresPerJob", 1)] {
        let text = settings.take::<String>(key).unwrap_or_default();
        let entries = text
            .split(',')
            .filter_map(|entry| Some(&entry[entry.find("gpu")?..]));
        let each = gres_in(&Vec::from_iter(entries).join(","));
        job.gres_requested.add_missing(&each, times.into());
        if key == "Gres" && !each.is_empty() {
            Arc::make_mut(&mut job.details).tres_per_node = Some(format!("gres/{each}"));
            needs.gres_on_each = each;
        }
        names.extend(text.split(',').filter_map(gres_name).map(str::to_owned));
    }
    (needs, names)
}

/// The `gpu` of `gres/gpu:a100=2`, `gres:gpu:2` or `gpu`.
fn gres_name(entry: &str) -> Option<&str> {
    let bare = ["gres/", "gres:"]
        .iter()
        .find_map(|prefix| entry.strip_prefix(prefix));
    let name = bare.unwrap_or(entry).split([':', '=']).next()?;
    (!["", "cpu", "none"].contains(&name) && !name.contains('/')).then_some(name)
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
