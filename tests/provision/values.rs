//! Declarations built in code, typed steps, and values that are stored as JSON.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use slurmrest::{
    ErrorKind,
    model::{
        AccountSettings, Association, AssociationKey, AssociationSettings, Limit, Qos, QosSettings,
        UserSettings,
    },
    provision::{Action, Declaration, Outcome, Plan, Record, Report},
};

use crate::{FIRST_FORMAT, assert_fails, planned, sample, titles, writes};

fn stored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[tokio::test]
async fn code_declares_the_same_as_a_file() {
    let (_mock, slurm) = sample("26.05").await;
    let file = "cluster: alpha
qos: [{name: burst, priority: 10}]
accounts:
  - {name: optics, parent: physics, description: lasers, coordinators: [chemist]}
  - {name: physics, coordinators: [{name: physicist, state: absent}]}
users:
  - {name: guest, account: ops}
  - {name: guest, account: optics, default_account: optics, partitions: [gpu], max_jobs: 2}
  - {name: student, state: absent}";
    let limits = AssociationSettings::default;
    let gpu = AssociationKey::user_in_partition("guest", "optics", "gpu");
    let declaration = Declaration::default()
        .cluster("alpha")
        .qos("burst", &QosSettings::default().priority(10))
        .account("optics", &AccountSettings::default().description("lasers"))
        .association(
            &AssociationKey::account("optics"),
            &limits().parent("physics"),
        )
        .coordinator("optics", "chemist")
        .absent(&coordinator("physics", "physicist"))
        .association(&AssociationKey::user("guest", "ops"), &limits())
        .association(&gpu, &limits().max_jobs(2))
        .user("guest", &UserSettings::default().default_account("optics"))
        .absent(&Record::User("student".into()));
    let built = slurm.plan(&declaration).await.unwrap();
    assert_eq!(built.steps(), planned(&slurm, file).await.steps());

    let record = Record::Association(gpu);
    let mut steps = built.steps().iter();
    let step = steps.find(|step| *step.record() == record).unwrap();
    let setting = &step.settings()[0];
    assert_eq!(step.action(), Action::Create);
    assert_eq!(
        (&*setting.key, setting.to.as_deref()),
        ("max_jobs", Some("2"))
    );
    assert_eq!(stored(&built).steps(), built.steps());
}

#[tokio::test]
async fn a_record_that_code_both_declares_and_marks_absent_is_refused() {
    let (_mock, slurm) = sample("26.05").await;
    let declare = |declaration: Declaration, record: &Record| match record {
        Record::Qos(name) => declaration.qos(name, &QosSettings::default()),
        Record::Account(name) => declaration.account(name, &AccountSettings::default()),
        Record::Coordinator { account, user } => declaration.coordinator(account, user),
        Record::Association(key) => declaration.association(key, &AssociationSettings::default()),
        Record::Wckey { user, name } => declaration.wckey(user, name),
        Record::User(name) => declaration.user(name, &UserSettings::default()),
        other => panic!("{other}"),
    };
    for record in [
        Record::Qos("long".into()),
        Record::Account("ops".into()),
        Record::User("student".into()),
        Record::Association(AssociationKey::account("ops")),
        Record::Association(AssociationKey::user("physicist", "teaching")),
        coordinator("physics", "physicist"),
        wckey("chemist", "assay"),
    ] {
        for declaration in [
            declare(Declaration::default(), &record).absent(&record),
            declare(Declaration::default().absent(&record), &record),
        ] {
            let refused = slurm.plan(&declaration).await;
            assert_fails(refused, ErrorKind::InvalidInput, "marked absent");
        }
    }
}

#[tokio::test]
async fn an_absent_coordinator_or_wckey_does_not_ask_for_its_account_or_user() {
    let (_mock, slurm) = sample("26.05").await;
    let steps = async |records: &[Record]| {
        let declaration = (records.iter()).fold(Declaration::default(), Declaration::absent);
        titles(&slurm.plan(&declaration).await.unwrap())
    };
    let unknown = [coordinator("optics", "chemist"), wckey("guest", "assay")];
    assert_eq!(steps(&unknown).await, [""; 0]);

    let account = Record::Account("ops".into());
    let parts = [coordinator("ops", "chemist"), wckey("student", "assay")];
    let wholes = [account, Record::User("student".into())];
    assert_eq!(
        steps(&[parts, wholes.clone()].concat()).await,
        steps(&wholes).await
    );
}

fn coordinator(account: &str, user: &str) -> Record {
    let (account, user) = (account.into(), user.into());
    Record::Coordinator { account, user }
}

fn wckey(user: &str, name: &str) -> Record {
    let (user, name) = (user.into(), name.into());
    Record::Wckey { user, name }
}

#[tokio::test]
async fn a_stored_plan_applies_only_with_the_declaration_that_it_came_from() {
    let (mock, slurm) = sample("26.05").await;
    let loaded = stored(&planned(&slurm, FIRST_FORMAT).await);
    let other = loaded
        .clone()
        .with_declaration(&"qos: [other]".parse().unwrap());
    for (plan, kind) in [
        (&loaded, ErrorKind::InvalidInput),
        (&other, ErrorKind::Rejected),
    ] {
        let report = slurm.apply(plan, |_| {}).await;
        let (error, loaded) = (report.error().unwrap(), stored(&report));
        assert_eq!(loaded.error().unwrap().to_string(), error.to_string());
        assert_eq!((error.kind(), loaded.error().unwrap().kind()), (kind, kind));
    }
    assert_eq!(writes(&mock), 0);

    let ready = loaded.with_declaration(&FIRST_FORMAT.parse().unwrap());
    let report = slurm.apply(&ready, |_| {}).await;
    assert_eq!(stored(&report).outcomes(), report.outcomes());
    assert_eq!(report.to_string(), "Applied 5 of 5 changes.");
}

#[tokio::test]
async fn a_stored_export_is_the_same_file() {
    let (_mock, slurm) = sample("26.05").await;
    let export = slurm.export().await.unwrap();
    assert!(export.to_string().contains("qos: [long, normal]") && !export.is_partial());
    assert_eq!(stored(&export).to_string(), export.to_string());
}

#[test]
fn json_with_fewer_or_more_fields_loads() {
    let change =
        json!({"action": "remove", "kind": "qos", "qos": "q", "outcome": "done", "new": 1});
    let json = json!({"cluster": "alpha", "changes": [change], "new": 1});
    let plan: Plan = serde_json::from_value(json.clone()).unwrap();
    assert_eq!(plan.steps()[0].title(), "remove qos q");
    let report: Report = serde_json::from_value(json).unwrap();
    assert_eq!(report.outcomes()[0].1, Outcome::Done);

    let qos: Qos = serde_json::from_value(json!({"name": "q", "limits": {"grp_jobs": 2}})).unwrap();
    assert_eq!(
        (qos.limits.grp_jobs, qos.limits.max_wall),
        (Limit::At(2), Limit::Unlimited)
    );
    let row: Association = serde_json::from_value(json!({"account": "lab"})).unwrap();
    assert_eq!(AssociationKey::from(&row), AssociationKey::account("lab"));
}
