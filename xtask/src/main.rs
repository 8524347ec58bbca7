//! The project's automation. It does not depend on the library, so it runs when that is broken.

mod codegen;
mod lab;
mod python;
mod spec;

use std::path::Path;

use clap::Parser;

#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Write the shape files in `openapi/` from running daemons or saved `/openapi` replies
    Spec(spec::Spec),
    /// Generate the typed modules and their table of operations from `openapi/`
    Codegen(codegen::Codegen),
    /// Generate the Python package's classes from the crate's public API
    Python(python::Python),
    /// Run real Slurm sites on this machine
    #[command(subcommand)]
    Lab(lab::Command),
    /// Run the tests that need real Slurm sites
    Live(lab::Live),
    /// Make every call of the client on real Slurm, and compare with Slurm's own commands
    Conformance(lab::Conformance),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Spec(task) => task.run(),
        Task::Codegen(task) => task.run(),
        Task::Python(task) => task.run(),
        Task::Lab(task) => task.run(),
        Task::Live(task) => task.run(),
        Task::Conformance(task) => task.run(),
    }
}

/// The root of the repository.
fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}
