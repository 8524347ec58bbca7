//! GPUs, node states and reservations, against `scontrol` and `sinfo`.

use slurmrest::{
    Client,
    ErrorKind::Rejected,
    model::{
        Hostlist, Limit, Node, ReservationFlag, ReservationSettings, TimeChange, TimeSpan,
        Timestamp,
    },
};

use super::{assert_kind, assert_none, if_supported, sbatch, submit::differences};
use crate::site::Site;

pub async fn gpus(site: &Site) {
    let slurm = site.client("physicist").await;
    let running = sbatch(
        site,
        "physicist",
        "--gpus=3 --wckey=vision --wrap 'sleep 600'",
    );
    site.wait_for(&format!("squeue -hj {running} -o %T"), "RUNNING");
    let shown = site.sh(&format!(
        "scontrol -d show job {running} | grep -o ' GRES=.*'"
    ));
    let job = slurm.job(running).await.unwrap().remove(0);
    assert_eq!(job.gres_allocated, shown.trim()[5..].parse().unwrap());
    assert_eq!(job.gres_allocated.to_string(), "gpu:t4:2,gpu:v100:1");
    assert_eq!(
        (job.gres_requested.to_string(), job.gpus()),
        ("gpu:3".into(), 3)
    );
    assert_eq!(job.wckey.as_deref(), Some("vision"));

    for (arguments, total) in [
        ("-N2 --gres=gpu:a100:3", "gpu:a100:6"),
        ("-n3 --gpus-per-task=2", "gpu:6"),
        ("--gpus-per-node=1", "gpu:1"),
    ] {
        let id = sbatch(
            site,
            "physicist",
            &format!("-p cards -H {arguments} --wrap true"),
        );
        let mut listed = slurm.jobs().await.unwrap();
        assert_eq!(
            listed
                .iter()
                .find(|job| job.id == running)
                .unwrap()
                .gres_allocated,
            job.gres_allocated
        );
        let pending = listed.pop().unwrap();
        assert_eq!(
            (pending.id, pending.gres_requested.to_string()),
            (id, total.into())
        );
        assert!(pending.gres_allocated.is_empty());
    }

    site.sh("scontrol update NodeName=head State=DRAIN Reason=test");
    // Nothing has listed the nodes since the job started, so the controller's counts are stale.
    let named = slurm
        .nodes_named(&"head,nosuch,card2".parse().unwrap())
        .await;
    let named = named.unwrap();
    let nodes = slurm.nodes().await.unwrap();
    let head = nodes.iter().find(|node| node.name == "head").unwrap();
    assert_eq!((head.gpus, head.allocated_gpus), (3, 3));
    let in_use = |node: &Node| {
        (
            node.name.clone(),
            node.tres_allocated.clone(),
            node.partitions.clone(),
        )
    };
    let listed = nodes
        .iter()
        .filter(|node| ["card2", "head"].contains(&&*node.name));
    let mut listed = Vec::from_iter(listed.map(in_use));
    listed.sort_by(|one, other| one.0.cmp(&other.0));
    assert_eq!(Vec::from_iter(named.iter().map(in_use)), listed);
    let used = site.sh("sinfo -hn head -p open -O GresUsed:100");
    assert_eq!(head.gres_allocated, used.parse().unwrap());
    let draining = nodes.iter().filter(|node| node.is_draining());
    assert_eq!(
        Vec::from_iter(draining.map(|node| node.name.as_str())).join(" "),
        site.sh("sinfo -hN -t draining -o %N | sort -u | xargs")
    );
    let summaries = slurm.partition_summaries().await.unwrap();
    let ours =
        (summaries.iter()).map(|row| format!("{} {} {}", row.partition, row.nodes, row.cpus));
    assert_eq!(
        Vec::from_iter(ours).join("\n"),
        site.sh("sinfo -ah -o '%R %F %C'")
    );
    let batch = summaries
        .iter()
        .find(|row| row.partition == "batch")
        .unwrap();
    let drained = site.sh("sinfo -hN -p batch -t drained | wc -l");
    assert_eq!((batch.draining, batch.drained.to_string()), (1, drained));
    assert_eq!(batch.gpus.to_string(), "3/0/0/3");
    site.sh("scontrol update NodeName=head State=RESUME");
}

