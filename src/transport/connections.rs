//! The HTTP connections to one slurmrestd, which all users of a client share.

use std::{
    error::Error as _,
    iter,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use reqwest::{
    Certificate, Identity, Response,
    header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, RETRY_AFTER},
    redirect,
};
use secrecy::{ExposeSecret, SecretSlice};

use super::{Address, Cause, Failure, Request, reply::Reply};
use crate::{Error, ErrorKind, Result, text};

/// About 124 open connections, idle or not, stop slurmrestd from answering anyone.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PEM_FILE_LIMIT: u64 = 4 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub timeout: Duration,
    pub retries: usize,
    pub max_connections: usize,
    pub max_reply_size: u64,
    pub ca_file: Option<PathBuf>,
    pub client_cert_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(60),
            retries: 3,
            max_connections: 4,
            max_reply_size: 4 << 30,
            ca_file: None,
            client_cert_file: None,
            client_key_file: None,
        }
    }
}

#[derive(Debug)]
pub(super) struct Connections {
    http: reqwest::Client,
    pub address: Address,
    max_reply_size: u64,
}

/// Who a request is from, and whether a proxy's copy of the reply will do.
pub(super) struct Sender<'a> {
    pub token: &'a str,
    pub user: Option<&'a str>,
    pub bypasses_cache: bool,
}

impl Connections {
    pub fn new(address: Address, settings: &Settings) -> Result<Self> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("slurmrest/", env!("CARGO_PKG_VERSION")))
            // Either would take the token somewhere that the user did not name.
            .redirect(redirect::Policy::none())
            .no_proxy()
            .retry(reqwest::retry::never())
            .http1_only()
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(settings.max_connections);
        builder = match address.base.scheme() {
            "https" => with_tls(builder, settings)?,
            // Loading the system's certificates takes longer than a request, and may fail.
            _ => builder.tls_certs_only([]),
        };
        if let Some(socket) = &address.socket {
            builder = with_socket(builder, socket)?;
        }
        let http = builder.build().map_err(|error| {
            Error::invalid_input("cannot set up TLS; check the certificates and the key")
                .with_source(error)
        })?;
        Ok(Self {
            http,
            address,
            max_reply_size: settings.max_reply_size,
        })
    }

    /// Sends a request once and reads the whole reply.
    pub async fn exchange(&self, request: &Request, sender: Sender<'_>) -> Result<Reply, Failure> {
        let url = format!("{}{}", self.address.base, request.target()?);
        let mut token = header(sender.token, "the token")?;
        token.set_sensitive(true);
        let mut http = (self.http.request(request.method.clone(), url))
            .header(ACCEPT, "application/json")
            .header("X-SLURM-USER-TOKEN", token);
        if let Some(user) = sender.user {
            http = http.header("X-SLURM-USER-NAME", header(user, "the user name")?);
        }
        if sender.bypasses_cache || request.changes_state {
            http = http.header(CACHE_CONTROL, "no-cache");
        }
        if let Some(body) = &request.body {
            http = http
                .header(CONTENT_TYPE, "application/json")
                .body(body.clone());
        }
        let limit = self.max_reply_size.min(request.largest_reply);
        let response = http.send().await.map_err(|error| self.broken(error))?;
        Ok(Reply {
            status: response.status().as_u16(),
            retry_after: retry_after(&response),
            body: self.read_body(response, limit).await?,
        })
    }

    async fn read_body(&self, mut response: Response, limit: u64) -> Result<Vec<u8>, Failure> {
        let announced = response.content_length().unwrap_or(0);
        let mut body = Vec::new();
        check_size(announced, limit)?;
        // Without room for it all, the buffer grows as the body arrives, if it ever does.
        let _ = body.try_reserve_exact(announced.try_into().unwrap_or(0));
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            check_size((body.len() + chunk.len()) as u64, limit)?;
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn broken(&self, error: reqwest::Error) -> Failure {
        let address = &self.address;
        if is_about_a_certificate(&error) {
            let message = format!(
                "a certificate was refused on the way to {address}; check the host's name, the CA \
                 file and the client certificate"
            );
            return Error::invalid_input(message)
                .with_source(error.without_url())
                .into();
        }
        let (cause, message) = if error.is_connect() {
            let advice = "check the URL, and that slurmrestd is running";
            (
                Cause::NotDelivered,
                format!("cannot connect to {address}; {advice}"),
            )
        } else {
            (
                Cause::Interrupted,
                format!("the connection to {address} broke before the reply's end"),
            )
        };
        let error = Error::new(ErrorKind::Unavailable, message).with_source(error.without_url());
        Failure::new(error, cause)
    }
}

/// The cause lies under several wrappers, some of which give only its text.
fn is_about_a_certificate(error: &reqwest::Error) -> bool {
    let mut causes = iter::successors(error.source(), |&cause| cause.source());
    causes.any(|cause| cause.to_string().to_lowercase().contains("certificate"))
}

fn check_size(size: u64, limit: u64) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    let message =
        format!("the reply is over {limit} bytes; ask for less or raise `max_reply_size`");
    Err(Error::oversized(message))
}

fn header(value: &str, what: &str) -> Result<HeaderValue> {
    // A blank name would be read as none, and the request would run as the token's own user.
    let is_plain = !value.is_empty() && value.trim() == value;
    HeaderValue::from_str(value)
        .ok()
        .filter(|_| is_plain)
        .ok_or_else(|| {
            Error::invalid_input(format!(
                "{what} is blank, padded or holds a control character"
            ))
        })
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = chrono::DateTime::parse_from_rfc2822(value).ok()?;
        SystemTime::from(date)
            .duration_since(SystemTime::now())
            .ok()
    })
}

fn with_tls(
    mut builder: reqwest::ClientBuilder,
    settings: &Settings,
) -> Result<reqwest::ClientBuilder> {
    if let Some(path) = &settings.ca_file {
        let pem = text::read_file(path, "CA file", PEM_FILE_LIMIT)?;
        let certificates = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
        if certificates.is_empty() {
            let path = path.display();
            return Err(Error::invalid_input(format!(
                "the CA file {path} holds no PEM certificate"
            )));
        }
        builder = builder.tls_certs_only(certificates);
    }
    let parts = [&settings.client_cert_file, &settings.client_key_file]
        .into_iter()
        .flatten();
    let parts =
        parts.map(|path| text::read_bytes(path, "client certificate or key", PEM_FILE_LIMIT));
    let pem = SecretSlice::from(parts.collect::<Result<Vec<_>>>()?.join(&b'\n'));
    if !pem.expose_secret().is_empty() {
        builder = builder.identity(Identity::from_pem(pem.expose_secret()).map_err(|error| {
            Error::invalid_input("a client certificate needs a certificate and its key, in PEM")
                .with_source(error)
        })?);
    }
    Ok(builder)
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
