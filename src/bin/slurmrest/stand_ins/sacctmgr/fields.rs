//! What sacctmgr can print. All kinds of record share the fields, and one that a record lacks is empty.

use slurmrest::model::{
    Account, Association, Cluster, Fairshare, Hostlist, Limit, Qos, TimeSpan, TrackedResource,
    Tres, User, Wckey,
};

use super::order;
use crate::stand_ins::{
    format::{self, Cell, Field, commas},
    report, site,
};

/// The records that one line is about.
#[derive(Default, Clone, Copy)]
pub struct Row<'a> {
    pub association: Option<&'a Association>,
    pub account: Option<&'a Account>,
    pub user: Option<&'a User>,
    pub qos: Option<&'a Qos>,
    pub cluster: Option<&'a Cluster>,
    pub resource: Option<&'a TrackedResource>,
    pub wckey: Option<&'a Wckey>,
    /// The user's, on the association's cluster.
    pub default_account: Option<&'a str>,
    /// How far a tree indents the account.
    pub depth: usize,
}

impl<'a> Row<'a> {
    pub fn of_association(association: &'a Association) -> Self {
        Self {
            association: Some(association),
            ..Self::default()
        }
    }
}

pub type Value = fn(&Row) -> Option<Cell>;

/// A field with the fewest letters that its name may be shortened to, and its width.
const fn field(
    name: &'static str,
    shortest: usize,
    heading: &'static str,
    width: i32,
    value: Value,
) -> Field<Value> {
    let field = Field::new(name, heading, value);
    field.shortest(shortest).width(width)
}

/// A limit, by its name in an association and in a QOS, or in a QOS alone. `[cpu]` takes one
/// resource of it.
macro_rules! limit {
    ($name:ident $([$resource:ident])?) => {
        limit!($name, $name $([$resource])?)
    };
    (qos.$name:ident $([$resource:ident])?) => {
        |row| row.qos?.limits.$name.cell(&[$(stringify!($resource))?])
    };
    ($of_association:ident, $of_qos:ident $([$resource:ident])?) => {
        |row| match row.qos {
            Some(qos) => qos.limits.$of_qos.cell(&[$(stringify!($resource))?]),
            None => row.association?.limits.$of_association.cell(&[$(stringify!($resource))?]),
        }
    };
}

