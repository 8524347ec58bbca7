//! Sites that track less, hide more, or are set up otherwise than the default one.

mod node_states;
mod output_paths;

use slurmrest::{
    ErrorKind,
    accounting::TreeRow,
    model::{AssociationFilter, JobId, JobSettings, Limit, Outlook, Release},
};

use crate::support::{Site, Suite, on_each_release};

on_each_release!(
    a_site_that_tracks_no_gpus_and_hides_usage,
    a_site_with_cloud_nodes_and_classic_fair_share
);

const CLOUD_AND_CLASSIC: &str = "
PriorityFlags=NO_FAIR_TREE
PrivateData=nodes
SchedulerParameters=batch_sched_delay=0
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=86400
ResumeTimeout=3600
NodeName=cloud1 CPUs=8 RealMemory=8000 State=CLOUD
PartitionName=cloud Nodes=cloud1";

async fn a_site_that_tracks_no_gpus_and_hides_usage(suite: Suite) {
    let conf = include_str!("../../../../xtask/lab/site/slurm.conf")
        .replace("AccountingStorageTRES=gres/gpu", "PrivateData=usage")
        .replace("RealMemory=16000", "RealMemory=16000 Gres=gpu:t4:2");
    let site = Site::builder(suite)
        .replace("slurm.conf", &conf)
        .replace("gres.conf", "NodeName=head Name=gpu Type=t4 File=/dev/zero\nNodeName=head Name=gpu Type=t4 File=/dev/full")
        .append("slurmdbd.conf", "PrivateData=users,usage")
        .append("accounts.sh", "s modify account science set GrpTRESMins=cpu=90000 GrpJobs=1")
        .start();
    gpus_are_counted(&site).await;
    a_hidden_limit_is_not_taken_for_none(&site).await;
    hidden_accounts_are_marked_in_the_tree(&site).await;
    every_component_is_changed(&site).await;
}

async fn a_site_with_cloud_nodes_and_classic_fair_share(suite: Suite) {
    let conf = include_str!("../../../../xtask/lab/site/slurm.conf")
        .replace("GresTypes=gpu", "GresTypes=gpu,shard,mps")
        .replace(
            "RealMemory=16000",
            "RealMemory=16000 Gres=gpu:a:2,gpu:b:2,shard:8,mps:200",
        )
        .replace("State=DOWN\nNodeName", "State=DOWN Port=1\nNodeName")
        .replace("a100:4", "a100:4 Port=1");
    let site = Site::builder(suite)
        .replace("slurm.conf", &conf)
        .replace("gres.conf", node_states::GRES)
        .append("slurm.conf", CLOUD_AND_CLASSIC)
        .start();
    let slurm = site.client("chemist").await;
    let id = sbatch(&site, "-p cloud --wrap true");
    wait_for(&site, id, "%T", "CONFIGURING");
    let why = slurm.why(id).await.unwrap();
    assert!(why.explanation.contains("powered up"), "{why:?}");

    let error = slurm.nodes().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission, "{error}");
    assert!(error.to_string().contains("PrivateData=nodes"), "{error}");

    if suite != Suite::Bookworm {
        assert!(!site.sh("sshare -alP").contains("LevelFS"));
        let shares = slurm.shares().await.unwrap();
        assert!(
            shares.iter().all(|share| share.level.is_none()),
            "{shares:?}"
        );
        let own = shares
            .iter()
            .find(|share| share.user.as_deref() == Some("engineer"));
        let factor = site.sh("sshare -nPU -u engineer -o FairShare").parse().ok();
        assert_eq!(
            own.unwrap().factor,
            factor.filter(|_| suite.release() >= Release::new(25, 11))
        );
    }
    output_paths::paths_are_the_files_that_jobs_write(&site).await;
    node_states::a_shared_gpu_is_not_idle(&site).await;
    node_states::states_select_as_in_sinfo(&site);
}

