use reqwest::Method;

use super::wire::{Names, Number, Text, record, tres_in};
use crate::{Result, model::Reservation, server::Server, transport::Call};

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
    }
}

impl Row {
    fn into_model(self) -> Option<Reservation> {
        Some(Reservation {
            name: self.name.non_empty()?,
            start_time: self.start_time.timestamp().unwrap_or_default(),
            end_time: self.end_time.timestamp().unwrap_or_default(),
            nodes: self.nodes.non_empty(),
            node_count: self.node_count.u32().unwrap_or(0),
            tres: tres_in(&self.tres),
            partition: self.partition.non_empty(),
            features: self.features.non_empty(),
            licenses: self.licenses.non_empty(),
            users: self.users.0,
            groups: self.groups.0,
            accounts: self.accounts.0,
            flags: self.flags.values(&[]),
        })
    }
}
