//! Accounts that list all their users.

use slurmrest::{ErrorKind, provision::Declaration};

use crate::{apply, assert_fails, plan, planned, rows, sample, titles};

#[tokio::test]
async fn the_plan_lists_who_joins_and_every_association_that_goes() {
    let (_mock, slurm) = sample("24.11").await;
    let file = "accounts: [{name: Chemistry, exact_users: [Ada, ada, PHYSICIST]}]";
    let found = planned(&slurm, file).await;
    let expected = [
        "create user ada",
        "create association user=ada account=chemistry",
        "create association user=physicist account=chemistry",
        "remove association user=chemist account=chemistry partition=debug",
        "remove association user=chemist account=chemistry",
        "remove user chemist",
    ];
    assert_eq!(titles(&found), expected);
    let in_code = Declaration::default().exact_users("chemistry", ["ada", "physicist"]);
    assert_eq!(slurm.plan(&in_code).await.unwrap().steps(), found.steps());

    apply(&slurm, file).await;
    assert!(planned(&slurm, file).await.is_empty());
}

#[tokio::test]
async fn a_member_keeps_single_partitions_and_sub_accounts_keep_their_users() {
    let (_mock, slurm) = sample("24.11").await;
    let file = "accounts: [{name: teaching, exact_users: [student, physicist]}, {name: science, no_users: true}]";
    assert!(planned(&slurm, file).await.is_empty());

    let file = "accounts: [{name: lab, exact_users: [ada, bob]}]
users: [{name: ada, account: lab, partitions: [debug]}, {name: bob, default_account: lab, max_jobs: 1}]";
    let mut created = titles(&planned(&slurm, file).await);
    created.retain(|title| title.contains("association user"));
    let expected = [
        "create association user=ada account=lab partition=debug",
        "create association user=bob account=lab",
    ];
    assert_eq!(created, expected);
}

#[tokio::test]
async fn a_leaver_keeps_the_record_that_the_file_needs() {
    let (_mock, slurm) = sample("24.11").await;
    let file = "accounts: [{name: ops, no_users: true, coordinators: [engineer]}]";
    let found = planned(&slurm, file).await;
    assert!(!titles(&found).contains(&"remove user engineer".into()));

    let file = "accounts: [{name: physics, no_users: true}]";
    let found = planned(&slurm, file).await;
    let note = "physicist leaves account physics, but still coordinates it";
    assert!(found.notes().contains(&note.into()), "{found}");
}

#[tokio::test]
async fn no_mistake_removes_anyone() {
    let (_mock, slurm) = sample("24.11").await;
    let cases = "
        exact_users: [] | [] | no_users: true
        exact_users: | [] | no_users: true
        exact_users: '' | [] | must be a list
        exact_users: None | [] | must be a list
        exact_users: [''] | [] | expected the name
        exact_users: [null] | [] | expected the name
        exact_users: [chemist ada] | [] | as one name
        exact_users: ['chemist,ada'] | [] | as one name
        exact_users: [{name: ada}] | [] | only names
        no_users: | [] | false or true
        no_users: true, exact_users: [ada] | [] | either
        exact_users: [ada], state: absent | [] | is absent
        users: [ada] | [] | write `exact_users`
        no_users: true | [{name: ada, account: chemistry}] | not among
        no_users: true | [{name: chemist, max_jobs: 1}] | not among
        no_users: true | [{name: ada, default_account: chemistry}] | not among
        exact_users: [chemist] | [{name: chemist, state: absent}] | another entry removes
        exact_users: [ada] | [{name: ada, account: chemistry, state: absent}] | marked absent";
    for [keys, users, cause] in rows(cases) {
        let file = format!("accounts: [{{name: chemistry, {keys}}}]\nusers: {users}");
        assert_fails(plan(&slurm, &file).await, ErrorKind::InvalidInput, cause);
    }
    for declaration in [
        Declaration::default().exact_users("chemistry", Vec::<String>::new()),
        Declaration::default().no_users("root"),
    ] {
        let error = slurm.plan(&declaration).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    }
    let file = "accounts: [{name: chemistry, no_users: false}]";
    assert!(planned(&slurm, file).await.is_empty());
}

#[tokio::test]
async fn a_user_who_joined_after_the_plan_is_not_removed_unseen() {
    let (_mock, slurm) = sample("24.11").await;
    let file = "accounts: [{name: chemistry, exact_users: [chemist, ada]}]";
    let approved = planned(&slurm, file).await;
    apply(&slurm, "users: [{name: late, account: chemistry}]").await;
    let error = slurm.apply(&approved, |_| {}).await.into_result();
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Rejected);
}

#[tokio::test]
async fn only_a_removal_reads_every_association() {
    let (mock, slurm) = sample("24.11").await;
    for (users, reads_all) in [("chemist", false), ("chemist, ada", false), ("ada", true)] {
        mock.clear_requests();
        let file = format!("accounts: [{{name: chemistry, exact_users: [{users}]}}]");
        planned(&slurm, &file).await;
        let is_whole = |request: &slurmrest::mock::Request| {
            let text = format!("{request:?}");
            text.contains("/associations") && !text.contains("chemist")
        };
        assert_eq!(mock.requests().iter().any(is_whole), reads_all, "{users}");
    }
}
