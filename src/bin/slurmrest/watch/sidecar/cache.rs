//! The jobs that the sidecar has been asked about.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use slurmrest::{
    Error, ErrorKind,
    model::JobId,
    watch::{Event, Watch, Watcher},
};
use tokio::time::{Instant, sleep, timeout};

use crate::watch::answer::{Answer, JobStatus};

/// How long a request waits for a job's first poll. That is enough to find that an id is unknown.
pub const LONGEST_WAIT: Duration = Duration::from_secs(25);
/// A job that nobody asks about is watched for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// An outcome is repeated for this long after it was first reported. The job may be requeued later.
const OUTCOME_MAX_AGE: Duration = Duration::from_secs(10);

pub struct Cache {
    watcher: Watcher,
    entries: Mutex<HashMap<JobId, Entry>>,
}

struct Entry {
    /// Only its clones are read, so that each of them starts with the latest event.
    watch: Watch,
    expires: Instant,
    is_reported: bool,
}

impl Cache {
    pub fn new(watcher: Watcher) -> Self {
        let entries = Mutex::default();
        Self { watcher, entries }
    }

    pub async fn answer(&self, id: JobId) -> Result<Answer, Error> {
        let answer = timeout(LONGEST_WAIT, latest(self.watch(id))).await;
        let answer = answer.ok().flatten().unwrap_or_else(|| {
            Ok(Answer {
                status: JobStatus::Running,
                note: Some("Slurm has not answered yet".into()),
            })
        });
        let is_over = !matches!(&answer, Ok(answer) if answer.status == JobStatus::Running);
        if let Some(entry) = self
            .entries()
            .get_mut(&id)
            .filter(|entry| !entry.is_reported)
        {
            entry.is_reported = is_over;
            let lifetime = if is_over {
                OUTCOME_MAX_AGE
            } else {
                IDLE_TIMEOUT
            };
            entry.expires = Instant::now() + lifetime;
        }
        answer
    }

    /// Removes expired jobs at intervals. It never returns.
    pub async fn remove_expired(&self) {
        loop {
            sleep(OUTCOME_MAX_AGE).await;
            let now = Instant::now();
            self.entries().retain(|_, entry| now < entry.expires);
        }
    }

    fn watch(&self, id: JobId) -> Watch {
        let (now, mut entries) = (Instant::now(), self.entries());
        if let Some(entry) = entries.get(&id).filter(|entry| now < entry.expires) {
            return entry.watch.clone();
        }
        let watch = self.watcher.watch(id);
        let entry = Entry {
            watch: watch.clone(),
            expires: now + IDLE_TIMEOUT,
            is_reported: false,
        };
        entries.insert(id, entry);
        watch
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<JobId, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// In an outage a job counts as running, until the watcher's patience ends.
async fn latest(mut watch: Watch) -> Option<Result<Answer, Error>> {
    loop {
        match watch.next_event().await? {
            Event::Stale { cause, .. } if cause.kind() == ErrorKind::NotFound => {}
            Event::Stale { cause, .. } => {
                return Some(Ok(Answer::with_cause(JobStatus::Running, &cause)));
            }
            event => return Answer::from_event(event),
        }
    }
}

#[cfg(test)]
mod tests {
    use slurmrest::mock::{Server, Site};
    use tokio::time::{advance, pause, resume};

    use super::*;

    const JOB: JobId = JobId::Plain(1);
    const SECOND: Duration = Duration::from_secs(1);

    async fn cache_with_job(settings: &str) -> (Server, Cache) {
        let site = Site::new("alpha").partition("batch", "Default=YES");
        let site = site.account("lab", "").user("ada", "Account=lab");
        let mock = site.job("ada", settings).start("26.05").await.unwrap();
        let watcher = mock.client("ada").await.unwrap().watcher();
        (mock, Cache::new(watcher.interval(SECOND / 10)))
    }

    async fn status(cache: &Cache) -> JobStatus {
        cache.answer(JOB).await.unwrap().status
    }

    #[tokio::test]
    async fn an_outcome_is_repeated_for_a_while_and_then_looked_up_again() {
        let (mock, cache) = cache_with_job("JobState=COMPLETED").await;
        assert_eq!(status(&cache).await, JobStatus::Success);
        mock.requeue_job(JOB).unwrap();
        pause();
        advance(OUTCOME_MAX_AGE / 2).await;
        assert_eq!(status(&cache).await, JobStatus::Success);
        // Asking again has not extended that time.
        advance(OUTCOME_MAX_AGE / 2).await;
        // A paused clock would run ahead while the mock answers.
        resume();
        let answer = cache.answer(JOB).await.unwrap();
        assert_eq!((answer.status, answer.note), (JobStatus::Running, None));
    }

    #[tokio::test]
    async fn a_job_is_watched_until_nobody_has_asked_for_an_hour() {
        let (_mock, cache) = cache_with_job("JobState=RUNNING").await;
        assert_eq!(status(&cache).await, JobStatus::Running);
        pause();
        let jobs_after = async |time| {
            advance(time).await;
            _ = timeout(OUTCOME_MAX_AGE + SECOND, cache.remove_expired()).await;
            cache.entries().len()
        };
        let most_of_an_hour = IDLE_TIMEOUT - 60 * SECOND;
        assert_eq!(jobs_after(most_of_an_hour).await, 1);
        assert_eq!(status(&cache).await, JobStatus::Running);
        assert_eq!(jobs_after(most_of_an_hour).await, 1);
        assert_eq!(jobs_after(60 * SECOND).await, 0);
    }
}
