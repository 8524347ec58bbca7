//! Compares our verdicts with those of `sbatch`. The live suite uses this file too.

use slurmrest::access::{Choice, Combination, Reason, Rule, Unchecked, UserAccess, Verdict};

use super::Row;

/// How we differ from each row of an `admissions` table that is about this user. A verdict may be
/// unknown only because of a rule in `may_be_unknown`.
pub fn disagreements(access: &UserAccess, table: &[Row], may_be_unknown: &[Rule]) -> Vec<String> {
    let unchecked = access.unchecked();
    let (options, all_options) = (access.options(), access.all_options());
    let is_theirs = |row: &&Row| row.0["user"] == access.name();
    assert!(table.iter().any(|row| is_theirs(&row)), "{}", access.name());
    let is_excused = |reason: &Reason| match reason.rule {
        Rule::DefaultPartition => unchecked.contains(&Unchecked::PartitionFlags),
        // A least size is for the job to meet.
        _ if reason.to_string().ends_with("asks for less is rejected") => true,
        rule => may_be_unknown.contains(&rule),
    };
    let disagreement = |row: &Row| {
        let (wanted, detail) = (combination(row), row.0["detail"].as_str());
        let choice = access.check(wanted);
        let mut unknown =
            (choice.reasons.iter()).filter(|reason| reason.verdict == Verdict::Unknown);
        let agrees = match (choice.refusal(), row.0["verdict"] == "accepted") {
            // A refusal of ours needs no caveat, but sbatch may name a rule that comes before it.
            (Some(_), false) if unchecked.iter().any(|&rule| explains(rule, detail)) => true,
            (None, false) if choice.unchecked.iter().any(|&rule| explains(rule, detail)) => true,
            (None, _) if choice.verdict == Verdict::Unknown => unknown.all(is_excused),
            (None, true) => is_given(&choice, detail),
            (Some(reason), false) => unknown.count() > 0 || is_error_of(reason.rule, detail),
            (None, false) | (Some(_), true) => false,
        };
        let is_listed_right = listed(&all_options, wanted).is_none_or(|verdict| {
            let offered = listed(&options, wanted).unwrap_or(Verdict::Rejected);
            verdict == choice.verdict && verdict == offered
        });
        (!agrees || !is_listed_right)
            .then(|| format!("sbatch: {:?}; we: {}", row.0, serde_json::json!(choice)))
    };
    table
        .iter()
        .filter(is_theirs)
        .filter_map(disagreement)
        .collect()
}

#[track_caller]
pub fn assert_none(disagreements: &[String], context: impl std::fmt::Display) {
    let some = disagreements[..disagreements.len().min(8)].join("\n");
    let count = disagreements.len();
    assert!(count == 0, "{count} disagreements on {context}\n{some}");
}

fn combination(row: &Row) -> Combination<'_> {
    let named = |column: &str| Some(row.0[column].as_str()).filter(|&name| name != "-");
    Combination {
        account: named("account"),
        partition: named("partition"),
        qos: named("qos"),
    }
}

fn listed(options: &[Choice], wanted: Combination) -> Option<Verdict> {
    let option = options.iter().find(|option| {
        let names = [&option.account, &option.partition, &option.qos];
        names.map(Option::as_deref) == [wanted.account, wanted.partition, wanted.qos]
    });
    option.map(|option| option.verdict)
}

/// Compares with `squeue -o %a,%P,%q`, which on newer releases shows a QOS as it was asked for.
fn is_given(choice: &Choice, printed: &str) -> bool {
    let given = &choice.given;
    [&given.qos, &choice.qos].into_iter().any(|qos| {
        let ours =
            [&given.account, &given.partition, qos].map(|name| name.as_deref().unwrap_or_default());
        ours.join(",")
            .eq_ignore_ascii_case(&printed.replace("(null)", ""))
    })
}

/// Whether sbatch's error may come from a rule that we say we cannot see.
fn explains(unchecked: Unchecked, error: &str) -> bool {
    let rules: &[Rule] = match unchecked {
        Unchecked::PartitionFlags => &[Rule::RootOnly, Rule::NoRoot],
        Unchecked::PartitionState => &[Rule::PartitionState],
        Unchecked::PrivateAssociations => &[Rule::Limit],
        _ => &[],
    };
    rules.iter().any(|&rule| is_error_of(rule, error))
}

fn is_error_of(rule: Rule, error: &str) -> bool {
    let texts: &[&str] = match rule {
        Rule::Partition => &["Invalid partition name"],
        Rule::DefaultPartition => &["No partition specified"],
        Rule::PartitionState => &["Required partition not available"],
        Rule::Association => &["Invalid account"],
        Rule::PartitionAccounts => &["Invalid account", "partition configuration not available"],
        Rule::Qos | Rule::PartitionQos => &["Invalid qos"],
        Rule::RootOnly | Rule::RequiresReservation => &["Access/permission denied"],
        Rule::NoRoot => &["Invalid user id"],
        Rule::PartitionGroups => &["group not permitted"],
        Rule::Limit => &["violates accounting/QOS policy"],
        // Size is checked in several places, some of them after the other rules.
        Rule::PartitionSize => &[""],
        _ => &[],
    };
    texts.iter().any(|text| error.contains(text))
}
