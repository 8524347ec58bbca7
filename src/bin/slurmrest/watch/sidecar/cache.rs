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

use crate::watch::status::{Answer, Word};

/// How long a question waits for a job's first poll. An unknown id is settled within it.
pub const LONGEST_WAIT: Duration = Duration::from_secs(25);
/// A job that nobody asks about is watched for so long.
const IDLE_LIFE: Duration = Duration::from_secs(60 * 60);
/// An outcome is repeated for so long after it was first told. The job may be requeued later.
const OUTCOME_LIFE: Duration = Duration::from_secs(10);

pub struct Cache {
    watcher: Watcher,
    entries: Mutex<HashMap<JobId, Entry>>,
}

struct Entry {
    /// Never read itself, so that each clone of it starts with the latest event.
    watch: Watch,
    expires: Instant,
    is_told: bool,
}

impl Cache {
    pub fn new(watcher: Watcher) -> Self {
        let entries = Mutex::default();
        Self { watcher, entries }
    }

    pub async fn answer(&self, id: JobId) -> Result<Answer, Error> {
        let answer = timeout(LONGEST_WAIT, latest(self.watch(id))).await;
        let answer = answer.ok().flatten().unwrap_or_else(|| {
            let (status, note) = (Word::Running, Some("Slurm has not answered yet".into()));
            Ok(Answer { status, note })
        });
        let is_over = !answer.as_ref().is_ok_and(|it| it.status == Word::Running);
        if let Some(entry) = self.entries().get_mut(&id).filter(|it| !it.is_told) {
            entry.is_told = is_over;
            entry.expires = Instant::now() + if is_over { OUTCOME_LIFE } else { IDLE_LIFE };
        }
        answer
    }

    /// Forgets expired jobs, for ever.
    pub async fn sweep(&self) {
        loop {
            sleep(OUTCOME_LIFE).await;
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
            expires: now + IDLE_LIFE,
            is_told: false,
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
            Event::Stale { cause, .. } => return Some(Ok(Answer::despite(Word::Running, &cause))),
            event => return Answer::to(event),
        }
    }
}
