//! A job's id, state and exit status, which the controller and slurmdbd send in the same form.

use std::fmt;

use serde::{
    Deserialize,
    de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};

use crate::{
    compat,
    dialect::wire::{Number, Text, record},
    model::{ApiVersion, ExitStatus, JobFlag, JobId, JobState},
};

/// Names a record from its own number, its array and task, and its leader and offset.
pub(crate) fn job_id(raw: u32, array: (Number, Number), leader: (Number, Number)) -> JobId {
    let (index, offset) = (array.1.u32(), leader.1.u32());
    match (array.0.positive(), index, leader.0.positive(), offset) {
        (Some(array), Some(index), ..) => JobId::Task { array, index },
        (Some(array), None, ..) => JobId::Plain(array),
        (_, _, Some(leader), Some(offset)) => JobId::Component { leader, offset },
        _ => JobId::Plain(raw),
    }
}

/// A base state and its flags: a list of names or, up to v0.0.39, only one of them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct WireState {
    pub state: JobState,
    pub flags: Vec<JobFlag>,
}

impl<'de> Deserialize<'de> for WireState {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer).map(|names| Self::from_names(&names.0))
    }
}

impl WireState {
    /// The controller keeps a job that a sibling has taken as PENDING, whatever it does there. Only
    /// when it ends does the state become true again.
    pub fn without_placeholder(mut self) -> Self {
        if self.state.has_ended() {
            self.flags.retain(|flag| *flag != JobFlag::Revoked);
        } else if self.flags.contains(&JobFlag::Revoked) {
            self.state = JobState::Unknown;
        }
        self
    }

    fn from_names(names: &str) -> Self {
        let mut read = Self::default();
        // UPDATE_DB is internal to the controller, and only some versions send it.
        for name in names
            .split(',')
            .filter(|name| !matches!(*name, "" | "UPDATE_DB"))
        {
            match JobState::from(name) {
                JobState::Other(_) => read.flags.push(name.into()),
                state => read.state = state,
            }
        }
        if read.state == JobState::Unknown {
            match &read.flags[..] {
                [flag] if flag.means_queued() => read.state = JobState::Pending,
                [JobFlag::Configuring | JobFlag::Stopped] => read.state = JobState::Running,
                // The base state comes first, so this is one that a later release added.
                [JobFlag::Other(_), ..] => read.state = read.flags.remove(0).as_str().into(),
                _ => {}
            }
        }
        read
    }
}

/// An exit status: a raw wait status, bare or wrapped, or an object that spells it out.
#[derive(Default)]
pub(crate) struct WireExit(Parts);

record! {
    struct Parts {
        raw: Number = "number",
        is_set: Number = "set",
        status: Text = "status",
        code: Number = "return_code",
        signal: Number = "signal.id" | "signal.signal_id",
    }
}

impl WireExit {
    /// The status, if the reply has it. A job that has not ended has code 0 too.
    pub fn status(&self, version: ApiVersion) -> Option<ExitStatus> {
        let Self(parts) = self;
        let byte = |number: Number| u8::try_from(number.u32()?).ok();
        match parts.status.0.as_str() {
            "" if parts.is_set == Number::Integer(0) => None,
            "" => parts.raw.u32().map(from_wait_status),
            // Up to v0.0.39 slurmdb says this of every exit that no signal caused, whatever its code.
            "SUCCESS" if version.has(compat::NO_RECORD_EXIT_CODE) => None,
            "SUCCESS" | "ERROR" => byte(parts.code).map(ExitStatus::exited),
            "SIGNALED" => byte(parts.signal).map(ExitStatus::signalled),
            _ => None,
        }
    }
}

fn from_wait_status(status: u32) -> ExitStatus {
    let [low, code, ..] = status.to_le_bytes();
    match low & 0x7f {
        0 => ExitStatus::exited(code),
        signal => ExitStatus::signalled(signal),
    }
}

impl<'de> Deserialize<'de> for WireExit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyExit).map(Self)
    }
}

struct AnyExit;

impl<'de> Visitor<'de> for AnyExit {
    type Value = Parts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an exit status")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Parts, A::Error> {
        Parts::deserialize(MapAccessDeserializer::new(map))
    }

    fn visit_u64<E>(self, status: u64) -> Result<Parts, E> {
        let raw = Number::Integer(status.cast_signed());
        Ok(Parts {
            raw,
            ..Parts::default()
        })
    }

    fn visit_bool<E>(self, _: bool) -> Result<Parts, E> {
        Ok(Parts::default())
    }

    fn visit_i64<E>(self, _: i64) -> Result<Parts, E> {
        Ok(Parts::default())
    }

    fn visit_f64<E>(self, _: f64) -> Result<Parts, E> {
        Ok(Parts::default())
    }

    fn visit_str<E>(self, _: &str) -> Result<Parts, E> {
        Ok(Parts::default())
    }

    fn visit_unit<E>(self) -> Result<Parts, E> {
        Ok(Parts::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Parts, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Parts::default())
    }
}
