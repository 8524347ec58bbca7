//! The keys of settings, and their values as sacctmgr reads them.

use super::yaml::{Node, Shape};
use crate::model::{
    AdminLevel, Edits, Fairshare, Field, Kind, Limit, Name, NameSet, PreemptMode, QosFlag, Setting,
    TimeSpan, Value,
};

/// sacctmgr's other names for a setting. A name may stand for a different one in a QOS.
const SYNONYMS: [(&str, &str); 14] = [
    ("max_jobs", "max_jobs_per_user"),
    ("max_jobs_accrue", "max_jobs_accrue_per_user"),
    ("max_submit_jobs", "max_submit_jobs_per_user"),
    ("max_submit", "max_submit_jobs"),
    ("max_submit", "max_submit_jobs_per_user"),
    ("grp_submit", "grp_submit_jobs"),
    ("max_tres_per_job", "max_tres"),
    ("max_tres_mins_per_job", "max_tres_mins"),
    ("min_tres_per_job", "min_tres"),
    ("max_wall_duration_per_job", "max_wall"),
    ("min_prio_thresh", "min_priority_threshold"),
    ("qos_level", "qos"),
    ("shares", "fairshare"),
    ("share", "fairshare"),
];

/// sacctmgr's names for one resource of a TRES limit.
const SHORTHANDS: [(&str, &str, &str); 13] = [
    ("grp_cpus", "grp_tres", "cpu"),
    ("grp_memory", "grp_tres", "mem"),
    ("grp_nodes", "grp_tres", "node"),
    ("grp_cpu_mins", "grp_tres_mins", "cpu"),
    ("grp_cpu_run_mins", "grp_tres_run_mins", "cpu"),
    ("max_cpus", "max_tres", "cpu"),
    ("max_cpus_per_job", "max_tres", "cpu"),
    ("max_nodes", "max_tres", "node"),
    ("max_nodes_per_job", "max_tres", "node"),
    ("max_cpu_mins", "max_tres_mins", "cpu"),
    ("max_cpus_per_user", "max_tres_per_user", "cpu"),
    ("max_nodes_per_user", "max_tres_per_user", "node"),
    ("min_cpus", "min_tres", "cpu"),
];

/// Keys match in any case, with or without separators: `max_tres` is also `MaxTRES`.
pub(super) fn is_key(written: &str, key: &str) -> bool {
    letters(written).eq(letters(key))
}

/// The form that all spellings of a key share.
pub(super) fn normalized(written: &str) -> String {
    letters(written).collect()
}

/// What a key sets, among `fields`.
pub(super) fn setting_of(written: &str, fields: &[Field]) -> Option<Setting> {
    let field = |key: &str| fields.iter().find(|it| is_key(key, it.key)).copied();
    let synonym = || {
        let mut matching = SYNONYMS.iter().filter(|(name, _)| is_key(written, name));
        matching.find_map(|(_, key)| field(key))
    };
    if let Some(field) = field(written).or_else(synonym) {
        return Some(field.into());
    }
    let (_, key, resource) = SHORTHANDS.iter().find(|it| is_key(written, it.0))?;
    Some(Setting {
        field: field(key)?,
        resource: Some((*resource).into()),
    })
}

/// The key that a misspelt one is most like, if any is close.
pub(super) fn nearest<'a>(written: &str, keys: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // No key is this long, and comparing costs memory for each letter.
    let written: String = letters(written).take(100).collect();
    let similarity = |key| strsim::normalized_damerau_levenshtein(&written, &normalized(key));
    let (key, similarity) = keys
        .map(|key| (key, similarity(key)))
        .max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    (similarity >= 0.6).then_some(key)
}

