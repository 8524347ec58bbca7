//! Compares the model's JSON form with what scontrol and sacctmgr print.
//!
//! The commands' text is read here without the crate's parsers, so that a fault in those shows.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Row;

/// A kind of record: the columns that identify one, and what a row says about the model.
#[derive(Clone, Copy)]
pub struct Kind {
    name: &'static str,
    key: &'static [&'static str],
    fields: fn(&Row, u8) -> Fields,
}

/// Expected values by JSON pointer.
type Fields = BTreeMap<&'static str, Value>;
/// A column of sacctmgr, its place in the model, and how to read it.
type Column = (&'static str, &'static str, fn(&str) -> Value);

pub const PARTITIONS: Kind = Kind {
    name: "partition",
    key: &["/name"],
    fields: partition,
};
pub const ASSOCIATIONS: Kind = Kind {
    name: "association",
    key: &["/cluster", "/account", "/user", "/partition"],
    fields: association,
};
pub const QOS: Kind = Kind {
    name: "QOS",
    key: &["/name"],
    fields: qos,
};
pub const USERS: Kind = Kind {
    name: "user",
    key: &["/name"],
    fields: user,
};
pub const ACCOUNTS: Kind = Kind {
    name: "account",
    key: &["/name"],
    fields: account,
};
pub const CLUSTERS: Kind = Kind {
    name: "cluster",
    key: &["/name"],
    fields: cluster,
};

impl Kind {
    /// Every way in which records read through API version `api` differ from a command's rows.
    pub fn differences(self, api: u8, records: &impl Serialize, rows: &[Row]) -> Vec<String> {
        let mut records = serde_json::to_value(records)
            .unwrap()
            .as_array()
            .unwrap()
            .clone();
        let mut found = Vec::new();
        for row in rows {
            let fields = (self.fields)(row, api);
            let key: Vec<_> = self
                .key
                .iter()
                .map(|pointer| fields[pointer].to_string())
                .collect();
            let label = format!("v0.0.{api} {} {}", self.name, key.join(" "));
            let is_it =
                |record: &Value| self.key.iter().all(|p| record.pointer(p) == fields.get(p));
            let Some(index) = records.iter().position(is_it) else {
                found.push(format!("{label} is missing"));
                continue;
            };
            let record = records.swap_remove(index);
            for (pointer, expected) in &fields {
                let actual = record.pointer(pointer).expect(pointer);
                if unordered(actual) != unordered(expected) {
                    found.push(format!("{label}: {pointer} is {actual}, not {expected}"));
                }
            }
        }
        found.extend(
            records
                .iter()
                .map(|record| format!("v0.0.{api} has an extra {record}")),
        );
        found
    }
}

fn partition(row: &Row, api: u8) -> Fields {
    let rule = |column| {
        row.get(column)
            .filter(|list| *list != "ALL")
            .unwrap_or_default()
    };
    let or_empty = |column| row.get(column).unwrap_or_default();
    let mut fields = Fields::from([
        ("/name", text(&row["PartitionName"])),
        ("/state", text(&row["State"])),
        ("/flags", partition_flags(row)),
        ("/nodes", json!(or_empty("Nodes"))),
        ("/total_nodes", number(&row["TotalNodes"])),
        ("/total_cpus", number(&row["TotalCPUs"])),
        ("/allow_accounts", list(rule("AllowAccounts"))),
        ("/deny_accounts", list(rule("DenyAccounts"))),
        ("/allow_qos", list(rule("AllowQos"))),
        ("/deny_qos", list(rule("DenyQos"))),
        ("/allow_groups", list(rule("AllowGroups"))),
        ("/alloc_nodes", text(rule("AllocNodes"))),
        ("/alternate", text(or_empty("Alternate"))),
        ("/qos", text(or_empty("QoS"))),
        ("/max_time", time_limit(&row["MaxTime"])),
        (
            "/default_time",
            row.get("DefaultTime").map_or(Value::Null, time_limit),
        ),
        ("/min_nodes", number(&row["MinNodes"])),
        ("/max_nodes", limit(&row["MaxNodes"])),
        ("/max_cpus_per_node", limit(&row["MaxCPUsPerNode"])),
        ("/default_memory", memory(row, "Def")),
        ("/max_memory", memory(row, "Max")),
        ("/grace_time", number(&row["GraceTime"])),
        ("/priority_tier", number(&row["PriorityTier"])),
        ("/priority_job_factor", number(&row["PriorityJobFactor"])),
        ("/billing_weights", text(or_empty("TRESBillingWeights"))),
    ]);
    // 21.08's scontrol does not print this.
    fields.extend(
        row.0
            .contains_key("TRES")
            .then(|| ("/tres", tres(or_empty("TRES")))),
    );
    untold(&mut fields, api == 37, &["/default_time"]);
    untold(&mut fields, api == 39, &["/state"]);
    untold(&mut fields, (39..45).contains(&api), &["/flags"]);
    fields
}

