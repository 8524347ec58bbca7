//! The store: what it answers, and what it asks the server.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{Stream, StreamExt};
use serde_json::json;
use slurmrest::{
    Client, ErrorKind,
    mock::{
        Daemon, Server,
        wiremock::{Mock, ResponseTemplate, matchers::path_regex},
    },
    model::{Job, JobFilter, JobId, JobSpec, JobState},
    store::{Event, Snapshot, Store},
};

use crate::{INTERVAL, POLLING_RELEASES, id, next, quick, site_with, soon};

const HOUR: Duration = Duration::from_secs(3600);

/// A store that polls only when it is refreshed.
fn manual(slurm: &Client) -> Store {
    slurm.store().interval(HOUR).listing_interval(HOUR)
}

/// A site with this many pending jobs, and a store that has listed them.
async fn loaded(count: u32, release: &str) -> (Server, Client, Store) {
    let mock = site_with(count, "", release).await;
    let slurm = mock.client("alice").await.unwrap();
    let store = manual(&slurm);
    assert_eq!(
        soon(store.jobs()).await.unwrap().items.len(),
        count as usize
    );
    (mock, slurm, store)
}

/// The routes about jobs that were asked since the last call, without their prefix.
fn asked(mock: &Server) -> Vec<String> {
    let paths = mock.requests().into_iter().map(|request| request.path);
    mock.clear_requests();
    let routes = paths.filter_map(|path| Some(path.splitn(4, '/').nth(3)?.to_owned()));
    routes.filter(|route| route.starts_with("job")).collect()
}

async fn refresh(mock: &Server, store: &Store) -> (Snapshot<Job>, Vec<String>) {
    mock.clear_requests();
    let jobs = soon(store.refresh_jobs()).await.unwrap();
    (jobs, asked(mock))
}

fn states<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> BTreeMap<JobId, JobState> {
    let states = |job: &'a Job| job.ids().map(|id| (id, job.state.clone()));
    jobs.into_iter().flat_map(states).collect()
}

async fn next_event(events: &mut (impl Stream<Item = Event<Job>> + Unpin)) -> String {
    match soon(events.next()).await.unwrap() {
        Event::Added(job) => format!("added {}", job.id),
        Event::Changed { before, after } => format!("{} to {}", before.state, after.state),
        Event::Removed(job) => format!("removed {}", job.id),
        Event::Stale(error) => format!("stale: {:?}", error.kind()),
        other => format!("{other:?}"),
    }
}

async fn stub_states(mock: &Server, names: impl Iterator<Item = String>) {
    let rows = Vec::from_iter(names.map(|name| json!({"job_id": name, "state": ["PENDING"]})));
    let reply = ResponseTemplate::new(200).set_body_json(json!({ "jobs": rows }));
    let stub = Mock::given(path_regex("/jobs/state$")).respond_with(reply);
    mock.mount(stub).await;
}

#[tokio::test]
async fn it_equals_a_listing_after_any_changes() {
    let churn = async |release: &str| {
        let (mock, slurm, store) = loaded(80, release).await;
        let mut random = fastrand::Rng::with_seed(17);
        let mut recent = vec![JobId::from(1)];
        for round in 0..15 {
            for _ in 0..4 {
                let job = random.choice(recent.iter().copied()).unwrap();
                // The mock refuses what does not suit the job's state.
                match random.u8(..7) {
                    0 => recent.push(slurm.submit(JobSpec::command("true")).await.unwrap()),
                    1 => {
                        let spec = JobSpec::command("true").option("array", "1-3");
                        let array = slurm.submit(spec).await.unwrap();
                        recent.push(array);
                        recent.extend((1..=3).map(|index| id(&format!("{array}_{index}"))));
                    }
                    2 => _ = mock.start_job(job),
                    3 => _ = mock.finish_job(job, random.u8(..2)),
                    4 => _ = slurm.cancel(job).await,
                    5 => _ = mock.requeue_job(job),
                    _ => _ = mock.purge_job(job),
                }
            }
            let (stored, _) = refresh(&mock, &store).await;
            let listed = slurm.jobs().await.unwrap();
            assert_eq!(states(stored.iter()), states(&listed), "{release}, {round}");
        }
    };
    futures_util::future::join_all(POLLING_RELEASES.map(churn)).await;
}

