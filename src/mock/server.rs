//! A running mock, and the methods with which a test controls it.

use std::{
    convert::Infallible,
    fmt,
    future::ready,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    sync::MutexGuard,
    time::Duration,
};

use futures_util::FutureExt;
use tokio::sync::OnceCell;
use wiremock::{Mock, MockServer};

use super::{
    background::Background,
    http::{Daemon, Request, Slurmrestd, StubServer},
    release::Build,
    shared::Shared,
    site::{Progress, Site, State},
};
use crate::{
    Client, ClientBuilder, Error, Result,
    auth::TokenSource,
    model::{ExitStatus, JobId, JobState, Release, Timestamp},
};

/// A mock slurmrestd. [`Site::start`] makes one. When it is dropped it stops, and so do its scripts.
pub struct Server {
    shared: Shared,
    stubs: OnceCell<MockServer>,
    _background: Background,
}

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
        self.serve(release, &format!("127.0.0.1:{port}"))
    }

    /// Serves this site at an address, such as `0.0.0.0:6820` for other hosts.
    ///
    /// # Errors
    ///
    /// As for [`start_on`](Self::start_on), and also if a site that [runs scripts](Self::run_scripts)
    /// would listen beyond loopback.
    pub async fn start_at(self, release: &str, address: &str) -> Result<Server> {
        self.serve(release, address)
    }

    fn serve(self, release: &str, address: &str) -> Result<Server> {
        let cannot_listen =
            |error| Error::invalid_input(format!("the mock cannot listen on {address}: {error}"));
        let (build, service) = (Build::named(release)?, self.service.clone());
        let state = self.into_state(build.release)?;
        let addresses = Vec::from_iter(address.to_socket_addrs().map_err(|error| {
            Error::invalid_input(format!(
                "the mock cannot listen on {address}: {error}; write a host and a port, as in \
                 0.0.0.0:6820"
            ))
        })?);
        let is_local = addresses.iter().all(|address| address.ip().is_loopback());
        if state.progress == Progress::Scripts && (!is_local || service.key.is_some()) {
            return Err(Error::invalid_input(
                "a mock that runs scripts runs any program for whoever has a token, so it listens \
                 only on loopback and takes no fixed key",
            ));
        }
        let listener = TcpListener::bind(&addresses[..]).map_err(cannot_listen)?;
        let url = url_of(listener.local_addr().map_err(cannot_listen)?);
        let shared = Shared::new(Slurmrestd::new(state, build, service, url)?);
        Ok(Server {
            _background: Background::start(listener, shared.clone()).map_err(cannot_listen)?,
            shared,
            stubs: OnceCell::new(),
        })
    }
}

/// Where this host reaches a listener.
fn url_of(mut address: SocketAddr) -> String {
    if address.ip() == Ipv4Addr::UNSPECIFIED {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    } else if address.ip() == Ipv6Addr::UNSPECIFIED {
        address.set_ip(Ipv6Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

impl Server {
    /// Where it listens, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        self.slurmrestd().url.clone()
    }

    /// The release that it is at present.
    pub fn release(&self) -> Release {
        self.slurmrestd().build.release
    }

    /// A client that acts as `user`. Its token outlasts [`advance_clock`](Self::advance_clock).
    pub async fn client(&self, user: &str) -> Result<Client> {
        self.client_builder(user).connect().await
    }

    /// The settings of [`client`](Self::client), to adjust.
    pub fn client_builder(&self, user: &str) -> ClientBuilder {
        let (key, user) = (self.slurmrestd().key.clone(), user.to_owned());
        let sign = move || ready(Ok::<_, Infallible>(key.sign_lasting(&user)));
        Client::builder(self.url()).token(TokenSource::custom(sign))
    }

    /// A token for `user` that only this mock accepts. With no lifespan, it has already expired.
    pub fn token(&self, user: &str, lifespan: Duration) -> String {
        self.slurmrestd().token(user, lifespan)
    }

    /// A token for `user` that lasts until 2100. With a [`signing_key`](Site::signing_key), it is
    /// the same at every start.
    pub fn lasting_token(&self, user: &str) -> String {
        self.slurmrestd().key.sign_lasting(user)
    }

    /// The time on the mock's clock.
    pub fn now(&self) -> Timestamp {
        self.slurmrestd().state.now()
    }

    /// Advances the mock's clock. Whatever falls due happens at its own time: jobs begin and time
    /// out, reservations end and tokens expire.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) beyond 50 years in all.
    pub fn advance_clock(&self, time: Duration) -> Result<()> {
        self.change(|state| state.advance_clock(time))
    }

    /// The requests received so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.slurmrestd().requests.clone().into()
    }

    /// Forgets the requests received so far.
    pub fn clear_requests(&self) {
        self.slurmrestd().requests.clear();
    }

    /// Adds a stub of your own, which is tried before the mock's routes, tokens and faults.
    pub async fn mount(&self, stub: Mock) {
        let start = async || {
            let (way_in, server) = StubServer::start().await;
            self.slurmrestd().stub_server = Some(way_in);
            server
        };
        stub.mount(self.stubs.get_or_init(start).await).await;
    }

    /// Starts a pending job, task or component, or every one of an array, even if it is held.
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the controller has no such job, and
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if its state does not allow this.
    pub fn start_job(&self, id: impl Into<JobId>) -> Result<()> {
        self.change(|state| state.start_job(id.into(), state.now()))
    }

    /// Ends a job as its script's `exit` would: completed with code 0, and failed with any other.
    /// A pending job starts first.
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job).
    pub fn finish_job(&self, id: impl Into<JobId>, exit_code: u8) -> Result<()> {
        let exit = Some(ExitStatus::exited(exit_code));
        self.change(|state| state.end_job(id.into(), None, exit, state.now()))
    }

    /// Ends a job in some other way, such as [`JobState::Timeout`] or [`JobState::OutOfMemory`].
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job), and also for a state that is not an end.
    pub fn end_job(&self, id: impl Into<JobId>, state: JobState) -> Result<()> {
        self.change(|site| site.end_job(id.into(), Some(state), None, site.now()))
    }

    /// Sends a job that has started back to the queue. The database keeps the earlier run.
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job).
    pub fn requeue_job(&self, id: impl Into<JobId>) -> Result<()> {
        self.change(|state| state.requeue_job(id.into()))
    }

    /// Makes the controller forget a job that has ended, as it does after `MinJobAge`.
    ///
    /// # Errors
    ///
    /// As for [`start_job`](Self::start_job).
    pub fn purge_job(&self, id: impl Into<JobId>) -> Result<()> {
        self.change(|state| state.purge_job(id.into()))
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
        let outcome = self.slurmrestd().faults.fail_requests(count, status);
        outcome.unwrap_or_else(|error| panic!("{error}"));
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
        self.slurmrestd().upgrade(release)
    }

    fn change(&self, change: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        (self.shared).change(|slurmrestd| change(&mut slurmrestd.state))
    }

    fn slurmrestd(&self) -> MutexGuard<'_, Slurmrestd> {
        self.shared.lock()
    }
}

/// wiremock's own drop blocks on a Tokio lock, forever if the task has used up its budget.
impl Drop for Server {
    fn drop(&mut self) {
        let wiremock = self.stubs.take();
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
