//! The client for programs without an async runtime.

use std::path::Path;

use slurmrest::{
    blocking,
    mock::Site,
    model::{HistoryFilter, JobSpec, JobState, Timestamp},
};

use crate::support;

#[test]
fn it_has_every_call_of_the_async_client() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let blocking = support::sources(&root.join("src/blocking"));
    let mut sources = support::sources(&root.join("src"));
    sources.retain(|source| source.contains("impl Client") && !blocking.contains(source));
    sources.retain(|source| !source.starts_with("// @generated"));

    let blocking = blocking.concat();
    let calls = (sources.iter()).flat_map(|source| support::methods_of_client(source));
    let is_forwarded = |call: &str| {
        ['(', '<']
            .iter()
            .any(|next| blocking.contains(&format!("fn {call}{next}")))
    };
    let mut missing = Vec::from_iter(calls.filter(|call| !is_forwarded(call)));
    missing.sort();
    // The module's documentation sends these to `run`.
    assert_eq!(missing, ["store", "watcher"]);
}

#[test]
fn streams_and_handles_work_without_a_runtime() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mock = runtime.block_on(Site::sample().start("24.11")).unwrap();
    let slurm = blocking::Client::connect(mock.client_builder("physicist")).unwrap();
    let job = slurm.submit(JobSpec::command("true")).unwrap();
    mock.start_job(job).unwrap();
    mock.finish_job(job, 3).unwrap();

    assert_eq!(slurm.wait(job).unwrap().state, JobState::Failed);
    assert!(slurm.stream_jobs().any(|listed| listed.unwrap().id == job));
    let since = Timestamp::parse_past("now-1days").unwrap();
    let mut history = slurm.history(HistoryFilter::default().since(since));
    assert!(history.any(|record| record.unwrap().id == job));
    assert_eq!(slurm.usage(since..Timestamp::now()).unwrap().since, since);
    let access = slurm.access().groups(["physicist"]).user("physicist");
    assert!(!access.unwrap().options().is_empty());
}
