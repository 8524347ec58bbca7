//! Finds the controller's jobs by the cheapest route that gives the exact answer.
//!
//! `GET jobs` has no filter, so a question is first narrowed to some numbers, which the controller
//! then gives one by one. Where that costs more, or cannot be shown to miss nothing, all jobs are
//! listed. The rules that every caller needs are here too: for owners without a name, and for
//! numbers that were given out again.

mod census;
mod costs;
mod counters;
mod growth;
mod memory;
mod narrowing;
mod newest;
pub(crate) mod owners;
mod records;
pub(crate) mod reuse;
mod states;

use std::collections::BTreeSet;

pub(crate) use costs::Size;
use counters::Counters;
use futures_util::future::BoxFuture;
pub(crate) use growth::Growth;
use memory::Turn;
pub(crate) use records::{is_listing_cheaper, records_of, records_of_each, should_list};
pub(crate) use states::{StateReader, rows_of};

use crate::{
    Client, Result, dialect,
    model::{Job, JobFilter, JobFlag, JobState},
};

/// Whether a job with this state and these flags is wanted. It only spares reading others.
pub(crate) type StateTest<'a> = &'a (dyn Fn(&JobState, &[JobFlag]) -> bool + Sync);

/// Where the jobs that match a filter are.
pub(crate) enum Found {
    /// Among the records of these numbers, some of which the controller may not have.
    Among(BTreeSet<u32>),
    /// Among these, which are all that the controller has.
    Listed(Vec<Job>),
}

/// Every record that matches and maybe others, as the controller sent them. An array or a
/// heterogeneous job has all of its records or none, unless the filter has a part's own number.
pub(crate) fn records_for<'a>(
    client: &'a Client,
    filter: &'a JobFilter,
    is_wanted: StateTest<'a>,
) -> BoxFuture<'a, Result<Vec<Job>>> {
    Box::pin(async move {
        match locate(client, filter, is_wanted).await? {
            Found::Among(numbers) => records_of_each(client, &numbers).await,
            Found::Listed(jobs) => Ok(jobs),
        }
    })
}

pub(crate) async fn locate(
    client: &Client,
    filter: &JobFilter,
    is_wanted: StateTest<'_>,
) -> Result<Found> {
    let numbers = filter.numbers();
    if numbers.is_empty() {
        return narrowing::locate(client, filter, is_wanted).await;
    }
    if should_list(client, &numbers).await {
        return Ok(Found::Listed(client.call(dialect::jobs::list).await?));
    }
    Ok(Found::Among(numbers))
}

/// Whether `jobs/state` can be asked about a job that may be an array with many pending tasks.
pub(crate) async fn are_states_safe(client: &Client) -> Result<bool> {
    let has_route = dialect::polling::queue(&*client.server().await?).is_ok();
    Ok(has_route
        && queue_size(client)
            .await
            .is_ok_and(Size::has_affordable_states))
}

/// About how large the queue is, for the price of one small request.
pub(crate) async fn queue_size(client: &Client) -> Result<Size> {
    let counters = Counters::read(client).await?;
    let user = client.user_name().await.unwrap_or_default();
    let known = Turn::take(client)
        .await?
        .memory(&counters)
        .size(&user, &counters);
    Ok(known.unwrap_or(counters.guess))
}
