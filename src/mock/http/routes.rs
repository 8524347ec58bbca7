//! Every route of slurmrestd, with its handler.

use serde_json::{Value, json};

use crate::mock::{
    call::Call,
    errno,
    release::Build,
    reply::{HttpError, Outcome, Reply},
    site::State,
    slurm, slurmdb,
};

pub(super) struct Route {
    pub method: &'static str,
    /// Without the version, as in `slurm/job/{job_id}`.
    pub path: &'static str,
    /// The first API version that has it.
    since: u8,
    pub answer: fn(&mut State, &Call) -> Outcome,
}

macro_rules! routes {
    ($($since:literal $method:ident $path:literal => $answer:expr;)*) => {
        &[$(Route { method: stringify!($method), path: $path, since: $since, answer: $answer }),*]
    };
}

const ROUTES: &[Route] = routes! {
    37 GET "slurm/ping" => slurm::ping;
    37 GET "slurm/partitions" => slurm::partitions::list;
    37 GET "slurm/partition/{partition_name}" => slurm::partitions::one;
    37 GET "slurm/nodes" => slurm::nodes::list;
    37 GET "slurm/node/{node_name}" => slurm::nodes::list;
    37 GET "slurm/reservations" => slurm::status::reservations;
    37 GET "slurm/reservation/{reservation_name}" => slurm::status::reservations;
    39 POST "slurm/node/{node_name}" => slurm::node_states::update;
    42 POST "slurm/nodes" => slurm::node_states::update;
    43 POST "slurm/reservation" => slurm::reservation_writes::post;
    43 DELETE "slurm/reservation/{reservation_name}" => slurm::reservation_writes::delete;
    38 GET "slurm/licenses" => slurm::status::licenses;
    37 GET "slurm/diag" => slurm::status::diag;
    45 GET "slurm/conf" => slurm::status::conf;
    40 GET "slurm/shares" => slurm::shares::list;
    37 GET "slurm/jobs" => slurm::jobs::list;
    40 GET "slurm/jobs/state" => slurm::jobs::states;
    37 GET "slurm/job/{job_id}" => slurm::jobs::one;
    37 POST "slurm/job/submit" => slurm::submit::submit;
    37 POST "slurm/job/{job_id}" => slurm::update::update;
    37 DELETE "slurm/job/{job_id}" => slurm::control::signal;
    40 DELETE "slurm/jobs" => slurm::control::signal_many;
    45 GET "slurm/job/{job_id}/requeue" => slurm::control::requeue;

    42 GET "slurmdb/ping" => slurmdb::status::ping;
    37 GET "slurmdb/clusters" => slurmdb::status::clusters;
    37 GET "slurmdb/tres" => slurmdb::status::tres;
    37 GET "slurmdb/qos" => slurmdb::qos::list;
    37 GET "slurmdb/qos/{qos}" => slurmdb::qos::list;
    37 GET "slurmdb/accounts" => slurmdb::accounts::list;
    37 GET "slurmdb/account/{account_name}" => slurmdb::accounts::list;
    37 GET "slurmdb/users" => slurmdb::users::list;
    37 GET "slurmdb/user/{name}" => slurmdb::users::list;
    37 GET "slurmdb/associations" => slurmdb::associations::list;
    37 GET "slurmdb/association" => slurmdb::associations::one;
    37 GET "slurmdb/jobs" => slurmdb::jobs::list;
    37 GET "slurmdb/job/{job_id}" => slurmdb::jobs::list;
    38 POST "slurmdb/qos" => slurmdb::qos::post;
    37 POST "slurmdb/accounts" => slurmdb::accounts::post;
    37 POST "slurmdb/users" => slurmdb::users::post;
    37 POST "slurmdb/associations" => slurmdb::additions::associations;
    40 POST "slurmdb/accounts_association" => slurmdb::additions::accounts;
    40 POST "slurmdb/users_association" => slurmdb::additions::users;
    37 DELETE "slurmdb/qos/{qos}" => slurmdb::removals::qos;
    37 DELETE "slurmdb/account/{account_name}" => slurmdb::removals::account;
    37 DELETE "slurmdb/user/{name}" => slurmdb::removals::user;
    37 DELETE "slurmdb/association" => slurmdb::removals::association;
    38 DELETE "slurmdb/associations" => slurmdb::removals::associations;
    37 GET "slurmdb/wckeys" => slurmdb::wckeys::list;
    37 GET "slurmdb/wckey/{id}" => slurmdb::wckeys::list;
    37 POST "slurmdb/wckeys" => slurmdb::wckeys::post;
    37 DELETE "slurmdb/wckey/{id}" => slurmdb::wckeys::remove;

    41 POST "slurm/job/allocate" => not_mocked;
    45 POST "slurm/jobs/requeue" => not_mocked;
    44 POST "slurm/new/node" => not_mocked;
    39 DELETE "slurm/node/{node_name}" => not_mocked;
    45 DELETE "slurm/partition/{partition_name}" => not_mocked;
    45 POST "slurm/partitions" => not_mocked;
    40 GET "slurm/reconfigure" => not_mocked;
    43 POST "slurm/reservations" => not_mocked;
    44 GET "slurm/resources/{job_id}" => not_mocked;
    37 GET "slurmdb/cluster/{cluster_name}" => not_mocked;
    37 DELETE "slurmdb/cluster/{cluster_name}" => not_mocked;
    37 POST "slurmdb/clusters" => not_mocked;
    45 GET "slurmdb/conf" => not_mocked;
    37 GET "slurmdb/config" => not_mocked;
    37 POST "slurmdb/config" => not_mocked;
    37 GET "slurmdb/diag" => not_mocked;
    40 GET "slurmdb/instance" => not_mocked;
    40 GET "slurmdb/instances" => not_mocked;
    44 POST "slurmdb/job/{job_id}" => not_mocked;
    44 POST "slurmdb/jobs" => not_mocked;
    37 POST "slurmdb/tres" => not_mocked;
    44 POST "util/hostlist" => not_mocked;
    44 POST "util/hostnames" => not_mocked;
};

