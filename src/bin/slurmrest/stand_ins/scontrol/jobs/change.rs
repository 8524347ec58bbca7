//! `scontrol hold`, `uhold`, `release`, `requeue` and `update JobId=`.

use std::{collections::HashSet, process::ExitCode};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use slurmrest::{
    Client, ErrorKind,
    model::{
        AdminLevel, Job, JobFilter, JobId, JobSettings, Limit, MemoryPer, TimeChange, Timestamp,
    },
};

use crate::{
    output,
    stand_ins::{
        format::joined, keywords::stands_for, report, scontrol::Session, site::if_supported,
    },
    values::count_without_sign,
};

type Setter = fn(JobSettings, &str) -> Result<JobSettings>;

/// The keys of `update`, each with the fewest letters that it may be shortened to.
#[rustfmt::skip]
const KEYS: &[(&str, usize, Setter)] = &[
    ("TimeLimit", 5, |settings, text| Ok(settings.time_limit(text.parse::<TimeChange>()?))),
    ("Partition", 2, |settings, name| Ok(settings.partition(name))),
    ("QOS", 2, |settings, name| Ok(settings.qos(name))),
    ("Account", 1, |settings, name| Ok(settings.account(name))),
    ("JobName", 4, |settings, name| Ok(settings.name(name))),
    ("Name", 2, |settings, name| Ok(settings.name(name))),
    ("Comment", 3, |settings, text| Ok(settings.comment(text))),
    ("Dependency", 1, |settings, text| Ok(settings.dependency(text))),
    ("Nice", 2, |settings, amount| Ok(settings.nice(amount.parse()?))),
    ("StartTime", 3, |settings, time| Ok(settings.begin(Timestamp::parse_future(time)?))),
    ("EligibleTime", 2, |settings, time| Ok(settings.begin(Timestamp::parse_future(time)?))),
    ("MinMemoryNode", 10, |settings, amount| Ok(settings.memory(MemoryPer::Node(amount.parse()?)))),
    ("MinMemoryCPU", 10, |settings, amount| Ok(settings.memory(MemoryPer::Cpu(amount.parse()?)))),
    ("NumNodes", 8, |settings, count| Ok(settings.node_count(node_count(count)?))),
    ("ArrayTaskThrottle", 10, |settings, count| Ok(settings.array_throttle(throttle(count)?))),
];

/// `verb` is `hold`, `uhold`, `release`, `requeue` or `requeuehold`.
pub async fn change(session: &Session, verb: &str, words: &[String]) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    ensure!(!words.is_empty(), "too few arguments for keyword:{verb}");
    ensure!(
        verb != "requeuehold",
        "this stand-in lacks requeuehold: use requeue, and then hold"
    );
    if verb == "uhold" {
        require_ordinary_user(slurm).await?;
    }
    let mut ids = Vec::new();
    for word in words {
        ids.extend(match word.split_once('=') {
            Some((key, name)) if stands_for(key, "Name", 4) || stands_for(key, "JobName", 7) => {
                named(slurm, name).await?
            }
            Some((key, list)) if stands_for(key, "JobId", 3) => listed(list)?,
            _ => listed(word)?,
        });
    }
    let act = async |id| match verb {
        "release" => slurm.release_job(id).await,
        "requeue" => slurm.requeue(id).await,
        _ => slurm.hold_job(id).await,
    };
    each(session, ids, act).await
}

