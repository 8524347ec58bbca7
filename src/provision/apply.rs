//! Carries out a plan, and finds out from the database what came of it.

use std::collections::BTreeMap;

use super::{Action, Outcome, Plan, Report, Step, send};
use crate::{Client, Error, ErrorKind, Result, model::Difference};

impl Client {
    /// Makes a plan's changes in order, stops at the first failure, and reads them back.
    ///
    /// It writes nothing if the database has moved on so that the plan is no longer the right one.
    /// `progress` is told how many steps have been sent. If the future is dropped midway, plan and
    /// apply again: every request leaves the database in a state from which that finishes the job.
    pub async fn apply(&self, plan: &Plan, progress: impl FnMut(usize)) -> Report {
        let mut report = Report {
            cluster: plan.cluster.clone(),
            outcomes: (plan.steps.iter().cloned())
                .map(|it| (it, Outcome::Skipped))
                .collect(),
            notes: plan.notes.clone(),
            error: None,
        };
        report.error = match self.require_current(plan).await {
            Ok(()) => carry_out(self, plan, &mut report.outcomes, progress)
                .await
                .err(),
            Err(error) => Some(error.context("nothing was changed")),
        };
        report
    }

    async fn require_current(&self, plan: &Plan) -> Result<()> {
        let cluster = self.cluster_name().await?;
        if !cluster.eq_ignore_ascii_case(&plan.cluster) {
            let cause = format!("the plan is for cluster {}, not {cluster}", plan.cluster);
            return Err(Error::invalid_input(cause));
        }
        if !plan.is_empty() && plan.remaining(self).await? != plan.steps {
            let cause = "the database has changed since the plan was made; plan again";
            return Err(Error::new(ErrorKind::Rejected, cause));
        }
        Ok(())
    }
}

/// `outcomes` has the plan's steps, all skipped so far.
pub(super) async fn carry_out(
    client: &Client,
    plan: &Plan,
    outcomes: &mut [(Step, Outcome)],
    mut progress: impl FnMut(usize),
) -> Result<()> {
    if plan.is_empty() {
        return Ok(());
    }
    let sender = send::Sender::new(client, &plan.cluster);
    let (mut sent, mut failure) = (0, None);
    for batch in send::batches(&plan.steps) {
        let steps: Vec<&Step> = batch.iter().map(|&index| &plan.steps[index]).collect();
        let result = sender.send(&steps).await;
        let outcome = match &result {
            Err(error) if !error.may_have_applied() => Outcome::Failed,
            _ => Outcome::Unconfirmed,
        };
        batch.iter().for_each(|&index| outcomes[index].1 = outcome);
        if let Err(error) = result {
            failure = Some(error.context(format_args!("cannot {}", summary(&steps))));
            break;
        }
        sent += batch.len();
        progress(sent);
    }

    let remaining = plan.remaining(client).await;
    if let Ok(remaining) = &remaining {
        confirm(outcomes, remaining);
    }
    match (failure, remaining) {
        // Only the reply was lost.
        (_, Ok(remaining)) if remaining.is_empty() => Ok(()),
        (Some(failure), _) => Err(failure),
        (None, Err(error)) => Err(error.context("every change was sent, but reading back failed")),
        (None, Ok(remaining)) => Err(Error::new(
            ErrorKind::Rejected,
            format!(
                "Slurm accepted every request, but it is still to {}; check that this user may do \
                 that, and see slurmdbd's log",
                summary(&Vec::from_iter(&remaining))
            ),
        )),
    }
}

/// Slurm acknowledges some requests that it ignores, so a step is done only if it is needed no more.
fn confirm(outcomes: &mut [(Step, Outcome)], remaining: &[Step]) {
    let mut pending = BTreeMap::<_, Vec<&Step>>::new();
    for step in remaining {
        pending.entry(step.subject()).or_default().push(step);
    }
    for (step, outcome) in outcomes {
        let repeats = |again: &&Step| {
            let is_wanted_again = |wanted: &Difference| {
                (again.differences.iter()).any(|it| it.slot == wanted.slot && it.to == wanted.to)
            };
            step.differences.iter().any(is_wanted_again)
                || again.action() == step.action()
                    && (step.action() != Action::Change || step.differences.is_empty())
        };
        if *outcome != Outcome::Skipped {
            *outcome = match pending.get(&step.subject()) {
                Some(steps) if steps.iter().any(repeats) => Outcome::Failed,
                _ => Outcome::Done,
            };
        }
    }
}

fn summary(steps: &[&Step]) -> String {
    match steps {
        [] => String::new(),
        [only] => only.title(),
        [first, others @ ..] => format!("{} and {} more", first.title(), others.len()),
    }
}
