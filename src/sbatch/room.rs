//! Waiting for room in a full queue.
//!
//! Only a submission tells whether there is room, so the job is sent again and again. Callers whose
//! jobs go to the same place take turns, which makes a thousand of them cost what one does.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep, timeout};

use super::{job::ParsedJob, limits};
use crate::{
    Client, Error, ErrorKind, Result,
    model::{Submitted, TimeSpan},
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// The jitter can double it.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// For how long a refusal is taken to have the same cause as the last.
const EXPLANATION_LIFETIME: Duration = Duration::from_secs(120);

type Turn = tokio::sync::Mutex<()>;

/// A turn for each user, with the account, partition and QOS that the job names.
#[derive(Default)]
struct Turns(Mutex<HashMap<[Option<String>; 4], Weak<Turn>>>);

/// Sends the job until it is accepted, or is refused for another cause than `full` was.
pub(super) async fn wait(
    client: &Client,
    job: &ParsedJob,
    patience: TimeSpan,
    mut full: Error,
) -> Result<Submitted> {
    let started = Instant::now();
    let time_left = || Duration::from(patience).saturating_sub(started.elapsed());
    let mut pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE)
        .with_jitter()
        .without_max_times()
        .build();
    let mut explained = started;

    let turn = turn_of(client, job).await;
    // Whoever had the turn has just found room, so there may be more.
    let mut is_due = turn.try_lock().is_err();
    let turn = client.wait_for(timeout(time_left(), turn.lock())).await?;
    while turn.is_ok() && !time_left().is_zero() {
        if !std::mem::take(&mut is_due) {
            let pause = pauses.next().unwrap_or(LONGEST_PAUSE).min(time_left());
            client.wait_for(sleep(pause)).await?;
        }
        let error = match client.attempt(job).await {
            Ok(submitted) => return Ok(submitted),
            Err(error) => error,
        };
        if limits::is_about_policy(&error) && explained.elapsed() < EXPLANATION_LIFETIME {
            continue;
        }
        let error = limits::explain(client, job, error).await;
        let can_repeat = job.spec.sending.is_once || !error.may_have_applied();
        if error.is_queue_full() {
            (full, explained) = (error, Instant::now());
        } else if error.kind() == ErrorKind::Unavailable && can_repeat {
            // A long wait outlasts a restart of a daemon.
            full = error;
        } else {
            return Err(error);
        }
    }
    Err(full.context(format!("it waited {patience} for room")))
}

async fn turn_of(client: &Client, job: &ParsedJob) -> Arc<Turn> {
    let user = client.user_name().await.ok();
    let first = &job.components[0];
    let [account, partition, qos] = [&first.account, &first.partition, &first.qos]
        .map(|name| name.as_ref().map(|name| name.0.clone()));

    let turns = client.task_state::<Turns>();
    let mut turns = crate::sync::lock(&turns.0);
    turns.retain(|_, turn| turn.strong_count() > 0);
    let known = turns.entry([user, account, partition, qos]).or_default();
    let turn = known.upgrade().unwrap_or_default();
    *known = Arc::downgrade(&turn);
    turn
}
