//! One cluster's associations, each with only what it has set itself.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Association, AssociationKey, AssociationSettings, Field, Name, NameSet, Value, Values,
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
    /// What is the same as in the parent, where the server cannot tell whose it is.
    pub maybe_own: Values,
    pub is_default: bool,
}

impl Tree {
    /// `effective` rows include what they inherit. `own` ones, if the server offers them, do not.
    pub fn new(effective: &[Association], own: Option<&[Association]>) -> Self {
        let by_key = |rows: &[Association]| -> BTreeMap<AssociationKey, Values> {
            let pair = |row| {
                (
                    AssociationKey::from(row),
                    AssociationSettings::values_of(row),
                )
            };
            rows.iter().map(pair).collect()
        };
        let (effective_values, own) = (by_key(effective), own.map(by_key));
        let mut tree = Self::default();
        for association in effective {
            let key = AssociationKey::from(association);
            let values = AssociationSettings::values_of(association);
            let parent = parent_key(&key, &values).and_then(|it| effective_values.get(&it));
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

    pub fn insert(&mut self, key: AssociationKey, row: Row) {
        if let Some(user) = &key.user {
            self.by_user
                .entry(user.clone())
                .or_default()
                .insert(key.clone());
        }
        self.rows.insert(key, row);
    }

    pub fn remove(&mut self, key: &AssociationKey) {
        if let Some(keys) = key.user.as_ref().and_then(|it| self.by_user.get_mut(it)) {
            keys.remove(key);
        }
        self.rows.remove(key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&AssociationKey, &Row)> {
        self.rows.iter()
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
        following.take_while(|it| {
            it.account == key.account && (key.user.is_none() || it.user == key.user)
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

    /// The QOS that jobs may use.
    pub fn allowed_qos(&self, key: &AssociationKey) -> NameSet {
        let lists = self
            .ancestry(key)
            .filter_map(|(_, row)| row.values.names(Field::QOS));
        let lists: Vec<&NameSet> = lists.collect();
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
        let accounts = self.ancestry(key).filter(|(it, _)| it.user.is_none());
        let mut parts: Vec<String> = accounts.map(|(it, _)| it.account.to_string()).collect();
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
            // The rows above were not read, so this one stands in for them.
            None => {
                for field in [Field::QOS, Field::DEFAULT_QOS] {
                    values.put(field, effective.get(field).cloned());
                }
            }
            Some(_) if own == allowed && !own.is_empty() => {}
            Some(inherited) => {
                let added =
                    (allowed.iter()).filter(|it| own.contains(it) || !inherited.contains(it));
                let added = added.map(|name| format!("+{name}").into());
                let taken = inherited
                    .difference(&allowed)
                    .map(|it| format!("-{it}").into());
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
        for (slot, value) in effective.0 {
            let key = slot.field.key;
            let is_handed_down =
                !key.starts_with("grp_") && !["fairshare", "parent"].contains(&key);
            match is_handed_down && parent.is_some_and(|it| it.0.get(&slot) == Some(&value)) {
                true => row.maybe_own.put(slot, Some(value)),
                false => row.values.put(slot, Some(value)),
            }
        }
        row
    }
}

/// What a list, whole or of adjustments, makes of the QOS that were allowed.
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

fn parent_key(key: &AssociationKey, values: &Values) -> Option<AssociationKey> {
    match key.user {
        Some(_) => Some(AssociationKey::account(&key.account)),
        None => values
            .name(Field::PARENT)
            .map(|it| AssociationKey::account(it)),
    }
}
