//! Asks Slurm which files a job writes to, and who wrote them when.

use std::{
    collections::HashMap,
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{LogOptions, LogStream};
use crate::{
    Client, Error, ErrorKind, Result,
    accounting::FoundJob,
    dialect::jobs::OutputNames,
    model::{Job, JobFlag, JobId, JobRecord, JobState, Steps, Timestamp},
};

/// An old job's output can be read without the controller, so it is not waited for.
const UID_LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

/// What Slurm says of a job's output.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// In the order of reading, with each path once.
    pub sources: Vec<Source>,
    /// How many records it took.
    pub records: usize,
    pub has_waiting_part: bool,
    pub is_finished: bool,
}

/// One file, and the run that writes to it.
#[derive(Debug, Clone, Default)]
pub(super) struct Source {
    pub job: JobId,
    pub path: PathBuf,
    /// Whether Slurm does not tell the path, so that it is the default one.
    pub is_guess: bool,
    pub stream: LogStream,
    pub directory: Option<PathBuf>,
    pub user: Option<String>,
    pub user_id: Option<u32>,
    /// `None` after a requeue, when the file may be that of an earlier run.
    pub started: Option<Timestamp>,
    /// `None` while the job may write more.
    pub ended: Option<Timestamp>,
}

/// A job, task or component, from either daemon.
struct Part {
    /// Its path is the default one.
    source: Source,
    stdout: Option<String>,
    stderr: Option<String>,
    has_run: bool,
    is_waiting: bool,
}

impl Survey {
    pub async fn of(client: &Client, id: JobId, options: &LogOptions) -> Result<Self> {
        let mut parts = parts_of(client, id).await?;
        // Only the first component runs the script, and the others write through it.
        if let [part] = &parts[..]
            && let JobId::Component { leader, offset } = part.source.job
            && offset > 0
        {
            parts = parts_of(client, leader.into()).await?;
        }
        parts.retain(|part| !matches!(part.source.job, JobId::Component { offset: 1.., .. }));
        add_user_id(client, &mut parts).await;

        let mut survey = Self {
            sources: Vec::new(),
            records: parts.len(),
            has_waiting_part: parts.iter().any(|part| part.is_waiting),
            is_finished: parts.iter().all(|part| part.source.ended.is_some()),
        };
        let mut places = HashMap::new();
        let started = parts.iter().filter(|part| part.has_run);
        for source in started.flat_map(|part| part.sources(options.only)) {
            let place = *(places.entry(source.path.clone())).or_insert(survey.sources.len());
            match survey.sources.get_mut(place) {
                Some(shared) => {
                    shared.started = shared.started.min(source.started);
                    shared.ended = shared.ended.zip(source.ended).map(|(a, b)| a.max(b));
                }
                None => survey.sources.push(source),
            }
        }
        Ok(survey)
    }
}

async fn parts_of(client: &Client, id: JobId) -> Result<Vec<Part>> {
    let is_array = |jobs: &[Job]| id.is_plain() && jobs.iter().any(|job| !job.id.is_plain());
    let found = match client.job(id).await {
        // The controller purges an array's tasks one by one.
        Ok(jobs) if is_array(&jobs) => {
            let runs = client.job_records(&[id], Steps::Skip).await;
            client.combine(id, Ok(jobs), runs).await?
        }
        Ok(jobs) => return jobs.iter().map(Part::of_job).collect(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unavailable) => {
            client.find_job(id).await?
        }
        Err(error) => return Err(error),
    };
    let part = |found: &FoundJob| match &found.controller {
        Some(job) => Some(Part::of_job(job)),
        None => Part::of_runs(found.runs.as_ref()?).map(Ok),
    };
    found.iter().filter_map(part).collect()
}

/// Accounting has only the owner's name, which this host may not know. The controller's statistics
/// have the uid of everyone who has sent it a request.
async fn add_user_id(client: &Client, parts: &mut [Part]) {
    let mut user_id = parts.iter().find_map(|part| part.source.user_id);
    let name = parts.iter().find_map(|part| part.source.user.as_ref());
    if let Some(name) = name.filter(|_| user_id.is_none()) {
        let client = client.with_deadline(Instant::now() + UID_LOOKUP_TIMEOUT);
        let statistics = client.diagnostics().await.ok();
        let senders = statistics.and_then(|statistics| statistics.rpcs_by_user);
        let sender = senders.iter().flatten().find(|sender| sender.name == *name);
        user_id = sender.and_then(|sender| sender.id);
    }
    for part in parts {
        part.source.user_id = user_id;
    }
}

impl Part {
    fn of_job(job: &Job) -> Result<Self> {
        if !job.details.is_batch && job.standard_output.is_none() {
            let id = job.id;
            let message = format!("job {id} is interactive, so Slurm knows of no output file");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let is_waiting =
            job.state == JobState::Pending || job.state_flags.contains(&JobFlag::Configuring);
        let has_nodes = job.nodes.as_ref().is_some_and(|nodes| !nodes.is_empty());
        let source = Source {
            job: job.id,
            path: OutputNames::of(job).default_path().into(),
            directory: job.working_directory.as_ref().map(Into::into),
            user: job.user.clone(),
            user_id: job.user_id,
            started: job.start_time.filter(|_| job.restarts == 0),
            ended: (job.is_finished()).then(|| job.end_time.unwrap_or_else(Timestamp::now)),
            ..Source::default()
        };
        // The node that a requeued job last ran on is forgotten, and with it the file's name.
        let names_node = |path: &String| is_waiting && path.contains("%N");
        let has_earlier_run = job.restarts > 0 && !job.standard_output.iter().any(names_node);
        Ok(Self {
            source,
            stdout: job.standard_output.clone(),
            stderr: job.standard_error.clone(),
            has_run: has_nodes && !is_waiting || has_earlier_run,
            is_waiting,
        })
    }

    fn of_runs(runs: &[JobRecord]) -> Option<Self> {
        let (last, mut started) = (runs.last()?, runs.iter().filter(|run| run.has_started()));
        let run = started.clone().next_back().unwrap_or(last);
        let names = OutputNames {
            id: run.id,
            raw_id: run.raw_id,
            is_shared: false,
            name: &run.name,
            user: run.user.as_deref(),
            host: None,
            directory: run.working_directory.as_deref(),
        };
        let source = Source {
            job: run.id,
            path: names.default_path().into(),
            directory: names.directory.map(Into::into),
            user: run.user.clone(),
            started: started.next().and_then(|first| first.start_time),
            ended: last.end_time,
            ..Source::default()
        };
        Some(Self {
            source,
            stdout: run.standard_output.clone(),
            stderr: run.standard_error.clone(),
            has_run: run.has_started(),
            is_waiting: false,
        })
    }

    fn sources(&self, only: Option<LogStream>) -> Vec<Source> {
        let source = |path: &Option<String>, stream| Source {
            path: (path.as_ref()).map_or_else(|| self.source.path.clone(), Into::into),
            is_guess: path.is_none(),
            stream,
            ..self.source.clone()
        };
        let stdout = source(&self.stdout, LogStream::Stdout);
        let has_own_file = self.stderr.is_some() && self.stderr != self.stdout;
        let stderr = has_own_file.then(|| source(&self.stderr, LogStream::Stderr));
        match (only, stderr) {
            (None, Some(stderr)) => vec![stdout, stderr],
            (Some(LogStream::Stderr), Some(stderr)) => vec![stderr],
            _ => vec![stdout],
        }
    }
}
