//! What `apply` sends and reports, also when things go wrong.

use serde_json::json;
use slurmrest::{
    ErrorKind,
    mock::{Daemon, Site},
    provision::{Outcome, Report, Step},
};
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::{
    FIRST_FORMAT, apply, assert_fails, planned, sample, start,
    support::{run, slurmrest},
    try_apply, writes,
};

const THREE_QOS: &str = "qos: [a, b, c]";

fn outcomes(report: &Report) -> Vec<Outcome> {
    report
        .outcomes()
        .iter()
        .map(|(_, outcome)| *outcome)
        .collect()
}

/// Answers the request that creates QOS b with this error.
fn failing_qos_b(number: i32, description: &str) -> Mock {
    let errors = json!({"errors": [{"error_number": number, "description": description}]});
    Mock::given(matchers::body_string_contains(r#""name":"b""#))
        .respond_with(ResponseTemplate::new(500).set_body_json(errors))
}

#[tokio::test]
async fn a_file_converges_on_every_release_that_can_hold_it() {
    for release in ["23.11", "24.05", "24.11", "25.05", "25.11", "26.05"] {
        let (_mock, slurm) = sample(release).await;
        apply(&slurm, FIRST_FORMAT).await;
        assert!(planned(&slurm, FIRST_FORMAT).await.is_empty(), "{release}");
    }
}

#[tokio::test]
async fn like_users_share_requests() {
    let (mock, slurm) = sample("26.05").await;
    let entries =
        (0..150).map(|n| format!("- {{name: u{n}, account: ops, partitions: [gpu, open]}}\n"));
    let plan = planned(&slurm, &format!("users:\n{}", String::from_iter(entries))).await;
    let mut sent = 0;
    let report = slurm.apply(&plan, |so_far| sent = so_far).await;
    report.into_result().unwrap();
    assert_eq!(sent, 450);
    assert!(writes(&mock) <= 12, "{} writes", writes(&mock));
}

#[tokio::test]
async fn an_outdated_plan_is_not_applied() {
    let (mock, slurm) = sample("26.05").await;
    let removal = planned(&slurm, "accounts: [{name: ops, state: absent}]").await;
    let (other, none) = (slurm.clone(), Default::default());
    let meanwhile = async move { other.create_user("newcomer", "ops", &none).await };
    tokio::spawn(meanwhile).await.unwrap().unwrap();
    mock.clear_requests();
    let applying = async move { slurm.apply(&removal, |_| {}).await };
    let report = tokio::spawn(applying).await.unwrap();
    assert!(!report.changed());
    assert_fails(report.into_result(), ErrorKind::Rejected, "plan again");
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn an_empty_plan_can_be_outdated_too() {
    let (_mock, slurm) = sample("26.05").await;
    let file = "accounts: [{name: physics, coordinators: [physicist]}]";
    let empty = planned(&slurm, file).await;
    assert!(empty.is_empty());
    slurm.apply(&empty, |_| {}).await.into_result().unwrap();
    slurm
        .remove_coordinator("physics", "physicist")
        .await
        .unwrap();
    let report = slurm.apply(&empty, |_| {}).await;
    assert_fails(report.into_result(), ErrorKind::Rejected, "plan again");
}

/// Slurm 26.05.0 does not tell that `own` has a list of its own.
#[tokio::test]
async fn a_value_that_may_be_inherited_is_taken_for_its_own_when_the_parent_changes() {
    let site = Site::sample()
        .account("lab", "QOS=normal DefaultQOS=normal MaxJobs=5")
        .user("own", "Account=lab QOS=normal");
    let mock = site.start("26.05.0").await.unwrap();
    let ignoring = Mock::given(matchers::query_param("Include usage", "a"));
    let no_warning = json!({"errors": [], "associations": []});
    mock.mount(ignoring.respond_with(ResponseTemplate::new(200).set_body_json(no_warning)))
        .await;
    let slurm = mock.client("root").await.unwrap();
    let file = "accounts: [{name: lab, qos: [long], default_qos: long, max_jobs: 9}]
users: [{name: own, qos: [debug, long], max_jobs: 5}]";
    let text = planned(&slurm, file).await.to_string();
    let at = |line| text.find(line).unwrap_or_else(|| panic!("{line}\n{text}"));
    assert!(at("qos: (not set) -> debug,long,normal") < at("default_qos: normal -> long"));
    assert!(text.contains("max_jobs: (not set) -> 5"), "{text}");
}

#[tokio::test]
async fn a_write_that_is_acknowledged_but_not_stored_has_failed() {
    let (mock, slurm) = sample("26.05").await;
    let ignoring = Mock::given(matchers::body_string_contains(r#""name":"b""#));
    mock.mount(ignoring.respond_with(ResponseTemplate::new(304)))
        .await;
    let report = try_apply(&slurm, THREE_QOS).await;
    assert_eq!(
        outcomes(&report),
        [Outcome::Done, Outcome::Failed, Outcome::Done]
    );
    assert_fails(report.into_result(), ErrorKind::Rejected, "create qos b");
}

#[tokio::test]
async fn what_cannot_be_read_back_is_not_called_done() {
    let (mock, _) = sample("26.05").await;
    let slurm = mock.client_builder("root").retries(0).connect();
    let slurm = slurm.await.unwrap();
    let plan = planned(&slurm, THREE_QOS).await;
    let report = slurm
        .apply(&plan, |_| mock.stop_daemon(Daemon::Slurmdbd))
        .await;
    let outcomes = report.outcomes();
    assert_eq!(
        (outcomes[0].1, outcomes[2].1),
        (Outcome::Unconfirmed, Outcome::Skipped)
    );
    assert!(report.changed() && report.into_result().unwrap_err().may_have_applied());
}

#[tokio::test]
async fn a_refusal_may_have_applied_only_after_an_earlier_write() {
    for (file, expected) in [
        ("qos: [b, c]", &[Outcome::Failed, Outcome::Skipped][..]),
        ("qos: [a, b]", &[Outcome::Done, Outcome::Failed]),
    ] {
        let (mock, slurm) = sample("26.05").await;
        mock.mount(failing_qos_b(2002, "denied")).await;
        let report = try_apply(&slurm, file).await;
        assert_eq!(outcomes(&report), expected);
        let has_written = expected[0] == Outcome::Done;
        assert_eq!(report.changed(), has_written);
        assert_eq!(report.error().unwrap().may_have_applied(), has_written);
    }
}

#[tokio::test]
async fn a_write_whose_commit_got_no_reply_is_unconfirmed() {
    let commit = "slurmdb_connection_commit(0x7f60) failed";
    for (number, description) in [(-1, commit), (5004, commit), (7000, commit), (-1, "")] {
        let (mock, slurm) = sample("26.05").await;
        mock.mount(failing_qos_b(number, description)).await;
        let report = try_apply(&slurm, "qos: [b, c]").await;
        assert_eq!(
            outcomes(&report),
            [Outcome::Unconfirmed, Outcome::Skipped],
            "{number}"
        );
        assert!(report.changed() && report.error().unwrap().may_have_applied());
        assert_eq!(writes(&mock), 1);
    }
}

#[tokio::test]
async fn jobs_that_block_a_removal_are_named() {
    let site = Site::new("alpha")
        .nodes("n1", "CPUs=4")
        .partition("short", "Nodes=n1")
        .partition("long", "Nodes=n1")
        .account("lab", "")
        .user("ada", "Account=lab")
        .user("ada", "Account=lab Partition=long")
        .user("bob", "Account=lab")
        .job("bob", "Partition=short")
        .job("ada", "Partition=short")
        .job("ada", "Partition=long");
    let (_mock, slurm) = start(site, "26.05").await;
    let ids = Vec::from_iter(slurm.jobs().await.unwrap().iter().map(|job| job.id));
    let removal = planned(&slurm, "users: [{name: ada, state: absent}]").await;
    let blocking = Vec::from_iter(removal.steps().iter().map(Step::blocking_jobs));
    assert_eq!(blocking, [&ids[2..], &ids[1..2], &[]]);
    let named = format!("running job {}", ids[1]);
    assert!(removal.to_string().contains(&named), "{removal}");

    let refused = slurm.remove_user("ada").await;
    assert!(!refused.as_ref().unwrap_err().may_have_applied());
    let named = format!("jobs {}, {}", ids[2], ids[1]);
    assert_fails(refused, ErrorKind::Rejected, &named);

    for &id in &ids[1..] {
        slurm.cancel(id).await.unwrap();
    }
    slurm.apply(&removal, |_| {}).await.into_result().unwrap();
}

#[test]
fn the_exit_status_tells_changed_from_unchanged_from_failed() {
    let example = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/examples/provisioning/site.yaml"
    );
    let nothing = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&nothing, "qos: [normal]").unwrap();
    let nothing = nothing.path().to_str().unwrap();
    for (arguments, status) in [
        (&["plan", example][..], 0),
        (&["plan", example, "--detailed-exitcode"], 3),
        (&["apply", example], 1),
        (&["apply", example, "--yes"], 0),
        (&["apply", example, "--yes", "--detailed-exitcode"], 3),
        (&["apply", nothing, "--detailed-exitcode"], 0),
    ] {
        let finished = run(slurmrest().arg("--demo").args(arguments));
        assert_eq!(finished.code, Some(status), "{finished:#?}");
    }
}