async fn hidden_accounts_are_marked_in_the_tree(site: &Site) {
    for user in ["root", "chemist"] {
        let tree = site.client(user).await.account_tree().await.unwrap();
        let is_own = |row: &&TreeRow| row.association.user.as_deref() == Some("chemist");
        let own = tree.iter().find(is_own).unwrap();
        let shown = site.sh_as(user, "sacctmgr -nP show association format=account,grpjobs");
        let sees_limit = shown.lines().any(|line| line == "science|1");
        assert_eq!(
            own.has_hidden_accounts_above, !sees_limit,
            "{user}: {shown}"
        );
        assert_eq!(own.limits_above.grp_jobs == Limit::At(1), sees_limit);
    }
}

async fn gpus_are_counted(site: &Site) {
    let id = sbatch(site, "--gres=gpu:1 --exclusive --wrap 'sleep 600'");
    wait_for(site, id, "%T", "RUNNING");
    let slurm = site.client("chemist").await;
    let job = slurm.jobs().await.unwrap().remove(0);
    assert_eq!(job.tres_allocated.gpus(), None);
    assert_eq!(job.gres_requested.to_string(), "gpu:1");
    // An exclusive job is given all of the node's.
    let given = site.sh(&format!(
        "scontrol -d show job {id} | sed -n 's/.*JOB_GRES=//p'"
    ));
    assert_eq!((job.gres_allocated.to_string(), job.gpus()), (given, 2));
    let summaries = slurm.partition_summaries().await.unwrap();
    let open = summaries
        .iter()
        .find(|row| row.partition == "open")
        .unwrap();
    assert_eq!(
        (open.gpus.to_string(), open.gres_allocated.to_string()),
        ("2/0/0/2".into(), "gpu:t4:2".into())
    );
}

async fn a_hidden_limit_is_not_taken_for_none(site: &Site) {
    let slurm = site.client("chemist").await;
    let id = sbatch(site, "--wrap true");
    wait_for(site, id, "%r", "AssocGrpJobsLimit");
    let why = slurm.why(id).await.unwrap();
    assert_eq!(why.outlook, Some(Outlook::Waiting));
    assert!(why.explanation.contains("GrpJobs"), "{why:?}");

    let own = || AssociationFilter::default().user("chemist");
    if site.suite == Suite::Bookworm {
        let error = slurm.balances(own()).await.unwrap_err();
        return assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    let seen_by_root = site.client("root").await.balances(own()).await.unwrap();
    assert_eq!(
        (seen_by_root.rows.len(), seen_by_root.hidden_accounts.len()),
        (1, 0)
    );
    let balances = slurm.balances(own()).await.unwrap();
    let is_shown = site
        .sh_as("chemist", "sshare -nP -o account,grptresmins")
        .contains("cpu=90000");
    assert_eq!(balances.rows.len(), usize::from(is_shown));
    assert_eq!(
        balances.hidden_accounts.is_empty(),
        is_shown,
        "{balances:?}"
    );
}

async fn every_component_is_changed(site: &Site) {
    site.sh("printf '#!/bin/sh\\ntrue' >/tmp/true.sh");
    let id = sbatch(site, "--hold -t 9 : -p open -t 9 /tmp/true.sh");
    let slurm = site.client("chemist").await;
    let comments = || site.sh(&format!("squeue -hj {id} -o %i=%k | sort | xargs"));
    let new = JobSettings::default;
    slurm.change_job(id, &new().comment("all")).await.unwrap();
    assert_eq!(comments(), format!("{id}+0=all {id}+1=all"));
    for offset in [1, 0] {
        let component: JobId = format!("{id}+{offset}").parse().unwrap();
        slurm
            .change_job(component, &new().comment(offset.to_string()))
            .await
            .unwrap();
    }
    assert_eq!(comments(), format!("{id}+0=0 {id}+1=1"));
}

fn sbatch(site: &Site, arguments: &str) -> JobId {
    let id = site.sh_as("chemist", &format!("sbatch --parsable -p open {arguments}"));
    id.parse().unwrap()
}

fn wait_for(site: &Site, id: JobId, field: &str, value: &str) {
    site.sh(&format!(
        "until [[ $(squeue -hj {id} -o {field}) == {value} ]]; do ((SECONDS < 90)); sleep 0.3; done"
    ));
}
