//! The options of `sbatch` that are honoured, and the defaults that it derives from them.

use std::collections::BTreeSet;

use super::{
    DEFAULT_DIRECTORY,
    values::{Export, Hint, MailTypes, Nice, NodeRange, OpenMode, Sharing, Value, Warning, When},
};
use crate::{
    Error, Result,
    model::{ArrayTasks, Limit, Memory, TimeSpan},
};

/// An option of `sbatch` that a [`JobSpec`](super::JobSpec) honours, for forms and command lines.
#[derive(Debug)]
#[non_exhaustive]
pub struct SbatchOption {
    /// The long name, without dashes.
    pub name: &'static str,
    /// The one-letter name.
    pub short: Option<char>,
    /// What its value is called, if it takes one.
    pub value_name: Option<&'static str>,
    /// Whether the value may be left out, so that it has to follow an `=`.
    pub is_value_optional: bool,
    /// What it means, in a line.
    pub help: &'static str,
    pub(super) variable: Option<&'static str>,
    set: fn(&mut Options, &str) -> Result<()>,
    unset: fn(&mut Options),
}

/// An option with its value, and where it was found.
pub(super) struct Setting {
    pub option: &'static SbatchOption,
    pub value: String,
    pub place: Option<String>,
}

/// Declares [`Options`], and [`OPTIONS`] with a row for each of its fields.
macro_rules! options {
    ($(
        #[doc = $help:literal]
        $field:ident: $type:ty = $name:literal $(| $short:literal)? $(, $value:ident)? $(from $variable:literal)?;
    )*) => {
        /// The value of each option. This has no `Debug`, because `export` may hold secrets.
        #[derive(Default)]
        pub(crate) struct Options {
            $(#[doc = $help] pub $field: $type,)*
        }

        static OPTIONS: &[SbatchOption] = &[$(SbatchOption {
            name: $name,
            short: options!(@some $($short)?),
            value_name: options!(@some $(stringify!($value))?),
            is_value_optional: <$type>::IS_OPTIONAL,
            help: $help.trim_ascii(),
            variable: options!(@some $($variable)?),
            set: |options, text| Value::read(text).map(|value| options.$field = value),
            unset: |options| options.$field = Default::default(),
        },)*];
    };
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
}

options! {
    /// The job's name
    name: Option<String> = "job-name" | 'J', NAME from "SBATCH_JOB_NAME";
    /// The partition, or several with commas between them
    partition: Option<String> = "partition" | 'p', NAME from "SBATCH_PARTITION";
    /// The account to charge
    account: Option<String> = "account" | 'A', NAME from "SBATCH_ACCOUNT";
    /// The QOS
    qos: Option<String> = "qos" | 'q', NAME from "SBATCH_QOS";
    /// The reservation to run in
    reservation: Option<String> = "reservation", NAME from "SBATCH_RESERVATION";
    /// The workload characterization key
    wckey: Option<String> = "wckey", KEY from "SBATCH_WCKEY";
    /// A comment
    comment: Option<String> = "comment", TEXT;
    /// The time limit: minutes, H:M:S or D-H:M:S
    time_limit: Option<Limit<TimeSpan>> = "time" | 't', TIME from "SBATCH_TIMELIMIT";
    /// The least that the limit may be cut to for an earlier start
    time_min: Option<Limit<TimeSpan>> = "time-min", TIME;
    /// Do not start before this: now+1hour, 2026-12-01T09:00
    begin: Option<When> = "begin" | 'b', WHEN;
    /// Remove the job if it cannot end by this
    deadline: Option<When> = "deadline", WHEN;
    /// Run as an array of tasks: 0-99%10
    array: Option<ArrayTasks> = "array" | 'a', TASKS from "SBATCH_ARRAY_INX";
    /// Wait for other jobs: afterok:41:42
    dependency: Option<String> = "dependency" | 'd', CONDITION;
    /// Whether to cancel the job if its dependency can never be met: yes or no
    kill_on_invalid_dependency: Option<bool> = "kill-on-invalid-dep", ANSWER;
    /// Keep the job from starting until it is released
    hold: bool = "hold" | 'H';
    /// Lower the priority by this much, or by 100
    nice: Option<Nice> = "nice", AMOUNT;
    /// Allow the job to be requeued
    requeue: bool = "requeue" from "SBATCH_REQUEUE";
    /// Never requeue the job
    no_requeue: bool = "no-requeue" from "SBATCH_NO_REQUEUE";
    /// How many nodes: 2, or 2-4
    nodes: Option<NodeRange> = "nodes" | 'N', COUNT;
    /// How many tasks
    tasks: Option<u32> = "ntasks" | 'n', COUNT;
    /// The tasks on each node
    tasks_per_node: Option<u16> = "ntasks-per-node", COUNT;
    /// The most tasks on each socket
    tasks_per_socket: Option<u16> = "ntasks-per-socket", COUNT;
    /// The most tasks on each core
    tasks_per_core: Option<u16> = "ntasks-per-core", COUNT;
    /// The CPUs for each task
    cpus_per_task: Option<u16> = "cpus-per-task" | 'c', COUNT;
    /// The fewest CPUs on each node
    cpus_per_node: Option<u16> = "mincpus", COUNT;
    /// The threads to use in each core
    threads_per_core: Option<u16> = "threads-per-core", COUNT from "SBATCH_THREADS_PER_CORE";
    /// nomultithread, for one thread in each core
    hint: Option<Hint> = "hint", HINT from "SBATCH_HINT";
    /// The memory on each node: 500M, 16G, or 0 for all
    memory_per_node: Option<Memory> = "mem", SIZE from "SBATCH_MEM_PER_NODE";
    /// The memory for each CPU
    memory_per_cpu: Option<Memory> = "mem-per-cpu", SIZE from "SBATCH_MEM_PER_CPU";
    /// The memory for each GPU
    memory_per_gpu: Option<Memory> = "mem-per-gpu", SIZE from "SBATCH_MEM_PER_GPU";
    /// The temporary disk space on each node
    temporary_disk: Option<Memory> = "tmp", SIZE;
    /// Generic resources on each node: gpu:a100:2
    gres: Option<String> = "gres", LIST from "SBATCH_GRES";
    /// The GPUs for the whole job: 2, or a100:2
    gpus: Option<String> = "gpus" | 'G', GPUS from "SBATCH_GPUS";
    /// The GPUs on each node
    gpus_per_node: Option<String> = "gpus-per-node", GPUS from "SBATCH_GPUS_PER_NODE";
    /// The GPUs for each task
    gpus_per_task: Option<String> = "gpus-per-task", GPUS from "SBATCH_GPUS_PER_TASK";
    /// The CPUs for each GPU
    cpus_per_gpu: Option<u16> = "cpus-per-gpu", COUNT from "SBATCH_CPUS_PER_GPU";
    /// Licences: matlab:2
    licenses: Option<String> = "licenses" | 'L', LIST;
    /// Features that the nodes must have
    constraint: Option<String> = "constraint" | 'C', FEATURES from "SBATCH_CONSTRAINT";
    /// Features that the nodes should have
    prefer: Option<String> = "prefer", FEATURES;
    /// Nodes that the job must have
    required_nodes: Option<String> = "nodelist" | 'w', HOSTS;
    /// Nodes that the job must not have
    excluded_nodes: Option<String> = "exclude" | 'x', HOSTS;
    /// Share no node with other jobs or, with `user` or `mcs`, only with those of the same
    exclusive: Option<Sharing> = "exclusive", WITH from "SBATCH_EXCLUSIVE";
    /// Share CPUs with other jobs, where the partition allows
    oversubscribe: bool = "oversubscribe" | 's';
    /// The directory to start in
    directory: Option<String> = "chdir" | 'D', DIR;
    /// The file for standard output, in which %j is the job's id
    output: Option<String> = "output" | 'o', FILE from "SBATCH_OUTPUT";
    /// The file for standard error, if not that for standard output
    error: Option<String> = "error" | 'e', FILE from "SBATCH_ERROR";
    /// The file for standard input
    input: Option<String> = "input" | 'i', FILE from "SBATCH_INPUT";
    /// How to open those files: append or truncate
    open_mode: Option<OpenMode> = "open-mode", MODE from "SBATCH_OPEN_MODE";
    /// The variables to pass on: ALL, NONE, or a list of NAME and NAME=VALUE
    export: Option<Export> = "export", LIST from "SBATCH_EXPORT";
    /// Start from the user's login environment on the node
    login_environment: bool = "get-user-env" from "SBATCH_GET_USER_ENV";
    /// A signal ahead of the time limit: USR1@300, or B:USR1@300 for the script alone
    warning: Option<Warning> = "signal", SIGNAL from "SBATCH_SIGNAL";
    /// When to send mail: BEGIN,END,FAIL,ALL and so on
    mail_types: Option<MailTypes> = "mail-type", EVENTS;
    /// Where to send mail
    mail_user: Option<String> = "mail-user", ADDRESS;
    /// Pass over the script's #PBS and #BSUB lines
    ignore_pbs: bool = "ignore-pbs" from "SBATCH_IGNORE_PBS";
    /// Has no effect: the id is always given alone
    _parsable: bool = "parsable";
}

/// Options of which only one can hold. A later source of options replaces an earlier one's choice.
const RIVALS: [&[&str]; 4] = [
    &["mem", "mem-per-cpu", "mem-per-gpu"],
    &["cpus-per-task", "cpus-per-gpu"],
    &["exclusive", "oversubscribe"],
    &["requeue", "no-requeue"],
];

impl SbatchOption {
    /// Every option that is honoured.
    pub fn all() -> &'static [Self] {
        OPTIONS
    }

    /// The option with this long name or, as in `sbatch`, the only one that starts with it.
    pub(super) fn named(name: &str) -> Result<&'static Self> {
        let name = if name == "tasks-per-node" {
            "ntasks-per-node"
        } else {
            name
        };
        let starting: Vec<_> = OPTIONS
            .iter()
            .filter(|it| it.name.starts_with(name))
            .collect();
        match (starting.iter().find(|it| it.name == name), &starting[..]) {
            (Some(option), _) | (None, [option]) => Ok(option),
            (None, []) => Err(not_honoured(format_args!("--{name:.40}"))),
            (None, _) => Err(Error::invalid_input(format!(
                "--{name} could be one of several options; write its whole name"
            ))),
        }
    }

    pub(super) fn lettered(letter: char) -> Result<&'static Self> {
        let option = OPTIONS.iter().find(|option| option.short == Some(letter));
        option.ok_or_else(|| not_honoured(format_args!("-{letter}")))
    }

    pub(super) fn needs_value(&self) -> bool {
        self.value_name.is_some() && !self.is_value_optional
    }

    fn rivals(&self) -> impl Iterator<Item = &'static Self> {
        let group = RIVALS.iter().find(|group| group.contains(&self.name));
        let is_rival = move |it: &&Self| {
            it.name != self.name && group.is_some_and(|group| group.contains(&it.name))
        };
        OPTIONS.iter().filter(is_rival)
    }
}

