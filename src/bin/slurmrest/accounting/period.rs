//! Times as people type them for sacct.

use anyhow::{Context as _, Result};
use chrono::{
    DateTime, Datelike, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta,
    TimeZone, Utc,
};
use slurmrest::model::Timestamp;

pub const HELP: &str = "\
Times:
  2026-12-01, 2026-12-01T09:30[:15], 12/01[/26], 09:30, today, yesterday, now, now-7days
  They are in this host's time zone, or that of TZ, unless they end in Z or an offset like +02:00.";

#[derive(Debug, clap::Args)]
pub struct Period {
    /// The start of the period
    #[arg(short = 'S', long, value_name = "TIME", value_parser = time)]
    #[arg(aliases = ["start", "starttime"])]
    pub since: Option<Timestamp>,
    /// The first instant after the period, so a date means the start of that day [default: now]
    #[arg(short = 'E', long, value_name = "TIME", value_parser = time)]
    #[arg(aliases = ["end", "endtime"])]
    pub until: Option<Timestamp>,
}

impl Period {
    /// The start, which by default is the midnight this many days before the period's last day.
    pub fn since_or_days_back(&self, days: u64) -> Timestamp {
        let end = DateTime::<Utc>::from(self.until.unwrap_or_else(Timestamp::now));
        let last_day = (end - TimeDelta::seconds(1)).with_timezone(&Local);
        let midnight = (last_day.date_naive().checked_sub_days(Days::new(days)))
            .and_then(|day| resolve(&Local, day.into()));
        self.since.or(midnight).unwrap_or_default()
    }
}

/// A cell for an instant, in the zone that times are typed in.
pub fn local(time: Timestamp) -> String {
    let time = DateTime::<Utc>::from(time).with_timezone(&Local);
    time.format("%Y-%m-%d %H:%M:%S").to_string()
}

fn time(text: &str) -> Result<Timestamp> {
    let is_in_calendar = |time: &Timestamp| (1900..=9999).contains(&DateTime::from(*time).year());
    parse(text, &Local::now())
        .filter(is_in_calendar)
        .context("write a time like 2026-12-01, 2026-12-01T09:30, 09:30, yesterday or now-7days")
}

fn parse<Zone: TimeZone>(text: &str, now: &DateTime<Zone>) -> Option<Timestamp> {
    let text = text.trim().to_ascii_uppercase();
    if let Some(shift) = text.strip_prefix("NOW") {
        return Timestamp::from_unix(now.timestamp().checked_add(seconds_in(shift)?)?);
    }
    if let Some(seconds) = text.strip_prefix("UTS").or(text.strip_prefix('@')) {
        return Timestamp::from_unix(seconds.parse().ok()?);
    }
    let with_offset = |form| DateTime::parse_from_str(&text.replacen(' ', "T", 1), form).ok();
    let forms = ["%FT%T%.f%#z", "%FT%R%#z"];
    match forms.into_iter().find_map(with_offset) {
        Some(time) => Some(time.to_utc().into()),
        None => resolve(&now.timezone(), wall_time(&text, now.date_naive())?),
    }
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

/// A day, a time of today, or both.
fn wall_time(text: &str, today: NaiveDate) -> Option<NaiveDateTime> {
    let both = |(at, _)| Some(day(&text[..at], today)?.and_time(clock(&text[at + 1..])?));
    (day(text, today).map(NaiveDateTime::from))
        .or_else(|| Some(today.and_time(clock(text)?)))
        .or_else(|| text.match_indices(['T', ' ', '-']).find_map(both))
}

fn day(text: &str, today: NaiveDate) -> Option<NaiveDate> {
    let read = |text: &str, form| NaiveDate::parse_from_str(text, form).ok();
    let digits = text.replace(['/', '.'], "");
    let is_padded = digits == text || text.split(['/', '.']).all(|field| field.len() == 2);
    match (text, digits.len()) {
        ("TODAY", _) => Some(today),
        ("YESTERDAY", _) => today.pred_opt(),
        ("TOMORROW", _) => today.succ_opt(),
        _ if text.find(['-', '/']) == Some(4) => read(&text.replace('/', "-"), "%Y-%m-%d"),
        (_, 6) if is_padded => read(&digits, "%m%d%y"),
        // As in sacct, a month that is yet to come is last year's.
        (_, 4) if is_padded => {
            let month: u32 = digits.get(..2)?.parse().ok()?;
            let year = today.year() - i32::from(month > today.month());
            read(&format!("{year} {digits}"), "%Y %m%d")
        }
        _ => None,
    }
}

fn clock(text: &str) -> Option<NaiveTime> {
    let text = match text.trim() {
        "MIDNIGHT" => "00:00",
        "NOON" => "12:00",
        text => text,
    };
    let forms = ["%T", "%R", "%I:%M:%S %p", "%I:%M %p"];
    (forms.into_iter()).find_map(|form| NaiveTime::parse_from_str(text, form).ok())
}

/// A time that clocks showed twice is the first. One that they skipped is read as if they had not.
fn resolve<Zone: TimeZone>(zone: &Zone, time: NaiveDateTime) -> Option<Timestamp> {
    let shown = zone.from_local_datetime(&time).map(|it| it.to_utc());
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
        let now = DateTime::parse_from_rfc3339("2026-03-10T15:00:00+01:00").unwrap();
        parse(text, &now).map(|time| time.to_string())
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
