//! Slurm's `Key=value` settings, read into the model's fields.

use serde_json::Value;

use crate::{
    Error, Result,
    dialect::associations::PARENT_FAIRSHARE,
    model::{
        AdminLevel, ArrayTasks, Enforcement, Fairshare, Hostlist, JobId, JobState, Limit, Memory,
        NodeState, PartitionState, PreemptMode, QosFlag, ReservationFlag, Signal, TimeSpan,
        Timestamp, Tres,
    },
};

/// The settings of one record. Each [`read`](Self::read) takes one out, and
/// [`finish`](Self::finish) tells what was wrong or left over.
#[derive(Debug, Clone, Default)]
pub(in crate::mock) struct Settings {
    given: Vec<(String, String)>,
    known: Vec<&'static str>,
    error: Option<Error>,
    allows_unknown: bool,
}

/// A field that a setting's text changes.
pub(in crate::mock) trait Setting {
    fn set(&mut self, text: &str) -> Result<()>;
}

/// A value that a setting's text gives whole.
pub(in crate::mock) trait Parse: Sized {
    fn parse(text: &str) -> Result<Self>;
}

impl Settings {
    /// Reads `Key=value Key="two words"`. `Key+=a,b` is kept as `Key=+a,+b`, and `-=` likewise.
    pub fn parse(line: &str) -> Result<Self> {
        let mut settings = Self::default();
        let mut rest = line.trim();
        while !rest.is_empty() {
            let (key, value, after) = split_first(rest).ok_or_else(|| {
                Error::invalid_input(format!("expected Key=value or Key=\"a value\" at {rest:?}"))
            })?;
            let name = key.trim_end_matches(['+', '-']);
            let signed = |item| format!("{}{item}", &key[name.len()..]);
            settings.push(name, Vec::from_iter(value.split(',').map(signed)).join(","));
            rest = after.trim_start();
        }
        Ok(settings)
    }

    /// Reads a request's record. Each pair is a setting's names and a dotted path in the record.
    pub fn from_json<'a>(
        record: &Value,
        paths: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut settings = Self::default();
        for (names, path) in paths {
            if let Some(text) = text_of(path.split('.').fold(record, |value, key| &value[key])) {
                settings.push(names.split('|').next().unwrap_or(names), text);
            }
        }
        settings
    }

    pub fn push(&mut self, key: &str, value: impl ToString) {
        self.given.push((key.to_owned(), value.to_string()));
    }

    /// Adds settings, which win over those that are there.
    pub fn extend(&mut self, later: Self) {
        self.given.extend(later.given);
    }

    /// Takes out the first setting, if it has one of these keys.
    pub fn take_first(&mut self, keys: &[&'static str]) -> Option<(&'static str, String)> {
        let (first, _) = self.given.first()?;
        let key = keys.iter().find(|key| key.eq_ignore_ascii_case(first))?;
        Some((key, self.given.remove(0).1))
    }

    /// Takes out settings that Slurm has, and that change nothing in the mock.
    pub fn skip(&mut self, names: &str) {
        let is_named = |key: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(key));
        self.given.retain(|(key, _)| !is_named(key));
    }

    pub fn allow_unknown(&mut self) {
        self.allows_unknown = true;
    }

    /// Changes a field if its setting was given. `names` is the key and its aliases: `Fairshare|Share`.
    pub fn read(&mut self, names: &'static str, field: &mut dyn Setting) {
        self.known.extend(names.split('|').next());
        let is_named = |key: &str| names.split('|').any(|name| name.eq_ignore_ascii_case(key));
        for (key, value) in self.given.extract_if(.., |(key, _)| is_named(key)) {
            if let Err(error) = field.set(&value) {
                self.error.get_or_insert(error.context(key));
            }
        }
    }

    /// The value of a setting, if it was given.
    pub fn take<T: Parse>(&mut self, names: &'static str) -> Option<T> {
        let mut value = Given(None);
        self.read(names, &mut value);
        value.0
    }

    pub fn finish(self) -> Result<()> {
        if let Some(error) = self.error {
            return Err(error);
        }
        match self.given.first() {
            Some((key, _)) if !self.allows_unknown => Err(Error::invalid_input(format!(
                "the mock has no setting {key}; it has {}",
                self.known.join(", ")
            ))),
            _ => Ok(()),
        }
    }
}

/// Reads settings into fields: `read!(settings; "MaxTime" => partition.max_time, ...)`.
macro_rules! read {
    ($settings:expr; $($names:literal => $field:expr),* $(,)?) => {
        $($settings.read($names, &mut $field);)*
    };
}

pub(in crate::mock) use read;

