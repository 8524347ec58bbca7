//! Rewrites the command line of `submit` where clap would read it otherwise than `sbatch` does.
//!
//! clap takes `-koff` for `-k -o ff`, and `--req` for either `--requeue` or `--request-timeout`.
//! So each option is spelt out in full before clap sees it.

use std::ffi::OsString;

use clap::{Arg, Command};

const SUBMIT: &str = "submit";

/// Leaves the script's arguments as they are, and the command line of any other subcommand.
pub fn spelt_out(mut command: Command, words: Vec<OsString>) -> Vec<OsString> {
    command.build();
    let submit = command.find_subcommand(SUBMIT);
    (submit.and_then(|submit| rewrite(submit, &words))).unwrap_or(words)
}

fn rewrite(submit: &Command, words: &[OsString]) -> Option<Vec<OsString>> {
    let (program, mut rest) = words.split_first()?;
    // The common options go first, because clap reads none after a component's colon.
    let (mut common, mut own) = (vec![program.clone()], Vec::new());
    while let Some((word, after)) = rest.split_first() {
        let separator = if own.is_empty() { SUBMIT } else { ":" };
        if word == separator {
            own.push(word.clone());
            rest = after;
            continue;
        }
        let Some(options) = word.to_str().and_then(|word| options_in(submit, word)) else {
            break;
        };
        rest = after;
        for (option, attached) in options {
            let mut full = OsString::from(format!("--{}", option.get_long()?));
            if let Some(value) = attached {
                full.push(format!("={value}"));
            } else if needs_value(option) {
                let (value, after) = rest.split_first()?;
                // clap reports that such an option lacks its value.
                if value.as_encoded_bytes().starts_with(b"-")
                    && !option.is_allow_hyphen_values_set()
                {
                    return None;
                }
                full.push("=");
                full.push(value);
                rest = after;
            }
            if option.is_global_set() || own.is_empty() {
                common.push(full);
            } else {
                own.push(full);
            }
        }
    }
    (!own.is_empty()).then(|| [&common, &own, rest].concat())
}

/// The options in one word, each with the value that is attached to it.
fn options_in<'a>(submit: &'a Command, word: &'a str) -> Option<Vec<(&'a Arg, Option<&'a str>)>> {
    if let Some(long) = word.strip_prefix("--") {
        let (name, value) =
            (long.split_once('=')).map_or((long, None), |(name, value)| (name, Some(value)));
        return Some(vec![(named(submit, name)?, value)]);
    }
    // To clap, `-h` asks for shorter help than `--help`.
    let letters = word
        .strip_prefix('-')
        .filter(|rest| !["", "h"].contains(rest));
    let (mut letters, mut options) = (letters?.chars(), Vec::new());
    while let Some(letter) = letters.next() {
        let option = (submit.get_arguments()).find(|arg| arg.get_short() == Some(letter))?;
        if option.get_num_args()?.takes_values() && !letters.as_str().is_empty() {
            options.push((option, Some(letters.as_str())));
            break;
        }
        options.push((option, None));
    }
    Some(options)
}

/// The option with this name or else the only one that starts with it, where `sbatch`'s come first.
fn named<'a>(submit: &'a Command, name: &str) -> Option<&'a Arg> {
    let names = |option: &'a Arg| {
        let aliases = option.get_all_aliases().unwrap_or_default();
        aliases.into_iter().chain(option.get_long())
    };
    let exact = (submit.get_arguments()).find(|option| names(option).any(|known| known == name));
    let (common, own): (Vec<_>, Vec<_>) = submit
        .get_arguments()
        .filter(|option| names(option).any(|known| known.starts_with(name)))
        .partition(|option| option.is_global_set());
    match (&own[..], &common[..]) {
        ([only], _) | ([], [only]) => exact.or(Some(only)),
        _ => exact,
    }
}

fn needs_value(option: &Arg) -> bool {
    option
        .get_num_args()
        .is_some_and(|count| count.min_values() > 0)
}
