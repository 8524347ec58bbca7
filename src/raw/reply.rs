//! Tells results from failures and from "nothing changed", where the envelope does not.

use std::any::Any;

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{draft::Draft, queries};
use crate::{
    SlurmError,
    transport::{Call, Envelope, Subject, errno},
};

/// A longer reply to a read has content, so it need not be searched for signs of having none.
const SHORT: usize = 16 << 10;
/// Job ids lie between 0 and Slurm's mark for an unset number.
const JOB_IDS: std::ops::Range<i64> = 1..0xffff_fffe;

/// Decodes a reply and hides its type, so that the transport is compiled once for all types.
pub(super) type Decode = fn(&str) -> serde_json::Result<Box<dyn Any + Send>>;

pub(super) fn decode<T: DeserializeOwned + Send + 'static>(
    text: &str,
) -> serde_json::Result<Box<dyn Any + Send>> {
    Ok(Box::new(serde_json::from_str::<T>(text)?))
}

pub(super) enum Reply {
    Content {
        value: Box<dyn Any + Send>,
        made_job: bool,
    },
    Empty,
    Unchanged,
    /// A conditional read of partitions got no list: either nothing changed, or slurmctld is silent.
    NoPartitions,
}

impl Reply {
    /// `T` is the type that the reply was decoded as.
    pub fn into_value<T: Default + 'static>(self) -> Option<T> {
        match self {
            Self::Content { value, .. } => value.downcast().ok().map(|value| *value),
            Self::Empty => Some(T::default()),
            Self::Unchanged | Self::NoPartitions => None,
        }
    }
}

/// `is_conditional` tells whether the caller expects to hear that nothing changed.
pub(super) fn call(draft: Draft, decode: Decode, is_conditional: bool) -> Call<Reply> {
    let (is_read, request) = (draft.method == Method::GET, draft.request());
    let read = move |text: &str| read(&draft, text, decode, is_conditional);
    let mut call = Call::new(request, read)
        // Older versions report a held job as an error, although it now exists.
        .accept_errors_if(|reply, _| matches!(reply, Reply::Content { made_job: true, .. }));
    if is_read {
        call = call.if_empty(|| Reply::Empty);
    }
    if is_conditional || !is_read {
        call = call.if_unchanged(|| Reply::Unchanged);
    }
    call
}

fn read(
    draft: &Draft,
    text: &str,
    decode: Decode,
    is_conditional: bool,
) -> serde_json::Result<(Envelope, Reply)> {
    let mut envelope = Envelope::required(text)?;
    let is_short = text.len() <= SHORT || draft.method != Method::GET;
    let body = if is_short {
        serde_json::from_str(text)?
    } else {
        Value::Null
    };
    // Up to 24.05 the list is left out both when nothing changed and when slurmctld is silent.
    let subject = draft.subject();
    let lists_partitions = draft.method == Method::GET
        && matches!(subject, Some(Subject::Partition | Subject::PartitionList));
    let lacks_partitions = lists_partitions && is_short && body["partitions"].is_null();
    let says_unchanged = envelope
        .warnings
        .iter()
        .any(|warning| warning.contains(" changes since "));
    if is_conditional && says_unchanged {
        return Ok((envelope, Reply::Unchanged));
    }
    if is_conditional && lacks_partitions {
        return Ok((envelope, Reply::NoPartitions));
    }
    if lacks_partitions && envelope.errors.is_empty() {
        envelope.errors.push(slurm_error(
            errno::UNSPECIFIED.into(),
            "no partitions were sent",
        ));
    }
    if draft.method == Method::DELETE && subject == Some(Subject::Job) {
        envelope.errors.extend(refused_signal(&body));
    }
    let made_job = subject == Some(Subject::NewJob)
        && body["job_id"]
            .as_i64()
            .is_some_and(|id| JOB_IDS.contains(&id));
    let value = if queries::has_local_filter(draft) {
        let mut reply = serde_json::from_str(text)?;
        queries::apply(draft, &mut reply);
        decode(&reply.to_string())?
    } else {
        decode(text)?
    };
    Ok((envelope, Reply::Content { value, made_job }))
}

/// From v0.0.42, a signal that reached no job is a success with the reasons in `status`.
fn refused_signal(body: &Value) -> Option<SlurmError> {
    let refusal = |result: &Value| {
        let code = result["error"]["code"]
            .as_i64()
            .filter(|code| ![0, errno::ALREADY_DONE.into()].contains(code));
        Some(slurm_error(
            code?,
            result["error"]["message"].as_str().unwrap_or_default(),
        ))
    };
    let refusals: Option<Vec<_>> = body["status"].as_array()?.iter().map(refusal).collect();
    refusals?.into_iter().next()
}

fn slurm_error(number: i64, text: &str) -> SlurmError {
    SlurmError {
        number: number.try_into().ok(),
        text: text.into(),
        description: String::new(),
    }
}
