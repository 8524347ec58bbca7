//! Streams the job records of a period, a window at a time.

use std::{
    collections::HashMap,
    fmt,
    ops::Range,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
    vec,
};

use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::time::Instant;

use super::windows::Windows;
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::accounting::{self as dialect, Refusal, Search},
    model::{HistoryFilter, JobId, JobRecord, RunKey, Steps, Timestamp},
    server::Server,
};

/// A reply this large is dropped unread, if a narrower window can be expected to bring less.
const LARGEST_REPLY: u64 = 32 << 20;
/// A failure that took this long is blamed on the size of the window.
const SLOW: Duration = Duration::from_secs(20);
/// Fewer long-running records than this cost less to repeat than the requests that would avoid it.
const FEWEST_TO_AVOID: usize = 10;

/// The records that match a filter, as a [`Stream`]. See [`Client::history`].
#[must_use = "a stream does nothing until it is polled"]
pub struct History {
    batches: BoxStream<'static, Result<Batch>>,
    records: vec::IntoIter<JobRecord>,
    on_progress: Box<dyn FnMut(f64) + Send>,
}

impl History {
    pub(super) fn new(client: Client, filter: HistoryFilter) -> Self {
        let batches = if filter.ids.is_empty() {
            let pager = stream::once(Pager::start(client, filter));
            let steps = pager.map_ok(|pager| stream::try_unfold(pager, Pager::next));
            steps.try_flatten().boxed()
        } else {
            stream::once(by_ids(client, filter)).boxed()
        };
        Self {
            batches,
            records: Vec::new().into_iter(),
            on_progress: Box::new(drop),
        }
    }

    /// Reports after each window how much of the period is done, from 0 to 1.
    pub fn on_progress(mut self, report: impl FnMut(f64) + Send + 'static) -> Self {
        self.on_progress = Box::new(report);
        self
    }
}

impl Stream for History {
    type Item = Result<JobRecord>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(record) = self.records.next() {
                return Poll::Ready(Some(Ok(record)));
            }
            let Some(batch) = ready!(self.batches.poll_next_unpin(context)?) else {
                return Poll::Ready(None);
            };
            (self.on_progress)(batch.progress);
            self.records = batch.records.into_iter();
        }
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}

struct Batch {
    records: Vec<JobRecord>,
    progress: f64,
}

async fn by_ids(client: Client, filter: HistoryFilter) -> Result<Batch> {
    require_order(filter.since, filter.until)?;
    require_names(&client, &filter.users).await?;
    let mut records = client.runs_as_in(&filter, &filter.ids).await?;
    if let Some(record) = records.iter().find(|run| filter.matches(run).is_none()) {
        require_associations(&client, &filter.users, record.id).await?;
    }
    records.retain(|record| filter.matches(record) == Some(true));
    Ok(Batch {
        records,
        progress: 1.0,
    })
}

/// A record may name no owner if its job had no association. That rules out only users who have one.
async fn require_associations(client: &Client, users: &[String], job: JobId) -> Result<()> {
    for user in users {
        if !client.has_association(user).await? {
            return Err(Error::unsupported(format!(
                "cannot tell whether job {job} belongs to {user}, because its record names no owner \
                 and {user} has no association; search without a user"
            )));
        }
    }
    Ok(())
}

/// sacct takes a user's id too, but records name only the user.
async fn require_names(client: &Client, users: &[String]) -> Result<()> {
    for user in users.iter().filter(|user| user.parse::<u32>().is_ok()) {
        if !client.has_association(user).await? {
            return Err(Error::invalid_input(format!(
                "no user is named {user}, and job records have no user ids; give the login name"
            )));
        }
    }
    Ok(())
}

pub(super) fn require_order(since: Timestamp, until: Option<Timestamp>) -> Result<()> {
    match until {
        Some(until) if until <= since => Err(Error::invalid_input(format!(
            "the period starts at {since} and ends at {until}; put its start before its end"
        ))),
        _ => Ok(()),
    }
}

