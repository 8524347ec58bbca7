//! The paths of a job's output files.
//!
//! Versions send them as typed, partly filled in, or not at all if they are the default. Here they
//! become the paths that slurmd opens.

mod sent;

pub(crate) use sent::{
    has_unclear_path, sends_unclear_paths, settle_by_likeliest_names, settle_by_typed_names,
};

use crate::{
    compat,
    model::{Job, JobId, JobState, Release},
};

/// What slurmd writes for `%a` in a job that is not a task, and slurmrestd for tasks that share a
/// record.
const NO_INDEX: u32 = u32::MAX - 1;
/// Slurm pads a number to this many digits at most.
const WIDEST_PADDING: usize = 10;

/// What the patterns in a file name stand for.
#[derive(Clone, Copy)]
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

/// What to put in place of a `%` and the digits after it.
enum Replacement {
    /// It replaces the letter after the digits too.
    WithLetter(String),
    BeforeLetter(String),
}

use Replacement::{BeforeLetter, WithLetter};

/// Fills in `%u`, for a job whose owner has been named since it was read.
pub(crate) fn set_user_in_output_paths(job: &mut Job) {
    fill_in_paths(job, "u");
}

/// Fills in `%a`, for a shared record that has been narrowed to one of its tasks.
pub(crate) fn set_task_in_output_paths(job: &mut Job) {
    fill_in_paths(job, "ab");
}

