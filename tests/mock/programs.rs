//! Unchanged workflow managers, on the mock alone. `SNAKEMAKE_BIN` names the `bin` folder of a Python
//! environment that has them.

use std::{env, fs};

use tempfile::TempDir;

use crate::support::{Finished, run, slurmrest};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

fn on_the_mock(folder: &TempDir, words: &str) -> Finished {
    let bin = env::var("SNAKEMAKE_BIN").expect("SNAKEMAKE_BIN should be set");
    let words = words
        .split(' ')
        .map(|word| word.replace("PROGRAMS", PROGRAMS));
    let mut command = slurmrest();
    command.args(["mock", "--run-scripts", "--", "timeout", "300"]);
    command.env("PATH", format!("{bin}:/usr/bin:/bin"));
    run(command
        .args(words)
        .env("HOME", folder.path())
        .current_dir(folder))
}

fn python(script: &str) -> String {
    on_the_mock(
        &TempDir::new().unwrap(),
        &format!("python PROGRAMS/{script}"),
    )
    .success()
}

#[test]
#[ignore = "needs Snakemake and its Slurm executor"]
fn snakemake() {
    let folder = TempDir::new().unwrap();
    let words = "snakemake -s PROGRAMS/Snakefile --executor slurm -j4 \
        --slurm-init-seconds-before-status-checks=1";
    on_the_mock(&folder, words).success();
    assert_eq!(
        fs::read_to_string(folder.path().join("total.txt")).unwrap(),
        "13\n"
    );
}

#[test]
#[ignore = "needs submitit"]
fn submitit() {
    assert_eq!(
        python("with_submitit.py"),
        "executor slurm\nproducts [10, 18, 28]\nstates ['COMPLETED', 'COMPLETED', 'COMPLETED']\n\
         broken True FAILED\nendless CANCELLED\n"
    );
}

#[test]
#[ignore = "needs psij-python"]
fn psij() {
    assert_eq!(
        python("with_psij.py"),
        "ranks COMPLETED ['0', '1']\nbroken FAILED 3\nendless CANCELED\n"
    );
}

#[test]
#[ignore = "needs dask-jobqueue"]
fn dask() {
    assert_eq!(python("with_dask.py"), "sum 285\njobs 2\n");
}

#[test]
#[ignore = "needs Parsl"]
fn parsl() {
    assert_eq!(python("with_parsl.py"), "sum 285\n");
}
