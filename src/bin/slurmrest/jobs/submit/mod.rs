//! `slurmrest submit`.

mod options;

use std::{
    env,
    ffi::OsString,
    fmt,
    io::{self, IsTerminal},
    iter,
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use options::SbatchOptions;
use serde_json::json;
use slurmrest::{
    Client,
    clusters::Clusters,
    model::{JobId, JobSpec, Timestamp},
};

use crate::{
    context::Context,
    output,
    values::{WithEach, duration},
};

/// `EX_TEMPFAIL` in `sysexits.h`.
const QUEUE_FULL: u8 = 75;

const DETAILS: &str = "\
The script's #SBATCH lines and the SBATCH_* variables count as they do for sbatch. The job gets \
this directory, environment and resource limits, but no variable that holds a token.

The exit status is 75 if the job was refused only because the queue is full for now.

For a heterogeneous job, put a colon between the options of its components:
  slurmrest submit -n 64 : -p gpu --gpus 1 job.sh";

/// `sbatch`'s command line, up to the script or the next `:`.
#[derive(Parser)]
#[command(args_override_self = true, after_help = DETAILS, long_about = None)]
pub struct Submit {
    #[command(flatten)]
    options: SbatchOptions,
    /// Run this shell command instead of a script
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    wrap: Option<String>,
    /// If you have a job with this name, print its id instead of submitting another
    #[arg(long)]
    once: bool,
    /// Like --once, and look back to this time instead of 30 days: 2026-12-01, now-90days
    #[arg(long, value_name = "TIME", value_parser = Timestamp::parse_past)]
    once_since: Option<Timestamp>,
    /// While too many jobs are queued, keep trying for this long: 90s, 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    wait_for_room: Option<Duration>,
    /// The script, by default from standard input. All that follows it is passed to the script
    #[arg(value_name = "SCRIPT", trailing_var_arg = true)]
    rest: Vec<OsString>,
}

impl Submit {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let (mut spec, is_quiet) = self.into_spec()?;
        let clusters = spec.value_of("clusters")?;
        let is_parsable = spec.value_of("parsable")?.is_some();
        let must_wait = spec.value_of("wait")?.is_some();

        let client = match cluster_in_file(context, clusters.as_deref())? {
            Some(label) => {
                // A label need not be Slurm's name for the cluster, which the library would check.
                spec = spec.option("clusters", "");
                context.client_of(Some(&label)).await?
            }
            None => context.client().await?,
        };
        let cluster = match clusters {
            Some(_) if is_parsable => format!(";{}", client.cluster_name().await?),
            _ => String::new(),
        };
        let job = match client.submit_with_messages(spec).await {
            Err(error) if error.is_queue_full() => {
                output::note(format_args!("error: {error}"));
                return Ok(QUEUE_FULL.into());
            }
            outcome => outcome?,
        };
        for warning in &job.warnings {
            output::note(format_args!("warning: {warning}"));
        }
        if !is_quiet {
            job.messages.iter().for_each(output::note);
            let shown = context.show(&json!({"id": job.id}), |_| format!("{}{cluster}", job.id));
            output::even_if_closed(shown)?;
        }
        if !must_wait {
            return Ok(ExitCode::SUCCESS);
        }
        exit_code_of(&client, job.id).await
    }

    /// Also tells whether `--quiet` was given, which in `sbatch` counts only on the command line.
    fn into_spec(mut self) -> Result<(JobSpec, bool)> {
        let mut components = vec![self.options.0];
        while self.rest.first().is_some_and(|word| word == ":") {
            // The colon stands where clap expects the program's name.
            let next = Self::parse_from(self.rest);
            components.push(next.options.0);
            (self.wrap, self.rest) = (next.wrap.or(self.wrap), next.rest);
            self.once |= next.once;
            self.once_since = next.once_since.or(self.once_since);
            self.wait_for_room = next.wait_for_room.or(self.wait_for_room);
        }
        let is_quiet = last_value(&components, "quiet").is_some();
        let mut spec = job_spec(components, self.wrap, self.rest)?;
        if self.once {
            spec = spec.once();
        }
        let spec = spec
            .with_each(self.once_since, JobSpec::once_since)
            .with_each(self.wait_for_room, JobSpec::wait_for_room);
        Ok((spec, is_quiet))
    }
}

