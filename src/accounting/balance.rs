//! What is left of allocations.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::subtree::{Subtree, has_name};
use crate::{
    Client, Error, ErrorKind, Result,
    model::{Association, Share},
};

/// The allocations that apply to some users or accounts. Made by [`balances`](crate::Client::balances).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Balances {
    /// One for each resource of each `GrpTRESMins`, from the root of the account tree down.
    pub rows: Vec<Balance>,
    /// Accounts above them that the site hides with `PrivateData=usage`. These, and
    /// the accounts above them, may have allocations that are not in `rows`.
    pub hidden_accounts: Vec<String>,
}

/// One resource of an association's `GrpTRESMins`, with the figures of `sshare --long`.
///
/// The controller adds up usage every few minutes (`PriorityCalcPeriod`), and lets it decay unless
/// `PriorityDecayHalfLife` is 0.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Balance {
    /// The account.
    pub account: String,
    /// The user, or `None` for an allocation that all below the account share.
    pub user: Option<String>,
    /// The one partition that the user's association is for, if it is not for all.
    pub partition: Option<String>,
    /// The resource, such as `cpu`, `billing` or `gres/gpu`. `mem` counts mebibytes.
    pub resource: String,
    /// `GrpTRESMins`: the allocation.
    pub limit_minutes: u64,
    /// `GrpTRESRaw`: how much of it is used.
    pub used_minutes: u64,
    /// `TRESRunMins`: how much more the running jobs would use if they ran to their time limits.
    pub running_minutes: u64,
}

impl Balance {
    /// The allocations of one row of the fair-share table: one for each resource that it limits.
    pub fn of(row: &Share) -> impl Iterator<Item = Self> {
        (row.tres_minutes_limit.iter()).map(|(resource, limit_minutes)| Self {
            account: row.account.clone(),
            user: row.user.clone(),
            partition: row.partition.clone(),
            resource: resource.to_owned(),
            limit_minutes,
            used_minutes: row.tres_minutes_used.get(resource).unwrap_or(0),
            running_minutes: row.tres_minutes_running.get(resource).unwrap_or(0),
        })
    }

    /// What is neither used nor reserved by running jobs.
    pub fn available_minutes(&self) -> u64 {
        let spent = self.used_minutes.saturating_add(self.running_minutes);
        self.limit_minutes.saturating_sub(spent)
    }
}

impl Balances {
    pub(super) fn of(shares: &[Share], asked: &Subtree) -> Result<Self> {
        let is_asked_for = |row: &Share| {
            let is_its_kind = match &row.user {
                Some(user) => has_name(&asked.users, user) || asked.is_whole(),
                None => asked.users.is_empty(),
            };
            is_its_kind && asked.starts_at(&row.account)
        };
        if !shares.iter().any(is_asked_for) {
            return Err(Error::new(
                ErrorKind::NotFound,
                "no such association is visible to you on this cluster; check the spelling",
            ));
        }

        let accounts = shares.iter().filter(|row| row.user.is_none());
        let accounts: HashMap<&str, &Share> = accounts.map(|row| (&*row.account, row)).collect();
        let (mut above, mut hidden) = (HashSet::new(), BTreeSet::new());
        for row in shares.iter().filter(|row| is_asked_for(row)) {
            let mut parent = row.parent.as_deref();
            while let Some(name) = parent.filter(|&name| above.insert(name)) {
                let account = accounts.get(name);
                hidden.extend(account.is_none().then(|| name.to_owned()));
                parent = account.and_then(|account| account.parent.as_deref());
            }
        }
        let applies = |row: &&Share| {
            is_asked_for(row) || row.user.is_none() && above.contains(row.account.as_str())
        };
        let rows = shares.iter().filter(applies).flat_map(Balance::of);
        Ok(Self {
            rows: rows.collect(),
            hidden_accounts: hidden.into_iter().collect(),
        })
    }
}

impl Client {
    /// Whether the database shows that these users or accounts exist, and that no allocation applies
    /// to them. That spares the fair-share table, which slurmrestd sends only whole.
    pub(super) async fn has_no_allocation(&self, asked: &Subtree) -> Result<bool> {
        let have_none = |rows: &[Association]| {
            !rows.is_empty() && rows.iter().all(|row| row.limits.grp_tres_mins.is_empty())
        };
        // Whoever may see the root's usage may see every association.
        let of_root = self.accounts_in_rollups(vec!["root".into()]);
        if !self.has_association_switches().await? || of_root.await?.is_empty() {
            return Ok(false);
        }
        if asked.is_whole() {
            // Accounts are few, and most allocations are theirs.
            return Ok(have_none(&self.own_rows_of(Vec::new()).await?)
                && have_none(&self.associations().await?));
        }
        let rows = if asked.users.is_empty() {
            self.own_rows_of(asked.accounts.clone()).await?
        } else {
            self.associations_matching(asked.named_rows()).await?
        };
        Ok(have_none(&self.with_accounts_above(rows).await?))
    }
}
