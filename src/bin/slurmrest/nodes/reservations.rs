//! `reservations`.

use anyhow::{Result, bail, ensure};
use slurmrest::{
    Client,
    model::{Hostlist, Reservation, ReservationFlag, ReservationSettings, TimeChange, Timestamp},
};

use crate::{
    context::Context,
    output::{self, Table, list, local, optional},
    values::{WithEach, count_without_sign},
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
    /// How long it lasts, such as 90, 1:30:00 or UNLIMITED; +30 adds to that, and -30 subtracts
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = duration)]
    duration: Option<TimeChange>,
    /// Its nodes, such as cn[001-004], or ALL; +cn005 and -cn001 change the old list
    #[arg(long, value_name = "HOSTLIST", allow_hyphen_values = true)]
    nodes: Option<Hostlist>,
    /// How many nodes Slurm is to choose
    #[arg(long, value_name = "COUNT", value_parser = count_without_sign)]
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
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true)]
    users: Option<Vec<String>>,
    /// The Unix groups that may use it
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true)]
    groups: Option<Vec<String>>,
    /// The accounts that may use it
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true)]
    accounts: Option<Vec<String>>,
    /// Flags to add, such as maint,purge_comp=15; -daily takes one away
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
        Some(Action::Create(mut new)) => {
            new.start.get_or_insert_with(Timestamp::now);
            slurm
                .create_reservation(&new.name, &new.settings()?)
                .await?;
            new.name
        }
        Some(Action::Update(change)) => {
            slurm
                .change_reservation(&change.name, &change.settings()?)
                .await?;
            change.name
        }
    };
    // Slurm may have chosen its nodes.
    let listed = slurm.uncached().reservations().await;
    match listed.map(|all| all.into_iter().find(|listed| listed.name == name)) {
        Ok(Some(written)) => context.show(&written, |one| table(std::slice::from_ref(one))),
        Ok(None) => bail!("Slurm accepted the request, but does not list reservation {name}"),
        Err(error) => bail!("Slurm accepted the request, but reading it back failed: {error}"),
    }
}

impl Arguments {
    fn settings(&self) -> Result<ReservationSettings> {
        use ReservationSettings as Settings;

        let mut settings = Settings::default()
            .with_each(self.start, Settings::start_time)
            .with_each(self.end, Settings::end_time)
            .with_each(self.duration, Settings::duration)
            .with_each(self.nodes.clone(), Settings::nodes)
            .with_each(self.node_count, Settings::node_count)
            .with_each(&self.partition, Settings::partition)
            .with_each(&self.features, Settings::features)
            .with_each(&self.licenses, Settings::licenses)
            .with_each(&self.users, Settings::users)
            .with_each(&self.groups, Settings::groups)
            .with_each(&self.accounts, Settings::accounts);
        let mut follows_minus = false;
        for word in self.flags.iter().map(|word| word.trim()) {
            let flag = ReservationFlag::from(word.strip_prefix(['+', '-']).unwrap_or(word));
            ensure!(
                !follows_minus || word.starts_with(['+', '-']),
                "scontrol would take away {word} too, because it follows a flag with -; write \
                 +{word} or -{word}"
            );
            follows_minus = word.starts_with('-');
            settings = if follows_minus {
                settings.without_flag(flag)
            } else {
                settings.flag(flag)
            };
        }
        Ok(settings)
    }
}

fn duration(text: &str) -> Result<TimeChange> {
    ensure!(
        text.trim() != "-1",
        "scontrol takes -1 for no end; write UNLIMITED for that, or -1:00 for a minute less"
    );
    Ok(text.parse()?)
}

fn table(reservations: &[Reservation]) -> Table {
    Table::of(reservations)
        .column("NAME", |row| &row.name)
        .column("START", |row| local(row.start_time))
        .column("END", |row| local(row.end_time))
        .column("NODES", |row| optional(row.nodes.as_ref()))
        .column("USERS", |row| list(row.users.iter().chain(&row.groups)))
        .column("ACCOUNTS", |row| list(&row.accounts))
        .column("FLAGS", |row| list(&row.flags))
        .column("LICENSES", |row| optional(row.licenses.as_ref()))
        .finish()
}
