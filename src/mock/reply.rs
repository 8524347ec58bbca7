//! What a route answers, and the envelope of `meta`, `errors` and `warnings` around it.

use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::{
    errno::{self, Errno},
    site::State,
    wire::{EMPTY, Row, Wire, row},
};

/// An `Err` is a reply with one error and nothing else.
pub(super) type Outcome = Result<Reply, Problem>;

#[derive(Debug, Default)]
pub(super) struct Reply {
    pub body: Row,
    pub errors: Vec<Problem>,
    pub warnings: Vec<String>,
    /// Set where the status does not follow from the first error.
    pub status: Option<u16>,
    /// A piece of the JSON text, and what is sent in its place although that is not JSON.
    pub defect: Option<(&'static str, &'static str)>,
}

/// A reply of slurmrestd's router or of a proxy, in plain text.
pub(super) struct HttpError(pub u16, pub &'static str);

/// An entry of `errors`.
#[derive(Debug, Clone)]
pub(super) struct Problem {
    pub errno: Errno,
    pub description: Option<String>,
}

impl Errno {
    pub fn because(self, description: impl ToString) -> Problem {
        Problem {
            errno: self,
            description: Some(description.to_string()),
        }
    }
}

impl Reply {
    pub fn list(key: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut body = Row::default();
        body.put(key, rows.into_iter().map(|row| row.0).collect());
        body.into()
    }

    /// Adds keys to the body.
    pub fn and(mut self, keys: Row) -> Self {
        self.body = self.body.and(keys);
        self
    }

    pub fn error(mut self, problem: impl Into<Problem>) -> Self {
        self.errors.push(problem.into());
        self
    }

    pub fn warning(mut self, description: impl ToString) -> Self {
        self.warnings.push(description.to_string());
        self
    }

    pub fn status(mut self, status: u16) -> Self {
        self.status = Some(status);
        self
    }

    pub fn into_response(self, route: &str, wire: &Wire, state: &State) -> Response {
        let first = self.errors.first().map_or(errno::NONE, |first| first.errno);
        let status = self.status.unwrap_or(first.status(&wire.build));
        if matches!(status, 204 | 304) {
            return status_code(status).into_response();
        }
        let errors = self.errors.iter().map(|problem| problem.entry(route, wire));
        let warnings = self.warnings.iter().map(|description| {
            row! { wire; "description" => description; "source" => SOURCE; }
        });
        let body = self.body.and(row! { wire;
            "meta" => meta(wire, state);
            "errors" => Vec::from_iter(errors);
            [39..] "warnings" => Vec::from_iter(warnings);
        });
        let mut text = Value::Object(body.0).to_string();
        if let Some((right, wrong)) = self.defect {
            text = text.replace(right, wrong);
        }
        json_response(status, &text)
    }
}

pub(super) fn json_response(status: u16, body: &dyn ToString) -> Response {
    let headers = [(CONTENT_TYPE, "application/json")];
    (status_code(status), headers, body.to_string()).into_response()
}

fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl From<HttpError> for Response {
    fn from(HttpError(status, text): HttpError) -> Self {
        (status_code(status), [(CONTENT_TYPE, "text/plain")], text).into_response()
    }
}

/// Where Slurm names one of its C functions.
const SOURCE: &str = "slurmrest::mock";

impl Problem {
    fn entry(&self, route: &str, wire: &Wire) -> Row {
        let Errno(number, text) = self.errno;
        let description = self.description.as_deref();
        let is_old_slurm = wire.is(..39) && self.errno != errno::NOT_SUPPORTED;
        let is_about = |noun| is_old_slurm && route.starts_with(noun);
        if is_about("slurm/partition") || is_about("slurm/node") || is_about("slurm/reservation") {
            row! { wire; "error" => text; "errno" => number; }
        } else if is_about("slurm/job/submit") && (0..9000).contains(&number) {
            row! { wire; "error" => text; "error_code" => number; }
        } else if wire.is(..40) && number == 0 {
            row! { wire; "description" => description.unwrap_or(text); "source" => SOURCE; }
        } else {
            let mut entry =
                row! { wire; "error" => text; "error_number" => number; "source" => SOURCE; };
            if description.is_some() || wire.is(39..) {
                entry.put("description", description.unwrap_or(text).into());
            }
            entry
        }
    }
}

impl From<Errno> for Problem {
    fn from(errno: Errno) -> Self {
        Self {
            errno,
            description: None,
        }
    }
}

/// A value in the request that makes no sense.
impl From<crate::Error> for Problem {
    fn from(error: crate::Error) -> Self {
        errno::PARSING.because(error)
    }
}

impl From<Problem> for Reply {
    fn from(problem: Problem) -> Self {
        Self::default().error(problem)
    }
}

impl From<Row> for Reply {
    fn from(body: Row) -> Self {
        Self {
            body,
            ..Self::default()
        }
    }
}

fn meta(wire: &Wire, state: &State) -> Row {
    let release = wire.build.release;
    let version = format!("v0.0.{}", wire.version);
    let (plugin, title) = match (wire.is(..40), wire.is_database) {
        (true, true) => (format!("db{version}"), format!("DB {version}")),
        (true, false) => (version.clone(), version.clone()),
        (false, true) => ("slurmdbd".into(), "slurmdbd".into()),
        (false, false) => ("slurmctld".into(), "slurmctld".into()),
    };
    let meta = row! { wire;
        "plugin.type" => format!("openapi/{plugin}");
        "plugin.name" => format!("Slurm OpenAPI {title}");
        [39..40] "plugin.data_parser" => version;
        [40..] "plugin.data_parser" => format!("data_parser/{version}");
        [40..] "plugin.accounting_storage" => state.accounting_storage();
        [39..] "client.source", [40..] "client.user" "client.group" => "";
        [40..] "command" => EMPTY;
        [..40] "Slurm.release", [40..] "slurm.release" => release.to_string();
        [..40] "Slurm.version.major" => release.major;
        [..40] "Slurm.version.minor" => release.minor;
        [..40] "Slurm.version.micro" => release.micro;
        [40..] "slurm.version.major" => release.major.to_string();
        [40..] "slurm.version.minor" => format!("{:02}", release.minor);
        [40..] "slurm.version.micro" => release.micro.to_string();
    };
    if wire.build.is_patch(23, 11, 0..1) {
        return meta;
    }
    meta.and(row! { wire; [40..] "slurm.cluster" => state.database.cluster; })
}
