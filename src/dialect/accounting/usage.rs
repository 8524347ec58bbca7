//! slurmdbd's roll-ups, which come with the associations.

use std::ops::Range;

use reqwest::Method;

use super::{instant, query::is_plain};
use crate::{
    Result,
    dialect::wire::{Number, Text, record},
    model::{ApiVersion, Timestamp, Tres},
    negotiate::Api,
    transport::Call,
};

/// sreport moves a time to the nearest hour. slurmdbd cuts it back to the hour of its own zone,
/// which after this shift comes to the same.
const ROUNDING: i64 = 30 * 60 + 30;

/// What an association was allocated, together with all below it.
#[derive(Debug)]
pub(crate) struct Rollup {
    pub account: String,
    pub parent: Option<String>,
    pub user: Option<String>,
    pub partition: Option<String>,
    pub tres_seconds: Tres,
}

pub(crate) fn has_rollups(api: &Api) -> bool {
    api.newest("slurmdb") >= Some(ApiVersion::V40)
}

/// Cuts the last day or two off a long period that is not of whole days.
///
/// slurmdbd answers from its daily sums only from midnight to a midnight that is past. For anything
/// else it sends an entry for each association, resource and hour.
pub(crate) fn cheap_parts(period: Range<Timestamp>, now: Timestamp) -> Vec<Range<Timestamp>> {
    const HOUR: u64 = 3_600;
    const DAY: u64 = 24 * HOUR;
    let length = period.end.min(now).since(period.start).as_secs();
    // A change of the clocks adds or takes an hour.
    let is_of_whole_days = [0, HOUR, DAY - HOUR].contains(&(length % DAY));
    // The last whole day may not have been added up yet.
    let settled = (length / DAY).saturating_sub(1) * DAY;
    match Timestamp::from_unix(period.start.unix() + settled.cast_signed()) {
        Some(cut) if settled > 0 && !is_of_whole_days => vec![period.start..cut, cut..period.end],
        _ => vec![period],
    }
}

/// A row for each association of a cluster, deleted ones included.
pub(crate) fn rollups(
    api: &Api,
    cluster: &str,
    period: &Range<Timestamp>,
) -> Result<Call<Vec<Rollup>>> {
    let (version, request) =
        api.route_since(ApiVersion::V40, Method::GET, "slurmdb/associations")?;
    let switches = match version >= ApiVersion::V42 {
        true => ["Include usage", "Include deleted associations"],
        false => ["with_usage", "with_deleted"],
    };
    let shifted = |time: Timestamp| Timestamp::from_unix(time.unix() + ROUNDING).unwrap_or(time);
    let mut request = (switches.iter())
        .fold(request, |request, switch| request.query(switch, true))
        .query("usage_start", instant(shifted(period.start)))
        .query("usage_end", instant(shifted(period.end)));
    if is_plain(cluster) {
        request = request.query("cluster", cluster);
    }
    let cluster = cluster.to_owned();
    Ok(Call::list(request, "associations", move |row: Row| {
        (row.cluster.0.eq_ignore_ascii_case(&cluster)).then(|| row.into_rollup())
    }))
}

record! {
    struct Row {
        cluster: Text = "cluster",
        account: Text = "account",
        parent: Text = "parent_account",
        user: Text = "user",
        partition: Text = "partition",
        entries: Option<Vec<Entry>> = "accounting",
    }
}

record! {
    /// One resource in one hour, day or month.
    struct Entry {
        kind: Text = "TRES.type",
        name: Text = "TRES.name",
        seconds: Number = "allocated.seconds",
    }
}

impl Row {
    fn into_rollup(self) -> Rollup {
        let named = |entry: Entry| {
            let name = match entry.name.non_empty() {
                Some(name) => format!("{}/{name}", entry.kind.0),
                None => entry.kind.0,
            };
            Some((name, entry.seconds.u64()?))
        };
        let mut tres_seconds = Tres::default();
        tres_seconds.add_all(self.entries.into_iter().flatten().filter_map(named));
        Rollup {
            account: self.account.0,
            parent: self.parent.non_empty(),
            user: self.user.non_empty(),
            partition: self.partition.non_empty(),
            tres_seconds,
        }
    }
}
