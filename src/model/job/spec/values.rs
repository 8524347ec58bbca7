//! The values of `sbatch`'s options, and how they are written.

use std::collections::BTreeSet;

use crate::{
    Error, Result,
    model::{ArrayTasks, Limit, Memory, Signal, TimeSpan, Timestamp},
};

/// What an option's text is read into.
pub(super) trait Value: Sized {
    /// Whether an empty text means something.
    const IS_OPTIONAL: bool = false;

    fn read(text: &str) -> Result<Self>;
}

#[derive(Clone, Copy)]
pub(crate) struct NodeRange {
    pub min: u32,
    pub max: u32,
}

pub(crate) enum When {
    At(Timestamp),
    /// A time on the cluster's clock and in its zone, such as `16:00`, for Slurm to read.
    OnCluster(String),
}

/// Whose jobs may still share the nodes of an exclusive one.
#[derive(Clone, Copy)]
pub(crate) enum Sharing {
    Nobody,
    User,
    Mcs,
}

#[derive(Clone, Copy)]
pub(crate) struct Nice(pub i32);

/// `nomultithread`. The other hints are for `srun`'s binding, and are not honoured.
pub(crate) struct Hint;

pub(crate) struct OpenMode {
    pub appends: bool,
}

/// The items of `--export`.
pub(crate) struct Export(pub Vec<String>);

pub(crate) struct Warning {
    pub signal: Signal,
    pub seconds_ahead: u16,
    pub only_script: bool,
    pub at_reservation_end: bool,
}

/// `sbatch`'s names of single events.
pub(crate) struct MailTypes(pub BTreeSet<&'static str>);

impl Value for bool {
    fn read(text: &str) -> Result<Self> {
        text.is_empty()
            .then_some(true)
            .ok_or_else(|| Error::invalid_input("it takes no value"))
    }
}

impl Value for Option<bool> {
    fn read(text: &str) -> Result<Self> {
        choice(text, &[("yes", true), ("no", false)])
    }
}

/// An empty text is no value, as a workflow's template gives for a setting that it lacks.
impl Value for Option<String> {
    fn read(text: &str) -> Result<Self> {
        if text.contains('\0') {
            return Err(Error::invalid_input("it holds a NUL character"));
        }
        Ok((!text.is_empty()).then(|| text.to_owned()))
    }
}

impl Value for Option<u32> {
    fn read(text: &str) -> Result<Self> {
        count(text, i32::MAX.unsigned_abs()).map(Some)
    }
}

impl Value for Option<u16> {
    fn read(text: &str) -> Result<Self> {
        // The largest two are Slurm's marks for "unset" and "unlimited".
        count(text, (u16::MAX - 2).into()).map(|count| count.try_into().ok())
    }
}

impl Value for Option<Memory> {
    fn read(text: &str) -> Result<Self> {
        let amount: Memory = text.parse()?;
        if amount.mib() > i32::MAX.unsigned_abs().into() {
            return Err(not(text, "an amount that a node can have"));
        }
        Ok(Some(amount))
    }
}

impl Value for Option<Limit<TimeSpan>> {
    fn read(text: &str) -> Result<Self> {
        match text.parse::<Limit<TimeSpan>>()? {
            Limit::At(span) if span.as_mins() == 0 => Ok(Some(Limit::Unlimited)),
            Limit::At(span) if span.as_secs() > i32::MAX.unsigned_abs().into() => {
                Err(not(text, "a time that Slurm can count; write UNLIMITED"))
            }
            limit => Ok(Some(limit)),
        }
    }
}

impl Value for Option<ArrayTasks> {
    fn read(text: &str) -> Result<Self> {
        match text.parse::<ArrayTasks>()? {
            tasks if tasks.is_truncated() => Err(not(text, "a whole list of tasks")),
            tasks => Ok(Some(tasks)),
        }
    }
}

impl Value for Option<NodeRange> {
    fn read(text: &str) -> Result<Self> {
        let (min, max) = text.split_once('-').unwrap_or((text, text));
        match (<Option<u32>>::read(min), <Option<u32>>::read(max)) {
            (Ok(Some(min)), Ok(Some(max))) if min <= max => Ok(Some(NodeRange { min, max })),
            _ => Err(not(text, "a number of nodes like 2, or a range like 2-4")),
        }
    }
}

impl Value for Option<When> {
    fn read(text: &str) -> Result<Self> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || " +-:./".contains(it);
        match (text.parse().ok().or_else(|| from_now(text)), text.trim()) {
            (Some(time), _) => Ok(Some(When::At(time))),
            (None, text) if !text.is_empty() && text.chars().all(is_plain) => {
                Ok(Some(When::OnCluster(text.to_owned())))
            }
            _ => Err(not(text, "a time like now+1hour or 2026-12-01T09:00")),
        }
    }
}

impl Value for Option<Sharing> {
    const IS_OPTIONAL: bool = true;

