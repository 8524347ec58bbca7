//! Paths in which slurmrestd has already filled in patterns.
//!
//! Before 25.11 it fills in only some, and leaves a `%` behind for `%%` and for `%03a`. So a `%` in
//! what it sends is unclear until the name is known as it was typed, which accounting has.

use super::{
    BeforeLetter, NO_INDEX, OutputNames, WIDEST_PADDING, WithLetter, is_pattern, rewrite, width,
};
use crate::{
    compat,
    model::{ApiVersion, Job, JobId, Release},
};

/// The patterns that slurmrestd leaves to slurmd.
const LEFT_TO_SLURMD: &str = "JNnst";

/// Whether jobs come with paths that have yet to be settled.
pub(crate) fn sends_unclear_paths(release: Release, version: ApiVersion) -> bool {
    version.has(compat::EXPANDED_OUTPUT_PATHS) && !release.has(compat::ONE_OUTPUT_EXPANSION)
}

/// Whether one of the job's paths is unclear, on a server that [`sends_unclear_paths`].
pub(crate) fn has_unclear_path(job: &Job) -> bool {
    let paths = [&job.standard_output, &job.standard_error];
    (paths.into_iter().flatten()).any(|path| OutputNames::of(job).is_unclear(path))
}

/// Finishes the unclear paths, if these names for output and error explain what was sent. They may
/// be those of a similar job.
pub(crate) fn settle_by_typed_names(job: &mut Job, release: Release, typed: &[String; 2]) -> bool {
    let names = OutputNames::of(job);
    let settle = |path: &Option<String>, pattern: &str| match path {
        Some(sent) if names.is_unclear(sent) => {
            let is_explained = names.as_sent(release, pattern).as_ref() == Some(sent);
            is_explained.then(|| names.path(release, pattern, ""))
        }
        clear => Some(clear.clone()),
    };
    let [output, error] = typed;
    let error = if error.is_empty() { output } else { error };
    let paths = settle(&job.standard_output, output).zip(settle(&job.standard_error, error));
    let Some(paths) = paths else { return false };
    (job.standard_output, job.standard_error) = paths;
    true
}

/// Finishes the unclear paths as well as the text allows, or else leaves them out.
pub(crate) fn settle_by_likeliest_names(job: &mut Job, release: Release) {
    let names = OutputNames::of(job);
    let settle = |path: &Option<String>| match path {
        Some(sent) if names.is_unclear(sent) => {
            names.path(release, &names.likeliest_pattern(release, sent)?, "")
        }
        clear => clear.clone(),
    };
    (job.standard_output, job.standard_error) =
        (settle(&job.standard_output), settle(&job.standard_error));
}

impl OutputNames<'_> {
    /// The path for one that slurmrestd has filled in. `None` if it may have done so wrongly.
    pub fn finish_path(
        &self,
        release: Release,
        path: &str,
        user_id: Option<u32>,
    ) -> Option<String> {
        let default = self.default_path();
        let array = self.id.base();
        let is_shared_default =
            self.is_shared && path.ends_with(&format!("/slurm-{array}_{NO_INDEX}.out"));
        if is_shared_default {
            return Some(path.replace(&NO_INDEX.to_string(), "%a"));
        }
        let holds = |number: u32| path.contains(&number.to_string());
        // It takes the array's own number for each task's.
        let may_be_wrong = self.is_shared && (holds(NO_INDEX) || holds(self.raw_id))
            || self.user.is_none() && (path.contains("nobody") || user_id.is_some_and(holds))
            // This would be taken for a pattern once the owner is named.
            || self.user.is_none() && path.contains("%u");
        if may_be_wrong && path != default {
            return None;
        }
        if self.host.is_none() && release.has(compat::ONE_OUTPUT_EXPANSION) {
            return Some(path.replace("(null)", "%N"));
        }
        Some(path.to_owned())
    }

    fn is_unclear(&self, path: &str) -> bool {
        path.contains(['%', '\\']) && path != self.default_path()
    }

    /// What slurmrestd sends for a name that was typed like this.
    fn as_sent(&self, release: Release, pattern: &str) -> Option<String> {
        let path = rewrite(pattern, |digits, letter| match letter {
            Some('%') if digits.is_empty() => Some(WithLetter("%".into())),
            Some(letter) if is_pattern(release, letter) && !LEFT_TO_SLURMD.contains(letter) => {
                // It removes only as many characters as the width needs.
                let needed = 1 + usize::from(width(digits) == WIDEST_PADDING);
                let left_behind = &format!("%{digits}")[..digits.len().saturating_sub(needed)];
                let value = self.value(letter, digits)?;
                Some(WithLetter(format!("{left_behind}{value}")))
            }
            _ => Some(BeforeLetter(format!("%{digits}"))),
        })?;
        Some(match self.directory.filter(|_| !path.starts_with('/')) {
            Some(directory) => format!("{directory}/{path}"),
            None => path,
        })
    }

    /// What was typed, unless that has `%%` right before a pattern's letter or before a pattern.
    fn likeliest_pattern(&self, release: Release, sent: &str) -> Option<String> {
        let is_own_number = |digits: &str| {
            digits.parse().is_ok_and(|number: u32| match self.id {
                JobId::Task { array, index } => [array, index, self.raw_id].contains(&number),
                _ => number == self.raw_id,
            })
        };
        let quote = |text: &str| text.replace('%', "%%");
        let pattern = self.rewrite_around_names(sent, quote, |digits, letter| {
            let is_left = letter.is_some_and(|letter| LEFT_TO_SLURMD.contains(letter));
            let is_padded_value = digits.len() > 1 && is_own_number(digits);
            let is_filled_in = letter.is_some_and(|letter| is_pattern(release, letter));
            Some(BeforeLetter(match (is_left, is_padded_value) {
                (true, false) if digits.len() <= 2 => format!("%{digits}"),
                (false, true) => digits.into(),
                (false, false) if digits.is_empty() || is_filled_in => format!("%%{digits}"),
                _ => return None,
            }))
        });
        // slurmrestd ignores the escape character, and so has filled in what slurmd does not.
        pattern.filter(|_| !sent.contains('\\'))
    }
}
