//! The settings that `add` and `modify` take, and how `add` repeats them.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use slurmrest::model::{
    AssociationSettings, Change, Fairshare, Limit, PreemptMode, Qos, QosFlag, QosSettings,
    TimeSpan, Tres, TresChange,
};

use super::{conditions::is_same, fields, words::Word};
use crate::stand_ins::{format::commas, keywords::stands_for, report, site};

/// One setting of `S`.
pub struct Setting<S> {
    /// The first is its name. Each has the fewest letters that stand for it.
    names: &'static [(&'static str, usize)],
    /// What `add` calls it. One that ends in a space is not padded.
    label: &'static str,
    /// Stores a value, and gives it as `add` repeats it.
    put: fn(S, &str) -> Result<(S, String)>,
}

/// A value that was read, and its text.
type Read<T> = Result<(Change<T>, String)>;

macro_rules! setting {
    ($($name:literal $shortest:literal)|+, $label:literal, $setter:ident, $read:expr) => {
        Setting {
            names: &[$(($name, $shortest)),+],
            label: $label,
            put: |settings, text| $read(text).map(|(change, text)| (settings.$setter(change), text)),
        }
    };
}

/// In the order that `add` repeats them in.
#[rustfmt::skip]
pub const OF_ASSOCIATION: &[Setting<AssociationSettings>] = &[
    setting!("FairShare" 1 | "Shares" 1, "Fairshare", fairshare, shares),
    setting!("GrpJobs" 4, "GrpJobs", grp_jobs, count),
    setting!("GrpJobsAccrue" 8, "GrpJobsAccrue            ", grp_jobs_accrue, count),
    setting!("GrpSubmitJobs" 4, "GrpSubmitJobs", grp_submit_jobs, count),
    setting!("GrpTRES" 7, "GrpTRES", grp_tres, tres),
    setting!("GrpTRESMins" 8, "GrpTRESMins", grp_tres_mins, tres),
    setting!("GrpTRESRunMins" 8, "GrpTRESRunMins", grp_tres_run_mins, tres),
    setting!("GrpWall" 4, "GrpWall", grp_wall, minutes),
    setting!("MaxJobs" 4, "MaxJobs", max_jobs, count),
    setting!("MaxJobsAccrue" 8, "MaxJobsPrioAcc", max_jobs_accrue, count),
    setting!("MaxSubmitJobs" 4, "MaxSubmitJobs", max_submit_jobs, count),
    setting!("MaxTRES" 7 | "MaxTRESPJ" 9 | "MaxTRESPerJob" 11, "MaxTRES", max_tres, tres),
    setting!("MaxTRESPerNode" 11 | "MaxTRESPN" 9, "MaxTRESPerNode", max_tres_per_node, tres),
    setting!("MaxTRESMinsPerJob" 8 | "MaxTRESMinsPJ" 13, "MaxTRESMins", max_tres_mins, tres),
    setting!("MaxTRESRunMins" 8, "MaxTRESRUNMins", max_tres_run_mins, tres),
    setting!("MaxWallDurationPerJob" 4, "MaxWall", max_wall, minutes),
    setting!("MinPrioThreshold" 4, "MinPrioThresh", min_priority_threshold, count),
    setting!("Parent" 2, "Parent", parent, text),
    setting!("Priority" 2, "Priority", priority, count),
    setting!("QosLevel" 1, "QOS", qos, names),
    setting!("DefaultQOS" 8, "DefQOS", default_qos, name),
    setting!("Comment" 2, "Comment", comment, text),
];