/// Of the fields that a shortened name fits, the first is meant.
#[rustfmt::skip]
pub static FIELDS: &[Field<Value>] = &[
    field("Account", 3, "Account", 10, account).aliases(&["Acct"]),
    field("AdminLevel", 2, "Admin", 9, |row| Some(row.user?.admin_level.as_str().into())),
    field("ClusterNodes", 8, "Cluster Nodes", 20, |row| Some((&row.cluster?.nodes).into())),
    field("Clusters", 2, "Cluster", 10, cluster),
    field("Coordinators", 3, "Coord Accounts", 20, coordinators),
    field("Comment", 3, "Comment", 20, |row| Some(row.association?.comment.as_ref().into())).since(23, 2),
    field("ControlHost", 8, "ControlHost", 15, |row| Some(row.cluster?.controller_host.as_ref().into())),
    field("ControlPort", 8, "ControlPort", 12, |row| Some(row.cluster?.controller_port.unwrap_or(0).into())),
    field("DefaultAccount", 8, "Def Acct", 10, |row| Some(row.default_account.into())),
    field("DefaultQOS", 8, "Def QOS", 9, |row| Some(row.association?.default_qos.as_ref().into())),
    field("DefaultWCKey", 8, "Def WCKey", 10, |row| row.user.and_then(|_| left_empty("DefaultWCKey"))),
    field("Description", 3, "Descr", 20, description),
    field("Flags", 2, "Flags", 20, flags),
    field("GraceTime", 3, "GraceTime", 10, |row| Some(time(row.qos?.grace_time))),
    field("GrpCPUs", 6, "GrpCPUs", 8, limit!(grp_tres[cpu])),
    field("GrpCPUMins", 7, "GrpCPUMins", 11, limit!(grp_tres_mins[cpu])),
    field("GrpCPURunMins", 7, "GrpCPURunMins", 13, limit!(grp_tres_run_mins[cpu])),
    field("GrpTRES", 7, "GrpTRES", 13, limit!(grp_tres)),
    field("GrpTRESMins", 7, "GrpTRESMins", 13, limit!(grp_tres_mins)),
    field("GrpTRESRunMins", 7, "GrpTRESRunMins", 13, limit!(grp_tres_run_mins)),
    field("GrpJobs", 4, "GrpJobs", 7, limit!(grp_jobs)),
    field("GrpJobsAccrue", 8, "GrpJobsAccrue", 13, limit!(grp_jobs_accrue)),
    field("GrpMemory", 4, "GrpMem", 7, limit!(grp_tres[mem])),
    field("GrpNodes", 4, "GrpNodes", 8, limit!(grp_tres[node])),
    field("GrpSubmitJobs", 4, "GrpSubmit", 9, limit!(grp_submit_jobs)),
    field("GrpWall", 4, "GrpWall", 11, limit!(grp_wall)),
    field("ID", 2, "ID", 6, id),
    field("Lineage", 1, "Lineage", -20, |row| Some(order::lineage(row.association?).into())).since(23, 11),
    field("LimitFactor", 6, "LimitFactor", 11, |row| Some(row.qos?.limit_factor.into())),
    field("MaxCPUMinsPerJob", 7, "MaxCPUMins", 11, limit!(max_tres_mins[cpu])),
    field("MaxCPURunMinsPerUser", 7, "MaxCPURunMinsPU", 15, limit!(max_tres_run_mins, max_tres_run_mins_per_user[cpu])).aliases(&["MaxCPURunMinsPU"]),
    field("MaxCPUsPerJob", 7, "MaxCPUs", 8, limit!(max_tres[cpu])),
    field("MaxCPUsPerUser", 9, "MaxCPUsPU", 9, limit!(qos.max_tres_per_user[cpu])).aliases(&["MaxCPUsPU"]),
    field("MaxTRESPerJob", 7, "MaxTRES", 13, limit!(max_tres)).aliases(&["MaxTRESPJ"]),
    field("MaxTRESPerNode", 9, "MaxTRESPerNode", 14, limit!(max_tres_per_node)).aliases(&["MaxTRESPN"]),
    field("MaxTRESMinsPerJob", 8, "MaxTRESMins", 13, limit!(max_tres_mins)).aliases(&["MaxTRESMinsPJ"]),
    field("MaxTRESRunMinsPerUser", 8, "MaxTRESRunMinsPU", 16, limit!(max_tres_run_mins, max_tres_run_mins_per_user)).aliases(&["MaxTRESRunMinsPU"]),
    field("MaxTRESRunMinsPerAccount", 15, "MaxTRESRunMinsPA", 16, limit!(qos.max_tres_run_mins_per_account)).aliases(&["MaxTRESRunMinsPerAcct", "MaxTRESRunMinsPA"]),
    field("MaxTRESPerAccount", 9, "MaxTRESPA", 13, limit!(qos.max_tres_per_account)).aliases(&["MaxTRESPerAcct", "MaxTRESPA"]),
    field("MaxTRESPerUser", 9, "MaxTRESPU", 13, limit!(qos.max_tres_per_user)).aliases(&["MaxTRESPU"]),
    field("MaxJobs", 4, "MaxJobs", 7, limit!(max_jobs, max_jobs_per_user)),
    field("MaxJobsAccrue", 4, "MaxJobsAccrue", 13, |row| row.association?.limits.max_jobs_accrue.cell(&[])),
    field("MaxJobsAccruePerAccount", 15, "MaxJobsAccruePA", 15, limit!(qos.max_jobs_accrue_per_account)).aliases(&["MaxJobsAccruePerAcct", "MaxJobsAccruePA"]),
    field("MaxJobsAccruePerUser", 15, "MaxJobsAccruePU", 15, limit!(qos.max_jobs_accrue_per_user)).aliases(&["MaxJobsAccruePU"]),
    field("MaxJobsPerAccount", 9, "MaxJobsPA", 9, limit!(qos.max_jobs_per_account)).aliases(&["MaxJobsPerAcct", "MaxJobsPA"]),
    field("MaxJobsPerUser", 9, "MaxJobsPU", 9, limit!(max_jobs, max_jobs_per_user)).aliases(&["MaxJobsPU"]),
    field("MaxNodesPerJob", 4, "MaxNodes", 8, limit!(max_tres[node])),
    field("MaxNodesPerUser", 10, "MaxNodesPU", 10, limit!(qos.max_tres_per_user[node])).aliases(&["MaxNodesPU"]),
    field("MaxSubmitJobs", 4, "MaxSubmit", 9, limit!(max_submit_jobs, max_submit_jobs_per_user)),
    field("MaxSubmitJobsPerUser", 10, "MaxSubmitPU", 11, limit!(max_submit_jobs, max_submit_jobs_per_user)).aliases(&["MaxSubmitJobsPU", "MaxSubmitPU"]),
    field("MaxSubmitJobsPerAccount", 11, "MaxSubmitPA", 11, limit!(qos.max_submit_jobs_per_account)).aliases(&["MaxSubmitJobsPerAcct", "MaxSubmitJobsPA", "MaxSubmitPA"]),
    field("MaxWallDurationPerJob", 4, "MaxWall", 11, limit!(max_wall)),
    field("MinCPUsPerJob", 7, "MinCPUs", 8, limit!(qos.min_tres[cpu])),
    field("MinPrioThreshold", 4, "MinPrioThres", 12, min_priority_threshold),
    field("MinTRESPerJob", 7, "MinTRES", 13, limit!(qos.min_tres)),
    field("Name", 2, "Name", 10, name),
    field("NodeCount", 5, "NodeCount", 9, |row| Some(row.cluster?.nodes.parse::<Hostlist>().ok()?.count().into())),
    field("Organization", 1, "Org", 20, |row| Some((&row.account?.organization).into())),
    field("ParentID", 7, "ParentID", 8, |row| row.association.and_then(|_| left_empty("ParentID"))),
    field("ParentName", 7, "ParentName", 10, |row| Some(row.association?.parent.as_ref().into())),
    field("Partition", 4, "Partition", 10, |row| Some(row.association?.partition.as_ref().into())),
    field("Preempt", 7, "Preempt", 10, |row| Some(row.qos?.preempt.join(",").into())),
    field("PreemptMode", 8, "PreemptMode", 11, |row| Some(preempt_mode(row.qos?).into())),
    field("PreemptExemptTime", 8, "PreemptExemptTime", 19, |row| row.qos?.preempt_exempt_time.map(time)),
    field("Priority", 3, "Priority", 10, |row| Some(row.qos.map_or_else(|| row.association?.priority, |qos| qos.priority).into())),
    field("QOSLevel", 3, "QOS", 20, |row| Some(row.association?.qos.join(",").into())),
    field("RPC", 1, "RPC", 5, |row| Some(row.cluster?.rpc_version.into())),
    field("Share", 1, "Share", 9, shares),
    field("FairShare", 2, "Share", 9, shares),
    field("TRES", 2, "TRES", 20, |row| row.cluster?.tres.cell(&[])),
    field("Type", 2, "Type", 8, |row| Some(row.resource?.name.split('/').next().into())),
    field("UsageFactor", 6, "UsageFactor", 11, |row| Some(row.qos?.usage_factor.into())),
    field("UsageThreshold", 6, "UsageThres", 10, |row| Some(row.qos?.usage_threshold.into())),
    field("User", 1, "User", 10, user),
    field("WCKeys", 2, "WCKeys", 20, |_| None),
];

