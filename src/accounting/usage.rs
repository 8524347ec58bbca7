//! Who used the cluster in a period.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt, iter,
    ops::Range,
};

use futures_util::{TryStreamExt, future::BoxFuture};

use super::{
    history::require_order,
    subtree::Subtree,
    tree::{Parents, TreeRow, arrange, in_tree_order},
};
use crate::{
    Client, Error, Result, compat,
    dialect::accounting::{self as dialect, Rollup},
    model::{
        AssociationFilter, HistoryFilter, JobRecord, JobState, Timestamp, Tres, Usage, UsageRow,
        UsageSource,
    },
};

/// Each month takes requests of its own.
const MAX_MONTHS: usize = 120;

/// A request for usage, which is sent when it is awaited. See [`Client::usage`].
#[must_use = "a request does nothing until it is awaited"]
pub struct UsageRequest {
    client: Client,
    period: Range<Timestamp>,
    subtree: Subtree,
    avoids_rollups: bool,
    on_progress: Box<dyn FnMut(f64) + Send>,
}

impl UsageRequest {
    pub(super) fn new(client: Client, period: Range<Timestamp>) -> Self {
        Self {
            client,
            period,
            subtree: Subtree::default(),
            avoids_rollups: false,
            on_progress: Box::new(drop),
        }
    }

    /// Only this account and what is below it, as [`Usage::of_account`] gives, but without fetching
    /// the rest. Call it again to add another account.
    pub fn account(mut self, name: impl Into<String>) -> Self {
        self.subtree.accounts.push(name.into());
        self
    }

    /// Only this user, as [`Usage::of_user`] gives, but without fetching the rest. Call it again to
    /// add another user.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.subtree.users.push(name.into());
        self
    }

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

    /// Sends it, and gives the usage of each calendar month of the period, in this host's time zone.
    ///
    /// # Errors
    ///
    /// As for [`Client::usage`]. [`InvalidInput`](crate::ErrorKind::InvalidInput) for a period of
    /// over 120 months.
    pub async fn by_month(self) -> Result<Vec<Usage>> {
        let Range { start, end } = self.period;
        let next = |&start: &Timestamp| start.next_month().filter(|&next| next < end);
        let starts = Vec::from_iter(iter::successors(Some(start), next).take(MAX_MONTHS + 1));
        if starts.len() > MAX_MONTHS {
            return Err(Error::invalid_input(format!(
                "the period has over {MAX_MONTHS} months; start it later"
            )));
        }
        let ends = starts.iter().skip(1).chain([&end]);
        let months = starts.iter().zip(ends).map(|(&start, &end)| start..end);
        Box::pin(self.send(months.collect())).await
    }

    /// The usage in each of these parts of the period.
    async fn send(self, parts: Vec<Range<Timestamp>>) -> Result<Vec<Usage>> {
        require_order(self.period.start, Some(self.period.end))?;
        let release = self.client.server().await?.release;
        let uses_rollups = !self.avoids_rollups
            && !release.has(compat::ROLLUPS_MISS_ASSOCIATIONS)
            && self.client.has_association_switches().await?;
        let subtree = self.subtree.clone();
        let (source, totals) = if uses_rollups {
            (UsageSource::Rollups, self.read_rollups(&parts).await?)
        } else {
            (UsageSource::Jobs, self.count_jobs(&parts).await?)
        };
        let usage = |(part, totals): (Range<_>, Totals)| Usage {
            since: part.start,
            until: part.end,
            source,
            rows: totals.into_rows(&subtree),
        };
        Ok(parts.into_iter().zip(totals).map(usage).collect())
    }

    async fn read_rollups(self, parts: &[Range<Timestamp>]) -> Result<Vec<Totals>> {
        let filter = self
            .subtree
            .filter()
            .cluster(self.client.cluster_name().await?);
        let mut all = vec![Totals::default(); parts.len()];
        let (mut on_the_way, mut listed) = (BTreeSet::new(), BTreeSet::new());
        for (part, totals) in parts.iter().zip(&mut all) {
            for piece in dialect::split_for_daily_sums(part.clone(), Timestamp::now()) {
                let is_last = piece.end == self.period.end;
                let call = |server: &_| dialect::rollups(server, &filter, &piece, is_last);
                let rows = self.client.call(call).await?;
                for row in rows.iter().filter(|row| !row.tres_seconds.is_empty()) {
                    on_the_way.extend(row.ancestors.iter().chain([&row.account]).cloned());
                    listed.extend(row.user.is_none().then(|| row.account.clone()));
                }
                totals.add_rollups(&rows);
            }
        }
        // The accounts above a subtree decide where its rows belong, and in which order.
        let above = Vec::from_iter(on_the_way.difference(&listed).cloned());
        if !self.subtree.is_whole() && !above.is_empty() {
            let rows = self.client.accounts_in_rollups(above).await?;
            all.iter_mut().for_each(|totals| totals.add_rollups(&rows));
        }
        Ok(all)
    }

    async fn count_jobs(self, parts: &[Range<Timestamp>]) -> Result<Vec<Totals>> {
        let filter = HistoryFilter {
            accounts: self.client.accounts_within(&self.subtree).await?,
            users: self.subtree.users.clone(),
            ..HistoryFilter::default()
        };
        let filter = (filter.since(self.period.start).until(self.period.end))
            .state(JobState::Running)
            .state(JobState::Suspended);
        let mut charges = BTreeMap::<(String, Option<String>, usize), Tres>::new();
        let mut history = self.client.history(filter).on_progress(self.on_progress);
        while let Some(record) = history.try_next().await? {
            for (index, part) in parts.iter().enumerate() {
                let used = allocated_in(part, &record, Timestamp::now());
                if used.iter().any(|(_, seconds)| seconds > 0) {
                    let account = record.account.clone().unwrap_or_default();
                    let charge = charges.entry((account, record.user.clone(), index));
                    charge.or_default().add_all(used.iter());
                }
            }
        }

        let charged = charges.keys().map(|(account, ..)| account.clone());
        let names = charged
            .filter(|name| !name.is_empty())
            .chain(["root".into()]);
        let mut empty = Totals::default();
        for row in self.client.accounts_down_to(names.collect()).await? {
            if row.user.is_none() {
                empty.parents.insert(row.account, row.parent);
            }
        }
        let mut all = vec![empty; parts.len()];
        for ((account, user, index), used) in charges {
            all[index].charge(account, user, &used);
        }
        Ok(all)
    }
}

