//! The cluster file. Every later release must open what this one does: only ever add keys.

use std::{
    collections::BTreeMap,
    env,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use secrecy::SecretString;
use serde::{Deserialize, Deserializer};

use super::{Clusters, Member};
use crate::{
    Client, ClientBuilder, Error, Result,
    auth::{AuthScheme, SecretSources, TokenCommand, TokenSource},
    model::Enforcement,
    text,
};

const SIZE_LIMIT: u64 = 256 * 1024;
const SHAPE: &str = "clusters: {LABEL: {url: URL, token_file: PATH}}";
const TOKEN_KEYS: &str = "token_file, token_env, token_command, key_file or token";

impl Clusters {
    /// Reads a YAML file of at most 256 KiB, and makes no request. Nothing is taken from the
    /// environment unless the file names it.
    ///
    /// ```yaml
    /// clusters:
    ///   north: {url: "https://north.example.org/slurm", token_file: north.jwt}
    ///   south: {url: "unix:/run/slurmrestd.sock", token_command: [scontrol, token]}
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the file cannot be read or has the wrong shape. A cluster whose settings
    /// are unusable fails by itself, when it is used.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_with(path, |builder| builder)
    }

    /// Like [`from_file`](Self::from_file), with `adjust` applied to every client's settings.
    pub fn from_file_with(
        path: impl AsRef<Path>,
        adjust: impl Fn(ClientBuilder) -> ClientBuilder,
    ) -> Result<Self> {
        let (file, folder) = read(path.as_ref())?;
        let mut clusters = Self::new();
        for (Quotable(label), cluster) in file.clusters {
            Arc::make_mut(&mut clusters.secrets).extend(cluster.secret_sources(&folder));
            let enforcement = cluster.enforce;
            let builder = cluster.builder(&folder).map(&adjust);
            let member = builder.and_then(ClientBuilder::build).map(|client| Member {
                client,
                enforcement,
            });
            clusters.members.insert(label, member);
        }
        Ok(clusters)
    }
}

