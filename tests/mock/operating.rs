//! The commands that change jobs, nodes and reservations, and the tables that show the result.

use futures_util::future::try_join_all;
use serde_json::json;
use slurmrest::{
    mock::{Server, Site},
    model::{JobSettings, ReservationSettings, TimeChange, TimeSpan},
};

use crate::{
    HOUR,
    support::{Finished, run, slurmrest},
};

/// The mock answers on its own threads, so the command may block this one.
fn as_user(mock: &Server, user: &str, line: &str) -> Finished {
    let mut command = slurmrest();
    command.env("SLURM_JWT", mock.token(user, HOUR));
    run(command.args(["--url", &mock.url()]).args(line.split(' ')))
}

/// Checks that root's command fails and says this.
#[track_caller]
fn assert_refused(mock: &Server, line: &str, cause: &str) {
    let said = as_user(mock, "root", line).failure();
    assert!(said.contains(cause), "{line}: {said}");
}

/// The rows of a table without its header, with one space between cells and `|` between rows.
fn rows(mock: &Server, line: &str) -> String {
    let table = as_user(mock, "root", line).success();
    let cells = |row: &str| Vec::from_iter(row.split_whitespace()).join(" ");
    Vec::from_iter(table.lines().skip(1).map(cells)).join("|")
}

#[tokio::test]
async fn jobs_are_held_changed_released_and_requeued() {
    let mock = Site::sample().start("26.05").await.unwrap();
    for line in [
        "hold 13",
        "update 13 5 -t 30 --comment=x --nice -3",
        "requeue 5",
    ] {
        assert_eq!(as_user(&mock, "root", line).success(), "");
    }
    assert_eq!(
        rows(&mock, "jobs 5,13 -o id,state,reason,limit,comment,nice"),
        "5 PENDING - 00:30:00 x -3|13 PENDING JobHeldAdmin 00:30:00 x -3"
    );
    let refusal = as_user(&mock, "engineer", "release 13 10").failure();
    assert!(refusal.contains("cannot release job 13") && refusal.lines().count() == 1);
    assert_eq!(rows(&mock, "jobs 10 -o reason"), "-");
    assert_refused(&mock, "update 13", "--time");
    assert_refused(&mock, "update 13 --qos=", "empty");
}

/// `squeue -n` ignores letter case and takes a list, whereas `scancel -n` does neither.
#[tokio::test]
async fn names_are_matched_as_squeue_and_scancel_match_them() {
    let site = Site::sample()
        .job("chemist", "JobId=30 JobName=MyJob Hold=YES")
        .job("chemist", "JobId=31 JobName=other Hold=YES");
    let mock = site.start("26.05").await.unwrap();
    as_user(&mock, "root", "cancel -n myjob").success();
    as_user(&mock, "root", "cancel -n MyJob,other").success();
    assert_eq!(rows(&mock, "jobs -n myjob,OTHER -t PD -o id"), "30|31");
}

#[tokio::test]
async fn changes_by_several_callers_at_once_all_count() {
    let site = Site::sample().job("chemist", "JobId=30 TimeLimit=60 Hold=YES");
    let mock = site.start("26.05").await.unwrap();
    let create = "reservations create course --nodes head --start 2099-01-02T08:00 --duration 60 \
                  --users chemist";
    as_user(&mock, "root", create).success();
    let slurm = mock.client("root").await.unwrap();
    let longer = TimeChange::Add(TimeSpan::from_mins(15));
    let job = JobSettings::default().time_limit(longer);
    let reservation = ReservationSettings::default().duration(longer);
    let jobs = try_join_all((0..4).map(|_| slurm.change_job(30, &job)));
    let reservations =
        try_join_all((0..4).map(|_| slurm.change_reservation("course", &reservation)));
    tokio::try_join!(jobs, reservations).unwrap();
    assert_eq!(rows(&mock, "jobs 30 -o limit"), "02:00:00");
    assert!(rows(&mock, "reservations").contains("2099-01-02 10:00:00"));
}

#[tokio::test]
async fn a_token_is_not_stored_in_a_job() {
    let mock = Site::sample().start("24.11").await.unwrap();
    let line = format!("update 13 --comment={}", mock.token("root", HOUR));
    assert_refused(&mock, &line, "holds a Slurm token");
    assert_eq!(rows(&mock, "jobs 13 -o comment"), "-");
}

#[tokio::test]
async fn cancel_never_takes_an_empty_filter_for_everything() {
    for release in ["22.05", "24.05.0", "26.05"] {
        let mock = Site::sample().start(release).await.unwrap();
        let unfinished = || rows(&mock, "jobs -t PD,R -o id");
        let before = unfinished();
        for line in ["cancel", "cancel -t all", "cancel --user=", "cancel 5 --me"] {
            as_user(&mock, "root", line).failure();
        }
        assert_eq!(
            as_user(&mock, "root", "cancel --name= --json").json(),
            json!([])
        );
        assert_eq!(unfinished(), before);

        as_user(&mock, "physicist", "cancel --me -t pending").success();
        assert_eq!(unfinished(), "5|7_1|8+0|8+1|10|13", "{release}");
    }
}

