//! Where the metrics come from: the store of jobs, and seven calls that are repeated beside it.

use std::{sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt};
use slurmrest::{
    Client, Error, ErrorKind, Result,
    model::{Diagnostics, Job, License, Node, Partition, Reservation, Share},
    store::{Event, Pacer, Snapshot, Store},
};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::{page::Page, privacy::Public};
use crate::output::{self, with_sources};

/// How long a scrape waits for a source that has not yet answered or failed even once.
pub const FIRST_ANSWER_WAIT: Duration = Duration::from_secs(3);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);
/// A long list is read less often, since slurmrestd builds all of it for each poll.
const DEFAULT_INTERVAL_PER_ROW: Duration = Duration::from_millis(15);
const LONGEST_DEFAULT_INTERVAL: Duration = Duration::from_secs(2 * 60);
/// For fair share and future nodes, which cost much to read and change rarely.
const SHORTEST_SLOW_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_SLOW_INTERVAL: Duration = Duration::from_secs(15 * 60);
const SLOW_INTERVAL_PER_ROW: Duration = Duration::from_millis(150);
/// How often to see whether an upgrade has brought a route that was missing.
const UNSUPPORTED_INTERVAL: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Sources {
    pub store: Store,
    pub nodes: Source<Vec<Node>>,
    future_nodes: Source<Vec<Node>>,
    partitions: Source<Vec<Partition>>,
    scheduler: Source<Diagnostics>,
    licenses: Source<Vec<License>>,
    pub reservations: Source<Vec<Reservation>>,
    pub shares: Source<Vec<Share>>,
}

pub struct Readings {
    pub jobs: Reading<Snapshot<Job>>,
    pub nodes: Reading<Vec<Node>>,
    pub future_nodes: Reading<Vec<Node>>,
    pub partitions: Reading<Vec<Partition>>,
    pub scheduler: Reading<Diagnostics>,
    pub licenses: Reading<Vec<License>>,
    pub reservations: Reading<Vec<Reservation>>,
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

#[derive(Clone)]
pub struct Source<T>(watch::Receiver<Reading<T>>);

impl Sources {
    /// Starts polling, which goes on until the runtime ends.
    pub fn start(
        slurm: &Client,
        interval: Option<Duration>,
        listing_interval: Option<Duration>,
    ) -> Self {
        let often = interval.unwrap_or(DEFAULT_INTERVAL);
        let mut store = slurm.store().interval(often);
        if let Some(interval) = listing_interval {
            store = store.listing_interval(interval);
        }
        tokio::spawn(report_outages(store.job_events()));

        let slurm = &slurm.uncached();
        let by_length = move |rows: u32| {
            let by_size = DEFAULT_INTERVAL_PER_ROW * rows;
            interval.unwrap_or(by_size.clamp(DEFAULT_INTERVAL, LONGEST_DEFAULT_INTERVAL))
        };
        let rarely = move |rows: u32| {
            let by_size = SLOW_INTERVAL_PER_ROW * rows;
            often.max(by_size.clamp(SHORTEST_SLOW_INTERVAL, LONGEST_SLOW_INTERVAL))
        };
        let nodes = Source::start(
            "nodes",
            slurm,
            |slurm| async move { slurm.nodes().await },
            move |nodes| by_length(rows(nodes)),
        );
        let present = nodes.clone();
        Self {
            store,
            nodes,
            future_nodes: Source::start(
                "future_nodes",
                slurm,
                |slurm| async move { slurm.future_nodes().await },
                // slurmrestd sends the other nodes with them.
                move |future| rarely(rows(future) + rows(&present.0.borrow())),
            ),
            partitions: Source::start(
                "partitions",
                slurm,
                |slurm| async move { slurm.partitions().await },
                move |_| often,
            ),
            scheduler: Source::start(
                "scheduler",
                slurm,
                |slurm| async move { slurm.diagnostics().await },
                move |_| often,
            ),
            licenses: Source::start(
                "licenses",
                slurm,
                |slurm| async move { slurm.licenses().await },
                move |_| often,
            ),
            reservations: Source::start(
                "reservations",
                slurm,
                |slurm| async move { slurm.reservations().await },
                move |reservations| by_length(rows(reservations)),
            ),
            shares: Source::start(
                "shares",
                slurm,
                |slurm| async move { slurm.shares().await },
                move |shares| rarely(rows(shares)),
            ),
        }
    }

