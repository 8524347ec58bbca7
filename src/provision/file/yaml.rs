//! A YAML document with the line of every node, and every scalar as it was typed: `no` and `007`
//! are names here.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Budget, Options, Spanned};

use crate::provision::problems::Line;

/// Room for about 100,000 associations.
pub(super) const LARGEST_FILE: usize = 16 << 20;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub line: Line,
    pub shape: Shape,
}

#[derive(Debug, Clone)]
pub(super) enum Shape {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Pair>),
}

#[derive(Debug, Clone)]
pub(super) struct Pair {
    pub key: String,
    pub line: Line,
    pub value: Node,
}

pub(super) fn parse(text: &str) -> Result<Node, (Line, String)> {
    let text = text.trim_start_matches('\u{feff}');
    // The size of the file is the limit, except that aliases may not multiply it.
    let mut budget = Budget::default();
    budget.max_events = LARGEST_FILE / 2;
    budget.max_nodes = LARGEST_FILE / 4;
    budget.max_aliases = LARGEST_FILE / 16;
    budget.max_merge_keys = LARGEST_FILE / 16;
    budget.max_recorded_anchor_events = 50_000;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.with_snippet = false;
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(raw) => Ok(node(raw, text)),
        Err(error) => {
            let line = error.location().map_or(1, |at| at.line());
            let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            Err((line, format!("this is not valid YAML: {cause}")))
        }
    }
}

enum Raw {
    Null,
    Text(String),
    /// What YAML takes for a number or a boolean. Its spelling is in the source.
    NumberOrBool,
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

fn node(raw: Spanned<Raw>, source: &str) -> Node {
    let shape = match raw.value {
        Raw::Null => Shape::Null,
        Raw::Text(text) => Shape::Text(text),
        Raw::NumberOrBool => {
            let span = raw.defined.span();
            let range = span.byte_offset().zip(span.byte_len());
            let typed = range.and_then(|(at, len)| source.get(at as usize..(at + len) as usize));
            typed.map_or(Shape::Null, |text| Shape::Text(text.to_owned()))
        }
        Raw::List(items) => Shape::List(items.into_iter().map(|item| node(item, source)).collect()),
        Raw::Map(pairs) => {
            let pair = |(key, value): (Spanned<String>, _)| Pair {
                line: key.referenced.line(),
                key: key.value,
                value: node(value, source),
            };
            Shape::Map(pairs.into_iter().map(pair).collect())
        }
    };
    Node {
        line: raw.referenced.line(),
        shape,
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

macro_rules! number_or_bool {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: de::Error>(self, _: $type) -> Result<Raw, E> {
            Ok(Raw::NumberOrBool)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyNode {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, a list or a mapping")
    }

    number_or_bool!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
    number_or_bool!(visit_i128: i128, visit_u128: u128);

    fn visit_unit<E: de::Error>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Raw, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Raw, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Raw::Map)
    }
}
