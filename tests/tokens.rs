//! Every token source, and how the client keeps a token fresh.

#![cfg(unix)]

mod support;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io};

use futures_util::future::{join_all, try_join_all};
use slurmrest::auth::{TokenCommand, TokenSource};
use slurmrest::{Client, ErrorKind};
use support::{Replay, jwt};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};
use wiremock::matchers::{header, path_regex};
use wiremock::{Mock, ResponseTemplate};

#[tokio::test]
async fn an_expired_fixed_token_says_when_and_is_not_sent() {
    let site = Site::start().await;
    let token = jwt::sign(
        jwt::KEY,
        &serde_json::json!({"exp": 1_700_000_000, "sun": "chemist"}),
    );
    let error = site
        .client(TokenSource::fixed(token))
        .partitions()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Authentication);
    assert!(
        error
            .to_string()
            .contains("expired at 2023-11-14T22:13:20Z"),
        "{error}"
    );
    assert!(site.replay.requests().await.is_empty());
}

#[tokio::test]
async fn a_token_file_may_be_written_as_people_write_it() {
    let (site, token) = (Site::start().await, jwt::token("chemist", 600));
    let utf16: Vec<_> = format!("\u{feff}{token}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let spellings = [
        "TOKEN",
        "\n  TOKEN \n\n",
        "\u{feff}TOKEN\r\n",
        "SLURM_JWT=TOKEN\n",
        "export SLURM_JWT=TOKEN\r\n",
        "export SLURM_JWT=\"TOKEN\"\n",
        "SLURM_JWT='TOKEN'; export SLURM_JWT\n",
        "# SLURM_JWT=stale\nSLURM_USER_NAME=chemist\nSLURM_JWT=TOKEN # hourly\n",
    ];
    let contents = spellings.map(|spelling| spelling.replace("TOKEN", &token).into_bytes());
    for content in contents.iter().chain([&utf16]) {
        let slurm = site.client(TokenSource::file(site.write("token", content)));
        assert_eq!(
            site.token_sent_by(&slurm).await,
            token,
            "{}",
            content.escape_ascii()
        );
    }
}

#[tokio::test]
async fn a_file_without_exactly_one_token_is_named_and_not_quoted() {
    let (site, token) = (Site::start().await, jwt::token("chemist", 600));
    let two = format!("{token}\n{}\n", jwt::token("student", 600));
    for content in [
        "",
        "SLURM_JWT=\n",
        &two,
        &format!("token: {token}"),
        &"a".repeat(1 << 20),
    ] {
        let file = site.write("token", content);
        let error = site
            .client(TokenSource::file(&file))
            .partitions()
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Authentication);
        assert!(
            error.to_string().contains(file.to_str().unwrap()),
            "{error}"
        );
        assert!(!format!("{error:?}").contains(&token));
    }
    assert!(site.replay.requests().await.is_empty());
}

#[tokio::test]
async fn a_rotated_file_is_read_when_slurm_refuses_the_old_token() {
    let site = Site::start().await;
    let tokens = [600, 601, 602].map(|lifespan| jwt::token("chemist", lifespan));
    let slurm = site.client(TokenSource::file(site.path("token")));
    for token in &tokens {
        site.write("token", token);
        assert_eq!(&site.token_sent_by(&slurm).await, token);
        site.refuse(token, Duration::ZERO).await;
    }
}

#[tokio::test]
async fn a_signing_key_is_used_byte_for_byte_and_signs_for_each_user() {
    let (site, key) = (Site::start().await, b"\xef\xbb\xbf\xff\0 binary key \r\n");
    let slurm = site.client(TokenSource::signing_key(site.write("key", key)));
    for user in ["chemist", "o\"neil"] {
        let token = site.token_sent_by(&slurm.as_user(user)).await;
        let claims = jwt::claims(&token);
        assert_eq!(claims["sun"], user);
        assert!(claims["exp"].as_i64().unwrap() > jwt::now());
        assert_eq!(token, jwt::sign(key, &claims));
    }
}

#[tokio::test]
async fn a_command_gets_its_arguments_untouched_by_a_shell() {
    let (site, token) = (Site::start().await, jwt::token("portal", 600));
    let script = format!("printf '%s\\n' \"$@\" >arguments; echo Welcome; echo SLURM_JWT={token}");
    let command = site
        .command(&script, &["two words; $HOME"])
        .username("portal");
    let slurm = site.client(TokenSource::command(
        command.lifespan(Duration::from_secs(90)),
    ));
    assert_eq!(site.token_sent_by(&slurm).await, token);
    assert_eq!(
        site.read("arguments"),
        "two words; $HOME\nusername=portal\nlifespan=90\n"
    );
}

