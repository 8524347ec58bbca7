//! `slurmrest exporter`: serves Prometheus metrics from the store.

mod gpus;
mod jobs;
mod nodes;
mod page;
mod privacy;
mod scheduler;
mod site;
mod sources;

use std::{
    fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use axum::{
    Router,
    extract::State,
    http::{
        HeaderMap, StatusCode,
        header::{AUTHORIZATION, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use page::Page;
use privacy::Privacy;
use serde_json::json;
use sources::{Readings, Sources};
use tokio::net::TcpListener;

use super::{secret, server, signals::stop_signal};
use crate::{context::Context, output, values::duration};

/// A shorter secret could be guessed, since nothing limits the attempts.
const SHORTEST_SECRET: usize = 16;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where to listen: HOST:PORT, or a port of 127.0.0.1
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9817")]
    listen: String,
    /// The pause between polls [default: 10s; for many nodes, up to 2m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    interval: Option<Duration>,
    /// The time between listings of all jobs, which renew pending reasons and holds
    /// [default: 30s for each 1,000 jobs, and at least 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    listing_interval: Option<Duration>,
    /// Show what PrivateData hides to a scrape that has this file's text as its bearer token
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// Show everyone who can connect all that the exporter's token may see
    #[arg(long, conflicts_with = "secret_file")]
    ignore_private_data: bool,
}

/// It holds a secret, and so has no `Debug`.
struct Exporter {
    sources: Sources,
    /// `None` if everyone may see everything.
    privacy: Option<Privacy>,
    secret: Option<String>,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let secret = self.secret_file.as_deref().map(read_secret).transpose()?;
        let slurm = context.client().await?;
        let listener = listen(&self.listen).await?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            output::note(format_args!(
                "note: whoever can reach {address} can read the metrics, with users' and accounts' names"
            ));
        }
        let sources = Sources::start(&slurm, self.interval, self.listing_interval);
        let exporter = Exporter {
            privacy: (!self.ignore_private_data).then(|| Privacy::start(&slurm, sources.clone())),
            sources,
            secret,
        };
        let routes = Router::new()
            .route("/metrics", get(metrics))
            .with_state(Arc::new(exporter));

        // Whoever has read the first line may signal at once.
        let stop = stop_signal()?;
        let url = format!("http://{address}/metrics");
        output::even_if_closed(context.show(&json!({ "url": url }), |_| &url))?;
        tokio::select! {
            () = server::serve(listener, routes) => {}
            () = stop => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn listen(address: &str) -> Result<TcpListener> {
    let listener = match address.strip_prefix(':').unwrap_or(address).parse() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    listener.with_context(|| {
        format!("cannot listen on {address:?}; give --listen a free port, as in 127.0.0.1:9817")
    })
}

/// The path is not repeated in errors, in case it is the secret itself.
fn read_secret(path: &Path) -> Result<String> {
    let cannot_read = "cannot read the file that --secret-file names";
    #[cfg(unix)]
    ensure!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).context(cannot_read)?) & 0o006
            == 0,
        "every user may read or change the file that --secret-file names; run chmod o-rw on it"
    );
    let text = fs::read_to_string(path).context(cannot_read)?;
    let secret = text.trim();
    ensure!(
        secret.len() >= SHORTEST_SECRET && secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "the file that --secret-file names must hold one word of at least {SHORTEST_SECRET} \
         characters; make one with `openssl rand -hex 32`"
    );
    Ok(secret.to_owned())
}

async fn metrics(State(exporter): State<Arc<Exporter>>, headers: HeaderMap) -> Response {
    let has_secret = match &exporter.secret {
        Some(secret) if secret::is_given(secret, &headers) => true,
        // A wrong secret must not pass for a cluster with fewer metrics.
        Some(_) if headers.contains_key(AUTHORIZATION) => {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        _ => false,
    };
    let mut readings = exporter.sources.read().await;
    if let Some(privacy) = exporter.privacy.as_ref().filter(|_| !has_secret) {
        let public = privacy.read(readings.jobs.value()).await;
        readings.keep_only(public);
    }
    // On a large site this takes long enough to hold up the polls.
    match tokio::task::spawn_blocking(move || page(&readings).encode()).await {
        Ok(Ok(text)) => ([(CONTENT_TYPE, page::CONTENT_TYPE)], text).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A source that has never been read adds no metrics, since zeros would pass for an idle cluster.
fn page(readings: &Readings) -> Page {
    let mut page = Page::default();
    let partitions = readings.partitions.value().map_or(&[][..], Vec::as_slice);
    if let Some(jobs) = readings.jobs.value() {
        jobs::add(&mut page, jobs, partitions);
    }
    if let Some(nodes) = readings.nodes.value() {
        let future = readings.future_nodes.value().map(Vec::as_slice);
        nodes::add(&mut page, nodes, future, partitions);
        gpus::add(&mut page, nodes);
    }
    if let Some(partitions) = readings.partitions.value() {
        site::add_partitions(&mut page, partitions);
    }
    if let Some(diagnostics) = readings.scheduler.value() {
        scheduler::add(&mut page, diagnostics);
    }
    if let Some(licenses) = readings.licenses.value() {
        site::add_licenses(&mut page, licenses);
    }
    if let Some(shares) = readings.shares.value() {
        site::add_shares(&mut page, shares);
        site::add_allocations(&mut page, shares);
    }
    if let Some(reservations) = readings.reservations.value() {
        site::add_reservations(&mut page, reservations);
    }
    readings.add_health(&mut page);
    page
}
