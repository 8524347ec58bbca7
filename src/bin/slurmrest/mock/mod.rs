//! The sample site: served for other programs by `slurmrest mock`, and behind `--demo`.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::json;
use slurmrest::{
    ClientBuilder,
    mock::{RELEASES, Server, Site},
};

use crate::{context::Context, output};

const NEWEST: &str = RELEASES[RELEASES.len() - 1];
const TOKEN_LIFESPAN: Duration = Duration::from_secs(365 * 86_400);

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Serve the sample site on loopback, for tests in any language
    ///
    /// Prints SLURMRESTD_URL, SLURM_JWT and SLURM_USER_NAME, a line each, and serves until it is
    /// interrupted.
    Mock {
        /// The Slurm release to be, from 21.08 to 26.05
        #[arg(long, default_value = NEWEST)]
        release: String,
        /// The port on 127.0.0.1 [default: any free one]
        #[arg(long)]
        port: Option<u16>,
        /// Whose token to print; root's can act as any user
        #[arg(long, default_value = "root")]
        user: String,
    },
}

/// The sample site behind `--demo`.
pub struct Demo(Server);

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Mock {
            release,
            port,
            user,
        } = self;
        let server = Site::sample().start_on(&release, port.unwrap_or(0)).await?;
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

impl Demo {
    const USER: &str = "physicist";

    pub async fn start() -> Result<Self> {
        output::note(format_args!(
            "Using the built-in sample site, as its user {}. Changes are not kept.",
            Self::USER
        ));
        // An administrator, so that `apply` and `cancel` can be tried on anything.
        let site = Site::sample().user(Self::USER, "AdminLevel=Administrator");
        Ok(Self(site.start(NEWEST).await?))
    }

    pub fn client_builder(&self) -> ClientBuilder {
        self.0.client_builder(Self::USER)
    }
}
