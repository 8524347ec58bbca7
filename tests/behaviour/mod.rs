//! What a user of the default site sees. Each behaviour is written once, and runs on the mock
//! (`tests/mock`), and on real Slurm and its recordings (`tests/conformance`).
//!
//! No behaviour depends on the site's other jobs, or on the clock.

#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "each test target uses a part"
)]

pub mod accounts;
pub mod administration;
pub mod basics;
pub mod control;
pub mod drivers;
pub mod operations;
pub mod outages;
pub mod raw;

use std::time::{Duration, Instant};

use serde_json::Value;
use slurmrest::{
    Client, ClientBuilder, ErrorKind,
    auth::TokenSource,
    mock::Daemon,
    model::{ApiVersion, Job, JobId, JobSpec, Release},
};

/// Calls a macro with the behaviours, by section. Those that leave a site damaged come last.
macro_rules! behaviours {
    ($run:ident) => {
        $run! {
            basics: the_site_is_listed, access_follows_the_rules, a_submission_gets_the_defaults,
                a_refused_submission_has_slurms_number, a_token_works_only_for_its_site_and_user;
            control: only_the_owner_cancels_a_job, one_task_is_cancelled_alone,
                a_pending_component_is_not_cancelled_alone, jobs_are_cancelled_by_filter,
                a_hold_reaches_every_part, only_an_administrator_lifts_an_administrators_hold,
                a_signal_reaches_the_script, a_job_is_requeued;
            operations: a_held_job_is_released_and_fails, a_job_is_changed, an_array_is_changed,
                a_pending_job_tells_why;
            administration: a_node_is_taken_out_and_brought_back,
                a_reservation_is_made_changed_and_removed;
            accounts: a_balance_has_its_limit, a_declaration_converges, a_naive_change_erases_limits;
            drivers: a_job_is_submitted_once, a_name_with_double_quotes_is_found,
                the_first_draft_that_is_left_runs, nothing_is_submitted_once_without_slurmdbd;
            outages: a_stopped_controller_is_an_outage, a_stopped_database_is_an_outage;
        }
    };
}
pub(crate) use behaviours;

const UNKNOWN_JOB: u32 = 999_999;
/// A time in 2096, for what must not start.
const FAR_FUTURE: i64 = 4_000_000_000;

/// The little that differs between a real site, a recording and a mock.
pub trait Stage {
    fn url(&self) -> String;
    fn token(&self, user: &str) -> String;
    /// Runs bash as root inside the site, and returns what it printed. A mock has no commands.
    fn run_command(&self, script: &str) -> Option<String>;
    /// The one API version that clients are to speak.
    fn pinned_version(&self) -> Option<ApiVersion> {
        None
    }
    /// How long to wait before asking again.
    fn poll_interval(&self) -> Duration {
        Duration::from_millis(250)
    }
    /// Lets a job that could start do so. A real one needs no help.
    fn let_start(&self, _: JobId) {}
    /// Lets a job run to the end of its script, which exits with this code.
    fn let_exit(&self, _: JobId, _code: u8) {}
    fn stop_daemon(&self, daemon: Daemon) {
        self.run_command(&format!("/lab/daemon stop {daemon:?}").to_lowercase());
    }
    fn start_daemon(&self, daemon: Daemon) {
        self.run_command(&format!("/lab/daemon start {daemon:?}").to_lowercase());
    }
}

/// Where there are commands, waits for at most a minute and a half until one prints this.
#[track_caller]
pub fn confirm(site: &impl Stage, command: &str, output: &str) {
    site.run_command(&format!(
        "until printed=$({{ {command}; }} 2>&1 || true); [[ $printed == '{output}' ]]; do\n\
         ((SECONDS < 90)) || {{ echo \"$printed\"; exit 1; }}; sleep 0.3; done"
    ));
}

/// Real daemons take a moment to tell each other.
async fn eventually<T>(site: &impl Stage, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = attempt().await {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting");
        tokio::time::sleep(site.poll_interval()).await;
    }
}

#[track_caller]
pub fn assert_kind<T: std::fmt::Debug>(result: slurmrest::Result<T>, kind: ErrorKind) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: slurmrest::Result<T>, kind: ErrorKind, number: i32) {
    let error = result.unwrap_err();
    assert_eq!(
        (error.kind(), error.slurm_number()),
        (kind, Some(number)),
        "{error}"
    );
}

fn spec(command: &str) -> JobSpec {
    JobSpec::command(command)
        .working_directory("/tmp")
        .output("/dev/null")
}

fn sleeper() -> JobSpec {
    spec("sleep 600")
}

/// A job that waits for its time without being held.
fn deferred() -> JobSpec {
    sleeper().option("begin", format!("uts{FAR_FUTURE}"))
}

pub fn task(array: JobId, index: u32) -> JobId {
    JobId::Task {
        array: array.base(),
        index,
    }
}

fn builder(site: &impl Stage, token: String) -> ClientBuilder {
    let builder = Client::builder(site.url()).token(TokenSource::fixed(token));
    (site.pinned_version().into_iter()).fold(builder.retries(0), ClientBuilder::api_version)
}

async fn client(site: &impl Stage, user: &str) -> Client {
    builder(site, site.token(user)).connect().await.unwrap()
}

async fn only(slurm: &Client, id: JobId) -> Job {
    slurm.job(id).await.unwrap().remove(0)
}

/// For a pending job, 24.11.0 does not show the QOS that it takes by default.
async fn assert_default_qos(slurm: &Client, id: JobId, qos: &str) {
    let shown = only(slurm, id).await.qos;
    let may_be_hidden = !is_before(slurm, "24.11").await && is_before(slurm, "24.11.1").await;
    assert!(
        shown.as_deref() == Some(qos) || may_be_hidden && shown.is_none(),
        "{shown:?}"
    );
}

/// Whether the server's release is older than one such as `"23.11"` or `"24.05.2"`.
async fn is_before(slurm: &Client, release: &str) -> bool {
    slurm.info().await.unwrap().release < release.parse::<Release>().unwrap()
}

async fn version(site: &impl Stage) -> ApiVersion {
    let info = client(site, "root").await.info().await.unwrap();
    info.slurm.unwrap()
}

/// Sends a request such as `GET slurm/jobs` on the newest version, without our client.
async fn send(site: &impl Stage, user: &str, request: &str, body: Option<Value>) -> raw::Response {
    let request = request
        .replacen('/', &format!("/{}/", version(site).await), 1)
        .replacen(' ', " /", 1);
    let token = site.token(user);
    raw::send(
        &site.url(),
        &raw::credentials(user, &token),
        &request,
        body.as_ref(),
    )
    .await
}
