//! `slurmrest mock`, and every subcommand under `--demo`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use crate::support::{run, slurmrest};

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn another_process_can_submit_and_wait() {
    let mut command = slurmrest();
    command.args("mock --release 23.02 --user chemist --job-step 1ms".split(' '));
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut mock = Serving(command.spawn().unwrap());
    let lines = BufReader::new(mock.0.stdout.take().unwrap()).lines();
    let lines = Vec::from_iter(lines.take(3).map(Result::unwrap));
    let variables = || lines.iter().map(|line| line.split_once('=').unwrap());
    let client = |arguments: &[&str]| run(slurmrest().envs(variables()).args(arguments));

    assert_eq!(client(&["info", "--json"]).json()["release"], "23.02.8");
    let id = client(&["submit", "--wrap", "exit 3"]).success();
    let waited = client(&["wait", "--json", "--interval", "100ms", id.trim()]);
    let statuses: serde_json::Value = serde_json::from_str(&waited.stdout).unwrap();
    assert_eq!(statuses[0]["state"], "FAILED");
    assert_eq!(statuses[0]["exit_code"], 3);
}

#[test]
fn an_unknown_release_is_refused() {
    let stderr = run(slurmrest().args(["mock", "--release", "19.05"])).failure();
    assert!(stderr.contains("it can be 21.08"), "{stderr}");
}

#[test]
fn every_subcommand_works_on_the_sample_site() {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/provision/first-format.yaml"
    );
    for (arguments, expected) in [
        (&["info"][..], "alpha"),
        (&["partitions"], "nonscience"),
        (&["associations", "--user", "student"], "teaching"),
        (&["queues"], "allowed"),
        (&["nodes"], "bad DIMM"),
        (&["jobs"], "7_[2-9%1]"),
        (&["job", "2"], "FAILED"),
        (&["submit", "--wrap", "hostname"], "24"),
        (&["cancel", "5"], ""),
        (&["why", "6"], "held"),
        (&["update", "6", "--time", "5"], ""),
        (&["release", "6"], ""),
        (&["drain", "cn001", "--reason", "fan"], ""),
        (&["reservations"], "maintenance"),
        (&["balance"], "ACCOUNT"),
        (&["wait", "--interval", "100ms", "5"], "COMPLETED"),
        (&["status", "2"], "failed"),
        (&["history", "--since", "now-7days"], "OUT_OF_MEMORY"),
        (&["eff", "1"], "75%"),
        (&["usage", "--since", "now-7days"], "physicist"),
        (&["shares"], "chemistry"),
        (&["tree"], "science"),
        (&["export"], "gpucap"),
        (&["apply", "--yes", file], "optics"),
    ] {
        let finished = run(slurmrest().arg("--demo").args(arguments));
        assert!(finished.stderr.contains("sample site"), "{finished:?}");
        assert!(finished.success().contains(expected), "{arguments:?}");
    }
}
