//! Real replies of every release, unpacked from tests/fixtures on first use.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::OnceLock;
use std::{fmt, fs};

use serde::Deserialize;
use serde_json::Value;
use wiremock::ResponseTemplate;

use super::truth::{self, Row};

static RELEASES: [Release; 9] = [
    Release::new("21.08", &[37]),
    Release::new("22.05", &[37, 38]),
    Release::new("23.02", &[37, 38, 39]),
    Release::new("23.11", &[38, 39, 40]),
    Release::new("24.05", &[39, 40, 41]),
    Release::new("24.11", &[40, 41, 42]),
    Release::new("25.05", &[40, 41, 42, 43]),
    Release::new("25.11", &[41, 42, 43, 44]),
    Release::new("26.05", &[42, 43, 44, 45]),
];

/// The nine releases, oldest first.
pub fn releases() -> impl Iterator<Item = &'static Release> {
    RELEASES.iter()
}

/// One release, such as `"24.11"`.
pub fn release(name: &str) -> &'static Release {
    releases()
        .find(|release| release.name == name)
        .expect("the release should be recorded")
}

/// The 27 pairs of a release and an API version that it serves.
pub fn pairs() -> impl Iterator<Item = Pair> {
    releases().flat_map(Release::pairs)
}

/// One pair, such as `pair("24.11", 42)`.
pub fn pair(name: &str, api: u8) -> Pair {
    release(name)
        .pairs()
        .find(|pair| pair.api == api)
        .expect("the release should serve that API")
}

/// The recordings of the default site, cluster `alpha`, on one Slurm release.
pub struct Release {
    /// Such as `"24.11"`. Names sort by age.
    pub name: &'static str,
    /// The last number of each API version, oldest first.
    pub apis: &'static [u8],
    archive: OnceLock<Archive>,
}

/// One API version of one release.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub release: &'static Release,
    /// 42 for v0.0.42.
    pub api: u8,
}

/// One request and its reply.
#[derive(Debug, Clone, Deserialize)]
pub struct Exchange {
    /// Such as `"v0.0.42/db-qos"`.
    pub case: String,
    pub method: String,
    /// With the query, if there was one.
    pub path: String,
    pub user: String,
    /// `valid`, `none`, `expired` or `wrong-key`.
    pub token: String,
    pub request: Option<Value>,
    /// 0 if slurmrestd crashed instead of replying.
    #[serde(default)]
    pub status: u16,
    pub content_type: Option<String>,
    /// Byte for byte; some are not valid JSON or UTF-8.
    #[serde(skip)]
    pub body: Vec<u8>,
    file: Option<String>,
}

struct Archive {
    files: BTreeMap<String, Vec<u8>>,
    exchanges: Vec<Exchange>,
}

impl Release {
    pub fn pairs(&'static self) -> impl Iterator<Item = Pair> {
        self.apis
            .iter()
            .map(move |&api| Pair { release: self, api })
    }

    /// The only version recorded with stopped daemons and a Latin-1 job name.
    pub fn newest(&'static self) -> Pair {
        self.pairs().last().unwrap()
    }

    /// Every exchange, in the order in which they were made.
    pub fn exchanges(&self) -> &[Exchange] {
        &self.archive().exchanges
    }

    /// An exchange by its whole name, such as `"openapi"` or `"v0.0.42/ping"`.
    pub fn exchange(&self, case: &str) -> &Exchange {
        let found = self
            .exchanges()
            .iter()
            .find(|exchange| exchange.case == case);
        found.unwrap_or_else(|| panic!("{self:?} has no case {case}"))
    }

    /// What Slurm's commands printed: `partitions`, `nodes`, `jobs`, `associations`, `users`,
    /// `qos`, `sacct`, `sshare` or `admissions`. Calendar times are in UTC.
    pub fn truth(&self, name: &str) -> Vec<Row> {
        let text = |extension| self.text(&format!("truth/{name}.{extension}"));
        match name {
            "partitions" | "nodes" | "jobs" => truth::key_values(&text("txt")),
            "admissions" => truth::table(&text("tsv"), '\t'),
            _ => truth::table(&text("txt"), '|'),
        }
    }

    /// Any file of the recording, such as `"v0.0.42/db-write-result.txt"`.
    pub fn text(&self, path: &str) -> String {
        let file = self.archive().files.get(path);
        String::from_utf8_lossy(file.unwrap_or_else(|| panic!("{self:?} has no {path}"))).into()
    }

    const fn new(name: &'static str, apis: &'static [u8]) -> Self {
        Self {
            name,
            apis,
            archive: OnceLock::new(),
        }
    }

    fn archive(&self) -> &Archive {
        self.archive.get_or_init(|| {
            let files = unpack(self.name);
            let mut exchanges: Vec<Exchange> =
                serde_json::from_slice(&files["index.json"]).unwrap();
            for exchange in &mut exchanges {
                exchange.body = exchange
                    .file
                    .as_ref()
                    .map_or_else(Vec::new, |f| files[f].clone());
            }
            Archive { files, exchanges }
        })
    }
}

impl Pair {
    /// Such as `"v0.0.42"`.
    pub fn version(self) -> String {
        format!("v0.0.{}", self.api)
    }

    /// This version's exchanges.
    pub fn exchanges(self) -> impl Iterator<Item = &'static Exchange> {
        let prefix = format!("{}/", self.version());
        self.release
            .exchanges()
            .iter()
            .filter(move |exchange| exchange.case.starts_with(&prefix))
    }

    /// An exchange by its short name, such as `"db-qos"`, if this pair has it.
    pub fn find(self, name: &str) -> Option<&'static Exchange> {
        self.exchanges().find(|exchange| exchange.name() == name)
    }

    /// An exchange that this pair must have.
    pub fn exchange(self, name: &str) -> &'static Exchange {
        self.find(name)
            .unwrap_or_else(|| panic!("{self} has no case {name}"))
    }
}

impl Exchange {
    /// The case without its version, such as `"db-qos"`.
    pub fn name(&self) -> &str {
        self.case
            .split_once('/')
            .map_or(&self.case, |(_, name)| name)
    }

    /// The path without its query.
    pub fn route(&self) -> &str {
        self.path
            .split_once('?')
            .map_or(&self.path, |(route, _)| route)
    }

    /// The body, which must be JSON apart from invalid UTF-8.
    pub fn json(&self) -> Value {
        serde_json::from_str(&String::from_utf8_lossy(&self.body))
            .unwrap_or_else(|error| panic!("{} is not JSON: {error}", self.case))
    }

    /// The reply, for wiremock.
    pub fn response(&self) -> ResponseTemplate {
        let response = ResponseTemplate::new(self.status);
        match &self.content_type {
            Some(content_type) => response.set_body_raw(self.body.clone(), content_type),
            None => response.set_body_bytes(self.body.clone()),
        }
    }
}

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.release.name, self.version())
    }
}

fn unpack(release: &str) -> BTreeMap<String, Vec<u8>> {
    let path = format!(
        "{}/tests/fixtures/{release}.tar.xz",
        env!("CARGO_MANIFEST_DIR")
    );
    let mut tarball = Vec::new();
    lzma_rs::xz_decompress(&mut fs::read(path).unwrap().as_slice(), &mut tarball).unwrap();
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(tarball.as_slice()).entries().unwrap() {
        let (mut entry, mut content) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        files.insert(entry.path().unwrap().display().to_string(), content);
    }
    files
}
