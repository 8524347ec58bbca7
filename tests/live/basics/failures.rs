//! Failures whose number or status differs between releases have one kind.

use slurmrest::{ErrorKind, model::JobSpec};

use crate::support::{Site, Suite, on_each_release};

on_each_release!(a_full_queue_is_unavailable_and_takes_no_job);

async fn a_full_queue_is_unavailable_and_takes_no_job(suite: Suite) {
    let site = Site::builder(suite).without_accounting();
    let site = site.append("slurm.conf", "MaxJobCount=4").start();
    let slurm = site.client_builder("chemist").retries(0).build().unwrap();
    let spec = JobSpec::script("#!/bin/sh\n#SBATCH --hold -D /tmp\ntrue");
    let mut outcomes = Vec::new();
    for _ in 0..5 {
        outcomes.push(slurm.submit(spec.clone()).await);
    }
    let error = outcomes.last().unwrap().as_ref().unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Unavailable, false),
        "{error}"
    );
    assert_eq!(site.show("job").len(), outcomes.iter().flatten().count());
}