/// What sinfo, scontrol and sacctmgr tell of the site, beside its records.
async fn look_ups(site: &Site) {
    let slurm = site.client("chemist").await;
    let visible = slurm.visible_partitions().await;
    if let Some(visible) = if_supported(!site.is_before("23.11"), visible) {
        let names = Vec::from_iter(visible.into_iter().map(|partition| partition.name));
        assert_eq!(names.join("\n"), site.sh_as("chemist", "sinfo -ho %R"));
    }
    let configuration = slurm.configuration().await;
    if let Some(configuration) = if_supported(!site.is_before("26.05"), configuration) {
        let size = site.sh("scontrol show config | awk '/^MaxArraySize/ {print $3}'");
        assert_eq!(configuration["MaxArraySize"], size);
    }
    let resources = slurm.tracked_resources().await.unwrap();
    let gpu = resources
        .iter()
        .find(|resource| resource.name == "gres/gpu");
    assert_eq!(
        gpu.unwrap().id.to_string(),
        site.sh("sacctmgr -nP show tres format=name,id | sed -n 's/^gpu|//p'")
    );
    let root = site.client("root").await;
    assert_eq!(
        root.admin_level("root").await.unwrap().unwrap().as_str(),
        site.sh("sacctmgr -nP show user root format=admin")
    );
    assert_eq!(root.admin_level("nosuch").await.unwrap(), None);
}

/// The site has no programs to save power, so releases refuse this or only mark the node.
async fn power(site: &Site, root: &Client) {
    let node = "gpu02".parse().unwrap();
    let state = |node: &str| site.sh(&format!("sinfo -hn {node} -p gpu -O StateComplete:60"));
    for change in ["POWER_DOWN", "POWER_UP"] {
        let update = format!("scontrol update NodeName=gpu01 State={change}");
        let is_taken =
            site.sh(&format!("{update} >/dev/null 2>&1 && echo yes || echo no")) == "yes";
        let ours = match change {
            "POWER_DOWN" => root.power_down_nodes(&node).await,
            _ => root.power_up_nodes(&node).await,
        };
        assert_eq!(
            ours.is_ok_and(|outcomes| outcomes.failed.is_empty()),
            is_taken
        );
        let [ours, theirs] =
            ["gpu02", "gpu01"].map(|node| state(node).replace("+not_responding", ""));
        assert_eq!(ours, theirs);
    }
}

pub async fn states(site: &Site) {
    look_ups(site).await;
    let root = site.client("root").await;
    let hosts = |list: &str| list.parse::<Hostlist>().unwrap();
    site.sh("scontrol update NodeName=cn[001-003] Weight=7 Comment=kept");
    let drained = root.drain_nodes(&hosts("cn[001-002]"), "bad DIMM").await;
    let Some(drained) = if_supported(!site.is_before("23.02"), drained) else {
        return;
    };
    assert_eq!(drained.into_result().unwrap(), ["cn001", "cn002"]);
    site.sh("scontrol update NodeName=cn003 State=DRAIN Reason='bad DIMM'");
    let show = |node: &str| {
        let mut row = site.show(&format!("node {node}")).remove(0);
        row.0
            .retain(|key, _| !key.starts_with("Node") && key != "LastBusyTime");
        // The reason ends in who gave it, and when.
        row.0
            .entry("Reason".into())
            .and_modify(|reason| reason.truncate(reason.find('@').unwrap()));
        row
    };
    assert_none(&differences(&show("cn003"), &show("cn001")));

    site.sh("scontrol update NodeName=head State=DRAIN Reason=again");
    let all = root.resume_nodes(&hosts("ALL")).await;
    assert_eq!(all.unwrap().into_result().unwrap(), ["ALL"]);
    assert_eq!(site.sh("sinfo -ah --list-reasons"), "");
    site.sh("scontrol update NodeName=cn[001-004],gpu[01-02],card[1-2] State=DOWN Reason=listed");
    power(site, &root).await;
    site.wait_for("sinfo -hn head -p open -o '%T %E'", "idle none");
}

