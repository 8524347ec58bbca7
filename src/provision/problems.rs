//! Collects all that is wrong with a declaration, so that one run shows it all.

use std::{collections::BTreeSet, fmt::Display};

use crate::{Error, ErrorKind, Result, printable};

/// A line of the file, from 1. It is 0 throughout a declaration that was built in code.
pub(super) type Line = u64;

const MAX_SHOWN: usize = 50;

#[derive(Debug, Default)]
pub(super) struct Problems {
    found: BTreeSet<(Line, String)>,
    has_invalid_entry: bool,
}

impl Problems {
    /// Something that is wrong on any server.
    pub fn invalid(&mut self, line: Line, cause: impl Display) {
        self.has_invalid_entry = true;
        self.unsupported(line, cause);
    }

    /// Something that this server cannot do safely.
    pub fn unsupported(&mut self, line: Line, cause: impl Display) {
        let cause = printable(&cause.to_string()).into_owned();
        self.found.insert((line, cause));
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn into_result(self, source: &str) -> Result<()> {
        let describe = |(line, cause): &(Line, String)| match line {
            0 => cause.clone(),
            _ => format!("{source}, line {line}: {cause}"),
        };
        let mut lines: Vec<String> = self.found.iter().take(MAX_SHOWN).map(describe).collect();
        if self.found.len() > MAX_SHOWN {
            lines.push(format!("and {} more", self.found.len() - MAX_SHOWN));
        }
        let kind = if self.has_invalid_entry {
            ErrorKind::InvalidInput
        } else {
            ErrorKind::Unsupported
        };
        match lines.as_slice() {
            [] => Ok(()),
            [only] => Err(Error::new(kind, only)),
            _ => Err(Error::new(
                kind,
                format!("{} problems:\n  {}", self.found.len(), lines.join("\n  ")),
            )),
        }
    }
}
