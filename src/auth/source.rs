//! The ways to get a token.

use std::{
    env, fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{FutureExt, future::BoxFuture};
use secrecy::{ExposeSecret, SecretSlice, SecretString};

use super::{
    TokenCommand, UserIds,
    command::FETCH_TIMEOUT,
    sign,
    token::{TOKEN_TEXT_LIMIT, Token},
};
use crate::{Error, ErrorKind, Result, text};

const SIGNED_LIFESPAN_SECONDS: i64 = 600;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Fetch = dyn Fn() -> BoxFuture<'static, Result<SecretString, BoxError>> + Send + Sync;
type LookUpIds = dyn Fn(&str) -> Result<UserIds, BoxError> + Send + Sync;

/// Where a client gets its tokens. The default is `scontrol token`.
#[derive(Clone)]
pub struct TokenSource(Source);

#[derive(Clone)]
enum Source {
    Fixed {
        token: SecretString,
        /// Where it came from, for messages.
        origin: String,
    },
    File(PathBuf),
    SigningKey(PathBuf, Option<Arc<LookUpIds>>),
    Command(TokenCommand),
    /// `scontrol token`, because the program chose nothing.
    Default,
    Custom(Arc<Fetch>),
}

impl TokenSource {
    /// One token, which serves until it expires.
    pub fn fixed(token: impl Into<SecretString>) -> Self {
        Self(Source::Fixed {
            token: token.into(),
            origin: "the program".into(),
        })
    }

    /// A file that something else keeps fresh. It holds a token, alone or as `SLURM_JWT=<token>`,
    /// and is read again every minute, before the token expires and when Slurm refuses it.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Source::File(path.into()))
    }

    /// The site's HS256 key (`jwt_key` in slurm.conf), which signs a token for whichever user the
    /// client acts as. Whoever can read that key is root on the cluster.
    pub fn signing_key(path: impl Into<PathBuf>) -> Self {
        Self(Source::SigningKey(path.into(), None))
    }

    /// Like [`signing_key`](Self::signing_key), for a site with `use_jwt_client_ids_only`, whose
    /// tokens must carry the user's ids. `look_up` gets the user's name, and may block.
    ///
    /// ```
    /// use slurmrest::auth::{TokenSource, UserIds};
    ///
    /// let source = TokenSource::signing_key_with_ids("/etc/portal/jwt.key", UserIds::from_host);
    /// ```
    pub fn signing_key_with_ids<E: Into<BoxError>>(
        path: impl Into<PathBuf>,
        look_up: impl Fn(&str) -> Result<UserIds, E> + Send + Sync + 'static,
    ) -> Self {
        let look_up = move |user: &str| look_up(user).map_err(E::into);
        Self(Source::SigningKey(path.into(), Some(Arc::new(look_up))))
    }

    /// A command that prints a token.
    pub fn command(command: TokenCommand) -> Self {
        Self(Source::Command(command))
    }

    /// A function of your own, such as one that asks a vault. It has 20 s to answer.
    ///
    /// ```
    /// # async fn ask_vault() -> std::io::Result<String> { Ok(String::new()) }
    /// let source = slurmrest::auth::TokenSource::custom(|| async { ask_vault().await });
    /// ```
    pub fn custom<F, T, E>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Into<SecretString>,
        E: Into<BoxError>,
    {
        let erased = move || {
            fetch()
                .map(|token| token.map(T::into).map_err(E::into))
                .boxed()
        };
        Self(Source::Custom(Arc::new(erased)))
    }

    /// The first of `SLURM_JWT`, `SLURM_JWT_FILE` and `SLURM_JWT_KEY_FILE` that is set and not
    /// empty, or else `scontrol token`.
    ///
    /// With the key, `SLURM_JWT_IDS` adds [the user's ids](Self::signing_key_with_ids). It holds the
    /// word `host`, or the user's line from `getent passwd`.
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let ids = variable("SLURM_JWT_IDS").map(|ids| ids.to_string_lossy().into_owned());
        (Self::from_variable("SLURM_JWT"))
            .or_else(|| variable("SLURM_JWT_FILE").map(Self::file))
            .or_else(|| Some(Self::from_key_setting(variable("SLURM_JWT_KEY_FILE")?, ids)))
            .unwrap_or_default()
    }

    /// The token in this variable, unless it is empty.
    pub(crate) fn from_variable(name: &str) -> Option<Self> {
        let token = env::var_os(name).filter(|value| !value.is_empty())?;
        Some(Self(Source::Fixed {
            token: token.to_string_lossy().as_ref().into(),
            origin: name.to_owned(),
        }))
    }

    /// A signing key, with the text of `SLURM_JWT_IDS` or of a cluster file's `ids`.
    pub(crate) fn from_key_setting(path: impl Into<PathBuf>, ids: Option<String>) -> Self {
        match ids {
            Some(ids) => {
                Self::signing_key_with_ids(path, move |user| UserIds::from_setting(&ids, user))
            }
            None => Self::signing_key(path),
        }
    }

    /// Whether the program chose no source.
    pub(crate) fn is_default(&self) -> bool {
        matches!(self.0, Source::Default)
    }

    /// Whether the token is kept in a variable or a file, rather than made on request.
    pub(super) fn is_stored(&self) -> bool {
        matches!(self.0, Source::Fixed { .. } | Source::File(_))
    }

    /// Whether its token can never be renewed.
    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.0, Source::Fixed { .. })
    }

    /// Whether each user gets a token of their own.
    pub(crate) fn is_per_user(&self) -> bool {
        matches!(self.0, Source::SigningKey(..))
    }

    /// Whether fetching costs nobody but this process.
    pub(super) fn is_cheap(&self) -> bool {
        self.is_stored() || self.is_per_user()
    }

    /// Whether someone else may replace the token at any time.
    pub(super) fn is_rotated(&self) -> bool {
        matches!(self.0, Source::File(_))
    }

    pub(super) async fn fetch(&self, user: Option<&str>) -> Result<Token> {
        let timeout = match &self.0 {
            Source::Command(command) => command.timeout,
            _ => FETCH_TIMEOUT,
        };
        let too_slow = |_| {
            Err(Error::invalid_input(format!(
                "no answer within {timeout:?}"
            )))
        };
        let token = tokio::time::timeout(timeout, self.read(user)).await;
        token.unwrap_or_else(too_slow).map_err(|error| {
            error
                .context(format!("no token from {self}"))
                .with_kind(ErrorKind::Authentication)
        })
    }

    async fn read(&self, user: Option<&str>) -> Result<Token> {
        let text = match self.0.clone() {
            Source::Fixed { token, .. } => token,
            Source::File(path) => {
                unblock(move || text::read_file(&path, "token file", TOKEN_TEXT_LIMIT))
                    .await?
                    .into()
            }
            Source::SigningKey(path, look_up) => {
                let user = user.map_or_else(login_name, |user| Ok(user.to_owned()))?;
                unblock(move || sign_for(&user, &path, look_up.as_deref())).await?
            }
            Source::Command(command) => return command.fetch().await,
            Source::Default => return TokenCommand::scontrol().fetch().await,
            Source::Custom(fetch) => fetch()
                .await
                .map_err(|error| Error::invalid_input("it failed").with_source(error))?,
        };
        Token::parse(text.expose_secret())
    }
}