/// scontrol makes and changes one reservation, and the client another. They must stay alike.
pub async fn reservations(site: &Site) {
    use ReservationFlag::{Daily, IgnoreJobs, Maintenance, Overlap};

    let root = site.client("root").await;
    let new = ReservationSettings::default;
    let time = |seconds| Timestamp::from_unix(seconds).unwrap();
    let usual = || {
        let start = new().start_time(time(4_000_000_000));
        start
            .duration(TimeSpan::from_mins(90))
            .users(["chemist", "student"])
    };
    let first = usual()
        .nodes("cn[001-002]".parse().unwrap())
        .licenses(["matlab:2"]);
    let first = first.flag(Overlap).flag(IgnoreJobs);
    let created = root.create_reservation("ours", &first).await;
    if if_supported(!site.is_before("25.05"), created).is_none() {
        return;
    }
    let words = "StartTime=uts4000000000 Duration=90 Users=chemist,student";
    site.sh(&format!(
        "scontrol create reservation ReservationName=theirs {words} Nodes=cn[001-002] \
         Licenses=matlab:2 Flags=OVERLAP,IGNORE_JOBS"
    ));
    let mut found = reservation_differences(site, "create");
    for (words, settings) in [
        ("Duration=120", new().duration(TimeSpan::from_mins(120))),
        (
            "Duration+=45",
            new().duration(TimeChange::Add(TimeSpan::from_mins(45))),
        ),
        ("Flags=purge_comp=15", new().flag("purge_comp=15".into())),
        (
            "StartTime=uts4000003600",
            new().start_time(time(4_000_003_600)),
        ),
        ("EndTime=uts4000020000", new().end_time(time(4_000_020_000))),
        (
            "Users=physicist,chemist",
            new().users(["physicist", "chemist"]),
        ),
        ("Users-=chemist", new().users(["-chemist"])),
        ("Users+=student", new().users(["+student"])),
        ("Accounts=teaching", new().accounts(["teaching"])),
        (
            "Nodes=cn[002-003],head",
            new().nodes("cn[002-003],head".parse().unwrap()),
        ),
        ("Flags+=MAINT,DAILY", new().flag(Maintenance).flag(Daily)),
        ("Flags-=DAILY", new().without_flag(Daily)),
        ("Duration=UNLIMITED", new().duration(Limit::Unlimited)),
    ] {
        site.sh(&format!("scontrol update ReservationName=theirs {words}"));
        root.change_reservation("ours", &settings).await.unwrap();
        found.extend(reservation_differences(site, words));
    }
    // On the mock anyone has a login.
    let unknown_user = first.users(["nosuch"]);
    assert_kind(
        root.create_reservation("other", &unknown_user).await,
        Rejected,
    );
    assert_eq!(site.sh("scontrol -o show reservation | wc -l"), "2");
    for name in ["nosuch", "-engineer"] {
        assert_kind(
            root.change_reservation("ours", &new().users([name])).await,
            Rejected,
        );
    }

    for (name, words, settings) in [
        (
            "a whole partition",
            "PartitionName=open",
            usual().partition("open"),
        ),
        (
            "a number of nodes",
            "PartitionName=open NodeCnt=1",
            usual().partition("open").node_count(1),
        ),
    ]
    .map(|(name, more, settings)| (name, format!("{words} {more}"), settings.flag(Overlap)))
    {
        root.remove_reservation("ours").await.unwrap();
        assert_eq!(
            site.sh("scontrol -o show reservation | grep -c ReservationName"),
            "1"
        );
        site.sh(&format!(
            "scontrol delete ReservationName=theirs
             scontrol create reservation ReservationName=theirs {words} Flags=OVERLAP"
        ));
        root.create_reservation("ours", &settings).await.unwrap();
        found.extend(reservation_differences(site, name));
    }
    site.sh("scontrol delete ReservationName=theirs; scontrol delete ReservationName=ours");
    assert_none(&found);
}

fn reservation_differences(site: &Site, step: &str) -> Vec<String> {
    let [theirs, ours] = ["theirs", "ours"].map(|name| {
        let mut row = site.show(&format!("reservation {name}")).remove(0);
        row.0.remove("ReservationName");
        row
    });
    let differences = differences(&theirs, &ours);
    differences
        .iter()
        .map(|difference| format!("{step}: {difference}"))
        .collect()
}
