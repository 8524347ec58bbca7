//! The `slurmrest` command: arguments in, tables or JSON out.

mod accounting;
mod context;
mod defaults;
mod jobs;
mod mock;
mod nodes;
mod outcomes;
mod output;
mod provision;
mod queues;
mod sbatch_syntax;
mod site;
mod stand_ins;
mod values;
mod watch;

use std::{
    env,
    ffi::OsString,
    future::ready,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};
use context::{Context, Options};
use futures_util::{FutureExt, future::LocalBoxFuture};
use slurmrest::redact;
use stand_ins::StandIn;

const ENVIRONMENT: &str = "\
Environment:
  SLURMRESTD_URL      Where slurmrestd is, unless --url says. With neither, the default
                      cluster file is used; see --config
  SLURM_JWT           A token
  SLURM_JWT_FILE      A file that holds a token, and may be rewritten
  SLURM_JWT_KEY_FILE  The site's HS256 key, to sign tokens with
                      With none of these three, `scontrol token` is run
  SLURM_JWT_IDS       With the key: `host`, or a line of `getent passwd`, to sign the ids too
  SLURM_USER_NAME     Whom to act as; by default the token's own user
  SLURM_CLUSTER       The cluster's name, unless --cluster says
  SLURMRESTD_AUTH     How to log in: token (the default), bearer or local
  SLURMRESTD_HEADERS  Headers for a gateway, one `Name: value` on each line
  SLURMRESTD_CA_FILE, SLURMRESTD_CLIENT_CERT_FILE, SLURMRESTD_CLIENT_KEY_FILE
                      A private CA and a client certificate, in PEM

To try it without a cluster:  slurmrest --demo queues";

/// Talks to slurmrestd, of any Slurm release from 21.08 to 26.05
#[derive(Debug, Parser)]
#[command(name = "slurmrest", version, after_help = ENVIRONMENT, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Site(site::Command),
    #[command(flatten)]
    Queues(queues::Command),
    #[command(flatten)]
    Jobs(jobs::Command),
    #[command(flatten)]
    Nodes(nodes::Command),
    #[command(flatten)]
    Watch(watch::Command),
    #[command(flatten)]
    Accounting(accounting::Command),
    #[command(flatten)]
    Provision(provision::Command),
    #[command(flatten)]
    Mock(mock::Command),
    /// Make stand-ins for sbatch, squeue, sacct and Slurm's other commands, as links to this program
    LinkCommands {
        /// The folder for the links, to put on the PATH
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let words: Vec<OsString> = env::args_os().collect();
    if let Some((program, rest)) = words.split_first()
        && let Some(stand_in) = StandIn::named(Path::new(program))
    {
        return stand_in.run(rest.to_vec()).await;
    }
    let words = sbatch_syntax::spelt_out(Arguments::command(), words);
    let Arguments { command, options } = parse(&words).unwrap_or_else(|error| error.exit());
    match command.run(&Context::new(options)).await {
        Ok(status) => status,
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Refuses a token among the arguments, which clap or a subcommand would quote. Only a job's script
/// may take one, and the client then checks that it is not Slurm's.
fn parse(words: &[OsString]) -> Result<Arguments, clap::Error> {
    let parsed = Arguments::try_parse_from(words);
    let is_submit = parsed
        .as_ref()
        .is_ok_and(|parsed| matches!(parsed.command, Command::Jobs(jobs::Command::Submit(_))));
    let mut texts = words.iter().map(|word| word.to_string_lossy());
    if !is_submit && texts.any(|text| redact(&text) != text) {
        let message = "an argument holds a Slurm token; give it in SLURM_JWT instead\n";
        return Err(clap::Error::raw(ErrorKind::InvalidValue, message));
    }
    parsed
}

impl Command {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        context.options.require_one_server()?;
        self.start(context).await
    }

    /// Not `async`, or every command would be compiled again for each layer of the runtime.
    fn start(self, context: &Context) -> LocalBoxFuture<'_, Result<ExitCode>> {
        match self {
            Self::Site(command) => command.run(context).boxed_local(),
            Self::Queues(command) => command.run(context).boxed_local(),
            Self::Jobs(command) => command.run(context).boxed_local(),
            Self::Nodes(command) => command.run(context).boxed_local(),
            Self::Watch(command) => command.run(context).boxed_local(),
            Self::Accounting(command) => command.run(context).boxed_local(),
            Self::Provision(command) => command.run(context).boxed_local(),
            Self::Mock(command) => command.run(context).boxed_local(),
            Self::LinkCommands { folder } => {
                ready(stand_ins::links::make(&folder).map(|()| ExitCode::SUCCESS)).boxed_local()
            }
            Self::Completions { shell } => ready(print_completions(shell)).boxed_local(),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "slurmrest", &mut script);
    output::write(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
