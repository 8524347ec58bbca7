//! The same script, given to `sbatch` and to us, must make the same job.

use std::{collections::BTreeMap, fs, path::Path};

use slurmrest::{
    ErrorKind,
    model::{JobSpec, SbatchOption},
};

use super::{client, start};
use crate::{
    common::{self, Row},
    support::{Site, Suite, on_each_release, wait_until},
};

on_each_release!(options_equal_sbatch, the_command_equals_sbatch);

/// The `#SBATCH` line of each script.
const CASES: &[&str] = &[
    "",
    "--job-name='a b#c' --partition=open,batch --account=physics --qos=long --comment=\"x, 'y'\"",
    "-J 007 -psteady -q long -A physics -t 5 # -t 6",
    "--job-name=null --comment=0x10 --wckey=true --parsable --ignore-pbs",
    "--part steady --time=1-2:03:04 --time-min=30:01",
    "-p steady -q long --time=UNLIMITED",
    "-p steady -q long --time=0",
    "--begin=2099-01-02T03:04:05 --deadline=2099-02-03 -t 5",
    "--array=0-9:3,20%2",
    "--dependency=afterok:1 --kill-on-invalid-dep=yes",
    "-d singleton --kill-on-invalid-dep=no",
    "--nice",
    "--nice=7 --no-requeue",
    "--no-requeue --requeue",
    "--nodes=2",
    "-N 2-3",
    "-N3 -n2",
    "--ntasks=5",
    "-N2 -n4 --cpus-per-task=3",
    "-c 4",
    "-N2 -c 4",
    "-N2 --ntasks-per-node=3",
    "-N2-4 --tasks-per-node=3 -c2",
    "-n5 --ntasks-per-node=2",
    "--ntasks-per-node=4",
    "-n2 --ntasks-per-socket=1 --ntasks-per-core=1",
    "--mincpus=6 -c2",
    "-N2 --threads-per-core=1",
    "--hint=nomultithread",
    "--hint=nomultithread --ntasks-per-core=1",
    "--mem=2G --tmp=0",
    "--mem=0",
    "--mem-per-cpu=1500k",
    "-p cards --gres=gpu:a100:1 --mem-per-gpu=1G",
    "-p cards --gres=gpu",
    "--gres=none",
    "-p cards --gpus=2 --cpus-per-gpu=2",
    "-p cards -N1 --gpus-per-node=a100:2",
    "-p cards -n2 -c2 --gpus-per-task=1",
    "-p cards -n1 --gpus-per-task=a100:1",
    "--licenses=matlab:2 --constraint='avx512&ib'",
    "--prefer=ib",
    "--nodelist=cn[001-002] --exclude=cn003",
    "--exclusive",
    "--exclusive=user",
    "--oversubscribe",
    "--reservation=mine",
    "--chdir=/var --output=out/%x-%j.txt --error=/var/err --input=in --open-mode=append",
    "-o none",
    "--export=NONE --get-user-env --signal=USR1@90",
    "--signal=B:TERM",
    "--mail-type=BEGIN,fail,TIME_LIMIT_80 --mail-user=ada@example.org",
    "--mail-type=ALL",
];

/// The fields that differ between any two jobs, or that say how a job came in.
const INCIDENTAL: &[&str] = &[
    "JobId",
    "ArrayJobId",
    "SubmitTime",
    "LastSchedEval",
    "AllocNode:Sid",
    "Command",
    "SubmitLine",
    "SLUID",
    "OriginalSLUID",
];

async fn options_equal_sbatch(suite: Suite) {
    for option in SbatchOption::all() {
        let name = format!("--{}", option.name);
        let is_tried = CASES
            .iter()
            .any(|case| case.split([' ', '=']).any(|word| word == name));
        assert!(is_tried || option.name == "hold", "no case has {name}");
    }
    let (site, folder) = start(suite);
    let script =
        |case: &str| format!("#!/bin/sh\n#SBATCH --hold -J job -D /tmp\n#SBATCH {case}\ntrue\n");
    site.sh("scontrol create reservation ReservationName=mine StartTime=now+9days Duration=120 Users=physicist Nodes=head");
    for (index, case) in CASES.iter().enumerate() {
        fs::write(folder.path().join(format!("{index:03}")), script(case)).unwrap();
    }
    let each = format!(
        "for script in {}/*; do sbatch --parsable $script; done",
        folder.path().display()
    );
    let theirs = site.sh_as("physicist", &each);

    let mut pairs = Vec::new();
    for &api in suite.apis() {
        let slurm = client(&site, "physicist", api);
        for (case, their_id) in CASES.iter().zip(theirs.lines()) {
            match slurm.submit(JobSpec::script(script(case))).await {
                Ok(id) => pairs.push((api, case, their_id, id.to_string())),
                Err(error) if is_beyond(api, case) => {
                    assert_eq!(error.kind(), ErrorKind::Unsupported);
                    let option = case.split('=').next().unwrap();
                    assert!(error.to_string().contains(option), "{error}");
                }
                Err(error) => panic!("v{api} {case}: {error}"),
            }
        }
    }
    let jobs = site.show("job --details");
    let fields = |id: &str| comparable(jobs.iter().find(|job| &job["JobId"] == id).unwrap());
    let found = pairs.iter().flat_map(|(api, case, theirs, ours)| {
        let differences = differences(&fields(theirs), &fields(ours));
        differences
            .into_iter()
            .filter(move |it| !is_out_of_reach(*api, case, it))
            .map(move |it| format!("v{api} {case}: {it}\n"))
    });
    let found: String = found.collect();
    assert!(found.is_empty(), "{found}");
}

