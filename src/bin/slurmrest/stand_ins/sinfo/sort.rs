//! `--sort`: letters of fields, with `-` to reverse one and `#P` for the controller's order.

use std::cmp::{Ordering, Reverse};

use slurmrest::model::{Hostlist, Node, PartitionFlag, PartitionState, TimeSpan};

use super::{
    fields::{free_mib, hundredths_of_load, reason_user},
    rows::Row,
    states,
};
use crate::stand_ins::{format::commas, site};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Numbers([u64; 3]),
    Text(String),
    Host(Host),
    /// Sorts last.
    Nothing,
}

#[derive(PartialEq, Eq)]
struct Host(String);

/// Like sinfo, it ignores a letter that it cannot sort by.
pub fn sort(rows: &mut [Row], letters: &str) {
    let before = [' '].into_iter().chain(letters.chars());
    let keys = Vec::from_iter(before.zip(letters.chars()));
    for (before, letter) in keys.into_iter().rev() {
        match before {
            '-' => rows.sort_by_cached_key(|row| Reverse(key(row, before, letter))),
            _ => rows.sort_by_cached_key(|row| key(row, before, letter)),
        }
    }
}

fn key(row: &Row, before: char, letter: char) -> Option<Key> {
    let partition = row.partition;
    let number = |number: u64| Key::Numbers([number, 0, 0]);
    let least = |of: fn(&Node) -> u64| row.range(of).0;
    let text = |of: fn(&Node) -> Option<String>| Key::Text(row.text(of).unwrap_or_default());
    let host = |name: Option<String>| name.map_or(Key::Nothing, |name| Key::Host(Host(name)));
    let layout = [
        least(|node| node.sockets.into()),
        least(|node| node.cores_per_socket.into()),
        least(|node| node.threads_per_core.into()),
    ];
    Some(match letter {
        'a' => number(match partition.state {
            Some(PartitionState::Up) => 3,
            Some(PartitionState::Drain) => 2,
            Some(PartitionState::Down) => 1,
            _ => 0,
        }),
        'A' | 'F' => number(row.node_counts()[0]),
        'b' => text(|node| Some(node.active_features.join(","))),
        'c' => number(least(|node| node.cpus.into())),
        'd' => number(least(|node| node.temporary_disk.mib())),
        'D' => number(row.nodes.len() as u64),
        'e' => number(least(free_mib)),
        'E' => text(|node| node.reason.clone()),
        'f' => text(|node| Some(node.features.join(","))),
        'g' => Key::Text(partition.allow_groups.join(",")),
        'h' => number(oversubscribe_rank(partition.oversubscribe.as_deref()?)),
        'H' => number(row.nodes.first()?.reason_time?.unix().cast_unsigned()),
        'l' => number((partition.max_time.value()).map_or(u64::MAX, TimeSpan::as_secs)),
        'm' => number(least(|node| node.memory.mib())),
        'M' => Key::Text(commas(partition.preempt_mode.as_ref()?)),
        'n' => host(row.text(|node| node.hostname.clone())),
        'N' => {
            let names = row.nodes.iter().map(|node| Host(node.name.clone()));
            names.min().map_or(Key::Nothing, Key::Host)
        }
        'o' => host(row.text(|node| node.address.clone())),
        'O' => number(least(hundredths_of_load)),
        'p' => number(partition.priority_tier.into()),
        'P' | 'R' if before == '#' => number(row.position as u64),
        'P' | 'R' => Key::Text(partition.name.clone()),
        'r' => number(site::has_flag(partition, PartitionFlag::RootOnly).into()),
        's' => number((partition.max_nodes.value()).map_or(u64::MAX, |most| {
            u64::from(most) + u64::from(partition.min_nodes)
        })),
        'S' => number(partition.priority_job_factor.into()),
        't' | 'T' => number(row.nodes.first().map_or(0, |node| states::rank(node))),
        // sinfo sorts by UID, of which only root's is known.
        'u' | 'U' => match reason_user(row) {
            Some("root") => number(0),
            Some(name) => Key::Text(name.to_owned()),
            None => Key::Nothing,
        },
        'w' => number(least(|node| node.weight.into())),
        'X' => number(layout[0]),
        'Y' => number(layout[1]),
        'Z' => number(layout[2]),
        'z' => Key::Numbers(layout),
        _ => return None,
    })
}

fn oversubscribe_rank(setting: &str) -> u64 {
    let (kind, jobs) = setting.split_once(':').unwrap_or((setting, "1"));
    let jobs = u64::from(jobs.parse::<u16>().unwrap_or(1));
    match kind {
        "EXCLUSIVE" => 0,
        "FORCE" => (1 << 16) + jobs,
        _ => jobs,
    }
}

impl Ord for Host {
    fn cmp(&self, other: &Self) -> Ordering {
        Hostlist::compare(&self.0, &other.0)
    }
}

impl PartialOrd for Host {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
