//! What the watcher costs the server.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, future::join_all};
use slurmrest::{
    auth::TokenSource,
    mock::{
        Server,
        wiremock::{Mock, Request, ResponseTemplate, matchers::path_regex},
    },
    model::{JobId, JobSpec, JobState, PendingReason},
    watch::Event,
};
use tokio::time::sleep;

use crate::{INTERVAL, POLLING_RELEASES, id, next, quick, shown, site_with, soon};

const MANY: u32 = 120;

fn paths(mock: &Server) -> Vec<String> {
    mock.requests()
        .into_iter()
        .map(|request| request.path)
        .collect()
}

#[tokio::test]
async fn waiters_share_one_request() {
    for release in POLLING_RELEASES {
        let mock = site_with(200, "JobState=COMPLETED", release).await;
        let slurm = mock.client("alice").await.unwrap();
        mock.clear_requests();
        let wait = async |waiter: u32| slurm.clone().watcher().wait(1 + waiter % 200).await;
        let outcomes = soon(join_all((0..600).map(wait))).await;
        assert!(
            outcomes
                .into_iter()
                .all(|outcome| outcome.unwrap().succeeded())
        );
        let mut asked = paths(&mock);
        asked.retain(|path| !path.ends_with("/diag"));
        assert_eq!(asked.len(), 1, "{asked:?}");
    }
}

#[tokio::test]
async fn no_poll_asks_for_the_states_of_the_whole_queue_or_of_a_large_array() {
    let mock = site_with(MANY, "", "26.05").await;
    let slurm = mock.client("alice").await.unwrap();
    let array = JobSpec::command("true").option("array", "1-1000");
    let array = slurm.submit(array).await.unwrap();
    let mut events = quick(&slurm).events((1..=MANY).map(JobId::from).chain([array]));
    soon(events.by_ref().take(MANY as usize + 1).count()).await;

    mock.clear_requests();
    mock.start_job(id(&format!("{array}_1"))).unwrap();
    let Event::Changed(status) = soon(events.next()).await.unwrap() else {
        panic!("the array has started");
    };
    assert_eq!((status.state, status.parts), (JobState::Running, 1000));
    let requests = mock.requests();
    for poll in requests.iter().filter(|sent| sent.path.ends_with("/state")) {
        let names = Vec::from_iter(poll.query.iter().map(|(_, number)| id(number)));
        assert_eq!(names, Vec::from_iter((1..=MANY).map(JobId::from)));
    }
    assert!(!paths(&mock).iter().any(|path| path.ends_with("/jobs")));
}

#[tokio::test]
async fn jobs_that_fail_or_are_purged_together_are_looked_up_together() {
    for are_purged in [false, true] {
        let mock = site_with(MANY, "JobState=FAILED ExitCode=3", "26.05").await;
        for job in (1..=MANY).filter(|_| are_purged) {
            mock.purge_job(job).unwrap();
        }
        let watcher = quick(&mock.client("alice").await.unwrap());
        mock.clear_requests();
        for outcome in soon(watcher.wait_all((1..=MANY).map(JobId::from))).await {
            assert_eq!(shown(&outcome.unwrap()), "FAILED 3:0");
        }
        let asked = paths(&mock);
        let polls = asked.split(|path| path.ends_with("/jobs/state"));
        assert!(polls.clone().count() <= 3, "{asked:?}");
        assert!(polls.clone().all(|poll| poll.len() < 10), "{asked:?}");
        assert!(!asked.contains(&"/slurm/v0.0.45/jobs".into()));
    }
}

#[tokio::test]
async fn nothing_is_asked_or_kept_while_nobody_watches() {
    let mock = site_with(1, "", "26.05").await;
    let token = Arc::new(mock.token("alice", Duration::from_secs(3600)));
    let held = Arc::clone(&token);
    let source =
        TokenSource::custom(move || std::future::ready(std::io::Result::Ok(held.to_string())));
    let slurm = mock.client_builder("alice").token(source).build().unwrap();
    let mut events = quick(&slurm).events([JobId::from(1)]);
    soon(events.next()).await;
    drop((events, slurm));

    // The poller holds the last clone of the client, and so of the token.
    soon(async {
        while Arc::strong_count(&token) > 1 {
            sleep(INTERVAL).await;
        }
    })
    .await;
    mock.clear_requests();
    sleep(3 * INTERVAL).await;
    assert_eq!(paths(&mock), [""; 0]);
}

#[tokio::test]
async fn each_user_is_polled_for_as_themselves() {
    let mock = site_with(1, "", "26.05").await;
    let slurm = mock.client("root").await.unwrap();
    mock.clear_requests();
    let mut watches = ["alice", "root"].map(|user| quick(&slurm.as_user(user)).watch(1));
    join_all(watches.iter_mut().map(next)).await;
    let users = Vec::from_iter(
        mock.requests()
            .into_iter()
            .filter_map(|request| request.user),
    );
    assert!(users.contains(&"alice".into()) && users.contains(&"root".into()));
}

#[tokio::test]
async fn a_proxys_copy_is_never_asked_for() {
    for release in POLLING_RELEASES {
        let mock = site_with(2, "JobState=FAILED ExitCode=3", release).await;
        mock.purge_job(2).unwrap();
        let may_be_cached = |request: &Request| !request.headers.contains_key("cache-control");
        let stale = Mock::given(path_regex("/(job|diag)")).and(may_be_cached);
        let stale = stale.respond_with(ResponseTemplate::new(400));
        mock.mount(stale.expect(0)).await;
        let watcher = quick(&mock.client("alice").await.unwrap());
        let outcomes = soon(watcher.wait_all([1, 2].map(JobId::from))).await;
        assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    }
}

#[tokio::test]
async fn a_status_has_the_reason_unless_many_jobs_are_pending() {
    for release in POLLING_RELEASES {
        let mock = site_with(MANY, "Hold=YES", release).await;
        let watcher = quick(&mock.client("alice").await.unwrap());
        let mut watch = watcher.watch(1);
        next(&mut watch).await;
        let reason = watch.status().unwrap().pending_reason();
        assert_eq!(reason, Some(PendingReason::HeldByUser), "{release}");

        mock.end_job(1, JobState::Timeout).unwrap();
        let outcome = soon(watch.finished()).await.unwrap();
        assert_eq!(outcome.reason.as_deref(), Some("TimeLimit"), "{release}");

        mock.clear_requests();
        let events = watcher.events((2..=MANY).map(JobId::from));
        soon(events.take(MANY as usize - 1).count()).await;
        // A few are read in each poll, to learn whether they have a dependency.
        let asked = paths(&mock);
        let mut polls = asked.split(|path| !path.contains("/job/"));
        assert!(polls.all(|reads| reads.len() <= 4), "{asked:?}");
    }
}
