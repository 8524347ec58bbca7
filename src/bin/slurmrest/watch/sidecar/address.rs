//! How to reach a sidecar: the line that it prints, and that Snakemake passes on to `status`.

use std::{env, net::SocketAddr, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use aws_lc_rs::rand;
use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reqwest::{Response, StatusCode, redirect::Policy};
use serde::{Deserialize, Serialize};
use slurmrest::model::JobId;

use super::cache::LONGEST_WAIT;
use crate::{
    context::Options,
    output,
    watch::{answer::Answer, secret},
};

const VARIABLE: &str = "SNAKEMAKE_CLUSTER_SIDECAR_VARS";

/// It holds a secret, and so has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct SidecarAddress {
    server_url: String,
    server_secret: String,
    /// The options by which the sidecar chose its cluster.
    #[serde(default)]
    site: Vec<String>,
}

impl SidecarAddress {
    pub fn new(address: SocketAddr, options: &Options) -> Result<Self> {
        let mut secret = [0; 32];
        rand::fill(&mut secret)
            .ok()
            .context("the system gives no random numbers")?;
        Ok(Self {
            server_url: format!("http://{address}"),
            server_secret: BASE64_URL_SAFE_NO_PAD.encode(secret),
            site: site(options),
        })
    }

    /// The sidecar that the environment names, unless the options ask for another cluster.
    pub fn from_env(options: &Options) -> Option<Self> {
        let line = env::var(VARIABLE).ok().filter(|line| !line.is_empty())?;
        let Ok(sidecar) = serde_json::from_str::<Self>(&line) else {
            output::note(format_args!(
                "{VARIABLE} is not a line from `slurmrest sidecar`, so Slurm is asked instead"
            ));
            return None;
        };
        let site = site(options);
        (site.is_empty() || site == sidecar.site).then_some(sidecar)
    }

    pub fn accepts(&self, headers: &HeaderMap) -> bool {
        secret::is_given(&self.server_secret, headers)
    }

    /// The sidecar's answer, or `None` if there is no such sidecar any more.
    pub async fn ask(&self, id: JobId) -> Result<Option<Answer>> {
        let answer = async {
            let reply = self.get(id).await?;
            if reply.status() == StatusCode::BAD_GATEWAY {
                return Ok(Err(reply.text().await?));
            }
            let body = reply.error_for_status()?.bytes().await?;
            anyhow::Ok(Ok(serde_json::from_slice(&body)?))
        };
        match answer.await {
            Ok(Ok(answer)) => Ok(Some(answer)),
            Ok(Err(cause)) => bail!(cause),
            Err(error) => {
                let cause = error.root_cause();
                output::note(format_args!("asking Slurm, as the sidecar failed: {cause}"));
                Ok(None)
            }
        }
    }

    async fn get(&self, id: JobId) -> Result<Response> {
        let address = (self.server_url.strip_prefix("http://"))
            .and_then(|address| address.parse::<SocketAddr>().ok())
            .context("its URL is not http://ADDRESS:PORT")?;
        ensure!(address.ip().is_loopback(), "it is not on this host");
        // Loading the system's certificates would take longer than all the rest.
        let http = reqwest::Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .redirect(Policy::none())
            .timeout(LONGEST_WAIT + Duration::from_secs(5))
            .build()?;
        let request = http.get(format!("http://{address}/job/status/{id}"));
        Ok(request.bearer_auth(&self.server_secret).send().await?)
    }
}

fn site(options: &Options) -> Vec<String> {
    let config = options
        .config
        .as_ref()
        .map(|path| path.display().to_string());
    let demo = options.demo.then(|| "--demo".to_owned());
    let choices = [options.url.clone(), config, options.cluster.clone(), demo];
    choices.into_iter().flatten().collect()
}
