//! Several clusters, each with its own URL, token and release, asked at once.
//!
//! ```no_run
//! use slurmrest::clusters::Clusters;
//!
//! # async fn run() -> slurmrest::Result<()> {
//! let clusters = Clusters::from_file("clusters.yaml")?;
//! let answers = clusters.ask(|cluster| async move { cluster.access().user("chemist").await }).await;
//! for (label, access) in &answers.answers {
//!     println!("{label}: {} options", access.options().len());
//! }
//! for failure in &answers.failures {
//!     eprintln!("{failure}");
//! }
//! # Ok(()) }
//! ```

mod file;

use std::{collections::BTreeMap, error::Error as _, fmt, iter, path::Path, time::Duration};

use futures_util::future::join_all;
use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{Client, ClientBuilder, Error, ErrorKind, Result, access::Access, model::Enforcement};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);

/// A set of clients, each under a label that need not be Slurm's name for the cluster.
#[derive(Debug, Clone)]
pub struct Clusters {
    /// A cluster whose settings are unusable fails by itself, as one that is down does.
    members: BTreeMap<String, Result<Member>>,
    deadline: Duration,
}

/// One cluster of a set.
#[derive(Debug, Clone)]
pub struct Member {
    client: Client,
    enforcement: Option<Enforcement>,
}

/// What the clusters said to one question. Both lists are in order of label.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answers<T> {
    /// The label and the answer of each cluster that gave one.
    pub answers: Vec<(String, T)>,
    /// The others.
    pub failures: Vec<Failure>,
}

/// Why one cluster gave no answer. Its text and serde forms include the error's sources.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failure {
    /// The cluster's label.
    pub label: String,
    /// What went wrong.
    pub error: Error,
}

impl Clusters {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            members: BTreeMap::new(),
            deadline: DEFAULT_DEADLINE,
        }
    }

    /// Reads a YAML file of at most 256 KiB, and makes no request. Nothing is taken from the
    /// environment unless the file names it.
    ///
    /// ```yaml
    /// clusters:
    ///   north: {url: "https://north.example.org/slurm", token_file: north.jwt}
    ///   south: {url: "unix:/run/slurmrestd.sock", token_command: [scontrol, token]}
    /// ```
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_with(path, |builder| builder)
    }

    /// Like [`from_file`](Self::from_file), with a say in the settings of every client.
    pub fn from_file_with(
        path: impl AsRef<Path>,
        adjust: impl Fn(ClientBuilder) -> ClientBuilder,
    ) -> Result<Self> {
        let members = file::read(path.as_ref())?
            .into_iter()
            .map(|(label, entry)| {
                let enforcement = entry.enforcement;
                let client = entry.builder.map(&adjust).and_then(ClientBuilder::build);
                let member = client.map(|client| Member {
                    client,
                    enforcement,
                });
                (label, member)
            });
        Ok(Self {
            members: members.collect(),
            ..Self::new()
        })
    }

    /// Adds a [`Client`] or a [`Member`], in place of any that has this label.
    #[must_use]
    pub fn with(mut self, label: impl Into<String>, cluster: impl Into<Member>) -> Self {
        self.members.insert(label.into(), Ok(cluster.into()));
        self
    }

    /// How long [`ask`](Self::ask) waits for a cluster. By default 30 s.
    #[must_use]
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// The labels, in order.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// The cluster that has this label.
    pub fn get(&self, label: &str) -> Result<Member> {
        let member = self.members.get(label).cloned().ok_or_else(|| {
            let labels = self.labels().collect::<Vec<_>>().join(", ");
            Error::invalid_input(format!(
                "no cluster has the label {label:?}; the labels are {labels}"
            ))
        })?;
        member.map_err(|error| error.context(label))
    }

    /// Puts one question to every cluster at once.
    ///
    /// A question that runs past the deadline is dropped, so use this to read, not to write.
    pub async fn ask<T, F>(&self, question: impl Fn(Member) -> F) -> Answers<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = self.deadline;
        let asking = self.members.values().cloned().map(|member| {
            let answer = member.map(&question);
            async move {
                let late = |_| {
                    let message = format!("no answer within {deadline:?}");
                    Error::new(ErrorKind::Unavailable, message)
                };
                (tokio::time::timeout(deadline, answer?).await).map_err(late)?
            }
        });
        let outcomes = join_all(asking).await;
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for (label, outcome) in self.members.keys().cloned().zip(outcomes) {
            match outcome {
                Ok(answer) => answers.push((label, answer)),
                Err(error) => failures.push(Failure { label, error }),
            }
        }
        Answers { answers, failures }
    }
}

impl Default for Clusters {
    fn default() -> Self {
        Self::new()
    }
}

impl Member {
    /// States what the cluster enforces, as [`Access::enforcement`] does.
    #[must_use]
    pub fn enforcement(mut self, enforcement: Enforcement) -> Self {
        self.enforcement = Some(enforcement);
        self
    }

    /// The cluster's client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// [`Client::access`], with the enforcement that was stated for this cluster.
    pub fn access(&self) -> Access {
        match self.enforcement {
            Some(enforcement) => self.client.access().enforcement(enforcement),
            None => self.client.access(),
        }
    }
}

impl From<Client> for Member {
    fn from(client: Client) -> Self {
        Self {
            client,
            enforcement: None,
        }
    }
}

impl Failure {
    fn causes(&self) -> String {
        let sources = iter::successors(self.error.source(), |&error| error.source());
        sources.fold(self.error.to_string(), |text, it| format!("{text}: {it}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.label, self.causes())
    }
}

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Failure", 2)?;
        fields.serialize_field("cluster", &self.label)?;
        fields.serialize_field("error", &self.causes())?;
        fields.end()
    }
}
