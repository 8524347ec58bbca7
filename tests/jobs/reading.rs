//! The model against what `scontrol` printed when the replies were recorded.

use std::sync::Arc;

use serde_json::json;
use slurmrest::{
    ErrorKind,
    model::{Job, JobFilter, JobFlag, JobId, JobState, MemoryPer, Timestamp},
};
use wiremock::ResponseTemplate;

use crate::support::{Release, Replay, Row, pair, pairs, releases};

#[tokio::test]
async fn jobs_equal_scontrol() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let jobs = replay.client().await.jobs().await.unwrap();
        let rows = pair.release.truth("jobs");
        assert!(rows.len() >= 12);
        for row in rows {
            let job = jobs
                .iter()
                .find(|job| job.raw_id.to_string() == row["JobId"])
                .unwrap();
            assert_eq!(job.id.to_string(), id_in(&row), "{pair:?}");
            for (column, ours) in columns(job) {
                assert_eq!(
                    ours.as_deref(),
                    row.get(column),
                    "{pair:?}: {column} of {}",
                    job.id
                );
            }
        }
    }
}

#[tokio::test]
async fn like_jobs_share_their_details() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let jobs = replay.client().await.jobs().await.unwrap();
        let named = |name: &str| jobs.iter().find(|job| job.name == name).unwrap();
        let (failed, signalled) = (named("failed"), named("signalled"));
        assert!(Arc::ptr_eq(&failed.details, &signalled.details), "{pair}");
        assert_ne!(failed.details, named("het").details, "{pair}");
    }
}

fn id_in(row: &Row) -> String {
    let index = row.get("ArrayTaskId").filter(|tasks| !tasks.contains('-'));
    match (index, row.get("HetJobOffset")) {
        (Some(index), _) => format!("{}_{index}", &row["ArrayJobId"]),
        (_, Some(offset)) => format!("{}+{offset}", &row["HetJobId"]),
        _ => row["JobId"].to_owned(),
    }
}

/// The job as `scontrol` would print it.
fn columns(job: &Job) -> Vec<(&'static str, Option<String>)> {
    let text = |value: &dyn ToString| Some(value.to_string());
    let time = |time: Option<Timestamp>| time.map(|time| time.to_string().replace('Z', ""));
    let mut columns = vec![
        ("JobName", text(&job.name)),
        ("JobState", text(&job.state)),
        (
            "UserId",
            job.user
                .as_ref()
                .map(|name| format!("{name}({})", job.user_id.unwrap())),
        ),
        ("Account", job.account.clone()),
        ("QOS", job.qos.clone()),
        ("Comment", job.comment.clone()),
        ("Restarts", text(&job.restarts)),
        ("Requeue", text(&u8::from(job.requeue))),
        ("TimeLimit", job.time_limit.map(|limit| limit.to_string())),
        ("SubmitTime", time(job.submit_time)),
        ("NodeList", job.nodes.clone()),
        ("NumCPUs", text(&job.cpus)),
        ("WorkDir", job.working_directory.clone()),
        ("StdOut", job.standard_output.clone()),
        ("StdIn", job.details.standard_input.clone()),
        ("BatchFlag", text(&u8::from(job.details.is_batch))),
        ("HetJobIdSet", job.details.component_ids.clone()),
        (
            "ArrayTaskThrottle",
            job.details.array_throttle.map(|most| most.to_string()),
        ),
        (
            "MinCPUsNode",
            job.details.min_cpus_per_node.map(|cpus| cpus.to_string()),
        ),
        ("AccrueTime", time(job.accrue_time)),
        match job.memory.unwrap() {
            MemoryPer::Cpu(amount) => ("MinMemoryCPU", text(&amount)),
            MemoryPer::Node(amount) => ("MinMemoryNode", text(&amount)),
        },
    ];
    columns.extend(
        job.array_tasks
            .as_ref()
            .map(|tasks| ("ArrayTaskId", text(tasks))),
    );
    if job.is_finished() {
        columns.extend([
            ("ExitCode", job.exit.map(|exit| exit.to_string())),
            ("StartTime", time(job.start_time)),
            ("EndTime", time(job.end_time)),
            ("RunTime", text(&job.run_time(Timestamp::now()))),
        ]);
    } else {
        assert_eq!((job.exit, job.end_time), (None, None));
        columns.push((
            "StartTime",
            time(job.start_time.or(job.expected_start_time)),
        ));
    }
    columns
}

