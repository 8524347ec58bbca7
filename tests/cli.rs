//! The command's listings, settings and diagnoses, against recorded replies.

mod support;

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::compare::{ASSOCIATIONS, PARTITIONS, QOS, USERS};
use support::{Replay, jwt, pair, release, run};
use wiremock::matchers::any;
use wiremock::{Mock, ResponseTemplate};

#[tokio::test]
async fn json_equals_what_slurms_commands_printed() {
    let recorded = pair("22.05", 37);
    let replay = Replay::start(recorded).await;
    let listings = [
        ("partitions", PARTITIONS),
        ("associations", ASSOCIATIONS),
        ("qos", QOS),
        ("users", USERS),
    ];
    for (name, kind) in listings {
        let printed = run(slurmrest(&replay).args([name, "--json"])).json();
        let differences = kind.differences(37, &printed, &recorded.release.truth(name));
        assert!(differences.is_empty(), "{differences:#?}");
    }
}

#[tokio::test]
async fn tables_have_a_header_and_a_line_for_each_record() {
    let replay = Replay::whole(release("26.05")).await;
    let listings = [
        (
            "partitions",
            13,
            "open UP 1 8 UNLIMITED not teaching all all -",
        ),
        (
            "associations",
            15,
            "alpha chemistry chemist debug - 1 debug debug - - -",
        ),
        ("qos", 5, "debug 100 00:30:00 - - 2 preempt -"),
        ("accounts", 6, "science natural sciences university -"),
        ("users", 5, "chemist chemistry None -"),
    ];
    for (name, records, sample) in listings {
        let table = run(slurmrest(&replay).arg(name)).success();
        let lines: Vec<_> = table.lines().map(single_spaced).collect();
        assert_eq!(lines.len(), 1 + records, "{table}");
        assert!(lines.iter().any(|line| line == sample), "{table}");
    }
}

#[tokio::test]
async fn options_go_before_or_after_the_subcommand_and_beat_the_environment() {
    let replay = Replay::whole(release("24.11")).await;
    let url = replay.url();
    let before = ["--url", &url, "--json", "associations", "--user", "student"];
    let after = ["associations", "--user", "student", "--json", "--url", &url];
    for arguments in [before, after] {
        let mut command = slurmrest(&replay);
        let rows = run(command.env("SLURMRESTD_URL", "nonsense").args(arguments)).json();
        let rows = rows.as_array().unwrap().iter();
        let mut partitions = Vec::from_iter(rows.map(|row| &row["partition"]));
        partitions.sort_by_key(|name| name.as_str());
        assert_eq!(partitions, ["batch", "debug", "open"]);
    }
}

