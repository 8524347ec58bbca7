//! The files that a submission reads on this host: the script, and those that options name.

use std::{collections::BTreeMap, ffi::OsString, io::Read, path::Path};

use crate::{
    Error, Result,
    model::{JobSpec, ScriptSource},
    text::read_bytes,
};

impl JobSpec {
    /// A job that runs the script in this file, and is named after it. The file is read now.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the file cannot be read, is over
    /// [4 MiB](Self::LARGEST_SCRIPT), or has bytes that are not UTF-8 outside its comments.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_bytes(path, "job script", Self::LARGEST_SCRIPT as u64)?;
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let source = ScriptSource::File {
            as_given: path.display().to_string(),
            absolute: absolute.display().to_string(),
        };
        Ok(Self::new(script_text(&bytes)?, source))
    }

    /// A job that runs the script from this reader, such as standard input.
    ///
    /// # Errors
    ///
    /// As for [`file`](Self::file). A script that is too long fails when it is submitted.
    pub fn from_reader(reader: impl Read) -> Result<Self> {
        // One byte more than the limit, so that a longer script is refused rather than cut.
        let mut bytes = Vec::new();
        (reader.take(Self::LARGEST_SCRIPT as u64 + 1))
            .read_to_end(&mut bytes)
            .map_err(|error| {
                Error::invalid_input("cannot read the job script").with_source(error)
            })?;
        Ok(Self::script(script_text(&bytes)?))
    }
}

/// Reads the file that an option names. Only a spec that inherits from this process may, so that a
/// portal's user cannot have the portal's files sent to a job.
pub(super) fn option_file(spec: &JobSpec, option: &str, path: &str) -> Result<String> {
    let Some(inherited) = &spec.inherited else {
        return Err(Error::invalid_input(format!(
            "--{option} names a file of this host, and only a spec that calls inherit() reads one"
        )));
    };
    let path = Path::new(&inherited.directory).join(path);
    let what = format!("--{option} file");
    let bytes = read_bytes(&path, &what, JobSpec::LARGEST_SCRIPT as u64)?;
    String::from_utf8(bytes).map_err(|_| {
        Error::invalid_input(format!("the {what} {} is not UTF-8 text", path.display()))
    })
}

/// The variables of `--export-file`, which names a file or the number of an open one.
pub(super) fn exported_file(spec: &JobSpec, name: &str) -> Result<BTreeMap<String, OsString>> {
    let is_descriptor = name.parse().is_ok_and(|number: u32| number > 2);
    let path = if is_descriptor {
        format!("/dev/fd/{name}")
    } else {
        name.to_owned()
    };
    let text = option_file(spec, "export-file", &path)?;
    let assignments = text.split('\0').filter_map(|pair| pair.split_once('='));
    Ok((assignments.map(|(name, value)| (name.into(), value.into()))).collect())
}

/// JSON can only carry UTF-8. Other bytes are replaced where that cannot change what the job does.
fn script_text(bytes: &[u8]) -> Result<String> {
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
    let is_changed = |line: &str| {
        let before = line.split_once(char::REPLACEMENT_CHARACTER);
        before.is_some_and(|(before, _)| !ends_in_comment(before))
    };
    if has_bad_bytes && let Some(index) = text.lines().position(is_changed) {
        return Err(Error::invalid_input(format!(
            "line {} of the job script is not UTF-8, which slurmrestd needs outside comments; save \
             the script as UTF-8",
            index + 1
        )));
    }
    Ok(text.into_owned())
}

/// Whether a comment begins somewhere in `start`, which is the first part of a line.
fn ends_in_comment(start: &str) -> bool {
    let prefixes = ["#SBATCH", "#SLURM", "#PBS", "#BSUB", "#!"];
    let code = prefixes
        .iter()
        .find_map(|prefix| start.strip_prefix(prefix));
    let (mut quote, mut previous) = (None, ' ');
    for character in code.unwrap_or(start).chars() {
        match (character, quote) {
            ('#', None) if previous.is_whitespace() => return true,
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            _ => {}
        }
        previous = character;
    }
    false
}
