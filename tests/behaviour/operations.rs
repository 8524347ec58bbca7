//! What portals do to jobs: releasing, changing and explaining them.

use slurmrest::{
    Client,
    ErrorKind::{InvalidInput, NotFound, Permission, Rejected, Unsupported},
    model::{
        ApiVersion, ExitStatus, Job, JobId, JobSettings, JobState, Limit,
        Outlook::{NeedsAction, Never, Waiting},
        Steps, TimeSpan, Timestamp,
    },
};

use super::{
    FAR_FUTURE, Stage, UNKNOWN_JOB, assert_kind, assert_refused, client, confirm, deferred,
    eventually, is_before, only, send, sleeper, spec, task, version,
};

pub async fn a_held_job_is_released_and_fails(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let id = slurm.submit(spec("exit 3").hold()).await.unwrap();
    slurm.release_job(id).await.unwrap();
    site.let_exit(id, 3);
    let status = slurm
        .watcher()
        .interval(site.poll_interval())
        .wait(id)
        .await
        .unwrap();
    assert_eq!(
        (status.state, status.exit),
        (JobState::Failed, Some(ExitStatus::exited(3)))
    );

    let record = eventually(site, async || {
        let record = slurm
            .job_records(&[id], Steps::Include)
            .await
            .unwrap()
            .pop();
        record.filter(|record| record.state == JobState::Failed)
    });
    let record = record.await;
    assert_eq!(record.account.as_deref(), Some("physics"));
    assert_eq!(record.steps.unwrap()[0].id, "batch");
    // Up to v0.0.39 the database's route calls this a success, which the client must not repeat.
    let is_told = version(site).await >= ApiVersion::V40;
    assert_eq!(record.exit, is_told.then_some(ExitStatus::exited(3)));
    let naive = send(site, "physicist", &format!("GET slurmdb/job/{id}"), None)
        .await
        .json();
    assert_eq!(
        naive["jobs"][0]["exit_code"]["status"] == "SUCCESS",
        !is_told
    );
}

pub async fn a_job_is_changed(site: &impl Stage) {
    let (slurm, root) = (client(site, "chemist").await, client(site, "root").await);
    let id = slurm.submit(sleeper().hold()).await.unwrap();
    let shown = |format| format!("squeue -hj {id} -o {format}");
    let new = JobSettings::default;
    for (settings, number) in [
        (new().partition("nosuch"), 2000),
        (new().account("ops"), 2045),
        (new().qos("debug"), 2066),
    ] {
        assert_refused(slurm.change_job(id, &settings).await, Rejected, number);
    }
    let (sooner, throttle) = (new().nice(-5), new().array_throttle(2));
    assert_kind(slurm.change_job(id, &sooner).await, Permission);
    assert_kind(slurm.change_job(id, &throttle).await, InvalidInput);
    assert_kind(slurm.change_job(UNKNOWN_JOB, &sooner).await, NotFound);

    let renamed = slurm.change_job(id, &new().name("2026")).await;
    if is_before(&slurm, "23.02.4").await {
        assert_kind(renamed, Unsupported);
    } else {
        renamed.unwrap();
        confirm(site, &shown("%j"), "2026");
    }

    let moved = new().partition("steady").qos("long");
    slurm.change_job(id, &moved).await.unwrap();
    let job = only(&slurm, id).await;
    assert_eq!(
        (&*job.partition, job.qos.as_deref()),
        ("steady", Some("long"))
    );
    assert!(job.is_held());

    let favour = sooner.time_limit(Limit::Unlimited).partition("open");
    root.change_job(id, &favour).await.unwrap();
    confirm(site, &shown("%y,%l,%P"), "-5,UNLIMITED,open");
    assert_eq!(only(&slurm, id).await.nice, -5);
}

