//! `usage`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Serialize;
use slurmrest::accounting::UsageRequest;
use slurmrest::model::{Timestamp, Tres, Usage, UsageSource, UserUsage};

use super::{
    period::{Period, local, month},
    render::{self, Format, bar, indented},
};
use crate::{
    context::Context,
    output::{self, Table},
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("since", |it| it.help("The start of the period [default: 30 days ago; by month, the last 12]")))]
pub struct Arguments {
    #[command(flatten)]
    period: Period,
    /// Only these accounts and what is below them
    #[arg(
        short = 'A',
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        alias = "accounts"
    )]
    account: Vec<String>,
    /// Only these users
    #[arg(
        short,
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        alias = "users"
    )]
    user: Vec<String>,
    /// What to group by [default: each account, and each user in it]
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    by: Option<Grouping>,
    /// List the users with the highest usage, over all their accounts
    #[arg(long, conflicts_with = "by", value_name = "COUNT", num_args = 0..=1, default_missing_value = "10")]
    top: Option<usize>,
    /// The resources to show, such as cpu,gres/gpu,mem,billing, or all. Bars and --top go by the first
    /// [default: cpu, and gres/gpu if any was used; in CSV, all]
    #[arg(short = 'T', long, value_delimiter = ',')]
    tres: Vec<String>,
    /// Add up job records even where slurmdbd has roll-ups, which lack the present hour
    #[arg(long)]
    from_jobs: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
}

/// What `--top` prints as JSON.
#[derive(Serialize)]
struct Top<'a> {
    since: Timestamp,
    until: Timestamp,
    source: UsageSource,
    users: &'a [UserUsage],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Grouping {
    /// Each account, with all below it
    Account,
    /// Each user, over all their accounts
    User,
    /// Each calendar month
    Month,
}

/// Two labels, and resource-seconds.
type Line = ([String; 2], Tres);

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<()> {
        let format = Format::chosen(context, self.csv)?;
        let parts = self.fetch(context).await?;
        let resources = self.resources(&parts, format)?;
        let (Some(usage), Some(last)) = (parts.first(), parts.last()) else {
            return Ok(());
        };
        let mut users = usage.top_users(&resources[0]);
        users.truncate(self.top.unwrap_or(usize::MAX));

        let grouping = self.by.or(self.top.map(|_| Grouping::User));
        let (labels, lines): (_, Vec<Line>) = match grouping {
            Some(Grouping::User) => (["user", "accounts"], users.iter().map(user_line).collect()),
            Some(Grouping::Month) => (["month", "users"], parts.iter().map(month_line).collect()),
            _ => (["account", "user"], tree_lines(usage, format)),
        };
        let summary = summary(usage, last.until);
        match (format, grouping) {
            (Format::Json, Some(Grouping::User)) => output::json(&Top {
                since: usage.since,
                until: usage.until,
                source: usage.source,
                users: &users,
            }),
            (Format::Json, Some(Grouping::Month)) => output::json(&parts),
            (Format::Json, _) => output::json(usage),
            (Format::Csv, _) => {
                output::note(summary);
                csv(labels, &lines, &resources)
            }
            (Format::Table, _) => {
                output::line(summary)?;
                let whole = parts.iter().map(|it| hours(&it.total(), &resources[0]));
                output::line(table(labels, &lines, &resources, whole.sum()))
            }
        }
    }

    /// The usage of each month with `--by month`, and otherwise of the whole period.
    async fn fetch(&self, context: &Context) -> Result<Vec<Usage>> {
        let is_monthly = self.by == Some(Grouping::Month);
        let until = self.period.until.unwrap_or_else(Timestamp::now);
        let since = if is_monthly {
            self.period.since_or_months_back(11)
        } else {
            self.period.since_or_days_back(30)
        };
        let (_bar, report) = render::progress_bar();
        let mut request = context.client().await?.usage(since..until);
        request = self.account.iter().fold(request, UsageRequest::account);
        request = self
            .user
            .iter()
            .fold(request, UsageRequest::user)
            .on_progress(report);
        if self.from_jobs {
            request = request.counting_jobs();
        }
        let mut parts = if is_monthly {
            request.by_month().await?
        } else {
            vec![request.await?]
        };
        if (parts.iter()).all(|it| it.rows.is_empty() && it.source == UsageSource::Rollups) {
            output::note("slurmdbd adds up usage after each full hour; for newer, use --from-jobs");
        }
        if self.by == Some(Grouping::Account) && self.user.is_empty() {
            (parts.iter_mut()).for_each(|usage| usage.rows.retain(|row| row.user.is_none()));
        }
        let is_narrowed = !self.account.is_empty() || !self.user.is_empty();
        if is_narrowed && parts.iter().all(|usage| usage.rows.is_empty()) {
            output::note("no usage of that account or user is visible to you; check its spelling");
        }
        Ok(parts)
    }

    /// The resources to show. There is always at least one.
    fn resources(&self, parts: &[Usage], format: Format) -> Result<Vec<String>> {
        let rows = parts.iter().flat_map(|usage| &usage.rows);
        let counts = rows.flat_map(|row| row.tres_seconds.iter());
        let used: BTreeSet<&str> = counts.map(|(name, _)| name).collect();
        let wants_all = self
            .tres
            .iter()
            .any(|name| name.eq_ignore_ascii_case("all"));
        if self.tres.is_empty() || wants_all {
            let is_shown = |name: &str| name == "gres/gpu" || format == Format::Csv || wants_all;
            let others = used.into_iter().filter(|&it| it != "cpu" && is_shown(it));
            return Ok(["cpu"].into_iter().chain(others).map(Into::into).collect());
        }
        let spell = |name: &String| {
            let name = name.trim().to_lowercase();
            let name = if name == "gpu" { "gres/gpu" } else { &name };
            let listed = used.iter().find(|it| it.eq_ignore_ascii_case(name));
            let is_possible =
                name.contains('/') || ["cpu", "mem", "node", "billing"].contains(&name);
            ensure!(
                listed.is_some() || is_possible,
                "{name:?} is not a resource; write cpu, mem, node, billing or a name like gres/gpu"
            );
            Ok((*listed.unwrap_or(&name)).to_owned())
        };
        self.tres.iter().map(spell).collect()
    }
}

