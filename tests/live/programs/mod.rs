//! What writes through the stand-ins: sbatch and scancel beside Slurm's own, and real programs.

mod commands;
mod workflows;

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use tempfile::TempDir;

use crate::{
    common::{self, Finished, run},
    support::{Site, Suite},
};

/// A host without Slurm, which shares a folder with a site. The stand-ins find the site in the
/// default cluster file.
struct Outside {
    site: Site,
    folder: TempDir,
}

impl Outside {
    fn start(suite: Suite, user: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path();
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
        run(common::slurmrest()
            .arg("link-commands")
            .arg(path.join("bin")))
        .success();
        // Jobs see the links and their target, as they do on a shared file system.
        let program = Path::new(env!("CARGO_BIN_EXE_slurmrest"));
        let settings = "PartitionName=solo Nodes=head Default=YES
            SchedulerParameters=bf_interval=1,batch_sched_delay=0,sched_interval=1";
        let site = Site::builder(suite)
            .edit("slurm.conf", "CPUs=8 ", "CPUs=32 ")
            .append("slurm.conf", settings)
            .share(path)
            .share(program.parent().unwrap())
            .start();
        let (cluster, url, token) = (&site.cluster, site.url(), site.token(user));
        let file = format!("clusters: {{{cluster}: {{url: '{url}', token: {token}}}}}");
        fs::create_dir_all(path.join(".config/slurmrest")).unwrap();
        fs::write(path.join(".config/slurmrest/clusters.yaml"), file).unwrap();
        Self { site, folder }
    }

    /// Runs bash in the shared folder.
    fn sh(&self, script: &str) -> Finished {
        let folder = self.folder.path();
        run(Command::new("/usr/bin/timeout")
            .args(["5m", "/bin/bash", "-c", script])
            .current_dir(folder)
            .env_clear()
            .env("HOME", folder)
            .env("PATH", format!("{}/bin:/usr/bin:/bin", folder.display())))
    }

    /// Runs bash in the shared folder, inside the site.
    fn sh_inside(&self, user: &str, script: &str) -> Finished {
        let folder = self.folder.path().display();
        (self.site).try_sh_as(user, &format!("cd {folder}\n{script}"))
    }
}
