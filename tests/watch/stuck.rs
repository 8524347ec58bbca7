//! Waits that end before their job does: after a timeout, or because the job is stuck.

use std::time::Duration;

use slurmrest::{
    Client, ErrorKind,
    model::{JobId, JobSettings, JobSpec, JobState},
    watch::Event,
};
use tokio::time::sleep;

use crate::{
    INTERVAL, POLLING_RELEASES, id, next, quick, site_with, soon,
    support::{run, slurmrest},
};

const BRIEFLY: Duration = Duration::from_millis(500);

async fn submit(slurm: &Client, dependency: &str) -> JobId {
    let spec = JobSpec::command("true").option("dependency", dependency);
    slurm.submit(spec).await.unwrap()
}

#[tokio::test]
async fn a_timeout_keeps_the_outcomes_of_the_jobs_that_ended() {
    let mock = site_with(3, "JobState=RUNNING", "26.05").await;
    mock.end_job(1, JobState::Completed).unwrap();
    mock.end_job(3, JobState::Timeout).unwrap();
    let slurm = mock.client("alice").await.unwrap();
    let watcher = slurm.watcher().interval(Duration::from_secs(3600));
    // The second wait begins in the long pause after the first one's poll.
    for _ in 0..2 {
        let watcher = watcher.clone().timeout(2 * BRIEFLY);
        let outcomes = soon(watcher.wait_all([1, 2, 3].map(JobId::from))).await;
        let [first, second, third] = outcomes.try_into().unwrap();
        assert!(first.unwrap().succeeded());
        assert_eq!(third.unwrap().state, JobState::Timeout);
        let late = second.unwrap_err();
        assert_eq!(late.kind(), ErrorKind::TimedOut);
        assert!(late.to_string().ends_with("last RUNNING"), "{late}");
    }
}

#[tokio::test]
async fn a_wait_ends_if_nothing_can_meet_the_dependency() {
    for release in POLLING_RELEASES {
        let mock = site_with(2, "JobState=RUNNING", release).await;
        let slurm = mock.client("alice").await.unwrap();
        let cases = [
            ("afterok:1", Some(3)),
            ("afterok:3", Some(3)),
            ("afterany:4", Some(3)),
            ("afterok:2,afterok:4", Some(3)),
            ("afterok:1?afterok:4", Some(3)),
            ("afterok:1?afterok:2", None),
            ("afterok:4?afterok:2", None),
            ("afterok:9", None),
        ];
        let mut jobs = Vec::new();
        for (dependency, _) in cases {
            jobs.push(submit(&slurm, dependency).await);
        }
        mock.end_job(1, JobState::Failed).unwrap();

        // Each alone, so that the jobs before it are not watched.
        for (&job, (dependency, cause)) in jobs.iter().zip(cases) {
            let mut watch = quick(&slurm).watch(job);
            let Event::Changed(status) = next(&mut watch).await else {
                panic!("the job is in the queue");
            };
            let expected = cause.map(JobId::Plain);
            assert_eq!(status.stuck_on, expected, "{dependency} on {release}");
        }
        for outcome in soon(quick(&slurm).wait_all(jobs[..5].to_vec())).await {
            let status = outcome.unwrap();
            assert!(status.is_stuck() && !status.is_finished() && !status.succeeded());
        }
    }
}

#[tokio::test]
async fn an_array_is_stuck_once_its_other_tasks_have_ended() {
    let mock = site_with(1, "JobState=RUNNING", "26.05").await;
    let slurm = mock.client("alice").await.unwrap();
    let array = JobSpec::command("true").option("array", "1-2");
    let array = array.option("dependency", "afterok:1");
    let (first, array) = (id("1"), slurm.submit(array).await.unwrap());
    let task = |index| id(&format!("{array}_{index}"));
    mock.start_job(task(1)).unwrap();
    mock.end_job(first, JobState::Failed).unwrap();

    let hasty = quick(&slurm).timeout(BRIEFLY);
    assert!(soon(quick(&slurm).wait(task(2))).await.unwrap().is_stuck());
    assert_eq!(
        hasty.wait(array).await.unwrap_err().kind(),
        ErrorKind::TimedOut
    );
    mock.end_job(task(1), JobState::Completed).unwrap();
    let status = soon(quick(&slurm).wait(array)).await.unwrap();
    assert!(status.is_stuck());
    assert_eq!((status.parts, status.finished_parts), (2, 1));
}

