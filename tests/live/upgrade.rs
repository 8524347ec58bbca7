//! A client that keeps running while its site goes from 22.05 to 24.11.

use std::{fs, os::unix::fs::symlink};

use slurmrest::{Client, auth::TokenSource, model::JobSpec};

use crate::support::{Site, Suite};

#[tokio::test(flavor = "multi_thread")]
async fn the_next_submit_has_every_option() {
    let suites = [Suite::Bookworm, Suite::Trixie];
    if !suites.iter().all(|suite| suite.is_selected()) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [socket, token] = ["socket", "token"].map(|name| folder.path().join(name));
    let slurm = Client::builder(format!("unix:{}", socket.display()));
    let slurm = slurm.token(TokenSource::file(&token)).build().unwrap();
    let script = "#!/bin/sh\n#SBATCH --hold -p gpu -t 5 --exclude=gpu01 --no-requeue --gpus=2\n";

    for (suite, gpus) in suites.into_iter().zip(["gres:gpu:2", "gres/gpu:2"]) {
        let site = Site::start(suite);
        symlink(site.socket(), &socket).unwrap();
        fs::write(&token, site.token("physicist")).unwrap();
        let id = slurm.submit(JobSpec::script(script)).await.unwrap();
        let job = site.show(&format!("job {id}")).remove(0);
        let found = ["ExcNodeList", "Requeue", "TresPerJob"].map(|name| &job[name]);
        assert_eq!(found, ["gpu01", "0", gpus]);
        fs::remove_file(&socket).unwrap();
    }
}
