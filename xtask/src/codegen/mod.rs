//! Turns the shapes in `openapi/` into the typed modules.
//!
//! Each shape is loaded into a tree ([`load`]), its types are named ([`names`]), its mistakes are
//! corrected ([`repairs`]), its types are gathered ([`types`]) and all is printed ([`emit`]).

mod api;
mod emit;
mod load;
mod names;
mod repairs;
mod safety;
mod table;
mod test_index;
mod types;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use self::api::Api;
use crate::{root, spec};

#[derive(Debug, clap::Args)]
pub struct Codegen {
    /// Write nothing, and fail if the committed files differ from what would be written
    #[arg(long)]
    check: bool,
}

impl Codegen {
    pub fn run(self) -> Result<()> {
        let apis = repaired_apis()?;
        let files = generate(&apis)?;
        let strays = stray_files(&apis, &files)?;
        let stale = files.iter().filter(|(path, text)| {
            !fs::read_to_string(root().join(path)).is_ok_and(|committed| committed == **text)
        });
        if self.check {
            let drifted: Vec<_> = stale.map(|(path, _)| path).chain(&strays).collect();
            ensure!(
                drifted.is_empty(),
                "run `cargo xtask codegen`, as these files are out of date: {drifted:#?}"
            );
            return Ok(());
        }
        for (path, text) in stale {
            let path = root().join(path);
            fs::create_dir_all(path.parent().unwrap_or(root()))?;
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        for path in strays {
            fs::remove_file(root().join(path))?;
        }
        Ok(())
    }
}

fn repaired_apis() -> Result<Vec<Api>> {
    let mut apis = Vec::new();
    for (version, shape) in spec::read_shapes()? {
        apis.push(load::api(version, &shape).with_context(|| format!("in v0.0.{version}"))?);
    }
    names::name_inlined_types(&mut apis)?;
    for api in &mut apis {
        repairs::apply(api)?;
    }
    Ok(apis)
}

/// The text of every generated file, by its path in the repository.
fn generate(apis: &[Api]) -> Result<BTreeMap<PathBuf, String>> {
    let mut files = BTreeMap::from([
        ("docs/operations.md".into(), table::page(apis)),
        (
            "tests/typed/operations/index.rs".into(),
            test_index::file(apis),
        ),
    ]);
    for api in apis {
        let module = emit::module(api).with_context(|| format!("in v0.0.{}", api.version))?;
        for (name, text) in module {
            files.insert(directory(api).join(name).with_extension("rs"), text);
        }
    }
    Ok(files)
}

/// What lies in the modules' directories and is not generated.
fn stray_files(apis: &[Api], files: &BTreeMap<PathBuf, String>) -> Result<Vec<PathBuf>> {
    let mut strays = Vec::new();
    for directory in apis.iter().map(directory) {
        for entry in fs::read_dir(root().join(&directory)).into_iter().flatten() {
            strays.push(directory.join(entry?.file_name()));
        }
    }
    strays.retain(|path| !files.contains_key(path));
    Ok(strays)
}

fn directory(api: &Api) -> PathBuf {
    format!("src/v0_0_{}", api.version).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_files_are_up_to_date() {
        super::Codegen { check: true }.run().unwrap();
    }
}
