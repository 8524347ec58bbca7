//! `slurmrest link-commands`.

use std::{env, fs, io, path::Path};

use anyhow::{Context as _, Result, ensure};

use super::STAND_INS;

/// Makes `folder`, with a link to this program for each stand-in.
///
/// A link to a `slurmrest` elsewhere is renewed. If anything else is in the way, nothing is changed.
pub fn make(folder: &Path) -> Result<()> {
    let program = env::current_exe().context("cannot find this program's own path")?;
    let is_ours = |link: &Path| {
        fs::read_link(link).is_ok_and(|target| target == program || target.ends_with("slurmrest"))
    };
    let links = STAND_INS.iter().map(|stand_in| folder.join(stand_in.name));
    let in_the_way: Vec<String> = (links.clone())
        .filter(|link| link.symlink_metadata().is_ok() && !is_ours(link))
        .map(|link| link.display().to_string())
        .collect();
    ensure!(
        in_the_way.is_empty(),
        "no link was made, because it would overwrite {}; choose another folder",
        in_the_way.join(", ")
    );
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for link in links.filter(|link| !fs::read_link(link).is_ok_and(|target| target == program)) {
        let cannot_make = || format!("cannot make {}", link.display());
        if is_ours(&link) {
            fs::remove_file(&link).with_context(cannot_make)?;
        }
        symlink(&program, &link).with_context(cannot_make)?;
    }
    Ok(())
}

fn symlink(program: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(program, link.with_extension("exe"));
}
