//! How much of the database a declaration has to be compared with.

use super::declaration::{Declaration, Entry};
use crate::{
    Client, Result, compat,
    dialect::associations::Omit,
    model::{AccountSettings, AssociationFilter, Field, Name, NameSet},
};

#[derive(Debug, Clone, Default)]
pub(super) struct Scope {
    /// With none, accounts and users are not read either.
    pub associations: Vec<AssociationFilter>,
    /// Whether to read only the accounts' own associations, and no QOS, account or user.
    pub only_account_limits: bool,
    pub partitions: bool,
    pub wckeys: bool,
}

impl Scope {
    pub fn all_associations() -> Self {
        Self {
            associations: vec![AssociationFilter::default()],
            ..Self::default()
        }
    }

    pub async fn of(client: &Client, declaration: &Declaration) -> Result<Self> {
        let everything = || Self {
            partitions: declaration.names_partitions(),
            wckeys: declaration.users.iter().any(Entry::names_wckeys),
            ..Self::all_associations()
        };
        let narrow = Self::of_account_limits(client, declaration).await?;
        Ok(narrow.unwrap_or_else(everything))
    }

    /// The declared accounts and those above them, if the declaration only sets limits of accounts
    /// that exist. No other record can then affect the plan.
    async fn of_account_limits(client: &Client, declaration: &Declaration) -> Result<Option<Self>> {
        if !has_only_account_limits(declaration)
            || !client
                .server()
                .await?
                .database_has(compat::ASSOCIATION_LINEAGE)
        {
            return Ok(None);
        }
        let mut names = NameSet::from_iter(declaration.accounts.iter().map(|it| it.name.clone()));
        let filter = filter_for(&names).cluster(client.cluster_name().await?);
        let omit = Omit {
            users: true,
            inherited: false,
        };
        let rows = client
            .uncached()
            .associations_without(omit, &filter)
            .await?;
        if rows.len() < names.len() {
            return Ok(None);
        }
        names.extend(
            rows.iter()
                .flat_map(|row| row.ancestors.iter().flatten().map(Name::from)),
        );
        Ok(Some(Self {
            associations: vec![filter_for(&names)],
            only_account_limits: true,
            ..Self::default()
        }))
    }
}

fn has_only_account_limits(declaration: &Declaration) -> bool {
    // These three are checked against every association below the account.
    let reaches_down = [Field::PARENT, Field::QOS, Field::DEFAULT_QOS];
    let sets_only_limits = |entry: &Entry| {
        !entry.is_absent
            && entry.members.is_empty()
            && !entry.edits_any(&reaches_down)
            && !entry.edits_any(AccountSettings::FIELDS)
    };
    let others = [
        &declaration.qos,
        &declaration.users,
        &declaration.partition_defaults,
    ];
    others.iter().all(|entries| entries.is_empty())
        && !declaration.accounts.is_empty()
        && declaration.accounts.iter().all(sets_only_limits)
}

fn filter_for(accounts: &NameSet) -> AssociationFilter {
    let names = accounts.iter().map(Name::to_string);
    names.fold(AssociationFilter::default(), AssociationFilter::account)
}
