//! Which records a command is about, and the switches among its words.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context as _, Result, bail, ensure};
use slurmrest::{
    Client,
    model::{Account, AdminLevel, Association, AssociationFilter, Qos, User},
};

use super::words::Word;
use crate::stand_ins::keywords::{Keywords, meant};

/// The words that select one kind of record.
pub struct Grammar {
    /// What `Names=` and a word without `=` stand for.
    pub names: &'static str,
    pub keys: Keywords,
    pub switches: Keywords,
    /// Whether [`OF_ASSOCIATIONS`] follow its own keys.
    pub has_associations: bool,
}

#[rustfmt::skip]
const OF_ASSOCIATIONS: Keywords = &[
    ("Accounts", 2), ("Acct", 4), ("Ids", 1), ("Clusters", 1), ("DefaultQOS", 8), ("Partitions", 3),
    ("Parents", 4), ("QosLevel", 1), ("Users", 1),
];

#[rustfmt::skip]
const OF_OWNERS: Keywords = &[
    ("WithAssoc", 5), ("WithCoordinators", 5), ("WithDeleted", 5), ("WithRawQOSLevel", 5),
    ("WOPLimits", 4),
];

/// What we cannot select by, or show.
#[rustfmt::skip]
const LACKING: [&str; 8] = [
    "WithDeleted", "WithRawQOSLevel", "WOPInfo", "WOPLimits", "WithFed", "Flags", "DefaultWCKey",
    "PreemptMode",
];

#[rustfmt::skip]
pub const ASSOCIATIONS: Grammar = Grammar {
    names: "Ids",
    keys: &[("Format", 1)],
    switches: &[
        ("OnlyDefaults", 2), ("Tree", 4), ("WithDeleted", 5), ("WithRawQOSLevel", 5),
        ("WithSubAccounts", 5), ("WOPInfo", 4), ("WOPLimits", 3),
    ],
    has_associations: true,
};

#[rustfmt::skip]
pub const USERS: Grammar = Grammar {
    names: "Users",
    keys: &[("Names", 1), ("AdminLevel", 2), ("DefaultAccount", 8), ("DefaultWCKey", 8), ("Format", 1)],
    switches: OF_OWNERS,
    has_associations: true,
};

#[rustfmt::skip]
pub const ACCOUNTS: Grammar = Grammar {
    names: "Accounts",
    keys: &[("Names", 1), ("Accounts", 1), ("Descriptions", 1), ("Flags", 2), ("Format", 2), ("Organizations", 1)],
    switches: OF_OWNERS,
    has_associations: true,
};

#[rustfmt::skip]
pub const QOS: Grammar = Grammar {
    names: "QosLevel",
    keys: &[("Names", 1), ("QosLevel", 1), ("Clusters", 1), ("Descriptions", 1), ("Format", 1), ("Ids", 1), ("PreemptMode", 8)],
    switches: &[("WithDeleted", 5)],
    has_associations: false,
};

pub const CLUSTERS: Grammar = Grammar {
    names: "Clusters",
    keys: &[("Names", 1), ("Clusters", 3), ("Flags", 2), ("Format", 2)],
    switches: &[("WithDeleted", 5), ("WithFed", 5), ("WOLimits", 3)],
    has_associations: false,
};

pub const RESOURCES: Grammar = Grammar {
    names: "Types",
    keys: &[("Types", 2), ("Name", 1), ("Format", 1), ("Ids", 1)],
    switches: &[("WithDeleted", 5)],
    has_associations: false,
};

#[rustfmt::skip]
pub const WCKEYS: Grammar = Grammar {
    names: "WCKeys",
    keys: &[("WCKeys", 3), ("Names", 1), ("Clusters", 3), ("Format", 1), ("Ids", 1), ("Users", 1)],
    switches: &[("WithDeleted", 5)],
    has_associations: false,
};

pub const COORDINATORS: Grammar = Grammar {
    names: "Users",
    keys: &[("Names", 1), ("Users", 1), ("Accounts", 2), ("Acct", 4)],
    switches: &[],
    has_associations: false,
};

/// The names that each key was given. A switch has none.
#[derive(Default)]
pub struct Conditions(BTreeMap<&'static str, Vec<String>>);

impl Grammar {
    /// The key or switch that a word is, if it is one of these.
    pub fn key_of(&self, word: &Word) -> Option<&'static str> {
        if word.value.is_none() {
            return meant(self.switches, &word.key).or(Some(self.names));
        }
        let shared = || meant(OF_ASSOCIATIONS, &word.key).filter(|_| self.has_associations);
        Some(match meant(self.keys, &word.key).or_else(shared)? {
            "Names" => self.names,
            "Acct" => "Accounts",
            key => key,
        })
    }
}

