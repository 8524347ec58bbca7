//! One cluster's associations, each with only what it has set itself.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Association, AssociationKey, AssociationSettings, Field, Name, NameSet, Setting, Value, Values,
};

#[derive(Debug, Clone, Default)]
pub(super) struct Tree {
    rows: BTreeMap<AssociationKey, Row>,
    by_user: BTreeMap<Name, BTreeSet<AssociationKey>>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    /// A QOS list here is either whole, or all adjustments such as `+long`.
    pub values: Values,
    /// Values that equal the parent's, on a server that does not say whether they are inherited.
    pub maybe_own: Values,
    pub is_default: bool,
}

impl Tree {
    /// `effective` rows include what they inherit. `own` ones, if the server offers them, do not.
    pub fn new(effective: &[Association], own: Option<&[Association]>) -> Self {
        let by_key = |rows: &[Association]| -> BTreeMap<AssociationKey, Values> {
            let keys = rows.iter().map(AssociationKey::from);
            keys.zip(rows.iter().map(AssociationSettings::values_of))
                .collect()
        };
        let (effective_values, own) = (by_key(effective), own.map(by_key));
        let mut tree = Self::default();
        for association in effective {
            let key = AssociationKey::from(association);
            let values = AssociationSettings::values_of(association);
            let parent = parent_key(&key, &values).and_then(|above| effective_values.get(&above));
            let mut row = match own.as_ref().and_then(|own| own.get(&key)) {
                Some(own) => Row::from_own(own.clone(), &values, parent),
                None => Row::from_effective(values, parent),
            };
            row.is_default = association.is_default;
            tree.insert(key, row);
        }
        tree
    }

    pub fn get(&self, key: &AssociationKey) -> Option<&Row> {
        self.rows.get(key)
    }

    pub fn get_mut(&mut self, key: &AssociationKey) -> Option<&mut Row> {
        self.rows.get_mut(key)
    }

    pub fn has_account(&self, name: &Name) -> bool {
        self.rows.contains_key(&AssociationKey::account(name))
    }

    pub fn has_user(&self, name: &Name) -> bool {
        self.keys_of(name).next().is_some()
    }

    pub fn insert(&mut self, key: AssociationKey, row: Row) {
        if let Some(user) = &key.user {
            let keys = self.by_user.entry(user.clone()).or_default();
            keys.insert(key.clone());
        }
        self.rows.insert(key, row);
    }

    pub fn remove(&mut self, key: &AssociationKey) {
        if let Some(user) = &key.user
            && let Some(keys) = self.by_user.get_mut(user)
        {
            keys.remove(key);
        }
        self.rows.remove(key);
    }

    /// Takes a QOS out of every list, as its removal does. Returns the lists as they were.
    pub fn remove_qos(&mut self, qos: &Name) -> Vec<(AssociationKey, NameSet)> {
        let is_other = |entry: &&Name| match entry.adjustment() {
            Some((_, name)) => name != *qos,
            None => *entry != qos,
        };
        let mut shortened = Vec::new();
        for (key, row) in &mut self.rows {
            let Some(list) = row.values.names(Field::QOS) else {
                continue;
            };
            let rest: NameSet = list.iter().filter(is_other).cloned().collect();
            if rest.len() < list.len() {
                shortened.push((key.clone(), list.clone()));
                row.values.put(Field::QOS, Some(Value::Names(rest)));
            }
        }
        shortened
    }

    pub fn iter(&self) -> impl Iterator<Item = (&AssociationKey, &Row)> {
        self.rows.iter()
    }

    /// The accounts' own rows.
    pub fn accounts(&self) -> impl Iterator<Item = (&AssociationKey, &Row)> {
        self.rows.iter().filter(|(key, _)| key.user.is_none())
    }

