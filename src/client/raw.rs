//! What the typed versions need of the client.

use super::Client;
use crate::{Error, Result, model::ApiVersion, transport::Call};

impl Client {
    /// Fails if the server is known not to offer `version`.
    pub(crate) fn require_version(&self, version: ApiVersion) -> Result<()> {
        match self.known_api().map(|api| api.versions()) {
            Some(offered) if !offered.contains(&version) => Err(Error::unsupported(format!(
                "this slurmrestd does not offer API {version}; it offers {offered:?}"
            ))),
            _ => Ok(()),
        }
    }

    /// Sends a call on the route that it names, whichever others are on offer.
    pub(crate) async fn send_as_is<T: Send + 'static>(&self, call: Call<T>) -> Result<T> {
        match self.transport.send(call).await {
            Ok(value) => Ok(value),
            Err(failure) => Err(self.diagnose(failure).await),
        }
    }
}
