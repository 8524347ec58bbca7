//! A portal's page for one user: their jobs and why they wait, free GPUs, and their allocations.
//!
//!     cargo run --example my_jobs --features mock [USER] > page.html
//!
//! It shows the sample site. For your own, replace the first two lines of `main` with
//! `Client::from_env()`, and give it a token of root or SlurmUser.

use slurmrest::{
    Client, ErrorKind, Result,
    mock::Site,
    model::{AssociationFilter, JobFilter},
};

#[tokio::main]
async fn main() -> Result<()> {
    let sample = sample_site().start("26.05").await?;
    let slurm = sample.client("root").await?;
    let user = std::env::args().nth(1).unwrap_or("physicist".into());
    println!("{}", page(&slurm, &user).await?);
    Ok(())
}

async fn page(portal: &Client, user: &str) -> Result<String> {
    // Acting as the user, the page shows no more than Slurm would show them.
    let slurm = portal.as_user(user);
    let mut jobs = Vec::new();
    for job in slurm.jobs_matching(JobFilter::default().user(user)).await? {
        let why = job.pending_reason().map(|reason| reason.sentence());
        let (id, state, gpus) = (job.id, &job.state, job.gpus());
        jobs.push(format!(
            "{id} {}: {state}, {gpus} GPUs. {}",
            job.name,
            why.unwrap_or_default()
        ));
    }

    let summaries = slurm.partition_summaries().await?.into_iter();
    let with_gpus = summaries.filter(|summary| summary.gpus.total > 0);
    let gpus = with_gpus.map(|summary| {
        format!(
            "{}: {} of {} are free",
            summary.partition, summary.gpus.idle, summary.gpus.total
        )
    });

    let balances = match slurm
        .balances(AssociationFilter::default().user(user))
        .await
    {
        Ok(balances) => Vec::from_iter(balances.rows.iter().map(|row| {
            let hours = row.available_minutes() / 60;
            format!("{}: {hours} {} hours left", row.account, row.resource)
        })),
        Err(error) if error.kind() == ErrorKind::Unsupported => vec!["Not known here".into()],
        Err(error) => return Err(error),
    };
    let sections = [
        section("Jobs", jobs),
        section("GPUs", gpus),
        section("Allocations", balances),
    ];
    Ok(sections.concat())
}

/// Job names are whatever users typed, so every line is escaped.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let item = |line: String| {
        let text = line.trim().replace('&', "&amp;").replace('<', "&lt;");
        format!("<li>{text}</li>\n")
    };
    let items: String = lines.into_iter().map(item).collect();
    format!("<h2>{title}</h2>\n<ul>\n{items}</ul>\n")
}

fn sample_site() -> Site {
    Site::sample()
        .account("physics", "GrpTRESMins=gres/gpu=60000")
        .job(
            "physicist",
            "JobName=<train> Partition=gpu Gres=gpu:3 TimeLimit=600 JobState=RUNNING",
        )
}

#[tokio::test]
async fn the_page_is_right_on_every_release() -> Result<()> {
    for &release in slurmrest::mock::RELEASES {
        let mock = sample_site().start(release).await?;
        let page = page(&mock.client("root").await?, "physicist").await?;
        // Past jobs used 48 and 60.7 of the 1,000 hours, and the running one reserves 30.
        let balance = if release < "23.11" {
            "Not known here"
        } else {
            "physics: 861 gres/gpu hours left"
        };
        for line in [
            "24 &lt;train>: RUNNING, 3 GPUs.",
            "6 held: PENDING, 0 GPUs. It is held, until its owner releases it.",
            "gpu: 5 of 8 are free",
            balance,
        ] {
            assert!(
                page.contains(&format!("<li>{line}</li>")),
                "{release}: {page}"
            );
        }
    }
    Ok(())
}
