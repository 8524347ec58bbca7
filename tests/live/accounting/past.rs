//! Days of history, made by copying a real job's rows in the database.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use slurmrest::Client;
use slurmrest::model::{
    HistoryFilter, JobRecord, Release, RunState, Timestamp, Usage, UsageRow, UsageSource,
};

use super::{clients, sacct};
use crate::common::{Row, run};
use crate::support::{Site, Suite, on_each_release, wait_until};

on_each_release!(days_of_history_equal_sacct_and_sreport);

const DAY: i64 = 86_400;

/// Copies job 1 and its step 300 times, from `@zero` on. Times fall on quarters of an hour, where
/// windows meet. Every run has one step at its start and one at its end.
const COPIES: &str = "
create temporary table j select t.*, seq from alpha_job_table t, seq_1_to_300 where id_job = 1;
update j set job_db_inx = 1000 + seq, id_job = 1000 + seq, id_user = @physicist, account = 'physics',
    time_submit = @zero + 900 * seq - 60, time_eligible = @zero + 900 * seq,
    time_start = time_eligible + elt(1 + seq % 3, 0, 900, 9000),
    time_end = time_start + elt(1 + seq % 7, 0, 0, 1, 900, 3600, 5000, 100000),
    state = elt(1 + seq % 5, 3, 3, 5, 6, 4),
    job_name = elt(1 + seq % 4, 'plain', '007', 'no', 'a[1-2] b'),
    tres_alloc = concat('1=', 1 + seq % 4, ',2=1000,4=1,5=1', if(seq % 6, '', ',1001=2'));
update j join alpha_assoc_table a on a.user = 'chemist' and a.partition = if(seq % 8, '', 'debug')
    set j.id_assoc = a.id_assoc, account = a.acct, id_user = @chemist, j.partition = 'debug', id_qos = 2
    where seq % 4 = 0;
update j join alpha_assoc_table a on a.user = 'departed'
    set j.id_assoc = a.id_assoc, account = a.acct, id_user = 4242 where seq % 9 = 0;
-- Requeued, cancelled in the queue, cancelled while held, and still pending.
update j set id_job = id_job + 1, state = 1024 where seq % 20 = 1;
update j set state = 4, time_start = 0, nodelist = 'None assigned', tres_alloc = '' where seq % 20 in (3, 5, 7);
update j set time_eligible = 0 where seq % 20 = 5;
update j set state = 0, time_end = 0 where seq % 20 = 7;

create temporary table s select t.*, j.seq as run, n.seq from alpha_step_table t, j, seq_0_to_1 n
    where j.time_start;
update s join j on run = j.seq set s.job_db_inx = j.job_db_inx, id_step = s.seq,
    s.time_start = if(s.seq, j.time_end, j.time_start), s.time_end = if(s.seq, j.time_end, j.time_start);
alter table s drop seq, drop run;
alter table j drop seq;
insert into alpha_job_table select * from j;
insert into alpha_step_table select * from s;
update alpha_event_table set time_start = @zero - 86400;
";

async fn days_of_history_equal_sacct_and_sreport(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurmdbd.conf", "MaxQueryTimeRange=20:00:00")
        .append("accounts.sh", "s add user departed Account=ops")
        .start();
    site.sh_as("physicist", "sbatch -o /dev/null -t 5 --wrap true");
    wait_until("the job has ended in accounting", async || {
        let lines = sacct(&site, "-j 1");
        lines.len() == 2 && lines.iter().all(|line| line["State"] == *"COMPLETED")
    })
    .await;
    let zero = (Timestamp::now().unix() / DAY - 6) * DAY;
    // On 22.05 the row of so short a job lacks its owner's id and its account for some seconds.
    let [chemist, physicist] = ["id -u chemist", "id -u physicist"].map(|id| site.sh(id));
    site.sh(&format!(
        "mariadb slurm_acct_db <<'SQL'\nset @zero = {zero}, @chemist = {chemist}, \
         @physicist = {physicist};{COPIES}SQL\n\
         sacctmgr -i rollup $(date -d @{zero} +%F) $(date +%F)"
    ));

    let clients = clients(&site, "physicist");
    history_equals_sacct(&site, &clients, zero + DAY / 2, zero + 3 * DAY).await;
    for (first, last) in [(24, 72), (2, 25), (0, 77)] {
        usage_equals_sreport(&site, &clients, zero + first * 3_600, zero + last * 3_600).await;
    }
    for (first, last) in [(2_400, 25 * 3_600 + 1), (600, 77 * 3_600 + 2_400)] {
        usage_equals_sreport(&site, &clients, zero + first, zero + last).await;
    }
    lists_select_as_in_sreport(&site, zero + DAY, zero + 3 * DAY);
}

