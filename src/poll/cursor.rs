//! Listing the jobs only if one of them has changed.

use std::time::{Duration, SystemTime};

use super::Clock;
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::polling,
    model::{Job, Timestamp},
};

/// The controller reads its clock before it waits for the lock under which it makes a change.
const STAMP_DELAY: Duration = Duration::from_secs(1);

/// Any change that the last list lacks is stamped with this second or a later one.
///
/// Start a new one from time to time. Then a clock that is set back, or a proxy that ignores
/// `no-cache`, can delay a change but not hide it.
#[derive(Debug, Default)]
pub(crate) struct Cursor(Option<Timestamp>);

impl Cursor {
    /// Every job, or `None` if none has changed since this last returned them.
    pub async fn jobs_if_changed<T: From<Job> + Send + 'static>(
        &mut self,
        client: &Client,
        clock: &mut Clock,
    ) -> Result<Option<Vec<T>>> {
        let skew = clock.skew(client).await.unwrap_or_default();
        let next = skew.apply(SystemTime::now() - STAMP_DELAY);
        // After a failure the controller may be another one, with another clock.
        let since = self.0.take();
        let jobs = client.call(|server| polling::jobs_changed_since(server, since));
        let jobs = jobs.await?;
        self.0 = match (&jobs, since) {
            (Some(_), _) => next,
            (None, Some(_)) => since,
            (None, None) => {
                return Err(Error::new(ErrorKind::Decode, "the server sent no job list"));
            }
        };
        Ok(jobs)
    }
}
