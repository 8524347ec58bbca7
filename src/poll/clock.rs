//! The controller's clock, which need not agree with this host's.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::{Client, dialect::polling, model::Timestamp};

/// How long a reading is trusted.
const READING_MAX_AGE: Duration = Duration::from_secs(60);

/// How many seconds the controller's clock is ahead, at the least.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Skew(pub i64);

/// Reads the controller's clock when it is needed, and rarely.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    reading: Option<(Instant, Option<Skew>)>,
}

impl Skew {
    /// A time that the controller's clock had reached when this host's showed `time`.
    pub fn apply(self, time: SystemTime) -> Option<Timestamp> {
        Timestamp::from_unix(Timestamp::from(time).unix().saturating_add(self.0))
    }
}

impl Clock {
    /// `None` if the controller did not tell its time.
    pub async fn skew(&mut self, client: &Client) -> Option<Skew> {
        if let Some((_, skew)) = self
            .reading
            .filter(|(at, _)| at.elapsed() < READING_MAX_AGE)
        {
            return skew;
        }
        let told = client.call(polling::controller_time).await.ok().flatten();
        // Both clocks are cut to whole seconds.
        let skew = told.map(|told| Skew(told.unix() - Timestamp::now().unix() - 1));
        self.reading = Some((Instant::now(), skew));
        skew
    }
}
