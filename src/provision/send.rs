//! Turns operations into requests.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{operation::Operation, step::Action};
use crate::{
    Client, Error, ErrorKind, Result, SlurmError,
    dialect::{
        associations::Omit,
        writes::{QosIds, RemovalScope, Write, accounts, associations, qos, users, wckeys},
    },
    model::{
        Account, AssociationFilter, AssociationKey, AssociationSettings, Coordinator, Difference,
        Field, Kind, Name, QosSettings, Values,
    },
    server::Server,
    transport::{Call, errno},
};

/// How many records one request adds. Each costs slurmdbd more on a larger site, under a lock, and
/// the request has a deadline.
const LARGEST_BATCH: usize = 50;

/// Groups the operations that can share a request, by their index.
pub(super) fn batches(operations: &[Operation]) -> Vec<Vec<usize>> {
    let mut batches: Vec<Vec<usize>> = Vec::new();
    // The batches that later operations may still join. Any other operation closes them.
    let mut open = BTreeMap::new();
    // A new user's record comes with the association in the next operation.
    let mut new_user = None;
    let mut first_batch_of = BTreeMap::new();
    for (index, operation) in operations.iter().enumerate() {
        let (group, user) = match &operation.write {
            Write::CreateUser(_) => {
                new_user = Some(index);
                continue;
            }
            Write::CreateAssociation { key, is_default } if key.user.is_some() => {
                let (account, partition) = (&key.account, &key.partition);
                let group = format!(
                    "{:?}",
                    (account, partition, is_default, &operation.differences)
                );
                (group, &key.user)
            }
            Write::RemoveAssociation { key, scope } if *scope != RemovalScope::One => {
                let account =
                    (*scope == RemovalScope::UserInAccount).then(|| key.account.lower_case());
                let user = key.user.as_ref().map(Name::lower_case);
                (format!("{:?}", (user, account)), &None)
            }
            Write::CreateWckey {
                name, is_default, ..
            } => (format!("add wckey {:?}", is_default.then_some(name)), &None),
            Write::RemoveWckey { name, .. } => (format!("remove wckey {name}"), &None),
            _ => {
                open.clear();
                batches.push(vec![index]);
                continue;
            }
        };
        // A user's first association becomes the default, so it must be sent before the others.
        let earliest = first_batch_of.get(user).copied().unwrap_or(0);
        let is_removal = operation.action() == Action::Remove;
        let has_room = |&at: &usize| is_removal || batches[at].len() < LARGEST_BATCH;
        let joined = open
            .get(&group)
            .copied()
            .filter(|at| *at >= earliest && has_room(at));
        let at = joined.unwrap_or_else(|| {
            batches.push(Vec::new());
            batches.len() - 1
        });
        batches[at].extend(new_user.take().into_iter().chain([index]));
        open.insert(group, at);
        first_batch_of.entry(user).or_insert(at);
    }
    batches
}

/// Sends batches to one cluster. It reads what a request must restate just before sending it.
pub(super) struct Sender<'a> {
    client: Client,
    cluster: &'a str,
    has_written: bool,
    longest_write: Duration,
}

impl<'a> Sender<'a> {
    pub fn new(client: &Client, cluster: &'a str) -> Self {
        Self {
            client: client.uncached(),
            cluster,
            has_written: false,
            longest_write: Duration::ZERO,
        }
    }

    /// Whether Slurm has accepted any request. One batch can take two.
    pub fn has_written(&self) -> bool {
        self.has_written
    }

    /// How long the slowest request that Slurm accepted took.
    pub fn longest_write(&self) -> Duration {
        self.longest_write
    }

    pub async fn send(&mut self, batch: &[&Operation]) -> Result<()> {
        let Some(operation) = batch.last() else {
            return Ok(());
        };
        let (cluster, settings) = (self.cluster, &operation.differences[..]);
        let ids = &self.ids_for(operation).await?;
        match &operation.write {
            Write::CreateQos(name) => {
                self.write(|server| qos::create(server, name, settings, ids))
                    .await
            }
            Write::ChangeQos(name) => {
                let current = self.qos(name).await?;
                self.write(|server| qos::change(server, name, &current, settings, ids))
                    .await
            }
            Write::RemoveQos(name) => self.write(|server| qos::remove(server, name, ids)).await,
            Write::CreateAccount(name) => {
                if self.needs_record_first().await? {
                    self.write(|server| accounts::create_record(server, name, settings))
                        .await?;
                }
                self.add_account(name, settings, ids).await
            }
            Write::ChangeAccount(name) => {
                self.edit_account(name, |it| set_texts(it, settings)).await
            }
            Write::RemoveAccount(name) => self.write(|server| accounts::remove(server, name)).await,
            Write::AddCoordinator { account, user } => {
                let coordinator = Coordinator {
                    user: user.to_string(),
                    direct: true,
                };
                self.edit_account(account, |it| it.coordinators.push(coordinator))
                    .await
            }
            Write::RemoveCoordinator { account, user } => {
                let stays = |it: &Coordinator| !it.user.eq_ignore_ascii_case(user);
                self.edit_account(account, |it| it.coordinators.retain(stays))
                    .await
            }
            Write::CreateAssociation { key, .. } if key.user.is_none() => {
                self.add_account(&key.account, settings, ids).await
            }
            Write::CreateAssociation { .. } | Write::CreateUser(_) => {
                self.add_users(batch, settings, ids).await
            }
            Write::ChangeUser(name) => {
                self.write(|server| users::change(server, name, settings))
                    .await
            }
            Write::RemoveUser(name) => self.write(|server| users::remove(server, name)).await,
            Write::MakeDefault(key) => {
                let own = self.own_values(key).await?;
                self.write(|server| associations::make_default(server, cluster, key, &own))
                    .await
            }
            Write::ChangeAssociation(key) => {
                let own = self.own_values(key).await?;
                self.write(|server| associations::change(server, cluster, key, &own, settings, ids))
                    .await
            }
            Write::RemoveAssociation { key, scope } => {
                self.write(|server| associations::remove(server, cluster, key, *scope))
                    .await
            }
            Write::CreateWckey { is_default, .. } => self.add_wckeys(batch, *is_default).await,
            Write::MakeDefaultWckey { user, name } => {
                self.write(|server| wckeys::make_default(server, user, name))
                    .await
            }
            Write::RemoveWckey { name, .. } => {
                self.write(|server| wckeys::remove(server, name)).await
            }
        }
    }

