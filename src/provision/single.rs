//! Calls that change one record. Each is a declaration of one entry, planned against just the rows
//! that bear on it, so it has all the checks of a plan and is read back like one.

use super::{
    Declaration, Outcome, Plan, apply,
    declaration::Entry,
    state::{Scope, State},
};
use crate::{
    Client, Error, ErrorKind, Result,
    model::{
        AccountSettings, AssociationFilter, AssociationKey, AssociationSettings, Edits, Field,
        Name, QosSettings, UserSettings,
    },
};

/// Changing the accounting database, one record at a time.
///
/// Each call changes nothing but what it names, on no cluster but the client's, and reads it back.
/// Where the release cannot do that, it fails with [`ErrorKind::Unsupported`] before any write.
/// Creating what exists is [`ErrorKind::Rejected`]; changing or removing what does not is
/// [`ErrorKind::NotFound`]. For many records, a [plan](Self::plan) takes far fewer requests.
impl Client {
    /// Adds a QOS, which every cluster in the database shares.
    pub async fn create_qos(&self, name: &str, settings: &QosSettings) -> Result<()> {
        self.edit(Target::Qos(name.into()), Edit::Create(&settings.0))
            .await
    }

    /// Changes some settings of a QOS.
    pub async fn change_qos(&self, name: &str, settings: &QosSettings) -> Result<()> {
        self.edit(Target::Qos(name.into()), Edit::Change(&settings.0))
            .await
    }

    /// Removes a QOS, also from every list. It fails if that is some association's default, or if
    /// another cluster uses it.
    pub async fn remove_qos(&self, name: &str) -> Result<()> {
        self.edit(Target::Qos(name.into()), Edit::Remove).await
    }

    /// Adds an account to this cluster, under `root` unless `association` names a parent.
    pub async fn create_account(
        &self,
        name: &str,
        settings: &AccountSettings,
        association: &AssociationSettings,
    ) -> Result<()> {
        let mut edits = settings.0.clone();
        edits.merge(&association.0);
        self.edit(Target::Account(name.into()), Edit::Create(&edits))
            .await
    }

    /// Changes an account's description or organization, which every cluster shares.
    pub async fn change_account(&self, name: &str, settings: &AccountSettings) -> Result<()> {
        self.edit(Target::Account(name.into()), Edit::Change(&settings.0))
            .await
    }

    /// Removes an account from this cluster, and its record if no other cluster has it. It fails
    /// while the account has users or sub-accounts.
    pub async fn remove_account(&self, name: &str) -> Result<()> {
        self.edit(Target::Account(name.into()), Edit::Remove).await
    }

    /// Adds a user to this cluster, with `account` as the default. Names are stored in lower case,
    /// as by sacctmgr.
    pub async fn create_user(
        &self,
        name: &str,
        account: &str,
        association: &AssociationSettings,
    ) -> Result<()> {
        let target = Target::User(name.into(), Some(account.into()));
        self.edit(target, Edit::Create(&association.0)).await
    }

    /// Changes a user's default account on this cluster, or the admin level on all.
    pub async fn change_user(&self, name: &str, settings: &UserSettings) -> Result<()> {
        self.edit(Target::User(name.into(), None), Edit::Change(&settings.0))
            .await
    }

    /// Removes all of a user's associations on this cluster, and the record if no other has any.
    pub async fn remove_user(&self, name: &str) -> Result<()> {
        self.edit(Target::User(name.into(), None), Edit::Remove)
            .await
    }

    /// Lets a user manage an account and those below it, on every cluster.
    pub async fn add_coordinator(&self, account: &str, user: &str) -> Result<()> {
        let target = Target::Coordinator(account.into(), user.into());
        self.edit(target, Edit::Create(&Edits::default())).await
    }

    /// Ends that, for a user who was named for this very account.
    pub async fn remove_coordinator(&self, account: &str, user: &str) -> Result<()> {
        self.edit(
            Target::Coordinator(account.into(), user.into()),
            Edit::Remove,
        )
        .await
    }

    /// Adds an association, and the record of its user or account if there is none.
    pub async fn create_association(
        &self,
        key: &AssociationKey,
        settings: &AssociationSettings,
    ) -> Result<()> {
        self.edit(Target::Association(key), Edit::Create(&settings.0))
            .await
    }

    /// Changes some settings of an association.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{AssociationKey, AssociationSettings, Change};
    ///
    /// let settings = AssociationSettings::default().max_jobs(4).max_wall(Change::Clear);
    /// slurm.change_association(&AssociationKey::user("guest", "physics"), &settings).await?;
    /// # Ok(()) }
    /// ```
    pub async fn change_association(
        &self,
        key: &AssociationKey,
        settings: &AssociationSettings,
    ) -> Result<()> {
        self.edit(Target::Association(key), Edit::Change(&settings.0))
            .await
    }

    /// Removes one association. It fails if that would take others with it or move the user's
    /// default account. The record of the user or account stays.
    pub async fn remove_association(&self, key: &AssociationKey) -> Result<()> {
        self.edit(Target::Association(key), Edit::Remove).await
    }

