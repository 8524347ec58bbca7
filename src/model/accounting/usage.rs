use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use crate::model::{Timestamp, Tres};

/// Who was allocated how much in a period: `sreport cluster AccountUtilizationByUser`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// The start of the period that was asked for.
    pub since: Timestamp,
    /// Its end.
    pub until: Timestamp,
    /// Where the figures come from.
    pub source: UsageSource,
    /// The accounts and users that used anything, each account followed by what is below it.
    pub rows: Vec<UsageRow>,
}

/// Where the figures of a [`Usage`] come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UsageSource {
    /// slurmdbd's hourly sums, which `sreport` reads. As there, the period is widened to whole
    /// hours or, before Slurm 25.05, moved to the nearest ones. The present hour is not counted yet.
    #[default]
    Rollups,
    /// Job records, clipped to the period. They lack idle reservations, purged jobs and jobs that
    /// are hidden from this user.
    Jobs,
}

/// The usage of an account with all that is below it, or of one user in an account.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UsageRow {
    /// The account. It is empty for jobs that had none.
    pub account: String,
    /// The user, or `None` on the account's own row.
    pub user: Option<String>,
    /// How many rows are above this one in the tree.
    pub depth: usize,
    /// Each resource times the seconds for which it was allocated. `mem` counts mebibytes.
    pub tres_seconds: Tres,
}

/// The usage of one user, over all accounts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UserUsage {
    /// The user.
    pub user: String,
    /// The accounts that were charged.
    pub accounts: Vec<String>,
    /// Each resource times the seconds for which it was allocated. `mem` counts mebibytes.
    pub tres_seconds: Tres,
}

impl Usage {
    /// Only this account's row and what is below it. There are no rows if it used nothing.
    pub fn of_account(mut self, name: &str) -> Self {
        let is_it = |row: &UsageRow| row.account.eq_ignore_ascii_case(name);
        let start = self.rows.iter().position(is_it).unwrap_or(self.rows.len());
        let mut rows = self.rows.split_off(start);
        let top = rows.first().map_or(0, |row| row.depth);
        let is_inside = |row: &&UsageRow| row.depth > top || is_it(row);
        rows.truncate(rows.iter().take_while(is_inside).count());
        rows.iter_mut()
            .for_each(|row| row.depth = row.depth.saturating_sub(top));
        Self { rows, ..self }
    }

    /// Only this user's rows, one for each account that was charged.
    pub fn of_user(mut self, name: &str) -> Self {
        let is_it = |user: &String| user.eq_ignore_ascii_case(name);
        self.rows.retain(|row| row.user.as_ref().is_some_and(is_it));
        self.rows.iter_mut().for_each(|row| row.depth = 0);
        self
    }

    /// All the rows together, with nothing counted twice.
    pub fn total(&self) -> Tres {
        let mut total = Tres::default();
        for row in self.rows.iter().filter(|row| row.depth == 0) {
            total.add_all(row.tres_seconds.iter());
        }
        total
    }

    /// The users, from the one who had most of a resource such as `cpu` or `gres/gpu`:
    /// `sreport user TopUsage Group`.
    pub fn top_users(&self, tres: &str) -> Vec<UserUsage> {
        let mut users = BTreeMap::<&str, UserUsage>::new();
        for row in &self.rows {
            let Some(name) = &row.user else { continue };
            let user = users.entry(name).or_default();
            user.user.clone_from(name);
            user.accounts.push(row.account.clone());
            user.tres_seconds.add_all(row.tres_seconds.iter());
        }
        let mut users: Vec<_> = users.into_values().collect();
        users.sort_by_key(|user| Reverse(user.tres_seconds.get(tres)));
        users
    }
}

impl Tres {
    /// Adds to the counts. A count of zero adds no entry.
    pub(crate) fn add_all<N: AsRef<str>>(&mut self, counts: impl IntoIterator<Item = (N, u64)>) {
        for (name, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
            let name = name.as_ref();
            self.insert(name, self.get(name).unwrap_or(0).saturating_add(count));
        }
    }
}
