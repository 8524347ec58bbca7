//! How a site is set up: its partitions, and the records of its accounting database.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Client;
use crate::{
    Error, ErrorKind, Result, compat,
    dialect::{self, associations::Omit},
    model::{
        Account, AdminLevel, ApiVersion, Association, AssociationFilter, Cluster, ClusterScope,
        ControllerSettings, License, Partition, Qos, TrackedResource, User, Wckey,
    },
};

/// # Reading how the site is set up
impl Client {
    /// Every partition, hidden ones included: `scontrol --all show partition`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for partition in slurm.partitions().await? {
    ///     println!("{}", partition.name);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Permission`] if `PrivateData=partitions` hides them from this user.
    #[doc(alias = "sinfo", alias = "scontrol")]
    pub async fn partitions(&self) -> Result<Vec<Partition>> {
        self.call(dialect::partitions::list).await
    }

    /// The partitions that `sinfo` shows this user: neither hidden nor closed by `AllowGroups`.
    /// An operator is shown all.
    ///
    /// # Errors
    ///
    /// As for [`partitions`](Self::partitions). [`ErrorKind::Unsupported`] before Slurm 23.11.
    #[doc(alias = "sinfo", alias = "scontrol")]
    pub async fn visible_partitions(&self) -> Result<Vec<Partition>> {
        let visible = self.call(dialect::partitions::list_visible).await?;
        if !dialect::partitions::only_full_list_has_flags(&*self.server().await?) {
            return Ok(visible);
        }
        let mut all = self.partitions().await?;
        all.retain(|partition| visible.iter().any(|shown| shown.name == partition.name));
        Ok(all)
    }

    /// The associations of this client's cluster: `sacctmgr show association cluster=...`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting.
    #[doc(alias = "sacctmgr")]
    pub async fn associations(&self) -> Result<Vec<Association>> {
        self.associations_matching(AssociationFilter::default())
            .await
    }

    /// Some of the associations. Like sacctmgr, it leaves out those that `PrivateData` hides.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::AssociationFilter;
    ///
    /// let rows = slurm.associations_matching(AssociationFilter::default().user("chemist")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if the database has no cluster of the name asked for.
    #[doc(alias = "sacctmgr")]
    pub async fn associations_matching(
        &self,
        mut filter: AssociationFilter,
    ) -> Result<Vec<Association>> {
        let is_users_choice =
            filter.cluster_name().is_some() || self.shared.configured_cluster.is_some();
        if filter.clusters == ClusterScope::Own {
            filter = filter.cluster(self.cluster_name().await?);
        }
        let mut rows = self
            .call(|server| dialect::associations::list(server, &filter))
            .await?;
        if let Some(name) = filter
            .cluster_name()
            .filter(|_| rows.is_empty() && is_users_choice)
        {
            self.require_cluster(name).await?;
        }
        if !rows.is_empty() && self.database_has(compat::ASSOCIATION_QOS_IDS).await? {
            dialect::associations::name_qos(&mut rows, &self.qos().await?);
        }
        Ok(rows)
    }

    /// Like [`associations_matching`](Self::associations_matching), for a filter that names its
    /// clusters. It needs v0.0.40.
    pub(crate) async fn associations_without(
        &self,
        omit: Omit,
        filter: &AssociationFilter,
    ) -> Result<Vec<Association>> {
        let list = |omit| {
            self.call(move |server| dialect::associations::list_without(server, omit, filter))
        };
        let mut rows = list(omit).await?;
        if omit.users {
            if rows.iter().all(|row| row.user.is_some()) {
                rows = list(Omit {
                    users: false,
                    ..omit
                })
                .await?;
            }
            rows.retain(|row| row.user.is_none());
        }
        Ok(rows)
    }

    /// Every QOS: `sacctmgr show qos`. On v0.0.37 deleted ones are among them, unmarked.
    ///
    /// # Errors
    ///
    /// Before 25.05, slurmrestd ends the list at a QOS that preempts a deleted one. The call then
    /// fails with [`ErrorKind::Decode`] and the command that repairs that QOS.
    pub async fn qos(&self) -> Result<Vec<Qos>> {
        let rows = self.call(dialect::qos::list).await?;
        let mut all: Vec<Qos> = rows.into_iter().collect::<Result<_>>()?;
        // A deleted QOS can linger in these lists, where sacctmgr does not show it.
        let live: HashSet<String> = all.iter().map(|qos| qos.name.clone()).collect();
        for qos in &mut all {
            qos.preempt.retain(|name| live.contains(name));
        }
        Ok(all)
    }

    /// Every account: `sacctmgr show account withcoord`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting. [`ErrorKind::Permission`] if
    /// `PrivateData=accounts` hides them all from this user.
    #[doc(alias = "sacctmgr")]
    pub async fn accounts(&self) -> Result<Vec<Account>> {
        self.call(dialect::accounts::accounts).await
    }

