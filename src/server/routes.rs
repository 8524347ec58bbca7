//! The routes that a server offers, as its `/openapi` lists them.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Error, ErrorKind, Result, compat,
    model::{ApiVersion, Release},
    transport::{Call, Envelope, Request, Subject, Transport},
};

/// A route is named without its version, as in `slurm/job/{}`.
#[derive(Debug, PartialEq)]
pub(super) enum Routes {
    /// The user vouches for one version, so the server is not asked.
    Pinned(ApiVersion),
    Offered(Offered),
}

/// The versions of each route and method. Methods are in lower case, as `/openapi` has them.
pub(super) type Offered = BTreeMap<String, BTreeMap<String, BTreeSet<ApiVersion>>>;

#[derive(Deserialize)]
struct Spec {
    #[serde(default)]
    info: Info,
    paths: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
}

#[derive(Default, Deserialize)]
struct Info {
    version: Option<String>,
}

impl Routes {
    /// Also returns the release, which `/openapi` names from 23.11.
    pub async fn fetch(transport: &Transport) -> Result<(Self, Option<Release>)> {
        let request = Request::new(Method::GET, "openapi").about(Subject::Routes);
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
        Ok((Self::offered_by(&spec)?, spec.release()))
    }

    pub fn has(&self, method: &Method, route: &str, version: ApiVersion) -> bool {
        match self {
            Self::Pinned(pinned) => *pinned == version,
            Self::Offered(routes) => routes
                .get(route)
                .and_then(|methods| methods.get(&method.as_str().to_ascii_lowercase()))
                .is_some_and(|versions| versions.contains(&version)),
        }
    }

    /// The newest version of `slurm` or `slurmdb` that the dialects speak.
    pub fn newest(&self, family: &str) -> Option<ApiVersion> {
        let routes = match self {
            Self::Pinned(version) => return Some(*version),
            Self::Offered(routes) => routes,
        };
        routes
            .iter()
            .filter(|(route, _)| route.split('/').next() == Some(family))
            .flat_map(|(_, methods)| methods.values().flatten().copied())
            .filter(|version| version.has(compat::DIALECTS))
            .max()
    }

    /// Whether this version has any route.
    pub fn has_version(&self, version: ApiVersion) -> bool {
        match self {
            Self::Pinned(pinned) => *pinned == version,
            Self::Offered(routes) => {
                let mut versions = routes.values().flat_map(BTreeMap::values);
                versions.any(|versions| versions.contains(&version))
            }
        }
    }

    fn offered_by(spec: &Spec) -> Result<Self> {
        let mut routes = Offered::new();
        let mut unknown_versions = BTreeSet::new();
        for (path, methods) in &spec.paths {
            let Some((route, version)) = split_version(path) else {
                continue;
            };
            let Ok(version) = version.parse() else {
                unknown_versions.insert(version);
                continue;
            };
            for method in methods.keys() {
                let methods = routes.entry(route.clone()).or_default();
                methods.entry(method.clone()).or_default().insert(version);
            }
        }
        if routes.is_empty() && unknown_versions.is_empty() {
            let message =
                "this is not slurmrestd: its /openapi has none of Slurm's routes; check the URL";
            return Err(Error::unsupported(message));
        }
        if routes.is_empty() {
            let offered = Vec::from_iter(unknown_versions).join(", ");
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
        let version = self.info.version.as_ref()?;
        version.strip_prefix("Slurm-")?.parse().ok()
    }
}

/// Turns `/slurm/v0.0.42/job/{job_id}/` into `slurm/job/{}` and `v0.0.42`.
fn split_version(path: &str) -> Option<(String, &str)> {
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());
    let mut route = segments.next()?.to_owned();
    let version = segments
        .next()
        .filter(|segment| segment.starts_with("v0."))?;
    for segment in segments {
        let is_parameter = segment.starts_with('{');
        route.extend(["/", if is_parameter { "{}" } else { segment }]);
    }
    Some((route, version))
}
