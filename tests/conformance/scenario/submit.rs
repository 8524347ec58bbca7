//! The same script, given to `sbatch` and to the client, must make the same job.

use slurmrest::model::JobSpec;

use super::assert_none;
use crate::{common::Row, site::Site};

/// The `#SBATCH` line of each script. Between them they have each kind of field.
const CASES: [&str; 8] = [
    "",
    "-J 007 -p steady -q long -A physics --time=1-2:03:04 --time-min=30 --comment='x, y'",
    "--nice=7 --no-requeue --exclude=cn003 --licenses=matlab:2 --constraint=ib",
    "-N2 -n4 --cpus-per-task=3 --mem=2G --exclusive --kill-on-invalid-dep=yes -d singleton",
    "-p cards --gpus=2 --mem-per-cpu=150M",
    "-p cards -n2 -c2 --gpus-per-task=1 --oversubscribe",
    "--mail-type=BEGIN,FAIL,TIME_LIMIT_80 --mail-user=ada@example.org --signal=USR1@90",
    "--array=0-9:3%2 --begin=2099-01-02T03:04:05Z --output=out/%x.txt --open-mode=append",
];

/// The fields that differ between any two jobs, or that say how a job came in.
const INCIDENTAL: [&str; 10] = [
    "JobId",
    "ArrayJobId",
    "SubmitTime",
    "LastSchedEval",
    "AllocNode:Sid",
    "Command",
    "SubmitLine",
    "SLUID",
    "OriginalSLUID",
    "StepId",
];

pub async fn options(site: &Site) {
    let slurm = site.client("physicist").await;
    let mut found = Vec::new();
    for case in CASES {
        let script =
            format!("#!/bin/sh\n#SBATCH --hold -J job -D /tmp -o log\n#SBATCH {case}\ntrue\n");
        // The site's zone is UTC, and sbatch takes no zone.
        let in_utc = script.replace("05Z", "05");
        let theirs = site.sh_as(
            "physicist",
            &format!("sbatch --parsable <<'END'\n{in_utc}END"),
        );
        let ours = match slurm.submit_with_messages(JobSpec::script(script)).await {
            Ok(job) => {
                let remarks = job.messages.iter().chain(&job.warnings);
                found.extend(remarks.map(|it| format!("{case}: {it}")));
                job.id
            }
            Err(error) => {
                found.push(format!("{case}: {error}"));
                continue;
            }
        };
        let show = |id: &str| site.show(&format!("job --details {id}")).remove(0);
        let differences = differences(&show(&theirs), &show(&ours.to_string()));
        found.extend(differences.iter().map(|it| format!("{case}: {it}")));
    }
    assert_none(&found);
}

pub fn differences(theirs: &Row, ours: &Row) -> Vec<String> {
    let names = theirs
        .0
        .keys()
        .chain(ours.0.keys().filter(|it| !theirs.0.contains_key(*it)));
    let names = names.filter(|name| !INCIDENTAL.contains(&name.as_str()));
    let values = names.map(|name| (name, theirs.0.get(name), ours.0.get(name)));
    values
        .filter(|(_, theirs, ours)| theirs != ours)
        .map(|(name, theirs, ours)| format!("{name} is {ours:?}, not {theirs:?}"))
        .collect()
}