fn summary(usage: &Usage, until: Timestamp) -> String {
    let source = match usage.source {
        UsageSource::Rollups => "slurmdbd's roll-ups, in whole hours",
        _ => "the job records that you may see",
    };
    let (since, until) = (local(usage.since), local(until));
    format!("Allocated from {since} to {until}, by {source}")
}

fn user_line(user: &UserUsage) -> Line {
    let labels = [user.user.clone(), user.accounts.join(",")];
    (labels, user.tres_seconds.clone())
}

/// The month, and how many users had anything in it.
fn month_line(usage: &Usage) -> Line {
    let users = usage.top_users("cpu").len();
    ([month(usage.since), users.to_string()], usage.total())
}

fn tree_lines(usage: &Usage, format: Format) -> Vec<Line> {
    let lines = usage.rows.iter().map(|row| {
        let depth = if format == Format::Table {
            row.depth
        } else {
            0
        };
        let user = row.user.clone().unwrap_or_default();
        (
            [indented(depth, &row.account), user],
            row.tres_seconds.clone(),
        )
    });
    lines.collect()
}

fn hours(seconds: &Tres, resource: &str) -> f64 {
    seconds.get(resource).unwrap_or(0) as f64 / 3600.0
}

fn title(resource: &str) -> String {
    let unit = if resource == "mem" { "_mib" } else { "" };
    format!("{resource}{unit}_hours")
}

fn csv(labels: [&str; 2], lines: &[Line], resources: &[String]) -> Result<()> {
    let titles = resources.iter().map(|name| title(name));
    let header: Vec<_> = labels.map(String::from).into_iter().chain(titles).collect();
    let rows = lines.iter().map(|(labels, seconds)| {
        let cell = |name: &String| format!("{:.4}", hours(seconds, name));
        let cells = resources.iter().map(cell);
        labels.iter().cloned().chain(cells).collect()
    });
    render::csv([header].into_iter().chain(rows))
}

fn table(labels: [&str; 2], lines: &[Line], resources: &[String], whole: f64) -> Table {
    let titles = resources.iter().map(|name| title(name).replace('_', " "));
    let header = labels.map(String::from).into_iter().chain(titles);
    let rows = lines.iter().map(|(labels, seconds)| {
        let cell = |name: &String| format!("{:9.2}", hours(seconds, name));
        let share = bar((whole > 0.0).then(|| hours(seconds, &resources[0]) / whole));
        let cells = resources.iter().map(cell);
        labels.iter().cloned().chain(cells).chain([share])
    });
    let header = header.chain(["share".into()]);
    Table::new(header.map(|title| title.to_uppercase()), rows)
}
