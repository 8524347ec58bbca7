//! `slurmrest mock`, which serves the sample site to other programs.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::json;
use slurmrest::mock::{RELEASES, Site};

use crate::{
    context::{self, Context},
    output,
};

const NEWEST: &str = RELEASES[RELEASES.len() - 1];
const TOKEN_LIFESPAN: Duration = Duration::from_secs(365 * 86_400);

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Serve the sample site on loopback, for tests in any language
    ///
    /// Prints SLURMRESTD_URL, SLURM_JWT and SLURM_USER_NAME, a line each, and serves until it is
    /// interrupted.
    Mock {
        /// The Slurm release to imitate, from 21.08 to 26.05, with or without a patch level
        #[arg(long, default_value = NEWEST)]
        release: String,
        /// The port on 127.0.0.1 [default: any free one]
        #[arg(long)]
        port: Option<u16>,
        /// Whose token to print; root's can act as any user
        #[arg(long, default_value = "root")]
        user: String,
        /// How long a job is pending, and then how long it runs
        ///
        /// No script is run. A job ends with code 0, or with N if its last command is `exit N`.
        #[arg(long, default_value = "2s", value_name = "TIME", value_parser = context::duration)]
        job_step: Duration,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Mock {
            release,
            port,
            user,
            job_step,
        } = self;
        let site = Site::sample().advance_jobs_every(job_step);
        let server = site.start_on(&release, port.unwrap_or(0)).await?;
        let (url, token) = (server.url(), server.token(&user, TOKEN_LIFESPAN));
        let details =
            json!({"url": url, "token": token, "user": user, "release": server.release()});
        context.show(&details, |_| {
            format!("SLURMRESTD_URL={url}\nSLURM_JWT={token}\nSLURM_USER_NAME={user}")
        })?;
        output::note(format_args!(
            "Serving the sample site as Slurm {}. Ctrl-C stops it.",
            server.release()
        ));
        loop {
            // Nobody can read the log of requests, so it must not grow.
            tokio::time::sleep(Duration::from_secs(1)).await;
            server.clear_requests();
        }
    }
}
