//! The default site, as nine releases described and judged it.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use slurmrest::{
    Client,
    access::{Access, Combination, Level, MenuItem, Snapshot, Unchecked, UserAccess, Verdict},
    auth::TokenSource,
    model::Enforcement,
};

use crate::{
    agreement::{assert_none, disagreements},
    support::{self, Replay, Row, jwt},
};

const USERS: [&str; 5] = ["physicist", "chemist", "student", "engineer", "guest"];

#[tokio::test]
async fn every_api_version_agrees_with_sbatch() {
    for release in support::releases() {
        let truth = release.truth("admissions");
        for pair in release.pairs() {
            let replay = Replay::start(pair).await;
            let snapshot = client(&replay, "root").access().snapshot().await.unwrap();
            for name in USERS {
                let user = snapshot.user(name).with_groups(groups(name));
                let context = format!("{} {}", release.name, pair.version());
                assert_agrees(&user, &truth, context);
            }
        }
    }
}

#[tokio::test]
async fn one_user_takes_a_few_requests_and_agrees_too() {
    for release in support::releases() {
        let (replay, truth) = (Replay::whole(release).await, release.truth("admissions"));
        let slurm = client(&replay, "root");
        slurm.info().await.unwrap();
        for name in USERS {
            let before = replay.requests().await.len();
            let access = slurm.access().groups(groups(name));
            let user = access.user(name).await.unwrap();
            let requests = replay.requests().await.split_off(before);
            assert!(requests.len() <= 5, "{requests:?}");
            assert_agrees(&user, &truth, release.name);

            // Some version tells the state on every release, and the flags on all but four.
            let lacks_flags = ("24.05".."26.05").contains(&release.name);
            let unchecked = user.unchecked();
            assert_eq!(unchecked.contains(&Unchecked::PartitionFlags), lacks_flags);
            assert!(!unchecked.contains(&Unchecked::PartitionState));
        }
    }
}

#[tokio::test]
async fn groups_are_inferred_only_from_the_users_own_listing() {
    // The recorded listing is physicist's.
    let cases = [
        ("26.05", "physicist", Verdict::Rejected),
        ("26.05", "root", Verdict::Rejected),
        ("26.05", "chemist", Verdict::Unknown),
        ("23.11", "physicist", Verdict::Rejected),
        ("24.11", "physicist", Verdict::Unknown),
        ("22.05", "physicist", Verdict::Unknown),
    ];
    for (release, asker, expected) in cases {
        let replay = Replay::whole(support::release(release)).await;
        let access = client(&replay, asker).access();
        let user = access.user("physicist").await.unwrap();
        let staff = user.check(Combination::default().partition("staff"));
        assert_eq!(staff.verdict, expected, "{asker} on {release}");
    }
}

#[tokio::test]
async fn a_verdict_names_the_unchecked_rules_that_could_overturn_it() {
    let ask = async |release, enforcement: Option<Enforcement>| {
        let replay = Replay::whole(support::release(release)).await;
        let access = client(&replay, "physicist").access();
        let access = enforcement.into_iter().fold(access, Access::enforcement);
        access.user("physicist").await.unwrap()
    };
    let check = |user: &UserAccess, name| user.check(Combination::default().partition(name));

    let user = ask("24.11", None).await;
    let caveat = "allowed (not checked: enforcement, RootOnly/ReqResv, job_submit)";
    assert_eq!(
        check(&user, "rootonly").to_string(),
        format!("account physics, partition rootonly, QOS normal: {caveat}")
    );
    let queue = user
        .queues()
        .into_iter()
        .find(|queue| queue.name == "rootonly");
    assert_eq!(queue.unwrap().to_string(), format!("rootonly: {caveat}"));
    assert_eq!(
        check(&user, "nonscience").unchecked,
        [Unchecked::Enforcement]
    );
    assert_eq!(check(&user, "retired").unchecked, []);
    assert!(check(&user, "hidden").is_hidden);
    // It is not listed either, but AllowGroups may be the reason.
    assert!(!check(&user, "staff").is_hidden && !check(&user, "batch").is_hidden);

    let stated = ask("24.11", Some(Enforcement::STRICT)).await;
    assert_eq!(check(&stated, "nonscience").unchecked, []);
    assert_eq!(check(&ask("26.05", None).await, "batch").unchecked, []);
}

#[tokio::test]
async fn the_newest_version_tells_what_is_enforced() {
    let replay = Replay::whole(support::release("26.05")).await;
    let slurm = client(&replay, "physicist");
    let settings = slurm.controller_settings().await.unwrap();
    assert_eq!(settings.enforcement, Enforcement::STRICT);
    assert!(settings.has_accounting);
    assert_eq!(settings.slurm_user, "slurm");
    assert_eq!(settings.usage_expires, Some(true));

    let stated = slurm.access().enforcement(Enforcement::default());
    assert!(stated.user("guest").await.unwrap().options().is_empty());
}

