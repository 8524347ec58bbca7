//! Whether the server reads the switches of an association query.

use super::Client;
use crate::{Result, compat, dialect, model::Release};

impl Client {
    /// Whether associations can be listed with their usage, or without the limits that they inherit.
    pub(crate) async fn has_association_switches(&self) -> Result<bool> {
        let server = self.server().await?;
        let has_switches = server.database_has(compat::ASSOCIATION_SWITCHES);
        if !has_switches || !server.release.has(compat::SWITCHES_MAY_BE_IGNORED) {
            return Ok(has_switches);
        }
        let is_current = |known: &Result<(Release, bool)>, _| {
            known
                .as_ref()
                .is_ok_and(|(release, _)| *release == server.release)
        };
        let ask = async {
            Ok((
                server.release,
                self.call(dialect::switches::are_read).await?,
            ))
        };
        Ok(self.shared.reads_switches.get(is_current, ask).await?.1)
    }
}
