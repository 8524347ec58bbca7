//! Collects all that is wrong with a declaration, so that one run shows it all.

use std::{collections::BTreeSet, fmt::Display};

use crate::{Error, ErrorKind, Result, printable};

/// Counts from 1. A declaration that a single call made has only line 0.
pub(super) type Line = u64;

const MOST_SHOWN: usize = 50;

#[derive(Debug, Default)]
pub(super) struct Problems {
    found: BTreeSet<(Line, String)>,
    has_mistake: bool,
}

impl Problems {
    /// Something that is wrong on any server.
    pub fn mistake(&mut self, line: Line, cause: impl Display) {
        self.has_mistake = true;
        self.refusal(line, cause);
    }

    /// Something that this server cannot do safely.
    pub fn refusal(&mut self, line: Line, cause: impl Display) {
        self.found
            .insert((line, printable(&cause.to_string()).into()));
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn into_result(self, source: &str) -> Result<()> {
        let describe = |(line, cause): &(Line, String)| match line {
            0 => cause.clone(),
            _ => format!("{source}, line {line}: {cause}"),
        };
        let mut lines: Vec<String> = self.found.iter().take(MOST_SHOWN).map(describe).collect();
        if self.found.len() > MOST_SHOWN {
            lines.push(format!("and {} more", self.found.len() - MOST_SHOWN));
        }
        let kind = match self.has_mistake {
            true => ErrorKind::InvalidInput,
            false => ErrorKind::Unsupported,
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
