//! What Slurm does when something happens to a job: mail, signal, requeue or kill it.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
};

use serde_json::Value as Json;

use super::{
    basic::LARGEST_SMALL_COUNT,
    value::{Value, Versions, bad_value, number, number_field, one_of},
};
use crate::{Result, compat, dialect::jobs::submit::Component, model::Signal};

/// Each event's name in `sbatch`, its flag in the API, and whether `ALL` includes it.
const MAIL_EVENTS: [(&str, &str, bool); 11] = [
    ("BEGIN", "BEGIN", true),
    ("END", "END", true),
    ("FAIL", "FAIL", true),
    ("REQUEUE", "REQUEUE", true),
    ("STAGE_OUT", "STAGE_OUT", true),
    ("INVALID_DEPEND", "INVALID_DEPENDENCY", true),
    ("TIME_LIMIT", "TIME=100%", false),
    ("TIME_LIMIT_90", "TIME=90%", false),
    ("TIME_LIMIT_80", "TIME=80%", false),
    ("TIME_LIMIT_50", "TIME=50%", false),
    ("ARRAY_TASKS", "ARRAY_TASKS", false),
];

#[derive(Clone, Default)]
pub struct MailTypes {
    events: BTreeSet<&'static str>,
    /// Those of earlier uses of the option, which only some releases keep.
    earlier: BTreeSet<&'static str>,
    /// The words that name no event. `sbatch` skips them.
    pub unknown: Vec<String>,
}

/// `--signal`.
#[derive(Clone)]
pub struct WarningSignal {
    signal: Signal,
    seconds_ahead: u32,
    only_script: bool,
    at_reservation_end: bool,
}

/// `sbatch` keeps both answers if it is given both, and "yes" then wins.
#[derive(Clone)]
pub struct KillOnInvalidDependency {
    yes: bool,
    no: bool,
}

#[derive(Clone)]
pub struct Requeue {
    is_expedited: bool,
}

#[derive(Clone)]
pub struct NoKill;

impl MailTypes {
    pub fn add_earlier(&mut self) {
        self.events.append(&mut self.earlier);
    }
}

impl Value for MailTypes {
    fn read(text: &str) -> Result<Option<Self>> {
        let mut types = Self::default();
        for word in text.split(',').map(|word| word.trim().to_ascii_uppercase()) {
            let is_named = |&&(name, _, is_in_all): &&(&str, &str, bool)| {
                name == word || is_in_all && word == "ALL"
            };
            let events: Vec<_> = MAIL_EVENTS.iter().filter(is_named).collect();
            if word == "NONE" {
                return Ok(Some(Self::default()));
            }
            if events.is_empty() && !word.is_empty() {
                types.unknown.push(format!("{word:.40}"));
            }
            types.events.extend(events.iter().map(|event| event.0));
        }
        if types.events.is_empty() && !types.unknown.is_empty() {
            return Err(bad_value(text, "an event like BEGIN, END, FAIL or ALL"));
        }
        Ok(Some(types))
    }

    fn after(mut self, mut earlier: Self) -> Self {
        earlier.add_earlier();
        self.earlier = earlier.events;
        self
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        let chosen = MAIL_EVENTS
            .iter()
            .filter(|event| self.events.contains(event.0));
        job.set_field(key, chosen.map(|event| event.1).collect::<Json>());
    }

    fn for_sbatch_key(&self) -> Json {
        (!self.events.is_empty()).then(|| self.to_string()).into()
    }
}

impl Display for MailTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.events.is_empty() {
            return f.write_str("NONE");
        }
        f.write_str(&Vec::from_iter(self.events.iter().copied()).join(","))
    }
}

impl Value for WarningSignal {
    fn read(text: &str) -> Result<Option<Self>> {
        let (targets, rest) = text.split_once(':').unwrap_or(("", text));
        let (signal, seconds) = rest.split_once('@').unwrap_or((rest, "60"));
        let targets = one_of(targets, &["", "B", "R", "BR", "RB"])
            .map_err(|_| bad_value(text, "a signal and seconds like USR1@300 or B:TERM@60"))?;
        Ok(Some(Self {
            signal: signal.parse()?,
            seconds_ahead: number(seconds, 0, LARGEST_SMALL_COUNT)?,
            only_script: targets.contains('B'),
            at_reservation_end: targets.contains('R'),
        }))
    }

    /// In `sbatch`, an earlier `B:` or `R:` stays.
    fn after(mut self, earlier: Self) -> Self {
        self.only_script |= earlier.only_script;
        self.at_reservation_end |= earlier.at_reservation_end;
        self
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.signal.number().to_string());
        job.set_field("kill_warning_delay", number_field(self.seconds_ahead));
        if self.only_script {
            job.set_field("kill_warning_flags", ["BATCH_JOB"]);
        }
        if self.at_reservation_end {
            job.set_field("kill_warning_flags", ["RESERVATION_JOB"]);
        }
    }

    fn needs(&self) -> Option<Versions> {
        self.only_script.then_some(&[compat::JOB_FIELDS])
    }
}

impl Display for WarningSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets = match (self.only_script, self.at_reservation_end) {
            (true, true) => "BR:",
            (true, false) => "B:",
            (false, true) => "R:",
            (false, false) => "",
        };
        let (signal, seconds) = (self.signal.number(), self.seconds_ahead);
        write!(f, "{targets}{signal}@{seconds}")
    }
}

impl Value for KillOnInvalidDependency {
    fn read(text: &str) -> Result<Option<Self>> {
        let yes = one_of(text, &["yes", "no"])? == "yes";
        Ok(Some(Self { yes, no: !yes }))
    }

    fn after(self, earlier: Self) -> Self {
        Self {
            yes: self.yes || earlier.yes,
            no: self.no || earlier.no,
        }
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        if self.yes {
            job.set_field(key, ["KILL_INVALID_DEPENDENCY"]);
        }
        if self.no {
            job.set_field(key, ["NO_KILL_INVALID_DEPENDENCY"]);
        }
    }

    fn for_sbatch_key(&self) -> Json {
        self.yes.into()
    }
}

impl Display for KillOnInvalidDependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.yes { "yes" } else { "no" })
    }
}

impl Value for Requeue {
    fn read(text: &str) -> Result<Option<Self>> {
        let is_expedited = !text.is_empty();
        if is_expedited {
            one_of(text, &["expedite"])?;
        }
        Ok(Some(Self { is_expedited }))
    }

    fn after(mut self, earlier: Self) -> Self {
        self.is_expedited |= earlier.is_expedited;
        self
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, true);
        if self.is_expedited {
            job.set_field("flags", ["EXPEDITED_REQUEUE"]);
        }
    }

    fn for_sbatch_key(&self) -> Json {
        true.into()
    }

    fn needs(&self) -> Option<Versions> {
        self.is_expedited
            .then_some(&[compat::EXPEDITED_REQUEUE_FLAG])
    }
}

impl Display for Requeue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_expedited { "expedite" } else { "" })
    }
}

impl Value for NoKill {
    fn read(text: &str) -> Result<Option<Self>> {
        let is_on = text.is_empty() || one_of(text, &["set", "off", "no"])? == "set";
        Ok(is_on.then_some(Self))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, false);
    }
}

impl Display for NoKill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("set")
    }
}