/// Also returns the folder that the file's relative paths start at.
fn read(path: &Path) -> Result<(File, PathBuf)> {
    let text = text::read_file(path, "cluster file", SIZE_LIMIT)?;
    let invalid = |problem: String| Error::invalid_input(format!("{}: {problem}", path.display()));
    let file: File = serde_saphyr::from_str(&text).map_err(|error| invalid(describe(&error)))?;
    if file.clusters.is_empty() {
        return Err(invalid(format!("it has no clusters; write {SHAPE}")));
    }
    // Token files are read again later, perhaps from another working directory.
    let mut folder = path::absolute(path).map_err(|error| invalid(error.to_string()))?;
    folder.pop();
    Ok((file, folder))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    clusters: BTreeMap<Quotable, Cluster>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cluster {
    url: Quotable,
    token: Option<SecretString>,
    token_file: Option<Quotable>,
    token_env: Option<Quotable>,
    token_command: Option<Vec<String>>,
    key_file: Option<Quotable>,
    ids: Option<Quotable>,
    auth: Option<Quotable>,
    headers: Option<BTreeMap<Quotable, SecretString>>,
    headers_env: Option<BTreeMap<Quotable, Quotable>>,
    /// `Some(None)` if the key is there without a value.
    #[serde(default, deserialize_with = "present")]
    user: Option<Option<Quotable>>,
    cluster: Option<Quotable>,
    ca_file: Option<Quotable>,
    client_cert_file: Option<Quotable>,
    client_key_file: Option<Quotable>,
    enforce: Option<Enforcement>,
}

/// A value that messages may quote, and that therefore must not be a token in the wrong place.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Quotable(String);

impl Cluster {
    fn builder(self, folder: &Path) -> Result<ClientBuilder> {
        let url = match self.url.0.strip_prefix("unix:") {
            Some(path) if !path.is_empty() && !path.starts_with('/') => {
                format!("unix:{}", resolve(folder, path).display())
            }
            _ => self.url.0.clone(),
        };
        let scheme = self.auth.as_ref().map(|word| word.0.parse()).transpose()?;
        let scheme = scheme.unwrap_or_default();
        let mut builder = Client::builder(url).auth(scheme);
        if let Some(source) = self.token_source(scheme, folder)? {
            builder = builder.token(source);
        }
        for (name, value) in self.headers.into_iter().flatten() {
            builder = builder.header(name.0, value);
        }
        for (name, Quotable(variable)) in self.headers_env.into_iter().flatten() {
            let value = env::var(&variable).map_err(|_| not_set("headers_env", &variable))?;
            builder = builder.header(name.0, value);
        }
        if let Some(name) = self.user {
            let name = name.ok_or_else(|| {
                Error::invalid_input(
                    "its `user` is empty; give a name, or remove the key to act as the token's \
                     own user",
                )
            })?;
            builder = builder.user(name.0);
        }
        if let Some(name) = self.cluster {
            builder = builder.cluster(name.0);
        }
        if let Some(path) = self.ca_file {
            builder = builder.ca_file(resolve(folder, &path.0));
        }
        if let Some(path) = self.client_cert_file {
            builder = builder.client_cert_file(resolve(folder, &path.0));
        }
        if let Some(path) = self.client_key_file {
            builder = builder.client_key_file(resolve(folder, &path.0));
        }
        Ok(builder)
    }

    /// There is no default, which would send the local cluster's token to every URL in the file.
    fn token_source(&self, scheme: AuthScheme, folder: &Path) -> Result<Option<TokenSource>> {
        let mut sources = self.token_sources(folder);
        let problem = match (sources.next(), sources.next(), scheme) {
            _ if self.ids.is_some() && self.key_file.is_none() => {
                "`ids` but no key to sign them with; add `key_file`".into()
            }
            (None, _, AuthScheme::Local) => return Ok(None),
            (Some(_), _, AuthScheme::Local) => "both a token and `auth: local`; remove one".into(),
            (Some(only), None, _) => return only.map(Some),
            (Some(_), Some(_), _) => format!("several tokens; keep one of {TOKEN_KEYS}"),
            (None, ..) => format!(
                "no token; add one of {TOKEN_KEYS}, or `auth: local` for a socket that needs none"
            ),
        };
        Err(Error::invalid_input(format!(
            "the cluster file gives it {problem}"
        )))
    }

    fn token_sources(&self, folder: &Path) -> impl Iterator<Item = Result<TokenSource>> {
        let path = |path: &Quotable| resolve(folder, &path.0);
        let ids = self.ids.as_ref().map(|ids| ids.0.clone());
        let from_variable = |Quotable(name): &Quotable| {
            TokenSource::from_variable(name).ok_or_else(|| not_set("token_env", name))
        };
        let sources = [
            (self.token.clone()).map(|token| Ok(TokenSource::fixed(token))),
            (self.token_file.as_ref()).map(|file| Ok(TokenSource::file(path(file)))),
            (self.key_file.as_ref()).map(|file| Ok(TokenSource::from_key_setting(path(file), ids))),
            self.token_env.as_ref().map(from_variable),
            (self.token_command.as_ref()).map(|words| from_command(words, folder)),
        ];
        sources.into_iter().flatten()
    }

    /// Where its credentials are, even if its other settings are unusable.
    fn secret_sources(&self, folder: &Path) -> SecretSources {
        let header_variables = self.headers_env.iter().flat_map(BTreeMap::values);
        let from_variables = header_variables.clone().flat_map(|name| env::var(&name.0));
        let in_file = self.headers.iter().flat_map(BTreeMap::values).cloned();
        let variables = self.token_env.iter().chain(header_variables);
        SecretSources {
            variables: variables.map(|name| name.0.clone()).collect(),
            tokens: self.token_sources(folder).flatten().collect(),
            headers: in_file.chain(from_variables.map(Into::into)).collect(),
        }
    }
}

/// Tells a key without a value from a key that is left out.
fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<Quotable>>, D::Error> {
    Option::deserialize(value).map(Some)
}

fn not_set(key: &str, variable: &str) -> Error {
    Error::invalid_input(format!("its {key} names {variable}, which is not set"))
}

fn from_command(words: &[String], folder: &Path) -> Result<TokenSource> {
    let (program, arguments) = words.split_first().ok_or_else(|| {
        Error::invalid_input("its token_command is empty; write it as in [scontrol, token]")
    })?;
    let program = if program.contains('/') {
        resolve(folder, program)
    } else {
        program.into()
    };
    Ok(TokenSource::command(TokenCommand::new(program, arguments)))
}

fn resolve(folder: &Path, path: &str) -> PathBuf {
    match path.strip_prefix("~/").zip(env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(path),
    }
}

impl TryFrom<String> for Quotable {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("this value is empty; fill it in or remove its key"),
            _ if text::has_token(&text) => {
                Err("this looks like a token, which belongs under the key `token`")
            }
            text => Ok(Self(text.to_owned())),
        }
    }
}

/// The parser's own messages quote the file, which may hold tokens.
fn describe(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error::*;

    let quoted = |key: &str| {
        if key.len() <= 32 && !key.contains(text::JWT_START) {
            format!(" `{key}`")
        } else {
            String::new()
        }
    };
    let problem = match error.original_error() {
        SerdeUnknownField {
            field, expected, ..
        } => format!(
            "unknown key{}; the keys here are {}",
            quoted(field),
            expected.join(", ")
        ),
        SerdeMissingField { field, .. } => format!("the key `{field}` is missing; write {SHAPE}"),
        DuplicateMappingKey { key, .. } => format!(
            "the key{} is there twice; remove or rename one",
            quoted(key.as_deref().unwrap_or_default())
        ),
        Message { msg, .. } => msg.clone(),
        MultipleDocuments { .. } => "a second document begins; remove the `---`".to_owned(),
        ExternalMessage { .. } => {
            "this is not valid YAML; check its quotes and brackets, and indent with spaces"
                .to_owned()
        }
        _ => format!("this has the wrong shape; write {SHAPE}, and a token_command as a list"),
    };
    match error.location().map(|location| location.line()) {
        Some(line @ 1..) => format!("line {line}: {problem}"),
        _ => problem,
    }
}
