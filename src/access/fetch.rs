//! Reading a cluster's rules from its slurmrestd.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    groups::Groups,
    names::key,
    site::{Accounting, View},
    snapshot::Snapshot,
    user::UserAccess,
};
use crate::{
    Client, Error, ErrorKind, Result, compat, dialect,
    model::{AdminLevel, Association, AssociationFilter, Enforcement, Partition, Release},
};

/// Finds out what users may submit to. Made by [`Client::access`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Access {
    client: Client,
    enforcement: Option<Enforcement>,
    groups: Option<Vec<String>>,
}

/// # What users may submit to
impl Client {
    /// Finds out what users may submit to, without submitting anything.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let user = slurm.access().user("chemist").await?;
    /// for queue in user.queues() {
    ///     println!("{queue}");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn access(&self) -> Access {
        Access {
            client: self.clone(),
            enforcement: None,
            groups: None,
        }
    }
}

impl Access {
    /// States what the controller enforces, for a server that does not tell: any before v0.0.45.
    /// Without it [`Enforcement::STRICT`] is assumed there.
    pub fn enforcement(mut self, enforcement: Enforcement) -> Self {
        self.enforcement = Some(enforcement);
        self
    }

    /// States all the user's Unix groups, the primary one included. Without it they are inferred
    /// where that is possible.
    pub fn groups(mut self, groups: impl IntoIterator<Item: Into<String>>) -> Self {
        self.groups = Some(groups.into_iter().map(Into::into).collect());
        self
    }

    /// What one user may submit to, in at most eight requests. From v0.0.40 it reads only the
    /// associations of the accounts that matter.
    ///
    /// # Errors
    ///
    /// It fails if a daemon is [unavailable](ErrorKind::Unavailable) or refuses the token. An unknown
    /// user is no error, and neither is a site that hides records or has no accounting.
    pub async fn user(&self, name: &str) -> Result<UserAccess> {
        if name.is_empty() {
            return Err(Error::invalid_input("the user's name is empty"));
        }
        let snapshot = Box::pin(self.read(Some(name))).await?;
        Ok(self.user_in(&snapshot, name).await)
    }

    /// The rules for every user whom the token may see. It reads every association.
    ///
    /// # Errors
    ///
    /// The same as for [`user`](Self::user).
    pub async fn snapshot(&self) -> Result<Snapshot> {
        Box::pin(self.read(None)).await
    }

    /// Like [`Snapshot::user`], and learns from the partitions that the controller lists to the user,
    /// in at most two requests: the user's groups, and which partitions are hidden.
    ///
    /// That needs v0.0.40, and a token that may act as the user. If it fails, the partitions with
    /// `AllowGroups` are [`Unknown`](super::Verdict::Unknown).
    pub async fn user_in(&self, snapshot: &Snapshot, name: &str) -> UserAccess {
        let mut user = snapshot.user(name);
        if let Err(error) = Box::pin(self.learn_from_listing(&mut user)).await {
            tracing::debug!(%error, "cannot list the partitions as a user");
        }
        match &self.groups {
            Some(groups) => user.with_groups(groups),
            None => user,
        }
    }

    /// A user's access without what the listing adds, which sets no limit.
    pub(crate) async fn limits_of(&self, name: &str) -> Result<UserAccess> {
        Ok(Box::pin(self.read(Some(name))).await?.user(name))
    }

    async fn read(&self, only_user: Option<&str>) -> Result<Snapshot> {
        let client = &self.client;
        let server = client.server().await?;
        let has_database = server.newest("slurmdb").is_some();
        let read_qos = async {
            if !has_database {
                return Ok(None);
            }
            none_on(ErrorKind::Unsupported, client.qos()).await
        };
        let (partitions, qos, settings) = tokio::try_join!(
            none_on(ErrorKind::Permission, client.partitions()),
            read_qos,
            client.call_if_supported(dialect::settings::get),
        )?;
        let server = client.server().await?;
        let release = server.release;
        let mut builder = Snapshot::builder(release);
        if let Some(cluster) = none_on(ErrorKind::Unsupported, client.cluster_name()).await? {
            builder = builder.cluster(cluster);
        }
        if let Some(qos) = qos {
            let rows = match only_user {
                Some(user) if server.database_has(compat::ASSOCIATION_LINEAGE) => {
                    let partitions = partitions.as_deref().unwrap_or_default();
                    self.rows_for_user(user, partitions).await?
                }
                _ => client.associations().await?,
            };
            let view = self.view(&rows, release).await?;
            builder = builder.view(view).accounting(rows, qos);
        }
        if let Some(partitions) = partitions {
            builder = builder.partitions(partitions);
        }
        if let Some(settings) = settings {
            builder = builder.settings(settings);
        }
        if let Some(enforcement) = self.enforcement {
            builder = builder.enforcement(enforcement);
        }
        Ok(builder.build())
    }

