use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::macros::named_enum;

named_enum! {
    /// A job's base state. [`JobFlag`]s add to it.
    #[derive(Default)]
    pub enum JobState {
        /// Waiting to start.
        Pending = "PENDING",
        /// Holding its resources.
        Running = "RUNNING",
        /// Stopped, with its CPUs lent to other jobs.
        Suspended = "SUSPENDED",
        /// Ended with exit code 0.
        Completed = "COMPLETED",
        /// Cancelled by its owner or an administrator.
        Cancelled = "CANCELLED",
        /// Ended with another exit code, or by a signal.
        Failed = "FAILED",
        /// Reached its time limit.
        Timeout = "TIMEOUT",
        /// Lost a node.
        NodeFail = "NODE_FAIL",
        /// Was stopped to make room for another job.
        Preempted = "PREEMPTED",
        /// A node did not boot for it.
        BootFail = "BOOT_FAIL",
        /// Could not end before its deadline.
        Deadline = "DEADLINE",
        /// Used more memory than it had.
        OutOfMemory = "OUT_OF_MEMORY",
        /// Slurm did not say. Up to v0.0.39 it sends a flag such as COMPLETING in place of the state.
        #[default]
        Unknown = "UNKNOWN",
    }
}

named_enum! {
    /// A condition that a job is in, in addition to its [`JobState`].
    pub enum JobFlag {
        /// Its processes are being ended, and its epilog runs.
        Completing = "COMPLETING",
        /// Its burst buffer is being copied out.
        StageOut = "STAGE_OUT",
        /// Its nodes are being made ready.
        Configuring = "CONFIGURING",
        /// It waits for nodes to power up.
        PowerUpNode = "POWER_UP_NODE",
        /// Its size is changing.
        Resizing = "RESIZING",
        /// A signal is on its way to it.
        Signaling = "SIGNALING",
        /// It got SIGSTOP, and keeps its CPUs.
        Stopped = "STOPPED",
        /// It goes back to the queue. In accounting: this run was followed by another.
        Requeued = "REQUEUED",
        /// It goes back to the queue of a federation.
        RequeueFederation = "REQUEUE_FED",
        /// It went back to the queue, and is held.
        RequeueHold = "REQUEUE_HOLD",
        /// It went back to the queue because of its exit code, and is held.
        SpecialExit = "SPECIAL_EXIT",
        /// It is held because its reservation was deleted.
        ReservationDeleted = "RESV_DEL_HOLD",
        /// It went back to the head of the queue.
        Expediting = "EXPEDITING",
        /// Its launch failed.
        LaunchFailed = "LAUNCH_FAILED",
        /// Setting up its nodes failed.
        ReconfigFail = "RECONFIG_FAIL",
        /// Another cluster of the federation took it.
        Revoked = "REVOKED",
    }
}

impl JobState {
    /// Whether a run has ended. The job may yet be requeued: see [`is_final`](Self::is_final).
    pub fn has_ended(&self) -> bool {
        use JobState::{Other, Pending, Running, Suspended, Unknown};
        !matches!(self, Pending | Running | Suspended | Unknown | Other(_))
    }

    /// Whether a job in this state, with these flags, is over for good: it has ended, has been
    /// cleaned up and is not on its way back to the queue.
    pub fn is_final(&self, flags: &[JobFlag]) -> bool {
        let is_unfinished = |flag: &JobFlag| {
            matches!(flag, JobFlag::Completing | JobFlag::StageOut) || flag.means_queued()
        };
        self.has_ended() && !flags.iter().any(is_unfinished)
    }
}

impl JobFlag {
    /// Whether a job with this flag is in the queue, or on its way there.
    pub(crate) fn means_queued(&self) -> bool {
        matches!(
            self,
            Self::Requeued
                | Self::RequeueFederation
                | Self::RequeueHold
                | Self::SpecialExit
                | Self::ReservationDeleted
                | Self::Expediting
        )
    }
}

/// How a job's script, or a step, ended. It is written as Slurm writes it: `3:0`, `0:9`.
///
/// Judge a job by its [`JobState`]: one that was cancelled before it started has code 0 too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExitStatus {
    /// The exit code, unless a signal ended it.
    pub code: Option<u8>,
    /// The signal that ended it. Slurm reports running out of memory as 125.
    pub signal: Option<u8>,
}

impl ExitStatus {
    /// The status after `exit code`.
    pub const fn exited(code: u8) -> Self {
        Self {
            code: Some(code),
            signal: None,
        }
    }

    /// The status after a fatal signal.
    pub const fn signalled(signal: u8) -> Self {
        Self {
            code: None,
            signal: Some(signal),
        }
    }

    /// What the status means, if it is one of Slurm's own errors that only looks like a signal.
    pub const fn explanation(self) -> Option<&'static str> {
        match self.signal {
            // The low seven bits of error 4021.
            Some(53) => Some(
                "signal 53 means that the node could not open the job's output file, so the script \
                 did not start; check that its directory exists on the cluster and is writable",
            ),
            _ => None,
        }
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, signal) = (self.code.unwrap_or(0), self.signal.unwrap_or(0));
        f.pad(&format!("{code}:{signal}"))
    }
}
