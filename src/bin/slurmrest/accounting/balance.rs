//! `balance`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use slurmrest::{accounting::Balance, model::AssociationFilter};

use super::render::bar;
use crate::{
    context::Context,
    output::{self, Table, optional},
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
        let filter = AssociationFilter::default();
        let filter = self.account.iter().fold(filter, AssociationFilter::account);
        let filter = self.user.iter().fold(filter, AssociationFilter::user);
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
    let row = |it: &Balance| {
        let limit = it.limit_minutes as f64;
        let user = match (&it.user, &it.partition) {
            (Some(user), Some(partition)) => format!("{user} ({partition})"),
            (user, _) => optional(user.as_ref()),
        };
        [
            it.account.clone(),
            user,
            it.resource.clone(),
            it.limit_minutes.to_string(),
            it.used_minutes.to_string(),
            it.running_minutes.to_string(),
            it.available_minutes().to_string(),
            bar((limit > 0.0).then(|| it.used_minutes as f64 / limit)),
        ]
    };
    Table::new(
        [
            "ACCOUNT", "USER", "RESOURCE", "MINUTES", "USED", "RUNNING", "LEFT", "SPENT",
        ],
        balances.iter().map(row),
    )
}