#[tokio::test]
async fn why_tells_of_a_limit_and_of_a_job_that_has_ended() {
    let site = Site::sample().job("student", "JobId=30 NumCPUs=6");
    let mock = site.start("24.11").await.unwrap();
    let why = as_user(&mock, "student", "why 30 --json").json();
    let found = ["id", "reason", "outlook"].map(|key| &why[key]);
    assert_eq!(found, ["30", "AssocGrpCpuLimit", "never"]);
    let text = as_user(&mock, "student", "why 30").success();
    assert!(
        text.contains("GrpTRES cpu=4 of the user's association with teaching"),
        "{text}"
    );
    let text = as_user(&mock, "chemist", "why 17").success();
    assert!(
        text.contains("OUT_OF_MEMORY") && text.contains("failed is batch"),
        "{text}"
    );
}

#[tokio::test]
async fn jobs_can_be_picked_ordered_and_listed_by_task() {
    let job = "JobId=30 Partition=gpu NumNodes=2 Gres=gpu:2 JobState=RUNNING";
    let site = Site::sample().job("physicist", job);
    let mock = site.start("24.11").await.unwrap();
    assert_eq!(
        rows(&mock, "jobs -u chemist,engineer -o id"),
        "5|8+0|8+1|10|13|2|3"
    );
    assert_eq!(
        rows(&mock, "jobs 30 7_[3-4] -o id,gpus,gres"),
        "7_3 0 -|7_4 0 -|30 4 gpu:a100:4"
    );
    assert_eq!(
        rows(&mock, "jobs 7 -r -t PD -S -id -o id"),
        "7_9|7_8|7_7|7_6|7_5|7_4|7_3|7_2"
    );
    assert_eq!(rows(&mock, "jobs -t R -S -gpus,name -o id"), "30|7_1|5");
}

#[tokio::test]
async fn a_draining_node_is_told_from_a_drained_one() {
    let job = "Partition=gpu Gres=gpu:3 Mem=10G JobState=RUNNING";
    let site = Site::sample().job("physicist", job);
    let mock = site.start("24.11").await.unwrap();
    let complaint = as_user(&mock, "root", "drain gpu[01-03] --reason=fan").failure();
    assert!(complaint.contains("no node gpu03") && complaint.lines().count() == 1);
    as_user(&mock, "root", "drain head --reason=").failure();
    assert_eq!(
        rows(&mock, "nodes -t draining"),
        "gpu01 MIXED,DRAINING 1/32 3/4 10/500 fan gpu:a100:4 - gpu"
    );
    assert!(rows(&mock, "nodes -t drained -p gpu").starts_with("gpu02 IDLE,DRAINED 0/32 0/4"));
    assert_eq!(
        rows(&mock, "nodes --summary -p gpu"),
        "gpu 1/1/1/3 1/8/63/72 3/0/5/8 1 1 gpu:a100:8 gpu:a100:3"
    );
    let resumed = as_user(&mock, "root", "resume gpu01 --json").json();
    assert_eq!(resumed, json!([{"node": "gpu01", "error": null}]));
}

#[tokio::test]
async fn a_reservation_keeps_what_an_update_does_not_name() {
    let mock = Site::sample().start("25.05").await.unwrap();
    let create = "reservations create course --nodes head --start 2099-01-02T08:00 --duration 90 \
                  --users chemist --flags daily";
    assert_eq!(
        rows(&mock, create),
        "course 2099-01-02 08:00:00 2099-01-02 09:30:00 head chemist - DAILY,SPEC_NODES -"
    );
    assert_refused(&mock, create, "already");
    let update = |words| format!("reservations update course {words}");
    assert_eq!(
        rows(&mock, &update("--duration 2:00:00 --flags -daily")),
        "course 2099-01-02 08:00:00 2099-01-02 10:00:00 head chemist - SPEC_NODES -"
    );
    assert_eq!(
        rows(&mock, &update("--duration -30 --users +student")),
        "course 2099-01-02 08:00:00 2099-01-02 09:30:00 head chemist,student - SPEC_NODES -"
    );
    for (words, cause) in [
        ("--users=", "is empty"),
        (
            "--users +student,engineer",
            "only some of the users have a sign",
        ),
        ("--flags dayly", "is not a flag"),
        ("--flags -daily,maint", "would take away maint too"),
        ("--duration -1", "write UNLIMITED"),
        ("--duration -90", "would leave nothing"),
        ("--node-count +2", "cannot add to this number"),
    ] {
        assert_refused(&mock, &update(words), cause);
    }
    as_user(&mock, "root", "reservations delete course").success();
    assert!(!rows(&mock, "reservations").contains("course"));
}

