//! Which jobs squeue lists.

use std::{collections::HashSet, env};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use slurmrest::{
    Client,
    model::{Hostlist, Job, JobFilter, JobFlag, JobId, JobState, Limit, TimeSpan, Timestamp},
};

use super::queue::{self, Scope};
use crate::stand_ins::{CommandLine, format::items};

pub struct Selection {
    /// In the order given. Slurm takes a component for its whole job.
    pub ids: Vec<JobId>,
    /// An empty list matches no job, whereas a filter without conditions matches all.
    has_empty_list: bool,
    users: Vec<String>,
    is_only_own: bool,
    excludes_own: bool,
    names: Vec<String>,
    accounts: Vec<String>,
    qos: Option<Vec<String>>,
    partitions: Option<Vec<String>>,
    licenses: Option<Vec<String>>,
    reservations: Option<Vec<String>>,
    nodes: Option<Hostlist>,
    states: Option<JobFilter>,
    /// `--running-over` and `--running-under`.
    run_time: [Option<Limit<TimeSpan>>; 2],
    shows_hidden: bool,
    is_local: bool,
    pub is_only_state: bool,
}

impl Selection {
    pub fn read(line: &CommandLine) -> Result<Self> {
        let list = |option, variable| line.value_or(option, env::var(variable).ok()).map(split);
        let partitions = list("partitions", "SQUEUE_PARTITION");
        let states = line.value_or("states", env::var("SQUEUE_STATES").ok());
        let states = states.or_else(|| line.has("start").then(|| "PD".to_owned()));
        let nodes = line.value("nodelist").map(str::parse).transpose();
        let (id_list, is_only_state) = (list_of_ids(line)?, line.has("only-job-state"));
        let ids = ids(id_list.unwrap_or_default())?;
        let accounts = list("accounts", "SQUEUE_ACCOUNT");
        let names = list("name", "SQUEUE_NAMES");
        let users =
            list("user", "SQUEUE_USERS").filter(|_| line.last_of(&["me", "user"]) != Some("me"));
        let lists = [
            id_list.map(split),
            states.as_ref().map(split),
            accounts.clone(),
            names.clone(),
            users.clone(),
        ];
        let shows_hidden = match line.last_of(&["all", "hide", "partitions"]) {
            Some(option) => option != "hide",
            None => partitions.is_some() || super::is_set("SQUEUE_ALL"),
        };
        Ok(Self {
            shows_hidden: shows_hidden || !ids.is_empty() || is_only_state,
            is_local: line.last_of(&["local", "clusters"]).is_some()
                || ["SQUEUE_LOCAL", "SLURM_CLUSTERS"]
                    .into_iter()
                    .any(super::is_set),
            is_only_state,
            ids,
            has_empty_list: lists.iter().flatten().any(Vec::is_empty),
            is_only_own: users.is_none() && line.has("me"),
            users: users.unwrap_or_default(),
            excludes_own: line.has("notme"),
            names: names.unwrap_or_default(),
            accounts: accounts.unwrap_or_default(),
            qos: list("qos", "SQUEUE_QOS"),
            partitions,
            licenses: list("licenses", "SQUEUE_LICENSES"),
            reservations: line.value("reservation").map(split),
            nodes: nodes.context("invalid entry for --nodelist")?,
            states: states.as_deref().map(state_filter).transpose()?,
            run_time: run_time(line)?,
        })
    }

    /// The selected records, in the controller's order. An unknown id is an error only if it is
    /// the only one.
    pub async fn fetch(&self, slurm: &Client) -> Result<Vec<Job>> {
        let me = match self.is_only_own || self.excludes_own {
            true => Some(slurm.user_name().await?),
            false => None,
        };
        let own = me.iter().filter(|_| self.is_only_own);
        let users = Vec::from_iter(self.users.iter().chain(own));
        // squeue asks for one user's jobs with a call that covers the federation, except for root.
        let scope = match users[..] {
            _ if self.shows_hidden => Scope::All,
            [only] if !self.is_local && only != "root" => Scope::Federation,
            _ => Scope::Local,
        };
        let mut filter = users
            .into_iter()
            .fold(JobFilter::default(), JobFilter::user);
        filter = self.names.iter().fold(filter, JobFilter::name);
        filter = self.accounts.iter().fold(filter, JobFilter::account);
        filter = self.nodes.iter().cloned().fold(filter, JobFilter::nodes);
        filter = (self.ids.iter().map(|id| id.base())).fold(filter, JobFilter::id);
        let mut jobs = match self.ids[..] {
            _ if self.has_empty_list => Vec::new(),
            [only] if !self.is_only_state => queue::numbered(slurm, only.base()).await?,
            _ => queue::matching(slurm, filter.clone(), scope).await?,
        };
        self.require_known_nodes(slurm).await?;
        let is_excluded = |job: &Job| self.excludes_own && job.user == me;
        jobs.retain(|job| {
            filter.matches(job) != Some(false) && !is_excluded(job) && self.matches(job)
        });
        Ok(jobs)
    }

