//! The cluster file. Every later release must open what this one does: only ever add keys.

use std::{
    collections::BTreeMap,
    env,
    path::{self, Path, PathBuf},
};

use secrecy::SecretString;
use serde::Deserialize;

use crate::{
    Client, ClientBuilder, Error, Result,
    auth::{TokenCommand, TokenSource},
    model::Enforcement,
    text,
};

const SIZE_LIMIT: u64 = 256 * 1024;
const SHAPE: &str = "clusters: {LABEL: {url: URL, token_file: PATH}}";
const TOKEN_KEYS: &str = "token_file, token_env, token_command, key_file or token";

/// One cluster's settings.
pub(super) struct Entry {
    pub builder: Result<ClientBuilder>,
    pub enforcement: Option<Enforcement>,
}

pub(super) fn read(path: &Path) -> Result<BTreeMap<String, Entry>> {
    let text = text::read_file(path, "cluster file", SIZE_LIMIT)?;
    let invalid = |problem: String| Error::invalid_input(format!("{}: {problem}", path.display()));
    let file: File = serde_saphyr::from_str(&text).map_err(|error| invalid(describe(&error)))?;
    if file.clusters.is_empty() {
        return Err(invalid(format!("it has no clusters; write {SHAPE}")));
    }
    // Token files are read again later, perhaps from another working directory.
    let path = path::absolute(path).map_err(|error| invalid(error.to_string()))?;
    let folder = path.parent().unwrap_or(&path);
    let entries = file.clusters.into_iter().map(|(label, cluster)| {
        let entry = Entry {
            enforcement: cluster.enforce,
            builder: cluster.builder(folder),
        };
        (label.0, entry)
    });
    Ok(entries.collect())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    clusters: BTreeMap<Public, Cluster>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cluster {
    url: Public,
    token: Option<SecretString>,
    token_file: Option<Public>,
    token_env: Option<Public>,
    token_command: Option<Vec<String>>,
    key_file: Option<Public>,
    user: Option<Public>,
    cluster: Option<Public>,
    ca_file: Option<Public>,
    client_cert_file: Option<Public>,
    client_key_file: Option<Public>,
    enforce: Option<Enforcement>,
}

/// A value that messages may quote, and that therefore must not be a token in the wrong place.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Public(String);

impl Cluster {
    fn builder(self, folder: &Path) -> Result<ClientBuilder> {
        let url = match self.url.0.strip_prefix("unix:") {
            Some(path) if !path.is_empty() && !path.starts_with('/') => {
                format!("unix:{}", resolve(folder, path).display())
            }
            _ => self.url.0.clone(),
        };
        let mut builder = Client::builder(url).token(self.token_source(folder)?);
        if let Some(name) = self.user {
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
    fn token_source(&self, folder: &Path) -> Result<TokenSource> {
        let path = |path: &Public| resolve(folder, &path.0);
        let sources = [
            (self.token.clone()).map(|token| Ok(TokenSource::fixed(token))),
            (self.token_file.as_ref()).map(|it| Ok(TokenSource::file(path(it)))),
            (self.key_file.as_ref()).map(|it| Ok(TokenSource::signing_key(path(it)))),
            (self.token_env.as_ref()).map(|name| from_variable(&name.0)),
            (self.token_command.as_ref()).map(|words| from_command(words, folder)),
        ];
        let mut sources = sources.into_iter().flatten();
        match (sources.next(), sources.next()) {
            (Some(only), None) => only,
            (None, _) => Err(Error::invalid_input(format!(
                "the cluster file gives it no token; add one of {TOKEN_KEYS}"
            ))),
            (Some(_), Some(_)) => Err(Error::invalid_input(format!(
                "the cluster file gives it several tokens; keep one of {TOKEN_KEYS}"
            ))),
        }
    }
}

fn from_variable(name: &str) -> Result<TokenSource> {
    let token = env::var(name).ok().filter(|token| !token.is_empty());
    token.map(TokenSource::fixed).ok_or_else(|| {
        Error::invalid_input(format!("its token_env names {name}, which is not set"))
    })
}

fn from_command(words: &[String], folder: &Path) -> Result<TokenSource> {
    let (program, arguments) = words.split_first().ok_or_else(|| {
        Error::invalid_input("its token_command is empty; write it as in [scontrol, token]")
    })?;
    let program = match program.contains('/') {
        true => resolve(folder, program),
        false => program.into(),
    };
    Ok(TokenSource::command(TokenCommand::new(program, arguments)))
}

fn resolve(folder: &Path, path: &str) -> PathBuf {
    match path.strip_prefix("~/").zip(env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(path),
    }
}

impl TryFrom<String> for Public {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_token = text.contains("eyJ") && text.matches('.').count() >= 2;
        match text.trim() {
            "" => Err("this value is empty; fill it in or remove its key"),
            _ if is_token => Err("this looks like a token, which belongs under the key `token`"),
            text => Ok(Self(text.to_owned())),
        }
    }
}

/// The parser's own messages quote the file, which may hold tokens.
fn describe(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error::*;

    let quoted = |key: &str| match key.len() <= 32 && !key.contains("eyJ") {
        true => format!(" `{key}`"),
        false => String::new(),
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
        Message { msg, .. } => crate::auth::redact(msg),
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
