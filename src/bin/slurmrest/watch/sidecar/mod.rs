//! `slurmrest sidecar`: answers `status` over HTTP on the loopback, from the watcher's cache.

mod address;
mod cache;

use std::{net::Ipv4Addr, process::ExitCode, sync::Arc};

pub use address::SidecarAddress;
use anyhow::{Context as _, Result};
use axum::{
    Json, Router,
    extract::{Path, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use cache::Cache;
use slurmrest::model::JobId;
use tokio::net::TcpListener;

use super::{options::PollOptions, server, signals::stop_signal};
use crate::{
    context::Context,
    output::{self, with_sources},
};

pub async fn serve(context: &Context, poll: &PollOptions) -> Result<ExitCode> {
    let cache = Arc::new(Cache::new(poll.watcher(context).await?));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
    let listener = listener.context("cannot listen on 127.0.0.1")?;
    let sidecar = SidecarAddress::new(listener.local_addr()?, &context.options)?;
    let sidecar = Arc::new(sidecar);
    let gate = middleware::from_fn_with_state(Arc::clone(&sidecar), authenticate);
    let routes = Router::new()
        .route("/job/status/{id}", get(status))
        .with_state(Arc::clone(&cache))
        .layer(gate);

    // Whoever has read the first line may signal at once.
    let stop = stop_signal()?;
    output::json(&*sidecar)?;
    tokio::select! {
        () = server::serve(listener, routes) => {}
        () = cache.remove_expired() => {}
        () = stop => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Every user of this host can connect, so every request must carry the secret.
async fn authenticate(
    State(sidecar): State<Arc<SidecarAddress>>,
    request: Request,
    next: Next,
) -> Response {
    if sidecar.accepts(request.headers()) {
        next.run(request).await
    } else {
        StatusCode::UNAUTHORIZED.into_response()
    }
}

async fn status(State(cache): State<Arc<Cache>>, Path(id): Path<JobId>) -> Response {
    match cache.answer(id).await {
        Ok(answer) => Json(answer).into_response(),
        Err(error) => (StatusCode::BAD_GATEWAY, with_sources(&error)).into_response(),
    }
}
