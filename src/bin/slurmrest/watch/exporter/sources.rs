//! Where the metrics come from: the store, and five calls that are repeated beside it.

use std::{sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt};
use slurmrest::{
    Client, Error, ErrorKind, Result,
    model::{Diagnostics, Job, License, Node, Partition, Share},
    store::{Event, Snapshot, Store},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{page::Page, privacy::Public};
use crate::{output, watch::answer::with_sources};

/// How long a scrape waits for a source that has not yet answered or failed even once.
pub const FIRST_ANSWER_WAIT: Duration = Duration::from_secs(3);
/// The same as the store's.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// For fair share and future nodes, which cost much to read and change rarely.
const SHORTEST_SLOW_INTERVAL: Duration = Duration::from_secs(60);
/// How often to see whether an upgrade has brought a route that was missing.
const UNSUPPORTED_INTERVAL: Duration = Duration::from_secs(10 * 60);

pub struct Sources {
    store: Store,
    future_nodes: Source<Vec<Node>>,
    partitions: Source<Vec<Partition>>,
    scheduler: Source<Diagnostics>,
    licenses: Source<Vec<License>>,
    shares: Source<Vec<Share>>,
}

pub struct Readings {
    pub jobs: Reading<Snapshot<Job>>,
    pub nodes: Reading<Snapshot<Node>>,
    pub future_nodes: Reading<Vec<Node>>,
    pub partitions: Reading<Vec<Partition>>,
    pub scheduler: Reading<Diagnostics>,
    pub licenses: Reading<Vec<License>>,
    pub shares: Reading<Vec<Share>>,
}

#[derive(Clone)]
pub struct Reading<T> {
    /// The last good answer, and when it was asked for.
    last: Option<(Arc<T>, Instant)>,
    /// How the last attempt went. `None` until one has ended.
    outcome: Option<Result<(), ErrorKind>>,
    /// Whether the answer is kept from this scrape.
    is_withheld: bool,
}

struct Source<T>(watch::Receiver<Reading<T>>);

impl Sources {
    /// Starts polling, which goes on until the runtime ends.
    pub fn start(slurm: &Client, interval: Duration, listing_interval: Option<Duration>) -> Self {
        let mut store = slurm.store().interval(interval);
        if let Some(interval) = listing_interval {
            store = store.listing_interval(interval);
        }
        tokio::spawn(report_outages("jobs", store.job_events()));
        tokio::spawn(report_outages("nodes", store.node_events()));

        let (slurm, often) = (&slurm.uncached(), interval.max(SHORTEST_INTERVAL));
        let rarely = interval.max(SHORTEST_SLOW_INTERVAL);
        Self {
            store,
            future_nodes: Source::start("future_nodes", slurm, rarely, |it| async move {
                it.future_nodes().await
            }),
            partitions: Source::start("partitions", slurm, often, |it| async move {
                it.partitions().await
            }),
            scheduler: Source::start("scheduler", slurm, often, |it| async move {
                it.diagnostics().await
            }),
            licenses: Source::start(
                "licenses",
                slurm,
                often,
                |it| async move { it.licenses().await },
            ),
            shares: Source::start(
                "shares",
                slurm,
                rarely,
                |it| async move { it.shares().await },
            ),
        }
    }

    pub fn store(&self) -> Store {
        self.store.clone()
    }

    /// Sends no request.
    pub async fn read(&self) -> Readings {
        let (jobs, nodes, future_nodes, partitions, scheduler, licenses, shares) = tokio::join!(
            read_store(self.store.jobs()),
            read_store(self.store.nodes()),
            self.future_nodes.read(),
            self.partitions.read(),
            self.scheduler.read(),
            self.licenses.read(),
            self.shares.read(),
        );
        Readings {
            jobs,
            nodes,
            future_nodes,
            partitions,
            scheduler,
            licenses,
            shares,
        }
    }
}

impl Readings {
    pub fn keep_only(&mut self, public: Public) {
        let jobs = self.jobs.value().and_then(|jobs| public.shows(jobs));
        self.jobs.keep_if(jobs);
        self.nodes.keep_if(public.nodes);
        self.future_nodes.keep_if(public.nodes);
        self.partitions.keep_if(public.partitions);
        self.shares.keep_if(public.shares);
    }

    pub fn add_health(&self, page: &mut Page) {
        self.jobs.add_health(page, "jobs");
        self.nodes.add_health(page, "nodes");
        self.future_nodes.add_health(page, "future_nodes");
        self.partitions.add_health(page, "partitions");
        self.scheduler.add_health(page, "scheduler");
        self.licenses.add_health(page, "licenses");
        self.shares.add_health(page, "shares");
        if let Some(jobs) = self.jobs.value() {
            let help = "The time since all fields of all jobs were read";
            let age = jobs.listing_age.as_secs_f64();
            page.set("slurmrest_jobs_listing_age_seconds", help, Vec::new(), age);
        }
    }
}

impl<T> Reading<T> {
    const NONE: Self = Self {
        last: None,
        outcome: None,
        is_withheld: false,
    };

    /// The last good answer, however old.
    pub fn value(&self) -> Option<&T> {
        let (value, _) = self.last.as_ref().filter(|_| !self.is_withheld)?;
        Some(value)
    }

    /// Without a verdict, the source counts as one that has not answered.
    fn keep_if(&mut self, is_public: Option<bool>) {
        match is_public {
            _ if self.last.is_none() => {}
            Some(is_public) => self.is_withheld = !is_public,
            None => *self = Self::NONE,
        }
    }

    fn update(&mut self, name: &str, answer: Result<T>, asked: Instant) {
        let outcome = answer.as_ref().map(drop).map_err(Error::kind);
        let is_news = self.outcome.replace(outcome).unwrap_or(Ok(())) != outcome;
        if is_news {
            report(name, answer.as_ref().err());
        }
        if let Ok(value) = answer {
            self.last = Some((Arc::new(value), asked));
        }
    }

    fn add_health(&self, page: &mut Page, name: &str) {
        // What a release has never offered is no outage to be alerted to.
        if self.last.is_none() && self.outcome == Some(Err(ErrorKind::Unsupported)) {
            return;
        }
        let labels = vec![("source", name.to_owned())];
        let is_up = self.outcome == Some(Ok(()));
        let help = "Whether the last poll of this source succeeded";
        page.set("slurmrest_source_up", help, labels.clone(), is_up.into());
        if self.is_withheld {
            let help = "Set if Slurm is not known to show this source to every user";
            page.set("slurmrest_source_withheld", help, labels.clone(), 1.0);
        }
        if let Some((_, asked)) = &self.last {
            let help = "The time since the last good poll of this source began";
            let age = asked.elapsed().as_secs_f64();
            page.set("slurmrest_source_age_seconds", help, labels, age);
        }
    }
}

impl<T: Clone + Send + Sync + 'static> Source<T> {
    fn start<F: Future<Output = Result<T>> + Send>(
        name: &'static str,
        slurm: &Client,
        interval: Duration,
        call: impl Fn(Client) -> F + Send + 'static,
    ) -> Self {
        let (sender, receiver) = watch::channel(Reading::NONE);
        let slurm = slurm.clone();
        tokio::spawn(async move {
            loop {
                let asked = Instant::now();
                let answer = call(slurm.clone()).await;
                let pause = pause_after(answer.as_ref().err(), asked.elapsed());
                sender.send_modify(|reading| reading.update(name, answer, asked));
                sleep(interval.max(pause)).await;
            }
        });
        Self(receiver)
    }

    async fn read(&self) -> Reading<T> {
        let mut receiver = self.0.clone();
        _ = timeout(
            FIRST_ANSWER_WAIT,
            receiver.wait_for(|it| it.outcome.is_some()),
        )
        .await;
        receiver.borrow().clone()
    }
}

