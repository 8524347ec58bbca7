//! Calls that write one record.

mod write;

use super::{declaration::Declaration, record::Record, step::Action};
use crate::{
    Client, Result,
    model::{AccountSettings, AssociationKey, AssociationSettings, QosSettings, UserSettings},
};
#[cfg(doc)]
use crate::{Error, ErrorKind};

/// # Changing one accounting record
///
/// Each call changes nothing but what it names, on no cluster but the client's, and reads it back.
/// Calls on one client and its clones take turns. For many records, a [plan](Self::plan)
/// takes far fewer requests.
///
/// ## Errors
///
/// These come before anything is written:
///
/// - [`ErrorKind::AlreadyExists`]: the record to create exists.
/// - [`ErrorKind::NotFound`]: the record to change or remove does not.
/// - [`ErrorKind::InvalidInput`]: a name or setting is wrong or ambiguous.
/// - [`ErrorKind::Permission`]: `PrivateData` hides the record, or Slurm denies this user the write.
/// - [`ErrorKind::Unsupported`]: this server would change something else too.
/// - [`ErrorKind::Rejected`]: the removal would take other records with it, or jobs block it.
///
/// After any other failure, [`Error::may_have_applied`] tells whether something may be stored.
impl Client {
    /// Adds a QOS, which every cluster in the database shares: `sacctmgr add qos`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::QosSettings;
    ///
    /// slurm.create_qos("burst", &QosSettings::default().priority(10)).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::AlreadyExists`] if there is a QOS of this name.
    #[doc(alias = "sacctmgr")]
    pub async fn create_qos(&self, name: &str, settings: &QosSettings) -> Result<()> {
        let declaration = Declaration::default().qos(name, settings);
        self.write_record(Action::Create, Record::Qos(name.into()), declaration)
            .await
    }

    /// Changes some settings of a QOS: `sacctmgr modify qos`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is no such QOS. [`ErrorKind::Unsupported`] if it has a
    /// preemption mode of its own, unless [`QosSettings::preempt_mode_is_complete`] is set.
    #[doc(alias = "sacctmgr")]
    pub async fn change_qos(&self, name: &str, settings: &QosSettings) -> Result<()> {
        let declaration = Declaration::default().qos(name, settings);
        self.write_record(Action::Change, Record::Qos(name.into()), declaration)
            .await
    }

    /// Removes a QOS, also from every list: `sacctmgr delete qos`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is no such QOS. [`ErrorKind::InvalidInput`] if it is some
    /// association's default or only QOS, or if another cluster uses it.
    #[doc(alias = "sacctmgr")]
    pub async fn remove_qos(&self, name: &str) -> Result<()> {
        self.remove_record(Record::Qos(name.into())).await
    }

    /// Adds an account to this cluster, under `root` unless `association` names a parent:
    /// `sacctmgr add account`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{AccountSettings, AssociationSettings};
    ///
    /// let settings = AccountSettings::default().description("lasers");
    /// let association = AssociationSettings::default().parent("physics").max_jobs(20);
    /// slurm.create_account("optics", &settings, &association).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::AlreadyExists`] if this cluster has the account.
    #[doc(alias = "sacctmgr")]
    pub async fn create_account(
        &self,
        name: &str,
        settings: &AccountSettings,
        association: &AssociationSettings,
    ) -> Result<()> {
        let declaration = Declaration::default()
            .account(name, settings)
            .association(&AssociationKey::account(name), association);
        self.write_record(Action::Create, Record::Account(name.into()), declaration)
            .await
    }

    /// Changes an account's description or organization, which every cluster shares.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if this cluster does not have the account.
    #[doc(alias = "sacctmgr")]
    pub async fn change_account(&self, name: &str, settings: &AccountSettings) -> Result<()> {
        let declaration = Declaration::default().account(name, settings);
        self.write_record(Action::Change, Record::Account(name.into()), declaration)
            .await
    }