    /// A user's rows, and those of root, of the accounts above the user, and of the accounts whose
    /// existence decides whether an `AllowAccounts` is in force.
    async fn rows_for_user(
        &self,
        user: &str,
        partitions: &[Partition],
    ) -> Result<Vec<Association>> {
        let client = &self.client;
        let filter = AssociationFilter::default().user(user);
        let mut rows = client.associations_matching(filter).await?;
        let own: BTreeSet<String> = (rows.iter())
            .flat_map(|row| row.ancestors.iter().flatten().chain([&row.account]))
            .cloned()
            .collect();
        let mut accounts = own.clone();
        accounts.insert("root".to_owned());
        for partition in partitions {
            let allowed = || partition.allow_accounts.iter().map(|name| key(name));
            if !allowed().any(|name| own.contains(&name)) {
                accounts.extend(allowed());
            }
        }
        let accounts: Vec<&str> = accounts.iter().map(String::as_str).collect();
        let cluster = client.cluster_name().await?;
        let of_accounts = client
            .call(|server| dialect::access::rows_of_accounts(server, &cluster, &accounts))
            .await?;
        let is_new = |name: &String| !name.eq_ignore_ascii_case(user);
        rows.extend((of_accounts.into_iter()).filter(|row| row.user.as_ref().is_none_or(is_new)));
        Ok(rows)
    }

    /// slurmdbd applies `PrivateData=users` silently, and its settings cannot be read. But it then
    /// withholds the rows at the root of the tree.
    async fn view(&self, rows: &[Association], release: Release) -> Result<View> {
        let is_private = |row: &Association| match row.user.as_deref() {
            Some(user) => user == "root",
            None => release.has(compat::PRIVATE_ANCESTORS),
        };
        let mut at_root = rows.iter().filter(|row| row.account == "root");
        if at_root.any(is_private) {
            return Ok(View::Everyone);
        }
        Ok(match self.client.user_name().await? {
            viewer if viewer == "root" => View::Everyone,
            viewer => View::Own(viewer),
        })
    }

    async fn learn_from_listing(&self, user: &mut UserAccess) -> Result<()> {
        let (site, name) = (user.site(), user.name());
        let partitions = || site.partitions.iter();
        let lacks_groups = self.groups.is_none()
            && partitions().any(|partition| !partition.allow_groups.is_empty());
        let lacks_flags = partitions().any(|partition| partition.flags.is_none());
        if site.is_superuser(name) || !lacks_groups && !lacks_flags {
            return Ok(());
        }
        // The listing must be the user's own: an operator's token is shown every partition.
        let as_user = self.client.as_user(name);
        let owner = as_user.token_info().await?.user;
        let may_ask = owner.is_some_and(|owner| owner == name || site.is_superuser(&owner))
            || self.client.user_name().await? == name;
        if !may_ask {
            return Ok(());
        }
        let listed = as_user.call_if_supported(dialect::partitions::list_visible);
        let Some(listed) = listed.await? else {
            return Ok(());
        };
        let names = partitions().map(|partition| partition.name.clone());
        let is_unlisted = |name: &String| listed.iter().all(|other| other.name != *name);
        let unlisted: Arc<[String]> = names.filter(is_unlisted).collect();
        let admin_level = || as_user.call(|server| dialect::access::admin_level(server, name));
        let tells_groups = lacks_groups
            && (!unlisted.is_empty()
                || site.accounting == Accounting::Absent
                || matches!(admin_level().await?, None | Some(AdminLevel::None)));
        if tells_groups {
            user.set_groups(Groups::infer(&site.partitions, &listed));
        }
        user.set_unlisted(unlisted);
        Ok(())
    }
}

/// Turns one kind of failure into `None`.
async fn none_on<T>(kind: ErrorKind, call: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    match call.await {
        Err(error) if error.kind() == kind => Ok(None),
        outcome => outcome.map(Some),
    }
}