#[tokio::test]
async fn usage_and_balances_are_narrowed_and_grouped() {
    let job = |name, end| {
        format!(
            "Account={name} NumCPUs=2 TimeLimit=300 JobState=COMPLETED RunTime=4:00:00 EndTime={end}"
        )
    };
    let site = Site::sample()
        .account("science", "GrpTRESMins=cpu=9000000")
        .account("teaching", "GrpTRESMins=cpu=1000")
        .job("physicist", &job("teaching", "2020-02-01T01:00:00Z"))
        .job("chemist", &job("chemistry", "2020-02-10T00:00:00Z"));
    let mock = site.start("24.11").await.unwrap();
    for source in ["--csv", "--csv --from-jobs"] {
        let line = format!("usage -S 2020-01-15 -E 2020-03-02 -T cpu {source}");
        let usage = |options: &str| rows(&mock, &format!("{line} {options}"));
        assert_eq!(
            usage("--by month"),
            "2020-01,1,6.0000|2020-02,2,10.0000|2020-03,0,0.0000"
        );
        assert_eq!(
            usage("--by account -A science"),
            "science,,8.0000|chemistry,,8.0000"
        );
        assert_eq!(usage("--by user -A teaching"), "physicist,teaching,8.0000");
        assert_eq!(usage("-u chemist"), "chemistry,chemist,8.0000");
    }
    // The sample's student has used 200 minutes.
    let teaching = json!([{
        "account": "teaching", "user": null, "partition": null, "resource": "cpu",
        "limit_minutes": 1000, "used_minutes": 680, "running_minutes": 0,
    }]);
    assert_eq!(
        as_user(&mock, "student", "balance -u student --json").json(),
        teaching
    );
    assert!(rows(&mock, "balance -A physics").starts_with("science - cpu 9000000"));
    as_user(&mock, "root", "balance -u nosuch").failure();
}

#[tokio::test]
async fn eff_takes_several_jobs_and_shows_their_gpus() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let report = as_user(&mock, "root", "eff 19 1 19 --json").json();
    let jobs = report["jobs"].as_array().unwrap().iter();
    let gpus = jobs.map(|job| json!([job["id"], job["gpu_efficiency"], job["gpu_memory_bytes"]]));
    assert_eq!(
        json!(Vec::from_iter(gpus)),
        json!([["19", 0.85, 140_u64 << 30], ["1", null, null]])
    );
}

/// Slurm 26.05 showed PartitionTimeLimit for such a job, and then started it in its other partition.
#[tokio::test]
async fn why_gives_up_on_a_job_only_if_none_of_its_partitions_can_run_it() {
    let site = Site::sample()
        .conf("EnforcePartLimits=NO")
        .partition("short", "MaxTime=10")
        .partition("shorter", "MaxTime=5")
        .job("engineer", "JobId=30 Partition=short,batch TimeLimit=60")
        .job("engineer", "JobId=31 Partition=short,shorter TimeLimit=60")
        .job("engineer", "JobId=32 Partition=short TimeLimit=60")
        .job("engineer", "JobId=33 Partition=paused,batch TimeLimit=60")
        .job("engineer", "JobId=34 Partition=short,batch Hold=YES");
    let mock = site.start("26.05").await.unwrap();
    for (id, reason, outlook) in [
        (30, "PartitionTimeLimit", "waiting"),
        (31, "PartitionTimeLimit", "never"),
        (32, "PartitionTimeLimit", "never"),
        (33, "PartitionDown", "waiting"),
        (34, "JobHeldUser", "needs_action"),
    ] {
        let why = as_user(&mock, "engineer", &format!("why {id} --json")).json();
        assert_eq!(why["reason"], reason, "{why}");
        assert_eq!(why["outlook"], outlook, "{why}");
    }
}

#[tokio::test]
async fn a_purged_job_does_not_hide_the_others_that_were_named() {
    let mock = Site::sample().start("24.11").await.unwrap();
    assert_eq!(rows(&mock, "jobs 5,999 -o id"), "5");
    as_user(&mock, "root", "jobs 999").failure();
    // 12 is the own number of task 7_1.
    assert_eq!(rows(&mock, "jobs 12 -o id"), "7_1");
    assert_eq!(rows(&mock, "jobs 7,12 -o id"), rows(&mock, "jobs 7 -o id"));
}

#[tokio::test]
async fn associations_are_picked_by_several_names() {
    for release in ["21.08", "26.05"] {
        let mock = Site::sample().start(release).await.unwrap();
        let line = "associations -u engineer,physicist -A ops,physics --json";
        let listed = as_user(&mock, "root", line).json();
        let rows = listed.as_array().unwrap().iter();
        let mut users = Vec::from_iter(rows.map(|row| row["user"].as_str()));
        users.sort_unstable();
        assert_eq!(users, [Some("engineer"), Some("physicist")], "{release}");
    }
}

#[tokio::test]
async fn a_job_that_overruns_an_allocation_is_not_called_hopeless() {
    let site = Site::sample().account("ops", "GrpTRESMins=cpu=100").job(
        "engineer",
        "JobId=30 TimeLimit=600 Reason=AssocGrpCPUMinutesLimit",
    );
    let mock = site.start("26.05").await.unwrap();
    let why = as_user(&mock, "engineer", "why 30 --json").json();
    assert_eq!(why["outlook"], "needs_action");
    assert_eq!(why["limits"][0]["value"], 100);
}
