//! Writes a real site's description as a site file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use serde::Serialize;

use super::{conf_lines::quoted, controller::PARTITION_FLAGS, file::FORMAT, limits};
use crate::{
    Client, ErrorKind, Result,
    model::{
        Account, AdminLevel, Association, ControllerSettings, Enforcement, Fairshare, Hostlist,
        License, MemoryPer, Node, Partition, PartitionState, PreemptMode, Qos, QosFlag, Release,
        User,
    },
    redact,
};

/// How people appear in a captured site.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum People {
    /// Under their own names.
    Named,
    /// As `user1`, `user2` and so on. So does any account, QOS, partition or group of the same name,
    /// and descriptions are left out.
    Numbered,
}

/// A real site, as [`capture`] found it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Captured {
    /// The text of a file for [`Site::from_file`](super::Site::from_file).
    pub text: String,
    /// What slurmrestd did not reveal, with what to do about it. The file has these as comments.
    pub gaps: Vec<String>,
}

/// Reads a site's release, settings, nodes, partitions, QOS, accounts, users and limits. It reads no
/// job.
///
/// # Errors
///
/// It fails if a daemon is unavailable or refuses the token. What the token may not see is a gap.
pub async fn capture(client: &Client, people: People) -> Result<Captured> {
    Ok(Box::pin(Facts::read(client)).await?.write(people))
}

struct Facts {
    release: Release,
    cluster: Option<String>,
    settings: Option<ControllerSettings>,
    nodes: Option<Vec<Node>>,
    partitions: Option<Vec<Partition>>,
    licenses: Vec<License>,
    /// `None` without accounting.
    qos: Option<Vec<Qos>>,
    associations: Vec<Association>,
    accounts: Vec<Account>,
    users: Vec<User>,
}

#[derive(Default)]
struct Writer {
    text: String,
    gaps: Vec<String>,
    /// What stands for each person's name, if those are replaced.
    aliases: Option<BTreeMap<String, String>>,
}

/// `None` for what the release lacks, or the token may not see.
fn if_shown<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Permission) => {
            Ok(None)
        }
        answer => answer.map(Some),
    }
}

impl Facts {
    async fn read(client: &Client) -> Result<Self> {
        Ok(Self {
            nodes: if_shown(client.nodes().await)?,
            partitions: if_shown(client.partitions().await)?,
            licenses: if_shown(client.licenses().await)?.unwrap_or_default(),
            settings: if_shown(client.controller_settings().await)?,
            qos: if_shown(client.qos().await)?,
            associations: if_shown(client.associations().await)?.unwrap_or_default(),
            accounts: if_shown(client.accounts().await)?.unwrap_or_default(),
            users: if_shown(client.users().await)?.unwrap_or_default(),
            cluster: if_shown(client.cluster_name().await)?,
            release: client.server().await?.release,
        })
    }

    fn write(&self, people: People) -> Captured {
        let mut out = Writer::default();
        if people == People::Numbered {
            let coordinators = self
                .accounts
                .iter()
                .flat_map(|account| &account.coordinators);
            let names = (self.members().into_iter())
                .chain(self.users.iter().map(|user| user.name.as_str()))
                .chain(coordinators.map(|coordinator| coordinator.user.as_str()));
            let names = BTreeSet::from_iter(names.map(str::to_lowercase));
            let names = names.into_iter().filter(|name| !super::is_superuser(name));
            let aliases = (1..).map(|number| format!("user{number}"));
            out.aliases = Some(names.zip(aliases).collect());
        }
        out.text += "# A site for `slurmrest mock --site`. Edit it as you would slurm.conf.";
        self.write_settings(&mut out);
        self.write_nodes(&mut out);
        self.write_partitions(&mut out);
        self.write_qos(&mut out);
        self.write_associations(&mut out);
        self.write_people(&mut out);
        Captured {
            text: format!("{}\n", redact(&out.text)),
            gaps: out.gaps,
        }
    }

    fn members(&self) -> BTreeSet<&str> {
        let rows = self.associations.iter();
        rows.filter_map(|row| row.user.as_deref()).collect()
    }

