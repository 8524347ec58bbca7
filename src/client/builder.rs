use std::{env, fmt, path::PathBuf, sync::Arc, time::Duration};

use secrecy::SecretString;

use super::{Client, discovery::Discovery};
use crate::{
    Error, Result,
    auth::{AuthScheme, TokenSource},
    model::ApiVersion,
    server::FileCache,
    text::{Redacted, refuse_token},
    transport::{Address, RequestRecord, Settings, Transport},
};

/// More than this from one client would leave a shared slurmrestd little room for others.
const MAX_CONNECTIONS: usize = 64;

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
    cache_dir: Option<PathBuf>,
    settings: Settings,
    /// What was wrong with the environment, which `build` reports.
    env_error: Option<Error>,
}

impl ClientBuilder {
    /// Starts from the environment. A variable that is empty counts as not set, except that an
    /// empty `SLURM_USER_NAME` is an error.
    ///
    /// | Variable | Setting |
    /// |---|---|
    /// | `SLURMRESTD_URL` | [`url`](Self::url) |
    /// | `SLURM_JWT`, `SLURM_JWT_FILE`, `SLURM_JWT_KEY_FILE`, `SLURM_JWT_IDS` | [`token`](Self::token), as in [`TokenSource::from_env`] |
    /// | `SLURM_USER_NAME` | [`user`](Self::user) |
    /// | `SLURM_CLUSTER`, or else `SLURM_CLUSTERS` if it names one | [`cluster`](Self::cluster) |
    /// | `SLURMRESTD_AUTH` | [`auth`](Self::auth): `token`, `bearer` or `local` |
    /// | `SLURMRESTD_HEADERS` | A [`header`](Self::header) on each line, as `Name: value` |
    /// | `SLURMRESTD_CA_FILE` | [`ca_file`](Self::ca_file) |
    /// | `SLURMRESTD_CLIENT_CERT_FILE` | [`client_cert_file`](Self::client_cert_file) |
    /// | `SLURMRESTD_CLIENT_KEY_FILE` | [`client_key_file`](Self::client_key_file) |
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let trimmed = |name| Some(env::var_os(name)?.to_string_lossy().trim().to_owned());
        let text = |name| trimmed(name).filter(|value| !value.is_empty());
        let is_one_cluster =
            |name: &String| !name.contains(',') && !name.eq_ignore_ascii_case("all");
        let mut builder = Self {
            url: text("SLURMRESTD_URL"),
            token: TokenSource::from_env(),
            user: trimmed("SLURM_USER_NAME"),
            cluster: text("SLURM_CLUSTER").or(text("SLURM_CLUSTERS").filter(is_one_cluster)),
            settings: Settings {
                ca_file: variable("SLURMRESTD_CA_FILE").map(Into::into),
                client_cert_file: variable("SLURMRESTD_CLIENT_CERT_FILE").map(Into::into),
                client_key_file: variable("SLURMRESTD_CLIENT_KEY_FILE").map(Into::into),
                ..Settings::default()
            },
            ..Self::default()
        };
        match text("SLURMRESTD_AUTH").map(|word| word.parse()) {
            Some(Ok(scheme)) => builder = builder.auth(scheme),
            Some(Err(error)) => builder.env_error = Some(error.context("SLURMRESTD_AUTH")),
            None => {}
        }
        let headers = text("SLURMRESTD_HEADERS").unwrap_or_default();
        for line in headers.lines().filter(|line| !line.trim().is_empty()) {
            if let Some((name, value)) = line.split_once(':') {
                builder = builder.header(name, value);
            } else {
                let message = "each line of SLURMRESTD_HEADERS must look like `Name: value`";
                builder.env_error = Some(Error::invalid_input(message));
            }
        }
        builder
    }

    /// Where slurmrestd is: `http://host:port`, `https://host/prefix` or `unix:/path`.
    ///
    /// The client follows no redirect, and ignores `HTTP_PROXY`; see [`proxy`](Self::proxy).
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// Where tokens come from. By default `scontrol token`.
    pub fn token(mut self, source: TokenSource) -> Self {
        self.token = source;
        self
    }

    /// How the client logs in. By default with a token in Slurm's own header.
    ///
    /// On a unix socket, a client that was given no [`token`](Self::token) finds out by itself
    /// whether it needs one.
    pub fn auth(mut self, scheme: AuthScheme) -> Self {
        self.settings.auth = scheme;
        self
    }

    /// Adds a header to every request, such as a gateway's key. Its value is kept as secret as the
    /// token.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<SecretString>) -> Self {
        self.settings.headers.push((name.into(), value.into()));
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

    /// Uses this version for everything, which spares the large request for `/openapi` but does not
    /// survive an upgrade that retires the version.
    pub fn api_version(mut self, version: ApiVersion) -> Self {
        self.api_version = Some(version);
        self
    }

    /// Keeps the server's routes in this folder, which spares a short-lived program the large
    /// request for `/openapi`. It also keeps what makes [`Client::jobs_matching`] cheap. By default
    /// nothing is kept.
    ///
    /// The files hold no secret. Each new client checks them against the server with a small request,
    /// and does without one that is stale, damaged or cannot be written.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(folder.into());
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
    /// Large listings, such as that of all jobs, take at most half of them, rounded up. As many
    /// [streams of jobs](Client::stream_jobs) may be open besides, once their replies have begun.
    /// slurmrestd stops answering anyone at about 124 open connections.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.settings.max_connections = connections;
        self
    }

    /// The size in bytes above which a reply is refused, after unpacking. By default 4 GiB.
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

    /// Connects through this HTTP proxy, which sees the token unless the URL is `https`.
    pub fn proxy(mut self, url: impl Into<SecretString>) -> Self {
        self.settings.proxy = Some(url.into());
        self
    }

    /// Changes the settings of the [reqwest](https://docs.rs/reqwest/0.13) client underneath.
    ///
    /// Its settings for redirects, proxies, TLS, retries, the HTTP version and verbose logging have
    /// no effect, since they could expose the token or send a write twice.
    ///
    /// ```
    /// let builder = slurmrest::Client::builder("https://slurm.example.org")
    ///     .configure_http(|http| http.user_agent("portal/2").resolve("slurm.example.org", ([10, 0, 0, 7], 443).into()));
    /// ```
    pub fn configure_http(
        mut self,
        adjust: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.settings.http_adjustments.push(Arc::new(adjust));
        self
    }

    /// Calls `observe` as each request ends, for metrics. It must not block.
    ///
    /// ```
    /// let builder = slurmrest::Client::builder("https://slurm.example.org").on_request(|request| {
    ///     println!("{} took {:?} in {} attempts", request.route, request.duration, request.attempts);
    /// });
    /// ```
    pub fn on_request(mut self, observe: impl Fn(&RequestRecord) + Send + Sync + 'static) -> Self {
        self.settings.observers.push(Arc::new(observe));
        self
    }

    /// Makes the client, gets a token and learns the server's API versions.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build), and also `Authentication` if there is no token, `Unavailable` if
    /// slurmrestd does not answer, and `Unsupported` if something else does. A token that Slurm
    /// refuses shows only at the first call, or with [`Client::ping`].
    pub async fn connect(self) -> Result<Client> {
        let client = self.build()?;
        client.server().await?;
        #[cfg(feature = "__typed")]
        client.note_connected();
        Ok(client)
    }

    /// Makes the client and leaves the rest to its first call, for a service that must start
    /// while the cluster is down.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if a setting is missing, empty or malformed, or a certificate cannot be read.
    pub fn build(self) -> Result<Client> {
        let url = self.url.as_ref().ok_or_else(|| {
            Error::invalid_input(
                "slurmrestd's URL is not set; set SLURMRESTD_URL to http://host:6820, \
                 https://host/prefix or unix:/path",
            )
        })?;
        refuse_token(url, "slurmrestd's URL")?;
        let address: Address = url.parse()?;
        self.check(&address)?;
        let cache = (self.cache_dir).map(|folder| FileCache::new(&folder, &address));
        let discovery = Discovery::new(self.api_version, cache);
        let transport = Transport::new(address, self.settings, self.token, self.user)?;
        Ok(Client::new(transport, discovery, self.cluster))
    }

    fn check(&self, address: &Address) -> Result<()> {
        if let Some(error) = &self.env_error {
            return Err(error.clone());
        }
        let path = |path: &Option<PathBuf>| Some(path.as_ref()?.display().to_string());
        for (text, what) in [
            (self.user.clone(), "the user's name"),
            (self.cluster.clone(), "the cluster's name"),
            (path(&self.cache_dir), "the cache's path"),
            (path(&self.settings.ca_file), "the CA file's path"),
            (
                path(&self.settings.client_cert_file),
                "the certificate's path",
            ),
            (
                path(&self.settings.client_key_file),
                "the client key's path",
            ),
        ] {
            refuse_token(&text.unwrap_or_default(), what)?;
        }
        let is_blank =
            |name: &Option<String>| name.as_ref().is_some_and(|name| name.trim().is_empty());
        if is_blank(&self.user) {
            return Err(Error::invalid_input(
                "the name of the user to act as is empty; give a name, or leave out the setting \
                 (unset SLURM_USER_NAME) to act as the token's own user",
            ));
        }
        if is_blank(&self.cluster) {
            return Err(Error::invalid_input(
                "the cluster's name is empty; give a name, or leave out the setting",
            ));
        }
        if self.settings.auth == AuthScheme::Local && !address.is_socket() {
            return Err(Error::invalid_input(
                "rest_auth/local works only on a socket; use a URL such as unix:/path, or a token",
            ));
        }
        if !(1..=MAX_CONNECTIONS).contains(&self.settings.max_connections) {
            let message = format!("max_connections must be from 1 to {MAX_CONNECTIONS}");
            return Err(Error::invalid_input(message));
        }
        Ok(())
    }
}

/// Leaves out the URL, which has not yet been checked for a password.
impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut output = f.debug_struct("ClientBuilder");
        for (name, value) in [
            ("token", &self.token as &dyn fmt::Debug),
            ("user", &self.user),
            ("cluster", &self.cluster),
            ("api_version", &self.api_version),
            ("cache_dir", &self.cache_dir),
            ("settings", &self.settings),
        ] {
            output.field(name, &Redacted(value));
        }
        output.finish_non_exhaustive()
    }
}