    async fn edit(&self, target: Target<'_>, edit: Edit<'_>) -> Result<()> {
        let scope = target.scope(edit);
        let state = State::read(self, &scope).await?;
        target.check(edit, &state)?;
        let plan = Plan::new(&target.declaration(edit), &state, scope)?;
        if let Some(step) = plan.steps.iter().find(|step| step.is_implied) {
            let cause = format!(
                "removing {target} would also {}; do that first",
                step.title()
            );
            return Err(Error::new(ErrorKind::Rejected, cause));
        }
        let mut outcomes =
            Vec::from_iter(plan.steps.iter().map(|it| (it.clone(), Outcome::Skipped)));
        apply::carry_out(self, &plan, &mut outcomes, |_| {}).await
    }
}

enum Target<'a> {
    Qos(Name),
    Account(Name),
    /// With the account of a new one.
    User(Name, Option<Name>),
    /// An account and a user.
    Coordinator(Name, Name),
    Association(&'a AssociationKey),
}

#[derive(Clone, Copy)]
enum Edit<'a> {
    Create(&'a Edits),
    Change(&'a Edits),
    Remove,
}

impl Target<'_> {
    /// Only a removal, or a change to the tree of accounts, needs every association.
    fn scope(&self, edit: Edit<'_>) -> Scope {
        let of_account = |name: &Name| AssociationFilter::default().account(&**name);
        let of_user = |name: &Name| AssociationFilter::default().user(&**name);
        let all = vec![AssociationFilter::default()];
        let associations = match (self, edit) {
            (Self::Coordinator(account, _), _) => vec![of_account(account)],
            (_, Edit::Remove) | (Self::Account(_), Edit::Create(_)) => all,
            (Self::Qos(_), _) => Vec::new(),
            (Self::Account(name), _) => vec![of_account(name)],
            (Self::User(name, account), _) => account
                .iter()
                .map(of_account)
                .chain([of_user(name)])
                .collect(),
            (Self::Association(key), _) => match &key.user {
                Some(user) => vec![of_account(&key.account), of_user(user)],
                None => all,
            },
        };
        let is_for_partition = matches!(self, Self::Association(key) if key.partition.is_some());
        Scope {
            associations,
            partitions: is_for_partition && matches!(edit, Edit::Create(_)),
        }
    }

    fn check(&self, edit: Edit<'_>, state: &State) -> Result<()> {
        let missing = |what: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::NotFound,
                format!("there is no {what} on cluster {}", state.cluster),
            )
        };
        let exists = match self {
            Self::Qos(name) => state.qos.contains_key(name),
            Self::Account(name) => state.tree.has_account(name),
            Self::User(name, _) => match edit {
                Edit::Remove => state.users.contains_key(name),
                _ => state.tree.keys_of(name).next().is_some(),
            },
            Self::Association(key) => state.tree.get(key).is_some(),
            Self::Coordinator(account, _) if !state.tree.has_account(account) => {
                return Err(missing(&Self::Account(account.clone())));
            }
            Self::Coordinator(account, user) => (state.accounts.get(account).into_iter())
                .flat_map(|it| &it.coordinators)
                .any(|it| it.direct && it.user.eq_ignore_ascii_case(user)),
        };
        let rejected = |cause: String| Err(Error::new(ErrorKind::Rejected, cause));
        match (self, edit) {
            (_, Edit::Create(_)) if exists => rejected(format!("{self} exists already")),
            (_, Edit::Change(_) | Edit::Remove) if !exists => Err(missing(self)),
            (
                Self::User(..) | Self::Association(AssociationKey { user: Some(_), .. }),
                Edit::Create(edits) | Edit::Change(edits),
            ) if edits.get(Field::PARENT).is_some() => Err(Error::invalid_input(
                "only an account's own association has a parent",
            )),
            (
                Self::Association(
                    key @ AssociationKey {
                        user: Some(_),
                        partition: None,
                        ..
                    },
                ),
                Edit::Remove,
            ) => match state.tree.keys_within(key).find(|other| other != key) {
                Some(other) => rejected(format!("remove association {other} first")),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn declaration(&self, edit: Edit<'_>) -> Declaration {
        let entry = |name: &Name| Entry {
            is_absent: matches!(edit, Edit::Remove),
            edits: match edit {
                Edit::Create(edits) | Edit::Change(edits) => edits.clone(),
                Edit::Remove => Edits::default(),
            },
            ..Entry::named(name.clone())
        };
        let mut declaration = Declaration {
            keeps_records: matches!(self, Self::Association(_)),
            ..Declaration::default()
        };
        match self {
            Self::Qos(name) => declaration.qos.push(entry(name)),
            Self::Account(name) => declaration.accounts.push(entry(name)),
            Self::User(name, account) => declaration.users.push(Entry {
                account: account.clone(),
                ..entry(name)
            }),
            Self::Coordinator(account, user) => declaration.accounts.push(Entry {
                members: vec![entry(user)],
                ..Entry::named(account.clone())
            }),
            Self::Association(key) => match &key.user {
                None => declaration.accounts.push(entry(&key.account)),
                Some(user) => declaration.users.push(Entry {
                    account: Some(key.account.clone()),
                    members: Vec::from_iter(key.partition.clone().map(Entry::named)),
                    ..entry(user)
                }),
            },
        }
        declaration
    }
}

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Qos(name) => write!(f, "qos {name}"),
            Self::Account(name) => write!(f, "account {name}"),
            Self::User(name, _) => write!(f, "user {name}"),
            Self::Coordinator(account, user) => {
                write!(f, "coordinator {user} of account {account}")
            }
            Self::Association(key) => write!(f, "association {key}"),
        }
    }
}
