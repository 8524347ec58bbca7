//! Turns sacct's options into searches of the database.

use std::{collections::HashMap, ops::Range};

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::TryStreamExt;
use slurmrest::{
    Client, ErrorKind,
    model::{
        AssociationFilter, HistoryFilter, Hostlist, JobId, JobRecord, JobState, RunState, Timestamp,
    },
};

use super::{
    super::{
        cluster::{UnknownCluster, is_all},
        format::{has_any_node, hostlist, joined},
    },
    Cluster, CommandLine, report,
    selection::{self, Conditions},
    users,
};

/// More than any cluster has.
const MAX_NODES: u64 = 1 << 17;

/// A way to the database, and Slurm's name for the cluster whose records are wanted from it.
pub type Database = (Cluster, String);

pub struct Search<'a> {
    line: &'a CommandLine,
    /// The items of `--jobs`, each with the step that it names.
    jobs: Vec<(JobId, Option<&'a str>)>,
    states: Vec<RunState>,
    nodes: Option<Hostlist>,
    period: Range<Timestamp>,
    conditions: Conditions<'a>,
}

impl<'a> Search<'a> {
    pub fn new(line: &'a CommandLine, now: Timestamp) -> Result<Self> {
        let jobs = line.items("jobs").map(job_and_step);
        let jobs = jobs.collect::<Result<Vec<_>>>()?;
        if jobs.is_empty() && line.has("batch-script") {
            bail!("--batch-script needs some jobs; name them with -j");
        }
        let states = line.items("state").map(str::parse);
        let states = states.collect::<Result<Vec<RunState>, _>>()?;
        let nodes = line.values("nodelist").next();
        let nodes = nodes.map(|list| hostlist(list, MAX_NODES)).transpose()?;
        Ok(Self {
            period: period(line, !jobs.is_empty(), !states.is_empty(), now)?,
            conditions: Conditions::new(line)?,
            line,
            jobs,
            states,
            nodes,
        })
    }

    /// The records to print, in order, with only the steps to print.
    pub async fn run(&self, databases: &[Database]) -> Result<Vec<JobRecord>> {
        ensure!(
            self.nodes.is_none() || databases.len() == 1,
            "--nodelist works for only one cluster; choose it with -M"
        );
        let mut all = Vec::new();
        for (cluster, name) in databases {
            let mut jobs = self.fetch(&cluster.client, name).await?;
            jobs.retain(|job| self.is_named(job) && self.conditions.allow(job));
            if !self.line.has("duplicates") {
                selection::keep_last_runs(&mut jobs, !self.jobs.is_empty());
            }
            all.extend(jobs);
        }
        for job in &mut all {
            self.choose_steps(job);
            if self.line.has("truncate") {
                selection::truncate(job, &self.period);
            }
        }
        selection::sort(&mut all);
        Ok(all)
    }

    /// A job that is named only by its steps has no line of its own.
    pub fn shows_job_line(&self, job: &JobRecord) -> bool {
        self.jobs.is_empty()
            || !self.wants_steps()
            || self.steps_named(job).any(|step| step.is_none())
    }

