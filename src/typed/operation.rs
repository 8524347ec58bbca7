//! What a generated method does: it describes a request, and this sends it.

use std::fmt::Display;

use reqwest::Method;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    filter,
    reply::{self, Decode, Reply},
};
use crate::{
    Client, Error, Result,
    model::{Release, Timestamp},
    transport::Request,
};

/// Slurm's date parser refuses Unix times before this one, which is in January 1970.
const EARLIEST_TIME: i64 = 1_000_000;

/// A request being built. The first mistake in it is reported instead of sending it.
pub(crate) struct Operation<'a> {
    client: &'a Client,
    method: Method,
    path: &'static str,
    request: Result<Request>,
    /// The id of a part of a job, if only newer releases would honour it.
    task: Option<String>,
}

// Parameters come as `&Option<T>` so that generated code can pass every field alike.
// Some steps are needed by only some versions.
#[cfg_attr(not(feature = "all-versions"), allow(dead_code))]
impl<'a> Operation<'a> {
    pub fn new(client: &'a Client, method: Method, path: &'static str) -> Self {
        let request = Ok(Request::new(method.clone(), path));
        Self {
            client,
            method,
            path,
            request,
            task: None,
        }
    }

    pub fn segment(self, value: impl Display) -> Self {
        self.with(|request| request.segment(value))
    }

    pub fn body(self, body: &impl Serialize) -> Self {
        self.with(|request| request.json(body))
    }

    pub fn changes_state(self) -> Self {
        self.with(Request::changes_state)
    }

    pub fn value(self, key: &str, value: &Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(|request| request.query(key, value)),
            None => self,
        }
    }

    /// Every switch is off unless it is sent.
    pub fn switch(self, key: &str, is_on: bool) -> Self {
        self.value(key, &is_on.then_some(true))
    }

    pub fn time(self, key: &str, time: &Option<Timestamp>) -> Self {
        self.value(
            key,
            &time.map(|time| format!("uts{}", time.unix().max(EARLIEST_TIME))),
        )
    }

    /// Sends a list as `key=a,b`.
    pub fn csv(self, key: &str, list: &Option<Vec<impl Display>>) -> Self {
        let items: Vec<_> = list.iter().flatten().map(ToString::to_string).collect();
        self.refuse_empty(key, list)
            .value(key, &list.as_ref().map(|_| items.join(",")))
    }

    /// Sends a list as `key=a&key=b`.
    pub fn repeated(self, key: &str, list: &Option<Vec<impl Display>>) -> Self {
        let items = list.iter().flatten();
        items.fold(self.refuse_empty(key, list), |this, item| {
            this.value(key, &Some(item))
        })
    }

    /// Refuses a query or body in which none of `filters` is set, or any filter is empty.
    pub fn require_filter(self, fields: &impl Serialize, filters: &[&str]) -> Self {
        self.check(filter::require(
            &serde_json::to_value(fields).unwrap_or_default(),
            filters,
        ))
    }

    /// Refuses an id like `7_1` or `8+1` where slurmrestd would act on all of job 7 or 8.
    pub fn refuse_task_before_24_11(mut self, job_id: &impl Display) -> Self {
        self.task = Some(job_id.to_string()).filter(|id| id.contains(['_', '+', '.']));
        self
    }

    /// Where Slurm finds nothing, the reply's lists are empty.
    pub async fn send<T: DeserializeOwned + Default + Send + 'static>(self) -> Result<T> {
        let reply = self.exchange(reply::decode::<T>, false).await?;
        Ok(reply.into_value().unwrap_or_default())
    }

    /// Returns `None` where Slurm says that nothing has changed.
    pub async fn send_if_changed<T>(self) -> Result<Option<T>>
    where
        T: DeserializeOwned + Default + Send + 'static,
    {
        Ok(self.exchange(reply::decode::<T>, true).await?.into_value())
    }

    async fn exchange(self, decode: Decode, is_conditional: bool) -> Result<Reply> {
        if let Some(task) = self.task
            && self.client.release().await? < Release::new(24, 11)
        {
            return Err(Error::unsupported(format!(
                "before Slurm 24.11 this version would signal the whole job instead of {task:?}; \
                 give the task's own job id"
            )));
        }
        let route = reply::Route {
            method: self.method,
            path: self.path,
            is_conditional,
        };
        self.client
            .send_as_is(route.call(self.request?, decode))
            .await
    }

    fn refuse_empty<T>(self, key: &str, list: &Option<Vec<T>>) -> Self {
        match list.as_deref() {
            Some([]) if key != "flags" => self.check(Err(filter::empty(key))),
            _ => self,
        }
    }

    fn with(mut self, change: impl FnOnce(Request) -> Request) -> Self {
        self.request = self.request.map(change);
        self
    }

    fn check(mut self, verdict: Result<()>) -> Self {
        self.request = self.request.and_then(|request| verdict.map(|()| request));
        self
    }
}
