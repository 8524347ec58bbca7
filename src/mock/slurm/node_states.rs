//! Draining and resuming nodes, and setting them down.

use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Reply},
        site::{State, text_of},
    },
    model::{Hostlist, JobState, NodeFlag, NodeState, Timestamp},
};

pub(in crate::mock) fn update(state: &mut State, call: &Call) -> Outcome {
    let listed = text_of(&call.body["name"]).filter(|_| call.name.is_empty());
    let names = listed.unwrap_or_else(|| call.name.clone());
    let failed = |errno: Errno| errno.because(format!("Failure to update node {names}"));
    let new_state = text_of(&call.body["state"]).unwrap_or_default();
    if !matches!(&*new_state, "DRAIN" | "DOWN" | "RESUME") {
        let why = "the mock updates only a node's state, to DRAIN, DOWN or RESUME";
        return Err(errno::NOT_SUPPORTED.because(why));
    }
    if !state.is_administrator(&call.user) {
        return Err(failed(errno::INVALID_USER));
    }
    let mut outcome = Ok(Reply::default());
    let hosts: Vec<String> = if names.eq_ignore_ascii_case("ALL") {
        state.nodes.keys().cloned().collect()
    } else {
        names.parse::<Hostlist>()?.iter().collect()
    };
    for name in hosts {
        match set_state(state, call, &name, &new_state) {
            // The controller stops at an unknown node, but goes on after any other.
            Err(errno::INVALID_NODE) => return Err(failed(errno::INVALID_NODE)),
            Err(errno) => outcome = Err(failed(errno)),
            Ok(()) => {}
        }
    }
    outcome
}

fn set_state(state: &mut State, call: &Call, name: &str, new_state: &str) -> Result<(), Errno> {
    let node = state.nodes.get_mut(name).ok_or(errno::INVALID_NODE)?;
    let is_drained = node.state_flags.contains(&NodeFlag::Drain);
    match new_state {
        "RESUME" if !is_drained && node.state != NodeState::Down => {
            let is_renumbered = call.wire.since(25, 11);
            return Err(if is_renumbered {
                errno::INVALID_NODE_TRANSITION
            } else {
                errno::INVALID_NODE_STATE
            });
        }
        "RESUME" => (node.state, node.state_flags) = (NodeState::Idle, Vec::new()),
        "DOWN" => node.state = NodeState::Down,
        _ if is_drained => {}
        _ => node.state_flags.push(NodeFlag::Drain),
    }
    node.reason = text_of(&call.body["reason"]);
    (node.reason_user, node.reason_time) = (Some(call.user.clone()), Some(Timestamp::now()));
    state.jobs_changed = Timestamp::now();
    if new_state == "DOWN" {
        stop_jobs_on(state, name);
    }
    Ok(())
}

fn stop_jobs_on(state: &mut State, node: &str) {
    let mut stopped = Vec::new();
    for run in state.jobs.values_mut() {
        if run.job.state == JobState::Running && run.hosts.iter().any(|it| it == node) {
            run.end(Some(JobState::NodeFail), None, Timestamp::now());
            stopped.extend(run.job.requeue.then_some(run.job.id));
        }
    }
    for id in stopped {
        // It has just been found, and is not pending, so this cannot fail.
        let _ = state.requeue_job(id);
    }
}
