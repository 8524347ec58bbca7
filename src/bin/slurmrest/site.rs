//! `info`, `partitions`, `associations`, `qos`, `accounts` and `users`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;
use slurmrest::{
    Client,
    auth::TokenInfo,
    model::{
        Account, Association, AssociationFilter, Partition, Ping, Qos, ServerInfo, Timestamp, User,
    },
};

use crate::{
    context::Context,
    output::{Table, list, optional, tres},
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
        let mut filter = AssociationFilter::default();
        filter = self.user.iter().fold(filter, AssociationFilter::user);
        filter = self.account.iter().fold(filter, AssociationFilter::account);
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
            format!(
                "{} {}",
                ping.host,
                if ping.responding { "UP" } else { "DOWN" }
            )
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
    let header = [
        "PARTITION",
        "STATE",
        "NODES",
        "CPUS",
        "MAX TIME",
        "ACCOUNTS",
        "QOS",
        "GROUPS",
        "FLAGS",
    ];
    let row = |partition: &Partition| {
        [
            partition.name.clone(),
            partition
                .state
                .as_ref()
                .map_or("?".into(), ToString::to_string),
            partition.total_nodes.to_string(),
            partition.total_cpus.to_string(),
            partition.max_time.to_string(),
            rule(&partition.allow_accounts, &partition.deny_accounts),
            rule(&partition.allow_qos, &partition.deny_qos),
            rule(&partition.allow_groups, &[]),
            partition.flags.as_ref().map_or("?".into(), list),
        ]
    };
    Table::new(header, partitions.iter().map(row))
}

fn rule(allowed: &[String], denied: &[String]) -> String {
    match (allowed, denied) {
        ([], []) => "all".into(),
        ([], denied) => format!("not {}", list(denied)),
        (allowed, _) => list(allowed),
    }
}

fn associations(associations: &[Association]) -> Table {
    let header = [
        "CLUSTER",
        "ACCOUNT",
        "USER",
        "PARTITION",
        "PARENT",
        "SHARE",
        "QOS",
        "DEFAULT QOS",
        "GRP TRES",
        "MAX JOBS",
        "MAX WALL",
    ];
    let row = |row: &Association| {
        [
            row.cluster.clone(),
            row.account.clone(),
            optional(row.user.as_ref()),
            optional(row.partition.as_ref()),
            optional(row.parent.as_ref()),
            row.fairshare.to_string(),
            list(&row.qos),
            optional(row.default_qos.as_ref()),
            tres(&row.limits.grp_tres),
            optional(row.limits.max_jobs.value()),
            optional(row.limits.max_wall.value()),
        ]
    };
    Table::new(header, associations.iter().map(row))
}

fn qos(all: &[Qos]) -> Table {
    let header = [
        "QOS",
        "PRIORITY",
        "MAX WALL",
        "MAX TRES",
        "TRES PER USER",
        "JOBS PER USER",
        "PREEMPTS",
        "FLAGS",
    ];
    let row = |qos: &Qos| {
        [
            qos.name.clone(),
            optional(qos.priority),
            optional(qos.limits.max_wall.value()),
            tres(&qos.limits.max_tres),
            tres(&qos.limits.max_tres_per_user),
            optional(qos.limits.max_jobs_per_user.value()),
            list(&qos.preempt),
            list(&qos.flags),
        ]
    };
    Table::new(header, all.iter().map(row))
}

fn accounts(accounts: &[Account]) -> Table {
    let row = |account: &Account| {
        [
            account.name.clone(),
            account.description.clone(),
            account.organization.clone(),
            list(
                account
                    .coordinators
                    .iter()
                    .map(|coordinator| &coordinator.user),
            ),
        ]
    };
    Table::new(
        ["ACCOUNT", "DESCRIPTION", "ORGANIZATION", "COORDINATORS"],
        accounts.iter().map(row),
    )
}

fn users(users: &[User]) -> Table {
    let row = |user: &User| {
        [
            user.name.clone(),
            optional(user.default_account.as_ref()),
            user.admin_level.to_string(),
            list(&user.coordinates),
        ]
    };
    Table::new(
        ["USER", "DEFAULT ACCOUNT", "ADMIN LEVEL", "COORDINATES"],
        users.iter().map(row),
    )
}
