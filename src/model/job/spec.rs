//! Describing a job as one would to `sbatch`.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fmt::{self, Display},
};

use serde::{Deserialize, Serialize};

use super::{ArrayTasks, JobId};
use crate::{
    model::{Memory, TimeSpan, Timestamp},
    text::Redacted,
};

/// A batch job to [submit](crate::Client::submit): a script, and the options of `sbatch`.
///
/// slurmrestd ignores a script's `#SBATCH` lines, so they are applied here. As with `sbatch`, what
/// is set on the spec wins over them. An option that the server cannot take, or that has a bad
/// value, makes the submission fail before the job is sent.
///
/// Nothing is taken from this process unless you call [`inherit`](Self::inherit). The job starts in
/// the node's `/tmp` unless it names a directory, and only its user can read the files that it makes
/// there. It has the user's login environment and a `PATH` of the system's directories.
/// `Debug` shows the names of the options, but no values, script or environment.
///
/// ```
/// use slurmrest::model::{JobSpec, Memory, TimeSpan};
///
/// let spec = JobSpec::script("#!/bin/sh\n#SBATCH --cpus-per-task=4\n./simulate \"$SEED\"")
///     .working_directory("/home/ada/run")
///     .time_limit(TimeSpan::from_mins(90))
///     .memory(Memory::from_mib(2048))
///     .option("mail-type", "END,FAIL")
///     .env("SEED", "7");
/// ```
#[derive(Clone)]
#[must_use]
#[doc(alias = "sbatch")]
pub struct JobSpec {
    pub(crate) script: String,
    pub(crate) source: ScriptSource,
    pub(crate) arguments: Vec<String>,
    /// At least one. A heterogeneous job has several.
    pub(crate) components: Vec<ComponentSpec>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) inherited: Option<Inherited>,
    /// Why it cannot be submitted, if a method was given a bad value.
    pub(crate) problem: Option<&'static str>,
}

/// An option of `sbatch` that a [`JobSpec`] takes, for forms and command lines.
///
/// [`SbatchOption::all`] lists them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SbatchOption {
    /// The long name, without dashes.
    pub name: &'static str,
    /// Another long name for the same option.
    pub alias: Option<&'static str>,
    /// The one-letter name.
    pub short: Option<char>,
    /// What its value is called, if it takes one.
    pub value_name: Option<&'static str>,
    /// Whether the value may be left out, so that it has to follow an `=`.
    pub is_value_optional: bool,
    /// What it means, in a line.
    pub help: &'static str,
    /// The first release whose slurmrestd takes it, such as `24.05`, unless 21.08 does.
    pub first_release: Option<&'static str>,
}

/// A job that Slurm has accepted, and what there is to tell its user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Submitted {
    /// The new job. For an array or a heterogeneous job, this names all of it.
    pub id: JobId,
    /// The lines that the site's job_submit plugin wrote, such as "your time limit was lowered".
    #[serde(default)]
    pub messages: Vec<String>,
    /// Where the job is not quite what its spec said, such as fewer nodes because of fewer tasks.
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum ScriptSource {
    Text,
    Command,
    File { as_given: String, absolute: String },
}

#[derive(Clone, Default)]
pub(crate) struct ComponentSpec {
    /// Names and values, as on `sbatch`'s command line.
    pub options: Vec<(String, String)>,
    pub fields: serde_json::Map<String, serde_json::Value>,
}

/// What `sbatch` takes from the process that runs it.
#[derive(Clone)]
pub(crate) struct Inherited {
    pub directory: String,
    pub variables: BTreeMap<String, OsString>,
    pub host: Option<String>,
    /// In octal, such as `0022`.
    pub umask: Option<String>,
    pub niceness: Option<i32>,
    /// The soft resource limits, by Slurm's names for them, such as `STACK`.
    pub limits: Vec<(&'static str, u64)>,
}

impl JobSpec {
    /// The largest script, in bytes: 4 MiB, which is also the controller's default limit.
    pub const LARGEST_SCRIPT: usize = 4 << 20;

    /// A job that runs this script, which starts with a line such as `#!/bin/sh`.
    pub fn script(text: impl Into<String>) -> Self {
        Self::new(text.into(), ScriptSource::Text)
    }

    /// A job that runs one shell command: `sbatch --wrap`.
    #[doc(alias = "wrap")]
    pub fn command(command: &str) -> Self {
        Self::new(format!("#!/bin/sh\n{command}\n"), ScriptSource::Command)
    }

    /// Sets any of the [`SbatchOption`]s by its long name. Give `""` to one that takes no value.
    pub fn option(mut self, name: &str, value: impl Display) -> Self {
        let option = (name.trim_start_matches('-').to_owned(), value.to_string());
        if let Some(component) = self.components.last_mut() {
            component.options.push(option);
        }
        self
    }

