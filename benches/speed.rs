//! The client's own cost, as ratios to floors that are measured in the same run.
//!
//! `cargo bench --features cli --bench speed [-- JOBS.json]`. The job list is a recorded job many
//! times over, unless a saved reply of v0.0.44 is named. Peak memory is read from Linux's /proc.
//! `BASELINE` may name another build of the command, which then takes turns with this one.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    env, fs,
    hint::black_box,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use axum::{Router, body::Bytes, routing::get, serve::ListenerExt};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use slurmrest::{Client, ClientBuilder, auth::TokenSource, model::ApiVersion};
use tokio::{net::TcpListener, runtime::Runtime};

/// The size of the document that 26.05 serves, with the descriptions that the recording lacks.
const SPEC_SIZE: usize = 1_800_000;

fn main() -> Result<()> {
    let servers = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let jobs = match env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
    {
        Some(path) => fs::read_to_string(path)?,
        None => job_list(10_000)?,
    };
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            decoding(&servers, jobs).await?;
            negotiation(&servers).await?;
            warm_call(&servers).await
        })?;
    command_scaling(&servers)
}

async fn decoding(servers: &Runtime, jobs: String) -> Result<()> {
    let url = serve(servers, jobs.clone()).await?;
    let (slurm, http) = (pinned(&url)?, reqwest::Client::new());
    let [skip, download, call] = fastest(15, async |case| {
        match case {
            0 => _ = black_box(serde_json::from_str::<IgnoredAny>(&jobs)?),
            1 => download(&http, &url).await?,
            _ => _ = black_box(slurm.jobs().await?),
        }
        Ok(())
    })
    .await?;
    let decode = call.saturating_sub(download);
    println!(
        "jobs, {} MB: skipping {skip:.0?}, download {download:.0?}, whole call {call:.0?}; \
         decoding {decode:.0?} = {:.2} x skipping",
        jobs.len() / 1_000_000,
        decode.div_duration_f64(skip)
    );
    Ok(())
}

async fn negotiation(servers: &Runtime) -> Result<()> {
    let mut spec: Value = serde_json::from_str(&support::release("26.05").text("openapi.json"))?;
    let missing = SPEC_SIZE.saturating_sub(serde_json::to_string_pretty(&spec)?.len());
    spec["descriptions"] = json!(vec!["word ".repeat(10); missing / 58]);
    let url = serve(servers, serde_json::to_string_pretty(&spec)?).await?;
    let http = reqwest::Client::new();
    let [download, connect] = fastest(200, async |case| match case {
        0 => download(&http, &url).await,
        _ => Ok(builder(&url).connect().await.map(drop)?),
    })
    .await?;
    let own = connect.saturating_sub(download);
    println!("negotiation: download {download:.2?}, connect {connect:.2?}; own work {own:.2?}");
    Ok(())
}

/// The smallest reply and the quickest server there can be, which is the worst case for the ratio.
async fn warm_call(servers: &Runtime) -> Result<()> {
    let reply = support::pair("26.05", 44).exchange("ping").json();
    let url = serve(servers, serde_json::to_string_pretty(&reply)?).await?;
    let (slurm, http, token) = (
        pinned(&url)?,
        reqwest::Client::new(),
        support::jwt::token("root", 600),
    );
    let [bare, ours] = fastest(200, async |case| {
        for _ in 0..100 {
            if case == 0 {
                let request = (http.get(format!("{url}/slurm/v0.0.44/ping")))
                    .header("X-SLURM-USER-NAME", "root")
                    .header("X-SLURM-USER-TOKEN", &token);
                black_box(serde_json::from_slice::<Value>(
                    &request.send().await?.bytes().await?,
                )?);
            } else {
                black_box(slurm.ping().await?);
            }
        }
        Ok(())
    })
    .await?
    .map(|hundred| hundred / 100);
    let ratio = ours.div_duration_f64(bare);
    println!("warm call: reqwest and serde_json {bare:.1?}, client {ours:.1?} = {ratio:.2} x");
    Ok(())
}

