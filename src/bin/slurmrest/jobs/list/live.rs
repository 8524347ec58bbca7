//! `jobs --watch`.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use slurmrest::{
    model::{Job, Timestamp},
    printable,
    store::{Snapshot, Store},
};
use tokio::time::sleep;

use super::view::View;
use crate::output::{self, Screen, local, with_sources};

/// How often to look into the store, which costs no request.
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

/// Shows the store's jobs until the process is stopped. Only the first poll's failure is an error.
pub async fn show(store: &Store, view: &View) -> Result<()> {
    let mut shown = None;
    loop {
        let latest = store.jobs().await?;
        match Screen::of_stdout().filter(|_| !view.is_json) {
            Some(screen) => screen.draw(&frame(&latest, view, screen))?,
            None => print_changes(shown.as_ref(), &latest, view)?,
        }
        shown = Some(latest);
        sleep(REDRAW_INTERVAL).await;
    }
}

/// A line about the last poll, and as many jobs as the screen has room for.
fn frame(snapshot: &Snapshot<Job>, view: &View, screen: Screen) -> String {
    let polled = local(Timestamp::from(SystemTime::now() - snapshot.age));
    let status = match &snapshot.error {
        None => format!("As of {polled}. Press Ctrl-C to stop."),
        Some(error) => format!("NOT UPDATED since {polled}: {}", with_sources(error)),
    };
    let jobs = view.split_arrays(snapshot.items.to_vec());
    let jobs = view.sorted(&jobs);
    let with_at_most = |count| format!("{}\n{}", printable(&status), view.text(&jobs, count));
    // A job can take several rows.
    let counts = Vec::from_iter(1..=jobs.len().min(screen.height));
    with_at_most(counts.partition_point(|&count| screen.has_room_for(&with_at_most(count))))
}

/// For a pipe: another table, or another line of JSON, whenever a job has changed.
fn print_changes(shown: Option<&Snapshot<Job>>, latest: &Snapshot<Job>, view: &View) -> Result<()> {
    match (shown.and_then(|shown| shown.error.as_ref()), &latest.error) {
        (None, Some(error)) => output::note(format_args!("not updated: {}", with_sources(error))),
        (Some(_), None) => output::note("answering again"),
        _ => {}
    }
    if shown.is_some_and(|shown| shown.items == latest.items) {
        return Ok(());
    }
    let jobs = view.split_arrays(latest.items.to_vec());
    view.print(&view.sorted(&jobs))?;
    if view.is_json {
        return Ok(());
    }
    output::line("")
}
