//! What a submission sends, and what is refused before anything is.

mod command;
mod spec;

use std::time::Duration;

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};
use slurmrest::{
    Client,
    ErrorKind::{self, InvalidInput, Unsupported},
    auth::TokenSource,
    model::{JobSpec, Memory, SbatchOption},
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

    /// Asserts that a job is refused in this way, with these words in the message.
    async fn assert_refused(&self, spec: JobSpec, kind: ErrorKind, words: &str) {
        let error = self.1.submit(spec).await.expect_err(words);
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(words), "{words:?} in {error}");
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
    let server = Server::start("24.11", 42).await;
    let lines = [
        (
            "--swatches=1",
            "line 2 of the job script: --swatches is not",
        ),
        ("-Z", "-Z is not"),
        ("-M other", "does not include alpha"),
        ("--test-only", "without submitting"),
        ("--mem-per=1G", "--mem-per could be"),
        ("--mem=lots", "--mem: \"lots\""),
        ("--mem=1G --mem-per-cpu=1G", "excludes --mem-per-cpu"),
        ("-n 0", "--ntasks"),
        ("-c 65535", "--cpus-per-task"),
        ("--hint=fast", "--hint"),
        ("--signal=0@5", "--signal"),
        ("--time", "--time needs a value"),
        ("-J 'open", "is not closed"),
        ("-J two words", "put quotes"),
        ("–time=5", "typographic dash"),
        ("-n1 : -n2", "hetjob"),
        (&"\n#SBATCH hetjob".repeat(128), "at most 128"),
        ("\n#PBS -X 1", "line 3 of the job script"),
        ("-n3 -G4 --gpus-per-task=1", "--ntasks"),
        ("-w 'n[1-99999999]'", "65536"),
        ("--export-file=/proc/self/environ", "inherit()"),
        ("--bbf=/etc/hostname", "inherit()"),
        ("-x /etc/hostname", "inherit()"),
        ("-D relative", "--chdir"),
    ];
    for (line, words) in lines {
        server
            .assert_refused(with_line(line), InvalidInput, words)
            .await;
    }
    let oversized = "x".repeat(JobSpec::LARGEST_SCRIPT);
    for (spec, words) in [
        (with_line("").env("A=B", "c"), "variable \"A\""),
        (with_line("").time_limit(Duration::ZERO), "limit is zero"),
        (with_line("").memory(Memory::from_mib(0)), "memory is zero"),
        (JobSpec::script("hostname"), "#!/bin/sh"),
        (JobSpec::script("#!/bin/sh\n\0"), "NUL"),
        (JobSpec::command(oversized), "4 MiB"),
    ] {
        server.assert_refused(spec, InvalidInput, words).await;
    }
    assert_eq!(writes(&server.0).await, []);
}

/// The spellings are those that `scontrol show job` prints after 23.02's `sbatch`.
#[tokio::test]
async fn version_39_gets_its_releases_spelling_or_a_refusal() {
    let server = Server::start("23.02", 39).await;
    let spec = with_line("--gres=gpu:1 -n1 -c2 --gpus-per-task=a100:1 -b 2099-01-01T00:00:00Z");
    let job = &server.sent(spec).await["job"];
    let fields = ["tres_per_node", "tres_per_task", "begin_time"].map(|key| &job[key]);
    assert_eq!(
        json!(fields),
        json!(["gres:gpu:1", "gres:gpu:a100:1", 4_070_908_800_u32])
    );
    for (option, expected) in [
        ("--nice", "v0.0.40 and later (from Slurm 23.11)"),
        (
            "-m block",
            "--distribution needs API v0.0.41 and later (from Slurm 24.05)",
        ),
        ("--hint=memory_bound", "which --hint=memory_bound implies"),
    ] {
        let spec = with_line(option);
        server.assert_refused(spec, Unsupported, expected).await;
    }
}

/// The counts are those in `TresBind` of `scontrol show job`, after 26.05's `sbatch`.
#[tokio::test]
async fn a_resources_unit_counts_as_in_sbatch() {
    let server = Server::start("26.05", 45).await;
    for (amount, count) in [
        ("2k", 2048),
        ("2kb", 2000),
        ("2MiB", 2_097_152),
        ("1GB", 1_000_000_000),
    ] {
        let spec = with_line(&format!("-n2 --tres-per-task=gres/bw={amount}"));
        let binding = &server.sent(spec).await["job"]["tres_bind"];
        assert_eq!(*binding, format!("gres/bw:per_task:{count}"));
    }
}