/// 21.08 refuses `username=` to an ordinary user even if it is their own name.
#[tokio::test]
async fn a_refused_user_name_is_left_out_but_never_gives_another_users_token() {
    let (site, token) = (Site::start().await, jwt::token("chemist", 600));
    let script = format!("[ $# = 0 ] && echo {token} || {{ echo Invalid user id >&2; exit 1; }}");
    let named = |name| {
        site.client(TokenSource::command(
            site.command(&script, &[]).username(name),
        ))
    };
    assert_eq!(site.token_sent_by(&named("chemist")).await, token);
    let error = named("student").partitions().await.unwrap_err();
    assert!(
        error
            .to_string()
            .contains("may not make a token for student"),
        "{error}"
    );
}

#[tokio::test]
async fn a_failing_command_is_quoted_without_its_token_and_not_run_for_each_call() {
    let (site, token) = (Site::start().await, jwt::token("chemist", 600));
    let script = format!("echo >>runs; echo 'error: Access/permission denied {token}' >&2; exit 1");
    let slurm = site.client(TokenSource::command(site.command(&script, &[])));
    for _ in 0..50 {
        let error = slurm.partitions().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Authentication);
        assert!(error.to_string().contains("permission denied"), "{error}");
        assert!(!format!("{error:?}").contains(&token));
    }
    assert!(site.read("runs").len() <= 3);
}

#[tokio::test]
async fn a_hung_command_is_killed_with_its_children() {
    let site = Site::start().await;
    let command = site.command("sleep 60 & echo $! >pid; wait", &[]);
    let slurm = site.client(TokenSource::command(
        command.timeout(Duration::from_secs(2)),
    ));
    assert_eq!(
        slurm.partitions().await.unwrap_err().kind(),
        ErrorKind::Authentication
    );

    let pid = site.read("pid");
    eventually(async || {
        let state =
            support::run(std::process::Command::new("ps").args(["-ostat=", "-p", pid.trim()]));
        state.stdout.trim().is_empty() || state.stdout.starts_with('Z')
    })
    .await;
}

/// A master connection of ssh, or a credential agent, outlives the command and inherits its pipes.
#[tokio::test]
async fn a_command_is_done_when_it_exits_whatever_it_leaves_running() {
    let (site, token) = (Site::start().await, jwt::token("chemist", 600));
    let script = format!("(while [ -e script ]; do sleep 1; done) & echo SLURM_JWT={token}");
    let slurm = site.client(TokenSource::command(site.command(&script, &[])));
    assert_eq!(site.token_sent_by(&slurm).await, token);
}

