//! `usage`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Serialize;
use slurmrest::accounting::UsageRequest;
use slurmrest::model::{Timestamp, Tres, Usage, UsageGroup, UsageGrouping, UsageSource, UserUsage};

use super::{
    period::{Period, month},
    render::{self, Format, bar, indented},
};
use crate::{
    context::Context,
    output::{self, Table, local},
    values::WithEach,
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("since", |since| since.help("The start of the period [default: 30 days ago; by month, the last 12]")))]
pub struct Arguments {
    #[command(flatten)]
    period: Period,
    /// Only these accounts and what is below them
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(alias = "accounts")]
    account: Vec<String>,
    /// Only these users
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(alias = "users")]
    user: Vec<String>,
    /// What gets a line: one or more of account, user, month, partition, qos and wckey, as in
    /// account,month [default: each account, and each user in it]
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    by: Vec<UsageGrouping>,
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

/// Labels, and resource-seconds.
type Line = (Vec<String>, Tres);

/// What a table or CSV shows.
struct Report {
    summary: String,
    labels: Vec<String>,
    lines: Vec<Line>,
    resources: Vec<String>,
    /// The hours of the first resource, of which each line is a share.
    whole: f64,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<()> {
        use UsageGrouping::{Account, Month, User};

        let format = Format::chosen(context, self.csv)?;
        let until = self.period.until.unwrap_or_else(Timestamp::now);
        let since = if self.by.contains(&Month) {
            self.period.since_or_months_back(11)
        } else {
            self.period.since_or_days_back(30)
        };
        let slurm = context.client().await?;
        let mut request = slurm
            .usage(since..until)
            .with_each(&self.account, UsageRequest::account)
            .with_each(&self.user, UsageRequest::user);
        if self.from_jobs {
            request = request.counting_jobs();
        }
        let grouping = match self.by[..] {
            [] => self.top.map(|_| User),
            [only @ (Account | Month | User)] => Some(only),
            _ => return self.show_groups(request, format).await,
        };
        self.show_tree(request, grouping, format).await
    }

    async fn show_groups(&self, request: UsageRequest, format: Format) -> Result<()> {
        let usage = {
            let (_bar, report) = render::progress_bar();
            request.on_progress(report).by(&self.by).await?
        };
        let total = usage.total();
        self.note_if_nothing(&total, usage.source);
        let resources = self.resources(&total, format)?;
        if format == Format::Json {
            return output::json(&usage);
        }
        let lines = (usage.rows.iter()).map(|row| group_line(row, &usage.by, format));
        let report = Report {
            summary: summary(usage.since, usage.until, usage.source),
            labels: usage.by.iter().map(ToString::to_string).collect(),
            lines: lines.collect(),
            whole: hours(&total, &resources[0]),
            resources,
        };
        report.print(format)
    }

    /// The account tree, or its accounts, users or months.
    async fn show_tree(
        &self,
        request: UsageRequest,
        grouping: Option<UsageGrouping>,
        format: Format,
    ) -> Result<()> {
        use UsageGrouping::{Account, Month, User};

        let mut parts = {
            let (_bar, report) = render::progress_bar();
            let request = request.on_progress(report);
            match grouping {
                Some(Month) => request.by_month().await?,
                _ => vec![request.await?],
            }
        };
        if grouping == Some(Account) && self.user.is_empty() {
            (parts.iter_mut()).for_each(|usage| usage.rows.retain(|row| row.user.is_none()));
        }
        let (Some(usage), Some(last)) = (parts.first(), parts.last()) else {
            return Ok(());
        };
        let totals = Vec::from_iter(parts.iter().map(Usage::total));
        let used: Tres = totals.iter().flat_map(Tres::iter).collect();
        self.note_if_nothing(&used, usage.source);
        let resources = self.resources(&used, format)?;
        let mut users = usage.top_users(&resources[0]);
        users.truncate(self.top.unwrap_or(usize::MAX));

        let (labels, lines): (_, Vec<Line>) = match (format, grouping) {
            (Format::Json, Some(User)) => {
                return output::json(&Top {
                    since: usage.since,
                    until: usage.until,
                    source: usage.source,
                    users: &users,
                });
            }
            (Format::Json, Some(Month)) => return output::json(&parts),
            (Format::Json, _) => return output::json(usage),
            (_, Some(User)) => (["user", "accounts"], users.iter().map(user_line).collect()),
            (_, Some(Month)) => (["month", "users"], parts.iter().map(month_line).collect()),
            _ => (["account", "user"], tree_lines(usage, format)),
        };
        let report = Report {
            summary: summary(usage.since, last.until, usage.source),
            labels: labels.map(String::from).into(),
            lines,
            whole: totals.iter().map(|total| hours(total, &resources[0])).sum(),
            resources,
        };
        report.print(format)
    }

