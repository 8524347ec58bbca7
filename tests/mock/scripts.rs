//! Running scripts. States, exit statuses and variables are those that Slurm 26.05.5 gave.

use std::{fs, path::Path, time::Duration};

use slurmrest::{
    Client,
    mock::{RELEASES, Server, Site},
    model::{ExitStatus, JobId, JobSpec, JobState},
};
use tempfile::TempDir;

use crate::{
    HOUR, record, serve, submit,
    support::{run, slurmrest},
    tiny,
};

/// Leaves a child behind that outlives it, if nobody kills the group.
const LINGER: &str = "sleep 600 & echo $! >pid.$$; mv pid.$$ pid-$SLURM_JOB_ID; wait";

struct Cluster {
    mock: Server,
    slurm: Client,
    folder: TempDir,
}

impl Cluster {
    async fn start(release: &str) -> Self {
        let site = tiny().conf("KillWait=1").nodes("node1", "CPUs=4");
        let (mock, slurm) = serve(site.run_scripts(), release, "ada").await;
        let folder = TempDir::new().unwrap();
        Self {
            mock,
            slurm,
            folder,
        }
    }

    async fn submit(&self, spec: JobSpec) -> JobId {
        submit(&self.slurm, spec.working_directory(self.folder.path())).await
    }

    async fn ending(&self, id: JobId) -> (JobState, Option<ExitStatus>) {
        let watcher = self.slurm.watcher().interval(Duration::from_millis(20));
        let status = watcher.wait(id).await.unwrap();
        (status.state, status.exit)
    }

    /// Waits until the file has something in it.
    async fn read(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
        until(name, || !read().is_empty()).await;
        read()
    }
}

async fn until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("gave up waiting for {what}");
}

/// A zombie counts, because a container may have nobody to reap it.
async fn until_gone(pid: &str) {
    let stat = Path::new("/proc").join(pid.trim()).join("stat");
    let is_gone = || fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z "));
    until("a job's process to end", is_gone).await;
}

#[tokio::test]
async fn a_script_runs_in_its_directory_with_its_variables_and_files() {
    let script = "#!/bin/sh -e\n\
        echo $1 $GREETING $SLURM_JOB_NAME $SLURM_NTASKS $SLURM_CPUS_ON_NODE ${CARGO:-clean}\n\
        echo $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT/$SLURM_ARRAY_TASK_STEP >&2\n\
        exit $((SLURM_ARRAY_TASK_ID / 6 * 5))";
    for &release in RELEASES {
        let cluster = Cluster::start(release).await;
        let spec = JobSpec::script(script)
            .args(["first"])
            .env("GREETING", "hi");
        let spec = spec.name("nm").tasks(2).cpus_per_task(2).array("0-6:3");
        let array = cluster.submit(spec.error("%x-%2a.err")).await;
        let ending = (JobState::Failed, Some(ExitStatus::exited(5)));
        assert_eq!(cluster.ending(array).await, ending, "{release}");
        assert_eq!(
            cluster.read("slurm-1_3.out").await,
            "first hi nm 2 4 clean\n"
        );
        assert_eq!(cluster.read("nm-03.err").await, "3/3/3\n");
    }
}

#[tokio::test]
async fn a_script_that_cannot_start_or_is_killed_fails() {
    let cluster = Cluster::start("26.05").await;
    for (spec, exit) in [
        (JobSpec::command("kill -9 $$"), ExitStatus::signalled(9)),
        (JobSpec::script("#!/nosuch\n"), ExitStatus::exited(2)),
        (
            JobSpec::command("true").output("/dev/null/x"),
            ExitStatus::signalled(53),
        ),
    ] {
        let id = cluster.submit(spec).await;
        assert_eq!(cluster.ending(id).await, (JobState::Failed, Some(exit)));
    }
}

