use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{AssociationKey, Name};

/// One record of the accounting database.
///
/// Its JSON is `{kind, qos, account, user, partition}`, with null for a name that it lacks. A
/// wckey has `wckey` too.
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
    /// A user's right to label jobs with a wckey, on the client's cluster.
    Wckey {
        /// The user.
        user: String,
        /// The wckey.
        name: String,
    },
}

impl Record {
    /// Every name that identifies it.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Qos(name) | Self::Account(name) | Self::User(name) => vec![name],
            Self::Coordinator { account, user } => vec![account, user],
            Self::Association(key) => key.names().collect(),
            Self::Wckey { user, name } => vec![user, name],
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
            Self::Wckey { user, name } => write!(f, "wckey {name} of user {user}"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct RecordJson {
    kind: String,
    qos: Option<String>,
    account: Option<String>,
    user: Option<String>,
    partition: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wckey: Option<String>,
}

impl From<Record> for RecordJson {
    fn from(record: Record) -> Self {
        let mut json = Self::default();
        let kind = match record {
            Record::Qos(name) => {
                json.qos = Some(name);
                "qos"
            }
            Record::Account(name) => {
                json.account = Some(name);
                "account"
            }
            Record::User(name) => {
                json.user = Some(name);
                "user"
            }
            Record::Coordinator { account, user } => {
                (json.account, json.user) = (Some(account), Some(user));
                "coordinator"
            }
            Record::Association(key) => {
                json.account = Some(key.account_name().to_owned());
                json.user = key.user_name().map(str::to_owned);
                json.partition = key.partition_name().map(str::to_owned);
                "association"
            }
            Record::Wckey { user, name } => {
                (json.user, json.wckey) = (Some(user), Some(name));
                "wckey"
            }
        };
        json.kind = kind.to_owned();
        json
    }
}

impl TryFrom<RecordJson> for Record {
    type Error = String;

    fn try_from(json: RecordJson) -> Result<Self, String> {
        let kind = json.kind.as_str();
        match (kind, json.qos, json.account, json.user, json.wckey) {
            ("qos", Some(name), ..) => Ok(Self::Qos(name)),
            ("account", _, Some(name), ..) => Ok(Self::Account(name)),
            ("user", _, _, Some(name), _) => Ok(Self::User(name)),
            ("wckey", _, _, Some(user), Some(name)) => Ok(Self::Wckey { user, name }),
            ("coordinator", _, Some(account), Some(user), _) => {
                Ok(Self::Coordinator { account, user })
            }
            ("association", _, Some(account), user, _) => Ok(Self::Association(AssociationKey {
                account: account.into(),
                user: user.map(Name::from),
                partition: json.partition.map(Name::from),
            })),
            _ => Err(format!(
                "a record of kind {kind:?} is unknown or lacks a name"
            )),
        }
    }
}
