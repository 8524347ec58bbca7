//! One scenario that makes every `Client` call and compares each result with Slurm's own commands.
//!
//! `cargo xtask conformance` runs it on real Slurm, and can record it. The ordinary tests replay
//! the recordings. See docs/lab.md.

#[path = "../behaviour/mod.rs"]
mod behaviour;
#[path = "../support/mod.rs"]
mod common;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../live/support/mod.rs"]
mod lab;

mod coverage;
mod recording;
mod relay;
mod scenario;
mod section;
mod site;
mod stale;

use std::{env, sync::Mutex, thread};

use recording::Recording;
use section::{Failure, SITES, Section};
use site::Site;
use slurmrest::model::Release;
use stale::Stale;

#[test]
fn every_recording_replays_or_is_listed_as_stale() {
    replay_all().assert_is_listed();
}

/// `SLURM_CONFORMANCE` lists Debian suites and the prefixes of other installs, one on each line.
#[test]
#[ignore = "needs root and Slurm; run it with `cargo xtask conformance`"]
fn real_slurm_passes() {
    let installs = env::var("SLURM_CONFORMANCE").unwrap();
    let mut runs = Vec::new();
    for (build, sections) in SITES {
        let chosen = chosen_of(sections);
        let installs = installs.lines().filter(|_| !chosen.is_empty());
        runs.extend(installs.map(|install| (build(install), chosen.clone())));
    }
    let should_record = env::var_os("SLURM_CONFORMANCE_RECORD").is_some();
    // A site spends about half of its time waiting for jobs.
    let threads = 2 * thread::available_parallelism().unwrap().get();
    let failures = in_parallel(threads, runs, async |(builder, sections)| {
        let site = Site::live(builder.start()).await;
        let mut failures = Vec::new();
        for section in &sections {
            let outcome = section.run(&site).await;
            let recording = site.take_recording();
            match outcome {
                Ok(()) if should_record => recording.save(site.release(), section.name),
                Ok(()) => {}
                Err(failure) => failures.push(failure.describe(site.release(), section)),
            }
        }
        let (passed, all) = (sections.len() - failures.len(), sections.len());
        println!(
            "Slurm {}: {passed} of {all} sections passed",
            site.release()
        );
        failures
    });
    if should_record {
        replay_all().write_list();
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// Those that `SLURM_CONFORMANCE_SECTIONS` names, or else all.
fn chosen_of(sections: &[Section]) -> Vec<&Section> {
    let named = env::var("SLURM_CONFORMANCE_SECTIONS").unwrap_or_default();
    let named = Vec::from_iter(named.lines());
    let known = Vec::from_iter(section::all().map(|section| section.name));
    for name in &named {
        assert!(known.contains(name), "{name} is none of {known:?}");
    }
    let is_chosen = |section: &&Section| named.is_empty() || named.contains(&section.name);
    sections.iter().filter(is_chosen).collect()
}

/// Returns the sections whose recordings lack something that is asked now. Any other failure is a
/// fault, and panics.
fn replay_all() -> Stale {
    let releases = recording::releases();
    assert!(releases.len() >= 9, "each release should have a recording");
    let sections_of = |&release| section::all().map(move |section| (release, section));
    let runs = Vec::from_iter(releases.iter().flat_map(sections_of));
    let failures = in_parallel(releases.len(), runs, async |(release, section)| {
        let failure = replay(release, section).await.err();
        Vec::from_iter(failure.map(|failure| (release, section, failure)))
    });
    let mut stale = Stale::default();
    for (release, section, failure) in failures {
        let description = failure.describe(release, section);
        assert!(matches!(failure, Failure::Unanswered(_)), "{description}");
        stale.insert(release, section.name, description);
    }
    stale
}

async fn replay(release: Release, section: &Section) -> Result<(), Failure> {
    let recording = Recording::load(release, section.name);
    section
        .run(&Site::replaying(release, recording).await)
        .await
}

/// Runs each item on a runtime of its own, and returns all that they report.
fn in_parallel<T: Send, R: Send>(
    threads: usize,
    items: Vec<T>,
    run: impl AsyncFn(T) -> Vec<R> + Sync,
) -> Vec<R> {
    let (items, reports) = (Mutex::new(items.into_iter()), Mutex::new(Vec::new()));
    let next = || items.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some(item) = next() {
                    let found = tokio::runtime::Runtime::new().unwrap().block_on(run(item));
                    reports.lock().unwrap().extend(found);
                }
            });
        }
    });
    reports.into_inner().unwrap()
}
