//! `scancel`.

mod request;
mod selection;

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
pub use request::OPTIONS;
use request::{Action, Request};
use selection::Target;
use slurmrest::{
    Client, ErrorKind,
    model::{JobId, Release},
};

use super::{Cluster, CommandLine, report};
use crate::{outcomes, output};

/// Enough to keep the client's connections busy, and few enough that none waits out its deadline.
const AT_ONCE: usize = 20;
/// Slurm's number for a job that cannot take a signal yet.
const IN_TRANSITION: i32 = 2020;
/// The seconds that scancel waits before each new try at such a job.
const PAUSES: std::ops::Range<u64> = 5..14;
/// From here, `--ctld` and `--clusters` leave the work to the controller. scancel then tries no job
/// twice, and exits with 0 whatever became of each.
const CONTROLLER_FILTERS: Release = Release {
    micro: 6,
    ..Release::new(23, 11)
};

/// The work on one cluster.
struct Run<'a> {
    request: &'a Request,
    client: &'a Client,
    is_by_controller: bool,
}

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    let request = Request::read(&line)?;
    let mut status = 0;
    for cluster in Cluster::chosen(request.clusters.as_deref()).await? {
        let done = async {
            let release = cluster.release().await?;
            let run = Run {
                request: &request,
                client: &cluster.client,
                is_by_controller: request.asks_controller && release >= CONTROLLER_FILTERS,
            };
            run.all().await
        };
        // The other clusters' jobs must still be cancelled.
        status = status.max(done.await.unwrap_or_else(|error| {
            report::failure(&error);
            1
        }));
    }
    // scancel exits with the highest of Slurm's error numbers, of which a status keeps one byte.
    Ok(status.to_le_bytes()[0].into())
}

impl Run<'_> {
    async fn all(&self) -> Result<i32> {
        let request = self.request;
        let is_plain_cancel = request.is_plain_cancel();
        if is_plain_cancel && request.filters.is_empty() && !request.has_signal {
            let targets = request.ids.iter().copied().map(Target::new);
            return self.send_to_each(targets).await;
        }
        let filters = request.filters.for_user_of(self.client).await?;
        if is_plain_cancel
            && request.ids.is_empty()
            && let Some(filter) = filters.for_library(self.is_by_controller)
        {
            let cancelled =
                Vec::from_iter(outcomes::each(self.client.cancel_matching(filter).await?));
            self.doubt_user_if(cancelled.is_empty()).await;
            let mut status = 0;
            for (id, outcome) in cancelled {
                self.announce(id);
                status = status.max(self.status_of(id, outcome)?);
            }
            return Ok(status);
        }
        let found = selection::find(self.client, request, &filters, self.is_by_controller);
        let (targets, unknown) = found.await?;
        self.doubt_user_if(targets.is_empty()).await;
        let mut status = 0;
        for id in unknown.into_iter().filter(|_| !self.is_by_controller) {
            if !request.is_quiet {
                report_refusal(id, "Invalid job id specified");
            }
            status = 1;
        }
        if !request.is_interactive {
            // Pending jobs go first, or they would start where running ones make room.
            let (pending, others): (Vec<_>, _) =
                targets.into_iter().partition(|target| target.is_pending);
            if request.action == Action::Cancel {
                status = status.max(self.send_to_each(pending).await?);
                return Ok(status.max(self.send_to_each(others).await?));
            }
            return Ok(status.max(self.send_to_each(others.into_iter().chain(pending)).await?));
        }
        for target in targets {
            if is_confirmed(&target)? {
                status = status.max(self.send_to_each([target]).await?);
            }
        }
        Ok(status)
    }

    /// Stops at an outage.
    async fn send_to_each(&self, targets: impl IntoIterator<Item = Target>) -> Result<i32> {
        let sent = (targets.into_iter()).map(async |target| (target.id, self.send(&target).await));
        let mut outcomes = stream::iter(sent).buffer_unordered(AT_ONCE);
        let mut status = 0;
        while let Some((id, outcome)) = outcomes.next().await {
            status = status.max(self.status_of(id, outcome)?);
        }
        Ok(status)
    }

    async fn send(&self, target: &Target) -> slurmrest::Result<()> {
        let (client, id) = (self.client, target.id);
        self.announce(id);
        let mut pauses = PAUSES.filter(|_| !self.is_by_controller && !target.shares_record);
        loop {
            let outcome = match self.request.action {
                Action::Cancel => client.cancel(id).await,
                Action::SignalAll(signal) => client.signal(id, signal).await,
                Action::SignalSteps(signal) => client.signal_steps(id, signal).await,
                Action::SignalScript(signal) => client.signal_script(id, signal).await,
            };
            let is_too_early = outcome.as_ref().is_err_and(|error| {
                error.slurm_number() == Some(IN_TRANSITION) && !error.may_have_applied()
            });
            match pauses.next().filter(|_| is_too_early) {
                Some(seconds) => tokio::time::sleep(Duration::from_secs(seconds)).await,
                None => return outcome,
            }
        }
    }

    /// scancel fails for a misspelt user, whom REST cannot tell from one without jobs.
    async fn doubt_user_if(&self, is_nothing_found: bool) {
        if is_nothing_found
            && let Some(user) = &self.request.filters.user
            && !self.request.is_quiet
            && !self.client.user_name().await.is_ok_and(|own| own == *user)
        {
            report::warning(format_args!(
                "no job matches, and slurmrestd does not tell whether the user {user} exists"
            ));
        }
    }

    fn announce(&self, id: JobId) {
        if self.request.is_verbose {
            output::to_stderr(match self.request.action.signal() {
                Some(signal) => format!("scancel: Signal {} to job {id}", signal.number()),
                None => format!("scancel: Terminating job {id}"),
            });
        }
    }

    /// Reports a refusal, and gives the number that it adds to the exit status.
    fn status_of(&self, id: JobId, outcome: slurmrest::Result<()>) -> Result<i32> {
        let Err(error) = outcome else {
            return Ok(0);
        };
        match error.kind() {
            ErrorKind::NotFound => {
                if self.request.is_verbose {
                    report_refusal(id, "Invalid job id specified");
                }
                Ok(0)
            }
            ErrorKind::Permission | ErrorKind::Rejected => {
                report_refusal(id, report::slurm_text(&error).unwrap_or(&error.to_string()));
                let number = error.slurm_number().filter(|number| number % 256 > 0);
                let status = number.unwrap_or(1);
                Ok(if self.is_by_controller { 0 } else { status })
            }
            ErrorKind::Unsupported => {
                report::error(error);
                Ok(1)
            }
            _ => Err(error.into()),
        }
    }
}

fn report_refusal(id: JobId, reason: &str) {
    report::error(format_args!("Kill job error on job id {id}: {reason}"));
}

fn is_confirmed(target: &Target) -> Result<bool> {
    let question = format!("Cancel job_id={} {} [y/n]? ", target.id, target.description);
    loop {
        output::write(|out| write!(out, "{}", report::shown(&question)))?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            bail!("standard input ended before an answer");
        }
        if answer.starts_with(['y', 'Y', 'n', 'N']) {
            return Ok(answer.starts_with(['y', 'Y']));
        }
    }
}
