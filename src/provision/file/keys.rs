//! The keys of settings, in every spelling that sacctmgr takes or prints.

use super::section::Section;
use crate::model::{Field, Setting};

/// The short endings of sacctmgr's names, as in `MaxTRESPU`.
const ENDINGS: [(&str, &str); 5] = [
    ("pa", "peraccount"),
    ("peracct", "peraccount"),
    ("pj", "perjob"),
    ("pn", "pernode"),
    ("pu", "peruser"),
];

/// sacctmgr's other names for a setting. A name may stand for a different one in a QOS.
const SYNONYMS: &[(&str, &str)] = &[
    ("admin", "admin_level"),
    ("def_acct", "default_account"),
    ("def_qos", "default_qos"),
    ("descr", "description"),
    ("grp_submit", "grp_submit_jobs"),
    ("max_jobs", "max_jobs_per_user"),
    ("max_jobs_accrue", "max_jobs_accrue_per_user"),
    ("max_submit", "max_submit_jobs"),
    ("max_submit", "max_submit_jobs_per_user"),
    ("max_submit_jobs", "max_submit_jobs_per_user"),
    ("max_submit_per_account", "max_submit_jobs_per_account"),
    ("max_submit_per_user", "max_submit_jobs_per_user"),
    ("max_tres_mins_per_job", "max_tres_mins"),
    ("max_tres_per_job", "max_tres"),
    ("max_wall_duration_per_job", "max_wall"),
    ("min_prio_thres", "min_priority_threshold"),
    ("min_prio_thresh", "min_priority_threshold"),
    ("min_prio_threshold", "min_priority_threshold"),
    ("min_tres_per_job", "min_tres"),
    ("org", "organization"),
    ("par_name", "parent"),
    ("parent_name", "parent"),
    ("qos_level", "qos"),
    ("share", "fairshare"),
    ("shares", "fairshare"),
    ("usage_thres", "usage_threshold"),
];

/// sacctmgr's names for one resource of a TRES limit.
#[rustfmt::skip]
const SHORTHANDS: &[(&str, &str, &str)] = &[
    ("grp_cpu_mins", "grp_tres_mins", "cpu"),
    ("grp_cpu_run_mins", "grp_tres_run_mins", "cpu"),
    ("grp_cpus", "grp_tres", "cpu"),
    ("grp_mem", "grp_tres", "mem"),
    ("grp_memory", "grp_tres", "mem"),
    ("grp_nodes", "grp_tres", "node"),
    ("max_cpu_mins", "max_tres_mins", "cpu"),
    ("max_cpu_mins_per_job", "max_tres_mins", "cpu"),
    ("max_cpu_run_mins", "max_tres_run_mins", "cpu"),
    ("max_cpu_run_mins_per_user", "max_tres_run_mins_per_user", "cpu"),
    ("max_cpus", "max_tres", "cpu"),
    ("max_cpus_per_job", "max_tres", "cpu"),
    ("max_cpus_per_user", "max_tres_per_user", "cpu"),
    ("max_nodes", "max_tres", "node"),
    ("max_nodes_per_job", "max_tres", "node"),
    ("max_nodes_per_user", "max_tres_per_user", "node"),
    ("min_cpus", "min_tres", "cpu"),
    ("min_cpus_per_job", "min_tres", "cpu"),
];

/// sacctmgr's names for keys that are not settings. They only get a hint.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("acct", "account"),
    ("accounts", "account"),
    ("def_wckey", "default_wckey"),
];

/// Keys match in any case, with or without separators: `max_tres` is also `MaxTRES`.
pub(super) fn is_key(written: &str, key: &str) -> bool {
    letters(written).eq(letters(key))
}

/// The form that all spellings of a key share.
pub(super) fn normalized(written: &str) -> String {
    let letters: String = letters(written).collect();
    let in_full =
        |(short, long): &(&str, &str)| Some(letters.strip_suffix(short)?.to_owned() + long);
    if letters.ends_with("cpu") {
        return letters;
    }
    ENDINGS.iter().find_map(in_full).unwrap_or(letters)
}

/// What a key sets, among `fields`.
pub(super) fn setting_of(written: &str, fields: &[Field]) -> Option<Setting> {
    let written = normalized(written);
    let mut spellings = spellings(fields);
    spellings.find_map(|(name, setting)| is_key(&written, name).then_some(setting))
}

