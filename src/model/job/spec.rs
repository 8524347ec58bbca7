//! Describing a job as one would to `sbatch`.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fmt::{self, Display},
};

use serde::{Deserialize, Serialize};

use super::{ArrayTasks, CommandLine, JobId, PathOrText, sending::Sending};
use crate::{
    model::{Memory, TimeSpan, Timestamp},
    text::Redacted,
};

/// What comes before the command in the script of [`JobSpec::command`].
pub(super) const WRAP_START: &str = "#!/bin/sh\n";

/// A batch job to [submit](crate::Client::submit): a script, and the options of `sbatch`.
///
/// slurmrestd ignores a script's `#SBATCH` lines, so they are applied here. As with `sbatch`, what
/// is set on the spec wins over them. An option that the server cannot take, or that has a bad
/// value, makes the submission fail before the job is sent.
///
/// Nothing is taken from this process unless you call [`inherit`](Self::inherit). The job starts in
/// the node's `/tmp` unless it names a directory, and only its user can read the files that it makes
/// there. It has the user's login environment and a `PATH` of the system's directories.
/// `Debug` shows the names of the options, but no values, script or environment. `Display` adds the
/// values that say where the job runs and how large it is.
///
/// ```
/// use slurmrest::model::JobSpec;
///
/// let spec = JobSpec::script("#!/bin/sh\n#SBATCH --cpus-per-task=4\n./simulate \"$SEED\"")
///     .working_directory("/home/ada/run")
///     .time_limit("1:30:00")
///     .memory("2G")
///     .array(0..4)
///     .option("mail-type", "END,FAIL")
///     .env("SEED", "7");
/// ```
///
/// # Storing a spec
///
/// Its serde form has a `script` or a `command`, and may have `args`, `env`, `options`, `fields`,
/// `once`, `once_since`, `wait_for_room` (in seconds) and `next_components`, each of which has
/// `options` and `fields`. An unknown key is an error.
/// Unlike `Debug`, this form holds the script and the environment. A spec that
/// [inherits](Self::inherit) cannot be stored, because this process's variables may hold tokens.
///
/// ```
/// let spec: slurmrest::model::JobSpec = serde_json::from_str(r#"{
///     "command": "./simulate",
///     "options": ["--time=1:30:00", "--mem=2G", "--hold"],
///     "env": {"SEED": "7"}
/// }"#)?;
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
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
    pub(crate) sending: Sending,
    /// Why it cannot be submitted, if a method was given a bad value.
    pub(crate) problem: Option<String>,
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ScriptSource {
    Text,
    Command,
    File { as_given: String, absolute: String },
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct ComponentSpec {
    /// Names and values, as on `sbatch`'s command line.
    pub options: Vec<(String, String)>,
    pub fields: serde_json::Map<String, serde_json::Value>,
}

/// What `sbatch` takes from the process that runs it.
#[derive(Clone, PartialEq, Eq)]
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

    /// A job that runs one command: `sbatch --wrap`.
    ///
    /// A text is read by the shell. A list is a program and its arguments, which arrive as they are.
    ///
    /// ```
    /// # use slurmrest::model::JobSpec;
    /// let by_shell = JobSpec::command("sort *.csv > all.txt");
    /// let as_given = JobSpec::command(["python3", "train.py", "--title", "Ada's $5 run"]);
    /// ```
    #[doc(alias = "wrap")]
    pub fn command<Kind>(command: impl CommandLine<Kind>) -> Self {
        let wrap = |line| Self::new(format!("{WRAP_START}{line}\n"), ScriptSource::Command);
        match command.into_line() {
            Some(line) => wrap(line),
            None => wrap(String::new()).invalid("the command is an empty list; name a program"),
        }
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
    ///
    /// A [`command`](Self::command) sees them only as `"$@"`. Give it a list instead.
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

    /// `--time`: a text such as `"1:30:00"`, a [`TimeSpan`] or a `Duration`, rounded up to minutes.
    ///
    /// Zero is refused, because Slurm would set no limit. To ask for that, set the option `time` to
    /// `UNLIMITED`.
    pub fn time_limit(self, limit: impl TryInto<TimeSpan, Error: Display>) -> Self {
        match limit.try_into() {
            Ok(limit) if limit == TimeSpan::default() => self.invalid(
                "the time limit is zero, which Slurm would read as no limit; give a longer one, \
                 or set the option `time` to UNLIMITED",
            ),
            limit => {
                let minutes = limit.map(|limit| (limit.as_secs_f64() / 60.0).ceil());
                self.checked_option("time", minutes)
            }
        }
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

    /// `--mem`: the memory on each node, as a text such as `"16G"` or as [`Memory`].
    ///
    /// Zero is refused, because Slurm would give the job all of it. To ask for that, set the option
    /// `mem` to the text `0`.
    pub fn memory(self, amount: impl TryInto<Memory, Error: Display>) -> Self {
        match amount.try_into() {
            Ok(amount) if amount.bytes() == 0 => self.invalid(
                "the memory is zero, which Slurm would read as all of a node's; give an amount, \
                 or set the option `mem` to the text \"0\"",
            ),
            amount => self.checked_option("mem", amount),
        }
    }

    /// `--gpus`: how many for the whole job.
    pub fn gpus(self, count: u32) -> Self {
        self.option("gpus", count)
    }

    /// `--array`: a range such as `0..4` or `0..=3`, a text such as `"0-99%10"`, or [`ArrayTasks`].
    pub fn array(self, tasks: impl TryInto<ArrayTasks, Error: Display>) -> Self {
        self.checked_option("array", tasks.try_into())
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
    pub fn working_directory<Kind>(self, path: impl PathOrText<Kind>) -> Self {
        self.path_option("chdir", path.to_text())
    }

    /// `--output`: a file, in which `%j` stands for the job's id. By default `slurm-%j.out`.
    pub fn output<Kind>(self, pattern: impl PathOrText<Kind>) -> Self {
        self.path_option("output", pattern.to_text())
    }

    /// `--error`: a file for standard error, which otherwise goes to the [`output`](Self::output).
    #[doc(alias = "stderr")]
    pub fn error<Kind>(self, pattern: impl PathOrText<Kind>) -> Self {
        self.path_option("error", pattern.to_text())
    }

    fn path_option(self, name: &str, path: Option<String>) -> Self {
        let path = path.ok_or("the path is not UTF-8, which slurmrestd needs; rename it");
        self.checked_option(name, path)
    }

    fn checked_option(self, name: &str, value: Result<impl Display, impl Display>) -> Self {
        match value {
            Ok(value) => self.option(name, value),
            Err(problem) => self.invalid(format_args!("--{name}: {problem}")),
        }
    }

    pub(super) fn invalid(mut self, problem: impl Display) -> Self {
        self.problem.get_or_insert(problem.to_string());
        self
    }

    pub(crate) fn new(script: String, source: ScriptSource) -> Self {
        Self {
            script,
            source,
            arguments: Vec::new(),
            components: vec![ComponentSpec::default()],
            variables: BTreeMap::new(),
            inherited: None,
            sending: Sending::default(),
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
        let options = self.components.iter().flat_map(|part| &part.options);
        let names = Vec::from_iter(options.filter_map(|(name, _)| name.split(['=', ' ']).next()));
        f.debug_struct("JobSpec")
            .field("source", &Redacted(&self.source))
            .field("options", &Redacted(names))
            .finish_non_exhaustive()
    }
}
