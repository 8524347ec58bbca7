//! `plan`, `apply` and `export`.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use slurmrest::{
    printable,
    provision::{Declaration, Plan},
};

use crate::{context::Context, output};

/// 1 is any failure, and 2 a mistake in the arguments.
const CHANGED: u8 = 3;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show what differs between a file of QOS, accounts and users, and the database
    Plan(Source),
    /// Make the database match such a file, changing nothing that it does not name
    Apply {
        #[command(flatten)]
        source: Source,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
    /// Print the QOS, accounts and users as a file for plan and apply
    Export,
}

#[derive(Debug, clap::Args)]
pub struct Source {
    /// The provisioning file, in YAML or JSON
    file: PathBuf,
    /// Exit with 3 instead of 0 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
}

/// The JSON of a report, for a plan with no steps.
#[derive(serde::Serialize)]
struct EmptyReport {
    #[serde(flatten)]
    plan: Plan,
    error: (),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Plan(source) => {
                let declaration = Declaration::from_file(&source.file)?;
                let plan = context.client().await?.plan(&declaration).await?;
                context.show(&plan, Plan::to_string)?;
                Ok(source.status(!plan.is_empty()))
            }
            Self::Apply { source, yes } => apply(context, &source, yes).await,
            Self::Export => {
                let export = context.client().await?.export().await?;
                context.show(&export, |export| {
                    let yaml = export.to_string();
                    Vec::from_iter(yaml.lines().map(printable)).join("\n")
                })?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

impl Source {
    fn status(&self, changed: bool) -> ExitCode {
        if changed && self.detailed_exitcode {
            CHANGED.into()
        } else {
            ExitCode::SUCCESS
        }
    }
}

async fn apply(context: &Context, source: &Source, is_approved: bool) -> Result<ExitCode> {
    let declaration = Declaration::from_file(&source.file)?;
    let slurm = context.client().await?;
    let plan = slurm.plan(&declaration).await?;
    if plan.is_empty() {
        // Applying it would only read the database once more.
        let report = EmptyReport { plan, error: () };
        output::even_if_closed(context.show(&report, |report| report.plan.to_string()))?;
        return Ok(ExitCode::SUCCESS);
    }
    if !is_approved {
        ask(&plan)?;
    } else if !context.options.json {
        output::even_if_closed(output::line(&plan))?;
    }

    let bar = ProgressBar::new(plan.steps().len() as u64);
    let report = slurm
        .apply(&plan, |sent| bar.set_position(sent as u64))
        .await;
    bar.finish_and_clear();
    output::even_if_closed(context.show(&report, ToString::to_string))?;
    let status = source.status(report.changed());
    report.into_result()?;
    Ok(status)
}

/// Shows the plan beside the question, on standard error, wherever the output may be going.
fn ask(plan: &Plan) -> Result<()> {
    let mut terminal = io::stderr();
    writeln!(terminal, "{plan}")?;
    if !io::stdin().is_terminal() || !terminal.is_terminal() {
        bail!("nothing was changed: there is no terminal to ask on; add --yes to apply");
    }
    write!(terminal, "Apply these changes? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        bail!("nothing was changed");
    }
    Ok(())
}
