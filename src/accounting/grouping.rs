//! Turns trees of usage into one flat table.

use std::collections::BTreeMap;

use crate::model::{Tres, Usage, UsageGroup, UsageGrouping, UsageRow};

/// The rows of these trees, each of which comes with the labels that all its usage has.
pub(super) fn flatten(trees: Vec<(UsageGroup, Usage)>, by: &[UsageGrouping]) -> Vec<UsageGroup> {
    let [by_account, by_user] =
        [UsageGrouping::Account, UsageGrouping::User].map(|grouping| by.contains(&grouping));
    let mut groups = BTreeMap::<Vec<Vec<String>>, UsageGroup>::new();
    for (labels, usage) in trees {
        let rows = if by_account && !by_user {
            of_accounts(usage.rows)
        } else {
            without_overlap(usage.rows)
        };
        // The accounts on the way down to the present row. Sorting by it keeps the tree's order.
        let mut path = Vec::new();
        for row in rows {
            path.truncate(row.depth);
            path.push(row.account.clone());
            let group = UsageGroup {
                account: Some(row.account).filter(|name| by_account && !name.is_empty()),
                user: row.user.filter(|_| by_user),
                depth: row.depth,
                ..labels.clone()
            };
            let key = by.iter().map(|&grouping| match grouping {
                UsageGrouping::Account => path.clone(),
                _ => Vec::from_iter(group.label(grouping).map(str::to_owned)),
            });
            let group = groups.entry(key.collect()).or_insert(group);
            group.tres_seconds.add_all(row.tres_seconds.iter());
        }
    }
    groups.into_values().collect()
}

/// The accounts' rows. Where one is hidden or was not asked for, its users' rows stand for it.
fn of_accounts(mut rows: Vec<UsageRow>) -> Vec<UsageRow> {
    rows.dedup_by(|row, earlier| earlier.user.is_none() && earlier.account == row.account);
    rows
}

/// The users' rows, and what each account has beyond those below it, such as an idle reservation.
fn without_overlap(mut rows: Vec<UsageRow>) -> Vec<UsageRow> {
    // The indices of the rows on the way down to the present one.
    let mut path: Vec<usize> = Vec::new();
    for index in 0..rows.len() {
        path.truncate(rows[index].depth);
        if let Some(&parent) = path.last() {
            rows[parent].tres_seconds = less(&rows[parent].tres_seconds, &rows[index].tres_seconds);
        }
        path.push(index);
        rows[index].depth = 0;
    }
    rows.retain(|row| !row.tres_seconds.is_empty());
    rows
}

fn less(whole: &Tres, part: &Tres) -> Tres {
    let less_part =
        |(name, count): (_, u64)| (name, count.saturating_sub(part.get(name).unwrap_or(0)));
    let mut rest = Tres::default();
    rest.add_all(whole.iter().map(less_part));
    rest
}
