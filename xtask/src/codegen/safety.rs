//! What a specification does not say about the harm that an operation can do.

use anyhow::{Result, ensure};

use super::api::Operation;

/// GET operations that change something.
const CHANGING_GETS: &[&str] = &["get_job_requeue", "get_reconfigure"];

/// The last word of each GET operation that is known to change nothing.
const READS: &str = "account accounts association associations cluster clusters conf config diag \
    instance instances job jobs licenses name node nodes partition partitions ping qos \
    reservation reservations resources shares state tres user users wckey wckeys";

/// Operations on whatever matches, with the filters of which a request needs one.
///
/// A cluster, a time or a job state is not enough, since it can match nearly everything.
const BULK: &[(&str, &str)] = &[
    ("delete_db_association", "account id partition user"),
    ("delete_db_associations", "account id partition user"),
    (
        "delete_jobs",
        "account job_name jobs nodes partition qos reservation user_id user_name wckey",
    ),
    ("post_db_jobs", "job_id_list"),
    ("post_jobs_requeue", "jobs"),
    ("post_nodes", "name"),
];

/// Whether this is a GET that must not be retried.
pub fn is_changing_get(operation: &Operation) -> Result<bool> {
    let changes = CHANGING_GETS.contains(&operation.name.as_str());
    let reads = READS
        .split(' ')
        .any(|word| operation.name.ends_with(&format!("_{word}")));
    ensure!(
        operation.method != "get" || changes || reads,
        "say in safety.rs whether it changes anything"
    );
    Ok(changes)
}

/// Whether some release that serves this operation ignores the `_1` of the job id `7_1`.
pub fn may_drop_task(version: u32, operation: &Operation) -> bool {
    operation.name == "delete_job" && (39..=41).contains(&version)
}

/// The filters of which a request needs one. Only bulk operations have any.
pub fn required_filters(operation: &Operation) -> Result<Vec<&'static str>> {
    let listed = BULK.iter().find(|(name, _)| *name == operation.name);
    let body = operation.body.as_ref().map(|body| body.content());
    let fields = body.as_ref().unwrap_or(&operation.query);
    let filters = listed.into_iter().flat_map(|row| row.1.split(' '));
    let filters: Vec<_> = filters.filter(|key| fields.contains_key(*key)).collect();
    let deletes_many = operation.method == "delete" && !operation.route.contains('{');
    ensure!(
        !filters.is_empty() || !(deletes_many || listed.is_some()),
        "it acts in bulk: list its filters in safety.rs"
    );
    Ok(filters)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::codegen::load;

    #[test]
    fn a_new_route_must_be_judged() {
        let paths = json!({"paths": {"/slurm/v0.0.46/shutdown": {"delete": {}, "get": {}}}});
        let api = load::api(46, &paths).unwrap();
        assert!(required_filters(&api.operations[0]).is_err());
        assert!(is_changing_get(&api.operations[1]).is_err());
    }
}