/// What to write in place of a key that `section` does not have.
pub(super) fn cure_in(section: Section, written: &str) -> String {
    let is_among = |names: &[&str]| names.iter().any(|name| is_key(written, name));
    if is_among(&["absent"]) {
        return "write `state: absent`".into();
    }
    if is_among(&["cluster", "clusters"]) {
        return "a file is for one cluster, which `cluster` names at its top".into();
    }
    if section == Section::Account && is_among(&["user", "users", "members"]) {
        return "give each user an entry under `users` at the top of the file or, to remove all \
                whom you do not list, write `exact_users`"
            .into();
    }
    if is_among(&["raw_usage", "new_name"]) {
        return "slurmrestd cannot change that; use sacctmgr".into();
    }
    let owners = [
        (Section::Qos, "a QOS"),
        (Section::Account, "an account"),
        (Section::User, "a user"),
    ];
    let has_key = |other: Section| setting_of(written, &other.fields()).is_some();
    let owners = owners.into_iter().filter(|&(other, _)| has_key(other));
    let owners = Vec::from_iter(owners.map(|(_, noun)| noun));
    let fields = section.fields();
    let keys = fields.iter().map(|field| field.key);
    let keys = Vec::from_iter(keys.chain(section.keys().iter().copied()));
    // `max_tres_run_mins` is an association's key, and also begins two keys of a QOS.
    if !owners.is_empty() && !keys.iter().any(|key| begins(key, written)) {
        return format!("it is a key of {}", owners.join(" or "));
    }
    let of_settings = spellings(&fields).map(|(name, setting)| match setting.resource {
        Some(_) => (name, name),
        None => (name, setting.field.key),
    });
    let of_others = OTHER_NAMES.iter().filter(|(_, key)| keys.contains(key));
    let other_names = Vec::from_iter(of_settings.chain(of_others.copied()));
    cure(written, &keys, &other_names)
}

/// Names the keys that `written` is short for or most like, or else all of them.
/// `other_names` has each name with the key to suggest for it.
pub(super) fn cure(written: &str, keys: &[&str], other_names: &[(&str, &str)]) -> String {
    let own_names = keys.iter().map(|&key| (key, key));
    let names = own_names.chain(other_names.iter().copied());
    let shortened = names.clone().filter(|(name, _)| begins(name, written));
    let mut meant = Vec::from_iter(shortened.map(|(_, key)| key));
    meant.sort_unstable();
    meant.dedup();
    if meant.is_empty() {
        meant.extend(nearest(written, names));
    }
    if meant.is_empty() {
        return format!("the keys are {}", keys.join(", "));
    }
    format!("did you mean `{}`?", meant.join("` or `"))
}

/// Every name for one of `fields`, their own keys first.
fn spellings(fields: &[Field]) -> impl Iterator<Item = (&'static str, Setting)> {
    let field = |key: &str| fields.iter().find(|field| field.key == key).copied();
    let own = fields.iter().map(|&field| (field.key, field.into()));
    let synonyms =
        (SYNONYMS.iter()).filter_map(move |&(name, key)| Some((name, field(key)?.into())));
    let shorthands = SHORTHANDS.iter().filter_map(move |&(name, key, resource)| {
        let (field, resource) = (field(key)?, Some(resource.into()));
        Some((name, Setting { field, resource }))
    });
    own.chain(synonyms).chain(shorthands)
}

fn nearest<'a>(written: &str, names: impl Iterator<Item = (&'a str, &'a str)>) -> Option<&'a str> {
    // No key is this long, and comparing costs memory for each letter.
    let written: String = normalized(written).chars().take(100).collect();
    let similarity = |name| strsim::normalized_damerau_levenshtein(&written, &normalized(name));
    let (key, similarity) = names
        .map(|(name, key)| (key, similarity(name)))
        .max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    (similarity >= 0.6).then_some(key)
}

fn begins(key: &str, written: &str) -> bool {
    normalized(key).starts_with(&normalized(written))
}

fn letters(key: &str) -> impl Iterator<Item = char> {
    // A sign at the end is sacctmgr's `QOS-=debug`, and no separator.
    let separated = key.trim_end().trim_end_matches('-');
    let letters = separated.chars().filter(|c| !"_- ".contains(*c));
    let signs = key.trim_end()[separated.len()..].chars();
    letters.chain(signs).map(|c| c.to_ascii_lowercase())
}
