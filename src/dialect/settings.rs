//! The controller's settings.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::wire::{Names, Number, Text, record};
use crate::{
    Result, compat,
    model::{ControllerSettings, Enforcement, TimeSpan},
    server::Server,
    transport::Call,
};

/// The `--gres-flags` that `SelectTypeParameters` turns on for every job. `sbatch` adds them to a
/// job, and slurmrestd does not.
#[derive(Clone, Copy, Default)]
pub(crate) struct GresDefaults {
    pub enforce_binding: bool,
    pub one_task_per_sharing: bool,
}

pub(crate) fn get(server: &Server) -> Result<Call<ControllerSettings>> {
    read(server, |reply: Reply| reply.slurm_conf.into_model())
}

pub(crate) fn gres_defaults(server: &Server) -> Result<Call<GresDefaults>> {
    read(server, |Reply { slurm_conf }| GresDefaults {
        enforce_binding: slurm_conf.select.has("ENFORCE_BINDING_GRES"),
        one_task_per_sharing: slurm_conf.select.has("ONE_TASK_PER_SHARING_GRES"),
    })
}

/// How long the controller keeps a finished job. Zero means that no job is ever purged.
pub(crate) fn min_job_age(server: &Server) -> Result<Call<Option<TimeSpan>>> {
    read(server, |reply: Reply| {
        reply.slurm_conf.min_job_age.seconds()
    })
}

/// Every setting as text, by its name in the reply.
pub(crate) fn all(server: &Server) -> Result<Call<BTreeMap<String, String>>> {
    read(server, |reply: WholeReply| {
        let settings = reply.slurm_conf.into_iter().chain(reply.slurm_conf_meta);
        BTreeMap::from_iter(settings.map(|(name, value)| (name, text_of(&value))))
    })
}

fn read<W: DeserializeOwned + 'static, T: Send + 'static>(
    server: &Server,
    convert: fn(W) -> T,
) -> Result<Call<T>> {
    let (_, request) = server.route_with(compat::CONTROLLER_SETTINGS, Method::GET, "slurm/conf")?;
    Ok(Call::object(request, move |reply, _| convert(reply)))
}

fn text_of(value: &Value) -> String {
    let part = |key: &str| text_of(&value[key]);
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(is_on) => if *is_on { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text_of)).join(","),
        Value::Object(_) if value["infinite"] == true => "INFINITE".to_owned(),
        Value::Object(_) if value["set"] == false => String::new(),
        Value::Object(keys) if keys.contains_key("number") => part("number"),
        Value::Object(keys) if keys.contains_key("minimum") => {
            format!("{}-{}", part("minimum"), part("maximum"))
        }
        Value::Object(keys) if keys.contains_key("machine") => match part("address") {
            address if address == part("machine") => address,
            address => format!("{}({address})", part("machine")),
        },
        Value::Object(keys) if keys.contains_key("type") => {
            format!("{}={}", part("type"), part("value"))
        }
        Value::Object(_) => value.to_string(),
    }
}

#[derive(serde::Deserialize)]
struct WholeReply {
    slurm_conf: Map<String, Value>,
    #[serde(default)]
    slurm_conf_meta: Map<String, Value>,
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
        half_life: Text = "PriorityDecayHalfLife",
        reset_period: Names = "PriorityUsageResetPeriod",
        min_job_age: Number = "MinJobAge",
        select: Names = "SelectTypeParameters",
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
        let periods = ["DAILY", "WEEKLY", "MONTHLY", "QUARTERLY", "YEARLY"];
        let is_reset = periods.iter().any(|period| self.reset_period.has(period));
        let half_life = self.half_life.0.parse::<TimeSpan>().ok();
        ControllerSettings {
            usage_expires: half_life.map(|span| span.as_secs() > 0 || is_reset),
            has_accounting: self.storage.0.ends_with("slurmdbd"),
            enforcement,
            job_submit_plugins: self.job_submit_plugins.0,
            private_data: self.private_data.0,
            slurm_user: self.slurm_user.0,
        }
    }
}
