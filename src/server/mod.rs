//! What is known of one slurmrestd, and the choice of an API version for each request.

mod cache;
mod probe;
mod routes;

use std::fmt::Display;

pub(crate) use cache::FileCache;
use probe::probe;
use reqwest::Method;
use routes::Routes;

use crate::{
    Error, ErrorKind, Result,
    compat::{self, Row},
    model::{ApiVersion, Release},
    transport::{Daemon, Identity, Request, Transport},
};

const ROUTES_FILE: &str = "routes";

/// A server's routes, release and cluster. Every dialect function takes this.
#[derive(Debug, PartialEq)]
pub(crate) struct Server {
    routes: Routes,
    /// With its patch level.
    pub release: Release,
    /// The cluster's name, if [replies tell it](compat::CLUSTER_IN_META).
    pub cluster: Option<String>,
    /// Whether the site runs slurmdbd, which it may do without offering the `slurmdb` routes.
    pub has_accounting: bool,
}

impl Server {
    /// Reads `/openapi`, unless a version is pinned, and then the `meta` of one small reply.
    pub async fn discover(transport: &Transport, pinned: Option<ApiVersion>) -> Result<Self> {
        let (routes, release) = match pinned {
            Some(version) => (Routes::Pinned(version), None),
            None => Routes::fetch(transport).await?,
        };
        let identity = match (probe(&routes, transport).await, release) {
            (Ok(identity), _) => identity,
            (Err(error), _) if error.kind() == ErrorKind::Unavailable => return Err(error),
            // A proxy may let only some routes through.
            (Err(_), Some(release)) => Identity {
                release,
                cluster: None,
                has_accounting: None,
            },
            (Err(error), None) => {
                return Err(match pinned {
                    Some(version) if error.kind() == ErrorKind::Unsupported => error.context(
                        format!("this server does not offer API {version}; pin another, or none"),
                    ),
                    _ => error,
                });
            }
        };
        Ok(Self::new(routes, identity, transport))
    }

    /// Takes the routes from the cache, if a small request or two show that they are still right.
    pub async fn from_cache(transport: &Transport, cache: &FileCache) -> Result<Option<Self>> {
        let Some((release, offered)) = cache.load(ROUTES_FILE) else {
            return Ok(None);
        };
        let routes = Routes::Offered(offered);
        let identity = probe::confirm(&routes, release, &transport.uncached()).await?;
        Ok(identity.map(|identity| Self::new(routes, identity, transport)))
    }

    pub fn store_in(&self, cache: &FileCache) {
        if let Routes::Offered(offered) = &self.routes {
            cache.store(ROUTES_FILE, &(self.release, offered));
        }
    }

    fn new(routes: Routes, identity: Identity, transport: &Transport) -> Self {
        transport.note_identity(&identity);
        Self {
            has_accounting: (identity.has_accounting).unwrap_or(routes.newest("slurmdb").is_some()),
            routes,
            release: identity.release,
            cluster: identity.cluster,
        }
    }

    /// Makes one small request, so that the transport hears which release is running.
    pub async fn probe(&self, transport: &Transport) -> Result<()> {
        probe(&self.routes, transport).await.map(drop)
    }

    /// Whether a reply with this identity can have come from this server.
    pub fn matches(&self, identity: &Identity) -> bool {
        self.release == identity.release
            && (identity.cluster.is_none() || self.cluster == identity.cluster)
    }

    /// The newest version of `slurm` or `slurmdb`.
    pub fn newest(&self, family: &str) -> Option<ApiVersion> {
        self.routes.newest(family)
    }

    /// Whether the newest version of the `slurmdb` routes has this row.
    pub fn database_has(&self, row: Row<ApiVersion>) -> bool {
        self.newest("slurmdb")
            .is_some_and(|version| version.has(row))
    }

    /// Whether this version needs slurmdbd, and the site seems to have none.
    fn lacks_database_for(&self, version: ApiVersion) -> bool {
        !self.has_accounting && version.has(compat::CONTROLLER_ROUTES_NEED_DATABASE)
            || self.always_fails(version)
    }

    /// Whether every route of this version fails, because the site has no slurmdbd.
    fn always_fails(&self, version: ApiVersion) -> bool {
        !self.has_accounting
            && self.release.has(compat::SHARED_HANDLERS_NEED_DATABASE)
            && version.has(compat::SHARED_HANDLERS)
    }

    /// Every version that has some route.
    pub fn versions(&self) -> Vec<ApiVersion> {
        let is_offered = |&version: &ApiVersion| self.routes.has_version(version);
        ApiVersion::all().filter(is_offered).collect()
    }

    /// Starts a request on the newest version that has the route, such as `slurm/job/{}`.
    pub fn route(&self, method: Method, route: &str) -> Result<(ApiVersion, Request)> {
        self.route_where(|_| true, method, route)
    }

    /// Starts a request on the newest version that has both the route and this row.
    pub fn route_with(
        &self,
        row: Row<ApiVersion>,
        method: Method,
        route: &str,
    ) -> Result<(ApiVersion, Request)> {
        self.route_where(|version| version.has(row), method, route)
    }

    /// Starts a request on the newest preferred version that has the route, or else on any other.
    pub fn route_preferring(
        &self,
        is_preferred: impl Fn(ApiVersion) -> bool,
        method: Method,
        route: &str,
    ) -> Result<(ApiVersion, Request)> {
        self.route_where(is_preferred, method.clone(), route)
            .or_else(|_| self.route(method, route))
    }

    /// Starts a request on the newest suitable version that has the route. One that
    /// [lacks its database](Self::lacks_database_for) is the last choice.
    pub fn route_where(
        &self,
        is_suitable: impl Fn(ApiVersion) -> bool,
        method: Method,
        route: &str,
    ) -> Result<(ApiVersion, Request)> {
        let (family, rest) = route.split_once('/').unwrap_or((route, ""));
        let suitable = || {
            ApiVersion::all()
                .filter(|&version| version.has(compat::DIALECTS) && is_suitable(version))
        };
        let offered = || suitable().filter(|&version| self.routes.has(&method, route, version));
        let newest_that_works = offered().rfind(|&version| !self.lacks_database_for(version));
        if let Some(version) = newest_that_works.or_else(|| offered().next_back()) {
            if self.always_fails(version) {
                return Err(Error::unsupported(format!(
                    "API {version} of slurmrestd {} fails on a site without accounting; upgrade to \
                     23.11.2, or have slurmrestd load v0.0.38 too",
                    self.release
                )));
            }
            return Ok((version, request(method, family, version, rest)));
        }
        let message = match (self.newest(family), suitable().next()) {
            (None, _) => format!(
                "this slurmrestd serves no /{family} routes; the site must load that plugin"
            ),
            (Some(newest), Some(oldest)) if newest < oldest => {
                let release = oldest.first_release();
                format!(
                    "/{route} needs API {oldest} (Slurm {release}) or later, but {newest} is the \
                     newest on offer"
                )
            }
            _ => format!("slurmrestd {} has no {method} /{route}", self.release),
        };
        Err(Error::unsupported(message))
    }
}

/// Starts a request on one version of a family of routes, such as `slurmdb`.
pub(crate) fn request(method: Method, family: &str, version: impl Display, rest: &str) -> Request {
    let request = Request::new(method, format!("{family}/{version}/{rest}"));
    match family {
        "slurm" => request.answered_by(Daemon::Controller),
        "slurmdb" => request.answered_by(Daemon::Database),
        _ => request,
    }
}
