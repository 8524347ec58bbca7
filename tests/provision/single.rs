//! The calls that write one record.

use slurmrest::{
    Client, ErrorKind, Result,
    model::{
        AccountSettings, AdminLevel, Association, AssociationFilter, AssociationKey,
        AssociationSettings, Change, Limit, QosSettings, UserSettings,
    },
};
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::{apply, sample, writes};

const RELEASES: [&str; 2] = ["23.11", "26.05"];

async fn rows_of(slurm: &Client, user: &str) -> Vec<Association> {
    let filter = AssociationFilter::default().user(user);
    slurm.associations_matching(filter).await.unwrap()
}

#[tokio::test]
async fn a_qos_is_created_changed_and_removed() -> Result<()> {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let read = async || {
            let all = slurm.qos().await.unwrap();
            all.into_iter().find(|qos| qos.name == "q")
        };
        let priority = |priority| QosSettings::default().priority(priority);
        slurm.create_qos("Q", &priority(3).grp_jobs(4)).await?;
        slurm.change_qos("q", &priority(5)).await?;
        let qos = read().await.unwrap();
        assert_eq!((qos.priority, qos.limits.grp_jobs), (Some(5), Limit::At(4)));
        slurm.remove_qos("q").await?;
        assert_eq!(read().await, None);
    }
    Ok(())
}

#[tokio::test]
async fn an_account_and_its_coordinator_come_and_go() -> Result<()> {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let read = async || {
            let all = slurm.accounts().await.unwrap();
            all.into_iter().find(|account| account.name == "lab")
        };
        let [first, second] =
            ["first", "second"].map(|text| AccountSettings::default().description(text));
        let under_ops = AssociationSettings::default().parent("ops");
        slurm.create_account("lab", &first, &under_ops).await?;
        slurm.add_coordinator("lab", "chemist").await?;
        slurm.change_account("lab", &second).await?;
        let account = read().await.unwrap();
        assert_eq!(account.description, "second");
        assert_eq!(account.organization, "ops");
        assert_eq!(account.coordinators[0].user, "chemist");
        slurm.remove_coordinator("lab", "chemist").await?;
        assert_eq!(read().await.unwrap().coordinators, []);
        slurm.remove_account("lab").await?;
        assert_eq!(read().await, None);
    }
    Ok(())
}

#[tokio::test]
async fn a_user_and_their_associations_come_and_go() -> Result<()> {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let read = async || {
            let all = slurm.users().await.unwrap();
            all.into_iter().find(|user| user.name == "ada")
        };
        let [one, two, cleared] = [Change::Set(1), Change::Set(2), Change::Clear]
            .map(|jobs| AssociationSettings::default().max_jobs(jobs));
        let ops = AssociationKey::user("ada", "ops");
        let gpu = AssociationKey::user_in_partition("ada", "physics", "gpu");
        slurm.create_user("ada", "ops", &one).await?;
        slurm.create_association(&gpu, &two).await?;
        slurm.change_association(&ops, &cleared).await?;
        let rows = rows_of(&slurm, "ada").await;
        let rows = rows
            .iter()
            .map(|row| (&*row.account, row.limits.max_jobs.value(), row.is_default));
        let expected = [("ops", None, true), ("physics", Some(2), false)];
        assert_eq!(Vec::from_iter(rows), expected);

        let settings = UserSettings::default()
            .default_account("physics")
            .admin_level(AdminLevel::Operator);
        slurm.change_user("ada", &settings).await?;
        let user = read().await.unwrap();
        assert_eq!(user.default_account.as_deref(), Some("physics"));
        assert_eq!(user.admin_level, AdminLevel::Operator);

        slurm.remove_association(&ops).await?;
        assert_eq!(rows_of(&slurm, "ada").await.len(), 1);
        slurm.remove_user("ada").await?;
        assert_eq!((read().await, rows_of(&slurm, "ada").await), (None, vec![]));
    }
    Ok(())
}

