//! Trackable resources, which slurmdbd sends as a list and the controller as a string.

use serde::Deserialize;

use super::{Number, Text, record};
use crate::model::{Gres, Tres};

/// `[{type, name, count}]`. An entry with count -1 is a limit that was cleared.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Option<Vec<Entry>>")]
pub(crate) struct TresList(pub Tres);

/// Joins the two parts of a name such as `gres/gpu`. Some, such as `cpu`, have only the first.
pub(crate) fn tres_name(kind: Text, name: Text) -> String {
    match name.non_empty() {
        Some(name) => format!("{}/{name}", kind.0),
        None => kind.0,
    }
}

/// Reads `cpu=4,mem=8G`, skipping an entry that is malformed or unset.
pub(crate) fn tres_in(text: &Text) -> Tres {
    let entries = text.0.split(',').filter(|entry| !entry.is_empty());
    entries
        .filter_map(|entry| Tres::parse_entry(entry).ok())
        .filter(|&(_, count)| Number::Integer(count.cast_signed()).u64().is_some())
        .collect()
}

/// Reads `gpu:a100:4(IDX:0-3),mps:100`.
pub(crate) fn gres_in(text: &str) -> Gres {
    text.parse().unwrap_or_default()
}

/// Reads the generic resources in one of a job's `tres_per_*`, which may list others too. They are
/// written `gres:gpu:2` before Slurm 23.11, and then `gres/gpu:2` or `gres/gpu=2`.
pub(crate) fn gres_requested_in(text: &Text) -> Gres {
    let entries = text.0.split(',');
    let entries = entries.filter_map(|entry| entry.strip_prefix("gres")?.strip_prefix([':', '/']));
    gres_in(&Vec::from_iter(entries).join(","))
}

record! {
    struct Entry {
        kind: Text = "type",
        name: Text = "name",
        count: Number = "count",
    }
}

impl From<Option<Vec<Entry>>> for TresList {
    fn from(entries: Option<Vec<Entry>>) -> Self {
        let named_count =
            |entry: Entry| Some((tres_name(entry.kind, entry.name), entry.count.u64()?));
        let entries = entries.into_iter().flatten();
        Self(entries.filter_map(named_count).collect())
    }
}
