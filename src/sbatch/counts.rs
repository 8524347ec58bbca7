//! The numbers of tasks, nodes and CPUs that `sbatch` sends, some of which follow from the GPUs.

use std::collections::BTreeMap;

use super::{
    table::Options,
    tres::{Gres, TresLists},
    values::{LARGEST_COUNT, LARGEST_SMALL_COUNT, Nodes, Number},
};
use crate::{
    Error, Result, compat,
    dialect::jobs::submit::Component,
    model::{Release, Tres},
};

pub(super) struct Counts {
    tasks: Option<u64>,
    min_nodes: Option<u64>,
    max_nodes: Option<u64>,
    min_cpus: u64,
    tasks_per_node: Option<u64>,
    tasks_per_socket: Option<u64>,
    cpus_per_task: Option<u64>,
}

/// How much of one generic resource is asked for.
#[derive(Default)]
struct Amounts {
    per_job: Option<u64>,
    per_node: Option<u64>,
    per_socket: Option<u64>,
    per_task: Option<u64>,
}

impl Counts {
    pub fn of(options: &Options, lists: &TresLists, release: Release) -> Result<Self> {
        let mut counts = Self::from_options(options, release);
        // With --clusters, sbatch leaves this to the controller.
        if options.clusters.is_none() {
            counts.infer_from_resources(options, lists, release)?;
        }
        let small = [
            counts.tasks_per_node,
            counts.tasks_per_socket,
            counts.cpus_per_task,
        ];
        if counts.min_cpus.max(counts.tasks.unwrap_or(0)) > LARGEST_COUNT.into()
            || small.into_iter().max().flatten() > Some(LARGEST_SMALL_COUNT.into())
        {
            return Err(Error::invalid_input(
                "the job has more tasks or CPUs than Slurm can count",
            ));
        }
        Ok(counts)
    }

    pub fn write_fields(&self, job: &mut Component) {
        job.set_field("tasks", self.tasks);
        job.set_field("minimum_nodes", self.min_nodes);
        job.set_field("maximum_nodes", self.max_nodes);
        job.set_field("minimum_cpus", self.min_cpus);
        job.set_field("tasks_per_node", self.tasks_per_node);
        job.set_field("tasks_per_socket", self.tasks_per_socket);
        job.set_field("cpus_per_task", self.cpus_per_task);
    }

    /// The CPUs, nodes and generic resources that the job gets at least.
    pub fn least_tres(&self, options: &Options, lists: &TresLists) -> Tres {
        let nodes = self.min_nodes.unwrap_or(1).max(1);
        let on_nodes = as_u64(options.cpus_per_node)
            .unwrap_or(1)
            .saturating_mul(nodes);
        let mut tres = Tres::from_iter([("cpu", self.min_cpus.max(on_nodes)), ("node", nodes)]);
        for ((name, kind), amounts) in amounts(lists) {
            let (all, count) = (format!("gres/{name}"), self.total(&amounts, options));
            tres.insert(&all, count.saturating_add(tres.get(&all).unwrap_or(0)));
            if let Some(kind) = kind {
                tres.insert(&format!("{all}:{kind}"), count);
            }
        }
        tres
    }

    fn from_options(options: &Options, release: Release) -> Self {
        let (tasks, tasks_per_node) = (as_u64(options.tasks), as_u64(options.tasks_per_node));
        let cpus_per_task = as_u64(options.cpus_per_task);
        let nodes = options.nodes.as_ref();
        let min_nodes = nodes.map(|nodes| u64::from(nodes.min));
        let least_nodes = min_nodes.unwrap_or(1).max(1);
        let expected_tasks = match tasks {
            Some(tasks) => tasks,
            None if nodes.is_none_or(Nodes::is_fixed) => least_nodes * tasks_per_node.unwrap_or(1),
            None => 1,
        };
        let min_cpus = match cpus_per_task {
            _ if options.overcommit.is_some() => least_nodes,
            Some(cpus) => expected_tasks.saturating_mul(cpus),
            None if min_nodes == Some(0) => 0,
            None => expected_tasks,
        };
        let filled_nodes = (tasks.zip(tasks_per_node))
            .filter(|_| release.has(compat::SBATCH_COUNTS_NODES_OF_TASKS))
            .map(|(tasks, each)| tasks.div_ceil(each));
        Self {
            tasks,
            min_nodes: min_nodes.or(filled_nodes),
            max_nodes: nodes.and_then(|nodes| nodes.max).map(u64::from),
            min_cpus,
            tasks_per_node,
            tasks_per_socket: as_u64(options.tasks_per_socket),
            cpus_per_task,
        }
    }

