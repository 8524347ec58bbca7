//! The client against the recorded replies of all 27 pairs of a release and an API version.

mod support;

use slurmrest::model::{AssociationFilter, PartitionState};
use slurmrest::{Client, Error, ErrorKind};
use support::compare::{ASSOCIATIONS, PARTITIONS, QOS, USERS};
use support::{Pair, Replay, pairs, releases};

#[tokio::test]
async fn records_equal_what_scontrol_and_sacctmgr_printed() {
    let mut differences = Vec::new();
    for pair in pairs() {
        let (api, truth) = (pair.api, |name| pair.release.truth(name));
        let replay = Replay::start(pair).await;
        let slurm = replay.client().await;
        let mut users = truth("users");
        if api >= 40 {
            // The recorder did not ask for coordinators, which these versions send only on request.
            users
                .iter_mut()
                .for_each(|user| drop(user.0.remove("Coord Accounts")));
        }
        let found = [
            PARTITIONS.differences(
                api,
                &slurm.partitions().await.unwrap(),
                &truth("partitions"),
            ),
            ASSOCIATIONS.differences(
                api,
                &slurm.associations().await.unwrap(),
                &truth("associations"),
            ),
            QOS.differences(api, &slurm.qos().await.unwrap(), &truth("qos")),
            USERS.differences(api, &slurm.users().await.unwrap(), &users),
        ];
        differences.extend(
            found
                .concat()
                .iter()
                .map(|difference| format!("{}: {difference}", pair.release.name)),
        );
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn accounts_are_those_with_an_association() {
    for pair in pairs() {
        let rows = pair.release.truth("associations");
        let mut expected: Vec<_> = rows.iter().map(|row| &row["Account"]).collect();
        expected.sort_unstable();
        expected.dedup();

        let replay = Replay::start(pair).await;
        let accounts = replay.client().await.accounts().await.unwrap();
        let mut names: Vec<_> = accounts
            .iter()
            .map(|account| account.name.as_str())
            .collect();
        names.sort_unstable();
        assert_eq!(names, expected, "{pair}");
        let science = accounts
            .iter()
            .find(|account| account.name == "science")
            .unwrap();
        assert_eq!(
            (&*science.description, &*science.organization),
            ("natural sciences", "university")
        );
    }
}

#[tokio::test]
async fn one_users_associations_are_found_whether_or_not_the_server_filters() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let slurm = replay.client().await;
        let of = |user| slurm.associations_matching(AssociationFilter::default().user(user));
        let mut rows = pair.release.truth("associations");
        rows.retain(|row| &row["User"] == "student");

        let found = ASSOCIATIONS.differences(pair.api, &of("student").await.unwrap(), &rows);
        assert!(found.is_empty(), "{pair}: {found:#?}");
        assert_eq!(of("guest").await.unwrap(), [], "{pair}");
        assert_eq!(of("stud").await.unwrap(), [], "{pair}");
    }
}

#[tokio::test]
async fn each_release_is_identified_and_spoken_to_in_its_best_version() {
    for release in releases() {
        let replay = Replay::whole(release).await;
        let slurm = replay.client().await;
        let info = slurm.info().await.unwrap();
        let newest = Some(release.newest().version().parse().unwrap());
        assert!(
            info.release.to_string().starts_with(release.name),
            "{info:?}"
        );
        assert_eq!(
            (info.cluster.as_deref(), info.slurm, info.slurmdb),
            (Some("alpha"), newest, newest)
        );

        // On 23.02 the newest version has no partition state.
        let partitions = slurm.partitions().await.unwrap();
        let paused = partitions
            .iter()
            .find(|partition| partition.name == "paused")
            .unwrap();
        assert_eq!(paused.state, Some(PartitionState::Down), "{release:?}");

        let requests = replay.requests().await;
        assert_eq!(
            requests
                .iter()
                .filter(|line| line.contains("openapi"))
                .count(),
            1
        );
    }
}

#[tokio::test]
async fn a_running_controller_answers_a_ping() {
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let pings = replay.client().await.ping().await.unwrap();
        let found: Vec<_> = pings
            .iter()
            .map(|ping| (&*ping.host, ping.primary, ping.responding))
            .collect();
        assert_eq!(found, [("head", true, true)], "{pair}");
    }
}

