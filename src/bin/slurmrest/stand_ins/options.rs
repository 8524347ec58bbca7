//! Reads a command line as getopt_long does, from a table of options.

use std::{ffi::OsString, fmt::Write, iter};

use anyhow::{Error, Result, anyhow, bail};
use slurmrest::redact;

use super::report;

/// A row of a command's table.
///
/// Its syntax is written as in a manual page: `-h, --noheader`, `-u, --user, --users=NAMES`, or
/// `-j, --jobs[=IDS]` for a value that counts only if it is attached. The first long name, or else
/// the letter, is the name that [`CommandLine`] knows it by.
#[derive(Debug)]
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

    fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        let names = self.syntax.split(['=', '[']).next().unwrap_or_default();
        names.split(", ")
    }

    fn long_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        (self.spellings()).filter_map(|spelling| spelling.strip_prefix("--"))
    }

    fn name(&self) -> &'static str {
        let first = self.long_names().chain(self.spellings()).next();
        first.unwrap_or_default().trim_start_matches('-')
    }

    fn takes_value(&self) -> bool {
        self.syntax.contains('=')
    }

    fn needs_value(&self) -> bool {
        self.takes_value() && !self.syntax.contains("[=")
    }
}

impl CommandLine {
    pub fn parse(table: &'static [Opt], words: Vec<OsString>) -> Result<Self> {
        let words: Result<Vec<String>> = words.into_iter().map(checked).collect();
        let mut words = words?.into_iter();
        let mut line = Self {
            table,
            options: Vec::new(),
            operands: Vec::new(),
        };
        while let Some(word) = words.next() {
            if word == "--" {
                line.operands.extend(&mut words);
            } else if let Some(long) = word.strip_prefix("--") {
                line.read_long(long, &mut words)?;
            } else if let Some(letters) = word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                line.read_letters(letters, &mut words)?;
            } else {
                line.operands.push(word);
            }
        }
        Ok(line)
    }

    pub fn has(&self, name: &str) -> bool {
        self.given(name).next().is_some()
    }

    /// The value that the option was last given.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The value of each time that the option was given.
    pub fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.given(name).flatten()
    }

    fn given<'a>(&'a self, name: &str) -> impl Iterator<Item = Option<&'a str>> {
        debug_assert!(rows(self.table).any(|row| row.name() == name), "{name}");
        let given = self.options.iter().filter(move |(given, _)| *given == name);
        given.map(|(_, value)| value.as_deref())
    }

    fn read_long(&mut self, word: &str, rest: &mut impl Iterator<Item = String>) -> Result<()> {
        let (prefix, attached) = match word.split_once('=') {
            Some((prefix, value)) => (prefix, Some(value.to_owned())),
            None => (word, None),
        };
        let (row, name) = self.long_option(prefix)?;
        let value = match attached {
            Some(_) if !row.takes_value() => {
                return Err(misuse(format!(
                    "option '--{name}' doesn't allow an argument"
                )));
            }
            None if row.needs_value() => {
                let missing = || misuse(format!("option '--{name}' requires an argument"));
                Some(rest.next().ok_or_else(missing)?)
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
                let names: Vec<_> = (found.iter().map(|(_, name)| format!("'--{name}'"))).collect();
                Err(misuse(format!(
                    "option '--{prefix}' is ambiguous; possibilities: {}",
                    names.join(" ")
                )))
            }
        }
    }

    fn read_letters(&mut self, word: &str, rest: &mut impl Iterator<Item = String>) -> Result<()> {
        let mut letters = word.chars();
        while let Some(letter) = letters.next() {
            let spelling = format!("-{letter}");
            let row = rows(self.table).find(|row| row.spellings().any(|own| own == spelling));
            let row = row.ok_or_else(|| misuse(format!("invalid option -- '{letter}'")))?;
            if row.takes_value() && !letters.as_str().is_empty() {
                return self.push(row, &spelling, Some(letters.collect()));
            }
            let missing = || misuse(format!("option requires an argument -- '{letter}'"));
            let value = row.needs_value().then(|| rest.next().ok_or_else(missing));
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

pub fn help(table: &'static [Opt]) -> String {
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

/// Refuses a token, which a message might quote or a URL carry.
fn checked(word: OsString) -> Result<String> {
    let word = (word.into_string()).map_err(|_| anyhow!("an argument is not UTF-8"))?;
    if redact(&word) != word {
        bail!("an argument holds a Slurm token; give it in SLURM_JWT instead");
    }
    Ok(word)
}

fn misuse(problem: String) -> Error {
    let name = report::command();
    report::verbatim(format!(
        "{name}: {problem}\nTry \"{name} --help\" for more information"
    ))
}