impl Conditions {
    pub fn read<'a>(grammar: &Grammar, words: impl Iterator<Item = &'a Word>) -> Result<Self> {
        let mut conditions = Self::default();
        for word in words {
            let Some(key) = grammar.key_of(word).filter(|_| word.sign.is_none()) else {
                let typed = &word.key;
                bail!("{typed:?} is not a condition; a setting comes after `set`");
            };
            ensure!(!LACKING.contains(&key), "this stand-in lacks {key}");
            let names = conditions.0.entry(key).or_default();
            if word.value.is_some() || key == grammar.names {
                names.extend(word.names()?);
                // Of a name that is given twice, the later counts.
                let mut seen = HashSet::new();
                names.reverse();
                names.retain(|name| seen.insert(name.to_ascii_lowercase()));
                names.reverse();
                ensure!(!names.is_empty(), "{key} has no names");
            }
        }
        let is_number = |id: &String| id.parse::<u32>().is_ok();
        ensure!(
            conditions.names("Ids").iter().all(is_number),
            "an id is a number; for a name, say what it names, as in user=NAME"
        );
        Ok(conditions)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has(key))
    }

    /// Whether it has one of `keys`, or another condition that only an association can meet.
    pub fn selects_associations(&self, keys: &[&str]) -> bool {
        self.has_any(keys)
            || self.has_any(&["Partitions", "Parents", "QosLevel", "DefaultQOS", "Ids"])
    }

    /// Whether it has a condition on a user's or an account's own record.
    pub fn selects_records(&self) -> bool {
        self.has_any(&["AdminLevel", "DefaultAccount"])
            || self.has_any(&["Descriptions", "Organizations"])
    }

    /// Whether it names some users, rather than leaving a write to reach all.
    pub fn narrows_users(&self) -> bool {
        self.selects_associations(&["Users", "Accounts"]) || self.selects_records()
    }

    pub fn narrows_accounts(&self) -> bool {
        self.has_any(&["Accounts", "Parents", "Ids"]) || self.selects_records()
    }

    pub fn narrows_qos(&self) -> bool {
        self.has_any(&["QosLevel", "Descriptions", "Ids"])
    }

    pub fn names(&self, key: &str) -> &[String] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn allows(&self, key: &str, name: &str) -> bool {
        let names = self.0.get(key);
        names.is_none_or(|names| names.iter().any(|wanted| is_same(wanted, name)))
    }

    fn allows_optional(&self, key: &str, name: &Option<String>) -> bool {
        self.allows(key, name.as_deref().unwrap_or(""))
    }

    pub fn allows_user(&self, user: &User) -> bool {
        let levels = self.names("AdminLevel");
        let is_level = |name: &String| admin_level(name).as_ref() == Some(&user.admin_level);
        self.allows("Users", &user.name)
            && self.allows_optional("DefaultAccount", &user.default_account)
            && (levels.is_empty() || levels.iter().any(is_level))
    }

    pub fn allows_account(&self, account: &Account) -> bool {
        self.allows("Accounts", &account.name)
            && self.allows("Descriptions", &account.description)
            && self.allows("Organizations", &account.organization)
    }

    pub fn allows_qos(&self, qos: &Qos) -> bool {
        self.allows("QosLevel", &qos.name)
            && self.allows_optional("Descriptions", &qos.description)
            && self.allows("Ids", &qos.id.to_string())
    }

    /// The associations that match, of every cluster, in the database's order.
    pub async fn associations(&self, slurm: &Client) -> Result<Vec<Association>> {
        let has_sub_accounts = self.has("WithSubAccounts");
        let mut filter = AssociationFilter::default().all_clusters();
        if !has_sub_accounts {
            let (accounts, users) = (self.names("Accounts"), self.names("Users"));
            filter = accounts.iter().fold(filter, AssociationFilter::account);
            if !users.iter().any(String::is_empty) {
                filter = users.iter().fold(filter, AssociationFilter::user);
            }
        }
        let mut rows = slurm.associations_matching(filter).await?;
        if has_sub_accounts {
            super::order::fill_ancestors(&mut rows);
        }
        ensure!(
            !self.has("Ids") || rows.iter().all(|row| row.id.is_some()),
            "this slurmrestd does not give the ids of associations"
        );
        rows.retain(|row| self.allows_association(row));
        Ok(rows)
    }

    fn allows_association(&self, row: &Association) -> bool {
        let ancestors = row.ancestors.iter().flatten();
        let above = ancestors.filter(|_| self.has("WithSubAccounts"));
        self.allows("Clusters", &row.cluster)
            && (above.chain([&row.account])).any(|account| self.allows("Accounts", account))
            && self.allows_optional("Users", &row.user)
            && self.allows_optional("Partitions", &row.partition)
            && self.allows_optional("Parents", &row.parent)
            && self.allows_optional("DefaultQOS", &row.default_qos)
            && self.allows_optional("Ids", &row.id.map(|id| id.to_string()))
            && (!self.has("QosLevel") || row.qos.iter().any(|qos| self.allows("QosLevel", qos)))
            && (row.is_default || !self.has("OnlyDefaults"))
    }
}

/// Names that are looked up in any letter case.
pub struct Names(HashSet<String>);

impl Names {
    pub fn of<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        let names = names.into_iter().map(|name| name.to_ascii_lowercase());
        Self(names.collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name.to_ascii_lowercase())
    }
}

/// Names match in any letter case, as in slurmdbd.
pub fn is_same(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}

/// Takes `AdminLevel=` out of a user's settings.
pub fn take_admin_level(words: &mut Vec<&Word>) -> Result<Option<AdminLevel>> {
    let usage = "AdminLevel is None, Operator or Administrator";
    let level = Word::take(words, "AdminLevel", 2).map(|typed| admin_level(&typed).context(usage));
    level.transpose()
}

fn admin_level(typed: &str) -> Option<AdminLevel> {
    const LEVELS: Keywords = &[
        ("None", 1),
        ("Operator", 1),
        ("Administrator", 1),
        ("SuperUser", 1),
    ];
    Some(match meant(LEVELS, typed)? {
        "SuperUser" => AdminLevel::Administrator,
        name => name.into(),
    })
}
