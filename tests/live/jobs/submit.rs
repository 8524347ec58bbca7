//! Submitting, beside `sbatch`. One site serves all of it, because starting one takes longest.

use std::{env, fs, path::Path, process::Command};

use slurmrest::{ErrorKind, model::JobSpec};

use super::{
    differential::{Fields, compare_with_sbatch, differences},
    shared_folder,
};
use crate::{
    common::{self, Finished},
    support::{Site, Suite, on_each_release, wait_until},
};

on_each_release!(jobs_equal_those_of_sbatch);

/// Nothing listens on the port of these nodes, so they never register without their GPUs.
const CONF: &str = "
Licenses=matlab:5
AllowSpecResourcesUsage=yes
SchedulerParameters=batch_sched_delay=0
NodeName=card[1-4] NodeAddr=127.0.0.[41-44] Port=1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 \
RealMemory=64000 TmpDisk=4000 Features=avx512,ib Gres=gpu:a100:4 State=DOWN
PartitionName=cards Nodes=card[1-4]";

const PLUGIN: &str = r#"cat >/etc/slurm/job_submit.lua <<'END'
function slurm_job_submit(job, partitions, uid)
  if job.comment == "refuse" then return slurm.ERROR end
  if job.comment == "lower" then slurm.log_user("your time limit was lowered") end
  return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
END"#;

/// Its comment has a Latin-1 byte.
const SCRIPT: &[u8] = b"#!/bin/bash\n#SBATCH --mem=100 -t 9 -p open # Gr\xf6\xdfe\n\
    echo \"SEEN=$PWD|$(umask)|$(ulimit -n)|$(ulimit -s)|$#|$*\"; env; echo DONE=1\n";

/// Variables and arguments for jobs that run.
const RUNS: [(&str, &str); 5] = [
    (
        "SBATCH_PARTITION=steady SBATCH_TIMELIMIT=8 NUMBER=007 WORD=null EMPTY=",
        "-t 7 -n2 -c2 --ntasks-per-node=2 --open-mode=append run.sh \"a 'b\" -v --url http://x --demo",
    ),
    (
        "SBATCH_MEM_PER_CPU=50 SLURM_HINT=nomultithread SBATCH_NO_REQUEUE=0",
        "--job=short --acctg=task=1 --mem-bind=local --cpu-freq=high -N1 ./run.sh",
    ),
    (
        "KEPT=1 DROPPED=1",
        "--export=KEPT,NEW=2 --nodefile=nodes --bbf=buffer run.sh",
    ),
    (
        "DROPPED=1",
        "--export-file=variables --export=ALL -w ./nodes run.sh",
    ),
    ("", "--propagate=STACK --hint=compute_bound run.sh"),
];

async fn jobs_equal_those_of_sbatch(suite: Suite) {
    let folder = shared_folder();
    // Only Debian's builds are sure to have the plugin, with its libraries.
    let has_lua = env::var("SLURM_LAB_PREFIX").unwrap_or_default().is_empty();
    let site = Site::builder(suite)
        .append("slurm.conf", CONF)
        .append(
            "slurm.conf",
            if has_lua { "JobSubmitPlugins=lua" } else { "" },
        )
        .append("accounts.sh", PLUGIN)
        .share(folder.path())
        .start();
    let here = folder.path();
    let share = compare_with_sbatch(&site, here).await;
    assert!(
        share >= if suite == Suite::Bookworm { 0.75 } else { 0.97 },
        "{share}"
    );

    fs::write(here.join("run.sh"), SCRIPT).unwrap();
    fs::write(here.join("nodes"), "# ours\nhead\n").unwrap();
    fs::write(here.join("buffer"), "# no directive\n").unwrap();
    fs::write(
        here.join("variables"),
        "B=two words\0PATH=/usr/bin\0SLURM_JOB_NAME=run.sh\0",
    )
    .unwrap();
    running_jobs_see_the_same(&site, here).await;
    held_jobs_of_the_command_are_the_same(&site, here);
    a_default_job_has_a_home(&site, here).await;
    a_job_without_a_directory_is_private(&site).await;
    if has_lua {
        the_plugins_answers_reach_the_user(&site, here).await;
    }

    if suite == Suite::Forky {
        let external = ours(&site, here, "", "-H --external").success();
        let name = site.sh(&format!("squeue -ho %j -j {external}"));
        assert_eq!(name, "external");
    }
    let arguments = "--wait --quiet -o none -a 2,7 --wrap 'exit $SLURM_ARRAY_TASK_ID'";
    let waited = ours(&site, here, "", arguments);
    assert_eq!((waited.code, waited.stdout.as_str()), (Some(7), ""));
}

/// What a running job sees: its directory, arguments, umask, limits and variables.
async fn running_jobs_see_the_same(site: &Site, here: &Path) {
    let submit = |&(variables, arguments)| {
        let ours = ours(site, here, variables, arguments).success();
        (arguments, theirs(site, here, variables, arguments), ours)
    };
    // The sbatch of 23.11 has no --export-file.
    let release = site.suite.release();
    let has_export_file = (release.major, release.minor) != (23, 11);
    let runs = (RUNS.iter()).filter(|(_, line)| has_export_file || !line.contains("--export-file"));
    for (arguments, theirs, ours) in runs.map(submit).collect::<Vec<_>>() {
        let mut seen = outcome(site, here, ours.trim()).await;
        seen.remove("SLURMRESTD_URL");
        let mut expected = outcome(site, here, &theirs).await;
        // Some releases pass on sbatch's own spelling, `High`, and srun reads any letter case.
        for variables in [&mut seen, &mut expected] {
            (variables.entry("SLURM_CPU_FREQ_REQ".into()))
                .and_modify(|value| value.make_ascii_lowercase());
        }
        assert_eq!(differences(&expected, &seen), [""; 0], "{arguments}");
    }
}

