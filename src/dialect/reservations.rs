use reqwest::Method;
use serde_json::json;

use super::{
    jobs::submit::limit_field,
    names::survives_in_path,
    wire::{Names, Number, Text, record, tres_in},
};
use crate::{
    Error, Result, compat,
    model::{ApiVersion, Limit, Reservation, ReservationFlag, ReservationSettings, TimeSpan},
    server::Server,
    transport::{Call, Request},
};

pub(crate) fn list(server: &Server) -> Result<Call<Vec<Reservation>>> {
    let (_, request) = server.route(Method::GET, "slurm/reservations")?;
    Ok(Call::list(request, "reservations", Row::into_model))
}

/// Like [`list`], but fails without a request if the server cannot write reservations.
pub(crate) fn list_before_write(server: &Server) -> Result<Call<Vec<Reservation>>> {
    write_route(server)?;
    list(server)
}

/// Changes the reservation that has this name in any letter case, or else creates one.
pub(crate) fn write(
    server: &Server,
    name: &str,
    settings: &ReservationSettings,
) -> Result<Call<()>> {
    let (version, request) = write_route(server)?;
    // Such a reservation could not be removed again, or could not be named in sbatch.
    if name.is_empty() || name.contains([',', ' ']) || name.contains(char::is_control) {
        return Err(Error::invalid_input(
            "its name must be one word without a comma",
        ));
    }
    let number = |number: i64| limit_field(Limit::At(number.max(0).cast_unsigned()));
    let mut body = json!({"name": name});
    let values = [
        (
            "start_time",
            settings.start_time.map(|it| number(it.unix())),
        ),
        ("end_time", settings.end_time.map(|it| number(it.unix()))),
        (
            "duration",
            (settings.duration).map(|it| limit_field(it.map(TimeSpan::as_mins))),
        ),
        ("node_list", settings.nodes.as_ref().map(|it| json!([it]))),
        (
            "node_count",
            settings.node_count.map(|it| number(it.into())),
        ),
        ("partition", settings.partition.as_deref().map(Into::into)),
        ("features", settings.features.as_deref().map(Into::into)),
    ];
    let lists = settings
        .lists()
        .map(|(key, names)| (key, Some(names.into())));
    for (key, value) in values.into_iter().chain(lists) {
        if let Some(value) = value {
            body[key] = value;
        }
    }
    let flags = flags(settings, version)?;
    if !flags.is_empty() {
        body["flags"] = flags.into();
    }
    Ok(Call::acknowledged(request.json(&body)))
}

pub(crate) fn remove(server: &Server, name: &str) -> Result<Call<()>> {
    let route = "slurm/reservation/{}";
    let (_, request) = server.route_with(compat::RESERVATION_WRITES, Method::DELETE, route)?;
    if !survives_in_path(name) {
        return Err(Error::unsupported(
            "slurmrestd would read that name as another; use scontrol",
        ));
    }
    Ok(Call::acknowledged(request.segment(name)))
}

fn write_route(server: &Server) -> Result<(ApiVersion, Request)> {
    server.route_with(
        compat::RESERVATION_WRITES,
        Method::POST,
        "slurm/reservation",
    )
}

/// A flag is taken away by its name with `NO_` in front, which only some flags have.
fn flags(settings: &ReservationSettings, version: ApiVersion) -> Result<Vec<String>> {
    use ReservationFlag::{AllNodes, AnyNodes, Magnetic, Overlap, SpecificNodes};

    let mut names = Vec::new();
    for flag in &settings.added_flags {
        if matches!(flag, AllNodes | SpecificNodes) {
            return Err(Error::invalid_input(format!(
                "Slurm itself sets the flag {flag}; give the reservation its nodes instead"
            )));
        }
        names.push(flag.as_str().to_uppercase());
    }
    for flag in &settings.removed_flags {
        if matches!(flag, AllNodes | Overlap | SpecificNodes) {
            return Err(Error::invalid_input(format!(
                "Slurm cannot take away the flag {flag}; create the reservation again without it"
            )));
        }
        if matches!(flag, AnyNodes | Magnetic) && !version.has(compat::EVERY_RESERVATION_FLAG) {
            return Err(Error::unsupported(format!(
                "taking away the flag {flag} needs Slurm 25.11"
            )));
        }
        names.push(format!("NO_{flag}").to_uppercase());
    }
    Ok(names)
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