impl Setting {
    pub fn named(name: &str, value: &str) -> Result<Self> {
        Ok(Self {
            option: SbatchOption::named(name)?,
            value: value.to_owned(),
            place: None,
        })
    }

    fn blame(&self, error: Error) -> Error {
        let error = error.context(format_args!("--{}", self.option.name));
        match &self.place {
            Some(place) => error.context(place),
            None => error,
        }
    }
}

impl Options {
    /// Applies the settings of one source, in order, over those of earlier sources.
    pub(super) fn apply(&mut self, settings: Vec<Setting>) -> Result<()> {
        let given: BTreeSet<&str> = settings.iter().map(|it| it.option.name).collect();
        for setting in &settings {
            for rival in setting.option.rivals() {
                // Of these two alone, sbatch lets the last one win.
                if given.contains(rival.name) && !rival.name.ends_with("requeue") {
                    let message = format!("it excludes --{}; keep one of them", rival.name);
                    return Err(setting.blame(Error::invalid_input(message)));
                }
                (rival.unset)(self);
            }
            (setting.option.set)(self, &setting.value).map_err(|error| setting.blame(error))?;
        }
        Ok(())
    }

    /// Fills in what `sbatch` derives. `here` is the directory that the job is submitted from.
    pub(super) fn settle(&mut self, default_name: &str, here: Option<&str>) -> Result<()> {
        self.name.get_or_insert_with(|| default_name.to_owned());
        self.settle_paths(here)?;
        // A hint gives way to the options that say more exactly how to use a core.
        if self.hint.is_some() && self.tasks_per_core.is_none() {
            self.threads_per_core.get_or_insert(1);
        }
        self.cpus_per_node = self.cpus_per_node.max(self.cpus_per_task);
        self.gres.take_if(|gres| gres.eq_ignore_ascii_case("none"));
        match (&mut self.nodes, self.tasks) {
            (Some(nodes), Some(tasks)) => {
                nodes.min = nodes.min.min(tasks);
                nodes.max = nodes.max.min(tasks);
            }
            (Some(nodes), None) if nodes.min == nodes.max && self.tasks_per_node.is_none() => {
                let tasks = |threads: u16| nodes.min.saturating_mul(threads.into());
                self.tasks = self.threads_per_core.map(tasks);
            }
            _ => {}
        }
        Ok(())
    }

