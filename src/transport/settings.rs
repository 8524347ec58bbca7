//! What a `ClientBuilder` tells the transport.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use secrecy::SecretString;

use super::RequestRecord;
use crate::auth::AuthScheme;

type AdjustHttp = dyn Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync;
type Observe = dyn Fn(&RequestRecord) + Send + Sync;

#[derive(Clone)]
pub(crate) struct Settings {
    pub timeout: Duration,
    pub retries: usize,
    pub max_connections: usize,
    pub max_reply_size: u64,
    pub auth: AuthScheme,
    pub headers: Vec<(String, SecretString)>,
    /// Secret, since it may hold a password.
    pub proxy: Option<SecretString>,
    pub ca_file: Option<PathBuf>,
    pub client_cert_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    pub http_adjustments: Vec<Arc<AdjustHttp>>,
    pub observers: Vec<Arc<Observe>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(60),
            retries: 3,
            max_connections: 4,
            max_reply_size: 4 << 30,
            auth: AuthScheme::default(),
            headers: Vec::new(),
            proxy: None,
            ca_file: None,
            client_cert_file: None,
            client_key_file: None,
            http_adjustments: Vec::new(),
            observers: Vec::new(),
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("max_connections", &self.max_connections)
            .field("max_reply_size", &self.max_reply_size)
            .field("auth", &self.auth)
            .field("ca_file", &self.ca_file)
            .field("client_cert_file", &self.client_cert_file)
            .finish_non_exhaustive()
    }
}
