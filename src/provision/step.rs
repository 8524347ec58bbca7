//! One change of a plan, as callers see it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::{model::JobId, printable};

const MAX_JOBS_SHOWN: usize = 20;

/// One change to one record. Its text is a heading, and a line for each setting and note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub(super) action: Action,
    #[serde(flatten)]
    pub(super) record: Record,
    #[serde(default)]
    pub(super) settings: Vec<SettingChange>,
    #[serde(default, rename = "implied")]
    pub(super) is_implied: bool,
    #[serde(default)]
    pub(super) notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) blocking_jobs: Vec<JobId>,
}

/// What a [`Step`] does to its record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Adds it.
    Create,
    /// Changes some of its settings.
    Change,
    /// Removes it.
    Remove,
}

/// The old and new value of one setting, written as in a provisioning file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SettingChange {
    /// The setting, such as `max_wall`. A TRES limit has one change for each resource.
    pub key: String,
    /// The old value, or `None` if it is not set.
    pub from: Option<String>,
    /// The new value, or `None` if it is cleared.
    pub to: Option<String>,
}

/// What came of one [`Step`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It was read back from the database.
    Done,
    /// Slurm refused it, or reported success but did not store all of it.
    Failed,
    /// It was not sent, because something before it failed.
    Skipped,
    /// It was sent, and may have been stored: the reply was lost, or reading back failed.
    Unconfirmed,
}

impl Step {
    /// Whether it creates, changes or removes.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The record that it is about.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The settings that it changes.
    pub fn settings(&self) -> &[SettingChange] {
        &self.settings
    }

    /// What else a person should know before approving it.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The pending and running jobs of an association that it removes. Slurm refuses the removal
    /// until they have ended.
    pub fn blocking_jobs(&self) -> &[JobId] {
        &self.blocking_jobs
    }

    /// Whether it follows from a removal, rather than being asked for itself.
    pub fn is_implied(&self) -> bool {
        self.is_implied
    }

    /// What it does to which record, such as `create association user=guest account=optics`.
    pub fn title(&self) -> String {
        title(self.action, &self.record)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.action {
            Action::Create => '+',
            Action::Change => '~',
            Action::Remove => '-',
        };
        write!(f, "{sign} {}", self.title())?;
        for SettingChange { key, from, to } in &self.settings {
            let [from, to] = [from, to].map(|value| value.as_deref().unwrap_or("(not set)"));
            let line = match self.action {
                Action::Create => format!("{key}: {to}"),
                _ => format!("{key}: {from} -> {to}"),
            };
            write!(f, "\n    {}", printable(&line))?;
        }
        for note in &self.notes {
            write!(f, "\n    # {}", printable(note))?;
        }
        if !self.blocking_jobs.is_empty() {
            write!(f, "\n    # {}", blocked_by(&self.blocking_jobs))?;
        }
        Ok(())
    }
}

pub(super) fn title(action: Action, record: &Record) -> String {
    let verb = match action {
        Action::Create => "create",
        Action::Change => "change",
        Action::Remove => "remove",
    };
    printable(&format!("{verb} {record}")).into_owned()
}

/// Says which jobs block a removal, and what to do.
pub(super) fn blocked_by(jobs: &[JobId]) -> String {
    let shown = jobs.iter().take(MAX_JOBS_SHOWN).map(JobId::to_string);
    let mut list = Vec::from_iter(shown).join(", ");
    if jobs.len() > MAX_JOBS_SHOWN {
        list += &format!(" and {} more", jobs.len() - MAX_JOBS_SHOWN);
    }
    let noun = if jobs.len() == 1 { "job" } else { "jobs" };
    format!("blocked by pending or running {noun} {list}; cancel or wait first")
}
