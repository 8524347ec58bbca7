//! Small requests that show which release is running, and which versions it serves.

use reqwest::Method;

use super::routes::Routes;
use crate::{
    Error, ErrorKind, Result, compat,
    model::{ApiVersion, Release},
    transport::{Call, Cause, Failure, Identity, Transport},
};

/// A route of each family that every version has. The database comes first, because a ping takes
/// many seconds while the controller is down.
const SMALL_ROUTES: [(&str, &str); 2] = [("slurmdb", "clusters"), ("slurm", "ping")];

/// Asks for a small reply and reads only its `meta`, which even a failure has.
pub(super) async fn probe(routes: &Routes, transport: &Transport) -> Result<Identity> {
    let mut error = Error::unsupported("this slurmrestd serves neither /slurm nor /slurmdb routes");
    for probe in on_newest_versions(routes) {
        match probe.send(transport).await {
            Ok(identity) => return Ok(identity),
            // With no reply at all, the other route would fare no better.
            Err(failure) if failure.error.status().is_none() => return Err(failure.error),
            Err(failure) => error = failure.error,
        }
    }
    Err(error)
}

/// The server's identity, if it is still this release and serves no newer version than these routes.
///
/// A route that has gone needs no check, because a request for it fails before it does anything.
pub(super) async fn confirm(
    routes: &Routes,
    release: Release,
    transport: &Transport,
) -> Result<Option<Identity>> {
    let Some(probe) = on_newest_versions(routes).into_iter().next() else {
        return Ok(None);
    };
    let identity = match probe.send(transport).await {
        Ok(identity) if identity.release == release => identity,
        Err(failure) if failure.error.kind() == ErrorKind::Unavailable => return Err(failure.error),
        _ => return Ok(None),
    };
    for probe in on_versions_not_loaded(routes, release) {
        let outcome = probe.send(transport).await;
        if !outcome.is_err_and(|failure| failure.cause == Cause::NoRoute) {
            return Ok(None);
        }
    }
    Ok(Some(identity))
}

struct Probe {
    family: &'static str,
    version: ApiVersion,
    route: &'static str,
}

impl Probe {
    async fn send(&self, transport: &Transport) -> Result<Identity, Failure> {
        let request = super::request(Method::GET, self.family, self.version, self.route);
        transport.send(Call::identity(request)).await
    }
}

/// The best comes first.
fn on_newest_versions(routes: &Routes) -> Vec<Probe> {
    let on_newest = |(family, route)| {
        Some(Probe {
            family,
            version: routes.newest(family)?,
            route,
        })
    };
    let mut probes = Vec::from_iter(SMALL_ROUTES.into_iter().filter_map(on_newest));
    probes.sort_by_key(|probe| !probe.version.has(compat::CLUSTER_IN_META));
    probes
}

/// The newer versions that a site could load without an upgrade. Most sites have loaded them all.
fn on_versions_not_loaded(routes: &Routes, release: Release) -> Vec<Probe> {
    let is_released = |version: &ApiVersion| {
        version
            .first_release()
            .parse()
            .is_ok_and(|first| release >= first)
    };
    let possible = ApiVersion::all()
        .skip_while(|&version| !routes.has_version(version))
        .filter(|version| version.has(compat::DIALECTS) && is_released(version));
    let mut probes = Vec::new();
    for (family, route) in SMALL_ROUTES {
        let newest = routes.newest(family);
        let newer = possible.clone().filter(|&version| Some(version) > newest);
        probes.extend(newer.map(|version| Probe {
            family,
            version,
            route,
        }));
    }
    probes
}
