//! The jobs of a site's description.

use super::{
    admission::JobRequest,
    jobs::MIN_JOB_AGE,
    settings::{Parse, Settings},
    state::{State, shifted},
};
use crate::{
    Error, Result,
    mock::errno::Errno,
    model::{ExitStatus, JobId, JobState, Memory, Release, TimeSpan, Timestamp, Tres},
};

/// `MaxJobId`.
const MAX_JOB_ID: u32 = 67_043_328;

/// The state that a described job is to be put in.
struct DescribedState {
    state: Option<JobState>,
    exit: Option<ExitStatus>,
    reason: Option<String>,
    restarts: u8,
    run_time: TimeSpan,
    end: Timestamp,
    cpu_time: TimeSpan,
    max_rss: Memory,
    gpu_use: Tres,
}

impl State {
    pub(super) fn add_described_jobs(&mut self, release: Release) -> Result<()> {
        for (number, (user, settings)) in (1..).zip(std::mem::take(&mut self.described_jobs)) {
            let added = self.add_described_job(&user, settings, release);
            let which = || format!("the mock's job number {number} (of {user})");
            added.map_err(|error| error.context(which()))?;
        }
        Ok(())
    }

    fn add_described_job(
        &mut self,
        user: &str,
        mut settings: Settings,
        release: Release,
    ) -> Result<()> {
        let described = DescribedState::read(&mut settings);
        let id = match settings.take::<JobId>("JobId") {
            Some(id) if id.base() <= self.last_job_id => settings.finish().map(|()| id)?,
            Some(id) if id.base() > MAX_JOB_ID => {
                return Err(Error::invalid_input(format!(
                    "Slurm's job ids end at {MAX_JOB_ID}"
                )));
            }
            wanted => {
                self.last_job_id = wanted.map_or(self.last_job_id, |id| id.base() - 1);
                let request = JobRequest::read(user, &mut settings);
                settings.finish()?;
                let refused = |errno: Errno| {
                    Error::invalid_input(format!("the site refuses it: {}", errno.1))
                };
                let request = self.admit(request, release).map_err(refused)?;
                self.queue(request).into()
            }
        };
        self.apply_described_state(id, described)
    }

    fn apply_described_state(&mut self, id: JobId, described: DescribedState) -> Result<()> {
        let DescribedState {
            state, exit, end, ..
        } = described;
        for _ in 0..described.restarts {
            self.start_job(id, shifted(Timestamp::now(), -60))?;
            self.requeue_job(id)?;
        }
        let is_active = matches!(state, None | Some(JobState::Pending | JobState::Running));
        let has_ended = exit.is_some() || !is_active;
        let run_time = described.run_time.as_secs().cast_signed();
        if state == Some(JobState::Running) || has_ended && run_time > 0 {
            self.start_job(id, shifted(end, -run_time))?;
        }
        if has_ended {
            self.end_job(id, state, exit, end)?;
        }
        for run in self.change_jobs(id) {
            (run.cpu_time, run.max_rss) = (described.cpu_time, described.max_rss);
            run.gpu_use.clone_from(&described.gpu_use);
            run.job.reason = described.reason.clone().or(run.job.reason.take());
            run.job.submit_time = run.job.submit_time.min(Some(end));
            if run.job.state == JobState::Cancelled {
                run.cancelled_by = run.job.user.clone();
            }
        }
        if has_ended && Timestamp::now().since(end) > MIN_JOB_AGE {
            self.purge_job(id)?;
        }
        Ok(())
    }
}

impl DescribedState {
    fn read(settings: &mut Settings) -> Self {
        let gpu_memory = settings.take("GPUMem").map(Memory::bytes);
        let gpu_use = [
            ("gres/gpuutil", settings.take("GPUUtil")),
            ("gres/gpumem", gpu_memory),
        ];
        let measured = |(name, amount): (_, Option<u64>)| Some((name, amount?));
        Self {
            gpu_use: gpu_use.into_iter().filter_map(measured).collect(),
            state: settings.take("JobState|State"),
            exit: settings.take("ExitCode"),
            reason: settings.take("Reason"),
            restarts: settings.take("Restarts").unwrap_or(0),
            run_time: settings.take("RunTime|Elapsed").unwrap_or_default(),
            end: settings.take("EndTime").unwrap_or(Timestamp::now()),
            cpu_time: settings.take("TotalCPU").unwrap_or_default(),
            max_rss: settings.take("MaxRSS").unwrap_or_default(),
        }
    }
}

/// `3`, `3:0`, or `0:9` for a signal.
impl Parse for ExitStatus {
    fn parse(text: &str) -> Result<Self> {
        let (code, signal) = text.split_once(':').unwrap_or((text, "0"));
        Ok(match (u8::parse(code)?, u8::parse(signal)?) {
            (code, 0) => Self::exited(code),
            (_, signal) => Self::signalled(signal),
        })
    }
}
