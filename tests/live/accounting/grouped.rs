//! Usage in groups. Real jobs are stretched in the database, so that they cross the end of a month.

use std::collections::BTreeMap;

use slurmrest::model::{
    GroupedUsage, Release, Timestamp, Tres, UsageGroup, UsageGrouping, UsageSource,
};

use super::clients;
use crate::common::run;
use crate::support::{Daemon, Site, Suite, on_each_release};

on_each_release!(groups_equal_sacct_and_sreport);

/// CPU-seconds by their labels, with `|` between them.
type Sums = BTreeMap<String, u64>;

/// Each month with its part of the period.
const MONTHS: [(&str, &str, &str); 2] = [
    ("2025-10", "2025-10-30", "2025-11-01"),
    ("2025-11", "2025-11-01", "2025-11-20"),
];

const ACCOUNTS: &str = "
s add qos gone
s modify account chemistry set QOS+=gone
s add user physicist Account=science
s add user physicist WCKeys=grant,course DefaultWCKey=grant";

/// A default wckey, a choice of partitions, a resize, a requeue into another partition, a QOS that
/// is deleted, and a reservation that stays idle.
const JOBS: &str = "
set -E; trap 'echo line $LINENO; squeue -t all -o %i,%T,%r; sacct -aXD -o jobid,state,end' ERR
submit() { sbatch --parsable --uid $1 -D /tmp -o /dev/null -t 10 ${@:2} --wrap 'sleep 600'; }
all_run() { until [ $(squeue -ht R | wc -l) = 5 ]; do ((SECONDS < 120)); sleep 0.3; done; sleep 2; }
scontrol create reservation=idle StartTime=now Duration=10 Accounts=ops Nodes=cn004
submit physicist -c 2 -p open
submit physicist -A science -p open
submit physicist --wckey grant -p paused,open --qos long
resized=$(submit physicist --wckey course -A teaching -w head,cn001 -N 2)
requeued=$(submit chemist -p steady --qos gone --requeue)
all_run
scontrol update job $resized NumNodes=1
scontrol requeue $requeued
until [ $(squeue -hj $requeued -o %T) = PENDING ]; do ((SECONDS < 120)); sleep 0.3; done
# slurmd refuses a run that starts in the second in which the last one ended.
sleep 2
scontrol update job $requeued StartTime=now Partition=open
all_run
scancel -t R
scontrol delete reservation=idle
until [ $(sacct -naXDP -o state,end | grep -cv Unknown) = 7 ]; do ((SECONDS < 180)); sleep 0.3; done
until sacctmgr -i delete qos gone; do ((SECONDS < 180)); sleep 0.3; done";

/// A second becomes three hours, from ten hours before November.
const STRETCH: &str = "mariadb slurm_acct_db <<'SQL'
set @zero = unix_timestamp('2025-10-31 14:00'),
    @first = (select cast(min(time_start) as signed) from alpha_job_table);
update alpha_job_table set time_submit = @zero + (cast(time_submit as signed) - @first) * 10800,
    time_eligible = time_submit, time_start = @zero + (time_start - @first) * 10800,
    time_end = @zero + (time_end - @first) * 10800;
update alpha_resv_table set time_start = @zero, time_end = @zero + 86400;
update alpha_event_table set time_start = @zero - 5 * 86400 where node_name = '';
SQL
sacctmgr -i rollup 2025-10-30 2025-11-20";

async fn groups_equal_sacct_and_sreport(suite: Suite) {
    let site = Site::builder(suite)
        .append(
            "slurm.conf",
            "TrackWCKey=yes\nSchedulerParameters=batch_sched_delay=0,sched_interval=1",
        )
        .append("slurmdbd.conf", "TrackWCKey=yes")
        .append("accounts.sh", ACCOUNTS)
        .start();
    site.sh(JOBS);
    site.sh(STRETCH);

    for zone in ["UTC", "IST-5:30", "EST5EDT,M3.2.0,M11.1.0"] {
        for by in [
            "partition",
            "wckey,month",
            "month,user,account,qos,partition,wckey",
        ] {
            let usage = usage(&site, "root", zone, &format!("--by {by}"));
            assert_eq!(sums(&usage), sacct(&site, zone, by, "-a"), "{by} in {zone}");
        }
    }
    let narrow = usage(&site, "root", "UTC", "--by qos,partition --account science");
    let below = "-a -A science,physics,chemistry";
    assert_eq!(sums(&narrow), sacct(&site, "UTC", "qos,partition", below));

    let all = sacct(&site, "UTC", "partition,qos,wckey", "-a");
    assert_eq!(all.len(), 5);
    for (api, slurm) in clients(&site, "physicist") {
        use UsageGrouping::{Partition, Qos, Wckey};
        let period = Timestamp::parse_past("2025-10-30").unwrap()
            ..Timestamp::parse_past("2025-11-20").unwrap();
        let usage = slurm.usage(period).by(&[Partition, Qos, Wckey]).await;
        assert_eq!(sums(&usage.unwrap()), all, "v{api}");
    }
    groups_equal_sreport(&site);

    // The physicist is shown the account physics, but only their own row in its parent.
    site.sh("echo PrivateData=usage,users,jobs >>/etc/slurm/slurmdbd.conf");
    site.restart_daemon(Daemon::Slurmdbd);
    let own = usage(&site, "physicist", "UTC", "--by user,account,month");
    let expected = sacct(&site, "UTC", "user,account,month", "-u physicist");
    assert_eq!(sums(&own), expected);
    let own = usage(&site, "physicist", "UTC", "--by account,month");
    assert_eq!(own.total().cpus(), Some(expected.values().sum()));
}

