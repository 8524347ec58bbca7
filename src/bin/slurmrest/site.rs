//! `info`, `partitions`, `associations`, `qos`, `accounts` and `users`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;
use slurmrest::{
    Client,
    auth::TokenInfo,
    model::{
        Account, Association, AssociationFilter, Partition, PartitionState, Ping, Qos, ServerInfo,
        Timestamp, User,
    },
};

use crate::{
    context::Context,
    output::{Table, coordinators, list, optional, tres},
    values::WithEach,
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the server's release and the token in use, or say what is wrong
    Info,
    /// List the partitions, hidden ones included
    Partitions,
    /// List the cluster's associations: who may use which account, with which QOS and limits
    Associations(Selection),
    /// List the QOS
    Qos,
    /// List the accounts
    Accounts,
    /// List the users in the accounting database
    Users,
}

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Only these users'
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    user: Vec<String>,
    /// Only these accounts'
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    account: Vec<String>,
    /// Those of every cluster in the database
    #[arg(long)]
    all_clusters: bool,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let slurm = context.client().await?;
        match self {
            Self::Info => context.show(&Info::of(&slurm).await?, Info::table),
            Self::Partitions => context.show(&slurm.partitions().await?[..], partitions),
            Self::Associations(selection) => {
                context.show(&selection.fetch(context, &slurm).await?[..], associations)
            }
            Self::Qos => context.show(&slurm.qos().await?[..], qos),
            Self::Accounts => context.show(&slurm.accounts().await?[..], accounts),
            Self::Users => context.show(&slurm.users().await?[..], users),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Selection {
    async fn fetch(&self, context: &Context, slurm: &Client) -> Result<Vec<Association>> {
        let mut filter = AssociationFilter::default()
            .with_each(&self.user, AssociationFilter::user)
            .with_each(&self.account, AssociationFilter::account);
        if self.all_clusters {
            filter = filter.all_clusters();
        } else if let (Some(name), None) = (&context.options.cluster, &context.options.config) {
            filter = filter.cluster(name);
        }
        Ok(slurm.associations_matching(filter).await?)
    }
}

#[derive(Serialize)]
struct Info {
    #[serde(flatten)]
    server: ServerInfo,
    controllers: Vec<Ping>,
    user: Option<String>,
    token: TokenInfo,
}

impl Info {
    /// Fails unless every daemon behind the server answers and accepts the token.
    async fn of(slurm: &Client) -> Result<Self> {
        let server = slurm.info().await?;
        let mut controllers = Vec::new();
        if server.slurm.is_some() {
            controllers = slurm.ping().await?;
            if !controllers.iter().any(|ping| ping.responding) {
                let hosts = list(controllers.iter().map(|ping| &ping.host));
                bail!(
                    "slurmrestd {} answers, but slurmctld on {hosts} does not",
                    server.release
                );
            }
        }
        if server.slurmdb.is_some() {
            match slurm.clusters().await {
                Err(error) if error.kind() != slurmrest::ErrorKind::Unsupported => bail!(error),
                _ => {}
            }
        }
        let (user, token) = (slurm.user_name().await.ok(), slurm.token_info().await?);
        Ok(Self {
            server,
            controllers,
            user,
            token,
        })
    }

    fn table(&self) -> Table {
        let controller = |ping: &Ping| {
            let state = if ping.responding { "UP" } else { "DOWN" };
            format!("{} {state}", ping.host)
        };
        let expiry = |time: Timestamp| format!("{time}, in {}", time.since(Timestamp::now()));
        Table::properties([
            ("Release", self.server.release.to_string()),
            ("Cluster", optional(self.server.cluster.as_ref())),
            ("slurm API", optional(self.server.slurm)),
            ("slurmdb API", optional(self.server.slurmdb)),
            ("Controllers", list(self.controllers.iter().map(controller))),
            ("User", optional(self.user.as_ref())),
            ("Token from", self.token.source.clone()),
            ("Token expires", optional(self.token.expires.map(expiry))),
        ])
    }
}

fn partitions(partitions: &[Partition]) -> Table {
    Table::of(partitions)
        .column("PARTITION", |row| &row.name)
        .column("STATE", |row| {
            row.state.as_ref().map_or("?", PartitionState::as_str)
        })
        .column("NODES", |row| row.total_nodes)
        .column("CPUS", |row| row.total_cpus)
        .column("MAX TIME", |row| row.max_time)
        .column("ACCOUNTS", |row| {
            rule(&row.allow_accounts, &row.deny_accounts)
        })
        .column("QOS", |row| rule(&row.allow_qos, &row.deny_qos))
        .column("GROUPS", |row| rule(&row.allow_groups, &[]))
        .column("FLAGS", |row| row.flags.as_ref().map_or("?".into(), list))
        .finish()
}

fn rule(allowed: &[String], denied: &[String]) -> String {
    match (allowed, denied) {
        ([], []) => "all".into(),
        ([], denied) => format!("not {}", list(denied)),
        (allowed, _) => list(allowed),
    }
}

fn associations(associations: &[Association]) -> Table {
    Table::of(associations)
        .column("CLUSTER", |row| &row.cluster)
        .column("ACCOUNT", |row| &row.account)
        .column("USER", |row| optional(row.user.as_ref()))
        .column("PARTITION", |row| optional(row.partition.as_ref()))
        .column("PARENT", |row| optional(row.parent.as_ref()))
        .column("SHARE", |row| row.fairshare)
        .column("QOS", |row| list(&row.qos))
        .column("DEFAULT QOS", |row| optional(row.default_qos.as_ref()))
        .column("GRP TRES", |row| tres(&row.limits.grp_tres))
        .column("MAX JOBS", |row| optional(row.limits.max_jobs.value()))
        .column("MAX WALL", |row| optional(row.limits.max_wall.value()))
        .finish()
}

fn qos(all: &[Qos]) -> Table {
    Table::of(all)
        .column("QOS", |qos| &qos.name)
        .column("PRIORITY", |qos| optional(qos.priority))
        .column("MAX WALL", |qos| optional(qos.limits.max_wall.value()))
        .column("MAX TRES", |qos| tres(&qos.limits.max_tres))
        .column("TRES PER USER", |qos| tres(&qos.limits.max_tres_per_user))
        .column("JOBS PER USER", |qos| {
            optional(qos.limits.max_jobs_per_user.value())
        })
        .column("PREEMPTS", |qos| list(&qos.preempt))
        .column("FLAGS", |qos| list(&qos.flags))
        .finish()
}

fn accounts(accounts: &[Account]) -> Table {
    Table::of(accounts)
        .column("ACCOUNT", |account| &account.name)
        .column("DESCRIPTION", |account| &account.description)
        .column("ORGANIZATION", |account| &account.organization)
        .column("COORDINATORS", |account| {
            coordinators(&account.coordinators)
        })
        .finish()
}

fn users(users: &[User]) -> Table {
    Table::of(users)
        .column("USER", |user| &user.name)
        .column("DEFAULT ACCOUNT", |user| {
            optional(user.default_account.as_ref())
        })
        .column("ADMIN LEVEL", |user| &user.admin_level)
        .column("COORDINATES", |user| list(&user.coordinates))
        .finish()
}