    pub fn allows_partition(&self, names: &str) -> bool {
        allows(&self.partitions, |wanted| {
            names.split(',').any(|name| name == wanted)
        })
    }

    /// The first of the ids that names the record, or a task in it.
    pub fn id_of(&self, job: &Job) -> Option<JobId> {
        (self.ids.iter().copied()).find(|&id| queue::is_named(job, id))
    }

    fn matches(&self, job: &Job) -> bool {
        let is = |own: &Option<String>, wanted: &str| {
            own.iter().any(|own| own.eq_ignore_ascii_case(wanted))
        };
        let lists = |own: &Option<String>, wanted: &str| {
            let mut items = own.iter().flat_map(|list| list.split(','));
            items.any(|item| item.split(':').next() == Some(wanted))
        };
        (self.ids.is_empty() || self.id_of(job).is_some())
            && allows(&self.qos, |wanted| is(&job.qos, wanted))
            && allows(&self.licenses, |wanted| lists(&job.licenses, wanted))
            && allows(&self.reservations, |wanted| lists(&job.reservation, wanted))
            && self.allows_partition(&job.partition)
            && self.allows_state_of(job)
            && self.allows_run_time_of(job)
    }

    fn allows_state_of(&self, job: &Job) -> bool {
        use JobState::{Pending, Running, Suspended, Unknown};

        let is_ending = |flag: &JobFlag| matches!(flag, JobFlag::Completing | JobFlag::StageOut);
        match &self.states {
            Some(states) => states.matches(job) == Some(true),
            None => {
                // A job that is missing from the list would pass for one that has ended.
                let may_run_on_sibling = job.state == Unknown && !job.siblings.is_empty();
                matches!(job.state, Pending | Running | Suspended)
                    || may_run_on_sibling
                    || job.state_flags.iter().any(is_ending)
            }
        }
    }

    fn allows_run_time_of(&self, job: &Job) -> bool {
        let [over, under] = self.run_time;
        let used = || Limit::At(job.run_time(Timestamp::now()));
        over.or(under).is_none()
            || job.state == JobState::Running
                && over.is_none_or(|over| used() >= over)
                && under.is_none_or(|under| used() < under)
    }

    /// A mistyped node must not look like an idle one.
    async fn require_known_nodes(&self, slurm: &Client) -> Result<()> {
        let Some(wanted) = &self.nodes else {
            return Ok(());
        };
        let known = slurm.nodes_named(wanted).await?;
        let known = HashSet::<&str>::from_iter(known.iter().map(|node| &*node.name));
        match wanted.iter().find(|name| !known.contains(&**name)) {
            Some(name) => bail!("Invalid node name {name}"),
            None => Ok(()),
        }
    }
}

fn split(list: impl AsRef<str>) -> Vec<String> {
    items(list.as_ref()).map(str::to_owned).collect()
}

fn allows(wanted: &Option<Vec<String>>, is_match: impl Fn(&str) -> bool) -> bool {
    (wanted.as_ref()).is_none_or(|wanted| wanted.iter().any(|item| is_match(item)))
}

/// The list may be attached to `--jobs`, or be the only operand.
fn list_of_ids(line: &CommandLine) -> Result<Option<&str>> {
    let mut operands = line.operands.iter().map(String::as_str);
    let operand = line.has("jobs").then(|| operands.next()).flatten();
    if let Some(extra) = operands.next() {
        bail!("Unrecognized option: {extra}");
    }
    Ok(operand.or(line.value("jobs")))
}

fn ids(list: &str) -> Result<Vec<JobId>> {
    let parse = |text: &str| {
        // A step stands for its job.
        match text.split('.').next().unwrap_or_default().parse() {
            Ok(JobId::Component { leader, .. }) => Ok(leader.into()),
            id => id.map_err(|_| anyhow!("Invalid job id: {text}")),
        }
    };
    items(list).map(parse).collect()
}

fn state_filter(list: &str) -> Result<JobFilter> {
    items(list).try_fold(JobFilter::default(), |filter, name| {
        let filter = filter.state_named(name);
        filter.with_context(|| format!("Invalid job state specified: {name}"))
    })
}

fn run_time(line: &CommandLine) -> Result<[Option<Limit<TimeSpan>>; 2]> {
    let read = |option| {
        let span = line.value(option).map(str::parse).transpose();
        span.context("Invalid time limit specification")
    };
    let (over, under) = (read("running-over")?, read("running-under")?);
    ensure!(
        under.is_none() || over <= under,
        "--running-over is longer than --running-under, so no job can match"
    );
    Ok([over, under])
}