    async fn write(&mut self, describe: impl Fn(&Server) -> Result<Call<()>> + Sync) -> Result<()> {
        let start = Instant::now();
        self.client.call(describe).await.map_err(|error| {
            let was_committing = error.slurm_errors().iter().any(may_be_lost_commit);
            let may_have_applied = was_committing || error.may_have_applied();
            error.with_may_have_applied(may_have_applied)
        })?;
        self.has_written = true;
        self.longest_write = self.longest_write.max(start.elapsed());
        Ok(())
    }

    async fn needs_record_first(&self) -> Result<bool> {
        Ok(accounts::needs_record_first(&*self.client.server().await?))
    }

    async fn add_account(
        &mut self,
        name: &Name,
        settings: &[Difference],
        ids: &QosIds,
    ) -> Result<()> {
        let cluster = self.cluster;
        self.write(|server| accounts::create_association(server, cluster, name, settings, ids))
            .await
    }

    async fn add_users(
        &mut self,
        batch: &[&Operation],
        settings: &[Difference],
        ids: &QosIds,
    ) -> Result<()> {
        let (mut names, mut keys, mut are_defaults) = (Vec::new(), Vec::new(), false);
        for operation in batch {
            match &operation.write {
                Write::CreateUser(name) => names.push(name),
                Write::CreateAssociation { key, is_default } => {
                    keys.push(key);
                    are_defaults = *is_default;
                }
                _ => {}
            }
        }
        if !names.is_empty() && self.needs_record_first().await? {
            self.write(|server| users::create_records(server, &names))
                .await?;
        }
        let cluster = self.cluster;
        self.write(|server| {
            associations::create_for_users(server, cluster, &keys, are_defaults, settings, ids)
        })
        .await
    }

    async fn add_wckeys(&mut self, batch: &[&Operation], are_defaults: bool) -> Result<()> {
        let keys = batch.iter().filter_map(|it| match &it.write {
            Write::CreateWckey { user, name, .. } => Some((user, name)),
            _ => None,
        });
        let (cluster, keys) = (self.cluster, Vec::from_iter(keys));
        self.write(|server| wckeys::create(server, cluster, &keys, are_defaults))
            .await
    }

    async fn edit_account(&mut self, name: &Name, edit: impl FnOnce(&mut Account)) -> Result<()> {
        let accounts = self.client.accounts().await?;
        let found = accounts
            .into_iter()
            .find(|it| it.name.eq_ignore_ascii_case(name));
        let mut account = found.ok_or_else(removed_meanwhile)?;
        edit(&mut account);
        self.write(|server| accounts::replace(server, &account))
            .await
    }

    async fn qos(&self, name: &Name) -> Result<Values> {
        let all = self.client.qos().await?;
        let found = all.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        found
            .map(QosSettings::values_of)
            .ok_or_else(removed_meanwhile)
    }

    async fn own_values(&self, key: &AssociationKey) -> Result<Values> {
        let mut filter = AssociationFilter::default()
            .cluster(self.cluster)
            .account(&*key.account);
        filter.users.extend(key.user.as_ref().map(Name::to_string));
        let omit = Omit {
            users: key.user.is_none(),
            inherited: true,
        };
        let rows = self.client.associations_without(omit, &filter).await?;
        let found = rows.iter().find(|&row| AssociationKey::from(row) == *key);
        found
            .map(AssociationSettings::values_of)
            .ok_or_else(removed_meanwhile)
    }

    async fn ids_for(&self, operation: &Operation) -> Result<QosIds> {
        let is_qos = |it: &&Difference| matches!(it.setting.field.kind, Kind::Qos | Kind::QosList);
        let values = operation
            .differences
            .iter()
            .filter(is_qos)
            .flat_map(|it| &it.to);
        let mut names: Vec<&Name> = values.flat_map(|value| value.names()).collect();
        if let Write::RemoveQos(name) = &operation.write {
            names.push(name);
        }
        if names.into_iter().any(QosIds::are_needed_for) {
            return Ok(QosIds::new(&self.client.qos().await?));
        }
        Ok(QosIds::default())
    }
}

/// slurmrestd reports a commit whose reply it lost like a refusal. Only the description tells them
/// apart, and v0.0.38 gives none.
fn may_be_lost_commit(error: &SlurmError) -> bool {
    error.description.contains("_commit")
        || error.description.is_empty() && error.number == Some(errno::UNSPECIFIED)
}

fn set_texts(account: &mut Account, differences: &[Difference]) {
    for Difference { setting, to, .. } in differences {
        let text = to.as_ref().map(ToString::to_string).unwrap_or_default();
        match setting.field {
            Field::DESCRIPTION => account.description = text,
            _ => account.organization = text,
        }
    }
}

/// Without this error, the request that changes a record would create it again.
fn removed_meanwhile() -> Error {
    Error::new(ErrorKind::NotFound, "it was removed in the meantime")
}
