//! Finding out whether a server reads the switches of an association query.

use reqwest::Method;

use crate::{
    Result, compat,
    server::Server,
    transport::{Call, Envelope},
};

const SWITCH: &str = "Include usage";

/// Sends a switch twice, which makes it a list. Only a server that reads switches warns of that.
pub(crate) fn are_read(server: &Server) -> Result<Call<bool>> {
    let (_, request) = server.route_with(
        compat::ASSOCIATION_SWITCHES_RENAMED,
        Method::GET,
        "slurmdb/associations",
    )?;
    // No association has this id, so the reply is small.
    let request = request.query("id", 0).query(SWITCH, "a").query(SWITCH, "b");
    Ok(Call::new(request, |text| {
        let mut envelope = Envelope::required(text)?;
        let warnings = std::mem::take(&mut envelope.warnings);
        let are_read = warnings.iter().any(|warning| warning.contains(SWITCH));
        Ok((envelope, are_read))
    }))
}