#[tokio::test]
async fn a_bad_token_is_an_authentication_error_whatever_it_looks_like() {
    for pair in pairs() {
        for token in ["none", "expired", "wrong-key"] {
            let replay = Replay::start(pair).await;
            let mut slurm = impatient(&replay).await;
            for route in ["ping", "partitions"] {
                replay.substitute(pair.exchange(&format!("token-{token}-{route}")));
            }
            fail_database(&replay, pair, &format!("token-{token}-db-associations"));
            // slurmrestd lets any token connect, but not a missing one.
            if token != "none" {
                slurm = impatient(&replay).await;
            }

            let errors = [
                slurm.partitions().await.unwrap_err(),
                slurm.associations().await.unwrap_err(),
                slurm.ping().await.unwrap_err(),
            ];
            for error in errors {
                assert_kind(
                    &error,
                    ErrorKind::Authentication,
                    format!("{pair}, {token}"),
                );
                assert!(error.to_string().contains("token"), "{pair}: {error}");
                assert!(
                    error.route().is_some() && error.status().is_some(),
                    "{pair}: {error:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_stopped_slurmdbd_is_named_and_spares_the_partitions_where_they_are_sent() {
    for pair in releases().map(support::Release::newest) {
        let replay = Replay::start(pair).await;
        fail_database(&replay, pair, "slurmdbd-down-associations");
        let partitions = pair.exchange("slurmdbd-down-partitions");
        replay.substitute(partitions);
        let slurm = impatient(&replay).await;

        let error = slurm.associations().await.unwrap_err();
        assert!(error.to_string().contains("slurmdbd"), "{pair}: {error}");
        assert_eq!(error.slurm_number(), Some(7000));
        assert_kind(&error, ErrorKind::Unavailable, pair);
        match partitions.json()["partitions"]
            .as_array()
            .map_or(0, Vec::len)
        {
            0 => assert_kind(
                &slurm.partitions().await.unwrap_err(),
                ErrorKind::Unavailable,
                pair,
            ),
            sent => assert_eq!(slurm.partitions().await.unwrap().len(), sent, "{pair}"),
        }
    }
}

#[tokio::test]
async fn a_stopped_controller_is_unavailable() {
    for pair in releases().map(support::Release::newest) {
        let replay = Replay::start(pair).await;
        replay.substitute(pair.exchange("slurmctld-down-ping"));
        let route = format!("/slurm/{}/partitions", pair.version());
        let mut reply = pair.exchange("slurmctld-down-jobs").json();
        // slurmdbd was down too when this was recorded.
        reply["errors"]
            .as_array_mut()
            .unwrap()
            .retain(|error| error["error_number"] != 7000);
        let status = pair.exchange("slurmctld-down-jobs").status;
        replay.answer(
            "GET",
            &route,
            wiremock::ResponseTemplate::new(status).set_body_json(reply),
        );

        let error = impatient(&replay).await.partitions().await.unwrap_err();
        assert_kind(&error, ErrorKind::Unavailable, pair);
    }
}

/// Each reply is put where `partitions` will meet it, because the kind must come from the reply.
#[tokio::test]
async fn every_other_recorded_failure_has_the_right_kind() {
    let cases = [
        ("db-wckeys", ErrorKind::Permission, Some(2002)),
        ("db-write-denied", ErrorKind::Permission, Some(2002)),
        ("job-unknown", ErrorKind::NotFound, Some(2017)),
        ("node-unknown", ErrorKind::NotFound, None),
        ("partition-unknown", ErrorKind::NotFound, None),
        ("submit-refused", ErrorKind::Rejected, Some(2045)),
        ("route-unknown", ErrorKind::Unsupported, None),
    ];
    for pair in pairs() {
        let replay = Replay::start(pair).await;
        let slurm = impatient(&replay).await;
        let route = format!("/slurm/{}/partitions", pair.version());
        for (case, kind, number) in cases {
            // 26.05 only warns of it.
            if (pair.release.name, case) == ("26.05", "partition-unknown") {
                continue;
            }
            replay.answer("GET", &route, pair.exchange(case).response());
            let error = slurm.partitions().await.unwrap_err();
            assert_kind(&error, kind, format!("{pair}, {case}"));
            assert!(
                number.is_none() || error.slurm_number() == number,
                "{pair}: {error}"
            );
            assert_eq!(error.route(), Some(format!("GET {route}").as_str()));
        }
    }
}

async fn impatient(replay: &Replay) -> Client {
    replay.client_builder().retries(0).connect().await.unwrap()
}

/// Only `associations` was recorded failing. The other routes fail on the same connection attempt.
fn fail_database(replay: &Replay, pair: Pair, case: &str) {
    for route in ["associations", "clusters", "ping", "qos"] {
        let route = format!("/slurmdb/{}/{route}", pair.version());
        replay.answer("GET", &route, pair.exchange(case).response());
    }
}

#[track_caller]
fn assert_kind(error: &Error, kind: ErrorKind, context: impl std::fmt::Display) {
    assert_eq!(error.kind(), kind, "{context}: {error}");
}
