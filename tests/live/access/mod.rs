//! What a user may submit to, against `sbatch`.

#[path = "../../access/agreement.rs"]
mod agreement;
mod captured;
mod clusters;
mod probe;
mod random;
mod why;

use std::{env, ops::Range, panic::AssertUnwindSafe};

use agreement::{assert_none, disagreements};
use futures_util::FutureExt;
use random::{Plan, USERS};
use slurmrest::{
    Client,
    access::{Combination, Rule, Unchecked, UserAccess, Verdict},
    auth::TokenSource,
};

use crate::{
    common::Row,
    support::{Site, Suite, on_each_release, wait_until},
};

on_each_release!(
    the_default_site_agrees_with_sbatch,
    random_sites_agree_with_sbatch,
    private_data_hides_but_does_not_reject,
    a_site_without_accounting_offers_its_partitions,
);

async fn the_default_site_agrees_with_sbatch(suite: Suite) {
    let site = Site::builder(suite).append("slurm.conf", why::CONF).start();
    why::lasting_obstacles_are_found(&site).await;
    let truth = site.admissions();
    // From 24.05 to 25.11 a closed partition cannot be told from a hidden one.
    let excused: &[Rule] = match suite {
        Suite::Forky => &[],
        _ => &[Rule::PartitionGroups],
    };
    for name in ["physicist", "chemist", "student", "engineer", "guest"] {
        let user = ask(&site.client(name).await, name).await;
        assert_none(&disagreements(&user, &truth, excused), name);
        assert!(
            user.check(Combination::default().partition("hidden"))
                .is_hidden
        );
    }

    // A privileged token is shown every partition, which must not pass for membership.
    let (member, outsider) = match suite {
        Suite::Bookworm => (Verdict::Unknown, Verdict::Unknown),
        Suite::Trixie => (Verdict::Allowed, Verdict::Unknown),
        Suite::Forky => (Verdict::Allowed, Verdict::Rejected),
    };
    let key = TokenSource::signing_key(site.key_file());
    let signing = Client::builder(site.url()).token(key).user("guest");
    for service in [site.client("root").await, signing.build().unwrap()] {
        assert_eq!(verdict(&ask(&service, "engineer").await, "staff"), member);
        assert_eq!(verdict(&ask(&service, "chemist").await, "staff"), outsider);
    }
    site.sh("sacctmgr -i modify user physicist set AdminLevel=Operator");
    let operator = site.client("physicist").await;
    let is_in_effect = || {
        site.sh("scontrol show assoc_mgr flags=users users=physicist")
            .contains("Operator")
    };
    wait_until("the controller knows the operator", async || is_in_effect()).await;
    for name in ["physicist", "chemist"] {
        assert_eq!(
            verdict(&ask(&operator, name).await, "staff"),
            Verdict::Unknown
        );
    }
}

async fn private_data_hides_but_does_not_reject(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "PrivateData=partitions,users,accounts")
        .append("slurmdbd.conf", "PrivateData=users,accounts")
        .start();
    let slurm = site.client("chemist").await;
    let own = ask(&slurm, "chemist").await;
    assert!(own.unchecked().contains(&Unchecked::Partitions));
    assert_eq!(own.defaults().account.as_deref(), Some("chemistry"));
    assert_eq!(own.qos("chemistry", "batch").len(), 3);
    assert_eq!(verdict(&own, "batch"), Verdict::Unknown);
    let teaching = Combination::default()
        .account("teaching")
        .partition("batch");
    assert_eq!(own.check(teaching).verdict, Verdict::Rejected);

    let other = ask(&slurm, "student").await;
    assert_eq!(other.check(teaching).verdict, Verdict::Unknown);
    assert!(!other.options().is_empty());
    let other = ask(&site.client("root").await, "student").await;
    assert_eq!(other.check(teaching).verdict, Verdict::Allowed);
}

async fn a_site_without_accounting_offers_its_partitions(suite: Suite) {
    let site = Site::builder(suite).without_accounting().start();
    let partitions = site.show("partition");
    let names = partitions.iter().map(|row| row.0["PartitionName"].as_str());
    let attempts = names
        .chain(["-"])
        .map(|name| ["guest", "-", name, "-"].map(String::from));
    let truth = probe::admissions(&site, &attempts.collect::<Vec<_>>());
    let access = site.client("guest").await.access().groups(["guest"]);
    let user = access.user("guest").await.unwrap();
    assert_none(&disagreements(&user, &truth, &[]), "no accounting");
    assert_eq!(user.queues()[0].name, "batch");
    assert_eq!(user.options()[0].account, None);
}

async fn random_sites_agree_with_sbatch(suite: Suite) {
    let mut failed = Vec::new();
    for seed in seeds(suite) {
        let trial = AssertUnwindSafe(random_site_agrees(suite, seed));
        if trial.catch_unwind().await.is_err() {
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// Two seeds for each release, or a range such as `SLURM_LAB_SEEDS=10..40`.
fn seeds(suite: Suite) -> Range<u64> {
    match env::var("SLURM_LAB_SEEDS") {
        Ok(range) => {
            let (first, end) = range.split_once("..").unwrap();
            first.parse().unwrap()..end.parse().unwrap()
        }
        Err(_) => suite as u64 * 2..suite as u64 * 2 + 2,
    }
}

async fn random_site_agrees(suite: Suite, seed: u64) {
    let mut plan = Plan::new(seed, suite);
    let site = plan.start(suite);
    let truth = probe::admissions(&site, &plan.attempts(300));
    let context = format!("seed {seed}\n{}\n{}", plan.slurm_conf, plan.accounts);
    captured::assert_same_verdicts(&site, &truth, &context).await;

    let access_of = async |name| (site.client(name).await.access()).enforcement(plan.enforcement);
    let service = access_of("root").await;
    let snapshot = service.snapshot().await.unwrap();
    assert_none(
        &disagreements(&snapshot.user("root"), &truth, &[]),
        &context,
    );
    let mut users = Vec::new();
    for (name, groups) in USERS {
        let user = snapshot.user(name).with_groups(groups.iter().copied());
        assert_none(&disagreements(&user, &truth, &[]), &context);
        users.push(user);

        let excused = [Rule::PartitionGroups];
        let user = service.user(name).await.unwrap();
        assert_none(
            &disagreements(&user, &truth, &excused),
            format!("a service, {context}"),
        );
        let own = access_of(name).await.user(name).await.unwrap();
        // The default QOS may be set on a private account.
        let if_private = [Rule::PartitionGroups, Rule::Qos, Rule::PartitionQos];
        let excused: &[Rule] = if plan.is_private {
            &if_private
        } else {
            &excused
        };
        let found = disagreements(&own, &truth, excused);
        assert_none(
            &found,
            format!("their own token, private {}, {context}", plan.is_private),
        );
    }
    probe::assert_limits_hold(&site, &users, &context).await;
}

async fn ask(slurm: &Client, user: &str) -> UserAccess {
    slurm.access().user(user).await.unwrap()
}

fn verdict(user: &UserAccess, partition: &str) -> Verdict {
    user.check(Combination::default().partition(partition))
        .verdict
}
