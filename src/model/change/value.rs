//! The settings of any record, by name, so that one comparison and one encoder serve them all.

use std::fmt;

use super::{Name, NameSet};
use crate::model::{AdminLevel, Fairshare, TimeSpan};

/// A setting, under its key in a provisioning file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Field {
    pub key: &'static str,
    pub kind: Kind,
}

/// What a [`Field`] holds, and what is left when it is cleared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Count,
    /// A count that is 0 by default.
    CountOrZero,
    Minutes,
    Seconds,
    /// Seconds that are 0 by default. sacctmgr reads a bare number here as seconds.
    GraceTime,
    Factor,
    /// A factor that is 1 by default.
    FactorOrOne,
    Shares,
    Level,
    Text,
    Account,
    Qos,
    QosList,
    Flags,
    Modes,
    /// A count for each of some resources.
    Tres,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Count(u64),
    Time(TimeSpan),
    Factor(f64),
    Shares(Fairshare),
    Text(String),
    Name(Name),
    Names(NameSet),
}

impl Field {
    pub const ADMIN_LEVEL: Self = Self::new("admin_level", Kind::Level);
    pub const COMMENT: Self = Self::new("comment", Kind::Text);
    pub const DEFAULT_ACCOUNT: Self = Self::new("default_account", Kind::Account);
    pub const DEFAULT_QOS: Self = Self::new("default_qos", Kind::Qos);
    pub const DEFAULT_WCKEY: Self = Self::new("default_wckey", Kind::Text);
    pub const DESCRIPTION: Self = Self::new("description", Kind::Text);
    pub const FLAGS: Self = Self::new("flags", Kind::Flags);
    pub const ORGANIZATION: Self = Self::new("organization", Kind::Text);
    pub const PARENT: Self = Self::new("parent", Kind::Account);
    pub const PREEMPT: Self = Self::new("preempt", Kind::QosList);
    pub const PREEMPT_MODE: Self = Self::new("preempt_mode", Kind::Modes);
    pub const QOS: Self = Self::new("qos", Kind::QosList);

    pub const fn new(key: &'static str, kind: Kind) -> Self {
        Self { key, kind }
    }

    /// What Slurm reports for this field when nobody has set it.
    pub fn default_value(self) -> Option<Value> {
        match self.kind {
            Kind::CountOrZero => Some(Value::Count(0)),
            Kind::GraceTime => Some(Value::Time(TimeSpan::default())),
            Kind::FactorOrOne => Some(Value::Factor(1.0)),
            Kind::Shares => Some(Value::Shares(Fairshare::default())),
            Kind::Level => Some(Value::Name(AdminLevel::None.as_str().into())),
            _ => None,
        }
    }

    /// Whether clearing the field can give more rights or fewer limits, so that an empty value, which
    /// may be an oversight, must not be taken to clear it.
    pub(super) fn rejects_empty(self) -> bool {
        [Self::QOS, Self::PARENT].contains(&self)
    }

    /// The value as the database would hold it, or `None` if that is the same as not set.
    pub(super) fn stored(self, value: Value) -> Option<Value> {
        let value = match value {
            value if value.is_empty() => return None,
            Value::Time(time) if self.kind == Kind::Minutes => {
                Value::Time(TimeSpan::from_mins(time.as_mins()))
            }
            Value::Factor(factor) => Value::Factor((factor * 1e6).round() / 1e6),
            value => value,
        };
        Some(value).filter(|value| Some(value) != self.default_value().as_ref())
    }
}

impl Value {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::Name(name) => name.is_empty(),
            Self::Names(names) => names.is_empty(),
            _ => false,
        }
    }

    /// The names in this value: one, several or none.
    pub fn names(&self) -> Vec<&Name> {
        match self {
            Self::Name(name) => vec![name],
            Self::Names(names) => names.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::Factor(factor) => factor.fmt(f),
            Self::Shares(shares) => shares.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Name(name) => name.fmt(f),
            Self::Names(names) => Vec::from_iter(names.iter().map(|name| &**name))
                .join(",")
                .fmt(f),
        }
    }
}
