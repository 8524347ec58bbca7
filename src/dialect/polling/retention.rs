//! How long the controller keeps a finished job.

use reqwest::Method;

use crate::{
    Result, compat,
    dialect::wire::{Number, record},
    model::TimeSpan,
    server::Server,
    transport::Call,
};

/// The setting `MinJobAge`. Zero means that no job is ever purged.
pub(crate) fn min_job_age(server: &Server) -> Result<Call<Option<TimeSpan>>> {
    let (_, request) = server.route_with(compat::CONTROLLER_SETTINGS, Method::GET, "slurm/conf")?;
    Ok(Call::object(request, |conf: Conf, _| conf.age.seconds()))
}

record! {
    struct Conf {
        age: Number = "slurm_conf.MinJobAge",
    }
}