pub static WCKEY_FIELDS: &[Field<Value>] = &[
    field("WCKeys", 1, "WCKey", 10, |row| {
        Some((&row.wckey?.name).into())
    })
    .aliases(&["Names"]),
    field("Clusters", 2, "Cluster", 10, |row| {
        Some((&row.wckey?.cluster).into())
    }),
    field("IDs", 1, "ID", 6, |row| Some(row.wckey?.id.into())),
    field("Users", 1, "User", 10, |row| {
        Some((&row.wckey?.user).into())
    }),
];

/// A type that the model has limits in.
trait LimitValue {
    /// `resource` has at most one name.
    fn cell(&self, resource: &[&str]) -> Option<Cell>;
}

impl LimitValue for Limit<u32> {
    fn cell(&self, _: &[&str]) -> Option<Cell> {
        self.value().map(Cell::from)
    }
}

impl LimitValue for Limit<TimeSpan> {
    fn cell(&self, _: &[&str]) -> Option<Cell> {
        self.value().map(time)
    }
}

impl LimitValue for Tres {
    fn cell(&self, resource: &[&str]) -> Option<Cell> {
        match resource.first() {
            Some(name) => self.get(name).map(Cell::from),
            None => Some(tres_by_name(self).into()),
        }
    }
}

impl<T: LimitValue> LimitValue for Option<T> {
    fn cell(&self, resource: &[&str]) -> Option<Cell> {
        if self.is_none() {
            report::not_given("a QOS's GrpSubmitJobs and GrpTRESMins");
        }
        self.as_ref()?.cell(resource)
    }
}