fn lists_select_as_in_sreport(site: &Site, since: i64, until: i64) {
    for (key, names) in [
        ("accounts", "Science,physics,OPS"),
        ("users", "chemist,physicist"),
    ] {
        let lines = site.table(&format!(
            "sreport -P cluster AccountUtilizationByUser start=uts{since} end=uts{until} \
             {key}={names} | grep '|'"
        ));
        let label = |line: &Row| format!("{} {}", &line["Account"], &line["Login"]);
        let theirs = Vec::from_iter(BTreeSet::from_iter(lines.iter().map(label)));
        let arguments = format!(
            "usage --json -S {} -E {} --{key} {names}",
            time(since),
            time(until)
        );
        let usage = run(site.slurmrest("root").args(arguments.split(' '))).json();
        let usage: Usage = serde_json::from_value(usage).unwrap();
        let label = |row: UsageRow| format!("{} {}", row.account, row.user.unwrap_or_default());
        let mut ours = Vec::from_iter(usage.rows.into_iter().map(label));
        ours.sort();
        assert_eq!(ours, theirs, "{key}");
    }
}

async fn history_equals_sacct(site: &Site, clients: &[(u8, Client)], since: i64, until: i64) {
    let all = || {
        HistoryFilter::default()
            .since(time(since))
            .until(time(until))
    };
    let mut cases = vec![
        (String::new(), all()),
        (
            "-u chemist,physicist".into(),
            all().user("chemist").user("physicist"),
        ),
        // No host knows this user any more, so sacct has to go by the account.
        (
            "-A ops,chemistry".into(),
            all().user("departed").user("chemist"),
        ),
        (
            "-A ops,physics".into(),
            all().account("ops").account("Physics"),
        ),
        (
            "-r debug -q debug".into(),
            all().partition("debug").qos("debug"),
        ),
        ("--name plain".into(), all().name("plain")),
        ("--name 007,no".into(), all().name("007").name("no")),
        ("-j 1062,1065".into(), all().id(1062).id(1065)),
    ];
    for states in ["F,TO", "CA", "R", "PD", "RQ", "RQ,CA"] {
        let parsed = states
            .split(',')
            .map(|state| state.parse::<RunState>().unwrap());
        cases.push((
            format!("-s {states}"),
            parsed.fold(all(), HistoryFilter::state),
        ));
    }
    for (arguments, filter) in cases {
        let lines = sacct(site, &format!("-X -S uts{since} -E uts{until} {arguments}"));
        let mut expected: Vec<_> = (lines.iter())
            .map(|line| format!("{} {}", &line["JobID"], &line["Submit"]))
            .collect();
        expected.sort();
        assert!(expected.len() > 2, "{arguments} should match something");
        let with_steps = ["", "-s PD", "-s RQ"].contains(&&*arguments);
        let filter = if with_steps {
            filter.with_steps()
        } else {
            filter
        };
        for (api, slurm) in clients {
            let history = slurm.history(filter.clone());
            let records: Vec<JobRecord> = history.try_collect().await.unwrap();
            let key = |record: &JobRecord| format!("{} {}", record.id, record.submit_time.unix());
            let mut found: Vec<_> = records.iter().map(key).collect();
            found.sort();
            assert_eq!(found, expected, "v{api} {arguments}");
            for record in records.iter().filter(|record| record.has_started()) {
                let steps = record.steps.as_ref().map(Vec::len);
                assert_eq!(steps, with_steps.then_some(2), "v{api} {record:?}");
            }
        }
    }
}

async fn usage_equals_sreport(site: &Site, clients: &[(u8, Client)], since: i64, until: i64) {
    let lines = site.table(&format!(
        "sreport -P -t seconds -T cpu,mem,gres/gpu cluster AccountUtilizationByUser \
         start=uts{since} end=uts{until} | grep '|'"
    ));
    let mut expected = BTreeMap::new();
    for line in &lines {
        let key = [&line["Account"], &line["Login"], &line["TRES Name"]].map(String::from);
        let seconds: u64 = line["Used"].parse().unwrap();
        let total = expected.entry(key).or_insert(0);
        // A user has a line for each association. From 23.11 the general one includes the others.
        *total = if site.suite.release() < Release::new(23, 11) {
            *total + seconds
        } else {
            seconds.max(*total)
        };
    }
    expected.retain(|_, seconds| *seconds > 0);
    assert!(expected.keys().any(|key| key[2] == "gres/gpu"));

    for (api, slurm) in clients {
        let request = || slurm.usage(time(since)..time(until));
        let usual = request().await.unwrap();
        assert_eq!(usual.source == UsageSource::Rollups, *api >= 40);
        for usage in [usual, request().counting_jobs().await.unwrap()] {
            // Job records are exact to the second, so they are not rounded as sreport is.
            if usage.source == UsageSource::Jobs && (since % 3_600 != 0 || until % 3_600 != 0) {
                continue;
            }
            let mut found = BTreeMap::new();
            for row in &usage.rows {
                for name in ["cpu", "mem", "gres/gpu"] {
                    let key = [&row.account, row.user.as_deref().unwrap_or(""), name];
                    if let Some(seconds) = row.tres_seconds.get(name) {
                        found.insert(key.map(String::from), seconds);
                    }
                }
            }
            assert_eq!(found, expected, "v{api} {:?}", usage.source);
        }
    }
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_unix(seconds).unwrap()
}