/// The edits that one key and its value stand for.
pub(super) fn edits_of(setting: Setting, node: &Node) -> Result<Edits, String> {
    let mut edits = Edits::default();
    let field = setting.field;
    let is_list = matches!(field.kind, Kind::QosList | Kind::Flags | Kind::Modes);
    let cure = match field.kind {
        Kind::Text => "give a text",
        Kind::Account => "name an account",
        _ => "write -1 to clear it",
    };
    match &node.shape {
        Shape::Null => return Err(format!("it has no value; {cure}, or leave it out")),
        Shape::List(items) if is_list => {
            let words = items.iter().map(|item| match &item.shape {
                Shape::Text(word) => Ok(word.as_str()),
                _ => Err("every item must be a name"),
            });
            let words = words.collect::<Result<Vec<_>, _>>()?;
            edits.put(setting, Some(names(field, &words.join(","))?));
        }
        Shape::List(_) | Shape::Map(_) => return Err("it takes a single value".into()),
        Shape::Text(text) if clears(field.kind, text.trim()) => edits.put(setting, None),
        Shape::Text(text) if is_list => edits.put(setting, Some(names(field, text)?)),
        Shape::Text(text) if field.kind == Kind::Text => {
            edits.put(
                setting,
                Some(Value::Text(text.trim_end_matches('\n').into())),
            );
        }
        Shape::Text(text) if text.trim().is_empty() && field.kind != Kind::Qos => {
            return Err(format!("it is empty; {cure}, or leave it out"));
        }
        Shape::Text(text) if field.kind == Kind::Tres => {
            let text = match &setting.resource {
                Some(resource) => &format!("{resource}={text}"),
                None => text,
            };
            edits.put_tres(field, text.parse().map_err(|error| format!("{error}"))?);
        }
        Shape::Text(text) => edits.put(setting, Some(value(field.kind, text.trim())?)),
    }
    Ok(edits)
}

fn letters(key: &str) -> impl Iterator<Item = char> {
    let letters = key.chars().filter(|c| !"_- ".contains(*c));
    letters.map(|c| c.to_ascii_lowercase())
}

fn clears(kind: Kind, text: &str) -> bool {
    match kind {
        Kind::Text | Kind::Account => false,
        Kind::Qos | Kind::QosList => text == "-1",
        _ => text.parse() == Ok(Limit::<u8>::Unlimited),
    }
}

fn value(kind: Kind, text: &str) -> Result<Value, String> {
    let whole = || format!("{text:?} is not a whole number, or -1 to clear it");
    match kind {
        Kind::Count | Kind::CountOrZero => text.parse().map(Value::Count).map_err(|_| whole()),
        Kind::Shares if text.eq_ignore_ascii_case("parent") => Ok(Value::Shares(Fairshare::Parent)),
        Kind::Shares => {
            let shares = text.parse().map_err(|_| whole())?;
            Ok(Value::Shares(Fairshare::Shares(shares)))
        }
        Kind::Minutes | Kind::Seconds | Kind::GraceTime => match text.parse() {
            Ok(seconds) if kind == Kind::GraceTime => Ok(Value::Time(TimeSpan::from_secs(seconds))),
            _ => text
                .parse()
                .map(Value::Time)
                .map_err(|error| error.to_string()),
        },
        Kind::Factor | Kind::FactorOrOne => (text.parse().map(Value::Factor))
            .map_err(|_| format!("{text:?} is not a number such as 0.5, or -1 to clear it")),
        Kind::Level => Ok(Value::Name(AdminLevel::from(text).as_str().into())),
        _ => Ok(Value::Name(text.into())),
    }
}

fn names(field: Field, list: &str) -> Result<Value, String> {
    let words = list.split(',').map(str::trim).filter(|it| !it.is_empty());
    let name = |word: &str| match field.kind {
        Kind::Flags => Some(QosFlag::from(word).as_str().into()),
        Kind::Modes if ["cluster", "off"].contains(&&*word.to_lowercase()) => None,
        Kind::Modes => Some(PreemptMode::from(word).as_str().into()),
        _ => Some(Name::from(word)),
    };
    let names: NameSet = words.filter_map(name).collect();
    let adjustments = names.iter().filter_map(Name::adjustment).count();
    if adjustments > 0 && field != Field::QOS {
        return Err("it takes the whole list, without + or -".into());
    }
    if adjustments > 0 && adjustments < names.len() {
        return Err("give either the whole list, or a + or - before every name".into());
    }
    Ok(Value::Names(names))
}