fn partition_flags(row: &Row) -> Value {
    let flags = [
        ("Default", "YES", "DEFAULT"),
        ("Hidden", "YES", "HIDDEN"),
        ("RootOnly", "YES", "ROOT_ONLY"),
        ("ReqResv", "YES", "REQ_RESV"),
        ("DisableRootJobs", "YES", "NO_ROOT"),
        ("LLN", "YES", "LLN"),
        ("ExclusiveUser", "YES", "EXCLUSIVE_USER"),
        ("Exclusive", "USER", "EXCLUSIVE_USER"),
    ];
    let set = flags
        .iter()
        .filter(|(column, value, _)| row.get(column) == Some(value));
    set.map(|(_, _, flag)| *flag).collect()
}

fn memory(row: &Row, prefix: &str) -> Value {
    let bytes = |per| {
        Some(
            row.get(&format!("{prefix}MemPer{per}"))?
                .parse::<u64>()
                .ok()?
                << 20,
        )
    };
    let per_cpu = bytes("CPU").map(|bytes| json!({"per_cpu": bytes}));
    per_cpu
        .or(bytes("Node").map(|bytes| json!({"per_node": bytes})))
        .unwrap_or_default()
}

/// Columns that associations and QOS have in common.
const LIMITS: &[Column] = &[
    ("GrpJobs", "/limits/grp_jobs", limit),
    ("GrpJobsAccrue", "/limits/grp_jobs_accrue", limit),
    ("GrpSubmit", "/limits/grp_submit_jobs", limit),
    ("GrpTRES", "/limits/grp_tres", tres),
    ("GrpTRESMins", "/limits/grp_tres_mins", tres),
    ("GrpTRESRunMins", "/limits/grp_tres_run_mins", tres),
    ("GrpWall", "/limits/grp_wall", time_limit),
    ("MaxTRES", "/limits/max_tres", tres),
    ("MaxTRESMins", "/limits/max_tres_mins", tres),
    ("MaxTRESPerNode", "/limits/max_tres_per_node", tres),
    ("MaxWall", "/limits/max_wall", time_limit),
    ("MinPrioThres", "/limits/min_priority_threshold", number),
    ("Priority", "/priority", number),
];

fn association(row: &Row, _api: u8) -> Fields {
    let columns: &[Column] = &[
        ("Cluster", "/cluster", text),
        ("Account", "/account", text),
        ("User", "/user", text),
        ("Partition", "/partition", text),
        ("ParentName", "/parent", text),
        ("Par Name", "/parent", text),
        ("Share", "/fairshare", |cell| {
            cell.parse::<u32>().map_or(json!(cell), Value::from)
        }),
        ("QOS", "/qos", list),
        ("Def QOS", "/default_qos", text),
        ("MaxJobs", "/limits/max_jobs", limit),
        ("MaxJobsAccrue", "/limits/max_jobs_accrue", limit),
        ("MaxSubmit", "/limits/max_submit_jobs", limit),
    ];
    read(row, &[columns, LIMITS].concat())
}

fn qos(row: &Row, api: u8) -> Fields {
    let columns: &[Column] = &[
        ("Name", "/name", text),
        ("ID", "/id", number),
        ("Descr", "/description", text),
        ("Flags", "/flags", list),
        ("GraceTime", "/grace_time", seconds),
        ("Preempt", "/preempt", list),
        ("PreemptMode", "/preempt_mode", |cell| {
            list(&cell.replace("cluster", "").to_uppercase())
        }),
        ("PreemptExemptTime", "/preempt_exempt_time", seconds),
        ("UsageFactor", "/usage_factor", fraction),
        ("UsageThres", "/usage_threshold", fraction),
        ("LimitFactor", "/limit_factor", fraction),
        ("MaxJobsPA", "/limits/max_jobs_per_account", limit),
        ("MaxJobsPU", "/limits/max_jobs_per_user", limit),
        (
            "MaxJobsAccruePA",
            "/limits/max_jobs_accrue_per_account",
            limit,
        ),
        ("MaxJobsAccruePU", "/limits/max_jobs_accrue_per_user", limit),
        ("MaxSubmitPA", "/limits/max_submit_jobs_per_account", limit),
        ("MaxSubmitPU", "/limits/max_submit_jobs_per_user", limit),
        ("MaxTRESPA", "/limits/max_tres_per_account", tres),
        ("MaxTRESPU", "/limits/max_tres_per_user", tres),
        (
            "MaxTRESRunMinsPA",
            "/limits/max_tres_run_mins_per_account",
            tres,
        ),
        (
            "MaxTRESRunMinsPU",
            "/limits/max_tres_run_mins_per_user",
            tres,
        ),
        ("MinTRES", "/limits/min_tres", tres),
    ];
    let mut fields = read(row, &[columns, LIMITS].concat());
    untold(
        &mut fields,
        api < 42,
        &["/limits/grp_submit_jobs", "/limits/grp_tres_mins"],
    );
    fields
}

