//! Each call changes exactly the columns that it names.

use slurmrest::{
    ErrorKind::{AlreadyExists, InvalidInput, NotFound, Permission, Rejected, Unsupported},
    model::{
        AccountSettings, AdminLevel, AssociationKey, AssociationSettings, Change, QosSettings,
        TresChange, UserSettings,
    },
};

use super::{
    converge, crowded_site, database::Database, on_recent_releases, root_client, sacctmgr,
};
use crate::support::Suite;

on_recent_releases!(
    changes_touch_only_what_they_name,
    removals_take_only_what_they_show
);

async fn changes_touch_only_what_they_name(suite: Suite) {
    let site = crowded_site(suite);
    sacctmgr(
        &site,
        "s modify user roamer where account=shared set Comment=kept",
    );
    sacctmgr(&site, "s modify account shared set Flags=UsersAreCoords");
    let mut database = Database::read(&site);
    let limits = AssociationSettings::default;
    let roamer = AssociationKey::user("roamer", "shared");

    for &api in suite.apis() {
        let (slurm, number) = (root_client(&site, api).await, u32::from(api));
        let priority = QosSettings::default().priority(number);
        slurm
            .change_qos("full", &priority.preempt_mode_is_complete(true))
            .await
            .unwrap();
        let cpus = TresChange::default().set("cpu", api.into());
        slurm
            .change_association(&roamer, &limits().max_tres(cpus))
            .await
            .unwrap();
        let shared = AssociationKey::account("shared");
        slurm
            .change_association(&shared, &limits().max_jobs(number))
            .await
            .unwrap();
        let text = AccountSettings::default().description(format!("Text {api}"));
        slurm.change_account("physics", &text).await.unwrap();
        slurm.change_account("shared", &text).await.unwrap();
        let expected = [
            "qos full: priority",
            "alpha shared roamer: max_tres_pj",
            "alpha shared: max_jobs",
            "account physics: description",
            "account shared: description",
        ];
        database.assert_changes(&site, &expected);
        // The memory that the account limits is still inherited.
        assert_eq!(
            database.value("alpha shared roamer", "max_tres_pj"),
            format!("1={api}")
        );
    }

    let slurm = site.client("root").await;
    let cleared = limits()
        .max_wall(Change::Clear)
        .max_tres_per_node(Change::Clear);
    slurm.change_association(&roamer, &cleared).await.unwrap();
    let user = UserSettings::default()
        .default_account("second")
        .admin_level(AdminLevel::Operator);
    slurm.change_user("roamer", &user).await.unwrap();
    slurm.add_coordinator("physics", "chemist").await.unwrap();
    slurm
        .remove_coordinator("physics", "physicist")
        .await
        .unwrap();
    slurm
        .create_user("Guest", "second", &limits())
        .await
        .unwrap();
    let gpu = AssociationKey::user_in_partition("guest", "shared", "GPU");
    slurm
        .create_association(&gpu, &limits().qos(["full"]))
        .await
        .unwrap();
    let expected = [
        "alpha shared roamer: max_wall_pj",
        "alpha shared roamer: max_tres_pn",
        "alpha shared roamer: is_def",
        "alpha second roamer: is_def",
        "user roamer: admin_level",
        "+coordinator physics chemist",
        "-coordinator physics physicist",
        "+user guest",
        "+alpha second guest",
        "+alpha shared guest gpu",
    ];
    database.assert_changes(&site, &expected);

    // Records that only the other cluster has so far stay as they are.
    sacctmgr(
        &site,
        "s add account far Cluster=beta Description=kept
s add user traveller Cluster=beta Account=far AdminLevel=Operator",
    );
    database.changes(&site);
    let far = AssociationKey::account("far");
    slurm.create_association(&far, &limits()).await.unwrap();
    slurm
        .create_user("traveller", "ops", &limits())
        .await
        .unwrap();
    let demoted = UserSettings::default().admin_level(Change::Clear);
    slurm.change_user("roamer", &demoted).await.unwrap();
    let expected = [
        "+alpha far",
        "+alpha ops traveller",
        "user roamer: admin_level",
    ];
    database.assert_changes(&site, &expected);

    sacctmgr(
        &site,
        "s modify qos long set PreemptMode=within\ns modify qos debug set PreemptMode=within,cancel",
    );
    database.changes(&site);
    let priority = QosSettings::default().priority(1);
    let nobody = AssociationKey::user("roam", "shared");
    let ordinary = site.client("student").await;
    let comment = limits().comment("new");
    let guest = AssociationKey::user("guest", "second");
    let refused = [
        (slurm.change_qos("long", &priority).await, Unsupported),
        (slurm.change_qos("debug", &priority).await, Unsupported),
        (
            slurm.change_association(&roamer, &comment).await,
            Unsupported,
        ),
        (slurm.change_association(&nobody, &limits()).await, NotFound),
        (slurm.create_qos("FULL", &priority).await, AlreadyExists),
        (slurm.remove_account("teaching").await, Rejected),
        (slurm.remove_association(&guest).await, Rejected),
        (slurm.remove_qos("full").await, InvalidInput),
        (ordinary.change_qos("normal", &priority).await, Permission),
    ];
    for (result, kind) in refused {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
    }
    database.assert_changes(&site, &[]);
}

