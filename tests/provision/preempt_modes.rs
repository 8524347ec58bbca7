//! No write drops a part of a preemption mode that slurmrestd does not show.

use slurmrest::{
    Client, ErrorKind,
    mock::{Server, Site},
    model::{PreemptMode, Qos, QosSettings},
};

use crate::{apply, plan, titles, writes};

async fn site_with_modes() -> (Server, Client) {
    let site = Site::sample()
        .qos("prey", "")
        .qos(
            "mixed",
            "Priority=777 PreemptMode=WITHIN,CANCEL Preempt=prey,preempt",
        )
        .qos("inward", "PreemptMode=WITHIN");
    let mock = site.start("24.11").await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    (mock, slurm)
}

async fn read(slurm: &Client, name: &str) -> Qos {
    let all = slurm.qos().await.unwrap();
    all.into_iter().find(|it| it.name == name).unwrap()
}

#[tokio::test]
async fn every_way_of_rewriting_such_a_qos_is_refused() {
    let (mock, slurm) = site_with_modes().await;
    let export = slurm.export().await.unwrap().to_string();
    assert!(plan(&slurm, &export).await.unwrap().is_empty());
    let mut errors = vec![
        slurm
            .change_qos("mixed", &QosSettings::default().priority(1))
            .await
            .unwrap_err(),
        slurm.remove_qos("prey").await.unwrap_err(),
    ];
    for file in [
        &export.replace("777", "778"),
        "qos: [{name: mixed, preempt_mode: requeue}]",
        "qos: [{name: prey, state: absent, preempt_mode_is_complete: true}]",
        "qos: [{name: inward, preempt_mode: cluster}]",
        "qos: [{name: inward, priority: 1, preempt_mode_is_complete: true}]",
    ] {
        errors.push(plan(&slurm, file).await.expect_err(file));
    }
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert!(error.to_string().contains("sacctmgr show qos"), "{error}");
    }
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn the_caller_can_confirm_the_mode() {
    let (_mock, slurm) = site_with_modes().await;
    let removal =
        "qos: [{name: prey, state: absent}, {name: mixed, preempt_mode_is_complete: true}]";
    let planned = plan(&slurm, removal).await.unwrap();
    assert_eq!(titles(&planned), ["change qos mixed", "remove qos prey"]);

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
    apply(
        &slurm,
        "qos: [{name: inward, preempt_mode: cluster, preempt_mode_is_complete: true}]",
    )
    .await;
    assert!(!read(&slurm, "inward").await.preempt_mode_is_hidden);
}
