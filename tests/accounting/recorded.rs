//! Real replies, against what Slurm's commands printed at the time.

use futures_util::TryStreamExt;
use slurmrest::ErrorKind;
use slurmrest::model::{HistoryFilter, JobId, JobRecord, JobState, RunState, Steps, Timestamp};

use crate::support::{Pair, Replay, pairs, release};
use crate::truth;

/// The hours around the recording.
fn that_day(pair: Pair) -> HistoryFilter {
    let first: i64 = pair.release.truth("sacct")[0]["Submit"].parse().unwrap();
    HistoryFilter::default()
        .since(Timestamp::from_unix(first - 7_200).unwrap())
        .until(Timestamp::from_unix(first + 100).unwrap())
}

fn ids(records: &[JobRecord]) -> String {
    let ids: Vec<_> = records.iter().map(|record| record.id.to_string()).collect();
    ids.join(" ")
}

#[tokio::test]
async fn history_and_efficiency_equal_sacct() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let history = replay.client().await.history(that_day(pair).with_steps());
        let records: Vec<_> = history.try_collect().await.unwrap();
        truth::assert_records(pair.api, &records, &pair.release.truth("sacct"));
    }
}

#[tokio::test]
async fn filters_hold_although_the_server_ignores_them() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let slurm = replay.client().await;
        let day = || that_day(pair);
        for (filter, expected) in [
            (day().user("Chemist"), "2 3"),
            (day().account("ops").account("nowhere"), "5 10"),
            (day().partition("debug"), ""),
            (day().qos("preempt"), "5 10"),
            (day().name("running é \"quoted\" 作业"), "5"),
            (
                day().state(JobState::Failed).state(RunState::Requeued),
                "2 3 10",
            ),
            (day().id(7), "7_0 7_1"),
        ] {
            let history = slurm.history(filter.clone());
            let mut records: Vec<_> = history.try_collect().await.unwrap();
            records.sort_by_key(|record| record.id);
            assert_eq!(ids(&records), expected, "v{} {filter:?}", pair.api);
        }
    }
}

#[tokio::test]
async fn thousands_of_ids_are_split_and_each_record_comes_once() {
    let wanted: Vec<_> = (1..3_000)
        .map(|index| JobId::Task { array: 7, index })
        .chain([JobId::Plain(10), JobId::Plain(10)])
        .collect();
    for name in ["21.08", "26.05"] {
        let replay = Replay::whole(release(name)).await;
        let slurm = replay.client().await;
        let records = slurm.job_records(&wanted, Steps::Skip).await.unwrap();
        assert_eq!(ids(&records), "7_1 10");
        let mut searches = replay.requests().await;
        searches.retain(|request| request.contains("/jobs"));
        assert!(searches.len() < 14, "{searches:?}");
    }
}

#[tokio::test]
async fn shares_equal_sshare_or_are_unsupported() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let shares = replay.client().await.shares().await;
        match pair.api {
            40.. => truth::assert_shares(&shares.unwrap(), &pair.release.truth("sshare")),
            _ => assert_eq!(shares.unwrap_err().kind(), ErrorKind::Unsupported),
        }
    }
}

#[tokio::test]
async fn the_tree_has_the_shape_of_sshares_and_hands_group_limits_down() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let tree = replay.client().await.account_tree().await.unwrap();
        let lines = pair.release.truth("sshare");
        assert_eq!(tree.len(), lines.len());
        for (row, line) in tree.iter().zip(lines) {
            let own = &row.association;
            assert_eq!(" ".repeat(row.depth) + &own.account, line["Account"]);
            assert_eq!(own.user.as_deref(), line.get("User"));
            let is_below_science = ["physics", "chemistry"].contains(&&*own.account);
            let above = row.limits_above.grp_tres.cpus();
            assert_eq!(above, is_below_science.then_some(512), "{row:?}");
        }
    }
}

#[tokio::test]
async fn usage_from_jobs_adds_up_what_sacct_printed() {
    for pair in pairs() {
        let lines = pair.release.truth("sacct");
        let number = |column| lines[0][column].parse::<i64>().unwrap();
        let time = |seconds| Timestamp::from_unix(seconds).unwrap();
        // The period starts a second into job 1, the only one that had 500M.
        let period = time(number("Start") + 1)..time(number("End"));
        let replay = Replay::start(pair).await;
        let slurm = replay.client().await;
        let usage = slurm.usage(period.clone()).counting_jobs().await.unwrap();

        let overlap = |line: &crate::Row| {
            let at = |column| line.get(column).map(|unix| time(unix.parse().unwrap()));
            let end = at("End").unwrap_or(period.end).min(period.end);
            end.since(at("Start").unwrap().max(period.start)).as_secs()
        };
        let expected: u64 = (lines.iter())
            .filter(|line| line["User"] == *"physicist")
            .map(|line| overlap(line) * if line["JobID"] == *"1" { 2 } else { 1 })
            .sum();
        let science = usage.rows.iter().find(|row| row.account == "science");
        assert_eq!(science.unwrap().tres_seconds.cpus(), Some(expected));
    }
}

#[tokio::test]
async fn an_old_job_with_the_same_id_is_not_reported_for_a_new_one() {
    let recorded = crate::support::pair("24.11", 42);
    let replay = Replay::start(recorded).await;
    let slurm = replay.client().await;
    // The recorded job 1 has completed, and is physicist's. Job 7 is an array.
    for (id, user, restarts) in [(1, "physicist", 0), (1, "chemist", 1), (7, "physicist", 0)] {
        let jobs = serde_json::json!({"errors": [], "jobs": [{
            "job_id": id, "name": "new", "job_state": ["RUNNING"], "user_name": user,
            "restart_cnt": restarts, "submit_time": 2_000_000_000,
        }]});
        let reply = wiremock::ResponseTemplate::new(200).set_body_json(jobs);
        replay.answer("GET", &format!("/slurm/v0.0.42/job/{id}"), reply);
        let report = slurm.efficiency(id).await.unwrap();
        assert!(
            matches!(&report.jobs[..], [job] if job.name == "new"),
            "{report:?}"
        );
        assert_eq!(report.total.elapsed, None);
        let found = slurm.find_job(id).await.unwrap();
        assert!(
            matches!(&found[..], [job] if job.runs == Some(vec![])),
            "{found:?}"
        );
    }
    // The new job 7 has no tasks.
    let task: JobId = "7_1".parse().unwrap();
    let records = slurm.job_records(&[task], Steps::Include).await;
    assert!(!records.unwrap().is_empty());
    let error = slurm.efficiency(task).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
}