#[tokio::test]
async fn only_changed_jobs_are_read_unless_a_listing_is_cheaper() {
    for release in ["23.11", "26.05"] {
        let (mock, slurm, store) = loaded(100, release).await;
        assert_eq!(refresh(&mock, &store).await.1, ["jobs/state"]);

        mock.finish_job(7, 3).unwrap();
        mock.finish_job(8, 0).unwrap();
        mock.purge_job(8).unwrap();
        slurm.submit(JobSpec::command("true")).await.unwrap();
        let (jobs, asked) = refresh(&mock, &store).await;
        assert_eq!(asked, ["jobs/state", "job/7", "job/101"]);
        assert!(jobs.iter().eq(&slurm.jobs().await.unwrap()));
        assert!(jobs.age < jobs.listing_age);

        (20..50).for_each(|job| mock.finish_job(job, 0).unwrap());
        assert_eq!(refresh(&mock, &store).await.1, ["jobs/state", "jobs"]);
    }
}

#[tokio::test]
async fn a_task_is_read_without_its_array_and_a_huge_array_is_never_spelt_out() {
    let (mock, slurm, store) = loaded(100, "26.05").await;
    let array = |tasks| slurm.submit(JobSpec::command("true").option("array", tasks));
    array("1-9").await.unwrap();
    refresh(&mock, &store).await;
    mock.start_job(id("101_1")).unwrap();
    assert_eq!(refresh(&mock, &store).await.1, ["jobs/state", "job/102"]);
    let task = store.job(id("101_2")).await.unwrap();
    assert_eq!(task.items[0].array_tasks, "2-9".parse().ok());

    for _ in 0..6 {
        array("1-1000").await.unwrap();
    }
    for _ in 0..2 {
        assert_eq!(refresh(&mock, &store).await.1, ["jobs"]);
    }
}

#[tokio::test]
async fn a_store_that_follows_a_filter_reads_only_its_matches() {
    let (mock, slurm, _) = loaded(300, "26.05").await;
    let submit = |name: &str| slurm.submit(JobSpec::command("true").name(name));
    let first = submit("mine").await.unwrap();
    let waiting = JobFilter::default()
        .user("alice")
        .name("mine")
        .state(JobState::Pending);
    let store = manual(&slurm).following(waiting);
    let ids = |jobs: &Snapshot<Job>| Vec::from_iter(jobs.iter().map(|job| job.id));
    assert_eq!(ids(&soon(store.jobs()).await.unwrap()), [first]);
    assert_eq!(refresh(&mock, &store).await.1, ["jobs/state"]);

    submit("other").await.unwrap();
    let second = submit("mine").await.unwrap();
    mock.start_job(first).unwrap();
    let (jobs, mut asked) = refresh(&mock, &store).await;
    assert_eq!(ids(&jobs), [second]);
    asked.retain(|route| route.starts_with("job/"));
    // A job from the second in which the controller started is read once more, to rule out a reused id.
    asked.dedup();
    assert_eq!(asked, [format!("job/{second}"), format!("job/{first}")]);
}

#[tokio::test]
async fn older_releases_are_asked_only_whether_anything_changed() {
    for release in ["21.08", "23.02", "23.11.4", "23.11.6"] {
        let (mock, slurm, store) = loaded(3, release).await;
        mock.clear_requests();
        let jobs = soon(store.refresh_jobs()).await.unwrap();
        assert!(jobs.iter().eq(&slurm.jobs().await.unwrap()));
        let [mut poll, listing] = mock.requests().try_into().unwrap();
        assert_eq!(poll.query.pop().unwrap().0, "update_time");
        assert_eq!((poll.path, poll.query), (listing.path, listing.query));
    }
}

#[tokio::test]
async fn a_change_without_a_new_state_comes_with_the_next_listing() {
    let (mock, slurm, store) = loaded(100, "26.05").await;
    let is_held = async || store.job(5).await.unwrap().items[0].is_held();
    slurm.hold_job(5).await.unwrap();
    refresh(&mock, &store).await;
    assert!(!is_held().await);

    let eager = manual(&slurm).listing_interval(Duration::ZERO);
    assert_eq!(refresh(&mock, &eager).await.1, ["jobs"]);
    assert!(is_held().await);
}

