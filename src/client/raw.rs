//! What the typed versions need of the client.

use serde::Deserialize;

use super::Client;
use crate::{
    Error, Result,
    model::ApiVersion,
    transport::{Call, Envelope, Request},
};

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

    /// Sends a request as it is, and gives the text of the reply unless that has no body.
    ///
    /// "Nothing matched" is no error, and neither is a complaint about a job that was submitted.
    pub(crate) async fn send_raw(&self, request: Request) -> Result<Option<String>> {
        let call = Call::new(request, |text| {
            Ok((Envelope::required(text)?, Some(text.to_owned())))
        })
        .if_empty(|| None)
        .if_unchanged(|| None)
        .stands_despite(|text, _| text.as_deref().is_some_and(names_new_job));
        match self.transport.send(call).await {
            Ok(text) => Ok(text),
            Err(failure) => Err(self.diagnose(failure).await),
        }
    }
}

fn names_new_job(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Submitted {
        job_id: u32,
    }
    serde_json::from_str(text)
        .is_ok_and(|reply: Submitted| (1..u32::MAX - 1).contains(&reply.job_id))
}
