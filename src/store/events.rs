//! The stream of changes. Each reader works out its own, from the last items that it saw.

use std::{collections::HashMap, sync::Arc};

use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{
    reader::Reader,
    writer::{Cache, State},
};
use crate::{Error, ErrorKind};

/// A change in the store's jobs or nodes.
///
/// A job's record is identified by its [`raw_id`](crate::model::Job::raw_id), and a node by its name.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event<T> {
    /// It is new to this stream.
    Added(Arc<T>),
    /// Some field of it has changed.
    Changed {
        /// As this stream last reported it.
        before: Arc<T>,
        /// As it is now.
        after: Arc<T>,
    },
    /// The controller no longer lists it. A job stays for some minutes after its end.
    Removed(Arc<T>),
    /// The events so far add up to the present. It follows the first list, and each outage.
    Synced,
    /// Polls are failing, so changes may be missing until the next [`Synced`](Self::Synced).
    Stale(Error),
}

/// What a stream has reported so far.
struct Reported<C: Cache> {
    items: Arc<[Arc<C::Item>]>,
    /// `None` before the first poll, and then the kind of the last poll's error.
    outcome: Option<Result<(), ErrorKind>>,
}

pub(super) fn stream<C: Cache>(
    reader: Reader<C>,
) -> impl Stream<Item = Event<C::Item>> + Send + Unpin {
    let reported = Reported::<C> {
        items: Arc::default(),
        outcome: None,
    };
    let batches = stream::unfold(Some((reader, reported)), async |stream| {
        let (mut reader, mut reported) = stream?;
        let is_running = reader.changed().await;
        let events = reported.catch_up(reader.state());
        Some((
            stream::iter(events),
            is_running.then_some((reader, reported)),
        ))
    });
    batches.flatten().boxed()
}

impl<C: Cache> Reported<C> {
    fn catch_up(&mut self, state: State<C::Item>) -> Vec<Event<C::Item>> {
        let mut events = Vec::new();
        if let Some(contents) = &state.contents {
            events = changes::<C>(&self.items, &contents.items);
            self.items = Arc::clone(&contents.items);
        }
        let (outcome, event) = match state.error {
            Some(error) => (Err(error.kind()), Event::Stale(error)),
            None if state.contents.is_some() => (Ok(()), Event::Synced),
            None => return events,
        };
        if self.outcome.replace(outcome) != Some(outcome) {
            events.push(event);
        }
        events
    }
}

fn changes<C: Cache>(old: &[Arc<C::Item>], new: &[Arc<C::Item>]) -> Vec<Event<C::Item>> {
    let mut unmatched: HashMap<_, _> = old.iter().map(|item| (C::key(item), item)).collect();
    let mut events = Vec::new();
    for after in new {
        match unmatched.remove(&C::key(after)) {
            None => events.push(Event::Added(Arc::clone(after))),
            Some(before) if Arc::ptr_eq(before, after) || before == after => {}
            Some(before) => events.push(Event::Changed {
                before: Arc::clone(before),
                after: Arc::clone(after),
            }),
        }
    }
    let removed = (old.iter()).filter(|item| unmatched.contains_key(&C::key(item)));
    events.extend(removed.cloned().map(Event::Removed));
    events
}
