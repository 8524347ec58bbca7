//! Options arranged for the fields of a form.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    sync::Mutex,
};

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    choice::Choice,
    unchecked::{Unchecked, write_verdict},
    verdict::Verdict,
};
use crate::printable;

/// A value for one field of a form, with the values that it leaves for the next field.
///
/// Its text is the name, the verdict and what that leaves unchecked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MenuItem {
    /// The partition, account or QOS.
    #[serde(deserialize_with = "deserialize_interned")]
    pub name: Interned,
    /// The best verdict among the options that have it. Never `Rejected`.
    pub verdict: Verdict,
    /// The rules that could overturn that verdict: see [`Choice::unchecked`].
    #[serde(default)]
    pub unchecked: Vec<Unchecked>,
    /// Whether Slurm would pick it by itself.
    pub is_default: bool,
    /// The next field's values. Empty for a QOS, and on a site without accounting.
    pub items: Vec<MenuItem>,
}

impl fmt::Display for MenuItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", printable(self.name))?;
        write_verdict(f, self.verdict, &self.unchecked)
    }
}

/// Under this name, serde does not try to borrow the text from its input.
type Interned = &'static str;

#[derive(Clone, Copy)]
pub(super) enum Field {
    Account,
    Partition,
    Qos,
}

/// Groups options by the first field, and each group by the rest.
pub(super) fn arrange(options: &[&Choice], fields: &[Field]) -> Vec<MenuItem> {
    let Some((field, rest)) = fields.split_first() else {
        return Vec::new();
    };
    let mut names = Vec::new();
    let mut groups: HashMap<&str, Vec<&Choice>> = HashMap::new();
    for &option in options {
        let (name, is_default) = match field {
            Field::Account => (&option.account, option.is_default.account),
            Field::Partition => (&option.partition, option.is_default.partition),
            Field::Qos => (&option.qos, option.is_default.qos),
        };
        let Some(name) = name.as_deref() else {
            continue;
        };
        let group = groups.entry(name).or_default();
        if group.is_empty() {
            names.push((name, is_default));
        }
        group.push(option);
    }
    let item = |(name, is_default)| {
        let group = groups.get(name)?;
        let best = (group.iter()).min_by_key(|option| (option.verdict, option.unchecked.len()))?;
        Some(MenuItem {
            name: intern(name),
            verdict: best.verdict,
            unchecked: best.unchecked.clone(),
            is_default,
            items: arrange(group, rest),
        })
    };
    names.into_iter().filter_map(item).collect()
}

/// Keeps one copy of each name for the life of the process, so that a name is `Copy` and borrows
/// nothing. Menus hold only the site's own names, never a caller's, so there are few of them.
fn intern(name: &str) -> Interned {
    static NAMES: Mutex<BTreeSet<Interned>> = Mutex::new(BTreeSet::new());
    let mut names = crate::sync::lock(&NAMES);
    if let Some(&known) = names.get(name) {
        return known;
    }
    let interned: Interned = name.to_owned().leak();
    names.insert(interned);
    interned
}

fn deserialize_interned<'de, D: Deserializer<'de>>(reader: D) -> Result<Interned, D::Error> {
    String::deserialize(reader).map(|name| intern(&name))
}