/// What a running job sees: its directory, arguments, umask, variables, and the warning signal.
async fn the_command_equals_sbatch(suite: Suite) {
    let (site, folder) = start(suite);
    let here = folder.path();
    let script = "#!/bin/bash\n#SBATCH -n2 -c2 --mem=100 -t 9 -p open --open-mode=append\n\
                  echo \"SEEN=$PWD|$(umask)|$#|$1|$2\"; env; echo DONE=1\n";
    fs::write(here.join("run.sh"), script).unwrap();
    let arguments = "-t 7 --ntasks-per-node=2 run.sh";
    let variables =
        "SBATCH_PARTITION=steady SBATCH_TIMELIMIT=8 NUMBER=007 WORD=null EMPTY= PATH=/usr/bin:/bin";
    let prelude = format!("cd {}; umask 027; env -i {variables}", here.display());
    let theirs = site.sh_as(
        "physicist",
        &format!("{prelude} sbatch --parsable {arguments} \"a 'b\" -x"),
    );
    let expected = outcome(&site, here, &theirs).await;

    for api in suite.apis() {
        let token = site.token("physicist");
        let command = format!(
            "{prelude} SLURMRESTD_URL={} SLURM_JWT={token} COPY=Bearer{token} SLURM_JWT_FILE=/x {} \
             --api-version {api} submit {arguments} -- \"a 'b\" -x",
            site.url(),
            env!("CARGO_BIN_EXE_slurmrest"),
        );
        let printed =
            common::run(std::process::Command::new("bash").args(["-c", &command])).success();
        let mut seen = outcome(&site, here, printed.strip_suffix('\n').unwrap()).await;
        assert_eq!(seen.remove("SLURMRESTD_URL"), Some(site.url()));
        assert_eq!(differences(&expected, &seen), [""; 0], "v{api}");
    }
}

/// The job's variables and its record, once it has run.
async fn outcome(site: &Site, folder: &Path, id: &str) -> BTreeMap<String, String> {
    let read = || fs::read_to_string(folder.join(format!("slurm-{id}.out"))).unwrap_or_default();
    wait_until("the job has run", async || read().contains("DONE=1")).await;
    let is_incidental = |name: &str| {
        [
            "SLURM_RLIMIT_",
            "SLURM_PRIO_PROCESS",
            "SLURM_SUBMIT_HOST",
            "SLURM_JOB_ID",
            "SLURM_JOBID",
            "SLURM_TASK_PID",
            "SLURM_JOB_START_TIME",
            "SLURM_JOB_END_TIME",
            "SLURM_JOB_SLUID",
        ]
        .iter()
        .any(|start| name.starts_with(start))
    };
    let output = read();
    let variables = output
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(name, _)| !is_incidental(name));
    let record = &site.show(&format!("job {id}"))[0];
    let fields = ["JobName", "Partition", "TimeLimit", "WorkDir"].map(|name| (name, &record[name]));
    variables
        .chain(fields)
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

fn is_beyond(api: u8, case: &str) -> bool {
    api < 38 && case.starts_with("--prefer") || api < 39 && case.starts_with("--signal=B:")
}

/// The differences that no request to a version can avoid.
fn is_out_of_reach(api: u8, case: &str, difference: &str) -> bool {
    let is_about = |field| difference.starts_with(field);
    // While such a job waits, it counts the CPUs of one node only.
    let counts_one_node = api < 39 && ["--nodes=2", "-N2 -c 4"].contains(&case);
    api < 42 && is_about("OOMKillStep")
        || counts_one_node && (is_about("NumCPUs") || is_about("TRES"))
}

fn comparable(job: &Row) -> BTreeMap<String, String> {
    let without_id = |value: &String| value.replace(&format!("-{}", &job["JobId"]), "-ID");
    let fields = job
        .0
        .iter()
        .filter(|(name, _)| !INCIDENTAL.contains(&name.as_str()));
    fields
        .map(|(name, value)| {
            (
                name.clone(),
                if name.starts_with("Std") {
                    without_id(value)
                } else {
                    value.clone()
                },
            )
        })
        .collect()
}

fn differences(theirs: &BTreeMap<String, String>, ours: &BTreeMap<String, String>) -> Vec<String> {
    let names: std::collections::BTreeSet<_> = theirs.keys().chain(ours.keys()).collect();
    let differing = names
        .into_iter()
        .filter(|&name| theirs.get(name) != ours.get(name));
    differing
        .map(|name| format!("{name} is {:?}, not {:?}", ours.get(name), theirs.get(name)))
        .collect()
}