#[tokio::test]
async fn info_tells_the_server_and_the_token() {
    let replay = Replay::whole(release("23.02")).await;
    let claims = json!({"sun": "chemist", "exp": 4_102_444_800_u64});
    let token = jwt::sign(jwt::KEY, &claims);
    let ask = |option| {
        run(slurmrest(&replay)
            .env("SLURM_JWT", &token)
            .args(["info", option]))
    };
    let info = ask("--json").json();
    let fields = ["cluster", "slurm", "slurmdb", "user"].map(|key| &info[key]);
    assert_eq!(fields, ["alpha", "v0.0.39", "v0.0.39", "chemist"]);
    assert!(info["release"].as_str().unwrap().starts_with("23.02."));

    let shown = ask("-vv");
    assert!(!format!("{shown:?}").contains(&token));
    let table = shown.success();
    assert!(
        table.contains("SLURM_JWT") && table.contains("2100-01-01T00:00:00Z"),
        "{table}"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn the_first_token_variable_that_is_set_wins_and_scontrol_comes_last() {
    let replay = Replay::whole(release("24.11")).await;
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("token"), jwt::token("from-file", 600)).unwrap();
    fs::write(path("key"), jwt::KEY).unwrap();
    // Run in that folder, `scontrol token` is then a shell running the script `token`.
    fs::create_dir(path("bin")).unwrap();
    let script = format!("echo SLURM_JWT={}", jwt::token("from-scontrol", 600));
    fs::write(path("bin/token"), script).unwrap();
    std::os::unix::fs::symlink("/bin/sh", path("bin/scontrol")).unwrap();

    let mut command = slurmrest(&replay);
    command
        .env("SLURM_JWT_FILE", path("token"))
        .env("SLURM_JWT_KEY_FILE", path("key"));
    command
        .env("USER", "from-key")
        .env("PATH", path("bin"))
        .current_dir(path("bin"));
    command.args(["info", "--json"]);
    for (user, variable) in [
        ("physicist", "SLURM_JWT"),
        ("from-file", "SLURM_JWT_FILE"),
        ("from-key", "SLURM_JWT_KEY_FILE"),
        ("from-scontrol", "PATH"),
    ] {
        assert_eq!(run(&mut command).json()["user"], user);
        command.env(variable, "");
    }
}

#[tokio::test]
async fn a_setting_that_is_empty_or_names_another_cluster_stops_the_command() {
    for (name, variable, value, expected) in [
        ("24.11", "SLURM_USER_NAME", "", "unset SLURM_USER_NAME"),
        ("24.11", "SLURM_USER_NAME", " ", "unset SLURM_USER_NAME"),
        (
            "24.11",
            "SLURMRESTD_AUTH",
            "basic",
            "token, bearer or local",
        ),
        ("24.11", "SLURMRESTD_HEADERS", "X-Key", "Name: value"),
        ("24.11", "SLURM_CLUSTERS", "beta", "alpha, not beta"),
        ("22.05", "SLURM_CLUSTER", "beta", "no cluster beta"),
    ] {
        let replay = Replay::whole(release(name)).await;
        let message = run(slurmrest(&replay).env(variable, value).arg("partitions")).failure();
        assert!(message.contains(expected), "{variable}: {message}");
    }
}

#[tokio::test]
async fn a_missing_setting_is_named() {
    let replay = Replay::whole(release("24.11")).await;
    for variable in ["SLURMRESTD_URL", "SLURM_JWT"] {
        let said = run(slurmrest(&replay).env_remove(variable).arg("partitions")).failure();
        assert!(said.contains(variable), "{said}");
    }
}

#[tokio::test]
async fn info_tells_a_server_that_is_not_slurmrestd() {
    let replay = Replay::whole(release("24.11")).await;
    let replies = [
        ResponseTemplate::new(404),
        ResponseTemplate::new(200).set_body_string("<title>Welcome to nginx!</title>"),
        ResponseTemplate::new(200).set_body_json(json!({"status": "ok"})),
        ResponseTemplate::new(200).set_body_json(json!({"paths": {"/pets": {}}})),
    ];
    for reply in replies {
        let other = support::empty_server().await;
        Mock::given(any()).respond_with(reply).mount(&other).await;
        let said = run(slurmrest(&replay).args(["info", "--url", &other.uri()])).failure();
        assert!(said.contains("check the URL"), "{said}");
    }
}

#[tokio::test]
async fn info_tells_a_bad_token_from_a_stopped_daemon() {
    let recorded = pair("26.05", 45);
    let bad_token = [
        ("slurm/ping", "token-wrong-key-ping"),
        ("slurm/partitions", "token-wrong-key-partitions"),
        ("slurmdb/clusters", "token-wrong-key-db-associations"),
    ];
    let no_database = [
        ("slurm/partitions", "slurmdbd-down-partitions"),
        ("slurmdb/clusters", "slurmdbd-down-associations"),
    ];
    let no_controller = [("slurm/ping", "slurmctld-down-ping")];
    for (replies, diagnosis) in [
        (&bad_token[..], "refused the token from SLURM_JWT"),
        (&no_database, "slurmdbd is not answering"),
        (&no_controller, "slurmctld on head does not"),
    ] {
        let replay = Replay::start(recorded).await;
        for (route, case) in replies {
            let route = format!("/{}", route.replace('/', "/v0.0.45/"));
            replay.answer("GET", &route, recorded.exchange(case).response());
        }
        let finished = run(slurmrest(&replay).args(["info", "--json"]));
        assert_eq!(finished.stdout, "");
        let said = finished.failure();
        assert!(said.contains(diagnosis), "{said}");
    }
}

#[tokio::test]
async fn text_from_slurm_cannot_drive_the_terminal() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let description = "a\u{1b}[2J\u{9b}\u{202e}\nb";
    let reply = json!({"accounts": [{"name": "odd", "description": description}]});
    let reply = ResponseTemplate::new(200).set_body_json(reply);
    replay.answer("GET", "/slurmdb/v0.0.42/accounts", reply);

    let table = run(slurmrest(&replay).arg("accounts")).success();
    let json = run(slurmrest(&replay).args(["accounts", "--json"])).success();
    assert!(
        table.is_ascii() && json.is_ascii() && !table.contains('\u{1b}'),
        "{table:?} {json:?}"
    );
    assert_eq!(table.lines().count(), 2);
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap()[0]["description"],
        description
    );
}

#[tokio::test]
async fn a_closed_pipe_ends_the_command_quietly() {
    let replay = Replay::whole(release("24.11")).await;
    for arguments in [
        &["partitions"][..],
        &["partitions", "--json"],
        &["completions", "bash"],
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let finished = run(slurmrest(&replay)
            .args(arguments)
            .stdout(Stdio::from(closed)));
        assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""));
    }
}

#[tokio::test]
async fn a_proxy_in_the_environment_does_not_get_the_token() {
    let replay = Replay::whole(release("24.11")).await;
    let proxy = support::empty_server().await;
    let variables = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.uri()));
    run(slurmrest(&replay).envs(variables).arg("partitions")).success();
    assert!(proxy.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_token_in_the_wrong_variable_or_argument_is_not_printed() {
    let replay = Replay::whole(release("24.11")).await;
    let token = &*jwt::token("physicist", 600);
    let mut refusals = Vec::new();
    for variable in [
        "SLURM_JWT_FILE",
        "SLURM_JWT_KEY_FILE",
        "SLURM_USER_NAME",
        "SLURM_CLUSTER",
        "SLURMRESTD_URL",
        "SLURMRESTD_AUTH",
        "SLURMRESTD_CA_FILE",
    ] {
        let mut command = slurmrest(&replay);
        command.env_remove("SLURM_JWT").env(variable, token);
        refusals.push(run(command.args(["-vv", "partitions"])).failure());
    }
    for arguments in [
        &[token][..],
        &["job", token],
        &["queues", "--user", token],
        &["submit", token],
        &["submit", "--time", token, "--wrap", "true"],
        &["submit", "--request-timeout", token],
    ] {
        refusals.push(run(slurmrest(&replay).args(arguments)).failure());
    }
    let signature = token.rsplit('.').next().unwrap();
    for refusal in refusals {
        assert!(!refusal.contains(signature), "{refusal}");
    }
}

fn slurmrest(replay: &Replay) -> Command {
    let mut command = support::slurmrest();
    command
        .env("SLURMRESTD_URL", replay.url())
        .env("SLURM_JWT", jwt::token("physicist", 600));
    command
}

fn single_spaced(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
