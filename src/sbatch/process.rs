//! What a job inherits from the process that submits it.

use std::{env, fs};

use crate::{
    Error, Result,
    model::{Inherited, JobSpec},
};

impl JobSpec {
    /// Takes from this process what `sbatch` would: its directory, environment, umask and resource
    /// limits, and the options in `SBATCH_*` variables. Variables that hold a token are left out.
    ///
    /// It also lets options such as `--nodefile` and `--export-file` read files of this host, so do
    /// not call it for other people's scripts.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the current directory is gone, or its
    /// path is not UTF-8.
    pub fn inherit(mut self) -> Result<Self> {
        let directory = env::current_dir()
            .map_err(|error| {
                Error::invalid_input("cannot find the current directory").with_source(error)
            })?
            .into_os_string()
            .into_string()
            .map_err(|_| Error::invalid_input("the current directory's path is not UTF-8"))?;
        let variables = env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value));
        self.inherited = Some(Inherited {
            directory,
            variables: variables.collect(),
            host: line_of("/proc/sys/kernel/hostname", ""),
            // The system call for reading the umask also changes it, for every thread.
            umask: line_of("/proc/self/status", "Umask:"),
            niceness: niceness(),
            limits: resource_limits(),
        });
        Ok(self)
    }
}

/// The rest of the first line with this start, in a file that only Linux has.
fn line_of(file: &str, start: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    text.lines()
        .find_map(|line| Some(line.strip_prefix(start)?.trim().to_owned()))
}

#[cfg(target_os = "linux")]
fn niceness() -> Option<i32> {
    rustix::process::getpriority_process(None).ok()
}

#[cfg(target_os = "linux")]
fn resource_limits() -> Vec<(&'static str, u64)> {
    use rustix::process::{Resource, getrlimit};

    let resources = [
        ("CPU", Resource::Cpu),
        ("FSIZE", Resource::Fsize),
        ("DATA", Resource::Data),
        ("STACK", Resource::Stack),
        ("CORE", Resource::Core),
        ("RSS", Resource::Rss),
        ("NPROC", Resource::Nproc),
        ("NOFILE", Resource::Nofile),
        ("MEMLOCK", Resource::Memlock),
        ("AS", Resource::As),
    ];
    let limit = |(name, resource)| (name, getrlimit(resource).current.unwrap_or(u64::MAX));
    resources.map(limit).to_vec()
}

/// Another system's priorities and limits mean nothing to a Linux node.
#[cfg(not(target_os = "linux"))]
fn niceness() -> Option<i32> {
    None
}

#[cfg(not(target_os = "linux"))]
fn resource_limits() -> Vec<(&'static str, u64)> {
    Vec::new()
}
