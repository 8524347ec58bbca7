//! No entry gives a user more than it plainly says.

use slurmrest::{
    ErrorKind,
    mock::Site,
    model::{AssociationKey, AssociationSettings},
    provision::Declaration,
};

use crate::{assert_fails, planned, rows, sample, start, titles, writes};

#[tokio::test]
async fn an_entry_that_could_mean_none_or_all_is_refused() {
    let (mock, slurm) = sample("26.05").await;
    let cases = "
        name: student, account: teaching, partitions: [] | is empty
        name: student, account: teaching, partitions:  | is empty
        name: student, partitions: [], state: absent | is empty
        name: new, account: ops, partitions: [] | is empty
        name: student, max_submit_jobs: 0 | `partitions: [batch, debug, open]` to mean those, or `all_partitions: true`
        name: student, account: teaching | `partitions: [batch, debug, open]` to mean those, or `all_partitions: true`
        name: new, account: ops, qos: [] | qos of new is empty
        name: physicist, qos: '' | qos of physicist is empty
        name: student, max_jobs: 1, partitions: [{name: open, state: absent}] | would apply to no association
        name: new, account: ops, partitions: [gpu]}, {name: new, default_account: ops, max_jobs: 1 | `partitions: [gpu]` to mean those
        name: new, default_account: ops, partitions: [{name: gpu, state: absent}] | no association with ops";
    for [user, cause] in rows(cases) {
        // Such a file opens, and planning refuses it.
        let declaration: Declaration = format!("users: [{{{user}}}]").parse().unwrap();
        let refused = slurm.plan(&declaration).await;
        assert_fails(refused, ErrorKind::InvalidInput, cause);
    }
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn each_meaning_can_be_said() {
    let (_mock, slurm) = sample("26.05").await;
    let some = "users: [{name: student, partitions: [batch, open], max_submit_jobs: 0}]";
    assert_eq!(
        titles(&planned(&slurm, some).await),
        [
            "change association user=student account=teaching partition=batch",
            "change association user=student account=teaching partition=open",
        ]
    );
    let all = "users: [{name: student, all_partitions: true}]";
    assert_eq!(
        titles(&planned(&slurm, all).await),
        ["create association user=student account=teaching"]
    );
}

#[tokio::test]
async fn a_plan_names_the_associations_that_a_limit_does_not_reach() {
    let (_mock, slurm) = sample("26.05").await;
    let plan = planned(&slurm, "users: [{name: chemist, max_submit_jobs: 0}]").await;
    assert_eq!(
        plan.notes(),
        [
            "the settings of user chemist do not apply to association user=chemist account=chemistry partition=debug"
        ]
    );
}

#[tokio::test]
async fn a_plan_says_when_an_absent_partition_stays_open() {
    let (_mock, slurm) = sample("26.05").await;
    let file = "users: [{name: physicist, partitions: [{name: gpu, state: absent}]}]";
    assert_eq!(
        planned(&slurm, file).await.notes(),
        ["association user=physicist account=physics still allows partition gpu"]
    );
}

#[tokio::test]
async fn a_single_call_refuses_empty_values() {
    let (mock, slurm) = sample("26.05").await;
    let settings = AssociationSettings::default;
    let physics = AssociationKey::account("physics");
    let no_partition = AssociationKey::user_in_partition("student", "teaching", "");
    let no_user = AssociationKey::user("", "teaching");
    for result in [
        slurm
            .change_association(&physics, &settings().parent(""))
            .await,
        slurm
            .create_user("new", "ops", &settings().qos(Vec::new()))
            .await,
        slurm.create_user("new", "", &settings()).await,
        slurm.create_association(&no_partition, &settings()).await,
        slurm.create_association(&no_user, &settings()).await,
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    for result in [
        slurm.remove_association(&no_partition).await,
        slurm.remove_association(&no_user).await,
        slurm.remove_user("").await,
        slurm.remove_account("").await,
        slurm.remove_qos("").await,
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(writes(&mock), 0);
}

#[tokio::test]
async fn removing_a_users_only_qos_does_not_give_them_the_accounts() {
    let site = Site::sample()
        .qos("tiny", "")
        .user("intern", "Account=ops QOS=tiny");
    let (mock, slurm) = start(site, "26.05").await;
    let refused = slurm.remove_qos("tiny").await;
    let cause = "only QOS of association user=intern";
    assert_fails(refused, ErrorKind::InvalidInput, cause);
    assert_eq!(writes(&mock), 0);
}
