//! JSON that a program has stored must load after a later release has added a field.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use slurmrest::{
    access::{Explanation, Limits},
    accounting::Balance,
    model::*,
};

#[test]
fn a_value_loads_without_any_one_of_its_fields() {
    fn check<T: Serialize + DeserializeOwned>(value: T) {
        let Value::Object(fields) = json!(value) else {
            panic!("{} is not an object", std::any::type_name::<T>());
        };
        for name in fields.keys() {
            let mut older = fields.clone();
            older.remove(name);
            let loaded = serde_json::from_value::<T>(older.into());
            assert!(
                loaded.is_ok(),
                "{} needs {name}",
                std::any::type_name::<T>()
            );
        }
    }
    check(Account::default());
    check(Association::default());
    check(Balance::default());
    let mut explanation = Explanation::default();
    explanation.id = 7.into();
    check(explanation);
    check(PartitionSummary::default());
    check(Cluster::default());
    check(ControllerSettings::default());
    check(Diagnostics::default());
    check(Job::new(7, JobState::Running));
    check(JobRecord::new(7, JobState::Running));
    check(License::default());
    check(Limits::default());
    check(Node::default());
    check(Partition::default());
    check(Ping::default());
    check(Qos::default());
    check(Reservation::default());
    check(Share::default());
    check(User::default());
}

#[test]
fn a_job_filter_is_stored_whole_and_no_mistake_widens_it() {
    let filter = (JobFilter::default().user("ada").account("physics"))
        .partition("gpu")
        .qos("long")
        .name("run")
        .state(JobState::Pending);
    let named = |filter: JobFilter, name| filter.state_named(name).unwrap();
    let filter = ["R", "CG", "all"].into_iter().fold(filter, named);
    let form = json!({
        "users": ["ada"], "accounts": ["physics"], "partitions": ["gpu"], "qos": ["long"],
        "names": ["run"], "states": ["PENDING"], "states_without_flags": ["RUNNING"],
        "state_flags": ["COMPLETING"], "any_state": true,
    });
    assert_eq!(json!(filter), form);
    assert_eq!(serde_json::from_value::<JobFilter>(form).unwrap(), filter);
    assert_eq!(json!(JobFilter::default()), json!({}));

    for mistake in [
        json!({"user": ["ada"]}),
        json!({"users": []}),
        json!({"users": null}),
        json!({"states": ["PENDNIG"]}),
        json!({"state_flags": ["PENDING"]}),
    ] {
        let loaded = serde_json::from_value::<JobFilter>(mistake.clone());
        assert!(loaded.is_err(), "{mistake}");
    }
}
