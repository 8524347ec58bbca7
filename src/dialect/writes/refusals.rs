//! What Slurm would get wrong, or ignore, if it were sent. Each function gives the reason.

use super::{Write, body::QOS_FLAGS};
use crate::{
    Error, Result, compat,
    dialect::{associations::PARENT_FAIRSHARE, names},
    model::{
        AdminLevel, ApiVersion, Difference, Fairshare, Field, Kind, Name, PreemptMode, QosFlag,
        Release, Value,
    },
    server::Server,
};

/// slurmdbd silently ignores a greater number.
const LARGEST: u64 = i32::MAX as u64;

/// Why this server cannot make a write safely.
pub(crate) fn unsupported_write(server: &Server, write: &Write) -> Option<String> {
    let row = match write {
        Write::CreateQos(_)
        | Write::CreateAccount(_)
        | Write::CreateUser(_)
        | Write::CreateAssociation { .. }
        | Write::CreateWckey { .. } => compat::SAFE_CREATES,
        _ => compat::SAFE_CHANGES,
    };
    if let Some(reason) = needs_safe_version(server, row) {
        return Some(reason);
    }
    let guesses_types = server.release.has(compat::QUERY_TYPES_GUESSED);
    let misread = match write {
        Write::RemoveAssociation { key, .. } => key.names().find(|name| {
            name.contains(['[', ']']) || guesses_types && names::is_mistaken_for_value(name)
        })?,
        Write::RemoveWckey { name, .. } if !names::is_safe_in_url(name) => name,
        _ => return None,
    };
    Some(format!(
        "this slurmrestd would take the name {misread} for another; use sacctmgr"
    ))
}

/// Why this server cannot change any existing record safely.
pub(crate) fn unsupported_change(server: &Server) -> Option<String> {
    needs_safe_version(server, compat::SAFE_CHANGES)
}

/// Why this server cannot make one difference as part of a write.
pub(crate) fn unsupported_difference(
    server: &Server,
    write: &Write,
    difference: &Difference,
) -> Option<String> {
    let Difference { setting, to, .. } = difference;
    let is_qos = matches!(write, Write::CreateQos(_) | Write::ChangeQos(_));
    let is_relative = || Name::from(QosFlag::Relative.as_str());
    let is_hidden_mode = |name: &Name| {
        let mode = PreemptMode::from(&**name);
        matches!(mode, PreemptMode::Within | PreemptMode::Priority)
    };
    let cannot = |what: &str| Some(format!("{what}; use sacctmgr for that"));
    let is_list = matches!(
        setting.field.kind,
        Kind::QosList | Kind::Flags | Kind::Modes
    );
    if is_list && server.release.has(compat::LISTS_IN_RECORDS_IGNORED) {
        return cannot("before Slurm 22.05.3, slurmrestd ignores or misreads it");
    }
    match (setting.field, to) {
        (Field::COMMENT, _) if matches!(write, Write::ChangeAssociation(_)) => {
            cannot("slurmrestd ignores the comment of an existing association")
        }
        (Field::COMMENT, _) => needs(server, compat::COMMENT_AND_RELATIVE),
        (Field::QOS, None) => {
            cannot("from v0.0.40, slurmrestd ignores the empty list that would make it inherited")
        }
        (Field::QOS, Some(list)) if list.names().is_empty() => Some(
            "Slurm cannot store a list that allows no QOS at all; set max_submit_jobs to 0 instead"
                .into(),
        ),
        (Field::PREEMPT, None) => {
            cannot("from v0.0.40, slurmrestd ignores an empty preemption list")
        }
        (Field::PREEMPT_MODE, Some(modes)) if modes.names().into_iter().any(is_hidden_mode) => {
            cannot("slurmrestd cannot set the preemption modes WITHIN and PRIORITY")
        }
        (Field::FLAGS, Some(flags)) if flags.names().contains(&&is_relative()) => {
            needs(server, compat::COMMENT_AND_RELATIVE)
        }
        (field, _) if is_qos && ["grp_submit_jobs", "grp_tres_mins"].contains(&field.key) => {
            needs(server, compat::EVERY_QOS_LIMIT)
        }
        _ => None,
    }
}