    fn read(text: &str) -> Result<Self> {
        match text {
            "" | "exclusive" => Ok(Some(Sharing::Nobody)),
            _ => choice(text, &[("user", Sharing::User), ("mcs", Sharing::Mcs)]),
        }
    }
}

impl Value for Option<Nice> {
    const IS_OPTIONAL: bool = true;

    fn read(text: &str) -> Result<Self> {
        let amount = if text.is_empty() {
            Ok(100)
        } else {
            text.trim().parse()
        };
        amount
            .map(|amount| Some(Nice(amount)))
            .map_err(|_| not(text, "a whole number"))
    }
}

impl Value for Option<Hint> {
    fn read(text: &str) -> Result<Self> {
        Ok(choice(text, &[("nomultithread", ())])?.map(|()| Hint))
    }
}

impl Value for Option<OpenMode> {
    fn read(text: &str) -> Result<Self> {
        let modes = [
            ("append", true),
            ("truncate", false),
            ("a", true),
            ("t", false),
        ];
        Ok(choice(text, &modes)?.map(|appends| OpenMode { appends }))
    }
}

/// Its errors do not quote the text, which may hold secrets.
impl Value for Option<Export> {
    fn read(text: &str) -> Result<Self> {
        let mut quote = None;
        let is_separator = |it: char| {
            match quote {
                Some(open) if it == open => quote = None,
                None if it == '"' || it == '\'' => quote = Some(it),
                _ => {}
            }
            it == ',' && quote.is_none()
        };
        let items = text.split(is_separator).filter(|item| !item.is_empty());
        let items: Vec<String> = items.map(Into::into).collect();
        Ok((!items.is_empty()).then_some(Export(items)))
    }
}

impl Value for Option<Warning> {
    fn read(text: &str) -> Result<Self> {
        let (targets, rest) = text.split_once(':').unwrap_or(("", text));
        let (signal, seconds) = rest.split_once('@').unwrap_or((rest, "60"));
        let targets = targets.to_ascii_uppercase();
        match (targets.as_str(), seconds.parse()) {
            ("" | "B" | "R" | "BR" | "RB", Ok(seconds_ahead @ ..=65_533)) => Ok(Some(Warning {
                signal: signal.parse()?,
                seconds_ahead,
                only_script: targets.contains('B'),
                at_reservation_end: targets.contains('R'),
            })),
            _ => Err(not(text, "a signal and seconds like USR1@300 or B:TERM@60")),
        }
    }
}

impl Value for Option<MailTypes> {
    fn read(text: &str) -> Result<Self> {
        const ALL: [&str; 6] = [
            "BEGIN",
            "END",
            "FAIL",
            "REQUEUE",
            "STAGE_OUT",
            "INVALID_DEPEND",
        ];
        const OTHERS: [&str; 5] = [
            "TIME_LIMIT",
            "TIME_LIMIT_90",
            "TIME_LIMIT_80",
            "TIME_LIMIT_50",
            "ARRAY_TASKS",
        ];
        let mut types = BTreeSet::new();
        for name in text.split(',').map(|name| name.trim().to_ascii_uppercase()) {
            match ALL.into_iter().chain(OTHERS).find(|&known| known == name) {
                Some(known) => _ = types.insert(known),
                None if name == "ALL" => types.extend(ALL),
                None if name == "NONE" || name.is_empty() => {}
                None => return Err(not(&name, "an event like BEGIN, END, FAIL or ALL")),
            }
        }
        Ok(Some(MailTypes(types)))
    }
}

/// Reads `now`, `now+90` and `now+2hours`.
fn from_now(text: &str) -> Option<Timestamp> {
    const UNITS: [(&str, i64); 5] = [
        ("seconds", 1),
        ("minutes", 60),
        ("hours", 3600),
        ("days", 86_400),
        ("weeks", 604_800),
    ];
    let text = text.trim().to_ascii_lowercase();
    let offset = match text.strip_prefix("now")? {
        "" => "0",
        offset => offset.strip_prefix('+')?,
    };
    let (count, unit) = offset.split_at(offset.find(char::is_alphabetic).unwrap_or(offset.len()));
    let (_, seconds_each) = UNITS.iter().find(|(name, _)| name.starts_with(unit))?;
    let seconds = i64::from(count.trim().parse::<u32>().ok()?) * seconds_each;
    Timestamp::from_unix(Timestamp::now().unix() + seconds)
}

fn count(text: &str, largest: u32) -> Result<u32> {
    let count = text
        .trim()
        .parse()
        .ok()
        .filter(|count| (1..=largest).contains(count));
    count.ok_or_else(|| not(text, &format!("a whole number from 1 to {largest}")))
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    match choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()))
    {
        Some(&(_, value)) => Ok(Some(value)),
        None => {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            Err(not(
                text,
                &format!(
                    "a value that can be submitted; write {}",
                    names.join(" or ")
                ),
            ))
        }
    }
}

fn not(text: &str, expected: &str) -> Error {
    Error::invalid_input(format!("{:?} is not {expected}", format!("{text:.60}")))
}
