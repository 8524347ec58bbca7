//! Writes the state of the database as a provisioning file.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{scope::Scope, state::State, wckeys::Wckeys};
use crate::{
    Client, ErrorKind, Result,
    model::{
        AccountSettings, AssociationKey, AssociationSettings, Fairshare, Field, Kind, Name,
        QosSettings, UserSettings, Value, Values,
    },
};

/// A cluster's accounts and users, and every QOS, as a provisioning file.
///
/// With the feature `yaml`, its text is YAML, and [`Declaration`](super::Declaration) reads that
/// and its JSON alike.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Export {
    cluster: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    preserve_case_user: bool,
    /// Written only if true. A provisioning file may hold it, and it has no effect there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    qos: Vec<Item>,
    accounts: Vec<Item>,
    users: Vec<Item>,
}

impl Export {
    pub(super) async fn read(client: &Client) -> Result<Self> {
        let mut state = State::read(client, Scope::all_associations()).await?;
        state.wckeys = match Wckeys::read(&client.uncached(), &state.cluster).await {
            Err(error) if error.kind() == ErrorKind::Permission => Wckeys::default(),
            wckeys => wckeys?,
        };
        let qos = state.qos.iter().map(|(name, qos)| {
            Item::named(name).with(QosSettings::FIELDS, &QosSettings::values_of(qos))
        });
        let mut names = state.tree.iter().filter_map(|(key, _)| key.user.as_ref());
        Ok(Self {
            cluster: state.cluster.to_string(),
            preserve_case_user: names.any(|name| name.contains(char::is_uppercase)),
            partial: state.caller.users_are_hidden || state.caller.accounts_are_hidden,
            qos: qos.collect(),
            accounts: accounts(&state),
            users: users(&state),
        })
    }

    /// Whether `PrivateData` hid some of the database from the user who made it.
    pub fn is_partial(&self) -> bool {
        self.partial
    }
}

#[cfg(feature = "yaml")]
impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_saphyr::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// Each account is followed by those below it.
fn accounts(state: &State) -> Vec<Item> {
    let mut rows = Vec::from_iter(state.tree.accounts());
    rows.sort_by_cached_key(|(key, _)| state.tree.lineage(key));
    let items = rows.into_iter().map(|(key, row)| {
        let record = state.accounts.get(&key.account);
        let texts = record.map(AccountSettings::values_of).unwrap_or_default();
        let mut item = Item::named(&key.account)
            .with(AccountSettings::FIELDS, &texts)
            .with(AssociationSettings::FIELDS, &row.values);
        item.push_names("coordinators", state.direct_coordinators(&key.account));
        item
    });
    items.collect()
}

/// For each user and account, an entry for all partitions and one for the single ones.
fn users(state: &State) -> Vec<Item> {
    let mut entries = BTreeMap::<(&Name, &Name, bool), Vec<(&AssociationKey, &Values)>>::new();
    for (key, row) in state.tree.iter() {
        if let Some(user) = &key.user {
            let rows = entries.entry((user, &key.account, key.partition.is_some()));
            rows.or_default().push((key, &row.values));
        }
    }
    let (mut items, mut previous) = (Vec::new(), None);
    for (&(user, account, is_for_partitions), rows) in &entries {
        let mut item = Item::named(user);
        item.push("account", Node::text(account));
        if !is_for_partitions && entries.contains_key(&(user, account, true)) {
            item.push("all_partitions", Node::Switch(true));
        }
        if previous.replace(user) != Some(user) {
            let record = state.users.get(user).map(UserSettings::values_of);
            let mut record = record.unwrap_or_default();
            let default = state.tree.default_account(user).cloned();
            record.put(Field::DEFAULT_ACCOUNT, default.map(Value::Name));
            item = item.with(UserSettings::FIELDS, &record);
            item.push_names("wckeys", state.wckeys.of_user(user));
            if let Some(name) = state.wckeys.default_of(&state.cluster, user) {
                item.push(Field::DEFAULT_WCKEY.key, Node::text(name));
            }
        }
        let mut partitions = Vec::new();
        for &(key, values) in rows {
            let mut values = values.clone();
            values.put(Field::PARENT, None);
            let fields = AssociationSettings::FIELDS;
            match &key.partition {
                Some(name) => partitions.push(Item::named(name).with(fields, &values)),
                None => item = item.with(fields, &values),
            }
        }
        if !partitions.is_empty() {
            item.push("partitions", Node::Items(partitions));
        }
        items.push(item);
    }
    items
}

/// A mapping that keeps the order of its keys.
#[derive(Debug, Clone)]
struct Item(Vec<(String, Node)>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Node {
    Switch(bool),
    Count(u64),
    Factor(f64),
    Text(String),
    /// Written on one line in YAML.
    Names(#[cfg_attr(feature = "yaml", serde(serialize_with = "on_one_line"))] Vec<String>),
    Items(Vec<Item>),
}

impl Item {
    fn named(name: &Name) -> Self {
        Self(vec![("name".into(), Node::text(name))])
    }

    fn push(&mut self, key: &str, node: Node) {
        self.0.push((key.into(), node));
    }

    /// An empty list is left out.
    fn push_names(&mut self, key: &str, names: impl Iterator<Item: ToString>) {
        let names = Vec::from_iter(names.map(|name| name.to_string()));
        if !names.is_empty() {
            self.push(key, Node::Names(names));
        }
    }

    fn with(mut self, fields: &[Field], values: &Values) -> Self {
        for &field in fields {
            let node = match (field.kind, values.get(field)) {
                (Kind::Tres, _) => match values.tres(field) {
                    tres if tres.is_empty() => continue,
                    tres => Node::text(tres),
                },
                (_, None) => continue,
                (Kind::GraceTime, Some(Value::Time(time))) => Node::Count(time.as_secs()),
                (_, Some(Value::Count(count))) => Node::Count(*count),
                (_, Some(Value::Shares(Fairshare::Shares(shares)))) => {
                    Node::Count((*shares).into())
                }
                (_, Some(Value::Factor(factor))) => Node::Factor(*factor),
                (_, Some(Value::Names(names))) => {
                    Node::Names(names.iter().map(Name::to_string).collect())
                }
                (_, Some(value)) => Node::text(value),
            };
            self.push(field.key, node);
        }
        self
    }
}

impl Node {
    fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, node)| (key, node)))
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> de::Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Item, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Item)
    }
}

#[cfg(feature = "yaml")]
fn on_one_line<S: Serializer>(names: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serde_saphyr::FlowSeq(names).serialize(serializer)
}
