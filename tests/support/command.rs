//! Running programs and reading what they print.

use std::process::Command;

/// The `slurmrest` command with an empty environment, in UTC, and with no `scontrol` to find.
pub fn slurmrest() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_slurmrest"));
    command
        .env_clear()
        .env("PATH", "/nonexistent")
        .env("XDG_CONFIG_HOME", "/nonexistent")
        .env("TZ", "UTC");
    command
}

/// Runs a command to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    let output = command.output().expect("the program should start");
    Finished {
        // The environment is left out, because it holds a token.
        arguments: command
            .get_args()
            .map(|argument| argument.display().to_string())
            .collect(),
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

#[derive(Debug)]
pub struct Finished {
    arguments: Vec<String>,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        let Self {
            arguments,
            code,
            stdout,
            stderr,
        } = self;
        assert_eq!(code, Some(0), "{arguments:?} failed:\n{stderr}\n{stdout}");
        stdout
    }

    /// Standard error of a command that must have failed, and not by a panic.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(
            !matches!(self.code, None | Some(0 | 101)),
            "expected a clean failure: {self:#?}"
        );
        self.stderr
    }

    /// The JSON document printed by a command that must have succeeded.
    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.success()).expect("the output should be one JSON document")
    }
}
