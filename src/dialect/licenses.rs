use reqwest::Method;

use super::wire::{Number, Text, record};
use crate::{Result, compat, model::License, server::Server, transport::Call};

pub(crate) fn list(server: &Server) -> Result<Call<Vec<License>>> {
    let (_, request) = server.route_with(compat::LICENSES, Method::GET, "slurm/licenses")?;
    Ok(Call::list(request, "licenses", Row::into_model))
}

record! {
    struct Row {
        name: Text = "LicenseName",
        total: Number = "Total",
        used: Number = "Used",
        free: Number = "Free",
        reserved: Number = "Reserved",
        is_remote: Number = "Remote",
        nodes: Text = "Nodes",
        last_consumed: Number = "LastConsumed",
        last_deficit: Number = "LastDeficit",
        last_update: Number = "LastUpdate",
    }
}

impl Row {
    fn into_model(self) -> Option<License> {
        let is_remote = self.is_remote.is_true();
        Some(License {
            name: self.name.non_empty()?,
            total: self.total.count(),
            used: self.used.count(),
            free: self.free.count(),
            reserved: self.reserved.count(),
            is_remote,
            nodes: self.nodes.non_empty(),
            last_consumed: self.last_consumed.u32().filter(|_| is_remote),
            last_deficit: self.last_deficit.u32().filter(|_| is_remote),
            last_update: self.last_update.timestamp(),
        })
    }
}
