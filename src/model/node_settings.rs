use super::{Limit, TimeSpan, macros::named_enum};
use crate::{Error, Result};

/// What to change in some nodes. Everything else is left as it is.
///
/// ```
/// use slurmrest::model::{NewNodeState, NodeSettings, TimeSpan};
///
/// let for_an_hour = NodeSettings::default()
///     .state(NewNodeState::Drain)
///     .reason("new firmware")
///     .resume_after(TimeSpan::from_mins(60));
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeSettings {
    pub(crate) state: Option<NewNodeState>,
    pub(crate) reason: Option<String>,
    pub(crate) resume_after: Option<Limit<TimeSpan>>,
    pub(crate) comment: Option<String>,
    pub(crate) extra: Option<String>,
    pub(crate) weight: Option<u32>,
    pub(crate) features: Option<Vec<String>>,
    pub(crate) active_features: Option<Vec<String>>,
}

named_enum! {
    /// A value of `State=` in `scontrol update`.
    pub enum NewNodeState {
        /// Finishes its jobs, but starts no more. It needs a reason.
        Drain = "DRAIN",
        /// Goes out of service now, which ends its jobs. It needs a reason.
        Down = "DOWN",
        /// Like `Drain`, for a node that is expected to fail. It needs a reason.
        Fail = "FAIL",
        /// Comes back into service. A node that is in service refuses this.
        Resume = "RESUME",
        /// Is no longer drained, but stays down if it is.
        Undrain = "UNDRAIN",
        /// Comes back into service, or stays there. A busy node refuses this.
        Idle = "IDLE",
        /// Is kept for later use, and left out of listings.
        Future = "FUTURE",
        /// Is powered down once it is idle.
        PowerDown = "POWER_DOWN",
        /// Is drained, and then powered down.
        PowerDownAsap = "POWER_DOWN_ASAP",
        /// Loses its jobs, and is powered down.
        PowerDownForce = "POWER_DOWN_FORCE",
        /// Is powered up.
        PowerUp = "POWER_UP",
    }
}

impl NodeSettings {
    /// The state to put them in.
    pub fn state(mut self, state: NewNodeState) -> Self {
        self.state = Some(state);
        self
    }

    /// Why they are out of service, in one line.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// How soon the controller resumes nodes that this change drains or sets down.
    pub fn resume_after(mut self, time: impl Into<Limit<TimeSpan>>) -> Self {
        self.resume_after = Some(time.into());
        self
    }

    /// An administrator's comment.
    pub fn comment(mut self, comment: impl Into<String>) -> Self {
        self.comment = Some(comment.into());
        self
    }

    /// `Extra`: any text, which jobs can select nodes by.
    pub fn extra(mut self, extra: impl Into<String>) -> Self {
        self.extra = Some(extra.into());
        self
    }

    /// Their weight: of the nodes that suit a job, those with the lowest weight are chosen.
    pub fn weight(mut self, weight: u32) -> Self {
        self.weight = Some(weight);
        self
    }

    /// The features that they can have, which must include the active ones.
    pub fn features(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.features = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// The features that they have now.
    pub fn active_features(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.active_features = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Refuses what scontrol refuses, and what slurmrestd would drop without a word.
    pub(crate) fn check(&self) -> Result<()> {
        use NewNodeState::{Down, Drain, Fail, Other};

        let is_bad = |reason: &str| reason.trim().is_empty() || reason.contains(char::is_control);
        let needs_reason = matches!(self.state, Some(Drain | Down | Fail));
        let is_empty = |names: &Option<Vec<String>>| {
            (names.as_ref()).is_some_and(|names| names.iter().all(String::is_empty))
        };
        let is_too_long = |span: TimeSpan| span.as_secs() >= u64::from(u32::MAX - 1);
        let problem = if let Some(Other(name)) = &self.state {
            &format!("{name:?} is not a state to put nodes in, such as DRAIN or RESUME")
        } else if self.reason.as_deref().map_or(needs_reason, is_bad) {
            "give a reason, in one line: it tells others why the nodes are out of service"
        } else if self.resume_after.is_some() && !matches!(self.state, Some(Drain | Down)) {
            "a time to resume nodes goes only with the state DRAIN or DOWN"
        } else if self
            .resume_after
            .and_then(Limit::value)
            .is_some_and(is_too_long)
        {
            "the time to resume the nodes is too far off"
        } else if self.weight.is_some_and(|weight| weight >= u32::MAX - 1) {
            "the weight is too large"
        } else if is_empty(&self.features) || is_empty(&self.active_features) {
            "slurmrestd cannot take away all of a node's features; use scontrol"
        } else if *self == Self::default() {
            "name something to change in the nodes"
        } else {
            return Ok(());
        };
        Err(Error::invalid_input(problem))
    }
}
