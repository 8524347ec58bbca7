use std::{borrow::Cow, collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Memory, memory::scaled};
use crate::Error;

/// Counts of trackable resources by name: `cpu`, `mem`, `node`, `gres/gpu`, `license/matlab`.
///
/// Counts are in Slurm's units, so `mem` is mebibytes. In a limit, a resource that is not listed is
/// not limited. The text form is Slurm's, `cpu=8,mem=16G`; the JSON form is an object.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tres(Vec<(Name, u64)>);

/// Borrowed for the resources that every job has, which spares a large listing many allocations.
type Name = Cow<'static, str>;

impl Tres {
    /// The count of one resource.
    pub fn get(&self, name: &str) -> Option<u64> {
        self.position(name).ok().map(|index| self.0[index].1)
    }

    /// The `cpu` count.
    pub fn cpus(&self) -> Option<u64> {
        self.get("cpu")
    }

    /// The `mem` count.
    pub fn memory(&self) -> Option<Memory> {
        self.get("mem").map(Memory::from_mib)
    }

    /// The `node` count.
    pub fn nodes(&self) -> Option<u64> {
        self.get("node")
    }

    /// The `gres/gpu` count.
    pub fn gpus(&self) -> Option<u64> {
        self.get("gres/gpu")
    }

    /// Sets the count of one resource.
    pub fn insert(&mut self, name: &str, count: u64) {
        match self.position(name) {
            Ok(index) => self.0[index].1 = count,
            Err(index) => {
                let common = ["billing", "cpu", "mem", "node"]
                    .into_iter()
                    .find(|&common| common == name);
                let name = common.map_or_else(|| name.to_owned().into(), Name::from);
                self.0.insert(index, (name, count));
            }
        }
    }

    /// Takes one resource out, and returns its count.
    pub fn remove(&mut self, name: &str) -> Option<u64> {
        self.position(name).ok().map(|index| self.0.remove(index).1)
    }

    /// Every resource with its count, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, count)| (name.as_ref(), *count))
    }

    /// Whether no resource is listed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reads one `name=count`, giving the name as Slurm spells it and the count in Slurm's unit.
    pub(crate) fn parse_entry(entry: &str) -> Result<(Cow<'_, str>, u64), Error> {
        let invalid = || {
            Error::invalid_input(format!(
                "{entry:?} is not a resource and its count; write them as in cpu=8,mem=16G,gres/gpu=2"
            ))
        };
        let (name, count) = entry.split_once('=').ok_or_else(invalid)?;
        let name = name.trim();
        // The type ignores letter case; what follows the slash is the site's own name.
        let (kind, rest) = name.split_at(name.find('/').unwrap_or(name.len()));
        let name: Cow<'_, str> = if kind.contains(char::is_uppercase) {
            (kind.to_lowercase() + rest).into()
        } else {
            name.into()
        };
        let count = if is_in_mib(&name) {
            count.parse().ok().map(Memory::mib)
        } else {
            scaled(count, 1)
        };
        count
            .filter(|_| !name.is_empty())
            .map(|count| (name, count))
            .ok_or_else(invalid)
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0
            .binary_search_by(|(listed, _)| listed.as_ref().cmp(name))
    }
}

fn is_in_mib(name: &str) -> bool {
    name == "mem" || name.starts_with("bb/")
}

impl<N: AsRef<str>> FromIterator<(N, u64)> for Tres {
    fn from_iter<I: IntoIterator<Item = (N, u64)>>(entries: I) -> Self {
        let mut tres = Self::default();
        for (name, count) in entries {
            tres.insert(name.as_ref(), count);
        }
        tres
    }
}

impl FromStr for Tres {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let entries = text.split(',').filter(|entry| !entry.trim().is_empty());
        entries.map(Self::parse_entry).collect()
    }
}

impl fmt::Display for Tres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.iter().map(|(name, count)| {
            let memory = Memory::from_mib(count);
            if is_in_mib(name) && memory.bytes() < u64::MAX {
                format!("{name}={memory}")
            } else {
                format!("{name}={count}")
            }
        });
        f.pad(&entries.collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for Tres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Tres {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Tres {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::<String, u64>::deserialize(deserializer).map(Self::from_iter)
    }
}