#[rustfmt::skip]
pub const OF_QOS: &[Setting<QosSettings>] = &[
    setting!("Description" 1, "Description    ", description, text),
    setting!("Flags" 2, "Flags", flags, flags),
    setting!("GraceTime" 3, "GraceTime", grace_time, seconds),
    setting!("GrpJobs" 4, "GrpJobs", grp_jobs, count),
    setting!("GrpJobsAccrue" 8, "GrpJobsAccrue", grp_jobs_accrue, count),
    setting!("GrpSubmitJobs" 4, "GrpSubmitJobs", grp_submit_jobs, count),
    setting!("GrpTRES" 7, "GrpTRES", grp_tres, tres),
    setting!("GrpTRESMins" 8, "GrpTRESMins", grp_tres_mins, tres),
    setting!("GrpTRESRunMins" 8, "GrpTRESRunMins", grp_tres_run_mins, tres),
    setting!("GrpWall" 4, "GrpWall", grp_wall, minutes),
    setting!("MaxJobsAccruePerAccount" 17 | "MaxJobsAccruePA" 15, "MaxJobsAccruePerAccount", max_jobs_accrue_per_account, count),
    setting!("MaxJobsAccruePerUser" 17 | "MaxJobsAccruePU" 15, "MaxJobsAccruePerUser", max_jobs_accrue_per_user, count),
    setting!("MaxJobsPerAccount" 11 | "MaxJobsPA" 9, "MaxJobsPerAccount", max_jobs_per_account, count),
    setting!("MaxJobsPerUser" 4 | "MaxJobsPU" 4, "MaxJobsPerUser ", max_jobs_per_user, count),
    setting!("MaxSubmitJobsPerAccount" 17 | "MaxSubmitJobsPA" 15, "MaxSubmitJobsPerAccount", max_submit_jobs_per_account, count),
    setting!("MaxSubmitJobsPerUser" 4 | "MaxSubmitJobsPU" 4, "MaxSubmitJobsPerUser", max_submit_jobs_per_user, count),
    setting!("MaxTRESPerAccount" 11 | "MaxTRESPA" 9, "MaxTRESPerAccount", max_tres_per_account, tres),
    setting!("MaxTRES" 7 | "MaxTRESPJ" 9 | "MaxTRESPerJob" 11, "MaxTRESPerJob", max_tres, tres),
    setting!("MaxTRESPerNode" 11 | "MaxTRESPN" 9, "MaxTRESPerNode", max_tres_per_node, tres),
    setting!("MaxTRESPerUser" 11 | "MaxTRESPU" 9, "MaxTRESPerUser", max_tres_per_user, tres),
    setting!("MinPrioThreshold" 4, "MinPrioThresh", min_priority_threshold, count),
    setting!("MinTRESPerJob" 7, "MinTRESPerJob", min_tres, tres),
    setting!("MaxTRESMinsPerJob" 8 | "MaxTRESMinsPJ" 13, "MaxTRESMins", max_tres_mins, tres),
    setting!("MaxTRESRunMinsPerAccount" 20 | "MaxTRESRunMinsPerAcct" 20 | "MaxTRESRunMinsPA" 16, "MaxTRESRUNMinsPerAccount", max_tres_run_mins_per_account, tres),
    setting!("MaxTRESRunMinsPerUser" 20 | "MaxTRESRunMinsPU" 16, "MaxTRESRUNMinsPerUser", max_tres_run_mins_per_user, tres),
    setting!("MaxWallDurationPerJob" 4, "MaxWall", max_wall, minutes),
    setting!("Preempt" 7, "Preempt", preempt, names),
    setting!("PreemptMode" 8, "PreemptMode", preempt_mode, preempt_modes),
    setting!("PreemptExemptTime" 8, "PreemptExemptTime", preempt_exempt_time, time),
    setting!("Priority" 3, "Priority", priority, count),
    setting!("UsageFactor" 6, "UsageFactor", usage_factor, factor),
    setting!("UsageThreshold" 6, "UsageThreshold", usage_threshold, factor),
    setting!("LimitFactor" 6, "LimitFactor", limit_factor, factor),
];

/// Names for one resource of a TRES limit, with their fewest letters.
#[rustfmt::skip]
const SHORTHANDS: [(&str, usize, &str, &str); 14] = [
    ("GrpCPUMins", 7, "GrpTRESMins", "cpu"), ("GrpCPURunMins", 7, "GrpTRESRunMins", "cpu"),
    ("GrpCPUs", 7, "GrpTRES", "cpu"), ("GrpMemory", 4, "GrpTRES", "mem"),
    ("GrpNodes", 4, "GrpTRES", "node"), ("MaxCPUMinsPerJob", 7, "MaxTRESMins", "cpu"),
    ("MaxCPURunMins", 7, "MaxTRESRunMins", "cpu"), ("MaxCPUsPerJob", 7, "MaxTRES", "cpu"),
    ("MaxCPUsPerUser", 11, "MaxTRESPU", "cpu"), ("MaxCPUsPU", 9, "MaxTRESPU", "cpu"),
    ("MaxNodesPerJob", 4, "MaxTRES", "node"), ("MaxNodesPerUser", 8, "MaxTRESPU", "node"),
    ("MaxNodesPU", 8, "MaxTRESPU", "node"), ("MinCPUsPerJob", 7, "MinTRES", "cpu"),
];

