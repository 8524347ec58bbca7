//! Compares our verdicts with those of `sbatch`. The live suite uses this file too.

use slurmrest::access::{Choice, Combination, Reason, Rule, Unchecked, UserAccess, Verdict};

use super::Row;

const ACCESS_DENIED: &str = "Access/permission denied";
const NO_ROOT: &str = "Invalid user id";

/// How we differ from each row of an `admissions` table that is about this user. A verdict may be
/// unknown only because of a rule in `may_be_unknown`.
pub fn disagreements(access: &UserAccess, table: &[Row], may_be_unknown: &[Rule]) -> Vec<String> {
    let lacks_flags = access.unchecked().contains(&Unchecked::PartitionFlags);
    let lacks_state = access.unchecked().contains(&Unchecked::PartitionState);
    let (options, all_options) = (access.options(), access.all_options());
    let rows: Vec<_> = table
        .iter()
        .filter(|row| row.0["user"] == access.name())
        .collect();
    assert!(!rows.is_empty(), "no row is about {}", access.name());
    let disagreement = |row: &Row| {
        let (wanted, detail) = (combination(row), row.0["detail"].as_str());
        if lacks_flags && [ACCESS_DENIED, NO_ROOT].contains(&detail)
            || lacks_state && is_error_of(Rule::PartitionState, detail)
        {
            return None;
        }
        let choice = access.check(wanted);
        let is_excused =
            |rule| may_be_unknown.contains(&rule) || lacks_flags && rule == Rule::DefaultPartition;
        // A job with a least size to meet is the caller's to get right.
        let is_least_size = |it: &Reason| it.to_string().ends_with("asks for less is rejected");
        let unknown = || {
            choice
                .reasons
                .iter()
                .filter(|it| it.verdict == Verdict::Unknown)
        };
        let agrees = match (choice.refusal(), row.0["verdict"] == "accepted") {
            (None, _) if choice.verdict == Verdict::Unknown => {
                unknown().all(|reason| is_excused(reason.rule) || is_least_size(reason))
            }
            (None, true) => given(&choice).eq_ignore_ascii_case(&detail.replace("(null)", "")),
            (Some(reason), false) => unknown().count() > 0 || is_error_of(reason.rule, detail),
            (None, false) | (Some(_), true) => false,
        };
        let listed = |list: &[Choice]| {
            let is_it = |it: &&Choice| {
                (it.account, it.partition, it.qos) == (wanted.account, wanted.partition, wanted.qos)
            };
            list.iter().find(is_it).map(|it| it.verdict)
        };
        let is_listed_right = listed(&all_options).is_none_or(|verdict| {
            verdict == choice.verdict && listed(&options).unwrap_or(Verdict::Rejected) == verdict
        });
        let reasons: Vec<_> = choice.reasons.iter().map(ToString::to_string).collect();
        let ours = (choice.verdict, given(&choice), reasons);
        (!agrees || !is_listed_right).then(|| format!("sbatch: {:?}; we: {ours:?}", row.0))
    };
    rows.into_iter().filter_map(disagreement).collect()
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

/// As `squeue -o %a,%P,%q` prints it.
fn given(choice: &Choice) -> String {
    let Combination {
        account,
        partition,
        qos,
    } = choice.given;
    [account, partition, qos]
        .map(Option::unwrap_or_default)
        .join(",")
}

fn is_error_of(rule: Rule, error: &str) -> bool {
    let texts: &[&str] = match rule {
        Rule::Partition => &["Invalid partition name"],
        Rule::DefaultPartition => &["No partition specified"],
        Rule::PartitionState => &["Required partition not available"],
        Rule::Association => &["Invalid account"],
        Rule::PartitionAccounts => &["Invalid account", "partition configuration not available"],
        Rule::Qos | Rule::PartitionQos => &["Invalid qos"],
        Rule::RootOnly | Rule::RequiresReservation => &[ACCESS_DENIED],
        Rule::NoRoot => &[NO_ROOT],
        Rule::PartitionGroups => &["group not permitted"],
        Rule::Limit => &["violates accounting/QOS policy"],
        // Size is checked in several places, some of them after the other rules.
        Rule::PartitionSize => &[""],
        _ => &[],
    };
    texts.iter().any(|text| error.contains(text))
}
