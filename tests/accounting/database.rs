//! A slurmrestd whose job table the test holds, and may change between requests.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use slurmrest::Client;
use slurmrest::model::{HistoryFilter, Timestamp};
use wiremock::matchers::path;
use wiremock::{Mock, Request, ResponseTemplate};

use crate::support::{Replay, pair};

/// The time that a test's own times count from.
pub const ZERO: i64 = 1_700_000_000;

#[derive(Debug, Clone, Default)]
pub struct Run {
    pub id: u32,
    pub name: &'static str,
    pub submit: i64,
    pub eligible: i64,
    pub end: Option<i64>,
}

#[derive(Default)]
pub struct Table {
    pub runs: Vec<Run>,
    /// A search that matches more than this fails with error 7006.
    pub most: Option<usize>,
}

pub struct Database {
    pub replay: Replay,
    pub table: Arc<Mutex<Table>>,
}

impl Database {
    pub async fn start(runs: Vec<Run>) -> Self {
        let replay = Replay::start(pair("24.11", 42)).await;
        let table = Arc::new(Mutex::new(Table { runs, most: None }));
        let shared = Arc::clone(&table);
        Mock::given(path("/slurmdb/v0.0.42/jobs"))
            .respond_with(move |request: &Request| shared.lock().unwrap().search(request))
            .mount(&replay.server)
            .await;
        Self { replay, table }
    }

    pub async fn client(&self) -> Client {
        self.replay.client().await
    }
}

pub fn first_seconds(length: i64) -> HistoryFilter {
    HistoryFilter::default()
        .since(Timestamp::from_unix(ZERO).unwrap())
        .until(Timestamp::from_unix(ZERO + length).unwrap())
}

impl Table {
    fn search(&self, request: &Request) -> ResponseTemplate {
        let time = |key: &str| {
            let (_, value) = request
                .url
                .query_pairs()
                .find(|pair| pair.0 == key)
                .unwrap();
            value["uts".len()..].parse::<i64>().unwrap() - ZERO
        };
        let (since, until) = (time("start_time"), time("end_time"));
        let overlaps = |run: &&Run| run.eligible < until && run.end.is_none_or(|end| end >= since);
        let jobs: Vec<_> = self.runs.iter().filter(overlaps).map(Run::wire).collect();
        if self.most.is_some_and(|most| jobs.len() > most) {
            ResponseTemplate::new(500).set_body_json(json!({"errors": [
                {"error_number": 7006, "error": "Query result exceeds size limit"}
            ]}))
        } else {
            ResponseTemplate::new(200).set_body_json(json!({"errors": [], "jobs": jobs}))
        }
    }
}

impl Run {
    fn wire(&self) -> Value {
        json!({
            "job_id": self.id,
            "cluster": "alpha",
            "name": self.name,
            "state": {"current": [if self.end.is_some() { "COMPLETED" } else { "PENDING" }]},
            "time": {
                "submission": ZERO + self.submit,
                "eligible": ZERO + self.eligible,
                "end": self.end.map_or(0, |end| ZERO + end),
            },
        })
    }
}
