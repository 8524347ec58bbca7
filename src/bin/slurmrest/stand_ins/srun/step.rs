//! Runs the tasks of a step on this host, for a job of the mock.
//!
//! A step takes its number by creating `step.N` in the job's folder. There it lists its tasks'
//! process ids, to which the mock sends the signals that are meant for steps.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
    process::{ExitCode, ExitStatus, Stdio},
};

use anyhow::{Context as _, Result, bail};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::{Child, Command},
};

use crate::{defaults::variable, stand_ins::CommandLine};

/// Each task is a process on this host.
const MAX_TASKS: u32 = 1024;

struct Step<'a> {
    line: &'a CommandLine,
    id: u32,
    tasks: u32,
    tasks_per_node: u32,
    /// Several tasks may share a file, which only the first empties.
    opened: HashSet<PathBuf>,
}

struct Task {
    process: Child,
    label: String,
    /// Where labelled output goes, if to files.
    files: (Option<File>, Option<File>),
}

pub async fn run(folder: &Path, line: &CommandLine, command: &[OsString]) -> Result<ExitCode> {
    let [program, arguments @ ..] = command else {
        bail!("No command given to execute.");
    };
    if (line.value("export")).is_some_and(|names| !names.eq_ignore_ascii_case("all")) {
        bail!("in the mock, a step takes only --export=ALL");
    }
    let nodes = count(line, "nodes", "SLURM_JOB_NUM_NODES")?.unwrap_or(1);
    let per_node = count(line, "ntasks-per-node", "SLURM_NTASKS_PER_NODE")?.unwrap_or(1);
    let tasks = count(line, "ntasks", "SLURM_NTASKS")?.unwrap_or(nodes.saturating_mul(per_node));
    if tasks > MAX_TASKS {
        bail!("the mock runs at most {MAX_TASKS} tasks");
    }

    outlive_signals()?;
    let (id, mut process_ids) = claim_id(folder).context("cannot register the step")?;
    let mut step = Step {
        line,
        id,
        tasks,
        tasks_per_node: tasks.div_ceil(nodes),
        opened: HashSet::new(),
    };
    let mut running = FuturesUnordered::new();
    for rank in 0..tasks {
        let task = step.start(rank, Command::new(program).args(arguments))?;
        writeln!(process_ids, "{}", task.process.id().unwrap_or_default())?;
        running.push(task.finish());
    }
    let stops_early = line.has("kill-on-bad-exit") && line.value("kill-on-bad-exit") != Some("0");
    let mut highest = 0;
    while let Some(status) = running.next().await {
        highest = highest.max(code_of(status?));
        if stops_early && highest > 0 {
            break;
        }
    }
    Ok(highest.into())
}

