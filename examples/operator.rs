//! An operator's bot: it keeps faulty nodes drained, and clears out jobs that can never start.
//!
//!     cargo run --example operator --features mock [FAULTY_NODES]
//!
//! It works on the sample site. For your own, replace the first two lines of `main` with
//! `Client::from_env()`, and give it an administrator's token.

use slurmrest::{
    Client, Result,
    mock::Site,
    model::{Hostlist, JobSettings, Node, Outlook, PendingReason},
};

/// By this the bot knows its own drains, and leaves those of people alone.
const REASON: &str = "bot: failed its health check";

#[tokio::main]
async fn main() -> Result<()> {
    let sample = Site::sample().start("26.05").await?;
    let slurm = sample.client("root").await?;
    let faulty = std::env::args().nth(1).unwrap_or("gpu02".into());
    let mut log = drain_and_resume(&slurm, &faulty.parse()?).await?;
    log.extend(tidy_queue(&slurm).await?);
    println!("{}", log.join("\n"));
    Ok(())
}

async fn drain_and_resume(slurm: &Client, faulty: &Hostlist) -> Result<Vec<String>> {
    let mut log = Vec::new();
    for node in slurm.nodes().await? {
        let Node { name, reason, .. } = &node;
        let is_faulty = faulty.contains(name);
        if is_faulty && reason.is_none() {
            slurm
                .drain_nodes(&name.parse()?, REASON)
                .await?
                .into_result()?;
            log.push(format!("{name}: drained"));
        } else if is_faulty && node.is_drained() {
            log.push(format!("{name}: runs no job, and is ready for repair"));
        } else if !is_faulty && reason.as_deref() == Some(REASON) {
            slurm.resume_nodes(&name.parse()?).await?.into_result()?;
            log.push(format!("{name}: resumed"));
        }
    }
    Ok(log)
}

/// Cancels a job whose dependency has failed. Any other that can never start gets a comment.
async fn tidy_queue(slurm: &Client) -> Result<Vec<String>> {
    let mut log = Vec::new();
    for job in slurm.jobs().await? {
        match job.pending_reason() {
            Some(PendingReason::DependencyNeverSatisfied) => {
                slurm.cancel(job.id).await?;
                log.push(format!("job {}: cancelled", job.id));
            }
            Some(reason) if reason.outlook() == Outlook::Never && job.comment.is_none() => {
                let why = slurm.why(job.id).await?;
                // The reason may be that of only one of the job's partitions.
                if why.outlook != Some(Outlook::Never) {
                    continue;
                }
                let why = why.explanation;
                slurm
                    .change_job(job.id, &JobSettings::default().comment(&why))
                    .await?;
                log.push(format!("job {}: {why}", job.id));
            }
            _ => {}
        }
    }
    Ok(log)
}

#[tokio::test]
async fn it_drains_until_the_node_is_repaired() -> Result<()> {
    for release in ["23.02", "26.05"] {
        let mock = Site::sample().start(release).await?;
        let slurm = mock.client("root").await?;
        for (faulty, expected) in [
            ("gpu02", "gpu02: drained"),
            ("gpu02", "gpu02: runs no job, and is ready for repair"),
            // A person has drained cn004, which stays so.
            ("", "gpu02: resumed"),
        ] {
            assert_eq!(
                drain_and_resume(&slurm, &faulty.parse()?).await?,
                [expected]
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn it_deals_once_with_each_job_that_cannot_start() -> Result<()> {
    let site = Site::sample().job("student", "JobId=30 QOS=debug TimeLimit=45");
    let mock = site.start("24.11").await?;
    mock.finish_job(5, 1)?;
    let slurm = mock.client("root").await?;
    let log = tidy_queue(&slurm).await?;
    assert_eq!((log.len(), &*log[0]), (2, "job 13: cancelled"));
    assert!(log[1].contains("MaxWall 00:30:00 of QOS debug"), "{log:?}");
    assert!(tidy_queue(&slurm).await?.is_empty());
    Ok(())
}