    /// Those of the names that the database has a QOS for.
    fn known_qos<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
        let all = || self.qos.iter().flatten();
        let is_known = |name: &&String| all().any(|qos| qos.name.eq_ignore_ascii_case(name));
        names.into_iter().filter(is_known).collect()
    }

    fn write_settings(&self, out: &mut Writer) {
        out.line("SiteFormat", FORMAT);
        out.line("Release", self.release);
        out.line("ClusterName", self.cluster.as_deref().unwrap_or("cluster"));
        if self.qos.is_none() {
            out.line("AccountingStorageType", "accounting_storage/none");
        }
        let told = self.settings.as_ref().map(|settings| settings.enforcement);
        if told.is_none() {
            out.gap(
                "This release does not tell what it enforces, so everything is assumed. Correct \
                 the next two settings, or end this file with `Include /etc/slurm/slurm.conf`.",
            );
        }
        let enforcement = told.unwrap_or(Enforcement::STRICT);
        let in_database = Enforcement {
            partitions: false,
            ..enforcement
        };
        out.line("AccountingStorageEnforce", in_database);
        let part_limits = if enforcement.partitions { "ALL" } else { "NO" };
        out.line("EnforcePartLimits", part_limits);
        out.line("DefMemPerCPU", 0);
        out.line("MinJobAge", 300);
        let licenses =
            (self.licenses.iter()).map(|license| format!("{}:{}", license.name, license.total));
        if !self.licenses.is_empty() {
            out.line("Licenses", Vec::from_iter(licenses).join(","));
        }
        if (self.settings.iter()).any(|settings| !settings.job_submit_plugins.is_empty()) {
            out.gap("The site has job_submit plugins, whose rules the mock does not know.");
        }
    }

    fn write_nodes(&self, out: &mut Writer) {
        out.text += "\n";
        if self.nodes.is_none() || self.partitions.is_none() {
            out.gap("This token may not see the nodes or partitions. Use an operator's.");
        }
        let mut alike = BTreeMap::<String, Vec<&str>>::new();
        for node in self.nodes.iter().flatten() {
            let mut settings = Writer::default();
            settings.set("CPUs", node.cpus);
            if node.sockets != node.cpus {
                settings.set("Sockets", node.sockets);
                settings.set("CoresPerSocket", node.cores_per_socket);
                settings.set("ThreadsPerCore", node.threads_per_core);
            }
            settings.set("RealMemory", node.memory.mib());
            settings.set("Gres", &node.gres_configured);
            settings.set_list("Features", &node.features);
            settings.set_unless("Weight", node.weight, 1);
            alike.entry(settings.text).or_default().push(&node.name);
        }
        let hostlist =
            |(settings, names): (String, Vec<&str>)| (Hostlist::compress(&names), settings);
        for (names, settings) in BTreeMap::from_iter(alike.into_iter().map(hostlist)) {
            out.line("NodeName", names);
            out.text += &settings;
        }
    }

    fn write_partitions(&self, out: &mut Writer) {
        out.text += "\n";
        let partitions = || self.partitions.iter().flatten();
        if partitions().any(|partition| partition.flags.is_none()) {
            out.gap(
                "This release does not tell which partition is the default, hidden or only for \
                 root. Add Default=YES and the like, or end this file with \
                 `Include /etc/slurm/slurm.conf`.",
            );
        }
        let known = BTreeSet::from_iter(self.nodes.iter().flatten().map(|node| &node.name));
        for partition in partitions() {
            out.line("PartitionName", out.alias(&partition.name));
            let hosts = partition.nodes.parse().ok();
            let hosts = hosts.iter().flat_map(Hostlist::iter);
            let hosts = Vec::from_iter(hosts.filter(|name| known.contains(name)));
            out.set("Nodes", Hostlist::compress(&hosts));
            for (key, flag) in PARTITION_FLAGS {
                if partition.has_flag(flag) == Some(true) {
                    out.set(key, "YES");
                }
            }
            let state = partition.state.as_ref();
            out.set_some("State", state.filter(|state| **state != PartitionState::Up));
            out.set_names("AllowAccounts", &partition.allow_accounts);
            out.set_names("DenyAccounts", &partition.deny_accounts);
            out.set_names("AllowQos", &partition.allow_qos);
            out.set_names("DenyQos", &partition.deny_qos);
            out.set_names("AllowGroups", &partition.allow_groups);
            out.set_names("Alternate", &partition.alternate);
            out.set_names("QOS", self.known_qos(&partition.qos));
            out.set_some("AllocNodes", partition.alloc_nodes.as_ref());
            out.set_some("MaxTime", partition.max_time.value());
            out.set_some("DefaultTime", partition.default_time);
            out.set_unless("MinNodes", partition.min_nodes, 0);
            out.set_some("MaxNodes", partition.max_nodes.value());
            out.set_some("MaxCPUsPerNode", partition.max_cpus_per_node.value());
            for (key, memory) in [
                ("Def", partition.default_memory),
                ("Max", partition.max_memory),
            ] {
                match memory {
                    Some(MemoryPer::Cpu(each)) => out.set(&format!("{key}MemPerCPU"), each.mib()),
                    Some(MemoryPer::Node(each)) => out.set(&format!("{key}MemPerNode"), each.mib()),
                    None => {}
                }
            }
            out.set_unless("GraceTime", partition.grace_time.as_secs(), 0);
            out.set_unless("PriorityTier", partition.priority_tier, 1);
            out.set_unless("PriorityJobFactor", partition.priority_job_factor, 1);
            out.set_some("TRESBillingWeights", partition.billing_weights.as_ref());
        }
    }

    fn write_qos(&self, out: &mut Writer) {
        out.text += "\n";
        for qos in self.qos.iter().flatten() {
            out.line("QOSName", out.alias(&qos.name));
            let description = qos.description.as_deref().unwrap_or("");
            out.describe("Description", description, &qos.name);
            out.set_unless("Priority", qos.priority.unwrap_or(0), 0);
            let is_known = |flag: &&QosFlag| !matches!(flag, QosFlag::Other(_));
            out.set_list("Flags", qos.flags.iter().filter(is_known));
            out.set_names("Preempt", self.known_qos(&qos.preempt));
            let is_known = |mode: &&PreemptMode| !matches!(mode, PreemptMode::Other(_));
            out.set_list("PreemptMode", qos.preempt_mode.iter().filter(is_known));
            out.set_some("PreemptExemptTime", qos.preempt_exempt_time);
            out.set_unless("GraceTime", qos.grace_time.as_secs(), 0);
            out.set_unless("UsageFactor", qos.usage_factor.unwrap_or(1.0), 1.0);
            out.set_some("UsageThreshold", qos.usage_threshold);
            out.set_some("LimitFactor", qos.limit_factor);
            out.set_some("MinPrioThreshold", qos.limits.min_priority_threshold);
            for (names, _, limit) in limits::of_qos(&mut qos.limits.clone(), true) {
                out.set_limit(names, limit);
            }
        }
    }

    /// Each account comes before what is below it.
    fn write_associations(&self, out: &mut Writer) {
        if self.qos.is_some() && !self.members().contains("root") {
            out.gap("This token sees only some accounts and users. Use an operator's.");
        }
        let (mut own_rows, mut members) = (BTreeMap::new(), BTreeMap::<&str, Vec<_>>::new());
        for row in &self.associations {
            let of_account = members.entry(&row.account).or_default();
            match row.user {
                Some(_) => of_account.push(row),
                None => _ = own_rows.insert(row.account.as_str(), row),
            }
        }
        let parent_of = |name: &str| {
            own_rows
                .get(own_rows.get(name)?.parent.as_deref()?)
                .copied()
        };
        let mut names = Vec::from_iter(members.keys().copied());
        names.sort_by_cached_key(|&name| {
            let above = std::iter::successors(parent_of(name), |row| parent_of(&row.account));
            let mut path = vec![name];
            path.extend(above.take(own_rows.len()).map(|row| row.account.as_str()));
            path.reverse();
            path
        });
        let records = self
            .accounts
            .iter()
            .map(|account| (account.name.as_str(), account));
        let records = BTreeMap::from_iter(records);
        for name in names {
            let (own, parent) = (own_rows.get(name).copied(), parent_of(name));
            out.text += "\n";
            out.line("AccountName", out.alias(name));
            let parent_name = parent.map(|row| &row.account);
            out.set_names("Parent", parent_name.filter(|name| *name != "root"));
            if let Some(record) = records.get(name) {
                out.describe("Description", &record.description, name);
                out.describe("Organization", &record.organization, name);
                let named = record
                    .coordinators
                    .iter()
                    .filter(|coordinator| coordinator.direct);
                out.set_names("Coordinators", named.map(|coordinator| &coordinator.user));
            }
            if let Some(row) = own {
                self.write_row(out, row, parent);
            }
            for row in &members[name] {
                let user = row.user.as_deref().unwrap_or_default();
                out.line("UserName", out.alias(user));
                out.set_names("Account", [&row.account]);
                out.set_names("Partition", &row.partition);
                out.set_names("DefaultAccount", row.is_default.then_some(&row.account));
                self.write_row(out, row, own);
            }
        }
    }

    /// Leaves out what the row inherits.
    fn write_row(&self, out: &mut Writer, row: &Association, above: Option<&Association>) {
        let mut above = above.cloned().unwrap_or_default();
        if row.qos.is_empty() {
            out.set_names("QOS-", &above.qos);
        } else if BTreeSet::from_iter(&row.qos) != BTreeSet::from_iter(&above.qos) {
            out.set_names("QOS", self.known_qos(&row.qos));
        }
        if row.default_qos != above.default_qos {
            out.set_names("DefaultQOS", self.known_qos(&row.default_qos));
        }
        out.set_unless("Fairshare", row.fairshare, Fairshare::default());
        if row.priority != above.priority {
            out.set_some("Priority", row.priority);
        }
        out.set_some("MinPrioThreshold", row.limits.min_priority_threshold);
        let mut own = row.limits.clone();
        let inherited = limits::of_association(&mut above.limits);
        for ((names, _, limit), (.., inherited)) in
            limits::of_association(&mut own).into_iter().zip(inherited)
        {
            if names.starts_with("Grp") || limit.to_string() != inherited.to_string() {
                out.set_limit(names, limit);
            }
        }
    }

    fn write_people(&self, out: &mut Writer) {
        out.text += "\n";
        let partitions = self.partitions.iter().flatten();
        let wanted = BTreeSet::from_iter(partitions.flat_map(|partition| &partition.allow_groups));
        let levels = self
            .users
            .iter()
            .map(|user| (user.name.as_str(), &user.admin_level));
        let levels = BTreeMap::from_iter(levels);
        let mut strangers = 0;
        for name in self.members().into_iter().filter(|name| *name != "root") {
            let level = levels
                .get(name)
                .filter(|level| ***level != AdminLevel::None);
            let groups = if wanted.is_empty() {
                Some(Vec::new())
            } else {
                unix_groups(name)
            };
            strangers += usize::from(groups.is_none());
            let mut groups = groups.unwrap_or_default();
            groups.retain(|group| wanted.contains(group));
            if level.is_some() || !groups.is_empty() {
                out.line("UserName", out.alias(name));
                out.set_some("AdminLevel", level);
                out.set_names("Groups", &groups);
            }
        }
        if strangers > 0 {
            out.gap(&format!(
                "AllowGroups needs Unix groups, and this host does not know {strangers} of the \
                 users. Capture on a login node, or add lines like `UserName=ada Groups=staff`."
            ));
        }
    }
}