/// A request's value as sacctmgr would be given it, unless it means "leave".
pub(in crate::mock) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) => Some(Vec::from_iter(items.iter().filter_map(text_of)).join(",")),
        _ if value["infinite"] == true => Some("-1".into()),
        _ if value["set"] == true => text_of(&value["number"]),
        _ => {
            let name = value["name"].as_str().filter(|name| !name.is_empty());
            let name = name.map(|name| format!("/{name}")).unwrap_or_default();
            let (kind, count) = (value["type"].as_str()?, &value["count"]);
            Some(format!("{kind}{name}={count}"))
        }
    }
}

/// The first key, its value, and the rest of the line.
fn split_first(line: &str) -> Option<(&str, &str, &str)> {
    let (key, rest) = line.split_once('=')?;
    // Spaces may surround the sign, but `A= B=1` leaves A empty.
    let next_word = rest.split_whitespace().next().unwrap_or_default();
    let is_next_key = next_word.contains('=') && !next_word.starts_with('"');
    let key = key.trim_end();
    let rest = if is_next_key { rest } else { rest.trim_start() };
    let (value, rest) = match rest.chars().next() {
        Some(quote @ ('"' | '\'')) => rest[1..].split_once(quote)?,
        _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
    };
    (!key.is_empty() && !key.contains(char::is_whitespace)).then_some((key, value, rest))
}

struct Given<T>(Option<T>);

impl<T: Parse> Setting for Given<T> {
    fn set(&mut self, text: &str) -> Result<()> {
        T::parse(text).map(|value| self.0 = Some(value))
    }
}

impl<T: Parse> Setting for T {
    fn set(&mut self, text: &str) -> Result<()> {
        T::parse(text).map(|value| *self = value)
    }
}

/// As in sacctmgr, the resources that are not named stay, and a count of -1 takes one out.
impl Setting for Tres {
    fn set(&mut self, text: &str) -> Result<()> {
        for entry in text.split(',').filter(|entry| !entry.is_empty()) {
            if let Some(name) = entry.strip_suffix("=-1") {
                self.remove(name);
            } else {
                let (name, count) = Self::parse_entry(entry)?;
                self.insert(&name, count);
            }
        }
        Ok(())
    }
}

impl<T: Parse> Parse for Option<T> {
    fn parse(text: &str) -> Result<Self> {
        let is_set = !["", "-1"].contains(&text);
        is_set.then(|| T::parse(text)).transpose()
    }
}

impl<T: Parse> Parse for Limit<T> {
    fn parse(text: &str) -> Result<Self> {
        let limit = text.parse::<Limit<String>>().unwrap_or_default().value();
        limit
            .map(|text| T::parse(&text))
            .transpose()
            .map(Self::from)
    }
}

impl<T: Parse> Parse for Vec<T> {
    fn parse(text: &str) -> Result<Self> {
        let items = text.split(',').filter(|item| !item.is_empty());
        items.map(T::parse).collect()
    }
}

impl Parse for bool {
    fn parse(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "yes" | "true" | "1" | "up" => Ok(true),
            "no" | "false" | "0" | "down" => Ok(false),
            _ => Err(not_a(text, "YES or NO")),
        }
    }
}

impl Parse for Fairshare {
    fn parse(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("parent") || text.parse() == Ok(PARENT_FAIRSHARE) {
            Ok(Self::Parent)
        } else {
            Ok(Option::parse(text)?.map(Self::Shares).unwrap_or_default())
        }
    }
}

/// `now`, `now-2:00:00`, `now+30-00:00:00`, seconds since 1970, or RFC 3339.
impl Parse for Timestamp {
    fn parse(text: &str) -> Result<Self> {
        let seconds = |span| TimeSpan::parse(span).map(|span| span.as_secs().cast_signed());
        let now = Self::now().unix();
        let unix = match text.split_at_checked(4) {
            Some(("now+", span)) => now + seconds(span)?,
            Some(("now-", span)) => now - seconds(span)?,
            _ if text == "now" => now,
            _ => match text.trim_start_matches("uts").parse() {
                Ok(unix) => unix,
                Err(_) => return text.parse(),
            },
        };
        Self::from_unix(unix).ok_or_else(|| not_a(text, "a time in range"))
    }
}

macro_rules! parse {
    ($($($type:ty),+ => |$text:ident| $value:expr;)*) => {$($(
        impl Parse for $type {
            fn parse($text: &str) -> Result<Self> {
                $value
            }
        }
    )+)*};
}

parse! {
    String => |text| Ok(text.to_owned());
    i32, u8, u16, u32, u64, f64 => |text| text.parse().map_err(|_| not_a(text, "a number in range"));
    ArrayTasks, Enforcement, Hostlist, JobId, Memory, Signal, TimeSpan => |text| text.parse();
    AdminLevel, JobState, NodeState, PartitionState, PreemptMode, QosFlag, ReservationFlag => |text| match text.into() {
        Self::Other(_) => Err(not_a(text, "one of Slurm's words for this setting")),
        known => Ok(known),
    };
}

fn not_a(text: &str, expected: &str) -> Error {
    Error::invalid_input(format!("{text:?} is not {expected}"))
}
