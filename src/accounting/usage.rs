//! Who used the cluster in a period.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt, iter,
    ops::Range,
};

use futures_util::{TryStreamExt, future::BoxFuture};

use super::{
    grouping::flatten,
    history::require_order,
    subtree::{Subtree, of_accounts},
    tree::{Parents, TreeRow, arrange, in_tree_order},
};
use crate::{
    Client, Error, Result, compat,
    dialect::accounting::{self as dialect, Rollup},
    model::{
        GroupedUsage, HistoryFilter, JobRecord, JobState, Timestamp, Tres, Usage, UsageGroup,
        UsageGrouping, UsageRow, UsageSource,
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
        let months = months_of(&self.period)?;
        self.whole_trees(months).await
    }

    /// Sends it, and gives a row for each combination of these, sorted in their order.
    ///
    /// slurmrestd has no roll-ups by partition or QOS, and those by wckey are only for operators and
    /// not kept everywhere. So with one of those three it adds up job records, in one pass.
    ///
    /// ```no_run
    /// # use slurmrest::model::Timestamp;
    /// # async fn run(slurm: slurmrest::Client, year: std::ops::Range<Timestamp>) -> slurmrest::Result<()> {
    /// use slurmrest::model::UsageGrouping::{Month, Partition};
    ///
    /// for row in slurm.usage(year).account("physics").by(&[Partition, Month]).await?.rows {
    ///     println!("{:?} {:?}: {:?} CPU-seconds", row.partition, row.month, row.tres_seconds.cpus());
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Client::usage`] or, with months, for [`by_month`](Self::by_month).
    pub async fn by(self, groupings: &[UsageGrouping]) -> Result<GroupedUsage> {
        let mut seen = HashSet::new();
        let by = Vec::from_iter((groupings.iter().copied()).filter(|&by| seen.insert(by)));
        let period = self.period.clone();
        let is_monthly = by.contains(&UsageGrouping::Month);
        let parts = if is_monthly {
            months_of(&period)?
        } else {
            vec![period.clone()]
        };
        let (source, trees) = Box::pin(self.send(&parts, &by)).await?;
        let labelled = trees.into_iter().map(|(cell, usage)| {
            let labels = UsageGroup {
                month: is_monthly.then(|| usage.since.month()),
                partition: cell.partition,
                qos: cell.qos,
                wckey: cell.wckey,
                ..UsageGroup::default()
            };
            (labels, usage)
        });
        Ok(GroupedUsage {
            since: period.start,
            until: period.end,
            source,
            rows: flatten(labelled.collect(), &by),
            by,
        })
    }

    /// The usage in each of these parts of the period, also in those that have none.
    async fn whole_trees(self, parts: Vec<Range<Timestamp>>) -> Result<Vec<Usage>> {
        let (source, mut trees) = Box::pin(self.send(&parts, &[UsageGrouping::Account])).await?;
        let tree = |(index, part): (usize, &Range<Timestamp>)| {
            let tree = trees.remove(&Cell::all_of(index));
            tree.unwrap_or_else(|| usage_in(part, source, Vec::new()))
        };
        Ok(parts.iter().enumerate().map(tree).collect())
    }

    async fn send(
        self,
        parts: &[Range<Timestamp>],
        by: &[UsageGrouping],
    ) -> Result<(UsageSource, BTreeMap<Cell, Usage>)> {
        use UsageGrouping::{Account, Month, User};

        require_order(self.period.start, Some(self.period.end))?;
        let release = self.client.server().await?.release;
        let uses_rollups = !self.avoids_rollups
            && by.iter().all(|by| matches!(by, Account | Month | User))
            && !release.has(compat::ROLLUPS_MISS_ASSOCIATIONS)
            && self.client.has_association_switches().await?;
        let subtree = self.subtree.clone();
        let (source, totals) = if uses_rollups {
            let cells = (0..).map(Cell::all_of);
            let totals = cells.zip(self.read_rollups(parts).await?).collect();
            (UsageSource::Rollups, totals)
        } else {
            (UsageSource::Jobs, self.count_jobs(parts, by).await?)
        };
        let trees = totals.into_iter().map(|(cell, totals): (Cell, Totals)| {
            let usage = usage_in(&parts[cell.part], source, totals.into_rows(&subtree));
            (cell, usage)
        });
        Ok((source, trees.collect()))
    }

    async fn read_rollups(self, parts: &[Range<Timestamp>]) -> Result<Vec<Totals>> {
        let cluster = self.client.cluster_name().await?;
        let filter = self.subtree.filter().cluster(cluster);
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

    async fn count_jobs(
        self,
        parts: &[Range<Timestamp>],
        by: &[UsageGrouping],
    ) -> Result<BTreeMap<Cell, Totals>> {
        let filter = HistoryFilter {
            accounts: self.client.accounts_within(&self.subtree).await?,
            users: self.subtree.users.clone(),
            ..HistoryFilter::default()
        };
        let filter = (filter.since(self.period.start).until(self.period.end))
            .state(JobState::Running)
            .state(JobState::Suspended);
        let mut charges = BTreeMap::<(String, Option<String>, Cell), Tres>::new();
        let mut history = self.client.history(filter).on_progress(self.on_progress);
        while let Some(record) = history.try_next().await? {
            for (index, part) in parts.iter().enumerate() {
                let used = allocated_in(part, &record, Timestamp::now());
                if used.iter().any(|(_, seconds)| seconds > 0) {
                    let account = record.account.clone().unwrap_or_default();
                    let cell = Cell::of(&record, index, by);
                    let charge = charges.entry((account, record.user.clone(), cell));
                    charge.or_default().add_all(used.iter());
                }
            }
        }

        let mut parents = Parents::new();
        if by.contains(&UsageGrouping::Account) || !self.subtree.accounts.is_empty() {
            let charged = charges.keys().map(|(account, ..)| account.clone());
            let names = charged
                .filter(|name| !name.is_empty())
                .chain(["root".into()]);
            for row in self.client.accounts_down_to(names.collect()).await? {
                if row.user.is_none() {
                    parents.insert(row.account, row.parent);
                }
            }
        }
        let mut all = BTreeMap::<Cell, Totals>::new();
        for ((account, user, cell), used) in charges {
            (all.entry(cell).or_default()).charge(&parents, account, user, &used);
        }
        Ok(all)
    }
}

impl Client {
    /// The own rows of these accounts, as far as their usage is visible.
    pub(super) async fn accounts_in_rollups(&self, accounts: Vec<String>) -> Result<Vec<Rollup>> {
        let filter = &of_accounts(accounts).cluster(self.cluster_name().await?);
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
        Box::pin(async { Ok(self.whole_trees(whole).await?.pop().unwrap_or_default()) })
    }
}

impl fmt::Debug for UsageRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UsageRequest")
            .field("period", &self.period)
            .finish_non_exhaustive()
    }
}

/// The jobs that are added up in one tree. What they are not grouped by is `None`.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    /// The index of a part of the period.
    part: usize,
    partition: Option<String>,
    qos: Option<String>,
    wckey: Option<String>,
}

impl Cell {
    fn all_of(part: usize) -> Self {
        Self {
            part,
            ..Self::default()
        }
    }

    fn of(record: &JobRecord, part: usize, by: &[UsageGrouping]) -> Self {
        let label = |grouping, name: Option<&String>| {
            name.filter(|name| by.contains(&grouping) && !name.is_empty())
                .cloned()
        };
        Self {
            part,
            partition: label(UsageGrouping::Partition, Some(&record.partition)),
            qos: label(UsageGrouping::Qos, record.qos.as_ref()),
            wckey: label(UsageGrouping::Wckey, record.wckey.as_ref()),
        }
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

    fn charge(&mut self, parents: &Parents, account: String, user: Option<String>, used: &Tres) {
        if user.is_some() {
            self.entry(account.clone(), user).add_all(used.iter());
        }
        // A deleted account was somewhere below the root.
        let root = || parents.contains_key("root").then(|| "root".to_owned());
        let mut parent = parents.get(&account).cloned().unwrap_or_else(root);
        let (mut next, mut charged) = (Some(account), HashSet::new());
        while let Some(account) = next.filter(|name| charged.insert(name.clone())) {
            self.parents.insert(account.clone(), parent.clone());
            self.entry(account, None).add_all(used.iter());
            next = parent;
            parent = (next.as_ref()).and_then(|name| parents.get(name).cloned().flatten());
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
        // The depths of the accounts on the way down that have a row. `PrivateData` may hide some.
        let mut above: Vec<usize> = Vec::new();
        for (account, depth) in in_tree_order(&self.parents) {
            top = top
                .filter(|&top| depth > top)
                .or(subtree.starts_at(account).then_some(depth));
            above.retain(|&above| above < depth);
            if top.is_none() {
                continue;
            }
            let users = self.accounts.remove(account).unwrap_or_default();
            let has_own_row = users.contains_key(&None);
            for (user, mut tres_seconds) in users {
                // It is counted in joules, which cannot be multiplied by time.
                tres_seconds.remove("energy");
                rows.push(UsageRow {
                    account: account.to_owned(),
                    depth: if subtree.users.is_empty() {
                        above.len() + usize::from(has_own_row && user.is_some())
                    } else {
                        0
                    },
                    user,
                    tres_seconds,
                });
            }
            above.extend(has_own_row.then_some(depth));
        }
        rows.retain(|row| !row.tres_seconds.is_empty() && subtree.has_user(row.user.as_deref()));
        rows
    }
}

fn months_of(period: &Range<Timestamp>) -> Result<Vec<Range<Timestamp>>> {
    let Range { start, end } = *period;
    let next = |&start: &Timestamp| start.next_month().filter(|&next| next < end);
    let starts = Vec::from_iter(iter::successors(Some(start), next).take(MAX_MONTHS + 1));
    if starts.len() > MAX_MONTHS {
        return Err(Error::invalid_input(format!(
            "the period has over {MAX_MONTHS} months; start it later"
        )));
    }
    let ends = starts.iter().skip(1).chain([&end]);
    let months = starts.iter().zip(ends).map(|(&start, &end)| start..end);
    Ok(months.collect())
}

fn usage_in(part: &Range<Timestamp>, source: UsageSource, rows: Vec<UsageRow>) -> Usage {
    Usage {
        since: part.start,
        until: part.end,
        source,
        rows,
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
    // After a resize, old releases leave the job's first start in its new record.
    let start = start.max(record.submit_time.unix());
    let overlap = (end.min(period.end.unix()) - start.max(period.start.unix())).max(0);
    let with_cpus = (i128::from(overlap) * i128::from(running))
        .checked_div(length.into())
        .unwrap_or(0);
    let charge = |(name, count): (_, u64)| match name {
        "cpu" => (name, count.saturating_mul(with_cpus as u64)),
        _ => (name, count.saturating_mul(overlap as u64)),
    };
    record.tres_allocated.iter().map(charge).collect()
}