/// `words` are `KEY=VALUE`, `KEY+=VALUE`, `KEY-=VALUE`, or a key and then its value.
pub async fn update(session: &Session, words: &[String]) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let (mut settings, mut list, mut name) = (JobSettings::default(), None, None);
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (key, value) = match word.split_once('=') {
            Some(pair) => pair,
            None if stands_for(word, "Nice", 2) => ("Nice", "100"),
            None => match words.next() {
                Some(value) => (&**word, &**value),
                None => bail!("Invalid input: {word}"),
            },
        };
        let (key, sign) = key.split_at(key.trim_end_matches(['+', '-']).len());
        if stands_for(key, "JobId", 3) {
            list = Some(value);
            continue;
        }
        let mut keys = KEYS.iter();
        let Some((key, _, set)) = keys.find(|(own, least, _)| stands_for(key, own, *least)) else {
            let served = joined(KEYS.iter().map(|(key, ..)| key), ", ");
            bail!("this stand-in cannot update a job's {key}, but only its {served}");
        };
        ensure!(
            sign.is_empty() || *key == "TimeLimit",
            "Option {key} does not accept [+|-]= syntax"
        );
        name = key.ends_with("Name").then_some(value).or(name);
        let value = format!("{sign}{value}");
        settings = set(settings, &value).with_context(|| format!("Invalid {key} value"))?;
    }
    ensure!(settings != JobSettings::default(), "No changes specified");
    let ids = match (list, name) {
        (Some(list), _) => listed(list)?,
        (None, Some(name)) => named(slurm, name).await?,
        (None, None) => bail!("No job ID specified"),
    };
    let act = async |id| slurm.change_job(id, &settings).await;
    each(session, ids, act).await
}

/// Goes on after a refusal, but not after an outage.
async fn each(
    session: &Session,
    ids: Vec<JobId>,
    act: impl AsyncFn(JobId) -> slurmrest::Result<()>,
) -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for id in ids {
        let Err(error) = act(id).await else { continue };
        let is_unknown = error.kind() == ErrorKind::NotFound;
        let error = anyhow::Error::from(error);
        if report::is_outage(&error) {
            return Err(error);
        }
        status = ExitCode::FAILURE;
        match is_unknown {
            _ if session.is_quiet => {}
            true => output::to_stderr(format_args!("Invalid job id specified for job {id}")),
            false => report::error(format_args!("{error:#}")),
        }
    }
    Ok(status)
}

fn listed(list: &str) -> Result<Vec<JobId>> {
    JobId::parse_list(list).with_context(|| format!("Invalid job id specified for job {list}"))
}

/// The unfinished jobs with exactly this name.
async fn named(slurm: &Client, name: &str) -> Result<Vec<JobId>> {
    let jobs = slurm.jobs_matching(JobFilter::default().name(name)).await?;
    let is_named = |job: &&Job| job.name == name && !job.is_finished();
    let mut ids = Vec::from_iter(jobs.iter().filter(is_named).map(|job| job.id));
    // An array's own id reaches its tasks too.
    let all = HashSet::<JobId>::from_iter(ids.iter().copied());
    ids.retain(|&id| matches!(id, JobId::Plain(_)) || !all.contains(&id.base().into()));
    ensure!(!ids.is_empty(), "No jobs with name '{name}'");
    Ok(ids)
}

/// An operator's hold is one that the owner cannot lift, and slurmrestd has no way to say otherwise.
async fn require_ordinary_user(slurm: &Client) -> Result<()> {
    let name = slurm.user_name().await?;
    let mut users = if_supported(slurm.users().await)?.into_iter().flatten();
    let user = users.find(|user| user.name.eq_ignore_ascii_case(&name));
    let is_operator = user.is_some_and(|user| user.admin_level != AdminLevel::None);
    ensure!(
        !is_operator && !matches!(&*name, "root" | "slurm"),
        "slurmrestd would make an operator's uhold a hold that the owner cannot release; use hold"
    );
    Ok(())
}

fn node_count(text: &str) -> Result<u32> {
    match text.split_once('-') {
        Some((least, most)) if least == most => count_without_sign(least),
        Some(_) => Err(anyhow!("this stand-in takes one number, and no range")),
        None => count_without_sign(text),
    }
}

/// 0 lifts the limit.
fn throttle(text: &str) -> Result<Limit<u32>> {
    let tasks = count_without_sign(text)?;
    Ok((tasks > 0).then_some(tasks).into())
}
