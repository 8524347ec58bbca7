//! `wait`, `status` and `sidecar`, run as processes.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};
use slurmrest::{
    mock::{Daemon, Server},
    model::JobState,
};

use crate::{
    scrape::Running,
    site_with,
    support::{self, Finished, run},
};

const VARIABLE: &str = "SNAKEMAKE_CLUSTER_SIDECAR_VARS";

/// Job 1 is completed, 2 failed, 3 cancelled and 4 pending.
async fn site() -> Server {
    let mock = site_with(4, "", "24.11").await;
    mock.finish_job(1, 0).unwrap();
    mock.finish_job(2, 3).unwrap();
    mock.end_job(3, JobState::Cancelled).unwrap();
    mock
}

fn slurmrest(mock: &Server, arguments: &str) -> Command {
    let mut command = support::slurmrest();
    let token = mock.token("alice", Duration::from_secs(3600));
    command.env("SLURMRESTD_URL", mock.url());
    command.env("SLURM_JWT", token).args(arguments.split(' '));
    command
}

struct Sidecar {
    process: Running,
    line: String,
}

impl Sidecar {
    fn start(mock: &Server, options: &str) -> Self {
        let mut command = slurmrest(mock, &format!("sidecar --interval=100ms {options}"));
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let line = lines.next().unwrap().unwrap();
        Self { process, line }
    }

    /// It has no URL and no token, so only the sidecar can answer.
    fn status(&self, id: &str) -> Finished {
        run(support::slurmrest()
            .env(VARIABLE, &self.line)
            .args(["status", id]))
    }

    fn field(&self, name: &str) -> String {
        let fields: Value = serde_json::from_str(&self.line).unwrap();
        fields[name].as_str().unwrap().to_owned()
    }

    fn http_status(&self, request: &str, secret: &str) -> u16 {
        let url = self.field("server_url");
        let mut stream = TcpStream::connect(url.strip_prefix("http://").unwrap()).unwrap();
        let head = format!("{request} HTTP/1.0\r\nAuthorization: Bearer {secret}\r\n\r\n");
        stream.write_all(head.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

#[tokio::test]
async fn wait_tells_by_its_exit_status_how_the_jobs_went() {
    let mock = site().await;
    let wait = |arguments| run(&mut slurmrest(&mock, arguments));
    assert_eq!(
        wait("wait 1").success(),
        "JOB  STATE      EXIT  REASON\n1    COMPLETED  0     -\n"
    );
    assert_eq!(wait("wait 1 3").code, Some(3));

    let failed = wait("wait --json 2 01 2");
    let rows: Vec<Value> = serde_json::from_str(&failed.stdout).unwrap();
    let cells = |row: &Value| json!([row["id"], row["state"], row["exit_code"]]);
    let rows = rows.iter().map(cells);
    let expected = json!([
        ["2", "FAILED", 3],
        ["01", "COMPLETED", 0],
        ["2", "FAILED", 3]
    ]);
    assert_eq!((failed.code, Value::from_iter(rows)), (Some(3), expected));

    let late = wait("wait --timeout=1s 4");
    assert_eq!(late.code, Some(1));
    assert!(late.stderr.contains("the time ran out"), "{late:?}");

    let unknown = wait("wait --interval=100ms --patience=100ms 1 99");
    assert_eq!(unknown.code, Some(1));
    assert!(
        unknown.stderr.contains("job 99 is known to neither"),
        "{unknown:?}"
    );
    assert!(wait("wait 1.5").failure().contains("is not a job id"));
}

#[tokio::test]
async fn status_says_the_same_with_and_without_the_sidecar() {
    let mock = site().await;
    let sidecar = Sidecar::start(&mock, "--patience=1s");
    let words = ["success", "failed", "failed", "running"];
    for (id, word) in ["1", "2", "3", "4"].into_iter().zip(words) {
        let alone = run(&mut slurmrest(&mock, &format!("status {id}")));
        assert_eq!(alone.success(), format!("{word}\n"));
        assert_eq!(sidecar.status(id).success(), format!("{word}\n"));
    }
    let unknown = sidecar.status("99");
    assert!(unknown.stderr.contains("known to neither"), "{unknown:?}");
    assert_eq!(unknown.success(), "failed\n");
}

#[tokio::test]
async fn in_an_outage_a_job_is_running_until_the_patience_ends() {
    let mock = site().await;
    let patient = Sidecar::start(&mock, "--patience=1h");
    let hasty = Sidecar::start(&mock, "--patience=1ms");
    let is_running = |finished: &Finished| finished.stdout == "running\n";
    assert!(is_running(&patient.status("4")) && is_running(&hasty.status("4")));
    mock.stop_daemon(Daemon::Slurmctld);

    let mut answers = std::iter::repeat_with(|| patient.status("4")).take(5000);
    let stale = answers.find(|answer| !answer.stderr.is_empty()).unwrap();
    assert_eq!(stale.success(), "running\n");
    let mut answers = std::iter::repeat_with(|| hasty.status("4")).take(5000);
    let last = answers.find(|answer| !is_running(answer)).unwrap();
    assert_eq!(last.stdout, "");
    assert!(last.failure().contains("gave up on job 4"));
}

#[tokio::test]
async fn the_sidecar_wants_its_secret_on_every_route() {
    let mock = site().await;
    let [sidecar, other] = [(); 2].map(|()| Sidecar::start(&mock, "--patience=1m"));
    assert!(sidecar.field("server_url").starts_with("http://127.0.0.1:"));
    let (secret, wrong) = (sidecar.field("server_secret"), other.field("server_secret"));
    let requests = [
        "GET /job/status/1",
        "GET /job/status/x",
        "POST /job/status/1",
        "GET /",
    ];
    for (request, status) in requests.into_iter().zip([200, 400, 405, 404]) {
        assert_eq!(sidecar.http_status(request, &wrong), 401);
        assert_eq!(sidecar.http_status(request, ""), 401);
        assert_eq!(sidecar.http_status(request, &secret), status);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_sidecar_ends_cleanly_and_status_does_without_it() {
    use rustix::process::{Pid, Signal, kill_process};

    let mock = site().await;
    let mut sidecar = Sidecar::start(&mock, "--patience=1m");
    kill_process(Pid::from_child(&sidecar.process.0), Signal::TERM).unwrap();
    assert_eq!(sidecar.process.0.wait().unwrap().code(), Some(0));
    for line in [&sidecar.line, "not what a sidecar prints"] {
        let status = run(slurmrest(&mock, "status 1").env(VARIABLE, line));
        assert!(status.stderr.contains("sidecar"), "{status:?}");
        assert!(!status.stderr.contains(&sidecar.field("server_secret")));
        assert_eq!(status.success(), "success\n");
    }
}
