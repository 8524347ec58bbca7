//! No write drops a part of a preemption mode that slurmrestd does not show.

use slurmrest::{
    Client, ErrorKind,
    mock::{Server, Site},
    model::{PreemptMode, Qos, QosSettings},
};

use crate::{apply, assert_fails, plan, planned, start, titles, writes};

async fn site_with_modes() -> (Server, Client) {
    let site = Site::sample()
        .qos("prey", "")
        .qos(
            "mixed",
            "Priority=777 PreemptMode=WITHIN,CANCEL Preempt=prey,preempt",
        )
        .qos("inward", "PreemptMode=WITHIN");
    start(site, "24.11").await
}

async fn read(slurm: &Client, name: &str) -> Qos {
    let all = slurm.qos().await.unwrap();
    all.into_iter().find(|qos| qos.name == name).unwrap()
}

#[tokio::test]
async fn every_way_of_rewriting_such_a_qos_is_refused() {
    let (mock, slurm) = site_with_modes().await;
    let export = slurm.export().await.unwrap().to_string();
    assert!(planned(&slurm, &export).await.is_empty());
    let assert_refused = |result| assert_fails(result, ErrorKind::Unsupported, "sacctmgr show qos");
    let priority = QosSettings::default().priority(1);
    assert_refused(slurm.change_qos("mixed", &priority).await);
    assert_refused(slurm.remove_qos("prey").await);
    for file in [
        &export.replace("777", "778"),
        "qos: [{name: mixed, preempt_mode: requeue}]",
        "qos: [{name: prey, state: absent, preempt_mode_is_complete: true}]",
        "qos: [{name: inward, preempt_mode: cluster}]",
        "qos: [{name: inward, priority: 1, preempt_mode_is_complete: true}]",
    ] {
        assert_refused(plan(&slurm, file).await.map(drop));
    }
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn the_caller_can_confirm_the_mode() {
    let (_mock, slurm) = site_with_modes().await;
    let removal =
        "qos: [{name: prey, state: absent}, {name: mixed, preempt_mode_is_complete: true}]";
    let plan = planned(&slurm, removal).await;
    assert_eq!(titles(&plan), ["change qos mixed", "remove qos prey"]);

    let settings = QosSettings::default()
        .priority(1)
        .preempt_mode_is_complete(true);
    slurm.change_qos("mixed", &settings).await.unwrap();
    let mixed = read(&slurm, "mixed").await;
    assert_eq!(
        (mixed.priority, mixed.preempt_mode),
        (Some(1), vec![PreemptMode::Cancel])
    );

    assert!(read(&slurm, "inward").await.preempt_mode_is_hidden);
    let file = "qos: [{name: inward, preempt_mode: cluster, preempt_mode_is_complete: true}]";
    apply(&slurm, file).await;
    assert!(!read(&slurm, "inward").await.preempt_mode_is_hidden);
}
