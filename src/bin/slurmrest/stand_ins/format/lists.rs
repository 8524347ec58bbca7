//! Lists with commas, and lists of nodes.

use std::fmt::Display;

use anyhow::{Result, ensure};
use slurmrest::model::Hostlist;

pub fn joined(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

pub fn commas(items: impl IntoIterator<Item: Display>) -> String {
    joined(items, ",")
}

/// The text of a list or an `Option`, or the command's word for an empty one.
pub fn or(items: impl IntoIterator<Item: Display>, none: &str) -> String {
    let text = commas(items);
    if text.is_empty() { none.into() } else { text }
}

/// The items of a list with commas, without the empty ones.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|item| !item.is_empty())
}

/// The names of nodes in order, with ranges.
pub fn sorted_nodes(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut names = Vec::from_iter(names);
    names.sort_by(|one, other| Hostlist::compare(one.as_ref(), other.as_ref()));
    Hostlist::compress(&names)
}

/// Whether a job's or a step's list of nodes has one of `wanted`.
pub fn has_any_node(list: &Option<String>, wanted: &Hostlist) -> bool {
    let nodes = list.as_ref().and_then(|list| list.parse::<Hostlist>().ok());
    nodes.is_some_and(|nodes| nodes.iter().any(|name| wanted.contains(&name)))
}

/// Reads names that will be expanded, so that a mistyped range must not fill the memory.
pub fn hostlist(list: &str, most: u64) -> Result<Hostlist> {
    let names: Hostlist = list.parse()?;
    ensure!(names.count() <= most, "{list:.60} has over {most} names");
    Ok(names)
}
