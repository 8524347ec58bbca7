//! Reads a provisioning file. What needs the database to be checked is left to the planner.

mod keys;
mod reader;
mod section;
mod settings;
mod yaml;

use std::{path::Path, str::FromStr};

use self::{reader::parse, yaml::LARGEST_FILE};
use super::declaration::Declaration;
use crate::{Error, Result, text};

impl Declaration {
    /// Reads a provisioning file, in YAML or JSON, of at most 16 MiB.
    ///
    /// ```no_run
    /// let declaration = slurmrest::provision::Declaration::from_file("site.yaml")?;
    /// # Ok::<(), slurmrest::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput), with the line of every mistake.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = text::read_file(path, "provisioning file", LARGEST_FILE as u64)?;
        parse(&text, path.display().to_string())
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
        parse(text, "the declaration".to_owned())
    }
}
