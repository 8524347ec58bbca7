//! The output of real jobs, in a folder that the site shares with this host.

use std::{fs, os::unix::fs::PermissionsExt};

use slurmrest::model::JobId;
use tempfile::TempDir;

use super::{sbatch, site};
use crate::{
    common::run,
    support::{Suite, on_each_release},
};

on_each_release!(logs_are_what_the_jobs_wrote);

async fn logs_are_what_the_jobs_wrote(suite: Suite) {
    let shared = TempDir::new_in("/var/tmp").unwrap();
    fs::set_permissions(&shared, fs::Permissions::from_mode(0o777)).unwrap();
    let site = site(suite).share(shared.path()).start();
    let folder = shared.path().display();
    let submit = |arguments: &str| sbatch(&site, &format!("--hold -D {folder} {arguments}"));
    // As another user than the jobs' owner, so that the files' owner is checked.
    let follow = |job: JobId| {
        site.sh(&format!(
            "(sleep 1; scontrol release {job}) >/dev/null 2>&1 &"
        ));
        run(site
            .slurmrest("chemist")
            .args(["logs", "--follow", &job.to_string()]))
    };

    let tasks = "--array 1-2%1 -o %x-%j-%N.out -e %A-%a.err";
    let script = "echo out$SLURM_ARRAY_TASK_ID; echo err >&2";
    let printed = follow(submit(&format!("{tasks} --wrap '{script}'")));
    assert_eq!(
        printed.stderr.matches("<==\nerr\n").count(),
        2,
        "{printed:?}"
    );
    assert_eq!(printed.success(), "out1\nout2\n");

    let job = submit("--wrap 'echo one; sleep 1; echo two'");
    assert_eq!(follow(job).success(), "one\ntwo\n");
    let written = site.sh(&format!("cat {folder}/slurm-{job}.out"));
    assert_eq!(written, "one\ntwo");

    fs::write(shared.path().join("secret"), "root's").unwrap();
    let linked = follow(submit("-o link --wrap 'ln -sf secret link; sleep 1'"));
    assert!(linked.failure().contains("does not belong to physicist"));
}
