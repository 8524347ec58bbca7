//! Trackable resources, which slurmdbd sends as a list and the controller as a string.

use serde::Deserialize;

use super::{Number, Text, record};
use crate::model::Tres;

/// `[{type, name, count}]`. An entry with count -1 is a limit that was cleared.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Option<Vec<Entry>>")]
pub(crate) struct TresList(pub Tres);

/// Reads `cpu=4,mem=8G`, skipping an entry that is malformed or unset.
pub(crate) fn tres_in(text: &Text) -> Tres {
    let entries = text.0.split(',').filter(|entry| !entry.is_empty());
    entries
        .filter_map(|entry| Tres::parse_entry(entry).ok())
        .filter(|&(_, count)| Number::Integer(count.cast_signed()).u64().is_some())
        .collect()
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
        let named_count = |entry: Entry| {
            let name = match entry.name.non_empty() {
                Some(name) => format!("{}/{name}", entry.kind.0),
                None => entry.kind.0,
            };
            Some((name, entry.count.u64()?))
        };
        Self(
            entries
                .into_iter()
                .flatten()
                .filter_map(named_count)
                .collect(),
        )
    }
}
