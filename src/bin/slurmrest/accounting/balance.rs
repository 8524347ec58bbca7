//! `balance`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use slurmrest::{accounting::Balance, model::AssociationFilter};

use super::render::bar;
use crate::{
    context::Context,
    output::{self, Table, optional},
    values::WithEach,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only the allocations that apply to these accounts: their own, and those above them
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmpty::new())]
    account: Vec<String>,
    /// Only those that apply to these users
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmpty::new())]
    user: Vec<String>,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<()> {
        let filter = AssociationFilter::default()
            .with_each(self.account, AssociationFilter::account)
            .with_each(self.user, AssociationFilter::user);
        let balances = context.client().await?.balances(filter).await?;
        if !balances.hidden_accounts.is_empty() {
            output::note(format_args!(
                "this list may be incomplete: the site hides the usage of {} from you",
                balances.hidden_accounts.join(", ")
            ));
        } else if balances.rows.is_empty() {
            output::note("no account or user here has a GrpTRESMins");
        }
        context.show(&balances.rows[..], table)
    }
}

fn table(balances: &[Balance]) -> Table {
    Table::of(balances)
        .column("ACCOUNT", |row| &row.account)
        .column("USER", |row| match (&row.user, &row.partition) {
            (Some(user), Some(partition)) => format!("{user} ({partition})"),
            (user, _) => optional(user.as_ref()),
        })
        .column("RESOURCE", |row| &row.resource)
        .column("MINUTES", |row| row.limit_minutes)
        .column("USED", |row| row.used_minutes)
        .column("RUNNING", |row| row.running_minutes)
        .column("LEFT", Balance::available_minutes)
        .column("SPENT", |row| {
            let limit = row.limit_minutes as f64;
            bar((limit > 0.0).then(|| row.used_minutes as f64 / limit))
        })
        .finish()
}
