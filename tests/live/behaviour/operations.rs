//! The scenarios of the [suite](super::suite) about what portals and operators do.

use slurmrest::{
    Client, ErrorKind,
    model::{
        AssociationFilter, AssociationKey, AssociationSettings, Hostlist, Job, JobFilter, JobId,
        JobSettings, JobState, Limit, Outlook, PendingReason, Release, ReservationFlag,
        ReservationSettings, TimeSpan, Timestamp, TresChange,
    },
};

use super::suite::{Stage, client, eventually, release, sleeper};

pub async fn a_job_is_changed(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    let array = sleeper().option("array", "0-3%1").partition("open");
    let array = slurm.submit(array).await.unwrap();
    let first = format!("{array}_0").parse().unwrap();
    site.let_start(first);
    eventually(async || (only(&slurm, first).await.state == JobState::Running).then_some(())).await;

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

pub async fn only_an_administrator_lifts_an_administrators_hold(site: &impl Stage) {
    let (owner, root) = (client(site, "chemist").await, client(site, "root").await);
    let id = owner
        .submit(sleeper().option("begin", "now+1day"))
        .await
        .unwrap();
    root.hold_job(id).await.unwrap();
    let reason = only(&owner, id).await.pending_reason();
    assert_eq!(reason, Some(PendingReason::HeldByAdmin));
    let refusal = owner.release_job(id).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Permission, "{refusal}");
    root.release_job(id).await.unwrap();
    assert!(!only(&owner, id).await.is_held());
}

pub async fn a_pending_job_tells_why(site: &impl Stage) {
    let slurm = client(site, "student").await;
    let begin = Timestamp::parse_future("now+1day").unwrap();
    let later = sleeper().option("begin", format!("uts{}", begin.unix()));
    let awaited = slurm.submit(sleeper().hold()).await.unwrap();
    let dependent = sleeper().option("dependency", format!("afterok:{awaited}"));
    let mut cases = Vec::new();
    for (spec, code, outlook) in [
        (later, "BeginTime", Outlook::Waiting),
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
        let why = eventually(has_code).await;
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

pub async fn jobs_are_cancelled_by_filter(site: &impl Stage) {
    let slurm = client(site, "engineer").await;
    let kept = slurm.submit(sleeper().name("kept").hold()).await.unwrap();
    let sweep = sleeper().name("sweep").hold();
    let one = slurm.submit(sweep.clone()).await.unwrap();
    let array = slurm.submit(sweep.option("array", "0-3")).await.unwrap();
    let filter = || JobFilter::default().user("engineer").name("sweep");
    for expected in [vec![one, array], Vec::new()] {
        let cancelled = slurm.cancel_matching(filter()).await.unwrap();
        assert_eq!(cancelled.into_result().unwrap(), expected);
    }
    assert_eq!(only(&slurm, one).await.state, JobState::Cancelled);
    assert_eq!(only(&slurm, kept).await.state, JobState::Pending);
}

pub async fn a_node_is_drained_and_resumed(site: &impl Stage) {
    let root = client(site, "root").await;
    let nodes: Hostlist = "nosuch,gpu02".parse().unwrap();
    let drained = root.drain_nodes(&nodes, "fan").await;
    if release(&root).await < Release::new(23, 2) {
        return assert_eq!(drained.unwrap_err().kind(), ErrorKind::Unsupported);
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
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Permission);
    assert_eq!(
        root.resume_nodes(&nodes).await.unwrap().succeeded,
        ["gpu02"]
    );
    assert_eq!(node().await.unwrap().reason, None);
    let again = root.resume_nodes(&"head".parse().unwrap()).await.unwrap();
    assert_eq!(again.into_result().unwrap_err().kind(), ErrorKind::Rejected);
}

pub async fn a_reservation_is_made_changed_and_removed(site: &impl Stage) {
    let root = client(site, "root").await;
    let start = Timestamp::parse_future("now+3days").unwrap();
    let new = ReservationSettings::default;
    let course = new().start_time(start).duration(TimeSpan::from_mins(60));
    let course = course.nodes("head".parse().unwrap()).accounts(["teaching"]);
    let created = root.create_reservation("course", &course).await;
    if release(&root).await < Release::new(25, 5) {
        return assert_eq!(created.unwrap_err().kind(), ErrorKind::Unsupported);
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

pub async fn a_balance_has_its_limit(site: &impl Stage) {
    let root = client(site, "root").await;
    let filter = || AssociationFilter::default().user("chemist");
    if let Err(error) = root.shares().await {
        assert_eq!(
            root.balances(filter()).await.unwrap_err().kind(),
            error.kind()
        );
        return assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    let limit = TresChange::default().set("cpu", 9_000_000);
    let settings = AssociationSettings::default().grp_tres_mins(limit);
    for account in ["science", "ops"] {
        let key = AssociationKey::account(account);
        root.change_association(&key, &settings).await.unwrap();
    }
    let has_rows = async || {
        root.balances(filter())
            .await
            .ok()
            .filter(|it| !it.rows.is_empty())
    };
    let balances = eventually(has_rows).await;
    let rows = balances.rows.iter();
    let rows = rows.map(|it| {
        (
            &*it.account,
            it.user.clone(),
            &*it.resource,
            it.limit_minutes,
        )
    });
    assert_eq!(Vec::from_iter(rows), [("science", None, "cpu", 9_000_000)]);
}

async fn only(slurm: &Client, id: JobId) -> Job {
    slurm.job(id).await.unwrap().remove(0)
}
