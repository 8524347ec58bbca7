//! `slurmrest jobs` on a pseudo-terminal, which util-linux's `script` provides, and with `--watch`.

use std::{process::Stdio, time::Duration};

use slurmrest::mock::{Daemon, Server, Site};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    time::timeout,
};

const NAME: &str = "align_sample_0042_to_grch38";

/// Jobs 1 to 3 have ended, 4 runs on cn2, and 5 is held.
async fn site() -> Server {
    let site = Site::new("alpha").nodes("cn[1-2]", "CPUs=8");
    let site = site.partition("batch", "Nodes=cn1 Default=YES");
    let site = site.partition("other", "Nodes=cn2");
    let site = site.account("lab", "").user("ada", "Account=lab");
    let jobs = [
        "JobState=COMPLETED",
        "JobState=COMPLETED",
        "JobState=FAILED ExitCode=1",
        "JobState=RUNNING Partition=other RunTime=1-02:00:00 TimeLimit=2-00:00:00",
        "Hold=1",
    ];
    let add = |site: Site, job| site.job("ada", &format!("JobName={NAME} {job}"));
    let site = jobs.into_iter().fold(site, add);
    site.start("26.05").await.unwrap()
}

/// Starts a shell command in which `jobs` stands for the subcommand.
fn start(mock: &Server, line: &str, rows: u32) -> Child {
    let line = line.replacen("jobs", "\"$SLURMREST\" jobs", 1);
    // A shell starts its background commands with SIGINT ignored, and their children inherit that.
    let mut script = Command::new("env");
    script.args([
        "--default-signal=INT",
        "script",
        "-qefc",
        &format!("stty cols 80 rows {rows}; {line}"),
        "/dev/null",
    ]);
    script.env_clear().env("PATH", "/usr/bin:/bin");
    script.env("SLURMREST", env!("CARGO_BIN_EXE_slurmrest"));
    script.env("SLURMRESTD_URL", mock.url());
    script.env("SLURM_JWT", mock.token("ada", Duration::from_secs(600)));
    script.stdin(Stdio::piped()).stdout(Stdio::piped());
    script.kill_on_drop(true).spawn().unwrap()
}

/// The lines of the output, without escape sequences and with one space between words.
async fn lines(mock: &Server, line: &str) -> Vec<String> {
    let mut child = start(mock, line, 24);
    let _open = child.stdin.take();
    let output = child.wait_with_output().await.unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}");
    let text = text.replace("\x1b[1m", "").replace("\x1b[0m", "");
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    text.lines().map(words).collect()
}

/// Reads until a piece of output that ends with `end` has this text, and returns that piece.
async fn read_until(output: &mut (impl AsyncBufReadExt + Unpin), end: &str, text: &str) -> String {
    let read = async {
        loop {
            let mut piece = Vec::new();
            while !piece.ends_with(end.as_bytes()) {
                let last = end.as_bytes()[end.len() - 1];
                assert!(output.read_until(last, &mut piece).await.unwrap() > 0);
            }
            let piece = String::from_utf8(piece).unwrap();
            if piece.contains(text) {
                return piece;
            }
        }
    };
    timeout(Duration::from_secs(60), read).await.expect(text)
}

#[tokio::test]
async fn a_terminal_keeps_the_reason_and_counts_finished_jobs() {
    let mock = site().await;
    let mine = lines(&mock, "jobs --me").await;
    assert!(
        mine[0].starts_with("ID NAME STATE TIME NODES (REASON)"),
        "{mine:#?}"
    );
    assert!(mine[1].starts_with(&format!("4 {NAME} RUNNING 1-02:00:")));
    assert!(mine[2].starts_with(&format!("5 {NAME} PENDING 00:00:00 (JobHeldUser)")));
    let summary = "3 finished: 2 COMPLETED, 1 FAILED (-t all lists them)";
    assert_eq!(mine.last().unwrap(), summary);

    let ids = async |options| lines(&mock, &format!("jobs --noheader -o id {options}")).await;
    assert_eq!(ids("-t all").await, ["4", "5", "1", "2", "3"]);
    assert_eq!(ids("| cat").await, ["4", "5", "1", "2", "3"]);
    assert_eq!(ids("3").await, ["3"]);
    assert_eq!(ids("-w cn[2-9]").await, ["4"]);
    assert!(ids("-w cn9").await.is_empty());

    let asked = "name,submitted,user,account,partition,gpus,limit,reason";
    let wide = lines(&mock, &format!("jobs 5 -o {asked}")).await;
    assert_eq!(wide[0], asked.to_uppercase().replace(',', " "));
    assert!(wide[1].ends_with(" JobHeldUser"), "{wide:#?}");
}

#[tokio::test]
async fn a_watched_table_fits_the_screen_and_tells_of_an_outage() {
    let mock = site().await;
    let mut child = start(&mock, "jobs --watch --interval 100ms -t all -o id,state", 7);
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut frame_with = async |text| read_until(&mut output, "\x1b[J", text).await;

    let first = frame_with("RUNNING").await;
    assert_eq!(first.matches('\n').count(), 6);
    assert!(first.contains("2 more: 1 COMPLETED, 1 FAILED"), "{first}");
    mock.stop_daemon(Daemon::Slurmctld);
    frame_with("NOT UPDATED").await;
    mock.finish_job(4, 0).unwrap();
    mock.start_daemon(Daemon::Slurmctld);
    let current = frame_with("As of").await;
    assert!(
        current.contains("PENDING") && !current.contains("RUNNING"),
        "{current}"
    );

    let keyboard = child.stdin.as_mut().unwrap();
    keyboard.write_all(b"\x03").await.unwrap();
    assert_eq!(child.wait().await.unwrap().code(), Some(130));
}

#[tokio::test]
async fn watched_json_has_a_line_for_each_change() {
    let mock = site().await;
    let mut child = start(&mock, "jobs 4 --watch --interval 100ms --json", 24);
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut next_state = async || {
        let line = read_until(&mut output, "\n", "").await;
        serde_json::from_str::<serde_json::Value>(&line).unwrap()[0]["state"].clone()
    };
    assert_eq!(next_state().await, "RUNNING");
    mock.finish_job(4, 1).unwrap();
    assert_eq!(next_state().await, "FAILED");
}
