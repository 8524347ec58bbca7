//! Twelve "my jobs" page loads at once, and a small call behind them, on the site that the
//! environment names. benches/reads.sh runs it.
//!
//! With the argument `unshared`, each load makes its own request, as those of twelve users do.

use std::{
    env,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::try_join_all;
use slurmrest::{ClientBuilder, model::JobFilter};

#[tokio::main]
async fn main() -> Result<()> {
    let listings = Arc::new(Mutex::new(Vec::new()));
    let observed = Arc::clone(&listings);
    let builder = ClientBuilder::from_env().timeout(Duration::from_secs(600));
    let builder = builder.on_request(move |request| {
        if request.route.ends_with("/jobs") {
            observed.lock().unwrap().push(request.bytes);
        }
    });
    let mut slurm = builder.connect().await?;
    if env::args().any(|argument| argument == "unshared") {
        slurm = slurm.uncached();
    }

    let mine = JobFilter::default().user(slurm.user_name().await?);
    let started = Instant::now();
    let loads = try_join_all((0..12).map(|_| slurm.jobs_matching(mine.clone())));
    let small_call = async { slurm.partitions().await.map(|_| started.elapsed()) };
    let (pages, small_call) = tokio::try_join!(biased; loads, small_call)?;
    let listings = listings.lock().unwrap();
    println!(
        "{} jobs a page in {:.1?}, `partitions` in {small_call:.0?}; {} listings, {} bytes",
        pages[0].len(),
        started.elapsed(),
        listings.len(),
        listings.iter().sum::<u64>()
    );
    Ok(())
}