#[tokio::test]
async fn nodes_and_the_rest_equal_scontrol() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let slurm = replay.client().await;
        let (nodes, rows) = (slurm.nodes().await.unwrap(), pair.release.truth("nodes"));
        assert_eq!(nodes.len(), rows.len());
        for (node, row) in nodes.iter().zip(&rows) {
            let mut states = vec![node.state.to_string()];
            states.extend(node.state_flags.iter().map(ToString::to_string));
            assert_eq!(node.name, row["NodeName"]);
            assert_eq!(states.join("+"), row["State"], "{pair:?}");
            assert_eq!(node.allocated_cpus.to_string(), row["CPUAlloc"], "{pair:?}");
            assert_eq!(node.memory.mib().to_string(), row["RealMemory"]);
            assert_eq!(node.gres.as_deref(), row.get("Gres"));
            assert_eq!(node.features, row.list("AvailableFeatures"));
            assert_eq!(node.partitions, row.list("Partitions"), "{pair:?}");
        }
        let drained = nodes.iter().find(|node| node.name == "cn004").unwrap();
        assert_eq!(
            (drained.reason.as_deref(), drained.is_usable()),
            (Some("bad DIMM"), false)
        );

        let reservation = slurm.reservations().await.unwrap().remove(0);
        assert_eq!(reservation.nodes.as_deref(), Some("cn[001-002]"));
        assert_eq!(
            reservation.end_time.since(reservation.start_time).as_mins(),
            120
        );

        let diagnostics = slurm.diagnostics().await.unwrap();
        let sent = &pair.exchange("diag").json()["statistics"];
        assert_eq!(diagnostics.jobs_submitted, sent["jobs_submitted"]);
        assert_eq!(diagnostics.rpcs_by_user.is_some(), pair.api > 37);

        let licenses = slurm.licenses().await.map_err(|error| error.kind());
        assert_eq!(
            licenses,
            if pair.api > 37 {
                Ok(vec![])
            } else {
                Err(ErrorKind::Unsupported)
            }
        );
    }
}

#[tokio::test]
async fn one_job_is_picked_out_of_its_array() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let route = format!("/slurm/{}/job/7", pair.version());
        replay.answer("GET", &route, pair.exchange("jobs").response());
        let slurm = replay.client().await;
        let ids = async |id: &str| {
            let records = slurm
                .job(id.parse::<JobId>().unwrap())
                .await
                .map_err(|error| error.kind())?;
            Ok(records
                .iter()
                .map(|job| format!("{} {}", job.id, job.state))
                .collect::<Vec<_>>()
                .join(", "))
        };
        assert_eq!(
            ids("7").await.unwrap(),
            "7_0 COMPLETED, 7_1 RUNNING, 7 PENDING"
        );
        assert_eq!(ids("7_1").await.unwrap(), "7_1 RUNNING");
        assert_eq!(ids("7_5").await.unwrap(), "7_5 PENDING");
        assert_eq!(ids("7_10").await, Err(ErrorKind::NotFound));
        assert_eq!(ids("999999").await, Err(ErrorKind::NotFound), "{pair:?}");
    }
}

#[tokio::test]
async fn a_name_in_latin_1_does_not_cost_the_list() {
    for pair in releases().map(Release::newest) {
        let replay = Replay::start(pair).await;
        replay.substitute(pair.exchange("jobs-latin1-name"));
        let jobs = replay.client().await.jobs().await.unwrap();
        assert!(
            jobs.iter().any(|job| job.name.contains('\u{fffd}')),
            "{pair:?}"
        );
    }
}

