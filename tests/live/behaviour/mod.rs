//! The behavioural suite on real Slurm. tests/mock runs the same source on the mock.

mod operations;
mod raw;
mod suite;

use slurmrest::model::JobId;
use suite::Stage;

use crate::support::{Daemon, Site, Suite, on_each_release};

on_each_release!(slurm_behaves_as_the_mock_does);

async fn slurm_behaves_as_the_mock_does(suite: Suite) {
    let site = Site::start(suite);
    macro_rules! run {
        ($($scenario:ident)*) => {$(suite::$scenario(&site).await;)*};
    }
    suite::scenarios!(run);
}

/// Real jobs move along by themselves.
impl Stage for Site {
    fn url(&self) -> String {
        self.url()
    }

    fn token(&self, user: &str) -> String {
        self.token(user)
    }

    fn let_start(&self, _: JobId) {}

    fn let_exit(&self, _: JobId, _: u8) {}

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
