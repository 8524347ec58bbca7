//! Every behaviour on the mock. The conformance scenario runs the same source on real Slurm.

use futures_util::future::join_all;
use slurmrest::{
    mock::{Daemon, RELEASES, Server, Site},
    model::JobId,
};

use crate::{
    HOUR,
    behaviour::{self, Stage},
};

/// Those at which the mock behaves differently.
const PATCH_LEVELS: &[&str] = &["23.11.0", "23.11.4", "24.05.1"];

macro_rules! on_every_release {
    ($($section:ident: $($name:ident),+;)*) => {$($(
        #[tokio::test]
        async fn $name() {
            join_all(RELEASES.iter().chain(PATCH_LEVELS).map(async |release| {
                let mock = Named(Site::sample().start(release).await.unwrap());
                behaviour::$section::$name(&mock.0).await;
            }))
            .await;
        }
    )+)*};
}

behaviour::behaviours!(on_every_release);

impl Stage for Server {
    fn url(&self) -> String {
        self.url()
    }

    fn token(&self, user: &str) -> String {
        self.token(user, HOUR)
    }

    fn run_command(&self, _: &str) -> Option<String> {
        None
    }

    fn let_start(&self, id: JobId) {
        self.start_job(id).unwrap();
    }

    fn let_exit(&self, id: JobId, code: u8) {
        self.finish_job(id, code).unwrap();
    }

    fn stop_daemon(&self, daemon: Daemon) {
        self.stop_daemon(daemon);
    }

    fn start_daemon(&self, daemon: Daemon) {
        self.start_daemon(daemon);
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