/// `sbatch` adds them up until 24.11, as the live suite shows.
#[tokio::test]
async fn repeated_mail_types_follow_the_release() {
    let lines = "--mail-type=BEGIN\n#SBATCH --mail-type=END\n#SBATCH --mail-type=FAIL";
    for (release, expected) in [
        ("24.11", json!(["BEGIN", "END", "FAIL"])),
        ("26.05", json!(["FAIL"])),
    ] {
        let server = Server::start(release, 42).await;
        let sent = server.sent(with_line(lines)).await;
        assert_eq!(sent["job"]["mail_type"], expected);
    }
}

#[tokio::test]
async fn a_spec_can_have_components_and_fields_of_its_own() {
    let server = Server::start("24.11", 42).await;
    let spec = JobSpec::command("true")
        .account("physics")
        .tasks(4)
        .next_component();
    let sent = server
        .sent(spec.gpus(1).field("admin_comment", "portal"))
        .await;
    let keys = ["account", "tasks", "tres_per_job", "admin_comment"];
    assert_eq!(
        json!([0, 1].map(|index| keys.map(|key| &sent["jobs"][index][key]))),
        json!([
            ["physics", 4, null, null],
            ["physics", null, "gres/gpu:1", "portal"]
        ])
    );
}

#[tokio::test]
async fn one_components_distribution_never_reaches_another() {
    let server = Server::start("24.11", 42).await;
    let spec = with_line("-m cyclic\n#SBATCH hetjob\n#SBATCH -n2");
    server
        .assert_refused(spec, Unsupported, "each component")
        .await;
}

#[tokio::test]
async fn the_sites_gres_defaults_are_read_once_and_applied() {
    let server = Server::start("26.05", 45).await;
    let parameters = [
        "CR_CORE_MEMORY",
        "ENFORCE_BINDING_GRES",
        "ONE_TASK_PER_SHARING_GRES",
    ];
    let conf = json!({"slurm_conf": {"SelectTypeParameters": parameters}});
    let reply = ResponseTemplate::new(200).set_body_json(conf);
    server.0.answer("GET", "/slurm/v0.0.45/conf", reply);
    for (line, flags) in [
        ("--gpus=1", json!(["GRES_BINDING_ENFORCED"])),
        (
            "--gres=gpu --gres-flags=disable-binding",
            json!(["GRES_BINDING_DISABLED"]),
        ),
    ] {
        assert_eq!(server.sent(with_line(line)).await["job"]["flags"], flags);
    }
    let job = server.1.submit_with_messages(with_line("-G1")).await;
    assert!(job.unwrap().warnings[0].contains("one-task-per-sharing"));
    let mut requests = server.0.requests().await;
    requests.retain(|request| request.ends_with("/conf"));
    assert_eq!(requests.len(), 1);
}

/// Each daemon refuses the other spelling.
#[tokio::test]
async fn disable_binding_is_spelt_as_each_version_reads_it() {
    for (release, api, flag) in [
        ("23.11", 40, "GRED_BINDING_DISABLED"),
        ("24.05", 39, "GRED_BINDING_DISABLED"),
        ("24.05", 40, "GRES_BINDING_DISABLED"),
    ] {
        let server = Server::start(release, api).await;
        let sent = server.sent(with_line("--gres-flags=disable-binding")).await;
        assert_eq!(sent["job"]["flags"], json!([flag]), "{release} v{api}");
    }
}

#[tokio::test]
async fn what_slurm_tells_the_user_is_returned() {
    let Server(replay, slurm) = Server::start("24.11", 42).await;
    let mut reply = pair("24.11", 42).exchange("submit").json();
    let ignored = "Ignoring unknown field \"nope\"";
    reply["job_submit_user_msg"] = json!("your time limit was lowered\nsee the wiki");
    reply["warnings"] = json!([{"description": ignored}, {"description": "Job is in held state"}]);
    let reply = ResponseTemplate::new(200).set_body_json(reply);
    replay.answer("POST", "/slurm/v0.0.42/job/submit", reply);
    let job = slurm
        .submit_with_messages(with_line("-N3 -n2"))
        .await
        .unwrap();
    assert_eq!(
        job.messages,
        ["your time limit was lowered", "see the wiki"]
    );
    assert_eq!(job.warnings.len(), 2);
    assert!(job.warnings[0].contains("3 nodes") && job.warnings[1] == ignored);
}

/// The reply is what 24.11 gives when job_submit.lua returns `slurm.ERROR`.
#[tokio::test]
async fn a_plugins_refusal_leaves_no_doubt() {
    let Server(replay, slurm) = Server::start("24.11", 42).await;
    let error = json!({"description": "Batch job submission failed", "error_number": -1});
    let reply = ResponseTemplate::new(500).set_body_json(json!({"errors": [error]}));
    replay.answer("POST", "/slurm/v0.0.42/job/submit", reply);
    let error = slurm.submit(JobSpec::command("true")).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Rejected, false)
    );
    assert!(error.to_string().contains("job_submit plugin"), "{error}");
}

