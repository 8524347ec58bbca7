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
        Field, Kind, Name, QosSettings, Value, Values,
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
                let shared = (&key.account, &key.partition, is_default);
                (format!("{shared:?} {:?}", operation.differences), &key.user)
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
        let joined = open.get(&group).copied();
        let joined = joined.filter(|at| *at >= earliest && has_room(at));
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
        let current = &self.current_values(&operation.write).await?;
        let account = &self.edited_account(operation).await?;
        let new = &Additions::of(batch);
        if let Write::CreateAccount(name) = &operation.write
            && self.needs_record_first().await?
        {
            self.write(|server| accounts::create_record(server, name, settings))
                .await?;
        } else if !new.users.is_empty() && self.needs_record_first().await? {
            self.write(|server| users::create_records(server, &new.users))
                .await?;
        }
        self.write(|server| match &operation.write {
            Write::CreateQos(name) => qos::create(server, name, settings, ids),
            Write::ChangeQos(name) => qos::change(server, name, current, settings, ids),
            Write::RemoveQos(name) => qos::remove(server, name, ids),
            Write::CreateAccount(name) => {
                accounts::create_association(server, cluster, name, settings, ids)
            }
            Write::ChangeAccount(_)
            | Write::AddCoordinator { .. }
            | Write::RemoveCoordinator { .. } => accounts::replace(server, account),
            Write::RemoveAccount(name) => accounts::remove(server, name),
            Write::CreateAssociation { key, .. } if key.user.is_none() => {
                accounts::create_association(server, cluster, &key.account, settings, ids)
            }
            Write::CreateAssociation { .. } | Write::CreateUser(_) => {
                let (keys, are_defaults) = (&new.associations, new.are_defaults);
                associations::create_for_users(server, cluster, keys, are_defaults, settings, ids)
            }
            Write::ChangeUser(name) => users::change(server, name, settings),
            Write::RemoveUser(name) => users::remove(server, name),
            Write::MakeDefault(key) => associations::make_default(server, cluster, key, current),
            Write::ChangeAssociation(key) => {
                associations::change(server, cluster, key, current, settings, ids)
            }
            Write::RemoveAssociation { key, scope } => {
                associations::remove(server, cluster, key, *scope)
            }
            Write::CreateWckey { is_default, .. } => {
                wckeys::create(server, cluster, &new.wckeys, *is_default)
            }
            Write::MakeDefaultWckey { user, name } => wckeys::make_default(server, user, name),
            Write::RemoveWckey { name, .. } => wckeys::remove(server, name),
        })
        .await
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

    /// The settings that a write must restate. Most restate none.
    async fn current_values(&self, write: &Write) -> Result<Values> {
        let values = match write {
            Write::ChangeQos(name) => {
                let all = self.client.qos().await?;
                let found = all.iter().find(|qos| qos.name.eq_ignore_ascii_case(name));
                found.map(QosSettings::values_of)
            }
            Write::ChangeAssociation(key) | Write::MakeDefault(key) => self.own_values(key).await?,
            _ => Some(Values::default()),
        };
        values.ok_or_else(removed_meanwhile)
    }

    /// The whole record as an operation leaves it, if the operation edits an account.
    async fn edited_account(&self, operation: &Operation) -> Result<Account> {
        let (Write::ChangeAccount(name)
        | Write::AddCoordinator { account: name, .. }
        | Write::RemoveCoordinator { account: name, .. }) = &operation.write
        else {
            return Ok(Account::default());
        };
        let mut all = self.client.accounts().await?.into_iter();
        let found = all.find(|account| account.name.eq_ignore_ascii_case(name));
        let mut account = found.ok_or_else(removed_meanwhile)?;
        let coordinators = &mut account.coordinators;
        match &operation.write {
            Write::AddCoordinator { user, .. } => coordinators.push(Coordinator {
                user: user.to_string(),
                direct: true,
            }),
            Write::RemoveCoordinator { user, .. } => {
                coordinators.retain(|other| !other.user.eq_ignore_ascii_case(user));
            }
            _ => set_texts(&mut account, &operation.differences),
        }
        Ok(account)
    }

    async fn own_values(&self, key: &AssociationKey) -> Result<Option<Values>> {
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
        Ok(found.map(AssociationSettings::values_of))
    }

    async fn ids_for(&self, operation: &Operation) -> Result<QosIds> {
        let mut names = Vec::new();
        for Difference { setting, to, .. } in &operation.differences {
            if matches!(setting.field.kind, Kind::Qos | Kind::QosList) {
                names.extend(to.iter().flat_map(Value::names));
            }
        }
        if let Write::RemoveQos(name) = &operation.write {
            names.push(name);
        }
        if names.into_iter().any(QosIds::are_needed_for) {
            return Ok(QosIds::new(&self.client.qos().await?));
        }
        Ok(QosIds::default())
    }
}

/// The records that a batch adds.
#[derive(Default)]
struct Additions<'a> {
    users: Vec<&'a Name>,
    associations: Vec<&'a AssociationKey>,
    /// Whether the associations become their users' defaults.
    are_defaults: bool,
    /// Each user with the name of a wckey.
    wckeys: Vec<(&'a Name, &'a Name)>,
}

impl<'a> Additions<'a> {
    fn of(batch: &[&'a Operation]) -> Self {
        let mut new = Self::default();
        for operation in batch {
            match &operation.write {
                Write::CreateUser(name) => new.users.push(name),
                Write::CreateAssociation { key, is_default } => {
                    new.associations.push(key);
                    new.are_defaults = *is_default;
                }
                Write::CreateWckey { user, name, .. } => new.wckeys.push((user, name)),
                _ => {}
            }
        }
        new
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
