//! Jobs behind a failed dependency, which Slurm keeps in the queue.

use std::time::Duration;

use slurmrest::{ErrorKind, model::JobId};

use super::{quick, sbatch, site, soon};
use crate::{
    common::run,
    support::{Suite, on_each_release},
};

on_each_release!(a_wait_ends_for_the_jobs_that_slurm_will_never_start);

async fn a_wait_ends_for_the_jobs_that_slurm_will_never_start(suite: Suite) {
    let site = site(suite).start();
    let after = |condition: String, options: &str| {
        sbatch(&site, &format!("-d '{condition}' {options} --wrap true"))
    };
    let held = sbatch(&site, "--hold --wrap true");
    let failed = sbatch(&site, "--wrap false");
    let stuck = after(format!("afterok:{failed}"), "");
    let behind = after(format!("afterok:{stuck}"), "--array 1-3");
    let last = after(format!("afterany:{behind}"), "");
    let longer = after(format!("aftercorr:{behind}"), "--array 2-5");
    let het = after(format!("afterok:{failed}"), "-n1 : -n1");
    let either = after(format!("afterok:{failed}?afterok:{held}"), "");
    let mixed = sbatch(&site, "--array 1-3 --wrap '[ $SLURM_ARRAY_TASK_ID != 2 ]'");
    let partly = after(format!("aftercorr:{mixed}"), "--array 1-3");
    let slurm = site.client("physicist").await;

    let outcomes = soon(quick(&slurm).wait_all([stuck, behind, last, het, partly, longer])).await;
    let causes = outcomes
        .into_iter()
        .map(|outcome| outcome.unwrap().stuck_on.unwrap());
    let causes = Vec::from_iter(causes);
    let expected = [stuck, stuck, stuck, het, partly, stuck];
    assert_eq!(
        Vec::from_iter(causes.iter().map(|cause| JobId::Plain(cause.base()))),
        expected
    );
    assert_eq!(causes[4].to_string(), format!("{partly}_2"));
    let reason = |job: JobId| site.sh(&format!("squeue -hj {job} -o %r"));
    assert_eq!(reason(causes[4]), "DependencyNeverSatisfied");
    assert_eq!(reason(last), "Dependency");
    let status = |job: JobId| {
        run(site
            .slurmrest("physicist")
            .args(["status", &job.to_string()]))
    };
    assert_eq!(status(last).success(), "failed\n");
    assert_eq!(status(either).success(), "running\n");

    let hasty = quick(&slurm).timeout(Duration::from_secs(1));
    for outcome in hasty.wait_all([held, either]).await {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::TimedOut);
    }
    site.sh(&format!(
        "scontrol update job {stuck} dependency=; scontrol release {held}"
    ));
    for outcome in soon(quick(&slurm).wait_all([last, either])).await {
        assert!(outcome.unwrap().succeeded());
    }
}
