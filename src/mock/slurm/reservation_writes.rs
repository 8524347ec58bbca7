//! Creating, changing and removing reservations.

use std::collections::BTreeSet;

use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Reply},
        site::{
            Run, Settings, State, host_names, later, listed_nodes, read, reserve, shifted, text_of,
        },
    },
    model::{Limit, Node, Reservation, ReservationFlag, TimeSpan},
};

/// The keys that the mock reads, by the settings that they stand for.
const KEYS: [(&str, &str); 11] = [
    ("StartTime", "start_time"),
    ("EndTime", "end_time"),
    ("Duration", "duration"),
    ("Nodes", "node_list"),
    ("NodeCnt", "node_count"),
    ("PartitionName", "partition"),
    ("Features", "features"),
    ("Licenses", "licenses"),
    ("Users", "users"),
    ("Groups", "groups"),
    ("Accounts", "accounts"),
];
/// What Slurm makes of an unlimited duration.
const YEAR: TimeSpan = TimeSpan::from_mins(365 * 24 * 60);

/// Changes the reservation of this name, or else creates one.
pub(in crate::mock) fn post(state: &mut State, call: &Call) -> Outcome {
    let name = text_of(&call.body["name"]).ok_or(errno::INVALID_RESERVATION)?;
    let failed = |errno: Errno| errno.because(format!("Error with reservation {name}"));
    if !state.is_operator(&call.user) {
        return Err(failed(errno::INVALID_USER));
    }
    let place = state.reservations.iter().position(|old| old.name == name);
    let old = place.map(|place| &state.reservations[place]);
    let mut new = old.cloned().unwrap_or_default();
    new.name.clone_from(&name);

    let mut settings = Settings::from_json(&call.body, KEYS);
    let length = new.end_time.since(new.start_time);
    let (start, end) = (settings.take("StartTime"), settings.take("EndTime"));
    let duration = settings.take::<Limit<TimeSpan>>("Duration");
    let (nodes, count) = (settings.take::<String>("Nodes"), settings.take("NodeCnt"));
    read! { settings;
        "PartitionName" => new.partition,
        "Features" => new.features,
        "Licenses" => new.licenses,
    }
    for (key, list) in [
        ("Users", &mut new.users),
        ("Groups", &mut new.groups),
        ("Accounts", &mut new.accounts),
    ] {
        if let Some(names) = settings.take(key) {
            change_list(list, names);
        }
    }
    settings.finish()?;
    let now = call.wire.now;
    if start.is_some() && old.is_some_and(|old| old.start_time <= now) {
        return Err(failed(errno::RESERVATION_STARTED));
    }
    new.start_time = start.unwrap_or(new.start_time);
    let length = duration.map_or(length, |limit| limit.value().unwrap_or(YEAR));
    new.end_time = end.unwrap_or(later(new.start_time, length));
    if start.is_some_and(|start| start < shifted(now, -600)) || new.end_time <= new.start_time {
        return Err(failed(errno::INVALID_TIME));
    }
    let unknown_flag = set_flags(&mut new, &text_of(&call.body["flags"]).unwrap_or_default());
    if nodes.is_some() || count.is_some() {
        set_nodes(state, &mut new, nodes, count).map_err(failed)?;
    }
    let taken = taken_nodes(state, &new);
    if !host_names(&new.nodes).is_disjoint(&taken) {
        return Err(failed(errno::RESERVATION_OVERLAP));
    }
    match place {
        Some(place) => state.reservations[place] = new,
        None => state.reservations.push(new),
    }
    // Slurm makes the write all the same.
    Ok(unknown_flag.map_or_else(Reply::default, |name| {
        Reply::default().error(errno::UNREADABLE_FLAGS.because(format!("Unknown flag \"{name}\"")))
    }))
}

