use reqwest::Method;

use super::wire::{Number, Text, record};
use crate::{
    Result,
    model::{ApiVersion, License},
    negotiate::Api,
    transport::Call,
};

pub(crate) fn list(api: &Api) -> Result<Call<Vec<License>>> {
    let (_, request) = api.route_since(ApiVersion::V38, Method::GET, "slurm/licenses")?;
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
    }
}

impl Row {
    fn into_model(self) -> Option<License> {
        let count = |number: Number| number.u32().unwrap_or(0);
        Some(License {
            name: self.name.non_empty()?,
            total: count(self.total),
            used: count(self.used),
            free: count(self.free),
            reserved: count(self.reserved),
            is_remote: self.is_remote.is_true(),
        })
    }
}
