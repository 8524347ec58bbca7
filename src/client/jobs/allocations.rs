//! What a job has on each of its nodes.

use crate::{
    Client, Error, Result, dialect,
    model::{Allocation, JobId},
};

/// # Where a job runs
impl Client {
    /// The cores, memory and GPUs that a job has on each node: `scontrol --details show job ID`.
    ///
    /// It is empty until the job starts. A whole array or heterogeneous job gives those of all its
    /// parts.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for part in slurm.job_allocations(42).await? {
    ///     println!("{}: cores {:?}, {:?}", part.node, part.cores, part.gres);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the controller has no job with this number.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for a job of a federation, and before Slurm
    /// 24.05 for one that has started.
    #[doc(alias = "scontrol")]
    pub async fn job_allocations(&self, id: impl Into<JobId>) -> Result<Vec<Allocation>> {
        let id = id.into();
        let records = self.call(|server| dialect::jobs::allocations::of(server, id));
        let records: Option<Vec<_>> = records.await?.into_iter().collect();
        let message = "what a job has on each node needs API v0.0.41, of Slurm 24.05";
        Ok(records.ok_or_else(|| Error::unsupported(message))?.concat())
    }
}
