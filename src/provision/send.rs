//! Turns steps into requests.

use std::collections::BTreeMap;

use super::Step;
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::writes::{QosIds, Write, accounts, associations, qos, users},
    model::{
        Account, AssociationFilter, AssociationKey, AssociationSettings, Coordinator, Difference,
        Field, Kind, Name, QosSettings, Values,
    },
};

/// How many records one request adds. Each costs slurmdbd more on a larger site, under a lock, and
/// the request has a deadline.
const LARGEST_BATCH: usize = 50;

/// Groups the steps that can share a request, by their index.
pub(super) fn batches(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut batches: Vec<Vec<usize>> = Vec::new();
    // The batches that later steps may still join. Any other step closes them.
    let mut open = BTreeMap::new();
    // A new user's record comes with the association in the next step.
    let mut carried = None;
    let mut first_batch_of = BTreeMap::new();
    for (index, step) in steps.iter().enumerate() {
        let (likeness, user) = match &step.write {
            Write::CreateUser(_) => {
                carried = Some(index);
                continue;
            }
            Write::CreateAssociation { key, is_default } if key.user.is_some() => {
                let (account, partition) = (&key.account, &key.partition);
                let likeness = format!("{:?}", (account, partition, is_default, &step.differences));
                (likeness, &key.user)
            }
            Write::RemoveAssociation {
                key,
                is_last_of_user: true,
            } => (
                format!("{:?}", key.user.as_ref().map(Name::lower_case)),
                &None,
            ),
            _ => {
                open.clear();
                batches.push(vec![index]);
                continue;
            }
        };
        // A user's first association must not be overtaken by the others.
        let earliest = first_batch_of.get(user).copied().unwrap_or(0);
        let has_room = |&at: &usize| user.is_none() || batches[at].len() < LARGEST_BATCH;
        let joined = open
            .get(&likeness)
            .copied()
            .filter(|at| *at >= earliest && has_room(at));
        let at = joined.unwrap_or_else(|| {
            batches.push(Vec::new());
            batches.len() - 1
        });
        batches[at].extend(carried.take().into_iter().chain([index]));
        open.insert(likeness, at);
        first_batch_of.entry(user).or_insert(at);
    }
    batches
}

/// Sends batches to one cluster. What a request has to restate is read just before it.
pub(super) struct Sender<'a> {
    client: Client,
    cluster: &'a str,
}

impl<'a> Sender<'a> {
    pub fn new(client: &Client, cluster: &'a str) -> Self {
        Self {
            client: client.uncached(),
            cluster,
        }
    }

    pub async fn send(&self, batch: &[&Step]) -> Result<()> {
        let Some(step) = batch.last() else {
            return Ok(());
        };
        let Self { client, cluster } = self;
        let (settings, ids) = (&step.differences[..], &self.ids_for(step).await?);
        match &step.write {
            Write::CreateQos(name) => {
                client
                    .call(|api| qos::create(api, name, settings, ids))
                    .await
            }
            Write::ChangeQos(name) => {
                let current = self.qos(name).await?;
                (client.call(|api| qos::change(api, name, &current, settings, ids))).await
            }
            Write::RemoveQos(name) => client.call(|api| qos::remove(api, name, ids)).await,
            Write::CreateAccount(name) => {
                if accounts::needs_record_first(&*client.api().await?) {
                    (client.call(|api| accounts::create_record(api, name, settings))).await?;
                }
                self.add_account(name, settings, ids).await
            }
            Write::ChangeAccount(name) => self.edit_account(name, |it| retitle(it, settings)).await,
            Write::RemoveAccount(name) => client.call(|api| accounts::remove(api, name)).await,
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
            Write::ChangeUser(name) => client.call(|api| users::change(api, name, settings)).await,
            Write::RemoveUser(name) => client.call(|api| users::remove(api, name)).await,
            Write::MakeDefault(key) => {
                let own = self.own_values(key).await?;
                (client.call(|api| associations::make_default(api, cluster, key, &own))).await
            }
            Write::ChangeAssociation(key) => {
                let own = self.own_values(key).await?;
                (client.call(|api| associations::change(api, cluster, key, &own, settings, ids)))
                    .await
            }
            Write::RemoveAssociation {
                key,
                is_last_of_user,
            } => match &key.user {
                Some(user) if *is_last_of_user => {
                    (client.call(|api| associations::remove_all_of(api, cluster, user))).await
                }
                _ => {
                    client
                        .call(|api| associations::remove(api, cluster, key))
                        .await
                }
            },
        }
    }

