//! A request before it is sent, in a form that the checks can read.

use reqwest::Method;
use serde_json::Value;

use crate::{
    Result,
    model::ApiVersion,
    server,
    transport::{Request, Subject},
};

#[derive(Clone)]
pub(super) struct Draft {
    pub method: Method,
    /// Such as `slurm/v0.0.42/job/{}`.
    pub path: String,
    /// What fills the path's `{}`.
    pub segment: Option<String>,
    /// Each key with one value, or with the items of a list that is written with commas.
    pub query: Vec<(String, Vec<String>)>,
    pub body: Option<Value>,
    pub changes_state: bool,
}

impl Draft {
    pub fn version(&self) -> Result<ApiVersion> {
        self.parts().1.parse()
    }

    /// The method and path without the version, such as `POST slurm/job/{}`.
    pub fn route(&self) -> String {
        let (family, _, rest) = self.parts();
        format!("{} {family}/{rest}", self.method)
    }

    /// The path's family, its version and the rest.
    fn parts(&self) -> (&str, &str, &str) {
        let (family, rest) = self.path.split_once('/').unwrap_or_default();
        let (version, rest) = rest.split_once('/').unwrap_or_default();
        (family, version, rest)
    }

    /// What a dialect would say the request is about.
    pub fn subject(&self) -> Option<Subject> {
        let is_read = self.method == Method::GET;
        Some(match self.parts() {
            (_, _, "ping") => Subject::Ping,
            ("slurm", _, "job/submit" | "job/allocate") => Subject::NewJob,
            ("slurm", _, "job/{}" | "job/{}/requeue") => Subject::Job,
            ("slurm", _, "nodes") if is_read => Subject::NodeList,
            ("slurm", _, "node/{}" | "nodes") => Subject::Node,
            ("slurm", _, "partitions") if is_read => Subject::PartitionList,
            ("slurm", _, "partition/{}") => Subject::Partition,
            ("slurm", _, "reservation" | "reservation/{}") => Subject::Reservation,
            ("slurmdb", _, "accounts") if is_read => Subject::AccountList,
            _ => return None,
        })
    }

    fn is_large_listing(&self) -> bool {
        // A search of one account's jobs still covers a whole period.
        let has_period = self.query.iter().any(|(key, _)| key.ends_with("_time"));
        let is_narrow = NARROWING_KEYS.iter().any(|key| self.has(key)) && !has_period;
        self.method == Method::GET && LARGE_LISTINGS.contains(&self.parts().2) && !is_narrow
    }

    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a String> {
        let matching = self.query.iter().filter(move |(name, _)| *name == key);
        matching.flat_map(|(_, values)| values)
    }

    pub fn has(&self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    pub fn body(&self) -> &Value {
        self.body.as_ref().unwrap_or(&Value::Null)
    }

    pub fn request(&self) -> Request {
        let (family, version, rest) = self.parts();
        let mut request = server::request(self.method.clone(), family, version, rest);
        if let Some(subject) = self.subject() {
            request = request.about(subject);
        }
        if self.is_large_listing() {
            request = request.large_listing();
        }
        if let Some(segment) = &self.segment {
            request = request.segment(segment);
        }
        for (key, values) in &self.query {
            request = request.query(key, values.join(","));
        }
        if let Some(body) = &self.body {
            request = request.json(body);
        }
        if self.changes_state {
            request = request.changes_state();
        }
        if APPLIED_IN_PIECES.contains(&self.route().as_str()) {
            request = request.may_apply_in_part();
        }
        request
    }
}

/// The listings that grow with the site, and the query keys that narrow them to a few records.
const LARGE_LISTINGS: [&str; 8] = [
    "accounts",
    "associations",
    "jobs",
    "jobs/state",
    "nodes",
    "shares",
    "users",
    "wckeys",
];
const NARROWING_KEYS: [&str; 5] = ["account", "id", "job_id", "step", "user"];

/// Writes that Slurm does not undo when it refuses a later field, task or record. Those to slurmdbd
/// are otherwise one transaction, but adding a cluster creates tables, which commits it.
const APPLIED_IN_PIECES: [&str; 14] = [
    "DELETE slurm/jobs",
    "DELETE slurm/node/{}",
    "GET slurm/job/{}/requeue",
    "POST slurm/job/{}",
    "POST slurm/jobs/requeue",
    "POST slurm/new/node",
    "POST slurm/node/{}",
    "POST slurm/nodes",
    "POST slurm/partitions",
    "POST slurm/reservation",
    "POST slurm/reservations",
    "POST slurmdb/clusters",
    "POST slurmdb/config",
    "POST slurmdb/jobs",
];

/// The items of a JSON list. Anything else has none.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