fn fill_in_paths(job: &mut Job, letters: &str) {
    let names = OutputNames::of(job);
    let fill_in = |path: &Option<String>| names.fill_in(path.as_ref()?, letters);
    (job.standard_output, job.standard_error) =
        (fill_in(&job.standard_output), fill_in(&job.standard_error));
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
        self.in_directory(match self.id {
            JobId::Task { array, index } => format!("slurm-{array}_{index}.out"),
            _ if self.is_shared => format!("slurm-{}_%a.out", self.id.base()),
            _ => format!("slurm-{}.out", self.raw_id),
        })
    }

    /// The path for a pattern as it was typed. `by_server` is slurmrestd's own expansion, if any.
    ///
    /// `None` if what is still undecided could not be told from the text around it later.
    pub fn path(&self, release: Release, pattern: &str, by_server: &str) -> Option<String> {
        // Slurm puts the directory in front of the default name, without escaping it.
        let name = self.without_directory(pattern);
        let pattern = match name {
            "/slurm-%j.out" | "/slurm-%A_%a.out" if name != pattern => &name[1..],
            _ => pattern,
        };
        // Only the server knows what these come to.
        let needs_server = release.has(compat::OUTPUT_PATTERNS_R_AND_S)
            && (pattern.split('%').skip(1))
                .any(|part| split_digits(part).1.starts_with(['r', 'S']));
        if needs_server && self.host.is_some() && self.user.is_some() && !by_server.is_empty() {
            return Some(by_server.to_owned());
        }

        let path = self.expand(release, pattern)?;
        let (mut decided, mut letters) = (*self, String::new());
        if self.user.is_none() {
            decided.user = Some("user");
            letters += "u";
        }
        if self.is_shared {
            let array = self.id.base();
            decided.id = JobId::Task { array, index: 0 };
            letters += "ab";
        }
        let can_be_filled_in = letters.is_empty()
            || decided.fill_in(&path, &letters) == decided.expand(release, pattern);
        can_be_filled_in.then_some(path)
    }

    /// Does what slurmd does, except that an undecided pattern stays.
    fn expand(&self, release: Release, pattern: &str) -> Option<String> {
        let is_old = !release.has(compat::ONE_OUTPUT_EXPANSION);
        // To slurmd, a number names the one task whose output is kept.
        if is_old && pattern.parse::<u32>().is_ok_and(|task| task > 0) {
            return Some("/dev/null".into());
        }
        // One backslash anywhere turns all patterns off.
        if pattern.contains('\\') && is_old {
            let parts = pattern.split("\\\\").map(|part| part.replace('\\', ""));
            // slurmd forgets the slash after the directory.
            let directory = self.directory.filter(|_| !pattern.starts_with('/'));
            return Some(directory.unwrap_or("").to_owned() + &Vec::from_iter(parts).join("\\"));
        }
        let path = if pattern.contains('\\') {
            pattern.replace('\\', "")
        } else {
            rewrite(pattern, |digits, letter| {
                Some(self.replacement(release, digits, letter))
            })?
        };
        Some(if pattern.starts_with('/') {
            path
        } else {
            self.in_directory(path)
        })
    }

    fn replacement(&self, release: Release, digits: &str, letter: Option<char>) -> Replacement {
        let is_misread = release.has(compat::OUTPUT_WIDTH_MISREAD)
            && digits.len() > 1
            && width(digits) < WIDEST_PADDING;
        let typed = || format!("%{digits}{}", String::from_iter(letter));
        match letter {
            Some(letter) if is_pattern(release, letter) && !is_misread => {
                WithLetter(self.value(letter, digits).unwrap_or_else(typed))
            }
            Some('%') if digits.is_empty() => WithLetter("%".into()),
            None if digits.is_empty() && release.has(compat::ONE_OUTPUT_EXPANSION) => {
                WithLetter(String::new())
            }
            _ if digits.is_empty() || release.has(compat::OUTPUT_KEEPS_UNKNOWN_PATTERNS) => {
                WithLetter(typed())
            }
            _ => BeforeLetter(digits[digits.len() - 1..].into()),
        }
    }

    /// Fills in the patterns with these letters, in a path that has been expanded before.
    fn fill_in(&self, path: &str, letters: &str) -> Option<String> {
        self.rewrite_around_names(path, str::to_owned, |digits, letter| {
            let letter = letter.filter(|&letter| letters.contains(letter));
            Some(match letter.and_then(|letter| self.value(letter, digits)) {
                Some(value) => WithLetter(value),
                None => BeforeLetter(format!("%{digits}")),
            })
        })
    }

    /// Like [`rewrite`], but the job's directory and name hold no patterns, and go through `quote`.
    fn rewrite_around_names(
        &self,
        path: &str,
        quote: fn(&str) -> String,
        replace: impl Fn(&str, Option<char>) -> Option<Replacement>,
    ) -> Option<String> {
        let rest = self.without_directory(path);
        let directory = quote(&path[..path.len() - rest.len()]);
        if !self.name.contains('%') {
            return Some(directory + &rewrite(rest, replace)?);
        }
        let parts = rest.split(self.name).map(|part| rewrite(part, &replace));
        Some(directory + &parts.collect::<Option<Vec<_>>>()?.join(&quote(self.name)))
    }

    /// `None` if the value is undecided, or only the server knows it.
    fn value(&self, letter: char, digits: &str) -> Option<String> {
        let number = match (letter, self.id) {
            ('A', JobId::Task { array, .. }) => array,
            ('a', JobId::Task { index, .. }) => index,
            ('b', JobId::Task { index, .. }) => index % 10,
            ('a' | 'b' | 'j' | 'J', _) if self.is_shared => return None,
            ('a', _) => NO_INDEX,
            ('b', _) => NO_INDEX % 10,
            ('A' | 'j' | 'J', _) => self.raw_id,
            ('n' | 't', _) => 0,
            ('s', _) => return Some("batch".into()),
            ('x', _) => return Some(self.name.into()),
            ('u', _) => return self.user.map(Into::into),
            ('N', _) => return self.host.map(Into::into),
            _ => return None,
        };
        Some(format!("{number:0width$}", width = width(digits)))
    }

    fn in_directory(&self, path: String) -> String {
        match self.directory {
            Some(directory) => format!("{}/{path}", directory.trim_end_matches('/')),
            None => path,
        }
    }

    fn without_directory<'p>(&self, path: &'p str) -> &'p str {
        let directory = self.directory.unwrap_or("").trim_end_matches('/');
        let rest = path.strip_prefix(directory);
        rest.filter(|rest| rest.starts_with('/')).unwrap_or(path)
    }
}

