//! A sync of an account's users leaves the database as sacctmgr would.

use super::{
    checked_export, converge, crowded_site, database::Database, on_recent_releases, root_client,
    sacctmgr,
};
use crate::support::{Site, Suite, wait_until};

on_recent_releases!(a_sync_removes_only_those_who_left);

/// Each of those who leave is tied to the account in another way.
const MEMBERS: &str = "
s add account lab Cluster=alpha,beta
s add account sublab Parent=lab Cluster=alpha
s add user stays,alone,moves,below Account=lab Cluster=alpha MaxJobs=3
s add user narrow,parts Account=lab Cluster=alpha Partition=batch,debug
s add user moves Account=ops Cluster=alpha
s add user below Account=sublab Cluster=alpha
s add user abroad Account=lab Cluster=alpha,beta
s add coordinator Account=lab Names=alone,moves";

const BY_SACCTMGR: &str = "
s add user joins Account=lab Cluster=alpha
s modify user moves where Cluster=alpha set DefaultAccount=ops
s modify user below where Cluster=alpha set DefaultAccount=sublab
s delete user alone,moves,below,parts,abroad where Account=lab Cluster=alpha";

const LISTS: &str = "sacctmgr -nP show assoc format=cluster,account,user,partition,maxjobs | sort
sacctmgr -nP show user withcoord format=user,coord | sort
sacctmgr -nP show user withassoc cluster=alpha format=user,defaultaccount | sort -u";

async fn a_sync_removes_only_those_who_left(suite: Suite) {
    let [site, twin] = [(); 2].map(|()| crowded_site(suite));
    sacctmgr(&site, MEMBERS);
    sacctmgr(&twin, &format!("{MEMBERS}{BY_SACCTMGR}"));
    let slurm = root_client(&site, *suite.apis().last().unwrap()).await;
    let mut database = Database::read(&site);
    let file = "accounts: [{name: Lab, exact_users: [STAYS, narrow, Joins]}]";
    converge(&slurm, file).await;
    assert_eq!(site.sh(LISTS), twin.sh(LISTS));
    drop(twin);
    let changes = database.changes(&site);
    let is_bystander = |change: &&String| {
        ["stays", "narrow", "beta"]
            .iter()
            .any(|name| change.contains(name))
    };
    assert_eq!(changes.iter().find(is_bystander), None);
    checked_export(&slurm).await;

    a_job_stops_the_sync_and_leaves_nobody_half_removed(&site).await;
}

async fn a_job_stops_the_sync_and_leaves_nobody_half_removed(site: &Site) {
    sacctmgr(site, "s add user early Account=ops Cluster=alpha");
    let id = site.sh_as(
        "engineer",
        "sbatch --parsable -o /dev/null --wrap 'sleep 600'",
    );
    let state = format!("sacct -nXP -j {id} -o state");
    wait_until("the job runs", async || site.sh(&state) == "RUNNING").await;
    let slurm = root_client(site, *site.suite.apis().last().unwrap()).await;
    let file = "accounts: [{name: ops, exact_users: [moves]}]";
    let plan = slurm.plan(&file.parse().unwrap()).await.unwrap();
    let error = slurm.apply(&plan, |_| {}).await.into_result().unwrap_err();
    assert!(error.to_string().contains(&format!("job {id};")), "{error}");
    let users = "sacctmgr -nP show user early,engineer format=user";
    assert_eq!(site.sh(users), "engineer");
    assert_eq!(site.sh(&state), "RUNNING");

    site.sh(&format!("scancel {id}"));
    wait_until("the job ends", async || site.sh(&state) != "RUNNING").await;
    converge(&slurm, file).await;
    assert_eq!(site.sh(users), "");
}