#[tokio::test]
async fn many_callers_cause_one_fetch_even_if_the_first_gives_up() {
    let site = Site::start().await;
    let (source, fetches) = counted(|_| Ok(jwt::token("chemist", 600)));
    let slurm = site.client(source);
    timeout(Duration::from_millis(1), slurm.token_info())
        .await
        .unwrap_err();
    try_join_all((0..200).map(|_| slurm.token_info()))
        .await
        .unwrap();
    slurm.as_user("student").partitions().await.unwrap();
    assert_eq!(fetches.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires_and_kept_while_that_fails() {
    let (site, first) = (Site::start().await, jwt::token("first", 9));
    let (source, fetches) = counted(move |fetch| match fetch {
        0 => Ok(first.clone()),
        1 => Err(io::Error::other("the vault is sealed")),
        _ => Ok(jwt::token("second", 600)),
    });
    let slurm = site.client(source);
    eventually(async || slurm.token_info().await.unwrap().user.unwrap() == "second").await;
    assert_eq!(fetches.load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn a_source_of_expired_tokens_is_an_error_and_no_busy_loop() {
    let (source, fetches) = counted(|_| Ok(jwt::token("chemist", -5)));
    let site = Site::start().await;
    let slurm = site.client(source);
    for _ in 0..50 {
        assert!(
            slurm
                .partitions()
                .await
                .unwrap_err()
                .to_string()
                .contains("expired")
        );
    }
    assert!(fetches.load(Ordering::SeqCst) <= 3);
}

#[tokio::test]
async fn a_refused_token_is_renewed_once_for_all_callers() {
    let (site, revoked) = (Site::start().await, jwt::token("chemist", 600));
    site.refuse(&revoked, Duration::ZERO).await;
    let (source, fetches) = counted(move |fetch| {
        Ok(if fetch == 0 {
            revoked.clone()
        } else {
            jwt::token("chemist", 900)
        })
    });
    let slurm = site.client(source);
    try_join_all((0..30).map(|_| slurm.partitions()))
        .await
        .unwrap();
    assert_eq!(fetches.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn a_token_that_expires_in_a_slow_server_is_replaced() {
    let site = Site::start().await;
    let (revoked, short) = (jwt::token("chemist", 600), jwt::token("chemist", 4));
    site.refuse(&short, Duration::from_secs(4)).await;
    let tokens = [revoked, short, jwt::token("chemist", 900)];
    let slurm = site.client(counted(move |fetch| Ok(tokens[fetch].clone())).0);
    // One refusal has only just been dealt with, which must not keep an expired token in use.
    site.replay
        .answer("GET", "/slurmdb/v0.0.42/qos", ResponseTemplate::new(511));
    slurm.qos().await.unwrap_err();
    slurm.partitions().await.unwrap();
}

#[tokio::test]
async fn an_outage_that_looks_like_a_refusal_causes_no_storm_of_fetches() {
    let site = Site::start().await;
    let outage = support::pair("24.11", 42).exchange("slurmdbd-down-associations");
    site.replay
        .answer("GET", "/slurmdb/v0.0.42/qos", outage.response());
    let (source, fetches) = counted(|fetch| Ok(jwt::token("chemist", 600 + fetch as i64)));
    let slurm = site.client(source);
    for _ in 0..5 {
        for outcome in join_all((0..10).map(|_| slurm.qos())).await {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Unavailable);
        }
    }
    assert_eq!(fetches.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn a_token_shows_in_no_debug_output_or_error_even_if_a_proxy_echoes_it() {
    let site = Site::start().await;
    for token in [jwt::token("chemist", 600), "opaque-secret".into()] {
        let slurm = site.client(TokenSource::fixed(&*token));
        let as_text = format!("bad header {token}");
        let as_json = serde_json::json!({"errors": [{"description": as_text}]}).to_string();
        for echo in [as_text, as_json] {
            let reply = ResponseTemplate::new(400).set_body_string(echo);
            site.replay
                .answer("GET", "/slurm/v0.0.42/partitions", reply);
            let error = slurm.partitions().await.unwrap_err();
            let shown = format!("{slurm:?} {error} {error:?} {:?}", slurm.token_info().await);
            assert!(!shown.contains(&token), "{error}");
        }
    }
}

/// A replayed 24.11, and a folder for files and scripts.
struct Site {
    replay: Replay,
    folder: TempDir,
}

impl Site {
    async fn start() -> Self {
        let replay = Replay::start(support::pair("24.11", 42)).await;
        Self {
            replay,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    fn client(&self, source: TokenSource) -> Client {
        Client::builder(self.replay.url())
            .token(source)
            .retries(0)
            .build()
            .unwrap()
    }

    /// Makes a call that must succeed, and tells which token it did so with.
    async fn token_sent_by(&self, slurm: &Client) -> String {
        slurm.partitions().await.unwrap();
        let last = self
            .replay
            .server
            .received_requests()
            .await
            .unwrap()
            .pop()
            .unwrap();
        last.headers["x-slurm-user-token"]
            .to_str()
            .unwrap()
            .to_owned()
    }

    async fn refuse(&self, token: &str, delay: Duration) {
        let refusal = support::pair("24.11", 42).exchange("token-wrong-key-partitions");
        Mock::given(header("x-slurm-user-token", token))
            .and(path_regex("^/slurm/"))
            .respond_with(refusal.response().set_delay(delay))
            .mount(&self.replay.server)
            .await;
    }

    /// A shell script that runs in the folder.
    fn command(&self, script: &str, arguments: &[&str]) -> TokenCommand {
        let file = self.write("script", format!("cd \"${{0%/*}}\"; {script}"));
        TokenCommand::new("sh", [&[file.to_str().unwrap()], arguments].concat())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

/// A source that takes a moment, and is told how many fetches came before.
fn counted(
    fetch: impl Fn(usize) -> io::Result<String> + Send + Sync + 'static,
) -> (TokenSource, Arc<AtomicUsize>) {
    let fetches = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&fetches);
    let source = TokenSource::custom(move || {
        let outcome = fetch(counter.fetch_add(1, Ordering::SeqCst));
        async {
            sleep(Duration::from_millis(50)).await;
            outcome
        }
    });
    (source, fetches)
}

async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !condition().await {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(Duration::from_secs(30), poll)
        .await
        .expect("the condition should come to hold");
}
