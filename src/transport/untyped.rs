//! A call without the type of its result, so that the request path is compiled only once.

use std::any::Any;

use futures_util::future::BoxFuture;

use super::{Envelope, Request, Subject, rows::ListFormat};
use crate::SlurmError;

/// The `T` of a [`Call<T>`](super::Call).
pub(crate) type AnyValue = Box<dyn Any + Send>;

type Read = dyn Fn(&str) -> serde_json::Result<(Envelope, AnyValue)> + Send + Sync;
type MakeValue = dyn Fn() -> AnyValue + Send + Sync;
type TakeRows = dyn Fn(&mut AnyValue) -> BoxFuture<'static, ()> + Send + Sync;
type IsGoodDespite = dyn Fn(&AnyValue, &[SlurmError]) -> bool + Send + Sync;

/// Only a [`Call<T>`](super::Call) makes one, so every value in it is a `T`.
pub(crate) struct UntypedCall {
    pub(super) request: Request,
    pub(super) read: Box<Read>,
    /// Set if the reply is a list, whose rows can be read as they arrive.
    pub(super) list: Option<ListFormat>,
    pub(super) take_rows: Option<Box<TakeRows>>,
    pub(super) if_empty: Option<Box<MakeValue>>,
    pub(super) if_unchanged: Option<Box<MakeValue>>,
    pub(super) is_good_despite: Box<IsGoodDespite>,
    /// Whether a value that can be read counts even if the reply reports a failure.
    pub(super) ignores_failure: bool,
}

impl UntypedCall {
    pub(super) fn new(request: Request, read: Box<Read>) -> Self {
        Self {
            request,
            read,
            list: None,
            take_rows: None,
            if_empty: None,
            if_unchanged: None,
            is_good_despite: Box::new(|_, _| false),
            ignores_failure: false,
        }
    }

    pub fn is_for_database(&self) -> bool {
        self.request.is_for_database()
    }

    pub fn has_escape_in_path(&self) -> bool {
        self.request.path().contains('%')
    }

    pub fn changes_state(&self) -> bool {
        self.request.changes_state
    }

    /// Whether this is one of the requests by which the client learns what the server is.
    pub(super) fn is_discovery(&self) -> bool {
        self.ignores_failure || self.request.is_about(Subject::Routes)
    }
}

const SAME_TYPE: &str = "a call's values all have the type that it was made with";

pub(crate) fn downcast<T: 'static>(value: AnyValue) -> T {
    *value.downcast().expect(SAME_TYPE)
}

pub(super) fn downcast_ref<T: 'static>(value: &AnyValue) -> &T {
    value.downcast_ref().expect(SAME_TYPE)
}

pub(super) fn downcast_mut<T: 'static>(value: &mut AnyValue) -> &mut T {
    value.downcast_mut().expect(SAME_TYPE)
}
