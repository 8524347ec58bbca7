//! Finding out whether a server reads the switches of an association query.

use reqwest::Method;

use super::associations::{ROUTE, Switch};
use crate::{
    Result, compat,
    server::Server,
    transport::{Call, Envelope},
};

/// Sends a switch twice, which makes it a list. Only a server that reads switches warns of that.
pub(crate) fn are_read(server: &Server) -> Result<Call<bool>> {
    let (version, request) =
        server.route_with(compat::ASSOCIATION_SWITCHES_RENAMED, Method::GET, ROUTE)?;
    let switch = Switch::WITH_USAGE.name(version);
    // No association has this id, so the reply is small.
    let request = request.query("id", 0).query(switch, "a").query(switch, "b");
    Ok(Call::new(request, move |text| {
        let mut envelope = Envelope::required(text)?;
        let warnings = std::mem::take(&mut envelope.warnings);
        let are_read = warnings.iter().any(|warning| warning.contains(switch));
        Ok((envelope, are_read))
    }))
}
