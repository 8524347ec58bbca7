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
    for it in partitions {
        let accounts = rule(&it.allow_accounts, &it.deny_accounts);
        let qos = rule(&it.allow_qos, &it.deny_qos);
        print([&it.name, &it.max_time.to_string(), &accounts, &qos])?;
    }

    writeln!(io::stdout())?;
    print(["ACCOUNT", "USER", "PARTITION", "QOS"])?;
    for it in associations {
        let user = it.user.as_deref().unwrap_or("-");
        let partition = it.partition.as_deref().unwrap_or("-");
        print([&it.account, user, partition, &it.qos.join(",")])?;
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
