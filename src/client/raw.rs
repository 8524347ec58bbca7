//! What raw requests and the typed versions need of the client.

#[cfg(feature = "__typed")]
use std::sync::atomic::{AtomicBool, Ordering};

use super::Client;
use crate::{
    Error, Result,
    model::ApiVersion,
    server::Server,
    transport::{Call, Cause, downcast},
};

/// Set on a client that knew its server from the start.
#[cfg(feature = "__typed")]
#[derive(Default)]
struct Connected(AtomicBool);

#[cfg(feature = "__typed")]
impl Client {
    pub(super) fn note_connected(&self) {
        self.task_state::<Connected>()
            .0
            .store(true, Ordering::Relaxed);
    }

    /// Fails if a client that was made by `connect` knows that the server lacks `version`.
    ///
    /// A client that was only built leaves this to its calls, so that the answer does not depend
    /// on whether it has made one.
    pub(crate) fn require_version(&self, version: ApiVersion) -> Result<()> {
        let is_connected = self.task_state::<Connected>().0.load(Ordering::Relaxed);
        match self.known_server().filter(|_| is_connected) {
            Some(server) => require_offer(&server, version),
            None => Ok(()),
        }
    }
}

impl Client {
    /// Sends a call on the route that it names, whichever others are on offer.
    pub(crate) async fn send_as_is<T: Send + 'static>(
        &self,
        version: ApiVersion,
        call: Call<T>,
    ) -> Result<T> {
        let call = call.into_untyped();
        if self.shared.configured_cluster.is_some() || call.has_escape_in_path() {
            self.require_right_target(&*self.server().await?, &call)
                .await?;
        }
        let failure = match self.transport.send_untyped(call).await {
            Ok(value) => return Ok(downcast(value)),
            Err(failure) => failure,
        };
        if failure.cause == Cause::NoRoute
            && self.shared.discovery.pinned.is_none()
            && let Ok(server) = self.current_server().await
        {
            require_offer(&server, version)?;
        }
        Err(self.diagnose(failure).await)
    }
}

fn require_offer(server: &Server, version: ApiVersion) -> Result<()> {
    let offered = server.versions();
    if offered.contains(&version) {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "this slurmrestd does not offer API {version}; it offers {offered:?}"
    )))
}
