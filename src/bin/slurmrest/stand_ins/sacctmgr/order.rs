//! The tree of associations: the order in which sacctmgr lists it, and how it indents it.

use std::collections::HashMap;

use slurmrest::model::Association;

/// The path of an association: `/science/physics/0-ada/gpu/`.
pub fn lineage(row: &Association) -> Option<String> {
    let accounts = row.ancestors.as_ref()?.iter().chain([&row.account]);
    let accounts = accounts.skip(1).cloned();
    let user = row.user.iter().map(|user| format!("0-{user}"));
    let parts = accounts.chain(user).chain(row.partition.clone());
    Some(parts.fold("/".to_owned(), |path, part| path + &part + "/"))
}

/// Follows `parent` where the server does not name the accounts above a row.
pub fn fill_ancestors(rows: &mut [Association]) {
    let paths = paths(rows);
    let names = |path: &Vec<usize>| Vec::from_iter(path.iter().map(|&at| rows[at].account.clone()));
    let names = Vec::from_iter(paths.iter().map(names));
    for (row, mut above) in rows.iter_mut().zip(names) {
        above.retain(|account| *account != row.account);
        row.ancestors.get_or_insert(above);
    }
}

/// By cluster and lineage. Without lineages, each row is followed by its users and then by its
/// sub-accounts.
pub fn sorted(mut rows: Vec<Association>) -> Vec<Association> {
    if rows.iter().all(|row| row.ancestors.is_some()) {
        rows.sort_by_cached_key(|row| (row.cluster.clone(), lineage(row)));
        return rows;
    }
    let place = |&at: &usize| {
        let row = &rows[at];
        let account = row.parent.as_ref().and(Some(&row.account));
        let name = row.user.as_ref().or(account);
        (row.user.is_none(), name.unwrap_or(&row.cluster), at)
    };
    let mut paths = paths(&rows);
    paths.sort_by(|one, other| one.iter().map(place).cmp(other.iter().map(place)));
    let positions = paths.iter().filter_map(|path| path.last());
    positions.map(|&at| rows[at].clone()).collect()
}

/// How many of the listed rows are above each.
pub fn depths(rows: &[Association]) -> Vec<usize> {
    paths(rows).iter().map(|path| path.len() - 1).collect()
}

/// For each row, the positions of the rows above it without a gap, from the top, and then its own.
pub fn paths(rows: &[Association]) -> Vec<Vec<usize>> {
    // Each account's own row, by its cluster and name.
    let of_accounts = (0..).zip(rows).filter(|(_, row)| row.user.is_none());
    let positions = of_accounts.map(|(at, row)| ((&*row.cluster, &*row.account), at));
    let positions = HashMap::<_, usize>::from_iter(positions);
    let above = |&at: &usize| {
        let row = &rows[at];
        let account = match row.user {
            Some(_) => &row.account,
            None => row.parent.as_ref()?,
        };
        positions.get(&(&*row.cluster, &**account)).copied()
    };
    let path = |at: usize| {
        // The bound ends a cycle in a damaged database.
        let upwards = std::iter::successors(Some(at), above).take(positions.len() + 1);
        let mut path = Vec::from_iter(upwards);
        path.reverse();
        path
    };
    (0..rows.len()).map(path).collect()
}
