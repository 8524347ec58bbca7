use std::{
    fmt,
    io::{self, IsTerminal, Read},
    path::PathBuf,
};

use anyhow::{Context as _, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, error::ErrorKind};
use serde_json::json;
use slurmrest::model::{JobSpec, SbatchOption};

use crate::context::Context;

#[derive(clap::Args)]
#[command(
    after_help = "The script's #SBATCH lines and SBATCH_* variables count as they do for \
    sbatch. The job gets this directory and this environment, less the variables for tokens."
)]
pub struct Submit {
    // First, because clap takes each field out of the matches, and this looks at the script's place.
    #[command(flatten)]
    sbatch: SbatchOptions,
    /// The script; by default, standard input
    script: Option<PathBuf>,
    /// Arguments for the script; put -- before them if any starts with a dash
    arguments: Vec<String>,
    /// Run this shell command instead of a script
    #[arg(long, value_name = "COMMAND", conflicts_with = "script")]
    wrap: Option<String>,
}

/// The names and values of the options that were given, in their order.
struct SbatchOptions(Vec<(&'static str, String)>);

impl Submit {
    pub async fn run(self, context: &Context) -> Result<()> {
        let spec = match (self.wrap, self.script) {
            (Some(command), _) => JobSpec::command(&command),
            (None, Some(path)) if path.as_os_str() != "-" => JobSpec::file(path)?,
            _ => JobSpec::script(standard_input()?),
        };
        let mut spec = spec.args(self.arguments).inherit()?;
        for (name, value) in self.sbatch.0 {
            spec = spec.option(name, value);
        }
        let id = context.client().await?.submit(spec).await?;
        context.show(&json!({"id": id}), |_| id)
    }
}

fn standard_input() -> Result<String> {
    ensure!(
        !io::stdin().is_terminal(),
        "name a script, pipe one in, or give a command with --wrap"
    );
    // One byte more than the limit, so that the library refuses the script rather than running half.
    let mut bytes = Vec::new();
    let limit = JobSpec::LARGEST_SCRIPT as u64 + 1;
    io::stdin()
        .take(limit)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    String::from_utf8(bytes).context("the job script is not UTF-8 text of at most 4 MiB")
}

/// A command line may hold a job's secrets.
impl fmt::Debug for Submit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submit")
            .field("script", &self.script)
            .finish_non_exhaustive()
    }
}

impl clap::Args for SbatchOptions {
    fn augment_args(command: clap::Command) -> clap::Command {
        let argument = |option: &SbatchOption| {
            let argument = Arg::new(option.name)
                .long(option.name)
                .short(option.short)
                .help(option.help)
                .help_heading("Options of sbatch")
                .action(ArgAction::Append)
                .allow_negative_numbers(true);
            match option.value_name {
                Some(name) if !option.is_value_optional => argument.value_name(name),
                Some(name) => argument
                    .value_name(name)
                    .num_args(0..=1)
                    .require_equals(true)
                    .default_missing_value(""),
                None => argument
                    .allow_negative_numbers(false)
                    .num_args(0)
                    .default_missing_value(""),
            }
        };
        command.args(SbatchOption::all().iter().map(argument))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SbatchOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for SbatchOption { name, .. } in SbatchOption::all() {
            let places = matches.indices_of(name).into_iter().flatten();
            let values = matches.get_many::<String>(name).into_iter().flatten();
            given.extend(
                places
                    .zip(values)
                    .map(|(place, value)| (place, *name, value.clone())),
            );
        }
        given.sort_unstable();
        // sbatch would hand such an option to the script, and other commands would keep it.
        if let (Some((last, name, _)), Some(script)) = (given.last(), matches.index_of("script"))
            && script < *last
        {
            let message = format!(
                "--{name} comes after the script; put it before the script if it is for Slurm, or \
                 after -- if it is for the script\n"
            );
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        Ok(Self(
            given
                .into_iter()
                .map(|(_, name, value)| (name, value))
                .collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
