//! What one section of the scenario asked of a site, and what the site answered.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};
use slurmrest::model::Release;

/// A file holds one exchange on each line, as JSON, and is compressed with xz.
#[derive(Debug, Default)]
pub struct Recording {
    exchanges: Vec<Exchange>,
    /// While replaying: the first exchange that has not been passed.
    position: usize,
    /// While replaying: which reads have been answered.
    is_used: Vec<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Exchange {
    ask: Ask,
    answer: Answer,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// One of Slurm's own commands.
    Command { user: String, script: String },
    /// A request of the client's. `user` is `None` if the token is not the site's.
    Request {
        user: Option<String>,
        method: String,
        target: String,
        body: String,
    },
}

/// An HTTP status and a body, or a command's exit code and output.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    pub text: String,
}

/// The versions that have recordings, oldest first.
pub fn releases() -> Vec<Release> {
    let entries = fs::read_dir(folder()).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut releases: Vec<Release> = names.map(|name| name.parse().unwrap()).collect();
    releases.sort();
    releases
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/recordings")
}

fn path(release: Release, section: &str) -> PathBuf {
    folder().join(format!("{release}/{section}.jsonl.xz"))
}

impl Recording {
    /// A section that was never recorded has no exchanges, and so is stale.
    pub fn load(release: Release, section: &str) -> Self {
        let mut lines = Vec::new();
        if let Ok(packed) = fs::read(path(release, section)) {
            lzma_rs::xz_decompress(&mut packed.as_slice(), &mut lines).unwrap();
        }
        let exchanges = serde_json::Deserializer::from_slice(&lines).into_iter();
        let exchanges: Vec<Exchange> = exchanges.map(Result::unwrap).collect();
        Self {
            is_used: vec![false; exchanges.len()],
            exchanges,
            position: 0,
        }
    }

    pub fn save(&self, release: Release, section: &str) {
        let path = path(release, section);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = File::create(path).unwrap();
        let mut xz = Command::new("xz");
        let mut xz = xz
            .arg("-9e")
            .stdin(Stdio::piped())
            .stdout(file)
            .spawn()
            .unwrap();
        let mut input = xz.stdin.take().unwrap();
        for exchange in &self.exchanges {
            writeln!(input, "{}", serde_json::to_string(exchange).unwrap()).unwrap();
        }
        drop(input);
        assert!(xz.wait().unwrap().success());
    }

    pub fn push(&mut self, ask: Ask, answer: Answer) {
        self.exchanges.push(Exchange { ask, answer });
    }

    /// The recorded answer to exactly this, or `None` if the site was never asked it.
    ///
    /// Commands and writes must come in the recorded order. A read must have been made between the
    /// same two of them, but there reads may come in any order, and more or fewer times.
    pub fn replay(&mut self, ask: &Ask) -> Option<Answer> {
        let is_same = |&place: &usize| self.exchanges[place].ask == *ask;
        let (start, len) = (self.position, self.exchanges.len());
        let end = (start..len).find(|&place| !self.exchanges[place].ask.is_read());
        let place = if ask.is_read() {
            let end = end.unwrap_or(len);
            let unused = (start..end)
                .filter(is_same)
                .find(|&place| !self.is_used[place]);
            let earliest = if ask.may_be_release_check() { 0 } else { start };
            let place = unused.or((earliest..end).rfind(is_same))?;
            self.is_used[place] = true;
            place
        } else {
            let place = end.filter(is_same)?;
            self.position = place + 1;
            place
        };
        Some(self.exchanges[place].answer.clone())
    }
}

impl Ask {
    fn is_read(&self) -> bool {
        matches!(self, Self::Request { method, target, .. }
            if method == "GET" && !target.ends_with("/requeue"))
    }

    /// The client checks the release before a write if its last reply is some seconds old, which
    /// differs from run to run.
    fn may_be_release_check(&self) -> bool {
        matches!(self, Self::Request { target, .. }
            if target.ends_with("/clusters") || target.ends_with("/ping"))
    }
}
