//! How much of the database a declaration has to be compared with.

use super::declaration::{Declaration, Entry};
use crate::{
    Client, Result, compat,
    dialect::associations::Omit,
    model::{AccountSettings, AssociationFilter, Field, Name, NameSet},
    transport::LONGEST_TARGET,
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
        if let Some(associations) = rows_of_few_users(declaration) {
            return Ok(Self {
                associations,
                ..everything()
            });
        }
        let narrow = Self::of_account_limits(client, declaration).await?;
        Ok(narrow.unwrap_or_else(everything))
    }

    /// The declared accounts and their users, if the declaration only lists those. That is enough
    /// unless someone leaves, or an account is new.
    pub fn of_exact_users(declaration: &Declaration) -> Option<Self> {
        let Declaration {
            qos,
            accounts,
            partition_defaults,
            users,
            ..
        } = declaration;
        let only_lists_users = |account: &Entry| {
            account.exact_users.is_some()
                && account.members.is_empty()
                && account.edits.0.is_empty()
        };
        if [qos, partition_defaults, users]
            .iter()
            .any(|entries| !entries.is_empty())
            || !accounts.iter().all(only_lists_users)
        {
            return None;
        }
        let listed = (declaration.lists_of_users()).flat_map(|(_, exact)| &exact.users);
        let users = NameSet::from_iter(listed.map(|user| user.name.clone()));
        let accounts = NameSet::from_iter(accounts.iter().map(|account| account.name.clone()));
        Some(Self {
            associations: rows_of(&accounts, &users)?,
            ..Self::default()
        })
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

/// The declared users and their accounts, if the declaration only adds or changes some users'
/// associations. These are the rows that a call for a single association reads.
fn rows_of_few_users(declaration: &Declaration) -> Option<Vec<AssociationFilter>> {
    let others = [
        &declaration.qos,
        &declaration.accounts,
        &declaration.partition_defaults,
    ];
    if declaration.users.is_empty() || others.iter().any(|entries| !entries.is_empty()) {
        return None;
    }
    let (mut users, mut accounts) = (NameSet::new(), NameSet::new());
    for entry in &declaration.users {
        let removes = entry.is_absent || entry.members.iter().any(|member| member.is_absent);
        if removes || entry.names_wckeys() || entry.edits_any(&[Field::ADMIN_LEVEL]) {
            return None;
        }
        users.insert(entry.name.clone());
        accounts.insert(entry.account.clone()?);
        accounts.extend(entry.edits.name(Field::DEFAULT_ACCOUNT).cloned());
    }
    rows_of(&accounts, &users)
}

fn rows_of(accounts: &NameSet, users: &NameSet) -> Option<Vec<AssociationFilter>> {
    if users.is_empty() || !fit_in_filter(users) || !fit_in_filter(accounts) {
        return None;
    }
    let users = users.iter().map(Name::to_string);
    let of_users = users.fold(AssociationFilter::default(), AssociationFilter::user);
    Some(vec![filter_for(accounts), of_users])
}

/// Odd names are left to the planner, which reports them with their lines.
fn fit_in_filter(names: &NameSet) -> bool {
    let is_plain = |name: &Name| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    let length: usize = names
        .iter()
        .map(|name| name.len() + "&account=".len())
        .sum();
    names.iter().all(is_plain) && length <= LONGEST_TARGET * 3 / 4
}

fn has_only_account_limits(declaration: &Declaration) -> bool {
    // These three are checked against every association below the account.
    let reaches_down = [Field::PARENT, Field::QOS, Field::DEFAULT_QOS];
    let sets_only_limits = |entry: &Entry| {
        !entry.is_absent
            && entry.members.is_empty()
            && entry.exact_users.is_none()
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
