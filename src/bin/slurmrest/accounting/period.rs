//! The options `--since` and `--until`.

use chrono::{DateTime, Datelike, Days, Local, Months, NaiveDate, TimeDelta, Utc};
use slurmrest::model::Timestamp;

pub const HELP: &str = "\
Times:
  2026-12-01, 2026-12-01T09:30[:15], 12/01[/26], 09:30, today, yesterday, now, now-7days
  They are in this host's time zone, or that of TZ, unless they end in Z or an offset like +02:00.";

#[derive(Debug, clap::Args)]
pub struct Period {
    /// The start of the period
    #[arg(short = 'S', long, value_name = "TIME", value_parser = Timestamp::parse_past)]
    #[arg(aliases = ["start", "starttime"])]
    pub since: Option<Timestamp>,
    /// The first instant after the period, so a date means the start of that day [default: now]
    #[arg(short = 'E', long, value_name = "TIME", value_parser = Timestamp::parse_past)]
    #[arg(aliases = ["end", "endtime"])]
    pub until: Option<Timestamp>,
}

impl Period {
    /// The start, which by default is the midnight this many days before the period's last day.
    pub fn since_or_days_back(&self, days: u64) -> Timestamp {
        self.since_or(self.last_day().checked_sub_days(Days::new(days)))
    }

    /// The same, where the default is the start of the month this many before the last one.
    pub fn since_or_months_back(&self, months: u32) -> Timestamp {
        let day = self.last_day().checked_sub_months(Months::new(months));
        self.since_or(day.and_then(|day| day.with_day(1)))
    }

    fn last_day(&self) -> NaiveDate {
        let end = DateTime::<Utc>::from(self.until.unwrap_or_else(Timestamp::now));
        let last_second = end - TimeDelta::seconds(1);
        last_second.with_timezone(&Local).date_naive()
    }

    fn since_or(&self, first_day: Option<NaiveDate>) -> Timestamp {
        let midnight = first_day.and_then(|day| Timestamp::parse_past(&day.to_string()).ok());
        self.since.or(midnight).unwrap_or_default()
    }
}

/// Such as `2026-12`, in the local zone.
pub fn month(time: Timestamp) -> String {
    let time = DateTime::<Utc>::from(time).with_timezone(&Local);
    time.format("%Y-%m").to_string()
}
