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
    let gpus = it.gpus.map(|count| {
        let busy = it
            .gpu_efficiency
            .map(|fraction| format!("{:.1}", fraction * count as f64));
        [
            (
                "GPUs",
                line(it.gpu_efficiency, busy, Some(format!("{count} busy"))),
            ),
            (
                "GPU memory",
                it.gpu_memory.map_or("not measured".into(), rounded),
            ),
        ]
    });
    let properties = [
        ("Job", format!("{} ({})", job.id, job.name)),
        ("State", job.state.to_string()),
        ("CPU", cpu),
        ("Memory", line(it.memory_efficiency, memory, allocated)),
        ("Time", time),
    ];
    Table::properties(properties.into_iter().chain(gpus.into_iter().flatten()))
}

fn overview(report: &EfficiencyReport) -> Table {
    let has_gpus = report.total.gpu_efficiency.is_some() || report.total.gpu_memory.is_some();
    let columns = if has_gpus { 10 } else { 8 };
    let row = |[id, name, state]: [String; 3], it: &Efficiency| {
        let cells = [
            id,
            name,
            state,
            bar(it.cpu_efficiency),
            bar(it.memory_efficiency),
            optional(it.memory.map(rounded)),
            bar(it.time_efficiency),
            optional(it.elapsed),
            bar(it.gpu_efficiency),
            optional(it.gpu_memory.map(rounded)),
        ];
        cells.into_iter().take(columns)
    };
    let jobs = report.jobs.iter().map(|job| {
        let labels = [job.id.to_string(), job.name.clone(), job.state.to_string()];
        row(labels, &job.efficiency)
    });
    let labels = ["all", "", ""].map(String::from);
    let total = (!report.jobs.is_empty()).then(|| row(labels, &report.total));
    let titles = [
        "ID",
        "NAME",
        "STATE",
        "CPU",
        "MEMORY",
        "PEAK",
        "TIME",
        "ELAPSED",
        "GPU",
        "GPU MEMORY",
    ];
    Table::new(&titles[..columns], jobs.chain(total))
}
