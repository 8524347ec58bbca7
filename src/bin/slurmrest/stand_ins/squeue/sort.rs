//! The order of squeue's lines: `--sort`.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use slurmrest::model::{Hostlist, Job, JobId, JobState, Limit, Timestamp};

use super::{fields::time_left, rows::Row, spelling};

/// By partition, then state, then falling priority.
pub const DEFAULT: &str = "P,t,-p";
/// The letters that Slurm takes, but does not sort by.
const IGNORED: &str = "bcfhnO";

/// What a line is sorted by: first a text, then numbers.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key(String, [i64; 3]);

type KeyOf = fn(&Row, Timestamp) -> Key;

#[rustfmt::skip]
const KEYS: &[(&str, KeyOf)] = &[
    ("cluster", |row, _| text(row.job.details.cluster.as_deref())),
    ("B", |row, _| text(row.job.batch_host.as_deref())),
    ("C", |row, _| number(row.job.cpus)),
    ("D", |row, _| number(row.job.node_count)),
    ("d", |row, _| number(row.job.details.tmp_disk.unwrap_or_default().mib())),
    ("e", |row, _| number(spelling::end(&row.job).map_or(0, |end| or_last(end.value().map(Timestamp::unix))))),
    ("G", |row, _| number(row.job.group_id.unwrap_or(0))),
    ("g", |row, _| text(&*spelling::group(&row.job))),
    ("H", |row, _| number(or_last(row.job.details.sockets_per_node))),
    ("I", |row, _| number(or_last(row.job.details.cores_per_socket))),
    ("i", |row, _| id(&row.job)),
    ("J", |row, _| number(or_last(row.job.details.threads_per_core))),
    ("j", |row, _| text(&*row.job.name)),
    ("L", |row, now| number(or_last(time_left(&row.job, now)))),
    ("l", |row, _| number(or_last(row.job.time_limit.and_then(Limit::value).map(|limit| limit.as_secs())))),
    ("M", |row, now| number(row.job.run_time(now).as_secs())),
    ("m", |row, _| number(spelling::memory(&row.job).unwrap_or_default().mib())),
    ("N", |row, _| first_node(&row.job)),
    ("P", |row, _| text(&*row.job.partition)),
    ("p", |row, _| priority(row)),
    ("Q", |row, _| priority(row)),
    ("S", |row, now| start(&row.job, now)),
    ("T", |row, _| text(spelling::state(&row.job))),
    ("t", |row, _| text(spelling::short_state(&row.job))),
    ("U", |row, _| number(row.job.user_id.unwrap_or(0))),
    ("u", |row, _| text(&*spelling::user(&row.job))),
    ("V", |row, _| number(row.job.submit_time.map_or(0, Timestamp::unix))),
    ("v", |row, _| text(row.job.reservation.as_deref())),
    ("z", |row, _| numbers(spelling::layout(&row.job).map(or_last))),
];

/// The keys, the weightiest first, and whether each is reversed.
pub struct Order(Vec<(&'static (&'static str, KeyOf), bool)>);

impl Order {
    pub fn parse(mut list: &str) -> Result<Self> {
        let (mut keys, mut is_reversed) = (Vec::new(), false);
        while let Some(letter) = list.chars().next() {
            let key = KEYS.iter().find(|(name, _)| match name.len() {
                1 => list.starts_with(name),
                length => (list.get(..length)).is_some_and(|own| own.eq_ignore_ascii_case(name)),
            });
            match key {
                Some(key) => keys.push((key, is_reversed)),
                None if ",+-".contains(letter) || IGNORED.contains(letter) => {}
                None => bail!("Invalid sort specification: {letter}"),
            }
            is_reversed = letter == '-';
            list = &list[key.map_or(1, |(name, _)| name.len())..];
        }
        Ok(Self(keys))
    }

    /// Lines that tie come latest start first.
    pub fn sort(&self, rows: &mut Vec<Row>, now: Timestamp) {
        let has_start = |job: &Job| spelling::start(job).is_some();
        let as_planned: KeyOf = |row, _| start(&row.job, Timestamp::default());
        sort_those(rows, has_start, as_planned, true, now);
        for &(&(name, key), is_reversed) in self.0.iter().rev() {
            let has_key = |job: &Job| match name {
                "S" => has_start(job),
                "N" => is_reversed || job.nodes.is_some(),
                _ => true,
            };
            sort_those(rows, has_key, key, is_reversed, now);
        }
    }
}

/// The lines without the key come last, and Slurm's comparison reverses their order.
fn sort_those(
    rows: &mut Vec<Row>,
    has_key: impl Fn(&Job) -> bool,
    key: KeyOf,
    is_reversed: bool,
    now: Timestamp,
) {
    let others = Vec::from_iter(rows.extract_if(.., |row| !has_key(&row.job)));
    if is_reversed {
        rows.sort_by_cached_key(|row| Reverse(key(row, now)));
    } else {
        rows.sort_by_cached_key(|row| key(row, now));
    }
    rows.extend(others.into_iter().rev());
}

fn text<'a>(text: impl Into<Option<&'a str>>) -> Key {
    Key(text.into().unwrap_or_default().to_owned(), [0; 3])
}

fn number(number: impl TryInto<i64>) -> Key {
    numbers([or_last(Some(number)), 0, 0])
}

fn numbers(numbers: [i64; 3]) -> Key {
    Key(String::new(), numbers)
}

/// What is not set comes after every number.
fn or_last(number: Option<impl TryInto<i64>>) -> i64 {
    (number.and_then(|number| number.try_into().ok())).unwrap_or(i64::MAX)
}

fn id(job: &Job) -> Key {
    let part = match job.id {
        JobId::Task { index: part, .. } | JobId::Component { offset: part, .. } => Some(part),
        JobId::Plain(_) => None,
    };
    numbers([job.id.base().into(), or_last(part), 0])
}

fn priority(row: &Row) -> Key {
    let tier = row.in_partition.map_or(0, |(tier, _)| tier);
    numbers([tier.into(), row.job.priority.unwrap_or(0).into(), 0])
}

/// A pending job cannot start before `now`.
fn start(job: &Job, now: Timestamp) -> Key {
    let start = spelling::start(job).unwrap_or_default();
    let is_pending = job.state == JobState::Pending;
    number(if is_pending { start.max(now) } else { start }.unix())
}

/// By the name's text and then its number. A job without nodes comes last.
fn first_node(job: &Job) -> Key {
    let nodes = spelling::nodes(&job.nodes).parse::<Hostlist>().ok();
    let Some(name) = nodes.and_then(|nodes| nodes.iter().next()) else {
        return text(&*char::MAX.to_string());
    };
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number = name[stem.len()..].parse().unwrap_or(-1);
    Key(stem.to_owned(), [number, 0, 0])
}