    pub fn keys_of(&self, user: &Name) -> impl Iterator<Item = &AssociationKey> + use<'_> {
        self.by_user.get(user).into_iter().flatten()
    }

    /// An account's own row and those of its users, or one user's rows in an account.
    pub fn keys_within<'a>(
        &'a self,
        key: &'a AssociationKey,
    ) -> impl Iterator<Item = &'a AssociationKey> {
        let first = AssociationKey {
            partition: None,
            ..key.clone()
        };
        let following = self.rows.range(first..).map(|(key, _)| key);
        following.take_while(|other| {
            other.account == key.account && (key.user.is_none() || other.user == key.user)
        })
    }

    pub fn default_account(&self, user: &Name) -> Option<&Name> {
        let is_default = |key: &&AssociationKey| self.get(key).is_some_and(|row| row.is_default);
        self.keys_of(user).find(is_default).map(|key| &key.account)
    }

    /// A row and those above it, nearest first. It ends even if the parents form a loop.
    pub fn ancestry<'a>(
        &'a self,
        key: &AssociationKey,
    ) -> impl Iterator<Item = (&'a AssociationKey, &'a Row)> + use<'a> {
        let parent = |(key, row): &(&AssociationKey, &Row)| {
            self.rows.get_key_value(&parent_key(key, &row.values)?)
        };
        std::iter::successors(self.rows.get_key_value(key), parent).take(self.rows.len())
    }

    /// The value of the nearest row above that sets one.
    pub fn inherited(&self, key: &AssociationKey, setting: &Setting) -> Option<&Value> {
        let mut above = self.ancestry(key).skip(1);
        above.find_map(|(_, row)| row.values.0.get(setting))
    }

    /// Whether a row inherits a TRES limit, or may do so from a parent that was not read.
    pub fn may_inherit_tres(&self, key: &AssociationKey) -> bool {
        let rows = Vec::from_iter(self.ancestry(key).map(|(_, row)| row));
        let has_tres = |row: &&Row| {
            let mut settings = row.values.0.keys().chain(row.maybe_own.0.keys());
            settings.any(|setting| setting.resource.is_some() && is_inheritable(setting.field))
        };
        match &rows[..] {
            [row] => has_tres(row) && *key != AssociationKey::account("root"),
            rows => rows.iter().skip(1).any(has_tres),
        }
    }

    /// The QOS that jobs may use.
    pub fn allowed_qos(&self, key: &AssociationKey) -> NameSet {
        let rows = self.ancestry(key);
        let lists = Vec::from_iter(rows.filter_map(|(_, row)| row.values.names(Field::QOS)));
        lists.into_iter().rev().fold(NameSet::new(), adjusted)
    }

    /// The default QOS, if there is one that jobs may not use. slurmdbd refuses to store that.
    pub fn unusable_default(&self, key: &AssociationKey) -> Option<&Name> {
        let mut above = self.ancestry(key);
        let default = above.find_map(|(_, row)| row.values.name(Field::DEFAULT_QOS))?;
        (!self.allowed_qos(key).contains(default)).then_some(default)
    }

    /// The path by which slurmdbd finds a row: `/science/physics/0-alice/gpu/`.
    pub fn lineage(&self, key: &AssociationKey) -> String {
        let accounts = self.ancestry(key).filter(|(above, _)| above.user.is_none());
        let mut parts: Vec<String> = accounts
            .map(|(above, _)| above.account.to_string())
            .collect();
        parts.reverse();
        parts.extend(key.user.iter().map(|user| format!("0-{user}")));
        parts.extend(key.partition.iter().map(Name::to_string));
        format!("/{}/", parts.join("/"))
    }
}

impl Row {
    fn from_own(mut values: Values, effective: &Values, parent: Option<&Values>) -> Self {
        let list = |values: &Values| values.names(Field::QOS).cloned().unwrap_or_default();
        let (own, allowed) = (list(&values), list(effective));
        match parent.map(list) {
            // The rows above were not read, so what it inherits counts as its own.
            None => {
                for field in [Field::QOS, Field::DEFAULT_QOS] {
                    values.put(field, effective.get(field).cloned());
                }
            }
            Some(_) if own == allowed && !own.is_empty() => {}
            Some(inherited) => {
                let is_added = |name: &&Name| own.contains(name) || !inherited.contains(name);
                let added = (allowed.iter().filter(is_added)).map(|name| format!("+{name}").into());
                let taken = (inherited.difference(&allowed)).map(|name| format!("-{name}").into());
                values.put(Field::QOS, Some(Value::Names(added.chain(taken).collect())));
            }
        }
        Self {
            values,
            ..Self::default()
        }
    }

    fn from_effective(effective: Values, parent: Option<&Values>) -> Self {
        let mut row = Self::default();
        for (setting, value) in effective.0 {
            if is_inheritable(setting.field)
                && parent.is_some_and(|above| above.0.get(&setting) == Some(&value))
            {
                row.maybe_own.put(setting, Some(value));
            } else {
                row.values.put(setting, Some(value));
            }
        }
        row
    }
}

/// The QOS that are allowed after a list, which either replaces or adjusts `allowed`.
pub(super) fn adjusted(mut allowed: NameSet, list: &NameSet) -> NameSet {
    for entry in list {
        match entry.adjustment() {
            Some((true, name)) => allowed.insert(name),
            Some((false, name)) => allowed.remove(&name),
            None => return list.clone(),
        };
    }
    allowed
}

fn is_inheritable(field: Field) -> bool {
    !field.key.starts_with("grp_") && !["fairshare", "parent"].contains(&field.key)
}

fn parent_key(key: &AssociationKey, values: &Values) -> Option<AssociationKey> {
    match key.user {
        Some(_) => Some(AssociationKey::account(&key.account)),
        None => Some(AssociationKey::account(values.name(Field::PARENT)?)),
    }
}