    async fn fetch(&self, client: &Client, cluster: &str) -> Result<Vec<JobRecord>> {
        let users = self.users(client).await?;
        let filter = (users.iter()).fold(self.filter().cluster(cluster), HistoryFilter::user);
        let nodes = self.nodes.iter().flat_map(Hostlist::iter);
        let on_nodes = nodes.fold(filter.clone(), HistoryFilter::node);
        let mut jobs: Vec<JobRecord> = match client.history(on_nodes).try_collect().await {
            // sacct lists no jobs for a cluster that does not exist.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                report::warning(error);
                return Ok(Vec::new());
            }
            jobs => jobs?,
        };
        if jobs.is_empty() {
            self.check_spelling(client, &users).await?;
        }
        if self.nodes.is_some() && !self.line.has("duplicates") {
            self.drop_runs_followed_elsewhere(client, filter, &mut jobs)
                .await?;
        }
        Ok(jobs)
    }

    /// slurmdbd chooses a job's last run before it looks at the nodes.
    async fn drop_runs_followed_elsewhere(
        &self,
        client: &Client,
        filter: HistoryFilter,
        jobs: &mut Vec<JobRecord>,
    ) -> Result<()> {
        let interruptions = [
            RunState::Requeued,
            JobState::NodeFail.into(),
            JobState::Preempted.into(),
        ];
        let interrupted = jobs.iter().filter(|job| interruptions.contains(&job.state));
        let ids = Vec::from_iter(interrupted.map(|job| job.id));
        if ids.is_empty() {
            return Ok(());
        }
        let filter = ids.into_iter().fold(filter, HistoryFilter::id);
        let mut runs: Vec<JobRecord> = client.history(filter).try_collect().await?;
        // A search by id also finds the runs that are not eligible yet.
        runs.retain(|run| {
            let was_eligible = run.eligible_time.is_some_and(|time| time < self.period.end);
            self.conditions.allow(run) && (!self.jobs.is_empty() || was_eligible)
        });
        let last = HashMap::<_, _>::from_iter(runs.iter().map(|run| (run.raw_id, run.submit_time)));
        jobs.retain(|job| {
            last.get(&job.raw_id) <= Some(&job.submit_time) || job.state == RunState::Resizing
        });
        Ok(())
    }

    fn filter(&self) -> HistoryFilter {
        let (line, Range { start, end }) = (self.line, self.period.clone());
        let mut filter = HistoryFilter::default().since(start).until(end);
        filter = (self.jobs.iter().map(|(id, _)| *id)).fold(filter, HistoryFilter::id);
        filter = (self.states.iter().cloned()).fold(filter, HistoryFilter::state);
        filter = line.items("accounts").fold(filter, HistoryFilter::account);
        filter = (line.items("partition")).fold(filter, HistoryFilter::partition);
        filter = line.items("qos").fold(filter, HistoryFilter::qos);
        filter = line.items("name").fold(filter, HistoryFilter::name);
        match (line.has("batch-script"), self.wants_steps()) {
            (true, _) => filter.with_script(),
            (_, true) => filter.with_steps(),
            _ => filter,
        }
    }

    /// Whose jobs are wanted. Nobody's stands for everybody's.
    async fn users(&self, client: &Client) -> Result<Vec<String>> {
        if self.line.wants_all_users("allusers", "user") {
            return Ok(Vec::new());
        }
        let mut names = users::names_of(client, self.line.items("user")).await?;
        if names.is_empty() && self.jobs.is_empty() && self.nodes.is_none() {
            names.extend(Some(client.user_name().await?).filter(|name| name != "root"));
        }
        Ok(names)
    }

    /// sacct refuses an unknown QOS or user. Only the database is there to ask, so a user may exist
    /// all the same.
    async fn check_spelling(&self, client: &Client, users: &[String]) -> Result<()> {
        if self.line.has("qos") {
            let known = client.qos().await?;
            let is_known =
                |name: &&str| known.iter().any(|qos| qos.name.eq_ignore_ascii_case(name));
            if let Some(name) = self.line.items("qos").find(|name| !is_known(name)) {
                bail!("You gave a bad qos '{name}'");
            }
        }
        if self.line.has("user") && self.jobs.is_empty() {
            let own = client.user_name().await?;
            for user in users.iter().filter(|user| **user != own) {
                let filter = AssociationFilter::default().user(user);
                if client.associations_matching(filter).await?.is_empty() {
                    report::warning(format_args!(
                        "no association of {user} is visible; check the spelling"
                    ));
                }
            }
        }
        Ok(())
    }

    fn wants_steps(&self) -> bool {
        let only_pending = matches!(&self.states[..], [state] if *state == JobState::Pending);
        !only_pending && !self.line.has("allocations")
    }

    /// Unlike the library, sacct does not find a task in the record that it shares with others.
    fn is_named(&self, job: &JobRecord) -> bool {
        self.jobs.is_empty() || self.steps_named(job).next().is_some()
    }

    /// The step of each item of `--jobs` that names this job.
    fn steps_named(&self, job: &JobRecord) -> impl Iterator<Item = Option<&str>> {
        let names_it = |id: JobId| id.includes(job.id) || id == job.raw_id.into();
        (self.jobs.iter()).filter_map(move |&(id, step)| names_it(id).then_some(step))
    }

    fn choose_steps(&self, job: &mut JobRecord) {
        let named: Vec<&str> = self.steps_named(job).map_while(|step| step).collect();
        let Some(steps) = &mut job.steps else { return };
        steps.retain(|step| {
            (named.is_empty() || named.contains(&without_component(&step.id)))
                && step.start_time <= Some(self.period.end)
                && step.end_time.is_none_or(|end| end >= self.period.start)
                && (self.nodes.as_ref()).is_none_or(|wanted| has_any_node(&step.nodes, wanted))
        });
    }
}

