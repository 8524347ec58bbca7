//! How much of the database a declaration has to be compared with.

use super::declaration::{Declaration, Entry, names};
use crate::{
    Client, Result, compat,
    dialect::associations::{LONGEST_FILTER, Omit},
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
        let accounts = &declaration.accounts;
        let only_lists_users = |account: &Entry| {
            account.exact_users.is_some()
                && account.members.is_empty()
                && account.edits.0.is_empty()
        };
        if !has_only(declaration, accounts) || !accounts.iter().all(only_lists_users) {
            return None;
        }
        let listed = (declaration.lists_of_users()).flat_map(|(_, exact)| &exact.users);
        Some(Self {
            associations: rows_of(&names(accounts), &names(listed))?,
            ..Self::default()
        })
    }

    /// The declared accounts and those above them, if the declaration only sets limits of accounts
    /// that exist. No other record can then affect the plan.
    async fn of_account_limits(client: &Client, declaration: &Declaration) -> Result<Option<Self>> {
        if !has_only_account_limits(declaration)
            || !(client.server().await?).database_has(compat::ASSOCIATION_LINEAGE)
        {
            return Ok(None);
        }
        let mut accounts = names(&declaration.accounts);
        let filter = filter_for(&accounts).cluster(client.cluster_name().await?);
        let omit = Omit {
            users: true,
            inherited: false,
        };
        let client = client.uncached();
        let rows = client.associations_without(omit, &filter).await?;
        if rows.len() < accounts.len() {
            return Ok(None);
        }
        let above = rows.iter().flat_map(|row| row.ancestors.iter().flatten());
        accounts.extend(above.map(Name::from));
        Ok(Some(Self {
            associations: vec![filter_for(&accounts)],
            only_account_limits: true,
            ..Self::default()
        }))
    }
}

/// The declared users and their accounts, if the declaration only adds or changes some users'
/// associations. These are the rows that a call for a single association reads.
fn rows_of_few_users(declaration: &Declaration) -> Option<Vec<AssociationFilter>> {
    if !has_only(declaration, &declaration.users) {
        return None;
    }
    let mut accounts = NameSet::new();
    for entry in &declaration.users {
        let removes = entry.is_absent || entry.members.iter().any(|member| member.is_absent);
        if removes || entry.names_wckeys() || entry.edits_any(&[Field::ADMIN_LEVEL]) {
            return None;
        }
        accounts.insert(entry.account.clone()?);
        accounts.extend(entry.edits.name(Field::DEFAULT_ACCOUNT).cloned());
    }
    rows_of(&accounts, &names(&declaration.users))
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
    let lengths = names.iter().map(|name| name.len() + ",".len());
    names.iter().all(is_plain) && lengths.sum::<usize>() <= LONGEST_FILTER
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
    let accounts = &declaration.accounts;
    has_only(declaration, accounts) && accounts.iter().all(sets_only_limits)
}

/// Whether this section of the declaration has entries, and no other has any.
fn has_only(declaration: &Declaration, section: &[Entry]) -> bool {
    let total: usize = declaration.sections().map(<[Entry]>::len).iter().sum();
    !section.is_empty() && section.len() == total
}

fn filter_for(accounts: &NameSet) -> AssociationFilter {
    let names = accounts.iter().map(Name::to_string);
    names.fold(AssociationFilter::default(), AssociationFilter::account)
}
