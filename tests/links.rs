//! What all stand-ins share: the links, finding the cluster, outages, and making way for Slurm.
#![cfg(unix)]

mod support;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Command,
    time::Duration,
};

use slurmrest::{
    mock::{Daemon, Server, Site},
    model::JobState,
};
use support::{Finished, run};
use tempfile::TempDir;

const SQUEUE_OUTAGE: &str = "slurm_load_jobs error: Unable to contact slurm controller";

/// A folder with the links in `bin`, which is also where the default cluster file is looked for.
struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        host.link().success();
        host
    }

    fn link(&self) -> Finished {
        run(support::slurmrest()
            .arg("link-commands")
            .arg(self.path("bin")))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
    }

    fn know(&self, clusters: &[(&str, &Server)]) {
        let entry = |(label, server): &(&str, &Server)| {
            let token = server.token("physicist", Duration::from_secs(600));
            format!("{label}: {{url: '{}', token: {token}}}", server.url())
        };
        let entries = Vec::from_iter(clusters.iter().map(entry)).join(", ");
        self.write(
            "slurmrest/clusters.yaml",
            &format!("clusters: {{{entries}}}"),
        );
    }

    /// The links come first on the `PATH`, then the folder `real`.
    fn sh(&self, script: &str) -> Finished {
        let folder = self.0.path();
        run(Command::new("/bin/sh")
            .args(["-c", script])
            .current_dir(folder)
            .env_clear()
            .env("PATH", format!("{0}/bin:{0}/real", folder.display()))
            .env("XDG_CONFIG_HOME", folder)
            .env("XDG_CACHE_HOME", folder)
            .env("slurmrest", env!("CARGO_BIN_EXE_slurmrest")))
    }
}

