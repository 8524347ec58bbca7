//! Who is on either end: the server's release and cluster, and the client's user and token.

use super::{Client, diagnose::Testimony};
use crate::{
    Error, ErrorKind, Result,
    auth::TokenInfo,
    dialect,
    model::{Ping, Release, ServerInfo},
    negotiate::Api,
    transport::Daemon,
};

impl Client {
    /// The server's release, cluster and API versions. To test the token, use [`ping`](Self::ping).
    pub async fn info(&self) -> Result<ServerInfo> {
        let api = self.api().await?;
        let cluster = match self.cluster_name().await {
            Ok(name) => Some(name),
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::Unsupported
                ) =>
            {
                self.transport.identity().cluster.clone()
            }
            Err(error) => return Err(error),
        };
        Ok(ServerInfo {
            release: self.release().await?,
            cluster,
            slurm: api.newest("slurm"),
            slurmdb: api.newest("slurmdb"),
        })
    }

    /// Whether each controller answers. A refused token is an error, not a controller that is down.
    pub async fn ping(&self) -> Result<Vec<Ping>> {
        let pings = self.call(dialect::clusters::ping).await?;
        if pings.iter().any(|ping| ping.responding)
            || self.ask(Daemon::Database).await == Testimony::Accepts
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

    /// The source, user and expiry of the token in use.
    pub async fn token_info(&self) -> Result<TokenInfo> {
        let tokens = self.transport.tokens();
        let token = tokens.token().await?;
        let source = tokens.source().to_string();
        Ok(TokenInfo {
            source,
            user: token.user.clone(),
            expires: token.expires,
        })
    }

    /// The user that this client acts as.
    pub async fn user_name(&self) -> Result<String> {
        match self.transport.user() {
            Some(name) => Ok(name.to_owned()),
            None => self.token_info().await?.user.ok_or_else(|| {
                Error::invalid_input("the token does not name its user; set SLURM_USER_NAME")
            }),
        }
    }

    /// The name of the cluster whose controller this slurmrestd talks to.
    ///
    /// Before v0.0.40 replies do not say, so it is worked out from the database's registered
    /// controllers. If that is ambiguous, the error asks for [the setting](super::ClientBuilder::cluster).
    pub async fn cluster_name(&self) -> Result<String> {
        let find = Box::pin(self.find_cluster_name());
        self.shared
            .cluster
            .get(|known, _| known.is_ok(), find)
            .await
    }

    /// The release of slurmrestd, which every reply names.
    pub(crate) async fn release(&self) -> Result<Release> {
        let known = || self.transport.identity().release;
        let api = self.api().await?;
        if let Some(release) = known() {
            return Ok(release);
        }
        let asked = match api.newest("slurm") {
            Some(_) => self.call(dialect::clusters::ping).await.map(drop),
            None => self.call(dialect::clusters::list).await.map(drop),
        };
        let unnamed = || Error::new(ErrorKind::Decode, "the server does not name its release");
        known().ok_or_else(|| asked.err().unwrap_or_else(unnamed))
    }

    async fn find_cluster_name(&self) -> Result<String> {
        let api = self.api().await?;
        let is_named_in_replies = dialect::clusters::is_named_in_replies(&api);
        let said = || self.transport.identity().cluster.clone();
        if is_named_in_replies && said().is_none() {
            // Even a failure names the cluster, and this one is quick while the controller is down.
            let asked = match self.call(dialect::clusters::list).await {
                Err(error) if error.kind() == ErrorKind::Unsupported => self.ping().await.map(drop),
                asked => asked.map(drop),
            };
            asked.or_else(|error| said().map(drop).ok_or(error))?;
        }
        self.compare_cluster_names()?;
        match said().or_else(|| self.shared.configured_cluster.clone()) {
            Some(name) => Ok(name.to_lowercase()),
            None => self.deduce_cluster_name().await,
        }
    }

    /// Job 42 of another cluster than the one that the caller named is somebody else's job.
    pub(super) async fn require_configured_cluster(&self, api: &Api) -> Result<()> {
        let is_unsaid = || self.transport.identity().cluster.is_none();
        if dialect::clusters::is_named_in_replies(api)
            && is_unsaid()
            && let Err(failure) = self.transport.send(dialect::clusters::ping(api)?).await
            && is_unsaid()
        {
            return Err(self.diagnose(failure).await);
        }
        self.compare_cluster_names()
    }

    fn compare_cluster_names(&self) -> Result<()> {
        match (
            &self.transport.identity().cluster,
            &self.shared.configured_cluster,
        ) {
            (Some(said), Some(configured)) if !said.eq_ignore_ascii_case(configured) => {
                Err(Error::invalid_input(format!(
                    "this slurmrestd serves the cluster {said}, not {configured}; correct the URL, \
                     or remove the cluster setting"
                )))
            }
            _ => Ok(()),
        }
    }

    async fn deduce_cluster_name(&self) -> Result<String> {
        let clusters = self.clusters().await?;
        if let [only] = &clusters[..] {
            return Ok(only.name.clone());
        }
        // A controller is registered only while it runs, so ours is a candidate only if it answers.
        let registered: Vec<_> = clusters
            .iter()
            .filter(|it| it.controller_port.is_some())
            .collect();
        if let [only] = registered[..]
            && self.ping().await?.iter().any(|ping| ping.responding)
        {
            return Ok(only.name.clone());
        }
        let names: Vec<&str> = clusters
            .iter()
            .map(|cluster| cluster.name.as_str())
            .collect();
        Err(Error::invalid_input(format!(
            "this release does not say which of the database's clusters ({}) it serves; name it \
             with SLURM_CLUSTER, --cluster or the `cluster` setting",
            names.join(", ")
        )))
    }
}
