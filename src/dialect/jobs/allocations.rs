//! What a job has on each of its nodes. A listing skips this, since it has an object for each core.

use super::{job_id, read::route_with_flag};
use crate::{
    Error, Result,
    dialect::{
        database_outage::only_unused_lookups_failed,
        wire::{Names, Number, Text, record},
    },
    model::{Allocation, JobId},
    server::Server,
    transport::Call,
};

record! {
    struct Row {
        raw_id: Number = "job_id",
        array: Number = "array_job_id",
        array_index: Number = "array_task_id",
        leader: Number = "het_job_id",
        offset: Number = "het_job_offset",
        /// Up to v0.0.40, which has the cores in other forms.
        old_node_count: Number = "job_resources.allocated_hosts",
        nodes: Option<Vec<Node>> = "job_resources.nodes.allocation",
        gres: Option<Vec<Text>> = "gres_detail",
    }
}

record! {
    struct Node {
        name: Text = "name",
        cpus: Number = "cpus.count",
        memory: Number = "memory.allocated",
        sockets: Option<Vec<Socket>> = "sockets",
    }
}

record! {
    struct Socket {
        cores: Option<Vec<Core>> = "cores",
    }
}

record! {
    struct Core {
        status: Names = "status",
    }
}

/// Those of each record that `id` names. `None` for one that has them in an older form.
pub(crate) fn of(server: &Server, id: JobId) -> Result<Call<Vec<Option<Vec<Allocation>>>>> {
    if id.is_federated() {
        return Err(Error::unsupported(
            "slurmrestd does not tell what a job of a federation has on each node",
        ));
    }
    let (_, request) = route_with_flag(server, "slurm/job/{}", "LOCAL")?;
    let convert = move |row: Row| {
        let raw_id = row.raw_id.u32()?;
        let job = job_id(
            raw_id,
            (row.array, row.array_index),
            (row.leader, row.offset),
        );
        (id.includes(job) || id == raw_id.into()).then(|| row.into_model(job))
    };
    let call = Call::list(request.segment(id.base()), "jobs", convert);
    Ok(call.accept_errors_if(only_unused_lookups_failed))
}

impl Row {
    fn into_model(self, job: JobId) -> Option<Vec<Allocation>> {
        if self.old_node_count.is_true() {
            return None;
        }
        let mut gres = self.gres.into_iter().flatten();
        let allocations = self.nodes.into_iter().flatten().map(|node| {
            let sockets = node.sockets.into_iter().flatten();
            let cores = (0..).zip(sockets.flat_map(|socket| socket.cores.unwrap_or_default()));
            let own = cores.filter(|(_, core)| core.status.has("ALLOCATED"));
            Allocation {
                job,
                node: node.name.0,
                cpus: node.cpus.count(),
                cores: own.map(|(index, _)| index).collect(),
                memory: node.memory.memory().unwrap_or_default(),
                gres: gres.next().and_then(Text::non_empty),
            }
        });
        Some(allocations.collect())
    }
}
