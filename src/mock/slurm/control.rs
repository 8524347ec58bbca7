//! Signalling and requeueing jobs.

use super::job_id;
use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Problem, Reply},
        site::{Recipients, Run, State, text_of},
        wire::{EMPTY, Row, Wire, row},
    },
    model::{JobId, JobState, Signal},
};

pub(in crate::mock) fn signal(state: &mut State, call: &Call) -> Outcome {
    let (mut id, wire) = (job_id(call)?, &call.wire);
    let reports_by_job = wire.is(40..) && wire.since(24, 11);
    if wire.is(39..) && !reports_by_job {
        // These drop the suffix, and so signal the whole array.
        id = id.base().into();
    }
    let flags = if wire.is(42..) {
        call.names("flags")
    } else {
        Vec::new()
    };
    let signal = Delivery::read(call.value("signal"), &flags, Recipients::All)?;
    // The newer routes leave out this check, and so strand the rest of the job.
    let outcome = if !reports_by_job && is_pending_component(state, id) {
        Err(errno::NOT_WHOLE_JOB)
    } else {
        send(state, &call.user, id, signal)
    };
    Ok(match outcome {
        // v0.0.40 and v0.0.41 have no place for the report, so a refusal looks like a success.
        _ if reports_by_job => {
            let failure = outcome.err().map(|errno| report(id, errno, wire));
            row! { wire; [42..] "status" => Vec::from_iter(failure); }.into()
        }
        Ok(()) => Reply::default(),
        Err(errno::ALREADY_DONE) => {
            Reply::default().warning(format!("Job was already done: JobId={id}"))
        }
        Err(errno) => errno
            .because(format!("unable to send signal to JobId={id}"))
            .into(),
    })
}

pub(in crate::mock) fn signal_many(state: &mut State, call: &Call) -> Outcome {
    let flags = text_of(&call.body["flags"]).unwrap_or_default();
    let flags = Vec::from_iter(flags.split(','));
    let signal = text_of(&call.body["signal"]);
    let signal = Delivery::read(signal.as_deref(), &flags, Recipients::Steps)?;
    let ids = text_of(&call.body["jobs"]).filter(|ids| !ids.is_empty());
    let ids = ids.ok_or(errno::NOT_SUPPORTED.because("the mock selects jobs only by `jobs`"))?;
    let ids = ids
        .split(',')
        .map(str::parse)
        .collect::<Result<Vec<JobId>, _>>()?;
    let wanted = text_of(&call.body["job_state"]).map(JobState::from);
    let is_verbose = flags.contains(&"VERBOSE");
    let mut rows = Vec::new();
    for id in ids {
        for (part, outcome) in send_if_in_state(state, &call.user, id, signal, wanted.as_ref()) {
            let reported = outcome.err().or(is_verbose.then_some(errno::NONE));
            rows.extend(reported.map(|errno| report(part, errno, &call.wire)));
        }
    }
    Ok(Reply::list("status", rows))
}

/// If only some records of a job are in the wanted state, each has an outcome of its own.
fn send_if_in_state(
    state: &mut State,
    user: &str,
    id: JobId,
    signal: Delivery,
    wanted: Option<&JobState>,
) -> Vec<(JobId, Result<(), Errno>)> {
    let unfinished = state.find_jobs(id).filter(|run| !run.has_ended());
    let (matching, others): (Vec<&Run>, Vec<&Run>) =
        unfinished.partition(|run| wanted.is_none_or(|wanted| run.job.state == *wanted));
    if others.is_empty() {
        return vec![(id, send(state, user, id, signal))];
    }
    let refused = |run: &Run| (run.job.id, Err(errno::SIGNAL_FAILED));
    let mut outcomes = Vec::from_iter(others.into_iter().map(refused));
    let mut parts = Vec::new();
    for run in matching {
        let array = run.job.id.base();
        parts.extend(run.tasks.iter().map(|&index| JobId::Task { array, index }));
        parts.extend(run.tasks.is_empty().then_some(run.job.id));
    }
    for part in parts {
        outcomes.push((part, send(state, user, part, signal)));
    }
    outcomes
}

