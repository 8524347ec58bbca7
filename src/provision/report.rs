use std::fmt;

use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::Step;
use crate::{Error, Result, model::Name};

/// What came of applying a [`Plan`](super::Plan).
///
/// Its JSON is the plan's, with an `outcome` in each change and an `error` or null.
#[derive(Debug, Clone)]
#[must_use = "the report says whether applying failed"]
pub struct Report {
    pub(super) cluster: Name,
    pub(super) outcomes: Vec<(Step, Outcome)>,
    pub(super) notes: Vec<String>,
    pub(super) error: Option<Error>,
}

/// What came of one [`Step`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It is in the database, where it was read back.
    Done,
    /// It was sent, and is not in the database or not all of it.
    Failed,
    /// It was not sent, because something before it failed.
    Skipped,
    /// It was sent, but the database could not be read afterwards.
    Unconfirmed,
}

impl Report {
    /// Every step of the plan, with what came of it.
    pub fn outcomes(&self) -> &[(Step, Outcome)] {
        &self.outcomes
    }

    /// Whether the database was changed, or may have been.
    pub fn changed(&self) -> bool {
        self.count(Outcome::Done) + self.count(Outcome::Unconfirmed) > 0
    }

    /// Fails unless the database now matches the declaration.
    pub fn into_result(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    fn count(&self, wanted: Outcome) -> usize {
        self.outcomes.iter().filter(|(_, it)| *it == wanted).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (done, all) = (self.count(Outcome::Done), self.outcomes.len());
        if self.error.is_some() {
            for (step, outcome) in &self.outcomes {
                let outcome = format!("{outcome:?}").to_lowercase();
                writeln!(f, "{outcome:<12}{}", step.title())?;
            }
        }
        write!(f, "Applied {done} of {all} changes.")
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Change<'a> {
            #[serde(flatten)]
            step: &'a Step,
            outcome: &'a Outcome,
        }
        let changes = self
            .outcomes
            .iter()
            .map(|(step, outcome)| Change { step, outcome });
        let mut report = serializer.serialize_struct("Report", 5)?;
        report.serialize_field("cluster", &self.cluster)?;
        report.serialize_field("changed", &self.changed())?;
        report.serialize_field("changes", &Vec::from_iter(changes))?;
        report.serialize_field("notes", &self.notes)?;
        report.serialize_field("error", &self.error.as_ref().map(Error::to_string))?;
        report.end()
    }
}