/// No API version reveals them, so they are those of this host.
#[cfg(unix)]
fn unix_groups(user: &str) -> Option<Vec<String>> {
    let groups = uzers::get_user_by_name(user)?.groups()?;
    let names = groups.iter().map(|group| group.name().to_string_lossy());
    Some(names.map(String::from).collect())
}

#[cfg(not(unix))]
fn unix_groups(_: &str) -> Option<Vec<String>> {
    None
}

impl Writer {
    fn line(&mut self, key: &str, value: impl Display) {
        self.text += &format!("\n{key}={}", quoted(&value.to_string()));
    }

    fn gap(&mut self, gap: &str) {
        self.text += &format!("\n# {gap}");
        self.gaps.push(gap.to_owned());
    }

    /// Adds a setting to the line, unless its value is empty.
    fn set(&mut self, key: &str, value: impl Display) {
        let value = value.to_string();
        if !value.is_empty() {
            self.text += &format!(" {key}={}", quoted(&value));
        }
    }

    fn set_some(&mut self, key: &str, value: Option<impl Display>) {
        value.into_iter().for_each(|value| self.set(key, value));
    }

    fn set_unless<T: Display + PartialEq>(&mut self, key: &str, value: T, default: T) {
        if value != default {
            self.set(key, value);
        }
    }

    fn set_list(&mut self, key: &str, items: impl IntoIterator<Item: Display>) {
        let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
        self.set(key, items.join(","));
    }

    fn set_names<'a>(&mut self, key: &str, names: impl IntoIterator<Item = &'a String>) {
        let names = Vec::from_iter(names.into_iter().map(|name| self.alias(name)));
        self.set(key, names.join(","));
    }

    fn set_limit(&mut self, names: &str, limit: &dyn limits::Field) {
        let value = Some(limit.to_string()).filter(|value| value != "UNLIMITED");
        self.set_some(names.split('|').next().unwrap_or(names), value);
    }

    /// Free text may name people.
    fn describe(&mut self, key: &str, text: &str, default: &str) {
        if self.aliases.is_none() && text != default {
            self.set(key, text);
        }
    }

    fn alias(&self, name: &str) -> String {
        let alias = (self.aliases.as_ref()).and_then(|aliases| aliases.get(&name.to_lowercase()));
        alias.map_or(name, String::as_str).to_owned()
    }
}
