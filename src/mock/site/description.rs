//! The description of a site, from which the mock's state is made.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    database::{Database, Key},
    jobs::Progress,
    settings::{Settings, read},
    state::State,
};
use crate::{
    Error, Result,
    mock::http::SigningKey,
    model::{Coordinator, Memory, PartitionFlag, Release, TimeSpan, Timestamp},
    text,
};

const LARGEST_KEY: u64 = 64 << 10;

/// The description of a site, in the `Key=value` words of slurm.conf and sacctmgr.
///
/// ```
/// # #[tokio::main] async fn main() -> slurmrest::Result<()> {
/// let mock = slurmrest::mock::Site::new("tiny")
///     .partition("main", "Default=YES MaxTime=4:00:00")
///     .partition("gpu", "AllowAccounts=vision")
///     .qos("long", "MaxWall=7-00:00:00")
///     .account("vision", "QOS=normal,long GrpTRES=cpu=64")
///     .user("ada", "Account=vision")
///     .start("24.11")
///     .await?;
/// # Ok(()) }
/// ```
///
/// Naming a record again changes it, so the [sample](Self::sample) can be adapted. Keys ignore
/// letter case, and a value with spaces goes in quotes. A mistake is reported by
/// [`start`](Self::start); for an unknown key, the error lists those that there are.
#[derive(Debug, Clone)]
#[must_use]
pub struct Site {
    pub(super) state: Result<State>,
    pub(super) release: Option<String>,
    pub(in crate::mock) service: Service,
}

/// How a site is served.
#[derive(Debug, Clone, Default)]
pub(in crate::mock) struct Service {
    pub key: Option<SigningKey>,
    /// How many requests the log holds, if not all.
    pub most_requests: Option<usize>,
    /// The folder that comes first on each job's `PATH`.
    pub commands: Option<PathBuf>,
}

impl Site {
    /// A cluster with no partitions, whose database has the QOS `normal` and the user `root`.
    pub fn new(cluster: &str) -> Self {
        let state = State {
            has_accounting: true,
            memory_per_cpu: Memory::from_mib(200),
            gres_types: vec!["gpu".into()],
            kill_wait: TimeSpan::from_secs(30),
            max_array_size: 10_001,
            database: Database::new(cluster),
            ..State::default()
        };
        Self {
            state: Ok(state),
            release: None,
            service: Service::default(),
        }
    }

    /// Settings of slurm.conf: `AccountingStorageEnforce`, `AccountingStorageTRES`, `AccountingStorageType`,
    /// `EnforcePartLimits`, `DefMemPerCPU`, `DependencyParameters`, `GresTypes`, `KillWait`,
    /// `Licenses`, `MaxArraySize` and `MinJobAge`.
    ///
    /// Unless they say otherwise, partitions' rules are enforced, and so are associations, limits
    /// and QOS if the site has a [user](Self::user). Without `MinJobAge`, the controller keeps a
    /// job until a test purges it.
    pub fn conf(self, settings: &str) -> Self {
        self.change("file", "slurm.conf", settings, State::set_conf)
    }

    /// Nodes, named by a hostlist, as in slurm.conf: `CPUs=32 RealMemory=512000 Gres=gpu:4`.
    ///
    /// By default a node has 64 CPUs and 250G. A site that names none has `node[1-4]`.
    pub fn nodes(self, names: &str, settings: &str) -> Self {
        self.change("nodes", names, settings, |state, settings| {
            state.set_nodes(names, &settings)
        })
    }

    /// A partition, as in slurm.conf: `Default=YES MaxTime=2-00:00:00 AllowAccounts=physics`.
    ///
    /// Without `Nodes` it has them all.
    pub fn partition(self, name: &str, settings: &str) -> Self {
        self.change("partition", name, settings, |state, settings| {
            state.set_partition(name, settings)
        })
    }

    /// A reservation, as in `scontrol create`: `StartTime=now+2:00:00 Duration=60 Users=root`.
    pub fn reservation(self, name: &str, settings: &str) -> Self {
        self.change("reservation", name, settings, |state, settings| {
            state.set_reservation(name, settings)
        })
    }

    /// A QOS, as in `sacctmgr add qos`: `Priority=100 MaxWall=30 Flags=DenyOnLimit`.
    pub fn qos(self, name: &str, settings: &str) -> Self {
        self.change("QOS", name, settings, |state, settings| {
            state.database.set_qos(name, settings)
        })
    }

