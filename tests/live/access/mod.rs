//! What a user may submit to, against `sbatch`.

#[path = "../../access/agreement.rs"]
mod agreement;
mod probe;
mod random;

use std::{env, ops::Range, panic::AssertUnwindSafe};

use agreement::{assert_none, disagreements};
use futures_util::FutureExt;
use random::{Plan, USERS};
use slurmrest::access::Rule;

use crate::{
    common::Row,
    support::{Site, Suite, on_each_release},
};

on_each_release!(random_sites_agree_with_sbatch);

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
    let truth = probe::admissions(&site, &plan.attempts(400));
    let context = format!("seed {seed}\n{}\n{}", plan.slurm_conf, plan.accounts);

    let service = site
        .client("root")
        .await
        .access()
        .enforcement(plan.enforcement);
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
        let own = site
            .client(name)
            .await
            .access()
            .enforcement(plan.enforcement);
        let own = own.user(name).await.unwrap();
        let found = disagreements(&own, &truth, &excused);
        assert_none(
            &found,
            format!("their own token, private {}, {context}", plan.is_private),
        );
    }
    probe::assert_limits_hold(&site, &users, &context).await;
}
