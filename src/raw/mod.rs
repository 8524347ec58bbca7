//! Requests in Slurm's own terms, and the checks that they share with the typed versions.

mod crashes;
mod draft;
mod existing;
mod filter;
mod omissions;
mod operation;
mod queries;
mod reply;
mod route;

pub(crate) use operation::Operation;
use route::Route;
use serde_json::Value;

use crate::{Client, Result, text::refuse_token};

/// # Raw requests
impl Client {
    /// Sends any request of slurmrestd's API, for what the other calls lack, and returns its reply.
    ///
    /// `path` is such as `slurm/v0.0.42/job/7`. Without a version, as in `slurm/diag`, it goes to the
    /// newest that has the route. Names and values are given plainly, and are encoded here. The reply
    /// is null where Slurm says only that it found or changed nothing.
    ///
    /// Tokens, retries and errors are those of any other call, and a write is never sent twice. A
    /// request that is known to crash this release, or to erase a setting that it leaves out, is
    /// refused. So is a write to whatever matches a filter, since Slurm drops a filter that it does
    /// not know and then acts on everything.
    ///
    /// ```no_run
    /// # async fn example(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let query = [("users", "ada")];
    /// let reply = slurm.raw_request("GET", "slurmdb/v0.0.42/jobs", &query, None).await?;
    /// println!("{}", reply["jobs"][0]["mcs"]);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn raw_request(
        &self,
        method: &str,
        path: &str,
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Value> {
        refuse_token(method, "the method")?;
        refuse_token(path, "the path")?;
        let route = Route::parse(method, path)?;
        route.check(body.is_some())?;
        let version = match route.version {
            Some(version) => version,
            None => {
                let server = self.server().await?;
                server.route(route.method.clone(), &route.name())?.0
            }
        };
        let mut operation = Operation::new(self, route.method.clone(), &route.template(version));
        if let Some(segment) = route.segment {
            if route.may_drop_task(version) {
                operation = operation.refuse_task_before_24_11(&segment);
            }
            operation = operation.segment(segment);
        }
        for (key, value) in query {
            refuse_token(&format!("{key}={value}"), "the query")?;
            operation = operation.csv(key, &Some(value.split(',').collect()));
        }
        if let Some(body) = body {
            operation = operation.body(body);
        }
        if route.is_changing_get() {
            operation = operation.changes_state();
        }
        operation.send().await
    }
}
