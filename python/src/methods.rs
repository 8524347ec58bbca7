//! Methods that Python has in another shape than the crate.
//!
//! `cargo xtask python` reads those that `surface.txt` lists. Each module adds to the type that it is named after, and
//! `this` stands for `self`. An `Option` or a `bool` becomes an optional keyword argument. A method
//! with the name of one in the crate replaces it, and adds to its docs.

use futures_util::Stream;
use slurmrest::{
    access::{Choice, Combination, Reason, UserAccess},
    accounting::UsageRequest,
    auth::{TokenSource, UserIds},
    clusters::{Answers, Clusters},
    mock::{self, People, Server},
    model::{
        GroupedUsage, HistoryFilter, JobFilter, JobId, JobRecord, JobSettings, JobSpec, Limit,
        Memory, MemoryPer, Node, PartitionSummary, ReservationSettings, Steps, Timestamp, Usage,
        UsageGrouping,
    },
    provision::{Plan, Report},
    watch::{LogChunk, Status, Watcher},
};

use crate::{callback::PythonResult, error::invalid_input, prelude::*};

pub mod client {
    use super::*;

    /// After `timeout` it raises `TimedOutError`, which is a `TimeoutError`. The job carries on.
    pub async fn wait(this: &Client, job: JobId, timeout: Option<Duration>) -> Result<Status> {
        watcher::wait(&this.watcher(), job, timeout).await
    }

    /// `on_progress` gets the part of the period that has been read, from 0 to 1.
    pub fn history(
        this: &Client,
        on_progress: Option<Callback<f64>>,
        filter: HistoryFilter,
    ) -> impl Stream<Item = slurmrest::Result<JobRecord>> + use<> {
        this.history(filter)
            .on_progress(Callback::or_nothing(on_progress))
    }

    /// With `counting_jobs`, it adds up job records even where Slurm has totals of its own. With a
    /// `user` or an `account`, it reads only their part.
    pub async fn usage(
        this: &Client,
        since: Timestamp,
        until: Timestamp,
        counting_jobs: bool,
        on_progress: Option<Callback<f64>>,
        user: Option<String>,
        account: Option<String>,
    ) -> Result<Usage> {
        let request = narrow(this.usage(since..until), user, account);
        Ok(adjust(request, counting_jobs, on_progress).await?)
    }

    /// As `usage`, with a result for each calendar month.
    pub async fn usage_by_month(
        this: &Client,
        since: Timestamp,
        until: Timestamp,
        counting_jobs: bool,
        on_progress: Option<Callback<f64>>,
        user: Option<String>,
        account: Option<String>,
    ) -> Result<Vec<Usage>> {
        let request = narrow(this.usage(since..until), user, account);
        let request = adjust(request, counting_jobs, on_progress);
        Ok(request.by_month().await?)
    }

    /// As `usage`, with a row for each combination of `by`, such as `["account", "month"]`.
    #[allow(clippy::too_many_arguments, reason = "they are keywords in Python")]
    pub async fn usage_by(
        this: &Client,
        by: Vec<UsageGrouping>,
        since: Timestamp,
        until: Timestamp,
        counting_jobs: bool,
        on_progress: Option<Callback<f64>>,
        user: Option<String>,
        account: Option<String>,
    ) -> Result<GroupedUsage> {
        let request = narrow(this.usage(since..until), user, account);
        Ok(adjust(request, counting_jobs, on_progress).by(&by).await?)
    }

    pub async fn job_records(
        this: &Client,
        ids: &[JobId],
        with_steps: bool,
    ) -> Result<Vec<JobRecord>> {
        let steps = if with_steps {
            Steps::Include
        } else {
            Steps::Skip
        };
        Ok(this.job_records(ids, steps).await?)
    }

    /// The text of a site file for the mock, with the release, nodes, partitions, QOS, accounts,
    /// users and limits. Its comments tell what slurmrestd did not reveal.
    ///
    /// With `replace_names`, people are called `user1`, `user2` and so on.
    pub async fn capture(this: &Client, replace_names: bool) -> Result<String> {
        let people = if replace_names {
            People::Numbered
        } else {
            People::Named
        };
        Ok(mock::capture(this, people).await?.text)
    }

