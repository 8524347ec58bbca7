//! Snakemake's Slurm executor, submitit and PSI/J, unchanged.

use std::{env, fs, os::unix::fs::PermissionsExt, path::Path, process::Command, thread};

use super::Outside;
use crate::{common::run, support::Suite};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
const SNAKEMAKE: &str = "python -m snakemake --executor slurm --jobs 4 --latency-wait 5 \
    --slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1 \
    --default-resources mem_mb=500 runtime=5";

#[test]
fn real_programs_finish_fail_and_cancel_jobs() {
    if !Suite::Forky.is_selected() {
        return;
    }
    // Only root is sure to reach the host's Python.
    let host = &Outside::start(Suite::Forky, "root");
    share_python(host);
    thread::scope(|scope| {
        for program in [
            snakemake_finishes,
            snakemake_fails,
            snakemake_cancels,
            submitit,
            psij,
        ] {
            scope.spawn(move || program(host));
        }
    });
}

fn snakemake_finishes(host: &Outside) {
    host.sh(&snakemake("total", "")).success();
    let total = fs::read_to_string(host.folder.path().join("total/total.txt"));
    assert_eq!(total.unwrap(), "13\n");
    assert_eq!(snakemake_states(host, "total"), ["COMPLETED"; 3]);
}

fn snakemake_fails(host: &Outside) {
    let log = host.sh(&snakemake("broken", "")).failure();
    assert!(log.contains("SLURM status is: 'FAILED'"), "{log}");
    assert_eq!(snakemake_states(host, "broken"), ["FAILED"]);
}

fn snakemake_cancels(host: &Outside) {
    let interrupt = "& until [ -e started.txt ]; do sleep 0.2; done; kill -INT $!; wait $!";
    // With job control, bash leaves SIGINT alone in what it runs in the background.
    let log = host
        .sh(&format!("set -m; {}", snakemake("endless", interrupt)))
        .stderr;
    assert_eq!(snakemake_states(host, "endless"), ["CANCELLED"], "{log}");
}

fn submitit(host: &Outside) {
    let printed = host.sh(&format!("python {PROGRAMS}/with_submitit.py"));
    assert_eq!(
        printed.success(),
        "executor slurm\n\
         products [10, 18, 28]\n\
         states ['COMPLETED', 'COMPLETED', 'COMPLETED']\n\
         broken True FAILED\n\
         endless CANCELLED\n"
    );
}

fn psij(host: &Outside) {
    let printed = host.sh(&format!("python {PROGRAMS}/with_psij.py"));
    assert_eq!(
        printed.success(),
        "ranks COMPLETED ['0', '1']\nbroken FAILED 3\nendless CANCELED\n"
    );
}

/// Each target runs in a folder of its own name.
fn snakemake(target: &str, then: &str) -> String {
    format!(
        "mkdir {target}; cd {target}; cp {PROGRAMS}/Snakefile .; {SNAKEMAKE} -- {target} {then}"
    )
}

/// What Slurm's own squeue says of the jobs of a target. One that has just ended may be completing.
fn snakemake_states(host: &Outside, target: &str) -> Vec<String> {
    let jobs = format!("squeue -h -t all -o '%Z %T' | grep '/{target} '");
    let states = host.site.sh(&format!(
        "for _ in $(seq 300); do {jobs} | grep -q COMPLETING || break; sleep 0.2; done
         {jobs} | cut -d' ' -f2"
    ));
    states.lines().map(str::to_owned).collect()
}

/// A cluster's nodes have the same Python as the host that submits. A site has none, so `python`
/// is a script that finds the host's from either side: the site keeps the host's files at /mnt.
fn share_python(host: &Outside) {
    let bin = env::var_os("SNAKEMAKE_BIN").expect("SNAKEMAKE_BIN should be set; see .ci/run");
    let ask = "import os, sys, sysconfig as c; print(os.path.realpath(sys.executable), \
        sys.base_prefix, c.get_path('purelib'), *c.get_config_vars('LIBDIR', 'MULTIARCH'))";
    let answer = run(Command::new(Path::new(&bin).join("python")).args(["-c", ask])).success();
    let [python, home, packages, libraries, architecture] =
        Vec::from_iter(answer.split_whitespace())[..]
    else {
        panic!("unexpected paths: {answer}");
    };
    let script = format!(
        "#!/bin/bash\n[ -e /lab/path ] && root=/mnt\n\
         PYTHONHOME=$root{home} PYTHONPATH=$root{packages} exec -a \"$0\" $root{python} \"$@\"\n"
    );
    let path = host.folder.path().join("bin/python");
    fs::write(&path, script).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    host.site.sh(&format!(
        "printf '%s\\n' /mnt{libraries} /mnt/usr/lib/{architecture} >/etc/ld.so.conf.d/zz-host.conf
         ldconfig -X"
    ));
}
