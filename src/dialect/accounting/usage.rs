//! slurmdbd's roll-ups, which come with the associations.

use std::ops::Range;

use super::instant;
use crate::{
    Result, compat,
    dialect::associations::{Switch, ancestors, narrowed, route_with_switches, without_users},
    dialect::wire::{Number, Text, record, tres_name},
    model::{ApiVersion, AssociationFilter, Timestamp, Tres},
    server::Server,
    transport::{Call, Request},
};

/// slurmdbd rounds a time down to the hour in its own zone. After these shifts, that gives the
/// nearest hour and the next one.
const TO_NEAREST_HOUR: i64 = 30 * 60 + 30;
const TO_NEXT_HOUR: i64 = 60 * 60 - 1;

/// What an association was allocated, together with all below it.
#[derive(Debug)]
pub(crate) struct Rollup {
    pub account: String,
    pub parent: Option<String>,
    pub ancestors: Vec<String>,
    pub user: Option<String>,
    pub partition: Option<String>,
    pub tres_seconds: Tres,
}

/// Cuts the last day or two off a long period that is not of whole days.
///
/// slurmdbd answers from its daily sums only from midnight to a midnight that is past. For anything
/// else it sends an entry for each association, resource and hour.
pub(crate) fn split_for_daily_sums(
    period: Range<Timestamp>,
    now: Timestamp,
) -> Vec<Range<Timestamp>> {
    const HOUR: u64 = 3_600;
    const DAY: u64 = 24 * HOUR;
    let length = period.end.min(now).since(period.start).as_secs();
    // A change of the clocks adds or takes an hour.
    let is_of_whole_days = [0, HOUR, DAY - HOUR].contains(&(length % DAY));
    // The last whole day may not have been added up yet.
    let summed = (length / DAY).saturating_sub(1) * DAY;
    match Timestamp::from_unix(period.start.unix() + summed.cast_signed()) {
        Some(cut) if summed > 0 && !is_of_whole_days => vec![period.start..cut, cut..period.end],
        _ => vec![period],
    }
}

/// A row for each association that matches a filter, deleted ones included, and maybe for others.
/// The filter must name its cluster, and an account in it stands for all below it too.
///
/// The period is rounded as sreport rounds it, except that one which another follows ends where
/// that one starts.
pub(crate) fn rollups(
    server: &Server,
    filter: &AssociationFilter,
    period: &Range<Timestamp>,
    is_last: bool,
) -> Result<Call<Vec<Rollup>>> {
    let (start_shift, end_shift) = if server.release.has(compat::SREPORT_ROUNDS_OUTWARDS) {
        (0, if is_last { TO_NEXT_HOUR } else { 0 })
    } else {
        (TO_NEAREST_HOUR, TO_NEAREST_HOUR)
    };
    let shifted =
        |time: Timestamp, shift| Timestamp::from_unix(time.unix() + shift).unwrap_or(time);
    let period = shifted(period.start, start_shift)..shifted(period.end, end_shift);
    let (version, mut request) = with_usage(server, filter, period)?;
    if !filter.accounts.is_empty() {
        request = request.switch(Switch::WITH_SUB_ACCOUNTS.name(version));
    }
    Ok(read(request, filter))
}

/// The own rows that [`rollups`] would have for the filter's accounts, with no usage in them.
///
/// They differ from plain associations: deleted ones are there, and `PrivateData=usage` hides some.
/// `may_list_users` is for a server that misreads the request to leave them out.
pub(crate) fn accounts_in_rollups(
    server: &Server,
    filter: &AssociationFilter,
    may_list_users: bool,
) -> Result<Call<Vec<Rollup>>> {
    let long_ago = Timestamp::default();
    let (_, mut request) = with_usage(server, filter, long_ago..long_ago)?;
    if !may_list_users {
        request = without_users(request);
    }
    Ok(read(request, filter))
}

fn with_usage(
    server: &Server,
    filter: &AssociationFilter,
    period: Range<Timestamp>,
) -> Result<(ApiVersion, Request)> {
    let (version, request) = route_with_switches(server)?;
    let request = request
        .switch(Switch::WITH_USAGE.name(version))
        .switch(Switch::WITH_DELETED.name(version))
        .query("usage_start", instant(period.start))
        .query("usage_end", instant(period.end));
    Ok((version, narrowed(version, request, filter)))
}

fn read(request: Request, filter: &AssociationFilter) -> Call<Vec<Rollup>> {
    let cluster = filter.cluster_name().unwrap_or_default().to_owned();
    Call::list(request, "associations", move |row: Row| {
        (row.cluster.0.eq_ignore_ascii_case(&cluster)).then(|| row.into_rollup())
    })
}

record! {
    struct Row {
        cluster: Text = "cluster",
        account: Text = "account",
        parent: Text = "parent_account",
        lineage: Text = "lineage",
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
        let named = |entry: Entry| Some((tres_name(entry.kind, entry.name), entry.seconds.u64()?));
        let mut tres_seconds = Tres::default();
        tres_seconds.add_all(self.entries.into_iter().flatten().filter_map(named));
        Rollup {
            ancestors: ancestors(&self.lineage.0, &self.account.0, &self.user.0)
                .unwrap_or_default(),
            account: self.account.0,
            parent: self.parent.non_empty(),
            user: self.user.non_empty(),
            partition: self.partition.non_empty(),
            tres_seconds,
        }
    }
}
