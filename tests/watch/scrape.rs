//! Running `slurmrest exporter` and reading its metrics. The live suite uses this too.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::Duration,
};

/// Values by their names with their labels, as in `slurm_node_cpus{node="head"}`.
pub type Samples = BTreeMap<String, f64>;

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

pub struct Exporter {
    pub url: String,
    _process: Running,
}

impl Exporter {
    /// Adds the subcommand to a `slurmrest` command, and starts it on a free port.
    pub fn start(mut command: Command, options: &str) -> Self {
        command.args(["exporter", "--listen=0"]);
        command.args(options.split(' ')).stdout(Stdio::piped());
        let mut process = Running(command.spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        Self {
            url: lines.next().unwrap().unwrap(),
            _process: process,
        }
    }

    pub async fn samples(&self) -> Samples {
        samples(&get(&self.url).await.unwrap())
    }

    /// Scrapes until a sample has this value, and returns that scrape.
    pub async fn when(&self, name: &str, value: f64) -> Samples {
        let mut found = None;
        for _ in 0..600 {
            let samples = self.samples().await;
            found = samples.get(name).copied();
            if found == Some(value) {
                return samples;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("{name} stayed {found:?} instead of becoming {value}");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub async fn get(url: &str) -> reqwest::Result<String> {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let response = http.build()?.get(url).send().await?;
    response.error_for_status()?.text().await
}

pub fn samples(text: &str) -> Samples {
    let lines = text.lines().filter(|line| line.starts_with("slurm"));
    let sample = |line: &str| {
        let (name, value) = line.rsplit_once(' ').unwrap();
        (name.to_owned(), value.parse().unwrap())
    };
    lines.map(sample).collect()
}

pub fn withheld(source: &str) -> String {
    format!("slurmrest_source_withheld{{source=\"{source}\"}}")
}

pub fn up(source: &str) -> String {
    format!("slurmrest_source_up{{source=\"{source}\"}}")
}
