//! A captured site, on the mock, against `sbatch` on the real one.

use std::fs;

use slurmrest::{
    mock::{self, People, capture},
    model::JobSpec,
};

use super::random::USERS;
use crate::{common::Row, support::Site};

/// Fills the gaps as the file's comments tell a user to, and then submits each row of `truth`.
pub async fn assert_same_verdicts(site: &Site, truth: &[Row], context: &str) {
    let captured = capture(&site.client("root").await, People::Named)
        .await
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut text = captured.text;
    for (user, groups) in USERS {
        text += &format!("UserName={user} Groups={}\n", groups.join(","));
    }
    if captured.gaps.iter().any(|gap| gap.contains("Include")) {
        fs::write(
            folder.path().join("slurm.conf"),
            site.sh("cat /etc/slurm/slurm.conf"),
        )
        .unwrap();
        text += "Include slurm.conf\n";
    }
    fs::write(folder.path().join("site.conf"), &text).unwrap();
    let copy = mock::Site::from_file(folder.path().join("site.conf")).unwrap();
    let release = copy.release().unwrap();
    let mock = copy.start(&release).await.unwrap();
    let root = mock.client("root").await.unwrap();

    let mut differences = Vec::new();
    for row in truth {
        let named = ["account", "partition", "qos"]
            .into_iter()
            .filter(|key| &row[*key] != "-");
        let spec = JobSpec::command("true").hold().time_limit("1");
        let spec = named.fold(spec, |spec, key| spec.option(key, &row[key]));
        let outcome = root.as_user(&row["user"]).submit(spec).await;
        if outcome.is_ok() != (&row["verdict"] == "accepted") {
            differences.push(format!(
                "{row:?}: {:?}\n",
                outcome.map_err(|error| error.to_string())
            ));
        }
    }
    assert!(
        differences.is_empty(),
        "{}{text}\n{context}",
        differences.concat()
    );
}