/// The clusters that `-M`, `-L` and `--local` choose.
pub async fn databases(line: &CommandLine) -> Result<Vec<Database>> {
    let mut wants_all = false;
    for (option, value) in &line.options {
        match (*option, value) {
            ("allclusters", _) => wants_all = true,
            ("clusters", Some(names)) => wants_all = is_all(names),
            ("local", _) => wants_all = false,
            _ => {}
        }
    }
    let mut databases = Vec::<Database>::new();
    let mut add = |cluster: Cluster, name: String| {
        if !(databases.iter()).any(|(_, known)| known.eq_ignore_ascii_case(&name)) {
            databases.push((cluster, name));
        }
    };
    let names = Vec::from_iter(line.items("clusters").filter(|name| !is_all(name)));
    if wants_all {
        // slurmrestd takes `all` for a cluster's name.
        for cluster in Cluster::chosen(Some("all")).await? {
            for listed in cluster.client.clusters().await? {
                add(cluster.clone(), listed.name);
            }
        }
    } else if names.is_empty() {
        let cluster = Cluster::one(None).await?;
        add(cluster.clone(), cluster.name().await?);
    } else {
        for name in names {
            match Cluster::one(Some(name)).await {
                Err(error) if error.is::<UnknownCluster>() => {
                    add(Cluster::any()?, name.to_lowercase())
                }
                Err(error) => return Err(error),
                Ok(cluster) => add(cluster.clone(), cluster.name().await?),
            }
        }
    }
    Ok(databases)
}

fn job_and_step(item: &str) -> Result<(JobId, Option<&str>)> {
    let (job, step) = match item.split_once('.') {
        Some((job, step)) => (job, Some(without_component(step))),
        None => (item, None),
    };
    let is_step = |step: &str| {
        step.parse::<u32>().is_ok() || ["batch", "extern", "interactive"].contains(&step)
    };
    let id = job.parse().ok().filter(|_| step.is_none_or(is_step));
    let id = id.with_context(|| format!("Bad job/step specified: {item}"))?;
    Ok((id, step))
}

/// A step that spans the components of a heterogeneous job has a part for each, such as `0+1`.
fn without_component(step: &str) -> &str {
    step.split_once('+').map_or(step, |(step, _)| step)
}

/// By default: today so far; all time for some jobs; and for some states, the instant of its start.
fn period(
    line: &CommandLine,
    has_jobs: bool,
    has_states: bool,
    now: Timestamp,
) -> Result<Range<Timestamp>> {
    let given = |option| line.value(option).map(time).transpose();
    let start = match given("starttime")? {
        None if has_jobs => None,
        None if has_states => Some(now),
        None => Some(Timestamp::parse_past("today")?),
        start => start,
    };
    let by_default = start.filter(|_| has_states).unwrap_or(now);
    let end = given("endtime")?.unwrap_or(by_default);
    let start = start.unwrap_or_default();
    // A period excludes its end, but an instant and the present second must count.
    let extra = i64::from(end == start || (now..=Timestamp::now()).contains(&end));
    let end = Timestamp::from_unix(end.unix() + extra).context("the period ends too late")?;
    ensure!(
        start < end,
        "Start time ({start}) requested is after end time ({end})."
    );
    Ok(start..end)
}

/// Refuses the forms that only the library reads, so that a script works with Slurm's sacct too.
fn time(text: &str) -> Result<Timestamp> {
    const UNITS: &str = "second seconds minute minutes hour hours day days week weeks";
    let lower = text.to_ascii_lowercase();
    let shift = lower.strip_prefix("now").unwrap_or_default();
    let unit = shift.trim_start_matches(|letter: char| !letter.is_alphabetic());
    let is_spelt_out = unit.is_empty() || UNITS.split(' ').any(|known| known == unit);
    let is_slurms = is_spelt_out && !lower.contains("yesterday") && !lower.starts_with('@');
    match Timestamp::parse_past(&with_padded_date(text)) {
        Ok(time) if is_slurms => Ok(time),
        _ => bail!(
            "Invalid time specification: {text}; write it like 2026-12-01T09:30, 09:30 or now-7days"
        ),
    }
}

/// sacct reads `1/2/27` as `01/02/27`.
fn with_padded_date(text: &str) -> String {
    let pad = |part: &str| match part.bytes().take_while(u8::is_ascii_digit).count() {
        1 if text.contains('/') => format!("0{part}"),
        _ => part.to_owned(),
    };
    joined(text.split('/').map(pad), "/")
}
