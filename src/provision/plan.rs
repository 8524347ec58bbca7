use std::fmt;

use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::{
    Action, Declaration, Step, planner,
    state::{Scope, State},
};
use crate::{Client, Result, model::Name, printable};

/// The changes that would make the database match a [`Declaration`], in the order of their making.
///
/// Its text is a diff. Its JSON is `{cluster, changed, changes, notes}`.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(super) cluster: Name,
    pub(super) steps: Vec<Step>,
    pub(super) notes: Vec<String>,
    pub(super) declaration: Declaration,
    pub(super) scope: Scope,
}

impl Client {
    /// Compares a declaration with the database, in a fixed number of requests that only read.
    ///
    /// The error names the line of everything that is wrong ([`InvalidInput`]) or that this release
    /// cannot do safely ([`Unsupported`]).
    ///
    /// [`InvalidInput`]: crate::ErrorKind::InvalidInput
    /// [`Unsupported`]: crate::ErrorKind::Unsupported
    pub async fn plan(&self, declaration: &Declaration) -> Result<Plan> {
        let scope = Scope::everything(declaration.names_partitions());
        Plan::new(declaration, &State::read(self, &scope).await?, scope)
    }
}

impl Plan {
    /// The changes.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Whether the database already matches.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub(super) fn new(declaration: &Declaration, state: &State, scope: Scope) -> Result<Self> {
        let (steps, notes) = planner::plan(declaration, state)?;
        Ok(Self {
            cluster: state.cluster.clone(),
            steps,
            notes,
            declaration: declaration.clone(),
            scope,
        })
    }

    /// The steps that the same declaration needs now.
    pub(super) async fn remaining(&self, client: &Client) -> Result<Vec<Step>> {
        let state = State::read(client, &self.scope).await?;
        Ok(planner::plan(&self.declaration, &state)?.0)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.steps.iter()).try_for_each(|step| writeln!(f, "{step}"))?;
        (self.notes.iter()).try_for_each(|note| writeln!(f, "# {}", printable(note)))?;
        let cluster = printable(&self.cluster);
        if self.is_empty() {
            return write!(f, "No changes: cluster {cluster} already matches.");
        }
        let count = |action| self.steps.iter().filter(|it| it.action() == action).count();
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
