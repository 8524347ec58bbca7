//! How single values are read, written and shown.

use serde_json::{from_value, json, to_value};
use slurmrest::typed::Number;
use slurmrest::v0_0_42::{Job, JobState, Partition};
use slurmrest::{v0_0_37, v0_0_41, v0_0_45};

use crate::common::pair;
use crate::serve;

#[test]
fn a_number_is_read_in_each_of_its_spellings() {
    for (wire, expected) in [
        (
            json!({"set": true, "infinite": false, "number": 5}),
            Number::Set(5),
        ),
        (
            json!({"set": false, "infinite": false, "number": 0}),
            Number::Unset,
        ),
        (
            json!({"set": false, "infinite": true, "number": 0}),
            Number::Infinite,
        ),
        (
            json!({"set": true, "infinite": true, "number": 0}),
            Number::Infinite,
        ),
        (json!(i64::MAX), Number::Set(i64::MAX)),
        (json!("5"), Number::Set(5)),
        (json!(5.0), Number::Set(5)),
        (json!("Infinity"), Number::Infinite),
        (json!(null), Number::Unset),
    ] {
        assert_eq!(
            from_value::<Number<i64>>(wire.clone()).unwrap(),
            expected,
            "{wire}"
        );
    }
    for wire in [
        json!(1.5),
        json!("five"),
        json!(true),
        json!([5]),
        json!(u64::MAX),
    ] {
        assert!(from_value::<Number<i64>>(wire.clone()).is_err(), "{wire}");
    }
}

/// As 26.05.0 sends it on a site that does not set `SlurmctldSyslogDebug`.
#[test]
fn an_empty_list_in_place_of_one_value_is_unset() {
    let read = |level| from_value::<v0_0_45::SlurmConf>(json!({"SlurmctldSyslogDebug": level}));
    assert_eq!(read(json!([])).unwrap().slurmctld_syslog_debug, None);
    assert!(read(json!(["info", "debug"])).is_err());
}

#[test]
fn unknown_values_and_keys_survive_a_round_trip() {
    let wire = json!({"job_state": ["RUNNING", "DREAMING"], "mood": {"calm": true}});
    let job: Job = from_value(wire.clone()).unwrap();
    let states = [JobState::Running, JobState::Unrecognized("DREAMING".into())];
    assert_eq!(job.job_state.as_deref(), Some(&states[..]));
    assert_eq!(to_value(&job).unwrap(), wire);
}

#[test]
fn debug_hides_scripts_and_environments() {
    let job = json!({"name": "shown", "script": "hunter2", "argv": ["hunter2"],
                     "environment": ["KEY=hunter2"], "spank_environment": ["KEY=hunter2"]});
    let old_job = json!({"name": "shown", "environment": {"KEY": "hunter2"}, "export": "hunter2"});
    let request = json!({"script": "hunter2", "job": job});
    let old_request = json!({"script": "hunter2", "job": old_job});
    let record = json!({"name": "shown", "script": "hunter2", "submit_line": "hunter2"});
    for debug in [
        format!(
            "{:?}",
            from_value::<v0_0_37::JobSubmitRequest>(old_request).unwrap()
        ),
        format!(
            "{:#?}",
            from_value::<v0_0_41::JobSubmitRequest>(request).unwrap()
        ),
        format!("{:?}", from_value::<v0_0_45::DbJob>(record).unwrap()),
    ] {
        assert!(
            debug.contains("shown") && !debug.contains("hunter2"),
            "{debug}"
        );
    }
}

#[tokio::test]
async fn typed_fields_hold_what_scontrol_printed() {
    let pair = pair("24.11", 42);
    let (_replay, client) = serve(pair).await;
    let query = slurmrest::v0_0_42::PartitionsQuery {
        flags: Some(vec![slurmrest::v0_0_42::ShowFlag::All]),
    };
    // Spawning shows that the version's client and its futures can cross threads.
    let slurm = client.v0_0_42().unwrap();
    let reply = tokio::spawn(async move { slurm.get_partitions(&query).await });
    let partitions = reply.await.unwrap().unwrap().partitions;

    let truth = pair.release.truth("partitions");
    assert_eq!(partitions.len(), truth.len());
    for (
        Partition {
            name,
            cpus,
            maximums,
            ..
        },
        row,
    ) in partitions.into_iter().zip(truth)
    {
        assert_eq!(name.unwrap(), row["PartitionName"]);
        assert_eq!(cpus.unwrap().total.unwrap().to_string(), row["TotalCPUs"]);
        let is_unlimited = maximums.unwrap().time == Some(Number::Infinite);
        assert_eq!(is_unlimited, &row["MaxTime"] == "UNLIMITED");
    }
}