    /// Removes an account from this cluster, and its record if no other cluster has it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if this cluster does not have the account. [`ErrorKind::Rejected`]
    /// while it has users or sub-accounts.
    #[doc(alias = "sacctmgr")]
    pub async fn remove_account(&self, name: &str) -> Result<()> {
        self.remove_record(Record::Account(name.into())).await
    }

    /// Adds a user to this cluster, with `account` as the default: `sacctmgr add user`.
    ///
    /// The name is stored in lower case. If `PrivateData` hides from a coordinator that the user
    /// exists, the user gains the account and keeps their default.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::ErrorKind;
    ///
    /// match slurm.create_user("guest", "physics", &Default::default()).await {
    ///     Err(error) if error.kind() == ErrorKind::AlreadyExists => println!("welcome back"),
    ///     result => result?,
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::AlreadyExists`] if the user has any association on this cluster. To add
    /// another, call [`create_association`](Self::create_association).
    #[doc(alias = "sacctmgr")]
    pub async fn create_user(
        &self,
        name: &str,
        account: &str,
        association: &AssociationSettings,
    ) -> Result<()> {
        let key = AssociationKey::user(name, account);
        let declaration = Declaration::default().association(&key, association);
        self.write_record(Action::Create, Record::User(name.into()), declaration)
            .await
    }

    /// Changes a user's default account on this cluster, or the admin level on all.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if the user has no association on this cluster.
    #[doc(alias = "sacctmgr")]
    pub async fn change_user(&self, name: &str, settings: &UserSettings) -> Result<()> {
        let declaration = Declaration::default().user(name, settings);
        self.write_record(Action::Change, Record::User(name.into()), declaration)
            .await
    }

    /// Removes all of a user's associations on this cluster, and the record if no other has any.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is no such user. [`ErrorKind::Rejected`] while the user has
    /// pending or running jobs, which the message names.
    #[doc(alias = "sacctmgr")]
    pub async fn remove_user(&self, name: &str) -> Result<()> {
        self.remove_record(Record::User(name.into())).await
    }

    /// Lets a user manage an account and those below it, on every cluster.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::AlreadyExists`] if the user was already named for this account.
    #[doc(alias = "sacctmgr")]
    pub async fn add_coordinator(&self, account: &str, user: &str) -> Result<()> {
        let declaration = Declaration::default().coordinator(account, user);
        let (account, user) = (account.into(), user.into());
        let record = Record::Coordinator { account, user };
        self.write_record(Action::Create, record, declaration).await
    }

    /// Takes that right away.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] unless the user was named for this account, rather than for one
    /// above it.
    #[doc(alias = "sacctmgr")]
    pub async fn remove_coordinator(&self, account: &str, user: &str) -> Result<()> {
        let (account, user) = (account.into(), user.into());
        self.remove_record(Record::Coordinator { account, user })
            .await
    }

    /// Adds an association, and the record of its user or account if there is none.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::AlreadyExists`] if the association exists.
    #[doc(alias = "sacctmgr")]
    pub async fn create_association(
        &self,
        key: &AssociationKey,
        settings: &AssociationSettings,
    ) -> Result<()> {
        let declaration = Declaration::default().association(key, settings);
        let record = Record::Association(key.clone());
        self.write_record(Action::Create, record, declaration).await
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
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is no association with exactly this key. One for all
    /// partitions does not stand for those for single partitions.
    #[doc(alias = "sacctmgr")]
    pub async fn change_association(
        &self,
        key: &AssociationKey,
        settings: &AssociationSettings,
    ) -> Result<()> {
        let declaration = Declaration::default().association(key, settings);
        let record = Record::Association(key.clone());
        self.write_record(Action::Change, record, declaration).await
    }

    /// Removes one association. The record of the user or account stays.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is no such association. [`ErrorKind::Rejected`] if removing
    /// it would take others with it or move the user's default account, or if it has pending or
    /// running jobs, which the message names.
    #[doc(alias = "sacctmgr")]
    pub async fn remove_association(&self, key: &AssociationKey) -> Result<()> {
        self.remove_record(Record::Association(key.clone())).await
    }
}
