//! A row of a command's table of fields, and the value that it gives.

use std::borrow::Cow;

use slurmrest::model::Release;

use crate::stand_ins::{keywords::stands_for, report};

/// Something that a command can print. `V` is how the command gets its value, usually a function.
pub struct Field<V> {
    /// Its name in `-O` or `--format`.
    pub name: &'static str,
    pub heading: &'static str,
    pub value: V,
    pub aliases: &'static [&'static str],
    /// Its letter in `-o`.
    pub letter: Option<char>,
    /// Its default width among [`Columns`](super::Columns). A negative one aligns to the left.
    pub width: i32,
    shortest: usize,
    since: Release,
    pub(super) is_heading_whole: bool,
}

impl<V> Field<V> {
    pub const fn new(name: &'static str, heading: &'static str, value: V) -> Self {
        Self {
            name,
            heading,
            value,
            aliases: &[],
            letter: None,
            width: 10,
            shortest: 1,
            since: Release::new(0, 0),
            is_heading_whole: false,
        }
    }

    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub const fn letter(mut self, letter: char) -> Self {
        self.letter = Some(letter);
        self
    }

    pub const fn width(mut self, width: i32) -> Self {
        self.width = width;
        self
    }

    /// The fewest letters that its name may be shortened to.
    pub const fn shortest(mut self, letters: usize) -> Self {
        self.shortest = letters;
        self
    }

    /// The first release whose command has it.
    pub const fn since(mut self, major: u16, minor: u16) -> Self {
        self.since = Release::new(major, minor);
        self
    }

    /// Its heading is a [`Cell::Whole`] in a [`Template`](super::Template).
    pub const fn whole_heading(mut self) -> Self {
        self.is_heading_whole = true;
        self
    }

    pub fn exists_in(&self, release: Release) -> bool {
        release >= self.since
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
    }

    pub(super) fn is_shortened_to(&self, start: &str) -> bool {
        let fits = |name| stands_for(start, name, self.shortest);
        self.is_named(start) || self.names().any(fits)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

/// A value. The kinds differ in what happens when it is wider than its column.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// Is cut. Among columns it then ends in `+`.
    Text(String),
    /// Is cut in a template, but not among columns.
    Number(String),
    /// Is cut only in a template that aligns it to the left.
    Whole(String),
    /// Is cut in a template, and becomes `###` among columns.
    Time(String),
    /// Has six decimals, and gets an exponent among columns.
    Float(f64),
    /// Ends in `*`, even if a template cuts it.
    Starred(String),
    /// Is `(null)`, or nothing in a template that would cut that at its right.
    Null,
}

impl Cell {
    /// With control characters escaped, if the output is a terminal.
    pub(super) fn shown(mut self) -> Self {
        if let Self::Text(text) | Self::Whole(text) | Self::Starred(text) = &mut self
            && let Cow::Owned(escaped) = report::shown(text)
        {
            *text = escaped;
        }
        self
    }

    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) | Self::Number(text) | Self::Whole(text) | Self::Time(text) => text,
            Self::Float(number) => format!("{number:.6}"),
            Self::Starred(text) => text + "*",
            Self::Null => "(null)".to_owned(),
        }
    }
}

impl Default for Cell {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

/// Nothing is an empty cell.
impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

macro_rules! cells_from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Cell {
            fn from(number: $integer) -> Self {
                Self::Number(number.to_string())
            }
        }
    )*};
}

cells_from_integers!(u8, u16, u32, u64, usize, i32, i64);

/// The letters of the fields that a release has, the small ones first, as `%all` lists them.
pub fn letters<V>(fields: &[Field<V>], release: Release) -> Vec<char> {
    let fields = fields.iter().filter(|field| field.exists_in(release));
    let mut letters = Vec::from_iter(fields.filter_map(|field| field.letter));
    letters.sort_by_key(|letter| (letter.is_ascii_uppercase(), *letter));
    letters
}