/// It has a task that has ended, two that run, and three that share a record.
pub async fn an_array_is_changed(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    let tasks = spec("[ $SLURM_ARRAY_TASK_ID = 0 ] || sleep 600").option("array", "0-5%2");
    let array = slurm.submit(tasks.partition("open")).await.unwrap();
    let shown = |states: &str, format: &str| {
        format!("squeue -hrj {array} -t {states} -o {format} | sort | xargs")
    };
    site.let_exit(task(array, 0), 0);
    site.let_start(task(array, 1));
    site.let_start(task(array, 2));
    confirm(site, &shown("R", "%K"), "1 2");

    let new = JobSettings::default;
    let limit = TimeSpan::from_mins(9);
    let shorter = new().time_limit(limit).comment("all").nice(9);
    slurm
        .change_job(array, &shorter.array_throttle(2))
        .await
        .unwrap();
    confirm(site, &shown("PD,R", "%l%k"), &["9:00all"; 5].join(" "));
    let records = unfinished(&slurm, array).await;
    assert_eq!(records.len(), 3);
    for job in records {
        let changed = (job.time_limit, job.comment.as_deref(), job.nice);
        assert_eq!(changed, (Some(Limit::At(limit)), Some("all"), 9));
    }

    let (running, moved) = (task(array, 2), new().partition("steady"));
    let longer = new().time_limit(TimeSpan::from_mins(20));
    assert_refused(slurm.change_job(running, &longer).await, Permission, 2002);
    assert_refused(slurm.change_job(running, &moved).await, Rejected, 2073);
    let comment = new().comment("one");
    slurm.change_job(running, &comment).await.unwrap();
    confirm(site, &shown("PD,R", "%K%k"), "1all 2one 3all 4all 5all");

    // As with scontrol, the running tasks refuse and the pending ones change.
    let error = slurm.change_job(array, &moved).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (Rejected, true),
        "{error}"
    );
    let partitions = "1open 2open 3steady 4steady 5steady";
    confirm(site, &shown("PD,R", "%K%P"), partitions);
    assert_eq!(only(&slurm, task(array, 4)).await.partition, "steady");

    let wider = new().array_throttle(3);
    slurm.change_job(array, &wider).await.unwrap();
    confirm(site, &shown("R", "%K"), "1 2 3");
    slurm.hold_job(array).await.unwrap();
    confirm(site, &shown("PD", "%r"), "JobHeldUser JobHeldUser");
}

async fn unfinished(slurm: &Client, array: JobId) -> Vec<Job> {
    let mut records = slurm.job(array).await.unwrap();
    records.retain(|job| !job.state.has_ended());
    records
}

pub async fn a_pending_job_tells_why(site: &impl Stage) {
    let (slurm, other) = (client(site, "student").await, client(site, "chemist").await);
    let failed = other.submit(spec("false").hold()).await.unwrap();
    let cancelled = other.submit(sleeper().hold()).await.unwrap();
    let too_wide = sleeper().cpus_per_task(5);
    let too_long = sleeper().qos("debug").option("time", 31);
    let paused = sleeper().partition("paused");
    let after = |id| sleeper().dependency(format!("afterok:{id}"));
    let four_cpus = "GrpTRES cpu=4 of the user's association with teaching";
    let half_hour = "MaxWall 00:30:00 of QOS debug";
    let mut cases = Vec::new();
    #[rustfmt::skip]
    let table = [
        (&slurm, too_wide, "AssocGrpCpuLimit", Never, four_cpus),
        (&slurm, too_long, "QOSMaxWallDurationPerJobLimit", Never, half_hour),
        (&other, sleeper().hold(), "JobHeldUser", NeedsAction, "held"),
        (&other, paused, "PartitionDown", NeedsAction, "partition is down"),
        (&other, deferred(), "BeginTime", Waiting, "start time"),
        (&other, after(failed), "DependencyNeverSatisfied", Never, "afterok"),
        (&other, after(cancelled), "DependencyNeverSatisfied", Never, "afterok"),
    ];
    for (owner, spec, code, outlook, words) in table {
        cases.push((owner.submit(spec).await.unwrap(), code, outlook, words));
    }
    other.cancel(cancelled).await.unwrap();
    other.release_job(failed).await.unwrap();
    site.let_exit(failed, 1);

    for (id, code, outlook, words) in cases {
        confirm(site, &format!("squeue -hj {id} -o %r"), code);
        let why = slurm.why(id).await.unwrap();
        assert_eq!(why.reason, Some(code.into()), "{why:?}");
        assert_eq!(why.outlook, Some(outlook), "{why:?}");
        assert!(why.explanation.contains(words), "{why:?}");
        if code == "BeginTime" {
            assert_eq!(why.expected_start_time, Timestamp::from_unix(FAR_FUTURE));
        } else if outlook == Never {
            assert_eq!(why.expected_start_time, None);
        }
        let bounds = why.limits.iter().map(|limit| &limit.bound);
        let bounds = Vec::from_iter(bounds.map(|bound| (&*bound.limit, bound.value)));
        match code {
            "AssocGrpCpuLimit" => assert_eq!(bounds, [("GrpTRES", 4)]),
            "QOSMaxWallDurationPerJobLimit" => assert_eq!(bounds, [("MaxWall", 30)]),
            _ => assert_eq!(bounds, []),
        }
    }
}
