//! A site: how it is described, and the state that it then has.

mod controller;
mod database;
pub(super) mod limits;
mod sample;
mod settings;
mod state;

pub(super) use database::{Database, Key};
pub(super) use settings::Settings;
use settings::read;
pub(super) use state::{State, is_superuser};

use crate::{
    Error, Result,
    model::{Coordinator, Timestamp},
};

/// The description of a site, in the `Key=value` words of slurm.conf and sacctmgr.
///
/// ```
/// # #[tokio::main] async fn main() -> slurmrest::Result<()> {
/// let mock = slurmrest::mock::Site::new("tiny")
///     .partition("main", "Default=YES MaxTime=4:00:00")
///     .partition("gpu", "AllowAccounts=vision")
///     .qos("long", "MaxWall=7-00:00:00")
///     .account("vision", "QOS=normal,long GrpTRES=cpu=64")
///     .user("ada", "Account=vision")
///     .start("24.11")
///     .await?;
/// # Ok(()) }
/// ```
///
/// Naming a record again changes it, so the [sample](Self::sample) can be adapted. Keys ignore
/// letter case, and a value with spaces goes in quotes. A mistake is reported by
/// [`start`](Self::start); for an unknown key, the error lists those that there are.
#[derive(Debug, Clone)]
#[must_use]
pub struct Site(Result<State>);

impl Site {
    /// A cluster with no partitions, whose database has the QOS `normal` and the user `root`.
    pub fn new(cluster: &str) -> Self {
        Self(Ok(State {
            has_accounting: true,
            database: Database::new(cluster),
            ..State::default()
        }))
    }

    /// A partition, as in slurm.conf: `Default=YES MaxTime=2-00:00:00 AllowAccounts=physics`.
    pub fn partition(self, name: &str, settings: &str) -> Self {
        self.change("partition", name, settings, |state, settings| {
            state.set_partition(name, settings)
        })
    }

    /// A QOS, as in `sacctmgr add qos`: `Priority=100 MaxWall=30 Flags=DenyOnLimit`.
    pub fn qos(self, name: &str, settings: &str) -> Self {
        self.change("QOS", name, settings, |state, settings| {
            state.database.set_qos(name, settings)
        })
    }

    /// An account, as in `sacctmgr add account`: `Parent=science Fairshare=60 QOS+=long`.
    ///
    /// `Coordinators` names the users who manage it.
    pub fn account(self, name: &str, settings: &str) -> Self {
        self.change("account", name, settings, |state, mut settings| {
            let account = state.database.account_mut(name);
            read! { settings;
                "Description" => account.description,
                "Organization" => account.organization,
            }
            if let Some(users) = settings.take::<Vec<String>>("Coordinators") {
                let named = |user| Coordinator { user, direct: true };
                account.coordinators = users.into_iter().map(named).collect();
            }
            state.database.set_row(Key::new(name, "", ""), settings)
        })
    }

    /// A user, as in `sacctmgr add user`: `Account=physics,teaching Partition=gpu MaxJobs=4`.
    ///
    /// They get an association for each account and partition named, and their first account is
    /// their default unless `DefaultAccount` says otherwise. `Groups` names their Unix groups.
    pub fn user(self, name: &str, settings: &str) -> Self {
        self.change("user", name, settings, |state, settings| {
            state.set_user(name, settings)
        })
    }

    /// Takes slurmdbd away: there are no `/slurmdb` routes, and accounts and QOS mean nothing.
    pub fn without_accounting(self) -> Self {
        Self(self.0.map(|state| State {
            has_accounting: false,
            ..state
        }))
    }

    pub(super) fn into_state(self) -> Result<State> {
        let mut state = self.0?;
        state.started = Timestamp::now();
        Ok(state)
    }

    fn change(
        self,
        kind: &str,
        name: &str,
        settings: &str,
        change: impl FnOnce(&mut State, Settings) -> Result<()>,
    ) -> Self {
        Self(self.0.and_then(|mut state| {
            let changed = match name.trim().is_empty() {
                true => Err(Error::invalid_input("it needs a name")),
                false => Settings::parse(settings).and_then(|it| change(&mut state, it)),
            };
            changed.map_err(|error| error.context(format!("the mock's {kind} {name:?}")))?;
            Ok(state)
        }))
    }
}

impl State {
    fn set_user(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        let user = self.database.user_mut(name);
        read! { settings;
            "AdminLevel" => user.admin_level,
            "DefaultAccount" => user.default_account,
            "Groups" => *self.groups.entry(name.to_owned()).or_default(),
        }
        let accounts: Vec<String> = settings.take("Account|Accounts").unwrap_or_default();
        let partitions = settings.take("Partition|Partitions");
        let partitions = partitions.unwrap_or_else(|| vec![String::new()]);
        for account in &accounts {
            self.database.require_account(account)?;
            for partition in &partitions {
                let key = Key::new(account, name, partition);
                self.database.set_row(key, settings.clone())?;
            }
        }
        match accounts.is_empty() {
            true => settings
                .finish()
                .map_err(|it| it.context("without an Account")),
            false => Ok(()),
        }
    }
}
