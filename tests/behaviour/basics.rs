//! Listing a site, submitting to it, and who is let in.

use slurmrest::{
    ErrorKind,
    access::{Combination, Verdict},
    model::{AssociationFilter, Limit, Memory, TimeSpan},
};

use super::{
    Stage, assert_default_qos, assert_kind, builder, client, confirm, is_before, only, sleeper,
};

/// How a token ends that the site did not sign.
pub const FORGED_SIGNATURE: &str = ".AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

pub async fn the_site_is_listed(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    assert_eq!(
        slurm.info().await.unwrap().cluster.as_deref(),
        Some("alpha")
    );
    assert!(slurm.ping().await.unwrap()[0].responding);

    let partitions = slurm.partitions().await.unwrap();
    let gpu = partitions
        .iter()
        .find(|partition| partition.name == "gpu")
        .unwrap();
    assert_eq!(partitions.len(), 13);
    assert_eq!(gpu.allow_accounts, ["physics", "ops"]);
    assert_eq!(gpu.max_time, Limit::At(TimeSpan::from_mins(1440)));
    assert_eq!(
        (gpu.total_nodes, gpu.total_cpus, gpu.tres.gpus()),
        (3, 72, Some(8))
    );

    let nodes = slurm.nodes().await.unwrap();
    let node = nodes.iter().find(|node| node.name == "gpu02").unwrap();
    assert_eq!(
        (nodes.len(), node.cpus, node.memory.mib()),
        (7, 32, 512_000)
    );
    assert_eq!(node.gres.as_deref(), Some("gpu:a100:4"));

    let filter = AssociationFilter::default().user("chemist");
    let mut rows = slurm.associations_matching(filter).await.unwrap();
    rows.sort_by_key(|row| row.partition.clone());
    let lists = Vec::from_iter(rows.iter().map(|row| row.qos.join(",")));
    assert_eq!(lists, ["long,normal,preempt", "debug"]);

    let users = slurm.users().await.unwrap();
    let physicist = users.iter().find(|user| user.name == "physicist").unwrap();
    assert_eq!(physicist.default_account.as_deref(), Some("physics"));
    assert_eq!(physicist.coordinates, ["physics"]);
}

pub async fn access_follows_the_rules(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    let access = slurm.access().user("chemist").await.unwrap();
    let verdict = |partition| {
        access
            .check(Combination::default().partition(partition))
            .verdict
    };
    assert_eq!(verdict("batch"), Verdict::Allowed);
    assert_eq!(verdict("gpu"), Verdict::Rejected);
    // A listed account covers those below it only from 23.02.
    let is_covered = !is_before(&slurm, "23.02").await;
    assert_eq!(verdict("research") == Verdict::Allowed, is_covered);
    let submitted = slurm.submit(sleeper().partition("research").hold()).await;
    assert_eq!(submitted.is_ok(), is_covered);
}

pub async fn a_submission_gets_the_defaults(site: &impl Stage) {
    let slurm = client(site, "engineer").await;
    let spec = sleeper().name("plain").cpus_per_task(2).hold();
    let id = slurm.submit(spec).await.unwrap();
    let job = slurm.job(id).await.unwrap().remove(0);
    assert_eq!(
        (job.name.as_str(), job.user.as_deref()),
        ("plain", Some("engineer"))
    );
    assert_eq!(job.account.as_deref(), Some("ops"));
    assert_default_qos(&slurm, id, "preempt").await;
    assert_eq!(job.partition, "batch");
    assert_eq!(job.time_limit, Some(Limit::At(TimeSpan::from_mins(60))));
    assert_eq!(
        job.tres_requested.to_string(),
        "billing=2,cpu=2,mem=400M,node=1"
    );
    assert_eq!(job.reason.as_deref(), Some("JobHeldUser"));
    assert!(job.is_held() && slurm.jobs().await.unwrap().iter().any(|job| job.id == id));
    assert_kind(slurm.job(999_999).await, ErrorKind::NotFound);
}

pub async fn a_refused_submission_has_slurms_number(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    for (spec, number) in [
        (sleeper().partition("nosuch"), 2000),
        (sleeper().partition("rootonly"), 2002),
        (sleeper().partition("staff"), 2003),
        (sleeper().cpus_per_task(500), 2005),
        (sleeper().memory(Memory::from_mib(300_000)), 2014),
        (sleeper().account("ops"), 2045),
        (sleeper().option("licenses", "nosuch"), 2048),
        (sleeper().time_limit(TimeSpan::from_mins(9999)), 2051),
        (sleeper().qos("preempt"), 2066),
        (sleeper().partition("draining"), 2070),
        (sleeper().option("array", "0-20000"), 2081),
    ] {
        let error = slurm.submit(spec).await.unwrap_err();
        assert_eq!(error.slurm_number(), Some(number), "{error}");
        let kind = match number {
            2002 => ErrorKind::Permission,
            _ => ErrorKind::Rejected,
        };
        assert_eq!((error.kind(), error.may_have_applied()), (kind, false));
    }
    confirm(site, "squeue -ah", "");
}

pub async fn a_token_works_only_for_its_site_and_user(site: &impl Stage) {
    let own = site.token("physicist");
    let forged = format!("{}{FORGED_SIGNATURE}", own.rsplit_once('.').unwrap().0);
    let stranger = builder(site, forged).build().unwrap();
    let slurm = client(site, "physicist").await;
    for refused in [stranger, slurm.as_user("root")] {
        assert_kind(refused.partitions().await, ErrorKind::Authentication);
        assert_kind(refused.jobs().await, ErrorKind::Authentication);
        assert_kind(refused.qos().await, ErrorKind::Authentication);
    }
    let pretender = slurm.as_user("chemist");
    assert_kind(pretender.submit(sleeper()).await, ErrorKind::Authentication);
    confirm(site, "squeue -ah", "");

    let agent = client(site, "root").await.as_user("student");
    let id = agent.submit(sleeper().hold()).await.unwrap();
    confirm(
        site,
        &format!("squeue -hj {id} -o %u,%a"),
        "student,teaching",
    );
    assert_eq!(only(&agent, id).await.account.as_deref(), Some("teaching"));
}
