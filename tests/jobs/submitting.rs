//! What a submission sends, and what is refused before anything is.

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};
use slurmrest::{
    Client, ErrorKind,
    model::{JobSpec, SbatchOption},
};
use wiremock::ResponseTemplate;

use crate::{
    accepting,
    support::{Replay, pair, pairs},
    writes,
};

struct Server(Replay, Client);

impl Server {
    async fn start(release: &str, api: u8) -> Self {
        let replay = accepting(pair(release, api)).await;
        let slurm = replay.client().await;
        Self(replay, slurm)
    }

    async fn sent(&self, spec: JobSpec) -> Value {
        self.1.submit(spec).await.unwrap();
        let requests = self.0.server.received_requests().await.unwrap();
        requests.last().unwrap().body_json().unwrap()
    }
}

fn with_line(line: &str) -> JobSpec {
    JobSpec::script(format!("#!/bin/sh\n#SBATCH {line}\ntrue\n"))
}

#[tokio::test]
async fn an_id_is_a_job_even_beside_an_error() {
    for pair in pairs() {
        let replay = accepting(pair).await;
        let slurm = replay.client().await;
        let sender = slurm.clone();
        let submitting = async move { sender.submit(JobSpec::command("true").hold()).await };
        let id = tokio::spawn(submitting).await.unwrap().unwrap();
        assert_eq!(id.base(), pair.exchange("submit").json()["job_id"]);

        replay.substitute(pair.exchange("submit-refused"));
        let error = slurm.submit(JobSpec::command("true")).await.unwrap_err();
        assert_eq!(
            (error.slurm_number(), error.may_have_applied()),
            (Some(2045), false),
            "{pair:?}"
        );
    }
}

#[tokio::test]
async fn a_lost_reply_leads_to_no_second_job() {
    let replies = [
        ResponseTemplate::new(504),
        ResponseTemplate::new(200).set_body_string("{\"job_id\": 4"),
        ResponseTemplate::new(200).set_body_json(json!({"errors": []})),
    ];
    for reply in replies {
        let Server(replay, slurm) = Server::start("24.11", 42).await;
        replay.answer("POST", "/slurm/v0.0.42/job/submit", reply);
        let error = slurm.submit(JobSpec::command("true")).await.unwrap_err();
        assert!(
            error.may_have_applied() && error.to_string().contains("may exist"),
            "{error}"
        );
        assert_eq!(writes(&replay).await.len(), 1);
    }
}

#[tokio::test]
async fn the_spec_wins_over_the_header_and_later_lines_do_not_count() {
    let server = Server::start("24.11", 42).await;
    let script = "#!/bin/sh\n\n# note\n#SBATCH -p one --mem-per-cpu=1G -A first\n#SBATCH -A second\n\
                  ##SBATCH -q off\n  #SBATCH -q indented\ntrue\n#SBATCH -q late --nonsense\n";
    let job = &server
        .sent(JobSpec::script(script).partition("two").option("mem", "2G"))
        .await["job"];
    let fields = [
        "partition",
        "account",
        "memory_per_node",
        "memory_per_cpu",
        "qos",
    ]
    .map(|key| &job[key]);
    assert_eq!(json!(fields), json!(["two", "second", 2048, null, null]));
}

