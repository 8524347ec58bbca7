//! Advancing the mock's clock.

use std::time::Duration;

use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    mock::{RELEASES, Site},
    model::{Job, JobSpec, JobState, Timestamp},
};

use crate::{HOUR, job, record, serve, submit, tiny};

#[tokio::test]
async fn a_job_times_out_at_its_limit_and_takes_its_dependent_along() {
    for &release in RELEASES {
        let (mock, slurm) = serve(tiny(), release, "ada").await;
        let parent = submit(&slurm, job().time_limit("2:00:00")).await;
        let child = || job().dependency(format!("afterok:{parent}"));
        let kept = submit(&slurm, child()).await;
        let killed = child().option("kill-on-invalid-dep", "yes");
        let killed = submit(&slurm, killed).await;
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
    let (mock, slurm) = serve(tiny().advance_jobs_every(HOUR), "26.05", "ada").await;
    let array = submit(&slurm, job().array("1-6%2")).await;
    let last = JobSpec::command("exit 3 # on purpose");
    let last = submit(&slurm, last.dependency(format!("afterok:{array}"))).await;
    let begin = Timestamp::from_unix(mock.now().unix() + 86_400).unwrap();
    let deferred = submit(&slurm, job().begin(begin)).await;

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
    let (mock, slurm) = serve(site, "26.05", "ada").await;
    let token = TokenSource::fixed(mock.token("ada", HOUR));
    let fixed = Client::builder(mock.url()).token(token).connect();
    let fixed = fixed.await.unwrap();
    let id = submit(&slurm, job().option("reservation", "course")).await;
    assert_eq!(record(&fixed, id).await.reason.unwrap(), "Reservation");

    mock.advance_clock(4 * HOUR).unwrap();
    let refusal = fixed.jobs().await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Authentication);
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
    let (_mock, slurm) = serve(Site::sample(), "26.05", "physicist").await;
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
        let spec = pairs.fold(job(), |spec, (name, value)| spec.option(name, value));
        let error = slurm.submit(spec).await.unwrap_err().to_string();
        assert!(
            error.contains(&format!("error {number}]")),
            "{options}: {error}"
        );
    }
}
