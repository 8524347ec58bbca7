//! The calls of [`Client`] that ask about the past.

use std::ops::Range;

use super::{
    Balances, Efficiency, EfficiencyReport, FoundJob, History, JobEfficiency, TreeRow,
    UsageRequest, subtree::Subtree, tree::arrange,
};
#[cfg(doc)]
use crate::ErrorKind;
use crate::{
    Client, Result, dialect,
    model::{AssociationFilter, HistoryFilter, JobId, JobRecord, Share, Steps, Timestamp},
};

/// # Past jobs
impl Client {
    /// A job, whether it waits, runs or ended long ago: `scontrol show job` and `sacct --jobs`.
    ///
    /// That is one entry, unless `id` is a whole array or heterogeneous job. While slurmdbd is
    /// down, the controller's jobs are still found; while the controller is, those that have ended.
    /// See also [the other ways to look up a job](Self#looking-up-a-job).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for found in slurm.find_job(42).await? {
    ///     println!("{} is {}", found.id, found.state);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if neither daemon has the job.
    /// [`Unavailable`](ErrorKind::Unavailable) if one is down and the other cannot answer alone.
    #[doc(alias = "scontrol")]
    #[doc(alias = "sacct")]
    pub async fn find_job(&self, id: impl Into<JobId>) -> Result<Vec<FoundJob>> {
        let id = id.into();
        let (live, past) = self.ask_both_daemons(id).await;
        self.combine(id, live, past).await
    }

    /// Every run of some jobs of this cluster, however old: `sacct --duplicates --jobs`.
    ///
    /// An array or a heterogeneous job brings all its parts. Records are in order of id, with each
    /// job's earliest run first. A job that the database lacks, or hides from this user, has none.
    /// For a job that a sibling in a federation has taken, the runs are the sibling's. There is no
    /// limit on the number of ids. See also
    /// [the other ways to look up a job](Self#looking-up-a-job).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::Steps;
    ///
    /// for run in slurm.job_records(&[42.into()], Steps::Include).await? {
    ///     println!("{} used {:?} of CPU time", run.id, run.cpu_time());
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) at a site without accounting, and
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while slurmdbd is down.
    #[doc(alias = "sacct")]
    pub async fn job_records(&self, ids: &[JobId], steps: Steps) -> Result<Vec<JobRecord>> {
        self.runs_of(ids, steps).await
    }

    /// The job records of this cluster that match a filter: `sacct --allusers --duplicates`.
    ///
    /// slurmrestd has no paging, so a long period is fetched in windows, which shrink when the site
    /// is busy or refuses them. Memory follows the window, not the period. Each run of each job
    /// comes exactly once, as it was when its first window was read, and roughly oldest first.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use futures_util::TryStreamExt;
    /// use slurmrest::model::{HistoryFilter, Timestamp};
    ///
    /// let filter = HistoryFilter::default().user("ada").since(Timestamp::parse_past("now-7days")?);
    /// let records: Vec<_> = slurm.history(filter).try_collect().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// An error is the last item, and means that records are missing. It is
    /// [`Unavailable`](ErrorKind::Unavailable) while slurmdbd is down, and
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the period ends before it starts, or a user
    /// is given by id. It is
    /// [`Unsupported`](ErrorKind::Unsupported) at a site without accounting, and if the filter names
    /// a user who may be the owner of a record that names none.
    #[doc(alias = "sacct")]
    pub fn history(&self, filter: HistoryFilter) -> History {
        History::new(self.clone(), filter)
    }

    /// The efficiency of a job's last run, or of that of each of its tasks or components: `seff`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let report = slurm.efficiency(42).await?;
    /// if let Some(fraction) = report.total.cpu_efficiency {
    ///     println!("{:.0}% of the CPU time was used", fraction * 100.0);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if neither the controller nor accounting has the job.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) at a site without accounting, and
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while slurmdbd is down.
    #[doc(alias = "seff")]
    pub async fn efficiency(&self, id: impl Into<JobId>) -> Result<EfficiencyReport> {
        let id = id.into();
        let (live, past) = self.ask_both_daemons(id).await;
        let mut report = EfficiencyReport::default();
        for job in self.combine(id, live, Ok(past?)).await? {
            let last_run = job.runs.and_then(|mut runs| runs.pop());
            // Accounting may not have heard of the controller's run yet, or of its end.
            let is_current = |run: &JobRecord| {
                job.controller.as_ref().is_none_or(|live| {
                    job.state.has_ended()
                        && run.state.has_ended()
                        && Some(run.submit_time) >= live.submit_time
                })
            };
            match last_run.filter(is_current) {
                Some(run) => report.extend([run]),
                None => report.jobs.push(JobEfficiency {
                    id: job.id,
                    name: job.name,
                    state: job.state,
                    efficiency: Efficiency::default(),
                }),
            }
        }
        Ok(report)
    }
}

