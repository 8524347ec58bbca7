//! The ways to come by a token.

use std::{env, fmt, path::PathBuf, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use secrecy::{ExposeSecret, SecretSlice, SecretString};

use super::{Token, TokenCommand, sign};
use crate::{Error, ErrorKind, Result, text};

/// The most that a token file, a key file or a command's output may hold.
pub(super) const TOKEN_TEXT_LIMIT: u64 = 64 * 1024;
pub(super) const FETCH_TIMEOUT: Duration = Duration::from_secs(20);
const SIGNED_LIFESPAN_SECONDS: i64 = 600;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Fetch = dyn Fn() -> BoxFuture<'static, Result<SecretString, BoxError>> + Send + Sync;

/// Where a client gets its tokens. The default is `scontrol token`.
#[derive(Clone)]
pub struct TokenSource(Source);

#[derive(Clone)]
enum Source {
    Fixed {
        token: SecretString,
        origin: &'static str,
    },
    File(PathBuf),
    SigningKey(PathBuf),
    Command(TokenCommand),
    Custom(Arc<Fetch>),
}

impl TokenSource {
    /// One token, which serves until it expires.
    pub fn fixed(token: impl Into<SecretString>) -> Self {
        Self(Source::Fixed {
            token: token.into(),
            origin: "the program",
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
        Self(Source::SigningKey(path.into()))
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
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let Some(token) = variable("SLURM_JWT") {
            let token = token.to_string_lossy().as_ref().into();
            return Self(Source::Fixed {
                token,
                origin: "SLURM_JWT",
            });
        }
        (variable("SLURM_JWT_FILE").map(Self::file))
            .or_else(|| variable("SLURM_JWT_KEY_FILE").map(Self::signing_key))
            .unwrap_or_default()
    }

    /// Whether its token can never be renewed.
    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.0, Source::Fixed { .. })
    }

    /// Whether each user gets a token of their own.
    pub(super) fn is_per_user(&self) -> bool {
        matches!(self.0, Source::SigningKey(_))
    }

    /// Whether fetching costs nobody but this process.
    pub(super) fn is_local(&self) -> bool {
        !matches!(self.0, Source::Command(_) | Source::Custom(_))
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
            Source::SigningKey(path) => {
                let key = unblock(move || text::read_bytes(&path, "key file", TOKEN_TEXT_LIMIT));
                let key = SecretSlice::from(key.await?);
                let user = user.map_or_else(login_name, |user| Ok(user.to_owned()))?;
                sign(key.expose_secret(), &user, SIGNED_LIFESPAN_SECONDS)
            }
            Source::Command(command) => return command.fetch().await,
            Source::Custom(fetch) => fetch()
                .await
                .map_err(|error| Error::invalid_input("it failed").with_source(error))?,
        };
        Token::parse(text.expose_secret())
    }
}

fn login_name() -> Result<String> {
    env::var("USER")
        .or_else(|_| env::var("LOGNAME"))
        .map_err(|_| Error::invalid_input("there is no user to sign for; set SLURM_USER_NAME"))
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
        Self::command(TokenCommand::scontrol())
    }
}

impl fmt::Display for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::Fixed { origin, .. } => f.write_str(origin),
            Source::File(path) => write!(f, "the file {}", path.display()),
            Source::SigningKey(path) => write!(f, "the signing key {}", path.display()),
            Source::Command(command) => write!(f, "`{command}`"),
            Source::Custom(_) => f.write_str("the program's own token source"),
        }
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TokenSource({self})")
    }
}
