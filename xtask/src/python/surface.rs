//! Reads `python/surface.txt`, the list of what Python gets.

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;

use super::api::{Form, Item, Role};

type Members = Vec<(String, Form)>;

/// Each type, with only what the list says about it, and its members.
pub fn parse(list: &str) -> Result<Vec<(Item, Members)>> {
    let list = list.replace("\n ", " ");
    let mut module = "";
    let mut entries = Vec::<(Item, Members)>::new();
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        let (head, members) = line.split_once(':').unwrap_or((line, ""));
        let (role, names) = head.split_once(' ').unwrap_or((head, ""));
        if line.starts_with('[') {
            module = line.trim_matches(['[', ']']);
        }
        for name in names.split_whitespace() {
            let unknown = |_| anyhow!("{role:?} is not one of the roles at the top of the list");
            let item = Item {
                module: module.into(),
                name: name.into(),
                role: Role::from_str(role, false).map_err(unknown)?,
                ..Item::default()
            };
            let is_new = entries.iter().all(|entry| entry.0.path() != item.path());
            ensure!(is_new, "{} is listed twice", item.path());
            entries.push((item, members.split_whitespace().map(member).collect()));
        }
    }
    Ok(entries)
}

fn member(word: &str) -> (String, Form) {
    let name = word.trim_matches(['.', '+', '=']);
    let form = match word.strip_prefix(name) {
        None => Form::Attribute,
        Some("=") => Form::Keyword,
        Some("+=") => Form::RepeatedKeyword,
        Some(_) => Form::Call,
    };
    (name.into(), form)
}