/// The settings among some words.
#[derive(Clone)]
pub struct Given<S: 'static> {
    table: &'static [Setting<S>],
    /// By position in the table. Each name of `QOS+=a,b` has its sign.
    texts: BTreeMap<usize, String>,
}

impl<S: Default> Given<S> {
    pub fn read<'a>(
        table: &'static [Setting<S>],
        words: impl IntoIterator<Item = &'a Word>,
    ) -> Result<Self> {
        let mut texts = BTreeMap::<usize, String>::new();
        for word in words {
            let value = word.value.as_deref();
            let value = value.with_context(|| format!("write {:?} as KEY=VALUE", word.key))?;
            let mut shorthands = SHORTHANDS.iter();
            let (key, mut text) = match shorthands.find(|row| stands_for(&word.key, row.0, row.1)) {
                Some((_, _, key, resource)) => (*key, format!("{resource}={value}")),
                None => (&*word.key, value.to_owned()),
            };
            let is_meant = |&(name, shortest): &(&str, usize)| stands_for(key, name, shortest);
            let Some(position) = table.iter().position(|row| row.names.iter().any(is_meant)) else {
                bail!("this stand-in cannot set {:?} here", word.key);
            };
            let name = table[position].names[0].0;
            let is_list = matches!(name, "QosLevel" | "Preempt" | "Flags");
            if let Some(sign) = word.sign {
                if !is_list {
                    bail!("this stand-in lacks {name}{sign}=; give the whole value");
                }
                text = commas(text.split(',').map(|name| format!("{sign}{name}")));
            }
            let adds_up = is_list || name.contains("TRES");
            if let Some(earlier) = texts.get(&position).filter(|_| adds_up) {
                text = format!("{earlier},{text}");
            }
            texts.insert(position, text);
        }
        Ok(Self { table, texts })
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// The text of the setting with this name.
    pub fn get(&self, name: &str) -> Option<&String> {
        let position = self.table.iter().position(|row| row.names[0].0 == name)?;
        self.texts.get(&position)
    }

    /// The settings, and the lines that repeat them, with labels padded to `width`.
    fn settings(&self, width: usize) -> Result<(S, Vec<String>)> {
        let (mut settings, mut lines) = (S::default(), Vec::new());
        for (&position, text) in &self.texts {
            let Setting { names, label, put } = &self.table[position];
            let value;
            (settings, value) = put(settings, text).context(names[0].0)?;
            let width = if label.ends_with(' ') { 0 } else { width };
            lines.push(format!("{label:width$}= {value}"));
        }
        Ok((settings, lines))
    }
}

impl Given<AssociationSettings> {
    pub fn for_associations(&self) -> Result<(AssociationSettings, Vec<String>)> {
        if self.get("QosLevel").is_some_and(|list| is_adjustment(list)) {
            report::warning(
                "slurmrestd stores the whole QOS list that results, which no longer follows the parent's",
            );
        }
        self.settings("GrpTRESRunMins".len())
    }
}

impl Given<QosSettings> {
    /// `Flags+=` and `Preempt-=` adjust what `current` has.
    pub fn for_qos(&self, current: &Qos) -> Result<(QosSettings, Vec<String>)> {
        let mut whole = self.clone();
        for (&position, text) in &mut whole.texts {
            let mut names = match self.table[position].names[0].0 {
                _ if !is_adjustment(text) => continue,
                "Flags" => Vec::from_iter(current.flags.iter().map(|flag| flag.as_str())),
                "Preempt" => Vec::from_iter(current.preempt.iter().map(String::as_str)),
                _ => continue,
            };
            for item in text.split(',') {
                let name = item.trim_start_matches(['+', '-']);
                names.retain(|other| !is_same(other, name));
                names.extend((!item.starts_with('-')).then_some(name));
            }
            *text = names.join(",");
        }
        let (settings, lines) = whole.settings("MaxTRESRUNMinsPerAccount ".len())?;
        // A mode that is typed replaces all of the old one, in sacctmgr too.
        let is_complete = self.get("PreemptMode").is_some();
        Ok((settings.preempt_mode_is_complete(is_complete), lines))
    }
}

