//! Tables that fit the terminal and split no word.

use std::fmt::{self, Display, Write};

use slurmrest::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::screen::{BOLD, PLAIN, Screen};

/// The space after each column.
const GAP: usize = 2;
/// A cell up to this wide always counts towards its column's width.
const ORDINARY_CELL: usize = 40;
/// A word up to this wide is never shortened, so that times, states and most names stay whole.
const ORDINARY_WORD: usize = 16;
/// No column is widened beyond this for the sake of one word.
const LONGEST_WORD: usize = 32;
/// No column is shortened below this to make room for others.
const SHORTEST_COLUMN: usize = 8;

/// What may happen to a column on a terminal that is too narrow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// It is left out, the last such column first.
    Optional,
    /// Its words are shortened, once no optional column is left.
    Shortened,
    /// It only wraps between words. If that is not enough, lines are longer than the terminal.
    Whole,
}

/// Rows under a header, fitted to the terminal if there is one.
pub struct Table {
    titles: Vec<String>,
    has_header: bool,
    rows: Vec<Vec<String>>,
    fits: Vec<Fit>,
    terminal_width: Option<usize>,
}

/// A table that is made a column at a time, so that each title stands beside what it shows.
pub struct Columns<'a, T> {
    items: &'a [T],
    table: Table,
}

impl<'a, T> Columns<'a, T> {
    pub fn column<C: Display>(mut self, title: &str, cell: impl Fn(&'a T) -> C) -> Self {
        self.table.titles.push(title.to_owned());
        for (row, item) in self.table.rows.iter_mut().zip(self.items) {
            row.push(printable(&cell(item).to_string()).into_owned());
        }
        self
    }

    pub fn finish(self) -> Table {
        self.table
    }
}

impl Table {
    /// Begins a table with a row for each item.
    pub fn of<T>(items: &[T]) -> Columns<'_, T> {
        let table = Self::new([""; 0], items.iter().map(|_| []));
        Columns { items, table }
    }

    pub fn new(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
    ) -> Self {
        Self {
            titles: cells(header.into_iter().map(|title| title.to_string())),
            has_header: true,
            rows: rows.into_iter().map(cells).collect(),
            fits: Vec::new(),
            terminal_width: Screen::of_stdout().map(|screen| screen.width),
        }
    }

