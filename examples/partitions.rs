//! Lists the partitions and associations of the site at `SLURMRESTD_URL`, or of the sample site.
//!
//!     cargo run --example partitions --features mock

use std::io::Write;

use slurmrest::{Client, mock::Site};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let sample;
    let slurm = if std::env::var_os("SLURMRESTD_URL").is_some_and(|url| !url.is_empty()) {
        Client::from_env().await?
    } else {
        eprintln!("SLURMRESTD_URL is not set, so this is the built-in sample site.");
        sample = Site::sample().start("26.05").await?;
        sample.client("physicist").await?
    };

    let mut out = std::io::stdout();
    writeln!(
        out,
        "{:<12} {:<12} {:<16} ALLOWED QOS",
        "PARTITION", "MAX TIME", "ALLOWED ACCOUNTS"
    )?;
    for partition in slurm.partitions().await? {
        let accounts = rule(&partition.allow_accounts, &partition.deny_accounts);
        let qos = rule(&partition.allow_qos, &partition.deny_qos);
        writeln!(
            out,
            "{:<12} {:<12} {accounts:<16} {qos}",
            partition.name, partition.max_time
        )?;
    }

    writeln!(
        out,
        "\n{:<12} {:<12} {:<16} QOS",
        "ACCOUNT", "USER", "PARTITION"
    )?;
    for row in slurm.associations().await? {
        let user = row.user.unwrap_or_default();
        let partition = row.partition.unwrap_or_default();
        writeln!(
            out,
            "{:<12} {user:<12} {partition:<16} {}",
            row.account,
            row.qos.join(",")
        )?;
    }
    Ok(())
}

/// Slurm reads a deny list only where there is no allow list.
fn rule(allow: &[String], deny: &[String]) -> String {
    match (allow, deny) {
        ([], []) => "all".into(),
        ([], _) => format!("all but {}", deny.join(",")),
        _ => allow.join(","),
    }
}
