//! Mixed operations over a network that drops, cuts, stalls and drips replies.

mod relay;

use std::{collections::HashMap, time::Duration};

use futures_util::{StreamExt, stream};
use relay::{MIX, Relay};
use slurmrest::{
    Client, Error, ErrorKind, Result,
    mock::{Server, Site},
    model::{Job, JobId, JobSpec, JobState},
};

/// Of each era.
const RELEASES: [&str; 4] = ["21.08", "23.02", "24.11", "26.05"];
const OPERATIONS_EACH: u64 = 2_500;
const AT_ONCE: usize = 48;
/// Only a hang takes this long.
const HANG: Duration = Duration::from_secs(300);

/// The ids of the site's first jobs, and one that no job has.
const FAILED: u32 = 1;
const RUNNING: u32 = 2;
const UNKNOWN: u32 = 999_999;

/// What the caller was told about a job of its own, which the mock must bear out.
#[derive(Debug)]
enum Claim {
    NotSubmitted,
    MayExist,
    Submitted(JobId),
    Cancelled(JobId),
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_operations_give_no_wrong_answer_and_no_second_job() {
    for (seed, release) in (1..).zip(RELEASES) {
        tokio::time::timeout(HANG, run(release, seed))
            .await
            .expect(release);
    }
}

async fn run(release: &str, seed: u64) {
    let mock = start(release).await;
    let relay = Relay::start(&mock.url(), seed).await;
    let builder = mock
        .client_builder("ada")
        .url(&relay.url)
        .max_connections(AT_ONCE);
    let slurm = builder.timeout(Duration::from_secs(2)).build().unwrap();

    let operations = (0..OPERATIONS_EACH).map(|number| operate(&slurm, seed << 32 | number));
    let outcomes: Vec<_> = stream::iter(operations)
        .buffer_unordered(AT_ONCE)
        .collect()
        .await;

    let failures = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    eprintln!("{release}: {failures} failures among {:?}", relay.faults());
    assert_eq!(relay.faults().len(), MIX.len());
    assert!(
        failures < outcomes.len() / 2,
        "{release}: too few answers to judge"
    );

    let mut jobs = HashMap::<String, Vec<Job>>::new();
    for job in mock.client("ada").await.unwrap().jobs().await.unwrap() {
        jobs.entry(job.name.clone()).or_default().push(job);
    }
    for (name, claim) in outcomes.into_iter().flatten().flatten() {
        match (&claim, jobs.get(&name).map_or(&[][..], Vec::as_slice)) {
            (Claim::NotSubmitted | Claim::MayExist, []) | (Claim::MayExist, [_]) => {}
            (Claim::Submitted(id), [job]) if job.id == *id => {}
            (Claim::Cancelled(id), [job]) if job.id == *id && job.state == JobState::Cancelled => {}
            (_, found) => panic!("{release}: told {claim:?}, but the site has {found:?}"),
        }
    }
}

async fn start(release: &str) -> Server {
    let site = Site::new("shaky")
        .partition("main", "Default=YES")
        .account("optics", "")
        .user("ada", "Account=optics")
        .job("ada", "JobName=failed JobState=FAILED ExitCode=3")
        .job("ada", "JobName=running JobState=RUNNING");
    site.start(release).await.unwrap()
}

/// Does one random thing, and checks any answer that it gets.
async fn operate(slurm: &Client, seed: u64) -> Result<Option<(String, Claim)>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let name = format!("job-{seed}");
    let impatience = Duration::from_millis(random.u64(..30));
    let outcome = match random.u8(..20) {
        0 | 1 => return Ok(Some((name.clone(), submit_and_cancel(slurm, &name).await))),
        2 => {
            let _ = tokio::time::timeout(impatience, submit_and_cancel(slurm, &name)).await;
            return Ok(Some((name, Claim::MayExist)));
        }
        3 => tokio::time::timeout(impatience, read(slurm, random.u8(..)))
            .await
            .unwrap_or(Ok(())),
        _ => read(slurm, random.u8(..)).await,
    };
    outcome
        .inspect_err(assert_blames_the_network)
        .map(|()| None)
}

async fn read(slurm: &Client, choice: u8) -> Result<()> {
    match choice % 16 {
        0..4 => {
            let names: Vec<_> = slurm
                .partitions()
                .await?
                .into_iter()
                .map(|partition| partition.name)
                .collect();
            assert_eq!(names, ["main"]);
        }
        4..6 => assert_eq!(slurm.associations().await?.len(), 4),
        6..8 => assert_eq!(slurm.qos().await?.len(), 1),
        8..12 => assert_eq!(slurm.job(RUNNING).await?[0].state, JobState::Running),
        12..15 => match slurm.job(UNKNOWN).await.unwrap_err() {
            error if error.kind() == ErrorKind::NotFound => {}
            error => return Err(error),
        },
        _ => {
            let watcher = slurm.watcher().interval(Duration::from_millis(100));
            let status = watcher.wait(FAILED).await?;
            assert_eq!(status.state, JobState::Failed);
            assert_eq!(status.exit.and_then(|exit| exit.code), Some(3));
        }
    }
    Ok(())
}

async fn submit_and_cancel(slurm: &Client, name: &str) -> Claim {
    let submitted = slurm.submit(JobSpec::command("true").name(name)).await;
    match submitted.inspect_err(assert_blames_the_network) {
        Ok(id) => match slurm
            .cancel(id)
            .await
            .inspect_err(assert_blames_the_network)
        {
            Ok(()) => Claim::Cancelled(id),
            Err(_) => Claim::Submitted(id),
        },
        Err(error) if error.may_have_applied() => Claim::MayExist,
        Err(_) => Claim::NotSubmitted,
    }
}

fn assert_blames_the_network(error: &Error) {
    assert!(
        matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Decode),
        "{error:?}"
    );
}
