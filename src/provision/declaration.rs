use std::{collections::BTreeMap, path::Path, str::FromStr};

use super::{file, problems::Line};
use crate::{
    Error, Result,
    model::{Edits, Field, Name},
    text,
};

/// Room for about 100,000 associations.
pub(super) const LARGEST_FILE: usize = 16 << 20;

/// What a provisioning file asks for. `docs/provisioning.md` describes the format.
///
/// Parse one from YAML or JSON text, or read it [`from_file`](Self::from_file).
#[derive(Debug, Clone, Default)]
pub struct Declaration {
    /// What errors call it.
    pub(super) source: String,
    pub(super) cluster: Option<(Name, Line)>,
    pub(super) preserve_case_user: bool,
    /// Whether an absent user or account loses only its associations.
    pub(super) keeps_records: bool,
    pub(super) qos: Vec<Entry>,
    pub(super) accounts: Vec<Entry>,
    pub(super) partition_defaults: Vec<Entry>,
    pub(super) users: Vec<Entry>,
}

/// One item of a list in the file.
#[derive(Debug, Clone, Default)]
pub(super) struct Entry {
    pub name: Name,
    pub line: Line,
    pub is_absent: bool,
    pub edits: Edits,
    pub lines: BTreeMap<Field, Line>,
    /// A user's account.
    pub account: Option<Name>,
    /// A user's partitions, or an account's coordinators.
    pub members: Vec<Entry>,
}

impl Declaration {
    /// Reads a file of at most 16 MiB. The error names the line of every mistake in it.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = text::read_file(path, "provisioning file", LARGEST_FILE as u64)?;
        file::parse(&text, path.display().to_string())
    }

    pub(super) fn names_partitions(&self) -> bool {
        !self.partition_defaults.is_empty() || self.users.iter().any(|it| !it.members.is_empty())
    }
}

impl FromStr for Declaration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > LARGEST_FILE {
            return Err(Error::invalid_input(
                "the declaration is over the limit of 16 MiB",
            ));
        }
        file::parse(text, "the declaration".to_owned())
    }
}

impl Entry {
    pub fn named(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn line_of(&self, field: Field) -> Line {
        self.lines.get(&field).copied().unwrap_or(self.line)
    }

    /// Lays the settings of a more specific entry over this one's.
    pub fn overlay(&mut self, later: &Self) {
        self.line = later.line;
        self.edits.merge(&later.edits);
        self.lines.extend(&later.lines);
    }
}
