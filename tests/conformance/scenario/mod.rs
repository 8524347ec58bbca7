//! The scenario. What a release can do is stated here again, apart from the crate's own table.

mod access;
mod accounting;
mod allocations;
mod changes;
mod control;
mod nodes;
mod provision;
mod setup;
mod submit;
mod watch;

use std::{fmt::Debug, panic::AssertUnwindSafe};

use futures_util::{FutureExt, future::LocalBoxFuture};
use slurmrest::{
    ErrorKind,
    model::{JobId, JobSpec, Release},
};

use crate::{
    lab::{self, SiteBuilder, Suite},
    recording::Ask,
    site::Site,
};

/// With the lab's usual `ReturnToService=2`, a node that was set down can come back at any moment.
const CONF: &str = "
ReturnToService=1
Licenses=matlab:5
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=2
KillWait=2
NodeName=card[1-2] NodeAddr=127.0.0.[41-42] Port=1 CPUs=32 RealMemory=64000 Gres=gpu:a100:4 State=DOWN
NodeName=later NodeAddr=127.0.0.43 Port=1 CPUs=4 RealMemory=2000 State=FUTURE
PartitionName=cards Nodes=card[1-2]";

/// Any device file can stand for a GPU.
const GRES: &str = "
NodeName=head Name=gpu Type=t4 File=/dev/zero
NodeName=head Name=gpu Type=t4 File=/dev/full
NodeName=head Name=gpu Type=v100 File=/dev/random";

/// The default site with licences and GPUs, on a Debian suite or on the install under a prefix.
pub fn lab_site(install: &str) -> SiteBuilder {
    let builder = match Suite::ALL.into_iter().find(|suite| suite.name() == install) {
        Some(suite) => lab::Site::builder(suite),
        None => lab::Site::builder(Suite::Bookworm).prefix(install),
    };
    // Nothing listens on this port, so the nodes that exist only to be listed stay down.
    let conf = include_str!("../../../xtask/lab/site/slurm.conf")
        .replace("RealMemory=256000", "RealMemory=256000 Port=1")
        .replace("RealMemory=512000", "RealMemory=512000 Port=1")
        .replace(
            "RealMemory=16000",
            "RealMemory=16000 Gres=gpu:t4:2,gpu:v100:1",
        );
    // 23.11.0 adds an association for a partition only before the one for all partitions.
    let general = "s add user chemist Account=chemistry DefaultAccount=chemistry\n";
    let accounts = include_str!("../../../xtask/lab/site/accounts.sh")
        .replace(general, "")
        .replace(
            "DefaultQOS=debug\n",
            &format!("DefaultQOS=debug\n{general}"),
        );
    builder
        .replace("accounts.sh", &accounts)
        .replace("slurm.conf", &conf)
        .append("slurm.conf", CONF)
        .replace("gres.conf", GRES)
}

/// Some parts of the scenario that are recorded together, because each builds on those before it.
pub struct Section {
    pub name: &'static str,
    parts: &'static [Part],
}

type Part = for<'a> fn(&'a Site) -> LocalBoxFuture<'a, ()>;

pub enum Failure {
    /// slurmrestd hung up on this or, in a replay, the recording lacks it.
    Unanswered(Ask),
    /// An assertion failed, with this message.
    Wrong(String),
}

macro_rules! sections {
    ($($name:ident: $($part:path),+;)*) => {
        &[$(Section {
            name: stringify!($name),
            parts: &[$(|site| $part(site).boxed_local()),+],
        }),*]
    };
}

/// No section needs another. The last three come last because they leave the site changed.
pub const SECTIONS: &[Section] = sections! {
    setup: setup::identity, setup::records, setup::resources, setup::shares;
    access: access::verdicts;
    submitting: submit::options, submit::refusals;
    control: control::holding, control::cancelling, control::components, control::signalling;
    changes: changes::settings, changes::arrays;
    reasons: changes::reasons;
    allocations: nodes::gpus, allocations::steps, allocations::balances;
    nodes: nodes::states, nodes::reservations;
    watching: watch::running_jobs, accounting::records, accounting::searches, accounting::usage,
        watch::purged_jobs;
    provisioning: provision::creating, provision::changing, provision::removing,
        setup::qos_that_preempts_a_deleted_one;
    outage: watch::without_slurmdbd;
};

impl Section {
    /// Runs each part on an empty queue, and stops at the first failure.
    pub async fn run(&self, site: &Site) -> Result<(), Failure> {
        let parts = async {
            for part in self.parts {
                site.wait_for("squeue -aho %A | xargs -r scancel; squeue -ah", "");
                part(site).await;
            }
            slurmrestd_never_exited(site);
        };
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(parts).catch_unwind() => outcome,
            // A watcher would keep asking.
            ask = site.first_unanswered() => return Err(Failure::Unanswered(ask)),
        };
        if let Some(ask) = site.first_unanswered().now_or_never() {
            return Err(Failure::Unanswered(ask));
        }
        outcome.map_err(|panic| {
            Failure::Wrong(panic.downcast().map_or("see above".into(), |text| *text))
        })
    }
}

impl Failure {
    pub fn describe(&self, release: Release, section: &Section) -> String {
        match self {
            Self::Unanswered(ask) => format!("{release} {}: no answer to {ask:?}", section.name),
            Self::Wrong(message) => format!("{release} {}: {message}", section.name),
        }
    }
}

fn slurmrestd_never_exited(site: &Site) {
    let exits = site.sh("grep 'slurmrestd exited' /lab/run/slurmrestd.log || true");
    assert_eq!(exits, "");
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
fn assert_kind<T: Debug>(result: slurmrest::Result<T>, kind: ErrorKind) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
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

fn task(array: JobId, index: u32) -> JobId {
    format!("{array}_{index}").parse().unwrap()
}
