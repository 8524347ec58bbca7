//! Reads a part of the account tree at the cost of that part.

use std::collections::{BTreeSet, HashSet};

use futures_util::future::try_join_all;

use crate::{
    Client, Error, ErrorKind, Result,
    dialect::{self, associations::Omit},
    model::{Account, Association, AssociationFilter},
};

/// For more accounts than this, one listing is cheaper than a request for each.
const MOST_SINGLE_ACCOUNTS: usize = 50;

/// A row's depth, account and user.
pub(super) type Place<'a> = (usize, &'a str, Option<&'a str>);

/// Some users, within some accounts and all that is below them. An empty list means all.
#[derive(Debug, Clone, Default)]
pub(super) struct Subtree {
    pub accounts: Vec<String>,
    pub users: Vec<String>,
}

impl Subtree {
    /// Refuses a filter with other conditions.
    pub fn of(filter: AssociationFilter) -> Result<Self> {
        let subtree = Self {
            accounts: filter.accounts.clone(),
            users: filter.users.clone(),
        };
        if filter != subtree.named_rows() {
            return Err(Error::invalid_input(
                "this can be filtered only by user and account, on the client's own cluster",
            ));
        }
        Ok(subtree)
    }

    pub fn is_whole(&self) -> bool {
        self.accounts.is_empty() && self.users.is_empty()
    }

    /// The rows of its users and accounts, without those of the accounts below.
    pub fn named_rows(&self) -> AssociationFilter {
        AssociationFilter {
            users: self.users.clone(),
            ..of_accounts(self.accounts.clone())
        }
    }

    /// What to ask slurmdbd for. It finds nothing below `root`, which lineages leave out.
    pub fn filter(&self) -> AssociationFilter {
        let mut filter = self.named_rows();
        if has_name(&self.accounts, "root") {
            filter.accounts.clear();
        }
        filter
    }

    /// Whether this account is the top of a part that is asked for.
    pub fn starts_at(&self, account: &str) -> bool {
        self.accounts.is_empty() || has_name(&self.accounts, account)
    }

    pub fn has_user(&self, user: Option<&str>) -> bool {
        self.users.is_empty() || user.is_some_and(|name| has_name(&self.users, name))
    }

    /// Of rows in the order of the tree, those that are asked for and the accounts above them.
    pub fn select<Row>(&self, rows: Vec<Row>, place: fn(&Row) -> Place<'_>) -> Result<Vec<Row>> {
        let mut is_kept = vec![false; rows.len()];
        // The index and account of each row on the way down to the present one.
        let mut path: Vec<(usize, &str)> = Vec::new();
        for (index, (depth, account, user)) in rows.iter().map(place).enumerate() {
            path.truncate(depth);
            path.push((index, account));
            if self.has_user(user) && path.iter().any(|(_, account)| self.starts_at(account)) {
                path.iter().for_each(|&(index, _)| is_kept[index] = true);
            }
        }
        if !is_kept.contains(&true) && !self.is_whole() {
            return Err(Error::new(
                ErrorKind::NotFound,
                "no such user or account is visible to you on this cluster; check its spelling",
            ));
        }
        let rows = rows.into_iter().zip(is_kept);
        Ok(rows.filter(|(_, kept)| *kept).map(|(row, _)| row).collect())
    }
}

pub(super) fn of_accounts(accounts: Vec<String>) -> AssociationFilter {
    AssociationFilter {
        accounts,
        ..AssociationFilter::default()
    }
}

/// Slurm's accounting ignores letter case.
pub(super) fn has_name(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

impl Client {
    /// The associations of a subtree and of the accounts above it, and maybe others.
    pub(super) async fn associations_around(&self, subtree: &Subtree) -> Result<Vec<Association>> {
        let filter = subtree.filter();
        if filter == AssociationFilter::default() || !self.has_association_switches().await? {
            return self.associations().await;
        }
        let filter = filter.cluster(self.cluster_name().await?);
        let below = self.call(|server| dialect::associations::list_below(server, &filter));
        self.with_accounts_above(below.await?).await
    }

    /// The own rows of these accounts and of those above them, and maybe other associations.
    pub(super) async fn accounts_down_to(
        &self,
        names: BTreeSet<String>,
    ) -> Result<Vec<Association>> {
        if !self.has_association_switches().await? {
            return self.associations().await;
        }
        let rows = self.own_rows_of(Vec::from_iter(names)).await?;
        self.with_accounts_above(rows).await
    }

    /// The rows of these accounts, or of all, without those of their users.
    pub(super) async fn own_rows_of(&self, accounts: Vec<String>) -> Result<Vec<Association>> {
        let filter = of_accounts(accounts).cluster(self.cluster_name().await?);
        let omit = Omit {
            inherited: false,
            users: true,
        };
        self.associations_without(omit, &filter).await
    }

    /// Adds the rows that are missing between these and the root.
    pub(super) async fn with_accounts_above(
        &self,
        mut rows: Vec<Association>,
    ) -> Result<Vec<Association>> {
        let own_rows = rows.iter().filter(|row| row.user.is_none());
        let present: HashSet<&String> = own_rows.map(|row| &row.account).collect();
        let missing: BTreeSet<String> = (rows.iter())
            .flat_map(|row| row.ancestors.iter().flatten().chain([&row.account]))
            .filter(|name| !present.contains(name))
            .cloned()
            .collect();
        if !missing.is_empty() {
            rows.extend(self.own_rows_of(Vec::from_iter(missing)).await?);
        }
        Ok(rows)
    }

    /// The accounts of these associations, and maybe others. `None` if the site hides all accounts.
    pub(super) async fn accounts_of(&self, rows: &[Association]) -> Result<Option<Vec<Account>>> {
        let names: BTreeSet<&str> = rows.iter().map(|row| &*row.account).collect();
        if names.len() <= MOST_SINGLE_ACCOUNTS {
            let one = |name| self.call(move |server| dialect::accounts::account(server, name));
            let found = try_join_all(names.into_iter().map(one)).await.ok();
            // Only the listing tells an account that is hidden from one that cannot be named.
            if let Some(all) =
                found.and_then(|found| found.into_iter().map(|mut one| one.pop()).collect())
            {
                return Ok(Some(all));
            }
        }
        self.visible_accounts().await
    }

    pub(super) async fn visible_accounts(&self) -> Result<Option<Vec<Account>>> {
        match self.accounts().await {
            Err(error) if error.kind() == ErrorKind::Permission => Ok(None),
            accounts => accounts.map(Some),
        }
    }
}
