//! Sends a dialect's call to the server as it is now, which may have been upgraded.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Client;
use crate::{
    Error, ErrorKind, Result,
    server::Server,
    transport::{AnyValue, Call, Cause, Failure, UntypedCall, downcast},
};

type Describe<'a> = dyn Fn(&Server) -> Result<UntypedCall> + Sync + 'a;

impl Client {
    /// Sends the call that `describe` makes for this server.
    ///
    /// The server is looked at again if it seems to lack the route, or answers a read as another
    /// release. If it has changed, the call is described and sent once more.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        describe: impl Fn(&Server) -> Result<Call<T>> + Sync,
    ) -> Result<T> {
        let describe = |server: &Server| describe(server).map(Call::into_untyped);
        self.call_untyped(&describe).await.map(downcast)
    }

    /// Like [`call`](Self::call), for a caller that has another way if the server cannot do this.
    /// It then returns `None`, without looking at the server again.
    pub(crate) async fn call_if_supported<T: Send + 'static>(
        &self,
        describe: impl Fn(&Server) -> Result<Call<T>> + Sync,
    ) -> Result<Option<T>> {
        let is_unsupported = |error: &Error| error.kind() == ErrorKind::Unsupported;
        if describe(&*self.server().await?).is_err_and(|error| is_unsupported(&error)) {
            return Ok(None);
        }
        match self.call(describe).await {
            Err(error) if is_unsupported(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn call_untyped<'a>(&'a self, describe: &'a Describe<'_>) -> BoxFuture<'a, Result<AnyValue>> {
        Box::pin(self.describe_and_send(describe))
    }

    async fn describe_and_send(&self, describe: &Describe<'_>) -> Result<AnyValue> {
        let mut server = self.server().await?;
        let mut call = describe(&server);
        let is_write = call.as_ref().is_ok_and(UntypedCall::changes_state);
        if is_write {
            let current = self.current_server().await?;
            if current != server {
                (call, server) = (describe(&current), current);
            }
        }
        let outcome = self.send(&server, call).await;
        let identity = self.transport.identity();
        let latest = match &outcome {
            Err(failure) if failure.cause == Cause::NoRoute => {
                let discovery = &self.shared.discovery;
                discovery.rediscover(&self.transport, &server).await?
            }
            _ if is_write || identity.is_none_or(|heard| server.matches(&heard)) => {
                Arc::clone(&server)
            }
            _ => self.server().await?,
        };
        let outcome = if latest == server {
            outcome
        } else {
            self.send(&latest, describe(&latest)).await
        };
        match outcome {
            Ok(value) => Ok(value),
            Err(failure) => Err(Box::pin(self.diagnose(failure)).await),
        }
    }

    async fn send(&self, server: &Server, call: Result<UntypedCall>) -> Result<AnyValue, Failure> {
        let call = call.map_err(|error| match error.kind() {
            ErrorKind::Unsupported => Failure::new(error, Cause::NoRoute),
            _ => error.into(),
        })?;
        self.require_right_target(server, &call).await?;
        self.transport.send_untyped(call).await
    }

    /// Refuses a call that would reach another cluster, or another record, than the one meant.
    pub(super) async fn require_right_target(
        &self,
        server: &Server,
        call: &UntypedCall,
    ) -> Result<()> {
        if call.has_escape_in_path() && server.release.has(crate::compat::PATH_ESCAPE_DROPS_PREFIX)
        {
            return Err(Error::unsupported(format!(
                "slurmrestd {} would read only the end of a name or id that has a character such \
                 as + or @, and act on another record; Slurm 26.05.2 fixes this",
                server.release
            )));
        }
        if !call.is_for_database() {
            self.require_configured_cluster(server)?;
            Box::pin(self.require_known_cluster(server)).await?;
        }
        Ok(())
    }
}