/// Whether a list adds or takes away names, rather than replacing or clearing them.
fn is_adjustment(list: &str) -> bool {
    list.starts_with(['+', '-']) && list != "-1"
}

/// Reads a value that `-1` clears.
fn or_cleared<T: FromStr<Err: Display>>(text: &str, show: fn(&T) -> String) -> Read<T> {
    ensure!(
        !text.starts_with('+'),
        "{text:?} has a sign; give the whole value"
    );
    match text.parse().map_err(|error| anyhow!("{text:?}: {error}"))? {
        Limit::At(value) => {
            let text = show(&value);
            Ok((Change::Set(value), text))
        }
        Limit::Unlimited => Ok((Change::Clear, "NONE".to_owned())),
    }
}

fn count(text: &str) -> Read<u32> {
    or_cleared(text, u32::to_string)
}

fn factor(text: &str) -> Read<f64> {
    or_cleared(text, |factor| format!("{factor:.4}"))
}

fn time(text: &str) -> Read<TimeSpan> {
    or_cleared(text, TimeSpan::to_string)
}

fn minutes(text: &str) -> Read<TimeSpan> {
    let whole = |span: &TimeSpan| TimeSpan::from_mins(span.as_mins());
    Ok(match time(text)? {
        (Change::Set(span), _) => (whole(&span).into(), whole(&span).to_string()),
        cleared => cleared,
    })
}

fn seconds(text: &str) -> Read<TimeSpan> {
    Ok(match count(text)? {
        (Change::Set(seconds), text) => (TimeSpan::from_secs(seconds.into()).into(), text),
        (_, text) => (Change::Clear, text),
    })
}

fn shares(text: &str) -> Read<Fairshare> {
    if is_same(text, "parent") {
        return Ok((Fairshare::Parent.into(), "parent".to_owned()));
    }
    Ok(match count(text)? {
        (Change::Set(shares), text) => (Fairshare::Shares(shares).into(), text),
        (_, text) => (Change::Clear, text),
    })
}

fn tres(text: &str) -> Read<TresChange> {
    let change: TresChange = text.parse()?;
    let limits = commas(text.split(',').filter(|entry| !entry.ends_with("=-1")));
    let limits: Tres = limits.parse().unwrap_or_default();
    Ok((change.into(), fields::tres_by_name(&limits)))
}

/// sacctmgr stores text in lower case.
fn text(text: &str) -> Read<String> {
    Ok((text.to_ascii_lowercase().into(), text.to_ascii_lowercase()))
}

fn name(name: &str) -> Read<String> {
    match name {
        "-1" => Ok((Change::Clear, "(null)".to_owned())),
        name => text(name),
    }
}

fn names(list: &str) -> Read<Vec<String>> {
    let names = list.split(',').map(|name| name.trim().to_ascii_lowercase());
    let mut names = Vec::from_iter(names.filter(|name| !name.is_empty() && name != "-1"));
    if names.is_empty() {
        return Ok((Change::Clear, String::new()));
    }
    names.sort();
    let text = names.join(",");
    Ok((names.into(), text))
}

fn flags(list: &str) -> Read<Vec<QosFlag>> {
    let (Change::Set(names), _) = names(list)? else {
        return Ok((Change::Clear, String::new()));
    };
    let flags = Vec::from_iter(names.into_iter().map(QosFlag::from));
    let text = fields::qos_flags(flags.iter().map(QosFlag::as_str));
    Ok((flags.into(), text))
}

fn preempt_modes(list: &str) -> Read<Vec<PreemptMode>> {
    if ["cluster", "off"].iter().any(|word| is_same(list, word)) {
        return Ok((Change::Clear, "OFF".to_owned()));
    }
    let modes = Vec::from_iter(list.split(',').map(PreemptMode::from));
    Ok((modes.into(), site::spell_preempt_mode(&list.to_uppercase())))
}
