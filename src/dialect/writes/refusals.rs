//! What Slurm would get wrong, or ignore, if it were sent. Each function gives the reason.

use super::{Write, body::QOS_FLAGS};
use crate::{
    Error, Result,
    dialect::{associations::PARENT_FAIRSHARE, is_mistaken_for_value},
    model::{
        AdminLevel, ApiVersion, Difference, Fairshare, Field, Kind, Name, PreemptMode, Qos,
        QosFlag, Release, Value,
    },
    negotiate::Api,
};

/// slurmdbd passes over a greater number without a word.
const LARGEST: u64 = i32::MAX as u64;

/// Why this server cannot make a write safely.
pub(crate) fn of_write(api: &Api, write: &Write) -> Option<String> {
    let oldest = match write {
        Write::CreateQos(_)
        | Write::CreateAccount(_)
        | Write::CreateUser(_)
        | Write::CreateAssociation { .. } => ApiVersion::V38,
        _ => ApiVersion::V40,
    };
    needs(api, oldest)
}

/// Why this server cannot make one difference as part of a write.
pub(crate) fn of_difference(api: &Api, write: &Write, difference: &Difference) -> Option<String> {
    let Difference { slot, to, .. } = difference;
    let is_qos = matches!(write, Write::CreateQos(_) | Write::ChangeQos(_));
    let is_relative = || Name::from(QosFlag::Relative.as_str());
    let never = |what: &str| {
        Some(format!(
            "no release's API can {what}; use sacctmgr for that"
        ))
    };
    match (slot.field, to) {
        (Field::COMMENT, _) if matches!(write, Write::ChangeAssociation(_)) => {
            never("change the comment of an existing association")
        }
        (Field::COMMENT, _) => needs(api, ApiVersion::V40),
        (Field::QOS, None) => never("make an association inherit its QOS list again"),
        (Field::QOS, Some(list)) if list.names().is_empty() => never("allow no QOS at all"),
        (Field::PREEMPT, None) => never("empty a preemption list"),
        (Field::PREEMPT_MODE, Some(modes))
            if modes
                .names()
                .contains(&&PreemptMode::Within.as_str().into()) =>
        {
            never("set the preemption mode WITHIN")
        }
        (Field::FLAGS, Some(flags)) if flags.names().contains(&&is_relative()) => {
            needs(api, ApiVersion::V40)
        }
        (field, _) if is_qos && ["grp_submit_jobs", "grp_tres_mins"].contains(&field.key) => {
            needs(api, ApiVersion::V42)
        }
        _ => None,
    }
}

/// Why no release would store this value as it is.
pub(crate) fn of_value(field: Field, value: &Value) -> Option<String> {
    let at_most = |number: u64, most: u64| {
        (number > most).then(|| format!("{value} is more than Slurm can store; -1 lifts a limit"))
    };
    let among = |known: &[&str]| {
        let is_known = |name: &&Name| known.iter().any(|it| it.eq_ignore_ascii_case(name));
        let unknown = value.names().into_iter().find(|name| !is_known(name))?;
        Some(format!("{unknown} is not one of {}", known.join(", ")))
    };
    match (field.kind, value) {
        (Kind::Tres, Value::Count(count)) => at_most(*count, i64::MAX as u64),
        (_, Value::Count(count)) => at_most(*count, LARGEST),
        (Kind::Minutes, Value::Time(time)) => at_most(time.as_mins(), LARGEST),
        (_, Value::Time(time)) => at_most(time.as_secs(), LARGEST),
        (_, Value::Shares(Fairshare::Shares(shares))) => {
            at_most((*shares).into(), u64::from(PARENT_FAIRSHARE) - 1)
        }
        (_, Value::Factor(factor)) if field.key == "limit_factor" && *factor == 0.0 => {
            Some("it must be above 0; -1 clears it".into())
        }
        (_, Value::Factor(factor)) => (!(0.0..=LARGEST as f64).contains(factor))
            .then(|| format!("{factor} is not between 0 and {LARGEST}")),
        (_, Value::Text(text)) => of_text(text),
        (Kind::Flags, _) => among(&QOS_FLAGS.each_ref().map(|(flag, _)| flag.as_str())),
        (Kind::Modes, _) => among(&["CANCEL", "REQUEUE", "SUSPEND", "GANG", "WITHIN"]),
        (Kind::Level, _) => among(&[AdminLevel::Operator.as_str(), "Administrator", "None"]),
        _ => None,
    }
}

