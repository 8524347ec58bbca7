//! Nodes, reservations, licences and the controller's statistics.

mod nodes;
mod reservations;

use super::Client;
use crate::{
    Result, dialect,
    model::{Diagnostics, License, Node, PartitionSummary, Reservation},
};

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
        self.call(dialect::nodes::list).await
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
        self.call(dialect::nodes::future).await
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

    /// Every reservation: `scontrol show reservation`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for reservation in slurm.reservations().await? {
    ///     println!("{} starts at {}", reservation.name, reservation.start_time);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while the controller is down.
    #[doc(alias = "scontrol")]
    pub async fn reservations(&self) -> Result<Vec<Reservation>> {
        self.call(dialect::reservations::list).await
    }

    /// Every licence: `scontrol show licenses`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for license in slurm.licenses().await? {
    ///     println!("{}: {} free", license.name, license.free);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on Slurm 21.08, which has no route for them.
    #[doc(alias = "scontrol")]
    pub async fn licenses(&self) -> Result<Vec<License>> {
        self.call(dialect::licenses::list).await
    }

    /// The controller's statistics: `sdiag`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// println!("{} jobs were submitted", slurm.diagnostics().await?.jobs_submitted);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while the controller is down.
    #[doc(alias = "sdiag")]
    pub async fn diagnostics(&self) -> Result<Diagnostics> {
        self.call(dialect::diagnostics::read).await
    }
}
