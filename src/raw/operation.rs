//! A generated method or `raw_request` describes a request, and this checks and sends it.

use std::fmt::Display;

use reqwest::Method;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    crashes,
    draft::Draft,
    filter, omissions, queries,
    reply::{self, Decode, Reply},
};
use crate::{Client, Error, ErrorKind, Result, client::Writes, compat, model::Timestamp};

/// Slurm's date parser refuses Unix times before this one, which is in January 1970.
const EARLIEST_TIME: i64 = 1_000_000;

/// A request being built. The first error in it is reported instead of sending it.
pub(crate) struct Operation<'a> {
    client: &'a Client,
    draft: Draft,
    error: Option<Error>,
    /// The id of a part of a job, if only newer releases would honour it.
    task: Option<String>,
}

// Parameters come as `&Option<T>` so that generated code can pass every field alike.
// Some steps are needed by only some versions.
#[cfg_attr(not(feature = "all-versions"), allow(dead_code))]
impl<'a> Operation<'a> {
    pub fn new(client: &'a Client, method: Method, path: &str) -> Self {
        let draft = Draft {
            method,
            path: path.into(),
            segment: None,
            query: Vec::new(),
            body: None,
            changes_state: false,
        };
        Self {
            client,
            draft,
            error: None,
            task: None,
        }
    }

    pub fn segment(mut self, value: impl Display) -> Self {
        self.draft.segment = Some(value.to_string());
        self
    }

    pub fn body(mut self, body: &impl Serialize) -> Self {
        let body = serde_json::to_value(body).map(|body| self.draft.body = Some(body));
        self.check(body.map_err(|error| {
            Error::invalid_input(format!("the request is not valid JSON: {error}"))
        }))
    }

    pub fn changes_state(mut self) -> Self {
        self.draft.changes_state = true;
        self
    }

    pub fn value(mut self, key: &str, value: &Option<impl Display>) -> Self {
        let entry = value
            .as_ref()
            .map(|value| (key.into(), vec![value.to_string()]));
        self.draft.query.extend(entry);
        self
    }

    /// Every switch is off unless it is sent.
    pub fn switch(self, key: &'static str, is_on: bool) -> Self {
        self.value(key, &is_on.then_some(true))
    }

    pub fn time(self, key: &'static str, time: &Option<Timestamp>) -> Self {
        self.value(
            key,
            &time.map(|time| format!("uts{}", time.unix().max(EARLIEST_TIME))),
        )
    }

    /// Sends a list as `key=a,b`.
    pub fn csv(mut self, key: &str, list: &Option<Vec<impl Display>>) -> Self {
        let items: Vec<_> = list.iter().flatten().map(ToString::to_string).collect();
        if !items.is_empty() {
            self.draft.query.push((key.into(), items));
        }
        self.refuse_empty(key, list)
    }

    /// Sends a list as `key=a&key=b`.
    pub fn repeated(self, key: &'static str, list: &Option<Vec<impl Display>>) -> Self {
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
        let reply = Box::pin(self.exchange(reply::decode::<T>, false)).await?;
        Ok(reply.into_value().unwrap_or_default())
    }

    /// Returns `None` where Slurm says that nothing has changed.
    pub async fn send_if_changed<T>(self) -> Result<Option<T>>
    where
        T: DeserializeOwned + Default + Send + 'static,
    {
        let reply = Box::pin(self.exchange(reply::decode::<T>, true)).await?;
        Ok(reply.into_value())
    }

    async fn exchange(self, decode: Decode, is_conditional: bool) -> Result<Reply> {
        let Self {
            client,
            mut draft,
            error,
            task,
        } = self;
        error.map_or(Ok(()), Err)?;
        draft.request().check()?;
        queries::check(&draft)?;
        if let Some(task) = task
            && (client.current_server().await?.release).has(compat::TYPED_SIGNAL_DROPS_TASK)
        {
            return Err(Error::unsupported(format!(
                "before Slurm 24.11 this version would signal the whole job instead of {task:?}; \
                 give the task's own job id"
            )));
        }
        let mut _turn = None;
        if draft.method != Method::GET && draft.path.starts_with("slurmdb/") {
            _turn = Some(client.lock(Writes::Database).await?);
        }
        crashes::check(client, &draft).await?;
        omissions::check(client, &draft).await?;
        queries::adapt_to_release(client, &mut draft).await?;
        let version = draft.version()?;
        let call = reply::call(draft, decode, is_conditional);
        let reply = client.send_as_is(version, call).await?;
        if matches!(reply, Reply::NoPartitions)
            && !client.ping().await?.iter().any(|ping| ping.responding)
        {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "slurmctld is not answering",
            ));
        }
        Ok(reply)
    }

    fn refuse_empty<T>(self, key: &str, list: &Option<Vec<T>>) -> Self {
        match list.as_deref() {
            Some([]) if key != "flags" => self.check(Err(filter::empty(key))),
            _ => self,
        }
    }

    fn check(mut self, outcome: Result<()>) -> Self {
        self.error = self.error.or(outcome.err());
        self
    }
}
