//! `slurmrest sidecar`: answers `status` over HTTP on the loopback, from the watcher's cache.

mod cache;
mod contact;

use std::{net::Ipv4Addr, process::ExitCode, sync::Arc};

use anyhow::{Context as _, Result};
use axum::{
    Json, Router,
    extract::{Path, Request, State},
    http::{StatusCode, header::AUTHORIZATION},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use cache::Cache;
pub use contact::Contact;
use slurmrest::model::JobId;
use tokio::net::TcpListener;

use super::{Pace, explain};
use crate::{context::Context, output};

pub async fn serve(context: &Context, pace: &Pace) -> Result<ExitCode> {
    let cache = Arc::new(Cache::new(pace.watcher(context).await?));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
    let listener = listener.context("cannot listen on 127.0.0.1")?;
    let contact = Arc::new(Contact::new(listener.local_addr()?, &context.options)?);
    let routes = Router::new()
        .route("/job/status/{id}", get(status))
        .with_state(Arc::clone(&cache))
        .layer(middleware::from_fn_with_state(Arc::clone(&contact), admit));

    // Whoever has read the first line may signal at once.
    let stop = stop_signal()?;
    output::json(&*contact)?;
    tokio::select! {
        served = axum::serve(listener, routes) => served?,
        () = cache.sweep() => {}
        () = stop => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Every user of this host can connect, so every request must show the secret.
async fn admit(State(contact): State<Arc<Contact>>, request: Request, next: Next) -> Response {
    let shown = request.headers().get(AUTHORIZATION);
    match shown.is_some_and(|shown| contact.admits(shown.as_bytes())) {
        true => next.run(request).await,
        false => StatusCode::UNAUTHORIZED.into_response(),
    }
}

async fn status(State(cache): State<Arc<Cache>>, Path(id): Path<JobId>) -> Response {
    match cache.answer(id).await {
        Ok(answer) => Json(answer).into_response(),
        Err(error) => (StatusCode::BAD_GATEWAY, explain(&error)).into_response(),
    }
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
