//! The fields of sshare.

use slurmrest::model::{Fairshare, Limit, Share, Tres};

use super::{
    super::format::{Cell, Field, commas},
    report,
};

pub struct Line<'a> {
    pub share: &'a Share,
    pub depth: usize,
    pub cluster: &'a str,
    pub is_fair_tree: bool,
}

type Value = fn(&Line) -> Cell;

/// A shortened name means the first that it fits.
#[rustfmt::skip]
pub static FIELDS: &[Field<Value>] = &[
    field("Account", -20, |line| format!("{}{}", " ".repeat(line.depth), line.share.account).into()),
    field("Cluster", 10, |line| line.cluster.into()),
    field("EffectvUsage", 13, |line| line.share.effective_usage.into()),
    field("FairShare", 10, factor),
    field("GrpTRESMins", 30, |line| minutes(line, &line.share.tres_minutes_limit, None)),
    field("GrpTRESRaw", 30, |line| minutes(line, &line.share.tres_minutes_used, Some(0))),
    field("ID", 6, |line| line.share.id.into()),
    field("LevelFS", 10, level),
    // The root has no shares. Under Fair Tree it is due nothing, and otherwise all.
    field("NormShares", 11, |line| line.share.normalized_shares.unwrap_or(f64::from(!line.is_fair_tree)).into()),
    field("NormUsage", 11, |line| line.share.normalized_usage.into()),
    field("Partition", 12, |line| line.share.partition.as_ref().into()),
    field("RawShares", 10, shares),
    field("RawUsage", 11, |line| line.share.usage.into()),
    field("TRESRunMins", 30, |line| minutes(line, &line.share.tres_minutes_running, Some(0))),
    field("User", 10, |line| line.share.user.as_ref().into()),
];

const fn field(name: &'static str, width: i32, value: Value) -> Field<Value> {
    Field::new(name, name, value).width(width)
}

fn shares(line: &Line) -> Cell {
    match line.share.shares {
        Some(Fairshare::Shares(shares)) => shares.into(),
        Some(_) => "parent".into(),
        None => Cell::default(),
    }
}

fn factor(line: &Line) -> Cell {
    match (line.share.factor, &line.share.user) {
        // The controller has not ranked anyone yet.
        (None, Some(_)) if line.is_fair_tree => 0.0.into(),
        (None, Some(_)) => {
            report::not_given("FairShare without Fair Tree before Slurm 25.11");
            Cell::default()
        }
        (factor, _) => factor.into(),
    }
}

fn level(line: &Line) -> Cell {
    let has_shares = matches!(line.share.shares, Some(Fairshare::Shares(_)));
    match line.share.level {
        Some(Limit::At(level)) => level.into(),
        Some(_) => f64::INFINITY.into(),
        None => has_shares.then_some(0.0).into(),
    }
}

/// The tracked resources in the controller's order. Without a default, only those with a count.
fn minutes(line: &Line, counts: &Tres, default: Option<u64>) -> Cell {
    let entry = |name: &String| Some(format!("{name}={}", counts.get(name).or(default)?));
    commas(line.share.tracked_resources.iter().filter_map(entry)).into()
}
