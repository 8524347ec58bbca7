//! Rust names for operations, types, fields and variants. A thing has one name in all versions.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use heck::{ToSnakeCase, ToUpperCamelCase};

use super::api::{Api, Operation, Shape};

/// The version that gives most of its objects and enums a schema of their own.
const BEST_NAMED_VERSION: u32 = 42;

/// Schemas whose names need more than [`WORDS`].
const SCHEMAS: &[(&str, &str)] = &[
    ("acct_gather_energy", "Energy"),
    ("acct_gather_profile", "Profile"),
    ("assoc_rec_set", "AssociationSettings"),
    ("assoc_shares_obj_wrap", "Share"),
    ("assoc_shares_obj_wrap_type", "ShareKind"),
    ("error", "ErrorEntry"),
    ("job", "DbJob"),
    ("job_array_response_msg", "JobUpdateResult"),
    ("job_array_response_msg_entry", "JobUpdateResult"),
    ("job_desc_msg", "JobDescription"),
    ("job_exit_code", "ExitCode"),
    ("job_modify", "DbJobUpdate"),
    ("job_properties", "JobDescription"),
    ("job_response_properties", "Job"),
    ("job_step", "Step"),
    ("job_submit_response_msg", "JobSubmitResult"),
    ("kill_jobs_resp_job", "SignalResult"),
    ("part_prio", "PriorityInPartition"),
    ("ping", "ControllerPing"),
    ("process_exit_code_status", "ExitStatus"),
    ("process_exit_code_verbose", "ExitCode"),
    ("reservation_desc_msg", "ReservationDescription"),
    ("shares_resp_msg", "Shares"),
    ("stats_rec", "DbStats"),
    ("stats_rpc", "DbStatsRpc"),
    ("stats_user", "DbStatsUser"),
    ("update_node_msg", "NodeUpdate"),
    ("warn_flags", "SignalFlag"),
];

/// Words of schema names that are spelt out, made singular or dropped.
const WORDS: &[(&str, &str)] = &[
    ("assoc", "association"),
    ("cond", "condition"),
    ("coord", "coordinator"),
    ("flags", "flag"),
    ("info", ""),
    ("list", ""),
    ("lvl", "level"),
    ("modes", "mode"),
    ("msg", ""),
    ("rec", ""),
    ("res", "resources"),
    ("slurmdb", "db"),
    ("slurmdbd", "db"),
    ("states", "state"),
    ("struct", ""),
];

/// Request bodies that are things in their own right, and so are not named after a route.
const NAMED_BODIES: &[&str] = &[
    "DbJobUpdate",
    "JobDescription",
    "NodeUpdate",
    "ReservationDescription",
];

/// The keywords of Rust that are also likely keys.
const KEYWORDS: &str = "as else final for if in loop match mod move override ref static type use";

/// `Partition` for `v0.0.42_partition_info`.
pub fn of_schema(schema: &str) -> String {
    let name = schema.split_once('_').map_or(schema, |(_, name)| name);
    let name = name.trim_start_matches("openapi_");
    if let Some(special) = look_up(SCHEMAS, name) {
        return special.to_owned();
    }
    let words = name.split('_');
    let words = words.map(|word| look_up(WORDS, word).unwrap_or(word));
    words.map(str::to_upper_camel_case).collect()
}

/// `QosLimits` for the type of the field `limits` in `Qos`.
pub fn of_part(parent: &str, key: &str) -> String {
    let field = of_field(key).replace("r#", "").replace("flags", "flag");
    format!("{parent}{}", field.to_upper_camel_case())
}

pub fn of_field(key: &str) -> String {
    let name = key.replace("CPUs", "Cpus").replace("RPCs", "Rpcs");
    match name.replace("PrEp", "Prep").to_snake_case() {
        name if KEYWORDS.split(' ').any(|keyword| keyword == name) => format!("r#{name}"),
        name => name,
    }
}