fn command_scaling(servers: &Runtime) -> Result<()> {
    let mut programs = vec![PathBuf::from(env!("CARGO_BIN_EXE_slurmrest"))];
    programs.extend(env::var_os("BASELINE").map(PathBuf::from));
    for count in [1_000, 10_000, 100_000] {
        let jobs = job_list(count)?;
        let size = jobs.len() as f64;
        let url = servers.block_on(serve(servers, jobs))?;
        let mut best = vec![(Duration::MAX, 0); programs.len()];
        for turn in (0..programs.len()).cycle().take(5 * programs.len()) {
            best[turn] = best[turn].min(run_command(&programs[turn], &url)?);
        }
        for (name, (took, peak)) in ["slurmrest", "the baseline's"].into_iter().zip(best) {
            println!(
                "{name} jobs --json, {count} jobs: {took:.0?} = {:.1?} a job; peak {} MB = {:.2} x the body",
                took / count,
                peak / 1_000_000,
                peak as f64 / size
            );
        }
    }
    Ok(())
}

/// The command's time, and its peak memory in bytes.
fn run_command(program: &Path, url: &str) -> Result<(Duration, u64)> {
    let started = Instant::now();
    let mut child = Command::new(program)
        .env_clear()
        .args(["jobs", "--json", "--api-version=v0.0.44", "--url", url])
        .env("SLURM_JWT", support::jwt::token("root", 600))
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = child.stdout.take().context("no pipe")?;
    let (mut peak, mut buffer) = (0, [0; 64 << 10]);
    // The mark can be read only while the command runs, which it does while its output is unread.
    while output.read(&mut buffer)? > 0 {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        let mark = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak = mark.map_or(Ok(peak), |kib| kib.trim().parse())?;
    }
    ensure!(child.wait()?.success());
    Ok((started.elapsed(), peak * 1024))
}

/// The best time of each case, with the cases taking turns so that noise hits all alike.
async fn fastest<const N: usize>(
    rounds: usize,
    run: impl AsyncFn(usize) -> Result<()>,
) -> Result<[Duration; N]> {
    let mut best = [Duration::MAX; N];
    for case in (0..N).cycle().take(rounds * N) {
        let started = Instant::now();
        run(case).await?;
        best[case] = best[case].min(started.elapsed());
    }
    Ok(best)
}

/// Printed as slurmrestd prints it, with two spaces for each level.
fn job_list(count: u32) -> Result<String> {
    let mut reply = support::pair("26.05", 44).exchange("jobs").json();
    let jobs = reply["jobs"].take();
    let held = jobs
        .as_array()
        .and_then(|jobs| jobs.iter().find(|job| job["name"] == "held"));
    let mut job = held.context("the recording has no held job")?.clone();
    job["job_id"] = "ID".into();
    reply["jobs"] = json!(["JOBS"]);
    let job = serde_json::to_string_pretty(&job)?.replace('\n', "\n    ");
    let jobs: Vec<_> = (1..=count)
        .map(|id| job.replace("\"ID\"", &id.to_string()))
        .collect();
    Ok(serde_json::to_string_pretty(&reply)?.replace("\"JOBS\"", &jobs.join(",\n    ")))
}

/// Starts a server that answers with this body, except to the client's check of the release.
async fn serve(servers: &Runtime, body: String) -> Result<String> {
    let body = Bytes::from(body);
    let listener = servers.spawn(TcpListener::bind("127.0.0.1:0")).await??;
    let url = format!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let release = get(async || r#"{"meta": {"slurm": {"release": "26.05.0"}}}"#);
    let router = Router::new().route("/slurmdb/{version}/clusters", release);
    servers.spawn(axum::serve(listener, router.fallback(async || body)).into_future());
    Ok(url)
}

/// Receives a body and drops it.
async fn download(http: &reqwest::Client, url: &str) -> Result<()> {
    let mut response = http.get(url).send().await?;
    while let Some(chunk) = response.chunk().await? {
        black_box(chunk);
    }
    Ok(())
}

fn builder(url: &str) -> ClientBuilder {
    Client::builder(url).token(TokenSource::fixed(support::jwt::token("root", 600)))
}

fn pinned(url: &str) -> Result<Client> {
    Ok(builder(url).api_version(ApiVersion::V44).build()?)
}
