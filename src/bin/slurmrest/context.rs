//! The options that every subcommand takes, and the client that they describe.

use std::{io, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use slurmrest::{Client, ClientBuilder, model::ApiVersion};
use tokio::sync::OnceCell;

use crate::{mock, output, queues};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Where slurmrestd is: http://host:port, https://host/prefix or unix:/path
    #[arg(long, global = true)]
    pub url: Option<String>,
    /// The cluster's name, where it cannot be worked out; with --config, the label of one cluster
    #[arg(long, global = true, value_name = "NAME")]
    pub cluster: Option<String>,
    /// A YAML file of clusters, each with its own URL and token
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
    demo: OnceCell<mock::Demo>,
}

impl Context {
    pub fn new(options: Options) -> Self {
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
        Self {
            options,
            demo: OnceCell::new(),
        }
    }

    /// A client for the one cluster that the options and the environment name.
    pub async fn client(&self) -> Result<Client> {
        let options = &self.options;
        if let Some(path) = &options.config {
            return queues::configured_client(self, path);
        }
        let mut builder = match options.demo {
            true => self
                .demo
                .get_or_try_init(mock::Demo::start)
                .await?
                .client_builder(),
            false => ClientBuilder::from_env(),
        };
        if let Some(url) = &options.url {
            builder = builder.url(url);
        }
        if let Some(name) = &options.cluster {
            builder = builder.cluster(name);
        }
        Ok(self.tune(builder).build()?)
    }

    /// Applies the options that hold for every cluster.
    pub fn tune(&self, mut builder: ClientBuilder) -> ClientBuilder {
        if let Some(version) = self.options.api_version {
            builder = builder.api_version(version);
        }
        if let Some(timeout) = self.options.request_timeout {
            builder = builder.timeout(timeout);
        }
        builder
    }

    /// Prints an answer: as JSON with `--json`, or else as what `readable` makes of it.
    pub fn show<T: Serialize + ?Sized, R: std::fmt::Display>(
        &self,
        answer: &T,
        readable: impl FnOnce(&T) -> R,
    ) -> Result<()> {
        match self.options.json {
            true => output::json(answer),
            false => output::line(readable(answer)),
        }
    }
}

/// Reads `500ms`, `2s`, `1.5m` or `1h`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let seconds_each = match unit {
        "ms" => Some(0.001),
        "" | "s" | "sec" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    (number.trim().parse::<f64>().ok().zip(seconds_each))
        .and_then(|(number, each)| Duration::try_from_secs_f64(number * each).ok())
        .filter(|duration| !duration.is_zero())
        .context("write a positive number with ms, s, m or h, as in 2s")
}
