//! Every kind of job, on every API version.

use futures_util::StreamExt;
use serde_json::json;
use slurmrest::{
    ErrorKind,
    model::{JobId, JobState},
    watch::Event,
};

use super::{quick, sacct, sbatch, shown, site, soon, until_open};
use crate::{
    common::run,
    support::{Suite, on_each_release, wait_until},
};

on_each_release!(outcomes_are_those_of_sacct, a_site_needs_no_accounting);

async fn outcomes_are_those_of_sacct(suite: Suite) {
    let site = site(suite)
        .append("slurm.conf", "RequeueExitHold=77")
        .start();
    let fails_in_2 = "--wrap 'exit $((SLURM_ARRAY_TASK_ID == 2 ? 5 : 0))'";
    let jobs = [
        "--wrap true",
        "--wrap 'exit 3'",
        "--wrap 'kill -9 $$'",
        "--partition hidden --wrap 'exit 4'",
        &format!("--array 1-4%2 {fails_in_2}"),
        &format!("--array 3-5%1 {fails_in_2}"),
        "--hold -n1 : -n1 --wrap true",
        "--hold --array 1-3 --wrap true",
    ];
    let [good, bad, killed, hidden, mixed, fine, het, held] =
        jobs.map(|arguments| sbatch(&site, arguments));
    let slurm = site.client("physicist").await;

    // Slurm keeps no record of the first of these.
    let task = format!("{held}_2").parse::<JobId>().unwrap();
    let mut cancelled = quick(&slurm).watch(task);
    soon(cancelled.next_event()).await;
    assert_eq!(cancelled.status().unwrap().state, JobState::Pending);
    site.sh(&format!("scancel {task}"));
    let outcome = soon(cancelled.finished()).await.unwrap();
    assert_eq!(outcome.state, JobState::Cancelled);
    site.sh(&format!("scancel {held} {het}"));

    // Each id, and the record whose outcome is its own.
    let mut cases =
        Vec::from_iter([good, bad, killed, hidden, held].map(|id| (id, id.to_string())));
    let parts = [format!("{mixed}_1"), format!("{mixed}_2")];
    cases.extend(parts.map(|part| (part.parse().unwrap(), part)));
    cases.push((mixed, format!("{mixed}_2")));
    cases.push((fine, format!("{fine}_5")));
    // slurmdbd does not name the components of a job that never started.
    cases.push((het, het.to_string()));
    cases.push((
        format!("{het}+1").parse().unwrap(),
        (het.base() + 1).to_string(),
    ));
    let ids = || cases.iter().map(|(id, _)| *id);
    let mut runs = vec![soon(quick(&slurm).wait_all(ids())).await];
    for api in suite.apis() {
        let version = format!("v0.0.{api}").parse().unwrap();
        let pinned = site.client_builder("physicist").api_version(version);
        runs.push(soon(quick(&pinned.build().unwrap()).wait_all(ids())).await);
    }
    for (place, (id, record)) in cases.iter().enumerate() {
        let expected = sacct(&site, record).await;
        for (run, outcomes) in runs.iter().enumerate() {
            let outcome = outcomes[place].as_ref().unwrap();
            assert_eq!(shown(outcome), expected, "job {id} in run {run}");
        }
    }

    let own_number = site.sh(&format!("sacct -nPX -j {mixed}_2 -o jobidraw"));
    let (good, bad) = (format!("0{good}"), format!("{mixed}_2"));
    let wait = ["wait", "--json", "--timeout=2m", &bad, &good, &own_number];
    let waited = run(site.slurmrest("physicist").args(wait));
    assert_eq!(waited.code, Some(3), "{waited:?}");
    let row = |id, state, code| json!({"id": id, "state": state, "finished": true, "exit_code": code, "signal": null});
    let mut rows: serde_json::Value = serde_json::from_str(&waited.stdout).unwrap();
    // Only the controller has a reason, and it may have purged the job.
    for row in rows.as_array_mut().unwrap() {
        let reason = row.as_object_mut().unwrap().remove("reason").unwrap();
        assert!(reason.is_null() || reason == "NonZeroExitCode", "{reason}");
    }
    assert_eq!(
        rows,
        json!([
            row(&bad, "FAILED", 5),
            row(&good, "COMPLETED", 0),
            row(&own_number, "FAILED", 5)
        ])
    );

    // The job's first run fails with the code that has it requeued and held.
    let script = format!("{}; exit 77", until_open("requeue"));
    let requeued = sbatch(&site, &format!("--wrap '{script}'"));
    let mut has_run = false;
    let mut events = quick(&slurm).events([requeued]);
    while let Some(Event::Changed(status)) = soon(events.next()).await {
        match status.state {
            JobState::Running => (has_run, _) = (true, site.sh("touch /tmp/requeue")),
            JobState::Pending if has_run => _ = site.sh(&format!("scancel {requeued}")),
            _ if status.is_finished() => return assert_eq!(status.state, JobState::Cancelled),
            _ => {}
        }
    }
    panic!("the events ended before the job did");
}

async fn a_site_needs_no_accounting(suite: Suite) {
    let site = site(suite).without_accounting().start();
    let array = sbatch(&site, "--array 1-3 --wrap true");
    // More than are asked for one by one.
    let failing = sbatch(&site, "--array 1-18 --wrap 'exit $SLURM_ARRAY_TASK_ID'");
    wait_until("all jobs have ended", async || {
        site.sh("squeue -h").is_empty()
    })
    .await;
    let tasks = (1..=18).map(|index| format!("{failing}_{index}").parse().unwrap());
    let watcher = quick(&site.client("physicist").await);

    let outcomes = soon(watcher.wait_all(tasks)).await;
    for (code, outcome) in (1..).zip(outcomes) {
        assert_eq!(shown(&outcome.unwrap()), format!("FAILED|{code}:0"));
    }
    let outcome = soon(watcher.wait(array)).await.unwrap();
    assert!(outcome.succeeded() && outcome.parts == 3, "{outcome:?}");

    let unknown = watcher.patience(std::time::Duration::from_secs(1));
    let error = soon(unknown.wait(9999)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
}