    fn infer_from_resources(
        &mut self,
        options: &Options,
        lists: &TresLists,
        release: Release,
    ) -> Result<()> {
        let tasks_per_gpu = as_u64(options.tasks_per_tres.or(options.tasks_per_gpu));
        if (!lists.per_task.is_empty() || tasks_per_gpu.is_some())
            && self.tasks.is_none()
            && self.min_nodes == self.max_nodes
        {
            let one_each = self.cpus_per_task.is_none().then_some(1);
            let per_node = tasks_per_gpu.or(self.tasks_per_node).or(one_each);
            self.tasks = self
                .min_nodes
                .zip(per_node)
                .map(|(nodes, each)| nodes * each);
        }

        let mut resources = amounts(lists);
        let gpus = resources.iter().filter(|((name, _), _)| *name == "gpu");
        let totals = gpus.map(|(_, amounts)| self.total(amounts, options));
        let mut gpus = totals.reduce(u64::saturating_add);
        match (tasks_per_gpu, gpus, self.tasks) {
            (Some(each), Some(gpus), _) => self.tasks = Some(gpus.saturating_mul(each)),
            (Some(each), None, Some(tasks)) => {
                let problem = "--ntasks is not a multiple of --ntasks-per-gpu";
                gpus = Some(divide(tasks, each, problem)?);
                resources.entry(("gpu", None)).or_default().per_job = gpus;
            }
            (Some(_), None, None) => {
                return Err(Error::invalid_input(
                    "--ntasks-per-gpu needs a number of GPUs or tasks",
                ));
            }
            (None, _, _) => {}
        }

        let cpus_per_gpu = as_u64(options.cpus_per_gpu);
        for ((name, _), amounts) in &resources {
            let cpus_each = cpus_per_gpu.filter(|_| *name == "gpu");
            (self.infer_from(amounts, cpus_each)).map_err(|error| error.context(name))?;
        }
        if let Some((gpus, each)) = gpus.zip(cpus_per_gpu)
            && release.has(compat::SBATCH_COUNTS_CPUS_OF_GPUS)
        {
            self.min_cpus = self.min_cpus.max(gpus.saturating_mul(each));
        }
        if let Some((tasks, each)) = self.tasks.zip(self.cpus_per_task)
            && !resources.is_empty()
            && release.has(compat::SBATCH_COUNTS_CPUS_OF_IMPLIED_TASKS)
        {
            self.min_cpus = self.min_cpus.max(tasks.saturating_mul(each));
        }
        Ok(())
    }

    /// The least that the whole job gets of a resource.
    fn total(&self, amounts: &Amounts, options: &Options) -> u64 {
        let times = |amount: Option<u64>, count: Option<u64>| {
            amount.map_or(0, |amount| amount.saturating_mul(count.unwrap_or(1)))
        };
        let sockets =
            as_u64(options.sockets_per_node).map(|each| each * self.min_nodes.unwrap_or(1));
        (amounts.per_job.unwrap_or(0))
            .max(times(amounts.per_node, self.min_nodes))
            .max(times(amounts.per_socket, sockets))
            .max(times(amounts.per_task, self.tasks))
    }

    /// Works out the counts that the amounts of one resource imply.
    fn infer_from(&mut self, amounts: &Amounts, cpus_each: Option<u64>) -> Result<()> {
        let (mut per_job, per_node, per_socket) =
            (amounts.per_job, amounts.per_node, amounts.per_socket);
        if let Some((all, each)) = per_job.zip(per_node) {
            let problem = "the count per job is not a multiple of the count per node";
            let nodes = divide(all, each, problem)?;
            if self.min_nodes > Some(nodes) || self.max_nodes.is_some_and(|max| max < nodes) {
                return Err(Error::invalid_input(
                    "the counts per job and per node imply a number of nodes outside --nodes",
                ));
            }
            (self.min_nodes, self.max_nodes) = (Some(nodes), Some(nodes));
        }
        if let Some(each) = amounts.per_task {
            let implied = [
                (per_job, &mut self.tasks, "--ntasks"),
                (per_node, &mut self.tasks_per_node, "--ntasks-per-node"),
                (
                    per_socket,
                    &mut self.tasks_per_socket,
                    "--ntasks-per-socket",
                ),
            ];
            for (amount, count, option) in implied {
                let Some(amount) = amount else { continue };
                let problem =
                    "a count per job, node or socket is not a multiple of the count per task";
                let tasks = divide(amount, each, problem)?;
                if *count.get_or_insert(tasks) != tasks {
                    let problem =
                        format!("the counts imply {option}={tasks}, but another value is given");
                    return Err(Error::invalid_input(problem));
                }
            }
            let no_tasks = || Error::invalid_input("a count per task needs --ntasks or --gpus");
            per_job = Some(self.tasks.ok_or_else(no_tasks)?.saturating_mul(each));
            if let Some(cpus) = cpus_each {
                self.cpus_per_task = Some(cpus.saturating_mul(each));
            }
        }
        if let Some(all) = per_job {
            if self.min_nodes > Some(all) {
                return Err(Error::invalid_input(
                    "the count per job is less than the number of nodes",
                ));
            }
            self.max_nodes = self.max_nodes.map(|max| max.min(all));
        }
        Ok(())
    }
}

/// The amounts of each resource, by its name and type.
fn amounts(lists: &TresLists) -> BTreeMap<(&str, Option<&str>), Amounts> {
    type Place = fn(&mut Amounts) -> &mut Option<u64>;
    let places: [(&Vec<String>, Place); 4] = [
        (&lists.per_job, |amounts| &mut amounts.per_job),
        (&lists.per_node, |amounts| &mut amounts.per_node),
        (&lists.per_socket, |amounts| &mut amounts.per_socket),
        (&lists.per_task, |amounts| &mut amounts.per_task),
    ];
    let mut resources = BTreeMap::new();
    for (list, place) in places {
        for gres in list.iter().filter_map(|item| Gres::parse(item)) {
            *place(resources.entry((gres.name, gres.kind)).or_default()) = Some(gres.count);
        }
    }
    resources
}

fn as_u64<const LEAST: u32, const MOST: u32>(number: Option<Number<LEAST, MOST>>) -> Option<u64> {
    number.map(|number| number.0.into())
}

fn divide(whole: u64, part: u64, problem: &str) -> Result<u64> {
    (whole.is_multiple_of(part).then(|| whole / part)).ok_or_else(|| Error::invalid_input(problem))
}
