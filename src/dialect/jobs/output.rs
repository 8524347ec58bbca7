//! The paths of a job's output files.
//!
//! Versions send them as typed, partly filled in, or not at all if they are the default. Here they
//! become the paths that slurmd opens.

use crate::model::{Job, JobId, JobState};

/// What slurmd writes for `%a` in a job that is not a task, and slurmrestd for tasks that share a
/// record.
const NO_INDEX: u32 = u32::MAX - 1;
/// Slurm pads a number to this many digits at most.
const WIDEST_PADDING: usize = 10;

/// What the patterns in a file name stand for.
pub(crate) struct OutputNames<'a> {
    pub id: JobId,
    pub raw_id: u32,
    /// Whether several tasks share the record, so that their own numbers are undecided.
    pub is_shared: bool,
    pub name: &'a str,
    pub user: Option<&'a str>,
    /// The node that runs the script, once the job has started.
    pub host: Option<&'a str>,
    pub directory: Option<&'a str>,
}

/// Fills in the patterns that have been decided since the job was read, such as `%u`.
pub(crate) fn update_output_paths(job: &mut Job) {
    (job.standard_output, job.standard_error) = OutputNames::of(job).expand_paths_of(job);
}

/// Fills in `%a`, for a shared record that has been narrowed to one of its tasks.
pub(crate) fn set_task_in_output_paths(job: &mut Job) {
    let names = OutputNames {
        is_shared: true,
        ..OutputNames::of(job)
    };
    (job.standard_output, job.standard_error) = names.expand_paths_of(job);
}

impl<'a> OutputNames<'a> {
    pub fn of(job: &'a Job) -> Self {
        let has_started = job.state != JobState::Pending;
        Self {
            id: job.id,
            raw_id: job.raw_id,
            is_shared: job.array_tasks.is_some(),
            name: &job.name,
            user: job.user.as_deref(),
            host: job.batch_host.as_deref().filter(|_| has_started),
            directory: job.working_directory.as_deref(),
        }
    }

    /// The file that a batch job writes to if it names none.
    pub fn default_path(&self) -> String {
        if self.is_shared || self.id.is_task() {
            self.path("slurm-%A_%a.out", "")
        } else {
            self.path("slurm-%j.out", "")
        }
    }

    /// The path for a pattern as it was typed. `by_server` is slurmrestd's own expansion, if any.
    pub fn path(&self, pattern: &str, by_server: &str) -> String {
        // Only some releases have these, so only the server knows what they come to.
        let has_newer_pattern = ["%b", "%r", "%S"].iter().any(|it| pattern.contains(it));
        let is_decided = self.host.is_some() && self.user.is_some();
        if has_newer_pattern && is_decided && !by_server.is_empty() {
            return by_server.to_owned();
        }
        let path = self.expand(pattern);
        match self.directory.filter(|_| !path.starts_with('/')) {
            Some(directory) => format!("{}/{path}", directory.trim_end_matches('/')),
            None => path,
        }
    }

    /// The path for one that slurmrestd has partly filled in. `None` if it may have done so wrongly.
    pub fn finish_path(&self, path: &str, user_id: Option<u32>) -> Option<String> {
        let array = self.id.base();
        if self.is_shared && path.ends_with(&format!("/slurm-{array}_{NO_INDEX}.out")) {
            return Some(path.replace(&NO_INDEX.to_string(), "%a"));
        }
        let holds = |number: u32| path.contains(&number.to_string());
        let is_default = || path == self.default_path();
        // It takes the array's own number for each task's, and ignores the escape character.
        let may_be_wrong = self.is_shared && (holds(NO_INDEX) || holds(self.raw_id))
            || path.contains('\\')
            || self.user.is_none() && (path.contains("nobody") || user_id.is_some_and(holds));
        if may_be_wrong && !is_default() {
            return None;
        }
        if self.host.is_none() {
            return Some(self.expand(&path.replace("(null)", "%N")));
        }
        Some(self.expand(path))
    }

    fn expand_paths_of(&self, job: &Job) -> (Option<String>, Option<String>) {
        let expand = |path: &Option<String>| Some(self.expand(path.as_ref()?));
        (expand(&job.standard_output), expand(&job.standard_error))
    }

    fn expand(&self, pattern: &str) -> String {
        // One backslash anywhere turns all patterns off.
        if pattern.contains('\\') {
            return pattern.replace('\\', "");
        }
        let (mut path, mut rest) = (String::new(), pattern);
        while let Some((before, after)) = rest.split_once('%') {
            let from_letter = after.trim_start_matches(|it: char| it.is_ascii_digit());
            let digits = &after[..after.len() - from_letter.len()];
            let width = digits.parse().unwrap_or(0).min(WIDEST_PADDING);
            let mut letters = from_letter.chars();
            path.push_str(before);
            match letters.next().and_then(|letter| self.value(letter, width)) {
                Some(value) => {
                    path.push_str(&value);
                    rest = letters.as_str();
                }
                None => {
                    path.push('%');
                    rest = after;
                }
            }
        }
        path + rest
    }

    /// `None` if the letter is no pattern, or its value is undecided.
    fn value(&self, letter: char, width: usize) -> Option<String> {
        let number = match (letter, self.id) {
            ('A', JobId::Task { array, .. }) => array,
            ('a', JobId::Task { index, .. }) => index,
            ('a' | 'j' | 'J', _) if self.is_shared => return None,
            ('a', _) => NO_INDEX,
            ('A' | 'j' | 'J', _) => self.raw_id,
            ('n' | 't', _) => 0,
            ('%', _) => return Some("%".into()),
            ('s', _) => return Some("batch".into()),
            ('x', _) => return Some(self.name.into()),
            ('u', _) => return self.user.map(Into::into),
            ('N', _) => return self.host.map(Into::into),
            _ => return None,
        };
        Some(format!("{number:0width$}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(id: &str, raw_id: u32) -> Job {
        Job {
            raw_id,
            name: "nm".into(),
            user: Some("ada".into()),
            batch_host: Some("head".into()),
            working_directory: Some("/w".into()),
            ..Job::new(id.parse::<JobId>().unwrap(), JobState::Running)
        }
    }

    /// The expected names are those of the files that slurmd 22.05 and 26.05 made.
    #[test]
    fn patterns_become_the_files_that_slurmd_opens() {
        let path = |job: Job, pattern| OutputNames::of(&job).path(pattern, "");
        assert_eq!(
            path(job("2", 2), "o-%x-%j-%u-%N-%4j-%%-%J-%s-%n-%t-%A-%a-%z.txt"),
            "/w/o-nm-2-ada-head-0002-%-2-batch-0-0-2-4294967294-%z.txt"
        );
        assert_eq!(path(job("2", 2), "/e\\%j.err"), "/e%j.err");
        assert_eq!(path(job("12_1", 15), "r-%A-%a-%j"), "/w/r-12-1-15");
    }

    #[test]
    fn what_is_undecided_stays_a_pattern_or_is_left_out() {
        let mut shared = job("4", 4);
        (shared.array_tasks, shared.state) = ("1-5".parse().ok(), JobState::Pending);
        let names = OutputNames::of(&shared);
        assert_eq!(names.path("%A-%3a-%j-%N", ""), "/w/4-%3a-%j-%N");
        let finish = |path| names.finish_path(path, None);
        assert_eq!(
            finish("/w/slurm-4_4294967294.out").unwrap(),
            "/w/slurm-4_%a.out"
        );
        assert_eq!(finish("/w/p-(null).out").unwrap(), "/w/p-%N.out");
        assert_eq!(finish("/w/r-4294967294.out"), None);
    }
}
