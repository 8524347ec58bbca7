//! Reading the records of jobs whose numbers are known.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Size, costs, queue_size};
use crate::{
    Client, ErrorKind, Result, dialect,
    model::{Job, JobId},
};

/// So few jobs are read without first asking how long the queue is.
const FEW: usize = 8;
const CONCURRENT_READS: usize = 4;

/// The record with this number, and the others of an array or a heterogeneous job that it leads.
/// There are none if the job is gone or hidden.
pub(crate) async fn records_of(client: &Client, number: u32) -> Result<Vec<Job>> {
    let records = client.call(|server| dialect::jobs::by_number(server, number));
    match records.await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        records => records,
    }
}

/// The same for several numbers, with each record once.
pub(crate) async fn records_of_each(client: &Client, numbers: &BTreeSet<u32>) -> Result<Vec<Job>> {
    let reads = Vec::from_iter(numbers.iter().map(|&number| records_of(client, number)));
    let mut replies = stream::iter(reads).buffered(CONCURRENT_READS).boxed();
    let mut records = BTreeMap::new();
    while let Some(reply) = replies.try_next().await? {
        records.extend(reply.into_iter().map(|job| (job.raw_id, job)));
    }
    Ok(records.into_values().collect())
}

/// Whether one listing of `queue` costs less than reading these jobs, which have so many records.
pub(crate) fn is_listing_cheaper(numbers: &BTreeSet<u32>, records: usize, queue: Size) -> bool {
    has_federated(numbers) || costs::reading(numbers.len(), records) > queue.records_cost()
}

/// Whether one listing costs less than reading these jobs.
pub(crate) async fn should_list(client: &Client, numbers: &BTreeSet<u32>) -> bool {
    if numbers.len() <= FEW || has_federated(numbers) {
        return has_federated(numbers);
    }
    // If the controller cannot be reached, the reads will say so.
    let queue = queue_size(client).await;
    queue.is_ok_and(|queue| is_listing_cheaper(numbers, numbers.len(), queue))
}

/// slurmrestd refuses the number of a federation's job, so each would take a listing.
pub(super) fn has_federated(numbers: &BTreeSet<u32>) -> bool {
    (numbers.last()).is_some_and(|&number| JobId::Plain(number).is_federated())
}
