//! The calls that write one record.

use slurmrest::{
    Client, ErrorKind,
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
async fn a_qos_is_created_changed_and_removed() {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let read = async || {
            slurm
                .qos()
                .await
                .unwrap()
                .into_iter()
                .find(|it| it.name == "q")
        };
        let settings = QosSettings::default;
        slurm
            .create_qos("Q", &settings().priority(3).grp_jobs(4))
            .await
            .unwrap();
        slurm
            .change_qos("q", &settings().priority(5))
            .await
            .unwrap();
        let qos = read().await.unwrap();
        assert_eq!((qos.priority, qos.limits.grp_jobs), (Some(5), Limit::At(4)));
        slurm.remove_qos("q").await.unwrap();
        assert_eq!(read().await, None);
    }
}

#[tokio::test]
async fn an_account_and_its_coordinator_come_and_go() {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let read = async || {
            slurm
                .accounts()
                .await
                .unwrap()
                .into_iter()
                .find(|it| it.name == "lab")
        };
        let described = |text| AccountSettings::default().description(text);
        let under_ops = AssociationSettings::default().parent("ops");
        slurm
            .create_account("lab", &described("first"), &under_ops)
            .await
            .unwrap();
        slurm.add_coordinator("lab", "chemist").await.unwrap();
        slurm
            .change_account("lab", &described("second"))
            .await
            .unwrap();
        let account = read().await.unwrap();
        assert_eq!(
            (&*account.description, &*account.organization),
            ("second", "ops")
        );
        assert_eq!(account.coordinators[0].user, "chemist");
        slurm.remove_coordinator("lab", "chemist").await.unwrap();
        assert_eq!(read().await.unwrap().coordinators, []);
        slurm.remove_account("lab").await.unwrap();
        assert_eq!(read().await, None);
    }
}

#[tokio::test]
async fn a_user_and_their_associations_come_and_go() {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let read = async || {
            slurm
                .users()
                .await
                .unwrap()
                .into_iter()
                .find(|it| it.name == "ada")
        };
        let limits = AssociationSettings::default;
        let ops = AssociationKey::user("ada", "ops");
        let gpu = AssociationKey::user_in_partition("ada", "physics", "gpu");
        slurm
            .create_user("ada", "ops", &limits().max_jobs(1))
            .await
            .unwrap();
        slurm
            .create_association(&gpu, &limits().max_jobs(2))
            .await
            .unwrap();
        slurm
            .change_association(&ops, &limits().max_jobs(Change::Clear))
            .await
            .unwrap();
        let rows = rows_of(&slurm, "ada").await;
        let rows = Vec::from_iter(
            rows.iter()
                .map(|it| (&*it.account, it.limits.max_jobs, it.is_default)),
        );
        assert_eq!(
            rows,
            [
                ("ops", Limit::Unlimited, true),
                ("physics", Limit::At(2), false)
            ]
        );

        let settings = UserSettings::default()
            .default_account("physics")
            .admin_level(AdminLevel::Operator);
        slurm.change_user("ada", &settings).await.unwrap();
        let user = read().await.unwrap();
        assert_eq!(user.default_account.as_deref(), Some("physics"));
        assert_eq!(user.admin_level, AdminLevel::Operator);

        slurm.remove_association(&ops).await.unwrap();
        assert_eq!(rows_of(&slurm, "ada").await.len(), 1);
        slurm.remove_user("ada").await.unwrap();
        assert_eq!((read().await, rows_of(&slurm, "ada").await), (None, vec![]));
    }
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
    let error = slurm
        .create_user("ada", "ops", &Default::default())
        .await
        .unwrap_err();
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
    assert!(
        slurm
            .accounts()
            .await
            .unwrap()
            .iter()
            .any(|it| it.name == "lab")
    );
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

        for request in mock.requests().iter().filter(|it| it.method == "GET") {
            let (path, query) = (&request.path, &request.query);
            let has = |key: &str, value: &str| query.contains(&(key.into(), value.into()));
            let is_small = ["/tres", "/clusters"].iter().any(|it| path.ends_with(it));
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