impl Step<'_> {
    fn start(&mut self, rank: u32, command: &mut Command) -> Result<Task> {
        let numbers = [
            ("SLURM_STEP_ID", self.id),
            ("SLURM_STEPID", self.id),
            ("SLURM_NTASKS", self.tasks),
            ("SLURM_NPROCS", self.tasks),
            ("SLURM_STEP_NUM_TASKS", self.tasks),
            ("SLURM_PROCID", rank),
            ("SLURM_NODEID", rank / self.tasks_per_node),
            ("SLURM_LOCALID", rank % self.tasks_per_node),
        ];
        command.envs(numbers.map(|(name, number)| (name, number.to_string())));
        if let Some(directory) = self.line.value("chdir") {
            command.current_dir(directory);
        }
        if rank > 0 {
            command.stdin(Stdio::null());
        }
        let output = self.line.value("output");
        let error = self.line.value("error").or(output);
        let mut files = (self.open(output, rank)?, self.open(error, rank)?);
        if self.line.has("label") {
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
        } else {
            command.stdout(files.0.take().map_or_else(Stdio::inherit, Stdio::from));
            command.stderr(files.1.take().map_or_else(Stdio::inherit, Stdio::from));
        }
        let process = command.kill_on_drop(true).spawn();
        let program = command.as_std().get_program().display();
        let width = (self.tasks - 1).to_string().len();
        Ok(Task {
            process: process.with_context(|| format!("cannot run {program}"))?,
            label: format!("{rank:>width$}: "),
            files,
        })
    }

    fn open(&mut self, pattern: Option<&str>, rank: u32) -> Result<Option<File>> {
        let path = match pattern {
            None | Some("all") => return Ok(None),
            Some("none") => PathBuf::from("/dev/null"),
            Some(pattern) => self.file_name(pattern, rank).into(),
        };
        let mode = self.line.value_or("open-mode", variable("SLURM_OPEN_MODE"));
        let appends = mode.is_some_and(|mode| mode.starts_with(['a', 'A']));
        let cannot_open = || format!("cannot open {}", path.display());
        if self.opened.insert(path.clone()) && !appends {
            File::create(&path).with_context(cannot_open)?;
        }
        let file = OpenOptions::new().create(true).append(true).open(&path);
        Ok(Some(file.with_context(cannot_open)?))
    }

    /// Fills in `%j`, `%3t` and the like.
    fn file_name(&self, pattern: &str, rank: u32) -> String {
        let job = variable("SLURM_JOB_ID").unwrap_or_default();
        let (mut name, mut rest) = (String::new(), pattern);
        while let Some((before, after)) = rest.split_once('%') {
            let mut letters = after
                .trim_start_matches(|digit: char| digit.is_ascii_digit())
                .chars();
            let digits = &after[..after.len() - letters.as_str().len()];
            let width = digits.parse().unwrap_or(0).min(10);
            let value = match letters.next() {
                Some('%') => Some("%".to_owned()),
                Some('j') => Some(job.clone()),
                Some('J') => Some(format!("{job}.{}", self.id)),
                Some('A') => variable("SLURM_ARRAY_JOB_ID").or(Some(job.clone())),
                Some('a') => variable("SLURM_ARRAY_TASK_ID"),
                Some('s') => Some(self.id.to_string()),
                Some('t') => Some(rank.to_string()),
                Some('n') => Some((rank / self.tasks_per_node).to_string()),
                Some('N') => variable("SLURMD_NODENAME"),
                Some('u') => variable("SLURM_JOB_USER"),
                Some('x') => variable("SLURM_JOB_NAME"),
                _ => None,
            };
            let (filled, unread) = match value {
                Some(value) => (format!("{value:0>width$}"), letters.as_str()),
                None => ("%".to_owned(), after),
            };
            name.extend([before, &filled]);
            rest = unread;
        }
        name + rest
    }
}

impl Task {
    async fn finish(mut self) -> io::Result<ExitStatus> {
        let (output, error) = (self.process.stdout.take(), self.process.stderr.take());
        tokio::try_join!(
            copy_labelled(output, &self.label, or_stream(self.files.0, io::stdout())),
            copy_labelled(error, &self.label, or_stream(self.files.1, io::stderr())),
        )?;
        self.process.wait().await
    }
}

fn or_stream(file: Option<File>, stream: impl Write + 'static) -> Box<dyn Write> {
    match file {
        Some(file) => Box::new(file),
        None => Box::new(stream),
    }
}

async fn copy_labelled(
    pipe: Option<impl AsyncRead + Unpin>,
    label: &str,
    mut to: Box<dyn Write>,
) -> io::Result<()> {
    let Some(pipe) = pipe else {
        return Ok(());
    };
    let mut lines = BufReader::new(pipe).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        to.write_all(&[label.as_bytes(), &line, b"\n"].concat())?;
    }
    Ok(())
}

/// An option's number, or else that of the job. Of a range of nodes, the lower end counts.
fn count(line: &CommandLine, option: &str, job_variable: &str) -> Result<Option<u32>> {
    let Some(text) = line.value_or(option, variable(job_variable)) else {
        return Ok(None);
    };
    let number = text.split('-').next().and_then(|first| first.parse().ok());
    match number {
        Some(1..) => Ok(number),
        _ => bail!("--{option} takes a positive number, not {text:?}"),
    }
}

fn claim_id(folder: &Path) -> io::Result<(u32, File)> {
    let mut id = 0;
    loop {
        match File::create_new(folder.join(format!("step.{id}"))) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => id += 1,
            file => return Ok((id, file?)),
        }
    }
}

/// These signals are for the tasks, and srun has to report how they took them.
fn outlive_signals() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};

        // A handler stays when its stream is dropped, and no task inherits it.
        for kind in [
            SignalKind::terminate(),
            SignalKind::user_defined1(),
            SignalKind::user_defined2(),
        ] {
            drop(signal(kind)?);
        }
    }
    Ok(())
}

fn code_of(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    (status.code().and_then(|code| code.try_into().ok())).unwrap_or(1)
}
