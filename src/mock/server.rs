//! A running mock, and the methods with which a test controls it.

use std::{
    convert::Infallible,
    fmt,
    future::ready,
    net::{Ipv4Addr, TcpListener},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use wiremock::{Mock, MockServer, matchers::any};

use super::{
    http::{Daemon, Request, SigningKey, Slurmrestd},
    release::Build,
    site::Site,
};
use crate::{
    Client, ClientBuilder, Error, Result,
    auth::TokenSource,
    model::{ExitStatus, JobId, JobState, Release, Timestamp},
};

/// The lifespan of the tokens that the mock's own clients fetch, as from `scontrol token`.
const CLIENT_TOKEN_SECONDS: i64 = 1800;

/// A mock slurmrestd on loopback. [`Site::start`] makes one, and it stops when it is dropped.
pub struct Server {
    /// `None` only while it is being dropped.
    wiremock: Option<MockServer>,
    url: String,
    shared: Shared,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Slurmrestd>>);

impl Site {
    /// Serves this site on a free port, as one of the [`RELEASES`](super::RELEASES). Add a patch
    /// level, as in `"23.11.4"`, to get that one's defects.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for an unknown release, or a mistake in the
    /// site's description.
    pub async fn start(self, release: &str) -> Result<Server> {
        self.start_on(release, 0).await
    }

    /// Serves this site on the given port of 127.0.0.1.
    ///
    /// # Errors
    ///
    /// As for [`start`](Self::start), and also if the port is in use.
    pub async fn start_on(self, release: &str, port: u16) -> Result<Server> {
        let build = Build::named(release)?;
        let slurmrestd = Slurmrestd::new(self.into_state(build.release)?, build)?;
        let shared = Shared(Arc::new(Mutex::new(slurmrestd)));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Error::invalid_input(format!("the mock cannot listen on port {port}: {error}"))
        })?;
        let wiremock = start_wiremock(listener).await;
        // The first mock sees each request and matches none, so that users' stubs are logged too.
        let log = Mock::given(shared.clone()).respond_with(shared.clone());
        log.with_priority(1).mount(&wiremock).await;
        let site = Mock::given(any()).respond_with(shared.clone());
        site.with_priority(u8::MAX).mount(&wiremock).await;
        Ok(Server {
            url: wiremock.uri(),
            wiremock: Some(wiremock),
            shared,
        })
    }
}

/// Boxed, so that the HTTP server is compiled here and not in each crate of tests.
fn start_wiremock(listener: TcpListener) -> BoxFuture<'static, MockServer> {
    let builder = MockServer::builder().disable_request_recording();
    builder.listener(listener).start().boxed()
}

impl Server {
    /// Where it listens, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The release that it is at present.
    pub fn release(&self) -> Release {
        self.slurmrestd().build.release
    }

    /// A client that acts as `user`.
    pub async fn client(&self, user: &str) -> Result<Client> {
        self.client_builder(user).connect().await
    }

    /// The settings of [`client`](Self::client), to adjust.
    pub fn client_builder(&self, user: &str) -> ClientBuilder {
        let (key, user): (SigningKey, _) = (self.slurmrestd().key.clone(), user.to_owned());
        let sign = move || ready(Ok::<_, Infallible>(key.sign(&user, CLIENT_TOKEN_SECONDS)));
        Client::builder(self.url()).token(TokenSource::custom(sign))
    }

    /// A token for `user` that only this mock accepts. With no lifespan, it has already expired.
    pub fn token(&self, user: &str, lifespan: Duration) -> String {
        let seconds = lifespan.as_secs().try_into().unwrap_or(i64::MAX);
        self.slurmrestd().key.sign(user, seconds)
    }

