//! The parts that need Slurm's own commands, to set a site up or to judge a result.
//!
//! What a release can do is stated here again, apart from the crate's own table.

pub mod access;
pub mod accounting;
pub mod allocations;
pub mod changes;
pub mod nodes;
pub mod provision;
pub mod setup;
pub mod submit;
pub mod watch;

use std::fmt::Debug;

use slurmrest::{
    ErrorKind,
    model::{JobId, JobSpec},
};

use crate::{
    behaviour::{assert_kind, task},
    lab::{self, SiteBuilder, Suite},
    site::Site,
};

/// With the lab's usual `ReturnToService=2`, a node that was set down can come back at any moment.
const CONF: &str = "
ReturnToService=1
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=2
KillWait=2";

const GPU_CONF: &str = "
Licenses=matlab:5
NodeName=card[1-2] NodeAddr=127.0.0.[41-42] Port=1 CPUs=32 RealMemory=64000 Gres=gpu:a100:4 State=DOWN
NodeName=later NodeAddr=127.0.0.43 Port=1 CPUs=4 RealMemory=2000 State=FUTURE
PartitionName=cards Nodes=card[1-2]";

/// Any device file can stand for a GPU.
const GRES: &str = "
NodeName=head Name=gpu Type=t4 File=/dev/zero
NodeName=head Name=gpu Type=t4 File=/dev/full
NodeName=head Name=gpu Type=v100 File=/dev/random";

/// The default site, on a Debian suite or on the install under a prefix.
pub fn default_site(install: &str) -> SiteBuilder {
    let builder = match Suite::ALL.into_iter().find(|suite| suite.name() == install) {
        Some(suite) => lab::Site::builder(suite),
        None => lab::Site::builder(Suite::Bookworm).prefix(install),
    };
    let general = "s add user chemist Account=chemistry DefaultAccount=chemistry\n";
    builder
        // Nothing listens on this port, so the nodes that exist only to be listed stay down.
        .edit(
            "slurm.conf",
            "RealMemory=256000",
            "RealMemory=256000 Port=1",
        )
        .edit(
            "slurm.conf",
            "RealMemory=512000",
            "RealMemory=512000 Port=1",
        )
        .append("slurm.conf", CONF)
        // 23.11.0 adds an association for a partition only before the one for all partitions.
        .edit("accounts.sh", general, "")
        .edit(
            "accounts.sh",
            "DefaultQOS=debug\n",
            &format!("DefaultQOS=debug\n{general}"),
        )
}

/// The default site with licences, GPUs and a future node.
pub fn site_with_gpus(install: &str) -> SiteBuilder {
    let gres = "RealMemory=16000 Gres=gpu:t4:2,gpu:v100:1";
    default_site(install)
        .edit("slurm.conf", "RealMemory=16000", gres)
        .append("slurm.conf", GPU_CONF)
        .replace("gres.conf", GRES)
}

/// Whether slurmrestd ignores the switches of an association query.
fn ignores_switches(site: &Site) -> bool {
    let is_early_26_05 = !site.is_before("26.05") && site.is_before("26.05.5");
    is_early_26_05 || site.sh("sinfo --version").ends_with("26.11.0-0rc1")
}

/// The result of a call that this release can serve. If it cannot, the error must say so.
#[track_caller]
fn if_supported<T: Debug>(is_supported: bool, result: slurmrest::Result<T>) -> Option<T> {
    if is_supported {
        return Some(result.unwrap());
    }
    assert_kind(result, ErrorKind::Unsupported);
    None
}

#[track_caller]
fn assert_none(differences: &[String]) {
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// A job for the one node that can run it.
fn job(command: &str) -> JobSpec {
    JobSpec::command(command)
        .partition("open")
        .option("time", 10)
}

/// Submits such a job with `sbatch`, so that a part does not depend on our own submitting.
#[track_caller]
fn sbatch(site: &Site, user: &str, arguments: &str) -> JobId {
    let id = site.sh_as(
        user,
        &format!("sbatch --parsable -p open -t 10 {arguments}"),
    );
    id.parse().unwrap()
}