pub(super) fn is_spec(path: &str) -> bool {
    matches!(
        segments(path)[..],
        ["openapi" | "openapi.json"] | ["openapi", "v3"]
    )
}

/// The reply to `/openapi`: the release's routes, without their schemas.
pub(super) fn spec(build: &Build, has_accounting: bool) -> Value {
    let mut paths = json!({});
    for version in build.versions.clone() {
        for route in offered(build, version, has_accounting) {
            let mut path = format!(
                "/{}",
                route.path.replacen('/', &format!("/v0.0.{version}/"), 1)
            );
            if version >= 40 && build.since(24, 5) && !path.ends_with('}') {
                path.push('/');
            }
            paths[path][route.method.to_lowercase()] = json!({"responses": {}});
        }
    }
    // Before 23.11 this is the version of whichever plugin was loaded first.
    let version = if build.since(23, 11) {
        format!("Slurm-{}", build.release)
    } else {
        format!("0.0.{}", build.versions.start())
    };
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Slurm REST API", "version": version},
        "servers": [{"url": "/"}],
        "paths": paths,
    })
}

/// The route of a request, its API version, and the parameter in its path.
pub(super) fn find<'a>(
    request: &'a wiremock::Request,
    build: &Build,
    has_accounting: bool,
) -> Result<(&'static Route, u8, &'a str), HttpError> {
    let unknown = || {
        if build.since(25, 11) {
            HttpError(404, "Unable to find requested URL endpoint.")
        } else {
            HttpError(404, "Unable find requested URL.")
        }
    };
    let mut segments = segments(request.url.path());
    let is_named = |version: &u8| segments.get(1) == Some(&&*format!("v0.0.{version}"));
    let version = build.versions.clone().find(is_named).ok_or_else(unknown)?;
    segments.remove(1);
    // 21.08 takes a POST of QOS, which its specification does not list.
    let is_unlisted = !build.since(22, 5) && segments == ["slurmdb", "qos"];
    let mut at_path = offered(build, version + u8::from(is_unlisted), has_accounting)
        .filter_map(|route| Some((route, version, route.parameter(&segments)?)))
        .peekable();
    let refusal = match at_path.peek() {
        Some(_) if build.since(22, 5) => {
            HttpError(405, "Requested REST method is not defined at URL.")
        }
        _ => unknown(),
    };
    at_path
        .find(|(route, ..)| route.method == request.method)
        .ok_or(refusal)
}

impl Route {
    pub fn is_for_database(&self) -> bool {
        self.path.starts_with("slurmdb/")
    }

    /// If the path is this route's, its parameter, which is empty where there is none.
    fn parameter<'a>(&self, segments: &[&'a str]) -> Option<&'a str> {
        let mut parameter = "";
        let mut given = segments.iter();
        for expected in self.path.split('/') {
            match *given.next()? {
                segment if expected.starts_with('{') => parameter = segment,
                segment if segment == expected => {}
                _ => return None,
            }
        }
        given.next().is_none().then_some(parameter)
    }
}

fn offered(
    build: &Build,
    version: u8,
    has_accounting: bool,
) -> impl Iterator<Item = &'static Route> {
    let is_added_later = |route: &Route| match (route.method, route.path) {
        ("GET", "slurm/jobs/state") => build.is_patch(23, 11, 0..5),
        ("DELETE", "slurm/jobs") => build.is_patch(23, 11, 0..6),
        _ => false,
    };
    let routes = ROUTES
        .iter()
        .filter(move |route| route.since <= version && !is_added_later(route));
    routes.filter(move |route| has_accounting || !route.is_for_database())
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

fn not_mocked(_: &mut State, _: &Call) -> Outcome {
    let why = "Slurm has this route but the mock lacks it; add a stub with `Server::mount`";
    Ok(Reply::from(errno::NOT_SUPPORTED.because(why)).status(501))
}
