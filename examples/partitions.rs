//! Lists the partitions and associations of the site at `SLURMRESTD_URL`, or of the sample site.
//!
//!     cargo run --example partitions --features mock

use std::io::{self, Write};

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
    let (partitions, associations) = tokio::try_join!(slurm.partitions(), slurm.associations())?;

    print(["PARTITION", "MAX TIME", "ACCOUNTS", "QOS"])?;
    for partition in partitions {
        let accounts = rule(&partition.allow_accounts, &partition.deny_accounts);
        let qos = rule(&partition.allow_qos, &partition.deny_qos);
        print([
            &partition.name,
            &partition.max_time.to_string(),
            &accounts,
            &qos,
        ])?;
    }

    writeln!(io::stdout())?;
    print(["ACCOUNT", "USER", "PARTITION", "QOS"])?;
    for row in associations {
        let user = row.user.as_deref().unwrap_or("-");
        let partition = row.partition.as_deref().unwrap_or("-");
        print([&row.account, user, partition, &row.qos.join(",")])?;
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

fn print([a, b, c, d]: [&str; 4]) -> io::Result<()> {
    writeln!(io::stdout(), "{a:<12} {b:<12} {c:<18} {d}")
}
