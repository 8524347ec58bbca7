//! Reads a site file, or a slurm.conf. The first is the second with more kinds of line.

use std::{collections::HashMap, path::Path};

use super::{
    conf_lines::{self, Line},
    database::Key,
    description::Site,
    settings::Settings,
    state::State,
};
use crate::{Error, Result, mock::release::Build};

/// The version of the site file. Every later release must read every earlier version.
pub(super) const FORMAT: u32 = 1;
const DEEPEST_INCLUDE: usize = 8;

/// What holds where a slurm.conf is silent, if the mock's own default differs.
const SLURM_DEFAULTS: &str = "AccountingStorageType=accounting_storage/none \
    AccountingStorageEnforce=none EnforcePartLimits=NO DefMemPerCPU=0 MaxArraySize=1001 MinJobAge=300";

/// The keys that begin a line about one record.
const RECORDS: [&str; 8] = [
    "NodeName",
    "NodeSet",
    "DownNodes",
    "PartitionName",
    "ReservationName",
    "QOSName",
    "AccountName",
    "UserName",
];

#[derive(Default)]
struct Reader {
    release: Option<String>,
    /// From the lines `NodeName=DEFAULT` and `PartitionName=DEFAULT`, by that key.
    defaults: HashMap<&'static str, Settings>,
    node_sets: HashMap<String, String>,
    /// Applied last, since a set may name nodes that are described later.
    later: Vec<(&'static str, String, Settings, String)>,
}

impl Site {
    /// Reads a file from [`capture`](crate::mock::capture), or a slurm.conf.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) with the file and line of a mistake.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let mut reader = Reader::default();
        let mut site = Self::new("cluster");
        let state = site.state.as_mut().map_err(|error| error.clone())?;
        let is_site_file = reader.read(state, path.as_ref(), None, 0)?;
        let mut later = std::mem::take(&mut reader.later);
        later.sort_by_key(|(kind, ..)| *kind != "NodeSet");
        for (kind, name, settings, place) in later {
            (reader.set_record(state, kind, &name, settings))
                .map_err(|error| error.context(place))?;
        }
        if !is_site_file {
            if state.partitions.is_empty() {
                return Err(Error::invalid_input(format!(
                    "{} has neither a line SiteFormat={FORMAT} nor any PartitionName; give a \
                     slurm.conf, or a file from `slurmrest capture`",
                    path.as_ref().display()
                )));
            }
            state.add_what_partitions_name()?;
        }
        site.release = reader.release;
        Ok(site)
    }

    /// The release that its file names, such as `24.11.5`.
    pub fn release(&self) -> Option<String> {
        self.release.clone()
    }
}

impl Reader {
    /// Tells whether it was a site file. `within_site_file` is that of the file that includes it.
    fn read(
        &mut self,
        state: &mut State,
        path: &Path,
        within_site_file: Option<bool>,
        depth: usize,
    ) -> Result<bool> {
        if depth > DEEPEST_INCLUDE {
            return Err(Error::invalid_input("the files include each other"));
        }
        let lines = conf_lines::read(path)?;
        let begins_with = |key: &str| {
            let first_key =
                |line: &Line| line.text.split('=').next().unwrap_or("").trim().to_owned();
            (lines.iter().map(first_key)).any(|first| first.eq_ignore_ascii_case(key))
        };
        let is_slurm_conf = begins_with("SlurmctldHost") || begins_with("ControlMachine");
        let is_site_file =
            begins_with("SiteFormat") || within_site_file == Some(true) && !is_slurm_conf;
        if !is_site_file && within_site_file != Some(false) {
            state.set_conf(Settings::parse(SLURM_DEFAULTS)?)?;
        }
        let folder = path.parent().unwrap_or(path);
        for line in &lines {
            let place = format!("{}, line {}", path.display(), line.number);
            let outcome = match line.included(folder, &state.database.cluster) {
                Some(paths) => paths.and_then(|paths| {
                    paths.iter().try_for_each(|path| {
                        (self.read(state, path, Some(is_site_file), depth + 1)).map(drop)
                    })
                }),
                None => self.read_line(state, &line.text, is_site_file, &place),
            };
            outcome.map_err(|error| error.context(place))?;
        }
        Ok(is_site_file)
    }

