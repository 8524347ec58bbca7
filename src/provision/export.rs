//! Writes the state of the database as a provisioning file.

use std::{collections::BTreeMap, fmt};

use serde::{Serialize, Serializer};

use super::state::{Scope, State};
use crate::{
    Client, Error, Result,
    model::{
        AccountSettings, AssociationKey, AssociationSettings, Fairshare, Field, Kind, Name,
        QosSettings, UserSettings, Value, Values,
    },
};

/// A cluster's accounts and users, and every QOS, as a provisioning file.
///
/// Its text is YAML. [`Declaration`](super::Declaration) reads that and its JSON alike.
#[derive(Debug, Clone, Serialize)]
pub struct Export {
    cluster: Name,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    preserve_case_user: bool,
    qos: Vec<Item>,
    accounts: Vec<Item>,
    users: Vec<Item>,
}

impl Client {
    /// The present state, which plans to no change. What a row inherits is not written on it.
    pub async fn export(&self) -> Result<Export> {
        let state = State::read(self, &Scope::everything(false)).await?;
        if let Some(cause) = state.incomplete_qos.values().next() {
            return Err(Error::unsupported(cause));
        }
        let qos = (state.qos.iter())
            .map(|(name, values)| Item::named(name).with(QosSettings::FIELDS, values));
        let mut names = state.tree.iter().filter_map(|(key, _)| key.user.as_ref());
        Ok(Export {
            cluster: state.cluster.clone(),
            preserve_case_user: names.any(|name| name.contains(char::is_uppercase)),
            qos: qos.collect(),
            accounts: accounts(&state),
            users: users(&state),
        })
    }
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_saphyr::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// Each account is followed by those below it.
fn accounts(state: &State) -> Vec<Item> {
    let mut rows: Vec<_> = state
        .tree
        .iter()
        .filter(|(key, _)| key.user.is_none())
        .collect();
    rows.sort_by_cached_key(|(key, _)| state.tree.lineage(key));
    let items = rows.into_iter().map(|(key, row)| {
        let record = state.accounts.get(&key.account);
        let texts = record.map(AccountSettings::values_of).unwrap_or_default();
        let coordinators = record
            .iter()
            .flat_map(|it| &it.coordinators)
            .filter(|it| it.direct);
        Item::named(&key.account)
            .with(AccountSettings::FIELDS, &texts)
            .with(AssociationSettings::FIELDS, &row.values)
            .with_list("coordinators", coordinators.map(|it| Node::text(&it.user)))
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
    let mut previous = None;
    let items = entries.into_iter().map(|((user, account, _), rows)| {
        let mut item = Item::named(user);
        item.0.push(("account", Node::text(account)));
        if previous.replace(user) != Some(user) {
            let mut record = state
                .users
                .get(user)
                .map(UserSettings::values_of)
                .unwrap_or_default();
            let default = state.tree.default_account(user).cloned();
            record.put(Field::DEFAULT_ACCOUNT, default.map(Value::Name));
            item = item.with(UserSettings::FIELDS, &record);
        }
        let mut partitions = Vec::new();
        for (key, values) in rows {
            let mut values = values.clone();
            values.put(Field::PARENT, None);
            let fields = AssociationSettings::FIELDS;
            match &key.partition {
                Some(name) => partitions.push(Node::Item(Item::named(name).with(fields, &values))),
                None => item = item.with(fields, &values),
            }
        }
        item.with_list("partitions", partitions)
    });
    items.collect()
}

/// A mapping that keeps the order of its keys.
#[derive(Debug, Clone)]
struct Item(Vec<(&'static str, Node)>);

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
enum Node {
    Count(u64),
    Factor(f64),
    Text(String),
    Names(serde_saphyr::FlowSeq<Vec<Name>>),
    List(Vec<Node>),
    Item(Item),
}

impl Item {
    fn named(name: &Name) -> Self {
        Self(vec![("name", Node::text(name))])
    }

    fn with(mut self, fields: &[Field], values: &Values) -> Self {
        for &field in fields {
            let node = match (field.kind, values.get(field)) {
                (Kind::Tres, _) => match values.tres(field) {
                    tres if tres.is_empty() => continue,
                    tres => Node::text(tres),
                },
                (_, None) => continue,
                (Kind::Grace, Some(Value::Time(time))) => Node::Count(time.as_secs()),
                (_, Some(Value::Count(count))) => Node::Count(*count),
                (_, Some(Value::Shares(Fairshare::Shares(shares)))) => {
                    Node::Count((*shares).into())
                }
                (_, Some(Value::Factor(factor))) => Node::Factor(*factor),
                (_, Some(Value::Names(names))) => {
                    Node::Names(serde_saphyr::FlowSeq(names.iter().cloned().collect()))
                }
                (_, Some(value)) => Node::text(value),
            };
            self.0.push((field.key, node));
        }
        self
    }

    fn with_list(mut self, key: &'static str, items: impl IntoIterator<Item = Node>) -> Self {
        let items = Vec::from_iter(items);
        if !items.is_empty() {
            self.0.push((key, Node::List(items)));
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