#[tokio::test]
async fn what_exists_is_not_created_and_what_does_not_is_not_changed() {
    let (mock, slurm) = sample("26.05").await;
    let none = AssociationSettings::default();
    let (ops, nothing) = (AssociationKey::account("OPS"), AssociationKey::account("x"));
    for result in [
        slurm.create_qos("LONG", &Default::default()).await,
        slurm
            .create_account("ops", &Default::default(), &none)
            .await,
        slurm.create_user("chemist", "ops", &none).await,
        slurm.create_association(&ops, &none).await,
        slurm.add_coordinator("physics", "physicist").await,
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::AlreadyExists);
    }
    for result in [
        slurm.change_qos("x", &Default::default()).await,
        slurm.change_account("x", &Default::default()).await,
        slurm.change_user("x", &Default::default()).await,
        slurm.change_association(&nothing, &none).await,
        slurm.add_coordinator("x", "chemist").await,
        slurm.remove_coordinator("ops", "chemist").await,
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn a_write_may_have_applied_if_reading_back_fails() {
    let (mock, slurm) = sample("26.05").await;
    let reading = || Mock::given(matchers::path_regex("/tres$"));
    let tracked = serde_json::json!({"TRES": [{"type": "cpu", "count": 0}]});
    let once = reading().respond_with(ResponseTemplate::new(200).set_body_json(tracked));
    mock.mount(once.up_to_n_times(1)).await;
    mock.mount(reading().respond_with(ResponseTemplate::new(403)))
        .await;
    let created = slurm.create_user("ada", "ops", &Default::default()).await;
    let error = created.unwrap_err();
    assert!(error.may_have_applied(), "{error}");
    assert_eq!(rows_of(&slurm, "ada").await.len(), 1);
}

#[tokio::test]
async fn a_write_may_have_applied_if_its_second_request_is_refused() {
    let (mock, slurm) = sample("22.05").await;
    let adding = Mock::given(matchers::method("POST")).and(matchers::path_regex("/associations$"));
    mock.mount(adding.respond_with(ResponseTemplate::new(403)))
        .await;
    let created = slurm
        .create_account("lab", &Default::default(), &Default::default())
        .await;
    assert!(created.unwrap_err().may_have_applied());
    let accounts = slurm.accounts().await.unwrap();
    assert!(accounts.iter().any(|account| account.name == "lab"));
}

#[tokio::test]
async fn a_filter_adds_users_and_accounts() {
    for release in ["21.08", "23.02", "26.05"] {
        let (_mock, slurm) = sample(release).await;
        let filter = AssociationFilter::default()
            .user("physicist")
            .user("Engineer");
        let rows = slurm
            .associations_matching(filter.account("ops").account("teaching"))
            .await;
        let mut keys = Vec::from_iter(rows.unwrap().iter().map(AssociationKey::from));
        keys.sort();
        let expected = [
            AssociationKey::user("engineer", "ops"),
            AssociationKey::user("physicist", "teaching"),
        ];
        assert_eq!(keys, expected, "{release}");
    }
}

#[tokio::test]
async fn an_accounts_limit_is_changed_without_reading_any_user() {
    for release in ["23.11.0", "24.11", "26.05"] {
        let (mock, slurm) = sample(release).await;
        mock.clear_requests();
        let limit = AssociationSettings::default().max_jobs(7);
        let physics = AssociationKey::account("physics");
        slurm.change_association(&physics, &limit).await.unwrap();
        apply(&slurm, "accounts: [{name: physics, max_submit_jobs: 9}]").await;

        for request in mock.requests().iter().filter(|sent| sent.method == "GET") {
            let (path, query) = (&request.path, &request.query);
            let has = |key: &str, value: &str| query.contains(&(key.into(), value.into()));
            let is_small = ["/tres", "/clusters"].iter().any(|end| path.ends_with(end));
            assert!(
                has("user", "") || has("id", "0") || is_small,
                "{release}: {request:?}"
            );
        }
        let rows = slurm.associations().await.unwrap();
        let row = rows
            .iter()
            .find(|&row| AssociationKey::from(row) == physics);
        let limits = &row.unwrap().limits;
        assert_eq!(
            [limits.max_jobs.value(), limits.max_submit_jobs.value()],
            [Some(7), Some(9)]
        );
    }
}

#[tokio::test]
async fn a_value_that_slurm_would_misread_is_refused_in_code_too() {
    let (mock, slurm) = sample("26.05").await;
    let (qos, limits) = (QosSettings::default, AssociationSettings::default);
    let mut results = Vec::new();
    for settings in [
        qos().preempt(["+long"]),
        qos().preempt_mode(vec!["cancel".into(), "requeue".into()]),
        qos().preempt_mode(vec!["bogus".into()]),
        qos().flags(vec!["bogus".into()]),
        qos().usage_factor(f64::NAN),
    ] {
        results.push(slurm.create_qos("q", &settings).await);
    }
    for settings in [
        limits().qos(["+long", "debug"]),
        limits().default_qos("+long"),
        limits().max_jobs(u32::MAX - 1),
    ] {
        results.push(slurm.create_user("guest", "ops", &settings).await);
    }
    let level = UserSettings::default().admin_level(AdminLevel::from("bogus"));
    results.push(slurm.change_user("chemist", &level).await);
    for result in results {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(writes(&mock), 0);
}
