//! Asking slurmrestd whether its host knows some users, which no route does by itself.

use reqwest::Method;

use crate::{
    Error, Result, compat,
    dialect::names::is_safe_in_url,
    model::Name,
    server::Server,
    transport::{Call, LONGEST_TARGET},
};

/// The bytes of a URL that names may take.
const ROOM_FOR_NAMES: usize = LONGEST_TARGET - 200;

pub(crate) fn can_look_up(server: &Server) -> bool {
    server.database_has(compat::SEARCH_BY_NAMES)
}

/// As many of the names as one URL can hold.
pub(crate) fn those_that_fit<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<&'a Name> {
    let mut length = 0;
    let fits = |name: &&Name| {
        let escaped = name.bytes().filter(|byte| !byte.is_ascii_alphanumeric());
        length += "&users=".len() + name.len() + 2 * escaped.count();
        length <= ROOM_FOR_NAMES
    };
    let safe = names.filter(|name| is_safe_in_url(name));
    safe.take_while(fits).collect()
}

/// Splits [`those_that_fit`] into lists that each take one request.
pub(crate) fn batches<'a, T>(server: &Server, names: &'a [T]) -> std::slice::Chunks<'a, T> {
    let takes_one = server.release.has(compat::LAST_QUERY_KEY_WINS);
    names.chunks(if takes_one { 1 } else { usize::MAX })
}

/// Searches one second of 1970 for these users' jobs. That fails at the first unknown name.
pub(crate) fn look_up(server: &Server, names: &[&Name]) -> Result<Call<()>> {
    let (_, request) = server.route_with(compat::SEARCH_BY_NAMES, Method::GET, "slurmdb/jobs")?;
    let request = request
        .query("start_time", "uts1000000")
        .query("end_time", "uts1000001");
    let request = (names.iter()).fold(request, |request, name| request.query("users", name));
    Ok(Call::acknowledged(request).if_empty(|| ()))
}

/// The index of the name at which [`look_up`] failed, if a name was the cause.
pub(crate) fn first_unknown(error: &Error, names: &[&Name]) -> Option<usize> {
    let mut descriptions = error.slurm_errors().iter().map(|cause| &cause.description);
    let (_, unknown) = descriptions.find_map(|text| text.split_once("resolve user: "))?;
    names.iter().position(|name| &***name == unknown)
}
