//! Changes to the records of the accounting database.

mod association_key;
mod edits;
mod name;
mod settings;
mod value;

use std::{collections::BTreeMap, str::FromStr};

pub use association_key::AssociationKey;
pub(crate) use edits::{Difference, Edits, Setting, Values};
pub(crate) use name::{Name, NameSet};
pub use settings::{AccountSettings, AssociationSettings, QosSettings, UserSettings};
pub(crate) use value::{Field, Kind, Value};

use super::{Limit, Tres};
use crate::Error;

/// What to do with one setting. A plain value converts to `Set`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Change<T> {
    /// Keep whatever is there.
    #[default]
    Leave,
    /// Store this.
    Set(T),
    /// Go back to Slurm's default or to what is inherited: `-1` in sacctmgr.
    Clear,
}

impl<T> From<T> for Change<T> {
    fn from(value: T) -> Self {
        Self::Set(value)
    }
}

impl From<&str> for Change<String> {
    fn from(text: &str) -> Self {
        Self::Set(text.to_owned())
    }
}

impl<const N: usize> From<[&str; N]> for Change<Vec<String>> {
    fn from(names: [&str; N]) -> Self {
        Self::Set(names.map(str::to_owned).into())
    }
}

/// Sets or clears some resources of a TRES limit, and leaves the others.
///
/// It is read from sacctmgr's form, in which `-1` clears: `cpu=8,mem=16G,gres/gpu=-1`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TresChange(BTreeMap<Name, Option<u64>>);

impl TresChange {
    /// Limits a resource to `count`, in Slurm's unit.
    pub fn set(mut self, resource: &str, count: u64) -> Self {
        self.0.insert(resource.into(), Some(count));
        self
    }

    /// Lifts the limit on a resource.
    pub fn clear(mut self, resource: &str) -> Self {
        self.0.insert(resource.into(), None);
        self
    }
}

impl FromStr for TresChange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut resources = BTreeMap::new();
        for entry in text.split(',').filter(|entry| !entry.trim().is_empty()) {
            if entry.contains("+=") || entry.contains("-=") {
                return Err(Error::invalid_input(format!(
                    "{entry:?} is relative, which slurmrestd cannot do; give the whole count"
                )));
            }
            let (name, count) = match entry.split_once('=') {
                Some((name, count)) if count.parse() == Ok(Limit::<u64>::Unlimited) => {
                    (name.trim().into(), None)
                }
                _ => Tres::parse_entry(entry).map(|(name, count)| (name, Some(count)))?,
            };
            if resources.insert(Name::from(&*name), count).is_some() {
                return Err(Error::invalid_input(format!("{text:?} has {name} twice")));
            }
        }
        Ok(Self(resources))
    }
}
