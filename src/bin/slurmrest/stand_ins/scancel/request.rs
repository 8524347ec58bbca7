//! What scancel's options and variables ask for.

use std::{collections::HashSet, env};

use anyhow::{Context as _, Result, anyhow, bail};
use slurmrest::model::{JobFilter, JobId, Signal};

use super::selection::Filters;
use crate::stand_ins::{Cluster, CommandLine, Opt, report};

const NOT_SENT: &str = "use Slurm's own scancel for it";

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-A, --account=NAME", "Only jobs of this account"),
    Opt::new("-b, --batch", "Signal the batch shell alone"),
    Opt::new("--ctld", "Exit with 0 even if a job refuses, as scancel then does"),
    Opt::new("-f, --full", "Signal the batch shell and all that it has started"),
    Opt::new("-i, --interactive", "Ask about each job"),
    Opt::new("-M, --clusters, --cluster=NAMES", "The clusters to act on, or all"),
    Opt::new("--me", "Only jobs of the token's user"),
    Opt::new("-n, --name, --jobname=NAME", "Only jobs with this name"),
    Opt::new("-p, --partition=NAME", "Only jobs in this partition"),
    Opt::new("-Q, --quiet", "Say nothing of jobs that are over"),
    Opt::new("-q, --qos=NAME", "Only jobs with this QOS"),
    Opt::new("-R, --reservation=NAME", "Only jobs in this reservation"),
    Opt::new("-s, --signal=SIGNAL", "Send this signal to the steps, instead of cancelling"),
    Opt::new("-t, --state=STATE", "Only jobs that are PENDING, RUNNING or SUSPENDED"),
    Opt::new("-u, --user=NAME", "Only jobs of this user"),
    Opt::new("-v, --verbose", "Name each job"),
    Opt::new("-w, --nodelist=NODES", "Only jobs on any of these nodes"),
    Opt::new("--wckey=KEY", "Only jobs with this wckey"),
    Opt::lacking("--admin-comment=TEXT", "slurmrestd does not take it"),
    Opt::lacking("--sibling=CLUSTER", "slurmrestd does not take it"),
    Opt::lacking("-c, --cron", NOT_SENT),
    Opt::lacking("-H, --hurry", NOT_SENT),
];

pub struct Request {
    pub ids: Vec<JobId>,
    pub filters: Filters,
    pub action: Action,
    /// With a signal, even KILL, scancel looks the jobs up first and fails for one that is over.
    pub has_signal: bool,
    pub clusters: Option<String>,
    pub asks_controller: bool,
    pub is_interactive: bool,
    pub is_quiet: bool,
    pub is_verbose: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Cancel,
    SignalAll(Signal),
    SignalSteps(Signal),
    SignalScript(Signal),
}

impl Request {
    pub fn read(line: &CommandLine) -> Result<Self> {
        for name in ["SCANCEL_CRON", "SCANCEL_HURRY"] {
            if env::var_os(name).is_some() {
                bail!("this stand-in lacks {name}: {NOT_SENT}");
            }
        }
        let variable = |option: &str| env::var(format!("SCANCEL_{}", option.to_uppercase())).ok();
        let setting = |option| line.value_or(option, variable(option));
        let is_true = |value: String| ["t", "true"].contains(&&*value.to_lowercase());
        let switch = |option| line.has(option) || variable(option).is_some_and(is_true);

        let signal = line.value("signal").map(|name| {
            (name.parse()).map_err(|_| report::verbatim(format!("Unknown job signal: {name}")))
        });
        let signal: Option<Signal> = signal.transpose()?;
        let action = match signal.unwrap_or(Signal::KILL) {
            signal if switch("batch") && !switch("full") => Action::SignalScript(signal),
            Signal::KILL => Action::Cancel,
            signal if switch("full") => Action::SignalAll(signal),
            signal => Action::SignalSteps(signal),
        };
        let is_mine = line.last_of(&["me", "user"]) == Some("me");
        let nodes = line
            .value("nodelist")
            .map(|nodes| match nodes.contains('/') {
                true => bail!("this stand-in reads no file for --nodelist"),
                false => nodes.parse().context("--nodelist"),
            });
        let filters = Filters {
            account: setting("account").map(|name| name.to_lowercase()),
            name: setting("name"),
            partition: setting("partition"),
            qos: setting("qos").map(|name| name.to_lowercase()),
            reservation: line.value("reservation").map(str::to_owned),
            state: setting("state").as_deref().map(state_filter).transpose()?,
            user: setting("user").filter(|_| !is_mine),
            is_mine,
            nodes: nodes.transpose()?,
            wckey: setting("wckey"),
        };
        let ids = job_ids(&line.operands)?;
        if ids.is_empty() && filters.is_empty() {
            bail!("No job identification provided");
        }
        let clusters = Cluster::names(line);
        Ok(Self {
            ids,
            filters,
            action,
            has_signal: signal.is_some(),
            asks_controller: line.has("ctld") || variable("ctld").is_some() || clusters.is_some(),
            clusters,
            is_interactive: switch("interactive"),
            is_quiet: line.has("quiet"),
            is_verbose: switch("verbose") && !line.has("quiet"),
        })
    }

    /// Whether it only cancels, without asking.
    pub fn is_plain_cancel(&self) -> bool {
        self.action == Action::Cancel && !self.is_interactive
    }
}

impl Action {
    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Cancel => None,
            Self::SignalAll(signal) | Self::SignalSteps(signal) | Self::SignalScript(signal) => {
                Some(signal)
            }
        }
    }
}

/// `all` is a word of squeue's, which scancel refuses.
fn state_filter(name: &str) -> Result<JobFilter> {
    let filter = JobFilter::default().state_named(name).ok();
    filter.filter(|filter| !filter.is_empty()).ok_or_else(|| {
        report::verbatim(format!(
            "Invalid job state specified: {name}\n\
             Valid job states are PENDING, RUNNING, and SUSPENDED"
        ))
    })
}

fn job_ids(words: &[String]) -> Result<Vec<JobId>> {
    let mut ids = Vec::new();
    for word in words {
        let listed = JobId::parse_list(&word.replace("_*", ""));
        ids.extend(listed.map_err(|_| match word.split_once('.') {
            Some((job, _)) if job.parse::<JobId>().is_ok() => {
                anyhow!("slurmrestd cannot signal the step {word} alone; name the job as {job}")
            }
            _ => anyhow!("Invalid job id {word}"),
        })?);
    }
    // A job that is named twice would get its signal twice.
    let mut seen = HashSet::new();
    ids.retain(|&id| seen.insert(id));
    Ok(ids)
}
