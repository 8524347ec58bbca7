//! Random edits of a random site converge, and change only what they name.

use std::collections::BTreeSet;

use fastrand::Rng;
use slurmrest::provision::Action;

use super::{crowded_site, database::Database, on_recent_releases, root_client, sacctmgr};
use crate::support::Suite;

on_recent_releases!(random_edits_converge_and_spare_bystanders);

const ROUNDS: usize = 24;
const QOS: [&str; 4] = ["normal", "debug", "long", "full"];
/// A key, its column in the database, and some values.
const LIMITS: [(&str, &str, [&str; 3]); 6] = [
    ("MaxJobs", "max_jobs", ["3", "4", "-1"]),
    ("MaxWall", "max_wall_pj", ["30", "1-00:00:00", "-1"]),
    ("Fairshare", "shares", ["5", "parent", "1"]),
    (
        "GrpTRES",
        "grp_tres",
        ["cpu=8,mem=4G", "gres/gpu:a100=1", "cpu=-1"],
    ),
    (
        "MaxTRES",
        "max_tres_pj",
        ["cpu=2", "node=1,gres/gpu=2", "cpu=-1"],
    ),
    (
        "GrpTRESMins",
        "grp_tres_mins",
        ["cpu=100", "mem=1G", "cpu=-1"],
    ),
];

async fn random_edits_converge_and_spare_bystanders(suite: Suite) {
    let site = crowded_site(suite);
    let mut rng = Rng::with_seed(suite as u64);
    sacctmgr(&site, &random_site(&mut rng));
    let mut database = Database::read(&site);
    let mut applied = 0;
    for &api in suite.apis().iter().cycle().take(ROUNDS) {
        let slurm = root_client(&site, api).await;
        let Edit { file, named, .. } = Edit::random(&mut rng, &database);
        let declaration = file.parse().unwrap();
        // Some edits make a cycle, or a default QOS that is not allowed.
        let Ok(plan) = slurm.plan(&declaration).await else {
            continue;
        };
        if let Err(error) = slurm.apply(&plan, |_| {}).await.into_result() {
            panic!("{error}\n{file}\n{plan}");
        }
        applied += 1;
        assert!(slurm.plan(&declaration).await.unwrap().is_empty(), "{file}");

        let removals = plan
            .steps()
            .iter()
            .filter(|step| step.action() == Action::Remove);
        let (gone, changed): (Vec<_>, Vec<_>) = database
            .changes(&site)
            .into_iter()
            .partition(|change| change.starts_with('-'));
        assert_eq!(gone.len(), removals.count(), "{gone:?}\n{plan}");
        let moves_default = plan.to_string().contains("default_account");
        for change in changed {
            let is_default = change.starts_with("alpha") && change.ends_with(": is_def");
            let is_expected = named.contains(&change) || is_default && moves_default;
            assert!(is_expected, "{change}\n{file}\n{plan}");
        }
    }
    assert!(applied >= ROUNDS / 2, "only {applied} edits were valid");
}

fn random_site(rng: &mut Rng) -> String {
    let mut lines = Vec::new();
    let limits = |rng: &mut Rng| {
        let list = rng
            .choice(["", "", "QOS+=full", "QOS=normal,long,debug"])
            .unwrap();
        let chosen = LIMITS.map(|(key, _, values)| match rng.usize(..4) {
            at @ (0 | 1) => format!("{key}={}", values[at]),
            _ => String::new(),
        });
        format!("Cluster=alpha {list} {}", chosen.join(" "))
    };
    for account in 0..4 {
        let parent = match rng.usize(..=account) {
            0 => "shared".to_owned(),
            above => format!("a{}", above - 1),
        };
        lines.push(format!(
            "s add account a{account} Parent={parent} {}",
            limits(rng)
        ));
    }
    for user in 0..6 {
        let partitions = rng.choice(["", "Partition=debug,gpu"]).unwrap();
        let account = rng.usize(..4);
        lines.push(format!(
            "s add user u{user} Account=a{account} {partitions} {}",
            limits(rng)
        ));
    }
    lines.join("\n")
}

/// A file, and the changes to the database that it allows.
#[derive(Default)]
struct Edit {
    file: String,
    named: BTreeSet<String>,
}

impl Edit {
    fn random(rng: &mut Rng, database: &Database) -> Self {
        let accounts = database.rows().filter_map(|row| row.strip_prefix("alpha "));
        let accounts: Vec<&str> = accounts
            .filter(|name| name.len() == 2)
            .chain(["shared"])
            .collect();
        let mut edit = Self::default();

        let (account, parent) = (
            format!("a{}", rng.usize(..6)),
            rng.choice(&accounts).unwrap(),
        );
        let row = format!("alpha {account}");
        let settings = match rng.usize(..8) {
            0 => "state: absent".to_owned(),
            1..4 => format!("parent: {parent}, {}", edit.settings(rng, &row)),
            _ => edit.settings(rng, &row),
        };
        edit.named
            .extend([format!("+account {account}"), format!("{row}: parent_acct")]);
        edit.file = format!("accounts: [{{name: {account}, {settings}}}]\nusers:\n");

        for user in rng.choose_multiple(0..8, 3) {
            let account = rng.choice(&accounts).unwrap();
            let prefix = format!("alpha {account} u{user}");
            let entry = match rng.usize(..8) {
                0 => "state: absent".to_owned(),
                1..4 => {
                    let settings = edit.settings(rng, &format!("{prefix} gpu"));
                    format!("account: {account}, partitions: [{{name: gpu, {settings}}}]")
                }
                4 => {
                    let settings = edit.settings(rng, &prefix);
                    format!(
                        "account: {account}, all_partitions: true, default_account: {account}, {settings}"
                    )
                }
                _ => format!(
                    "account: {account}, all_partitions: true, {}",
                    edit.settings(rng, &prefix)
                ),
            };
            edit.named.insert(format!("+user u{user}"));
            edit.file += &format!("  - {{name: u{user}, {entry}}}\n");
        }
        edit
    }

    fn settings(&mut self, rng: &mut Rng, row: &str) -> String {
        let mut pairs = Vec::new();
        let mut columns = Vec::new();
        for (key, column, values) in rng.choose_multiple(LIMITS, 2) {
            pairs.push(format!("{key}: '{}'", rng.choice(values).unwrap()));
            columns.push(column);
        }
        if rng.usize(..3) == 0 {
            let list = rng.choose_multiple(QOS, 3);
            pairs.push(format!(
                "qos: [{}], default_qos: {}",
                list.join(", "),
                list[0]
            ));
            columns.extend(["qos", "delta_qos", "def_qos_id"]);
        }
        self.named
            .extend(columns.iter().map(|column| format!("{row}: {column}")));
        self.named.insert(format!("+{row}"));
        pairs.join(", ")
    }
}
