//! The raw rows of the accounting database, which hide nothing that slurmrestd does.

use std::collections::{BTreeMap, BTreeSet};

use crate::{common::truth, support::Site};

/// Each table's name here, its name in MariaDB, and the columns that identify a row.
const TABLES: [(&str, &str, &[&str]); 6] = [
    ("qos", "qos_table", &["name"]),
    ("account", "acct_table", &["name"]),
    ("user", "user_table", &["name"]),
    ("coordinator", "acct_coord_table", &["acct", "user"]),
    ("alpha", "alpha_assoc_table", &["acct", "user", "partition"]),
    ("beta", "beta_assoc_table", &["acct", "user", "partition"]),
];
/// Times, and the places in the tree that follow from `parent_acct`.
const DERIVED: [&str; 6] = [
    "creation_time",
    "mod_time",
    "lft",
    "rgt",
    "lineage",
    "id_parent",
];

/// Live rows, under names such as `qos long` and `alpha physics physicist gpu`.
pub struct Database(BTreeMap<String, BTreeMap<String, String>>);

impl Database {
    pub fn read(site: &Site) -> Self {
        let query = |(_, table, _)| {
            format!("mariadb -B slurm_acct_db -e 'select * from {table} where deleted=0'; echo =")
        };
        let output = site.sh(&TABLES.map(query).join("\n"));
        let mut rows = BTreeMap::new();
        for ((name, _, key), text) in TABLES.iter().zip(output.split("\n=")) {
            for mut row in truth::table(text.trim_start_matches('\n'), '\t') {
                let key: Vec<&str> = key.iter().map(|column| &row.0[*column][..]).collect();
                let key = format!("{name} {}", key.join(" ").trim_end());
                row.0
                    .retain(|column, _| !DERIVED.contains(&column.as_str()));
                rows.insert(key, row.0);
            }
        }
        Self(rows)
    }

    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn value(&self, row: &str, column: &str) -> &str {
        &self.0[row][column]
    }

    /// Catches up with the site, and tells what differed: `+row`, `-row` or `row: column`.
    pub fn changes(&mut self, site: &Site) -> BTreeSet<String> {
        let before = std::mem::replace(self, Self::read(site)).0;
        let gone = before.keys().filter(|row| !self.0.contains_key(*row));
        let mut changes: BTreeSet<String> = gone.map(|row| format!("-{row}")).collect();
        for (row, columns) in &self.0 {
            let Some(old) = before.get(row) else {
                changes.insert(format!("+{row}"));
                continue;
            };
            let changed = columns
                .keys()
                .filter(|&column| columns[column] != old[column]);
            changes.extend(changed.map(|column| format!("{row}: {column}")));
        }
        changes
    }

    #[track_caller]
    pub fn assert_changes(&mut self, site: &Site, expected: &[&str]) {
        let expected: BTreeSet<String> = expected.iter().map(|&change| change.to_owned()).collect();
        assert_eq!(self.changes(site), expected);
    }
}
