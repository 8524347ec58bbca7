//! Taking nodes out of service, and bringing them back.

use std::collections::HashSet;

use crate::{
    Client, Error, ErrorKind, Result,
    dialect::node_states::{self, NewState},
    model::{Hostlist, Outcomes},
    transport::errno,
};

/// Each node may take a request, so a mistyped range must not flood the controller.
const MAX_NODES: u64 = 10_000;
const WHO_MAY: &str = "only an administrator may change the state of a node";

impl Client {
    /// Lets nodes finish their jobs, but start no more: `scontrol update State=DRAIN`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let outcomes = slurm.drain_nodes(&"cn[001-004]".parse()?, "bad DIMM").await?;
    /// for (node, error) in &outcomes.failed {
    ///     eprintln!("{node} was not drained: {error}");
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) before Slurm 23.02, and
    /// [`Permission`](ErrorKind::Permission) unless the user is an administrator.
    /// [`InvalidInput`](ErrorKind::InvalidInput) for an empty reason, no node, or over 10,000. An
    /// unknown node fails by itself, with [`NotFound`](ErrorKind::NotFound).
    #[doc(alias = "scontrol")]
    pub async fn drain_nodes(&self, nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>> {
        let state = NewState::Drain(checked_reason(reason)?);
        Box::pin(self.set_states(nodes, state)).await
    }

    /// Takes nodes out of service now, which ends their jobs: `scontrol update State=DOWN`.
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes).
    #[doc(alias = "scontrol")]
    pub async fn set_nodes_down(&self, nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>> {
        let state = NewState::Down(checked_reason(reason)?);
        Box::pin(self.set_states(nodes, state)).await
    }

    /// Brings drained or down nodes back into service: `scontrol update State=RESUME`.
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes). As with scontrol, a node that is in service fails
    /// by itself, with [`Rejected`](ErrorKind::Rejected).
    #[doc(alias = "scontrol")]
    pub async fn resume_nodes(&self, nodes: &Hostlist) -> Result<Outcomes<String>> {
        Box::pin(self.set_states(nodes, NewState::Resume)).await
    }

    async fn set_states(&self, nodes: &Hostlist, state: NewState<'_>) -> Result<Outcomes<String>> {
        let names = distinct_names(nodes)?;
        let mut outcomes = Outcomes::default();
        let mut may_be_set = false;
        // If the request for all nodes fails, each is tried alone. RESUME is sent only that way,
        // because a node that the first request had resumed would refuse the second.
        if names.len() > 1 && !matches!(state, NewState::Resume) {
            let all = self.call_if_supported(|server| node_states::set_many(server, &names, state));
            match all.await {
                Ok(Some(())) => {
                    outcomes.succeeded = names;
                    return Ok(outcomes);
                }
                Err(error) if !is_about_one_node(&error) => return Err(error.if_denied(WHO_MAY)),
                // The controller has set the nodes before the one that it refused.
                Err(_) => may_be_set = true,
                Ok(None) => {}
            }
        }
        let mut names = names.into_iter();
        while let Some(name) = names.next() {
            let sent = self.call(|server| node_states::set(server, &name, state));
            match sent.await {
                Err(error) if is_about_one_node(&error) => {
                    let error = with_explanation(error, &name, state);
                    outcomes.failed.push((name, error));
                }
                Err(error) => {
                    let may_have_applied = may_be_set || error.may_have_applied();
                    let error = error
                        .if_denied(WHO_MAY)
                        .with_may_have_applied(may_have_applied);
                    if outcomes.succeeded.is_empty() {
                        return Err(error);
                    }
                    let untried = error.clone().with_may_have_applied(may_be_set);
                    outcomes.failed.push((name, error));
                    outcomes.extend(names.by_ref().map(|name| (name, Err(untried.clone()))));
                }
                Ok(()) => outcomes.succeeded.push(name),
            }
        }
        Ok(outcomes)
    }
}

fn checked_reason(reason: &str) -> Result<&str> {
    if reason.trim().is_empty() || reason.contains(char::is_control) {
        return Err(Error::invalid_input(
            "give a reason, in one line: it tells others why the nodes are out of service",
        ));
    }
    Ok(reason)
}

fn distinct_names(nodes: &Hostlist) -> Result<Vec<String>> {
    if !(1..=MAX_NODES).contains(&nodes.count()) {
        return Err(Error::invalid_input(format!(
            "the list has {} nodes; name from 1 to {MAX_NODES} at a time",
            nodes.count()
        )));
    }
    let mut seen = HashSet::new();
    Ok(nodes.iter().filter(|it| seen.insert(it.clone())).collect())
}

fn is_about_one_node(error: &Error) -> bool {
    let number = error.slurm_number();
    matches!(
        number,
        Some(errno::INVALID_NODE | errno::INVALID_NODE_STATE | errno::INVALID_NODE_TRANSITION)
    )
}

fn with_explanation(error: Error, node: &str, state: NewState) -> Error {
    match state {
        _ if error.kind() == ErrorKind::NotFound => {
            error.context(format!("the cluster has no node {node}"))
        }
        NewState::Resume => error.context(format!(
            "{node} is neither down nor drained, or has registered with fewer resources than \
             slurm.conf gives it"
        )),
        _ => error,
    }
}
