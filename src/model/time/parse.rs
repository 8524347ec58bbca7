//! Times as people type them for sacct and sbatch.

use chrono::{
    DateTime, Datelike, Days, Local, Months, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone,
};

use super::Timestamp;
use crate::{Error, Result};

/// Where to look for a time that leaves out its day or its year.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Past,
    Future,
}

impl Timestamp {
    /// Reads a time as `sacct --starttime` does: `2026-12-01`, `2026-12-01T09:30`, `12/01`, `09:30`,
    /// `yesterday` or `now-7days`.
    ///
    /// A time without a day is today's, and a month that is yet to come is last year's. The zone is
    /// this host's, or that of `TZ`, unless the text ends in `Z` or an offset such as `+02:00`.
    ///
    /// ```
    /// use slurmrest::model::Timestamp;
    ///
    /// assert!(Timestamp::parse_past("now-7days")? < Timestamp::parse_past("yesterday")?);
    /// # Ok::<(), slurmrest::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for any other text, and for an ambiguous
    /// date such as `1/2/2026`.
    pub fn parse_past(text: &str) -> Result<Self> {
        parse(text, &Local::now(), Direction::Past).ok_or_else(|| not_a_time(text, "now-7days"))
    }

    /// Reads a time as `sbatch --begin` does.
    ///
    /// The forms and errors are those of [`parse_past`](Self::parse_past). A time of day that has
    /// passed is tomorrow's, and a date that has passed is next year's.
    pub fn parse_future(text: &str) -> Result<Self> {
        parse(text, &Local::now(), Direction::Future).ok_or_else(|| not_a_time(text, "now+2hours"))
    }

    /// Its calendar month in this host's zone, such as `2026-12`.
    pub(crate) fn month(self) -> String {
        self.0.with_timezone(&Local).format("%Y-%m").to_string()
    }

    /// The start of the next calendar month, in this host's zone.
    pub(crate) fn next_month(self) -> Option<Self> {
        let first = self.0.with_timezone(&Local).date_naive().with_day(1)?;
        let next = first.checked_add_months(Months::new(1))?;
        in_zone(&Local, next.and_time(NaiveTime::MIN))
    }
}

fn not_a_time(text: &str, relative_example: &str) -> Error {
    Error::invalid_input(format!(
        "{text:?} is not a time; write a time like 2026-12-01, 2026-12-01T09:30, 09:30 or \
         {relative_example}"
    ))
}

fn parse<Zone: TimeZone>(
    text: &str,
    now: &DateTime<Zone>,
    direction: Direction,
) -> Option<Timestamp> {
    let text = text.trim().to_ascii_uppercase();
    let with_offset = |form| DateTime::parse_from_str(&text.replacen(' ', "T", 1), form).ok();
    let time = if let Some(shift) = text.strip_prefix("NOW") {
        Timestamp::from_unix(now.timestamp().checked_add(seconds_in(shift)?)?)?
    } else if let Some(seconds) = text.strip_prefix("UTS").or(text.strip_prefix('@')) {
        Timestamp::from_unix(seconds.parse().ok()?)?
    } else if let Some(time) = ["%FT%T%.f%#z", "%FT%R%#z"]
        .into_iter()
        .find_map(with_offset)
    {
        time.to_utc().into()
    } else {
        let local = local_time(&text, now.naive_local(), direction)?;
        in_zone(&now.timezone(), local)?
    };
    (1900..=9999).contains(&time.0.year()).then_some(time)
}

/// Reads what follows `now`: nothing, `-90`, `-7days` or `+2h`.
fn seconds_in(shift: &str) -> Option<i64> {
    const UNITS: [(&str, i64); 5] = [
        ("SECONDS", 1),
        ("MINUTES", 60),
        ("HOURS", 3_600),
        ("DAYS", 86_400),
        ("WEEKS", 604_800),
    ];
    let shift = shift.replace(' ', "");
    if !shift.starts_with(['+', '-']) {
        return shift.is_empty().then_some(0);
    }
    let (count, unit) = shift.split_at(shift.find(char::is_alphabetic).unwrap_or(shift.len()));
    let unit = unit.strip_suffix('S').unwrap_or(unit);
    let (_, each) = UNITS.iter().find(|(name, _)| name.starts_with(unit))?;
    count.parse::<i64>().ok()?.checked_mul(*each)
}

/// A day, a time of day, or both.
fn local_time(text: &str, now: NaiveDateTime, direction: Direction) -> Option<NaiveDateTime> {
    let on_day = |day: &str, time| day_at(day.trim(), time, now, direction);
    let on_nearest_day = || {
        let today = now.date().and_time(time_of_day(text)?);
        let has_passed = direction == Direction::Future && today <= now;
        today.checked_add_days(Days::new(has_passed.into()))
    };
    let in_two_parts = |(at, _)| {
        let (first, second) = (&text[..at], &text[at + 1..]);
        let day_first = time_of_day(second).and_then(|time| on_day(first, time));
        day_first.or_else(|| on_day(second, time_of_day(first)?))
    };
    on_day(text, NaiveTime::MIN)
        .or_else(on_nearest_day)
        .or_else(|| text.match_indices(['T', ' ', '-']).find_map(in_two_parts))
}

