use std::fmt;

use super::Name;
use crate::model::Association;

/// Picks one association of the client's cluster. Names match whole, in any letter case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct AssociationKey {
    pub(crate) account: Name,
    pub(crate) user: Option<Name>,
    pub(crate) partition: Option<Name>,
}

impl AssociationKey {
    /// An account's own association.
    pub fn account(account: &str) -> Self {
        Self {
            account: account.into(),
            user: None,
            partition: None,
        }
    }

    /// A user's association with an account, for all partitions.
    pub fn user(user: &str, account: &str) -> Self {
        Self {
            user: Some(user.into()),
            ..Self::account(account)
        }
    }

    /// A user's association with an account, for one partition.
    pub fn user_in_partition(user: &str, account: &str, partition: &str) -> Self {
        Self {
            partition: Some(partition.into()),
            ..Self::user(user, account)
        }
    }

    /// The account.
    pub fn account_name(&self) -> &str {
        &self.account
    }

    /// The user, or `None` for an account's own association.
    pub fn user_name(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The partition, or `None` for an association that is for all of them.
    pub fn partition_name(&self) -> Option<&str> {
        self.partition.as_deref()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        [
            Some(self.account_name()),
            self.user_name(),
            self.partition_name(),
        ]
        .into_iter()
        .flatten()
    }
}

impl From<&Association> for AssociationKey {
    fn from(row: &Association) -> Self {
        Self {
            account: Name::from(&row.account),
            user: row.user.as_ref().map(Name::from),
            partition: row.partition.as_ref().map(Name::from),
        }
    }
}

impl fmt::Display for AssociationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = &self.user {
            write!(f, "user={user} ")?;
        }
        write!(f, "account={}", self.account)?;
        match &self.partition {
            Some(partition) => write!(f, " partition={partition}"),
            None => Ok(()),
        }
    }
}
