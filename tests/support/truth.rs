//! The output of Slurm's own commands, as rows.

use std::collections::BTreeMap;
use std::ops::Index;

/// One record. `row["State"]` panics if there is no such column.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Row(pub BTreeMap<String, String>);

/// Reads `scontrol --oneliner show ...`. A value runs to the next key, so it may hold spaces.
pub fn key_values(text: &str) -> Vec<Row> {
    text.lines()
        .filter(|line| starts_field(line))
        .map(key_value_line)
        .collect()
}

/// Reads a table with a header line: `|` for `--parsable2` output, a tab for admissions.
pub fn table(text: &str, separator: char) -> Vec<Row> {
    let cells = |line: &str| line.split(separator).map(str::to_owned).collect::<Vec<_>>();
    let mut lines = text.lines();
    let header = lines.next().map(cells).unwrap_or_default();
    lines
        .map(|line| Row(header.iter().cloned().zip(cells(line)).collect()))
        .collect()
}

impl Row {
    /// The value, unless the column is missing, empty or one of Slurm's words for nothing.
    pub fn get(&self, column: &str) -> Option<&str> {
        let value = self.0.get(column)?.as_str();
        (!["", "(null)", "N/A", "None", "NONE", "Unknown"].contains(&value)).then_some(value)
    }

    /// The items of a comma-separated value.
    pub fn list(&self, column: &str) -> Vec<&str> {
        self.get(column)
            .map_or_else(Vec::new, |value| value.split(',').collect())
    }
}

impl Index<&str> for Row {
    type Output = str;

    #[track_caller]
    fn index(&self, column: &str) -> &str {
        match self.0.get(column) {
            Some(value) => value,
            None => panic!("no column {column} in {self:?}"),
        }
    }
}

fn key_value_line(line: &str) -> Row {
    let mut fields: Vec<String> = Vec::new();
    for word in line.split(' ') {
        match fields.last_mut() {
            Some(field) if !starts_field(word) => field.extend([" ", word]),
            _ => fields.push(word.to_owned()),
        }
    }
    let pairs = fields
        .iter()
        .filter_map(|field| field.trim_end().split_once('='));
    Row(pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect())
}

fn starts_field(text: &str) -> bool {
    text.split_once('=').is_some_and(|(key, _)| {
        key.starts_with(|c: char| c.is_ascii_uppercase())
            && key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_:/".contains(c))
    })
}
