//! Who the server is, and how the site is set up.

use std::time::{Duration, Instant};

use slurmrest::model::AssociationFilter;

use super::{assert_none, if_supported, sbatch};
use crate::{
    common::{
        Row,
        compare::{ASSOCIATIONS, CLUSTERS, PARTITIONS, QOS, USERS},
    },
    scenario::accounting::truth,
    site::Site,
};

const LIMITS: &str = "priority,grpjobs,grpjobsaccrue,grpsubmitjobs,grptres,grptresmins,\
    grptresrunmins,grpwall,maxtres,maxtresmins,maxtrespernode,maxwall,minpriothreshold";
const ASSOCIATION: &str = "cluster,account,user,partition,parentname,share,qos,defaultqos,maxjobs,\
    maxjobsaccrue,maxsubmitjobs";
const QUALITY: &str = "name,id,description,flags,gracetime,preempt,preemptmode,preemptexempttime,\
    usagefactor,usagethreshold,limitfactor,maxjobspa,maxjobspu,maxsubmitjobspa,maxsubmitjobspu,\
    maxtrespa,maxtrespu,mintres";

pub async fn identity(site: &Site) {
    site.wait_for(
        "sacctmgr -nP show cluster format=clusternodes | grep -c head",
        "1",
    );
    let slurm = site.client("chemist").await;
    assert_eq!(slurm.release().await.unwrap(), site.release());
    let info = slurm.info().await.unwrap();
    assert_eq!(
        (info.release, info.cluster.as_deref()),
        (site.release(), Some("alpha"))
    );
    assert_eq!(slurm.cluster_name().await.unwrap(), "alpha");
    assert_eq!(slurm.user_name().await.unwrap(), "chemist");
    assert_eq!(slurm.token_info().await.unwrap().user.unwrap(), "chemist");
    let slurm = slurm.uncached();
    let slurm = slurm.with_deadline(Instant::now() + Duration::from_secs(600));
    let pings = slurm.ping().await.unwrap();
    let pings: Vec<_> = pings
        .iter()
        .map(|ping| (&*ping.host, ping.primary, ping.responding))
        .collect();
    assert_eq!(pings, [("head", true, true)]);
    let reply = slurm.raw_request("GET", "slurm/ping", &[], None).await;
    assert_eq!(reply.unwrap()["pings"][0]["hostname"], "head");
}

pub async fn records(site: &Site) {
    let slurm = site.client("student").await;
    let show = |what: &str| site.table(&format!("sacctmgr -P show {what}"));
    let associations = |condition| {
        show(&format!(
            "association {condition} format={ASSOCIATION},{LIMITS}"
        ))
    };

    let partitions = slurm.partitions().await.unwrap();
    let api = site.api_of("slurm/partitions");
    let mut found = PARTITIONS.differences(api, &partitions, &site.show("partition"));

    let qos = slurm.qos().await.unwrap();
    let api = site.api_of("slurmdb/qos");
    found.extend(QOS.differences(api, &qos, &show(&format!("qos format={QUALITY},{LIMITS}"))));

    let all = slurm.associations().await.unwrap();
    found.extend(ASSOCIATIONS.differences(api, &all, &associations("")));
    let filter = AssociationFilter::default;
    for (filter, condition) in [
        (filter().user("chemist"), "user=chemist"),
        (filter().account("teaching"), "account=teaching"),
        (filter().user("007"), "user=007"),
    ] {
        let rows = slurm.associations_matching(filter).await.unwrap();
        found.extend(ASSOCIATIONS.differences(api, &rows, &associations(condition)));
    }

    let users = show("user withcoord format=user,defaultaccount,adminlevel,coordinators");
    found.extend(USERS.differences(api, &slurm.users().await.unwrap(), &users));
    let clusters = show("cluster format=cluster,controlhost,controlport,clusternodes,tres");
    found.extend(CLUSTERS.differences(api, &slurm.clusters().await.unwrap(), &clusters));
    assert_none(&found);

    // On 23.02.0 sacctmgr crashes if it is to show an account's coordinators.
    let accounts = slurm.accounts().await.unwrap().into_iter().map(|account| {
        let coordinates = |user: &&Row| user.list("Coord Accounts").contains(&&*account.name);
        let theirs = users.iter().filter(coordinates).map(|user| &user["User"]);
        let ours = account.coordinators.iter().map(|each| &each.user);
        assert!(ours.eq(theirs), "{account:?}");
        [account.name, account.description, account.organization].join("|")
    });
    let shown = site.sh("sacctmgr -nP show account format=account,description,organization");
    assert_eq!(accounts.collect::<Vec<_>>().join("\n"), shown);

    let tree = slurm.account_tree().await.unwrap();
    let mut accounts: Vec<_> = (tree.iter().filter(|row| row.association.user.is_none()))
        .map(|row| format!("{}{}|", " ".repeat(row.depth), row.association.account))
        .collect();
    let shown = site.sh("sacctmgr -nP show association tree format=account,user | grep '|$'");
    let mut shown: Vec<_> = shown.lines().collect();
    accounts.sort();
    shown.sort_unstable();
    assert_eq!(accounts, shown);

    let physics = AssociationFilter::default().account("physics");
    let mut part = tree.clone();
    part.retain(|row| match &*row.association.account {
        "root" | "science" => row.association.user.is_none(),
        account => account == "physics",
    });
    assert_eq!(slurm.account_subtree(physics).await.unwrap(), part);
}

