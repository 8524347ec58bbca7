//! Advancing the mock's clock.

use std::time::Duration;

use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    mock::{RELEASES, Site},
    model::{Job, JobId, JobSpec, JobState, Timestamp},
};

use crate::HOUR;

fn tiny() -> Site {
    Site::new("tiny").partition("main", "Default=YES")
}

fn job(script: &str) -> JobSpec {
    JobSpec::command(script).working_directory("/tmp")
}

async fn record(slurm: &Client, id: JobId) -> Job {
    slurm.job(id).await.unwrap().remove(0)
}

#[tokio::test]
async fn a_job_times_out_at_its_limit_and_takes_its_dependent_along() {
    for &release in RELEASES {
        let mock = tiny().start(release).await.unwrap();
        let slurm = mock.client("ada").await.unwrap();
        let parent = slurm
            .submit(job("true").time_limit("2:00:00"))
            .await
            .unwrap();
        let child = || job("true").dependency(format!("afterok:{parent}"));
        let kept = slurm.submit(child()).await.unwrap();
        let killed = child().option("kill-on-invalid-dep", "yes");
        let killed = slurm.submit(killed).await.unwrap();
        mock.start_job(parent).unwrap();

        mock.advance_clock(HOUR).unwrap();
        assert_eq!(record(&slurm, parent).await.state, JobState::Running);
        mock.advance_clock(5 * HOUR).unwrap();
        let ended = record(&slurm, parent).await;
        assert_eq!(ended.state, JobState::Timeout, "{release}");
        assert_eq!(ended.run_time(mock.now()).as_mins(), 120);
        for (id, state) in [(kept, JobState::Pending), (killed, JobState::Cancelled)] {
            let child = record(&slurm, id).await;
            assert_eq!(child.state, state, "{release}");
            assert_eq!(child.reason.as_deref(), Some("DependencyNeverSatisfied"));
        }
    }
}

#[tokio::test]
async fn jobs_take_every_step_that_is_due_though_nobody_looks() {
    let mock = tiny()
        .advance_jobs_every(HOUR)
        .start("26.05")
        .await
        .unwrap();
    let slurm = mock.client("ada").await.unwrap();
    let array = slurm.submit(job("true").array("1-6%2")).await.unwrap();
    let last = job("exit 3 # on purpose").dependency(format!("afterok:{array}"));
    let last = slurm.submit(last).await.unwrap();
    let begin = Timestamp::from_unix(mock.now().unix() + 86_400).unwrap();
    let deferred = slurm.submit(job("true").begin(begin)).await.unwrap();

    mock.advance_clock(10 * HOUR).unwrap();
    let hours = |job: &Job| {
        job.end_time
            .unwrap()
            .since(job.submit_time.unwrap())
            .as_mins()
            / 60
    };
    let mut ends = Vec::from_iter(slurm.job(array).await.unwrap().iter().map(hours));
    ends.sort_unstable();
    assert_eq!(ends, [2, 2, 3, 3, 4, 4]);
    assert_eq!(record(&slurm, last).await.exit.unwrap().code, Some(3));
    assert_eq!(record(&slurm, deferred).await.reason.unwrap(), "BeginTime");
    mock.advance_clock(20 * HOUR).unwrap();
    assert_eq!(record(&slurm, deferred).await.start_time, Some(begin));
}

#[tokio::test]
async fn reservations_tokens_and_old_jobs_run_out() {
    let site = tiny()
        .conf("MinJobAge=300")
        .reservation("course", "StartTime=now+2:00:00 Duration=60 Users=ada")
        .reservation(
            "nightly",
            "StartTime=now Duration=60 Users=root Flags=DAILY",
        )
        .advance_jobs_every(HOUR * 3 / 2);
    let mock = site.start("26.05").await.unwrap();
    let slurm = mock.client("ada").await.unwrap();
    let token = TokenSource::fixed(mock.token("ada", HOUR));
    let fixed = Client::builder(mock.url())
        .token(token)
        .connect()
        .await
        .unwrap();
    let id = slurm
        .submit(job("true").option("reservation", "course"))
        .await
        .unwrap();
    assert_eq!(record(&fixed, id).await.reason.unwrap(), "Reservation");

    mock.advance_clock(4 * HOUR).unwrap();
    assert_eq!(
        fixed.jobs().await.unwrap_err().kind(),
        ErrorKind::Authentication
    );
    assert_eq!(slurm.job(id).await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(slurm.wait(id).await.unwrap().state, JobState::Timeout);
    let [nightly] = &slurm.reservations().await.unwrap()[..] else {
        panic!("only the daily reservation should be left");
    };
    assert!(nightly.start_time > mock.now());
    assert!(mock.advance_clock(Duration::MAX).is_err());
}

/// The error numbers are those of Slurm 26.05.5 on the default site.
#[tokio::test]
async fn what_slurm_refuses_is_refused() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let slurm = mock.client("physicist").await.unwrap();
    for (options, number) in [
        ("dependency=afterokk:1", 2038),
        ("dependency=afterok:", 2038),
        ("dependency=afterok:1,afterany:5?after:5", 2038),
        ("constraint=nosuch", 2029),
        ("constraint=ib|nosuch", 2029),
        ("constraint=ib partition=open", 2014),
        ("prefer=nosuch", 2133),
        ("nodelist=nosuch", 2018),
        ("nodelist=gpu01", 2004),
        ("exclude=head partition=open", 2014),
        ("ntasks=100 nodes=1", 2014),
        ("ntasks-per-node=100", 2014),
        ("mem-per-cpu=300G", 2014),
        ("time=10 time-min=20", 2124),
        ("reboot=", 2002),
    ] {
        let pairs = options
            .split(' ')
            .filter_map(|option| option.split_once('='));
        let spec = pairs.fold(job("true"), |spec, (name, value)| spec.option(name, value));
        let error = slurm.submit(spec).await.unwrap_err().to_string();
        assert!(
            error.contains(&format!("error {number}]")),
            "{options}: {error}"
        );
    }
}
