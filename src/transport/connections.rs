//! The HTTP connections to one slurmrestd, which all users of a client share.

use std::{
    collections::HashMap,
    fmt,
    ops::Deref,
    path::Path,
    sync::Mutex,
    time::{Duration, Instant, SystemTime},
};

use reqwest::{
    Proxy,
    header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER},
    redirect,
};
use secrecy::ExposeSecret;
use tokio::runtime;

use super::{
    Address, Cause, Failure, Login, Request, Settings, headers, padding, reply::Reply, tls,
};
use crate::{Error, ErrorKind, Result, compat, model::Release, sync::lock, text};

pub(super) const AGENT: &str = concat!("slurmrest/", env!("CARGO_PKG_VERSION"));
/// About 124 open connections, idle or not, stop slurmrestd from answering anyone.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a runtime's pool is kept after its last request, since the runtime may be gone.
const POOL_LIFETIME: Duration = Duration::from_secs(10);

pub(super) struct Connections {
    pub address: Address,
    settings: Settings,
    tls: rustls::ClientConfig,
    extra_headers: HeaderMap,
    /// A connection works only while the runtime that opened it is running, so each runtime has a
    /// pool of its own. The time is that of its last request.
    pools: Mutex<HashMap<runtime::Id, (reqwest::Client, Instant)>>,
}

/// A reply whose body is still arriving.
pub(super) struct Response<'a> {
    http: reqwest::Response,
    address: &'a Address,
    received: u64,
    limit: u64,
}

impl Connections {
    pub fn new(address: Address, settings: &Settings) -> Result<Self> {
        let connections = Self {
            tls: tls::configure(settings, address.base.scheme() == "https")?,
            extra_headers: headers::extra(settings)?,
            address,
            settings: settings.clone(),
            pools: Mutex::default(),
        };
        // Reports a bad setting now rather than at the first request.
        connections.new_pool()?;
        Ok(connections)
    }

    /// Sends a request once, and waits for the head of its reply. `release` is the server's, if known.
    pub async fn send(
        &self,
        request: &Request,
        login: &Login,
        bypasses_cache: bool,
        release: Option<Release>,
    ) -> Result<Response<'_>, Failure> {
        let target = request.target()?;
        refuse_misplaced_token(&target, request, login)?;
        let url = format!("{}{target}", self.address.base);
        let bypasses_cache = bypasses_cache || request.changes_state;
        let mut http = (self.pool()?.request(request.method.clone(), url))
            .headers(self.extra_headers.clone())
            .headers(headers::own(login, self.settings.auth, bypasses_cache)?);
        if let Some(body) = &request.body {
            http = http
                .header(CONTENT_TYPE, "application/json")
                .body(body.clone());
        }
        let limit = self.settings.max_reply_size.min(request.largest_reply);
        let (pool, http) = http.build_split();
        let mut http = http.map_err(|error| self.no_reply(error))?;
        if release.is_some_and(|release| release.has(compat::BODY_OVERRUNS_BUFFER)) {
            padding::make_lengths_odd(&mut http);
        }
        let http = (pool.execute(http).await).map_err(|error| self.no_reply(error))?;
        check_size(http.content_length().unwrap_or(0), limit)?;
        Ok(Response {
            http,
            address: &self.address,
            received: 0,
            limit,
        })
    }

    fn pool(&self) -> Result<reqwest::Client> {
        let runtime = runtime::Handle::current().id();
        let mut pools = lock(&self.pools);
        let pool = match pools.remove(&runtime) {
            Some((pool, _)) => pool,
            None => self.new_pool()?,
        };
        pools.retain(|_, (_, used)| used.elapsed() < POOL_LIFETIME);
        pools.insert(runtime, (pool.clone(), Instant::now()));
        Ok(pool)
    }

    fn new_pool(&self) -> Result<reqwest::Client> {
        let settings = &self.settings;
        let defaults = reqwest::Client::builder()
            .user_agent(AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(settings.max_connections);
        let adjusted =
            (settings.http_adjustments.iter()).fold(defaults, |builder, adjust| adjust(builder));
        // These come last, so that no adjustment can expose the token or send a write twice.
        let mut builder = adjusted
            .redirect(redirect::Policy::none())
            .no_proxy()
            .connection_verbose(false)
            .tls_backend_preconfigured(self.tls.clone())
            .retry(reqwest::retry::never())
            .http1_only();
        if let Some(url) = &settings.proxy {
            let proxy = Proxy::all(url.expose_secret());
            builder = builder.proxy(proxy.map_err(|_| {
                Error::invalid_input("the proxy's URL must look like http://host:3128")
            })?);
        }
        if let Some(socket) = &self.address.socket {
            builder = with_socket(builder, socket)?;
        }
        builder.build().map_err(|error| {
            Error::invalid_input("cannot set up the HTTP client").with_source(error)
        })
    }

    fn no_reply(&self, error: reqwest::Error) -> Failure {
        let address = &self.address;
        if let Some(problem) = tls::certificate_problem(&error) {
            let message = format!("cannot connect to {address}: {problem}");
            return Error::invalid_input(message)
                .with_source(error.without_url())
                .into();
        }
        if error.is_connect() {
            let message = format!(
                "cannot connect to {address}; check the URL, and that slurmrestd is running"
            );
            return unavailable(message, error, Cause::NotDelivered);
        }
        let message = format!(
            "{address} closed the connection without a reply; slurmrestd may have stopped or \
             crashed, so see its log"
        );
        unavailable(message, error, Cause::HungUp)
    }
}