fn sign_for(user: &str, key_file: &Path, look_up: Option<&LookUpIds>) -> Result<SecretString> {
    let key = SecretSlice::from(text::read_bytes(key_file, "key file", TOKEN_TEXT_LIMIT)?);
    let ids = look_up.map(|look_up| look_up(user)).transpose();
    let ids = ids.map_err(|error| {
        Error::invalid_input(format!("cannot find the ids of {user}")).with_source(error)
    })?;
    if let Some(ids) = &ids {
        ids.check(user)?;
    }
    let key = key.expose_secret();
    Ok(sign(key, user, ids.as_ref(), SIGNED_LIFESPAN_SECONDS))
}

fn login_name() -> Result<String> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    (variable("USER").or_else(|| variable("LOGNAME")))
        .ok_or_else(|| Error::invalid_input("there is no user to sign for; set SLURM_USER_NAME"))
}

/// Token files often live on network file systems, which can hang.
async fn unblock<T: Send + 'static>(
    read: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let stopped = |error| Error::invalid_input("reading was interrupted").with_source(error);
    tokio::task::spawn_blocking(read).await.map_err(stopped)?
}

impl Default for TokenSource {
    fn default() -> Self {
        Self(Source::Default)
    }
}

impl fmt::Display for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |path: &Path| text::redact(&path.to_string_lossy()).into_owned();
        match &self.0 {
            Source::Fixed { origin, .. } => f.write_str(origin),
            Source::File(path) => write!(f, "the file {}", shown(path)),
            Source::SigningKey(path, _) => write!(f, "the signing key {}", shown(path)),
            Source::Command(command) => write!(f, "`{command}`"),
            Source::Default => write!(f, "`{}`", TokenCommand::scontrol()),
            Source::Custom(_) => f.write_str("the program's own token source"),
        }
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TokenSource({self})")
    }
}
