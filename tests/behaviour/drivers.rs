//! A workflow driver that is started again submits no job twice.

use futures_util::TryStreamExt;
use slurmrest::{
    ErrorKind,
    mock::Daemon,
    model::{HistoryFilter, JobRecord, JobSpec, JobState, Steps, Timestamp},
};

use super::{Stage, assert_kind, client, confirm, eventually, is_before, only, sleeper};

/// What a driver of any release of this crate leaves behind if it is killed after submitting.
fn draft(name: &str) -> JobSpec {
    sleeper().name(name).option("begin", "uts4102444807")
}

/// The default period depends on the clock.
fn once(name: &str) -> JobSpec {
    let start = Timestamp::from_unix(1_700_000_000).unwrap();
    sleeper().name(name).once_since(start)
}

pub async fn a_job_is_submitted_once(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    // Neither of these is this user's job with that name.
    let other = client(site, "chemist").await;
    other.submit(sleeper().name("step1").hold()).await.unwrap();
    slurm.submit(sleeper().name("Step1").hold()).await.unwrap();

    let id = slurm.submit_once(once("step1")).await.unwrap();
    assert_eq!(slurm.submit_once(once("step1")).await.unwrap(), id);
    site.let_start(id);
    let listed = "squeue -hu physicist -o '%i %j %T' | grep step1";
    confirm(site, listed, &format!("{id} step1 RUNNING"));
    assert_eq!(only(&slurm, id).await.state, JobState::Running);

    slurm.cancel(id).await.unwrap();
    confirm(
        site,
        &format!("sacct -nXPj {id} -o state | cut -c-9"),
        "CANCELLED",
    );
    assert_eq!(slurm.submit_once(once("step1")).await.unwrap(), id);
    assert_kind(slurm.submit_once(sleeper()).await, ErrorKind::InvalidInput);
    assert_kind(slurm.submit_once(once("")).await, ErrorKind::InvalidInput);
}

pub async fn a_name_with_double_quotes_is_found(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let name = r#"fit{"rate":1}"#;
    let submitted = slurm.submit_once(once(name)).await;
    if is_before(&slurm, "23.11").await {
        return assert_kind(submitted, ErrorKind::Unsupported);
    }
    let id = submitted.unwrap();
    assert_eq!(slurm.submit_once(once(name)).await.unwrap(), id);

    let listed = format!("sacct -nXPj {id} --name '{name}' -o jobname");
    confirm(site, &listed, "fit{`rate`:1}");
    let history = slurm.history(HistoryFilter::default().id(id).name(name));
    let records: Vec<JobRecord> = history.try_collect().await.unwrap();
    assert_eq!(records[0].name, "fit{`rate`:1}");
}

pub async fn the_first_draft_that_is_left_runs(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let mut drafts = Vec::new();
    for _ in 0..3 {
        drafts.push(slurm.submit(draft("step2")).await.unwrap());
    }
    confirm(
        site,
        &format!("sacct -nXPj {} -o state", drafts[2]),
        "PENDING",
    );
    slurm.cancel(drafts[0]).await.unwrap();

    assert_eq!(slurm.submit_once(once("step2")).await.unwrap(), drafts[1]);
    site.let_start(drafts[1]);
    confirm(
        site,
        "squeue -hn step2 -o '%i %T'",
        &format!("{} RUNNING", drafts[1]),
    );
    assert_eq!(only(&slurm, drafts[1]).await.state, JobState::Running);
    assert_eq!(only(&slurm, drafts[2]).await.state, JobState::Cancelled);
}

pub async fn nothing_is_submitted_once_without_slurmdbd(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let before = slurm.submit(sleeper().hold()).await.unwrap();
    site.stop_daemon(Daemon::Slurmdbd);
    let error = slurm.submit_once(once("step3")).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Unavailable, false)
    );
    site.start_daemon(Daemon::Slurmdbd);

    let answers = async || slurm.job_records(&[before], Steps::Skip).await.ok();
    eventually(site, answers).await;
    let after = slurm.submit(sleeper().hold()).await.unwrap();
    assert_eq!(after.base(), before.base() + 1);
}