#[tokio::test]
async fn only_a_comment_may_hold_bytes_that_are_not_utf8() {
    let read = |line: &[u8]| JobSpec::from_reader(&[b"#!/bin/sh\n", line].concat()[..]);
    for line in [
        &b"# Gr\xf6\xdfe"[..],
        b"#SBATCH -t 5 # \xf6",
        b"true # \xf6",
    ] {
        assert!(read(line).is_ok());
    }
    for line in [&b"echo \xf6"[..], b"#SBATCH -J \xf6", b"echo ' # \xf6'"] {
        assert!(read(line).unwrap_err().to_string().contains("line 2"));
    }
}

/// From v0.0.39 slurmrestd ignores a key that it does not know, so each must be in its schema.
#[tokio::test]
async fn every_key_is_one_that_the_version_reads() {
    let line = "-p a -A a -q a --reservation=a --wckey=a --comment=a -t1 --time-min=1 -b now --deadline=now+9 \
                -a1 -d singleton --kill-on-invalid-dep=no -H --requeue -N1,2 -n1 --ntasks-per-node=1 \
                --ntasks-per-socket=1 --ntasks-per-core=1 -c1 --threads-per-core=1 --mem-per-gpu=1 --tmp=1 \
                --gres=a -G1 --gpus-per-task=1 -La -Ca --prefer=a -wa -xb --exclusive -oa -ea --open-mode=a \
                --signal=B:INT --mail-type=END --mail-user=a --extra=a --mcs-label=a --uid=a -k -O \
                --cluster-constraint=a --sockets-per-node=1 -S1 --cpu-freq=high --mem-bind=map_mem:0 --bb=a \
                --gpu-bind=none --gpu-freq=high --network=a --batch=a --contiguous --switches=1@1 --reboot \
                --delay-boot=1 --wait-all-nodes=1 --container=a --container-id=a --context=a --acctg-freq=1 \
                --profile=task --gpus-per-socket=1";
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
    server.assert_refused(python, Unsupported, "argument").await;
}

/// On 21.08.8, a piece of a body that ends at 6 modulo 16 crashes slurmrestd.
#[tokio::test]
async fn head_and_body_have_odd_lengths_for_the_releases_that_write_past_a_body() {
    let Server(replay, slurm) = Server::start("21.08", 37).await;
    for (user, command) in [("ada", "true"), ("root", "true"), ("ada", "true ")] {
        let spec = JobSpec::command(command);
        slurm.as_user(user).submit(spec).await.unwrap();
        let requests = replay.server.received_requests().await.unwrap();
        let sent = requests.last().unwrap();
        let mut head = format!("POST {} HTTP/1.1\r\n\r\n", sent.url.path());
        for (name, value) in &sent.headers {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        assert_eq!((head.len() % 2, sent.body.len() % 2), (1, 1));
        let script = &sent.body_json::<Value>().unwrap()["script"];
        assert_eq!(*script, format!("#!/bin/sh\n{command}\n"));
    }
}

#[tokio::test]
async fn the_token_in_use_is_refused_in_a_variable_or_field() {
    let Server(replay, _) = Server::start("24.11", 42).await;
    let token = "an-opaque-token-without-claims";
    let builder = Client::builder(replay.url()).token(TokenSource::fixed(token));
    let slurm = builder.build().unwrap();
    let spec = JobSpec::command("true");
    for spec in [
        spec.clone().env("A", format!("x={token};")),
        spec.field("extra", token),
    ] {
        let error = slurm.submit(spec).await.unwrap_err();
        assert!(error.to_string().contains("holds a Slurm token"), "{error}");
    }
    assert_eq!(writes(&replay).await, []);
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
    let names = Vec::from_iter(SbatchOption::all().iter().map(|option| option.name));
    let lines = format!(
        r#"(--({})[= ]|-[A-Za-z]|[0-9]{{1,20}}|now\+|[-:,%@'"\\# é\[\]G]){{0,8}}"#,
        names.join("|")
    );
    let mut runner = TestRunner::deterministic();
    for _ in 0..300 {
        let line = lines.as_str().new_tree(&mut runner).unwrap().current();
        if let Err(error) = server.1.submit(with_line(&line)).await {
            assert!(matches!(error.kind(), InvalidInput | Unsupported), "{line}");
        }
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
