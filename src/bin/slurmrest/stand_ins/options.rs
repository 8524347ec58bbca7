//! Reads a command line as getopt_long does, from a table of options.

use std::{ffi::OsString, fmt::Write, iter};

use anyhow::{Error, Result, anyhow, bail};
use slurmrest::{model::SbatchOption, redact};

use super::{
    format::{Scale, Style, items, joined},
    report,
};

type Words = std::vec::IntoIter<OsString>;

/// A row of a command's table.
///
/// Its syntax is written as in a manual page: `-h, --noheader`, `-u, --user, --users=NAMES`, or
/// `-j, --jobs[=IDS]` for a value that counts only if it is attached. The first long name, or else
/// the letter, is the name that [`CommandLine`] knows it by.
#[derive(Debug, Clone)]
pub struct Opt {
    syntax: &'static str,
    /// What it does, or why we lack it.
    help: &'static str,
    is_served: bool,
}

/// Every command has these. A row of its own table comes first, as for a `-h` that means help.
const COMMON: &[Opt] = &[
    Opt::new("--help", "Print this help"),
    Opt::new("--usage", "Print this help"),
    Opt::new("-V, --version", "Print the server's release"),
];

/// The options and operands that a command was given.
#[derive(Debug)]
pub struct CommandLine {
    table: &'static [Opt],
    /// In the order given. A flag has no value.
    pub options: Vec<(&'static str, Option<String>)>,
    /// The words that are not options, wherever they stood.
    pub operands: Vec<String>,
}

impl Opt {
    pub const fn new(syntax: &'static str, help: &'static str) -> Self {
        Self {
            syntax,
            help,
            is_served: true,
        }
    }

    /// An option of the real command that is refused. It still makes a prefix ambiguous.
    pub const fn lacking(syntax: &'static str, reason: &'static str) -> Self {
        Self {
            syntax,
            help: reason,
            is_served: false,
        }
    }

    /// The row for an option in the library's table of `sbatch`.
    pub fn of_sbatch(option: &SbatchOption) -> Self {
        let short = option.short.map(|letter| format!("-{letter}"));
        let long = iter::once(option.name).chain(option.alias);
        let long = long.map(|name| format!("--{name}"));
        let names = joined(short.into_iter().chain(long), ", ");
        let value = match option.value_name {
            Some(name) if option.is_value_optional => format!("[={name}]"),
            Some(name) => format!("={name}"),
            None => String::new(),
        };
        Self::new((names + &value).leak(), option.help)
    }

    fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        let names = self.syntax.split(['=', '[']).next().unwrap_or_default();
        names.split(", ")
    }

    fn long_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        (self.spellings()).filter_map(|spelling| spelling.strip_prefix("--"))
    }

    pub fn name(&self) -> &'static str {
        let first = self.long_names().chain(self.spellings()).next();
        first.unwrap_or_default().trim_start_matches('-')
    }

    fn takes_value(&self) -> bool {
        self.syntax.contains('=')
    }

    fn needs_value(&self) -> bool {
        let before_value = self.syntax.split_once('=');
        before_value.is_some_and(|(names, _)| !names.ends_with('['))
    }
}

impl CommandLine {
    /// Options and operands may come in any order.
    pub fn parse(table: &'static [Opt], words: Vec<OsString>) -> Result<Self> {
        let mut texts = words.iter().map(|word| word.to_string_lossy());
        if texts.any(|text| redact(&text) != text) {
            bail!("an argument holds a Slurm token; give it in SLURM_JWT instead");
        }
        let (mut line, mut words) = (Self::new(table), words.into_iter());
        while let Some(operand) = line.read_options(&mut words)? {
            if operand == "--" {
                break;
            }
            line.operands.push(text(operand)?);
        }
        for operand in words {
            line.operands.push(text(operand)?);
        }
        Ok(line)
    }

    /// Stops at the first operand, a script or a program, and also returns all from there on.
    pub fn parse_up_to_program(
        table: &'static [Opt],
        words: Vec<OsString>,
    ) -> Result<(Self, Vec<OsString>)> {
        let (mut line, mut words) = (Self::new(table), words.into_iter());
        let program = line.read_options(&mut words)?.filter(|word| word != "--");
        Ok((line, program.into_iter().chain(words).collect()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.given(name).next().is_some()
    }

    /// The value that the option was last given.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The option's value, or else that of a variable.
    pub fn value_or(&self, name: &str, variable: Option<String>) -> Option<String> {
        self.value(name).map(str::to_owned).or(variable)
    }

    /// The value of each time that the option was given.
    pub fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.given(name).flatten()
    }

    /// The items of an option that takes a list with commas, and may be repeated.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        self.values(name).flat_map(items)
    }

