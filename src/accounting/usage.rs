//! Who used the cluster in a period.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    ops::Range,
};

use futures_util::{TryStreamExt, future::BoxFuture};

use super::{
    history::require_order,
    tree::{Parents, in_tree_order},
};
use crate::{
    Client, Result,
    dialect::accounting::{self as dialect, Rollup},
    model::{HistoryFilter, JobRecord, JobState, Timestamp, Tres, Usage, UsageRow, UsageSource},
};

/// A request for usage, which is sent when it is awaited. See [`Client::usage`].
#[must_use = "a request does nothing until it is awaited"]
pub struct UsageRequest {
    client: Client,
    period: Range<Timestamp>,
    avoids_rollups: bool,
    on_progress: Box<dyn FnMut(f64) + Send>,
}

impl Client {
    /// What each account and user was allocated: `sreport cluster AccountUtilizationByUser`.
    ///
    /// The figures are slurmdbd's roll-ups where the server sends them, and otherwise job records.
    /// [`Usage::source`] says which.
    ///
    /// ```no_run
    /// # use slurmrest::model::Timestamp;
    /// # async fn run(slurm: slurmrest::Client, first: Timestamp) -> slurmrest::Result<()> {
    /// let usage = slurm.usage(first..Timestamp::now()).await?;
    /// for top in usage.top_users("gres/gpu").iter().take(10) {
    ///     println!("{}: {} GPU-hours", top.user, top.tres_seconds.gpus().unwrap_or(0) / 3600);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the period ends before it starts.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) at a site without accounting, and
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while slurmdbd is down.
    #[doc(alias = "sreport")]
    pub fn usage(&self, period: Range<Timestamp>) -> UsageRequest {
        UsageRequest {
            client: self.clone(),
            period,
            avoids_rollups: false,
            on_progress: Box::new(drop),
        }
    }
}

impl UsageRequest {
    /// Adds up job records on every release. That costs more, but is exact to the second and
    /// includes the present hour.
    pub fn counting_jobs(mut self) -> Self {
        self.avoids_rollups = true;
        self
    }

    /// Reports how much of the period is done, from 0 to 1, while job records are added up.
    pub fn on_progress(mut self, report: impl FnMut(f64) + Send + 'static) -> Self {
        self.on_progress = Box::new(report);
        self
    }

    async fn send(self) -> Result<Usage> {
        let Range { start, end } = self.period;
        require_order(start, Some(end))?;
        let uses_rollups = !self.avoids_rollups && self.client.has_association_switches().await?;
        let (source, totals) = if uses_rollups {
            (UsageSource::Rollups, self.read_rollups().await?)
        } else {
            (UsageSource::Jobs, self.count_jobs().await?)
        };
        Ok(Usage {
            since: start,
            until: end,
            source,
            rows: totals.into_rows(),
        })
    }

    async fn read_rollups(self) -> Result<Totals> {
        let cluster = self.client.cluster_name().await?;
        let mut totals = Totals::default();
        for part in dialect::split_for_daily_sums(self.period, Timestamp::now()) {
            let call = |server: &_| dialect::rollups(server, &cluster, &part);
            totals.add_rollups(self.client.call(call).await?);
        }
        Ok(totals)
    }

    async fn count_jobs(self) -> Result<Totals> {
        let mut totals = Totals::default();
        for row in self.client.associations().await? {
            if row.user.is_none() {
                totals.parents.insert(row.account, row.parent);
            }
        }
        let filter = HistoryFilter::default()
            .since(self.period.start)
            .until(self.period.end)
            .state(JobState::Running)
            .state(JobState::Suspended);
        let mut history = self.client.history(filter).on_progress(self.on_progress);
        while let Some(record) = history.try_next().await? {
            let used = allocated_in(&self.period, &record, Timestamp::now());
            totals.charge(record.account.unwrap_or_default(), record.user, &used);
        }
        Ok(totals)
    }
}

