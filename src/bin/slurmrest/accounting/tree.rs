//! `shares` and `tree`.

use anyhow::{Context as _, Result};
use slurmrest::{
    ErrorKind,
    accounting::TreeRow,
    model::{AssociationFilter, AssociationLimits, Limit, Share, Tres},
};

use super::render::indented;
use crate::{
    context::Context,
    output::{self, Table, list, optional},
};

/// A part of the account tree. The accounts above it are always shown.
#[derive(Debug, clap::Args)]
pub struct Subtree {
    /// Only these users
    #[arg(
        short,
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        alias = "users"
    )]
    user: Vec<String>,
    /// Only these accounts and what is below them
    #[arg(
        short = 'A',
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        alias = "accounts"
    )]
    account: Vec<String>,
}

pub async fn shares(context: &Context, subtree: &Subtree) -> Result<()> {
    let rows = match context
        .client()
        .await?
        .share_subtree(subtree.filter())
        .await
    {
        Err(error) if error.kind() == ErrorKind::Unsupported => Err(error)
            .context("this server does not tell fair share; `tree` and `usage` show its inputs")?,
        rows => rows?,
    };
    if rows.iter().all(|row| row.factor.is_none()) {
        output::note("only users have a factor, and slurmrestd may not tell it without Fair Tree");
    }
    let header = [
        "ACCOUNT",
        "USER",
        "PARTITION",
        "FACTOR",
        "SHARES",
        "DUE",
        "USAGE",
        "USED",
        "LEVEL",
    ];
    context.show(&rows, |rows| Table::new(header, rows.iter().map(share)))
}

pub async fn accounts(context: &Context, subtree: &Subtree) -> Result<()> {
    let rows = context
        .client()
        .await?
        .account_subtree(subtree.filter())
        .await?;
    let header = [
        "ACCOUNT",
        "USER",
        "PARTITION",
        "SHARES",
        "QOS",
        "LIMITS",
        "LIMITS ABOVE",
        "COORDINATORS",
    ];
    context.show(&rows, |rows| Table::new(header, rows.iter().map(account)))
}

impl Subtree {
    fn filter(&self) -> AssociationFilter {
        let filter = AssociationFilter::default();
        let filter = self.account.iter().fold(filter, AssociationFilter::account);
        self.user.iter().fold(filter, AssociationFilter::user)
    }
}

fn share(row: &Share) -> [String; 9] {
    let fraction = |value: Option<f64>| optional(value.map(|it| format!("{it:.6}")));
    [
        indented(row.depth, &row.account),
        row.user.clone().unwrap_or_default(),
        row.partition.clone().unwrap_or_default(),
        fraction(row.factor),
        optional(row.shares),
        fraction(row.normalized_shares),
        row.usage.to_string(),
        fraction(row.effective_usage),
        fraction(row.level.map(|it| it.value().unwrap_or(f64::INFINITY))),
    ]
}

fn account(row: &TreeRow) -> [String; 8] {
    let it = &row.association;
    [
        indented(row.depth, &it.account),
        it.user.clone().unwrap_or_default(),
        it.partition.clone().unwrap_or_default(),
        it.fairshare.to_string(),
        list(&it.qos),
        limits(&it.limits),
        limits_above(row),
        (row.coordinators.as_ref()).map_or("?".into(), |all| list(all.iter().map(|it| &it.user))),
    ]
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
fn limits(it: &AssociationLimits) -> String {
    fn bound<T: ToString>(limit: Limit<T>) -> Option<String> {
        limit.value().map(|value| value.to_string())
    }
    let tres = |tres: &Tres| (!tres.is_empty()).then(|| tres.to_string());
    let all = [
        ("GrpJobs", bound(it.grp_jobs)),
        ("GrpJobsAccrue", bound(it.grp_jobs_accrue)),
        ("GrpSubmitJobs", bound(it.grp_submit_jobs)),
        ("GrpTRES", tres(&it.grp_tres)),
        ("GrpTRESMins", tres(&it.grp_tres_mins)),
        ("GrpTRESRunMins", tres(&it.grp_tres_run_mins)),
        ("GrpWall", bound(it.grp_wall)),
        ("MaxJobs", bound(it.max_jobs)),
        ("MaxJobsAccrue", bound(it.max_jobs_accrue)),
        ("MaxSubmitJobs", bound(it.max_submit_jobs)),
        ("MaxTRES", tres(&it.max_tres)),
        ("MaxTRESPerNode", tres(&it.max_tres_per_node)),
        ("MaxTRESMins", tres(&it.max_tres_mins)),
        ("MaxTRESRunMins", tres(&it.max_tres_run_mins)),
        ("MaxWall", bound(it.max_wall)),
        (
            "MinPrioThreshold",
            bound::<u32>(it.min_priority_threshold.into()),
        ),
    ];
    let set = |(name, value): (&str, Option<String>)| Some(format!("{name}={}", value?));
    let set: Vec<_> = all.into_iter().filter_map(set).collect();
    optional((!set.is_empty()).then(|| set.join(" ")))
}
