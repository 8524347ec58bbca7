//! Sends the operations that a declaration needs, and reads back what came of them.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};

use super::{
    active_jobs::ActiveJobs,
    declaration::{Declaration, Entry},
    operation::Operation,
    planner,
    scope::Scope,
    send::{self, Sender},
    state::State,
    step::{self, Action, Outcome},
};
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::writes::Write,
    model::{Difference, Field, Kind},
    transport::errno,
};

/// `ESLURM_JOBS_RUNNING_ON_ASSOC`, which pending jobs cause too.
const JOBS_ON_ASSOCIATION: i32 = 7001;
/// How often a change is sent, if another program keeps overwriting it.
const MAX_SENDS: usize = 4;
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A declaration, the state of the database, and the operations that lead from one to the other.
pub(super) struct Execution<'a> {
    declaration: Cow<'a, Declaration>,
    pub state: State,
    pub operations: Vec<Operation>,
    pub notes: Vec<String>,
}

impl<'a> Execution<'a> {
    /// Plans against all of the database that the declaration depends on.
    pub async fn prepare(client: &Client, declaration: &'a Declaration) -> Result<Self> {
        if let Some(scope) = Scope::of_exact_users(declaration) {
            let state = State::read(client, scope).await?;
            let whole = planner::with_joiners_and_leavers(declaration, &state)?;
            let exists = |account: &Entry| state.tree.has_account(&account.name);
            if whole.leavers().next().is_none() && whole.accounts.iter().all(exists) {
                planner::require_visible(&whole, &state)?;
                return Self::new(whole, state);
            }
        }
        let state = State::read(client, Scope::of(client, declaration).await?).await?;
        let whole = planner::with_joiners_and_leavers(declaration, &state)?;
        planner::require_visible(&whole, &state)?;
        Self::new(whole, state)
    }

    pub fn new(declaration: Cow<'a, Declaration>, state: State) -> Result<Self> {
        let (operations, notes) = planner::plan(&declaration, &state)?;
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

        let remaining = match failure {
            Some(_) => self.remaining(client).await,
            None => (self.read_back(client, &mut sender, &mut failure)).await,
        };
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

    /// Like [`remaining`](Self::remaining), and sends again what another program has overwritten.
    async fn read_back(
        &self,
        client: &Client,
        sender: &mut Sender<'_>,
        failure: &mut Option<Error>,
    ) -> Result<Vec<Operation>> {
        if !self.operations.iter().any(can_be_overwritten) {
            return self.remaining(client).await;
        }
        // A write that was prepared before ours was stored takes about as long as ours to land.
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay((sender.longest_write() * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
            .with_max_delay(LONGEST_PAUSE)
            .with_jitter()
            .with_max_times(MAX_SENDS)
            .build()
            .peekable();
        loop {
            tokio::time::sleep(pauses.next().unwrap_or_default()).await;
            let remaining = self.remaining(client).await?;
            if failure.is_some() || pauses.peek().is_none() || !self.may_be_overwritten(&remaining)
            {
                return Ok(remaining);
            }
            for operation in &remaining {
                if let Err(error) = sender.send(&[operation]).await {
                    *failure = Some(self.explain(client, &[operation], error).await);
                    break;
                }
            }
        }
    }

    /// The operations that the declaration still needs.
    async fn remaining(&self, client: &Client) -> Result<Vec<Operation>> {
        let state = State::read(client, self.state.scope.clone()).await?;
        Ok(planner::plan(&self.declaration, &state)?.0)
    }

    /// Whether all that remains has been sent, and is of a kind that another program can undo.
    fn may_be_overwritten(&self, remaining: &[Operation]) -> bool {
        let was_sent = |later: &Operation| {
            self.operations.iter().any(|earlier| {
                let mut differences = later.differences.iter();
                earlier.write == later.write && differences.all(|wanted| makes(earlier, wanted))
            })
        };
        let is_lost = |operation| can_be_overwritten(operation) && was_sent(operation);
        !remaining.is_empty() && remaining.iter().all(is_lost)
    }

    /// Slurm reports success for some requests that it ignores, so an operation is done only if it
    /// is not among those that remain.
    fn confirm(&self, outcomes: &mut [Outcome], remaining: &[Operation], unanswered: &[usize]) {
        let record_of = |operation: &Operation| operation.record().to_string().to_lowercase();
        let mut by_record = BTreeMap::<String, Vec<&Operation>>::new();
        for later in remaining {
            by_record.entry(record_of(later)).or_default().push(later);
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
            let blocking = batch.iter().map(|operation| active.blocking(operation));
            let jobs = Vec::from_iter(blocking).concat();
            error = if jobs.is_empty() {
                error.context(
                    "accounting has an unfinished job there; if squeue shows none, try again or \
                     see `sacctmgr show runawayjobs`",
                )
            } else {
                error.context(step::blocked_by(&jobs))
            };
        }
        if error.slurm_number() == Some(errno::DEFAULT_QOS_NOT_ALLOWED)
            && !self.state.knows_own_limits
        {
            error = error.context(
                "an association below it sets a `qos` or `default_qos` of its own, which this \
                 slurmrestd shows as inherited; give that association both keys too",
            );
        }
        error.context(format_args!("cannot {}", summary(batch)))
    }
}

/// Whether a later operation on the same record does some of what an earlier one should have done.
fn repeats(later: &Operation, earlier: &Operation) -> bool {
    let is_repeated = |difference| makes(later, difference);
    let changes_settings = earlier.action() == Action::Change && !earlier.differences.is_empty();
    earlier.differences.iter().any(is_repeated)
        || later.action() == earlier.action() && !changes_settings
}

/// Whether it changes something that every request for the record must restate. Another program that
/// had read the record before would put the old value back.
fn can_be_overwritten(operation: &Operation) -> bool {
    let mut fields = (operation.differences.iter()).map(|change| change.setting.field);
    match operation.write {
        Write::AddCoordinator { .. }
        | Write::RemoveCoordinator { .. }
        | Write::ChangeAccount(_) => true,
        Write::ChangeAssociation(_) => fields.any(|field| field.kind == Kind::Tres),
        Write::ChangeQos(_) => fields.any(|field| field == Field::PREEMPT_MODE),
        _ => false,
    }
}

fn makes(operation: &Operation, wanted: &Difference) -> bool {
    let mut differences = operation.differences.iter();
    differences.any(|made| made.setting == wanted.setting && made.to == wanted.to)
}

fn not_stored(remaining: &[Operation]) -> Error {
    let message = format!(
        "Slurm reported success, but did not {}; check that this user may do that and that no \
         other program changes the same record, and see slurmdbd's log",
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
