//! The options that every subcommand takes, and the client that they describe.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use slurmrest::{
    Client, ClientBuilder,
    clusters::Clusters,
    mock::{RELEASES, Server, Site},
    model::ApiVersion,
};
use tokio::sync::OnceCell;

use crate::{defaults, output};

/// The user of the sample site that `--demo` acts as.
const DEMO_USER: &str = "physicist";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Where slurmrestd is: http://host:port, https://host/prefix or unix:/path
    #[arg(long, global = true)]
    pub url: Option<String>,
    /// The cluster's name, where it cannot be worked out; with --config, the label of one cluster
    #[arg(long, global = true, value_name = "NAME")]
    pub cluster: Option<String>,
    /// A YAML file of clusters, each with its own URL and token [default without a URL:
    /// ~/.config/slurmrest/clusters.yaml, then /etc/slurmrest/clusters.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use the built-in sample site instead of a cluster
    #[arg(long, global = true)]
    pub demo: bool,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Use this API version, such as v0.0.42, instead of asking the server
    #[arg(long, global = true, value_name = "VERSION")]
    pub api_version: Option<ApiVersion>,
    /// The deadline of each request [default: 60s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    pub request_timeout: Option<Duration>,
    /// Show Slurm's warnings on standard error; twice, every request too
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl Options {
    /// clap misses a conflict between options on either side of the subcommand.
    pub fn require_one_server(&self) -> Result<()> {
        let given = [self.url.is_some(), self.config.is_some(), self.demo];
        ensure!(
            given.into_iter().filter(|&it| it).count() <= 1,
            "choose one of --url, --config and --demo"
        );
        Ok(())
    }
}

pub struct Context {
    pub options: Options,
    has_default_file: bool,
    demo: OnceCell<Server>,
}

impl Context {
    pub fn new(mut options: Options) -> Self {
        if options.verbose > 0 {
            let level = if options.verbose > 1 {
                tracing::Level::DEBUG
            } else {
                tracing::Level::WARN
            };
            tracing_subscriber::fmt()
                .with_max_level(level)
                .with_writer(io::stderr)
                .init();
        }
        let names_server = options.url.is_some() || options.config.is_some() || options.demo;
        let default_file =
            defaults::cluster_file().filter(|_| !names_server && !defaults::has_url());
        let has_default_file = default_file.is_some();
        if has_default_file {
            options.config = default_file;
            options.cluster = options.cluster.or(defaults::variable("SLURM_CLUSTER"));
        }
        Self {
            options,
            has_default_file,
            demo: OnceCell::new(),
        }
    }

    /// A client for the one cluster that the options and the environment name.
    pub async fn client(&self) -> Result<Client> {
        self.client_of(self.options.cluster.as_deref()).await
    }

    /// The client that `--cluster NAME` would give.
    pub async fn client_for(&self, name: &str) -> Result<Client> {
        self.client_of(Some(name)).await
    }

    /// The clusters of a config file, or the one that `--cluster` names.
    pub fn clusters(&self, path: &Path) -> Result<Clusters> {
        let mut clusters = Clusters::from_file_with(path, |builder| self.apply_options(builder))?;
        if let Some(label) = &self.options.cluster {
            clusters = Clusters::new().with(label, clusters.get(label)?);
        }
        Ok(match self.options.request_timeout {
            Some(deadline) => clusters.deadline(deadline),
            None => clusters,
        })
    }

    async fn client_of(&self, cluster: Option<&str>) -> Result<Client> {
        let options = &self.options;
        if let Some(path) = &options.config {
            return self.configured_client(path, cluster);
        }
        let mut builder = if options.demo {
            let demo = self.demo.get_or_try_init(start_demo).await?;
            demo.client_builder(DEMO_USER)
        } else {
            ClientBuilder::from_env()
        };
        if let Some(url) = &options.url {
            builder = builder.url(url);
        }
        if let Some(name) = cluster {
            builder = builder.cluster(name);
        }
        Ok(self.apply_options(builder).build()?)
    }

    /// The cluster of a config file that has this label, or its only one.
    fn configured_client(&self, path: &Path, label: Option<&str>) -> Result<Client> {
        let clusters = Clusters::from_file_with(path, |builder| self.apply_options(builder))?;
        defaults::cluster_of(&clusters, label, "--cluster")
            .with_context(|| path.display().to_string())
    }

    /// Applies the options that hold for every cluster.
    fn apply_options(&self, mut builder: ClientBuilder) -> ClientBuilder {
        if let Some(version) = self.options.api_version {
            builder = builder.api_version(version);
        }
        if let Some(timeout) = self.options.request_timeout {
            builder = builder.timeout(timeout);
        }
        if self.has_default_file {
            builder = defaults::user(builder);
        }
        // The sample site is gone after this run.
        if let Some(folder) = defaults::cache_home().filter(|_| !self.options.demo) {
            builder = builder.cache_dir(folder.join("slurmrest"));
        }
        builder
    }

    /// Prints an answer: as JSON with `--json`, or else as what `readable` makes of it.
    pub fn show<T: Serialize + ?Sized, R: std::fmt::Display>(
        &self,
        answer: &T,
        readable: impl FnOnce(&T) -> R,
    ) -> Result<()> {
        if self.options.json {
            output::json(answer)
        } else {
            output::line(readable(answer))
        }
    }
}

async fn start_demo() -> slurmrest::Result<Server> {
    output::note(format_args!(
        "Using the built-in sample site, as its user {DEMO_USER}. Changes are not kept."
    ));
    let site = Site::sample()
        // So that `apply` and `cancel` can be tried on anything.
        .user(DEMO_USER, "AdminLevel=Administrator")
        .conf("Licenses=matlab:10")
        .advance_jobs_every(Duration::from_secs(1));
    site.start(RELEASES[RELEASES.len() - 1]).await
}

/// Reads `500ms`, `2s`, `1.5m` or `1h 30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    // To humantime, a capital M would be months.
    let text = text.trim().to_ascii_lowercase();
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    (duration.filter(|duration| !duration.is_zero()))
        .context("write a positive number with ms, s, m or h, as in 2s")
}
