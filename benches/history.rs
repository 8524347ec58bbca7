//! Streams a history of 10,000 and of 100,000 jobs, and compares the peak memory of the two.
//!
//! `cargo bench --features cli --bench history`. The server is this program; each measurement is a
//! child process that reads its own high-water mark, which needs Linux.

use std::{
    collections::HashMap,
    env, fs,
    sync::atomic::{AtomicU64, Ordering},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use axum::{Router, extract::RawQuery, routing::get};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use slurmrest::{
    Client,
    auth::TokenSource,
    model::{ApiVersion, HistoryFilter, Timestamp},
};
use tokio::{net::TcpListener, process::Command};

const START: i64 = 1_700_000_000;
const DAY: i64 = 86_400;
/// How long each job runs.
const RUN: i64 = 600;

static REQUESTS: AtomicU64 = AtomicU64::new(0);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if let [_, url, days, steps] = &env::args().collect::<Vec<_>>()[..] {
        return stream(url, days.parse()?, steps.parse()?).await;
    }
    println!("case                         records  requests  seconds  peak MiB  ratio");
    for (case, days, steps) in [
        ("ten times the period", [10, 100], false),
        ("ten times as busy", [30, 30], false),
        ("ten times as busy, steps", [30, 30], true),
    ] {
        let mut base = None;
        for (count, days) in [10_000, 100_000].into_iter().zip(days) {
            let started = Instant::now();
            let peak = measure(count, days, steps).await?;
            let (requests, took) = (REQUESTS.swap(0, Ordering::Relaxed), started.elapsed());
            let (seconds, ratio) = (took.as_secs_f64(), peak / *base.get_or_insert(peak));
            println!("{case:27} {count:8} {requests:9} {seconds:8.1} {peak:9.1} {ratio:6.2}");
        }
    }
    Ok(())
}

/// The peak memory, in MiB, of a child that reads this many jobs spread over this many days.
async fn measure(count: i64, days: i64, steps: bool) -> Result<f64> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let jobs = move |RawQuery(query)| async move { reply(query, count, days * DAY) };
    let clusters = || async { format!(r#"{{{META},"clusters":[]}}"#) };
    let routes = Router::new()
        .route("/slurmdb/v0.0.42/jobs", get(jobs))
        .route("/slurmdb/v0.0.42/clusters", get(clusters));
    let server = tokio::spawn(axum::serve(listener, routes).into_future());
    let output = Command::new(env::current_exe()?)
        .args([url, days.to_string(), steps.to_string()])
        .output()
        .await?;
    server.abort();
    let said = String::from_utf8_lossy(&output.stdout);
    let (seen, peak) = (said.trim().split_once(' '))
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    ensure!(seen.parse() == Ok(count), "got {seen} of {count} records");
    Ok(peak.parse::<f64>()? / 1024.0)
}

/// The child: prints how many records it saw, and its peak memory in KiB.
async fn stream(url: &str, days: i64, steps: bool) -> Result<()> {
    let slurm = Client::builder(url)
        .token(TokenSource::fixed("unchecked"))
        .user("someone")
        .api_version(ApiVersion::V42)
        .build()?;
    let time = |seconds| Timestamp::from_unix(seconds).context("no such time");
    let filter = HistoryFilter::default()
        .since(time(START)?)
        .until(time(START + days * DAY)?);
    let history = slurm.history(if steps { filter.with_steps() } else { filter });
    let seen = history.try_fold(0, async |seen, _| Ok(seen + 1)).await?;
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak = peak.context("no VmHWM")?.trim_end_matches("kB").trim();
    println!("{seen} {peak}");
    Ok(())
}

const META: &str = r#""meta":{"slurm":{"release":"24.11.0","cluster":"alpha"}}"#;

/// Selects jobs by id or by period, as slurmdbd does.
fn reply(query: Option<String>, count: i64, length: i64) -> String {
    REQUESTS.fetch_add(1, Ordering::Relaxed);
    let query = query.unwrap_or_default();
    let mut terms = HashMap::<&str, Vec<i64>>::new();
    for (key, value) in query.split('&').filter_map(|term| term.split_once('=')) {
        let number = value.trim_start_matches("uts").parse::<i64>();
        terms.entry(key).or_default().extend(number);
    }
    let start_of = |id: i64| START + (id - 1) * length / count;
    let ids = terms.remove("step").unwrap_or_else(|| {
        let (since, until) = (terms["start_time"][0], terms["end_time"][0]);
        let overlaps = |&id: &i64| start_of(id) < until && start_of(id) + RUN >= since;
        (1..=count).filter(overlaps).collect()
    });
    let template = template(!terms.contains_key("skip_steps"));
    let job = |id: i64| {
        (template.replace("\"ID\"", &id.to_string()))
            .replace("\"START\"", &start_of(id).to_string())
            .replace("\"END\"", &(start_of(id) + RUN).to_string())
    };
    let jobs: Vec<String> = ids.into_iter().map(job).collect();
    format!(r#"{{{META},"jobs":[{}]}}"#, jobs.join(","))
}

/// A job of about the size that slurmrestd sends: 4 KB, and 7 KB more for each step.
fn template(with_steps: bool) -> String {
    let tres = json!([
        {"type": "cpu", "name": "", "id": 1, "count": 4},
        {"type": "mem", "name": "", "id": 2, "count": 8000},
        {"type": "node", "name": "", "id": 4, "count": 1},
    ]);
    let step = json!({
        "step": {"id": "1.batch", "name": "batch"},
        "state": ["COMPLETED"],
        "time": {"start": "START", "end": "END", "elapsed": RUN, "total": {"seconds": 1000}},
        "tres": {"allocated": tres, "requested": {"max": tres, "total": tres}},
        "unread": "x".repeat(6_500),
    });
    let steps: Vec<&Value> = vec![&step; if with_steps { 2 } else { 0 }];
    let job = json!({
        "job_id": "ID", "cluster": "alpha", "name": "relax", "user": "chemist",
        "group": "chemist", "account": "chemistry", "partition": "batch", "qos": "normal",
        "nodes": "cn001", "working_directory": "/home/chemist/relax",
        "submit_line": "sbatch relax.sh", "state": {"current": ["COMPLETED"], "reason": "None"},
        "time": {
            "submission": "START", "eligible": "START", "start": "START", "end": "END",
            "elapsed": RUN,
        },
        "tres": {"allocated": tres, "requested": tres},
        "steps": steps,
        "unread": "x".repeat(3_200),
    });
    job.to_string()
}
