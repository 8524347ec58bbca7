use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The result for each job or node of a call that acts on several.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[must_use = "some may have failed; look at `failed`, or call `into_result`"]
#[non_exhaustive]
pub struct Outcomes<T> {
    /// The jobs or nodes that succeeded.
    pub succeeded: Vec<T>,
    /// The others, each with its error.
    pub failed: Vec<(T, Error)>,
}

impl<T> Outcomes<T> {
    /// The jobs or nodes that succeeded, if none failed.
    ///
    /// # Errors
    ///
    /// The first failure. It [may have applied](Error::may_have_applied) if any other succeeded.
    pub fn into_result(self) -> Result<Vec<T>> {
        let mut errors = self.failed.into_iter().map(|(_, error)| error);
        let Some(first) = errors.next() else {
            return Ok(self.succeeded);
        };
        let may_have_applied = !self.succeeded.is_empty()
            || first.may_have_applied()
            || errors.any(|error| error.may_have_applied());
        Err(first.with_may_have_applied(may_have_applied))
    }
}

impl<T> Default for Outcomes<T> {
    fn default() -> Self {
        Self {
            succeeded: Vec::new(),
            failed: Vec::new(),
        }
    }
}

impl<T> Extend<(T, Result<()>)> for Outcomes<T> {
    fn extend<I: IntoIterator<Item = (T, Result<()>)>>(&mut self, outcomes: I) {
        for (subject, outcome) in outcomes {
            match outcome {
                Ok(()) => self.succeeded.push(subject),
                Err(error) => self.failed.push((subject, error)),
            }
        }
    }
}
