//! Exporting, planning and applying a whole declaration.

use super::{
    active_jobs::ActiveJobs,
    declaration::Declaration,
    execution::Execution,
    export::Export,
    logins,
    operation::Operation,
    plan::Plan,
    report::Report,
    step::{Outcome, Step},
};
use crate::{Client, Error, ErrorKind, Result, client::Writes};

/// # Provisioning from a file
impl Client {
    /// The present state, which plans to no change: like `sacctmgr dump`.
    ///
    /// What an association inherits is not written on it. Wckeys are left out unless the user is an
    /// operator, since slurmdbd lists them to nobody else.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// let export = slurm.export().await?;
    /// std::fs::write("site.json", serde_json::to_string_pretty(&export)?)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The same as for [`associations`](Self::associations) and [`qos`](Self::qos).
    #[doc(alias = "sacctmgr")]
    pub async fn export(&self) -> Result<Export> {
        Export::read(self).await
    }

    /// Compares a declaration with the database, in a bounded number of requests that only read.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::provision::{Action, Declaration, Record};
    ///
    /// let declaration = Declaration::default().absent(&Record::Account("optics".into()));
    /// for step in slurm.plan(&declaration).await?.steps() {
    ///     if let (Action::Remove, Record::Association(key)) = (step.action(), step.record()) {
    ///         println!("{key} goes, once {:?} have ended", step.blocking_jobs());
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The message lists the problems, each with its line if the declaration came from a file.
    ///
    /// - [`InvalidInput`]: an entry is wrong or ambiguous.
    /// - [`Permission`]: an entry is about something that `PrivateData` hides from this user.
    /// - [`Unsupported`]: this server cannot make a change safely.
    ///
    /// [`InvalidInput`]: crate::ErrorKind::InvalidInput
    /// [`Permission`]: crate::ErrorKind::Permission
    /// [`Unsupported`]: crate::ErrorKind::Unsupported
    #[doc(alias = "sacctmgr")]
    pub async fn plan(&self, declaration: &Declaration) -> Result<Plan> {
        let execution = Execution::prepare(self, declaration).await?;
        let (state, operations) = (execution.state, execution.operations);
        let mut notes = execution.notes;
        notes.extend(logins::notes(self, &state, &operations).await);
        let active = ActiveJobs::read(self, &state.tree, &operations).await;
        let active = active.unwrap_or_else(|error| {
            notes.push(format!(
                "jobs that would block a removal are unchecked: {error}"
            ));
            ActiveJobs::default()
        });
        let steps = operations.iter().map(|operation| Step {
            blocking_jobs: active.blocking(operation).to_vec(),
            ..operation.to_step()
        });
        Ok(Plan {
            cluster: state.cluster.to_string(),
            steps: steps.collect(),
            notes,
            declaration: Some(declaration.clone()),
        })
    }

    /// Makes a plan's changes in order, stops at the first failure, and reads them back.
    ///
    /// `progress` is told how many steps have been sent. If the future is dropped midway, plan and
    /// apply again: every request leaves the database in a state from which that finishes the job.
    /// Other writes to the database through this client wait until it ends, so `progress` must not
    /// wait for one.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client, plan: slurmrest::provision::Plan) -> slurmrest::Result<()> {
    /// let report = slurm.apply(&plan, |sent| println!("{sent} sent")).await;
    /// for (step, outcome) in report.outcomes() {
    ///     println!("{outcome:?}: {}", step.title());
    /// }
    /// report.into_result()
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// The error is in the [`Report`]. It is [`ErrorKind::Rejected`], with nothing written, if the
    /// database has changed so that the declaration needs other steps. That holds for an empty plan
    /// too. After any other failure, [`Error::may_have_applied`] tells whether any step of the plan
    /// may have been stored.
    #[doc(alias = "sacctmgr")]
    pub async fn apply(&self, plan: &Plan, progress: impl FnMut(usize)) -> Report {
        let applied = async {
            let _turn = self.lock(Writes::Database).await?;
            let execution = self.plan_again(plan).await?;
            Ok(execution.run(self, progress).await)
        };
        let (outcomes, result) = applied.await.unwrap_or_else(|error: Error| {
            let skipped = vec![Outcome::Skipped; plan.steps.len()];
            (skipped, Err(error.context("nothing was changed")))
        });
        Report {
            cluster: plan.cluster.clone(),
            outcomes: plan.steps.iter().cloned().zip(outcomes).collect(),
            notes: plan.notes.clone(),
            error: result.err(),
        }
    }

    /// Fails unless the plan is still the right one.
    async fn plan_again<'a>(&self, plan: &'a Plan) -> Result<Execution<'a>> {
        let cluster = self.cluster_name().await?;
        if !cluster.eq_ignore_ascii_case(&plan.cluster) {
            let cause = format!("the plan is for cluster {}, not {cluster}", plan.cluster);
            return Err(Error::invalid_input(cause));
        }
        let declaration = plan.declaration.as_ref().ok_or_else(|| {
            Error::invalid_input(
                "a plan that was loaded from JSON needs its declaration; call \
                 `Plan::with_declaration`",
            )
        })?;
        let execution = Execution::prepare(self, declaration).await?;
        // Jobs come and go, and do not make a plan wrong.
        let planned = plan.steps.iter().map(|step| Step {
            blocking_jobs: Vec::new(),
            ..step.clone()
        });
        if !planned.eq(execution.operations.iter().map(Operation::to_step)) {
            let cause = "the database has changed since the plan was made; plan again";
            return Err(Error::new(ErrorKind::Rejected, cause));
        }
        Ok(execution)
    }
}