/// `jobs/state` ignores `PrivateData`.
#[tokio::test]
async fn a_hidden_job_is_asked_for_once_and_never_shown() {
    let (mock, _, store) = loaded(100, "26.05").await;
    stub_states(&mock, (1..=101).map(|number| number.to_string())).await;
    assert_eq!(refresh(&mock, &store).await.1, ["jobs/state", "job/101"]);
    let (jobs, asked) = refresh(&mock, &store).await;
    assert_eq!((jobs.items.len(), asked), (100, vec!["jobs/state".into()]));

    let (mock, _, store) = loaded(2, "26.05").await;
    stub_states(&mock, (1..=900).map(|number| number.to_string())).await;
    assert_eq!(refresh(&mock, &store).await.1, ["jobs/state", "jobs"]);
    assert_eq!(refresh(&mock, &store).await.1, ["jobs"]);
}

#[tokio::test]
async fn a_row_that_cannot_be_read_removes_no_job() {
    let (mock, _, store) = loaded(100, "26.05").await;
    stub_states(&mock, (1..=100).map(|number| format!("job-{number}"))).await;
    assert_eq!(refresh(&mock, &store).await.0.items.len(), 100);
}

#[tokio::test]
async fn queries_are_answered_from_memory() {
    let (mock, slurm, store) = loaded(3, "26.05").await;
    mock.start_job(2).unwrap();
    refresh(&mock, &store).await;
    let found = async |filter| {
        let jobs = soon(manual(&slurm).jobs_matching(filter)).await.unwrap();
        Vec::from_iter(jobs.iter().map(|job| job.raw_id))
    };
    let all = JobFilter::default;
    assert_eq!(
        found(all().user("alice").state(JobState::Pending)).await,
        [1, 3]
    );
    assert_eq!(
        found(all().account("lab").partition("batch")).await,
        [1, 2, 3]
    );
    assert_eq!(found(all().user("bob")).await, [0; 0]);
    assert!(store.job(9).await.unwrap().items.is_empty());
    assert!(mock.requests().is_empty());

    let jobs = store.jobs().await.unwrap();
    let loaded: Snapshot<Job> = serde_json::from_value(json!(jobs)).unwrap();
    assert_eq!((loaded.items, loaded.age), (jobs.items, jobs.age));
}

#[tokio::test]
async fn an_outage_shows_as_staleness() {
    let outage = async |release| {
        let mock = site_with(2, "", release).await;
        let store = manual(&mock.client("alice").await.unwrap());
        mock.stop_daemon(Daemon::Slurmctld);
        let error = soon(store.jobs()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);

        mock.start_daemon(Daemon::Slurmctld);
        let fresh = soon(store.refresh_jobs()).await.unwrap();
        mock.stop_daemon(Daemon::Slurmctld);
        soon(store.refresh_jobs()).await.unwrap_err();
        let stale = store.jobs().await.unwrap();
        assert_eq!(stale.error.unwrap().kind(), ErrorKind::Unavailable);
        assert!(stale.items == fresh.items && stale.age > fresh.age);

        mock.start_daemon(Daemon::Slurmctld);
        assert!(soon(store.refresh_jobs()).await.unwrap().error.is_none());
    };
    futures_util::future::join_all(POLLING_RELEASES.map(outage)).await;
}

#[tokio::test]
async fn age_is_that_of_the_moment_of_asking() {
    let (_mock, _, store) = loaded(1, "26.05").await;
    tokio::time::pause();
    let before = store.jobs().await.unwrap().age;
    tokio::time::advance(HOUR / 2).await;
    assert_eq!(store.jobs().await.unwrap().age, before + HOUR / 2);
}