#[tokio::test]
async fn flags_and_odd_values_never_make_a_job_look_finished() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let jobs = json!({"errors": [], "jobs": [
        {"job_id": 1, "job_state": "COMPLETING", "exit_code": 768},
        {"job_id": 2, "job_state": ["FAILED", "COMPLETING"], "exit_code": {"set": true, "number": 139}},
        {"job_id": 3, "job_state": ["PREEMPTED", "REQUEUED"], "exit_code": "?"},
        {"job_id": 4, "job_state": "SPECIAL_EXIT", "name": 5, "time_limit": [], "array_task_string": "x"},
        {"job_id": 5, "job_state": ["HIBERNATING", "NEW_FLAG"], "tres_req_str": "=,cpu=2"},
        {"job_id": 6, "job_state": {}, "exit_code": true, "submit_time": 1e300},
    ]});
    replay.answer(
        "GET",
        "/slurm/v0.0.42/jobs",
        ResponseTemplate::new(200).set_body_json(jobs),
    );
    let jobs = replay.client().await.jobs().await.unwrap();
    let states: Vec<_> = jobs.iter().map(|job| job.state.as_str()).collect();
    assert_eq!(
        states,
        [
            "UNKNOWN",
            "FAILED",
            "PREEMPTED",
            "PENDING",
            "HIBERNATING",
            "UNKNOWN"
        ]
    );
    assert!(!jobs.iter().any(Job::is_finished));
    assert_eq!(jobs[0].state_flags, [JobFlag::Completing]);
    assert_eq!(
        [0, 1].map(|index| jobs[index].exit.unwrap().to_string()),
        ["3:0", "0:11"]
    );
    assert!(JobState::Failed.is_final(&[JobFlag::LaunchFailed]));
}

#[tokio::test]
async fn what_is_unset_is_none_and_an_unnamed_owner_is_not_a_mismatch() {
    let replay = Replay::start(pair("22.05", 38)).await;
    let jobs = json!({"errors": [], "jobs": [
        {"job_id": 901, "job_state": "RUNNING", "priority": 4_294_967_294u32, "time_limit": null,
         "end_time": 1_900_000_000, "user_id": 1000, "association_id": 8, "tres_alloc_str": "cpu=1,energy=18446744073709551614"},
    ]});
    let reply = ResponseTemplate::new(200).set_body_json(jobs);
    replay.answer("GET", "/slurm/v0.0.38/jobs", reply);
    let slurm = replay.client().await;
    let job = slurm.jobs().await.unwrap().remove(0);
    assert_eq!(
        (job.priority, job.group_id, job.expected_end_time),
        (None, None, None)
    );
    assert_eq!(job.tres_allocated.to_string(), "cpu=1");

    let of = |user| slurm.jobs_matching(JobFilter::default().user(user));
    assert_eq!(
        of("physicist").await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(of("1000").await.unwrap(), [job]);
    assert_eq!(of("1001").await.unwrap(), []);
}

#[test]
fn stored_json_loads_although_it_lacks_newer_fields() {
    use slurmrest::{accounting::FoundJob, model::JobRecord, watch::Status};

    let stored = json!({"id": "7_1", "state": "FAILED", "field_of_a_later_version": 1});
    let id = JobId::Task { array: 7, index: 1 };
    let job: Job = serde_json::from_value(stored.clone()).unwrap();
    let record: JobRecord = serde_json::from_value(stored.clone()).unwrap();
    let found: FoundJob = serde_json::from_value(stored).unwrap();
    assert_eq!([job.id, record.id, found.id], [id; 3]);

    let status = Status::new(id, JobState::Completed);
    assert_eq!(
        serde_json::from_value::<Status>(json!(status)).unwrap(),
        status
    );
}

#[tokio::test]
async fn a_list_of_tasks_that_is_cut_off_is_completed() {
    let indices = Vec::from_iter((1..=100).map(|n| n * 7 + n * n % 5));
    let list = Vec::from_iter(indices.iter().map(u32::to_string)).join(",");
    for release in ["22.05", "23.11", "26.05"] {
        let site = slurmrest::mock::Site::new("alpha").partition("batch", "Default=YES");
        let site = site.job("root", &format!("Array={list}"));
        let mock = site.start(release).await.unwrap();
        let jobs = mock.client("root").await.unwrap().jobs().await.unwrap();
        let expected = indices.iter().map(|&index| JobId::Task { array: 1, index });
        assert!(jobs[0].ids().eq(expected), "{release}");
    }
}
