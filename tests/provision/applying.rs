//! What `apply` sends and reports, also when things go wrong.

use serde_json::json;
use slurmrest::{
    ErrorKind,
    mock::{Daemon, Site},
    model::JobId,
    provision::{Outcome, Report},
};
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::{
    FIRST_FORMAT, plan, sample,
    support::{run, slurmrest},
    writes,
};

const THREE_QOS: &str = "qos: [a, b, c]";

fn outcomes(report: &Report) -> Vec<Outcome> {
    report.outcomes().iter().map(|(_, it)| *it).collect()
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
        let first = plan(&slurm, FIRST_FORMAT).await.unwrap();
        slurm.apply(&first, |_| {}).await.into_result().unwrap();
        assert!(
            plan(&slurm, FIRST_FORMAT).await.unwrap().is_empty(),
            "{release}"
        );
    }
}

#[tokio::test]
async fn like_users_share_requests() {
    let (mock, slurm) = sample("26.05").await;
    let entries =
        (0..150).map(|n| format!("- {{name: u{n}, account: ops, partitions: [gpu, open]}}\n"));
    let plan = plan(&slurm, &format!("users:\n{}", String::from_iter(entries)))
        .await
        .unwrap();
    let mut sent = 0;
    slurm
        .apply(&plan, |so_far| sent = so_far)
        .await
        .into_result()
        .unwrap();
    assert_eq!(sent, 450);
    assert!(writes(&mock) <= 12, "{} writes", writes(&mock));
}

#[tokio::test]
async fn an_outdated_plan_is_not_applied() {
    let (mock, slurm) = sample("26.05").await;
    let removal = plan(&slurm, "accounts: [{name: ops, state: absent}]")
        .await
        .unwrap();
    let other = slurm.clone();
    let meanwhile = async move {
        other
            .create_user("newcomer", "ops", &Default::default())
            .await
    };
    tokio::spawn(meanwhile).await.unwrap().unwrap();
    mock.clear_requests();
    let applying = async move { slurm.apply(&removal, |_| {}).await };
    let report = tokio::spawn(applying).await.unwrap();
    assert!(!report.changed());
    assert!(
        report
            .into_result()
            .unwrap_err()
            .to_string()
            .contains("plan again")
    );
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn an_empty_plan_can_be_outdated_too() {
    let (_mock, slurm) = sample("26.05").await;
    let file = "accounts: [{name: physics, coordinators: [physicist]}]";
    let empty = plan(&slurm, file).await.unwrap();
    assert!(empty.is_empty());
    slurm.apply(&empty, |_| {}).await.into_result().unwrap();
    slurm
        .remove_coordinator("physics", "physicist")
        .await
        .unwrap();
    let error = slurm.apply(&empty, |_| {}).await.into_result().unwrap_err();
    assert!(error.to_string().contains("plan again"), "{error}");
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
    let text = plan(&slurm, file).await.unwrap().to_string();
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
    let report = slurm
        .apply(&plan(&slurm, THREE_QOS).await.unwrap(), |_| {})
        .await;
    assert_eq!(
        outcomes(&report),
        [Outcome::Done, Outcome::Failed, Outcome::Done]
    );
    assert!(
        report
            .into_result()
            .unwrap_err()
            .to_string()
            .contains("create qos b")
    );
}

#[tokio::test]
async fn what_cannot_be_read_back_is_not_called_done() {
    let (mock, _) = sample("26.05").await;
    let slurm = mock
        .client_builder("root")
        .retries(0)
        .connect()
        .await
        .unwrap();
    let plan = plan(&slurm, THREE_QOS).await.unwrap();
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
        let report = slurm
            .apply(&plan(&slurm, file).await.unwrap(), |_| {})
            .await;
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
        let report = slurm
            .apply(&plan(&slurm, "qos: [b, c]").await.unwrap(), |_| {})
            .await;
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
    let mock = site.start("26.05").await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    let ids = Vec::from_iter(slurm.jobs().await.unwrap().iter().map(|job| job.id));
    let removal = plan(&slurm, "users: [{name: ada, state: absent}]")
        .await
        .unwrap();
    let blocking: Vec<&[JobId]> = removal
        .steps()
        .iter()
        .map(|it| it.blocking_jobs())
        .collect();
    assert_eq!(blocking, [&ids[2..], &ids[1..2], &[]]);
    assert!(
        removal
            .to_string()
            .contains(&format!("running job {}", ids[1]))
    );

    let error = slurm.remove_user("ada").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Rejected);
    assert!(
        error
            .to_string()
            .contains(&format!("jobs {}, {}", ids[2], ids[1])),
        "{error}"
    );
    assert!(!error.may_have_applied());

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
