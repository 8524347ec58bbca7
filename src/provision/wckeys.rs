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
    defaults: BTreeSet<Wckey>,
    /// The users whose default on this cluster the server does not tell.
    unclear_defaults: NameSet,
}

impl Wckeys {
    pub async fn read(client: &Client, cluster: &str) -> Result<Self> {
        let (mut wckeys, mut used_elsewhere) = (Self::default(), NameSet::new());
        for row in client.wckeys().await?.into_iter().map(Wckey::from) {
            // The controller records a job that names no wckey under `*` and the user's default.
            let name = row.name.trim_start_matches('*');
            if !name.is_empty() && name == &*row.name {
                if row.cluster.eq_ignore_ascii_case(cluster) {
                    let own = wckeys.by_user.entry(row.user.clone()).or_default();
                    own.insert(row.name.clone());
                } else {
                    used_elsewhere.insert(row.user.clone());
                }
            }
            wckeys.by_name.entry(name.into()).or_default().push(row);
        }
        if wckeys.by_name.is_empty() {
            return Ok(wckeys);
        }
        if let Some(defaults) = client.call_if_supported(dialect::defaults).await? {
            wckeys.defaults.extend(defaults);
            return Ok(wckeys);
        }
        for (user, name) in client.call(dialect::defaults_by_user).await? {
            if !used_elsewhere.contains(&user) {
                let cluster = cluster.into();
                wckeys.defaults.insert(Wckey {
                    cluster,
                    user,
                    name,
                });
            }
        }
        wckeys.unclear_defaults = used_elsewhere;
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

    pub fn knows_default_of(&self, user: &Name) -> bool {
        !self.unclear_defaults.contains(user)
    }

    pub fn is_default(&self, wckey: &Wckey) -> bool {
        self.defaults.contains(wckey)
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
