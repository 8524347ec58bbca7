//! Goes through a job's files in passes: one, or as many as it takes to follow the job to its end.

use std::{
    collections::{HashMap, VecDeque},
    mem,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{
    task::spawn_blocking,
    time::{Instant, timeout},
};

use super::{LogChunk, LogOptions, checks, file::LogFile, sources::Survey};
use crate::{
    Client, Error, ErrorKind, Result,
    model::{JobId, JobState},
    watch::{Event, Watch},
};

const PAUSE_BETWEEN_PASSES: Duration = Duration::from_millis(250);
/// A job has usually made its file this long after it has started.
const USUAL_LAUNCH_TIME: Duration = Duration::from_secs(3);
/// A status does not show that one more task of an array has started, so that takes a survey.
const PAUSE_BETWEEN_SURVEYS: Duration = Duration::from_secs(10);
/// A hundred times what a record costs the server, so that a large array is read rarely.
const PAUSE_PER_RECORD: Duration = Duration::from_millis(50);

pub(super) struct Reader {
    client: Client,
    id: JobId,
    options: LogOptions,
    files: Vec<Followed>,
    places: HashMap<PathBuf, usize>,
    /// The places of the files that this pass has yet to read.
    unread: VecDeque<usize>,
    is_last_pass: bool,
    notes: VecDeque<LogChunk>,
    errors: Vec<Error>,
    following: Option<Following>,
}

struct Followed {
    file: LogFile,
    found_at: Instant,
    is_said_to_be_missing: bool,
    is_done: bool,
}

struct Following {
    watch: Watch,
    is_running: bool,
    has_waiting_part: bool,
    /// Whether the status has changed since the last survey.
    has_changed: bool,
    /// The earliest time for another survey.
    next_survey: Instant,
}

impl Reader {
    pub fn new(client: Client, id: JobId, options: LogOptions) -> Self {
        Self {
            client,
            id,
            options,
            files: Vec::new(),
            places: HashMap::new(),
            unread: VecDeque::new(),
            is_last_pass: false,
            notes: VecDeque::new(),
            errors: Vec::new(),
            following: None,
        }
    }

    pub async fn next(&mut self) -> Option<Result<LogChunk>> {
        loop {
            if let Some(note) = self.notes.pop_front() {
                return Some(Ok(note));
            }
            if let Some(&place) = self.unread.front() {
                match self.read(place).await {
                    Some(chunk) => return Some(Ok(chunk)),
                    None => _ = self.unread.pop_front(),
                }
            } else if self.is_last_pass {
                return self.take_error().map(Err);
            } else {
                self.start_pass().await;
            }
        }
    }

    async fn start_pass(&mut self) {
        let prepared = match self.following.take() {
            Some(following) => self.await_news(following).await,
            None => self.begin().await,
        };
        self.errors.extend(prepared.err());
        let open = (0..self.files.len()).filter(|&place| !self.files[place].is_done);
        self.unread = open.collect();
        self.is_last_pass = self.following.is_none() || self.unread.is_empty() && self.is_futile();
    }

    /// Whether every file so far has failed, as on a host that sees none of them.
    fn is_futile(&self) -> bool {
        !self.errors.is_empty() && self.errors.len() >= self.files.len()
    }

    async fn begin(&mut self) -> Result<()> {
        let survey = Survey::of(&self.client, self.id, &self.options).await?;
        if survey.sources.is_empty() && !survey.is_finished {
            self.note(if self.options.follow {
                "has not started; waiting for it"
            } else {
                "has not started, so it has no output yet"
            });
        }
        if self.options.follow && !survey.is_finished {
            self.following = Some(Following {
                watch: self.client.watcher().watch(self.id),
                is_running: false,
                has_waiting_part: survey.has_waiting_part,
                has_changed: false,
                next_survey: Instant::now() + survey.pause(),
            });
        }
        self.add(survey);
        Ok(())
    }

    /// Waits for the next pass. It goes on following unless that is to be the last.
    async fn await_news(&mut self, mut following: Following) -> Result<()> {
        match timeout(PAUSE_BETWEEN_PASSES, following.watch.next_event()).await {
            Ok(Some(Event::Changed(status))) if status.is_finished() || status.is_stuck() => {
                match Survey::of(&self.client, self.id, &self.options).await {
                    Ok(survey) => self.add(survey),
                    Err(error) if following.has_waiting_part => return Err(error),
                    Err(_) => {}
                }
                let stuck = status.why_stuck();
                return stuck.map_or(Ok(()), |why| Err(Error::new(ErrorKind::NotFound, why)));
            }
            Ok(Some(Event::Changed(status))) => {
                following.is_running = status.state != JobState::Pending;
                following.has_changed |= following.is_running || status.finished_parts > 0;
            }
            Ok(Some(Event::Abandoned { cause, .. })) => return Err(cause),
            Ok(Some(Event::Stale { .. })) | Err(_) => {}
            Ok(None) => return Ok(()),
        }
        if following.is_survey_due() {
            // The watcher decides when an outage has lasted too long.
            let survey = Survey::of(&self.client, self.id, &self.options).await;
            let pause = survey.as_ref().map_or(PAUSE_BETWEEN_SURVEYS, Survey::pause);
            following.next_survey = Instant::now() + pause;
            if let Ok(survey) = survey {
                following.has_changed = false;
                following.has_waiting_part = survey.has_waiting_part;
                self.add(survey);
            }
        }
        self.following = Some(following);
        Ok(())
    }

    fn add(&mut self, survey: Survey) {
        if survey.sources.is_empty() && survey.is_finished {
            self.note("ended before it started, so it has no output");
        }
        for source in survey.sources {
            let is_of_same_job = |known: &Followed| known.file.source.job == source.job;
            if let Some(&place) = self.places.get(&source.path) {
                let known = &mut self.files[place];
                let is_requeued = known.file.source.ended.is_some() && source.ended.is_none();
                known.is_done &= !is_requeued || is_discarded(&source.path);
                known.file.source.ended = source.ended;
            } else if !source.is_guess || !self.files.iter().any(is_of_same_job) {
                self.places.insert(source.path.clone(), self.files.len());
                let is_done = is_discarded(&source.path);
                let file = LogFile::new(source, &self.options);
                if is_done {
                    let note = file.note("is where the job sends its output, so there is none");
                    self.notes.push_back(note);
                }
                self.files.push(Followed {
                    file,
                    found_at: Instant::now(),
                    is_said_to_be_missing: false,
                    is_done,
                });
            }
        }
    }

    /// The next chunk of this file in this pass.
    async fn read(&mut self, place: usize) -> Option<LogChunk> {
        let followed = &mut self.files[place];
        let is_last = self.is_last_pass || followed.file.source.ended.is_some();
        let mut file = mem::take(&mut followed.file);
        let read = spawn_blocking(move || {
            let outcome = file.read(is_last);
            let is_missing = |error: &Error| error.kind() == ErrorKind::NotFound;
            let may_appear = !is_last
                && outcome.as_ref().is_err_and(is_missing)
                && checks::may_appear(&file.source);
            (file, outcome, may_appear)
        });
        let Ok((file, outcome, may_appear)) = read.await else {
            followed.is_done = true;
            let message = "the Tokio runtime stopped while a job's output was read";
            self.errors
                .push(Error::new(ErrorKind::Unavailable, message));
            return None;
        };
        followed.file = file;
        match outcome {
            Ok(Some(chunk)) => return Some(chunk),
            Ok(None) => followed.is_done = is_last,
            Err(_) if may_appear => {
                let is_overdue = followed.found_at.elapsed() >= USUAL_LAUNCH_TIME;
                if is_overdue && !mem::replace(&mut followed.is_said_to_be_missing, true) {
                    let text = "has not been written on this host, though the job has started; \
                                still waiting for it";
                    self.notes.push_back(followed.file.note(text));
                }
            }
            Err(error) => {
                followed.is_done = true;
                self.errors.push(error);
            }
        }
        None
    }

    fn note(&mut self, text: &str) {
        self.notes.push_back(LogChunk {
            job: self.id,
            note: Some(format!("job {} {text}", self.id)),
            ..LogChunk::default()
        });
    }

    /// One error for all, since those of an array's tasks are alike.
    fn take_error(&mut self) -> Option<Error> {
        let errors = mem::take(&mut self.errors);
        let count = errors.len();
        let first = errors.into_iter().next()?;
        Some(match count {
            1 => first,
            _ => first.context(format_args!("the first of {count} errors")),
        })
    }
}

impl Following {
    fn is_survey_due(&self) -> bool {
        let now = Instant::now();
        let may_have_started = self.is_running && self.has_waiting_part;
        self.has_changed && now >= self.next_survey
            || may_have_started && now >= self.next_survey + PAUSE_BETWEEN_SURVEYS
    }
}

impl Survey {
    fn pause(&self) -> Duration {
        PAUSE_PER_RECORD * self.records.try_into().unwrap_or(u32::MAX)
    }
}

fn is_discarded(path: &Path) -> bool {
    path == Path::new("/dev/null")
}