impl Client {
    /// The own rows of these accounts, as far as their usage is visible.
    pub(super) async fn accounts_in_rollups(&self, accounts: Vec<String>) -> Result<Vec<Rollup>> {
        let filter = AssociationFilter {
            accounts,
            ..AssociationFilter::default()
        };
        let filter = &filter.cluster(self.cluster_name().await?);
        for may_list_users in [false, true] {
            let call = |server: &_| dialect::accounts_in_rollups(server, filter, may_list_users);
            let mut rows = self.call(call).await?;
            rows.retain(|row| row.user.is_none());
            if !rows.is_empty() {
                return Ok(rows);
            }
        }
        Ok(Vec::new())
    }

    /// The accounts whose jobs may count for a subtree, or none if all may.
    async fn accounts_within(&self, subtree: &Subtree) -> Result<Vec<String>> {
        let accounts = subtree.filter().accounts;
        if accounts.is_empty() {
            return Ok(accounts);
        }
        let subtree = Subtree {
            accounts,
            users: Vec::new(),
        };
        let rows = arrange(self.associations_around(&subtree).await?, None);
        // A deleted account is in no tree, but may have jobs.
        let rows = subtree.select(rows, TreeRow::place).unwrap_or_default();
        let names = rows.into_iter().map(|row| row.association.account);
        Ok(Vec::from_iter(BTreeSet::from_iter(
            names.chain(subtree.accounts),
        )))
    }
}

impl IntoFuture for UsageRequest {
    type Output = Result<Usage>;
    type IntoFuture = BoxFuture<'static, Result<Usage>>;

    fn into_future(self) -> Self::IntoFuture {
        let whole = vec![self.period.clone()];
        Box::pin(async { Ok(self.send(whole).await?.pop().unwrap_or_default()) })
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
#[derive(Clone, Default)]
struct Totals {
    parents: Parents,
    accounts: BTreeMap<String, BTreeMap<Option<String>, Tres>>,
}

impl Totals {
    fn add_rollups(&mut self, rollups: &[Rollup]) {
        // A user's row for all partitions already includes their rows for single ones.
        let general: HashSet<_> = (rollups.iter())
            .filter(|row| row.partition.is_none())
            .map(|row| (&row.account, &row.user))
            .collect();
        for row in rollups {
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

    fn into_rows(mut self, subtree: &Subtree) -> Vec<UsageRow> {
        let mut rows = Vec::new();
        // The depth of the account that is asked for, while the walk is at or below it.
        let mut top = None;
        for (account, depth) in in_tree_order(&self.parents) {
            top = top
                .filter(|&top| depth > top)
                .or(subtree.starts_at(account).then_some(depth));
            let Some(top) = top else { continue };
            let users = self.accounts.remove(account).unwrap_or_default();
            let has_own_row = users.contains_key(&None);
            for (user, mut tres_seconds) in users {
                // It is counted in joules, which cannot be multiplied by time.
                tres_seconds.remove("energy");
                rows.push(UsageRow {
                    account: account.to_owned(),
                    depth: if subtree.users.is_empty() {
                        depth - top + usize::from(has_own_row && user.is_some())
                    } else {
                        0
                    },
                    user,
                    tres_seconds,
                });
            }
        }
        rows.retain(|row| !row.tres_seconds.is_empty() && subtree.has_user(row.user.as_deref()));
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