/// Fetches a period window by window.
struct Pager {
    client: Client,
    cluster: String,
    searches: Vec<Search>,
    /// The filter's users, until [`require_associations`] has passed them.
    unchecked_users: Vec<String>,
    filter: HistoryFilter,
    windows: Windows,
    /// The runs that were returned and that a later window may bring again, with their end times.
    returned: HashMap<RunKey, Option<Timestamp>>,
    /// How many records of the last reply began before its window and ended after it.
    long_running: usize,
    /// How many other records it had.
    short_running: usize,
    has_found_any: bool,
}

impl Pager {
    async fn start(client: Client, mut filter: HistoryFilter) -> Result<Self> {
        let now = Timestamp::now().unix();
        let until = *filter.until.get_or_insert(timestamp(now + 1));
        require_order(filter.since, Some(until))?;
        require_names(&client, &filter.users).await?;
        let period = dialect::searchable(filter.since).unix()..dialect::searchable(until).unix();
        let qos_ids = qos_ids(&client, &filter.qos).await?;
        let server = client.server().await?;
        let searches = Search::covering(&server, &filter, &qos_ids);
        let mut windows = Windows::new(period, now);
        if searches.iter().all(|search| search.is_narrow(&server)) {
            windows.start_wide();
        }
        Ok(Self {
            cluster: client.cluster_of(&filter).await?,
            searches,
            client,
            unchecked_users: filter.users.clone(),
            filter,
            windows,
            returned: HashMap::new(),
            long_running: 0,
            short_running: 0,
            has_found_any: false,
        })
    }

    async fn next(mut self) -> Result<Option<(Batch, Self)>> {
        if self.long_running >= FEWEST_TO_AVOID.max(2 * self.short_running) {
            let server = self.client.server().await?;
            self.extend_over_quiet_time(&server).await;
        }
        while let Some(window) = current(&self.windows) {
            let asked = Instant::now();
            match self.fetch(&window).await {
                Ok(found) => {
                    if let Some((record, _)) = found.iter().find(|(_, matches)| matches.is_none()) {
                        let users = std::mem::take(&mut self.unchecked_users);
                        require_associations(&self.client, &users, record.id).await?;
                    }
                    let mut records = self.take_new(found, &window);
                    self.complete_steps(&mut records, &window).await?;
                    let progress = self.windows.progress();
                    return Ok(Some((Batch { records, progress }, self)));
                }
                Err(error) => self.prepare_retry(error, asked.elapsed())?,
            }
        }
        if !self.has_found_any {
            self.client.confirm_cluster(&self.filter).await?;
        }
        Ok(None)
    }

    /// Long-running records come with every window, so it pays to merge the windows that hold little
    /// else. Counting the jobs that ended in them tells which those are, without such records.
    async fn extend_over_quiet_time(&mut self, server: &Server) {
        let first = self.searches.first();
        let Some(search) = first.and_then(|search| search.for_ended_jobs(server)) else {
            return;
        };
        let (mut ahead, mut ended) = (self.windows.clone(), 0);
        while self.windows.can_extend()
            && ended < self.long_running
            && let Some(window) = current(&ahead)
        {
            let call = |server: &_| {
                dialect::search(server, &self.cluster, &search, &window, LARGEST_REPLY)
            };
            // If this fails, the search that follows reports it or narrows its window.
            let Ok(records) = self.client.call(call).await else {
                return;
            };
            let has_ended = |run: &&JobRecord| run.end_time.is_some_and(|end| end <= window.end);
            let count = records.iter().filter(has_ended).count();
            ended += count;
            if ended > self.wanted().max(self.long_running) {
                return;
            }
            ahead.advance(count, self.long_running);
            self.windows.extend_over(&ahead);
        }
    }

    /// Each record that the server sends, with whether it matches.
    async fn fetch(&self, window: &Range<Timestamp>) -> Result<Vec<(JobRecord, Option<bool>)>> {
        // Long runs and waits come with every window, however narrow.
        let can_shrink = self.windows.is_wide() && self.long_running < self.wanted();
        let limit = if can_shrink { LARGEST_REPLY } else { u64::MAX };
        let mut found = Vec::new();
        for search in &self.searches {
            let call = |server: &_| dialect::search(server, &self.cluster, search, window, limit);
            found.extend(self.client.call(call).await?.into_iter().map(|record| {
                let matches = search.matches(&record);
                (record, matches)
            }));
        }
        Ok(found)
    }