pub fn of_variant(value: &str) -> String {
    match value.to_upper_camel_case() {
        name if name.starts_with(char::is_alphabetic) => name,
        name => format!("Value{name}"),
    }
}

/// `db_jobs` for `slurmdb/v0.0.42/jobs`, and `job_requeue` for `slurm/v0.0.45/job/{id}/requeue`.
pub fn of_route(operation: &Operation) -> String {
    let family = (operation.family == "slurmdb").then_some("db");
    let fixed = operation.route.split('/').filter(|s| !s.starts_with('{'));
    family
        .into_iter()
        .chain(fixed)
        .collect::<Vec<_>>()
        .join("_")
}

/// Names each operation, its body and its reply after the route.
pub fn name_operations(operations: &mut [Operation]) {
    let all = operations.to_vec();
    for operation in operations {
        let (method, route) = (&operation.method, of_route(operation));
        let find = |route: &str| {
            all.iter().find(|other| {
                other.method == *method && !other.route.contains('{') && of_route(other) == route
            })
        };
        // The plural of `qos` is `qos`.
        let is_ambiguous = find(&route).is_some_and(|other| other.route != operation.route);
        let suffix = if is_ambiguous { "_by_name" } else { "" };
        operation.name = format!("{method}_{route}{suffix}");

        let plural = find(&format!("{route}s")).filter(|plural| plural.reply == operation.reply);
        let subject = plural.map_or(route.clone(), of_route);
        let reply = type_name(&all, method, &subject, "Response");
        operation.reply.set_name(&reply);

        if let Some(body) = &mut operation.body
            && !body.name().is_some_and(|name| NAMED_BODIES.contains(&name))
        {
            body.set_name(&type_name(&all, method, &route, "Request"));
        }
    }
}

/// Names each inline object and enum as [`BEST_NAMED_VERSION`] names the one in the same place.
///
/// v0.0.41 inlines everything, and most other versions inline their enums.
pub fn name_inlined_types(apis: &mut [Api]) -> Result<()> {
    let best = apis
        .iter_mut()
        .find(|api| api.version == BEST_NAMED_VERSION);
    let best = best.with_context(|| format!("names come from v0.0.{BEST_NAMED_VERSION}"))?;
    let mut names = BTreeMap::new();
    visit_places(best, &mut |place, shape| {
        if let Some(name) = shape.name() {
            names.insert(place.to_owned(), name.to_owned());
        }
    });
    for api in apis {
        visit_places(api, &mut |place, shape| {
            if let (None, Some(name)) = (shape.name(), names.get(place)) {
                shape.set_name(name);
            }
        });
    }
    Ok(())
}

/// The method is part of the name only where it tells operations on one route apart.
fn type_name(all: &[Operation], method: &str, route: &str, suffix: &str) -> String {
    let is_alone = all.iter().filter(|other| of_route(other) == route).count() == 1;
    let is_plain = is_alone || method == "get" || (method, suffix) == ("post", "Request");
    let prefix = if is_plain { "" } else { method };
    format!("{prefix}_{route}_{suffix}").to_upper_camel_case()
}

/// Visits each field with its path from the nearest named record, such as `Job.power.flags`.
fn visit_places(api: &mut Api, visit: &mut impl FnMut(&str, &mut Shape)) {
    fn descend(shape: &mut Shape, place: &str, visit: &mut impl FnMut(&str, &mut Shape)) {
        if let Shape::Record(name, fields) = shape {
            for (key, field) in fields {
                let place = format!("{}.{key}", name.as_deref().unwrap_or(place));
                visit(&place, field.item());
                descend(field.item(), &place, visit);
            }
        }
    }
    for operation in &mut api.operations {
        for shape in operation.body.iter_mut().chain([&mut operation.reply]) {
            descend(shape, "", visit);
        }
    }
}

fn look_up(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table.iter().find(|row| row.0 == key).map(|row| row.1)
}