pub fn tres_by_name(tres: &Tres) -> String {
    let entry = |entry| format::tres(&Tres::from_iter([entry]));
    commas(tres.iter().map(entry))
}

pub fn qos_flags<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const IN_ORDER: &str = "DenyOnLimit EnforceUsageThreshold PartitionMinNodes PartitionMaxNodes \
        PartitionTimeLimit RequiresReservation OverPartQOS PartQOS NoReserve NoDecay Relative \
        UsageFactorSafe";
    let spelt = |name| match name {
        "PartitionQOS" => "PartQOS",
        _ => name,
    };
    let mut names = Vec::from_iter(names.map(spelt));
    names.sort_by_key(|name| IN_ORDER.split(' ').position(|known| known == *name));
    names.join(",")
}

fn time(span: TimeSpan) -> Cell {
    Cell::Whole(span.to_string())
}

fn left_empty(name: &str) -> Option<Cell> {
    report::warning(format_args!("this stand-in leaves {name} empty"));
    None
}

fn account(row: &Row) -> Option<Cell> {
    let name = row.account.map(|account| &account.name);
    let name = name.or_else(|| Some(&row.association?.account))?;
    Some((" ".repeat(row.depth) + name).into())
}

fn user(row: &Row) -> Option<Cell> {
    let name = row.user.map(|user| &user.name);
    Some(name.or_else(|| row.association?.user.as_ref()).into())
}

fn cluster(row: &Row) -> Option<Cell> {
    let name = row.cluster.map(|cluster| &cluster.name);
    Some(name.or_else(|| Some(&row.association?.cluster)).into())
}

fn name(row: &Row) -> Option<Cell> {
    let of_resource = || Some(row.resource?.name.split_once('/')?.1);
    Some(row.qos.map(|qos| &*qos.name).or_else(of_resource).into())
}

fn description(row: &Row) -> Option<Cell> {
    let text = row.account.map(|account| &account.description);
    Some(text.or_else(|| row.qos?.description.as_ref()).into())
}

fn coordinators(row: &Row) -> Option<Cell> {
    let mut names = match row.account {
        Some(account) => Vec::from_iter(account.coordinators.iter().map(|by| by.user.clone())),
        None => row.user?.coordinates.clone(),
    };
    names.sort();
    Some(names.join(",").into())
}

fn id(row: &Row) -> Option<Cell> {
    if row.cluster.is_some() {
        return left_empty("a cluster's ID in its federation");
    }
    let Some(association) = row.association else {
        let id = row.qos.map(|qos| qos.id);
        return Some(id.or_else(|| Some(row.resource?.id)).into());
    };
    if association.id.is_none() {
        report::not_given("an association's ID");
    }
    Some(association.id.into())
}

fn flags(row: &Row) -> Option<Cell> {
    match row.qos {
        Some(qos) => Some(qos_flags(qos.flags.iter().map(|flag| flag.as_str())).into()),
        None => left_empty("Flags"),
    }
}

fn shares(row: &Row) -> Option<Cell> {
    Some(match row.association?.fairshare {
        Fairshare::Shares(shares) => shares.into(),
        Fairshare::Parent => "parent".into(),
    })
}

fn min_priority_threshold(row: &Row) -> Option<Cell> {
    Some(match row.qos {
        Some(qos) => qos.limits.min_priority_threshold.into(),
        None => row.association?.limits.min_priority_threshold.into(),
    })
}

fn preempt_mode(qos: &Qos) -> String {
    if qos.preempt_mode.is_empty() && !qos.preempt_mode_is_hidden {
        return "cluster".to_owned();
    }
    report::not_given("whether a QOS's PreemptMode has WITHIN or PRIORITY");
    if qos.preempt_mode_is_hidden {
        return String::new();
    }
    site::spell_preempt_mode(&commas(&qos.preempt_mode)).to_lowercase()
}