#[tokio::test]
async fn events_add_up_to_the_present() {
    let (mock, _, store) = loaded(2, "26.05").await;
    let mut events = store.job_events();
    for expected in ["added 1", "added 2", "Synced"] {
        assert_eq!(next_event(&mut events).await, expected);
    }

    // The stream is not read between these polls.
    mock.start_job(1).unwrap();
    refresh(&mock, &store).await;
    mock.finish_job(1, 0).unwrap();
    mock.finish_job(2, 0).unwrap();
    mock.purge_job(2).unwrap();
    refresh(&mock, &store).await;
    for expected in ["PENDING to COMPLETED", "removed 2"] {
        assert_eq!(next_event(&mut events).await, expected);
    }

    mock.stop_daemon(Daemon::Slurmctld);
    soon(store.refresh_jobs()).await.unwrap_err();
    assert_eq!(next_event(&mut events).await, "stale: Unavailable");
    mock.start_daemon(Daemon::Slurmctld);
    refresh(&mock, &store).await;
    assert_eq!(next_event(&mut events).await, "Synced");
}

#[tokio::test]
async fn nodes_are_polled_apart_from_jobs() {
    let mock = site_with(1, "", "26.05").await;
    let store = mock
        .client("alice")
        .await
        .unwrap()
        .store()
        .interval(INTERVAL);
    let idle = soon(store.nodes()).await.unwrap();
    let events = store.node_events();
    let mut changes = events.filter_map(|event| {
        std::future::ready(match event {
            Event::Changed { before, after } => Some((before, after)),
            _ => None,
        })
    });
    // The stream compares with what it first reads.
    let change = async {
        tokio::task::yield_now().await;
        mock.start_job(1).unwrap();
    };
    let (change, ()) = soon(async { tokio::join!(changes.next(), change) }).await;
    let (before, after) = change.unwrap();
    assert!(idle.items.contains(&before) && after.allocated_cpus == 1);
    assert_eq!(asked(&mock), [""; 0]);
}

#[tokio::test]
async fn users_never_share_a_store() {
    let mock = site_with(1, "", "26.05").await;
    let slurm = mock.client("root").await.unwrap();
    let (roots, alices) = (manual(&slurm), manual(&slurm.as_user("alice")));
    soon(roots.jobs()).await.unwrap();
    mock.finish_job(1, 0).unwrap();
    mock.clear_requests();
    assert!(soon(alices.jobs()).await.unwrap().items[0].is_finished());
    assert!(!roots.jobs().await.unwrap().items[0].is_finished());
    assert!((mock.requests().iter()).all(|request| request.user.as_deref() == Some("alice")));
}

#[tokio::test]
async fn the_watcher_reads_a_running_store() {
    let (mock, slurm, store) = loaded(100, "26.05").await;
    mock.finish_job(2, 0).unwrap();
    refresh(&mock, &store).await;

    // What the store had before a job was watched is not used.
    mock.requeue_job(2).unwrap();
    let mut watch = quick(&slurm).watch(2);
    next(&mut watch).await;
    assert_eq!(watch.status().unwrap().state, JobState::Pending);
    drop(watch);

    let store = store.interval(INTERVAL);
    soon(store.refresh_jobs()).await.unwrap();
    let mut watch = slurm.watcher().interval(10 * INTERVAL).watch(1);
    next(&mut watch).await;
    mock.clear_requests();
    mock.finish_job(1, 3).unwrap();
    let status = soon(watch.finished()).await.unwrap();
    assert_eq!(status.exit.unwrap().code, Some(3));
    let mut queries = mock
        .requests()
        .into_iter()
        .flat_map(|request| request.query);
    assert!(queries.all(|(key, _)| key != "job_id"));
    assert_eq!(
        asked(&mock).iter().filter(|path| *path == "job/1").count(),
        1
    );
}

#[test]
fn a_store_whose_runtime_has_ended_says_so() {
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (_mock, _, store) = runtime().block_on(loaded(1, "26.05"));
    runtime().block_on(async {
        let jobs = store.jobs().await.unwrap();
        assert!(jobs.items.len() == 1 && jobs.error.is_some());
        soon(store.refresh_jobs()).await.unwrap_err();
        let events: Vec<_> = soon(store.job_events().collect()).await;
        assert!(matches!(events[..], [Event::Added(_), Event::Stale(_)]));
    });
}
