//! Writes at the same time lose nothing.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use slurmrest::{
    Client, ErrorKind,
    model::{AssociationFilter, AssociationKey, AssociationSettings, TresChange},
};
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::{assert_fails, sample, writes};

const USERS: [&str; 4] = ["chemist", "engineer", "physicist", "student"];

async fn coordinators(slurm: &Client) -> Vec<String> {
    let accounts = slurm.accounts().await.unwrap();
    let ops = accounts.into_iter().find(|account| account.name == "ops");
    let mut names = Vec::from_iter(ops.unwrap().coordinators.into_iter().map(|one| one.user));
    names.sort();
    names
}

#[tokio::test]
async fn clones_take_turns() {
    let (mock, slurm) = sample("24.11").await;
    mock.delay_replies(Duration::from_millis(5));
    let clones = [
        slurm.clone(),
        slurm.uncached(),
        slurm.as_user("root"),
        slurm.clone(),
    ];
    let each = || clones.iter().zip(USERS);

    let additions = each().map(|(clone, user)| clone.add_coordinator("ops", user));
    try_join_all(additions).await.unwrap();
    assert_eq!(coordinators(&slurm).await, USERS);
    let removals = each().map(|(clone, user)| clone.remove_coordinator("ops", user));
    try_join_all(removals).await.unwrap();
    assert_eq!(coordinators(&slurm).await, [""; 0]);

    let key = AssociationKey::user("engineer", "ops");
    let limits = ["cpu", "mem", "node", "gres/gpu"]
        .map(|name| AssociationSettings::default().grp_tres(TresChange::default().set(name, 2)));
    let changes =
        (clones.iter().zip(&limits)).map(|(clone, limit)| clone.change_association(&key, limit));
    try_join_all(changes).await.unwrap();
    let rows = slurm.associations_matching(AssociationFilter::default().user("engineer"));
    let stored = rows.await.unwrap().remove(0).limits.grp_tres;
    assert_eq!(stored.to_string(), "cpu=2,gres/gpu=2,mem=2M,node=2");
    assert_eq!(writes(&mock), 12, "none had to be sent again");
}

#[tokio::test]
async fn waiting_for_a_turn_ends_at_the_deadline() {
    let (mock, slurm) = sample("24.11").await;
    mock.delay_replies(Duration::from_secs(600));
    let hurried = slurm.with_deadline(Instant::now());
    let error = tokio::select! {
        biased;
        _ = slurm.add_coordinator("ops", "chemist") => panic!("it got no reply"),
        result = hurried.add_coordinator("ops", "student") => result.unwrap_err(),
    };
    assert!(error.to_string().contains("earlier writes"), "{error}");
    assert!(!error.may_have_applied());
}

/// A write that is acknowledged and not stored looks just like one that was overwritten.
#[tokio::test]
async fn what_another_program_overwrote_is_sent_again_or_reported() {
    let (mock, slurm) = sample("24.11").await;
    let losing = |times| {
        let lost = Mock::given(matchers::method("POST")).respond_with(ResponseTemplate::new(304));
        mock.mount(lost.up_to_n_times(times))
    };
    losing(1).await;
    slurm.add_coordinator("ops", "chemist").await.unwrap();
    assert_eq!(coordinators(&slurm).await, ["chemist"]);

    losing(99).await;
    let lost = slurm.add_coordinator("ops", "student").await;
    assert_fails(lost, ErrorKind::Rejected, "other program");
}