/// The job that a command line of `sbatch` describes. `rest` is the script and its arguments.
pub fn job_spec(
    components: Vec<Vec<(&'static str, String)>>,
    wrap: Option<String>,
    rest: Vec<OsString>,
) -> Result<JobSpec> {
    let is_external = last_value(&components, "external").is_some();
    let directory = last_value(&components, "chdir");

    let mut rest = rest.into_iter();
    let spec = match (wrap, rest.next()) {
        (Some(command), script) => {
            ensure!(script.is_none(), "give either --wrap or a script");
            JobSpec::command(&command)
        }
        (None, Some(path)) if path != "-" => JobSpec::file(find_script(path.into(), directory)?)?,
        (None, None) if is_external => JobSpec::command(""),
        (None, _) => {
            let advice = "name a script, pipe one in, or give a command with --wrap";
            ensure!(!io::stdin().is_terminal(), advice);
            JobSpec::from_reader(io::stdin())?
        }
    };
    let mut spec = spec.args(script_arguments(rest)?).inherit()?;
    for (index, options) in components.into_iter().enumerate() {
        if index > 0 {
            spec = spec.next_component();
        }
        for (name, value) in options {
            spec = spec.option(name, value);
        }
    }
    Ok(spec)
}

fn last_value<'a>(components: &'a [Vec<(&str, String)>], option: &str) -> Option<&'a str> {
    let mut given = components.iter().flatten();
    let (_, value) = given.rfind(|(name, _)| *name == option)?;
    Some(value)
}

/// As `sbatch` does, looks in the command line's `--chdir` or else here, and then along `PATH`.
fn find_script(name: PathBuf, directory: Option<&str>) -> Result<PathBuf> {
    if name.is_absolute() || name.to_string_lossy().starts_with('.') {
        return Ok(name);
    }
    let here = env::current_dir().context("cannot find the current directory")?;
    let first = directory.map(|given| here.join(given)).unwrap_or(here);
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).map(|folder| first.join(folder));
    // Slurm shows this path, in which sbatch keeps a folder's final slash.
    let within = |folder: PathBuf| format!("{}/{}", folder.display(), name.display()).into();
    let mut paths = iter::once(first.clone()).chain(on_path).map(within);
    Ok(paths.find(|path: &PathBuf| path.is_file()).unwrap_or(name))
}

/// A `--` is dropped if it comes before every other argument that starts with a dash.
fn script_arguments(words: impl Iterator<Item = OsString>) -> Result<Vec<String>> {
    let arguments: Option<Vec<_>> = words.map(|word| word.into_string().ok()).collect();
    let mut arguments = arguments.context("an argument for the script is not UTF-8")?;
    let first_dash = arguments.iter().position(|word| word.starts_with('-'));
    if let Some(index) = first_dash.filter(|&index| arguments[index] == "--") {
        arguments.remove(index);
    }
    Ok(arguments)
}

/// The first name in `--clusters` that is a label of the cluster file, unless `--cluster` has
/// chosen another.
fn cluster_in_file(context: &Context, clusters: Option<&str>) -> Result<Option<String>> {
    let (Some(path), Some(names)) = (&context.options.config, clusters) else {
        return Ok(None);
    };
    let file = Clusters::from_file(path)?;
    let chosen = context.options.cluster.as_deref();
    let is_usable = |name: &&str| {
        chosen.is_none_or(|label| label == *name) && file.labels().any(|label| label == *name)
    };
    let label = names.split(',').find(is_usable);
    if let Some(label) = label.filter(|&label| label != names) {
        output::note(format_args!(
            "warning: --clusters: the job goes to {label}, without checking which cluster could \
             start it first"
        ));
    }
    Ok(label.map(str::to_owned))
}

/// As for `sbatch --wait`, this is the script's code, or 1 if something else ended the job.
/// Of an array or a heterogeneous job, the highest code counts.
pub async fn exit_code_of(client: &Client, id: JobId) -> Result<ExitCode> {
    let waited = client.watcher().wait_while_stuck(true).wait(id).await;
    let status = waited.with_context(|| format!("job {id} was submitted, but waiting failed"))?;
    if status.succeeded() {
        return Ok(ExitCode::SUCCESS);
    }
    let mut exits = vec![status.exit];
    if status.parts > 1 {
        // If the parts have been purged, the first failure's code still says that the job failed.
        let parts = client.uncached().job(id).await.unwrap_or_default();
        exits.extend(parts.iter().map(|part| part.exit));
    }
    let codes = exits.into_iter().filter_map(|exit| exit?.code);
    Ok(codes.fold(1, u8::max).into())
}

/// A command line may hold a job's secrets.
impl fmt::Debug for Submit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submit").finish_non_exhaustive()
    }
}
