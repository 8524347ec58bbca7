//! Several clusters, each with its own URL, token and release, asked at once.
//!
//! ```no_run
//! use slurmrest::clusters::Clusters;
//!
//! # #[cfg(feature = "yaml")]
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

#[cfg(feature = "yaml")]
mod file;

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use crate::{
    Client, Error, ErrorKind, Result, access::Access, auth::SecretSources, model::Enforcement,
};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);

/// A set of clients, each under a label that need not be Slurm's name for the cluster.
#[derive(Debug, Clone)]
pub struct Clusters {
    /// A cluster whose settings are unusable fails by itself, as one that is down does.
    members: BTreeMap<String, Result<Member>>,
    /// Every member learns where the others' credentials are, to keep them out of its jobs.
    secrets: Arc<SecretSources>,
    deadline: Duration,
}

/// One cluster of a set.
#[derive(Debug, Clone)]
pub struct Member {
    client: Client,
    enforcement: Option<Enforcement>,
}

/// The clusters' answers to one question. Both lists are in order of label.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answers<T> {
    /// The label and the answer of each cluster that gave one.
    pub answers: Vec<(String, T)>,
    /// The others.
    pub failures: Vec<Failure>,
}

/// Why one cluster gave no answer. Its text and serde forms include the error's sources.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "StoredFailure", from = "StoredFailure")]
#[non_exhaustive]
pub struct Failure {
    /// The cluster's label.
    pub label: String,
    /// What went wrong.
    pub error: Error,
}

#[derive(Serialize, Deserialize)]
struct StoredFailure {
    cluster: String,
    error: String,
    kind: ErrorKind,
}

impl Clusters {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            members: BTreeMap::new(),
            secrets: Arc::default(),
            deadline: DEFAULT_DEADLINE,
        }
    }

    /// Adds a [`Client`] or a [`Member`], in place of any that has this label.
    #[must_use]
    pub fn with(mut self, label: impl Into<String>, cluster: impl Into<Member>) -> Self {
        let member = cluster.into();
        Arc::make_mut(&mut self.secrets).extend(member.client.secret_sources());
        self.members.insert(label.into(), Ok(member));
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
    ///
    /// # Errors
    ///
    /// `InvalidInput` if there is none, or if its settings are unusable.
    pub fn get(&self, label: &str) -> Result<Member> {
        let member = self.members.get(label).ok_or_else(|| {
            let labels = self.labels().collect::<Vec<_>>().join(", ");
            Error::invalid_input(format!(
                "no cluster has the label {label:?}; the labels are {labels}"
            ))
        })?;
        self.copy_of(member).map_err(|error| error.context(label))
    }

    /// Asks every cluster the same question at once.
    ///
    /// A question that runs past the deadline is dropped, so use this to read, not to write.
    pub async fn ask<T, F>(&self, question: impl Fn(Member) -> F) -> Answers<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = self.deadline;
        let asking = self.members.values().map(|member| {
            let answer = self.copy_of(member).map(&question);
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

    /// A copy of a member that knows of the others' credentials.
    fn copy_of(&self, member: &Result<Member>) -> Result<Member> {
        member.clone().map(|member| Member {
            client: member.client.with_other_secrets(Arc::clone(&self.secrets)),
            ..member
        })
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

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.label, self.error.full_message())
    }
}

impl From<Failure> for StoredFailure {
    fn from(failure: Failure) -> Self {
        Self {
            cluster: failure.label,
            error: failure.error.full_message(),
            kind: failure.error.kind(),
        }
    }
}

impl From<StoredFailure> for Failure {
    fn from(stored: StoredFailure) -> Self {
        Self {
            label: stored.cluster,
            error: Error::new(stored.kind, stored.error),
        }
    }
}
