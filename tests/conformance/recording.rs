//! What one run of the scenario asked of a site, and what the site answered.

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
    /// A part of the scenario starts.
    Part(String),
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

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/recordings")
}

impl Recording {
    pub fn load(path: &Path) -> Self {
        let mut lines = Vec::new();
        lzma_rs::xz_decompress(&mut fs::read(path).unwrap().as_slice(), &mut lines).unwrap();
        let exchanges = serde_json::Deserializer::from_slice(&lines).into_iter();
        let exchanges: Vec<Exchange> = exchanges.map(Result::unwrap).collect();
        Self {
            is_used: vec![false; exchanges.len()],
            exchanges,
            position: 0,
        }
    }

    pub fn save(&self, release: Release) {
        let file = File::create(folder().join(format!("{release}.jsonl.xz"))).unwrap();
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
    /// Commands and writes must come in the recorded order. Between two of them, reads may come in
    /// any order, and more or fewer times.
    pub fn replay(&mut self, ask: &Ask) -> Option<Answer> {
        let is_it = |&place: &usize| self.exchanges[place].ask == *ask;
        let (start, len) = (self.position, self.exchanges.len());
        let end = (start..len).find(|&place| !self.exchanges[place].ask.is_read());
        let place = if ask.is_read() {
            let end = end.unwrap_or(len);
            let unused = (start..end).filter(is_it).find(|&it| !self.is_used[it]);
            let place = unused
                .or((0..end).rfind(is_it))
                .or((end..len).find(is_it))?;
            self.is_used[place] = true;
            place
        } else {
            let place = match ask {
                // The part before may have failed halfway.
                Ask::Part(_) => (start..len).find(is_it)?,
                _ => end.filter(is_it)?,
            };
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
}