impl Response<'_> {
    pub fn status(&self) -> u16 {
        self.http.status().as_u16()
    }

    /// How many bytes of the body have been read.
    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn may_exceed(&self, bytes: usize) -> bool {
        (self.http.content_length()).is_none_or(|length| length > bytes as u64)
    }

    /// The next piece of the body. If that came compressed, the limit is on what it unpacks to.
    pub async fn chunk(&mut self) -> Result<Option<impl Deref<Target = [u8]> + use<>>, Failure> {
        // One read can unpack to many pieces, which must not keep the deadline from being noticed.
        tokio::task::coop::consume_budget().await;
        let chunk = self.http.chunk().await.map_err(|error| {
            let address = self.address;
            let message = format!("the connection to {address} broke before the reply's end");
            unavailable(message, error, Cause::Interrupted)
        })?;
        self.received += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        check_size(self.received, self.limit)?;
        Ok(chunk)
    }

    pub async fn read_to_end(&mut self) -> Result<Vec<u8>, Failure> {
        let (mut body, announced) = (Vec::new(), self.http.content_length().unwrap_or(0));
        // Without room for it all, the buffer grows as the body arrives, if it ever does.
        let _ = body.try_reserve_exact(announced.try_into().unwrap_or(0));
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    pub fn into_reply(self, body: Vec<u8>) -> Reply {
        Reply {
            status: self.status(),
            retry_after: retry_after(&self.http),
            body,
        }
    }
}

impl fmt::Debug for Connections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Connections({})", self.address)
    }
}

/// Servers log a URL, and show others what a body sets, such as a comment or a node's reason.
fn refuse_misplaced_token(target: &str, request: &Request, login: &Login) -> Result<()> {
    text::refuse_token(target, "a name or filter")?;
    let token = login.token.as_ref().filter(|token| token.is_jwt());
    if let (Some(token), Some(body)) = (token, &request.body)
        && text::decode(body).contains(token.secret_part())
    {
        return Err(Error::invalid_input(
            "a name or setting holds the client's token, which Slurm would show to others",
        ));
    }
    Ok(())
}

fn unavailable(message: String, source: reqwest::Error, cause: Cause) -> Failure {
    let error = Error::new(ErrorKind::Unavailable, message).with_source(source.without_url());
    Failure::new(error, cause)
}

fn check_size(size: u64, limit: u64) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    let message =
        format!("the reply is over {limit} bytes; ask for less or raise `max_reply_size`");
    Err(Error::oversized(message))
}

fn retry_after(response: &reqwest::Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

#[cfg(unix)]
fn with_socket(builder: reqwest::ClientBuilder, path: &Path) -> Result<reqwest::ClientBuilder> {
    Ok(builder.unix_socket(path))
}

#[cfg(not(unix))]
fn with_socket(_: reqwest::ClientBuilder, _: &Path) -> Result<reqwest::ClientBuilder> {
    Err(Error::unsupported(
        "this platform has no unix sockets; use an http or https URL",
    ))
}