    /// Sets a key of the request's `job` object, for a field that no option reaches.
    ///
    /// The key and the value are sent as they are, and win over the options. They must suit the
    /// server's API version. From v0.0.40 an unknown key gives a [warning](Submitted::warnings).
    ///
    /// ```
    /// # use slurmrest::model::JobSpec;
    /// let spec = JobSpec::command("true").field("admin_comment", "by the portal");
    /// ```
    pub fn field(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        if let Some(component) = self.components.last_mut() {
            component.fields.insert(key.to_owned(), value.into());
        }
        self
    }

    /// Starts the next component of a heterogeneous job: `:` on `sbatch`'s command line.
    ///
    /// The options that follow are for the new component. Those about the job as a whole, such as
    /// its account and time limit, carry over.
    ///
    /// ```
    /// let spec = slurmrest::model::JobSpec::command("srun ./model : ./viewer")
    ///     .tasks(64)
    ///     .next_component()
    ///     .partition("gpu")
    ///     .gpus(1);
    /// ```
    #[doc(alias = "hetjob")]
    pub fn next_component(mut self) -> Self {
        self.components.push(ComponentSpec::default());
        self
    }

    /// Sets a variable in the job's environment, whatever `--export` says.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Adds arguments for the script. Up to v0.0.38 only a shell script can take them.
    pub fn args(mut self, arguments: impl IntoIterator<Item: Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// `--job-name`.
    pub fn name(self, name: impl Display) -> Self {
        self.option("job-name", name)
    }

    /// `--partition`: one, or several with commas between them.
    pub fn partition(self, name: impl Display) -> Self {
        self.option("partition", name)
    }

    /// `--account`.
    pub fn account(self, name: impl Display) -> Self {
        self.option("account", name)
    }

    /// `--qos`.
    pub fn qos(self, name: impl Display) -> Self {
        self.option("qos", name)
    }

    /// `--time`, rounded up to minutes. Zero is refused, because Slurm would set no limit. To ask
    /// for that, set the option `time` to `UNLIMITED`.
    pub fn time_limit(mut self, limit: impl Into<TimeSpan>) -> Self {
        let minutes = limit.into().as_secs_f64() / 60.0;
        if minutes == 0.0 {
            self.problem = Some(
                "the time limit is zero, which Slurm would read as no limit; give a longer one, \
                 or set the option `time` to UNLIMITED",
            );
        }
        self.option("time", minutes.ceil())
    }

    /// `--nodes`.
    pub fn nodes(self, count: u32) -> Self {
        self.option("nodes", count)
    }

    /// `--ntasks`.
    pub fn tasks(self, count: u32) -> Self {
        self.option("ntasks", count)
    }

    /// `--cpus-per-task`.
    pub fn cpus_per_task(self, count: u16) -> Self {
        self.option("cpus-per-task", count)
    }

    /// `--mem`: the memory on each node. Zero is refused, because Slurm would give the job all of
    /// it. To ask for that, set the option `mem` to the text `0`.
    pub fn memory(mut self, amount: Memory) -> Self {
        if amount.bytes() == 0 {
            self.problem = Some(
                "the memory is zero, which Slurm would read as all of a node's; give an amount, \
                 or set the option `mem` to the text \"0\"",
            );
        }
        self.option("mem", amount)
    }

    /// `--gpus`: how many for the whole job.
    pub fn gpus(self, count: u32) -> Self {
        self.option("gpus", count)
    }

    /// `--array`.
    pub fn array(self, tasks: &ArrayTasks) -> Self {
        self.option("array", tasks)
    }

    /// `--dependency`, such as `afterok:41:42`.
    pub fn dependency(self, condition: impl Display) -> Self {
        self.option("dependency", condition)
    }

    /// `--begin`: the job does not start before this.
    pub fn begin(self, time: Timestamp) -> Self {
        self.option("begin", time)
    }

    /// `--hold`: the job waits until it is [released](crate::Client::release_job).
    pub fn hold(self) -> Self {
        self.option("hold", "")
    }

    /// `--chdir`: the directory on the cluster that the job starts in.
    pub fn working_directory(self, path: impl Display) -> Self {
        self.option("chdir", path)
    }

    /// `--output`: a file, in which `%j` stands for the job's id. By default `slurm-%j.out`.
    pub fn output(self, pattern: impl Display) -> Self {
        self.option("output", pattern)
    }

    pub(crate) fn new(script: String, source: ScriptSource) -> Self {
        Self {
            script,
            source,
            arguments: Vec::new(),
            components: vec![ComponentSpec::default()],
            variables: BTreeMap::new(),
            inherited: None,
            problem: None,
        }
    }
}

impl Submitted {
    /// A job that was accepted without remark, for tests.
    pub fn new(id: JobId) -> Self {
        Self {
            id,
            messages: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// Leaves out all that may hold a secret: the script, its arguments, and every value.
impl fmt::Debug for JobSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.components.iter().flat_map(|it| &it.options);
        let names: Vec<_> = options.filter_map(|it| it.0.split('=').next()).collect();
        f.debug_struct("JobSpec")
            .field("source", &Redacted(&self.source))
            .field("options", &Redacted(names))
            .finish_non_exhaustive()
    }
}
