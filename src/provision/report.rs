use std::fmt;

use serde::{Deserialize, Serialize};

use super::step::{Outcome, Step};
use crate::{Error, ErrorKind, Result};

/// What came of applying a [`Plan`](super::Plan).
///
/// Its JSON is the plan's, with an `outcome` in each change and an `error`, which is a message or
/// null. After a failure, `error_details` holds the [`Error`] itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "ReportJson", from = "ReportJson")]
#[must_use = "the report says whether applying failed"]
pub struct Report {
    pub(super) cluster: String,
    pub(super) outcomes: Vec<(Step, Outcome)>,
    pub(super) notes: Vec<String>,
    pub(super) error: Option<Error>,
}

impl Report {
    /// Every step of the plan, with what came of it.
    pub fn outcomes(&self) -> &[(Step, Outcome)] {
        &self.outcomes
    }

    /// Whether the database was changed, or may have been.
    pub fn changed(&self) -> bool {
        self.count(Outcome::Done) > 0 || self.error().is_some_and(Error::may_have_applied)
    }

    /// Why the database does not match the declaration, if it does not.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Fails unless the database now matches the declaration.
    pub fn into_result(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    fn count(&self, wanted: Outcome) -> usize {
        self.outcomes
            .iter()
            .filter(|(_, outcome)| *outcome == wanted)
            .count()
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

#[derive(Serialize, Deserialize)]
struct ReportJson {
    cluster: String,
    #[serde(default)]
    changed: bool,
    changes: Vec<ChangeJson>,
    #[serde(default)]
    notes: Vec<String>,
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_details: Option<Error>,
}

#[derive(Serialize, Deserialize)]
struct ChangeJson {
    #[serde(flatten)]
    step: Step,
    outcome: Outcome,
}

impl From<Report> for ReportJson {
    fn from(report: Report) -> Self {
        let change = |(step, outcome)| ChangeJson { step, outcome };
        Self {
            changed: report.changed(),
            cluster: report.cluster,
            changes: report.outcomes.into_iter().map(change).collect(),
            notes: report.notes,
            error: report.error.as_ref().map(Error::to_string),
            error_details: report.error,
        }
    }
}

impl From<ReportJson> for Report {
    fn from(json: ReportJson) -> Self {
        let from_message =
            |message| Error::new(ErrorKind::Rejected, message).with_may_have_applied(json.changed);
        let changes = json.changes.into_iter();
        Self {
            cluster: json.cluster,
            outcomes: changes
                .map(|change| (change.step, change.outcome))
                .collect(),
            notes: json.notes,
            error: json.error_details.or(json.error.map(from_message)),
        }
    }
}