    /// An account, as in `sacctmgr add account`: `Parent=science Fairshare=60 QOS+=long`.
    ///
    /// `Coordinators` names the users who manage it.
    pub fn account(self, name: &str, settings: &str) -> Self {
        self.change("account", name, settings, |state, settings| {
            state.set_account(name, settings)
        })
    }

    /// A user, as in `sacctmgr add user`: `Account=physics,teaching Partition=gpu MaxJobs=4`.
    ///
    /// They get an association for each account and partition named, and their first account is
    /// their default unless `DefaultAccount` says otherwise. `Groups` names their Unix groups,
    /// and `UID` their number.
    pub fn user(self, name: &str, settings: &str) -> Self {
        self.change("user", name, settings, |state, settings| {
            state.set_user(name, settings)
        })
    }

    /// Gives a user an association with each account that has been described so far. If they have no
    /// default account, they get one that the default partition admits.
    pub fn join_every_account(self, user: &str) -> Self {
        self.change("user", user, "", |state, _| {
            state.join_every_account(user);
            Ok(())
        })
    }

    /// A job of this user, which the site's rules must admit. Jobs are numbered from 1.
    ///
    /// | Keys | Meaning |
    /// |---|---|
    /// | `JobName`, `Partition`, `Account`, `QOS`, `TimeLimit`, `NumNodes`, `NumCPUs`, `Mem`, `Gres`, `Array`, `Dependency`, `Hold`, ... | What it asked for |
    /// | `JobState`, `ExitCode`, `Reason`, `Restarts` | How far it is. By default it is pending |
    /// | `RunTime`, `EndTime` | Such as `RunTime=2:00:00 EndTime=now-1-00:00:00`. The controller has forgotten a job that ended over five minutes ago |
    /// | `TotalCPU`, `MaxRSS`, `GPUUtil`, `GPUMem` | What it used. `GPUUtil` is 100 for each busy GPU |
    /// | `JobId` | A higher number than the next, or an earlier job or task to move along: `JobId=7_0 JobState=RUNNING` |
    pub fn job(self, user: &str, settings: &str) -> Self {
        self.change("job of", user, settings, |state, settings| {
            state.described_jobs.push((user.to_owned(), settings));
            Ok(())
        })
    }

    /// Lets jobs move along by themselves, for a mock that no test controls.
    ///
    /// A job that nothing holds back is pending for `step` and then runs for as long. It ends with
    /// code 0, or with N if the last command of its script is `exit N`. No script is ever run.
    pub fn advance_jobs_every(self, step: Duration) -> Self {
        self.with_state(|state| {
            (state.progress, state.keeps_time) = (Progress::Every(step), true);
            Ok(())
        })
    }

    /// Runs each job's script on this host, as the user of this process. For Unix only.
    ///
    /// Whoever has a token can then run programs, so such a mock listens only on loopback and takes
    /// no [`signing_key`](Self::signing_key).
    pub fn run_scripts(self) -> Self {
        self.with_state(|state| {
            if cfg!(not(unix)) {
                return Err(Error::unsupported("the mock runs scripts only on Unix"));
            }
            (state.progress, state.keeps_time) = (Progress::Scripts, true);
            Ok(())
        })
    }

    /// Puts a folder first on each job's `PATH`, such as one from `slurmrest link-commands`.
    pub fn commands_in(mut self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        self.service.commands = Some(std::path::absolute(folder).unwrap_or(folder.into()));
        self
    }

    /// Signs tokens with this key instead of a random one, so that they outlive a restart.
    pub fn signing_key(self, key: &str) -> Self {
        self.with_key(Ok(key.into()))
    }

    /// Like [`signing_key`](Self::signing_key), with the bytes of a file such as `jwt_hs256.key`.
    pub fn signing_key_file(self, path: impl AsRef<Path>) -> Self {
        self.with_key(text::read_bytes(path.as_ref(), "key file", LARGEST_KEY))
    }

    /// Logs only the latest `count` requests, for a mock that serves for long.
    pub fn keep_requests(mut self, count: usize) -> Self {
        self.service.most_requests = Some(count);
        self
    }

    /// Takes slurmdbd away: there are no `/slurmdb` routes, and accounts and QOS mean nothing.
    pub fn without_accounting(self) -> Self {
        self.with_state(|state| {
            state.has_accounting = false;
            Ok(())
        })
    }

    pub(in crate::mock) fn into_state(self, release: Release) -> Result<State> {
        let mut state = self.state?;
        state.started = Timestamp::now();
        state.require_named_qos()?;
        state.count_nodes()?;
        state.add_described_jobs(release)?;
        state.catch_up();
        Ok(state)
    }

