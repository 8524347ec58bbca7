//! Tables that fit the terminal and split no word.

use std::fmt::{self, Display, Write};

use slurmrest::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The space after each column.
const GAP: usize = 2;
/// A cell up to this wide always counts towards its column's width.
const ORDINARY_CELL: usize = 40;
/// A word up to this wide is never shortened, so that times, states and most names stay whole.
const ORDINARY_WORD: usize = 16;
/// No column is widened beyond this for the sake of one word.
const LONGEST_WORD: usize = 32;

/// Rows under a header, fitted to the terminal if there is one.
pub struct Table {
    header: Option<Vec<String>>,
    rows: Vec<Vec<String>>,
    terminal_width: Option<usize>,
}

impl Table {
    pub fn new(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
    ) -> Self {
        let terminal = terminal_size::terminal_size_of(std::io::stdout());
        Self {
            header: Some(cells(header.into_iter().map(|title| title.to_string()))),
            rows: rows.into_iter().map(cells).collect(),
            terminal_width: terminal.map(|(width, _)| width.0.into()),
        }
    }

    /// The properties of one thing, a line for each. A long value, such as a path, stays whole.
    pub fn properties<'a>(properties: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let row = |(name, value): (&str, String)| cells([name.to_owned(), value]);
        Self {
            header: None,
            rows: properties.into_iter().map(row).collect(),
            terminal_width: None,
        }
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        self.header.iter().chain(&self.rows)
    }

    fn column(&self, index: usize) -> impl Iterator<Item = &String> {
        self.lines().filter_map(move |row| row.get(index))
    }

    /// The width of each column that is shown. Those that the terminal has no room for are left out.
    fn widths(&self) -> Vec<usize> {
        let count = self.lines().map(Vec::len).max().unwrap_or(0);
        let cell_widths = |index| self.column(index).map(|cell| cell.width());
        let wanted = (0..count).map(|index| usual_width(cell_widths(index), ORDINARY_CELL));
        let mut wanted = Vec::from_iter(wanted);
        let Some(room) = self.terminal_width else {
            return wanted;
        };

        // Here a long cell cannot run on, so it needs some room to wrap in.
        for (index, width) in wanted.iter_mut().enumerate() {
            let longest = cell_widths(index).max().unwrap_or(0);
            *width = longest.min(ORDINARY_CELL).max(*width);
        }

        let mut widths = Vec::new();
        let mut spare = room + GAP;
        for (index, &width) in wanted.iter().enumerate() {
            let needed = self.narrowest(index, width);
            if needed + GAP > spare && index > 0 {
                break;
            }
            spare = spare.saturating_sub(needed + GAP);
            widths.push(needed);
        }
        // The narrowest column that still wraps grows first.
        for _ in 0..spare {
            let wrapping = (0..widths.len()).filter(|&index| widths[index] < wanted[index]);
            if let Some(index) = wrapping.min_by_key(|&index| widths[index]) {
                widths[index] += 1;
            }
        }
        widths
    }

    /// How narrow a column can be. The first has an id, or a name that is indented by its place in
    /// a tree, and is not wrapped.
    fn narrowest(&self, index: usize, wanted: usize) -> usize {
        if index == 0 {
            return wanted.min(LONGEST_WORD);
        }
        let longest = |cell: &String| words(cell).map(|it| it.trim_end().width()).max();
        let longest_words = self.column(index).filter_map(longest);
        let readable = wanted.min(ORDINARY_WORD);
        usual_width(longest_words, ORDINARY_WORD).clamp(readable, LONGEST_WORD)
    }

    fn write_row(&self, text: &mut String, row: &[String], widths: &[usize]) {
        let fit = |(cell, &width): (&String, &usize)| match self.terminal_width {
            Some(_) => wrapped(cell, width),
            None => vec![cell.clone()],
        };
        let cells = Vec::from_iter(row.iter().zip(widths).map(fit));
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let start = text.len();
            for (cell, width) in cells.iter().zip(widths) {
                let part = cell.get(line).map_or("", String::as_str);
                text.push_str(part);
                text.push_str(&" ".repeat(width.saturating_sub(part.width()) + GAP));
            }
            text.truncate(start + text[start..].trim_end().len());
            text.push('\n');
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (widths, mut text) = (self.widths(), String::new());
        if let Some(header) = &self.header {
            self.write_row(&mut text, header, &widths);
            if self.terminal_width.is_some() {
                text = format!("\x1b[1m{}\x1b[0m\n", text.trim_end());
            }
        }
        for row in &self.rows {
            self.write_row(&mut text, row, &widths);
        }
        let titles = self.header.as_deref().unwrap_or_default();
        if let Some(left_out @ [_, ..]) = titles.get(widths.len()..) {
            let note = format!(
                "(No room for {}; widen the terminal, or pipe the output)",
                left_out.join(", ")
            );
            let room = self.terminal_width.unwrap_or(usize::MAX);
            write!(text, "{}", wrapped(&note, room).join("\n"))?;
        }
        f.write_str(text.trim_end_matches('\n'))
    }
}

