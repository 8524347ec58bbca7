//! A file has the same effect as the sacctmgr commands that it stands for.

use slurmrest::ErrorKind;

use super::{checked_export, converge, crowded_site, database::Database, root_client, sacctmgr};
use crate::support::{Site, Suite, on_each_release};

on_each_release!(every_setting_is_stored_as_by_sacctmgr);

/// A key as sacctmgr spells it, which a file may too, and its value in three rounds.
type Setting = (&'static str, [&'static str; 3]);

const QOS: &[Setting] = &[
    ("Description", ["first", "second", "third"]),
    ("Priority", ["1", "2", "0"]),
    ("Flags", ["NoDecay,OverPartQOS", "DenyOnLimit", "-1"]),
    ("Preempt", ["preempt", "debug,long", "long"]),
    ("PreemptMode", ["cancel", "requeue", "cluster"]),
    ("PreemptExemptTime", ["00:03:05", "4", "-1"]),
    ("GraceTime", ["5", "6", "0"]),
    ("UsageFactor", ["0.25", "2", "-1"]),
    ("UsageThreshold", ["0.5", "7", "-1"]),
    ("LimitFactor", ["1.5", "8", "-1"]),
    ("MaxJobsPerAccount", ["9", "10", "-1"]),
    ("MaxJobsAccruePerAccount", ["11", "12", "-1"]),
    ("MaxJobsAccruePerUser", ["13", "14", "-1"]),
    ("MaxSubmitJobsPerAccount", ["15", "16", "-1"]),
    ("MaxTRESPerAccount", ["cpu=17", "node=18", "cpu=-1"]),
    ("MaxTRESPerUser", ["cpu=19", "cpu=20", "cpu=-1"]),
    ("MinTRES", ["cpu=2", "mem=1G", "cpu=-1,mem=-1"]),
];
/// sacctmgr 22.05 does not know these.
const RECENT_QOS: &[Setting] = &[
    ("MaxTRESRunMinsPerAccount", ["cpu=21", "cpu=22", "cpu=-1"]),
    ("MaxTRESRunMinsPerUser", ["cpu=23", "cpu=24", "cpu=-1"]),
];
const ASSOCIATION: &[Setting] = &[
    ("Fairshare", ["25", "parent", "1"]),
    ("Priority", ["26", "0", "-1"]),
    ("QOS", ["normal,debug", "debug,long", "long"]),
    ("DefaultQOS", ["debug", "debug", "-1"]),
    ("MaxJobsAccrue", ["27", "28", "-1"]),
];
const BOTH: &[Setting] = &[
    ("GrpJobs", ["29", "0", "-1"]),
    ("GrpJobsAccrue", ["30", "31", "-1"]),
    (
        "GrpTRES",
        ["cpu=32,mem=16G", "gres/gpu:a100=3,cpu=-1", "mem=-1"],
    ),
    ("GrpTRESRunMins", ["cpu=33", "gres/gpu=34", "cpu=-1"]),
    ("GrpWall", ["2-00:00:00", "35", "-1"]),
    ("MaxJobs", ["36", "37", "-1"]),
    ("MaxSubmitJobs", ["38", "39", "-1"]),
    (
        "MaxTRES",
        ["gres/gpu=2,gres/gpu:a100=1", "cpu=40", "gres/gpu=-1"],
    ),
    ("MaxNodes", ["41", "42", "-1"]),
    ("MaxTRESPerNode", ["cpu=43", "mem=1536", "cpu=-1"]),
    ("MaxTRESMins", ["cpu=44", "cpu=45", "cpu=-1"]),
    ("MaxWall", ["01:30:00", "46", "-1"]),
    ("MinPrioThresh", ["47", "48", "-1"]),
];
/// In a QOS, these need v0.0.42.
const LATE: &[Setting] = &[
    ("GrpSubmitJobs", ["49", "50", "-1"]),
    ("GrpTRESMins", ["cpu=51", "cpu=52", "cpu=-1"]),
];

async fn every_setting_is_stored_as_by_sacctmgr(suite: Suite) {
    let site = crowded_site(suite);
    let mut database = Database::read(&site);
    for &api in suite.apis().iter().filter(|&&api| api >= 38) {
        let slurm = root_client(&site, api).await;
        let late = if api >= 42 { LATE } else { &[] };
        let recent = if api >= 40 { RECENT_QOS } else { &[] };
        let qos = [QOS, BOTH, late, recent].concat();
        let association = [ASSOCIATION, BOTH, LATE].concat();
        let (ours, theirs) = (format!("ours{api}"), format!("theirs{api}"));

        for round in 0..3 {
            let file = file(&ours, &qos, &association, round);
            if api < 40 && round > 0 {
                let error = slurm.plan(&file.parse().unwrap()).await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                assert!(error.to_string().contains("needs API v0.0.40"), "{error}");
                break;
            }
            converge(&slurm, &file).await;
            sacctmgr(&site, &commands(&theirs, &qos, &association, round));
            assert_eq!(
                dump(&site, &ours),
                dump(&site, &theirs),
                "{api}, round {round}"
            );

            let changes = database.changes(&site);
            let is_named = |change: &&String| change.contains(&ours) || change.contains(&theirs);
            assert_eq!(changes.iter().find(|change| !is_named(change)), None);
        }
        checked_export(&slurm).await;
    }
}

fn file(name: &str, qos: &[Setting], association: &[Setting], round: usize) -> String {
    let pairs = |settings: &[Setting]| {
        let pair = |(key, values): &Setting| format!("{key}: '{}'", values[round]);
        Vec::from_iter(settings.iter().map(pair)).join(", ")
    };
    let (qos, association) = (pairs(qos), pairs(association));
    format!(
        "qos: [{{name: {name}, preempt_mode_is_complete: true, {qos}}}]
accounts: [{{name: {name}, parent: physics, {association}}}]
users: [{{name: {name}, account: teaching, partitions: [gpu, debug], {association}}}]"
    )
}

fn commands(name: &str, qos: &[Setting], association: &[Setting], round: usize) -> String {
    let pairs = |settings: &[Setting]| {
        let pair = |(key, values): &Setting| format!("{key}={}", values[round]);
        Vec::from_iter(settings.iter().map(pair)).join(" ")
    };
    let (qos, association) = (pairs(qos), pairs(association));
    match round {
        0 => format!(
            "s add qos {name} {qos}
s add account {name} Cluster=alpha Parent=physics {association}
s add user {name} Cluster=alpha Account=teaching Partition=gpu,debug {association}"
        ),
        _ => format!(
            "s modify qos {name} set {qos}
s modify account {name} set {association}
s modify user {name} set {association}"
        ),
    }
}

/// What `sacctmgr dump` and every column of the QOS table say of a name, without the name.
fn dump(site: &Site, name: &str) -> Vec<String> {
    let text = site.sh(&format!(
        "sacctmgr -i dump alpha file=/tmp/dump >/dev/null 2>&1; grep -v ^Parent /tmp/dump | grep {name}
mariadb slurm_acct_db -e 'select * from qos_table where name=\"{name}\"\\G' |
  grep -Ev '^ *(id|creation_time|mod_time):'"
    ));
    let mut lines: Vec<String> = text
        .lines()
        .map(|line| line.replace(name, "NAME"))
        .collect();
    lines.sort();
    let of_user = |line: &&String| line.starts_with("User - 'NAME'");
    assert_eq!(lines.iter().filter(of_user).count(), 2);
    lines
}
