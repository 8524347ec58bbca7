//! The accounts of a cluster as a tree.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::subtree::Place;
use crate::model::{Account, Association, AssociationLimits, Coordinator, Tres};

/// An account or a user in the account tree: a line of `sacctmgr show association tree`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TreeRow {
    /// How many rows are above this one in the tree.
    pub depth: usize,
    /// The row itself, whose QOS and `max_` limits include what it inherits.
    #[serde(flatten)]
    pub association: Association,
    /// The tightest `grp_` limits of the accounts above. They bind this row too, together with all
    /// else below those accounts. The other fields are not set.
    pub limits_above: AssociationLimits,
    /// Whether the site hides an account above this row (`PrivateData=users`), whose limits
    /// [`limits_above`](Self::limits_above) then lacks.
    pub has_hidden_accounts_above: bool,
    /// On an account's row: its coordinators, including those of the accounts above. `None` if the site
    /// hides accounts from this user (`PrivateData=accounts`).
    pub coordinators: Option<Vec<Coordinator>>,
}

impl TreeRow {
    pub(super) fn place(&self) -> Place<'_> {
        let Association { account, user, .. } = &self.association;
        (self.depth, account, user.as_deref())
    }
}

/// What an account hands to those below it.
#[derive(Clone, Default)]
struct Inherited {
    limits: AssociationLimits,
    coordinators: Vec<Coordinator>,
    is_partly_hidden: bool,
}

pub(super) fn arrange(
    associations: Vec<Association>,
    accounts: Option<&[Account]>,
) -> Vec<TreeRow> {
    let mut parents = Parents::new();
    let mut members = HashMap::<String, Vec<Association>>::new();
    for row in associations {
        let parent = parents.entry(row.account.clone()).or_default();
        if row.user.is_none() {
            parent.clone_from(&row.parent);
        }
        members.entry(row.account.clone()).or_default().push(row);
    }
    let listed = accounts.into_iter().flatten();
    let by_name: HashMap<&str, &Account> =
        listed.map(|account| (&*account.name, account)).collect();

    let mut tree = Vec::new();
    // An entry for each account on the way down.
    let mut path: Vec<Inherited> = Vec::new();
    for (name, depth) in in_tree_order(&parents) {
        path.truncate(depth);
        let mut inherited = path.last().cloned().unwrap_or_default();
        inherited.coordinators = coordinators(by_name.get(name).copied(), inherited.coordinators);
        let mut rows = members.remove(name).unwrap_or_default();
        rows.sort_by(|a, b| (&a.user, &a.partition).cmp(&(&b.user, &b.partition)));
        let has_own_row = rows.first().is_some_and(|row| row.user.is_none());
        inherited.is_partly_hidden |= !has_own_row || depth == 0 && name != "root";
        for association in rows {
            let mut row = TreeRow {
                depth: depth + usize::from(has_own_row && association.user.is_some()),
                limits_above: inherited.limits.clone(),
                has_hidden_accounts_above: inherited.is_partly_hidden,
                coordinators: accounts.map(|_| Vec::new()),
                association,
            };
            if row.association.user.is_none() {
                row.coordinators = accounts.map(|_| inherited.coordinators.clone());
                tighten(&mut inherited.limits, &row.association.limits);
            }
            tree.push(row);
        }
        path.push(inherited);
    }
    tree
}

/// Older releases list only those named for the account itself.
fn coordinators(account: Option<&Account>, inherited: Vec<Coordinator>) -> Vec<Coordinator> {
    let mut all = account.map_or_else(Vec::new, |account| account.coordinators.clone());
    for Coordinator { user, .. } in inherited {
        if all.iter().all(|listed| listed.user != user) {
            let direct = false;
            all.push(Coordinator { user, direct });
        }
    }
    all.sort_by(|a, b| a.user.cmp(&b.user));
    all
}

fn tighten(limits: &mut AssociationLimits, by: &AssociationLimits) {
    let tighten_each = |limits: &mut Tres, by: &Tres| {
        for (name, count) in by.iter() {
            limits.insert(name, limits.get(name).unwrap_or(count).min(count));
        }
    };
    limits.grp_jobs = limits.grp_jobs.min(by.grp_jobs);
    limits.grp_jobs_accrue = limits.grp_jobs_accrue.min(by.grp_jobs_accrue);
    limits.grp_submit_jobs = limits.grp_submit_jobs.min(by.grp_submit_jobs);
    limits.grp_wall = limits.grp_wall.min(by.grp_wall);
    tighten_each(&mut limits.grp_tres, &by.grp_tres);
    tighten_each(&mut limits.grp_tres_mins, &by.grp_tres_mins);
    tighten_each(&mut limits.grp_tres_run_mins, &by.grp_tres_run_mins);
}

/// Each account's parent.
pub(super) type Parents = BTreeMap<String, Option<String>>;

/// Every account once, with its depth, before those below it and with siblings in order of name.
pub(super) fn in_tree_order(parents: &Parents) -> Vec<(&str, usize)> {
    let mut children = HashMap::<Option<&str>, Vec<&str>>::new();
    for (name, parent) in parents {
        let parent = parent.as_deref().filter(|&name| parents.contains_key(name));
        children.entry(parent).or_default().push(name);
    }
    // Accounts that are each other's parents are below no root, so every account is tried as one.
    let roots = children.remove(&None).unwrap_or_default();
    let starts = roots.into_iter().chain(parents.keys().map(String::as_str));
    let mut to_visit: Vec<_> = starts.rev().map(|name| (name, 0)).collect();
    let (mut order, mut visited) = (Vec::new(), HashSet::new());
    while let Some((name, depth)) = to_visit.pop() {
        if visited.insert(name) {
            order.push((name, depth));
            let below = children.remove(&Some(name)).unwrap_or_default();
            to_visit.extend(below.into_iter().rev().map(|name| (name, depth + 1)));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orphans_and_cycles_are_listed_once() {
        let links = [
            ("b", "root"),
            ("a", "b"),
            ("o", "gone"),
            ("x", "y"),
            ("y", "x"),
        ];
        let mut parents: Parents = (links.iter())
            .map(|&(name, parent)| (name.into(), Some(parent.into())))
            .collect();
        parents.insert("root".into(), None);
        assert_eq!(
            in_tree_order(&parents),
            [
                ("o", 0),
                ("root", 0),
                ("b", 1),
                ("a", 2),
                ("x", 0),
                ("y", 1)
            ]
        );
    }
}