    fn prepare_retry(&mut self, error: Error, took: Duration) -> Result<()> {
        let can_retry = match Refusal::of(&error) {
            Some(Refusal::TooWide) => self.windows.narrow_permanently(),
            Some(Refusal::TooLarge) => self.windows.split(),
            Some(Refusal::UnknownUser) => {
                let sent_users = self.searches.iter().any(|search| search.sends_users);
                (self.searches.iter_mut()).for_each(|search| search.sends_users = false);
                self.windows.start_narrow();
                sent_users
            }
            None => {
                let timed_out = error.kind() == ErrorKind::Unavailable && took >= SLOW;
                timed_out && self.windows.is_wide() && self.windows.split()
            }
        };
        if can_retry { Ok(()) } else { Err(error) }
    }

    /// Keeps the matches that no earlier window brought, and moves on to the next window.
    fn take_new(
        &mut self,
        found: Vec<(JobRecord, Option<bool>)>,
        window: &Range<Timestamp>,
    ) -> Vec<JobRecord> {
        self.has_found_any |= !found.is_empty();
        // Records that do not match fill a reply too.
        let spans_window = |record: &JobRecord| {
            record.eligible_time.is_some_and(|time| time < window.start)
                && record.end_time.is_none_or(|time| time > window.end)
        };
        let long_running = found.iter().filter(|(record, _)| spans_window(record));
        self.long_running = long_running.count();
        self.short_running = found.len() - self.long_running;
        let wanted = self.wanted().max(self.long_running);
        self.windows.advance(self.short_running, wanted);

        let mut records = Vec::new();
        for (record, matches) in found {
            let is_past = record.end_time.is_some_and(|end| end < window.start);
            let is_wanted = matches == Some(true) && !is_past;
            if is_wanted && (self.returned.insert(record.key(), record.end_time)).is_none() {
                records.push(record);
            }
        }
        self.returned
            .retain(|_, end| end.is_none_or(|end| end.unix() >= window.end.unix() - 1));
        records.sort_by_key(|record| (record.submit_time, record.id));
        records
    }

    /// A search leaves out the steps outside its window, so a run that extends past it is read again.
    async fn complete_steps(
        &self,
        records: &mut [JobRecord],
        window: &Range<Timestamp>,
    ) -> Result<()> {
        if self.filter.steps == Steps::Skip {
            return Ok(());
        }
        let now = Timestamp::now();
        let omits_steps = self.searches.iter().any(Search::omits_steps);
        let is_inside = |record: &JobRecord| {
            record.start_time.unwrap_or(record.submit_time) >= window.start
                && record.end_time.unwrap_or(now) <= window.end
        };
        let mut partial: HashMap<RunKey, &mut JobRecord> = (records.iter_mut())
            .filter(|record| record.has_started() && (omits_steps || !is_inside(record)))
            .map(|record| (record.key(), record))
            .collect();
        let ids: Vec<JobId> = partial.values().map(|record| record.id).collect();
        for whole in self.client.runs_as_in(&self.filter, &ids).await? {
            if let Some(record) = partial.remove(&whole.key()) {
                *record = whole;
            }
        }
        Ok(())
    }

    /// How many records make a reply of about 10 MB.
    fn wanted(&self) -> usize {
        match self.filter.steps {
            Steps::Skip => 2_000,
            Steps::Include => 500,
        }
    }
}

/// The ids of these QOS, or none if one is unknown. It may be a deleted QOS whose jobs remain.
async fn qos_ids(client: &Client, names: &[String]) -> Result<Vec<u32>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let known = client.qos().await?;
    let id = |name: &String| {
        let qos = known.iter().find(|qos| qos.name.eq_ignore_ascii_case(name));
        qos.map(|qos| qos.id)
    };
    let ids: Option<_> = names.iter().map(id).collect();
    Ok(ids.unwrap_or_default())
}

fn current(windows: &Windows) -> Option<Range<Timestamp>> {
    (windows.current()).map(|window| timestamp(window.start)..timestamp(window.end))
}

fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_unix(seconds).unwrap_or_default()
}
