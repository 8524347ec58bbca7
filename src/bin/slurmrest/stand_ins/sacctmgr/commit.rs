//! What all writes share: their cluster, the question before them, and the lines that name records.

use std::{fmt::Display, io::Write, process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use slurmrest::{
    Client,
    model::{Association, AssociationKey},
    provision::{Declaration, Plan},
};

use super::{
    Session,
    conditions::{Conditions, is_same},
    say,
};
use crate::{
    output,
    stand_ins::{Cluster, report},
};

const TIME_TO_DECIDE: Duration = Duration::from_secs(30);

/// The cluster whose associations a command writes.
pub struct Target {
    pub slurm: Client,
    pub name: String,
}

impl Target {
    pub async fn matching(&self, conditions: &Conditions) -> Result<Vec<Association>> {
        let mut rows = conditions.associations(&self.slurm).await?;
        rows.retain(|row| row.cluster == self.name);
        Ok(rows)
    }
}

impl Session {
    /// Without a name sacctmgr writes to every cluster, so there must be only one.
    pub async fn target(&self, names: &[String]) -> Result<Target> {
        let own = self.slurm.cluster_name().await?;
        let slurm = match names {
            [name] if is_same(name, &own) => self.slurm.clone(),
            [name] => Cluster::one(Some(name)).await?.client,
            [] if self.slurm.clusters().await?.len() <= 1 => self.slurm.clone(),
            _ => bail!("this stand-in writes to one cluster at a time; name it with cluster={own}"),
        };
        let name = slurm.cluster_name().await?;
        Ok(Target { slurm, name })
    }

    /// Makes a change that `lines` describe, if the user agrees.
    pub async fn commit(
        &self,
        lines: &str,
        write: impl Future<Output = Result<()>>,
    ) -> Result<ExitCode> {
        if self.is_immediate {
            write.await?;
            return say(lines, ExitCode::SUCCESS);
        }
        say(lines, ExitCode::SUCCESS)?;
        if !self.confirm("Would you like to commit changes?").await? {
            return say(" Changes Discarded", ExitCode::SUCCESS);
        }
        write.await.map(|()| ExitCode::SUCCESS)
    }

    pub async fn confirm(&self, question: &str) -> Result<bool> {
        if self.is_immediate {
            return Ok(true);
        }
        let seconds = TIME_TO_DECIDE.as_secs();
        let prompt = format!("{question} (You have {seconds} seconds to decide)\n(N/y): ");
        output::write(|out| write!(out, "{prompt}"))?;
        let (sender, answer) = tokio::sync::oneshot::channel();
        // A thread of its own, which does not keep the program from ending.
        std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
        let answer = tokio::time::timeout(TIME_TO_DECIDE, answer).await;
        output::line(if answer.is_ok() { "" } else { "timeout" })?;
        Ok(matches!(answer, Ok(Ok(Some(Ok(line)))) if line.starts_with(['y', 'Y'])))
    }

    /// What sacctmgr prints if no QOS or association matches.
    pub fn nothing(&self, done: &str) -> Result<ExitCode> {
        let indent = if self.is_since(25, 5) { "  " } else { " " };
        say(&format!("{indent}Nothing {done}"), ExitCode::FAILURE)
    }
}

/// Plans, and refuses a plan that jobs would stop halfway.
pub async fn plan(slurm: &Client, declaration: &Declaration) -> Result<Plan> {
    let plan = slurm.plan(declaration).await?;
    if let Some(step) = (plan.steps().iter()).find(|step| !step.blocking_jobs().is_empty()) {
        bail!("nothing was changed:\n{step}");
    }
    plan.notes().iter().for_each(report::warning);
    Ok(plan)
}

pub async fn apply(slurm: &Client, plan: &Plan) -> Result<()> {
    Ok(slurm.apply(plan, |_| {}).await.into_result()?)
}

pub async fn declare(slurm: &Client, declaration: &Declaration) -> Result<()> {
    apply(slurm, &plan(slurm, declaration).await?).await
}

/// A heading, and the indented names under it. Nothing without a name.
pub fn section(heading: &str, names: impl IntoIterator<Item: Display>) -> String {
    let lines = String::from_iter(names.into_iter().map(|name| format!("  {name}\n")));
    if lines.is_empty() {
        return lines;
    }
    format!(" {heading}\n{lines}")
}

/// `C = alpha  A = physics  U = ada  P = gpu`, with the account padded to `width`.
pub fn describe(cluster: &str, key: &AssociationKey, width: usize) -> String {
    let mut line = format!("C = {cluster:10} A = {:width$}", key.account_name());
    line.extend(key.user_name().map(|user| format!(" U = {user:9}")));
    line.extend(key.partition_name().map(|name| format!(" P = {name}")));
    line
}

/// The same for a row that a command named, where an account comes with its parent.
pub fn describe_row(row: &Association, width: usize) -> String {
    match &row.parent {
        Some(parent) => format!("C = {:10} A = {} of {parent}", row.cluster, row.account),
        None if row.user.is_none() => describe(&row.cluster, &row.into(), 0),
        None => describe(&row.cluster, &row.into(), width),
    }
}