#[test]
fn links_are_renewed_and_nothing_else_is_overwritten() {
    let host = Host::new();
    assert_eq!(
        host.sh("cd bin; echo *").success(),
        "sacct sacctmgr sbatch scancel scontrol sinfo squeue srun sshare\n"
    );
    let sacct = host.path("bin/sacct");
    fs::remove_file(&sacct).unwrap();
    symlink("/old/slurmrest", &sacct).unwrap();
    fs::remove_file(host.path("bin/srun")).unwrap();
    host.write("bin/srun", "mine");
    assert!(host.link().failure().contains("bin/srun"));
    assert_eq!(fs::read_to_string(host.path("bin/srun")).unwrap(), "mine");
    assert!(!sacct.exists());

    fs::remove_file(host.path("bin/srun")).unwrap();
    host.link().success();
    assert!(sacct.exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn clusters_come_from_the_default_file() {
    let host = Host::new();
    let old = Site::sample().start("24.11").await.unwrap();
    let new = Site::sample().start("26.05").await.unwrap();
    host.know(&[("old", &old)]);
    let version = format!("slurm {}\n", old.release());
    assert_eq!(host.sh("sinfo -V").success(), version);
    host.sh("$slurmrest partitions").success();
    let as_another = host.sh("SLURM_USER_NAME=chemist $slurmrest submit --wrap true");
    as_another.failure();

    host.know(&[("old", &old), ("new", &new)]);
    let refusal = host.sh("sbatch --wrap true").failure();
    assert!(refusal.contains("new, old with -M"), "{refusal}");
    let client = new.client("physicist").await.unwrap();
    let printed = host
        .sh("sbatch -M new -HJ twin --parsable --wrap true")
        .success();
    let (id, cluster) = printed.trim().split_once(';').unwrap();
    assert_eq!(cluster, client.cluster_name().await.unwrap());

    // One cluster that is down fails the command, but does not save the other's job.
    old.stop_daemon(Daemon::Slurmctld);
    host.sh("scancel --clusters=all --name twin").failure();
    let job = client.job(id.parse::<u32>().unwrap()).await.unwrap();
    assert_eq!(job[0].state, JobState::Cancelled);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_failure_to_reach_slurm_looks_like_a_missing_job() {
    let host = Host::new();
    let server = Site::sample().start("26.05").await.unwrap();
    let url = format!("SLURMRESTD_URL={}", server.url());
    let foreign_token = format!("{url} SLURM_JWT={}", support::jwt::token("physicist", 600));
    let is_outage = |variables: &str| {
        let finished = host.sh(&format!("{variables} squeue -h -j 1 -o '%T %B'"));
        assert_eq!(finished.stdout, "");
        let message = finished.failure();
        assert!(message.starts_with(SQUEUE_OUTAGE), "{message}");
    };
    is_outage(&url);
    is_outage(&foreign_token);
    host.write("slurmrest/clusters.yaml", "clusters: [");
    is_outage("");
    host.know(&[("only", &server)]);
    server.stop_daemon(Daemon::Slurmctld);
    is_outage("");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_is_down_without_a_reason_has_the_user_root() {
    let host = Host::new();
    let site = Site::sample().nodes("spare", "State=DOWN");
    let server = site
        .partition("spares", "Nodes=spare")
        .start("26.05")
        .await
        .unwrap();
    host.know(&[("only", &server)]);
    let printed = host.sh("sinfo -h -p spares -o '%T %E %u %U'").success();
    assert_eq!(printed, "down none root root(0)\n");
}

#[test]
fn slurms_own_commands_run_in_a_job_and_make_tokens() {
    let host = Host::new();
    let refusal = host.sh("scontrol token").failure();
    assert!(refusal.contains("SLURM_JWT_FILE"), "{refusal}");
    assert!(host.sh("srun hostname").failure().contains("sbatch"));

    for name in ["real/srun", "real/scontrol"] {
        host.write(name, "#!/bin/sh\necho real \"$@\"");
    }
    assert_eq!(host.sh("scontrol token a=b").success(), "real token a=b\n");
    let in_job = host.sh("SLURM_JOB_ID=7 srun --anything x");
    assert_eq!(in_job.success(), "real --anything x\n");

    // A site's wrapper may lead back to the stand-in.
    host.write("real/scontrol", "#!/bin/sh\nexec bin/scontrol \"$@\"");
    assert_eq!(host.sh("scontrol token").failure(), refusal);
}

#[test]
fn srun_runs_each_task_in_a_job_of_the_mock() {
    let host = Host::new();
    host.write("real/srun", "#!/bin/sh\nexit 99");
    let in_job = |line: &str| {
        host.sh(&format!(
            "export SLURMREST_MOCK_JOB=. SLURM_JOB_ID=7 SLURM_NTASKS=2; {line}"
        ))
    };
    let ranks =
        in_job("srun -n3 -o %j-%2t.out /bin/sh -c 'echo $SLURM_PROCID; exit $SLURM_PROCID'");
    assert_eq!(ranks.code, Some(2));
    assert_eq!(fs::read_to_string(host.path("7-01.out")).unwrap(), "1\n");

    let labelled = in_job("srun -l --cpu-bind=q /bin/sh -c 'echo $SLURM_STEP_ID'").success();
    let mut lines = Vec::from_iter(labelled.lines());
    lines.sort_unstable();
    assert_eq!(lines, ["0: 1", "1: 1"]);
    assert_eq!(in_job("srun /bin/sh -c 'kill $$'").code, Some(143));
    assert!(
        in_job("srun --multi-prog x")
            .failure()
            .contains("lacks --multi-prog")
    );
}

#[test]
fn a_mistake_in_the_options_is_named() {
    let host = Host::new();
    let token = support::jwt::token("physicist", 600);
    for (words, problem) in [
        (
            "--n x",
            "option '--n' is ambiguous; possibilities: '--name' '--nodelist'",
        ),
        ("-QX", "invalid option -- 'X'"),
        ("-Qn", "option requires an argument -- 'n'"),
        ("--me=1", "option '--me' doesn't allow an argument"),
        ("7 --hur", "this stand-in lacks --hurry"),
        ("-- -Q", "Invalid job id -Q"),
        ("7.0", "cannot signal the step 7.0"),
        (&format!("-n {token}"), "an argument holds a Slurm token"),
    ] {
        let message = host.sh(&format!("scancel {words}")).failure();
        assert!(message.contains(problem), "{message}");
    }
}

/// The statuses are those of Slurm's sbatch.
#[test]
fn the_status_of_sbatch_tells_where_the_mistake_is() {
    let host = Host::new();
    for (status, line) in [
        (255, "sbatch --priority=-5 --wrap true"),
        (255, "sbatch -t 'the job script is' --wrap true"),
        (1, "sbatch -c x --wrap true"),
        (1, "sbatch --propagate=x --wrap true"),
        (1, "sbatch --mem=1 --mem-per-cpu=1 --wrap true"),
        (1, "printf '' | sbatch"),
        (1, "echo true | sbatch"),
        (255, r"printf '#!/bin/sh\n#SBATCH -t x\n' | sbatch"),
        (1, r"printf '#!/bin/sh\n#SBATCH -c x\n' | sbatch"),
        (1, r"printf '#!/bin/sh\n#SBATCH -a x\n' | sbatch"),
    ] {
        let Finished { code, stderr, .. } = host.sh(line);
        assert!(!stderr.contains("cannot reach Slurm"), "{line}: {stderr}");
        assert_eq!(code, Some(status), "{line}: {stderr}");
    }
}
