//! The site's defaults that `sbatch` adds to a job, and that slurmrestd does not.

use reqwest::Method;

use crate::{
    Result, compat,
    dialect::wire::{Names, record},
    server::Server,
    transport::Call,
};

/// The `--gres-flags` that `SelectTypeParameters` turns on for every job.
#[derive(Clone, Copy, Default)]
pub(crate) struct GresDefaults {
    pub enforce_binding: bool,
    pub one_task_per_sharing: bool,
}

record! {
    struct Conf {
        parameters: Names = "slurm_conf.SelectTypeParameters",
    }
}

pub(crate) fn gres_defaults(server: &Server) -> Result<Call<GresDefaults>> {
    let (_, request) = server.route_with(compat::CONTROLLER_SETTINGS, Method::GET, "slurm/conf")?;
    Ok(Call::object(request, |conf: Conf, _| GresDefaults {
        enforce_binding: conf.parameters.has("ENFORCE_BINDING_GRES"),
        one_task_per_sharing: conf.parameters.has("ONE_TASK_PER_SHARING_GRES"),
    }))
}
