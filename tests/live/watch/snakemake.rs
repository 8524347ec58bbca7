//! Real Snakemake, through the profile in examples/snakemake.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    common::{Finished, run},
    support::{Site, Suite, on_each_release},
};

/// A cluster's nodes have the same Python as its login host. A site has none, so its jobs run in
/// the host's file system, which it keeps at /mnt.
const JOB_SCRIPT: &str = "#!/bin/sh
# properties = {properties}
exec /usr/sbin/chroot /mnt /bin/sh <<'JOB'
{exec_job}
JOB
";

on_each_release!(snakemake_reports_a_failing_rule);

#[test]
fn snakemake_runs_the_example_workflow() {
    if !Suite::Forky.is_selected() {
        return;
    }
    let workflow = Workflow::on(Suite::Forky);
    let finished = workflow.run("total");
    let log = finished.stderr.clone();
    finished.success();
    assert!(
        log.contains("sidecar process has terminated (retcode=0)"),
        "{log}"
    );
    assert!(!log.contains("slurmrest:"), "{log}");

    let total = fs::read_to_string(workflow.folder.path().join("total.txt"));
    assert_eq!(total.unwrap(), "9455\n");
    let jobs = (workflow.site).sh("squeue -h -t all -o '%j %T %m %l' | sort | uniq -c");
    let jobs = Vec::from_iter(jobs.lines().map(str::trim));
    assert_eq!(
        jobs,
        [
            "30 square COMPLETED 500M 5:00",
            "1 total COMPLETED 1000M 1:00:00"
        ]
    );
}

async fn snakemake_reports_a_failing_rule(suite: Suite) {
    let workflow = Workflow::on(suite);
    let log = workflow.run("broken").failure();
    assert!(log.contains("Error in rule broken"), "{log}");
    assert!(log.contains("external_jobid: 1"), "{log}");
    assert_eq!(
        workflow.site.sh("squeue -h -t all -o '%j %T'"),
        "broken FAILED"
    );
}

struct Workflow {
    site: Site,
    folder: tempfile::TempDir,
}

impl Workflow {
    fn on(suite: Suite) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::copy(example("Snakefile"), path("Snakefile")).unwrap();
        fs::write(path("job.sh"), JOB_SCRIPT).unwrap();
        // All that is on the PATH, so no command of Slurm's is.
        fs::create_dir(path("bin")).unwrap();
        symlink(env!("CARGO_BIN_EXE_slurmrest"), path("bin/slurmrest")).unwrap();
        for program in ["sh", "bash", "cat", "which"] {
            symlink(Path::new("/bin").join(program), path("bin").join(program)).unwrap();
        }
        let site = super::site(suite).share(folder.path()).start();
        Self { site, folder }
    }

    fn run(&self, target: &str) -> Finished {
        let bin = env::var_os("SNAKEMAKE_BIN").expect("SNAKEMAKE_BIN should be set; see .ci/run");
        run(Command::new("/usr/bin/timeout")
            .arg("10m")
            .arg(Path::new(&bin).join("snakemake"))
            .current_dir(&self.folder)
            .env_clear()
            .env("PATH", self.folder.path().join("bin"))
            .env("HOME", self.folder.path())
            .env("SLURMRESTD_URL", self.site.url())
            .env("SLURM_JWT", self.site.token("root"))
            .args([target, "--jobscript", "job.sh"])
            .args(["--seconds-between-status-checks", "1"])
            .arg("--profile")
            .arg(example("profile")))
    }
}

fn example(name: &str) -> PathBuf {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    examples.join("snakemake").join(name)
}
