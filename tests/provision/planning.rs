//! What a plan holds, and what it costs.

use serde_json::json;
use slurmrest::{
    ErrorKind,
    mock::{RELEASES, Site},
};

use crate::{FIRST_FORMAT, assert_fails, plan, planned, rows, sample, start};

#[tokio::test]
async fn an_export_plans_to_no_change() {
    for release in RELEASES {
        let (_mock, slurm) = sample(release).await;
        let export = slurm.export().await.unwrap();
        for file in [export.to_string(), serde_json::to_string(&export).unwrap()] {
            assert!(file.contains("physicist"), "{file}");
            let plan = planned(&slurm, &file).await;
            assert!(plan.is_empty(), "{release}: {plan}");
        }
    }
}

#[tokio::test]
async fn a_value_is_compared_with_the_rows_own() {
    let (_mock, slurm) = sample("24.11").await;
    let inherited =
        "users: [{name: physicist, account: physics, max_wall: -1, qos: [+long, -debug]}]";
    assert!(planned(&slurm, inherited).await.is_empty());

    let pinned = "users: [{name: physicist, account: physics, max_wall: 7-00:00:00}]";
    let shown = serde_json::to_value(planned(&slurm, pinned).await).unwrap();
    let change = json!({
        "action": "change", "kind": "association",
        "qos": null, "account": "physics", "user": "physicist", "partition": null,
        "settings": [{"key": "max_wall", "from": null, "to": "7-00:00:00"}],
        "implied": false, "notes": [],
    });
    assert_eq!(
        shown,
        json!({"cluster": "alpha", "changed": true, "changes": [change], "notes": []})
    );
}

#[tokio::test]
async fn a_removal_shows_all_that_it_takes() {
    let (_mock, slurm) = sample("24.11").await;
    let plan = planned(&slurm, "accounts: [{name: science, state: absent}]").await;
    let steps = Vec::from_iter(
        plan.steps()
            .iter()
            .map(|step| (step.title(), step.is_implied())),
    );
    let expected = [
        ("change user physicist", true),
        (
            "remove association user=chemist account=chemistry partition=debug",
            true,
        ),
        ("remove association user=chemist account=chemistry", true),
        ("remove association user=physicist account=physics", true),
        ("remove association account=chemistry", true),
        ("remove association account=physics", true),
        ("remove association account=science", false),
        ("remove account science", false),
    ];
    assert_eq!(
        steps,
        expected.map(|(title, is_implied)| (title.to_owned(), is_implied))
    );
}

#[tokio::test]
async fn what_a_release_cannot_do_is_refused_with_the_version_needed() {
    let cases = "
        21.08 | qos: [q] | create qos q: it needs API v0.0.38
        23.02 | qos: [{name: long, priority: 1}] | change qos long: it needs API v0.0.40
        23.02 | users: [{name: student, state: absent}] | slurmrest chooses not to
        24.05 | qos: [{name: long, grp_submit_jobs: 1}] | needs API v0.0.42
        24.11 | {qos: [{name: preempt, state: absent}], users: [{name: engineer, default_qos: -1}]} | before Slurm 25.05
        26.05 | qos: [{name: q, preempt_mode: [priority, cancel]}] | use sacctmgr
        26.05 | qos: [{name: debug, preempt: []}] | use sacctmgr
        26.05 | accounts: [{name: teaching, qos: -1}] | use sacctmgr
        26.05 | users: [{name: physicist, qos: [-normal, -long]}] | no QOS at all
        26.05 | users: [{name: chemist, comment: new}] | use sacctmgr";
    let first_format = ["22.05", FIRST_FORMAT, "comment: it needs API v0.0.40"];
    for [release, file, cause] in rows(cases).chain([first_format]) {
        let (_mock, slurm) = sample(release).await;
        assert_fails(plan(&slurm, file).await, ErrorKind::Unsupported, cause);
    }
}

#[tokio::test]
async fn a_file_of_few_users_reads_few_rows_and_plans_the_same() {
    let entries = [
        "{name: new, account: chemistry, max_jobs: 2, default_qos: preempt}",
        "{name: new, account: teaching, default_qos: long}",
        "{name: new, account: phisics}",
        "{name: Physicist, account: teaching, max_jobs: 4, qos: [+long]}",
        "{name: chemist, account: physics, default_account: physics, max_wall: 7-00:00:00}",
        "{name: chemist, account: chemistry, qos: [normal]}",
        "{name: student, account: teaching, max_jobs: 1}",
        "{name: student, account: teaching, partitions: [open, gpu], max_jobs: 1}",
        "{name: engineer, account: ops, default_account: physics}",
    ];
    for release in ["21.08", "23.02", "26.05"] {
        let (mock, slurm) = sample(release).await;
        let outcome = async |file: String| match plan(&slurm, &file).await {
            Ok(plan) => plan.to_string(),
            Err(error) => error.to_string(),
        };
        for entry in entries {
            let whole = outcome(format!("users: [{entry}]\nqos: [{{name: normal}}]")).await;
            mock.clear_requests();
            assert_eq!(
                outcome(format!("users: [{entry}]")).await,
                whole,
                "{release}"
            );
            let requests = mock.requests();
            let mut reads = requests
                .iter()
                .filter(|read| read.path.ends_with("/associations"));
            let is_filter = |(key, _): &(String, String)| key == "account" || key == "user";
            // v0.0.37 has no filters.
            assert!(
                release == "21.08" || reads.all(|read| read.query.iter().any(is_filter)),
                "{requests:#?}"
            );
        }
    }
}

#[tokio::test]
async fn the_number_of_requests_does_not_grow_with_the_users() {
    let mut counts = Vec::new();
    // The names of 220 users are just too long for a filter.
    for users in [220, 5_000] {
        let existing = (0..users / 10).map(|n| format!("u{n}"));
        let site = existing.fold(Site::sample(), |site, name| site.user(&name, "Account=ops"));
        let (mock, slurm) = start(site, "26.05").await;
        let entries = (0..users).map(|n| format!("- {{name: u{n}, account: ops, max_jobs: 1}}\n"));
        let plan = planned(&slurm, &format!("users:\n{}", String::from_iter(entries))).await;
        assert_eq!(plan.steps().len(), 2 * users - users / 10);
        counts.push(mock.requests().len());
    }
    assert_eq!(counts[0], counts[1]);
}
