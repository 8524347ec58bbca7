//! What waiters are told.

use std::time::Duration;

use futures_util::{StreamExt, future::join_all};
use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    mock::{Daemon, RELEASES},
    model::{JobId, JobState},
    watch::Event,
};

use crate::{POLLING_RELEASES, id, next, quick, shown, site_with, soon, support};

#[tokio::test]
async fn recorded_queues_are_read_as_scontrol_shows_them() {
    let check = async |pair: support::Pair| {
        let replay = support::Replay::start(pair).await;
        let slurm = replay.client().await;
        // So many ids that the whole queue is asked for, as it was for the recording.
        let _others = quick(&slurm).events((1000..1200).map(JobId::from));
        let jobs = pair.release.truth("jobs");
        let jobs = jobs.iter().filter(|job| job.get("ArrayJobId").is_none());
        let watch = |job| {
            (
                job,
                quick(&slurm).watch(id(support::Row::get(job, "JobId").unwrap())),
            )
        };
        let mut states = Vec::new();
        for (job, mut watch) in Vec::from_iter(jobs.map(watch)) {
            if job.get("JobState") == Some("RUNNING") || job.get("JobState") == Some("PENDING") {
                next(&mut watch).await;
                let state = watch.status().unwrap().state;
                assert_eq!(Some(state.as_str()), job.get("JobState"), "{pair:?}");
                states.push(state);
            }
        }
        assert!(states.contains(&JobState::Running) && states.contains(&JobState::Pending));
    };
    join_all(support::pairs().map(check)).await;
}

#[tokio::test]
async fn no_change_is_not_an_empty_queue() {
    for pair in support::pairs().filter(|pair| pair.api < 40) {
        let replay = support::Replay::start(pair).await;
        let watcher = quick(&replay.client().await);
        let [mut running, _held] = [5, 6].map(|id| watcher.watch(id));
        next(&mut running).await;
        replay.substitute(pair.exchange("jobs-unchanged"));
        let before = replay.requests().await.len();
        soon(async {
            while replay.requests().await.len() < before + 2 {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        })
        .await;
        let later = &replay.requests().await[before..];
        assert!(
            later.iter().all(|path| path.contains("/jobs?update_time=")),
            "{later:?}"
        );
        assert!(running.staleness().is_none());
        assert_eq!(running.status().unwrap().state, JobState::Running);
    }
}

#[tokio::test]
async fn a_job_is_followed_through_a_requeue_on_every_release() {
    let check = async |release| {
        let mock = site_with(2, "", release).await;
        let watcher = quick(&mock.client("alice").await.unwrap());
        let _other = watcher.watch(2);
        let mut events = watcher.events([id("1")]);
        let mut expect = async |expected: &str| match soon(events.next()).await {
            Some(Event::Changed(status)) => assert_eq!(shown(&status), expected, "{release}"),
            other => panic!("{other:?} on {release}"),
        };
        // Most of these changes fall in the second of the poll before them.
        expect("PENDING ?").await;
        mock.start_job(1).unwrap();
        expect("RUNNING ?").await;
        mock.requeue_job(1).unwrap();
        expect("PENDING ?").await;
        mock.finish_job(1, 3).unwrap();
        expect("FAILED 3:0").await;
        assert!(soon(events.next()).await.is_none());
    };
    join_all(RELEASES.iter().copied().map(check)).await;
}

#[tokio::test]
async fn tasks_count_for_their_own_array_however_many_there_are() {
    let check = async |release| {
        let mock = site_with(130, "Array=1-2", release).await;
        for array in 1..=130 {
            let code = u8::from(array % 50 == 0) * 7;
            mock.finish_job(id(&format!("{array}_1")), code).unwrap();
            mock.finish_job(id(&format!("{array}_2")), 0).unwrap();
        }
        let watcher = quick(&mock.client("alice").await.unwrap());
        let outcomes = soon(watcher.wait_all((1..=130).map(JobId::from))).await;
        let outcomes = outcomes.into_iter().map(Result::unwrap);
        let failed = outcomes.filter(|status| !status.succeeded() || status.parts != 2);
        let failed =
            Vec::from_iter(failed.map(|status| format!("{} {}", status.id, shown(&status))));
        assert_eq!(failed, ["50 FAILED 7:0", "100 FAILED 7:0"], "{release}");
    };
    join_all(POLLING_RELEASES.map(check)).await;
}

#[tokio::test]
async fn a_purged_job_has_no_exit_code_where_slurmdb_makes_one_up() {
    for (release, expected) in POLLING_RELEASES.into_iter().zip(["?", "?", "3:0", "3:0"]) {
        let mock = site_with(1, "", release).await;
        mock.finish_job(1, 3).unwrap();
        mock.purge_job(1).unwrap();
        let watcher = quick(&mock.client("alice").await.unwrap());
        let outcome = soon(watcher.wait(1)).await.unwrap();
        assert_eq!(shown(&outcome), format!("FAILED {expected}"), "{release}");
    }
}

#[tokio::test]
async fn an_outage_is_stale_and_then_an_error() {
    let check = async |release| {
        let mock = site_with(1, "JobState=RUNNING", release).await;
        let watcher = quick(&mock.client_builder("alice").retries(0).build().unwrap());
        let mut patient = watcher.watch(1);
        next(&mut patient).await;
        mock.stop_daemon(Daemon::Slurmctld);
        assert!(matches!(next(&mut patient).await, Event::Stale { .. }));

        let hasty = watcher.patience(Duration::from_millis(200));
        let error = soon(hasty.wait(1)).await.unwrap_err();
        assert!(error.to_string().contains("gave up on job 1"), "{error}");
        assert!(!patient.status().unwrap().is_finished());

        mock.finish_job(1, 0).unwrap();
        mock.start_daemon(Daemon::Slurmctld);
        assert!(soon(patient.finished()).await.unwrap().succeeded());
    };
    join_all(POLLING_RELEASES.map(check)).await;
}

#[tokio::test]
async fn a_token_that_cannot_work_ends_the_wait_at_once() {
    let mock = site_with(1, "", "26.05").await;
    let expiring = mock.token("alice", Duration::from_secs(2));
    for token in [expiring, support::jwt::token("alice", 3600)] {
        let slurm = Client::builder(mock.url()).token(TokenSource::fixed(token));
        let error = soon(quick(&slurm.build().unwrap()).wait(1)).await;
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Authentication);
    }
}

