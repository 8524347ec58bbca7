//! The names of a job's output files, which each release shows in its own way.

use slurmrest::model::{Job, Release};

use super::queue::is_of_array;
use crate::stand_ins::report;

/// What Slurm writes for `%a` while tasks share a record.
const NO_INDEX: &str = "4294967294";

pub struct Files {
    pub output: Option<String>,
    pub error: Option<String>,
}

/// With even the undecided patterns filled in. There is an error file only if the job names one.
pub fn expanded(job: &Job) -> Files {
    let fill_in = |path: &String| match job.array_tasks.is_some() || job.raw_id == job.id.base() {
        true => (path.replace("%a", NO_INDEX)).replace("%j", &job.raw_id.to_string()),
        false => path.clone(),
    };
    let is_named = job.details.error_pattern.is_some() || job.standard_error != job.standard_output;
    let error = job.standard_error.as_ref().filter(|_| is_named);
    Files {
        output: job.standard_output.as_ref().map(fill_in),
        error: error.map(fill_in),
    }
}

/// As squeue shows them without `--expand-patterns`.
pub fn as_typed(job: &Job, release: Release) -> Files {
    let is_since = |major, minor| release >= Release::new(major, minor);
    let details = &job.details;
    let directory = job.working_directory.as_deref().unwrap_or_default();
    let default = match (is_since(24, 5), is_of_array(job)) {
        (true, true) => format!("{directory}/slurm-%A_%a.out"),
        (true, false) => format!("{directory}/slurm-%j.out"),
        (false, _) => format!("{directory}/slurm-{}.out", job.raw_id),
    };
    let mut files = Files {
        output: details.output_pattern.clone(),
        error: details.error_pattern.clone(),
    };
    if is_since(23, 2) && !is_since(25, 5) {
        report::not_given("the patterns in the names of a job's output files, which are filled in");
        let default_start = format!("{directory}/slurm-{}", job.id.base());
        files = expanded(job);
        (files.output).take_if(|path| path.starts_with(&default_start));
    }
    if details.is_batch || !is_since(24, 5) {
        files.output.get_or_insert(default);
    }
    if !is_since(24, 5) {
        files.error = match details.is_batch {
            true => files.error.or_else(|| files.output.clone()),
            false => Some("N/A".to_owned()),
        };
    }
    files
}