    /// Which of some options that overrule each other was given last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        let mut given = self.options.iter().map(|(name, _)| *name);
        given.rfind(|name| names.contains(name))
    }

    /// Whether the option for all users, or the user `-1`, comes after any that names some.
    pub fn wants_all_users(&self, all: &str, some: &str) -> bool {
        (self.last_of(&[all, some]))
            .is_some_and(|last| last == all || self.value(some) == Some("-1"))
    }

    /// What `--parsable` or `--parsable2` asks for.
    pub fn style(&self, delimiter: Option<&str>) -> Style {
        let delimiter = delimiter.unwrap_or("|").to_owned();
        match self.last_of(&["parsable", "parsable2"]) {
            Some("parsable") => Style::Terminated(delimiter),
            Some(_) => Style::Separated(delimiter),
            None => Style::Aligned,
        }
    }

    /// What `--noconvert` asks for.
    pub fn scale(&self) -> Scale {
        match self.has("noconvert") {
            true => Scale::Unchanged,
            false => Scale::Exact,
        }
    }

    fn given<'a>(&'a self, name: &str) -> impl Iterator<Item = Option<&'a str>> {
        debug_assert!(rows(self.table).any(|row| row.name() == name), "{name}");
        let given = self.options.iter().filter(move |(given, _)| *given == name);
        given.map(|(_, value)| value.as_deref())
    }

    fn new(table: &'static [Opt]) -> Self {
        Self {
            table,
            options: Vec::new(),
            operands: Vec::new(),
        }
    }

    /// Returns the first word that is not an option, which may be `--`.
    fn read_options(&mut self, words: &mut Words) -> Result<Option<OsString>> {
        while let Some(word) = words.next() {
            if word == "-" || word == "--" || !word.as_encoded_bytes().starts_with(b"-") {
                return Ok(Some(word));
            }
            let word = text(word)?;
            match word.strip_prefix("--") {
                Some(long) => self.read_long(long, words)?,
                None => self.read_letters(&word[1..], words)?,
            }
        }
        Ok(None)
    }

    fn read_long(&mut self, word: &str, rest: &mut Words) -> Result<()> {
        let (prefix, attached) = match word.split_once('=') {
            Some((prefix, value)) => (prefix, Some(value.to_owned())),
            None => (word, None),
        };
        let (row, name) = self.long_option(prefix)?;
        let wrong = |problem| misuse(format!("option '--{name}' {problem}"));
        let value = match attached {
            Some(_) if !row.takes_value() => return Err(wrong("doesn't allow an argument")),
            None if row.needs_value() => {
                let missing = || wrong("requires an argument");
                Some(text(rest.next().ok_or_else(missing)?)?)
            }
            attached => attached,
        };
        self.push(row, &format!("--{name}"), value)
    }

    /// The option with this name, or else the only one that starts with it.
    fn long_option(&self, prefix: &str) -> Result<(&'static Opt, &'static str)> {
        let mut found: Vec<_> = rows(self.table)
            .flat_map(|row| iter::repeat(row).zip(row.long_names()))
            .filter(|(_, name)| name.starts_with(prefix))
            .collect();
        if let Some(&exact) = found.iter().find(|(_, name)| *name == prefix) {
            return Ok(exact);
        }
        found.dedup_by_key(|(row, _)| row.name());
        match found[..] {
            [only] => Ok(only),
            [] => Err(misuse(format!("unrecognized option '--{prefix}'"))),
            _ => {
                let names = joined(found.iter().map(|(_, name)| format!("'--{name}'")), " ");
                let problem = format!("option '--{prefix}' is ambiguous; possibilities: {names}");
                Err(misuse(problem))
            }
        }
    }

    fn read_letters(&mut self, word: &str, rest: &mut Words) -> Result<()> {
        let mut letters = word.chars();
        while let Some(letter) = letters.next() {
            let spelling = format!("-{letter}");
            let row = rows(self.table).find(|row| row.spellings().any(|own| own == spelling));
            let row = row.ok_or_else(|| misuse(format!("invalid option -- '{letter}'")))?;
            if row.takes_value() && !letters.as_str().is_empty() {
                return self.push(row, &spelling, Some(letters.collect()));
            }
            let missing = || misuse(format!("option requires an argument -- '{letter}'"));
            let value = (row.needs_value()).then(|| text(rest.next().ok_or_else(missing)?));
            self.push(row, &spelling, value.transpose()?)?;
        }
        Ok(())
    }

    fn push(&mut self, row: &Opt, spelling: &str, value: Option<String>) -> Result<()> {
        if !row.is_served {
            bail!("this stand-in lacks {spelling}: {}", row.help);
        }
        self.options.push((row.name(), value));
        Ok(())
    }
}

pub fn help(line: &CommandLine) -> String {
    let table = line.table;
    let name = report::command();
    let mut text = format!(
        "Usage: {name} [OPTIONS]\nslurmrest's stand-in for Slurm's {name}, over slurmrestd.\n"
    );
    let is_replaced = |common: &Opt| table.iter().any(|row| row.name() == common.name());
    let common = COMMON.iter().filter(|row| !is_replaced(row));
    for row in table.iter().chain(common).filter(|row| row.is_served) {
        let _ = write!(text, "\n  {:<34} {}", row.syntax, row.help);
    }
    text
}

fn rows(table: &'static [Opt]) -> impl Iterator<Item = &'static Opt> {
    table.iter().chain(COMMON)
}

fn text(word: OsString) -> Result<String> {
    (word.into_string()).map_err(|_| anyhow!("an argument is not UTF-8"))
}

fn misuse(problem: String) -> Error {
    let name = report::command();
    report::verbatim(format!(
        "{name}: {problem}\nTry \"{name} --help\" for more information"
    ))
}
