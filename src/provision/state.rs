//! What the database holds, read in a fixed number of requests.

use std::{collections::BTreeMap, sync::Arc};

use super::tree::Tree;
use crate::{
    Client, ErrorKind, Result,
    dialect::{self, writes},
    model::{
        Account, Association, AssociationFilter, Name, NameSet, Qos, QosSettings, Release, User,
        Values,
    },
    negotiate::Api,
};

#[derive(Debug)]
pub(super) struct State {
    pub api: Arc<Api>,
    pub release: Release,
    pub cluster: Name,
    pub resources: NameSet,
    /// `None` if they were not needed, or the server does not tell.
    pub partitions: Option<NameSet>,
    pub qos: BTreeMap<Name, Values>,
    pub unreadable_modes: NameSet,
    /// The QOS of which only a part could be read, each with the cause.
    pub incomplete_qos: BTreeMap<Name, String>,
    pub accounts: BTreeMap<Name, Account>,
    pub users: BTreeMap<Name, User>,
    pub tree: Tree,
    pub elsewhere: Elsewhere,
}

/// What the database's other clusters use. Each map gives the clusters that use a name.
#[derive(Debug, Default)]
pub(super) struct Elsewhere {
    pub clusters: NameSet,
    pub qos: BTreeMap<Name, NameSet>,
    pub accounts: BTreeMap<Name, NameSet>,
    pub users: BTreeMap<Name, NameSet>,
    pub partitions: NameSet,
}

/// How much to read.
#[derive(Debug, Clone)]
pub(super) struct Scope {
    /// With none, accounts and users are not read either.
    pub associations: Vec<AssociationFilter>,
    pub partitions: bool,
}

impl Scope {
    pub fn everything(partitions: bool) -> Self {
        Self {
            associations: vec![AssociationFilter::default()],
            partitions,
        }
    }
}

impl State {
    /// One request after another: slurmdbd gains nothing from being asked twice at once.
    pub async fn read(client: &Client, scope: &Scope) -> Result<Self> {
        let client = client.uncached();
        let cluster = client.cluster_name().await?;
        let qos = client.qos().await?;
        let (mut accounts, mut users) = (Vec::new(), Vec::new());
        if !scope.associations.is_empty() {
            accounts = client.accounts().await?;
            users = client.call(dialect::accounts::users).await?;
        }
        let (tree, elsewhere) = read_associations(&client, &cluster, scope).await?;
        let api = client.api().await?;
        let cause = |it: &Qos| {
            Some((
                Name::from(&it.name),
                writes::refusals::of_qos_row(&api, it)?,
            ))
        };
        let incomplete_qos = qos.iter().filter_map(cause).collect();
        let qos = qos
            .iter()
            .map(|it| (Name::from(&it.name), QosSettings::values_of(it)));
        Ok(Self {
            resources: NameSet::from_iter(client.call(writes::tracked_resources).await?),
            partitions: match scope.partitions {
                true => read_partitions(&client).await?,
                false => None,
            },
            qos: qos.collect(),
            unreadable_modes: NameSet::from_iter(
                client.call(writes::qos::with_unreadable_mode).await?,
            ),
            accounts: accounts
                .into_iter()
                .map(|it| (Name::from(&it.name), it))
                .collect(),
            users: users
                .into_iter()
                .map(|it| (Name::from(&it.name), it))
                .collect(),
            incomplete_qos,
            api,
            release: client.release().await?,
            cluster: cluster.into(),
            tree,
            elsewhere,
        })
    }
}

async fn read_associations(
    client: &Client,
    cluster: &str,
    scope: &Scope,
) -> Result<(Tree, Elsewhere)> {
    let reveals_own = writes::associations::reveals_own(&*client.api().await?);
    let (mut effective, mut own) = (Vec::new(), Vec::new());
    let mut elsewhere = Elsewhere::default();
    for filter in &scope.associations {
        for row in client
            .associations_matching(filter.clone().all_clusters())
            .await?
        {
            match row.cluster.eq_ignore_ascii_case(cluster) {
                true => effective.push(row),
                false => elsewhere.add(row),
            }
        }
        let filter = filter.clone().cluster(cluster);
        if effective.is_empty() {
            // This names a misspelt cluster, which would otherwise pass for an empty one.
            client.associations_matching(filter.clone()).await?;
        }
        if reveals_own {
            own.extend(
                client
                    .call(|api| writes::associations::list_own(api, &filter))
                    .await?,
            );
        }
    }
    Ok((
        Tree::new(&effective, reveals_own.then_some(&own)),
        elsewhere,
    ))
}

async fn read_partitions(client: &Client) -> Result<Option<NameSet>> {
    match client.partitions().await {
        Ok(partitions) => Ok(Some(
            partitions.into_iter().map(|it| it.name.into()).collect(),
        )),
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Permission) => {
            Ok(None)
        }
        Err(error) => Err(error.context("cannot check the names of partitions")),
    }
}

impl Elsewhere {
    fn add(&mut self, row: Association) {
        let cluster = Name::from(row.cluster);
        let note = |uses: &mut BTreeMap<Name, NameSet>, name: String| {
            uses.entry(name.into()).or_default().insert(cluster.clone());
        };
        note(&mut self.accounts, row.account);
        if let Some(user) = row.user {
            note(&mut self.users, user);
        }
        for qos in row.qos.into_iter().chain(row.default_qos) {
            note(&mut self.qos, qos);
        }
        self.partitions.extend(row.partition.map(Name::from));
        self.clusters.insert(cluster);
    }
}
