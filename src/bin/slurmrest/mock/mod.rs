//! `slurmrest mock`, which serves a site to other programs, and `slurmrest capture`, which describes
//! a real one for it.

mod wrap;

use std::{env, ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use slurmrest::mock::{self, People, RELEASES, Server, Site};
use tempfile::TempDir;

use crate::{
    context::Context,
    output, stand_ins,
    values::{WithEach, duration},
};

const NEWEST: &str = RELEASES[RELEASES.len() - 1];
const KEY_VARIABLE: &str = "SLURMREST_MOCK_KEY";
/// How many `GET /mock/requests` gives.
const LOGGED_REQUESTS: usize = 1000;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Serve a test cluster, for tests in any language
    ///
    /// Prints SLURMRESTD_URL, SLURM_JWT and SLURM_USER_NAME, a line each, and serves until it is
    /// interrupted. With a command it prints nothing: it runs the command with those variables and
    /// with sbatch, squeue and the others on its PATH, and exits with the command's status.
    #[command(
        after_help = "Example:\n  slurmrest mock --run-scripts -- snakemake --executor slurm -j4"
    )]
    Mock(Box<Mock>),
    /// Print a description of the real site, for `slurmrest mock --site`
    ///
    /// It has the release, nodes, partitions, QOS, accounts, users and limits, and no job or token.
    Capture {
        /// Call people user1, user2 and so on, and leave descriptions out
        #[arg(long)]
        replace_names: bool,
    },
}

#[derive(Debug, clap::Args)]
pub struct Mock {
    /// A file from `slurmrest capture`, or a slurm.conf [default: the sample site]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// The Slurm release to imitate, from 21.08 to 26.05, with or without a patch level
    /// [default: the site's, or else the newest]
    #[arg(long)]
    release: Option<String>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, conflicts_with = "listen")]
    port: Option<u16>,
    /// The host and port, such as 0.0.0.0:6820
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Sign tokens with the key in this file, so that they stay the same across starts
    ///
    /// SLURMREST_MOCK_KEY can hold the key itself.
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Whose token to give; root's can act as any user [default: root, or you with a command]
    #[arg(long)]
    user: Option<String>,
    /// Run each job's script on this host, as you
    #[arg(long, conflicts_with_all = ["job_step", "manual"])]
    run_scripts: bool,
    /// How long a job is pending, and then how long it runs
    ///
    /// No script is run. A job ends with code 0, or with N if its last command is `exit N`.
    #[arg(long, default_value = "2s", value_name = "TIME", value_parser = duration)]
    job_step: Duration,
    /// Leave each job as it is until a request under /mock/ moves it
    #[arg(long, conflicts_with = "job_step")]
    manual: bool,
    /// A program and its arguments, to run against the mock
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Mock(mock) => mock.run(context).await,
            Self::Capture { replace_names } => capture(context, replace_names).await,
        }
    }
}

impl Mock {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        let mut site = self.site()?;
        let Some((program, arguments)) = self.command.split_first() else {
            let commands = self.run_scripts.then(link_commands).transpose()?;
            let server = self.start(site, commands.as_ref()).await?;
            return self.serve(&server, context).await;
        };
        let user = match &self.user {
            Some(user) => user.clone(),
            None => {
                let (name, id) = wrap::local_user()?;
                site = site
                    .user(&name, &format!("UID={id}"))
                    .join_every_account(&name);
                name
            }
        };
        let commands = link_commands()?;
        let server = self.start(site, Some(&commands)).await?;
        wrap::run(program, arguments, &server, &user, commands.path()).await
    }

    fn site(&self) -> Result<Site> {
        let site = match &self.site {
            Some(path) => Site::from_file(path)?,
            // A long workflow would otherwise make every listing longer.
            None if self.run_scripts => Site::sample().conf("MinJobAge=300"),
            None => Site::sample(),
        };
        let site = match (&self.key_file, env::var(KEY_VARIABLE).ok()) {
            (Some(path), _) => site.signing_key_file(path),
            (None, Some(key)) => site.signing_key(&key),
            (None, None) => site,
        };
        let site = site.keep_requests(LOGGED_REQUESTS);
        Ok(match (self.run_scripts, self.manual) {
            (true, _) => site.run_scripts(),
            (_, true) => site,
            _ => site.advance_jobs_every(self.job_step),
        })
    }

    async fn start(&self, site: Site, commands: Option<&TempDir>) -> Result<Server> {
        ensure!(self.user.as_deref() != Some(""), "--user needs a name");
        let site = site.with_each(commands, Site::commands_in);
        let release = self.release.clone().or(site.release());
        let release = release.as_deref().unwrap_or(NEWEST);
        Ok(match &self.listen {
            Some(address) => site.start_at(release, address).await?,
            None => site.start_on(release, self.port.unwrap_or(0)).await?,
        })
    }

    async fn serve(&self, server: &Server, context: &Context) -> Result<ExitCode> {
        let mut signals = wrap::Signals::catch()?;
        let user = self.user.as_deref().unwrap_or("root");
        let (url, token) = (server.url(), server.lasting_token(user));
        let details =
            json!({"url": url, "token": token, "user": user, "release": server.release()});
        context.show(&details, |_| {
            format!("SLURMRESTD_URL={url}\nSLURM_JWT={token}\nSLURM_USER_NAME={user}")
        })?;
        let site = (self.site.as_ref()).map(|path| path.display().to_string());
        output::note(format_args!(
            "Serving {} as Slurm {}. Ctrl-C stops it.",
            site.as_deref().unwrap_or("the sample site"),
            server.release()
        ));
        signals.next().await;
        Ok(ExitCode::SUCCESS)
    }
}

/// A folder of the stand-ins, which goes when it is dropped.
fn link_commands() -> Result<TempDir> {
    let folder =
        TempDir::with_prefix("slurmrest-mock-").context("cannot make a temporary folder")?;
    stand_ins::links::make(folder.path())?;
    Ok(folder)
}

async fn capture(context: &Context, replace_names: bool) -> Result<ExitCode> {
    let people = if replace_names {
        People::Numbered
    } else {
        People::Named
    };
    let captured = mock::capture(&context.client().await?, people).await?;
    context.show(&captured, |captured| captured.text.trim_end().to_owned())?;
    for gap in &captured.gaps {
        output::note(format_args!("note: {gap}"));
    }
    Ok(ExitCode::SUCCESS)
}
