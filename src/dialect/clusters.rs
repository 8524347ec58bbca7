//! Clusters and their controllers.

use reqwest::Method;

use super::wire::{Names, Number, Text, TresList, record, tres_name};
use crate::{
    Result, compat,
    model::{ApiVersion, Cluster, Ping, TrackedResource},
    server::Server,
    transport::{Call, Subject, errno},
};

pub(crate) fn list(server: &Server) -> Result<Call<Vec<Cluster>>> {
    let (_, request) = server.route(Method::GET, "slurmdb/clusters")?;
    Ok(Call::list(request, "clusters", ClusterRow::into_model))
}

/// The resources that the database tracks. A limit on another is silently dropped.
pub(crate) fn tracked_resources(server: &Server) -> Result<Call<Vec<TrackedResource>>> {
    let (_, request) = server.route(Method::GET, "slurmdb/tres")?;
    Ok(Call::list(request, "TRES", |row: ResourceRow| {
        let (name, id) = (tres_name(row.kind, row.name), row.id.u32()?);
        Some(TrackedResource { name, id })
    }))
}

pub(crate) fn ping(server: &Server) -> Result<Call<Vec<Ping>>> {
    let is_preferred = |version: ApiVersion| {
        !server.release.has(compat::PING_NEEDS_DATABASE)
            || version.has(compat::PING_IGNORES_DATABASE)
    };
    let (_, request) = server.route_preferring(is_preferred, Method::GET, "slurm/ping")?;
    let request = request.about(Subject::Ping);
    let call = Call::list(request, "pings", |row: PingRow| Some(row.into_model()));
    // v0.0.39 complains of a missing slurmdbd, which has no part in this.
    Ok(call.accept_errors_if(|pings, errors| {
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
        rpc_version: Number = "rpc_version",
        flags: Names = "flags",
    }
}

record! {
    struct ResourceRow {
        kind: Text = "type",
        name: Text = "name",
        id: Number = "id",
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
        latency: Number = "latency",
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
            rpc_version: self.rpc_version.u16(),
            flags: self.flags.0,
        })
    }
}

impl PingRow {
    fn into_model(self) -> Ping {
        Ping {
            host: self.host.0,
            primary: self.primary.is_true() || self.mode.0 == "primary",
            responding: self.responding.is_true() || self.state.0 == "UP",
            latency: self.latency.microseconds(),
        }
    }
}