/// Why no release would store this value as it is.
pub(crate) fn invalid_value(field: Field, value: &Value) -> Option<String> {
    let at_most = |number: u64, most: u64| {
        (number > most).then(|| format!("{value} is more than Slurm can store; -1 lifts a limit"))
    };
    let among = |known: &[&str]| {
        let is_known = |name: &&Name| known.iter().any(|word| word.eq_ignore_ascii_case(name));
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
        (_, Value::Text(text)) => invalid_text(text),
        (Kind::Flags, _) => among(&QOS_FLAGS.each_ref().map(|(flag, _)| flag.as_str())),
        (Kind::Modes, _) => among(&["CANCEL", "REQUEUE", "SUSPEND", "GANG", "WITHIN", "PRIORITY"])
            .or_else(|| conflicting_modes(value)),
        (Kind::Level, _) => among(&[AdminLevel::Operator.as_str(), "Administrator", "None"]),
        _ => None,
    }
}

/// slurmrestd adds up the bits of several modes, and stores a mode that does not exist.
fn conflicting_modes(modes: &Value) -> Option<String> {
    use PreemptMode::{Cancel, Requeue, Suspend};
    let is_action =
        |name: &&Name| matches!(PreemptMode::from(&***name), Cancel | Requeue | Suspend);
    let actions = modes.names().into_iter().filter(is_action).count();
    (actions > 1).then(|| "it takes only one of CANCEL, REQUEUE and SUSPEND".into())
}

/// Why a text cannot be sent: slurmdbd pastes it into SQL.
pub(crate) fn invalid_text(text: &str) -> Option<String> {
    let special = text
        .chars()
        .find(|&c| c.is_control() || "'\\".contains(c))?;
    let cure = if special == '\'' {
        "; write ’ instead"
    } else {
        ""
    };
    Some(format!(
        "cannot store the {special:?} in {text:?}, which slurmdbd does not escape{cure}"
    ))
}

/// Why removing the record of a user or account would remove something else too. `others` are the
/// names that can appear in the same place in an association's lineage.
pub(crate) fn unsafe_record_removal<'a>(
    name: &Name,
    mut others: impl Iterator<Item = &'a Name>,
) -> Option<String> {
    if !names::is_safe_in_url(name) {
        return Some("slurmrestd would take its name for another".into());
    }
    let similar = others.find(|other| other.len() == name.len() && starts_like(other, name))?;
    Some(format!(
        "slurmdbd would also remove the associations of {similar}"
    ))
}

/// Whether a removal also takes the rows whose lineage [`starts_like`] that of the one named.
pub(crate) fn removes_similar_names(release: Release, names_partition: bool) -> bool {
    release.has(compat::REMOVAL_MATCHES_SIMILAR_NAMES)
        || release.has(compat::REMOVAL_WITHOUT_PARTITION_MATCHES_SIMILAR_NAMES) && !names_partition
}

/// SQL's `text LIKE 'pattern%'`, in which `_` is any character.
pub(crate) fn starts_like(text: &str, pattern: &str) -> bool {
    let mut text = text.chars();
    pattern.chars().all(|wanted| {
        let found = text.next();
        found.is_some_and(|found| wanted == '_' || found.eq_ignore_ascii_case(&wanted))
    })
}

/// Why an association that is marked as its user's default cannot be removed while another one
/// with the same account stays.
pub(crate) fn unsupported_default_removal(release: Release) -> Option<String> {
    (!release.has(compat::DEFAULT_REMOVABLE_BESIDE_ANOTHER)).then(|| {
        "it is marked as the user's default, and before Slurm 25.11.6 slurmdbd does not remove it \
         while another association with the same account stays; first make another account the \
         default"
            .into()
    })
}

pub(super) fn require_name(name: &str) -> Result<()> {
    names::why_unsafe(name).map_or(Ok(()), |reason| Err(Error::invalid_input(reason)))
}

pub(super) fn require_text(text: &str) -> Result<()> {
    invalid_text(text).map_or(Ok(()), |reason| Err(Error::invalid_input(reason)))
}

fn needs_safe_version(server: &Server, row: compat::Row<ApiVersion>) -> Option<String> {
    Some(format!(
        "{}; slurmrest chooses not to do this through older versions, which can reset other \
         settings or crash slurmrestd, so use sacctmgr",
        needs(server, row)?
    ))
}

fn needs(server: &Server, row: compat::Row<ApiVersion>) -> Option<String> {
    let oldest = row.since?;
    let offered = server
        .newest("slurmdb")
        .filter(|&offered| offered < oldest)?;
    let release = oldest.first_release();
    Some(format!(
        "it needs API {oldest} (Slurm {release}) or later, and {offered} is in use"
    ))
}
