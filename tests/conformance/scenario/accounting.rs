//! The jobs of the earlier parts, against `sacct` and `sreport`.

#[path = "../../accounting/truth.rs"]
pub mod truth;

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use slurmrest::model::{
    HistoryFilter, JobId, JobRecord, JobState, Steps, Timestamp, UsageGrouping, UsageSource,
};

use super::{assert_none, ignores_switches};
use crate::{common::Row, site::Site};

const HOUR: i64 = 3_600;
/// The names of the jobs that ran to their end.
const NAMES: &str = "--name 'fine,007,two words'";

pub async fn records(site: &Site) {
    site.wait_for(
        "sacct -naP -S now-1hour -o state | grep -cE 'RUNNING|PENDING'",
        "0",
    );
    let slurm = site.client("physicist").await;
    let lines = sacct(site, &format!("-S now-1hour {NAMES}"));
    let jobs = lines.iter().filter(|line| !line["JobID"].contains('.'));
    let ids: Vec<JobId> = jobs.map(|line| line["JobID"].parse().unwrap()).collect();
    assert_eq!(ids.len(), 4);

    let records = slurm.job_records(&ids, Steps::Include).await.unwrap();
    truth::assert_records(site.api_of("slurmdb/job"), &records, &lines);
    let tasks = slurm
        .job_records(&[ids[3].base().into()], Steps::Skip)
        .await
        .unwrap();
    assert_eq!(Vec::from_iter(tasks.iter().map(|task| task.id)), ids[2..]);

    let found = slurm.find_job(ids[1]).await.unwrap().remove(0);
    assert_eq!(
        (found.runs.unwrap().len(), found.exit.unwrap().to_string()),
        (1, "3:0".into())
    );
    let elapsed = slurm
        .efficiency(ids[0])
        .await
        .unwrap()
        .total
        .elapsed
        .unwrap();
    assert_eq!(elapsed.as_secs().to_string(), lines[0]["ElapsedRaw"]);
}

pub async fn searches(site: &Site) {
    // Older releases complete the row of a short job some seconds after its end.
    site.wait_for(
        "mariadb -N slurm_acct_db -e 'select count(*) from alpha_job_table where account is null'",
        "0",
    );
    let slurm = site.client("physicist").await;
    let until = site.sh("sleep 1; date +%s").parse().unwrap();
    let since = until - HOUR;
    let all = || {
        HistoryFilter::default()
            .since(time(since))
            .until(time(until))
    };
    let mut found = Vec::new();
    for (arguments, filter) in [
        ("", all()),
        ("", all().with_steps()),
        ("-u chemist", all().user("chemist")),
        (
            "-u chemist,physicist",
            all().user("chemist").user("physicist"),
        ),
        (
            "-A physics,chemistry",
            all().account("physics").account("chemistry"),
        ),
        (
            "-r open,gpu -q normal",
            all().partition("open").partition("gpu").qos("normal"),
        ),
        (NAMES, all().name("fine").name("007").name("two words")),
        (
            "--name 'fine,two words'",
            all().name("fine").name("two words"),
        ),
        ("-s F", all().state(JobState::Failed)),
        (
            "-s CD,F",
            all().state(JobState::Completed).state(JobState::Failed),
        ),
    ] {
        let records: Vec<JobRecord> = slurm.history(filter).try_collect().await.unwrap();
        let mut ours: Vec<_> = records
            .iter()
            .map(|record| record.raw_id.to_string())
            .collect();
        let theirs = site.sh(&format!(
            "sacct -naDXP -S uts{since} -E uts{until} {arguments} -o jobidraw"
        ));
        let mut theirs: Vec<_> = theirs.lines().collect();
        ours.sort();
        theirs.sort_unstable();
        if ours != theirs || theirs.is_empty() {
            found.push(format!(
                "sacct {arguments} has {theirs:?}, but we have {ours:?}"
            ));
        }
    }
    assert_none(&found);
}

pub async fn usage(site: &Site) {
    // Only whole hours are rolled up, so a job is copied to the day before yesterday.
    let start = (site.now().unix() / (24 * HOUR) - 2) * 24 * HOUR;
    let end = start + 24 * HOUR;
    site.sh(&format!(
        "mariadb slurm_acct_db <<'SQL'
        create temporary table j select * from alpha_job_table where job_name = 'fine';
        update j set job_db_inx = 100000, id_job = 100000, time_submit = {start} + 60,
            time_eligible = time_submit, time_start = time_submit, time_end = time_start + 5000;
        insert into alpha_job_table select * from j;
        update alpha_event_table set time_start = time_start - 4 * 86400 where node_name = '';\nSQL
        sacctmgr -i rollup $(date -d @{start} +%F) $(date +%F)"
    ));
    let lines = site.table(&format!(
        "sreport -P -t seconds cluster AccountUtilizationByUser start=uts{start} end=uts{end} | grep '|'"
    ));
    let used = |line: &Row| {
        (
            format!("{} {}", &line["Account"], &line["Login"]),
            line["Used"].parse().unwrap(),
        )
    };
    let theirs: BTreeMap<String, u64> = lines.iter().map(used).collect();
    assert_eq!(theirs["physics physicist"], 5000);

    let slurm = site.client("physicist").await;
    let request = || slurm.usage(time(start)..time(end));
    let usual = request().await.unwrap();
    let has_rollups = !site.is_before("23.11.2") && !ignores_switches(site);
    assert_eq!(usual.source == UsageSource::Rollups, has_rollups);
    let own = request().user("physicist").await.unwrap();
    assert_eq!(own, usual.clone().of_user("physicist"));
    // The period is one day, and so has one month in the zone of any host, or parts of two.
    let months = request().by_month().await.unwrap();
    let by_month = months
        .iter()
        .map(|month| month.clone().of_account("science").total());
    assert_eq!(
        by_month.filter_map(|total| total.cpus()).sum::<u64>(),
        theirs["science "]
    );
    // sreport knows no partitions, so the one job of that day tells which it must be.
    let copy = &site.table("sacct -aXP -j 100000 -o partition,qos,cputimeraw")[0];
    let queues = [UsageGrouping::Partition, UsageGrouping::Qos];
    let grouped = request().by(&queues).await.unwrap();
    let [row] = &grouped.rows[..] else {
        panic!("{grouped:?}")
    };
    assert_eq!(
        (queues.map(|by| row.label(by)), row.tres_seconds.cpus()),
        (
            ["Partition", "QOS"].map(|column| Some(&copy[column][..])),
            copy["CPUTimeRAW"].parse().ok()
        )
    );
    for usage in [usual, request().counting_jobs().await.unwrap()] {
        let ours = usage.rows.iter().filter_map(|row| {
            let user = row.user.as_deref().unwrap_or_default();
            Some((format!("{} {user}", row.account), row.tres_seconds.cpus()?))
        });
        assert_eq!(BTreeMap::from_iter(ours), theirs, "{:?}", usage.source);
    }
}

fn sacct(site: &Site, arguments: &str) -> Vec<Row> {
    site.table(&format!(
        "sacct -aDP --noconvert {arguments} -o jobid,jobidraw,jobname,user,account,partition,qos,\
         state,exitcode,submit,start,end,elapsedraw,timelimit,totalcpu,maxrss,alloctres,tresusageintot"
    ))
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_unix(seconds).unwrap()
}