impl IntoFuture for UsageRequest {
    type Output = Result<Usage>;
    type IntoFuture = BoxFuture<'static, Result<Usage>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.send())
    }
}

impl fmt::Debug for UsageRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UsageRequest")
            .field("period", &self.period)
            .finish_non_exhaustive()
    }
}

/// Resource-seconds by account and user, where an account's own entry covers all below it.
#[derive(Default)]
struct Totals {
    parents: Parents,
    accounts: BTreeMap<String, BTreeMap<Option<String>, Tres>>,
}

impl Totals {
    fn add_rollups(&mut self, rollups: Vec<Rollup>) {
        // A user's row for all partitions already includes their rows for single ones.
        let general: HashSet<_> = (rollups.iter())
            .filter(|row| row.partition.is_none())
            .map(|row| (&row.account, &row.user))
            .collect();
        for row in &rollups {
            let parent = self.parents.entry(row.account.clone()).or_default();
            if row.user.is_none() {
                parent.clone_from(&row.parent);
            }
            if row.partition.is_none() || !general.contains(&(&row.account, &row.user)) {
                let entry = self.entry(row.account.clone(), row.user.clone());
                entry.add_all(row.tres_seconds.iter());
            }
        }
    }

    fn charge(&mut self, account: String, user: Option<String>, used: &Tres) {
        if user.is_some() {
            self.entry(account.clone(), user).add_all(used.iter());
        }
        // A deleted account was somewhere below the root.
        let root = || self.parents.contains_key("root").then(|| "root".to_owned());
        let parent = self.parents.get(&account).cloned().unwrap_or_else(root);
        self.parents.insert(account.clone(), parent);
        let mut ancestors = vec![account];
        while let Some(Some(parent)) = ancestors.last().and_then(|name| self.parents.get(name))
            && !ancestors.contains(parent)
        {
            ancestors.push(parent.clone());
        }
        for account in ancestors {
            self.entry(account, None).add_all(used.iter());
        }
    }

    fn entry(&mut self, account: String, user: Option<String>) -> &mut Tres {
        let users = self.accounts.entry(account).or_default();
        users.entry(user).or_default()
    }

    fn into_rows(mut self) -> Vec<UsageRow> {
        let mut rows = Vec::new();
        for (account, depth) in in_tree_order(&self.parents) {
            let users = self.accounts.remove(account).unwrap_or_default();
            let has_own_row = users.contains_key(&None);
            for (user, mut tres_seconds) in users {
                // It is counted in joules, which cannot be multiplied by time.
                tres_seconds.remove("energy");
                rows.push(UsageRow {
                    account: account.to_owned(),
                    depth: depth + usize::from(has_own_row && user.is_some()),
                    user,
                    tres_seconds,
                });
            }
        }
        rows.retain(|row| !row.tres_seconds.is_empty());
        rows
    }
}

/// A run's resources times the seconds that it overlaps the period.
///
/// As in slurmdbd, a suspension gives back only the CPUs. Records do not say when it was, so it is
/// spread over the run.
fn allocated_in(period: &Range<Timestamp>, record: &JobRecord, now: Timestamp) -> Tres {
    let running = record.elapsed.as_secs().cast_signed();
    let length = running + record.suspended.as_secs().cast_signed();
    let start = record
        .start_time
        .map_or(now.unix() - length, Timestamp::unix);
    let end = record.end_time.map_or(start + length, Timestamp::unix);
    let overlap = (end.min(period.end.unix()) - start.max(period.start.unix())).max(0);
    let with_cpus = (i128::from(overlap) * i128::from(running))
        .checked_div(length.into())
        .unwrap_or(0);
    let charge = |(name, count): (&str, u64)| {
        let seconds = if name == "cpu" {
            with_cpus as u64
        } else {
            overlap as u64
        };
        (name.to_owned(), count.saturating_mul(seconds))
    };
    record.tres_allocated.iter().map(charge).collect()
}