/// Components on the command line, and times in a zone that is not the server's.
fn held_jobs_of_the_command_are_the_same(site: &Site, here: &Path) {
    let arguments =
        "-H -n2 --begin=2099-07-01T09:00 --deadline=2099-07-02 : -p cards -G1 -t 5 run.sh";
    let zone = "TZ=JST-9";
    let ids = [
        theirs(site, here, zone, arguments),
        ours(site, here, zone, arguments).success(),
    ];
    let [expected, seen] = ids.map(|id| {
        let squeue = "squeue -ho '%P %C %l %S' --sort=i";
        let times = "grep -oE '(EligibleTime|Deadline|TresPerJob)=\\S+'";
        site.sh(&format!(
            "{squeue} -j {0}; scontrol show job {0} | {times}",
            id.trim()
        ))
    });
    assert!(
        expected.contains("Deadline=2099-07-01T15:00:00"),
        "{expected}"
    );
    assert_eq!(seen, expected);
}

async fn a_default_job_has_a_home(site: &Site, here: &Path) {
    let spec = JobSpec::command("env; echo DONE=1").working_directory(here.display());
    let id = site.client("physicist").await.submit(spec).await.unwrap();
    let seen = outcome(site, here, &id.to_string()).await;
    let home = site.sh("echo ~physicist");
    assert_eq!([&seen["HOME"], &seen["USER"]], [&home, "physicist"]);
}

async fn a_job_without_a_directory_is_private(site: &Site) {
    let slurm = site.client("physicist").await;
    for export in ["ALL", "NONE"] {
        let spec = JobSpec::command("touch made-$SLURM_JOB_ID").option("export", export);
        let id = slurm.submit(spec).await.unwrap();
        slurm.watcher().wait(id).await.unwrap();
        let modes = site.sh(&format!("stat -c %a /tmp/slurm-{id}.out /tmp/made-{id}"));
        assert_eq!(modes, "600\n600");
    }
}

async fn the_plugins_answers_reach_the_user(site: &Site, here: &Path) {
    const MESSAGE: &str = "your time limit was lowered";
    let slurm = site.client("physicist").await;
    let spec = |comment| JobSpec::command("true").hold().option("comment", comment);
    let job = slurm.submit_with_messages(spec("lower")).await.unwrap();
    assert_eq!(
        (job.messages, job.warnings),
        (vec![MESSAGE.to_owned()], vec![])
    );
    let printed = ours(site, here, "", "-H --comment=lower --wrap true");
    assert_eq!(printed.stderr, format!("slurmrest: {MESSAGE}\n"));

    let error = slurm.submit(spec("refuse")).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Rejected, false)
    );
    let message = error.to_string();
    assert!(
        message.contains("was not submitted") && message.contains("job_submit"),
        "{message}"
    );
}

/// The start of a shell command that gives a program only these variables.
fn prelude(here: &Path, variables: &str) -> String {
    let limits = "umask 027; ulimit -Sn 777; ulimit -Ss 4000";
    format!(
        "cd {}; {limits}; env -i PATH=/usr/bin:/bin {variables}",
        here.display()
    )
}

fn theirs(site: &Site, here: &Path, variables: &str, arguments: &str) -> String {
    let command = format!(
        "{} $(command -v sbatch) --parsable {arguments}",
        prelude(here, variables)
    );
    site.sh_as("physicist", &command)
}

/// The variables also hold the token, in ways that must not reach the job.
fn ours(site: &Site, here: &Path, variables: &str, arguments: &str) -> Finished {
    let (url, token) = (site.url(), site.token("physicist"));
    let command = format!(
        "{} SLURMRESTD_URL={url} SLURM_JWT={token} COPY=Bearer{token}. {} submit {arguments}",
        prelude(here, variables),
        env!("CARGO_BIN_EXE_slurmrest"),
    );
    common::run(Command::new("bash").args(["-c", &command]))
}

/// The job's variables and its record, once it has run.
async fn outcome(site: &Site, folder: &Path, id: &str) -> Fields {
    const INCIDENTAL: [&str; 7] = [
        "SLURM_SUBMIT_HOST",
        "SLURM_JOB_ID",
        "SLURM_JOBID",
        "SLURM_TASK_PID",
        "SLURM_JOB_START_TIME",
        "SLURM_JOB_END_TIME",
        "SLURM_JOB_SLUID",
    ];
    let read = || fs::read_to_string(folder.join(format!("slurm-{id}.out"))).unwrap_or_default();
    wait_until("the job has run", async || read().contains("DONE=1")).await;
    let output = read();
    let variables = (output.lines())
        .filter_map(|line| line.split_once('='))
        .filter(|(name, _)| !INCIDENTAL.contains(name));
    let record = &site.show(&format!("job {id}"))[0];
    let names = [
        "JobName",
        "Partition",
        "TimeLimit",
        "WorkDir",
        "Requeue",
        "ReqNodeList",
    ];
    variables
        .chain(names.map(|name| (name, &record[name])))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}
