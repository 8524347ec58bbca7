//! The tables of sacct, sshare and sacctmgr: `--format=JobID,State%20`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use slurmrest::model::Release;

use super::{Cell, Field, cut, leading_number, pad};
use crate::output;

/// How the values of a line are set apart.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Style {
    /// Padded to their widths, under a line of dashes.
    #[default]
    Aligned,
    /// Each followed by this delimiter: `--parsable`.
    Terminated(String),
    /// With this delimiter between them: `--parsable2`.
    Separated(String),
}

pub struct Column<V: 'static> {
    pub field: &'static Field<V>,
    pub heading: &'static str,
    /// A negative one aligns to the left.
    pub width: i32,
}

impl<V> Column<V> {
    /// Reads `Name` or `Name%width`. A shortened name means the first field that it fits.
    pub fn parse(text: &str, fields: &'static [Field<V>], release: Release) -> Option<Self> {
        let (name, width) = text.split_once('%').unwrap_or((text, ""));
        let mut fields = fields.iter();
        let field = fields.find(|field| field.is_shortened_to(name) && field.exists_in(release))?;
        Some(Self {
            field,
            heading: field.heading,
            width: match leading_number(width).0 {
                0 => field.width,
                width => width,
            },
        })
    }

    fn size(&self) -> usize {
        self.width.unsigned_abs() as usize
    }

    fn fit(&self, cell: Cell) -> Vec<u8> {
        let size = self.size();
        match cell {
            Cell::Text(text) if text.len() > size => match size {
                0 => Vec::new(),
                _ => [cut(&text, size - 1), b"+"].concat(),
            },
            Cell::Time(text) if text.len() > size => vec![b'#'; size],
            Cell::Float(number) if format!("{number:.6}").len() > size => {
                with_exponent(number, size).into()
            }
            cell => cell.into_text().into(),
        }
    }
}

/// `number` as C's `%e` writes it, with as many decimals as fit into `size`, or six if not even none do.
fn with_exponent(number: f64, size: usize) -> String {
    let decimals = size.checked_sub("1.e+00".len()).unwrap_or(6);
    let text = format!("{number:.decimals$e}");
    match text.split_once('e') {
        Some((digits, exponent)) => format!("{digits}e{:+03}", leading_number(exponent).0),
        None => text,
    }
}

pub struct Columns<V: 'static> {
    pub columns: Vec<Column<V>>,
    pub style: Style,
}

impl<V> Columns<V> {
    /// Reads columns with commas between them. The error is the first that names no field.
    pub fn parse<'a>(
        list: &'a str,
        fields: &'static [Field<V>],
        release: Release,
        style: Style,
    ) -> Result<Self, &'a str> {
        let names = list.split(',').map(str::trim_start);
        let columns = names
            .filter(|name| !name.is_empty())
            .map(|name| Column::parse(name, fields, release).ok_or(name))
            .collect::<Result<_, _>>()?;
        Ok(Self { columns, style })
    }

    /// The fields that it prints, in order.
    pub fn fields(&self) -> impl Iterator<Item = &'static Field<V>> + '_ {
        self.columns.iter().map(|column| column.field)
    }

    pub fn print<Row>(
        &self,
        has_header: bool,
        mut rows: impl Iterator<Item = Row>,
        value: impl Fn(&Field<V>, &Row) -> Cell,
    ) -> Result<()> {
        output::write(|out| {
            if has_header {
                self.write_header(out)?;
            }
            rows.try_for_each(|row| {
                self.write_line(out, |column| match self.style {
                    Style::Aligned => column.fit(value(column.field, &row).shown()),
                    _ => value(column.field, &row).shown().into_text().into(),
                })
            })
        })
    }

    fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.style != Style::Aligned {
            return self.write_line(out, |column| column.heading.into());
        }
        self.write_line(out, |column| cut(column.heading, column.size()).into())?;
        self.write_line(out, |column| vec![b'-'; column.size()])
    }

    fn write_line(
        &self,
        out: &mut dyn Write,
        mut text_of: impl FnMut(&Column<V>) -> Vec<u8>,
    ) -> io::Result<()> {
        let mut line = Vec::new();
        for (position, column) in (1..).zip(&self.columns) {
            let (width, delimiter) = match &self.style {
                Style::Aligned => (column.size(), " "),
                Style::Separated(_) if position == self.columns.len() => (0, ""),
                Style::Terminated(delimiter) | Style::Separated(delimiter) => (0, &**delimiter),
            };
            pad(&mut line, &text_of(column), width, column.width > 0);
            line.extend(delimiter.as_bytes());
        }
        line.push(b'\n');
        out.write_all(&line)
    }
}

/// The answer to `--helpformat`: four names on each line.
pub fn print_names<'a>(names: impl Iterator<Item = &'a str>, width: usize) -> Result<ExitCode> {
    let padded = Vec::from_iter(names.map(|name| format!("{name:width$}")));
    (padded.chunks(4)).try_for_each(|line| output::line(line.join(" ")))?;
    Ok(ExitCode::SUCCESS)
}
