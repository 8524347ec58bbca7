//! The site's clock, which runs with the host's but can be advanced.

use std::time::{Duration, SystemTime};

use super::state::{State, shifted};
use crate::{
    Error, Result,
    model::{Reservation, ReservationFlag, Timestamp},
};

const DAY: i64 = 86_400;
/// It keeps all times within what Slurm and the model can express.
const FURTHEST_AHEAD: Duration = Duration::from_secs(50 * 365 * DAY as u64);

impl State {
    pub fn now(&self) -> Timestamp {
        self.exact_now().into()
    }

    pub fn advance_clock(&mut self, time: Duration) -> Result<()> {
        let ahead = self.clock_ahead.saturating_add(time);
        if ahead > FURTHEST_AHEAD {
            return Err(Error::invalid_input(
                "the mock's clock can be advanced by 50 years at most",
            ));
        }
        // Jobs that were only moved by hand set their timers now.
        if !std::mem::replace(&mut self.keeps_time, true) {
            self.review_every_job();
            self.catch_up();
        }
        self.clock_ahead = ahead;
        Ok(())
    }

    pub(super) fn exact_now(&self) -> SystemTime {
        SystemTime::now() + self.clock_ahead
    }

    /// A reservation that is over goes, or moves on if it repeats.
    pub(super) fn end_reservations(&mut self) {
        let now = self.now();
        let is_over = |reservation: &Reservation| reservation.end_time <= now;
        if !self.reservations.iter().any(is_over) {
            return;
        }
        self.reservations.retain_mut(|reservation| {
            let period = reservation.flags.iter().find_map(|flag| match flag {
                ReservationFlag::Hourly => Some(3600),
                ReservationFlag::Daily => Some(DAY),
                ReservationFlag::Weekly => Some(7 * DAY),
                _ => None,
            });
            let overdue = now.unix() - reservation.end_time.unix();
            if let Some(period) = period.filter(|_| overdue >= 0) {
                let seconds = (overdue / period + 1) * period;
                reservation.start_time = shifted(reservation.start_time, seconds);
                reservation.end_time = shifted(reservation.end_time, seconds);
            }
            !is_over(reservation)
        });
        self.review_every_job();
    }
}