    /// A list in `query` repeats its key. `body` is sent as JSON.
    pub async fn raw_request(
        this: &Client,
        method: &str,
        path: &str,
        query: Option<BTreeMap<String, Vec<Argument>>>,
        body: Option<Value>,
    ) -> Result<Value> {
        let mut pairs = Vec::new();
        for (key, values) in query.iter().flatten() {
            if values.is_empty() {
                let message = format!("{key} is empty; give it a value, or leave it out");
                return Err(invalid_input(message));
            }
            pairs.extend(values.iter().map(|value| (&**key, &*value.0)));
        }
        Ok((this.raw_request(method, path, &pairs, body.as_ref())).await?)
    }

    pub async fn apply(this: &Client, plan: &Plan, progress: Option<Callback<usize>>) -> Report {
        this.apply(plan, Callback::or_nothing(progress)).await
    }
}

pub mod client_builder {
    use super::*;

    pub fn on_request(this: ClientBuilder, observe: Callback<RequestRecord>) -> ClientBuilder {
        this.on_request(move |record| observe.notify(record.clone()))
    }
}

pub mod watcher {
    use super::*;

    /// After `timeout` it raises `TimedOutError`, which is a `TimeoutError`. The job carries on.
    pub async fn wait(this: &Watcher, job: JobId, timeout: Option<Duration>) -> Result<Status> {
        Ok(with_timeout(this, timeout).wait(job).await?)
    }

    /// After `timeout`, each job that has not ended has a `TimedOutError` in its place.
    pub async fn wait_all(
        this: &Watcher,
        jobs: Vec<JobId>,
        timeout: Option<Duration>,
    ) -> Vec<slurmrest::Result<Status>> {
        with_timeout(this, timeout).wait_all(jobs).await
    }
}

pub mod log_chunk {
    use super::*;

    pub fn data(this: &LogChunk) -> Bytes {
        Bytes(this.data().to_vec())
    }

    pub fn text(this: &LogChunk) -> String {
        this.text().into_owned()
    }
}

pub mod job_spec {
    use super::*;

    pub fn command(command: Command) -> JobSpec {
        match command {
            Command::Line(line) => JobSpec::command(line),
            Command::Words(words) => JobSpec::command(words),
        }
    }

    /// It takes the same values as the keywords of `submit`.
    pub fn option(this: JobSpec, name: &str, value: OptionValue) -> Result<JobSpec> {
        value.set_on(this, name)
    }

    pub fn env(this: JobSpec, name: &str, value: Argument) -> JobSpec {
        this.env(name, value)
    }

    pub fn args(this: JobSpec, arguments: Vec<Argument>) -> JobSpec {
        this.args(arguments)
    }

    pub fn partition(this: JobSpec, name: Names) -> JobSpec {
        this.partition(name.0)
    }

    /// A number is minutes. `UNLIMITED` asks for no limit too.
    pub fn time_limit(this: JobSpec, limit: TimeLimit) -> JobSpec {
        match limit.0 {
            Limit::At(limit) => this.time_limit(limit),
            Limit::Unlimited => this.option("time", limit.0),
        }
    }

    /// It may also be a `range`, or a list of indices.
    pub fn array(this: JobSpec, tasks: Indices) -> JobSpec {
        this.array(tasks.0)
    }

    /// A list of jobs means `afterok` for each. A mapping names the kind: `{"afterany": [41, 42]}`.
    pub fn dependency(this: JobSpec, condition: Dependency) -> JobSpec {
        match condition {
            Dependency(Some(condition)) => this.dependency(condition),
            Dependency(None) => this,
        }
    }

    /// A number is seconds, as for other waits.
    pub fn wait_for_room(this: JobSpec, patience: Patience) -> JobSpec {
        this.wait_for_room(patience.0)
    }

    pub fn _equals(this: &JobSpec, other: JobSpec) -> bool {
        *this == other
    }

    /// A `timedelta` counts from now.
    pub fn begin(this: JobSpec, time: When) -> JobSpec {
        this.begin(time.0)
    }
}

pub mod job_settings {
    use super::*;