/// # Usage and shares
impl Client {
    /// What each account and user was allocated: `sreport cluster AccountUtilizationByUser`.
    ///
    /// The figures are slurmdbd's roll-ups where the server sends them, and otherwise job records.
    /// [`Usage::source`](crate::model::Usage::source) says which.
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
        UsageRequest::new(self.clone(), period)
    }

    /// The fair-share table, in the order of the account tree: `sshare --all --long`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for share in slurm.shares().await? {
    ///     println!("{} {:?}: {:?}", share.account, share.user, share.factor);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) before Slurm 23.11, and on 24.05.0 and 24.05.1,
    /// where the request would crash slurmrestd.
    #[doc(alias = "sshare")]
    pub async fn shares(&self) -> Result<Vec<Share>> {
        self.call(dialect::accounting::shares).await
    }

    /// The same part of [`shares`](Self::shares) as [`account_subtree`](Self::account_subtree) gives
    /// of the tree. It costs as much as the whole table, because slurmrestd ignores its filters.
    ///
    /// # Errors
    ///
    /// As for [`balances`](Self::balances).
    #[doc(alias = "sshare")]
    pub async fn share_subtree(&self, filter: AssociationFilter) -> Result<Vec<Share>> {
        let subtree = Subtree::of(filter)?;
        subtree.select(self.shares().await?, |row| {
            (row.depth, &row.account, row.user.as_deref())
        })
    }

    /// Each `GrpTRESMins` that applies to the filter's users or accounts, with what is used of it.
    ///
    /// That is their own, and those of the accounts above them. The default filter gives every one.
    /// A QOS can have a `GrpTRESMins` too, but slurmrestd does not tell how much of it is used.
    /// If any applies, this reads the whole of [`shares`](Self::shares).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::AssociationFilter;
    ///
    /// for it in slurm.balances(AssociationFilter::default().user("ada")).await?.rows {
    ///     println!("{} has {} {} minutes left", it.account, it.available_minutes(), it.resource);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`shares`](Self::shares). [`NotFound`](ErrorKind::NotFound) if no visible association
    /// matches the filter, and [`InvalidInput`](ErrorKind::InvalidInput) if the filter has conditions
    /// other than users and accounts.
    #[doc(alias = "sshare")]
    #[doc(alias = "GrpTRESMins")]
    pub async fn balances(&self, filter: AssociationFilter) -> Result<Balances> {
        let asked = Subtree::of(filter)?;
        // A release that cannot tell a balance fails for everyone, also for those with none.
        dialect::accounting::shares(&*self.server().await?)?;
        // The controller can answer alone, as while slurmdbd is down.
        if Box::pin(self.has_no_allocation(&asked))
            .await
            .unwrap_or(false)
        {
            return Ok(Balances::default());
        }
        Balances::of(&self.shares().await?, &asked)
    }

    /// The associations of this cluster, each account followed by its users and then its
    /// sub-accounts. If the site hides some (`PrivateData`), the tree has several roots.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for row in slurm.account_tree().await? {
    ///     println!("{}{}", " ".repeat(row.depth), row.association.account);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) at a site without accounting, and
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while slurmdbd is down.
    #[doc(alias = "sacctmgr")]
    pub async fn account_tree(&self) -> Result<Vec<TreeRow>> {
        let (associations, accounts) = tokio::join!(self.associations(), self.visible_accounts());
        Ok(arrange(associations?, accounts?.as_deref()))
    }

    /// A part of the [`account_tree`](Self::account_tree): the filter's accounts with all below them,
    /// or only the filter's users there, and the accounts above those.
    ///
    /// From Slurm 23.11 it fetches only that part.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::AssociationFilter;
    ///
    /// let rows = slurm.account_subtree(AssociationFilter::default().account("physics")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`account_tree`](Self::account_tree). [`NotFound`](ErrorKind::NotFound) if no visible
    /// association matches the filter, and [`InvalidInput`](ErrorKind::InvalidInput) if the filter has
    /// conditions other than users and accounts.
    #[doc(alias = "sacctmgr")]
    pub async fn account_subtree(&self, filter: AssociationFilter) -> Result<Vec<TreeRow>> {
        let subtree = Subtree::of(filter)?;
        if subtree.is_whole() {
            return self.account_tree().await;
        }
        let associations = self.associations_around(&subtree).await?;
        let accounts = self.accounts_of(&associations).await?;
        subtree.select(arrange(associations, accounts.as_deref()), TreeRow::place)
    }
}
