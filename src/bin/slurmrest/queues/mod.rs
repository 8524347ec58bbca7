//! `queues`, and the choice of clusters from a `--config` file.

mod report;

use std::process::ExitCode;

use anyhow::{Result, bail};
use report::Report;
use slurmrest::{
    access::{Choice, Combination, UserAccess, Verdict},
    clusters::Member,
    model::Enforcement,
};

use crate::{context::Context, output};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the accounts, partitions and QOS that a user may submit to
    ///
    /// An option is allowed; blocked (accepted, but it will not start); unknown (a rule is set and
    /// its input is missing); or rejected. With --config every cluster in the file is asked, and the
    /// command fails only if none answers.
    Queues(Arguments),
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The user [default: the token's]
    #[arg(short, long)]
    user: Option<String>,
    /// All the user's Unix groups, for AllowGroups [default: inferred where possible]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    groups: Option<Vec<String>>,
    /// Show rejected options too, and why
    #[arg(short, long)]
    all: bool,
    /// Only this account
    #[arg(short = 'A', long)]
    account: Option<String>,
    /// Only this partition
    #[arg(short, long)]
    partition: Option<String>,
    /// Only this QOS
    #[arg(short, long)]
    qos: Option<String>,
    /// Check one job with -A, -p and -q or Slurm's defaults; show its limits, and fail if it is rejected
    #[arg(long, conflicts_with = "all")]
    check: bool,
    /// What the site enforces, if its release (before 26.05) does not tell: `none`, or the value of
    /// AccountingStorageEnforce plus `partitions` unless EnforcePartLimits is NO
    /// [default: associations,limits,qos,partitions]
    #[arg(long, value_name = "LIST")]
    enforce: Option<Enforcement>,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Queues(arguments) = self;
        let (answers, failures) = match &context.options.config {
            Some(path) => {
                let clusters = context.clusters(path)?;
                let asked = clusters.ask(|cluster| arguments.ask(cluster)).await;
                let answers = asked.answers.into_iter();
                let labelled = answers.map(|(label, access)| (Some(label), access));
                (labelled.collect(), asked.failures)
            }
            None => {
                let access = arguments.ask(context.client().await?.into()).await?;
                (vec![(None, access)], Vec::new())
            }
        };
        let report = Report::new(&answers, &failures, |access| arguments.select(access));
        output::even_if_closed(if arguments.check {
            context.show(&report, Report::details)
        } else {
            context.show(&report, Report::overview)
        })?;
        failures.iter().for_each(output::note);
        if answers.is_empty() {
            bail!("no cluster answered");
        }
        let is_refused = arguments.check
            && report
                .verdicts()
                .all(|verdict| verdict == Verdict::Rejected);
        Ok(ExitCode::from(u8::from(is_refused)))
    }
}

impl Arguments {
    async fn ask(&self, cluster: Member) -> slurmrest::Result<UserAccess> {
        let mut access = cluster.access();
        if let Some(enforcement) = self.enforce {
            access = access.enforcement(enforcement);
        }
        if let Some(groups) = &self.groups {
            access = access.groups(groups.iter().map(|group| group.trim()));
        }
        match &self.user {
            Some(name) => access.user(name).await,
            None => access.user(&cluster.client().user_name().await?).await,
        }
    }

    fn select(&self, access: &UserAccess) -> Vec<Choice> {
        let wanted = Combination {
            account: self.account.as_deref(),
            partition: self.partition.as_deref(),
            qos: self.qos.as_deref(),
        };
        let mut options = match (self.check, self.all) {
            (true, _) => return vec![access.check(wanted)],
            (false, true) => access.all_options(),
            (false, false) => access.options(),
        };
        let agree = |wanted: Option<&str>, found: Option<&str>| {
            wanted.is_none_or(|wanted| found.is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
        };
        options.retain(|option| {
            agree(wanted.account, option.account.as_deref())
                && agree(wanted.partition, option.partition.as_deref())
                && agree(wanted.qos, option.qos.as_deref())
        });
        options
    }
}
