//! Asks `sbatch`, and the scheduler, what becomes of jobs.

use slurmrest::access::{Choice, UserAccess, Verdict};

use crate::{
    common::{Row, truth},
    support::{Site, wait_until},
};

/// `try USER ACCOUNT PARTITION QOS OPTION...` prints a job's id, or why there is none.
const TRY: &str = r#"
try() {
  local user=$1 named=()
  [[ $2 == - ]] || named+=("--account=$2")
  [[ $3 == - ]] || named+=("--partition=$3")
  [[ $4 == - ]] || named+=("--qos=$4")
  if said=$(setpriv --reuid "$user" --regid "$user" --init-groups \
    sbatch --parsable --output=/dev/null "${named[@]}" "${@:5}" --wrap true 2>&1 </dev/null)
  then echo "${said##*$'\n'}"; else echo "${said##*: }"; fi
}
"#;

/// The rows of `Site::admissions` for just these users, accounts, partitions and QOS.
pub fn admissions(site: &Site, attempts: &[[String; 4]]) -> Vec<Row> {
    let calls = attempts
        .iter()
        .map(|attempt| format!("{} --hold --time=1", attempt.join(" ")));
    let said = submit(site, calls);
    let queue = site.sh("squeue -aho '%i %a,%P,%q'; squeue -aho %i | xargs -r scancel");
    let mut table = "user\taccount\tpartition\tqos\tverdict\tdetail\n".to_owned();
    for (attempt, said) in attempts.iter().zip(&said) {
        let given = |line: &'_ str| Some(line.strip_prefix(said)?.strip_prefix(' ')?.to_owned());
        let outcome = match queue.lines().find_map(given) {
            Some(given) => format!("accepted\t{given}"),
            None => format!("rejected\t{said}"),
        };
        table += &format!("{}\t{outcome}\n", attempt.join("\t"));
    }
    truth::table(&table, '\t')
}

/// For a few options: a job at the limits runs, whereas one past a limit, or blocked, does not.
pub async fn assert_limits_hold(site: &Site, users: &[UserAccess], context: &str) {
    let (mut fitting, mut stuck) = (Vec::new(), Vec::new());
    for (call, choice) in sample(site, users, Verdict::Allowed) {
        let limits = choice.limits();
        let minutes = limits.wall_time.map(|bound| bound.value.as_mins());
        let bounds = [&limits.tres_per_job, &limits.tres_in_use];
        let cpus = bounds
            .iter()
            .filter_map(|bounds| Some(bounds.get("cpu")?.value))
            .min();
        let job = |minutes, cpus| format!("{call} --time={minutes} --cpus-per-task={cpus}");
        fitting.push(job(minutes.unwrap_or(9000), cpus.unwrap_or(1)));
        stuck.extend(minutes.map(|minutes| job(minutes + 1, 1)));
        stuck.extend(cpus.map(|cpus| job(1, cpus + 1)));
    }
    let blocked = sample(site, users, Verdict::Blocked);
    stuck.extend(blocked.iter().map(|(call, _)| format!("{call} --time=1")));

    // The scheduler comes to these first, so they have had their chance once the others have run.
    let stuck_ids = submit(site, stuck.iter().cloned());
    let fitting_ids = submit(site, fitting.iter().cloned());
    let state = |id: &String| {
        let id: u32 = id.parse().ok()?;
        Some(site.sh(&format!("squeue -ah -t all -j {id} -o '%T %r'")))
    };
    for (call, id) in fitting.iter().zip(&fitting_ids) {
        assert!(state(id).is_some(), "{call}: {id}, on {context}");
        let has_run = async || state(id).is_some_and(|shown| shown.starts_with("COMPLET"));
        wait_until(&format!("{call} runs on {context}"), has_run).await;
    }
    for (call, id) in stuck.iter().zip(&stuck_ids) {
        let is_stuck = state(id).is_none_or(|shown| shown.starts_with("PENDING"));
        assert!(is_stuck, "{call} ran on {context}");
    }
}

/// Some options with this verdict, each with its arguments for `try`.
fn sample(site: &Site, users: &[UserAccess], verdict: Verdict) -> Vec<(String, Choice)> {
    // Only one node is up, and some releases do not reveal the flags.
    let is_plain = |row: &Row| {
        row.0["TotalNodes"] == "1"
            && row.0["MinNodes"] != "2"
            && row.0["RootOnly"] == "NO"
            && row.0["ReqResv"] == "NO"
    };
    let plain: Vec<Row> = site
        .show("partition")
        .into_iter()
        .filter(is_plain)
        .collect();
    let mut found = Vec::new();
    for user in users {
        for choice in user.options() {
            let is_its = |row: &Row| row.get("PartitionName") == choice.given.partition.as_deref();
            let has_no_minimum = choice.limits().min_tres.is_empty();
            if choice.verdict == verdict && has_no_minimum && plain.iter().any(is_its) {
                let named = [&choice.account, &choice.partition, &choice.qos];
                let named = named.map(|name| name.as_deref().unwrap_or("-")).join(" ");
                found.push((format!("{} {named}", user.name()), choice));
            }
        }
    }
    let step = found.len() / 6 + 1;
    found.into_iter().step_by(step).collect()
}

fn submit(site: &Site, calls: impl Iterator<Item = String>) -> Vec<String> {
    let script: String = calls.map(|call| format!("try {call}\n")).collect();
    let said = site.sh(&format!("{TRY}{script}"));
    said.lines().map(str::to_owned).collect()
}
