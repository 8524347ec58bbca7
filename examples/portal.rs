//! A portal's back end: the choices of a job form, for any user, from one service token.
//!
//!     cargo run --example portal --features mock [PORT]
//!
//! It asks the site at `SLURMRESTD_URL`, best with a token of root or SlurmUser, or else the sample
//! site. It believes the user name in the path, so it listens on loopback only; a real portal takes
//! the name from its own login.

use std::{env, net::Ipv4Addr, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use slurmrest::{
    Client,
    access::{Access, Combination, Snapshot, UserAccess},
    mock::Site,
};
use tokio::{net::TcpListener, sync::watch};

const REFRESH_PERIOD: Duration = Duration::from_secs(120);

#[derive(Clone)]
struct Portal {
    access: Access,
    snapshot: watch::Receiver<Snapshot>,
}

#[derive(Deserialize)]
struct Form {
    account: Option<String>,
    partition: Option<String>,
    qos: Option<String>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let port = env::args().nth(1).map_or(Ok(0), |port| port.parse())?;
    let sample;
    let slurm = if env::var_os("SLURMRESTD_URL").is_some_and(|url| !url.is_empty()) {
        Client::from_env().await?
    } else {
        eprintln!("SLURMRESTD_URL is not set, so this is the built-in sample site.");
        sample = Site::sample().start("26.05").await?;
        sample.client("root").await?
    };

    let access = slurm.access();
    let (sender, snapshot) = watch::channel(access.snapshot().await?);
    tokio::spawn(refresh(access.clone(), sender));
    let routes = Router::new()
        .route("/users/{user}/choices", get(choices))
        .route("/users/{user}/check", post(check))
        .with_state(Portal { access, snapshot });

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let base = format!("http://{}/users/chemist", listener.local_addr()?);
    println!("Serving until Ctrl-C. Try:\n  curl {base}/choices");
    println!(r#"  curl {base}/check --json '{{"partition": "gpu"}}'"#);
    Ok(axum::serve(listener, routes).await?)
}

/// While the cluster is down, forms are filled from the last snapshot.
async fn refresh(access: Access, sender: watch::Sender<Snapshot>) {
    loop {
        tokio::time::sleep(REFRESH_PERIOD).await;
        match access.snapshot().await {
            Ok(snapshot) => _ = sender.send_replace(snapshot),
            Err(error) => eprintln!("keeping the last snapshot: {error}"),
        }
    }
}

async fn choices(State(portal): State<Portal>, Path(name): Path<String>) -> Json<Value> {
    let user = portal.user(&name).await;
    Json(json!({
        "defaults": user.defaults(),
        "accounts": user.accounts(),
        "queues": user.queues(),
        "unchecked": user.unchecked(),
    }))
}

async fn check(
    State(portal): State<Portal>,
    Path(name): Path<String>,
    Json(form): Json<Form>,
) -> Json<Value> {
    let user = portal.user(&name).await;
    Json(json!(user.check(Combination {
        account: form.account.as_deref(),
        partition: form.partition.as_deref(),
        qos: form.qos.as_deref(),
    })))
}

impl Portal {
    /// A portal that knows its users' groups makes no request: `snapshot.user(name).with_groups(..)`.
    async fn user(&self, name: &str) -> UserAccess {
        let snapshot = self.snapshot.borrow().clone();
        self.access.user_in(&snapshot, name).await
    }
}
