//! The formats of squeue and sinfo: `-o '%.8i %j'` and `-O JobID:.8,Name`.

use std::io::{self, Write};

use slurmrest::model::Release;

use super::{Cell, Field, cut, leading_digits, leading_number, pad};

/// The width of a field that `-O` names without one.
const DEFAULT_WIDTH: usize = 20;

/// A line's fields, with the text around them.
pub struct Template<V: 'static> {
    items: Vec<Item<V>>,
    /// The letters or names that are no field. Slurm complains of each, and goes on.
    pub unknown: Vec<String>,
}

struct Item<V: 'static> {
    field: Option<&'static Field<V>>,
    /// 0 is as wide as the value.
    width: usize,
    is_right_aligned: bool,
    suffix: String,
}

impl<V> Item<V> {
    fn text(text: String) -> Self {
        Self {
            field: None,
            width: 0,
            is_right_aligned: false,
            suffix: text,
        }
    }

    /// Prepares the cells that are not simply cut.
    fn fit(&self, cell: Cell) -> Cell {
        let is_cut = |length: usize| (1..length).contains(&self.width);
        match cell {
            Cell::Null if is_cut("(null)".len()) && !self.is_right_aligned => Cell::default(),
            Cell::Starred(text) if is_cut(text.len() + 1) => {
                Cell::Starred(String::from_utf8_lossy(cut(&text, self.width - 1)).into_owned())
            }
            cell => cell,
        }
    }
}

impl<V> Template<V> {
    /// Reads the value of `-o`.
    pub fn from_letters(format: &str, fields: &'static [Field<V>], release: Release) -> Self {
        let with_letter = |letter: char| {
            let mut fields = fields.iter();
            fields.find(|field| field.letter == Some(letter) && field.exists_in(release))
        };
        let mut parts = format.split('%');
        let prefix = parts.next().unwrap_or_default();
        let mut items = vec![Item::text(prefix.to_owned())];
        let mut unknown = Vec::new();
        for part in parts.filter(|part| !part.is_empty()) {
            let (width, rest) = leading_digits(part.strip_prefix('.').unwrap_or(part));
            let mut rest = rest.chars();
            let letter = rest.next();
            items.push(match letter.and_then(with_letter) {
                Some(field) => Item {
                    field: Some(field),
                    width,
                    is_right_aligned: part.starts_with('.'),
                    suffix: rest.collect(),
                },
                None => {
                    unknown.push(letter.into_iter().collect());
                    Item::text(format!("%{part}"))
                }
            });
        }
        Self { items, unknown }
    }

    /// Reads the value of `-O`.
    pub fn from_names(format: &str, fields: &'static [Field<V>], release: Release) -> Self {
        let (mut items, mut unknown) = (Vec::new(), Vec::new());
        for part in super::items(format) {
            let mut item = Item::text(String::new());
            item.width = DEFAULT_WIDTH;
            let mut name = part;
            if let Some((before, layout)) = part.split_once(':') {
                name = before;
                item.is_right_aligned = layout.starts_with('.');
                let (width, suffix) = leading_number(layout.strip_prefix('.').unwrap_or(layout));
                // A negative width is that of the value and a space.
                item.width = usize::try_from(width).unwrap_or(0);
                item.suffix = format!("{}{suffix}", if width < 0 { " " } else { "" });
            }
            let mut fields = fields.iter();
            item.field = fields.find(|field| field.is_named(name) && field.exists_in(release));
            if item.field.is_none() {
                unknown.push(name.to_owned());
            }
            items.push(item);
        }
        Self { items, unknown }
    }

    /// The fields that it prints, in order.
    pub fn fields(&self) -> impl Iterator<Item = &'static Field<V>> + '_ {
        self.items.iter().filter_map(|item| item.field)
    }

    /// Changes the width of the field with this name.
    pub fn set_width(&mut self, name: &str, width: usize) {
        for item in &mut self.items {
            if item.field.is_some_and(|field| field.is_named(name)) {
                item.width = width;
            }
        }
    }

    pub fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_row(out, |field| {
            if field.is_heading_whole {
                Cell::Whole(field.heading.to_owned())
            } else {
                field.heading.into()
            }
        })
    }

    pub fn write_row(
        &self,
        out: &mut dyn Write,
        mut value: impl FnMut(&'static Field<V>) -> Cell,
    ) -> io::Result<()> {
        let mut line = Vec::new();
        for item in &self.items {
            if let Some(field) = item.field {
                let cell = item.fit(value(field).shown());
                let keeps_all =
                    item.width == 0 || item.is_right_aligned && matches!(cell, Cell::Whole(_));
                let text = cell.into_text();
                let text = cut(&text, if keeps_all { usize::MAX } else { item.width });
                pad(&mut line, text, item.width, item.is_right_aligned);
            }
            line.extend(item.suffix.as_bytes());
        }
        line.push(b'\n');
        out.write_all(&line)
    }
}
