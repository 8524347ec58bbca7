//! Clusters and their controllers.

use std::time::Duration;

use reqwest::Method;

use super::wire::{Names, Number, Text, TresList, record};
use crate::{
    Result,
    model::{ApiVersion, Cluster, Ping},
    negotiate::Api,
    transport::{Call, errno},
};

pub(crate) fn list(api: &Api) -> Result<Call<Vec<Cluster>>> {
    let (_, request) = api.route(Method::GET, "slurmdb/clusters")?;
    Ok(Call::list(request, "clusters", ClusterRow::into_model))
}

/// Whether deleted clusters may be listed with nothing to tell them from the others.
pub(crate) fn lists_deleted(api: &Api) -> bool {
    api.newest("slurmdb")
        .is_some_and(|version| version < ApiVersion::V40)
}

/// Whether the `meta` of a reply names the cluster.
pub(crate) fn is_named_in_replies(api: &Api) -> bool {
    api.newest("slurm").max(api.newest("slurmdb")) >= Some(ApiVersion::V40)
}

pub(crate) fn ping(api: &Api) -> Result<Call<Vec<Ping>>> {
    let (_, request) = api.route(Method::GET, "slurm/ping")?;
    let call = Call::list(request, "pings", |row: PingRow| Some(row.into_model()));
    // v0.0.39 complains of a missing slurmdbd, which has no part in this.
    Ok(call.stands_despite(|pings, errors| {
        pings.iter().any(|ping| ping.responding)
            && errors
                .iter()
                .all(|error| error.number == Some(errno::DATABASE_CONNECTION))
    }))
}

record! {
    struct ClusterRow {
        name: Text = "name",
        host: Text = "controller.host",
        port: Number = "controller.port",
        nodes: Text = "nodes",
        tres: TresList = "tres",
        flags: Names = "flags",
    }
}

record! {
    struct PingRow {
        host: Text = "hostname",
        /// Until `responding` and `primary` replace these two words.
        state: Text = "ping" | "pinged",
        mode: Text = "mode",
        responding: Number = "responding",
        primary: Number = "primary",
        microseconds: Number = "latency",
    }
}

impl ClusterRow {
    fn into_model(self) -> Option<Cluster> {
        (!self.flags.has("DELETED")).then(|| Cluster {
            name: self.name.0,
            controller_host: self.host.non_empty(),
            controller_port: self.port.u16().filter(|&port| port != 0),
            nodes: self.nodes.0,
            tres: self.tres.0,
        })
    }
}

impl PingRow {
    fn into_model(self) -> Ping {
        Ping {
            host: self.host.0,
            primary: self.primary.is_true() || self.mode.0 == "primary",
            responding: self.responding.is_true() || self.state.0 == "UP",
            latency: self
                .microseconds
                .u64()
                .map(|it| Duration::from_micros(it).into()),
        }
    }
}
