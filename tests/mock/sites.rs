//! Describing a site.

use futures_util::TryStreamExt;
use serde_json::json;
use slurmrest::{
    ErrorKind,
    mock::{RELEASES, Site},
    model::{HistoryFilter, JobState, Limit, MemoryPer, TimeSpan, Timestamp},
};

use crate::{job, record, send, serve, submit, tiny};

#[tokio::test]
async fn what_is_described_is_read_back_on_every_release() {
    let site = Site::new("Tiny")
        .conf("Licenses=matlab:10")
        .nodes("n[1-2]", "CPUs=4 RealMemory=8G Gres=gpu:2")
        .partition(
            "main",
            "default=yes MaxTime=1-0 DefMemPerCPU=512 AllowQos=ALL",
        )
        .qos(
            "long",
            "MaxWall=7-0 MaxTRESPerUser=gres/gpu=2,mem=4G GraceTime=30",
        )
        .account("lab", "Description=\"the wet lab\" QOS+=long MaxJobs=3")
        .user("ada", "Account=lab")
        .job(
            "ada",
            "JobId=100 Gres=gpu:1 NumCPUs=2 Licenses=matlab:3 JobState=RUNNING",
        );
    for &release in RELEASES {
        let (_mock, slurm) = serve(site.clone(), release, "ada").await;
        let main = slurm.partitions().await.unwrap().remove(0);
        assert_eq!(
            main.tres.to_string(),
            "billing=8,cpu=8,gres/gpu=4,mem=16G,node=2"
        );
        assert_eq!(
            main.default_memory,
            Some(MemoryPer::Cpu("512M".parse().unwrap()))
        );
        assert!(main.allow_qos.is_empty());
        let long = slurm.qos().await.unwrap().remove(1);
        assert_eq!(
            long.limits.max_tres_per_user.to_string(),
            "gres/gpu=2,mem=4G"
        );
        assert_eq!(long.grace_time, TimeSpan::from_secs(30));
        assert_eq!(
            slurm.accounts().await.unwrap()[0].description,
            "the wet lab"
        );
        let rows = slurm.associations().await.unwrap();
        let ada = rows.iter().find(|row| row.user.as_deref() == Some("ada"));
        assert_eq!(ada.unwrap().qos, ["long", "normal"]);
        assert_eq!(ada.unwrap().limits.max_jobs, Limit::At(3));
        let node = slurm.nodes().await.unwrap().remove(0);
        assert_eq!(node.tres_allocated.to_string(), "cpu=2,gres/gpu=1,mem=1G");
        assert_eq!(slurm.job(100).await.unwrap()[0].state, JobState::Running);
        if release != "21.08" {
            assert_eq!(slurm.licenses().await.unwrap()[0].free, 7);
        }
    }
}

#[tokio::test]
async fn history_efficiency_and_usage_follow_from_the_jobs() {
    let site = tiny().account("lab", "").user("ada", "Account=lab");
    let site = site.job(
        "ada",
        "NumCPUs=4 Mem=8G ExitCode=0 RunTime=2:00:00 EndTime=now-1-0 TotalCPU=6:00:00 MaxRSS=2G",
    );
    let now = Timestamp::now();
    let ago = |hours: i64| Timestamp::from_unix(now.unix() - hours * 3600).unwrap();
    for &release in RELEASES {
        let (_mock, slurm) = serve(site.clone(), release, "ada").await;
        let since = |hours| HistoryFilter::default().since(ago(hours));
        for (filter, count) in [
            (since(25).user("ada").qos("normal"), 1),
            (since(48).state(JobState::Completed), 1),
            (since(23), 0),
        ] {
            let runs: Vec<_> = slurm.history(filter).try_collect().await.unwrap();
            assert_eq!(runs.len(), count, "{release}");
        }
        let total = slurm.efficiency(1).await.unwrap().total;
        assert_eq!(total.cpu_efficiency, Some(0.75));
        assert_eq!(total.memory_efficiency, Some(0.25));
        let usage = slurm.usage(ago(48)..now).await.unwrap();
        let row = usage
            .rows
            .iter()
            .find(|row| row.user.as_deref() == Some("ada"))
            .unwrap();
        assert_eq!(row.tres_seconds.cpus(), Some(8 * 3600));
    }
}

/// The lists and sums are those of `scontrol show` on Slurm 26.05.5.
#[tokio::test]
async fn a_node_that_is_named_twice_counts_once() {
    let site = Site::sample()
        .nodes("gpu[01-02],head", "Weight=2")
        .partition("overlap", "Nodes=cn[001-003],cn[001-004],cn002")
        .partition("mixed", "Nodes=head,gpu02,cn003,cn001,cn002")
        .partition("every", "Nodes=ALL")
        .reservation("described", "Nodes=cn003,cn001,cn002,cn001 Users=root");
    let (mock, slurm) = serve(site, "26.05", "root").await;
    let partitions = slurm.partitions().await.unwrap();
    for (name, expected) in [
        ("overlap", ("cn[001-004]", 4, 256)),
        ("mixed", ("cn[001-003],gpu02,head", 5, 232)),
        ("every", ("cn[001-004],gpu[01-02],head", 7, 328)),
    ] {
        let found = partitions.iter().find(|found| found.name == name).unwrap();
        assert_eq!(
            (&*found.nodes, found.total_nodes, found.total_cpus),
            expected
        );
    }
    let cn002 = slurm.nodes().await.unwrap().remove(1);
    assert_eq!(cn002.partitions, ["batch", "overlap", "mixed", "every"]);

    let body = json!({
        "name": "created", "node_list": ["cn003", "cn001", "cn002", "cn001"], "users": ["root"],
        "start_time": 4_000_000_000_u64, "duration": 60,
    });
    send(
        &mock,
        "root",
        "POST /slurm/v0.0.45/reservation",
        Some(&body),
    )
    .await;
    let reservations = slurm.reservations().await.unwrap();
    for name in ["described", "created"] {
        let found = reservations
            .iter()
            .find(|found| found.name == name)
            .unwrap();
        assert_eq!(found.nodes.as_deref(), Some("cn[001-003]"));
        assert_eq!((found.node_count, found.tres.cpus()), (3, Some(192)));
    }
}