/// Why a name cannot be sent: slurmdbd splits it at commas, pastes it into SQL and joins it with
/// slashes.
pub(crate) fn of_name(name: &str) -> Option<String> {
    let is_special = |c: char| c.is_control() || ",'\"`\\/%".contains(c);
    match name.chars().find(|&c| is_special(c)) {
        Some(special) => Some(format!("the name {name:?} may not hold {special:?}")),
        None if name.trim() != name || name.starts_with(['+', '-']) => Some(format!(
            "the name {name:?} may not begin with a sign or have spaces around it"
        )),
        None if matches!(name, "" | "." | "..") => Some(format!("{name:?} is not a name")),
        None => None,
    }
}

/// Why a text cannot be sent: slurmdbd pastes it into SQL.
pub(crate) fn of_text(text: &str) -> Option<String> {
    let special = text
        .chars()
        .find(|&c| c.is_control() || "'\\".contains(c))?;
    let cure = if special == '\'' {
        "; write ’ instead"
    } else {
        ""
    };
    Some(format!(
        "slurmdbd cannot store the {special:?} in {text:?}{cure}"
    ))
}

/// Why removing the record of a user or account would hit something else. `neighbours` are the
/// other names that can stand in its place in an association's lineage.
pub(crate) fn of_record_removal<'a>(
    name: &Name,
    mut neighbours: impl Iterator<Item = &'a Name>,
) -> Option<String> {
    if is_mistaken_for_value(name) {
        return Some("slurmrestd would take its name for another".into());
    }
    let twin = neighbours.find(|other| other.len() == name.len() && starts_like(other, name))?;
    Some(format!(
        "slurmdbd would also remove the associations of {twin}"
    ))
}

/// Whether a removal also takes the rows whose lineage [`starts_like`] that of the one named.
pub(crate) fn removes_lookalikes(release: Release, names_partition: bool) -> bool {
    release < Release::new(24, 5) || release >= Release::new(25, 11) && !names_partition
}

/// SQL's `text LIKE 'pattern%'`, in which `_` is any character.
pub(crate) fn starts_like(text: &str, pattern: &str) -> bool {
    let mut text = text.chars();
    pattern.chars().all(|wanted| {
        let found = text.next();
        found.is_some_and(|found| wanted == '_' || found.eq_ignore_ascii_case(&wanted))
    })
}

/// Why an association that is marked as its user's default cannot go while another one with the
/// same account stays.
pub(crate) fn of_partial_default_removal(release: Release) -> Option<String> {
    (release < Release::new(25, 11)).then(|| {
        "it is marked as the user's default, and only Slurm 25.11 and later can hand that mark to \
         another association with the same account; move the default account away first"
            .into()
    })
}

/// Why what was read of a QOS cannot be trusted: slurmrestd cuts its row short at the id of a
/// removed QOS in its preemption list.
pub(crate) fn of_qos_row(api: &Api, qos: &Qos) -> Option<String> {
    let name = &qos.name;
    (needs(api, ApiVersion::V40).is_none() && qos.usage_factor.is_none()).then(|| {
        format!(
            "slurmrestd hides some settings of qos {name}, which preempts a QOS that was removed; \
             first run: sacctmgr modify qos {name} set Preempt={}",
            qos.preempt.join(",")
        )
    })
}

/// Whether removing a QOS takes it out of preemption lists. If not, its id stays in them, and
/// slurmrestd may then fail to list any QOS at all.
pub(crate) fn removal_ends_preemption(release: Release) -> bool {
    release >= Release::new(25, 5)
}

pub(super) fn require_name(name: &str) -> Result<()> {
    of_name(name).map_or(Ok(()), |reason| Err(Error::invalid_input(reason)))
}

pub(super) fn require_text(text: &str) -> Result<()> {
    of_text(text).map_or(Ok(()), |reason| Err(Error::invalid_input(reason)))
}

fn needs(api: &Api, oldest: ApiVersion) -> Option<String> {
    let offered = api.newest("slurmdb").filter(|&offered| offered < oldest)?;
    let release = match oldest {
        ApiVersion::V38 => "22.05",
        ApiVersion::V40 => "23.11",
        _ => "24.11",
    };
    Some(format!(
        "it needs API {oldest} (Slurm {release}) or later, and {offered} is in use"
    ))
}
