//! Changing nodes. The mock has no programs to save power with, so that takes effect at once.

use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Reply},
        site::{State, text_of},
    },
    model::{Hostlist, JobState, Node, NodeFlag, NodeState, Timestamp},
};

const STATES: [&str; 12] = [
    "",
    "DRAIN",
    "DOWN",
    "FAIL",
    "RESUME",
    "UNDRAIN",
    "IDLE",
    "FUTURE",
    "POWER_DOWN",
    "POWER_DOWN,POWER_DRAIN",
    "POWER_DOWN,POWERED_DOWN",
    "POWER_UP",
];

pub(in crate::mock) fn update(state: &mut State, call: &Call) -> Outcome {
    let listed = text_of(&call.body["name"]).filter(|_| call.name.is_empty());
    let names = listed.unwrap_or_else(|| call.name.clone());
    let failed = |errno: Errno| errno.because(format!("Failure to update node {names}"));
    let new_state = text_of(&call.body["state"]).unwrap_or_default();
    if !STATES.contains(&&*new_state) {
        let why = format!("the mock cannot put a node in the state {new_state}");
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
    use NodeFlag::{Drain, Fail, PoweredDown};

    let node = state.nodes.get_mut(name).ok_or(errno::INVALID_NODE)?;
    let is_out = |node: &Node| {
        matches!(node.state, NodeState::Down | NodeState::Future)
            || (node.state_flags.iter()).any(|flag| matches!(flag, Drain | Fail))
    };
    let was_out = is_out(node);
    let mut replace = |old: &[NodeFlag], new: Option<NodeFlag>| {
        (node.state_flags).retain(|flag| !old.contains(flag) && Some(flag) != new.as_ref());
        node.state_flags.extend(new);
    };
    match new_state {
        "" => {}
        "DRAIN" => replace(&[Fail], Some(Drain)),
        "FAIL" => replace(&[Drain], Some(Fail)),
        "UNDRAIN" => replace(&[Drain], None),
        "POWER_UP" => replace(&[PoweredDown], None),
        "DOWN" => node.state = NodeState::Down,
        "FUTURE" => node.state = NodeState::Future,
        "RESUME" if !was_out && call.wire.since(25, 11) => {
            return Err(errno::INVALID_NODE_TRANSITION);
        }
        "RESUME" if !was_out => return Err(errno::INVALID_NODE_STATE),
        "RESUME" | "IDLE" => {
            node.state = NodeState::Idle;
            node.state_flags.retain(|flag| *flag == PoweredDown);
        }
        _ => replace(&[], Some(PoweredDown)),
    }
    if let Some(reason) = text_of(&call.body["reason"]) {
        node.reason = Some(reason);
        (node.reason_user, node.reason_time) = (Some(call.user.clone()), Some(call.wire.now));
    }
    if !is_out(node) {
        (node.reason, node.resume_time) = (None, None);
    }
    annotate(node, call);
    state.jobs_changed = call.wire.now;
    if matches!(new_state, "DOWN" | "FUTURE" | "POWER_DOWN,POWERED_DOWN") {
        stop_jobs_on(state, name);
    }
    Ok(())
}

fn annotate(node: &mut Node, call: &Call) {
    let body = &call.body;
    let names = |key: &str| Some(text_of(&body[key])?.split(',').map(Into::into).collect());
    if let Some(comment) = body["comment"].as_str() {
        node.comment = Some(comment.to_owned());
    }
    if let Some(extra) = body["extra"].as_str() {
        node.extra = Some(extra.to_owned());
    }
    if let Some(weight) = body["weight"]["number"].as_u64() {
        node.weight = weight.try_into().unwrap_or(u32::MAX);
    }
    if let Some(features) = names("features") {
        (node.features, node.active_features) = (features, Vec::new());
    }
    if let Some(features) = names("features_act") {
        node.active_features = features;
    }
    if let Some(seconds) = body["resume_after"]["number"].as_i64() {
        let time = Timestamp::from_unix(call.wire.now.unix().saturating_add(seconds));
        node.resume_time = time.filter(|_| seconds > 0);
    }
}

fn stop_jobs_on(state: &mut State, node: &str) {
    let (mut stopped, now) = (Vec::new(), state.now());
    for run in state.jobs.values_mut() {
        if run.is_running() && run.hosts.iter().any(|host| host == node) {
            run.end(Some(JobState::NodeFail), None, now);
            stopped.extend(run.job.requeue.then_some(run.job.id));
        }
    }
    for id in stopped {
        // It has just been found, and is not pending, so this cannot fail.
        let _ = state.requeue_job(id);
    }
}
