//! Creating, changing and removing reservations.

use reqwest::Method;
use serde_json::{Value, json};

use super::{jobs::submit::limit_field, names::survives_in_path};
use crate::{
    Error, Result, compat,
    model::{
        ApiVersion, FlagChanges, Limit, Reservation, ReservationFlag, ReservationSettings,
        TimeChange, TimeSpan, Timestamp,
    },
    server::Server,
    transport::{Call, Request, Subject},
};

/// Of each pair, one update adds only the second flag.
const FLAGS_ADDED_APART: [(ReservationFlag, ReservationFlag); 2] = [
    (ReservationFlag::Maintenance, ReservationFlag::Static),
    (ReservationFlag::ReplaceDown, ReservationFlag::Replace),
];

/// One request, which changes the reservation that has the name in any letter case, or else
/// creates one.
#[derive(Default)]
pub(crate) struct Write {
    name: String,
    settings: ReservationSettings,
    flags: FlagChanges,
}

impl Write {
    pub fn creating(name: &str, settings: &ReservationSettings) -> Result<Self> {
        let mut write = Self::new(name, settings)?;
        // A partition alone means all its nodes, but Slurm 25.05 crashes unless that is spelt out.
        if settings.holds_nothing() {
            write.settings.nodes = Some("ALL".parse()?);
        }
        Ok(write)
    }

    /// The request for a change, and a second one if Slurm would drop a flag from the first.
    pub fn changing(
        old: &Reservation,
        settings: &ReservationSettings,
    ) -> Result<(Self, Option<Self>)> {
        let mut first = Self::new(&old.name, settings)?;
        if let Some(change) = settings.duration.filter(|change| change.is_relative()) {
            first.change_length(old, change)?;
        }
        // slurmrestd adds this flag only to a new one. Without it, `ALL` is the whole cluster.
        if settings.takes_whole_partition() {
            first.flags.added.push(ReservationFlag::PartitionNodes);
        }
        let mut second = Self::nothing(&old.name);
        for (dropped, kept) in FLAGS_ADDED_APART {
            if first.flags.added.contains(&dropped) && first.flags.added.contains(&kept) {
                first.flags.added.retain(|flag| *flag != kept);
                second.flags.added.push(kept);
            }
        }
        Ok((first, (!second.flags.added.is_empty()).then_some(second)))
    }

    /// A change that names nothing, and fails unless the user may change reservations.
    pub fn nothing(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn call(&self, server: &Server) -> Result<Call<()>> {
        let (version, request) = route(server)?;
        let settings = &self.settings;
        let number = |number: u64| limit_field(Limit::At(number));
        let time = |time: Timestamp| number(time.unix().cast_unsigned());
        let duration = (settings.duration).map(|change| change.applied_to(None));
        let minutes = |length: Limit<TimeSpan>| limit_field(length.map(TimeSpan::as_mins));
        let flags = flag_names(&self.flags, version)?;
        let fields = [
            ("name", Some(self.name.as_str().into())),
            ("start_time", settings.start_time.map(time)),
            ("end_time", settings.end_time.map(time)),
            ("duration", duration.transpose()?.map(minutes)),
            (
                "node_list",
                settings.nodes.as_ref().map(|nodes| json!([nodes])),
            ),
            ("node_count", settings.node_count.map(u64::from).map(number)),
            ("partition", settings.partition.as_deref().map(Into::into)),
            ("features", settings.features.as_deref().map(Into::into)),
            ("flags", (!flags.is_empty()).then(|| flags.into())),
            (
                "purge_completed",
                (self.flags.purge_time).map(|span| json!({"time": number(span.as_secs())})),
            ),
        ];
        let lists = (settings.lists()).map(|(key, names)| (key, Some(names.into())));
        let given =
            (fields.into_iter().chain(lists)).filter_map(|(key, value)| Some((key, value?)));
        Ok(Call::acknowledged(request.json(&Value::from_iter(given))))
    }

    fn new(name: &str, settings: &ReservationSettings) -> Result<Self> {
        // Such a reservation could not be removed again, or could not be named in sbatch.
        if name.is_empty() || name.contains([',', ' ']) || name.contains(char::is_control) {
            return Err(Error::invalid_input(
                "its name must be one word without a comma",
            ));
        }
        Ok(Self {
            name: name.into(),
            settings: settings.clone(),
            flags: settings.flags()?,
        })
    }

    /// The sum is worked out here. The controller would add to a duration that it has only if the
    /// reservation was given one, and otherwise shorten the reservation.
    fn change_length(&mut self, old: &Reservation, change: TimeChange) -> Result<()> {
        let old_length = old.end_time.since(old.start_time);
        let length = change.applied_to(Some(old_length.into()))?;
        let seconds = length.value().unwrap_or_default().as_secs();
        // A duration counts from the first start, but a change of a running one moves the listed start.
        let has_started =
            old.start_time <= Timestamp::now() && !old.flags.contains(&ReservationFlag::TimeFloat);
        if has_started || !seconds.is_multiple_of(60) {
            let start = self.settings.start_time.unwrap_or(old.start_time);
            self.settings.end_time = Timestamp::from_unix(start.unix() + seconds.cast_signed());
            self.settings.duration = None;
        } else {
            self.settings.duration = Some(length.into());
        }
        Ok(())
    }
}

/// The reservations. It fails without a request if the server cannot write them.
pub(crate) fn list_before_write(server: &Server) -> Result<Call<Vec<Reservation>>> {
    route(server)?;
    super::reservations::list(server)
}

pub(crate) fn remove(server: &Server, name: &str) -> Result<Call<()>> {
    let route = "slurm/reservation/{}";
    let (_, request) = server.route_with(compat::RESERVATION_WRITES, Method::DELETE, route)?;
    if !survives_in_path(name) {
        return Err(Error::unsupported(
            "slurmrestd would read that name as another; use scontrol",
        ));
    }
    let request = request.about(Subject::Reservation);
    Ok(Call::acknowledged(request.segment(name)))
}

fn route(server: &Server) -> Result<(ApiVersion, Request)> {
    let route = "slurm/reservation";
    let (version, request) = server.route_with(compat::RESERVATION_WRITES, Method::POST, route)?;
    Ok((version, request.about(Subject::Reservation)))
}

/// A flag is taken away by its name with `NO_` in front, which only some flags have. slurmrestd
/// would report a name that it does not know, and still make the rest of the write.
fn flag_names(flags: &FlagChanges, version: ApiVersion) -> Result<Vec<String>> {
    use ReservationFlag::*;

    let require_newer_version = |what: String| match version.has(compat::EVERY_RESERVATION_FLAG) {
        true => Ok(()),
        false => Err(Error::unsupported(format!("{what} needs Slurm 25.11"))),
    };
    let mut names = Vec::new();
    for flag in &flags.added {
        if matches!(flag, ForceStart | ReplaceDown) {
            require_newer_version(format!("the flag {flag}"))?;
        }
        names.push(flag.to_string());
    }
    for flag in &flags.removed {
        match flag {
            Overlap | TimeFloat | Replace | ReplaceDown | NoHoldJobsAfterEnd | ForceStart => {
                return Err(Error::invalid_input(format!(
                    "Slurm cannot take away the flag {flag}; create the reservation again without it"
                )));
            }
            AnyNodes | Magnetic => require_newer_version(format!("taking away the flag {flag}"))?,
            _ => {}
        }
        names.push(format!("NO_{flag}"));
    }
    Ok(names)
}
