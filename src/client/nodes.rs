//! Listing nodes, taking them out of service, and bringing them back.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{
    Client, Error, ErrorKind, Result, compat,
    dialect::{names::is_safe_in_url, node_states, nodes},
    model::{Hostlist, NewNodeState, Node, NodeSettings, Outcomes, Partition, PartitionSummary},
    transport::errno,
};

/// Each node may take a request, so a mistyped range must not flood the controller.
const MAX_NODES: u64 = 10_000;
/// A request for one node costs the daemons as much as this many nodes in a listing.
const COST_OF_REQUEST: u64 = 12;
/// This few nodes cost less than finding out how large the cluster is.
const FEW_NODES: u64 = 4;
const REQUESTS_AT_ONCE: usize = 4;
const WHO_MAY: &str = "only an administrator may change a node";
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

    /// Those of [`nodes`](Self::nodes) that have these names, in order of name:
    /// `scontrol --all show node cn[001-004]`. A name that matches no node is left out.
    ///
    /// A few nodes cost a few kilobytes, however large the cluster is. For many, it lists them all.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for node in slurm.nodes_named(&"gpu[01-02]".parse()?).await? {
    ///     println!("{}: {} of {} GPUs are in use", node.name, node.allocated_gpus, node.gpus);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`nodes`](Self::nodes).
    #[doc(alias = "sinfo")]
    #[doc(alias = "scontrol")]
    pub async fn nodes_named(&self, names: &Hostlist) -> Result<Vec<Node>> {
        let mut nodes = match Box::pin(self.nodes_one_by_one(names)).await? {
            Some(nodes) => nodes,
            None => self.nodes().await?,
        };
        // The controller also finds a node by its host name.
        nodes.retain(|node| names.contains(&node.name));
        nodes.sort_by(|one, other| Hostlist::compare(&one.name, &other.name));
        nodes.dedup_by(|one, other| one.name == other.name);
        Ok(nodes)
    }

    /// `None` if a listing is cheaper, or the only way.
    async fn nodes_one_by_one(&self, names: &Hostlist) -> Result<Option<Vec<Node>>> {
        if names.count() > MAX_NODES || !names.iter().all(|name| is_plain(&name)) {
            return Ok(None);
        }
        let release = self.server().await?.release;
        let has_wrong_partitions = release.has(compat::NAMED_NODE_HAS_WRONG_PARTITIONS);
        let mut partitions = Vec::new();
        if names.count() > FEW_NODES || has_wrong_partitions {
            partitions = self.partitions().await?;
            let sizes = partitions.iter().map(|partition| partition.total_nodes);
            let fewest_in_cluster = u64::from(sizes.max().unwrap_or(0));
            if names.count() > FEW_NODES.max(fewest_in_cluster / COST_OF_REQUEST) {
                return Ok(None);
            }
        }
        self.call(nodes::recount).await?;
        let ask = async |name: String| match self.call(|server| nodes::named(server, &name)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            found => found,
        };
        let asked = stream::iter(Vec::from_iter(names.iter().map(ask)));
        let mut nodes: Vec<Node> = asked.buffered(REQUESTS_AT_ONCE).try_concat().await?;
        if has_wrong_partitions {
            set_partitions(&mut nodes, &partitions)?;
        }
        Ok(Some(nodes))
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
        let settings = in_state(NewNodeState::Drain).reason(reason);
        self.change_nodes(nodes, &settings).await
    }

    /// Takes nodes out of service now, which ends their jobs: `scontrol update State=DOWN`.
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes).
    #[doc(alias = "scontrol")]
    pub async fn set_nodes_down(&self, nodes: &Hostlist, reason: &str) -> Result<Outcomes<String>> {
        let settings = in_state(NewNodeState::Down).reason(reason);
        self.change_nodes(nodes, &settings).await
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
        self.change_nodes(nodes, &in_state(NewNodeState::Resume))
            .await
    }

    /// Lets drained nodes take jobs again, but leaves down ones down: `scontrol update State=UNDRAIN`.
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes).
    #[doc(alias = "scontrol")]
    pub async fn undrain_nodes(&self, nodes: &Hostlist) -> Result<Outcomes<String>> {
        self.change_nodes(nodes, &in_state(NewNodeState::Undrain))
            .await
    }

    /// Has the site's `SuspendProgram` power nodes down once they are idle:
    /// `scontrol update State=POWER_DOWN`. [`NewNodeState`] has two sooner ways.
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes).
    #[doc(alias = "scontrol")]
    pub async fn power_down_nodes(&self, nodes: &Hostlist) -> Result<Outcomes<String>> {
        self.change_nodes(nodes, &in_state(NewNodeState::PowerDown))
            .await
    }

    /// Has the site's `ResumeProgram` power nodes up: `scontrol update State=POWER_UP`.
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes).
    #[doc(alias = "scontrol")]
    pub async fn power_up_nodes(&self, nodes: &Hostlist) -> Result<Outcomes<String>> {
        self.change_nodes(nodes, &in_state(NewNodeState::PowerUp))
            .await
    }

    /// Changes the state, comment, weight or features of nodes: `scontrol update NodeName=...`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::NodeSettings;
    ///
    /// let settings = NodeSettings::default().comment("slow fan").weight(100);
    /// let outcomes = slurm.change_nodes(&"cn003".parse()?, &settings).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`drain_nodes`](Self::drain_nodes). A node that cannot go from its state to the new
    /// one fails by itself, with [`Rejected`](ErrorKind::Rejected).
    #[doc(alias = "scontrol")]
    pub async fn change_nodes(
        &self,
        nodes: &Hostlist,
        settings: &NodeSettings,
    ) -> Result<Outcomes<String>> {
        settings.check()?;
        // The controller refuses features only after it has stored a node's other settings.
        let has_features = settings.features.is_some() || settings.active_features.is_some();
        let outcomes = Box::pin(self.change_each(nodes, settings)).await;
        outcomes.map_err(|error| match error.kind() {
            ErrorKind::Rejected if has_features => error.with_may_have_applied(true),
            _ => error,
        })
    }

    async fn change_each(
        &self,
        nodes: &Hostlist,
        settings: &NodeSettings,
    ) -> Result<Outcomes<String>> {
        let is_resume = settings.state == Some(NewNodeState::Resume);
        let names = distinct_names(nodes)?;
        let mut outcomes = Outcomes::default();
        let mut may_be_set = false;
        // If the request for all nodes fails, each is tried alone. RESUME is sent only that way,
        // because a node that the first request had resumed would refuse the second.
        if names.len() > 1 && !is_resume {
            let all =
                self.call_if_supported(|server| node_states::set_many(server, &names, settings));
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
            let sent = self.call(|server| node_states::set(server, &name, settings));
            match sent.await {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    let error = error.context(format!("the cluster has no node {name}"));
                    outcomes.failed.push((name, error));
                }
                Err(error) if is_about_one_node(&error) && is_resume => {
                    self.explain_resume(name, error, &mut outcomes).await;
                }
                Err(error) if is_about_one_node(&error) => outcomes.failed.push((name, error)),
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
                    let still_out =
                        Vec::from_iter(nodes.into_iter().filter(Node::is_down_or_drain));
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

fn in_state(state: NewNodeState) -> NodeSettings {
    NodeSettings::default().state(state)
}

/// Whether every release reads this name in a path as it is written.
fn is_plain(name: &str) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.bytes().all(is_usual) && is_safe_in_url(name)
}

fn set_partitions(nodes: &mut [Node], partitions: &[Partition]) -> Result<()> {
    nodes.iter_mut().for_each(|node| node.partitions.clear());
    for partition in partitions {
        let members: Hostlist = partition.nodes.parse()?;
        for node in nodes.iter_mut().filter(|node| members.contains(&node.name)) {
            node.partitions.push(partition.name.clone());
        }
    }
    Ok(())
}

fn distinct_names(nodes: &Hostlist) -> Result<Vec<String>> {
    if !(1..=MAX_NODES).contains(&nodes.count()) {
        return Err(Error::invalid_input(format!(
            "the list has {} nodes; name from 1 to {MAX_NODES} at a time",
            nodes.count()
        )));
    }
    let mut seen = HashSet::new();
    Ok(nodes
        .iter()
        .filter(|name| seen.insert(name.clone()))
        .collect())
}

fn is_about_one_node(error: &Error) -> bool {
    let number = error.slurm_number();
    matches!(
        number,
        Some(errno::INVALID_NODE | errno::INVALID_NODE_STATE | errno::INVALID_NODE_TRANSITION)
    )
}
