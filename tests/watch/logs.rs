//! Reading the output of scripts that the mock runs.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use futures_util::StreamExt;
use slurmrest::{
    Client, Error, ErrorKind,
    mock::{Server, Site},
    model::{JobId, JobSpec, JobState},
    watch::{LogChunk, LogOptions, LogStream},
};
use tempfile::TempDir;

use crate::{
    id, quick, soon,
    support::{run, slurmrest},
};

struct Cluster {
    mock: Server,
    slurm: Client,
    folder: TempDir,
}

/// All that `logs` gave.
#[derive(Debug, Default)]
struct Output {
    data: Vec<u8>,
    text: String,
    notes: String,
    error: Option<Error>,
}

impl Cluster {
    async fn start(release: &str, adjust: fn(Site) -> Site) -> Self {
        let site = Site::new("tiny")
            .conf("KillWait=1")
            .nodes("node1", "CPUs=4");
        let site = adjust(site.partition("main", "Default=YES"));
        let mock = site.start(release).await.unwrap();
        Self {
            slurm: mock.client("ada").await.unwrap(),
            folder: TempDir::new().unwrap(),
            mock,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    async fn submit(&self, spec: JobSpec) -> JobId {
        let spec = spec.working_directory(self.folder.path());
        self.slurm.submit(spec).await.unwrap()
    }

    async fn run(&self, spec: JobSpec) -> JobId {
        let job = self.submit(spec).await;
        soon(quick(&self.slurm).wait(job)).await.unwrap();
        job
    }

    async fn read(&self, job: JobId, options: LogOptions) -> Output {
        let mut output = Output::default();
        for item in soon(self.slurm.logs(job, options).collect::<Vec<_>>()).await {
            assert!(output.error.is_none(), "an error comes last");
            match item {
                Ok(chunk) => output.add(&chunk),
                Err(error) => output.error = Some(error),
            }
        }
        output
    }

    async fn refusal(&self, job: JobId, options: LogOptions) -> (ErrorKind, String) {
        let output = self.read(job, options).await;
        assert_eq!(output.text, "");
        let error = output.error.unwrap();
        (error.kind(), error.to_string())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = slurmrest();
        command
            .env("SLURMRESTD_URL", self.mock.url())
            .env(
                "SLURM_JWT",
                self.mock.token("ada", Duration::from_secs(600)),
            )
            .args(arguments.split(' '));
        command
    }
}

impl Output {
    fn add(&mut self, chunk: &LogChunk) {
        self.data.extend(chunk.data());
        self.text += &chunk.text();
        self.notes.extend(chunk.note.as_deref());
    }
}

fn all() -> LogOptions {
    LogOptions::default()
}

#[tokio::test]
async fn each_file_of_each_task_is_read_also_after_a_purge() {
    for release in ["22.05", "24.11", "26.05"] {
        let cluster = Cluster::start(release, Site::run_scripts).await;
        let both = JobSpec::command("echo out$SLURM_ARRAY_TASK_ID; echo err >&2");
        let plain = cluster.run(both.clone()).await;
        let array = both.option("array", "1-2").error("%A-%a.err");
        let array = cluster.run(array).await;
        let text = async |job, options| cluster.read(job, options).await.text;

        assert_eq!(text(array, all()).await, "out1\nerr\nout2\nerr\n");
        assert_eq!(
            text(array, all().only(LogStream::Stdout)).await,
            "out1\nout2\n"
        );
        let task = id(&format!("{array}_2"));
        assert_eq!(text(task, all().only(LogStream::Stderr)).await, "err\n");
        assert_eq!(
            text(plain, all().only(LogStream::Stderr)).await,
            "out\nerr\n"
        );
        cluster.mock.purge_job(plain).unwrap();
        assert_eq!(
            text(plain, all().follow(true)).await,
            "out\nerr\n",
            "{release}"
        );
    }
}

#[tokio::test]
async fn no_byte_is_lost_and_no_character_cut() {
    let cluster = Cluster::start("26.05", Site::run_scripts).await;
    let text = "€".repeat(100_000) + "\ntwo\n\nfour\n";
    let bytes = [text.as_bytes(), b"\0\xff\xe2\x82"].concat();
    fs::write(cluster.path("text"), &text).unwrap();
    fs::write(cluster.path("bytes"), &bytes).unwrap();

    let job = cluster.run(JobSpec::command("cat bytes")).await;
    assert!(cluster.read(job, all()).await.data == bytes);
    let job = cluster.run(JobSpec::command("cat text")).await;
    assert!(cluster.read(job, all()).await.text == text);
    for (lines, expected) in [(0, ""), (1, "four\n"), (3, "two\n\nfour\n"), (9, &text)] {
        assert!(cluster.read(job, all().tail(lines)).await.text == expected);
    }
}

#[tokio::test]
async fn following_begins_before_the_start_and_outlasts_a_requeue() {
    let cluster = Cluster::start("26.05", Site::run_scripts).await;
    // The second run writes more than the first, so the file's size does not show the restart.
    let script =
        "if [ -e ran ]; then echo the second run; else touch ran; echo first; sleep 600; fi";
    let job = cluster.submit(JobSpec::command(script).hold()).await;
    let waiting = cluster.read(job, all()).await;
    assert!(waiting.notes.contains("has not started") && waiting.error.is_none());

    let _faster_polls = quick(&cluster.slurm).watch(job);
    let mut chunks = cluster.slurm.logs(job, all().follow(true));
    assert!(soon(chunks.next()).await.unwrap().unwrap().note.is_some());
    cluster.slurm.release_job(job).await.unwrap();
    assert_eq!(
        soon(chunks.next()).await.unwrap().unwrap().text(),
        "first\n"
    );
    cluster.mock.requeue_job(job).unwrap();
    let mut rest = Output::default();
    while let Some(chunk) = soon(chunks.next()).await {
        rest.add(&chunk.unwrap());
    }
    assert_eq!(rest.text, "the second run\n");
    assert!(rest.notes.contains("was emptied"), "{rest:?}");
}

#[tokio::test]
async fn following_ends_if_the_job_is_stuck() {
    let cluster = Cluster::start("26.05", Site::run_scripts).await;
    let failed = cluster.run(JobSpec::command("false")).await;
    let spec = JobSpec::command("true").option("dependency", format!("afterok:{failed}"));
    let job = cluster.submit(spec).await;
    let (_, message) = cluster.refusal(job, all().follow(true)).await;
    assert!(message.contains("can never start"), "{message}");
}

#[tokio::test]
async fn only_what_the_job_can_have_written_is_read() {
    // Its jobs are of a user who owns nothing here, and write nothing.
    let cluster = Cluster::start("26.05", |site| {
        site.account("lab", "").user("ada", "Account=lab UID=54321")
    })
    .await;
    let job = cluster.submit(JobSpec::command("true").output("out")).await;
    cluster.mock.end_job(job, JobState::Cancelled).unwrap();
    assert!(
        cluster
            .read(job, all())
            .await
            .notes
            .contains("ended before it started")
    );
    let job = cluster.submit(JobSpec::command("true").output("out")).await;
    cluster.mock.start_job(job).unwrap();
    let (out, secret) = (cluster.path("out"), cluster.path("secret"));
    let trusting = || all().trust("ada");

    let (kind, message) = cluster.refusal(job, all()).await;
    assert_eq!(kind, ErrorKind::NotFound);
    assert!(message.contains(&format!("this host does not see {}", out.display())));

    fs::write(&secret, "the service's key").unwrap();
    symlink(&secret, &out).unwrap();
    for options in [all(), all().follow(true), all().trust("bob")] {
        let (kind, message) = cluster.refusal(job, options).await;
        assert_eq!(kind, ErrorKind::Permission);
        assert!(message.contains("does not belong to ada"), "{message}");
    }
    assert_eq!(
        cluster.read(job, trusting()).await.text,
        "the service's key"
    );

    let yesterday = SystemTime::now() - Duration::from_secs(24 * 60 * 60);
    File::open(&secret)
        .unwrap()
        .set_modified(yesterday)
        .unwrap();
    let (_, message) = cluster.refusal(job, trusting()).await;
    assert!(message.contains("is not the output of job"), "{message}");

    fs::remove_file(&secret).unwrap();
    run(Command::new("mkfifo").arg(&secret)).success();
    let (_, message) = cluster.refusal(job, trusting()).await;
    assert!(message.contains("is not a regular file"), "{message}");

    fs::remove_dir_all(cluster.folder.path()).unwrap();
    let (_, message) = cluster.refusal(job, all().follow(true)).await;
    assert!(message.contains("this host does not see"), "{message}");
}

#[tokio::test]
async fn the_uid_of_a_purged_job_comes_from_the_controllers_statistics() {
    // Those of 21.08 name no users, and this host does not know `ada`.
    for (release, expected) in [("21.08", Some(ErrorKind::Permission)), ("22.05", None)] {
        let cluster = Cluster::start(release, |site| {
            site.account("lab", "")
                .user("ada", "Account=lab")
                .run_scripts()
        })
        .await;
        let job = cluster.run(JobSpec::command("echo out")).await;
        cluster.mock.purge_job(job).unwrap();
        let error = cluster.read(job, all()).await.error;
        assert_eq!(error.map(|error| error.kind()), expected, "{release}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_keeps_the_streams_apart_and_minds_no_closed_pipe() {
    let cluster = Cluster::start("26.05", Site::run_scripts).await;
    let spec = JobSpec::command(r"printf 'a\033[2Jb'; echo err >&2").error("err");
    let job = cluster.run(spec).await;
    let printed = run(&mut cluster.command(&format!("logs {job}")));
    assert!(printed.stderr.ends_with("/err <==\nerr\n"), "{printed:?}");
    assert_eq!(printed.success(), "a\x1b[2Jb");
    let printed = run(&mut cluster.command(&format!("logs --stderr --json {job}")));
    assert_eq!(printed.json()["text"], "err\n");

    let job = cluster.run(JobSpec::command("seq 200000")).await;
    let mut command = cluster.command(&format!("logs {job}"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}
