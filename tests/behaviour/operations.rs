//! What portals and operators do to jobs, nodes and reservations.

use slurmrest::{
    ErrorKind,
    model::{
        ApiVersion, ExitStatus, Hostlist, JobSettings, JobState, Limit, Outlook, ReservationFlag,
        ReservationSettings, Steps, TimeSpan, Timestamp,
    },
};

use super::{
    FAR_FUTURE, Stage, assert_kind, client, confirm, deferred, eventually, is_before, only, send,
    sleeper, spec, version,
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
        record.filter(|it| it.state == JobState::Failed)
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
    let slurm = client(site, "chemist").await;
    let array = sleeper().option("array", "0-3%1").partition("open");
    let array = slurm.submit(array).await.unwrap();
    let first = format!("{array}_0").parse().unwrap();
    site.let_start(first);
    eventually(site, async || {
        (only(&slurm, first).await.state == JobState::Running).then_some(())
    })
    .await;

    let new = JobSettings::default;
    let limit = TimeSpan::from_mins(3);
    let settings = new().time_limit(limit).comment("short").nice(9);
    slurm
        .change_job(array, &settings.array_throttle(1))
        .await
        .unwrap();
    let records = slurm.job(array).await.unwrap();
    assert_eq!(records.len(), 2);
    for job in records {
        let changed = (job.time_limit, job.comment.as_deref(), job.nice);
        assert_eq!(changed, (Some(Limit::At(limit)), Some("short"), 9));
    }

    for (id, settings, number) in [
        (first, new().time_limit(TimeSpan::from_mins(4)), 2002),
        (first, new().partition("steady"), 2073),
    ] {
        let error = slurm.change_job(id, &settings).await.unwrap_err();
        assert_eq!(error.slurm_number(), Some(number), "{error}");
    }
    slurm.cancel(array).await.unwrap();

    let held = slurm.submit(sleeper().hold()).await.unwrap();
    for (settings, number) in [
        (new().partition("nosuch"), 2000),
        (new().account("ops"), 2045),
        (new().qos("debug"), 2066),
    ] {
        let error = slurm.change_job(held, &settings).await.unwrap_err();
        assert_eq!(error.slurm_number(), Some(number), "{error}");
    }
    let moved = new().partition("steady").qos("long");
    slurm.change_job(held, &moved).await.unwrap();
    let job = only(&slurm, held).await;
    assert_eq!(
        (&*job.partition, job.qos.as_deref()),
        ("steady", Some("long"))
    );
    assert!(job.is_held());
}

pub async fn a_pending_job_tells_why(site: &impl Stage) {
    let slurm = client(site, "student").await;
    let begin = Timestamp::from_unix(FAR_FUTURE).unwrap();
    let awaited = slurm.submit(sleeper().hold()).await.unwrap();
    let dependent = sleeper().option("dependency", format!("afterok:{awaited}"));
    let mut cases = Vec::new();
    for (spec, code, outlook) in [
        (deferred(), "BeginTime", Outlook::Waiting),
        (
            sleeper().cpus_per_task(5),
            "AssocGrpCpuLimit",
            Outlook::Never,
        ),
        (dependent, "DependencyNeverSatisfied", Outlook::Never),
    ] {
        cases.push((slurm.submit(spec).await.unwrap(), code, outlook));
    }
    slurm.cancel(awaited).await.unwrap();
    for (id, code, outlook) in cases {
        let has_code = async || {
            slurm
                .why(id)
                .await
                .ok()
                .filter(|it| it.reason == Some(code.into()))
        };
        let why = eventually(site, has_code).await;
        assert_eq!(why.outlook, Some(outlook), "{why:?}");
        assert_eq!(
            why.expected_start_time,
            (code == "BeginTime").then_some(begin)
        );
        let limits = Vec::from_iter(
            why.limits
                .iter()
                .map(|it| (&*it.bound.limit, it.bound.value)),
        );
        assert_eq!(
            limits,
            Vec::from_iter(code.starts_with("Assoc").then_some(("GrpTRES", 4)))
        );
    }
}

pub async fn a_node_is_drained_and_resumed(site: &impl Stage) {
    let root = client(site, "root").await;
    let nodes: Hostlist = "nosuch,gpu02".parse().unwrap();
    let drained = root.drain_nodes(&nodes, "fan").await;
    if is_before(&root, "23.02").await {
        return assert_kind(drained, ErrorKind::Unsupported);
    }
    let drained = drained.unwrap();
    assert_eq!(drained.succeeded, ["gpu02"]);
    assert_eq!(drained.failed[0].1.kind(), ErrorKind::NotFound);
    let node = async || {
        root.nodes()
            .await
            .unwrap()
            .into_iter()
            .find(|it| it.name == "gpu02")
    };
    let out = node().await.unwrap();
    assert!(out.is_drained() && !out.is_usable());
    assert_eq!(
        (out.reason.as_deref(), out.reason_user.as_deref()),
        (Some("fan"), Some("root"))
    );
    assert_eq!((out.gpus, out.allocated_gpus), (4, 0));

    let nodes = "gpu02".parse().unwrap();
    let refusal = client(site, "chemist").await.resume_nodes(&nodes).await;
    assert_kind(refusal, ErrorKind::Permission);
    assert_eq!(
        root.resume_nodes(&nodes).await.unwrap().succeeded,
        ["gpu02"]
    );
    assert_eq!(node().await.unwrap().reason, None);
    let again = root.resume_nodes(&"head".parse().unwrap()).await.unwrap();
    assert_kind(again.into_result(), ErrorKind::Rejected);
}

pub async fn a_reservation_is_made_changed_and_removed(site: &impl Stage) {
    let root = client(site, "root").await;
    let start = Timestamp::from_unix(FAR_FUTURE).unwrap();
    let new = ReservationSettings::default;
    let course = new().start_time(start).duration(TimeSpan::from_mins(60));
    let course = course.nodes("head".parse().unwrap()).accounts(["teaching"]);
    let created = root.create_reservation("course", &course).await;
    if is_before(&root, "25.05").await {
        return assert_kind(created, ErrorKind::Unsupported);
    }
    created.unwrap();
    let overlap = root.create_reservation("other", &course).await.unwrap_err();
    assert_eq!(overlap.slurm_number(), Some(2058), "{overlap}");

    let longer = new()
        .duration(TimeSpan::from_mins(90))
        .flag(ReservationFlag::Flex);
    root.change_reservation("course", &longer).await.unwrap();
    let find = async || {
        root.reservations()
            .await
            .unwrap()
            .into_iter()
            .find(|it| it.name == "course")
    };
    let mut found = find().await.unwrap();
    found.flags.sort();
    assert_eq!(
        (found.start_time, found.end_time.since(start).as_mins()),
        (start, 90)
    );
    assert_eq!(
        (found.nodes.as_deref(), &*found.accounts[0]),
        (Some("head"), "teaching")
    );
    assert_eq!(
        found.flags,
        [ReservationFlag::SpecificNodes, ReservationFlag::Flex]
    );

    let student = client(site, "student").await;
    let job = student
        .submit(sleeper().option("reservation", "course"))
        .await
        .unwrap();
    let busy = root.remove_reservation("course").await.unwrap_err();
    assert_eq!(busy.slurm_number(), Some(2055), "{busy}");
    student.cancel(job).await.unwrap();
    root.remove_reservation("course").await.unwrap();
    assert_eq!(find().await, None);
}
