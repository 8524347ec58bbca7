//! `slurmrest exporter`: serves Prometheus metrics from the store.

mod jobs;
mod nodes;
mod page;
mod scheduler;
mod site;
mod sources;

use std::{net::Ipv4Addr, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::get,
};
use page::Page;
use serde_json::json;
use sources::{Readings, Sources};
use tokio::net::TcpListener;

use super::signals::stop_signal;
use crate::{
    context::{Context, duration},
    output,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where to listen: HOST:PORT, or a port of 127.0.0.1
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9817")]
    listen: String,
    /// The pause between polls
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "10s")]
    interval: Duration,
    /// The time between listings of all jobs, which renew pending reasons and holds
    /// [default: 30s for each 1,000 jobs, and at least 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    listing_interval: Option<Duration>,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let slurm = context.client().await?;
        let listener = listen(&self.listen).await?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            output::note(format_args!(
                "note: whoever can reach {address} can read the metrics, with users' and accounts' names"
            ));
        }
        let sources = Sources::start(&slurm, self.interval, self.listing_interval);
        let routes = Router::new()
            .route("/metrics", get(metrics))
            .with_state(Arc::new(sources));

        // Whoever has read the first line may signal at once.
        let stop = stop_signal()?;
        let url = format!("http://{address}/metrics");
        output::even_if_closed(context.show(&json!({ "url": url }), |_| &url))?;
        tokio::select! {
            served = axum::serve(listener, routes) => served?,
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

async fn metrics(State(sources): State<Arc<Sources>>) -> Response {
    let readings = sources.read().await;
    // On a large site this takes long enough to hold up the polls.
    match tokio::task::spawn_blocking(move || page(&readings).encode()).await {
        Ok(Ok(text)) => ([(CONTENT_TYPE, page::CONTENT_TYPE)], text).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A source that has never been read adds no metrics, since zeros would pass for an idle cluster.
fn page(readings: &Readings) -> Page {
    let mut page = Page::default();
    let partitions = readings.partitions.value().map_or(&[][..], |it| it);
    if let Some(jobs) = readings.jobs.value() {
        jobs::add(&mut page, jobs, partitions);
    }
    if let Some(nodes) = readings.nodes.value() {
        let future = readings.future_nodes.value().map(Vec::as_slice);
        nodes::add(&mut page, nodes, future, partitions);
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
    }
    readings.add_health(&mut page);
    page
}
