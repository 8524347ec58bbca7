//! How squeue and sinfo go through their clusters, once or with `--iterate` again and again.

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, bail};

use super::{Cluster, CommandLine, format, report};
use crate::output;

/// Where a cluster's table stands in the output.
#[derive(Clone, Copy)]
pub struct Place {
    pub position: usize,
    /// Whether the user named the clusters, rather than taking the default.
    pub is_named: bool,
    pub is_one_of_several: bool,
}

/// A cluster that fails does not keep the others from being shown.
pub async fn run(
    line: &CommandLine,
    print: impl AsyncFn(&Cluster, Place) -> Result<()>,
) -> Result<ExitCode> {
    let pause = line.value("iterate").map(pause).transpose()?;
    let names = Cluster::names(line);
    let clusters = Cluster::chosen(names.as_deref()).await?;
    loop {
        if !line.has("noheader") && (pause.is_some() || line.has("long")) {
            output::line(format::date_line())?;
        }
        let mut status = ExitCode::SUCCESS;
        for (position, cluster) in clusters.iter().enumerate() {
            let place = Place {
                position,
                is_named: names.is_some(),
                is_one_of_several: clusters.len() > 1,
            };
            match print(cluster, place).await {
                Err(error) if error.is::<output::Closed>() => return Err(error),
                Err(error) => status = report::failure(&error),
                Ok(()) => {}
            }
        }
        let Some(pause) = pause else {
            return Ok(status);
        };
        output::line("")?;
        tokio::time::sleep(pause).await;
    }
}

/// The line above the table of the cluster at this position.
pub fn print_title(cluster: &str, position: usize) -> Result<()> {
    let gap = if position > 0 { "\n" } else { "" };
    output::line(format_args!("{gap}CLUSTER: {}", report::shown(cluster)))
}

fn pause(seconds: &str) -> Result<Duration> {
    match seconds.trim().parse() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds)),
        _ => bail!("--iterate={seconds} is not a positive number of seconds"),
    }
}