#[tokio::test]
async fn a_lax_site_leaves_pending_what_a_strict_one_refuses() {
    let (_mock, slurm) = serve(
        Site::sample().conf("EnforcePartLimits=NO"),
        "24.11",
        "chemist",
    )
    .await;
    let too_long = job().time_limit(TimeSpan::from_mins(9999));
    let job = record(&slurm, submit(&slurm, too_long).await).await;
    assert_eq!(job.reason.as_deref(), Some("PartitionTimeLimit"));
}

fn without_accounting() -> Site {
    tiny().nodes("n1", "CPUs=2").without_accounting()
}

/// Most routes of v0.0.39 fail there, and it is the newest version of 23.02.
#[tokio::test]
async fn without_accounting_only_jobs_and_nodes_work_on_every_release() {
    for release in RELEASES {
        let (_mock, slurm) = serve(without_accounting(), release, "anyone").await;
        let id = submit(&slurm, job().hold()).await;
        assert_eq!(slurm.jobs().await.unwrap()[0].id, id, "{release}");
        assert_eq!(record(&slurm, id).await.account, None, "{release}");
        let error = slurm.qos().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{release}");
        assert_eq!(slurm.nodes().await.unwrap()[0].name, "n1", "{release}");
        slurm.cancel(id).await.unwrap();
        let status = slurm.watcher().wait(id).await.unwrap();
        assert_eq!(status.state, JobState::Cancelled, "{release}");
    }
}

#[tokio::test]
async fn what_only_v0_0_39_can_do_names_the_missing_database() {
    let (_mock, slurm) = serve(without_accounting(), "23.02", "root").await;
    let drained = slurm.drain_nodes(&"n1".parse().unwrap(), "fan").await;
    let error = drained.unwrap_err().to_string();
    assert!(error.contains("the site has none"), "{error}");

    let elsewhere = job().option("partition", "none");
    let error = (slurm.submit(elsewhere.option("overcommit", "")).await).unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Rejected, false),
        "{error}"
    );
}

#[tokio::test]
async fn without_accounting_no_signal_is_sent_that_would_be_denied() {
    let (mock, owner) = serve(without_accounting(), "24.11", "ada").await;
    let id = submit(&owner, job().hold()).await;

    let stranger = mock.client("eve").await.unwrap();
    let error = stranger.cancel(id).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission, "{error}");
    assert!(mock.requests().iter().all(|sent| sent.method != "DELETE"));
    owner.cancel(id).await.unwrap();
    assert_eq!(record(&owner, id).await.state, JobState::Cancelled);
}

#[tokio::test]
async fn a_mistake_is_named_at_the_start() {
    let sample = Site::sample;
    for (site, cause) in [
        (
            sample().partition("p", "MaxTim=1"),
            "partition \"p\": the mock has no setting MaxTim; it has Nodes,",
        ),
        (
            sample().partition("p", "MaxTime=soon"),
            "MaxTime: \"soon\" is not a length of time",
        ),
        (sample().partition("p", "Hidden"), "expected Key=value"),
        (
            sample().partition("p", "State=SIDEWAYS"),
            "\"SIDEWAYS\" is not one of Slurm's words",
        ),
        (sample().partition("p", "Nodes=n[0-99999999]"), "no node n0"),
        (sample().partition(" ", ""), "it needs a name"),
        (sample().nodes("n[0-99999999]", ""), "100000 nodes at most"),
        (
            sample().account("a", "Description='open"),
            "expected Key=value",
        ),
        (
            sample().account("a", "Parent=nosuch"),
            "there is no account nosuch",
        ),
        (
            sample().account("science", "Parent=physics"),
            "cannot be the parent",
        ),
        (sample().account("a", "QOS=nosuch"), "no QOS nosuch"),
        (
            sample().user("u", "Account=nosuch"),
            "there is no account nosuch",
        ),
        (sample().user("u", "MaxJobs=1"), "without an Account"),
        (
            sample().job("student", "Partition=gpu"),
            "(of student): the site refuses it: Invalid account",
        ),
    ] {
        let error = site.start("24.11").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(cause), "{error}");
    }
    let error = sample().start("20.11").await.unwrap_err();
    assert!(
        error.to_string().contains("it can be 21.08, 22.05"),
        "{error}"
    );
}
