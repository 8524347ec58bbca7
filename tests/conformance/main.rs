//! One scenario that makes every `Client` call and compares each result with Slurm's own commands.
//!
//! `cargo xtask conformance` runs it on real Slurm, and can record it. The ordinary tests replay
//! the recordings. See docs/lab.md.

#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod common;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../live/support/mod.rs"]
mod lab;

mod recording;
mod relay;
mod scenario;
mod site;

use std::{collections::BTreeSet, env, fs, path::Path, sync::Mutex, thread};

use recording::Recording;
use site::Site;

#[test]
fn every_recorded_release_passes() {
    let files = fs::read_dir(recording::folder()).unwrap();
    let files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(files.len() >= 9, "each release should have a recording");
    in_parallel(files.len(), files, async |file| {
        scenario::run(&Site::replaying(Recording::load(&file)).await).await
    });
}

/// `SLURM_CONFORMANCE` lists Debian suites and the prefixes of other installs, one on each line.
#[test]
#[ignore = "needs root and Slurm; run it with `cargo xtask conformance`"]
fn real_slurm_passes() {
    let installs = env::var("SLURM_CONFORMANCE").unwrap();
    // A site spends about half of its time waiting for jobs.
    let threads = 2 * thread::available_parallelism().unwrap().get();
    in_parallel(threads, installs.lines().collect(), async |install| {
        let site = Site::live(scenario::lab_site(install).start()).await;
        let failures = scenario::run(&site).await;
        let verdict = if failures.is_empty() {
            "passed"
        } else {
            "FAILED"
        };
        println!("Slurm {} {verdict}", site.release());
        if failures.is_empty() && env::var_os("SLURM_CONFORMANCE_RECORD").is_some() {
            site.save_recording();
        }
        failures
    });
}

#[test]
fn the_scenario_makes_every_call() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scenario = common::sources(&root.join("tests/conformance/scenario")).concat();
    let mut calls = Vec::new();
    let mut sources = common::sources(&root.join("src"));
    sources.retain(|source| !source.starts_with("// @generated"));
    for source in sources {
        for block in source.split("\nimpl Client {").skip(1) {
            let block = block.split("\n}").next().unwrap();
            let names = block.split("\n    pub async fn ").skip(1);
            calls.extend(names.map(|it| it.split(['(', '<']).next().unwrap().to_owned()));
        }
    }
    assert!(calls.len() > 40, "{calls:?}");
    calls.retain(|name| name != "from_env" && !scenario.contains(&format!(".{name}(")));
    assert!(calls.is_empty(), "the scenario never calls {calls:?}");
}

#[test]
fn the_manual_lists_the_recorded_versions() {
    let manual = include_str!("../../docs/compatibility.md");
    let rows = manual.lines().filter(|line| line.contains(" | v0.0."));
    let listed = rows.flat_map(|row| row.split('|').nth(3).unwrap().split(','));
    let listed: BTreeSet<_> = listed.map(|it| format!("{}.jsonl.xz", it.trim())).collect();
    let files = fs::read_dir(recording::folder()).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(listed, names.collect());
}

/// Runs each item on a runtime of its own, and fails with all that they report.
fn in_parallel<T: Send>(threads: usize, items: Vec<T>, run: impl AsyncFn(T) -> Vec<String> + Sync) {
    let (items, failures) = (Mutex::new(items.into_iter()), Mutex::new(Vec::new()));
    let next = || items.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some(item) = next() {
                    let found = tokio::runtime::Runtime::new().unwrap().block_on(run(item));
                    failures.lock().unwrap().extend(found);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
