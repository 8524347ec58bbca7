//! Reads a job script and its `#SBATCH` lines as `sbatch` does.
//!
//! Errors name the line and the option but never quote the line, which may hold a secret.

use super::table::Entry;
use crate::{Error, Result, model::JobSpec, text::shell_quoted};

/// An option on an `#SBATCH` line.
pub(super) struct Directive {
    pub entry: &'static Entry,
    pub value: String,
    pub line_number: usize,
}

/// The script with Unix line ends, starting at its `#!`.
pub(super) fn normalized(script: &str) -> Result<String> {
    let problem = |problem: &str| Err(Error::invalid_input(format!("the job script {problem}")));
    if script.len() > JobSpec::LARGEST_SCRIPT {
        return problem("is over the limit of 4 MiB; keep its data in files of their own");
    }
    let start =
        script.trim_start_matches(|first: char| first == '\u{feff}' || first.is_whitespace());
    match start {
        "" => problem("is empty"),
        _ if start.contains('\0') => problem("holds a NUL character; it must be text"),
        _ if !start.starts_with("#!") => problem("must start with a line such as #!/bin/sh"),
        _ if start.contains('\n') => Ok(start.replace("\r\n", "\n")),
        _ => Ok(start.replace('\r', "\n")),
    }
}

/// The options on the `#SBATCH` lines, for each component that `hetjob` lines separate.
pub(super) fn directives(script: &str) -> Result<Vec<Vec<Directive>>> {
    let is_separator =
        |word: &String| word.eq_ignore_ascii_case("hetjob") || word.eq_ignore_ascii_case("packjob");
    let (mut components, mut current) = (Vec::new(), Vec::new());
    for (number, line) in header(script) {
        if let Some(rest) = line.strip_prefix("#SBATCH").or(line.strip_prefix("#SLURM")) {
            let words = words(rest).map_err(|error| error.context(place(number)))?;
            // sbatch does not read the rest of a separator's line.
            if words.first().is_some_and(is_separator) {
                components.push(options(std::mem::take(&mut current))?);
            } else {
                current.extend(words.into_iter().map(|word| (number, word)));
            }
        }
    }
    components.push(options(current)?);
    Ok(components)
}

/// Puts `set -- ARGUMENTS;` before the first command, on its line so that line numbers stay.
/// Gives `None` unless the script is for a POSIX shell.
pub(super) fn with_arguments(script: &str, arguments: &[String]) -> Option<String> {
    let shebang = script.lines().next()?.split_whitespace();
    let mut programs = shebang.filter_map(|path| path.rsplit('/').next());
    programs.find(|name| ["sh", "bash", "dash", "ksh", "zsh"].contains(name))?;
    let header_lines = script.split_inclusive('\n').take(header(script).count());
    let (header, commands) = script.split_at_checked(header_lines.map(str::len).sum())?;
    if commands.is_empty() {
        return Some(script.to_owned());
    }
    let quoted = Vec::from_iter(arguments.iter().map(|argument| shell_quoted(argument)));
    Some(format!("{header}set -- {}; {commands}", quoted.join(" ")))
}

pub(super) fn place(line_number: usize) -> String {
    format!("line {line_number} of the job script")
}

/// Splits at white space, minding quotes and backslashes, up to a `#` that starts a comment.
pub(super) fn words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => {
                if let Some(escaped) = characters.next() {
                    word.get_or_insert_default().push(escaped);
                }
            }
            (_, Some(open)) if character == open => quote = None,
            ('"' | '\'', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            ('#', None) => break,
            (_, None) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    match quote {
        Some(open) => Err(Error::invalid_input(format!("a {open} is not closed"))),
        None => Ok(words),
    }
}

/// The numbered lines before the first command.
fn header(script: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_no_command = |line: &str| matches!(line.trim_start().chars().next(), None | Some('#'));
    (1..)
        .zip(script.lines())
        .take_while(move |(_, line)| is_no_command(line))
}

/// As for `sbatch`, the lines make one command line, so a value may be on the next line.
fn options(numbered_words: Vec<(usize, String)>) -> Result<Vec<Directive>> {
    let mut rest = numbered_words.into_iter();
    let mut directives = Vec::new();
    while let Some((line_number, word)) = rest.next() {
        if word == "--" && rest.len() == 0 {
            break;
        }
        let found = options_in(&word, || rest.next().map(|(_, word)| word));
        for (entry, value) in found.map_err(|error| error.context(place(line_number)))? {
            directives.push(Directive {
                entry,
                value,
                line_number,
            });
        }
    }
    Ok(directives)
}

/// Reads `--name=value`, `--name value`, `-Nvalue`, `-N value` or several letters, as in `-HN2`.
fn options_in(
    word: &str,
    mut next_word: impl FnMut() -> Option<String>,
) -> Result<Vec<(&'static Entry, String)>> {
    let mut separate_value = |entry: &Entry| {
        if !entry.definition.needs_value() {
            return Ok(String::new());
        }
        let name = entry.definition.name;
        next_word().ok_or_else(|| Error::invalid_input(format!("--{name} needs a value")))
    };
    if let Some(long) = word.strip_prefix("--") {
        if let Some((name, value)) = long.split_once('=') {
            return Ok(vec![(Entry::named(name)?, value.into())]);
        }
        let entry = Entry::named(long)?;
        return Ok(vec![(entry, separate_value(entry)?)]);
    }
    let letters = word.strip_prefix('-').filter(|rest| !rest.is_empty());
    let mut letters = letters.ok_or_else(|| stray(word))?.chars();
    let mut found = Vec::new();
    while let Some(letter) = letters.next() {
        let entry = Entry::lettered(letter)?;
        let value = if entry.definition.value_name.is_some() && !letters.as_str().is_empty() {
            letters.by_ref().collect()
        } else {
            separate_value(entry)?
        };
        found.push((entry, value));
    }
    Ok(found)
}

fn stray(word: &str) -> Error {
    Error::invalid_input(match word {
        ":" => "in a script, a line `#SBATCH hetjob` separates components, and a colon does not",
        _ if word.starts_with(['–', '—', '−']) => {
            "an option starts with a typographic dash; type -- instead"
        }
        _ => {
            "a word is neither an option nor its value; put quotes around a value with spaces, and \
             no spaces around ="
        }
    })
}
