use reqwest::Method;

use super::wire::{Names, Number, Text, record, tres_in};
use crate::{
    Result,
    model::{Reservation, ReservedCores},
    server::Server,
    transport::Call,
};

pub(crate) fn list(server: &Server) -> Result<Call<Vec<Reservation>>> {
    let (_, request) = server.route(Method::GET, "slurm/reservations")?;
    Ok(Call::list(request, "reservations", Row::into_model))
}

record! {
    struct Row {
        name: Text = "name",
        start_time: Number = "start_time",
        end_time: Number = "end_time",
        nodes: Text = "node_list",
        node_count: Number = "node_count",
        tres: Text = "tres",
        partition: Text = "partition",
        features: Text = "features",
        licenses: Text = "licenses",
        users: Names = "users",
        groups: Names = "groups",
        accounts: Names = "accounts",
        flags: Names = "flags",
        core_count: Number = "core_count",
        cores: Option<Vec<CoresRow>> = "core_specializations",
        burst_buffer: Text = "burst_buffer",
        max_start_delay: Number = "max_start_delay",
        purge_after: Number = "purge_completed.time",
    }
}

record! {
    struct CoresRow {
        node: Text = "node",
        cores: Text = "core",
    }
}

impl Row {
    fn into_model(self) -> Option<Reservation> {
        let cores = |row: CoresRow| ReservedCores {
            node: row.node.0,
            cores: row.cores.0,
        };
        Some(Reservation {
            name: self.name.non_empty()?,
            start_time: self.start_time.timestamp().unwrap_or_default(),
            end_time: self.end_time.timestamp().unwrap_or_default(),
            nodes: self.nodes.non_empty(),
            node_count: self.node_count.count(),
            tres: tres_in(&self.tres),
            partition: self.partition.non_empty(),
            features: self.features.non_empty(),
            licenses: self.licenses.non_empty(),
            users: self.users.0,
            groups: self.groups.0,
            accounts: self.accounts.0,
            core_count: self.core_count.count(),
            cores: self.cores.into_iter().flatten().map(cores).collect(),
            burst_buffer: self.burst_buffer.non_empty(),
            max_start_delay: (self.max_start_delay.seconds()).filter(|delay| delay.as_secs() > 0),
            purge_after: (self.purge_after.seconds()).filter(|_| self.flags.has("PURGE_COMP")),
            flags: self.flags.values(&[]),
        })
    }
}