pub(in crate::mock) fn requeue(state: &mut State, call: &Call) -> Outcome {
    let id = job_id(call)?;
    let reply = Reply::from(row! { &call.wire; "status" => EMPTY; });
    let outcome = authorise(state, &call.user, id, errno::ACCESS_DENIED)
        .and_then(|()| state.requeue_job(id).or(Err(errno::JOB_PENDING)));
    Ok(match outcome {
        Ok(()) => reply,
        Err(errno) => reply.error(errno.because(format!("Requeue JobID={id} failed"))),
    })
}

fn is_pending_component(state: &State, id: JobId) -> bool {
    state.find_jobs(id).next().is_some_and(|run| {
        let is_later_component = matches!(run.job.id, JobId::Component { offset: 1.., .. });
        is_later_component && run.is_pending()
    })
}

/// What a request to signal a job comes to.
#[derive(Clone, Copy)]
enum Delivery {
    Cancel,
    Signal(Signal, Recipients),
}

impl Delivery {
    /// SIGKILL cancels, unless a flag says which processes it is for.
    fn read(name: Option<&str>, flags: &[&str], default: Recipients) -> Result<Self, Problem> {
        let signal = name.map_or(Ok(Signal::KILL), str::parse);
        let signal = signal.map_err(|error| errno::INVALID_QUERY.because(error))?;
        Ok(match signal {
            _ if flags.contains(&"BATCH_JOB") => Self::Signal(signal, Recipients::Script),
            _ if flags.contains(&"FULL_STEPS_ONLY") => Self::Signal(signal, Recipients::Steps),
            Signal::KILL => Self::Cancel,
            _ if flags.contains(&"FULL_JOB") => Self::Signal(signal, Recipients::All),
            _ => Self::Signal(signal, default),
        })
    }
}

fn send(state: &mut State, user: &str, id: JobId, signal: Delivery) -> Result<(), Errno> {
    authorise(state, user, id, errno::ACCESS_DENIED)?;
    let id = match id {
        JobId::Component { leader, offset: 0 } => leader.into(),
        id => id,
    };
    if state.find_jobs(id).all(Run::has_ended) {
        return Err(errno::ALREADY_DONE);
    }
    match signal {
        Delivery::Cancel => cancel(state, user, id),
        _ if !state.find_jobs(id).any(Run::is_running) => return Err(errno::IN_TRANSITION),
        Delivery::Signal(signal, recipients) => state.signal_job(id, signal, recipients),
    }
    Ok(())
}

fn cancel(state: &mut State, user: &str, id: JobId) {
    // A task that never had a record leaves none.
    if let JobId::Task { array, index } = id
        && let Some(shared) = state.jobs.get_mut(&array).filter(|run| run.tasks.len() > 1)
    {
        shared.tasks.remove(&index);
    }
    let now = state.now();
    for run in state.change_jobs(id).filter(|run| !run.has_ended()) {
        run.end(Some(JobState::Cancelled), None, now);
        run.cancelled_by = Some(user.to_owned());
    }
}

/// A job is open to its owner, to its account's coordinators and to operators.
pub(super) fn authorise(state: &State, user: &str, id: JobId, denial: Errno) -> Result<(), Errno> {
    let run = state.find_jobs(id).next().ok_or(errno::INVALID_JOB_ID)?;
    let is_allowed = run.user() == user || state.manages(user, run.job.account.as_deref());
    is_allowed.then_some(()).ok_or(denial)
}

fn report(id: JobId, errno: Errno, wire: &Wire) -> Row {
    row! { wire;
        "error.code" => errno.0;
        "error.string" "error.message" => errno.1;
        "step_id" => id.to_string();
        "job_id" => (errno != errno::INVALID_JOB_ID).then_some(id.base());
        "federation.sibling" => "";
    }
}
