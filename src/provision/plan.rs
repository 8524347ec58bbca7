use std::fmt;

use serde::{Deserialize, Serialize, Serializer, ser::SerializeStruct};

use super::{
    active_jobs::ActiveJobs,
    declaration::Declaration,
    execution::Execution,
    logins,
    step::{Action, Step},
};
use crate::{Client, Result, printable};

/// The changes that would make the database match a [`Declaration`], in the order they are made.
///
/// Its text is a diff. Its JSON is `{cluster, changed, changes, notes}`, which leaves out the
/// declaration: see [`with_declaration`](Self::with_declaration).
#[derive(Debug, Clone, Deserialize)]
pub struct Plan {
    pub(super) cluster: String,
    #[serde(rename = "changes")]
    pub(super) steps: Vec<Step>,
    #[serde(default)]
    pub(super) notes: Vec<String>,
    #[serde(skip)]
    pub(super) declaration: Option<Declaration>,
}

impl Client {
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
}

impl Plan {
    /// The cluster that it is for.
    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    /// The changes.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// What a person should know about the plan as a whole.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether the database already matches.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Makes a plan that was loaded from JSON ready to [apply](Client::apply).
    ///
    /// Applying it writes nothing unless `declaration` still needs exactly these steps.
    pub fn with_declaration(mut self, declaration: &Declaration) -> Self {
        self.declaration = Some(declaration.clone());
        self
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in &self.steps {
            writeln!(f, "{step}")?;
        }
        for note in &self.notes {
            writeln!(f, "# {}", printable(note))?;
        }
        let cluster = printable(&self.cluster);
        if self.is_empty() {
            return write!(f, "No changes: cluster {cluster} already matches.");
        }
        let count = |action| self.steps.iter().filter(|it| it.action == action).count();
        write!(
            f,
            "\nPlan for cluster {cluster}: {} to create, {} to change, {} to remove.",
            count(Action::Create),
            count(Action::Change),
            count(Action::Remove)
        )
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut plan = serializer.serialize_struct("Plan", 4)?;
        plan.serialize_field("cluster", &self.cluster)?;
        plan.serialize_field("changed", &!self.is_empty())?;
        plan.serialize_field("changes", &self.steps)?;
        plan.serialize_field("notes", &self.notes)?;
        plan.end()
    }
}
