//! The same script, given to `sbatch` and to the client, must make the same job or the same refusal.

use slurmrest::model::{JobSpec, PendingReason};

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

const QOS: [&str; 3] = [
    "few Flags=DenyOnLimit MaxSubmitJobsPerUser=3 MaxWall=60 MaxTRES=cpu=4,mem=1000",
    "roomy Flags=DenyOnLimit MaxSubmitJobsPerUser=50 MaxTRES=mem=300",
    // Without the flag, a job that is too long would be accepted if there were room.
    "lax MaxSubmitJobsPerUser=1 MaxWall=10",
];

/// Options that are refused, and whether that is only until some queued jobs have ended.
const REFUSED: [(&str, bool); 8] = [
    ("-q few --array=0-1", true),
    ("-q few --array=0-3", false),
    ("-q few --time=61", false),
    ("-q few -n1 -c5 --mem=10", false),
    ("-q few -n2 --mem-per-cpu=501", false),
    // The site's default memory for two CPUs is over the limit.
    ("-q roomy -c2", false),
    ("-q lax --time=20", true),
    ("-q lax --array=1,5", false),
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
                found.extend(remarks.map(|remark| format!("{case}: {remark}")));
                job.id
            }
            Err(error) => {
                found.push(format!("{case}: {error}"));
                continue;
            }
        };
        let show = |id: &str| site.show(&format!("job --details {id}")).remove(0);
        let differences = differences(&show(&theirs), &show(&ours.to_string()));
        found.extend(
            differences
                .iter()
                .map(|difference| format!("{case}: {difference}")),
        );
    }
    assert_none(&found);
}

/// The error names the limit that sbatch names, and tells "later" from "never".
pub async fn refusals(site: &Site) {
    for qos in QOS {
        site.sh(&format!("sacctmgr -i add qos {qos}"));
    }
    site.sh("sacctmgr -i modify user engineer set QOS+=few,roomy,lax");
    site.wait_for(
        "runuser -u engineer -- sbatch --test-only -q lax -t 5 --wrap true >&/dev/null; echo $?",
        "0",
    );
    let queue = "sbatch -H -t 5 -q few -a 0-1 --wrap true; sbatch -H -t 5 -q lax --wrap true";
    site.sh_as("engineer", queue);

    let slurm = site.client("engineer").await;
    let mut found = Vec::new();
    for (options, is_for_now) in REFUSED {
        let script = format!("#!/bin/sh\n#SBATCH -D /tmp -t 5 {options}\ntrue\n");
        let printed = site.sh_as("engineer", &format!("! sbatch 2>&1 <<'END'\n{script}END"));
        let reason = printed.lines().next().unwrap().rsplit(' ').next().unwrap();
        let PendingReason::Limit(reason) = reason.to_owned().into() else {
            panic!("{options}: {printed}");
        };
        let error = slurm.submit(JobSpec::script(script)).await.unwrap_err();
        if error.limits() != [reason.limit] || error.is_queue_full() != is_for_now {
            found.push(format!("{options}: {error}, but {printed}"));
        }
    }
    assert_none(&found);
    site.sh("scancel -u engineer; sacctmgr -i modify user engineer set QOS-=few,roomy,lax");
}

pub fn differences(theirs: &Row, ours: &Row) -> Vec<String> {
    let names = theirs
        .0
        .keys()
        .chain(ours.0.keys().filter(|key| !theirs.0.contains_key(*key)));
    let names = names.filter(|name| !INCIDENTAL.contains(&name.as_str()));
    let values = names.map(|name| (name, theirs.0.get(name), ours.0.get(name)));
    values
        .filter(|(_, theirs, ours)| theirs != ours)
        .map(|(name, theirs, ours)| format!("{name} is {ours:?}, not {theirs:?}"))
        .collect()
}
