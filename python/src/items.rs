//! A stream as Python reads it: a task waits for items, and plain calls take them from a buffer.
//!
//! A task that is cancelled loses nothing, because no item is ever in its result.

use std::{
    collections::VecDeque,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{Stream, StreamExt};
use pyo3::prelude::*;
use tokio::{sync::mpsc, task::AbortHandle};

use crate::{
    call::NativeFunction,
    convert::{Deferred, IntoPython, defer, macros::handle},
    error::{Result, panicked},
};

/// How far a stream runs ahead of its reader. Each wait costs two switches between threads.
const BATCH: usize = 256;

pub const FUNCTIONS: &[(&str, NativeFunction)] = &[
    ("Items.fill", |call| {
        let this = call.shared::<Items>()?;
        call.task(this.fill())
    }),
    ("Items.pop", |call| {
        let item = call.shared::<Items>()?.buffer().pop_front();
        call.reply(item.transpose()?)
    }),
];

pub struct Items {
    /// Drives the stream, so that a slow reader never leaves a request half done.
    forwarder: AbortHandle,
    receiver: tokio::sync::Mutex<mpsc::Receiver<Result<Deferred>>>,
    buffer: Mutex<VecDeque<Result<Deferred>>>,
}

handle!(Items, true);

impl Items {
    pub fn new<T: IntoPython + Send + 'static>(
        stream: impl Stream<Item = slurmrest::Result<T>> + Send + 'static,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(BATCH);
        let forwarder = tokio::spawn(async move {
            let stream = stream.map(|item| Ok(defer(item?)));
            let mut stream = pin!(AssertUnwindSafe(stream).catch_unwind());
            while let Some(item) = stream.next().await {
                _ = sender.send(item.map_err(panicked).flatten()).await;
            }
        });
        Self {
            forwarder: forwarder.abort_handle(),
            receiver: receiver.into(),
            buffer: Mutex::default(),
        }
    }

    /// Waits until the buffer has an item, and returns false if none will come.
    async fn fill(self: Arc<Self>) -> Result<bool> {
        let mut receiver = self.receiver.lock().await;
        if !self.buffer().is_empty() {
            return Ok(true);
        }
        let mut batch = Vec::new();
        let count = receiver.recv_many(&mut batch, BATCH).await;
        self.buffer().extend(batch);
        Ok(count > 0)
    }

    fn buffer(&self) -> MutexGuard<'_, VecDeque<Result<Deferred>>> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        self.forwarder.abort();
    }
}
