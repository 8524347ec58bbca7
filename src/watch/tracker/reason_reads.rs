//! When to read a pending job's reason, which the cheap route does not tell.

use std::time::{Duration, SystemTime};

const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A new job's reason settles within seconds, so the pause doubles with each read.
#[derive(Debug, Default)]
pub(in crate::watch) struct ReasonReads {
    pause: Duration,
    next: Option<SystemTime>,
}

impl ReasonReads {
    pub fn is_due(&self, now: SystemTime) -> bool {
        self.next <= Some(now)
    }

    pub fn note(&mut self, now: SystemTime) {
        self.pause = (self.pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.next = Some(now + self.pause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_thin_out_to_one_a_minute() {
        let mut reads = ReasonReads::default();
        let is_read = |&second: &u64| {
            let now = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            reads.is_due(now).then(|| reads.note(now)).is_some()
        };
        let seconds = Vec::from_iter((0..200).filter(is_read));
        assert_eq!(seconds, [0, 5, 15, 35, 75, 135, 195]);
    }
}
