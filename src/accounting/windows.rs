//! Cuts a long period into windows whose replies stay small. Times are Unix seconds.

use std::ops::Range;

const HOUR: i64 = 3_600;
const DAY: i64 = 24 * HOUR;
/// Nothing is known yet about how busy the site is.
const FIRST_WIDTH: i64 = HOUR / 4;
/// For the jobs of one user or name. It covers the few days that programs poll for.
const WIDE_FIRST_WIDTH: i64 = 3 * DAY;
/// The most by which one window's width differs from the next.
const LARGEST_STEP: i64 = 4;
/// A quiet stretch says little about what follows it, so growth stops here.
const USUAL_WIDEST: i64 = 7 * DAY;
/// Only far in the past do windows grow further, to this fraction of the time that remains.
const SHARE_OF_REMAINDER: i64 = 16;
/// The same for the jobs of one user or name.
const WIDE_SHARE_OF_REMAINDER: i64 = 4;
/// How many parts a window is cut into if its reply was too large.
const PARTS: i64 = 8;

#[derive(Debug, Clone)]
pub(super) struct Windows {
    period: Range<i64>,
    now: i64,
    /// Everything before this time has been fetched.
    reached: i64,
    width: i64,
    share_of_remainder: i64,
    /// The widest that the site may allow.
    allowed: i64,
    /// The end of a window whose reply was too large, and the width to use until then.
    crowded: (i64, i64),
}

impl Windows {
    pub fn new(period: Range<i64>, now: i64) -> Self {
        Self {
            reached: period.start,
            period,
            now,
            width: FIRST_WIDTH,
            share_of_remainder: SHARE_OF_REMAINDER,
            allowed: i64::MAX,
            crowded: (i64::MIN, 0),
        }
    }

    /// Expects few records.
    pub fn start_wide(&mut self) {
        self.width = WIDE_FIRST_WIDTH;
        self.share_of_remainder = WIDE_SHARE_OF_REMAINDER;
    }

    /// Expects everyone's records after all.
    pub fn start_narrow(&mut self) {
        self.width = self.width.min(FIRST_WIDTH);
        self.share_of_remainder = SHARE_OF_REMAINDER;
    }

    /// The window to ask for. It overlaps the last by a second, because a search by state misses a
    /// job that starts and ends on the edge of both.
    pub fn current(&self) -> Option<Range<i64>> {
        let start = (self.reached - 1).max(self.period.start);
        let end = (self.reached + self.width).min(self.period.end);
        (self.reached < self.period.end).then_some(start..end)
    }

    /// How much of the period is done, from 0 to 1.
    pub fn progress(&self) -> f64 {
        let length = self.period.end.min(self.now) - self.period.start;
        ((self.reached - self.period.start) as f64 / length.max(1) as f64).min(1.0)
    }

    /// Whether a narrower window is likely to hold much less.
    pub fn is_wide(&self) -> bool {
        self.covered() > HOUR
    }

    /// Moves on from a window that brought `found` new records, aiming at `wanted` in the next.
    pub fn advance(&mut self, found: usize, wanted: usize) {
        let covered = self.covered();
        self.reached += covered;
        let ideal = covered as f64 * wanted as f64 / found.max(1) as f64;
        let remainder = self.period.end.min(self.now) - self.reached;
        let widest = match self.crowded {
            (end, width) if self.reached < end => width,
            _ => USUAL_WIDEST.max(remainder / self.share_of_remainder),
        };
        self.width = (ideal.ceil() as i64)
            .clamp(covered / LARGEST_STEP, covered * LARGEST_STEP)
            .min(widest.min(self.allowed))
            .max(1);
        // No job has ended in the future, so its last window has all that the others would.
        if self.reached > self.now + DAY {
            self.reached = self.reached.max(self.period.end - self.width);
        }
    }

    /// Whether this window could be merged with later ones.
    pub fn can_extend(&self) -> bool {
        self.reached + self.width < self.period.end
            && self.width < self.allowed
            && self.reached >= self.crowded.0
    }

    /// Extends this window over all that a copy has moved past, as far as the site allows.
    pub fn extend_over(&mut self, ahead: &Self) {
        let passed = (ahead.reached - self.reached).min(self.allowed);
        self.width = self.width.max(passed);
    }

    /// Halves this window and bounds all later ones. False if it cannot be narrowed.
    pub fn narrow_permanently(&mut self) -> bool {
        let covered = self.covered();
        self.width = (covered / 2).max(1);
        self.allowed = self.width;
        covered > 1
    }

    /// Replaces this window with several narrower ones. False if it cannot be cut.
    pub fn split(&mut self) -> bool {
        let covered = self.covered();
        self.width = (covered / PARTS).max(1);
        self.crowded = (self.reached + covered, self.width);
        covered > 1
    }

    fn covered(&self) -> i64 {
        self.width.min(self.period.end - self.reached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000;

    fn walk(mut windows: Windows, found: impl Fn(&Range<i64>) -> usize) -> Vec<Range<i64>> {
        let mut asked = Vec::new();
        while let Some(window) = windows.current() {
            windows.advance(found(&window), 1_000);
            asked.push(window);
        }
        asked
    }

    #[test]
    fn windows_cover_the_period_and_settle_on_the_wanted_size() {
        let one_a_minute = |window: &Range<i64>| (window.end - window.start) as usize / 60;
        let asked = walk(Windows::new(NOW - 30 * DAY..NOW, NOW), one_a_minute);
        assert_eq!(asked[0].start, NOW - 30 * DAY);
        assert_eq!(asked[asked.len() - 1].end, NOW);
        for pair in asked.windows(2) {
            assert_eq!(pair[1].start, pair[0].end - 1);
        }
        assert!(asked.iter().all(|window| one_a_minute(window) <= 1_010));
        assert!(asked.len() < 50, "{}", asked.len());
    }

    #[test]
    fn empty_decades_take_few_requests() {
        let asked = walk(Windows::new(0..NOW + 20_000 * DAY, NOW), |_| 0);
        assert!(asked.len() < 120, "{}", asked.len());
        assert_eq!(asked[asked.len() - 1].end, NOW + 20_000 * DAY);
    }

    #[test]
    fn narrowing_ends_at_a_second() {
        for narrow in [Windows::split, Windows::narrow_permanently] {
            let mut windows = Windows::new(0..DAY, NOW);
            assert!((0..20).any(|_| !narrow(&mut windows)));
            assert_eq!(windows.current(), Some(0..1));
        }
    }
}
