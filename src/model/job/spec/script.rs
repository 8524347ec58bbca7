//! Reads a job script and its `#SBATCH` lines as `sbatch` does.
//!
//! Errors name the line and the option but never quote the line, which may hold a secret.

use super::{JobSpec, SbatchOption, options::Setting};
use crate::{Error, Result};

/// The script with Unix line ends, starting at its `#!`.
pub(super) fn normalized(script: &str) -> Result<String> {
    let problem = |problem: &str| Err(Error::invalid_input(format!("the job script {problem}")));
    if script.len() > JobSpec::LARGEST_SCRIPT {
        return problem("is over the limit of 4 MiB; keep its data in files of their own");
    }
    let start = script.trim_start_matches(|it: char| it == '\u{feff}' || it.is_whitespace());
    match start {
        "" => problem("is empty"),
        _ if start.contains('\0') => problem("holds a NUL character; it must be text"),
        _ if !start.starts_with("#!") => problem("must start with a line such as #!/bin/sh"),
        _ if start.contains('\n') => Ok(start.replace("\r\n", "\n")),
        _ => Ok(start.replace('\r', "\n")),
    }
}

/// The options on the `#SBATCH` lines.
pub(super) fn directives(script: &str) -> Result<Vec<Setting>> {
    let mut all_words = Vec::new();
    for (number, line) in header(script) {
        if let Some(rest) = line.strip_prefix("#SBATCH").or(line.strip_prefix("#SLURM")) {
            let words = words(rest).map_err(|error| error.context(place(number)))?;
            all_words.extend(words.into_iter().map(|word| (number, word)));
        }
    }
    // As for sbatch, the lines make one command line, so a value may be on the next.
    let mut rest = all_words.into_iter();
    let mut settings = Vec::new();
    while let Some((number, word)) = rest.next() {
        let found = options_in(&word, || rest.next().map(|(_, word)| word));
        for (option, value) in found.map_err(|error| error.context(place(number)))? {
            let place = Some(place(number));
            settings.push(Setting {
                option,
                value,
                place,
            });
        }
    }
    Ok(settings)
}

/// `sbatch` translates the lines of PBS and LSF, so passing over them would drop their options.
pub(super) fn refuse_other_schedulers(script: &str) -> Result<()> {
    let is_foreign = |line: &str| line.starts_with("#PBS") || line.starts_with("#BSUB");
    match header(script).find(|(_, line)| is_foreign(line)) {
        Some((number, _)) => Err(Error::invalid_input(
            "#PBS and #BSUB lines are not translated; write them as #SBATCH lines, or add \
             --ignore-pbs",
        )
        .context(place(number))),
        None => Ok(()),
    }
}

/// Puts `set -- ARGUMENTS;` before the first command, on its line so that line numbers stay.
pub(super) fn with_arguments(script: &str, arguments: &[String]) -> Option<String> {
    let is_shell = |word: &str| {
        matches!(
            word.rsplit('/').next(),
            Some("sh" | "bash" | "dash" | "ksh" | "zsh")
        )
    };
    script
        .lines()
        .next()?
        .split_whitespace()
        .find(|word| is_shell(word))?;
    let header_lines = script.split_inclusive('\n').take(header(script).count());
    let (header, commands) = script.split_at_checked(header_lines.map(str::len).sum())?;
    if commands.is_empty() {
        return Some(script.to_owned());
    }
    let quoted = arguments
        .iter()
        .map(|it| format!(" '{}'", it.replace('\'', r"'\''")));
    Some(format!(
        "{header}set --{}; {commands}",
        quoted.collect::<String>()
    ))
}

/// The numbered lines before the first command.
fn header(script: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_no_command = |line: &str| matches!(line.trim_start().chars().next(), None | Some('#'));
    (1..)
        .zip(script.lines())
        .take_while(move |(_, line)| is_no_command(line))
}

fn place(line_number: usize) -> String {
    format!("line {line_number} of the job script")
}

/// Splits at white space, minding quotes and backslashes, up to a `#` that starts a comment.
fn words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.get_or_insert_default().extend(characters.next()),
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

/// Reads `--name=value`, `--name value`, `-Nvalue`, `-N value` or several letters, as in `-HN2`.
fn options_in(
    word: &str,
    mut next_word: impl FnMut() -> Option<String>,
) -> Result<Vec<(&'static SbatchOption, String)>> {
    let mut value_for = |option: &SbatchOption| match option.needs_value() {
        true => next_word()
            .ok_or_else(|| Error::invalid_input(format!("--{} needs a value", option.name))),
        false => Ok(String::new()),
    };
    if let Some(long) = word.strip_prefix("--") {
        let (name, value) = long
            .split_once('=')
            .map_or((long, None), |(name, value)| (name, Some(value)));
        let option = SbatchOption::named(name)?;
        let value = value.map_or_else(|| value_for(option), |value| Ok(value.into()))?;
        return Ok(vec![(option, value)]);
    }
    let letters = word.strip_prefix('-').filter(|it| !it.is_empty());
    let mut letters = letters.ok_or_else(|| stray(word))?.chars();
    let mut found = Vec::new();
    while let Some(letter) = letters.next() {
        let option = SbatchOption::lettered(letter)?;
        let value = match option.needs_value() && !letters.as_str().is_empty() {
            true => letters.by_ref().collect(),
            false => value_for(option)?,
        };
        found.push((option, value));
    }
    Ok(found)
}

fn stray(word: &str) -> Error {
    Error::invalid_input(match word.to_ascii_lowercase().as_str() {
        "hetjob" | "packjob" => "hetjob: heterogeneous jobs cannot be submitted; use sbatch",
        _ if word.starts_with(['–', '—', '−']) => {
            "an option starts with a typographic dash; type -- instead"
        }
        _ => {
            "a word is neither an option nor its value; put quotes around a value with spaces, and no spaces around ="
        }
    })
}
