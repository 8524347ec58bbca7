//! A job's script, and the orders about it that the state gives to the runner.

use std::{collections::BTreeMap, fmt};

use super::Run;
use crate::model::{Signal, TimeSpan};

/// What it takes to run a job. It is kept only if scripts are run.
pub(in crate::mock) struct Script {
    pub text: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// Whether the output files keep what they hold.
    pub appends: bool,
    pub warning: Option<Warning>,
}

/// sbatch's `--signal`.
#[derive(Debug, Clone, Copy)]
pub(in crate::mock) struct Warning {
    pub signal: Signal,
    pub recipients: Recipients,
    /// How long before the time limit it is sent.
    pub lead: TimeSpan,
}

/// Which of a job's processes get a signal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mock) enum Recipients {
    /// The tasks that `srun` started.
    Steps,
    Script,
    All,
}

/// What the runner is to do about one job. It reports each script's end to `State::script_ended`.
#[derive(Debug, Clone)]
pub(in crate::mock) enum Order {
    Start(Box<Run>),
    Signal(Signal, Recipients),
    /// The job has been ended or requeued. This has the line for its error file.
    Stop(String),
}

/// The script and the environment may hold secrets.
impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").finish_non_exhaustive()
    }
}

/// The N of a script whose last command is `exit N`.
pub(in crate::mock) fn exit_code(script: &str) -> Option<u8> {
    let commands = (script.lines().rev().map(without_comment)).flat_map(|line| line.rsplit(';'));
    let last = commands
        .map(str::trim)
        .find(|command| !command.is_empty())?;
    match Vec::from_iter(last.split_whitespace())[..] {
        ["exit", code] => Some(code.trim_matches(['"', '\'']).parse::<i64>().ok()? as u8),
        _ => None,
    }
}

/// A comment begins with a word that begins with `#`, outside quotes.
fn without_comment(line: &str) -> &str {
    let (mut quote, mut previous) = (None, ' ');
    for (place, character) in line.char_indices() {
        match (character, quote) {
            ('#', None) if previous.is_whitespace() || previous == ';' => return &line[..place],
            ('"' | '\'', None) if previous != '\\' => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => {}
        }
        previous = character;
    }
    line
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_command_gives_the_code() {
        for (script, code) in [
            ("exit 3 # comment", Some(3)),
            ("exit 3;# a; b\n\n# exit 4\n", Some(3)),
            ("echo ' # '; exit\t259;", Some(3)),
            ("date # ; exit 3", None),
            ("exit 3\ndate", None),
        ] {
            assert_eq!(super::exit_code(script), code, "{script}");
        }
    }
}
