use serde_json::Value;

use super::{commit, found, is_named, records, require_authority, resolve_qos};
use crate::{
    mock::{
        call::Call,
        reply::{Outcome, Problem, Reply},
        site::{Database, Settings, State, limits, text_of},
        wire::{Number, Row, Wire, row},
    },
    model::{Limit, PreemptMode, Qos, QosFlag, QosLimits, TimeSpan},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let is_wanted = |qos: &&Qos| is_named(call, &qos.name);
    let wanted = state.database.qos.iter().filter(is_wanted);
    let rows = wanted.map(|qos| encode(qos.clone(), wire));
    if wire.is(..39) {
        return Ok(Reply::list(key(wire), rows));
    }
    found(key(wire), rows, wire)
}

pub(in crate::mock) fn post(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let is_either_case = wire.is(39..40) && call.body.get("QOS").is_some();
    let list = if is_either_case { "QOS" } else { key(wire) };
    require_authority(state, call, None)?;
    commit(state, |state| {
        let database = &mut state.database;
        for (name, record) in records(call, list, "name")? {
            if database.find_qos(name).is_none() {
                database.qos_mut(name).description = None;
                if !wire.since(22, 5) {
                    // 21.08 reads what is left out as zero.
                    let zeros = Settings::parse("MaxWall=0 MaxJobsPerUser=0 UsageFactor=0")?;
                    database.set_qos(name, zeros)?;
                }
            }
            let settings = settings(database, record, wire)?;
            database.set_qos(name, settings)?;
        }
        Ok(Reply::default())
    })
}

fn settings(database: &Database, record: &Value, wire: &Wire) -> Result<Settings, Problem> {
    let mut blank = QosLimits::default();
    let limits = limits::of_qos(&mut blank, wire.is(42..)).into_iter();
    let paths = limits.map(|(names, path, _)| (names, path)).chain([
        ("Description", "description"),
        ("Priority", "priority"),
        ("PreemptExemptTime", "preempt.exempt_time"),
        ("GraceTime", "limits.grace_time"),
        ("UsageFactor", "usage_factor"),
        ("UsageThreshold", "usage_threshold"),
        ("LimitFactor", "limits.factor"),
        ("MinPrioThreshold", "limits.min.priority_threshold"),
    ]);
    let mut settings = Settings::from_json(record, paths);
    if let Some(seconds) = settings.take::<Option<u64>>("PreemptExemptTime") {
        let time = seconds.map(|seconds| format!("0:{seconds}"));
        settings.push("PreemptExemptTime", time.unwrap_or_default());
    }
    if let Some(list) = text_of(&record["preempt"]["list"]).filter(|list| !list.is_empty()) {
        settings.push("Preempt", resolve_qos(database, &list)?);
    }
    // These two are reset if they are left out.
    let flags = text_of(&record["flags"]).unwrap_or_default();
    if flags != "NOT_SET" {
        settings.push("Flags", flags);
    }
    let mode = text_of(&record["preempt"]["mode"]).filter(|mode| mode != "DISABLED");
    settings.push("PreemptMode", mode.unwrap_or_default());
    Ok(settings)
}

fn key(wire: &Wire) -> &'static str {
    if wire.is(..39) { "QOS" } else { "qos" }
}

fn encode(mut qos: Qos, wire: &Wire) -> Row {
    // No reply shows these two, so a change that restates the mode drops them.
    let is_shown =
        |mode: &&PreemptMode| !matches!(mode, PreemptMode::Within | PreemptMode::Priority);
    let modes = qos.preempt_mode.iter().filter(is_shown);
    let mut modes = Vec::from_iter(modes.map(PreemptMode::as_str));
    if qos.preempt_mode.is_empty() && wire.is(39..) {
        modes.push("DISABLED");
    }
    let exempt_time = qos.preempt_exempt_time.map(TimeSpan::as_secs);
    let mut row = row! { wire;
        "name" => qos.name;
        "id" => qos.id;
        "description" => qos.description;
        "priority" => qos.priority;
        "flags" => Vec::from_iter(qos.flags.iter().map(flag));
        "preempt.list" => qos.preempt;
        "preempt.mode" => modes;
        "preempt.exempt_time" => exempt_time.map_or(Number::Infinite, Number::Whole);
        "usage_factor" => qos.usage_factor;
        "usage_threshold" => qos.usage_threshold;
        [..39] "limits.factor", [40..] "limits.factor" => qos.limit_factor;
        [39..40] "limits.factor" => qos.limit_factor.unwrap_or(u32::MAX.into());
        [..39] "limits.grace_time", [40..] "limits.grace_time" => qos.grace_time.as_secs();
        [39..40] "limits.grace_time" => Some(qos.grace_time.as_secs());
        "limits.min.priority_threshold" => Limit::from(qos.limits.min_priority_threshold);
    };
    for (_, path, field) in limits::of_qos(&mut qos.limits, wire.is(42..)) {
        row.put(path, field.encode(wire));
    }
    row
}

fn flag(flag: &QosFlag) -> &str {
    match flag {
        QosFlag::DenyOnLimit => "DENY_LIMIT",
        QosFlag::EnforceUsageThreshold => "ENFORCE_USAGE_THRESHOLD",
        QosFlag::NoDecay => "NO_DECAY",
        QosFlag::NoReserve => "NO_RESERVE",
        QosFlag::OverPartQos => "OVERRIDE_PARTITION_QOS",
        QosFlag::PartitionMaxNodes => "PARTITION_MAXIMUM_NODE",
        QosFlag::PartitionMinNodes => "PARTITION_MINIMUM_NODE",
        QosFlag::PartitionQos => "PARTITION_QOS",
        QosFlag::PartitionTimeLimit => "PARTITION_TIME_LIMIT",
        QosFlag::Relative => "RELATIVE",
        QosFlag::RequiresReservation => "REQUIRED_RESERVATION",
        QosFlag::UsageFactorSafe => "USAGE_FACTOR_SAFE",
        QosFlag::Other(name) => name,
    }
}
