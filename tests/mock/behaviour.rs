//! The behavioural suite on the mock. The live suite runs the same source on real Slurm.

use futures_util::future::join_all;
use slurmrest::{
    mock::{Daemon, RELEASES, Server, Site},
    model::JobId,
};

use crate::{
    HOUR,
    suite::{self, Stage},
};

/// Those at which the mock behaves differently.
const PATCH_LEVELS: &[&str] = &["23.11.0", "23.11.4", "24.05.1"];

macro_rules! on_every_release {
    ($($scenario:ident)*) => {$(
        #[tokio::test]
        async fn $scenario() {
            join_all(RELEASES.iter().chain(PATCH_LEVELS).map(async |release| {
                let mock = Named(Site::sample().start(release).await.unwrap());
                suite::$scenario(&mock.0).await;
            }))
            .await;
        }
    )*};
}

suite::scenarios!(on_every_release);

impl Stage for Server {
    fn url(&self) -> String {
        self.url()
    }

    fn token(&self, user: &str) -> String {
        self.token(user, HOUR)
    }

    fn let_start(&self, id: JobId) {
        self.start_job(id).unwrap();
    }

    fn let_exit(&self, id: JobId, code: u8) {
        self.finish_job(id, code).unwrap();
    }

    fn stop_controller(&self) {
        self.stop_daemon(Daemon::Slurmctld);
    }

    fn start_controller(&self) {
        self.start_daemon(Daemon::Slurmctld);
    }

    fn stop_database(&self) {
        self.stop_daemon(Daemon::Slurmdbd);
    }
}

/// Tells which release a failure was on: the first that is named.
struct Named(Server);

impl Drop for Named {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("unfinished on {}", self.0.release());
        }
    }
}