    fn change(
        self,
        kind: &str,
        name: &str,
        settings: &str,
        change: impl FnOnce(&mut State, Settings) -> Result<()>,
    ) -> Self {
        self.with_state(|state| {
            let changed = if name.trim().is_empty() {
                Err(Error::invalid_input("it needs a name"))
            } else {
                Settings::parse(settings).and_then(|settings| change(state, settings))
            };
            changed.map_err(|error| error.context(format!("the mock's {kind} {name:?}")))
        })
    }

    fn with_key(mut self, key: Result<Vec<u8>>) -> Self {
        self.service.key = key.as_deref().ok().map(SigningKey::new);
        self.with_state(|_| match key?[..] {
            [] => Err(Error::invalid_input("the mock's signing key is empty")),
            _ => Ok(()),
        })
    }

    fn with_state(mut self, change: impl FnOnce(&mut State) -> Result<()>) -> Self {
        self.state = (self.state).and_then(|mut state| change(&mut state).map(|()| state));
        self
    }
}

impl State {
    pub(super) fn set_account(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        let account = self.database.account_mut(name);
        read! { settings;
            "Description" => account.description,
            "Organization" => account.organization,
        }
        if let Some(users) = settings.take::<Vec<String>>("Coordinators") {
            let named = |user| Coordinator { user, direct: true };
            account.coordinators = users.into_iter().map(named).collect();
        }
        self.database.set_row(Key::of_account(name), settings)
    }

    fn join_every_account(&mut self, user: &str) {
        let database = &mut self.database;
        let own_rows = database.rows.keys().filter(|key| key.user.is_empty());
        let accounts = Vec::from_iter(own_rows.map(|key| key.account.clone()));
        database.user_mut(user);
        for account in &accounts {
            database.row_mut(Key::new(account, user, ""));
        }
        let default = (self.partitions.iter())
            .find(|partition| partition.has_flag(PartitionFlag::Default) == Some(true));
        let is_admitted = |account: &&String| {
            let lineage = database.lineage(account);
            let is_in = |list: &[String]| {
                (list.iter()).any(|name| lineage.iter().any(|own| own.eq_ignore_ascii_case(name)))
            };
            default.is_none_or(|partition| match &partition.allow_accounts[..] {
                [] => !is_in(&partition.deny_accounts),
                allowed => is_in(allowed),
            })
        };
        let first = (accounts.iter().filter(|name| *name != "root")).find(is_admitted);
        database.set_default_account(user, None, first.map_or("root", String::as_str));
    }

    pub(super) fn set_user(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        self.user_id(name);
        if let Some(number) = settings.take("UID") {
            self.user_ids.insert(name.to_owned(), number);
        }
        read! { settings;
            "AdminLevel" => self.database.user_mut(name).admin_level,
            "Groups" => *self.groups.entry(name.to_owned()).or_default(),
        }
        let default = settings.take::<String>("DefaultAccount");
        let accounts: Vec<String> = settings.take("Account|Accounts").unwrap_or_default();
        let partitions = settings.take("Partition|Partitions");
        let partitions = partitions.unwrap_or_else(|| vec![String::new()]);
        for account in accounts.iter().chain(&default) {
            self.database.require_account(account)?;
        }
        for account in &accounts {
            for partition in &partitions {
                let key = Key::new(account, name, partition);
                self.database.set_row(key, settings.clone())?;
            }
        }
        if let Some(first) = accounts.first().or(default.as_ref()) {
            self.database
                .set_default_account(name, default.as_deref(), first);
        }
        if accounts.is_empty() {
            (settings.finish()).map_err(|error| error.context("without an Account"))?;
        }
        Ok(())
    }

    /// A QOS may be named before it is described, so this is checked last.
    fn require_named_qos(&self) -> Result<()> {
        let database = &self.database;
        let rows = database.rows.values();
        let mut names = (rows.flat_map(|row| row.qos.iter().chain(&row.default_qos)))
            .chain(database.qos.iter().flat_map(|qos| &qos.preempt))
            .chain(self.partitions.iter().flat_map(|partition| &partition.qos))
            .map(|name| name.trim_start_matches(['+', '-']));
        match names.find(|name| database.find_qos(name).is_none()) {
            Some(name) => Err(Error::invalid_input(format!(
                "the mock has no QOS {name}; add it with `qos` or QOSName"
            ))),
            None => Ok(()),
        }
    }
}