#[test]
fn a_client_outlives_the_runtime_of_its_poll() {
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (first, second) = (runtime(), runtime());
    let mock = second.block_on(site_with(1, "", "26.05"));
    let watcher = quick(&mock.client_builder("alice").build().unwrap());
    assert!(watcher.watch(1).staleness().is_some());

    let orphan = first.block_on(async { watcher.watch(1) });
    drop(first);
    let error = second.block_on(orphan.finished()).unwrap_err();
    assert!(error.to_string().contains("runtime"), "{error}");

    mock.finish_job(1, 0).unwrap();
    let wait = second.spawn(async move { soon(watcher.wait_all([id("1")])).await });
    let outcomes = second.block_on(wait).unwrap();
    assert!(outcomes[0].as_ref().unwrap().succeeded());
}

#[tokio::test]
async fn without_accounting_a_purged_task_is_not_taken_for_a_success() {
    for release in POLLING_RELEASES {
        let site = slurmrest::mock::Site::new("alpha").without_accounting();
        let site = site
            .partition("batch", "Default=YES")
            .job("root", "Array=1-2");
        let mock = site.start(release).await.unwrap();
        mock.finish_job(id("1_1"), 3).unwrap();
        mock.purge_job(id("1_1")).unwrap();
        mock.finish_job(id("1_2"), 0).unwrap();
        let watcher = quick(&mock.client("root").await.unwrap());
        let error = soon(watcher.wait(1)).await.unwrap_err();
        assert!(
            error.to_string().contains("may have purged"),
            "{release}: {error}"
        );
        assert!(soon(watcher.wait(id("1_2"))).await.unwrap().succeeded());
    }
}
