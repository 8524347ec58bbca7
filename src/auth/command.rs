//! Tokens from `scontrol token`, or from a command that stands in for it.

use std::{
    ffi::OsString,
    fmt, io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use futures_util::future::try_join;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
};

use super::token::{TOKEN_TEXT_LIMIT, Token, is_user_name};
use crate::{Error, ErrorKind, Result, redact, text};

/// How long any source has to answer, unless a command sets its own time.
pub(super) const FETCH_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the pipes are read after the command has exited. They stay open if it left something
/// running, as ssh may leave a master connection.
const PIPE_GRACE: Duration = Duration::from_millis(250);

/// A command that prints a token. It runs without a shell or a terminal.
///
/// ```
/// use std::time::Duration;
/// use slurmrest::auth::TokenCommand;
///
/// let local = TokenCommand::scontrol().lifespan(Duration::from_secs(600));
/// let elsewhere = TokenCommand::new("/opt/slurm/bin/scontrol", ["token"]);
/// let remote = TokenCommand::new("ssh", ["login.example.org", "scontrol", "token"]);
/// let service = TokenCommand::new("sudo", ["-n", "scontrol", "token"]).username("portal");
/// ```
#[derive(Clone)]
pub struct TokenCommand {
    program: OsString,
    arguments: Vec<OsString>,
    username: Option<String>,
    lifespan: Option<Duration>,
    pub(super) timeout: Duration,
}

impl TokenCommand {
    /// `scontrol token`, found in `PATH`.
    pub fn scontrol() -> Self {
        Self::new("scontrol", ["token"])
    }

    /// Any command whose output is a token, alone or in a line `SLURM_JWT=<token>`.
    pub fn new(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            username: None,
            lifespan: None,
            timeout: FETCH_TIMEOUT,
        }
    }

    /// Adds the argument `username=NAME`. Only root and SlurmUser may name someone else.
    pub fn username(mut self, name: impl Into<String>) -> Self {
        self.username = Some(name.into());
        self
    }

    /// Adds the argument `lifespan=SECONDS`. If that is over the site's `max_token_lifespan`, the
    /// token gets the site's default lifespan instead.
    pub fn lifespan(mut self, lifespan: Duration) -> Self {
        self.lifespan = Some(lifespan);
        self
    }

    /// How long the command may take before it is killed, with all that it started. By default 20 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    pub(super) async fn fetch(&self) -> Result<Token> {
        let mut command = self.clone();
        loop {
            let output = command.run().await?;
            if output.status.success() {
                return self.require_wanted_user(Token::parse(&output.stdout)?);
            }
            // A lifespan over the site's cap is refused rather than shortened, and 21.08 refuses
            // even the caller's own name.
            let refused = |text| output.stderr.contains(text);
            let can_retry = refused("time limit is invalid") && command.lifespan.take().is_some()
                || refused("Invalid user id") && command.username.take().is_some();
            if !can_retry {
                return Err(output.failure());
            }
        }
    }

    fn require_wanted_user(&self, token: Token) -> Result<Token> {
        match (&self.username, &token.user) {
            (Some(wanted), Some(found)) if wanted != found => Err(failure(format!(
                "{found} may not make a token for {wanted}; only root and SlurmUser may"
            ))),
            _ => Ok(token),
        }
    }

    async fn run(&self) -> Result<Output> {
        // ssh hands its arguments to a shell on the other side.
        if let Some(name) = self.username.as_ref().filter(|name| !is_user_name(name)) {
            return Err(failure(format!("{name:?} is not a user name")));
        }
        // Every user of this host can read a command line.
        let name = self.username.as_deref().unwrap_or_default();
        text::refuse_token(name, "the user's name")?;
        let lifespan = self.lifespan.map(|lifespan| lifespan.as_secs().max(1));
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .args(self.username.iter().map(|name| format!("username={name}")))
            .args(lifespan.map(|seconds| format!("lifespan={seconds}")))
            // scontrol would authenticate with this token, however stale.
            .env_remove("SLURM_JWT")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let output = async { Running(command.spawn()?).output().await };
        output.await.map_err(|error| {
            failure(
                "the command cannot be run; install it, or give a token in another way \
                 (SLURM_JWT, SLURM_JWT_FILE or SLURM_JWT_KEY_FILE)"
                    .into(),
            )
            .with_source(error)
        })
    }
}

/// Shows only the program, since another command's arguments may hold a password.
impl fmt::Display for TokenCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = if self.arguments == ["token"] {
            " token"
        } else {
            ""
        };
        write!(f, "{}{rest}", redact(&self.program.to_string_lossy()))
    }
}

impl fmt::Debug for TokenCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TokenCommand({self})")
    }
}

struct Output {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

impl Output {
    fn failure(&self) -> Error {
        let lines: Vec<&str> = self
            .stderr
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let last_lines = lines[lines.len().saturating_sub(2)..].join("; ");
        failure(format!(
            "the command failed ({}): {last_lines:.300}",
            self.status
        ))
    }
}

/// A command's process group, which is killed if its caller stops waiting.
struct Running(Child);

impl Running {
    async fn output(mut self) -> io::Result<Output> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let reading = try_join(
            read(self.0.stdout.take(), &mut stdout),
            read(self.0.stderr.take(), &mut stderr),
        );
        let exited = async {
            let _ = self.0.wait().await;
            tokio::time::sleep(PIPE_GRACE).await;
        };
        tokio::select! {
            biased;
            outcome = reading => outcome.map(drop)?,
            () = exited => {}
        }
        Ok(Output {
            status: self.0.wait().await?,
            stdout: text::decode(&stdout).into_owned(),
            stderr: text::decode(&stderr).into_owned(),
        })
    }
}

#[cfg(unix)]
impl Drop for Running {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // A child that has been waited for has no id, so this never hits a recycled one.
        if let Some(group) = self
            .0
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> io::Result<()> {
    if let Some(pipe) = pipe {
        pipe.take(TOKEN_TEXT_LIMIT).read_to_end(bytes).await?;
    }
    Ok(())
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Authentication, message)
}
