//! One run of a script, in a process group of its own.

use std::{fs::File, io, os::unix::process::ExitStatusExt, path::Path, process::Stdio};

use rustix::{
    io::Errno,
    process::{Pid, Signal, getpgid, kill_process, kill_process_group},
};
use tokio::{
    process::{Child, Command},
    sync::mpsc::UnboundedReceiver,
    time::{Instant, sleep_until},
};

use super::{
    Surroundings,
    files::{Spool, Streams, report},
    variables,
};
use crate::{
    mock::site::{Order, Recipients, Run, Script},
    model::{self, ExitStatus},
};

/// The "signal" that Slurm reports for a job that it could not set up.
const LAUNCH_FAILURE: u8 = 53;
/// Kills the group when its input closes, which it does however this process ends.
const GUARD: &str = "trap '' HUP INT QUIT USR1 USR2 ALRM TERM; read _; kill -s KILL 0";

/// A process group. Until its leader is waited for, its id cannot pass to another.
struct Group {
    id: Pid,
    guard: Child,
}

/// Returns when the script has ended and its group has been killed. Closing `orders` kills it.
pub(super) async fn run(
    run: &Run,
    surroundings: &Surroundings,
    orders: UnboundedReceiver<Order>,
) -> ExitStatus {
    let outcome = try_run(run, surroundings, orders).await;
    outcome.unwrap_or_else(|error| {
        tracing::warn!(job = %run.job.id, %error, "the mock cannot launch this job");
        ExitStatus::signalled(LAUNCH_FAILURE)
    })
}

async fn try_run(
    run: &Run,
    surroundings: &Surroundings,
    mut orders: UnboundedReceiver<Order>,
) -> io::Result<ExitStatus> {
    let script = run.script.as_deref().ok_or(io::ErrorKind::NotFound)?;
    let Streams {
        input,
        output,
        error: error_file,
    } = Streams::open(run, script, surroundings.release)?;
    let spool = Spool::create(script, &surroundings.token)?;
    let mut group = Group::start()?;
    let started = interpreter(script).and_then(|mut command| {
        command
            .arg(spool.script())
            .args(&script.arguments)
            .env_clear()
            .envs(variables::of(run, script, surroundings, &spool))
            .current_dir(directory(run, &error_file))
            .stdin(input)
            .stdout(output)
            .stderr(error_file.try_clone()?)
            .process_group(group.id.as_raw_nonzero().get())
            .spawn()
    });
    let mut shell = match started {
        Ok(shell) => shell,
        Err(error) => {
            let problem = format!("execve(): {}: {error}", spool.script().display());
            report(&error_file, &problem);
            group.end().await;
            let code = error.raw_os_error().and_then(|code| code.try_into().ok());
            return Ok(ExitStatus::exited(code.unwrap_or(1)));
        }
    };

    let mut kill_at = None;
    let status = loop {
        tokio::select! {
            status = shell.wait() => break status,
            order = orders.recv() => match order {
                Some(Order::Signal(signal, recipients)) => {
                    group.pass_on(signal, recipients, &shell, &spool);
                }
                Some(Order::Stop(last_words)) => {
                    report(&error_file, &last_words);
                    group.signal(Signal::CONT);
                    group.signal(Signal::TERM);
                    kill_at = Some(Instant::now() + surroundings.kill_wait);
                }
                Some(Order::Start(_)) => {}
                None => break kill(&mut shell).await,
            },
            () = sleep_until(kill_at.unwrap_or_else(Instant::now)), if kill_at.is_some() => {
                break kill(&mut shell).await;
            }
        }
    };
    group.end().await;
    let status = status?;
    Ok(match status.signal() {
        Some(signal) => ExitStatus::signalled(signal as u8),
        None => ExitStatus::exited(status.code().unwrap_or(1) as u8),
    })
}

async fn kill(shell: &mut Child) -> io::Result<std::process::ExitStatus> {
    shell.start_kill()?;
    shell.wait().await
}

/// Does the kernel's work, since a file that was only just written cannot always be executed.
fn interpreter(script: &Script) -> io::Result<Command> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let first_line = script.text.split('\n').next().unwrap_or_default();
    let line = first_line.strip_prefix("#!").ok_or(Errno::NOEXEC)?;
    let mut words = line.trim_matches(BLANKS).splitn(2, BLANKS);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words.map(|argument| argument.trim_start_matches(BLANKS)));
    Ok(command)
}

fn directory<'a>(run: &'a Run, error_file: &File) -> &'a str {
    let wanted = run.job.working_directory.as_deref().unwrap_or("/tmp");
    if Path::new(wanted).is_dir() {
        return wanted;
    }
    report(
        error_file,
        &format!("couldn't chdir to `{wanted}': No such file or directory: going to /tmp instead"),
    );
    "/tmp"
}

impl Group {
    fn start() -> io::Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = pid_of(&guard).ok_or(Errno::SRCH)?;
        Ok(Self { id, guard })
    }

    /// Here and below, a process that has gone needs no signal.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id, signal);
    }

    fn pass_on(&self, signal: model::Signal, recipients: Recipients, shell: &Child, spool: &Spool) {
        // Slurm's numbers are those of Linux.
        let signal = match signal {
            model::Signal::USR1 => Some(Signal::USR1),
            model::Signal::USR2 => Some(Signal::USR2),
            other => Signal::from_named_raw(other.number().into()),
        };
        let Some(signal) = signal else {
            return;
        };
        let pids = match recipients {
            Recipients::All => return self.signal(signal),
            Recipients::Script => Vec::from_iter(pid_of(shell)),
            Recipients::Steps => spool.tasks(),
        };
        for pid in pids {
            if getpgid(Some(pid)) == Ok(self.id) {
                let _ = kill_process(pid, signal);
            }
        }
    }

    async fn end(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.guard.wait().await;
    }
}

fn pid_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}