fn groups_equal_sreport(site: &Site) {
    let ours = |by: &str| usage(site, "root", "UTC", &format!("--by {by},month"));

    let mut wckeys = sums(&ours("user,wckey"));
    wckeys.retain(|labels, _| !labels.contains("||"));
    let mut theirs = sreport(site, "UserUtilizationByWckey", &["Login", "WCKey"]);
    theirs.retain(|labels, _| !labels.starts_with('|') && !labels.contains("||"));
    assert_eq!(wckeys, theirs);

    let accounts = ours("account");
    let mut theirs = sreport(site, "AccountUtilizationByUser", &["Login", "Account"]);
    let has_rollups = site.suite.release() >= Release::new(23, 11);
    assert_eq!(accounts.source == UsageSource::Rollups, has_rollups);
    let is_idle = |labels: &str| labels.contains("|ops|");
    if !has_rollups {
        theirs.retain(|labels, _| !is_idle(labels) && !labels.contains("|root|"));
    }
    let of_account =
        |(labels, &used): (&String, &u64)| Some((labels.strip_prefix('|')?.to_owned(), used));
    let mut found = sums(&accounts);
    found.retain(|labels, _| has_rollups || !labels.starts_with("root|"));
    assert_eq!(found, Sums::from_iter(theirs.iter().filter_map(of_account)));

    // The idle reservation is nobody's, and still counts once.
    theirs.retain(|labels, _| !labels.starts_with('|') || is_idle(labels));
    assert_eq!(theirs.keys().any(|labels| is_idle(labels)), has_rollups);
    assert_eq!(sums(&ours("user,account")), theirs);
}

fn usage(site: &Site, user: &str, zone: &str, arguments: &str) -> GroupedUsage {
    let arguments = format!("usage --json -S 2025-10-30 -E 2025-11-20 {arguments}");
    let printed = run(site
        .slurmrest(user)
        .env("TZ", zone)
        .args(arguments.split(' ')));
    serde_json::from_value(printed.json()).unwrap()
}

fn sums(usage: &GroupedUsage) -> Sums {
    let sum = |row: &UsageGroup| {
        let labels = usage.by.iter().map(|&by| row.label(by).unwrap_or_default());
        (
            Vec::from_iter(labels).join("|"),
            row.tres_seconds.cpus().unwrap(),
        )
    };
    usage.rows.iter().map(sum).collect()
}

/// Runs are clipped here, since on 22.05 the record after a resize starts before it was submitted.
fn sacct(site: &Site, zone: &str, by: &str, arguments: &str) -> Sums {
    let lines = site.table(&format!(
        "SLURM_TIME_FORMAT=%s sacct -XDP -S 2025-10-29 -E 2025-11-21 {arguments} \
         -o user,account,partition,qos,wckey,submit,start,end,alloctres"
    ));
    let seconds = |text: &str| text.parse::<u64>().unwrap();
    let mut sums = Sums::new();
    for (month, since, until) in MONTHS {
        let [since, until] =
            [since, until].map(|day| seconds(&site.sh(&format!("TZ={zone} date -d {day} +%s"))));
        for line in &lines {
            let label = |grouping| match grouping {
                "month" => month,
                "user" => &line["User"],
                "account" => &line["Account"],
                "partition" => &line["Partition"],
                "qos" => &line["QOS"],
                _ => line["WCKey"].trim_start_matches('*'),
            };
            let allocated: Tres = line["AllocTRES"].parse().unwrap();
            let cpus = allocated.cpus().unwrap_or(0);
            let labels = Vec::from_iter(by.split(',').map(label)).join("|");
            let (start, end) = (seconds(&line["Start"]), seconds(&line["End"]));
            let start = start.max(seconds(&line["Submit"]));
            *sums.entry(labels).or_default() +=
                cpus * end.min(until).saturating_sub(start.max(since));
        }
    }
    sums.retain(|_, used| *used > 0);
    sums
}

/// The labels are these columns, and then the month.
fn sreport(site: &Site, report: &str, columns: &[&str]) -> Sums {
    let mut sums = Sums::new();
    for (month, since, until) in MONTHS {
        let lines = site.table(&format!(
            "sreport -P -t seconds cluster {report} start={since} end={until} | grep '|'"
        ));
        for line in lines {
            // A wckey has a second line, with a star, for the jobs that got it as their default.
            let labels = columns
                .iter()
                .map(|&column| line[column].trim_start_matches('*'));
            let labels = Vec::from_iter(labels.chain([month])).join("|");
            *sums.entry(labels).or_default() += line["Used"].parse::<u64>().unwrap();
        }
    }
    sums.retain(|_, used| *used > 0);
    sums
}