#[tokio::test]
async fn jobs_wait_for_cpus_limits_holds_and_each_other() {
    let cluster = Cluster::start("26.05").await;
    let wide = JobSpec::command(LINGER).cpus_per_task(4);
    let wide = cluster.submit(wide).await;
    // The folder cannot be made while another task has it.
    let alone = "mkdir turn && sleep 0.05 && echo $SLURM_ARRAY_TASK_ID >>log && rmdir turn";
    let array = cluster.submit(JobSpec::command(alone).array("1-3%1")).await;
    let same_task = JobSpec::command("grep $SLURM_ARRAY_TASK_ID log").array("1-3");
    let same_task = same_task.dependency(format!("aftercorr:{array}"));
    let same_task = cluster.submit(same_task).await;
    let held = JobSpec::command("echo held >>log").hold();
    let held = cluster.submit(held).await;
    let after = JobSpec::command("echo last >>log").dependency(format!("afterok:{array}:{held}"));
    let after = cluster.submit(after).await;
    assert_eq!(
        record(&cluster.slurm, array).await.reason.unwrap(),
        "Resources"
    );

    cluster.slurm.cancel(wide).await.unwrap();
    for id in [array, same_task] {
        assert_eq!(cluster.ending(id).await.0, JobState::Completed);
    }
    assert_eq!(
        record(&cluster.slurm, after).await.dependency.unwrap(),
        format!("afterok:{held}(unfulfilled)")
    );
    cluster.slurm.release_job(held).await.unwrap();
    cluster.ending(after).await;
    assert_eq!(cluster.read("log").await, "1\n2\n3\nheld\nlast\n");
}

#[tokio::test]
async fn processes_go_with_a_cancel_a_time_limit_a_requeue_and_the_mock() {
    let cluster = Cluster::start("26.05").await;
    let stubborn = format!("trap '' TERM; {LINGER}");
    let cancelled = cluster.submit(JobSpec::command(stubborn)).await;
    let warned = format!("trap 'echo warned >warning' USR1; {LINGER}; wait");
    let warned = JobSpec::command(warned).time_limit("2:00:00");
    let timed_out = cluster.submit(warned.option("signal", "B:USR1@3600")).await;
    let again = format!("echo $SLURM_RESTART_COUNT >run$SLURM_RESTART_COUNT; {LINGER}");
    let requeued = cluster.submit(JobSpec::command(again)).await;
    let left = cluster.submit(JobSpec::command(LINGER)).await;
    let mut pids = Vec::new();
    for id in [cancelled, timed_out, requeued, left] {
        pids.push(cluster.read(&format!("pid-{id}")).await);
    }

    cluster.slurm.cancel(cancelled).await.unwrap();
    until_gone(&pids[0]).await;
    assert_eq!(cluster.ending(cancelled).await.0, JobState::Cancelled);

    cluster.mock.advance_clock(HOUR).unwrap();
    cluster.read("warning").await;
    cluster.mock.advance_clock(HOUR).unwrap();
    until_gone(&pids[1]).await;
    assert_eq!(cluster.ending(timed_out).await.0, JobState::Timeout);
    let output = cluster.read("slurm-2.out").await;
    assert!(output.contains("DUE TO TIME LIMIT"), "{output}");

    cluster.mock.requeue_job(requeued).unwrap();
    assert_eq!(cluster.read("run1").await, "1\n");
    until_gone(&pids[2]).await;

    drop(cluster.mock);
    until_gone(&pids[3]).await;
}

#[tokio::test]
async fn scripts_run_only_on_loopback_and_with_a_random_key() {
    let site = || Site::sample().run_scripts();
    let exposed = site().start_at("26.05", "0.0.0.0:0").await;
    for outcome in [exposed, site().signing_key("secret").start("26.05").await] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("only on loopback"), "{error}");
    }
}

fn wrapped(folder: &TempDir, script: &str) -> std::process::Command {
    let mut command = slurmrest();
    command.args(["mock", "--run-scripts", "--", "sh", "-ec", script]);
    command.env("PATH", "/usr/bin:/bin").current_dir(folder);
    command
}

#[test]
fn a_command_gets_the_stand_ins_and_gives_its_status() {
    let folder = TempDir::new().unwrap();
    let script = r#"
        sbatch -Q --wait -A ops -n2 -o ranks --export=NONE \
          --wrap 'srun printenv SLURM_PROCID | sort; sbatch --parsable -H --wrap true'
        cat ranks
        exit 7"#;
    let mut command = wrapped(&folder, script);
    let finished = run(command
        .env("SLURM_JOB_ID", "9")
        .env("SLURM_CLUSTERS", "real"));
    assert_eq!(
        (finished.code, &*finished.stdout),
        (Some(7), "0\n1\n25\n"),
        "{finished:?}"
    );
}

#[tokio::test]
async fn jobs_go_when_the_mock_is_killed() {
    let folder = TempDir::new().unwrap();
    let script = format!(
        "sbatch -Q --wrap '{LINGER}'; until [ -e pid-24 ]; do sleep 0.05; done; kill -9 $PPID"
    );
    // What the mock cannot tidy up then stays in this folder.
    let finished = run(wrapped(&folder, &script).env("TMPDIR", folder.path()));
    assert_eq!(finished.code, None);
    until_gone(&fs::read_to_string(folder.path().join("pid-24")).unwrap()).await;
}
