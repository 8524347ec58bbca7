//! A daemon that is down is an outage, and the other one still answers.

use slurmrest::{ErrorKind, mock::Daemon};

use super::{Stage, assert_kind, client, eventually, is_before, sleeper};

pub async fn a_stopped_controller_is_an_outage(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    site.stop_daemon(Daemon::Slurmctld);
    assert_kind(slurm.jobs().await, ErrorKind::Unavailable);
    let error = slurm.submit(sleeper()).await.unwrap_err();
    assert_eq!(
        (error.slurm_number(), error.may_have_applied()),
        (Some(1800), false)
    );
    assert!(slurm.qos().await.is_ok());
    site.start_daemon(Daemon::Slurmctld);
    eventually(site, async || slurm.jobs().await.ok()).await;
}

pub async fn a_stopped_database_is_an_outage(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    site.stop_daemon(Daemon::Slurmdbd);
    assert_kind(slurm.qos().await, ErrorKind::Unavailable);
    match slurm.partitions().await {
        Ok(partitions) => assert_eq!(partitions.len(), 13),
        // These open the database before anything else, and have no older version that does not.
        failure => {
            assert!(!is_before(&slurm, "24.05").await && is_before(&slurm, "24.05.3").await);
            assert_kind(failure, ErrorKind::Unavailable);
        }
    }
}
