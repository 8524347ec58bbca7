//! Provisioning, judged by sacctmgr and by the rows in MariaDB.

mod command;
mod database;
mod equivalence;
mod exact_users;
mod private_data;
mod property;
mod single;
mod wckeys;

use slurmrest::{
    Client,
    provision::{Declaration, Export},
};

use crate::support::{Site, Suite};

/// Like `on_each_release`, for the releases that can change and remove records.
macro_rules! on_recent_releases {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::support::on_each_release!(@one $test trixie Trixie);
            $crate::support::on_each_release!(@one $test forky Forky);
        }
    )+};
}
use on_recent_releases;

/// Records with all that a careless write would lose, on two clusters.
const BYSTANDERS: &str = "
s add cluster beta
s add qos full Priority=7 Flags=NoDecay,DenyOnLimit Preempt=preempt PreemptMode=requeue \
  GraceTime=30 UsageFactor=2 LimitFactor=3 GrpSubmitJobs=11 GrpTRESMins=cpu=12 GrpTRES=cpu=13 \
  MaxTRES=gres/gpu=2,gres/gpu:a100=1 MaxWall=90 MaxJobsPerUser=14
s add account shared Cluster=alpha,beta Description=both QOS+=full MaxTRES=cpu=64,mem=8G \
  GrpTRES=gres/gpu:a100=3 MaxJobs=15 Fairshare=16
s add account second Cluster=alpha,beta
s add user roamer Cluster=alpha,beta Account=shared DefaultAccount=shared QOS-=normal \
  GrpTRESMins=cpu=17 MaxTRESPerNode=cpu=18 MaxWall=19
s add user roamer Cluster=alpha,beta Account=second GrpTRES=node=20
s add coordinator Account=shared Names=roamer
s add coordinator Account=science Names=engineer
";

fn crowded_site(suite: Suite) -> Site {
    let resources = "AccountingStorageTRES=gres/gpu,gres/gpu:a100";
    let site = Site::builder(suite).append("slurm.conf", resources).start();
    sacctmgr(&site, BYSTANDERS);
    site
}

/// Runs lines in which `s` is sacctmgr.
fn sacctmgr(site: &Site, lines: &str) {
    site.sh(&format!("s() {{ sacctmgr -i \"$@\"; }}\n{lines}"));
}

async fn root_client(site: &Site, api: u8) -> Client {
    let builder = crate::jobs::pinned(site, "root", api);
    builder.cluster(&site.cluster).connect().await.unwrap()
}

/// The site's export, which must plan to no change.
async fn checked_export(slurm: &Client) -> Export {
    let export = slurm.export().await.unwrap();
    let declaration = export.to_string().parse().unwrap();
    let plan = slurm.plan(&declaration).await.unwrap();
    assert!(plan.is_empty(), "{plan}");
    export
}

/// Applies a file, which must have changes the first time and none the second.
async fn converge(slurm: &Client, yaml: &str) -> String {
    let declaration: Declaration = yaml
        .parse()
        .unwrap_or_else(|error| panic!("{error}\n{yaml}"));
    let plan = slurm.plan(&declaration).await;
    let plan = plan.unwrap_or_else(|error| panic!("{error}\n{yaml}"));
    assert!(!plan.is_empty(), "{yaml}");
    if let Err(error) = slurm.apply(&plan, |_| {}).await.into_result() {
        panic!("{error}\n{plan}\n{yaml}");
    }
    let second = slurm.plan(&declaration).await.unwrap();
    assert!(second.is_empty(), "{second}\n{yaml}");
    plan.to_string()
}
