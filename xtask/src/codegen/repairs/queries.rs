//! Repairs of query parameters, nearly all of which are declared as plain strings.

use anyhow::Result;

use super::{LATEST, Repair};
use crate::codegen::api::{Api, Fields, Shape};

const LISTS: &str = "account accounts association cluster constraints default_account default_qos \
    default_wckey description extra federation flags groups id instance_id instance_type \
    job_id job_name name parent_account partition qos reason reservation \
    reservation_id rpc_version state step user users wckey";
const INTEGERS: &str =
    "cpus_max cpus_min exit_code nodes_max nodes_min timelimit_max timelimit_min";
const TIMES: &str =
    "end_time start_time submit_time time_end time_start update_time usage_end usage_start";
/// How the names of switches begin, unless it is with a capital.
const SWITCHES: &str =
    "disable_ job_altered job_started only_ schedule show_ skip_ usage_time_as whole_ with";

pub const REPAIRS: &[Repair] = &[
    Repair {
        name: "body_excludes_query",
        reason: "Some writes declare a query, but a request with a body and a query is refused.",
        versions: 40..=LATEST,
        apply: |api| {
            let writes = api.operations.iter_mut().filter(|op| op.body.is_some());
            writes.for_each(|operation| operation.query.clear());
            Ok(())
        },
    },
    Repair {
        name: "cluster_filters",
        reason: "The filters declared on `cluster/{name}` are read by `clusters` instead.",
        versions: 40..=LATEST,
        apply: cluster_filters,
    },
    Repair {
        name: "ignored_qos_filters",
        reason: "`qos` never reads its declared filters, and returns every QOS.",
        versions: 40..=LATEST,
        apply: |api| {
            let listings = api.operations.iter_mut().filter(|op| op.route == "qos");
            listings.for_each(|operation| operation.query.clear());
            Ok(())
        },
    },
    Repair {
        name: "job_filters_by_number",
        reason: "Some job filters reach the database untranslated, where a name matches wrongly.",
        versions: 37..=39,
        apply: job_filters_by_number,
    },
    Repair {
        name: "groups_filter",
        reason: "The job filter declared as `group` is called `groups`.",
        versions: 37..=39,
        apply: |api| {
            for operation in &mut api.operations {
                let group = operation.query.remove("group");
                operation
                    .query
                    .extend(group.map(|shape| ("groups".to_owned(), shape)));
            }
            Ok(())
        },
    },
    Repair {
        name: "list_parameters",
        reason: "Parameters that take several values are declared to take one.",
        versions: 37..=LATEST,
        apply: list_parameters,
    },
    Repair {
        name: "repeated_keys",
        reason: "Lists are declared as CSV, but ids, users, states and flags are not split.",
        versions: 40..=LATEST,
        apply: |api| {
            api.operations
                .iter_mut()
                .for_each(|op| op.repeats_keys = true);
            Ok(())
        },
    },
    Repair {
        name: "switch_parameters",
        reason: "Switches are declared as strings.",
        versions: 39..=LATEST,
        apply: |api| {
            retype(api, Shape::Bool, |key, _| {
                key.starts_with(char::is_uppercase)
                    || SWITCHES.split(' ').any(|start| key.starts_with(start))
            })
        },
    },
    Repair {
        name: "integer_parameters",
        reason: "Counts are declared as strings.",
        versions: 37..=LATEST,
        apply: |api| retype(api, Shape::Integer, |key, _| is_in(INTEGERS, key)),
    },
    Repair {
        name: "time_parameters",
        reason: "Times go to Slurm's date parser, which needs `uts` before a Unix time.",
        versions: 37..=LATEST,
        apply: |api| {
            retype(api, Shape::Time, |key, shape| {
                is_in(TIMES, key) && *shape == Shape::Text
            })
        },
    },
];

fn cluster_filters(api: &mut Api) -> Result<()> {
    let mut filters = Fields::new();
    for operation in api
        .operations
        .iter_mut()
        .filter(|op| op.route.starts_with("cluster/"))
    {
        filters.append(&mut operation.query);
    }
    for operation in api
        .operations
        .iter_mut()
        .filter(|op| op.name == "get_db_clusters")
    {
        operation.query.append(&mut filters);
        operation.query.remove("update_time");
    }
    Ok(())
}

fn job_filters_by_number(api: &mut Api) -> Result<()> {
    let keys = match api.version {
        37 => "group qos reason state",
        _ => "group qos reason users",
    };
    let listings = api
        .operations
        .iter_mut()
        .filter(|op| op.name == "get_db_jobs");
    for (key, shape) in listings.flat_map(|operation| &mut operation.query) {
        if is_in(keys, key) {
            *shape = Shape::list(Shape::Integer);
        }
    }
    Ok(())
}

fn list_parameters(api: &mut Api) -> Result<()> {
    for operation in &mut api.operations {
        // v0.0.37 takes each of this route's values as one name.
        if api.version == 37 && operation.route == "association" {
            continue;
        }
        for (key, shape) in &mut operation.query {
            if is_in(LISTS, key) && matches!(shape, Shape::Text | Shape::Enum(..)) {
                *shape = Shape::list(shape.clone());
            }
        }
    }
    Ok(())
}

fn retype(api: &mut Api, new: Shape, applies: fn(&str, &Shape) -> bool) -> Result<()> {
    let parameters = api.operations.iter_mut().flat_map(|op| &mut op.query);
    for (_, shape) in parameters.filter(|(key, shape)| applies(key, shape)) {
        *shape = new.clone();
    }
    Ok(())
}

fn is_in(keys: &str, key: &str) -> bool {
    keys.split(' ').any(|listed| listed == key)
}
