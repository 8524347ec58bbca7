//! `reservations`.

use anyhow::{Result, bail};
use slurmrest::{
    Client,
    model::{
        Hostlist, Limit, Reservation, ReservationFlag, ReservationSettings, TimeSpan, Timestamp,
    },
};

use crate::{
    accounting::local,
    context::Context,
    output::{self, Table, list, optional},
};

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// Create a reservation; without --start, it starts now
    Create(Arguments),
    /// Change what the options name, and nothing else
    Update(Arguments),
    /// Delete a reservation
    Delete {
        /// The reservation
        name: String,
    },
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The reservation
    name: String,
    /// When it starts, such as now, 16:00, tomorrow or 2027-01-15T08:00
    #[arg(long, value_name = "WHEN", value_parser = Timestamp::parse_future)]
    start: Option<Timestamp>,
    /// When it ends
    #[arg(long, value_name = "WHEN", value_parser = Timestamp::parse_future, conflicts_with = "duration")]
    end: Option<Timestamp>,
    /// How long it lasts, such as 90, 1:30:00 or 2-00:00:00
    #[arg(long, value_name = "TIME")]
    duration: Option<Limit<TimeSpan>>,
    /// Its nodes, such as cn[001-004], or ALL
    #[arg(long, value_name = "HOSTLIST")]
    nodes: Option<Hostlist>,
    /// How many nodes Slurm is to choose
    #[arg(long, value_name = "COUNT")]
    node_count: Option<u32>,
    /// The partition to take nodes from
    #[arg(short, long, value_name = "NAME")]
    partition: Option<String>,
    /// The features that its nodes must have
    #[arg(long)]
    features: Option<String>,
    /// The licences that it holds, such as matlab:2
    #[arg(long, value_delimiter = ',')]
    licenses: Option<Vec<String>>,
    /// The users who may use it; +name and -name change the old list
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    users: Option<Vec<String>>,
    /// The Unix groups that may use it
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    groups: Option<Vec<String>>,
    /// The accounts that may use it
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    accounts: Option<Vec<String>>,
    /// Flags to add, such as maint,ignore_jobs; -daily takes one away
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    flags: Vec<String>,
}

pub async fn run(context: &Context, slurm: &Client, action: Option<Action>) -> Result<()> {
    let name = match action {
        None => return context.show(&slurm.reservations().await?[..], table),
        Some(Action::Delete { name }) => {
            slurm.remove_reservation(&name).await?;
            if context.options.json {
                output::json(&())?;
            }
            return Ok(());
        }
        Some(Action::Create(mut it)) => {
            it.start.get_or_insert_with(Timestamp::now);
            slurm.create_reservation(&it.name, &it.settings()).await?;
            it.name
        }
        Some(Action::Update(it)) => {
            slurm.change_reservation(&it.name, &it.settings()).await?;
            it.name
        }
    };
    // Slurm may have chosen its nodes.
    let listed = slurm.uncached().reservations().await;
    let listed = listed.map(|all| all.into_iter().find(|it| it.name == name));
    match listed {
        Ok(Some(written)) => context.show(&written, |it| table(std::slice::from_ref(it))),
        Ok(None) => bail!("Slurm accepted the request, but does not list reservation {name}"),
        Err(error) => bail!("Slurm accepted the request, but reading it back failed: {error}"),
    }
}

impl Arguments {
    fn settings(&self) -> ReservationSettings {
        use ReservationSettings as Settings;

        let mut settings = Settings::default();
        settings = self.start.into_iter().fold(settings, Settings::start_time);
        settings = self.end.into_iter().fold(settings, Settings::end_time);
        settings = self.duration.into_iter().fold(settings, Settings::duration);
        settings = self.nodes.iter().cloned().fold(settings, Settings::nodes);
        settings = self
            .node_count
            .into_iter()
            .fold(settings, Settings::node_count);
        settings = self.partition.iter().fold(settings, Settings::partition);
        settings = self.features.iter().fold(settings, Settings::features);
        settings = self.licenses.iter().fold(settings, Settings::licenses);
        settings = self.users.iter().fold(settings, Settings::users);
        settings = self.groups.iter().fold(settings, Settings::groups);
        settings = self.accounts.iter().fold(settings, Settings::accounts);
        self.flags.iter().fold(settings, |settings, word| {
            let flag = ReservationFlag::from(word.trim().trim_start_matches(['+', '-']));
            if word.trim().starts_with('-') {
                settings.without_flag(flag)
            } else {
                settings.flag(flag)
            }
        })
    }
}

fn table(reservations: &[Reservation]) -> Table {
    let row = |it: &Reservation| {
        [
            it.name.clone(),
            local(it.start_time),
            local(it.end_time),
            optional(it.nodes.as_ref()),
            list(it.users.iter().chain(&it.groups)),
            list(&it.accounts),
            list(&it.flags),
            optional(it.licenses.as_ref()),
        ]
    };
    Table::new(
        [
            "NAME", "START", "END", "NODES", "USERS", "ACCOUNTS", "FLAGS", "LICENSES",
        ],
        reservations.iter().map(row),
    )
}