#[tokio::test]
async fn a_script_saved_on_windows_is_the_same_job() {
    let server = Server::start("24.11", 42).await;
    let clean = "#!/bin/sh\n#SBATCH -J name\ntrue\n";
    let expected = server.sent(JobSpec::script(clean)).await;
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("\n{clean}"),
    ] {
        assert_eq!(server.sent(JobSpec::script(saved)).await, expected);
    }
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused_by_name() {
    let Server(replay, slurm) = Server::start("24.11", 42).await;
    let cases = [
        (
            with_line("--switches=1"),
            "line 2 of the job script: --switches is not",
        ),
        (with_line("-M other"), "-M is not"),
        (with_line("--mem-per=1G"), "--mem-per could be"),
        (with_line("--mem=lots"), "--mem: \"lots\""),
        (
            with_line("--mem=1G --mem-per-cpu=1G"),
            "excludes --mem-per-cpu",
        ),
        (with_line("-n 0"), "--ntasks"),
        (with_line("-c 65535"), "--cpus-per-task"),
        (with_line("--hint=compute_bound"), "--hint"),
        (with_line("--signal=0@5"), "--signal"),
        (with_line("--time"), "--time needs a value"),
        (with_line("-J 'open"), "is not closed"),
        (with_line("-J two words"), "put quotes"),
        (with_line("–time=5"), "typographic dash"),
        (
            with_line("-n1\n#SBATCH hetjob"),
            "line 3 of the job script: hetjob",
        ),
        (with_line("\n#PBS -l walltime=1:00:00"), "#PBS"),
        (with_line("-D relative"), "--chdir"),
        (with_line("").option("wait", ""), "--wait is not"),
        (with_line("").env("A=B", "c"), "variable \"A\""),
        (JobSpec::script("hostname"), "#!/bin/sh"),
        (JobSpec::script("#!/bin/sh\n\0"), "NUL"),
        (
            JobSpec::command(&"x".repeat(JobSpec::LARGEST_SCRIPT)),
            "4 MiB",
        ),
    ];
    for (spec, expected) in cases {
        let error = slurm.submit(spec).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(writes(&replay).await, []);
}

/// No live release has v0.0.39, so these spellings follow 23.02's source.
#[tokio::test]
async fn version_39_gets_its_releases_spelling_or_a_refusal() {
    let server = Server::start("23.02", 39).await;
    let spec = with_line("--gres=gpu:1 -c2 --gpus-per-task=a100:1 --begin=2099-01-01T00:00:00Z");
    let job = &server.sent(spec).await["job"];
    let fields = ["tres_per_node", "tres_per_task", "tres_bind", "begin_time"].map(|key| &job[key]);
    assert_eq!(
        json!(fields),
        json!([
            "gres:gpu:1",
            "gres:gpu:a100:1",
            "gpu:per_task:1",
            4_070_908_800_u32
        ])
    );
    for option in ["--nice", "--begin=16:00", "--deadline=tomorrow"] {
        let error = server.1.submit(with_line(option)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(
            error
                .to_string()
                .contains(option.split('=').next().unwrap()),
            "{error}"
        );
    }
}

/// From v0.0.39 slurmrestd ignores a key that it does not know, so each must be in its schema.
#[tokio::test]
async fn every_key_is_one_that_the_version_reads() {
    let line = "-p a -A a -q a --reservation=a --wckey=a --comment=a -t1 --time-min=1 -b now --deadline=now \
                -a1 -d singleton --kill-on-invalid-dep=no -H --requeue -N1 -n1 --ntasks-per-node=1 \
                --ntasks-per-socket=1 --ntasks-per-core=1 -c1 --threads-per-core=1 --mem-per-gpu=1 --tmp=1 \
                --gres=a -G1 --gpus-per-task=1 -La -Ca --prefer=a -wa -xb --exclusive -oa -ea --open-mode=a \
                --signal=B:INT --mail-type=END --mail-user=a";
    for pair in
        pairs().filter(|pair| pair.api >= 39 && pair.api == *pair.release.apis.last().unwrap())
    {
        let server = Server::start(pair.release.name, pair.api).await;
        let job = &server.sent(with_line(line).args(["a"])).await["job"];
        let spec = pair.release.exchange("openapi").json();
        let known = &spec["components"]["schemas"][format!("{}_job_desc_msg", pair.version())]["properties"];
        for key in job.as_object().unwrap().keys() {
            assert!(known.get(key).is_some(), "{pair:?} has no {key}");
        }
    }
}

#[tokio::test]
async fn arguments_never_reach_the_versions_that_they_crash() {
    let server = Server::start("22.05", 38).await;
    let sent = server.sent(with_line("-n1").args(["it's", "$HOME"])).await;
    assert_eq!(sent["job"].get("argv"), None);
    assert_eq!(
        sent["script"],
        "#!/bin/sh\n#SBATCH -n1\nset -- 'it'\\''s' '$HOME'; true\n"
    );
    let python = JobSpec::script("#!/usr/bin/env python3\nprint(1)\n").args(["a"]);
    assert_eq!(
        server.1.submit(python).await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[tokio::test]
async fn secrets_are_in_no_debug_output_or_error() {
    let Server(replay, slurm) = Server::start("24.11", 42).await;
    replay.substitute(pair("24.11", 42).exchange("submit-refused"));
    for line in [
        "-n1",
        "--export=A=hunter2 hunter2",
        "--export='A=hunter2",
        "--exprt=A=hunter2",
    ] {
        let spec = JobSpec::script(format!("#!/bin/sh\n#SBATCH {line}\nlogin hunter2\n"))
            .env("KEY", "hunter2")
            .option("expo", "B=hunter2")
            .args(["hunter2"]);
        let error = slurm.submit(spec.clone()).await.unwrap_err();
        let shown = format!("{spec:?} {error} {error:?}");
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[tokio::test]
async fn any_line_is_submitted_or_refused_and_a_quoted_value_survives() {
    let server = Server::start("24.11", 42).await;
    let names: Vec<_> = SbatchOption::all()
        .iter()
        .map(|option| option.name)
        .collect();
    let lines = format!(
        r#"(--({})[= ]|-[A-Za-z]|[0-9]{{1,20}}|now\+|[-:,%@'"\\# é\[\]G]){{0,8}}"#,
        names.join("|")
    );
    let mut runner = TestRunner::deterministic();
    for _ in 0..300 {
        let line = lines.as_str().new_tree(&mut runner).unwrap().current();
        let kind = server
            .1
            .submit(with_line(&line))
            .await
            .err()
            .map(|error| error.kind());
        assert!(
            kind.is_none_or(|kind| kind == ErrorKind::InvalidInput),
            "{line}"
        );
    }
    for _ in 0..40 {
        let name = r#"[-a-z #'"\\=é]{1,12}"#.new_tree(&mut runner).unwrap().current();
        let quoted = name.replace('\\', r"\\").replace('"', r#"\""#);
        let sent = server
            .sent(with_line(&format!("-J \"{quoted}\" # -J other")))
            .await;
        assert_eq!(sent["job"]["name"], name);
    }
}
