use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Tres, memory::scaled};
use crate::Error;

/// Counts of generic resources, such as GPUs, by name and model.
///
/// The text form is Slurm's, `gpu:a100:4,mps:200`. The JSON form is an object with keys such as
/// `gpu:a100`.
///
/// ```
/// let gres: slurmrest::model::Gres = "gpu:a100:4(S:0-1),gpu:t4:2".parse()?;
/// assert_eq!(gres.gpus(), 6);
/// assert!(gres.models("gpu").eq([(Some("a100"), 4), (Some("t4"), 2)]));
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Gres(BTreeMap<String, u64>);

impl Gres {
    /// How many GPUs there are, of any model.
    pub fn gpus(&self) -> u64 {
        self.count("gpu")
    }

    /// How many there are of one resource, of any model.
    pub fn count(&self, name: &str) -> u64 {
        let counts = self.models(name).map(|(_, count)| count);
        counts.fold(0, u64::saturating_add)
    }

    /// The count of each model of one resource. Slurm calls a model a type, and it may be left out.
    pub fn models(&self, name: &str) -> impl Iterator<Item = (Option<&str>, u64)> {
        let named = self.iter().filter(move |&(listed, ..)| listed == name);
        named.map(|(_, model, count)| (model, count))
    }

    /// Each name and model with its count, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>, u64)> {
        self.0.iter().map(|(key, &count)| {
            let (name, model) = key.split_once(':').unzip();
            (name.unwrap_or(key), model, count)
        })
    }

    /// Whether no resource is listed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds to one count. A count of zero adds no entry.
    pub fn add(&mut self, name: &str, model: Option<&str>, count: u64) {
        if count > 0 {
            let key = model.map_or_else(|| name.to_owned(), |model| format!("{name}:{model}"));
            let total = self.0.entry(key).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// The GPUs that have shards or MPS in use, from a node's `GresUsed`. Slurm counts none of them
    /// as a GPU in use.
    ///
    /// From 23.11 an entry has each GPU's shares, as in `shard:a100:5(3/4,2/4,0/4)`. Before, its count
    /// is that of the GPUs, as in `shard:a100:2(IDX:0-1)`.
    pub(crate) fn of_shared_gpus(gres_used: &str) -> Self {
        fn gpus_in(entry: &str) -> Option<(Option<&str>, u64)> {
            let (before, details) = entry.split_once('(')?;
            let (resource, count) = before.rsplit(',').next()?.rsplit_once(':')?;
            let (name, model) = resource.split_once(':').unzip();
            if !matches!(name.unwrap_or(resource), "shard" | "mps") {
                return None;
            }
            let model = model.filter(|model| !model.is_empty());
            if details.starts_with("IDX:") {
                return Some((model, count.parse().ok()?));
            }
            let held = details.split(',').filter_map(|gpu| gpu.split_once('/'));
            let is_used = |(held, _): &(&str, &str)| held.parse::<u64>().is_ok_and(|held| held > 0);
            Some((model, held.filter(is_used).count() as u64))
        }
        let mut shared = Self::default();
        for (model, count) in gres_used
            .replace("(null)", "")
            .split(')')
            .filter_map(gpus_in)
        {
            shared.add("gpu", model, count);
        }
        shared
    }

    /// Adds each of `other`'s counts this many times.
    pub(crate) fn add_times(&mut self, other: &Self, times: u64) {
        for (name, model, count) in other.iter() {
            self.add(name, model, count.saturating_mul(times));
        }
    }

    /// Like [`add_times`](Self::add_times), for the resources of which no model is listed yet.
    pub(crate) fn add_missing(&mut self, other: &Self, times: u64) {
        let missing = other.iter().filter(|(name, ..)| self.count(name) == 0);
        for (name, model, count) in Vec::from_iter(missing) {
            self.add(name, model, count.saturating_mul(times));
        }
    }

    /// Adds the resources that are not listed yet, from the `gres/` entries of TRES.
    pub(crate) fn or_from(mut self, tres: &Tres) -> Self {
        let entries = || (tres.iter()).filter_map(|(key, n)| Some((key.strip_prefix("gres/")?, n)));
        let mut tracked = Self::default();
        for (key, count) in entries() {
            if let Some((name, model)) = key.split_once(':') {
                tracked.add(name, Some(model), count);
            }
        }
        // The entry without a model is the total, which includes those with one.
        for (name, total) in entries().filter(|(key, _)| !key.contains(':')) {
            tracked.add(name, None, total.saturating_sub(tracked.count(name)));
        }
        self.add_missing(&tracked, 1);
        self
    }
}

impl fmt::Display for Gres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.0.iter().map(|(key, count)| format!("{key}:{count}"));
        f.pad(&entries.collect::<Vec<_>>().join(","))
    }
}

/// A missing count is 1. What Slurm adds in parentheses, such as sockets and indices, is skipped,
/// except for the count in `bandwidth(CNT:30)`.
impl FromStr for Gres {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut gres = Self::default();
        let bare = without_parentheses(&with_plain_counts(text));
        for entry in bare
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
        {
            let is_word = |part: &&str| !matches!(*part, "" | "no_consume");
            let mut parts: Vec<&str> = entry.split([':', '=']).filter(is_word).collect();
            let count = parts.get(1..).and_then(|rest| scaled(rest.last()?, 1));
            parts.truncate(parts.len() - usize::from(count.is_some()));
            match parts[..] {
                [name] => gres.add(name, None, count.unwrap_or(1)),
                [name, model] => gres.add(name, Some(model), count.unwrap_or(1)),
                _ => {
                    return Err(Error::invalid_input(format!(
                        "{entry:?} is not a generic resource; write it as in gpu:2 or gpu:a100:2"
                    )));
                }
            }
        }
        Ok(gres)
    }
}

/// Rewrites `bandwidth(CNT:30)`, which is how a job lists a resource without device files, as
/// `bandwidth:30`.
fn with_plain_counts(text: &str) -> String {
    let mut parts = text.split("(CNT:");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| text + ":" + &part.replacen(')', "", 1))
}

/// This also drops the model `(null)`, which means that there is none.
fn without_parentheses(text: &str) -> String {
    let mut is_inside = false;
    let is_kept = |&character: &char| {
        let was_inside = is_inside;
        is_inside = character == '(' || is_inside && character != ')';
        !is_inside && !was_inside
    };
    text.chars().filter(is_kept).collect()
}
