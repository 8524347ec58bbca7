//! `shares` and `tree`.

use anyhow::{Context as _, Result};
use slurmrest::{
    ErrorKind,
    accounting::TreeRow,
    model::{AssociationFilter, AssociationLimits, Limit, Share, Tres},
};

use super::render::{indented, or_empty};
use crate::{
    context::Context,
    output::{self, Table, coordinators, list, optional},
    values::WithEach,
};

/// A part of the account tree. The accounts above it are always shown.
#[derive(Debug, clap::Args)]
pub struct Subtree {
    /// Only these users
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(alias = "users")]
    user: Vec<String>,
    /// Only these accounts and what is below them
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(alias = "accounts")]
    account: Vec<String>,
}

pub async fn shares(context: &Context, subtree: &Subtree) -> Result<()> {
    let slurm = context.client().await?;
    let rows = match slurm.share_subtree(subtree.filter()).await {
        Err(error) if error.kind() == ErrorKind::Unsupported => Err(error)
            .context("this server does not tell fair share; `tree` and `usage` show its inputs")?,
        rows => rows?,
    };
    if rows.iter().all(|row| row.factor.is_none()) {
        output::note("only users have a factor, and slurmrestd may not tell it without Fair Tree");
    }
    context.show(&rows[..], share_table)
}

pub async fn accounts(context: &Context, subtree: &Subtree) -> Result<()> {
    let slurm = context.client().await?;
    let rows = slurm.account_subtree(subtree.filter()).await?;
    context.show(&rows[..], account_table)
}

impl Subtree {
    fn filter(&self) -> AssociationFilter {
        AssociationFilter::default()
            .with_each(&self.account, AssociationFilter::account)
            .with_each(&self.user, AssociationFilter::user)
    }
}

fn share_table(rows: &[Share]) -> Table {
    let fraction = |value: Option<f64>| optional(value.map(|value| format!("{value:.6}")));
    let level = |level: Limit<f64>| level.value().unwrap_or(f64::INFINITY);
    Table::of(rows)
        .column("ACCOUNT", |row| indented(row.depth, &row.account))
        .column("USER", |row| or_empty(row.user.as_ref()))
        .column("PARTITION", |row| or_empty(row.partition.as_ref()))
        .column("FACTOR", |row| fraction(row.factor))
        .column("SHARES", |row| optional(row.shares))
        .column("DUE", |row| fraction(row.normalized_shares))
        .column("USAGE", |row| row.usage)
        .column("USED", |row| fraction(row.effective_usage))
        .column("LEVEL", |row| fraction(row.level.map(level)))
        .finish()
}

fn account_table(rows: &[TreeRow]) -> Table {
    Table::of(rows)
        .column("ACCOUNT", |row| {
            indented(row.depth, &row.association.account)
        })
        .column("USER", |row| or_empty(row.association.user.as_ref()))
        .column("PARTITION", |row| {
            or_empty(row.association.partition.as_ref())
        })
        .column("SHARES", |row| row.association.fairshare)
        .column("QOS", |row| list(&row.association.qos))
        .column("LIMITS", |row| limits(&row.association.limits))
        .column("LIMITS ABOVE", limits_above)
        .column("COORDINATORS", |row| {
            row.coordinators.as_deref().map_or("?".into(), coordinators)
        })
        .finish()
}

/// A question mark stands for those of the accounts that the site hides.
fn limits_above(row: &TreeRow) -> String {
    if !row.has_hidden_accounts_above {
        limits(&row.limits_above)
    } else if row.limits_above == AssociationLimits::default() {
        "?".into()
    } else {
        format!("{} ?", limits(&row.limits_above))
    }
}

/// The limits that are set, in sacctmgr's words.
fn limits(limits: &AssociationLimits) -> String {
    fn bound<T: ToString>(limit: Limit<T>) -> Option<String> {
        limit.value().map(|value| value.to_string())
    }
    let tres = |tres: &Tres| (!tres.is_empty()).then(|| tres.to_string());
    let threshold = Limit::from(limits.min_priority_threshold);
    let all = [
        ("GrpJobs", bound(limits.grp_jobs)),
        ("GrpJobsAccrue", bound(limits.grp_jobs_accrue)),
        ("GrpSubmitJobs", bound(limits.grp_submit_jobs)),
        ("GrpTRES", tres(&limits.grp_tres)),
        ("GrpTRESMins", tres(&limits.grp_tres_mins)),
        ("GrpTRESRunMins", tres(&limits.grp_tres_run_mins)),
        ("GrpWall", bound(limits.grp_wall)),
        ("MaxJobs", bound(limits.max_jobs)),
        ("MaxJobsAccrue", bound(limits.max_jobs_accrue)),
        ("MaxSubmitJobs", bound(limits.max_submit_jobs)),
        ("MaxTRES", tres(&limits.max_tres)),
        ("MaxTRESPerNode", tres(&limits.max_tres_per_node)),
        ("MaxTRESMins", tres(&limits.max_tres_mins)),
        ("MaxTRESRunMins", tres(&limits.max_tres_run_mins)),
        ("MaxWall", bound(limits.max_wall)),
        ("MinPrioThreshold", bound(threshold)),
    ];
    let set = |(name, value): (&str, Option<String>)| Some(format!("{name}={}", value?));
    let set: Vec<_> = all.into_iter().filter_map(set).collect();
    optional((!set.is_empty()).then(|| set.join(" ")))
}
