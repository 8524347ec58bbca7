//! Draining and resuming nodes, and setting them down.

use reqwest::Method;
use serde_json::{Value, json};

use super::names::survives_in_path;
use crate::{
    Error, Result, compat,
    server::Server,
    transport::{Call, Subject},
};

/// A state to put nodes in, with the reason for it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum NewState<'a> {
    Drain(&'a str),
    Down(&'a str),
    Resume,
}

/// Sets the state of one node.
pub(crate) fn set(server: &Server, node: &str, state: NewState) -> Result<Call<()>> {
    set_many(server, &[node], state).or_else(|_| {
        let (_, request) = server.route_with(compat::NODE_UPDATE, Method::POST, "slurm/node/{}")?;
        if !survives_in_path(node) {
            return Err(Error::unsupported(format!(
                "slurmrestd would read the name {node:?} as another; use scontrol, or Slurm 24.11"
            )));
        }
        let request = request.about(Subject::Node).segment(node);
        Ok(Call::acknowledged(request.json(&body(state))))
    })
}

/// The controller stops at an unknown node, and does not say which that is.
pub(crate) fn set_many(
    server: &Server,
    nodes: &[impl AsRef<str>],
    state: NewState,
) -> Result<Call<()>> {
    let (_, request) = server.route_with(compat::BULK_NODE_UPDATE, Method::POST, "slurm/nodes")?;
    let mut body = body(state);
    body["name"] = nodes.iter().map(AsRef::as_ref).collect();
    Ok(Call::acknowledged(request.about(Subject::Node).json(&body)))
}

fn body(state: NewState) -> Value {
    match state {
        NewState::Drain(reason) => json!({"state": ["DRAIN"], "reason": reason}),
        NewState::Down(reason) => json!({"state": ["DOWN"], "reason": reason}),
        NewState::Resume => json!({"state": ["RESUME"]}),
    }
}
