//! The controller's jobs.

// Rustdoc shows the calls in this order, which the blank lines keep from being sorted.
mod read;
mod stream;

mod allocations;

mod control;

mod cancel_matching;
mod completion;
mod signal_rights;
mod update;

use super::Client;
use crate::{
    Error, ErrorKind, Result, dialect,
    model::{Job, JobId},
};

impl Client {
    /// All records of the job, array or heterogeneous job that `id` belongs to.
    async fn records_numbered_as(&self, id: JobId) -> Result<Vec<Job>> {
        let records = self.call(|server| dialect::jobs::by_number(server, id.base()));
        records.await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => error.context(no_such_job(id)),
            _ => error,
        })
    }
}

/// The records that are about `id`. It fails if there are none.
fn those_covering(id: JobId, mut records: Vec<Job>) -> Result<Vec<Job>> {
    Job::retain_covering(&mut records, id);
    if records.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, no_such_job(id)));
    }
    Ok(records)
}

fn no_such_job(id: JobId) -> String {
    format!("the controller has no job {id}")
}
