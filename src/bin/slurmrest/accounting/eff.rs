//! `eff`.

use anyhow::Result;
use futures_util::TryStreamExt;
use slurmrest::{
    Client,
    accounting::{Efficiency, EfficiencyReport, JobEfficiency},
    model::{HistoryFilter, JobId, TimeSpan},
};

use super::{
    period::Period,
    render::{self, bar, rounded},
};
use crate::{
    context::Context,
    output::{self, Table, optional},
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("since", |it| it.help("The start of the period [default: a week ago]")))]
pub struct Arguments {
    /// A job, an array or a task. Without one: a user's jobs that have ended lately
    #[arg(conflicts_with_all = ["user", "since", "until"])]
    id: Option<JobId>,
    /// Whose jobs [default: yours]
    #[arg(short, long)]
    user: Option<String>,
    #[command(flatten)]
    period: Period,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<()> {
        let slurm = context.client().await?;
        let report = match self.id {
            Some(id) => slurm.efficiency(id).await?,
            None => self.recent(&slurm).await?,
        };
        if report.jobs.is_empty() {
            output::note("no job of this user has run and ended in the period");
        } else if report.jobs.iter().all(|job| !job.state.has_ended()) {
            output::note("Slurm records what a job used when it ends");
        } else if report.total.elapsed.is_none() {
            output::note("the job never started, or accounting has no record of its run yet");
        }
        context.show(&report, |report| match &report.jobs[..] {
            [only] => details(only),
            _ => overview(report),
        })?;
        if report.jobs.len() > 1 && !context.options.json {
            output::line("\nall: the CPU time of all together, and the highest memory and time")?;
        }
        Ok(())
    }

    async fn recent(self, slurm: &Client) -> Result<EfficiencyReport> {
        let user = match self.user {
            Some(user) => user,
            None => slurm.user_name().await?,
        };
        let since = self.period.since_or_days_back(7);
        let filter = HistoryFilter::default().user(user).since(since);
        let filter = (self.period.until.into_iter()).fold(filter, HistoryFilter::until);
        let (_bar, report) = render::progress_bar();
        let history = slurm.history(filter.with_steps()).on_progress(report);
        let ended = history
            .try_filter(|run| std::future::ready(run.has_started() && run.state.has_ended()));
        Ok(ended.try_collect().await?)
    }
}

fn details(job: &JobEfficiency) -> Table {
    let it = &job.efficiency;
    let line = |fraction: Option<f64>, used: Option<String>, reserved: Option<String>| {
        let amounts = match (used, reserved) {
            (None, _) => return "not measured".to_owned(),
            (Some(used), None) => used,
            (Some(used), Some(reserved)) => format!("{used} of {reserved}"),
        };
        format!("{:15}  {amounts}", bar(fraction))
    };
    let span = |span: Option<TimeSpan>| span.map(|span| span.to_string());
    let cpu = line(it.cpu_efficiency, span(it.cpu_time), span(it.cpu_allocated));
    let (memory, allocated) = (it.memory.map(rounded), it.memory_allocated.map(rounded));
    let time = line(it.time_efficiency, span(it.elapsed), span(it.time_limit));
    Table::properties([
        ("Job", format!("{} ({})", job.id, job.name)),
        ("State", job.state.to_string()),
        ("CPU", cpu),
        ("Memory", line(it.memory_efficiency, memory, allocated)),
        ("Time", time),
    ])
}

fn overview(report: &EfficiencyReport) -> Table {
    let row = |[id, name, state]: [String; 3], it: &Efficiency| {
        [
            id,
            name,
            state,
            bar(it.cpu_efficiency),
            bar(it.memory_efficiency),
            optional(it.memory.map(rounded)),
            bar(it.time_efficiency),
            optional(it.elapsed),
        ]
    };
    let jobs = report.jobs.iter().map(|job| {
        let labels = [job.id.to_string(), job.name.clone(), job.state.to_string()];
        row(labels, &job.efficiency)
    });
    let labels = ["all", "", ""].map(String::from);
    let total = (!report.jobs.is_empty()).then(|| row(labels, &report.total));
    Table::new(
        [
            "ID", "NAME", "STATE", "CPU", "MEMORY", "PEAK", "TIME", "ELAPSED",
        ],
        jobs.chain(total),
    )
}