    /// The requests received so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.slurmrestd().requests.clone()
    }

    /// Forgets the requests received so far.
    pub fn clear_requests(&self) {
        self.slurmrestd().requests.clear();
    }

    /// Adds a stub of your own, which is tried before the mock's routes, tokens and faults.
    pub async fn mount(&self, stub: Mock) {
        if let Some(wiremock) = &self.wiremock {
            stub.mount(wiremock).await;
        }
    }

    /// Starts a pending job, task or component, or every one of an array, even if it is held.
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the controller has no such job, and
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if its state does not allow this.
    pub fn start_job(&self, id: impl Into<JobId>) -> Result<()> {
        self.slurmrestd()
            .state
            .start_job(id.into(), Timestamp::now())
    }

    /// Ends a job as its script's `exit` would: completed with code 0, and failed with any other.
    /// A pending job starts first.
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job).
    pub fn finish_job(&self, id: impl Into<JobId>, exit_code: u8) -> Result<()> {
        let exit = Some(ExitStatus::exited(exit_code));
        self.slurmrestd()
            .state
            .end_job(id.into(), None, exit, Timestamp::now())
    }

    /// Ends a job in some other way, such as [`JobState::Timeout`] or [`JobState::OutOfMemory`].
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job), and also for a state that is not an end.
    pub fn end_job(&self, id: impl Into<JobId>, state: JobState) -> Result<()> {
        self.slurmrestd()
            .state
            .end_job(id.into(), Some(state), None, Timestamp::now())
    }

    /// Sends a job that has started back to the queue. The database keeps the earlier run.
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job).
    pub fn requeue_job(&self, id: impl Into<JobId>) -> Result<()> {
        self.slurmrestd().state.requeue_job(id.into())
    }

    /// Makes the controller forget a job that has ended, as it does after `MinJobAge`.
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job).
    pub fn purge_job(&self, id: impl Into<JobId>) -> Result<()> {
        self.slurmrestd().state.purge_job(id.into())
    }

    /// Takes a daemon down. slurmrestd then fails as its release does.
    pub fn stop_daemon(&self, daemon: Daemon) {
        self.slurmrestd().faults.stopped.insert(daemon);
    }

    /// Brings a daemon back, with all that it knew.
    pub fn start_daemon(&self, daemon: Daemon) {
        self.slurmrestd().faults.stopped.remove(&daemon);
    }

    /// Delays every reply from now on. The request takes effect at once.
    pub fn delay_replies(&self, delay: Duration) {
        self.slurmrestd().faults.delay = delay;
    }

    /// Answers the next `count` requests with this HTTP status and ignores them, as a proxy might.
    ///
    /// An [uncached](crate::Client::uncached) ping or list of clusters is spared, here and in
    /// [`lose_replies`](Self::lose_replies). A client may send one before a write, to check the
    /// release, and the fault should meet the write.
    ///
    /// # Panics
    ///
    /// If `status` is not from 400 to 599.
    pub fn fail_requests(&self, count: usize, status: u16) {
        assert!((400..600).contains(&status), "{status} is not a failure");
        self.slurmrestd().faults.failures = (count, status);
    }

    /// Carries out the next `count` requests but answers 502, as if their replies were lost.
    pub fn lose_replies(&self, count: usize) {
        self.slurmrestd().faults.lost_replies = count;
    }

    /// Becomes another release, with the same URL, tokens and state.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for an unknown release.
    pub fn upgrade(&self, release: &str) -> Result<()> {
        self.slurmrestd().build = Build::named(release)?;
        Ok(())
    }

    fn slurmrestd(&self) -> MutexGuard<'_, Slurmrestd> {
        self.shared.lock()
    }
}

/// wiremock's own drop blocks on a Tokio lock, forever if the task has used up its budget.
impl Drop for Server {
    fn drop(&mut self) {
        let wiremock = self.wiremock.take();
        tokio::task::unconstrained(async { drop(wiremock) }).now_or_never();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("url", &self.url())
            .field("release", &self.release())
            .finish_non_exhaustive()
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Slurmrestd> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl wiremock::Match for Shared {
    fn matches(&self, request: &wiremock::Request) -> bool {
        self.lock().log(request);
        false
    }
}

impl wiremock::Respond for Shared {
    fn respond(&self, request: &wiremock::Request) -> wiremock::ResponseTemplate {
        self.lock().respond(request)
    }
}