async fn removals_take_only_what_they_show(suite: Suite) {
    let site = crowded_site(suite);
    let slurm = site.client("root").await;
    let odd_names = "
qos: [{name: 002}, {name: no, preempt: [002, long]}]
accounts: [{name: no, qos: [002, no], default_qos: 002}, {name: gpu}, {name: sub, parent: second}]
users:
  - {name: 007, account: no}
  - {name: 7, account: no}
  - {name: user1, account: sub}
  - {name: user10, account: ops, partitions: [gpu]}";
    converge(&slurm, odd_names).await;
    let listed = site.sh("sacctmgr -nP show assoc user=007 format=account,qos,defaultqos");
    assert_eq!(listed, "no|002,no|002");
    let mut database = Database::read(&site);

    // slurmrestd takes 007 for 7, and slurmdbd the account gpu for the partition.
    let absent = "
users: [{name: 007, state: absent}, {name: user1, state: absent}]
accounts: [{name: gpu, state: absent}]";
    let plan = converge(&slurm, absent).await;
    assert!(plan.contains("the record of account gpu stays"), "{plan}");
    let expected = [
        "-alpha no 007",
        "-alpha sub user1",
        "-user user1",
        "-alpha gpu",
    ];
    database.assert_changes(&site, &expected);

    // To slurmrestd, QOS 002 is the one with id 2.
    let absent = "qos: [{name: 002, state: absent}]\naccounts: [{name: no, default_qos: no}]";
    converge(&slurm, absent).await;
    let expected = [
        "-qos 002",
        "qos no: preempt",
        "alpha no: qos",
        "alpha no: def_qos_id",
    ];
    database.assert_changes(&site, &expected);

    let absent = "accounts: [{name: shared, state: absent}, {name: physics, state: absent}]";
    let plan = converge(&slurm, absent).await;
    assert!(plan.contains("default_account: shared -> second"), "{plan}");
    let expected = [
        "-alpha shared",
        "-alpha shared roamer",
        "alpha second roamer: is_def",
        "-account physics",
        "-coordinator physics physicist",
        "-alpha physics",
        "-alpha physics physicist",
        "alpha teaching physicist: is_def",
    ];
    database.assert_changes(&site, &expected);

    slurm.remove_user("roamer").await.unwrap();
    let open = AssociationKey::user_in_partition("student", "teaching", "open");
    slurm.remove_association(&open).await.unwrap();
    database.assert_changes(
        &site,
        &["-alpha second roamer", "-alpha teaching student open"],
    );

    // sacctmgr 24.11 leaves an id behind, at which slurmrestd ends the list.
    sacctmgr(
        &site,
        "s add qos prey\ns add qos later\ns add qos hunter Priority=5 Preempt=prey,later\ns delete qos prey",
    );
    let reset = QosSettings::default().priority(0);
    if suite.release() < "25.05".parse().unwrap() {
        let refused = slurm.change_qos("hunter", &reset).await;
        let error = refused.unwrap_err().to_string();
        let (_, cure) = error.split_once("run: sacctmgr").expect(&error);
        assert!(slurm.export().await.is_err());
        sacctmgr(&site, &format!("s {cure}"));
    }
    database.changes(&site);
    slurm.change_qos("hunter", &reset).await.unwrap();
    database.assert_changes(&site, &["qos hunter: priority"]);
    assert_eq!(
        site.sh("sacctmgr -nP show qos hunter format=preempt"),
        "later"
    );

    // Some releases remove by a pattern, in which _ is any character.
    let alike = "users: [{name: a_b, account: ops}, {name: axb, account: ops}]";
    converge(&slurm, alike).await;
    database.changes(&site);
    let removed = slurm.remove_user("a_b").await.is_ok();
    assert_eq!(removed, suite == Suite::Trixie);
    database.assert_changes(&site, if removed { &["-alpha ops a_b"] } else { &[] });

    // Older releases keep the row that is marked as the default while its siblings stay.
    let batch = AssociationKey::user_in_partition("student", "teaching", "batch");
    match (suite, slurm.remove_association(&batch).await) {
        (Suite::Trixie, result) => assert_eq!(result.unwrap_err().kind(), Unsupported),
        (_, result) => result.unwrap(),
    }
    assert_eq!(
        site.sh("sacctmgr -nP show user student cluster=alpha format=defaultaccount"),
        "teaching"
    );
}
