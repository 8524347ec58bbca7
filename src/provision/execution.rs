//! Sends the operations that a declaration needs, and reads back what came of them.

use std::collections::BTreeMap;

use super::{
    active_jobs::ActiveJobs,
    declaration::Declaration,
    operation::Operation,
    planner,
    scope::Scope,
    send::{self, Sender},
    state::State,
    step::{self, Action, Outcome},
};
use crate::{Client, Error, ErrorKind, Result, model::Difference};

/// `ESLURM_JOBS_RUNNING_ON_ASSOC`, which pending jobs cause too.
const JOBS_ON_ASSOCIATION: i32 = 7001;

/// A declaration, the state of the database, and the operations that lead from one to the other.
pub(super) struct Execution<'a> {
    declaration: &'a Declaration,
    pub state: State,
    pub operations: Vec<Operation>,
    pub notes: Vec<String>,
}

impl<'a> Execution<'a> {
    /// Plans against all of the database that the declaration depends on.
    pub async fn prepare(client: &Client, declaration: &'a Declaration) -> Result<Self> {
        let state = State::read(client, Scope::of(client, declaration).await?).await?;
        planner::require_visible(declaration, &state)?;
        Self::new(declaration, state)
    }

    pub fn new(declaration: &'a Declaration, state: State) -> Result<Self> {
        let (operations, notes) = planner::plan(declaration, &state)?;
        Ok(Self {
            declaration,
            state,
            operations,
            notes,
        })
    }

    /// Returns the outcome of each operation, and whether the database now matches.
    pub async fn run(
        &self,
        client: &Client,
        mut progress: impl FnMut(usize),
    ) -> (Vec<Outcome>, Result<()>) {
        let mut outcomes = vec![Outcome::Skipped; self.operations.len()];
        if self.operations.is_empty() {
            return (outcomes, Ok(()));
        }
        let mut sender = Sender::new(client, &self.state.cluster);
        let (mut sent, mut failure) = (0, None);
        // A request with no clear reply may still be stored after the database has been read back.
        let mut unanswered = Vec::new();
        for indices in send::batches(&self.operations) {
            let batch = Vec::from_iter(indices.iter().map(|&index| &self.operations[index]));
            let result = sender.send(&batch).await;
            let outcome = match &result {
                Err(error) if !error.may_have_applied() => Outcome::Failed,
                _ => Outcome::Unconfirmed,
            };
            indices.iter().for_each(|&index| outcomes[index] = outcome);
            if let Err(error) = result {
                if error.may_have_applied() {
                    unanswered = indices;
                }
                failure = Some(self.explain(client, &batch, error).await);
                break;
            }
            sent += indices.len();
            progress(sent);
        }

        let remaining = self.remaining(client).await;
        if let Ok(remaining) = &remaining {
            self.confirm(&mut outcomes, remaining, &unanswered);
        }
        let error = match (failure, remaining) {
            // If there was a failure, only a reply was lost.
            (_, Ok(remaining)) if remaining.is_empty() => return (outcomes, Ok(())),
            (Some(failure), _) => failure,
            (None, Err(error)) => error.context("every change was sent, but reading back failed"),
            (None, Ok(remaining)) => not_stored(&remaining),
        };
        let may_have_applied = error.may_have_applied() || sender.has_written();
        (outcomes, Err(error.with_may_have_applied(may_have_applied)))
    }

    /// The operations that the declaration still needs.
    async fn remaining(&self, client: &Client) -> Result<Vec<Operation>> {
        let state = State::read(client, self.state.scope.clone()).await?;
        Ok(planner::plan(self.declaration, &state)?.0)
    }

    /// Slurm reports success for some requests that it ignores, so an operation is done only if it
    /// is not among those that remain.
    fn confirm(&self, outcomes: &mut [Outcome], remaining: &[Operation], unanswered: &[usize]) {
        let record_of = |operation: &Operation| operation.record().to_string().to_lowercase();
        let mut by_record = BTreeMap::<String, Vec<&Operation>>::new();
        for operation in remaining {
            by_record
                .entry(record_of(operation))
                .or_default()
                .push(operation);
        }
        for (index, (operation, outcome)) in self.operations.iter().zip(outcomes).enumerate() {
            if *outcome == Outcome::Skipped {
                continue;
            }
            let mut candidates = by_record.get(&record_of(operation)).into_iter().flatten();
            if !candidates.any(|later| repeats(later, operation)) {
                *outcome = Outcome::Done;
            } else if !unanswered.contains(&index) {
                *outcome = Outcome::Failed;
            }
        }
    }

    /// Says what failed and, if jobs were in the way, which. slurmrestd does not name them.
    async fn explain(&self, client: &Client, batch: &[&Operation], mut error: Error) -> Error {
        if error.slurm_number() == Some(JOBS_ON_ASSOCIATION) {
            let active = ActiveJobs::read(client, &self.state.tree, &self.operations).await;
            let active = active.unwrap_or_default();
            let jobs = Vec::from_iter(batch.iter().flat_map(|it| active.blocking(it)).copied());
            error = if jobs.is_empty() {
                error.context(
                    "accounting has an unfinished job there; if squeue shows none, try again or \
                     see `sacctmgr show runawayjobs`",
                )
            } else {
                error.context(step::blocked_by(&jobs))
            };
        }
        error.context(format_args!("cannot {}", summary(batch)))
    }
}

/// Whether a later operation on the same record does some of what an earlier one should have done.
fn repeats(later: &Operation, earlier: &Operation) -> bool {
    let is_repeated = |difference: &Difference| {
        let mut later = later.differences.iter();
        later.any(|it| it.setting == difference.setting && it.to == difference.to)
    };
    let changes_settings = earlier.action() == Action::Change && !earlier.differences.is_empty();
    earlier.differences.iter().any(is_repeated)
        || later.action() == earlier.action() && !changes_settings
}

fn not_stored(remaining: &[Operation]) -> Error {
    let message = format!(
        "Slurm reported success, but did not {}; check that this user may do that, and see \
         slurmdbd's log",
        summary(&Vec::from_iter(remaining))
    );
    Error::new(ErrorKind::Rejected, message)
}

fn summary(operations: &[&Operation]) -> String {
    match operations {
        [] => String::new(),
        [only] => only.title(),
        [first, others @ ..] => format!("{} and {} more", first.title(), others.len()),
    }
}