    /// Sends no request.
    pub async fn read(&self) -> Readings {
        let (jobs, nodes, future_nodes, partitions, scheduler, licenses, reservations, shares) = tokio::join!(
            read_jobs(&self.store),
            self.nodes.read(),
            self.future_nodes.read(),
            self.partitions.read(),
            self.scheduler.read(),
            self.licenses.read(),
            self.reservations.read(),
            self.shares.read(),
        );
        Readings {
            jobs,
            nodes,
            future_nodes,
            partitions,
            scheduler,
            licenses,
            reservations,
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
        // An empty list gives nothing away, and offers nothing to test the verdict on.
        let are_none = self.reservations.value().map(Vec::is_empty);
        self.reservations.keep_if(public.reservations.or(are_none));
        self.shares.keep_if(public.shares);
    }

    pub fn add_health(&self, page: &mut Page) {
        self.jobs.add_health(page, "jobs");
        self.nodes.add_health(page, "nodes");
        self.future_nodes.add_health(page, "future_nodes");
        self.partitions.add_health(page, "partitions");
        self.scheduler.add_health(page, "scheduler");
        self.licenses.add_health(page, "licenses");
        self.reservations.add_health(page, "reservations");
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

    fn update(&mut self, name: &str, answer: Result<(Arc<T>, Instant)>) {
        let outcome = answer.as_ref().map(drop).map_err(Error::kind);
        let is_news = self.outcome.replace(outcome).unwrap_or(Ok(())) != outcome;
        if is_news {
            report(name, answer.as_ref().err());
        }
        if let Ok(answer) = answer {
            self.last = Some(answer);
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
    /// `interval` gives the pause after each call.
    fn start<F: Future<Output = Result<T>> + Send>(
        name: &'static str,
        slurm: &Client,
        call: impl Fn(Client) -> F + Send + 'static,
        interval: impl Fn(&Reading<T>) -> Duration + Send + 'static,
    ) -> Self {
        let (sender, receiver) = watch::channel(Reading::NONE);
        let slurm = slurm.clone();
        tokio::spawn(async move {
            let mut pacer = Pacer::new(DEFAULT_INTERVAL);
            loop {
                let call = call(slurm.clone());
                let timed = async {
                    let asked = Instant::now();
                    Ok((Arc::new(call.await?), asked))
                };
                let answer = pacer.run(timed).await;
                sender.send_modify(|reading| reading.update(name, answer));
                let reading = sender.borrow();
                pacer.set_interval(match reading.outcome {
                    Some(Err(ErrorKind::Unsupported)) => UNSUPPORTED_INTERVAL,
                    Some(Err(_)) => interval(&reading).min(SHORTEST_SLOW_INTERVAL),
                    _ => interval(&reading),
                });
            }
        });
        Self(receiver)
    }

    /// When the last good answer was asked for.
    pub fn last_asked(&self) -> Option<Instant> {
        self.0.borrow().last.as_ref().map(|&(_, asked)| asked)
    }

    pub async fn read(&self) -> Reading<T> {
        let mut receiver = self.0.clone();
        let first_answer = receiver.wait_for(|reading| reading.outcome.is_some());
        _ = timeout(FIRST_ANSWER_WAIT, first_answer).await;
        receiver.borrow().clone()
    }
}

fn rows<T>(reading: &Reading<Vec<T>>) -> u32 {
    let rows = reading.value().map_or(0, Vec::len);
    rows.try_into().unwrap_or(u32::MAX)
}

async fn read_jobs(store: &Store) -> Reading<Snapshot<Job>> {
    match timeout(FIRST_ANSWER_WAIT, store.jobs()).await {
        Ok(Ok(snapshot)) => {
            let asked = Instant::now() - snapshot.age;
            Reading {
                outcome: Some(snapshot.error.as_ref().map(Error::kind).map_or(Ok(()), Err)),
                last: Some((Arc::new(snapshot), asked)),
                is_withheld: false,
            }
        }
        Ok(Err(_)) | Err(_) => Reading::NONE,
    }
}

async fn report_outages(mut events: impl Stream<Item = Event<Job>> + Unpin) {
    let mut is_stale = false;
    while let Some(event) = events.next().await {
        match event {
            Event::Stale(error) => {
                is_stale = true;
                report("jobs", Some(&error));
            }
            Event::Synced if std::mem::take(&mut is_stale) => report("jobs", None),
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