    /// How many tasks there will be, if the options tell.
    pub fn expected_tasks(&self) -> Option<u32> {
        let nodes = self
            .nodes
            .map_or(Some(1), |it| (it.min == it.max).then_some(it.min));
        self.tasks
            .or_else(|| Some(nodes?.saturating_mul(self.tasks_per_node?.into())))
    }

    fn settle_paths(&mut self, here: Option<&str>) -> Result<()> {
        let directory = match (self.directory.take(), here) {
            (None, _) => here.unwrap_or(DEFAULT_DIRECTORY).to_owned(),
            (Some(path), _) if path.starts_with('/') => path,
            (Some(path), Some(here)) => within(here, &path),
            (Some(path), None) => {
                return Err(Error::invalid_input(format!(
                    "--chdir: {path:?} is relative to nothing; give the whole path on the cluster"
                )));
            }
        };
        let files = [&mut self.output, &mut self.error, &mut self.input];
        for path in files.into_iter().flatten() {
            if path.eq_ignore_ascii_case("none") {
                *path = "/dev/null".to_owned();
            } else if !path.starts_with('/') {
                *path = within(&directory, path);
            }
        }
        self.input.get_or_insert_with(|| "/dev/null".to_owned());
        self.directory = Some(directory);
        Ok(())
    }
}

/// Joins paths of the cluster, which has `/` whatever this host has.
fn within(directory: &str, path: &str) -> String {
    format!("{}/{path}", directory.trim_end_matches('/'))
}

pub(super) fn not_honoured(option: impl std::fmt::Display) -> Error {
    Error::invalid_input(format!(
        "{option} is not an option that can be submitted through slurmrestd; check its spelling \
         or remove it"
    ))
}
