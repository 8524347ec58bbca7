//! Who is on either end: the server's release and cluster, and the client's user and token.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::{Client, diagnose::ProbeResult};
use crate::{
    Error, ErrorKind, Result,
    auth::{SecretSources, Secrets, Token, TokenInfo},
    dialect,
    model::{Cluster, Diagnostics, Ping, Release, ServerInfo},
    server::Server,
    transport::{Daemon, Login},
};

/// How many of a token's claims are tried as its user's name.
const MAX_CLAIMS_TRIED: usize = 8;

#[derive(Default)]
struct DatabaseClusters(OnceCell<Vec<Cluster>>);

/// # Asking about the server
impl Client {
    /// The server's release, cluster and API versions. To test the token, use [`ping`](Self::ping).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// println!("Slurm {}", slurm.info().await?.release);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// `Unavailable` if slurmrestd does not answer.
    pub async fn info(&self) -> Result<ServerInfo> {
        let discovery = &self.shared.discovery;
        let server = discovery.server_without_cache(&self.transport).await?;
        let cluster = match self.cluster_name().await {
            Ok(name) => Some(name),
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::Unsupported
                ) =>
            {
                server.cluster.clone()
            }
            Err(error) => return Err(error),
        };
        Ok(ServerInfo {
            release: server.release,
            cluster,
            slurm: server.newest("slurm"),
            slurmdb: server.newest("slurmdb"),
        })
    }

    /// The release of slurmrestd. Unlike [`info`](Self::info), it takes no request once the client
    /// has connected.
    ///
    /// # Errors
    ///
    /// `Unavailable` if slurmrestd does not answer.
    pub async fn release(&self) -> Result<Release> {
        Ok(self.server().await?.release)
    }

    /// Whether each controller answers, as `scontrol ping` shows.
    ///
    /// # Errors
    ///
    /// `Authentication` if Slurm refuses the token. A controller that is down is no error.
    #[doc(alias = "scontrol")]
    pub async fn ping(&self) -> Result<Vec<Ping>> {
        let pings = self.call(dialect::clusters::ping).await?;
        if pings.iter().any(|ping| ping.responding)
            || self.probe_daemon(Daemon::Database).await == ProbeResult::Accepts
        {
            return Ok(pings);
        }
        match self.partitions().await {
            Err(error) if error.kind() == ErrorKind::Authentication => Err(error),
            Err(_) => Ok(pings),
            // That renewed the token, or the controller is back.
            Ok(_) => self.call(dialect::clusters::ping).await,
        }
    }

    /// The controller's statistics: `sdiag`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// println!("{} jobs were submitted", slurm.diagnostics().await?.jobs_submitted);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while the controller is down.
    #[doc(alias = "sdiag")]
    pub async fn diagnostics(&self) -> Result<Diagnostics> {
        self.call(dialect::diagnostics::read).await
    }

    /// The source, user and expiry of the token in use.
    ///
    /// # Errors
    ///
    /// `Authentication` if the source gives no token, or an expired one.
    pub async fn token_info(&self) -> Result<TokenInfo> {
        let login = self.login().await?;
        Ok(match login.token {
            Some(token) => TokenInfo {
                source: self.token_source().to_string(),
                user: token.user.clone(),
                expires: token.expires,
            },
            None => TokenInfo {
                source: "the socket (rest_auth/local)".into(),
                user: login.user,
                expires: None,
            },
        })
    }

    /// The user that this client acts as.
    ///
    /// An identity provider's token has the name in a claim that the site chooses. The client then
    /// asks Slurm, once for each token, which of its claims that is.
    ///
    /// # Errors
    ///
    /// `Authentication` if there is no usable token, and `InvalidInput` if it does not name its user.
    pub async fn user_name(&self) -> Result<String> {
        if let Some(name) = self.transport.user() {
            return Ok(name.to_owned());
        }
        let login = self.login().await?;
        let name = match (login.user, login.token) {
            (None, Some(token)) => Box::pin(self.find_user(&token)).await?,
            (name, _) => name,
        };
        name.ok_or_else(|| {
            Error::invalid_input("the token does not name its user; set SLURM_USER_NAME")
        })
    }

    async fn login(&self) -> Result<Login> {
        let login = self.transport.login().await;
        login.map_err(|failure| failure.error)
    }

    /// Every credential that this client knows of, so that it can be kept out of a job.
    pub(crate) async fn secrets(&self) -> Result<Secrets> {
        let login = self.login().await?;
        Ok(self.secret_sources().read(login.token.as_deref()).await)
    }

    pub(crate) fn secret_sources(&self) -> SecretSources {
        self.transport.secret_sources()
    }

    /// A client that also knows where the credentials of other clusters are.
    pub(crate) fn with_other_secrets(&self, sources: Arc<SecretSources>) -> Self {
        self.with_transport(self.transport.with_other_secrets(sources))
    }

    /// Slurm accepts a name beside a token only if it is the token's own, which makes it a test.
    async fn find_user(&self, token: &Token) -> Result<Option<String>> {
        if let Some(name) = token.confirmed_user.get() {
            return Ok(Some(name.clone()));
        }
        let local_user = self
            .transport
            .local_user()
            .await
            .map_err(|failure| failure.error)?;
        let names = token.possible_users();
        if local_user.is_some() || names.is_empty() {
            return Ok(local_user);
        }
        let has_controller = self.server().await?.newest("slurm").is_some();
        for name in names.into_iter().take(MAX_CLAIMS_TRIED) {
            let named = self.as_user(&name);
            let is_accepted = if has_controller {
                named.controller_responds().await
            } else {
                named.probe_daemon(Daemon::Database).await == ProbeResult::Accepts
            };
            if is_accepted {
                return Ok(Some(token.confirmed_user.get_or_init(|| name).clone()));
            }
        }
        // If the token is refused or a daemon is down, that is the better error.
        if has_controller {
            self.partitions().await?;
        } else {
            self.clusters().await?;
        }
        Ok(None)
    }

    /// The name of the cluster whose controller this slurmrestd talks to.
    ///
    /// Before Slurm 23.11.1 replies do not say, so it is worked out from the database's registered
    /// controllers.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if that is ambiguous and [the setting](super::ClientBuilder::cluster)
    /// is missing, or if the setting names another cluster.
    pub async fn cluster_name(&self) -> Result<String> {
        let server = self.server().await?;
        self.require_configured_cluster(&server)?;
        if let Some(name) = server
            .cluster
            .as_ref()
            .or(self.shared.configured_cluster.as_ref())
        {
            return Ok(name.to_lowercase());
        }
        let deduce = Box::pin(self.deduce_cluster_name());
        let deduced = &self.shared.deduced_cluster;
        deduced.get(|known, _| known.is_ok(), deduce).await
    }

    /// Job 42 of another cluster than the one that the caller named is somebody else's job.
    pub(super) fn require_configured_cluster(&self, server: &Server) -> Result<()> {
        match (&server.cluster, &self.shared.configured_cluster) {
            (Some(served), Some(configured)) if !served.eq_ignore_ascii_case(configured) => {
                Err(Error::invalid_input(format!(
                    "this slurmrestd serves the cluster {served}, not {configured}; correct the \
                     URL, or remove the cluster setting"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The same check where replies do not name the cluster: the database must at least know it.
    pub(super) async fn require_known_cluster(&self, server: &Server) -> Result<()> {
        let (None, Some(configured)) = (&server.cluster, &self.shared.configured_cluster) else {
            return Ok(());
        };
        let Ok(call) = dialect::clusters::list(server) else {
            return Ok(());
        };
        let known = self.task_state::<DatabaseClusters>();
        let transport = self.transport.without_retries();
        let clusters = known.0.get_or_try_init(|| transport.send(call)).await;
        // While slurmdbd is down there is nothing to compare with, and jobs must go on.
        let names: Vec<&str> = (clusters.into_iter().flatten())
            .map(|cluster| &*cluster.name)
            .collect();
        if names.is_empty()
            || names
                .iter()
                .any(|name| name.eq_ignore_ascii_case(configured))
        {
            return Ok(());
        }
        Err(Error::invalid_input(format!(
            "this slurmrestd's database has no cluster {configured}, only {}; correct the URL, or \
             remove the cluster setting",
            names.join(", ")
        )))
    }

    async fn deduce_cluster_name(&self) -> Result<String> {
        let clusters = self.clusters().await?;
        if let [only] = &clusters[..] {
            return Ok(only.name.clone());
        }
        // A controller is registered only while it runs, so ours is a candidate only if it answers.
        let is_registered = |cluster: &&Cluster| cluster.controller_port.is_some();
        let registered = Vec::from_iter(clusters.iter().filter(is_registered));
        if let [only] = registered[..]
            && self.ping().await?.iter().any(|ping| ping.responding)
        {
            return Ok(only.name.clone());
        }
        let names = Vec::from_iter(clusters.iter().map(|cluster| &*cluster.name));
        Err(Error::invalid_input(format!(
            "this release does not say which of the database's clusters ({}) it serves; name it \
             with SLURM_CLUSTER, --cluster or the `cluster` setting",
            names.join(", ")
        )))
    }
}