fn cells(row: impl IntoIterator<Item = String>) -> Vec<String> {
    let row = row.into_iter();
    row.map(|cell| printable(&cell).into_owned()).collect()
}

/// The greatest width, leaving out those that are both rare and more than `ordinary`.
fn usual_width(widths: impl Iterator<Item = usize>, ordinary: usize) -> usize {
    let mut widths = Vec::from_iter(widths);
    widths.sort_unstable();
    let nine_in_ten = widths.get(widths.len().saturating_sub(1) * 9 / 10);
    let bound = nine_in_ten.map_or(ordinary, |&width| ordinary.max(width + width / 4));
    widths.into_iter().rfind(|&it| it <= bound).unwrap_or(0)
}

/// A line can end after a space or a comma.
fn words(cell: &str) -> impl Iterator<Item = &str> {
    cell.split_inclusive([' ', ','])
}

fn wrapped(cell: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in words(cell) {
        let last = lines.len() - 1;
        if lines[last].trim().is_empty() || lines[last].width() + word.trim_end().width() <= width {
            lines[last].push_str(word);
        } else {
            lines.push(word.to_owned());
        }
    }
    let lines = lines.iter().map(|line| shortened(line.trim_end(), width));
    lines.collect()
}

/// Ends a word that is too long for its column with an ellipsis.
fn shortened(line: &str, width: usize) -> String {
    if line.width() <= width {
        return line.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(rows: &[[&str; 4]], terminal_width: Option<usize>) -> String {
        let rows = rows.iter().map(|row| row.map(String::from));
        let table = Table {
            terminal_width,
            ..Table::new(["A", "B", "C", "D"], rows)
        };
        let text = table.to_string();
        text.replace("\x1b[1m", "").replace("\x1b[0m", "")
    }

    #[test]
    fn a_narrow_terminal_wraps_between_words_and_loses_the_last_columns() {
        let row = [
            "      a-deep-sub-account",
            "replacing memory,network cards",
            "1-00:00:00",
            "COMPLETED",
        ];
        let expected = [
            "A                         B                     C",
            "      a-deep-sub-account  replacing memory,     1-00:00:00",
            "                          network cards",
            "(No room for D; widen the terminal, or pipe the output)",
        ];
        assert_eq!(shown(&[row], Some(58)), expected.join("\n"));
    }

    #[test]
    fn one_long_row_does_not_widen_the_others() {
        let long = "x".repeat(1_000);
        let mut rows = vec![["a", "b", "c", "d"]; 30];
        rows.push(["a", &long, "c", "d"]);
        let piped = shown(&rows, None);
        assert_eq!(piped.lines().nth(1), Some("a  b  c  d"));
        assert!(piped.contains(&long));
        let on_terminal = shown(&rows, Some(80));
        assert!(on_terminal.lines().all(|line| line.width() <= 80));
        assert!(on_terminal.ends_with("xxxxxxxx…  c  d"), "{on_terminal}");
    }
}
