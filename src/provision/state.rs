//! What the database holds, read in a fixed number of requests.

use std::{collections::BTreeMap, sync::Arc};

use super::{scope::Scope, tree::Tree, wckeys::Wckeys};
use crate::{
    Client, ErrorKind, Result,
    dialect::{self, associations::Omit},
    model::{Account, AdminLevel, Association, Name, NameSet, Qos, User},
    server::Server,
};

#[derive(Debug)]
pub(super) struct State {
    pub scope: Scope,
    pub server: Arc<Server>,
    pub cluster: Name,
    pub resources: NameSet,
    /// `None` if they were not needed, or the server does not tell.
    pub partitions: Option<NameSet>,
    pub qos: BTreeMap<Name, Qos>,
    pub accounts: BTreeMap<Name, Account>,
    pub users: BTreeMap<Name, User>,
    pub tree: Tree,
    /// Empty if they were not needed.
    pub wckeys: Wckeys,
    /// Whether the server told each association's own limits apart from those that it inherits.
    pub knows_own_limits: bool,
    pub other_clusters: OtherClusters,
    pub caller: Caller,
}

/// What the database's other clusters use. Each map gives the clusters that use a name.
#[derive(Debug, Default)]
pub(super) struct OtherClusters {
    pub names: NameSet,
    pub qos: BTreeMap<Name, NameSet>,
    pub accounts: BTreeMap<Name, NameSet>,
    pub users: BTreeMap<Name, NameSet>,
    pub partitions: NameSet,
}

/// What the client's user may see and do. All is false for an operator.
#[derive(Debug, Default)]
pub(super) struct Caller {
    /// `PrivateData=users` hides other users' records, and their associations outside the accounts
    /// that the caller coordinates.
    pub users_are_hidden: bool,
    /// `PrivateData=accounts` hides the records of the accounts that the caller does not coordinate.
    pub accounts_are_hidden: bool,
    /// A coordinator may remove associations, but not the records of users and accounts.
    pub is_only_coordinator: bool,
}

impl State {
    /// Sends one request at a time, because slurmdbd is no faster with several.
    pub async fn read(client: &Client, scope: Scope) -> Result<Self> {
        let client = client.uncached();
        let cluster = client.cluster_name().await?;
        let (mut qos, mut accounts, mut users, mut caller) = Default::default();
        if !scope.only_account_limits {
            qos = by_name(client.qos().await?, |qos| &qos.name);
        }
        if !scope.only_account_limits && !scope.associations.is_empty() {
            accounts = by_name(client.accounts().await?, |account| &account.name);
            let listed = client.call(dialect::accounts::users).await?;
            users = by_name(listed, |user| &user.name);
            caller = Caller::new(client.user_name().await.ok(), &accounts, &users);
        }
        let (tree, other_clusters) = read_associations(&client, &cluster, &scope).await?;
        let partitions = if scope.partitions {
            read_partitions(&client).await?
        } else {
            None
        };
        let wckeys = if scope.wckeys {
            Wckeys::read(&client, &cluster).await?
        } else {
            Wckeys::default()
        };
        Ok(Self {
            scope,
            resources: (client.tracked_resources().await?.into_iter())
                .map(|resource| resource.name.into())
                .collect(),
            server: client.current_server().await?,
            knows_own_limits: client.has_association_switches().await?,
            cluster: cluster.into(),
            partitions,
            qos,
            accounts,
            users,
            tree,
            wckeys,
            other_clusters,
            caller,
        })
    }

    /// The users who were named as coordinators of this account, rather than of one above it.
    pub fn direct_coordinators(&self, account: &Name) -> impl Iterator<Item = &str> + use<'_> {
        let record = self.accounts.get(account).into_iter();
        let all = record.flat_map(|account| &account.coordinators);
        all.filter(|one| one.direct).map(|one| one.user.as_str())
    }
}

impl Caller {
    /// No reply says that something is hidden, but every database has a user and an account `root`.
    fn new(
        name: Option<String>,
        accounts: &BTreeMap<Name, Account>,
        users: &BTreeMap<Name, User>,
    ) -> Self {
        let users_are_hidden = users.len() <= 1 && !users.contains_key(&Name::root());
        let accounts_are_hidden = !accounts.contains_key(&Name::root());
        let record = name.and_then(|name| users.get(&Name::from(name)));
        let is_coordinator = record.is_some_and(|user| {
            user.admin_level == AdminLevel::None && !user.coordinates.is_empty()
        });
        Self {
            users_are_hidden,
            accounts_are_hidden,
            is_only_coordinator: is_coordinator || users_are_hidden || accounts_are_hidden,
        }
    }
}

impl OtherClusters {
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
        self.names.insert(cluster);
    }
}

async fn read_associations(
    client: &Client,
    cluster: &str,
    scope: &Scope,
) -> Result<(Tree, OtherClusters)> {
    let lists_own = client.has_association_switches().await?;
    let (mut effective, mut own) = (Vec::new(), Vec::new());
    let mut other_clusters = OtherClusters::default();
    let omit = |inherited| Omit {
        users: scope.only_account_limits,
        inherited,
    };
    for filter in &scope.associations {
        let everywhere = filter.clone().all_clusters();
        let rows = if scope.only_account_limits {
            client
                .associations_without(omit(false), &everywhere)
                .await?
        } else {
            client.associations_matching(everywhere).await?
        };
        for row in rows {
            if row.cluster.eq_ignore_ascii_case(cluster) {
                effective.push(row);
            } else {
                other_clusters.add(row);
            }
        }
        let filter = filter.clone().cluster(cluster);
        if effective.is_empty() {
            // This fails on a misspelt cluster, which would otherwise look like an empty one.
            client.associations_matching(filter.clone()).await?;
        }
        if lists_own {
            own.extend(client.associations_without(omit(true), &filter).await?);
        }
    }
    let tree = Tree::new(&effective, lists_own.then_some(&own));
    Ok((tree, other_clusters))
}

async fn read_partitions(client: &Client) -> Result<Option<NameSet>> {
    match client.partitions().await {
        Ok(all) => Ok(Some(all.iter().map(|one| Name::from(&one.name)).collect())),
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Permission) => {
            Ok(None)
        }
        Err(error) => Err(error.context("cannot check the names of partitions")),
    }
}

fn by_name<T>(records: Vec<T>, name_of: fn(&T) -> &String) -> BTreeMap<Name, T> {
    let named = |record| (Name::from(name_of(&record)), record);
    records.into_iter().map(named).collect()
}
