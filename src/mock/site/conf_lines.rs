//! The lines of a file in the syntax of slurm.conf: comments, continued lines and `Include`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Error, Result, text};

const LARGEST_FILE: u64 = 64 << 20;

/// A line without its comment, with the lines that continue it.
pub(super) struct Line {
    /// Where it begins, from 1.
    pub number: usize,
    pub text: String,
}

pub(super) fn read(path: &Path) -> Result<Vec<Line>> {
    // Comments may be in any encoding.
    let bytes = text::read_bytes(path, "site file", LARGEST_FILE)?;
    let (whole, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut lines = Vec::<Line>::new();
    let mut is_continued = false;
    for (number, raw) in (1..).zip(whole.lines().flat_map(|line| line.split('\r'))) {
        let (text, continues) = content(raw);
        match lines.last_mut().filter(|_| is_continued) {
            Some(line) => line.text += &text,
            None => lines.push(Line { number, text }),
        }
        is_continued = continues;
    }
    lines.retain(|line| !line.text.trim().is_empty());
    Ok(lines)
}

/// Writes a value so that [`read`] and `Settings::parse` give it back, on one line.
pub(super) fn quoted(value: &str) -> String {
    let plain = value.replace(char::is_control, " ");
    let escaped = plain.replace('\\', "\\\\").replace('#', "\\#");
    if escaped.contains('"') {
        format!("'{}'", escaped.replace('\'', "’"))
    } else if escaped.is_empty()
        || escaped.contains(char::is_whitespace)
        || escaped.starts_with('\'')
    {
        format!("\"{escaped}\"")
    } else {
        escaped
    }
}

impl Line {
    /// The files that it names, if it is an `Include`. A name may have one `*`.
    pub fn included(&self, folder: &Path, cluster: &str) -> Option<Result<Vec<PathBuf>>> {
        let (word, name) = self.text.trim().split_once(char::is_whitespace)?;
        let path = folder.join(name.trim().trim_matches('"').replace("%c", cluster));
        word.eq_ignore_ascii_case("Include").then(|| matching(path))
    }
}

fn matching(pattern: PathBuf) -> Result<Vec<PathBuf>> {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let (Some((start, end)), Some(folder)) = (name.split_once('*'), pattern.parent()) else {
        return Ok(vec![pattern]);
    };
    let entries = fs::read_dir(folder.join(".")).map_err(|error| {
        Error::invalid_input(format!("cannot list {}", folder.display())).with_source(error)
    })?;
    let mut paths = Vec::from_iter(entries.flatten().filter_map(|entry| {
        let name = entry.file_name();
        let is_match = name.to_str()?.strip_prefix(start)?.ends_with(end);
        is_match.then(|| entry.path())
    }));
    paths.sort();
    Ok(paths)
}

/// What precedes any comment, and whether a backslash continues it on the next line.
fn content(line: &str) -> (String, bool) {
    let (mut text, mut characters) = (String::new(), line.chars());
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let is_last = rest.trim().is_empty()
            || rest.starts_with([' ', '\t']) && rest.trim_start().starts_with('#');
        match character {
            '#' => break,
            '\\' if is_last => return (text, true),
            '\\' => text.extend(characters.next()),
            _ => text.push(character),
        }
    }
    (text, false)
}
