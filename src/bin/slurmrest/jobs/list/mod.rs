//! `jobs`.

mod live;
mod view;

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
use slurmrest::{
    Client,
    model::{JobFilter, JobId},
};
use view::View;

use super::filter::{Filter, Ids};
use crate::{
    context::Context,
    output,
    values::{WithEach, duration},
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these jobs, arrays or tasks
    #[arg(value_name = "ID")]
    ids: Vec<Ids>,
    /// The same, as squeue spells it
    #[arg(short, long = "jobs", value_name = "IDS", hide = true)]
    jobs: Vec<Ids>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    view: view::Options,
    /// Keep the table current until Ctrl-C. Into a pipe, print it again whenever a job changes
    #[arg(long)]
    watch: bool,
    /// The pause between the polls of --watch
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "2s")]
    #[arg(requires = "watch")]
    interval: Duration,
}

impl Arguments {
    pub async fn run(mut self, context: &Context) -> Result<()> {
        let slurm = context.client().await?;
        self.filter.split_names();
        let filter = self.filter.build(&slurm).await?;
        let ids = BTreeSet::from_iter(Ids::all(&self.ids).chain(Ids::all(&self.jobs)));
        let has_only_ids = filter.is_empty() && !ids.is_empty();
        let filter = filter.with_each(ids.iter().copied(), JobFilter::id);
        let view = View {
            counts_finished: ids.is_empty() && !self.filter.names_states(),
            is_of_one_user: self.filter.names_one_user(),
            is_json: context.options.json,
            options: self.view,
            ids,
        };
        if self.watch {
            let store = slurm.store().following(filter).interval(self.interval);
            return live::show(&store, &view).await;
        }

        let jobs = view.split_arrays(slurm.jobs_matching(filter).await?);
        if jobs.is_empty() && has_only_ids {
            report_unknown(&slurm, &view.ids).await?;
        }
        view.print(&view.sorted(&jobs))
    }
}

/// As for squeue, an unknown job is an error only if it is the only one.
async fn report_unknown(slurm: &Client, ids: &BTreeSet<JobId>) -> Result<()> {
    let numbers = BTreeSet::from_iter(ids.iter().map(|id| id.base()));
    if let [number] = Vec::from_iter(numbers)[..] {
        // Its error tells where else to look.
        slurm.job(number).await?;
    }
    output::note("the controller has none of these jobs");
    Ok(())
}