    async fn add_account(&self, name: &Name, settings: &[Difference], ids: &QosIds) -> Result<()> {
        let Self { client, cluster } = self;
        (client.call(|api| accounts::create_association(api, cluster, name, settings, ids))).await
    }

    async fn add_users(
        &self,
        batch: &[&Step],
        settings: &[Difference],
        ids: &QosIds,
    ) -> Result<()> {
        let Self { client, cluster } = self;
        let (mut names, mut keys, mut are_defaults) = (Vec::new(), Vec::new(), false);
        for step in batch {
            match &step.write {
                Write::CreateUser(name) => names.push(name),
                Write::CreateAssociation { key, is_default } => {
                    keys.push(key);
                    are_defaults = *is_default;
                }
                _ => {}
            }
        }
        if !names.is_empty() && accounts::needs_record_first(&*client.api().await?) {
            client
                .call(|api| users::create_records(api, &names))
                .await?;
        }
        client
            .call(|api| {
                associations::create_for_users(api, cluster, &keys, are_defaults, settings, ids)
            })
            .await
    }

    async fn edit_account(&self, name: &Name, edit: impl FnOnce(&mut Account)) -> Result<()> {
        let accounts = self.client.accounts().await?;
        let found = accounts
            .into_iter()
            .find(|it| it.name.eq_ignore_ascii_case(name));
        let mut account = found.ok_or_else(vanished)?;
        edit(&mut account);
        self.client
            .call(|api| accounts::replace(api, &account))
            .await
    }

    async fn qos(&self, name: &Name) -> Result<Values> {
        let all = self.client.qos().await?;
        let found = all.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        found.map(QosSettings::values_of).ok_or_else(vanished)
    }

    async fn own_values(&self, key: &AssociationKey) -> Result<Values> {
        let mut filter = AssociationFilter::default()
            .cluster(self.cluster)
            .account(&*key.account);
        filter.user = key.user.as_ref().map(Name::to_string);
        let rows = self
            .client
            .call(|api| associations::list_own(api, &filter))
            .await?;
        let found = rows.iter().find(|&row| AssociationKey::from(row) == *key);
        found
            .map(AssociationSettings::values_of)
            .ok_or_else(vanished)
    }

    async fn ids_for(&self, step: &Step) -> Result<QosIds> {
        let is_qos = |it: &&Difference| matches!(it.slot.field.kind, Kind::Qos | Kind::QosList);
        let values = step.differences.iter().filter(is_qos).flat_map(|it| &it.to);
        let mut names: Vec<&Name> = values.flat_map(|value| value.names()).collect();
        if let Write::RemoveQos(name) = &step.write {
            names.push(name);
        }
        match names.into_iter().any(QosIds::are_needed_for) {
            true => Ok(QosIds::new(&self.client.qos().await?)),
            false => Ok(QosIds::default()),
        }
    }
}

fn retitle(account: &mut Account, differences: &[Difference]) {
    for Difference { slot, to, .. } in differences {
        let text = to.as_ref().map(ToString::to_string).unwrap_or_default();
        match slot.field {
            Field::DESCRIPTION => account.description = text,
            _ => account.organization = text,
        }
    }
}

/// The request that changes a record would create it anew.
fn vanished() -> Error {
    Error::new(ErrorKind::NotFound, "it is not in the database")
}
