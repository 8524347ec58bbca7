//! `sshare` under Fair Tree, from all usage so far and with no decay.

use std::collections::{BTreeMap, HashMap};

use crate::{
    dialect::associations::PARENT_FAIRSHARE,
    mock::{
        call::Call,
        reply::{Outcome, Reply},
        site::{Key, State},
        wire::{Number, Row, Wire, row},
    },
    model::{Association, Fairshare, Timestamp, Tres},
};

/// An association, with its fractions of the shares and usage of all that have its parent.
#[derive(Clone)]
struct Sibling<'a> {
    key: &'a Key,
    row: &'a Association,
    usage: u64,
    share_fraction: f64,
    usage_fraction: f64,
}

struct Tree<'a> {
    children: HashMap<&'a str, Vec<Sibling<'a>>>,
}

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let usage = state.usage_between(Timestamp::default(), state.now());
    let reserved = state.reserved_by_running_jobs();
    let tree = Tree::new(state, &usage);
    let mut ranked = Vec::new();
    tree.walk("", true, &mut ranked);
    let users = ranked.iter().rev().filter(|one| one.row.user.is_some());
    let ranks: BTreeMap<&Key, u32> = users.map(|user| user.key).zip(1..).collect();
    let mut listed = Vec::new();
    tree.walk("", false, &mut listed);
    let total = listed.first().map_or(0, |root| root.usage);
    let rows = listed.iter().map(|sibling| {
        let factor = ranks
            .get(sibling.key)
            .map_or(0.0, |&rank| f64::from(rank) / ranks.len() as f64);
        let (used, held) = (usage.get(sibling.key), reserved.get(sibling.key));
        let tres = tres(sibling.row, used, held, wire);
        encode(sibling, factor, fraction(sibling.usage, total), wire).and(tres)
    });
    let rows = rows.filter(|_| state.has_accounting);
    let mut reply = Reply::list("shares.shares", rows);
    reply.body.put("shares.total_shares", 0.into());
    reply.defect = Some(("\"level\":null", "\"level\":Infinity"));
    Ok(reply)
}

impl<'a> Tree<'a> {
    fn new(state: &'a State, usage: &BTreeMap<Key, Tres>) -> Self {
        let mut children = HashMap::<&str, Vec<Sibling<'_>>>::new();
        for (key, row) in &state.database.rows {
            let billing = usage.get(key).and_then(|used| used.get("billing"));
            children.entry(parent(row)).or_default().push(Sibling {
                key,
                row,
                usage: billing.unwrap_or(0),
                share_fraction: 0.0,
                usage_fraction: 0.0,
            });
        }
        for siblings in children.values_mut() {
            let all_shares = siblings.iter().map(Sibling::shares).sum();
            let usages = siblings.iter().map(|sibling| sibling.usage);
            let all_usage = usages.fold(0, u64::saturating_add);
            for sibling in siblings.iter_mut() {
                sibling.share_fraction = fraction(sibling.shares(), all_shares);
                sibling.usage_fraction = fraction(sibling.usage, all_usage);
            }
            siblings.sort_by_key(|sibling| sibling.row.user.is_none());
        }
        Self { children }
    }

    /// Lists all below an account, depth first: by name, or the highest level first.
    fn walk(&self, account: &str, by_level: bool, list: &mut Vec<Sibling<'a>>) {
        let mut siblings = self.children.get(account).cloned().unwrap_or_default();
        if by_level {
            siblings.sort_by(|a, b| b.level().total_cmp(&a.level()));
        }
        for sibling in siblings {
            let row = sibling.row;
            list.push(sibling);
            if row.user.is_none() {
                self.walk(&row.account, by_level, list);
            }
        }
    }
}

impl Sibling<'_> {
    fn shares(&self) -> u64 {
        match self.row.fairshare {
            Fairshare::Shares(shares) => shares.into(),
            Fairshare::Parent => 0,
        }
    }

    fn level(&self) -> f64 {
        if self.usage == 0 {
            f64::INFINITY
        } else {
            self.share_fraction / self.usage_fraction
        }
    }
}

fn parent(row: &Association) -> &str {
    match row.user {
        Some(_) => &row.account,
        None => row.parent.as_deref().unwrap_or_default(),
    }
}

fn fraction(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn encode(sibling: &Sibling<'_>, factor: f64, of_all_usage: f64, wire: &Wire) -> Row {
    let row = sibling.row;
    let is_root = parent(row).is_empty();
    let shares = match row.fairshare {
        Fairshare::Shares(shares) => shares,
        Fairshare::Parent => PARENT_FAIRSHARE,
    };
    // Up to 24.11 infinity reaches the JSON as it is, and from 25.05 as the largest 64-bit number.
    let level = if wire.since(25, 5) {
        sibling.level().min(u64::MAX as f64)
    } else {
        sibling.level()
    };

    row! { wire;
        "id" => row.id.unwrap_or(0);
        "cluster" => row.cluster;
        "type" => [if row.user.is_some() { "USER" } else { "ASSOCIATION" }];
        "name" => row.user.as_ref().unwrap_or(&row.account);
        "parent" => parent(row);
        "partition" => row.partition;
        "shares" => (!is_root).then_some(shares);
        "shares_normalized" => Number::Real(sibling.share_fraction);
        "usage" => sibling.usage;
        "usage_normalized" => Number::Real(if is_root { f64::NAN } else { of_all_usage });
        [..42] "effective_usage" => sibling.usage_fraction;
        [42..] "effective_usage" => Number::Real(sibling.usage_fraction);
        [..42] "fairshare.factor" => factor;
        [42..] "fairshare.factor" => Number::Real(factor);
        [..42] "fairshare.level" => if is_root { f64::from(u32::MAX - 1) } else { level };
        [42..] "fairshare.level" => Number::Real(if is_root { f64::NAN } else { level });
    }
}

fn tres(row: &Association, used: Option<&Tres>, reserved: Option<&Tres>, wire: &Wire) -> Row {
    let each = |value: &dyn Fn(&str) -> Row| {
        let entries = wire
            .tres
            .iter()
            .map(|(name, _)| row! { wire; "name" => name; }.and(value(name)));
        Vec::from_iter(entries)
    };
    let seconds = |of: Option<&Tres>, name: &str| of.and_then(|tres| tres.get(name)).unwrap_or(0);
    let limit =
        |name: &str| (row.limits.grp_tres_mins.get(name)).map_or(Number::Infinite, Number::Whole);
    row! { wire;
        "tres.usage" => each(&|name| row! { wire; "value" => seconds(used, name) as f64; });
        "tres.run_seconds" => each(&|name| row! { wire; "value" => Some(seconds(reserved, name)); });
        "tres.group_minutes" => each(&|name| row! { wire; "value" => limit(name); });
    }
}
