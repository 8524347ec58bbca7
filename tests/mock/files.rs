//! Sites from files. `site_files/format-1.conf` was captured from real Slurm, and must never change.

use std::fs;

use slurmrest::{
    Client,
    mock::{People, RELEASES, Site, capture},
    model::NodeState,
};
use tempfile::NamedTempFile;

use crate::{job, record, serve, submit, support};

fn sample(name: &str) -> Site {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mock/site_files");
    Site::from_file(format!("{folder}/{name}")).unwrap()
}

fn from_text(text: &str) -> slurmrest::Result<Site> {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Site::from_file(&file)
}

#[tokio::test]
async fn the_first_format_gives_the_verdicts_of_the_site_that_it_was_captured_from() {
    let site = sample("format-1.conf");
    assert_eq!(site.release().as_deref(), Some("26.05.5"));
    let (_mock, root) = serve(site, "26.05", "root").await;
    let recorded = support::release("26.05");
    let verdicts = recorded.truth("admissions");
    assert!(verdicts.len() > 100);
    for row in verdicts.iter().step_by(7) {
        let mut spec = job().hold().time_limit("1");
        for key in ["account", "partition", "qos"] {
            if &row[key] != "-" {
                spec = spec.option(key, &row[key]);
            }
        }
        let outcome = root.as_user(&row["user"]).submit(spec).await;
        let is_accepted = &row["verdict"] == "accepted";
        assert_eq!(outcome.is_ok(), is_accepted, "{row:?}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_captured_site_loads_as_it_was() {
    let odd = Site::sample().account("ops", r#"Description='the "night" shift #1 \ more'"#);
    let records = async |slurm: &Client| {
        let mut rows = slurm.associations().await.unwrap();
        // The numbers follow the order in which the rows were made.
        rows.iter_mut().for_each(|row| row.id = None);
        (
            slurm.qos().await.unwrap(),
            slurm.accounts().await.unwrap(),
            rows,
        )
    };
    for &release in RELEASES {
        let (_mock, original) = serve(odd.clone(), release, "root").await;
        let text = capture(&original, People::Named).await.unwrap().text;
        let (_mock, copy) = serve(from_text(&text).unwrap(), release, "root").await;
        assert_eq!(records(&copy).await, records(&original).await, "{release}");
        assert_eq!(capture(&copy, People::Named).await.unwrap().text, text);
    }
}

#[tokio::test]
async fn people_can_be_numbered() {
    let site = Site::sample().account("chemist", "Description='of Dr Curie'");
    let (_mock, root) = serve(site.user("chemist", "Account=chemist"), "26.05", "root").await;
    let text = capture(&root, People::Numbered).await.unwrap().text;
    let words = Vec::from_iter(text.split(|character: char| !character.is_alphanumeric()));
    for name in ["physicist", "chemist", "student", "engineer", "Curie"] {
        assert!(!words.contains(&name), "{text}");
    }
    let (_copy, chemist) = serve(from_text(&text).unwrap(), "26.05", "user1").await;
    submit(&chemist, job().account("user1")).await;
}

#[tokio::test]
async fn a_slurm_conf_loads_as_slurm_reads_it() {
    let site = sample("slurm.conf").join_every_account("ada");
    let (_mock, slurm) = serve(site, "26.05", "ada").await;
    assert_eq!(slurm.cluster_name().await.unwrap(), "aurora");
    let partitions = slurm.partitions().await.unwrap();
    let sizes =
        (partitions.iter()).map(|one| format!("{} {} {}", one.name, one.total_cpus, one.max_time));
    assert_eq!(
        Vec::from_iter(sizes),
        [
            "short 256 01:00:00",
            "gpu 160 1-00:00:00",
            "all 352 UNLIMITED",
            "empty 0 1-00:00:00"
        ]
    );
    let nodes = slurm.nodes().await.unwrap();
    let down = nodes.iter().find(|node| node.state == NodeState::Down);
    assert_eq!(down.unwrap().name, "cn04");
    assert_eq!(down.unwrap().reason.as_deref(), Some("power supply #2"));

    let on_gpu = || job().partition("gpu").qos("gpu_normal");
    submit(&slurm, on_gpu().option("gres", "gpu:a100:4")).await;
    let other_model = on_gpu().option("gres", "gpu:v100:1");
    slurm.submit(other_model).await.unwrap_err();
    // Without EnforcePartLimits, a job that its partition bars is queued.
    let barred = submit(&slurm, on_gpu().account("root")).await;
    let reason = record(&slurm, barred).await.reason;
    assert_eq!(reason.as_deref(), Some("PartitionConfig"));
    slurm.submit(on_gpu().array("1001")).await.unwrap_err();
}

/// If this becomes slow, some work grows with the square of the site.
#[tokio::test]
async fn a_site_of_twenty_thousand_nodes_and_users_loads() {
    let mut text =
        "SiteFormat=1\nNodeName=cn[1-20000]\nPartitionName=all Nodes=ALL Default=YES\n".to_owned();
    text.extend((0..2000).map(|lab| format!("AccountName=lab{lab}\n")));
    text.extend((0..20_000).map(|user| format!("UserName=u{user} Account=lab{}\n", user / 10)));
    let (_mock, slurm) = serve(from_text(&text).unwrap(), "26.05", "u19999").await;
    let all = slurm.partitions().await.unwrap().remove(0);
    assert_eq!((&*all.nodes, all.total_nodes), ("cn[1-20000]", 20_000));
    assert_eq!(slurm.accounts().await.unwrap().len(), 2001);
    let spec = job().option("nodelist", "cn[1-10000]");
    let id = submit(&slurm, spec.option("exclude", "cn[10001-20000]")).await;
    assert_eq!(record(&slurm, id).await.account.unwrap(), "lab1999");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, message) in [
        ("SiteFormat=2", "line 1: this slurmrest reads SiteFormat=1"),
        (
            "SiteFormat=1\n\nMinJobAg=5",
            "line 3: the mock has no setting MinJobAg",
        ),
        (
            "SiteFormat=1\nUserName=ada Account=x",
            "line 2: there is no account x",
        ),
        (
            "NodeName=a CPUs=many",
            "line 1: CPUs: \"many\" is not a number",
        ),
        (
            "PartitionName=a MaxTim=5",
            "line 1: the mock has no setting MaxTim",
        ),
        ("Include nosuch.conf", "cannot read the site file"),
        ("clusters:\n  alpha:", "line 1: expected Key=value"),
        ("", "nor any PartitionName"),
    ] {
        let error = from_text(text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
