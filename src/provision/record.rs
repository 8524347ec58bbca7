use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{AssociationKey, Name};

/// One record of the accounting database.
///
/// Its JSON is `{kind, qos, account, user, partition}`, with null for a name that it lacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "RecordJson", try_from = "RecordJson")]
#[non_exhaustive]
pub enum Record {
    /// The QOS of this name.
    Qos(String),
    /// The account of this name.
    Account(String),
    /// The user of this name.
    User(String),
    /// A user's right to manage an account.
    Coordinator {
        /// The account.
        account: String,
        /// The user.
        user: String,
    },
    /// An association on the client's cluster.
    Association(AssociationKey),
}

impl Record {
    /// Every name that identifies it.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Qos(name) | Self::Account(name) | Self::User(name) => vec![name],
            Self::Coordinator { account, user } => vec![account, user],
            Self::Association(key) => key.names().collect(),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Qos(name) => write!(f, "qos {name}"),
            Self::Account(name) => write!(f, "account {name}"),
            Self::User(name) => write!(f, "user {name}"),
            Self::Coordinator { account, user } => {
                write!(f, "coordinator user={user} account={account}")
            }
            Self::Association(key) => write!(f, "association {key}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct RecordJson {
    kind: String,
    qos: Option<String>,
    account: Option<String>,
    user: Option<String>,
    partition: Option<String>,
}

impl From<Record> for RecordJson {
    fn from(record: Record) -> Self {
        let (kind, qos, account, user, partition) = match record {
            Record::Qos(name) => ("qos", Some(name), None, None, None),
            Record::Account(name) => ("account", None, Some(name), None, None),
            Record::User(name) => ("user", None, None, Some(name), None),
            Record::Coordinator { account, user } => {
                ("coordinator", None, Some(account), Some(user), None)
            }
            Record::Association(key) => (
                "association",
                None,
                Some(key.account_name().to_owned()),
                key.user_name().map(str::to_owned),
                key.partition_name().map(str::to_owned),
            ),
        };
        Self {
            kind: kind.to_owned(),
            qos,
            account,
            user,
            partition,
        }
    }
}

impl TryFrom<RecordJson> for Record {
    type Error = String;

    fn try_from(json: RecordJson) -> Result<Self, String> {
        match (json.kind.as_str(), json.qos, json.account, json.user) {
            ("qos", Some(name), _, _) => Ok(Self::Qos(name)),
            ("account", _, Some(name), _) => Ok(Self::Account(name)),
            ("user", _, _, Some(name)) => Ok(Self::User(name)),
            ("coordinator", _, Some(account), Some(user)) => {
                Ok(Self::Coordinator { account, user })
            }
            ("association", _, Some(account), user) => Ok(Self::Association(AssociationKey {
                account: account.into(),
                user: user.map(Name::from),
                partition: json.partition.map(Name::from),
            })),
            (kind, ..) => Err(format!(
                "a record of kind {kind:?} is unknown or lacks a name"
            )),
        }
    }
}
