//! Changing jobs and explaining them, against `scontrol` and `squeue`.

use slurmrest::{
    ErrorKind,
    model::{
        JobId, JobSettings, Limit, Memory, MemoryPer, Outlook, TimeChange, TimeSpan, Timestamp,
    },
};

use super::{assert_kind, assert_none, if_supported, sbatch, submit::differences, task};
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
        found.extend((differences(&theirs, &ours).iter()).map(|it| format!("{words}: {it}")));
    }
    assert_none(&found);
    let renamed = slurm.change_job(ours, &new().name("2026")).await;
    if if_supported(!site.is_before("23.02.4"), renamed).is_some() {
        assert_eq!(site.sh(&format!("squeue -hj {ours} -o %j")), "2026");
    }

    let sooner = new().nice(-5);
    assert_kind(slurm.change_job(ours, &sooner).await, ErrorKind::Permission);
    let unknown = new().partition("nosuch");
    assert_kind(slurm.change_job(ours, &unknown).await, ErrorKind::Rejected);
    let throttle = new().array_throttle(2);
    assert_kind(
        slurm.change_job(ours, &throttle).await,
        ErrorKind::InvalidInput,
    );
    assert_kind(
        slurm.change_job(999_999, &sooner).await,
        ErrorKind::NotFound,
    );

    let favour = new()
        .nice(-5)
        .time_limit(Limit::Unlimited)
        .partition("open");
    root.change_job(other, &favour).await.unwrap();
    let shown = site.sh(&format!("squeue -hj {other} -o %y,%l,%P"));
    assert_eq!(shown, "-5,UNLIMITED,open");
    site.sh(&format!(
        "scontrol update JobId={other} AdminComment=watched"
    ));
    let job = slurm.job(other).await.unwrap().remove(0);
    assert_eq!(
        (job.nice, job.admin_comment.as_deref()),
        (-5, Some("watched"))
    );
    assert_eq!(
        job.group.as_deref(),
        (!site.is_before("22.05")).then_some("physicist")
    );
}

/// An array with a task that has ended, two that run, and three that share a record.
pub async fn arrays(site: &Site) {
    let slurm = site.client("chemist").await;
    let script = "'[ $SLURM_ARRAY_TASK_ID = 0 ] || sleep 600'";
    let array = sbatch(site, "chemist", &format!("--array=0-5%2 --wrap {script}"));
    let tasks = |states: &str, field: &str| {
        format!("squeue -hrj {array} -t {states} -o '{field}' | sort | xargs")
    };
    site.wait_for(&tasks("R", "%K"), "1 2");

    let new = JobSettings::default;
    let shorter = new().time_limit(TimeSpan::from_mins(9)).comment("all");
    slurm.change_job(array, &shorter).await.unwrap();
    assert_eq!(site.sh(&tasks("PD,R", "%l%k")), ["9:00all"; 5].join(" "));
    let longer = new().time_limit(TimeSpan::from_mins(20));
    let refused = slurm.change_job(task(array, 1), &longer).await;
    assert_kind(refused, ErrorKind::Permission);
    let one = new().comment("one");
    slurm.change_job(task(array, 2), &one).await.unwrap();
    assert_eq!(site.sh(&tasks("PD,R", "%K%k")), "1all 2one 3all 4all 5all");

    // As with scontrol, the running tasks refuse and the pending ones change.
    let error = (slurm.change_job(array, &new().partition("steady")).await).unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Rejected, true),
        "{error}"
    );
    assert_eq!(
        site.sh(&tasks("PD,R", "%K%P")),
        "1open 2open 3steady 4steady 5steady"
    );

    slurm
        .change_job(array, &new().array_throttle(3))
        .await
        .unwrap();
    site.wait_for(&tasks("R", "%K"), "1 2 3");
    slurm.hold_job(array).await.unwrap();
    assert_eq!(site.sh(&tasks("PD", "%r")), "JobHeldUser JobHeldUser");
}

pub async fn reasons(site: &Site) {
    let student = |arguments| {
        sbatch(
            site,
            "student",
            &format!("-p batch {arguments} --wrap 'sleep 600'"),
        )
    };
    let running = student("-c 3");
    site.wait_for(&format!("squeue -hj {running} -o %T"), "RUNNING");
    let failed = sbatch(site, "chemist", "--wrap false");
    let chemist = |arguments: &str| sbatch(site, "chemist", &format!("{arguments} --wrap true"));
    use Outlook::{NeedsAction, Never, Waiting};
    let cases: [(JobId, _, _, &str); _] = [
        (
            student("-c 2"),
            "AssocGrpCpuLimit",
            Waiting,
            "GrpTRES cpu=4 of the user's association with teaching",
        ),
        (
            student("-c 5"),
            "AssocGrpCpuLimit",
            Never,
            "GrpTRES cpu=4 of the user's association with teaching",
        ),
        (
            student("-q debug -t 31"),
            "QOSMaxWallDurationPerJobLimit",
            Never,
            "MaxWall 00:30:00 of QOS debug",
        ),
        (chemist("--hold"), "JobHeldUser", NeedsAction, "held"),
        (
            chemist("-p paused"),
            "PartitionDown",
            NeedsAction,
            "partition is down",
        ),
        (
            chemist("--begin=now+1day"),
            "BeginTime",
            Waiting,
            "start time",
        ),
        (
            chemist(&format!("-d afterok:{failed}")),
            "DependencyNeverSatisfied",
            Never,
            "afterok",
        ),
        (chemist("-c 8"), "Resources", Waiting, "next in line"),
    ];
    for (id, code, ..) in cases {
        site.wait_for(&format!("squeue -hj {id} -o %r"), code);
    }
    let next = cases[7].0;
    site.wait_for(&format!("squeue -hj {next} -o %Y"), "head");

    let slurm = site.client("student").await;
    for (id, code, outlook, words) in cases {
        let why = slurm.why(id).await.unwrap();
        assert_eq!(
            (why.reason.unwrap().as_str(), why.outlook),
            (code, Some(outlook))
        );
        assert!(why.explanation.contains(words), "{}", why.explanation);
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
    assert_eq!(slurm.why(running).await.unwrap().reason, None);
}
