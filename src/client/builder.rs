use std::{env, path::PathBuf, time::Duration};

use super::Client;
use crate::{
    Error, Result,
    auth::TokenSource,
    model::ApiVersion,
    transport::{Settings, Transport},
};

/// More than this from one client would leave a shared slurmrestd little room for others.
const MOST_CONNECTIONS: usize = 64;

/// The settings of a [`Client`]. The defaults are safe for a slurmrestd that a whole site shares.
///
/// ```no_run
/// use slurmrest::{Client, auth::TokenSource};
///
/// # async fn run() -> slurmrest::Result<()> {
/// let slurm = Client::builder("https://slurm.example.org/rest")
///     .token(TokenSource::file("/run/portal/slurm.jwt"))
///     .ca_file("/etc/portal/ca.pem")
///     .connect()
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ClientBuilder {
    url: Option<String>,
    token: TokenSource,
    user: Option<String>,
    cluster: Option<String>,
    api_version: Option<ApiVersion>,
    settings: Settings,
}

impl ClientBuilder {
    /// Starts from the environment. A variable that is empty counts as not set.
    ///
    /// | Variable | Setting |
    /// |---|---|
    /// | `SLURMRESTD_URL` | [`url`](Self::url) |
    /// | `SLURM_JWT`, `SLURM_JWT_FILE`, `SLURM_JWT_KEY_FILE` | [`token`](Self::token), as in [`TokenSource::from_env`] |
    /// | `SLURM_USER_NAME` | [`user`](Self::user) |
    /// | `SLURM_CLUSTER` | [`cluster`](Self::cluster) |
    /// | `SLURMRESTD_CA_FILE` | [`ca_file`](Self::ca_file) |
    /// | `SLURMRESTD_CLIENT_CERT_FILE` | [`client_cert_file`](Self::client_cert_file) |
    /// | `SLURMRESTD_CLIENT_KEY_FILE` | [`client_key_file`](Self::client_key_file) |
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        Self {
            url: text("SLURMRESTD_URL"),
            token: TokenSource::from_env(),
            user: text("SLURM_USER_NAME"),
            cluster: text("SLURM_CLUSTER"),
            api_version: None,
            settings: Settings {
                ca_file: variable("SLURMRESTD_CA_FILE").map(Into::into),
                client_cert_file: variable("SLURMRESTD_CLIENT_CERT_FILE").map(Into::into),
                client_key_file: variable("SLURMRESTD_CLIENT_KEY_FILE").map(Into::into),
                ..Settings::default()
            },
        }
    }

    /// Where slurmrestd is: `http://host:port`, `https://host/prefix` or `unix:/path`.
    ///
    /// The client goes there directly. It follows no redirect and ignores `HTTP_PROXY`.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// Where tokens come from. By default `scontrol token`.
    pub fn token(mut self, source: TokenSource) -> Self {
        self.token = source;
        self
    }

    /// Whom to act as. By default the token's own user. See also [`Client::as_user`].
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// The cluster's name. It is needed only up to 23.02, and only if several clusters share the
    /// accounting database. From v0.0.40, calls to a controller of another name are refused.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.cluster = Some(name.into());
        self
    }

    /// Uses this version for everything, which spares the request for `/openapi` but does not
    /// survive an upgrade that retires the version.
    pub fn api_version(mut self, version: ApiVersion) -> Self {
        self.api_version = Some(version);
        self
    }

    /// The deadline of each request, with its wait for a connection and its retries. By default 60 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// How often a request is repeated while a daemon is unavailable. By default 3 times. One that
    /// changes something is repeated only if it is known not to have arrived.
    pub fn retries(mut self, retries: usize) -> Self {
        self.settings.retries = retries;
        self
    }

    /// How many requests may be in flight at once, from 1 to 64. By default 4.
    ///
    /// slurmrestd stops answering anyone at about 124 open connections.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.settings.max_connections = connections;
        self
    }

    /// The size in bytes above which a reply is refused. By default 4 GiB.
    pub fn max_reply_size(mut self, bytes: u64) -> Self {
        self.settings.max_reply_size = bytes;
        self
    }

    /// Trusts the certificate authorities in this PEM file, instead of the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.ca_file = Some(path.into());
        self
    }

    /// Presents the client certificate in this PEM file, which may hold its key too.
    pub fn client_cert_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.client_cert_file = Some(path.into());
        self
    }

    /// The PEM file with the client certificate's key, if that is kept apart.
    pub fn client_key_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.client_key_file = Some(path.into());
        self
    }

    /// Makes the client, gets a token and learns the server's API versions.
    pub async fn connect(self) -> Result<Client> {
        let client = self.build()?;
        client.api().await?;
        Ok(client)
    }

    /// Makes the client and leaves the rest to its first call, for a service that must start
    /// while the cluster is down.
    pub fn build(self) -> Result<Client> {
        let url = self.url.ok_or_else(|| {
            Error::invalid_input(
                "slurmrestd's URL is not set; set SLURMRESTD_URL to http://host:6820, \
                 https://host/prefix or unix:/path",
            )
        })?;
        if !(1..=MOST_CONNECTIONS).contains(&self.settings.max_connections) {
            let message = format!("max_connections must be from 1 to {MOST_CONNECTIONS}");
            return Err(Error::invalid_input(message));
        }
        let transport = Transport::new(url.parse()?, &self.settings, self.token, self.user)?;
        Ok(Client::new(transport, self.api_version, self.cluster))
    }
}

/// Leaves out the URL, which has not yet been checked for a password.
impl std::fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("token", &self.token)
            .field("user", &self.user)
            .field("cluster", &self.cluster)
            .field("api_version", &self.api_version)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
