//! Finds out from `/openapi` which routes a server has in which versions.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Error, ErrorKind, Result,
    model::{ApiVersion, Release},
    transport::{Call, Envelope, Request, Transport},
};

/// The routes on offer. A route is named without its version, as in `slurm/job/{}`.
#[derive(Debug, PartialEq)]
pub(crate) enum Api {
    /// The user vouches for one version, so the server is not asked.
    Pinned(ApiVersion),
    Offered(BTreeMap<String, BTreeSet<ApiVersion>>),
}

#[derive(Deserialize)]
struct Spec {
    #[serde(default)]
    info: Info,
    paths: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Info {
    version: Option<String>,
}

impl Api {
    pub async fn discover(transport: &Transport) -> Result<Self> {
        let request = Request::new(Method::GET, "openapi");
        let call = Call::object(request, |spec: Spec, _: &Envelope| spec);
        let spec = transport
            .send(call)
            .await
            .map_err(|failure| match failure.error.kind() {
                ErrorKind::Unsupported => failure.error.context(format!(
                    "{} is not a slurmrestd; check the URL's host, port and path",
                    transport.address()
                )),
                _ => failure.error,
            })?;
        transport.identity().release = spec.release();
        Self::offered_by(&spec)
    }

    /// Starts a request on the newest version that has the route.
    pub fn route(&self, method: Method, route: &str) -> Result<(ApiVersion, Request)> {
        self.route_since(ApiVersion::OLDEST, method, route)
    }

    /// Starts a request on the newest version that has the route, if that is `oldest` or later.
    pub fn route_since(
        &self,
        oldest: ApiVersion,
        method: Method,
        route: &str,
    ) -> Result<(ApiVersion, Request)> {
        let versions = ApiVersion::all()
            .rev()
            .take_while(|&version| version >= oldest);
        self.route_among(versions, method, route)
    }

    /// Starts a request on the first of `versions` that has the route.
    pub fn route_among(
        &self,
        mut versions: impl Iterator<Item = ApiVersion> + Clone,
        method: Method,
        route: &str,
    ) -> Result<(ApiVersion, Request)> {
        let (family, rest) = route.split_once('/').unwrap_or((route, ""));
        let oldest = versions.clone().min().unwrap_or(ApiVersion::NEWEST);
        let version = versions
            .find(|&version| self.has(route, version))
            .ok_or_else(|| {
                Error::unsupported(match self.newest(family) {
                    None => format!(
                        "this slurmrestd serves no /{family} routes; the site must load that plugin"
                    ),
                    Some(newest) if newest < oldest => format!(
                        "/{route} needs API {oldest} or later, but {newest} is the newest on offer"
                    ),
                    Some(_) => format!("this slurmrestd's release has no /{route}"),
                })
            })?;
        Ok((
            version,
            Request::new(method, format!("{family}/{version}/{rest}")),
        ))
    }

    /// The newest version of `slurm` or `slurmdb`.
    pub fn newest(&self, family: &str) -> Option<ApiVersion> {
        match self {
            Self::Pinned(version) => Some(*version),
            Self::Offered(routes) => routes
                .iter()
                .filter(|(route, _)| route.split('/').next() == Some(family))
                .filter_map(|(_, versions)| versions.last().copied())
                .max(),
        }
    }

    /// Every version that has some route.
    #[cfg(feature = "__typed")]
    pub fn versions(&self) -> Vec<ApiVersion> {
        let is_offered = |version: &ApiVersion| match self {
            Self::Pinned(pinned) => pinned == version,
            Self::Offered(routes) => routes.values().any(|versions| versions.contains(version)),
        };
        ApiVersion::all().filter(is_offered).collect()
    }

    fn has(&self, route: &str, version: ApiVersion) -> bool {
        match self {
            Self::Pinned(pinned) => *pinned == version,
            Self::Offered(routes) => routes.get(route).is_some_and(|it| it.contains(&version)),
        }
    }

    fn offered_by(spec: &Spec) -> Result<Self> {
        let mut routes = BTreeMap::<String, BTreeSet<ApiVersion>>::new();
        let mut passed_over = BTreeSet::new();
        for (route, version) in spec.paths.keys().filter_map(|path| split_version(path)) {
            match version.parse() {
                Ok(version) => routes.entry(route).or_default().insert(version),
                Err(_) => passed_over.insert(version),
            };
        }
        if routes.is_empty() && passed_over.is_empty() {
            let message =
                "this is not slurmrestd: its /openapi has none of Slurm's routes; check the URL";
            return Err(Error::unsupported(message));
        }
        if routes.is_empty() {
            let offered = Vec::from_iter(passed_over).join(", ");
            return Err(Error::unsupported(format!(
                "no API version in common: the server offers [{offered}] and this client speaks {} \
                 to {}; upgrade the older of the two",
                ApiVersion::OLDEST,
                ApiVersion::NEWEST
            )));
        }
        Ok(Self::Offered(routes))
    }
}

impl Spec {
    /// Before 23.11 the field holds some plugin's version instead.
    fn release(&self) -> Option<Release> {
        self.info
            .version
            .as_ref()?
            .strip_prefix("Slurm-")?
            .parse()
            .ok()
    }
}

/// Turns `/slurm/v0.0.42/job/{job_id}/` into `slurm/job/{}` and `v0.0.42`.
fn split_version(path: &str) -> Option<(String, &str)> {
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());
    let mut route = segments.next()?.to_owned();
    let version = segments
        .next()
        .filter(|version| version.starts_with("v0."))?;
    for segment in segments {
        route.extend([
            "/",
            if segment.starts_with('{') {
                "{}"
            } else {
                segment
            },
        ]);
    }
    Some((route, version))
}
