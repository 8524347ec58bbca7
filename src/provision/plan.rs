use std::fmt;

use serde::{Deserialize, Serialize, Serializer, ser::SerializeStruct};

use super::{
    declaration::Declaration,
    step::{Action, Step},
};
use crate::printable;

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

    /// Makes a plan that was loaded from JSON ready to [apply](crate::Client::apply).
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
        let count = |action| {
            self.steps
                .iter()
                .filter(|step| step.action == action)
                .count()
        };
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