    pub fn partition(this: JobSettings, name: Names) -> JobSettings {
        this.partition(name.0)
    }

    /// A list of jobs means `afterok` for each, and an empty one removes the dependency.
    pub fn dependency(this: JobSettings, condition: Dependency) -> JobSettings {
        this.dependency(condition.0.unwrap_or_default())
    }

    /// The memory of a pending job on each node: `--mem`.
    pub fn mem(this: JobSettings, amount: Memory) -> JobSettings {
        this.memory(MemoryPer::Node(amount))
    }

    /// Its memory for each CPU: `--mem-per-cpu`.
    pub fn mem_per_cpu(this: JobSettings, amount: Memory) -> JobSettings {
        this.memory(MemoryPer::Cpu(amount))
    }

    /// A `timedelta` counts from now.
    pub fn begin(this: JobSettings, time: When) -> JobSettings {
        this.begin(time.0)
    }
}

pub mod reservation_settings {
    use super::*;

    /// A `timedelta` counts from now.
    pub fn start_time(this: ReservationSettings, time: When) -> ReservationSettings {
        this.start_time(time.0)
    }

    /// A `timedelta` counts from now.
    pub fn end_time(this: ReservationSettings, time: When) -> ReservationSettings {
        this.end_time(time.0)
    }
}

pub mod job_filter {
    use super::*;

    /// A flag such as `COMPLETING` counts as a state.
    pub fn state(this: JobFilter, name: &str) -> Result<JobFilter> {
        Ok(this.state_named(name)?)
    }
}

pub mod history_filter {
    use super::*;

    pub fn state(this: HistoryFilter, name: &str) -> Result<HistoryFilter> {
        Ok(this.state(name.parse::<model::RunState>()?))
    }
}

pub mod partition_summary {
    use super::*;

    pub fn of(partition: &str, nodes: &[Node]) -> PartitionSummary {
        PartitionSummary::of(partition, nodes)
    }
}

pub mod reason {
    use super::*;

    /// A sentence for people.
    pub fn message(this: &Reason) -> String {
        this.to_string()
    }
}

pub mod user_access {
    use super::*;

    pub fn check(
        this: &UserAccess,
        account: Option<String>,
        partition: Option<String>,
        qos: Option<String>,
    ) -> Choice {
        this.check(Combination {
            account: account.as_deref(),
            partition: partition.as_deref(),
            qos: qos.as_deref(),
        })
    }
}

pub mod clusters {
    use super::*;

    pub async fn _ask(this: &Clusters, question: Function) -> Answers<PythonResult> {
        let ask = |member| question.clone().call_in_background(member);
        this.ask(ask).await
    }
}

pub mod token_source {
    use super::*;

    pub fn _custom(fetch: Function) -> TokenSource {
        TokenSource::custom(move || fetch.clone().fetch_token())
    }

    pub fn _signing_key_with_ids(path: PathBuf, look_up: Option<Function>) -> TokenSource {
        TokenSource::signing_key_with_ids(path, move |user: &str| match &look_up {
            Some(look_up) => look_up.look_up(user),
            None => UserIds::from_host(user),
        })
    }
}

pub mod server {
    use super::*;

    pub fn fail_requests(this: &Server, count: usize, status: u16) -> Result<()> {
        if !(400..600).contains(&status) {
            return Err(invalid_input(format!(
                "{status} is not a status from 400 to 599"
            )));
        }
        this.fail_requests(count, status);
        Ok(())
    }
}

fn with_timeout(watcher: &Watcher, timeout: Option<Duration>) -> Watcher {
    timeout.into_iter().fold(watcher.clone(), Watcher::timeout)
}

fn narrow(request: UsageRequest, user: Option<String>, account: Option<String>) -> UsageRequest {
    let request = user.iter().fold(request, UsageRequest::user);
    account.iter().fold(request, UsageRequest::account)
}

fn adjust(
    mut request: UsageRequest,
    counting_jobs: bool,
    on_progress: Option<Callback<f64>>,
) -> UsageRequest {
    if counting_jobs {
        request = request.counting_jobs();
    }
    request.on_progress(Callback::or_nothing(on_progress))
}
