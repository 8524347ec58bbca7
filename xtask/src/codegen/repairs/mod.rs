//! Corrections for the places where a specification and its daemon disagree.
//!
//! The evidence for each is in the recorded replies or in Slurm's handlers and parsers.

mod handwritten;
mod queries;
mod schemas;

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};

use super::api::Api;

/// The end of a range of versions whose mistake is still being made.
const LATEST: u32 = u32::MAX;

pub struct Repair {
    pub name: &'static str,
    pub reason: &'static str,
    pub versions: RangeInclusive<u32>,
    apply: fn(&mut Api) -> Result<()>,
}

/// Every repair, in the order of application.
pub fn all() -> impl Iterator<Item = &'static Repair> {
    [handwritten::REPAIRS, schemas::REPAIRS, queries::REPAIRS]
        .into_iter()
        .flatten()
}

pub fn apply(api: &mut Api) -> Result<()> {
    let version = api.version;
    all()
        .filter(|repair| repair.versions.contains(&version))
        .try_for_each(|repair| repair.run(api))
}

impl Repair {
    fn run(&self, api: &mut Api) -> Result<()> {
        let before = api.clone();
        let outcome = (self.apply)(api).and_then(|()| {
            ensure!(*api != before, "it changes nothing");
            Ok(())
        });
        let (name, version) = (self.name, api.version);
        outcome.with_context(|| format!("repair {name} does not fit v0.0.{version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repair_fails_where_it_has_been_made_already() {
        for api in crate::codegen::repaired_apis().unwrap() {
            for repair in schemas::REPAIRS.iter().chain(queries::REPAIRS) {
                if repair.versions.contains(&api.version) {
                    let error = repair.run(&mut api.clone()).expect_err(repair.name);
                    assert!(
                        format!("{error:#}").ends_with("changes nothing"),
                        "{error:#}"
                    );
                }
            }
        }
    }
}
