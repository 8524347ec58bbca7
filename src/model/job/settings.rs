use crate::{
    Error, Result,
    model::{Limit, MemoryPer, TimeChange, Timestamp},
};

/// The largest amount of `--nice` that Slurm takes, in either direction.
const MAX_NICE: u32 = i32::MAX as u32 - 2;
/// Slurm takes an earlier time for a mistake.
const EARLIEST_TIME: i64 = 1_000_000;

/// What [`Client::change_job`](crate::Client::change_job) changes. All else is left as it is.
///
/// ```
/// use slurmrest::model::{JobSettings, TimeSpan};
///
/// let shorter = JobSettings::default().time_limit(TimeSpan::from_mins(30)).partition("debug");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct JobSettings {
    pub(crate) time_limit: Option<TimeChange>,
    pub(crate) partition: Option<String>,
    pub(crate) qos: Option<String>,
    pub(crate) account: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) comment: Option<String>,
    pub(crate) dependency: Option<String>,
    pub(crate) nice: Option<i32>,
    pub(crate) begin: Option<Timestamp>,
    pub(crate) memory: Option<MemoryPer>,
    pub(crate) node_count: Option<u32>,
    pub(crate) array_throttle: Option<Limit<u32>>,
}

impl JobSettings {
    /// The time limit, or an amount to add or subtract. It is rounded up to minutes. Only an
    /// operator may raise a running job's.
    pub fn time_limit(mut self, limit: impl Into<TimeChange>) -> Self {
        self.time_limit = Some(limit.into());
        self
    }

    /// The partition of a pending job, or several with commas between them.
    pub fn partition(mut self, name: impl Into<String>) -> Self {
        self.partition = Some(name.into());
        self
    }

    /// The QOS of a pending job.
    pub fn qos(mut self, name: impl Into<String>) -> Self {
        self.qos = Some(name.into());
        self
    }

    /// The account of a pending job.
    pub fn account(mut self, name: impl Into<String>) -> Self {
        self.account = Some(name.into());
        self
    }

    /// The job's name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The comment. An empty one removes it.
    pub fn comment(mut self, text: impl Into<String>) -> Self {
        self.comment = Some(text.into());
        self
    }

    /// What a pending job waits for, such as `afterok:41`. An empty condition removes the old one.
    pub fn dependency(mut self, condition: impl Into<String>) -> Self {
        self.dependency = Some(condition.into());
        self
    }

    /// What is taken off the priority. Only an operator may give a negative amount.
    pub fn nice(mut self, amount: i32) -> Self {
        self.nice = Some(amount);
        self
    }

    /// The earliest time at which a pending job may start.
    pub fn begin(mut self, time: Timestamp) -> Self {
        self.begin = Some(time);
        self
    }

    /// The memory of a pending job, for each node or each CPU. It is rounded up to mebibytes.
    pub fn memory(mut self, amount: MemoryPer) -> Self {
        self.memory = Some(amount);
        self
    }

    /// How many nodes a pending job needs: exactly so many, as with `NumNodes=2-2`.
    pub fn node_count(mut self, nodes: u32) -> Self {
        self.node_count = Some(nodes);
        self
    }

    /// How many tasks of an array may run at once: the `%4` of `--array=0-99%4`.
    pub fn array_throttle(mut self, tasks: impl Into<Limit<u32>>) -> Self {
        self.array_throttle = Some(tasks.into());
        self
    }

    /// The settings that are text, by their key in a request.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("partition", &self.partition),
            ("qos", &self.qos),
            ("account", &self.account),
            ("name", &self.name),
            ("comment", &self.comment),
            ("dependency", &self.dependency),
        ];
        (all.into_iter()).filter_map(|(key, text)| Some((key, text.as_deref()?)))
    }

    /// Whether it moves the job to another partition, QOS or account.
    pub(crate) fn moves_job(&self) -> bool {
        self.partition.is_some() || self.qos.is_some() || self.account.is_some()
    }

    /// Refuses the values that Slurm would ignore, or take for something else.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::invalid_input(message));
        if *self == Self::default() {
            return refuse("no setting is given, so there is nothing to change".into());
        }
        for (key, text) in self.texts() {
            if text.trim().is_empty() && !matches!(key, "comment" | "dependency") {
                return refuse(format!("the {key} is empty; leave it out to keep it"));
            }
            if text.contains('\0') {
                return refuse(format!("the {key} holds a NUL character"));
            }
        }
        self.time_limit.map_or(Ok(()), TimeChange::check)?;
        if self.nice.is_some_and(|nice| nice.unsigned_abs() > MAX_NICE) {
            return refuse(format!("nice is from -{MAX_NICE} to {MAX_NICE}"));
        }
        if self.begin.is_some_and(|time| time.unix() < EARLIEST_TIME) {
            return refuse("the begin time must be after January 1970".into());
        }
        if (self.node_count).is_some_and(|nodes| !(1..=i32::MAX as u32).contains(&nodes)) {
            return refuse("the number of nodes must be positive".into());
        }
        let throttle = self.array_throttle.and_then(Limit::value);
        if throttle.is_some_and(|tasks| !(1..=i32::MAX as u32).contains(&tasks)) {
            return refuse("an array throttle is a positive number, or UNLIMITED".into());
        }
        Ok(())
    }
}
