//! A typed request before it is sent, in a form that the checks can read.

use reqwest::Method;
use serde_json::Value;

use crate::{Result, model::ApiVersion, transport::Request};

#[derive(Clone)]
pub(super) struct Draft {
    pub method: Method,
    /// Such as `slurm/v0.0.42/job/{}`.
    pub path: &'static str,
    /// What fills the path's `{}`.
    pub segment: Option<String>,
    /// Each key with one value, or with the items of a list that is written with commas.
    pub query: Vec<(&'static str, Vec<String>)>,
    pub body: Option<Value>,
    pub changes_state: bool,
}

impl Draft {
    pub fn version(&self) -> Result<ApiVersion> {
        self.path.split('/').nth(1).unwrap_or_default().parse()
    }

    /// The method and path without the version, such as `POST slurm/job/{}`.
    pub fn route(&self) -> String {
        let (family, rest) = self.path.split_once('/').unwrap_or_default();
        let (_version, rest) = rest.split_once('/').unwrap_or_default();
        format!("{} {family}/{rest}", self.method)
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
        let mut request = Request::new(self.method.clone(), self.path);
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
