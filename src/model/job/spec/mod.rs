//! Describing a job as one would to `sbatch`.

mod environment;
mod options;
mod script;
mod values;

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt::{self, Display},
    path::Path,
};

use environment::Inherited;
pub(crate) use options::Options;
pub use options::SbatchOption;
pub(crate) use values::{Sharing, When};

use super::ArrayTasks;
use crate::{
    Error, Result,
    model::{Memory, TimeSpan, Timestamp},
    text::read_file,
};

/// Where a job starts if nothing says otherwise. Every node has it.
const DEFAULT_DIRECTORY: &str = "/tmp";

/// A batch job to [submit](crate::Client::submit): a script, and the options of `sbatch`.
///
/// slurmrestd ignores a script's `#SBATCH` lines, so they are applied here. As with `sbatch`, what
/// is set on the spec wins over them. An option that cannot be honoured, or has a bad value, makes
/// the submission fail before anything is sent.
///
/// Nothing is taken from this process unless you call [`inherit`](Self::inherit): the job starts in
/// `/tmp`, with a `PATH` of the system's directories. `Debug` shows neither script nor environment.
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
pub struct JobSpec {
    script: String,
    /// Where the script came from. Its last part is the job's name, unless an option gives one.
    origin: Origin,
    arguments: Vec<String>,
    /// Names and values, as on `sbatch`'s command line.
    options: Vec<(String, String)>,
    variables: BTreeMap<String, String>,
    inherited: Option<Inherited>,
}

#[derive(Debug, Clone)]
enum Origin {
    Text,
    Command,
    File(String),
}

/// A spec with its script's lines, its environment and `sbatch`'s defaults worked in.
pub(crate) struct Submission {
    pub script: String,
    origin: Origin,
    arguments: Vec<String>,
    pub options: Options,
    pub environment: BTreeMap<String, String>,
}

impl JobSpec {
    /// The largest script, in bytes: 4 MiB, which is also the controller's default limit.
    pub const LARGEST_SCRIPT: usize = 4 << 20;

    /// A job that runs this script, which starts with a line such as `#!/bin/sh`.
    pub fn script(text: impl Into<String>) -> Self {
        Self::new(text.into(), Origin::Text)
    }

    /// A job that runs one shell command: `sbatch --wrap`.
    pub fn command(command: &str) -> Self {
        // The `:` ends the part of the script in which `#SBATCH` lines count.
        Self::new(format!("#!/bin/sh\n:\n{command}\n"), Origin::Command)
    }

    /// A job that runs the script in this file, and is named after it. The file is read now.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_file(path, "job script", Self::LARGEST_SCRIPT as u64)?;
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Ok(Self::new(text, Origin::File(path.display().to_string())))
    }

    /// Takes from this process what `sbatch` would: its directory, environment and umask, and the
    /// options in `SBATCH_*` variables. Variables that hold or lead to a token are left out.
    pub fn inherit(mut self) -> Result<Self> {
        self.inherited = Some(Inherited::from_process()?);
        Ok(self)
    }

    /// Sets any of the [`SbatchOption`]s by its long name. Give `""` to one that takes no value.
    pub fn option(mut self, name: &str, value: impl Display) -> Self {
        let name = name.trim_start_matches('-');
        self.options.push((name.to_owned(), value.to_string()));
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

    /// `--time`, rounded up to minutes. As with `sbatch`, zero asks for no limit.
    pub fn time_limit(self, limit: impl Into<TimeSpan>) -> Self {
        let minutes = limit.into().as_secs_f64() / 60.0;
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

    /// `--mem`: the memory on each node.
    pub fn memory(self, amount: Memory) -> Self {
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

    /// Works out what to send.
    pub(crate) fn resolve(&self) -> Result<Submission> {
        let script = script::normalized(&self.script)?;
        let mut options = self.layered_options(&script)?;
        let here = self.inherited.as_ref().map(|it| it.directory.as_str());
        options.settle(self.origin.job_name(), here)?;
        let environment = environment::for_job(&options, self.inherited.as_ref(), &self.variables)?;
        if self.arguments.iter().any(|it| it.contains('\0')) {
            return Err(Error::invalid_input(
                "a script's argument holds a NUL character",
            ));
        }
        Ok(Submission {
            script,
            origin: self.origin.clone(),
            arguments: self.arguments.clone(),
            options,
            environment,
        })
    }

    /// Applies the script's lines, then the `SBATCH_*` variables, then the spec's own options.
    fn layered_options(&self, script: &str) -> Result<Options> {
        let directives = script::directives(script)?;
        let variables = self.inherited.iter().flat_map(Inherited::settings);
        let explicit = self
            .options
            .iter()
            .map(|(name, value)| options::Setting::named(name, value));
        let mut options = Options::default();
        options.apply(directives)?;
        options.apply(variables.collect::<Result<_>>()?)?;
        options.apply(explicit.collect::<Result<_>>()?)?;
        if !options.ignore_pbs {
            script::refuse_other_schedulers(script)?;
        }
        Ok(options)
    }

    fn new(script: String, origin: Origin) -> Self {
        Self {
            script,
            origin,
            arguments: Vec::new(),
            options: Vec::new(),
            variables: BTreeMap::new(),
            inherited: None,
        }
    }
}

impl Submission {
    /// The script's path and its arguments, or nothing if it has neither.
    pub fn argv(&self) -> Vec<&str> {
        let path = match &self.origin {
            Origin::File(path) => Some(path.as_str()),
            origin => (!self.arguments.is_empty()).then(|| origin.job_name()),
        };
        path.into_iter()
            .chain(self.arguments.iter().map(String::as_str))
            .collect()
    }

    /// A script that sets its own arguments, if there are none or it is for a POSIX shell.
    pub fn script_with_arguments(&self) -> Option<Cow<'_, str>> {
        match self.arguments.is_empty() {
            true => Some(self.script.as_str().into()),
            false => script::with_arguments(&self.script, &self.arguments).map(Cow::from),
        }
    }
}

impl Origin {
    fn job_name(&self) -> &str {
        match self {
            Self::Text => "sbatch",
            Self::Command => "wrap",
            Self::File(path) => path.rsplit(std::path::is_separator).next().unwrap_or(path),
        }
    }
}

/// Leaves out all that may hold a secret: the script, its arguments and its environment.
impl fmt::Debug for JobSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_shown = |(name, _): &&(String, String)| {
            SbatchOption::named(name).is_ok_and(|option| option.name != "export")
        };
        f.debug_struct("JobSpec")
            .field("origin", &self.origin)
            .field(
                "options",
                &self.options.iter().filter(is_shown).collect::<Vec<_>>(),
            )
            .finish_non_exhaustive()
    }
}