/// Replaces each `%`, going by the digits and the letter that follow it. `None` if `replace` is.
fn rewrite(
    mut text: &str,
    replace: impl Fn(&str, Option<char>) -> Option<Replacement>,
) -> Option<String> {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once('%') {
        let (digits, from_letter) = split_digits(after);
        let mut letters = from_letter.chars();
        let (replacement, rest) = match replace(digits, letters.next())? {
            WithLetter(replacement) => (replacement, letters.as_str()),
            BeforeLetter(replacement) => (replacement, from_letter),
        };
        result.extend([before, &replacement]);
        text = rest;
    }
    Some(result + text)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn width(digits: &str) -> usize {
    let digits = digits.trim_start_matches('0');
    match digits.len() {
        0 | 1 => digits.parse().unwrap_or(0),
        _ => WIDEST_PADDING,
    }
}

fn is_pattern(release: Release, letter: char) -> bool {
    match letter {
        'b' => release.has(compat::OUTPUT_PATTERN_B),
        'r' | 'S' => release.has(compat::OUTPUT_PATTERNS_R_AND_S),
        _ => "AaJjNnstux".contains(letter),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASE: Release = Release::new(24, 11);

    fn job(id: &str, raw_id: u32) -> Job {
        Job {
            raw_id,
            name: "top5%avg".into(),
            user: Some("ada".into()),
            batch_host: Some("head".into()),
            working_directory: Some("/w".into()),
            ..Job::new(id.parse::<JobId>().unwrap(), JobState::Running)
        }
    }

    /// The expected names are those of the files that slurmd made.
    #[test]
    fn patterns_become_the_files_that_slurmd_opens() {
        let path = |job: Job, pattern| OutputNames::of(&job).path(RELEASE, pattern, "").unwrap();
        assert_eq!(
            path(job("2", 2), "o-%x-%j-%u-%N-%4j-%%-%J-%s-%n-%t-%A-%a-%z.txt"),
            "/w/o-top5%avg-2-ada-head-0002-%-2-batch-0-0-2-4294967294-%z.txt"
        );
        assert_eq!(path(job("2", 2), "/e\\%j.err"), "/e%j.err");
        assert_eq!(path(job("12_1", 15), "r-%A-%a-%j"), "/w/r-12-1-15");
    }

    #[test]
    fn what_is_undecided_stays_a_pattern_or_is_left_out() {
        let mut shared = job("4", 4);
        (shared.array_tasks, shared.state) = ("1-5".parse().ok(), JobState::Pending);
        shared.user = None;
        let names = OutputNames::of(&shared);
        assert_eq!(names.path(RELEASE, "%%a-%a", ""), None);
        let finish = |path| names.finish_path(Release::new(25, 11), path, None);
        assert_eq!(
            finish("/w/slurm-4_4294967294.out").unwrap(),
            "/w/slurm-4_%a.out"
        );
        assert_eq!(finish("/w/p-(null).out").unwrap(), "/w/p-%N.out");
        assert_eq!(finish("/w/r-4294967294.out"), None);

        shared.standard_output = names.path(RELEASE, "%x-%u-%A-%3a-%j-%N", "");
        (shared.id, shared.user) = ("4_2".parse().unwrap(), Some("ada".into()));
        set_user_in_output_paths(&mut shared);
        set_task_in_output_paths(&mut shared);
        let filled_in = "/w/top5%avg-ada-4-002-%j-%N";
        assert_eq!(shared.standard_output.unwrap(), filled_in);
    }

    #[test]
    fn without_the_typed_name_a_partly_filled_path_is_read_or_left_out() {
        for (sent, expected) in [
            ("/w/task-%007.log", Some("/w/task-007.log")),
            ("/w/top5%avg-%J-%N", Some("/w/top5%avg-15-head")),
            ("/w/100%-%j", Some("/w/100%-%j")),
            ("/w/a%20z", None),
            ("/w/a\\15", None),
        ] {
            let mut job = job("12_7", 15);
            job.standard_output = Some(sent.into());
            settle_by_likeliest_names(&mut job, RELEASE);
            assert_eq!(job.standard_output.as_deref(), expected);
        }
    }
}
