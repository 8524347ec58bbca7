//! The values of settings, as sacctmgr reads them.

use super::yaml::{Node, Shape};
use crate::model::{
    AdminLevel, Edits, Fairshare, Field, Kind, Limit, Name, PreemptMode, QosFlag, Setting,
    TimeSpan, Value,
};

/// What to write in place of sacctmgr's `+=` and `-=`.
pub(super) const RELATIVE: &str = "a file holds the state to reach, so it has no += or -=; give \
                                   the whole value, or adjust a QOS list as in `qos: [+long, -debug]`";

/// The edits that one key and its value stand for.
pub(super) fn edits_of(setting: Setting, node: &Node) -> Result<Edits, String> {
    let mut edits = Edits::default();
    let field = setting.field;
    let is_list = matches!(field.kind, Kind::QosList | Kind::Flags | Kind::Modes);
    let cure = match field.kind {
        Kind::Text => "give a text",
        Kind::Account => "name an account",
        _ => "write -1 to clear it",
    };
    let text = match &node.shape {
        Shape::Null => return Err(format!("it has no value; {cure}, or leave it out")),
        Shape::List(items) if is_list => {
            let words = items.iter().map(|item| match &item.shape {
                Shape::Text(word) => Ok(word.as_str()),
                _ => Err("every item must be a name"),
            });
            let words = words.collect::<Result<Vec<_>, _>>()?;
            edits.put(setting, Some(names(field, &words.join(","))?));
            return Ok(edits);
        }
        Shape::List(_) | Shape::Map(_) => return Err("it takes a single value".into()),
        Shape::Text(text) => text,
    };
    let wanted = match field.kind {
        Kind::Text => Some(Value::Text(text.trim_end_matches('\n').into())),
        kind if clears(kind, text.trim()) => None,
        _ if is_relative(text) => return Err(RELATIVE.into()),
        _ if is_list => Some(names(field, text)?),
        kind if kind != Kind::Qos && text.trim().is_empty() => {
            return Err(format!("it is empty; {cure}, or leave it out"));
        }
        Kind::Tres => {
            let text = match &setting.resource {
                Some(resource) => &format!("{resource}={text}"),
                None => text,
            };
            edits.put_tres(field, text.parse().map_err(|error| format!("{error}"))?);
            return Ok(edits);
        }
        kind => Some(value(kind, text.trim())?),
    };
    edits.put(setting, wanted);
    Ok(edits)
}

fn is_relative(text: &str) -> bool {
    text.contains("+=") || text.contains("-=")
}

fn clears(kind: Kind, text: &str) -> bool {
    match kind {
        Kind::Text | Kind::Account => false,
        Kind::Qos | Kind::QosList => text == "-1",
        _ => text.parse() == Ok(Limit::<u8>::Unlimited),
    }
}

fn value(kind: Kind, text: &str) -> Result<Value, String> {
    let whole = || format!("{text:?} is not a whole number, or -1 to clear it");
    match kind {
        Kind::Count | Kind::CountOrZero => text.parse().map(Value::Count).map_err(|_| whole()),
        Kind::Shares if text.eq_ignore_ascii_case("parent") => Ok(Value::Shares(Fairshare::Parent)),
        Kind::Shares => {
            let shares = text.parse().map_err(|_| whole())?;
            Ok(Value::Shares(Fairshare::Shares(shares)))
        }
        Kind::Minutes | Kind::Seconds | Kind::GraceTime => match text.parse() {
            Ok(seconds) if kind == Kind::GraceTime => Ok(Value::Time(TimeSpan::from_secs(seconds))),
            _ => text
                .parse()
                .map(Value::Time)
                .map_err(|error| error.to_string()),
        },
        Kind::Factor | Kind::FactorOrOne => (text.parse().map(Value::Factor))
            .map_err(|_| format!("{text:?} is not a number such as 0.5, or -1 to clear it")),
        Kind::Level if text.eq_ignore_ascii_case("SuperUser") => value(kind, "Administrator"),
        Kind::Level => Ok(Value::Name(AdminLevel::from(text).as_str().into())),
        _ => Ok(Value::Name(text.into())),
    }
}

fn names(field: Field, list: &str) -> Result<Value, String> {
    let words = list
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty());
    let is_default = |word: &str| ["cluster", "off"].contains(&&*word.to_lowercase());
    if field.kind == Kind::Modes && words.clone().count() > 1 && words.clone().any(is_default) {
        return Err(
            "`cluster` and `off` stand for the cluster's mode, so they take no other".into(),
        );
    }
    let name = |word: &str| match field.kind {
        Kind::Flags => Some(QosFlag::from(word).as_str().into()),
        Kind::Modes if is_default(word) => None,
        Kind::Modes if word.eq_ignore_ascii_case("on") => {
            Some(PreemptMode::Suspend.as_str().into())
        }
        Kind::Modes => Some(PreemptMode::from(word).as_str().into()),
        _ => Some(Name::from(word)),
    };
    Ok(Value::Names(words.filter_map(name).collect()))
}
