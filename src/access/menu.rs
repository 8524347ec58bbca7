//! Options arranged for the fields of a form.

use std::collections::HashMap;

use serde::Serialize;

use super::{Choice, Verdict};

/// A value for one field of a form, with the values that it leaves for the next field.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MenuItem<'a> {
    /// The partition, account or QOS.
    pub name: &'a str,
    /// The best verdict among the options that have it. Never `Rejected`.
    pub verdict: Verdict,
    /// Whether Slurm would pick it by itself.
    pub is_default: bool,
    /// The next field's values. Empty for a QOS, and on a site without accounting.
    pub items: Vec<MenuItem<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    Account,
    Partition,
    Qos,
}

/// Groups options by the first field, and each group by the rest.
pub(super) fn arrange<'a>(options: &[&Choice<'a>], fields: &[Field]) -> Vec<MenuItem<'a>> {
    let Some((field, rest)) = fields.split_first() else {
        return Vec::new();
    };
    let mut names = Vec::new();
    let mut groups: HashMap<&str, Vec<&Choice<'a>>> = HashMap::new();
    for &option in options {
        let (name, is_default) = match field {
            Field::Account => (option.account, option.is_default.account),
            Field::Partition => (option.partition, option.is_default.partition),
            Field::Qos => (option.qos, option.is_default.qos),
        };
        let Some(name) = name else { continue };
        let group = groups.entry(name).or_default();
        if group.is_empty() {
            names.push((name, is_default));
        }
        group.push(option);
    }
    let item = |(name, is_default)| {
        let group = groups.get(name)?;
        Some(MenuItem {
            name,
            verdict: group.iter().map(|option| option.verdict).min()?,
            is_default,
            items: arrange(group, rest),
        })
    };
    names.into_iter().filter_map(item).collect()
}
