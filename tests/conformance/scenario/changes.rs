//! Changing jobs and explaining them, against `scontrol` and `squeue`.

use slurmrest::model::{JobSettings, Memory, MemoryPer, Outlook, TimeChange, TimeSpan, Timestamp};

use super::{assert_none, sbatch, submit::differences};
use crate::site::Site;

/// Two jobs are alike. scontrol changes one and the client the other, and they must stay alike.
pub async fn settings(site: &Site) {
    let (slurm, root) = (site.client("physicist").await, site.client("root").await);
    let arguments = "--hold -p batch -o log -c 2 --mem=300 --no-requeue --comment=old --wrap true";
    let [theirs, ours, other] = [(); 3].map(|()| sbatch(site, "physicist", arguments));
    let new = JobSettings::default;
    let begin = Timestamp::from_unix(4_000_000_000).unwrap();
    // Some releases replace the time limit together with the QOS, and the client must not.
    let replaces_limit = !site.is_before("25.05.6") && site.is_before("25.11.5");
    let same_limit = if replaces_limit { " TimeLimit=36" } else { "" };
    let mut found = Vec::new();
    for (words, settings) in [
        ("TimeLimit=7", new().time_limit(TimeSpan::from_secs(390))),
        (
            "TimeLimit=+30",
            new().time_limit("+30".parse::<TimeChange>().unwrap()),
        ),
        (
            "TimeLimit=-1",
            new().time_limit("-1".parse::<TimeChange>().unwrap()),
        ),
        ("Comment='x, y'", new().comment("x, y")),
        ("Comment=", new().comment("")),
        ("Nice=30", new().nice(30)),
        (
            "MinMemoryCPU=70",
            new().memory(MemoryPer::Cpu(Memory::from_mib(70))),
        ),
        (
            "MinMemoryNode=400",
            new().memory(MemoryPer::Node(Memory::from_mib(400))),
        ),
        ("NumNodes=2-2", new().node_count(2)),
        ("NumNodes=1-1", new().node_count(1)),
        ("StartTime=uts4000000000", new().begin(begin)),
        (&format!("QOS=long{same_limit}"), new().qos("long")),
        (
            &format!("Account=teaching QOS=debug Partition=debug{same_limit}"),
            new().account("teaching").qos("debug").partition("debug"),
        ),
        (
            &format!("Dependency=afterok:{other}"),
            new().dependency(format!("afterok:{other}")),
        ),
        ("Dependency=", new().dependency("")),
    ] {
        site.sh(&format!("scontrol update JobId={theirs} {words}"));
        root.change_job(ours, &settings).await.unwrap();
        let [theirs, ours] = [theirs, ours].map(|id| site.show(&format!("job {id}")).remove(0));
        found.extend(
            (differences(&theirs, &ours).iter()).map(|difference| format!("{words}: {difference}")),
        );
    }
    assert_none(&found);

    site.sh(&format!(
        "scontrol update JobId={other} AdminComment=watched"
    ));
    let job = slurm.job(other).await.unwrap().remove(0);
    assert_eq!(job.admin_comment.as_deref(), Some("watched"));
    assert_eq!(
        job.group.as_deref(),
        (!site.is_before("22.05")).then_some("physicist")
    );
}

/// The mock has no limits on running jobs, and plans no start for the job that is next in line.
pub async fn waiting_for_others(site: &Site) {
    let student = |cpus| {
        sbatch(
            site,
            "student",
            &format!("-p batch -c {cpus} --wrap 'sleep 600'"),
        )
    };
    let running = student(3);
    site.wait_for(&format!("squeue -hj {running} -o %T"), "RUNNING");
    let (limited, next) = (student(2), sbatch(site, "chemist", "-c 8 --wrap true"));
    site.wait_for(&format!("squeue -hj {limited} -o %r"), "AssocGrpCpuLimit");
    site.wait_for(&format!("squeue -hj {next} -o %r,%Y"), "Resources,head");

    let slurm = site.client("student").await;
    assert_eq!(slurm.why(running).await.unwrap().reason, None);
    let four_cpus = "GrpTRES cpu=4 of the user's association with teaching";
    for (id, code, words) in [
        (limited, "AssocGrpCpuLimit", four_cpus),
        (next, "Resources", "next in line"),
    ] {
        let why = slurm.why(id).await.unwrap();
        assert_eq!(why.reason, Some(code.into()));
        assert_eq!(why.outlook, Some(Outlook::Waiting));
        assert!(why.explanation.contains(words), "{why:?}");
    }
    let start = slurm.why(next).await.unwrap().expected_start_time.unwrap();
    assert_eq!(
        start.unix().to_string(),
        site.sh(&format!("squeue -hj {next} -o %S"))
    );
    let planned = slurm.job(next).await.unwrap().remove(0).planned_nodes;
    assert_eq!(
        planned.as_deref(),
        (!site.is_before("23.02")).then_some("head")
    );
    let mut watch = slurm.watcher().watch(next);
    watch.next_event().await;
    assert_eq!(watch.status().unwrap().reason.as_deref(), Some("Resources"));
}
