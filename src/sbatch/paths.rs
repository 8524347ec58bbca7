//! A job's working directory, and the files of its standard streams.

use super::{table::Options, values::Text};
use crate::{Error, Result};

/// Where a job starts if nothing says otherwise. Every node has it.
const DEFAULT_DIRECTORY: &str = "/tmp";
/// For a job in that directory, which all users share.
const PRIVATE_UMASK: u32 = 0o077;

/// Makes the job's paths absolute. `here` is the directory that it is submitted from, if any.
pub(super) fn complete(options: &mut Options, here: Option<&str>) -> Result<()> {
    // These are paths of the cluster, which has `/` whatever this host has.
    let directory = match (options.directory.take(), here) {
        (None, Some(here)) => here.to_owned(),
        (None, None) => {
            options.umask.get_or_insert(PRIVATE_UMASK);
            DEFAULT_DIRECTORY.to_owned()
        }
        (Some(Text(path)), _) if path.starts_with('/') => path,
        (Some(Text(path)), Some(here)) => format!("{here}/{path}"),
        (Some(Text(path)), None) => {
            return Err(Error::invalid_input(format!(
                "--chdir: {path:?} is a relative path; give the whole path on the cluster"
            )));
        }
    };
    options.input.get_or_insert(Text("none".to_owned()));
    let files = [&mut options.output, &mut options.error, &mut options.input];
    for Text(path) in files.into_iter().flatten() {
        if path.eq_ignore_ascii_case("none") {
            *path = "/dev/null".to_owned();
        } else if !path.starts_with('/') {
            *path = format!("{directory}/{path}");
        }
    }
    options.directory = Some(Text(directory));
    Ok(())
}
