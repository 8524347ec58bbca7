//! Waiters that outlive daemons, tokens and the controller's memory of their jobs.

use std::{fs, path::Path};

use slurmrest::{
    auth::TokenSource,
    model::{JobId, JobState},
    watch::{Watch, Watcher},
};

use super::{
    FORGETFUL, quick, sacct, sbatch, shown, side_by_side, site, soon, until_open, wait_for_purge,
};
use crate::{
    common::jwt,
    support::{Daemon, Site, Suite, wait_until},
};

const TOKEN_LIFE: i64 = 4;

/// The controller purges once a minute, so the releases wait for that side by side.
#[test]
fn waiters_survive_restarts_and_purges() {
    side_by_side(survive);
}

#[tokio::main]
async fn survive(suite: Suite) {
    let site = site(suite).append("slurm.conf", FORGETFUL).start();
    let tokens = short_lived_tokens(&site.key_file());
    let slurm = site.client_builder("physicist").token(tokens);
    let watcher = quick(&slurm.build().unwrap());
    let (early, late) = (until_open("early"), until_open("late"));
    let jobs = [
        format!("--wrap '{early}'"),
        format!("--wrap '{early}; exit 3'"),
        format!("--array 1-2 --wrap '{early}; exit $((SLURM_ARRAY_TASK_ID % 2))'"),
        format!("--wrap '{late}; exit 4'"),
    ];
    let ids: [JobId; 4] = jobs.map(|job| sbatch(&site, &job));
    let watches = ids.map(|id| watcher.watch(id));
    let started = jwt::now();
    all_are_running(&watches).await;

    for daemon in [Daemon::Slurmdbd, Daemon::Slurmctld] {
        site.stop_daemon(daemon);
        if daemon == Daemon::Slurmctld {
            all_are_stale(&watches).await;
        }
        site.start_daemon(daemon);
        all_are_running(&watches).await;
    }

    // The first three jobs end and are purged between two polls.
    site.stop_daemon(Daemon::Slurmrestd);
    all_are_stale(&watches).await;
    site.sh("touch /tmp/early");
    for &id in &ids[..3] {
        wait_for_purge(&site, id).await;
    }
    site.stop_daemon(Daemon::Slurmdbd);
    site.start_daemon(Daemon::Slurmrestd);
    all_are_running(&watches[3..]).await;
    all_are_stale(&watches[..3]).await;
    site.start_daemon(Daemon::Slurmdbd);
    let is_finished = |watch: &Watch| watch.status().is_some_and(|status| status.is_finished());
    wait_until("the purged jobs are found", async || {
        watches[..3].iter().all(is_finished)
    })
    .await;
    site.sh("touch /tmp/late");

    let mut records = ids.map(|id| id.to_string());
    records[2].push_str("_1");
    for (place, (watch, record)) in watches.into_iter().zip(records).enumerate() {
        let outcome = soon(watch.finished()).await.unwrap();
        let mut expected = sacct(&site, &record).await;
        // The pause after a slow poll can be long enough for the last job to be purged unseen too.
        let is_purged_unseen = [1, 2].contains(&place) || place == 3 && outcome.exit.is_none();
        if suite == Suite::Bookworm && is_purged_unseen {
            // Its slurmdb routes do not tell the code.
            expected.replace_range("FAILED|".len().., "?");
        }
        assert_eq!(shown(&outcome), expected, "job {record} on {suite:?}");
    }
    assert!(jwt::now() - started > 3 * TOKEN_LIFE);
    a_later_job_with_the_same_id_is_not_waited_for(&site, &watcher).await;
}

/// The controller loses its state, and gives the id to another user's job, which succeeds.
async fn a_later_job_with_the_same_id_is_not_waited_for(site: &Site, watcher: &Watcher) {
    let id = sbatch(site, "--wrap 'sleep 600'");
    let watch = watcher.watch(id);
    all_are_running(std::slice::from_ref(&watch)).await;
    site.stop_daemon(Daemon::Slurmrestd);
    site.stop_daemon(Daemon::Slurmctld);
    site.sh(&format!(
        "rm /var/spool/slurmctld/job_state*; echo FirstJobId={id} >>$SLURM_CONF"
    ));
    site.start_daemon(Daemon::Slurmctld);
    let later = site.sh_as("chemist", "sbatch --parsable --hold --wrap true");
    assert_eq!(later, id.to_string());
    site.start_daemon(Daemon::Slurmrestd);
    site.sh(&format!("scontrol release {id}"));
    match soon(watch.finished()).await {
        Ok(outcome) => assert!(!outcome.succeeded(), "{outcome:?}"),
        Err(error) => assert!(error.to_string().contains("a later job"), "{error}"),
    }
}

fn short_lived_tokens(key_file: &Path) -> TokenSource {
    let key = fs::read(key_file).unwrap();
    TokenSource::custom(move || {
        let (now, user) = (jwt::now(), "physicist");
        let claims = serde_json::json!({"sun": user, "iat": now, "exp": now + TOKEN_LIFE});
        std::future::ready(std::io::Result::Ok(jwt::sign(&key, &claims)))
    })
}

fn is_running(watch: &Watch) -> bool {
    (watch.status()).is_some_and(|status| status.state == JobState::Running)
}

async fn all_are_running(watches: &[Watch]) {
    let is_fresh = |watch: &Watch| is_running(watch) && watch.staleness().is_none();
    wait_until("the jobs run", async || watches.iter().all(is_fresh)).await;
}

async fn all_are_stale(watches: &[Watch]) {
    let is_stale = |watch: &Watch| watch.staleness().is_some();
    wait_until("the outage shows", async || watches.iter().all(is_stale)).await;
    assert!(watches.iter().all(is_running));
}
