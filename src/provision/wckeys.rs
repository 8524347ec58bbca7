//! The wckeys that the database holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Client, Result,
    dialect::writes::wckeys::{self as dialect, Wckey},
    model::{Name, NameSet},
};

#[derive(Debug, Default)]
pub(super) struct Wckeys {
    /// Each user's wckeys on this cluster, without those that the controller adds for itself.
    by_user: BTreeMap<Name, NameSet>,
    /// Every cluster's rows, by the name whose removal takes them.
    by_name: BTreeMap<Name, Vec<Wckey>>,
    /// `None` if the server does not tell.
    defaults: Option<BTreeSet<Wckey>>,
}

impl Wckeys {
    pub async fn read(client: &Client, cluster: &str) -> Result<Self> {
        let defaults = client.call_if_supported(dialect::defaults).await?;
        let mut wckeys = Self {
            defaults: defaults.map(BTreeSet::from_iter),
            ..Self::default()
        };
        for row in client.call(dialect::list).await? {
            // The controller records a job that names no wckey under `*` and the user's default.
            let name = row.name.trim_start_matches('*');
            if row.cluster.eq_ignore_ascii_case(cluster) && !name.is_empty() && name == &*row.name {
                let own = wckeys.by_user.entry(row.user.clone()).or_default();
                own.insert(row.name.clone());
            }
            wckeys.by_name.entry(name.into()).or_default().push(row);
        }
        Ok(wckeys)
    }

    /// A user's wckeys on this cluster.
    pub fn of_user(&self, user: &Name) -> impl Iterator<Item = &Name> + use<'_> {
        self.by_user.get(user).into_iter().flatten()
    }

    /// The rows of all users and clusters that removing this wckey takes.
    pub fn named(&self, name: &Name) -> &[Wckey] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn knows_defaults(&self) -> bool {
        self.defaults.is_some()
    }

    pub fn is_default(&self, wckey: &Wckey) -> bool {
        self.defaults.as_ref().is_some_and(|it| it.contains(wckey))
    }

    pub fn default_of(&self, cluster: &Name, user: &Name) -> Option<&Name> {
        self.of_user(user).find(|&name| {
            self.is_default(&Wckey {
                cluster: cluster.clone(),
                user: user.clone(),
                name: name.clone(),
            })
        })
    }
}
