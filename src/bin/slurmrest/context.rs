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

use crate::{
    defaults, output,
    values::{WithEach, duration},
};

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
        ensure!(
            self.servers_named() <= 1,
            "choose one of --url, --config and --demo"
        );
        Ok(())
    }

    fn servers_named(&self) -> u8 {
        u8::from(self.url.is_some()) + u8::from(self.config.is_some()) + u8::from(self.demo)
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
        let names_server = options.servers_named() > 0 || defaults::has_url();
        let default_file = defaults::cluster_file().filter(|_| !names_server);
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

    /// The client that `--cluster` would give with this value.
    pub async fn client_of(&self, cluster: Option<&str>) -> Result<Client> {
        if let Some(path) = &self.options.config {
            return defaults::cluster_of(&self.cluster_file(path)?, cluster, "--cluster")
                .with_context(|| path.display().to_string());
        }
        let builder = if self.options.demo {
            let demo = self.demo.get_or_try_init(start_demo).await?;
            demo.client_builder(DEMO_USER)
        } else {
            ClientBuilder::from_env()
        };
        let builder = builder
            .with_each(&self.options.url, ClientBuilder::url)
            .with_each(cluster, ClientBuilder::cluster);
        Ok(self.apply_options(builder).build()?)
    }

    /// The clusters of a config file, or the one that `--cluster` names.
    pub fn clusters(&self, path: &Path) -> Result<Clusters> {
        let mut clusters = self.cluster_file(path)?;
        if let Some(label) = &self.options.cluster {
            clusters = Clusters::new().with(label, clusters.get(label)?);
        }
        Ok(clusters.with_each(self.options.request_timeout, Clusters::deadline))
    }

    fn cluster_file(&self, path: &Path) -> slurmrest::Result<Clusters> {
        Clusters::from_file_with(path, |builder| self.apply_options(builder))
    }

    /// Applies the options that hold for every cluster.
    fn apply_options(&self, mut builder: ClientBuilder) -> ClientBuilder {
        if self.has_default_file {
            builder = defaults::user(builder);
        }
        // The sample site is gone after this run.
        let home = defaults::cache_home().filter(|_| !self.options.demo);
        let cache = home.map(|home| home.join("slurmrest"));
        builder
            .with_each(self.options.api_version, ClientBuilder::api_version)
            .with_each(self.options.request_timeout, ClientBuilder::timeout)
            .with_each(cache, ClientBuilder::cache_dir)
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
