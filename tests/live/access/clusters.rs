//! `queues --config` across real sites.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};

use crate::{
    common,
    support::{Site, Suite, on_each_release},
};

on_each_release!(clusters_are_stitched);

/// Alpha and beta share a database, gamma has its own, and a fourth cluster is dead.
async fn clusters_are_stitched(suite: Suite) {
    let alpha = Site::start(suite);
    let beta = Site::builder(suite)
        .cluster("beta")
        .sharing_database_with(&alpha)
        .replace("accounts.sh", &member_of("ops"))
        .start();
    let gamma = Site::builder(suite)
        .cluster("gamma")
        .append("accounts.sh", &member_of("biology"))
        .start();

    let folder = tempfile::tempdir().unwrap();
    let mut clusters = json!({"dead": {"url": "unix:dead.sock", "token_file": "one.jwt"}});
    for (label, site) in [("one", &alpha), ("two", &beta), ("three", &gamma)] {
        let token_file = format!("{label}.jwt");
        fs::write(folder.path().join(&token_file), site.token("chemist")).unwrap();
        clusters[label] = json!({"url": site.url(), "token_file": token_file});
        if suite == Suite::Bookworm && label != "three" {
            clusters[label]["cluster"] = json!(site.cluster);
        }
    }
    let file = folder.path().join("clusters.yaml");
    fs::write(&file, json!({"clusters": clusters}).to_string()).unwrap();
    let mut command = common::slurmrest();
    let answer = common::run(command.args(["queues", "--json", "--config"]).arg(&file)).json();

    assert_eq!(answer["failures"].as_array().unwrap().len(), 1, "{answer}");
    assert_eq!(answer["failures"][0]["cluster"], "dead");
    let options = answer["options"].as_array().unwrap();
    let accounts: BTreeSet<_> = options
        .iter()
        .map(|option| fields(option, &["cluster", "account"]))
        .collect();
    let expected = [
        "alpha chemistry",
        "beta ops",
        "gamma biology",
        "gamma chemistry",
    ];
    assert!(accounts.iter().eq(expected), "{accounts:?}");
    let key = |option| fields(option, &["cluster", "account", "partition", "qos"]);
    let keys: BTreeSet<_> = options.iter().map(key).collect();
    assert_eq!(keys.len(), options.len());
    // Every site's gpu partition allows ops, which chemist has on beta alone.
    let on_gpu: Vec<_> = keys.iter().filter(|key| key.contains(" gpu ")).collect();
    assert_eq!(on_gpu, ["beta ops gpu normal"]);
    beta.sh_as(
        "chemist",
        "sbatch --hold --time=1 -A ops -p gpu --wrap true",
    );
}

fn member_of(account: &str) -> String {
    format!(
        "sacctmgr -i add account {account} Cluster=$CLUSTER\n\
         sacctmgr -i add user chemist Account={account} Cluster=$CLUSTER"
    )
}

fn fields(option: &Value, keys: &[&str]) -> String {
    let values: Vec<_> = keys
        .iter()
        .map(|key| option[key].as_str().unwrap())
        .collect();
    values.join(" ")
}
