//! Holding, cancelling, signalling and requeueing, against `squeue`.

use slurmrest::{
    ErrorKind,
    model::{JobFilter, JobId, Signal},
};

use super::{assert_kind, if_supported, sbatch, task};
use crate::site::Site;

const UNKNOWN_JOB: u32 = 999_999;

pub async fn holding(site: &Site) {
    let slurm = site.client("physicist").await;
    let plain = sbatch(site, "physicist", "--begin=now+1day --wrap true");
    let array = sbatch(
        site,
        "physicist",
        "--begin=now+1day --array=0-3 --wrap true",
    );
    // Gives one task a record of its own, which a hold of the array must reach too.
    site.sh(&format!("scontrol update JobId={array}_2 Comment=apart"));
    for (id, parts) in [(plain, "1"), (array, "4")] {
        let held = || {
            site.sh(&format!(
                "squeue -hrj {id} -o %r | grep -c JobHeldUser || true"
            ))
        };
        slurm.hold_job(id).await.unwrap();
        assert_eq!(held(), parts);
        slurm.release_job(id).await.unwrap();
        assert_eq!(held(), "0");
    }
    slurm.hold_job(task(array, 2)).await.unwrap();
    let held = site.sh("squeue -hr -o '%i %r' | grep Held");
    assert_eq!(held, format!("{array}_2 JobHeldUser"));

    let other = site.client("chemist").await;
    assert_kind(other.hold_job(plain).await, ErrorKind::Permission);
    assert_kind(slurm.hold_job(UNKNOWN_JOB).await, ErrorKind::NotFound);
}

pub async fn cancelling(site: &Site) {
    let slurm = site.client("physicist").await;
    let plain = sbatch(site, "physicist", "--hold --wrap true");
    let other = site.client("chemist").await;
    assert_kind(other.cancel(plain).await, ErrorKind::Permission);
    assert_kind(slurm.cancel(UNKNOWN_JOB).await, ErrorKind::NotFound);
    assert_eq!(queued(site, plain), plain.to_string());
    for _ in 0..2 {
        slurm.cancel(plain).await.unwrap();
        assert_eq!(queued(site, plain), "");
    }

    let array = sbatch(site, "physicist", "--array=0-4%2 --wrap 'sleep 600'");
    site.wait_for(
        &format!("squeue -hj {array} -t R -o %K | sort | xargs"),
        "0 1",
    );
    site.sh(&format!("scontrol hold {array}_[2-4]"));
    assert_kind(other.cancel(task(array, 0)).await, ErrorKind::Permission);
    // A running task, and one that shares its record with others.
    slurm.cancel(task(array, 0)).await.unwrap();
    slurm.cancel(task(array, 3)).await.unwrap();
    assert_eq!(
        queued(site, array),
        format!("{array}_1 {array}_2 {array}_4")
    );
    slurm.cancel(array).await.unwrap();
    assert_eq!(queued(site, array), "");
}

/// `7+1` must not reach job 8, and a pending component must not be cancelled by itself.
pub async fn components(site: &Site) {
    let slurm = site.client("physicist").await;
    let [plain, neighbour] = [(); 2].map(|()| sbatch(site, "physicist", "--hold --wrap true"));
    let pair = sbatch(
        site,
        "physicist",
        "--hold -J first : -p open -J second --wrap true",
    );
    let component = |job: JobId, offset| JobId::Component {
        leader: job.base(),
        offset,
    };
    assert_kind(slurm.cancel(component(plain, 1)).await, ErrorKind::NotFound);
    for id in [component(pair, 1), JobId::from(pair.base() + 1)] {
        assert_kind(slurm.cancel(id).await, ErrorKind::Rejected);
    }
    let second = slurm.cancel_matching(JobFilter::default().name("second"));
    assert_kind(second.await.unwrap().into_result(), ErrorKind::Rejected);
    let left = "squeue -ho %i | sort -n | xargs";
    assert_eq!(
        site.sh(left),
        format!("{plain} {neighbour} {pair}+0 {pair}+1")
    );
    slurm.cancel(component(pair, 0)).await.unwrap();
    assert_eq!(site.sh(left), format!("{plain} {neighbour}"));
}

pub async fn signalling(site: &Site) {
    let slurm = site.client("physicist").await;
    let script = "trap \"echo signalled\" USR1; echo ready; while :; do sleep 0.2 || true; done";
    let id = sbatch(
        site,
        "physicist",
        &format!("-o /tmp/signal.txt --wrap '{script}'"),
    );
    site.wait_for("cat /tmp/signal.txt", "ready");
    slurm.signal(id, Signal::USR1).await.unwrap();
    site.wait_for("grep -c ^signalled /tmp/signal.txt", "1");

    if if_supported(!site.is_before("26.05"), slurm.requeue(id).await).is_some() {
        site.wait_for(&format!("squeue -hj {id} -O RestartCnt:1"), "1");
    }
}

/// The job, or those of its tasks, that are pending or running.
fn queued(site: &Site, id: JobId) -> String {
    site.sh(&format!("squeue -hrj {id} -t PD,R -o %i | sort | xargs"))
}
