//! Sets of clusters, and the file that describes them.

#[path = "../support/mod.rs"]
mod support;

use std::{fs, net::TcpListener, path::PathBuf, time::Duration};

use slurmrest::{Client, ErrorKind, auth::TokenSource, clusters::Clusters};
use support::{Finished, Replay, jwt};
use tempfile::TempDir;

#[test]
fn the_sample_file_opens() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clusters/sample.yaml");
    let clusters = Clusters::from_file(path).unwrap();
    let labels = Vec::from_iter(clusters.labels());
    assert_eq!(labels, ["east", "lab", "north", "south", "west"]);
    for label in ["east", "lab", "north", "south"] {
        clusters.get(label).unwrap();
    }
    assert_contains(clusters.get("west").unwrap_err(), "WEST_JWT");
}

#[test]
fn mistakes_are_named_and_tokens_are_not() {
    let token = jwt::token("root", 600);
    let cases = [
        (
            "clusters:\n  a:\n    url: u\n    tokenfile: t",
            "line 4: unknown key `tokenfile`; the keys here are url, token,",
        ),
        (
            "clusters:\n  a:\n    token: TOKEN",
            "the key `url` is missing",
        ),
        (
            "clusters:\n  a: {url: u}\n  a: {url: v}",
            "line 3: the key `a` is there twice",
        ),
        ("clusters:\n  a: TOKEN", "line 2: this has the wrong shape"),
        (
            "clusters:\n  a: {url: u, token:TOKEN}",
            "line 2: unknown key;",
        ),
        ("clusters:\n  a: {url: u, token: \"TOKEN}", "not valid YAML"),
        (
            "clusters:\n  a:\n    url: u\n    token_file: TOKEN",
            "line 4: this looks like a token",
        ),
        (
            "clusters:\n  a:\n    url: u\n    token_command: TOKEN",
            "token_command as a list",
        ),
        (
            "clusters:\n  a:\n    url: u\n    enforce: TOKEN",
            "line 4: write none, or some of",
        ),
        ("clusters: {}", "it has no clusters"),
        ("", "write clusters:"),
        (&"#".repeat(300_000), "over the limit of 256 KiB"),
    ];
    for (text, expected) in cases {
        let file = File::new(&text.replace("TOKEN", &token));
        let error = Clusters::from_file(&file.path).unwrap_err();
        assert_contains(&error, expected);
        assert!(!format!("{error:?}").contains(&token[..20]), "{error:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_cluster_gets_its_own_token_and_never_the_environments() {
    let (old, new) = (replay("22.05").await, replay("26.05").await);
    let bare = replay("26.05").await;
    let (old_token, new_token) = (jwt::token("chemist", 601), jwt::token("chemist", 902));
    let file = File::new(&format!(
        "\u{feff}clusters:\r\n  old: {{url: '{}', token_file: old.jwt}}\r\n  \
         new: {{url: '{}', token: {new_token}}}\r\n  bare: {{url: '{}'}}\r\n",
        old.url(),
        new.url(),
        bare.url()
    ));
    fs::write(file.folder.path().join("old.jwt"), &old_token).unwrap();
    let answer = file.run("queues --json").json();

    for (replay, token) in [(&old, &old_token), (&new, &new_token)] {
        for request in replay.server.received_requests().await.unwrap() {
            assert_eq!(&request.headers["x-slurm-user-token"], token);
        }
    }
    assert!(bare.requests().await.is_empty());
    assert_eq!(answer["failures"][0]["cluster"], "bare");
    assert_contains(&answer["failures"][0]["error"], "add one of token_file");

    // Both call themselves alpha. Only the newer lets a parent account's partition cover its children.
    let has = |label: &str, partition: &str| {
        let mut options = answer["options"].as_array().unwrap().iter();
        options.any(|option| {
            option["label"] == label
                && option["cluster"] == "alpha"
                && option["partition"] == partition
        })
    };
    assert!(has("old", "batch") && has("new", "batch"));
    assert!(!has("old", "research") && has("new", "research"));
}

#[tokio::test(flavor = "multi_thread")]
async fn other_commands_use_one_cluster_of_the_file() {
    let (old, new) = (replay("22.05").await, replay("26.05").await);
    let token = jwt::token("root", 600);
    let entry = |replay: &Replay| format!("{{url: '{}', token: {token}}}", replay.url());
    let file = File::new(&format!(
        "clusters: {{old: {}, new: {}}}",
        entry(&old),
        entry(&new)
    ));
    let info = file.run("info --json --cluster old").json();
    assert_eq!(info["slurm"], "v0.0.38");
    let unchosen = file.run("partitions").failure();
    assert_contains(unchosen, "choose one of new, old with --cluster");
    let unknown = file.run("queues --cluster alpha").failure();
    assert_contains(unknown, "the labels are new, old");
}

#[test]
fn a_cluster_whose_login_is_unclear_fails_by_itself() {
    for (settings, expected) in [
        ("token: x\n    user:", "its `user` is empty"),
        ("token: x\n    user: ~", "its `user` is empty"),
        ("token: x\n    user: # later", "its `user` is empty"),
        (
            "token: x\n    auth: local",
            "both a token and `auth: local`",
        ),
        ("token: x\n    auth: basic", "token, bearer or local"),
        ("token: x\n    ids: host", "add `key_file`"),
        (
            "token: x\n    headers_env: {X-Key: NOT_SET}",
            "NOT_SET, which is not set",
        ),
        ("token_file:", "no token"),
    ] {
        let file = File::new(&format!(
            "clusters:\n  good: {{url: 'unix:a.sock', auth: Local, headers: {{X-Key: k}}}}\n  \
             unclear:\n    url: unix:b.sock\n    {settings}\n"
        ));
        let clusters = Clusters::from_file(&file.path).unwrap();
        clusters.get("good").unwrap();
        assert_contains(clusters.get("unclear").unwrap_err(), expected);
    }
}

#[test]
fn the_command_fails_if_no_cluster_answers() {
    let file = File::new("clusters: {gone: {url: 'unix:gone.sock', token_file: gone.jwt}}");
    let said = file.run("queues").failure();
    assert_contains(&said, "gone: ");
    assert_contains(&said, "no cluster answered");
}

#[tokio::test(start_paused = true)]
async fn a_silent_cluster_fails_by_itself() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let token = TokenSource::fixed(jwt::token("chemist", 600));
    let url = format!("http://{}", silent.local_addr().unwrap());
    let client = Client::builder(url).token(token).build().unwrap();
    let clusters = Clusters::new()
        .with("silent", client.clone())
        .with("quick", client.as_user("quick"))
        .deadline(Duration::from_millis(100));
    // Spawning shows that the futures are Send.
    let asking = tokio::spawn(async move {
        let question = |cluster: slurmrest::clusters::Member| async move {
            match cluster.client().user_name().await?.as_str() {
                "quick" => Ok(0),
                name => Ok(cluster.access().user(name).await?.options().len()),
            }
        };
        clusters.ask(question).await
    });
    let said = asking.await.unwrap();
    assert_eq!(said.answers, [("quick".to_owned(), 0)]);
    assert_eq!(
        said.failures[0].to_string(),
        "silent: no answer within 100ms"
    );
    assert_eq!(said.failures[0].error.kind(), ErrorKind::Unavailable);
}

#[track_caller]
fn assert_contains(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{words:?} in {text}");
}

async fn replay(release: &str) -> Replay {
    Replay::whole(support::release(release)).await
}

struct File {
    folder: TempDir,
    path: PathBuf,
}

impl File {
    fn new(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("clusters.yaml");
        fs::write(&path, text).unwrap();
        Self { folder, path }
    }

    /// Runs the command on this file, with another token in the environment.
    fn run(&self, arguments: &str) -> Finished {
        let mut command = support::slurmrest();
        command.env("SLURM_JWT", jwt::token("root", 1200));
        command.arg("--config").arg(&self.path);
        support::run(command.args(arguments.split(' ')))
    }
}
