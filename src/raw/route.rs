//! Reads a path as a route and a name, which is how the checks know a request.

use reqwest::Method;

use crate::{Error, Result, compat, model::ApiVersion};

/// The routes whose second word is not the name of a record.
const WITHOUT_NAME: [&str; 5] = [
    "job/allocate",
    "job/submit",
    "jobs/requeue",
    "jobs/state",
    "new/node",
];

/// The writes to whatever matches a filter, each with the call that does it safely.
const BULK_WRITES: [(&str, &str); 6] = [
    ("DELETE slurm/jobs", "`cancel_matching`"),
    ("DELETE slurmdb/association", "`remove_association`"),
    ("DELETE slurmdb/associations", "`remove_association`"),
    ("POST slurm/jobs/requeue", "`requeue`"),
    ("POST slurm/nodes", "`change_nodes`, or `slurm/node/NAME`"),
    ("POST slurmdb/jobs", "`slurmdb/job/ID`"),
];

pub(super) struct Route<'a> {
    pub method: Method,
    family: &'a str,
    pub version: Option<ApiVersion>,
    /// What follows the version, such as `job/{}`.
    rest: String,
    /// What fills its `{}`.
    pub segment: Option<&'a str>,
}

impl<'a> Route<'a> {
    pub fn parse(method: &str, path: &'a str) -> Result<Self> {
        let method = [Method::GET, Method::POST, Method::DELETE]
            .into_iter()
            .find(|known| method.eq_ignore_ascii_case(known.as_str()))
            .ok_or_else(|| {
                Error::invalid_input(format!("{method:?} is not GET, POST or DELETE"))
            })?;
        let not_a_path = || {
            Error::invalid_input(format!(
                "{path:?} is not a path like slurm/v0.0.42/job/7 or slurmdb/qos; give a query apart \
                 from it"
            ))
        };
        let mut words = Vec::from_iter(path.trim_matches('/').split('/'));
        let has_version = words.get(1).is_some_and(|word| word.starts_with("v0."));
        let version = has_version.then(|| words.remove(1).parse()).transpose()?;
        let is_named = words.len() > 2 && !WITHOUT_NAME.contains(&&*words[1..].join("/"));
        let segment = is_named.then(|| std::mem::replace(&mut words[2], "{}"));
        let is_plain = |word: &&str| {
            !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_'))
        };
        let mut fixed = (words.iter().enumerate()).filter(|(index, _)| !is_named || *index != 2);
        if words.len() < 2 || path.contains('?') || !fixed.all(|(_, word)| is_plain(word)) {
            return Err(not_a_path());
        }
        Ok(Self {
            method,
            family: words[0],
            version,
            rest: words[1..].join("/"),
            segment,
        })
    }

    /// Refuses what no server should be sent.
    pub fn check(&self, has_body: bool) -> Result<()> {
        let route = format!("{} {}", self.method, self.name());
        if let Some((_, instead)) = BULK_WRITES.iter().find(|(bulk, _)| *bulk == route) {
            return Err(Error::invalid_input(format!(
                "{route} acts on everything if Slurm drops its filter, so it is not sent raw; use \
                 {instead}"
            )));
        }
        match (self.method == Method::POST, has_body) {
            (true, false) => Err(Error::invalid_input("a POST needs a body")),
            (false, true) => Err(Error::invalid_input(format!(
                "{route} takes no body; give its parameters as the query"
            ))),
            _ => Ok(()),
        }
    }

    /// Such as `slurm/job/{}`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.family, self.rest)
    }

    /// Such as `slurm/v0.0.42/job/{}`.
    pub fn template(&self, version: ApiVersion) -> String {
        format!("{}/{version}/{}", self.family, self.rest)
    }

    pub fn is_changing_get(&self) -> bool {
        ["slurm/reconfigure", "slurm/job/{}/requeue"].contains(&&*self.name())
    }

    /// Whether some release would act on all of job 7 when it is given `7_1`.
    pub fn may_drop_task(&self, version: ApiVersion) -> bool {
        self.method == Method::DELETE
            && self.name() == "slurm/job/{}"
            && !version.has(compat::SBATCH_KEYS)
            && !version.has(compat::SIGNAL_REPORTS_BY_JOB)
    }
}
