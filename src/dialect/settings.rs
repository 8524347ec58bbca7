use reqwest::Method;

use super::wire::{Names, Text, record};
use crate::{
    Result, compat,
    model::{ControllerSettings, Enforcement},
    server::Server,
    transport::Call,
};

pub(crate) fn get(server: &Server) -> Result<Call<ControllerSettings>> {
    let (_, request) = server.route_with(compat::CONTROLLER_SETTINGS, Method::GET, "slurm/conf")?;
    Ok(Call::object(request, |reply: Reply, _| {
        reply.slurm_conf.into_model()
    }))
}

/// A reply without the settings must not read as a site that enforces nothing.
#[derive(serde::Deserialize)]
struct Reply {
    slurm_conf: Conf,
}

record! {
    struct Conf {
        storage: Text = "AccountingStorageType",
        enforce: Names = "AccountingStorageEnforce",
        enforce_part_limits: Names = "EnforcePartLimits",
        job_submit_plugins: Names = "JobSubmitPlugins",
        private_data: Names = "PrivateData",
        slurm_user: Text = "SlurmUser",
    }
}

impl Conf {
    fn into_model(self) -> ControllerSettings {
        let mut enforcement = Enforcement::default();
        for word in &self.enforce.0 {
            enforcement.turn_on(word);
        }
        enforcement.partitions = ["ANY", "ALL"]
            .iter()
            .any(|value| self.enforce_part_limits.has(value));
        ControllerSettings {
            has_accounting: self.storage.0.ends_with("slurmdbd"),
            enforcement,
            job_submit_plugins: self.job_submit_plugins.0,
            private_data: self.private_data.0,
            slurm_user: self.slurm_user.0,
        }
    }
}