#[tokio::test]
async fn a_job_that_was_mended_is_not_taken_for_stuck() {
    let mock = site_with(2, "JobState=RUNNING", "26.05").await;
    let slurm = mock.client("alice").await.unwrap();
    let stuck = submit(&slurm, "afterok:1").await;
    let behind = submit(&slurm, &format!("afterok:{stuck}")).await;
    mock.end_job(1, JobState::Failed).unwrap();
    let patient = quick(&slurm).wait_while_stuck(true).watch(behind);
    assert!(soon(quick(&slurm).wait(behind)).await.unwrap().is_stuck());
    let patient = tokio::spawn(patient.finished());

    let settings = JobSettings::default().dependency("afterok:2");
    slurm.change_job(stuck, &settings).await.unwrap();
    let outcome = quick(&slurm).timeout(BRIEFLY).wait(behind).await;
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::TimedOut);
    slurm.cancel(behind).await.unwrap();
    let outcome = soon(patient).await.unwrap().unwrap();
    assert_eq!(
        (outcome.state, outcome.stuck_on),
        (JobState::Cancelled, None)
    );
}

#[tokio::test]
async fn many_dependants_are_read_once_and_again_when_their_job_ends() {
    const MANY: usize = 30;
    let mock = site_with(1, "JobState=RUNNING", "26.05").await;
    let slurm = mock.client("alice").await.unwrap();
    let mut jobs = vec![id("1")];
    for _ in 0..MANY {
        jobs.push(submit(&slurm, "afterok:1").await);
    }
    mock.clear_requests();
    let count = |part: &str| {
        let requests = mock.requests();
        requests
            .iter()
            .filter(|sent| sent.path.contains(part))
            .count()
    };
    let watcher = quick(&slurm);
    let waiting = tokio::spawn(async move { watcher.wait_all(jobs).await });
    soon(async {
        while count("/jobs/state") < 12 {
            sleep(INTERVAL).await;
        }
    })
    .await;
    assert_eq!(count("/job/"), MANY);

    mock.end_job(1, JobState::Failed).unwrap();
    let outcomes = soon(waiting).await.unwrap();
    let stuck = outcomes.iter().flatten().filter(|status| status.is_stuck());
    assert_eq!(stuck.count(), MANY);
    assert!(count("/job/") <= 2 * MANY + 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_commands_say_that_a_job_is_stuck() {
    let mock = site_with(1, "JobState=RUNNING", "26.05").await;
    let slurm = mock.client("alice").await.unwrap();
    submit(&slurm, "afterok:1").await;
    submit(&slurm, "afterok:2").await;
    mock.end_job(1, JobState::Failed).unwrap();
    let command = |line: &str| {
        let token = mock.token("alice", Duration::from_secs(600));
        run(slurmrest()
            .env("SLURMRESTD_URL", mock.url())
            .env("SLURM_JWT", token)
            .args(line.split(' ')))
    };

    let status = command("status 3");
    assert!(status.stderr.contains("job 3 is stuck behind job 2"));
    assert_eq!(status.success(), "failed\n");
    let waited = command("wait --timeout 60s 1 2 3");
    assert_eq!(waited.code, Some(3), "{waited:?}");
    assert!(waited.stderr.contains("job 2 can never start"));
    let waited = command("wait --wait-while-stuck --timeout 500ms 2");
    assert!(waited.failure().contains("the time ran out"));
}
