//! `usage`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Serialize;
use slurmrest::model::{Timestamp, Tres, Usage, UsageSource, UserUsage};

use super::{
    period::{Period, local},
    render::{self, Format, bar, indented},
};
use crate::{
    context::Context,
    output::{self, Table},
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("since", |it| it.help("The start of the period [default: 30 days ago]")))]
pub struct Arguments {
    #[command(flatten)]
    period: Period,
    /// List the users who had most, over all their accounts
    #[arg(long, value_name = "COUNT", num_args = 0..=1, default_missing_value = "10")]
    top: Option<usize>,
    /// The resources to show, such as cpu,gres/gpu,mem,billing. Bars and --top go by the first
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

/// Two labels, and resource-seconds.
type Line<'a> = ([String; 2], &'a Tres);

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<()> {
        let format = Format::chosen(context, self.csv)?;
        let usage = self.fetch(context).await?;
        let resources = self.resources(&usage, format)?;
        let mut users = usage.top_users(&resources[0]);
        users.truncate(self.top.unwrap_or(0));

        let (labels, lines): (_, Vec<Line>) = match self.top {
            Some(_) => (["user", "accounts"], users.iter().map(user_line).collect()),
            None => (["account", "user"], tree_lines(&usage, format)),
        };
        match format {
            Format::Json if self.top.is_some() => output::json(&Top {
                since: usage.since,
                until: usage.until,
                source: usage.source,
                users: &users,
            }),
            Format::Json => output::json(&usage),
            Format::Csv => {
                output::note(summary(&usage));
                csv(labels, &lines, &resources)
            }
            Format::Table => {
                output::line(summary(&usage))?;
                let tops = usage.rows.iter().filter(|row| row.depth == 0);
                let whole = tops.map(|row| hours(&row.tres_seconds, &resources[0]));
                output::line(table(labels, &lines, &resources, whole.sum()))
            }
        }
    }

    async fn fetch(&self, context: &Context) -> Result<Usage> {
        let until = self.period.until.unwrap_or_else(Timestamp::now);
        let period = self.period.since_or_days_back(30)..until;
        let (_bar, report) = render::progress_bar();
        let mut request = context.client().await?.usage(period).on_progress(report);
        if self.from_jobs {
            request = request.counting_jobs();
        }
        let usage = request.await?;
        if usage.rows.is_empty() && usage.source == UsageSource::Rollups {
            output::note("slurmdbd adds up usage after each full hour; for newer, use --from-jobs");
        }
        Ok(usage)
    }

    /// At least one.
    fn resources(&self, usage: &Usage, format: Format) -> Result<Vec<String>> {
        let counts = usage.rows.iter().flat_map(|row| row.tres_seconds.iter());
        let used: BTreeSet<&str> = counts.map(|(name, _)| name).collect();
        if self.tres.is_empty() {
            let is_shown = |name: &str| name == "gres/gpu" || format == Format::Csv;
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

fn summary(usage: &Usage) -> String {
    let source = match usage.source {
        UsageSource::Rollups => "slurmdbd's roll-ups, to the nearest hour",
        _ => "job records",
    };
    let (since, until) = (local(usage.since), local(usage.until));
    format!("Allocated from {since} to {until}, by {source}")
}

fn user_line(user: &UserUsage) -> Line<'_> {
    let labels = [user.user.clone(), user.accounts.join(",")];
    (labels, &user.tres_seconds)
}

fn tree_lines(usage: &Usage, format: Format) -> Vec<Line<'_>> {
    let lines = usage.rows.iter().map(|row| {
        let depth = if format == Format::Table {
            row.depth
        } else {
            0
        };
        let user = row.user.clone().unwrap_or_default();
        ([indented(depth, &row.account), user], &row.tres_seconds)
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
