//! What `apply` sends and reports, also when things go wrong.

use slurmrest::{mock::Daemon, provision::Outcome};
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::{
    FIRST_FORMAT, plan, sample,
    support::{run, slurmrest},
    writes,
};

const THREE_QOS: &str = "qos: [a, b, c]";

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
async fn a_write_that_is_acknowledged_but_not_stored_has_failed() {
    let (mock, slurm) = sample("26.05").await;
    let ignoring = Mock::given(matchers::body_string_contains(r#""name":"b""#));
    mock.mount(ignoring.respond_with(ResponseTemplate::new(304)))
        .await;
    let report = slurm
        .apply(&plan(&slurm, THREE_QOS).await.unwrap(), |_| {})
        .await;
    let outcomes = Vec::from_iter(report.outcomes().iter().map(|(_, outcome)| *outcome));
    assert_eq!(outcomes, [Outcome::Done, Outcome::Failed, Outcome::Done]);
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
    assert!(report.changed() && report.into_result().is_err());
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
