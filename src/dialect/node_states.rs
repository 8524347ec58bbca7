//! Changing nodes: their state, and what administrators note on them.

use reqwest::Method;
use serde_json::{Value, json};

use super::names::survives_in_path;
use crate::{
    Error, Result, compat,
    model::{Limit, NewNodeState, NodeSettings},
    server::Server,
    transport::{Call, Subject},
};

/// Changes one node.
pub(crate) fn set(server: &Server, node: &str, settings: &NodeSettings) -> Result<Call<()>> {
    set_many(server, &[node], settings).or_else(|_| {
        let (version, request) =
            server.route_with(compat::NODE_UPDATE, Method::POST, "slurm/node/{}")?;
        if !survives_in_path(node) {
            return Err(Error::unsupported(format!(
                "slurmrestd would read the name {node:?} as another; use scontrol, or Slurm 24.11"
            )));
        }
        let body = body(settings);
        if body["state"][1].is_string() && server.release.has(compat::ONLY_LAST_FLAG_KEPT) {
            return Err(Error::unsupported(format!(
                "{version} would misread this way of powering down; use scontrol, or Slurm 23.02.7"
            )));
        }
        let request = request.about(Subject::Node).segment(node);
        Ok(Call::acknowledged(request.json(&body)))
    })
}

/// The controller stops at an unknown node, and does not say which that is.
pub(crate) fn set_many(
    server: &Server,
    nodes: &[impl AsRef<str>],
    settings: &NodeSettings,
) -> Result<Call<()>> {
    let (_, request) = server.route_with(compat::BULK_NODE_UPDATE, Method::POST, "slurm/nodes")?;
    let mut body = body(settings);
    body["name"] = nodes.iter().map(AsRef::as_ref).collect();
    Ok(Call::acknowledged(request.about(Subject::Node).json(&body)))
}

fn body(settings: &NodeSettings) -> Value {
    let state = settings.state.as_ref().map(|state| match state {
        // Only v0.0.45 has names for these two.
        NewNodeState::PowerDownAsap => vec!["POWER_DOWN", "POWER_DRAIN"],
        NewNodeState::PowerDownForce => vec!["POWER_DOWN", "POWERED_DOWN"],
        state => vec![state.as_str()],
    });
    let number = |limit: Limit<u64>| {
        let number = limit.value();
        json!({"set": number.is_some(), "infinite": number.is_none(), "number": number.unwrap_or(0)})
    };
    let mut body = json!({
        "state": state,
        "reason": settings.reason,
        "resume_after": settings.resume_after.map(|time| number(time.map(|span| span.as_secs()))),
        "comment": settings.comment,
        "extra": settings.extra,
        "weight": settings.weight.map(|weight| number(Limit::At(weight.into()))),
        "features": settings.features,
        "features_act": settings.active_features,
    });
    if let Some(keys) = body.as_object_mut() {
        keys.retain(|_, value| !value.is_null());
    }
    body
}