/// The least pause after a call: a slow server is kept busy for a third of the time at most.
fn pause_after(error: Option<&Error>, time_taken: Duration) -> Duration {
    match error {
        Some(error) if error.kind() == ErrorKind::Unsupported => UNSUPPORTED_INTERVAL,
        Some(error) => error
            .retry_after()
            .unwrap_or_default()
            .min(UNSUPPORTED_INTERVAL),
        None => 2 * time_taken,
    }
}

async fn read_store<T>(
    snapshot: impl Future<Output = Result<Snapshot<T>>>,
) -> Reading<Snapshot<T>> {
    match timeout(FIRST_ANSWER_WAIT, snapshot).await {
        Ok(Ok(snapshot)) => {
            let asked = Instant::now() - snapshot.age;
            Reading {
                outcome: Some(snapshot.error.as_ref().map_or(Ok(()), |it| Err(it.kind()))),
                last: Some((Arc::new(snapshot), asked)),
                is_withheld: false,
            }
        }
        Ok(Err(_)) | Err(_) => Reading::NONE,
    }
}

async fn report_outages<T>(name: &str, mut events: impl Stream<Item = Event<T>> + Unpin) {
    let mut is_stale = false;
    while let Some(event) = events.next().await {
        match event {
            Event::Stale(error) => {
                is_stale = true;
                report(name, Some(&error));
            }
            Event::Synced if std::mem::take(&mut is_stale) => report(name, None),
            _ => {}
        }
    }
}

fn report(name: &str, error: Option<&Error>) {
    match error {
        Some(error) => output::note(format_args!("{name}: {}", with_sources(error))),
        None => output::note(format_args!("{name}: answering again")),
    }
}
