//! Opens a file only if it can be the job's output.
//!
//! The job's owner chooses the path and can put anything there, and this process may be allowed to
//! read more than they are.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io,
    path::Path,
    time::{Duration, SystemTime},
};

use super::sources::Source;
use crate::{Error, ErrorKind, Result, model::Timestamp};

/// How far the file server's clock may be behind the controller's.
const CLOCK_DIFFERENCE: Duration = Duration::from_secs(5);
/// How long after a job's end its processes may still write, while they are being killed.
const LONGEST_CLEANUP: Duration = Duration::from_secs(120);

/// An error is of kind `NotFound` if the job may yet make the file.
pub(super) fn open(source: &Source, is_trusted: bool) -> Result<(File, Metadata)> {
    let failed = |error| cannot_read(source, error);
    if source.path.is_relative() {
        return Err(failed(io::ErrorKind::NotFound.into()));
    }
    // Merely opening a device can have effects, so it is looked at first.
    let metadata = look_up(&source.path).map_err(failed)?;
    check(source, &metadata, is_trusted)?;
    let file = open_without_waiting(&source.path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    check(source, &metadata, is_trusted)?;
    Ok((file, metadata))
}

/// Whether something wrote to the file well after the job had ended.
pub(super) fn is_changed_since_end(source: &Source, metadata: &Metadata) -> bool {
    let times = metadata.modified().ok().zip(source.ended);
    times.is_some_and(|(modified, ended)| modified > SystemTime::from(ended) + LONGEST_CLEANUP)
}

/// Whether the job's file can appear here later, as far as can be told.
pub(super) fn may_appear(source: &Source) -> bool {
    let inside = |directory: &&Path| source.path.starts_with(directory);
    let directory = source.directory.as_deref().filter(inside);
    directory.is_none_or(Path::is_dir)
}

pub(super) fn cannot_read(source: &Source, error: io::Error) -> Error {
    let (job, path) = (source.job, source.path.display());
    let (kind, message) = match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory if source.is_guess => (
            ErrorKind::NotFound,
            format!(
                "Slurm does not tell where job {job} wrote its output, and this host does not see \
                 the default file, {path}"
            ),
        ),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => (
            ErrorKind::NotFound,
            format!(
                "this host does not see {path}, the output of job {job}; slurmrestd does not serve \
                 files, so read it on a host that shares the cluster's file system"
            ),
        ),
        _ => {
            let is_denied = error.kind() == io::ErrorKind::PermissionDenied;
            let kind = if is_denied {
                ErrorKind::Permission
            } else {
                ErrorKind::Unavailable
            };
            let message = format!("cannot read {path}, the output of job {job}");
            return Error::new(kind, message).with_source(error);
        }
    };
    Error::new(kind, message)
}

fn check(source: &Source, metadata: &Metadata, is_trusted: bool) -> Result<()> {
    let (job, path) = (source.job, source.path.display());
    if !metadata.is_file() {
        let message = format!("{path}, the output of job {job}, is not a regular file");
        return Err(Error::new(ErrorKind::Permission, message));
    }
    if !is_trusted && !is_owners(source, metadata) {
        let user = source.user.as_deref().unwrap_or("its owner");
        let message = format!(
            "job {job} names {path} for its output, but on this host that file does not belong to \
             {user}, so it is not read"
        );
        return Err(Error::new(ErrorKind::Permission, message));
    }
    if let Some((modified, started)) = metadata.modified().ok().zip(source.started)
        && SystemTime::from(started)
            .duration_since(modified)
            .is_ok_and(|age| age > CLOCK_DIFFERENCE)
    {
        let modified = Timestamp::from(modified);
        let message = format!(
            "this host's {path} is not the output of job {job}: it was last written at {modified}, \
             and the job started at {started}"
        );
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok(())
}

/// NFS remembers for up to a minute that a file was missing, unless its folder is opened.
fn look_up(path: &Path) -> io::Result<Metadata> {
    fs::metadata(path).or_else(|_| {
        _ = path.parent().map(fs::read_dir);
        fs::metadata(path)
    })
}

/// The file may have been replaced by a FIFO or a terminal since it was looked at.
fn open_without_waiting(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;

        use rustix::fs::OFlags;
        options.custom_flags((OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed());
    }
    options.read(true).open(path)
}

#[cfg(unix)]
fn is_owners(source: &Source, metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;

    let by_name = || Some(uzers::get_user_by_name(source.user.as_ref()?)?.uid());
    source.user_id == Some(metadata.uid()) || by_name() == Some(metadata.uid())
}

#[cfg(not(unix))]
fn is_owners(_: &Source, _: &Metadata) -> bool {
    false
}
