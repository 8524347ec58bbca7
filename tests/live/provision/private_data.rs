//! What a coordinator can provision under `PrivateData`, and what is refused.

use slurmrest::{Client, ErrorKind};

use super::{checked_export, converge, sacctmgr};
use crate::support::{Daemon, Site};

/// Runs on a default site, whose slurmdbd it restarts.
pub async fn hidden_is_not_taken_for_absent(site: &Site) {
    sacctmgr(site, "s add account sub Parent=physics");
    let rows_of = |user: &str| {
        site.sh(&format!(
            "mariadb -NB slurm_acct_db -e 'select distinct acct, is_def from alpha_assoc_table \
             where user=\"{user}\" and deleted=0 and (is_def=1 or `partition`=\"\") order by acct' | xargs"
        ))
    };
    let slurm = site.client("physicist").await;

    set_private_data(site, "users");
    for file in [
        "users: [{name: chemist, state: absent}]",
        "users: [{name: chemist, account: chemistry, state: absent}]",
        "users: [{name: chemist, max_jobs: 1}]",
        "users: [{name: chemist, admin_level: none}]",
        "accounts: [{name: chemistry, state: absent}]",
        "accounts: [chemistry]",
        "accounts: [{name: chemistry, no_users: true}]",
        "accounts: [{name: teaching, exact_users: [physicist]}]",
    ] {
        assert_hidden(&slurm, file).await;
    }
    let error = slurm.remove_user("chemist").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission, "{error}");

    // The chemist has a hidden default account, and the newcomer has none.
    let members = "users: [{name: chemist, account: physics}, {name: newcomer, account: physics},
  {name: newcomer, account: sub, partitions: [gpu, debug]}]";
    converge(&slurm, members).await;
    assert_eq!(rows_of("chemist"), "chemistry 1 physics 0");
    assert_eq!(rows_of("newcomer"), "physics 1");
    assert!(checked_export(&slurm).await.is_partial());

    let leavers = "users: [{name: chemist, account: physics, state: absent},
  {name: newcomer, account: physics, state: absent}, {name: newcomer, account: sub, state: absent}]";
    converge(&slurm, leavers).await;
    assert_eq!(rows_of("chemist"), "chemistry 1");
    assert_eq!(site.sh("sacctmgr -nP show assoc user=newcomer"), "");

    for (users, chemists_rows) in [("chemist, ", "chemistry 1 physics 0"), ("", "chemistry 1")] {
        let file = format!("accounts: [{{name: physics, exact_users: [{users}physicist, guest]}}]");
        converge(&slurm, &file).await;
        assert_eq!(rows_of("chemist"), chemists_rows);
    }

    set_private_data(site, "accounts");
    for file in [
        "accounts: [{name: ops, description: other}]",
        "accounts: [{name: ops, coordinators: [{name: engineer, state: absent}]}]",
    ] {
        assert_hidden(&slurm, file).await;
    }
    // Only an operator may remove the user's record.
    let plan = converge(&slurm, "users: [{name: guest, state: absent}]").await;
    assert!(plan.contains("the record of user guest stays"), "{plan}");
    assert_eq!(rows_of("guest"), "");
}

fn set_private_data(site: &Site, value: &str) {
    site.sh(&format!(
        "sed -i /^PrivateData/d /etc/slurm/slurmdbd.conf
echo PrivateData={value} >>/etc/slurm/slurmdbd.conf"
    ));
    site.restart_daemon(Daemon::Slurmdbd);
}

async fn assert_hidden(slurm: &Client, file: &str) {
    let error = slurm.plan(&file.parse().unwrap()).await.expect_err(file);
    assert_eq!(error.kind(), ErrorKind::Permission, "{error}");
    assert!(error.to_string().contains("PrivateData hides"), "{error}");
}
