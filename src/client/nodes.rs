//! Listing nodes, taking them out of service, and bringing them back.

use std::collections::HashSet;

use crate::{
    Client, Error, ErrorKind, Result,
    dialect::{
        node_states::{self, NewState},
        nodes,
    },
    model::{Hostlist, Node, NodeFlag, NodeState, Outcomes, PartitionSummary},
    transport::errno,
};

/// Each node may take a request, so a mistyped range must not flood the controller.
const MAX_NODES: u64 = 10_000;
const WHO_MAY: &str = "only an administrator may change the state of a node";
const TOO_FEW_RESOURCES: &str = "it has registered with fewer resources than slurm.conf gives it";

/// # Nodes
impl Client {
    /// Every node, those of hidden partitions included: `scontrol --all show node`. As there,
    /// [future nodes](Self::future_nodes) are left out.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let nodes = slurm.nodes().await?;
    /// let usable = nodes.iter().filter(|node| node.is_usable());
    /// println!("{} CPUs are in service", usable.map(|node| node.cpus).sum::<u32>());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while the controller is down, and
    /// [`Permission`](crate::ErrorKind::Permission) if `PrivateData` hides the nodes or the partitions
    /// from this user.
    #[doc(alias = "sinfo")]
    #[doc(alias = "scontrol")]
    pub async fn nodes(&self) -> Result<Vec<Node>> {
        self.call(nodes::list).await
    }

    /// The nodes that are configured for later use: `sinfo --all --future --states=future`.
    ///
    /// It costs the server as much as [`nodes`](Self::nodes).
    ///
    /// # Errors
    ///
    /// As for [`nodes`](Self::nodes). [`Unsupported`](crate::ErrorKind::Unsupported) before Slurm
    /// 23.11.5.
    #[doc(alias = "sinfo")]
    pub async fn future_nodes(&self) -> Result<Vec<Node>> {
        self.call(nodes::future).await
    }

    /// How many nodes, CPUs and GPUs of each partition are in use: `sinfo --all --summarize`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for summary in slurm.partition_summaries().await? {
    ///     println!("{}: {} GPUs are idle", summary.partition, summary.gpus.idle);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`nodes`](Self::nodes) and [`partitions`](Self::partitions).
    #[doc(alias = "sinfo")]
    pub async fn partition_summaries(&self) -> Result<Vec<PartitionSummary>> {
        let (partitions, nodes) = tokio::try_join!(self.partitions(), self.nodes())?;
        let names = partitions.iter().map(|partition| &partition.name);
        Ok(names
            .map(|name| PartitionSummary::of(name, &nodes))
            .collect())
    }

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
    /// by itself, with [`Rejected`](ErrorKind::Rejected). With `ALL`, only the nodes that stay out of
    /// service fail.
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
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    let error = error.context(format!("the cluster has no node {name}"));
                    outcomes.failed.push((name, error));
                }
                Err(error) if is_about_one_node(&error) => match state {
                    NewState::Resume => self.explain_resume(name, error, &mut outcomes).await,
                    _ => outcomes.failed.push((name, error)),
                },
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

    /// Given `ALL` or a `NodeSet`, the controller resumes the nodes that it can, and then fails if
    /// any other was in service.
    async fn explain_resume(&self, name: String, error: Error, outcomes: &mut Outcomes<String>) {
        let slurm = self.uncached();
        if name.eq_ignore_ascii_case("ALL") {
            match slurm.nodes().await {
                Ok(nodes) => {
                    let still_out = Vec::from_iter(nodes.into_iter().filter(is_out_of_service));
                    outcomes.succeeded.push(name);
                    let error = error.context(TOO_FEW_RESOURCES);
                    (outcomes.failed)
                        .extend(still_out.into_iter().map(|node| (node.name, error.clone())));
                }
                Err(error) => outcomes
                    .failed
                    .push((name, error.with_may_have_applied(true))),
            }
            return;
        }
        let is_node = slurm.call(|server| nodes::named(server, &name));
        let error = match is_node.await {
            Ok(_) => error.context(format!(
                "{name} is neither down nor drained, or {TOO_FEW_RESOURCES}"
            )),
            Err(lookup) if lookup.kind() == ErrorKind::NotFound => error
                .context(format!(
                    "only some nodes of the set {name} were out of service, and those are resumed"
                ))
                .with_may_have_applied(true),
            Err(_) => error.with_may_have_applied(true),
        };
        outcomes.failed.push((name, error));
    }
}

fn is_out_of_service(node: &Node) -> bool {
    node.state == NodeState::Down || node.state_flags.contains(&NodeFlag::Drain)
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
