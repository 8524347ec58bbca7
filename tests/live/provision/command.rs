//! `plan`, `apply` and `export` as a site would run them.

use std::{fs, process::Stdio};

use super::{converge, on_recent_releases, sacctmgr};
use crate::{
    common::run,
    support::{Site, Suite, on_each_release, wait_until},
};

on_each_release!(a_killed_apply_is_finished_by_the_next_and_the_user_can_submit);
on_recent_releases!(defaults_move_with_their_lists_and_failures_are_told_apart);

async fn a_killed_apply_is_finished_by_the_next_and_the_user_can_submit(suite: Suite) {
    const USERS: usize = 60;
    let site = Site::start(suite);
    let mut yaml = include_str!("../../provision/first-format.yaml").to_owned();
    if suite == Suite::Bookworm {
        yaml = yaml.replace("comment: visiting", "");
    }
    // Each has a limit of its own, and so a request of its own.
    yaml.extend(
        (1..=USERS).map(|n| format!("  - {{name: u{n}, account: optics, max_jobs: {n}}}\n")),
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, yaml).unwrap();
    let command = |arguments: &[&str]| {
        let mut command = site.slurmrest("root");
        command.args(arguments).arg(file.path());
        command
    };
    let users = || {
        site.table("sacctmgr -P show assoc account=optics format=user")
            .len()
    };

    let refusal = run(&mut command(&["apply"])).failure();
    assert!(refusal.contains("--yes"), "{refusal}");
    assert_eq!(users(), 0);

    let mut child = command(&["apply", "--yes"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    // Returns once the first of those users is in.
    site.sh("timeout 120 bash -c 'until sacctmgr -nP show user u1 | grep -q u1; do :; done'");
    child.kill().unwrap();
    child.wait().unwrap();
    let is_settled = async || run(&mut command(&["apply", "--yes"])).code == Some(0);
    let pending = run(&mut command(&["plan", "--detailed-exitcode"]));
    assert_eq!(pending.code, Some(3), "{pending:?}");

    // The request that was under way may still land, and outdate the first plan.
    wait_until("apply succeeds", is_settled).await;
    assert_eq!(users(), USERS + 3);
    let again = run(&mut command(&["apply", "--json", "--detailed-exitcode"])).json();
    assert_eq!(
        (&again["changed"], &again["changes"]),
        (&false.into(), &serde_json::json!([]))
    );

    let submit = "cd /tmp; sbatch --partition debug --time 1 --wrap true";
    wait_until("guest can submit", async || {
        site.try_sh_as("guest", submit).code == Some(0)
    })
    .await;
    let job = &site.show("job")[0];
    assert_eq!((&job["Account"], &job["QOS"]), ("optics", "debug"));

    fs::write(&file, run(site.slurmrest("root").arg("export")).success()).unwrap();
    assert_eq!(
        run(&mut command(&["plan", "--json"])).json()["changed"],
        false
    );
}

async fn defaults_move_with_their_lists_and_failures_are_told_apart(suite: Suite) {
    let site = Site::start(suite);
    sacctmgr(
        &site,
        "s add account lab QOS=normal DefaultQOS=normal
s add user heir Account=lab
s add user own Account=lab QOS=normal",
    );
    let swap = "accounts: [{name: lab, qos: [long], default_qos: long}]
users: [{name: own, qos: [debug, long]}, {name: new, account: lab}]";
    converge(&site.client("root").await, swap).await;
    let rows = site.sh("sacctmgr -nP show assoc account=lab format=user,qos,defaultqos | sort");
    let expected = [
        "heir|long|long",
        "new|long|long",
        "own|debug,long|long",
        "|long|long",
    ];
    assert_eq!(Vec::from_iter(rows.lines()), expected);

    // A coordinator may do the first of these, but not the second.
    let file = tempfile::NamedTempFile::new().unwrap();
    let yaml = "users:
  - {name: guest, account: physics}
  - {name: guest, account: ops}
  - {name: other, account: physics, max_jobs: 1}";
    fs::write(&file, yaml).unwrap();
    let finished = run(site
        .slurmrest("physicist")
        .args(["apply", "-y", "--json"])
        .arg(file.path()));
    let report: serde_json::Value = serde_json::from_str(&finished.stdout).unwrap();
    let changes = report["changes"].as_array().unwrap();
    let outcomes = Vec::from_iter(
        changes
            .iter()
            .map(|change| change["outcome"].as_str().unwrap()),
    );
    assert_eq!(
        outcomes,
        ["done", "done", "failed", "skipped", "skipped"],
        "{report}"
    );
    assert!(finished.failure().contains("user=guest account=ops"));
    assert_eq!(
        site.sh("sacctmgr -nP show assoc user=guest,other format=account"),
        "physics"
    );

    a_held_job_is_named_as_the_obstacle(&site).await;
    super::private_data::hidden_is_not_taken_for_absent(&site).await;
}

async fn a_held_job_is_named_as_the_obstacle(site: &Site) {
    let id = site.sh_as("engineer", "sbatch --parsable --hold --wrap true");
    let in_accounting = format!("sacct -nXP -j {id} -o jobid");
    wait_until("accounting has the job", async || {
        site.sh(&in_accounting) == id
    })
    .await;
    let slurm = site.client("root").await;
    let declaration = "users: [{name: engineer, state: absent}]".parse().unwrap();
    let plan = slurm.plan(&declaration).await.unwrap();
    assert_eq!(plan.steps()[0].blocking_jobs(), [id.parse().unwrap()]);
    let error = slurm.apply(&plan, |_| {}).await.into_result().unwrap_err();
    assert!(
        error.to_string().contains(&format!("running job {id};")),
        "{error}"
    );
    assert_eq!(site.sh("squeue -h -u engineer -o %T"), "PENDING");
}