    /// Every user: `sacctmgr show user withcoord`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting.
    #[doc(alias = "sacctmgr")]
    pub async fn users(&self) -> Result<Vec<User>> {
        let mut users = self.call(dialect::accounts::users).await?;
        if self.database_has(compat::LISTS_DELETED_USERS).await? {
            // Deleting a user deletes their associations, which do say so.
            let rows = self
                .associations_matching(AssociationFilter::default().all_clusters())
                .await?;
            let live: HashSet<String> = rows.into_iter().filter_map(|row| row.user).collect();
            users.retain(|user| live.contains(&user.name));
        }
        let defaults = self
            .associations_matching(AssociationFilter::default().only_defaults())
            .await?;
        let mut defaults: HashMap<String, String> = defaults
            .into_iter()
            .filter_map(|row| Some((row.user?, row.account)))
            .collect();
        for user in &mut users {
            user.default_account = defaults.remove(&user.name);
        }
        Ok(users)
    }

    /// One user's privileges, or `None` if the database has no such user or hides them. It costs
    /// far less than [`users`](Self::users).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting.
    #[doc(alias = "sacctmgr")]
    pub async fn admin_level(&self, user: &str) -> Result<Option<AdminLevel>> {
        if dialect::names::is_safe_in_url(user) {
            return self
                .call(|server| dialect::access::admin_level(server, user))
                .await;
        }
        let mut users = self.users().await?.into_iter();
        let found = users.find(|known| known.name.eq_ignore_ascii_case(user));
        Ok(found.map(|user| user.admin_level))
    }

    /// Every cluster in the accounting database: `sacctmgr show cluster`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting.
    #[doc(alias = "sacctmgr")]
    pub async fn clusters(&self) -> Result<Vec<Cluster>> {
        let mut clusters = self.call(dialect::clusters::list).await?;
        let is_registered = |cluster: &Cluster| cluster.controller_port.is_some();
        let may_be_deleted = clusters.len() > 1 && !clusters.iter().all(is_registered);
        if may_be_deleted && self.database_has(compat::LISTS_DELETED_CLUSTERS).await? {
            // Only a deleted cluster has no root association.
            let roots = AssociationFilter::default().all_clusters().account("root");
            let roots = self
                .call(|server| dialect::associations::list(server, &roots))
                .await?;
            // PrivateData hides other clusters' too. It is in force if root's own row is hidden.
            if roots.iter().any(|row| row.user.as_deref() == Some("root")) {
                let has_root =
                    |cluster: &Cluster| roots.iter().any(|root| root.cluster == cluster.name);
                clusters.retain(|cluster| is_registered(cluster) || has_root(cluster));
            }
        }
        Ok(clusters)
    }

    /// The kinds of resource that the database counts: `sacctmgr show tres`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting.
    #[doc(alias = "sacctmgr")]
    pub async fn tracked_resources(&self) -> Result<Vec<TrackedResource>> {
        self.call(dialect::clusters::tracked_resources).await
    }

    /// The wckeys of every user and cluster: `sacctmgr show wckey`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] on a site without accounting. [`ErrorKind::Permission`] unless the
    /// user is an operator.
    #[doc(alias = "sacctmgr")]
    pub async fn wckeys(&self) -> Result<Vec<Wckey>> {
        self.call(dialect::writes::wckeys::list).await
    }

    /// Every licence: `scontrol show licenses`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for license in slurm.licenses().await? {
    ///     println!("{}: {} free", license.name, license.free);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on Slurm 21.08, which has no route for them.
    #[doc(alias = "scontrol")]
    pub async fn licenses(&self) -> Result<Vec<License>> {
        self.call(dialect::licenses::list).await
    }

    /// The controller's settings that bear on submission: `scontrol show config`.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) before Slurm 26.05.
    pub async fn controller_settings(&self) -> Result<ControllerSettings> {
        self.call(dialect::settings::get).await
    }

    /// All of the controller's settings, as text: `scontrol show config`.
    ///
    /// The names are slurmrestd's, which are mostly those of slurm.conf. A list has commas, a switch
    /// is `yes` or `no`, and a setting that is not set is empty.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// println!("{:?}", slurm.configuration().await?.get("MaxArraySize"));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) before Slurm 26.05.
    #[doc(alias = "scontrol")]
    pub async fn configuration(&self) -> Result<BTreeMap<String, String>> {
        self.call(dialect::settings::all).await
    }

    async fn database_has(&self, row: compat::Row<ApiVersion>) -> Result<bool> {
        Ok(self.server().await?.database_has(row))
    }

    /// A misspelt cluster has no associations either, and must not be taken for an empty one.
    pub(super) async fn require_cluster(&self, name: &str) -> Result<()> {
        let clusters = self.clusters().await?.into_iter();
        let known = Vec::from_iter(clusters.map(|cluster| cluster.name));
        if known.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            return Ok(());
        }
        let message = format!(
            "the database has no cluster {name:?}; it has {}",
            known.join(", ")
        );
        Err(Error::new(ErrorKind::NotFound, message))
    }
}
