//! Finds the clusters that a stand-in talks to: in the environment, or else in the default file.

use std::{env, fmt};

use anyhow::{Context as _, Result, bail};
use slurmrest::{Client, ClientBuilder, ErrorKind, clusters::Clusters, model::Release};

use super::{CommandLine, format::items, report::Unreachable};
use crate::defaults;

/// A cluster to ask. Making one sends no request, unless its name has to be checked.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub client: Client,
}

/// No slurmrestd is known for the cluster that `-M` names. The database may still know it.
#[derive(Debug)]
pub struct UnknownCluster(pub String);

impl Cluster {
    /// The names in `-M` or else in `SLURM_CLUSTERS`, which the real commands read too.
    pub fn names(line: &CommandLine) -> Option<String> {
        line.value_or("clusters", defaults::variable("SLURM_CLUSTERS"))
    }

    /// The clusters in a list of names, or `all`. Without a list, the default cluster.
    pub async fn chosen(names: Option<&str>) -> Result<Vec<Self>> {
        let Some(names) = names else {
            return Ok(vec![Self::by_default()?]);
        };
        let names = Vec::from_iter(items(names));
        if names.iter().copied().any(is_all) {
            return Self::all();
        }
        let mut clusters = Vec::new();
        for (index, name) in names.iter().enumerate() {
            if !names[..index].contains(name) {
                clusters.push(Self::named(name).await?);
            }
        }
        if clusters.is_empty() {
            bail!("the list of clusters is empty");
        }
        Ok(clusters)
    }

    /// Like [`chosen`](Self::chosen), for a command that takes only one.
    pub async fn one(name: Option<&str>) -> Result<Self> {
        match &Self::chosen(name).await?[..] {
            [only] => Ok(only.clone()),
            _ => bail!("name only one cluster"),
        }
    }

    /// The default cluster, or the first if there is no default.
    pub fn any() -> Result<Self> {
        Self::by_default().or_else(|error| Self::all()?.into_iter().next().ok_or(error))
    }

    /// Slurm's name for the cluster, which need not be its label in the cluster file.
    pub async fn name(&self) -> Result<String> {
        Ok(self.client.cluster_name().await?)
    }

    /// The release whose commands are to be imitated. Only the first call makes a request.
    pub async fn release(&self) -> Result<Release> {
        self.client.release().await.context(Unreachable)
    }

    fn by_default() -> Result<Self> {
        let client = match file_in_use()? {
            Some(file) => {
                let label = defaults::variable("SLURM_CLUSTER");
                defaults::cluster_of(&file, label.as_deref(), "-M").context(Unreachable)?
            }
            None => from_environment(None)?,
        };
        Ok(Self { client })
    }

    fn all() -> Result<Vec<Self>> {
        let Some(file) = file_in_use()? else {
            return Ok(vec![Self::by_default()?]);
        };
        (file.labels().map(|label| Self::labelled(&file, label))).collect()
    }

    async fn named(name: &str) -> Result<Self> {
        if defaults::has_url() {
            let client = from_environment(Some(name))?;
            match client.cluster_name().await {
                Ok(_) => return Ok(Self { client }),
                // It serves another cluster.
                Err(error) if error.kind() == ErrorKind::InvalidInput => {}
                Err(error) => return Err(error).context(Unreachable),
            }
        }
        let unknown = || anyhow::Error::msg(UnknownCluster(name.to_owned()));
        let file = default_file()?.ok_or_else(unknown)?;
        if let Some(label) = file.labels().find(|label| label.eq_ignore_ascii_case(name)) {
            return Self::labelled(&file, label);
        }
        let asked = file.ask(async |member| member.client().cluster_name().await);
        let asked = asked.await;
        let mut answers = asked.answers.iter();
        match answers.find(|(_, own)| own.eq_ignore_ascii_case(name)) {
            Some((label, _)) => Self::labelled(&file, label),
            // A cluster that is down may be the one.
            None => match asked.failures.into_iter().next() {
                Some(failure) => Err(failure.error).context(Unreachable),
                None => Err(unknown()),
            },
        }
    }

    fn labelled(file: &Clusters, label: &str) -> Result<Self> {
        let client = file.get(label).context(Unreachable)?.client().clone();
        Ok(Self { client })
    }
}

pub fn is_all(name: &str) -> bool {
    name.eq_ignore_ascii_case("all") || name == "-1"
}

fn from_environment(name: Option<&str>) -> Result<Client> {
    let mut builder = with_cache(ClientBuilder::from_env());
    if let Some(name) = name {
        builder = builder.cluster(name);
    }
    builder.build().context(Unreachable)
}

fn file_in_use() -> Result<Option<Clusters>> {
    if defaults::has_url() {
        return Ok(None);
    }
    default_file()
}

fn default_file() -> Result<Option<Clusters>> {
    let read = |path| Clusters::from_file_with(path, |builder| with_cache(defaults::user(builder)));
    (defaults::cluster_file().map(read).transpose()).context(Unreachable)
}

/// Programs poll, some with an empty environment, so the cache does not depend on `HOME`.
fn with_cache(builder: ClientBuilder) -> ClientBuilder {
    match defaults::cache_home().or_else(|| Some(env::home_dir()?.join(".cache"))) {
        Some(folder) => builder.cache_dir(folder.join("slurmrest")),
        None => builder,
    }
}

impl fmt::Display for UnknownCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "no slurmrestd is known for the cluster '{}'; add it to the cluster file",
            self.0
        )
    }
}
