//! The sections that were recorded before the client's requests last changed.
//!
//! `stale.txt` lists them, and the manual's table of tested releases does not claim them.

use std::{collections::BTreeMap, fs, path::PathBuf};

use slurmrest::model::Release;

use crate::recording;

const HEADER: &str =
    "# Sections whose recording is out of date. `cargo xtask conformance --record` writes this.\n";

/// For each stale section, what its recording lacks.
#[derive(Debug, Default)]
pub struct Stale(BTreeMap<(Release, &'static str), String>);

impl Stale {
    pub fn insert(&mut self, release: Release, section: &'static str, why: String) {
        self.0.insert((release, section), why);
    }

    pub fn assert_is_listed(&self) {
        let reasons = Vec::from_iter(self.0.values().map(String::as_str)).join("\n");
        for (path, text) in self.files() {
            assert!(
                fs::read_to_string(&path).unwrap() == text,
                "{} is out of date; run `cargo xtask conformance --record`\n{reasons}",
                path.display()
            );
        }
    }

    pub fn write_list(&self) {
        for (path, text) in self.files() {
            fs::write(path, text).unwrap();
        }
    }

    fn files(&self) -> [(PathBuf, String); 2] {
        let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
        let lines = (self.0.keys()).map(|(release, section)| format!("{release} {section}\n"));
        let list = HEADER.to_owned() + &String::from_iter(lines);
        let page = root.join("docs/compatibility.md");
        let manual = fs::read_to_string(&page).unwrap();
        let manual = String::from_iter(manual.lines().map(|line| self.with_versions(line) + "\n"));
        for release in recording::releases() {
            assert!(
                manual.contains(&format!(" {release}")),
                "the manual has no row for {release}"
            );
        }
        [
            (root.join("tests/conformance/stale.txt"), list),
            (page, manual),
        ]
    }

    /// Fills in the last cell, if the line is a row of the table of tested releases.
    fn with_versions(&self, line: &str) -> String {
        let ["", series, apis, _, ""] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
            return line.into();
        };
        if !apis.starts_with("v0.0.") {
            return line.into();
        }
        let mut releases = recording::releases();
        releases.retain(|release| release.to_string().starts_with(series));
        let versions = Vec::from_iter(releases.into_iter().map(|release| self.claim(release)));
        format!("| {series} | {apis} | {} |", versions.join(", "))
    }

    fn claim(&self, release: Release) -> String {
        let of_release = self.0.keys().filter(|(stale, _)| *stale == release);
        let sections = Vec::from_iter(of_release.map(|&(_, section)| section));
        if sections.is_empty() {
            return release.to_string();
        }
        format!(
            "{release} (but not since a change to: {})",
            sections.join(", ")
        )
    }
}
