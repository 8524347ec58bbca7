//! Sites from files. `site_files/format-1.conf` was captured from real Slurm, and must never change.

use std::fs;

use slurmrest::{
    Client,
    mock::{People, RELEASES, Site, capture},
    model::{JobSpec, NodeState},
};
use tempfile::NamedTempFile;

use crate::{serve, support};

fn sample(name: &str) -> Site {
    Site::from_file(format!(
        "{}/tests/mock/site_files/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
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
    let mock = site.start("26.05").await.unwrap();
    let root = mock.client("root").await.unwrap();
    let recorded = support::release("26.05");
    let verdicts = recorded.truth("admissions");
    assert!(verdicts.len() > 100);
    for row in verdicts.iter().step_by(7) {
        let mut spec = JobSpec::command("true").hold().time_limit("1");
        for key in ["account", "partition", "qos"]
            .into_iter()
            .filter(|key| &row[*key] != "-")
        {
            spec = spec.option(key, &row[key]);
        }
        let outcome = root.as_user(&row["user"]).submit(spec).await;
        assert_eq!(
            outcome.is_ok(),
            &row["verdict"] == "accepted",
            "{row:?}: {outcome:?}"
        );
    }
}

#[tokio::test]
async fn a_captured_site_loads_as_it_was() {
    let odd = Site::sample().account("ops", r#"Description='the "night" shift #1 \ more'"#);
    for &release in RELEASES {
        let original = odd.clone().start(release).await.unwrap();
        let original = original.client("root").await.unwrap();
        let captured = capture(&original, People::Named).await.unwrap();
        let copy = from_text(&captured.text)
            .unwrap()
            .start(release)
            .await
            .unwrap();
        let copy = copy.client("root").await.unwrap();
        assert_eq!(
            copy.qos().await.unwrap(),
            original.qos().await.unwrap(),
            "{release}"
        );
        assert_eq!(
            copy.accounts().await.unwrap(),
            original.accounts().await.unwrap()
        );
        let rows = async |slurm: &Client| {
            let mut rows = slurm.associations().await.unwrap();
            // The numbers follow the order in which the rows were made.
            rows.iter_mut().for_each(|row| row.id = None);
            rows
        };
        assert_eq!(rows(&copy).await, rows(&original).await, "{release}");
        assert_eq!(
            capture(&copy, People::Named).await.unwrap().text,
            captured.text
        );
    }
}

#[tokio::test]
async fn people_can_be_numbered() {
    let site = Site::sample().account("chemist", "Description='of Dr Curie'");
    let mock = site
        .user("chemist", "Account=chemist")
        .start("26.05")
        .await
        .unwrap();
    let root = mock.client("root").await.unwrap();
    let text = capture(&root, People::Numbered).await.unwrap().text;
    let words = Vec::from_iter(text.split(|character: char| !character.is_alphanumeric()));
    for name in ["physicist", "chemist", "student", "engineer", "Curie"] {
        assert!(!words.contains(&name), "{text}");
    }
    let copy = from_text(&text).unwrap().start("26.05").await.unwrap();
    let chemist = copy.client("user1").await.unwrap();
    chemist
        .submit(JobSpec::command("true").account("user1"))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_slurm_conf_loads_as_slurm_reads_it() {
    let site = sample("slurm.conf").join_every_account("ada");
    let mock = site.start("26.05").await.unwrap();
    let slurm = mock.client("ada").await.unwrap();
    assert_eq!(slurm.cluster_name().await.unwrap(), "aurora");
    let partitions = slurm.partitions().await.unwrap();
    let sizes = partitions.iter().map(|partition| {
        format!(
            "{} {} {}",
            partition.name, partition.total_cpus, partition.max_time
        )
    });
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
    let down = nodes
        .iter()
        .find(|node| node.state == NodeState::Down)
        .unwrap();
    assert_eq!(
        (&*down.name, down.reason.as_deref()),
        ("cn04", Some("power supply #2"))
    );

    let on_gpu = || JobSpec::command("true").partition("gpu").qos("gpu_normal");
    slurm
        .submit(on_gpu().option("gres", "gpu:a100:4"))
        .await
        .unwrap();
    slurm
        .submit(on_gpu().option("gres", "gpu:v100:1"))
        .await
        .unwrap_err();
    // Without EnforcePartLimits, a job that its partition bars is queued.
    let barred = slurm.submit(on_gpu().account("root")).await.unwrap();
    let reason = slurm.job(barred).await.unwrap().remove(0).reason;
    assert_eq!(reason.as_deref(), Some("PartitionConfig"));
    slurm.submit(on_gpu().array("1001")).await.unwrap_err();
}

/// Work that grows with the square of the site would make this take half a minute.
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
    let spec = JobSpec::command("true").option("nodelist", "cn[1-10000]");
    let id = slurm
        .submit(spec.option("exclude", "cn[10001-20000]"))
        .await;
    let job = slurm.job(id.unwrap()).await.unwrap().remove(0);
    assert_eq!(job.account.as_deref(), Some("lab1999"));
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