    fn read_line(
        &mut self,
        state: &mut State,
        line: &str,
        is_strict: bool,
        place: &str,
    ) -> Result<()> {
        let mut settings = Settings::parse(line)?;
        let Some((kind, name)) = settings.take_first(&RECORDS) else {
            return self.set_conf(state, settings, is_strict);
        };
        if name.is_empty() {
            return Err(Error::invalid_input(format!("{kind} needs a name")));
        }
        let defaults = self.defaults.entry(kind).or_default();
        if name.eq_ignore_ascii_case("DEFAULT") && matches!(kind, "NodeName" | "PartitionName") {
            defaults.extend(settings);
            return Ok(());
        }
        let mut all = defaults.clone();
        all.extend(settings);
        if matches!(kind, "NodeSet" | "DownNodes" | "PartitionName") {
            self.later.push((kind, name, all, place.to_owned()));
            return Ok(());
        }
        self.set_record(state, kind, &name, all)
    }

    /// A slurm.conf has hundreds of settings that mean nothing to the mock.
    fn set_conf(
        &mut self,
        state: &mut State,
        mut settings: Settings,
        is_strict: bool,
    ) -> Result<()> {
        let format = settings.take::<u32>("SiteFormat");
        if format.is_some_and(|format| format != FORMAT) {
            return Err(Error::invalid_input(format!(
                "this slurmrest reads SiteFormat={FORMAT}; upgrade it to read this file"
            )));
        }
        if let Some(release) = settings.take::<String>("Release") {
            Build::named(&release)?;
            self.release = Some(release);
        }
        if let Some(name) = settings.take::<String>("ClusterName") {
            state.database.rename(&name);
        }
        if !is_strict {
            settings.allow_unknown();
        }
        state.set_conf(settings)
    }

    fn set_record(
        &mut self,
        state: &mut State,
        kind: &str,
        name: &str,
        mut settings: Settings,
    ) -> Result<()> {
        match kind {
            "NodeName" => state.set_nodes(name, &settings),
            "DownNodes" => {
                let mut down = Settings::parse("State=DOWN")?;
                down.extend(settings);
                state.set_nodes(name, &down)
            }
            "NodeSet" => {
                let mut parts = Vec::from_iter(settings.take::<String>("Nodes"));
                if let Some(feature) = settings.take::<String>("Feature") {
                    let nodes = state.nodes.values();
                    let having = nodes.filter(|node| node.features.contains(&feature));
                    parts.extend(having.map(|node| node.name.clone()));
                }
                self.node_sets.insert(name.to_owned(), parts.join(","));
                settings.finish()
            }
            "PartitionName" => {
                // Here, as in Slurm, a partition has only the nodes that it names.
                let is_new = state.partitions.iter().all(|old| old.name != name);
                let nodes = settings.take::<String>("Nodes");
                if let Some(nodes) = nodes.or(is_new.then(String::new)) {
                    let parts = nodes.split(',');
                    let parts =
                        parts.map(|part| self.node_sets.get(part).map_or(part, String::as_str));
                    settings.push("Nodes", Vec::from_iter(parts).join(","));
                }
                state.set_partition(name, settings)
            }
            "ReservationName" => state.set_reservation(name, settings),
            "QOSName" => state.database.set_qos(name, settings),
            "AccountName" => state.set_account(name, settings),
            _ => state.set_user(name, settings),
        }
    }
}

impl State {
    /// A slurm.conf comes without its database, so the accounts and QOS that it names are made up.
    fn add_what_partitions_name(&mut self) -> Result<()> {
        let database = &mut self.database;
        for partition in &self.partitions {
            let listed = partition.allow_qos.iter().chain(&partition.deny_qos);
            for name in listed.chain(&partition.qos) {
                database.qos_mut(name);
            }
            for name in (partition.allow_accounts.iter()).chain(&partition.deny_accounts) {
                database.account_mut(name);
                database.row_mut(Key::of_account(name));
            }
            for name in &partition.allow_qos {
                let mut settings = Settings::default();
                settings.push("QOS", format!("+{name}"));
                database.set_row(Key::of_account("root"), settings)?;
            }
        }
        Ok(())
    }
}