pub async fn resources(site: &Site) {
    let slurm = site.client("physicist").await;
    let id = sbatch(site, "physicist", "-L matlab:2 -c 2 --wrap 'sleep 600'");
    site.wait_for(&format!("squeue -h -j {id} -o %T"), "RUNNING");
    site.sh(
        "scontrol update NodeName=cn004 State=DRAIN Reason='bad DIMM'
        scontrol create reservation ReservationName=course StartTime=now+1day Duration=60 \
            Accounts=teaching Nodes=head Flags=DAILY",
    );

    let (nodes, shown) = (slurm.nodes().await.unwrap(), site.show("node"));
    assert_eq!(nodes.len(), shown.len());
    for (node, row) in nodes.iter().zip(&shown) {
        // The controller may give up on a silent node between the two readings.
        let flags = node.state_flags.iter().map(|flag| format!("+{flag}"));
        let state = node.state.to_string() + &flags.collect::<String>();
        let settled = |state: &str| state.replace("+NOT_RESPONDING", "");
        assert_eq!(node.name, row["NodeName"]);
        assert_eq!(settled(&state), settled(&row["State"]));
        assert_eq!(node.allocated_cpus.to_string(), row["CPUAlloc"]);
        assert_eq!(node.allocated_memory.mib().to_string(), row["AllocMem"]);
        assert_eq!(node.memory.mib().to_string(), row["RealMemory"]);
        assert_eq!(node.gres.as_deref(), row.get("Gres"));
        assert_eq!(node.features, row.list("AvailableFeatures"));
        assert_eq!(node.partitions, row.list("Partitions"));
    }

    let future = slurm.future_nodes().await;
    if let Some(future) = if_supported(!site.is_before("23.11.5"), future) {
        let ours = future
            .iter()
            .map(|node| format!("{} {}", node.name, node.cpus));
        let mut shown = site.show("--future node");
        shown.retain(|node| node["State"] == *"FUTURE");
        let theirs = format!("{} {}", &shown[0]["NodeName"], &shown[0]["CPUTot"]);
        assert_eq!(Vec::from_iter(ours), [theirs]);
    }

    let course = slurm.reservations().await.unwrap().remove(0);
    let row = site.show("reservation").remove(0);
    let flags: Vec<_> = course.flags.iter().map(|flag| flag.as_str()).collect();
    assert_eq!(flags, row.list("Flags"));
    assert_eq!(course.accounts, row.list("Accounts"));
    assert_eq!(course.start_time.unix().to_string(), row["StartTime"]);

    if let Some(licenses) = if_supported(!site.is_before("22.05"), slurm.licenses().await) {
        let row: Row = site.show("licenses").remove(0);
        let counts = [licenses[0].total, licenses[0].used, licenses[0].free];
        assert_eq!(
            counts.map(|count| count.to_string()),
            ["Total", "Used", "Free"].map(|column| &row[column])
        );
    }

    let submitted = slurm.diagnostics().await.unwrap().jobs_submitted;
    assert_eq!(
        submitted.to_string(),
        site.sh("sdiag | sed -n 's/^Jobs submitted: *//p'")
    );

    let settings = slurm.controller_settings().await;
    if let Some(settings) = if_supported(!site.is_before("26.05"), settings) {
        let enforced = site.sh("scontrol show config | grep AccountingStorageEnforce");
        let ours = settings.enforcement;
        let theirs =
            ["associations", "limits", "qos", "wckeys"].map(|word| enforced.contains(word));
        assert_eq!(
            [ours.associations, ours.limits, ours.qos, ours.wckeys],
            theirs
        );
    }
    site.sh("scontrol delete ReservationName=course");
}

pub async fn shares(site: &Site) {
    let slurm = site.client("physicist").await;
    if let Some(shares) = if_supported(has_shares(site), slurm.shares().await) {
        truth::assert_shares(&shares, &site.table("sshare -alP"));
    }
}

pub fn has_shares(site: &Site) -> bool {
    // The request crashes the first two patch levels of 24.05.
    let crashes = !site.is_before("24.05") && site.is_before("24.05.2");
    !site.is_before("23.11") && !crashes
}

/// The list is whole, or the error has the command that makes it so.
pub async fn qos_that_preempts_a_deleted_one(site: &Site) {
    let slurm = site.client("root").await;
    site.sh("s() { sacctmgr -i \"$@\"; }
        s add qos prey; s add qos hunter Preempt=prey,long; s add qos later; s delete qos prey");
    if site.is_before("25.05") {
        let error = slurm.qos().await.unwrap_err().to_string();
        let (_, cure) = error.split_once("run: sacctmgr").expect(&error);
        site.sh(&format!("sacctmgr -i {cure}"));
    }
    let mut names: Vec<_> = (slurm.qos().await.unwrap().into_iter())
        .map(|qos| qos.name)
        .collect();
    // v0.0.37 does not mark a deleted QOS.
    names.retain(|name| name != "prey" || !site.is_before("22.05"));
    names.sort();
    let listed = site.sh("sacctmgr -nP show qos format=name | LC_ALL=C sort");
    assert_eq!(names.join("\n"), listed);
}