#[tokio::test]
async fn a_stopped_database_is_an_error_and_not_a_site_without_accounts() {
    let release = support::release("26.05");
    let replay = Replay::whole(release).await;
    replay.substitute(release.newest().exchange("slurmdbd-down-associations"));
    let access = client(&replay, "root").access();
    let error = access.user("chemist").await.unwrap_err();
    assert_eq!(error.kind(), slurmrest::ErrorKind::Unavailable);
}

#[tokio::test]
async fn limits_name_their_level() {
    for release in ["21.08", "26.05"] {
        let user = snapshot(release).await.user("physicist");
        let limits = |partition, qos| {
            let wanted = Combination::default().partition(partition).qos(qos);
            user.check(wanted).limits()
        };
        let wall_time = |partition, qos| {
            let bound = limits(partition, qos).wall_time.unwrap();
            (bound.value.as_mins() / 1440, bound.set_by)
        };
        assert_eq!(
            wall_time("batch", "normal"),
            (2, Level::Partition("batch".into()))
        );
        assert_eq!(
            wall_time("open", "normal"),
            (7, Level::Account("physics".into()))
        );
        assert_eq!(wall_time("batch", "long"), (14, Level::Qos("long".into())));
        let cpus = |partition| {
            let bound = limits(partition, "normal").tres_in_use["cpu"].clone();
            (bound.value, bound.set_by)
        };
        assert_eq!(cpus("gpu"), (16, Level::PartitionQos("gpucap".into())));
        assert_eq!(cpus("open"), (512, Level::Account("science".into())));
    }
}

#[tokio::test]
async fn menus_narrow_field_by_field() {
    let snapshot = snapshot("26.05").await;
    let names = |items: &[MenuItem]| {
        let name =
            |item: &MenuItem| format!("{}{}", item.name, if item.is_default { "*" } else { "" });
        items.iter().map(name).collect::<Vec<_>>().join(" ")
    };
    let student = snapshot.user("student");
    assert_eq!(names(&student.queues()), "batch* debug");
    assert_eq!(names(&student.accounts()), "teaching*");
    assert_eq!(
        names(&student.accounts()[0].items[0].items),
        "debug normal*"
    );
    assert_eq!(names(&student.qos("teaching", "debug")), "debug");

    let physicist = snapshot.user("physicist");
    let queues = physicist.queues();
    let queue = |name| queues.iter().find(|item| item.name == name).unwrap();
    assert_eq!(names(&queue("batch").items), "physics* teaching");
    assert_eq!(names(&queue("nonscience").items), "teaching");
    assert_eq!(queue("paused").verdict, Verdict::Blocked);
    let defaults = json!({"account": "physics", "partition": "batch", "qos": "normal"});
    assert_eq!(json!(physicist.defaults()), defaults);
}

#[tokio::test]
async fn stored_values_give_the_same_verdicts() {
    fn stored<T: Serialize + DeserializeOwned>(value: &T) -> T {
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
    }
    let snapshot = snapshot("26.05").await;
    let truth = support::release("26.05").truth("admissions");
    let user = stored(&snapshot).user("chemist").with_groups(["chemist"]);
    assert_agrees(&user, &truth, "a stored snapshot");
    assert_agrees(&stored(&user), &truth, "a stored user");
    assert!(!json!(user).to_string().contains("physicist"));

    for choice in user.all_options() {
        let loaded = stored(&choice);
        assert_eq!(loaded.reasons, choice.reasons);
        assert_eq!(stored(&choice.reasons), choice.reasons);
        assert_eq!(loaded.limits(), choice.limits());
    }
    assert_eq!(stored(&user.queues()), user.queues());
    assert_eq!(stored(&user.unchecked()), user.unchecked());

    // Release 0.2.0 stored them without these keys.
    fn without<T: Serialize + DeserializeOwned>(value: &T, key: &str) -> T {
        let mut json = json!(value);
        json.as_object_mut().unwrap().remove(key).unwrap();
        serde_json::from_value(json).unwrap()
    }
    assert_agrees(&without(&user, "unlisted"), &truth, "an older user");
    let (option, queue) = (&user.options()[0], &user.queues()[0]);
    assert_eq!(without(option, "unchecked").verdict, option.verdict);
    assert_eq!(without(queue, "unchecked").items, queue.items);
}

async fn snapshot(release: &str) -> Snapshot {
    let replay = Replay::whole(support::release(release)).await;
    client(&replay, "root").access().snapshot().await.unwrap()
}

#[track_caller]
fn assert_agrees(user: &UserAccess, truth: &[Row], context: impl std::fmt::Display) {
    assert_none(&disagreements(user, truth, &[]), context);
}

fn groups(user: &str) -> Vec<&str> {
    match user {
        "engineer" => vec![user, "hpcstaff"],
        _ => vec![user],
    }
}

fn client(replay: &Replay, user: &str) -> Client {
    let token = TokenSource::fixed(jwt::token(user, 600));
    let builder = Client::builder(replay.url()).token(token);
    builder.retries(0).build().unwrap()
}
