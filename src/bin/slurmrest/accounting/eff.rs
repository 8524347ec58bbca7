//! `eff`.

use anyhow::Result;
use futures_util::TryStreamExt;
use slurmrest::{
    Client,
    accounting::{EfficiencyReport, JobEfficiency},
    model::{HistoryFilter, JobId, TimeSpan},
};

use super::{
    period::Period,
    render::{self, bar, rounded},
};
use crate::{
    context::Context,
    output::{self, Table, optional},
    values::WithEach,
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("since", |since| since.help("The start of the period [default: a week ago]")))]
pub struct Arguments {
    /// Jobs, arrays or tasks. Without any: a user's jobs that have ended lately
    #[arg(value_name = "ID", value_delimiter = ',', conflicts_with_all = ["user", "since", "until"])]
    ids: Vec<JobId>,
    /// Whose jobs [default: yours]
    #[arg(short, long)]
    user: Option<String>,
    #[command(flatten)]
    period: Period,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<()> {
        let slurm = context.client().await?;
        let mut report = EfficiencyReport::default();
        for &id in &self.ids {
            report.merge(slurm.efficiency(id).await?);
        }
        if self.ids.is_empty() {
            report = self.recent(&slurm).await?;
        }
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
        let filter = filter.with_each(self.period.until, HistoryFilter::until);
        let (_bar, report) = render::progress_bar();
        let history = slurm.history(filter.with_steps()).on_progress(report);
        let ended = history
            .try_filter(|run| std::future::ready(run.has_started() && run.state.has_ended()));
        Ok(ended.try_collect().await?)
    }
}

fn details(job: &JobEfficiency) -> Table {
    let used = &job.efficiency;
    let line = |fraction: Option<f64>, amount: Option<String>, reserved: Option<String>| {
        let amounts = match (amount, reserved) {
            (None, _) => return "not measured".to_owned(),
            (Some(amount), None) => amount,
            (Some(amount), Some(reserved)) => format!("{amount} of {reserved}"),
        };
        format!("{:15}  {amounts}", bar(fraction))
    };
    let span = |span: Option<TimeSpan>| span.map(|span| span.to_string());
    let (cpu_time, cpu_allocated) = (span(used.cpu_time), span(used.cpu_allocated));
    let (memory, allocated) = (used.memory.map(rounded), used.memory_allocated.map(rounded));
    let (elapsed, time_limit) = (span(used.elapsed), span(used.time_limit));
    let mut properties = vec![
        ("Job", format!("{} ({})", job.id, job.name)),
        ("State", job.state.to_string()),
        ("CPU", line(used.cpu_efficiency, cpu_time, cpu_allocated)),
        ("Memory", line(used.memory_efficiency, memory, allocated)),
        ("Time", line(used.time_efficiency, elapsed, time_limit)),
    ];
    if let Some(count) = used.gpus {
        let busy = (used.gpu_efficiency).map(|fraction| format!("{:.1}", fraction * count as f64));
        let gpus = line(used.gpu_efficiency, busy, Some(format!("{count} busy")));
        let memory = used.gpu_memory.map_or("not measured".into(), rounded);
        properties.extend([("GPUs", gpus), ("GPU memory", memory)]);
    }
    Table::properties(properties)
}

fn overview(report: &EfficiencyReport) -> Table {
    let jobs = report.jobs.iter().map(|job| {
        let labels = [job.id.to_string(), job.name.clone(), job.state.to_string()];
        (labels, &job.efficiency)
    });
    let total = (["all", "", ""].map(String::from), &report.total);
    let rows = Vec::from_iter(jobs.chain((!report.jobs.is_empty()).then_some(total)));
    let mut table = Table::of(&rows)
        .column("ID", |([id, _, _], _)| id)
        .column("NAME", |([_, name, _], _)| name)
        .column("STATE", |([_, _, state], _)| state)
        .column("CPU", |(_, used)| bar(used.cpu_efficiency))
        .column("MEMORY", |(_, used)| bar(used.memory_efficiency))
        .column("PEAK", |(_, used)| optional(used.memory.map(rounded)))
        .column("TIME", |(_, used)| bar(used.time_efficiency))
        .column("ELAPSED", |(_, used)| optional(used.elapsed));
    if report.total.gpu_efficiency.is_some() || report.total.gpu_memory.is_some() {
        table = table
            .column("GPU", |(_, used)| bar(used.gpu_efficiency))
            .column("GPU MEMORY", |(_, used)| {
                optional(used.gpu_memory.map(rounded))
            });
    }
    table.finish()
}