/// That time of the day that `text` names.
fn day_at(
    text: &str,
    time: NaiveTime,
    now: NaiveDateTime,
    direction: Direction,
) -> Option<NaiveDateTime> {
    let read = |text: &str, form| NaiveDate::parse_from_str(text, form).ok();
    let digits = text.replace(['/', '.'], "");
    let is_padded = digits == text || text.split(['/', '.']).all(|field| field.len() == 2);
    let day = match (text, digits.len()) {
        ("TODAY", _) => Some(now.date()),
        ("YESTERDAY", _) => now.date().pred_opt(),
        ("TOMORROW", _) => now.date().succ_opt(),
        _ if text.find(['-', '/']) == Some(4) => read(&text.replace('/', "-"), "%Y-%m-%d"),
        (_, 6) if is_padded => read(&digits, "%m%d%y"),
        (_, 4) if is_padded => {
            let (month, day) = digits.split_at_checked(2)?;
            let (month, day) = (month.parse().ok()?, day.parse().ok()?);
            let has_passed = (month, day, time) <= (now.month(), now.day(), now.time());
            let year = match direction {
                Direction::Past => now.year() - i32::from(month > now.month()),
                Direction::Future => now.year() + i32::from(has_passed),
            };
            NaiveDate::from_ymd_opt(year, month, day)
        }
        _ => None,
    };
    Some(day?.and_time(time))
}

fn time_of_day(text: &str) -> Option<NaiveTime> {
    let text = match text.trim() {
        "MIDNIGHT" => "00:00",
        "ELEVENSES" => "11:00",
        "NOON" => "12:00",
        "FIKA" => "15:00",
        "TEATIME" => "16:00",
        text => text,
    };
    let forms = ["%T", "%R", "%I:%M:%S %p", "%I:%M %p"];
    forms
        .into_iter()
        .find_map(|form| NaiveTime::parse_from_str(text, form).ok())
}

/// When the clocks go back, a time that occurs twice is the first. When they go forward, a time that
/// is skipped is read with the old offset.
fn in_zone<Zone: TimeZone>(zone: &Zone, time: NaiveDateTime) -> Option<Timestamp> {
    let shown = zone.from_local_datetime(&time).map(|time| time.to_utc());
    let skipped = || {
        let before = zone.offset_from_utc_datetime(&time.checked_sub_days(Days::new(1))?);
        Some(time.checked_sub_offset(before.fix())?.and_utc())
    };
    let first = shown.earliest().min(shown.latest());
    first.or_else(skipped).map(Timestamp::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        read_towards(text, Direction::Past)
    }

    fn read_towards(text: &str, direction: Direction) -> Option<String> {
        let now = DateTime::parse_from_rfc3339("2026-03-10T15:00:00+01:00").unwrap();
        parse(text, &now, direction).map(|time| time.to_string())
    }

    #[test]
    fn the_forms_of_sacct_are_read_in_the_local_zone() {
        let cases: [(&[&str], &str); 7] = [
            (
                &[
                    "now",
                    " NOW ",
                    "3:00 PM",
                    "3:00pm",
                    "15:00",
                    "uts1773151200",
                ],
                "03-10T14:00",
            ),
            (
                &["now-7days", "now - 1 week", "now-168h", "now-604800"],
                "03-03T14:00",
            ),
            (&["now-90minutes", "now-90mins", "now-5400s"], "03-10T12:30"),
            (
                &[
                    "today",
                    "midnight",
                    "2026-03-10",
                    "2026/3/10",
                    "0310",
                    "03.10.26",
                ],
                "03-09T23:00",
            ),
            (
                &["2026-03-09T12:00", "2026-03-09 12:00:00", "03/09-12:00"],
                "03-09T11:00",
            ),
            (
                &[
                    "yesterday noon",
                    "2026-03-09T11:00Z",
                    "2026-03-09 13:00:00+02:00",
                ],
                "03-09T11:00",
            ),
            (&["tomorrow", "031126"], "03-10T23:00"),
        ];
        for (spellings, time) in cases {
            for text in spellings {
                assert_eq!(read(text), Some(format!("2026-{time}:00Z")), "{text}");
            }
        }
        assert_eq!(read("12/01").unwrap(), "2025-11-30T23:00:00Z");
    }

    #[test]
    fn sbatch_looks_ahead() {
        for (text, time) in [
            ("teatime", "2026-03-10T15:00:00Z"),
            ("14:00", "2026-03-11T13:00:00Z"),
            ("midnight", "2026-03-10T23:00:00Z"),
            ("noon tomorrow", "2026-03-11T11:00:00Z"),
            ("12/01", "2026-11-30T23:00:00Z"),
            ("03/10-16:00", "2026-03-10T15:00:00Z"),
            ("03/09", "2027-03-08T23:00:00Z"),
        ] {
            assert_eq!(read_towards(text, Direction::Future).unwrap(), time);
        }
    }

    #[test]
    fn what_is_unclear_is_refused() {
        let unclear = [
            "",
            "2026",
            "26-03-10",
            "01.02.2026",
            "1/2/2026",
            "2026-02-30",
            "25:00",
        ];
        let relative = [
            "now-1month",
            "now7",
            "now-",
            "now-99999999999999999weeks",
            "é-é",
        ];
        for text in unclear.into_iter().chain(relative) {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