pub(in crate::mock) fn delete(state: &mut State, call: &Call) -> Outcome {
    let name = &call.name;
    let failed = |errno: Errno| errno.because(format!("Error deleting reservation {name}"));
    let is_in_use = |run: &Run| run.job.reservation.as_ref() == Some(name);
    if !state.is_operator(&call.user) {
        Err(failed(errno::INVALID_USER))
    } else if state.reservations.iter().all(|old| old.name != *name) {
        Err(failed(errno::INVALID_RESERVATION))
    } else if state.unfinished_jobs().any(is_in_use) {
        Err(failed(errno::RESERVATION_BUSY))
    } else {
        state.reservations.retain(|old| old.name != *name);
        Ok(Reply::default())
    }
}

/// Names with a sign change a list. Those with `-` start an empty one as a list of who is barred.
fn change_list(list: &mut Vec<String>, names: Vec<String>) {
    if !names.iter().any(|name| name.starts_with(['+', '-'])) {
        *list = names;
        return;
    }
    let bars = list.iter().all(|name| name.starts_with('-'));
    for name in names {
        let bare = name.trim_start_matches(['+', '-']);
        let was_barred = list.contains(&format!("-{bare}"));
        list.retain(|listed| listed.trim_start_matches('-') != bare);
        match name.starts_with('-') {
            true if bars => list.push(name),
            false if !was_barred => list.push(bare.into()),
            _ => {}
        }
    }
}

/// Returns a name that is no flag, if there is one.
fn set_flags(reservation: &mut Reservation, names: &str) -> Option<String> {
    let mut unknown = None;
    for name in names.split(',').filter(|name| !name.is_empty()) {
        let is_flag = !matches!(name.into(), ReservationFlag::Other(_));
        let removed = name.strip_prefix("NO_").filter(|_| !is_flag);
        let flag = ReservationFlag::from(removed.unwrap_or(name));
        if matches!(flag, ReservationFlag::Other(_)) && !name.starts_with("DURATION_") {
            unknown = Some(name.to_owned());
            continue;
        }
        reservation.flags.retain(|old| *old != flag);
        reservation.flags.extend(removed.is_none().then_some(flag));
    }
    unknown
}

/// Gives it the named nodes, or the first free ones of its partition.
fn set_nodes(
    state: &State,
    reservation: &mut Reservation,
    named: Option<String>,
    count: Option<u32>,
) -> Result<(), Errno> {
    let partition = reservation.partition.as_ref();
    let is_in_partition =
        |node: &&Node| partition.is_none_or(|name| node.partitions.contains(name));
    let candidates = state.nodes.values().filter(is_in_partition);
    let nodes: Vec<&Node> = match named.as_deref() {
        Some("ALL") => candidates.collect(),
        Some(list) => listed_nodes(&state.nodes, list).or(Err(errno::INVALID_NODE))?,
        None => {
            let taken = taken_nodes(state, reservation);
            let is_free = |node: &&Node| node.is_usable() && !taken.contains(&node.name);
            let wanted = count.unwrap_or(0) as usize;
            let chosen = Vec::from_iter(candidates.filter(is_free).take(wanted));
            (chosen.len() == wanted)
                .then_some(chosen)
                .ok_or(errno::NODES_BUSY)?
        }
    };
    let flag = match (named.as_deref(), partition) {
        (Some("ALL"), Some(_)) => "SPEC_NODES,PART_NODES",
        (Some("ALL"), None) => "SPEC_NODES,ALL_NODES",
        (Some(_), _) => "SPEC_NODES",
        (None, _) => "",
    };
    reserve(nodes, reservation);
    set_flags(reservation, flag);
    Ok(())
}

/// The nodes that other reservations have at the same time, unless either may overlap.
fn taken_nodes(state: &State, wanted: &Reservation) -> BTreeSet<String> {
    use ReservationFlag::{Maintenance, Overlap};

    let may_overlap =
        |one: &Reservation| one.flags.contains(&Maintenance) || one.flags.contains(&Overlap);
    let clashes = |other: &&Reservation| {
        other.name != wanted.name
            && other.start_time < wanted.end_time
            && wanted.start_time < other.end_time
            && !may_overlap(other)
            && !may_overlap(wanted)
    };
    let clashing = state.reservations.iter().filter(clashes);
    clashing
        .flat_map(|other| host_names(&other.nodes))
        .collect()
}
