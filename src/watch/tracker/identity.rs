//! Tells the watched job from a later one that was given its id.
//!
//! Slurm reuses ids when they wrap around, and after the controller has lost its state. The cheap
//! route has no sign of that, so after a gap in the polls it takes a full record to be sure.

use std::time::{Duration, SystemTime};

use crate::{dialect::polling::Observation, finder::reuse, model::Timestamp, poll::Skew};

/// By how much a reading of the controller's clock can be too early.
const CLOCK_MARGIN: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(super) struct Identity {
    /// When the job was first listed.
    first_seen: Option<SystemTime>,
    /// The job was submitted at this time or before. Only a requeue moves that.
    submitted_by: Option<Timestamp>,
    owner: Option<String>,
    is_in_doubt: bool,
    /// When the later job was submitted.
    replaced_at: Option<Timestamp>,
}

impl Identity {
    pub fn note_seen(&mut self, now: SystemTime) {
        self.first_seen.get_or_insert(now);
    }

    pub fn doubt(&mut self) {
        self.is_in_doubt = self.first_seen.is_some() && !self.is_replaced();
    }

    pub fn trust(&mut self) {
        self.is_in_doubt = false;
    }

    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    pub fn is_known(&self) -> bool {
        self.submitted_by.is_some()
    }

    pub fn is_replaced(&self) -> bool {
        self.replaced_at.is_some()
    }

    /// Compares the controller's records with the job, or else learns the job from them.
    pub fn check(&mut self, parts: &[Observation], skew: Option<Skew>) {
        let full = || parts.iter().filter(|part| part.restarts.is_some());
        let submitted_by = self
            .submitted_by(skew)
            .filter(|_| self.is_known() || self.is_in_doubt);
        let is_later = |part: &&Observation| {
            let is_new = part.restarts == Some(0) && part.submitted > submitted_by;
            submitted_by.is_some() && (is_new || has_other_owner(self.owner.as_ref(), part))
        };
        if let Some(later) = full().filter(is_later).min_by_key(|part| part.submitted) {
            self.replaced_at = later.submitted;
        } else {
            let latest = full().filter_map(|part| part.submitted).max();
            self.submitted_by = self.submitted_by.or(latest);
            self.owner = (self.owner.take()).or_else(|| full().find_map(|part| part.owner.clone()));
        }
        self.is_in_doubt &= full().next().is_none();
    }

    /// When the first later job among slurmdbd's runs with this id was submitted, if there is one.
    pub fn find_replacement(
        &mut self,
        runs: &[&Observation],
        skew: Option<Skew>,
    ) -> Option<Timestamp> {
        let submitted_by = self.submitted_by(skew)?;
        let is_earlier = |run: &&&Observation| run.submitted <= Some(submitted_by);
        let own = runs
            .iter()
            .filter(is_earlier)
            .max_by_key(|run| run.submitted);
        let owner = self.owner.as_ref().or_else(|| own?.owner.as_ref());
        let is_later = |run: &&&Observation| !is_earlier(run) && has_other_owner(owner, run);
        let times = runs.iter().filter(is_later).filter_map(|run| run.submitted);
        self.replaced_at = times.chain(self.replaced_at).min();
        self.replaced_at
    }

    fn submitted_by(&self, skew: Option<Skew>) -> Option<Timestamp> {
        (self.submitted_by).or_else(|| skew?.apply(self.first_seen? + CLOCK_MARGIN))
    }
}

/// Whether the record is known to have another owner.
fn has_other_owner(owner: Option<&String>, record: &Observation) -> bool {
    reuse::has_other_owner(owner.map(String::as_str), record.owner.as_deref())
}