    /// The properties of one thing, a line for each. A long value, such as a path, stays whole.
    pub fn properties<'a>(properties: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let row = |(name, value): (&str, String)| cells([name.to_owned(), value]);
        Self {
            titles: Vec::new(),
            has_header: false,
            rows: properties.into_iter().map(row).collect(),
            fits: Vec::new(),
            terminal_width: None,
        }
    }

    /// Says how each column is fitted. Without this, all but the first are optional.
    pub fn fitted(mut self, fits: impl IntoIterator<Item = Fit>) -> Self {
        self.fits = fits.into_iter().collect();
        self
    }

    pub fn without_header(mut self) -> Self {
        self.has_header = false;
        self
    }

    fn fit(&self, index: usize) -> Fit {
        match self.fits.get(index) {
            Some(&fit) => fit,
            None if index == 0 => Fit::Shortened,
            None => Fit::Optional,
        }
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        let header = self.has_header.then_some(&self.titles);
        header.into_iter().chain(&self.rows)
    }

    fn column(&self, index: usize) -> impl Iterator<Item = &String> {
        self.lines().filter_map(move |row| row.get(index))
    }

    /// The index and width of each column that is shown.
    fn layout(&self) -> Vec<(usize, usize)> {
        let count = self.lines().map(Vec::len).max().unwrap_or(0);
        let cell_widths = |index| self.column(index).map(|cell| cell.width());
        let wanted = (0..count).map(|index| usual_width(cell_widths(index), ORDINARY_CELL));
        let mut wanted = Vec::from_iter(wanted);
        let Some(room) = self.terminal_width else {
            return wanted.into_iter().enumerate().collect();
        };

        // Here a long cell cannot run on, so it needs some room to wrap in.
        for (index, width) in wanted.iter_mut().enumerate() {
            let longest = cell_widths(index).max().unwrap_or(0);
            *width = longest.min(ORDINARY_CELL).max(*width);
        }

        let narrowest = (0..count).map(|index| (index, self.narrowest(index, wanted[index])));
        let mut layout = Vec::from_iter(narrowest);
        while total_width(&layout) > room {
            if !self.make_room(&mut layout) {
                // The terminal will break the lines, so wrapping them too would only confuse.
                let whole = |(index, width): (usize, usize)| (index, wanted[index].max(width));
                return layout.into_iter().map(whole).collect();
            }
        }
        // The narrowest column that still wraps grows first.
        for _ in total_width(&layout)..room {
            let wrapping = (layout.iter_mut()).filter(|(index, width)| *width < wanted[*index]);
            if let Some((_, width)) = wrapping.min_by_key(|(_, width)| *width) {
                *width += 1;
            }
        }
        layout
    }

    /// Leaves out a column, or else narrows one by a character. Tells whether it could.
    fn make_room(&self, layout: &mut Vec<(usize, usize)>) -> bool {
        let is_optional = |&(index, _): &(usize, usize)| self.fit(index) == Fit::Optional;
        if let Some(last) = layout.iter().rposition(is_optional) {
            layout.remove(last);
            return true;
        }
        let least = |index| match self.fit(index) {
            Fit::Whole => self.longest_words(index).max().unwrap_or(0),
            _ => SHORTEST_COLUMN,
        };
        let may_shrink = (layout.iter_mut()).filter(|(index, width)| *width > least(*index));
        let widest = may_shrink.map(|(_, width)| width).max();
        widest.map(|width| *width -= 1).is_some()
    }

    /// The width of each cell's longest word.
    fn longest_words(&self, index: usize) -> impl Iterator<Item = usize> {
        let longest = |cell: &String| words(cell).map(|word| word.trim_end().width()).max();
        self.column(index).filter_map(longest)
    }

    /// How narrow a column can be and still read well. The first has an id, or a name that is indented by
    /// its place in a tree, and is wrapped only if it is very long.
    fn narrowest(&self, index: usize, wanted: usize) -> usize {
        let longest_words = self.longest_words(index);
        let readable = wanted.min(ORDINARY_WORD);
        match self.fit(index) {
            Fit::Whole => longest_words.fold(readable, usize::max),
            _ if index == 0 => wanted.min(LONGEST_WORD),
            Fit::Shortened => longest_words.fold(readable, usize::max).min(LONGEST_WORD),
            Fit::Optional => {
                usual_width(longest_words, ORDINARY_WORD).clamp(readable, LONGEST_WORD)
            }
        }
    }

    fn write_row(&self, text: &mut String, row: &[String], layout: &[(usize, usize)]) {
        let lines_of = |&(index, width): &(usize, usize)| match self.terminal_width {
            Some(_) => Some(wrapped(row.get(index)?, width)),
            None => Some(vec![row.get(index)?.clone()]),
        };
        let cells = Vec::from_iter(layout.iter().map_while(lines_of));
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let start = text.len();
            for (cell, (_, width)) in cells.iter().zip(layout) {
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
        let (layout, mut text) = (self.layout(), String::new());
        if self.has_header {
            self.write_row(&mut text, &self.titles, &layout);
            if self.terminal_width.is_some() {
                text = format!("{BOLD}{}{PLAIN}\n", text.trim_end());
            }
        }
        for row in &self.rows {
            self.write_row(&mut text, row, &layout);
        }
        let is_shown = |index| layout.iter().any(|&(shown, _)| shown == index);
        let left_out = (self.titles.iter().enumerate()).filter(|&(index, _)| !is_shown(index));
        let left_out = Vec::from_iter(left_out.map(|(_, title)| title.as_str()));
        if !left_out.is_empty() && !text.is_empty() {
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

fn total_width(layout: &[(usize, usize)]) -> usize {
    let with_gaps: usize = layout.iter().map(|(_, width)| width + GAP).sum();
    with_gaps.saturating_sub(GAP)
}

/// The greatest width, leaving out those that are both rare and more than `ordinary`.
fn usual_width(widths: impl Iterator<Item = usize>, ordinary: usize) -> usize {
    let mut widths = Vec::from_iter(widths);
    widths.sort_unstable();
    let nine_in_ten = widths.get(widths.len().saturating_sub(1) * 9 / 10);
    let bound = nine_in_ten.map_or(ordinary, |&width| ordinary.max(width + width / 4));
    widths
        .into_iter()
        .rfind(|&width| width <= bound)
        .unwrap_or(0)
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
        fitted(rows, terminal_width, &[])
    }

    fn fitted(rows: &[[&str; 4]], terminal_width: Option<usize>, fits: &[Fit]) -> String {
        let rows = rows.iter().map(|row| row.map(String::from));
        let table = Table {
            terminal_width,
            ..Table::new(["A", "B", "C", "D"], rows)
        };
        let text = table.fitted(fits.to_vec()).to_string();
        text.replace(BOLD, "").replace(PLAIN, "")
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
    fn optional_columns_go_first_and_whole_ones_never() {
        let fits = [Fit::Whole, Fit::Shortened, Fit::Optional, Fit::Whole];
        let rows = [["42", "a_rather_long_name", "batch", "(AssocGrpCpuLimit)"]];
        let row = |width| {
            fitted(&rows, Some(width), &fits)
                .lines()
                .nth(1)
                .map(String::from)
        };
        assert_eq!(row(49).unwrap(), rows[0].join("  "));
        assert_eq!(
            row(48).unwrap(),
            "42  a_rather_long_name  (AssocGrpCpuLimit)"
        );
        assert_eq!(row(35).unwrap(), "42  a_rather_l…  (AssocGrpCpuLimit)");
        assert_eq!(row(20), row(48));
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