fn user(row: &Row, _api: u8) -> Fields {
    let columns: &[Column] = &[
        ("User", "/name", text),
        ("Def Acct", "/default_account", text),
        ("Admin", "/admin_level", text),
        ("Coord Accounts", "/coordinates", list),
    ];
    read(row, columns)
}

fn account(row: &Row, _api: u8) -> Fields {
    let columns: &[Column] = &[
        ("Account", "/name", text),
        ("Descr", "/description", text),
        ("Org", "/organization", text),
        ("Coord Accounts", "/coordinators", list),
    ];
    read(row, columns)
}

fn cluster(row: &Row, _api: u8) -> Fields {
    let columns: &[Column] = &[
        ("Cluster", "/name", text),
        ("ControlHost", "/controller_host", text),
        ("ControlPort", "/controller_port", |cell| {
            number(cell.trim_start_matches('0'))
        }),
        ("Cluster Nodes", "/nodes", |cell| json!(cell)),
        ("TRES", "/tres", tres),
    ];
    read(row, columns)
}

/// Reads every cell, so that no column goes unchecked.
fn read(row: &Row, columns: &[Column]) -> Fields {
    let field = |(header, cell): (&String, &String)| {
        let (_, pointer, read) = columns
            .iter()
            .find(|(name, ..)| name == header)
            .expect(header);
        (*pointer, read(cell))
    };
    row.0.iter().map(field).collect()
}

/// What a version does not send must be null, not a guess.
fn untold(fields: &mut Fields, applies: bool, pointers: &[&'static str]) {
    if applies {
        fields.extend(pointers.iter().map(|pointer| (*pointer, Value::Null)));
    }
}

fn unordered(value: &Value) -> Value {
    let mut value = value.clone();
    if let Value::Array(items) = &mut value {
        items.sort_by_key(Value::to_string);
    }
    value
}

fn text(cell: &str) -> Value {
    (!cell.is_empty()).then_some(cell).into()
}

fn list(cell: &str) -> Value {
    cell.split_terminator(',').collect()
}

fn number(cell: &str) -> Value {
    (!cell.is_empty())
        .then(|| cell.parse::<u64>().expect(cell))
        .into()
}

fn fraction(cell: &str) -> Value {
    (!cell.is_empty())
        .then(|| cell.parse::<f64>().expect(cell))
        .into()
}

/// Reads `[days-]hours:minutes:seconds`.
fn seconds(cell: &str) -> Value {
    let parts = cell
        .rsplit(['-', ':'])
        .map(|part| part.parse::<u64>().expect(cell));
    let total = || {
        parts
            .zip([1, 60, 3600, 86_400])
            .map(|(part, unit)| part * unit)
            .sum::<u64>()
    };
    (!cell.is_empty()).then(total).into()
}

fn limit(cell: &str) -> Value {
    if matches!(cell, "" | "UNLIMITED") {
        json!("unlimited")
    } else {
        number(cell)
    }
}

fn time_limit(cell: &str) -> Value {
    if matches!(cell, "" | "UNLIMITED") {
        json!("unlimited")
    } else {
        seconds(cell)
    }
}

fn tres(cell: &str) -> Value {
    let entry = |entry: &str| {
        let (name, count) = entry.split_once('=').expect(entry);
        let count = match count.split_at(count.len() - 1) {
            (mib, "M") => mib.parse().expect(entry),
            (gib, "G") => (gib.parse::<f64>().expect(entry) * 1024.0) as u64,
            _ => count.parse().expect(entry),
        };
        (name.to_owned(), count.into())
    };
    cell.split_terminator(',')
        .map(entry)
        .collect::<Map<_, _>>()
        .into()
}