    fn note_if_nothing(&self, used: &Tres, source: UsageSource) {
        if !used.is_empty() {
            return;
        }
        if source == UsageSource::Rollups {
            output::note("slurmdbd adds up usage after each full hour; for newer, use --from-jobs");
        }
        if !self.account.is_empty() || !self.user.is_empty() {
            output::note("no usage of that account or user is visible to you; check its spelling");
        }
    }

    /// The resources to show. There is always at least one.
    fn resources(&self, used: &Tres, format: Format) -> Result<Vec<String>> {
        let used: BTreeSet<&str> = used.iter().map(|(name, _)| name).collect();
        let wants_all = self
            .tres
            .iter()
            .any(|name| name.eq_ignore_ascii_case("all"));
        if self.tres.is_empty() || wants_all {
            let is_shown = |name: &str| name == "gres/gpu" || format == Format::Csv || wants_all;
            let others = used
                .into_iter()
                .filter(|&name| name != "cpu" && is_shown(name));
            return Ok(["cpu"].into_iter().chain(others).map(Into::into).collect());
        }
        let spell = |name: &String| {
            let name = name.trim().to_lowercase();
            let name = if name == "gpu" { "gres/gpu" } else { &name };
            let listed = used.iter().find(|known| known.eq_ignore_ascii_case(name));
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

fn summary(since: Timestamp, until: Timestamp, source: UsageSource) -> String {
    let source = match source {
        UsageSource::Rollups => "slurmdbd's roll-ups, in whole hours",
        _ => "the job records that you may see",
    };
    let (since, until) = (local(since), local(until));
    format!("Allocated from {since} to {until}, by {source}")
}

fn user_line(user: &UserUsage) -> Line {
    let labels = vec![user.user.clone(), user.accounts.join(",")];
    (labels, user.tres_seconds.clone())
}

/// The month, and how many users had anything in it.
fn month_line(usage: &Usage) -> Line {
    let users = usage.top_users("cpu").len();
    (vec![month(usage.since), users.to_string()], usage.total())
}

fn tree_lines(usage: &Usage, format: Format) -> Vec<Line> {
    let lines = usage.rows.iter().map(|row| {
        let account = account_label(&row.account, row.depth, format);
        let user = row.user.clone().unwrap_or_default();
        (vec![account, user], row.tres_seconds.clone())
    });
    lines.collect()
}

fn account_label(name: &str, depth: usize, format: Format) -> String {
    indented(if format == Format::Table { depth } else { 0 }, name)
}

fn group_line(row: &UsageGroup, by: &[UsageGrouping], format: Format) -> Line {
    let cell = |&grouping: &UsageGrouping| match (row.label(grouping), format) {
        (Some(name), _) if grouping == UsageGrouping::Account => {
            account_label(name, row.depth, format)
        }
        (name, Format::Table) => output::optional(name),
        (name, _) => name.unwrap_or_default().to_owned(),
    };
    (by.iter().map(cell).collect(), row.tres_seconds.clone())
}

fn hours(seconds: &Tres, resource: &str) -> f64 {
    seconds.get(resource).unwrap_or(0) as f64 / 3600.0
}

fn title(resource: &str) -> String {
    let unit = if resource == "mem" { "_mib" } else { "" };
    format!("{resource}{unit}_hours")
}

impl Report {
    fn print(&self, format: Format) -> Result<()> {
        if format == Format::Csv {
            output::note(&self.summary);
            return self.print_csv();
        }
        output::line(&self.summary)?;
        output::line(self.table())
    }

    fn print_csv(&self) -> Result<()> {
        let titles = self.resources.iter().map(|name| title(name));
        let header: Vec<_> = self.labels.iter().cloned().chain(titles).collect();
        let rows = self.lines.iter().map(|(labels, seconds)| {
            let cell = |name: &String| format!("{:.4}", hours(seconds, name));
            let cells = self.resources.iter().map(cell);
            labels.iter().cloned().chain(cells).collect()
        });
        render::csv([header].into_iter().chain(rows))
    }

    fn table(&self) -> Table {
        let (resources, whole) = (&self.resources, self.whole);
        let titles = resources.iter().map(|name| title(name).replace('_', " "));
        let header = self.labels.iter().cloned().chain(titles);
        let rows = self.lines.iter().map(|(labels, seconds)| {
            let cell = |name: &String| format!("{:9.2}", hours(seconds, name));
            let share = bar((whole > 0.0).then(|| hours(seconds, &resources[0]) / whole));
            let cells = resources.iter().map(cell);
            labels.iter().cloned().chain(cells).chain([share])
        });
        let header = header.chain(["share".into()]);
        Table::new(header.map(|title| title.to_uppercase()), rows)
    }
}
