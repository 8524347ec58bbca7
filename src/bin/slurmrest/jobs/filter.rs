//! The options that choose jobs, and lists of ids.

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use slurmrest::{
    Client,
    model::{Hostlist, JobFilter, JobId},
};

use crate::values::WithEach;

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Filter {
    /// Only these users' jobs, by name or number
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmpty::new())]
    user: Vec<String>,
    /// Only your own
    #[arg(long, conflicts_with = "user")]
    me: bool,
    /// Only those charged to these accounts
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmpty::new())]
    account: Vec<String>,
    /// Only those in these partitions
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmpty::new())]
    partition: Vec<String>,
    /// Only those with these QOS
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmpty::new())]
    qos: Vec<String>,
    /// Only those in these states, such as pending,running
    #[arg(short = 't', long, alias = "states", value_name = "STATES", value_delimiter = ',', value_parser = state)]
    state: Vec<String>,
    /// Only those with this name; repeat it for several
    #[arg(short, long)]
    name: Vec<String>,
    /// Only those that were given any of these nodes, such as cn[001-004],head
    #[arg(short = 'w', long, value_name = "NODES", value_parser = nodes)]
    nodelist: Vec<Hostlist>,
}

/// One argument, which may name several tasks: `42_[5-9]`.
#[derive(Debug, Clone)]
pub struct Ids(Vec<JobId>);

impl Filter {
    /// squeue takes several names with commas between them, whereas scancel takes one name.
    pub fn split_names(&mut self) {
        let pieces = self.name.iter().flat_map(|name| name.split(','));
        self.name.extend(Vec::from_iter(pieces.map(String::from)));
    }

    pub fn names_states(&self) -> bool {
        !self.state.is_empty()
    }

    pub fn names_one_user(&self) -> bool {
        self.me || self.user.len() == 1
    }

    pub async fn build(&self, slurm: &Client) -> Result<JobFilter> {
        let mut filter = JobFilter::default();
        if self.me {
            filter = filter.user(slurm.user_name().await?);
        }
        let filter = filter
            .with_each(&self.user, JobFilter::user)
            .with_each(&self.account, JobFilter::account)
            .with_each(&self.partition, JobFilter::partition)
            .with_each(&self.qos, JobFilter::qos)
            .with_each(&self.name, JobFilter::name)
            .with_each(self.nodelist.clone(), JobFilter::nodes);
        let mut states = self.state.iter().map(String::as_str);
        Ok(states.try_fold(filter, JobFilter::state_named)?)
    }
}

impl Ids {
    pub fn all(arguments: &[Self]) -> impl Iterator<Item = JobId> {
        arguments.iter().flat_map(|ids| &ids.0).copied()
    }
}

impl std::str::FromStr for Ids {
    type Err = slurmrest::Error;

    fn from_str(text: &str) -> slurmrest::Result<Self> {
        JobId::parse_list(text).map(Self)
    }
}

fn nodes(text: &str) -> Result<Hostlist> {
    let nodes: Hostlist = text.parse()?;
    ensure!(nodes.count() > 0, "name at least one node");
    Ok(nodes)
}

/// Lets a misspelt state be reported as a mistake in the arguments.
fn state(text: &str) -> slurmrest::Result<String> {
    JobFilter::default().state_named(text).map(|_| text.into())
}
