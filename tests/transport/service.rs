//! What a service needs of the client: spans, metrics, its own headers, and several runtimes.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use slurmrest::{Client, Error, ErrorKind, auth::AuthScheme};
use tokio::runtime;
use wiremock::{Mock, ResponseTemplate, matchers::path};

use crate::{PARTITIONS, site, support};

const KEY: &str = "a-key-for-the-gateway";

#[tokio::test]
async fn a_request_is_observed_and_traced_once_with_all_its_attempts() {
    let log = tempfile::NamedTempFile::new().unwrap();
    // With only one subscriber, tracing turns an event off for good if another test reaches it first.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    let _guard =
        tracing::subscriber::set_default(subscriber.with_writer(log.reopen().unwrap()).finish());
    let (replay, records) = (site().await, Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&records);
    let builder = (replay.client_builder())
        .on_request(move |record| seen.lock().unwrap().push(record.clone()));
    let slurm = builder.connect().await.unwrap().as_user("chemist");
    records.lock().unwrap().clear();

    let outage = Mock::given(path(PARTITIONS)).respond_with(ResponseTemplate::new(503));
    outage.up_to_n_times(1).mount(&replay.server).await;
    let listing = support::pair("24.11", 42).exchange("partition");
    replay.answer("GET", PARTITIONS, listing.response());
    slurm.partitions().await.unwrap();

    let [record] = &records.lock().unwrap()[..] else {
        panic!("{records:?}");
    };
    let bytes = listing.body.len();
    assert_eq!(record.route, format!("GET {PARTITIONS}"));
    assert_eq!(record.user.as_deref(), Some("chemist"));
    assert_eq!(
        (record.attempts, record.status, record.error),
        (2, Some(200), None)
    );
    assert_eq!(record.bytes, bytes as u64);
    let span = format!(
        "route=\"GET {PARTITIONS}\" user=\"chemist\" attempts=2 status=200 bytes={bytes} duration_ms="
    );
    let logged = fs::read_to_string(log.path()).unwrap();
    assert!(logged.contains(&span), "{logged}");
}

#[tokio::test]
async fn a_gateways_headers_are_sent_and_never_shown() {
    let replay = site().await;
    let builder = replay.client_builder().auth(AuthScheme::Bearer);
    let builder = builder.header("X-Api-Key", KEY);
    let slurm = builder.clone().connect().await.unwrap();
    let echo = ResponseTemplate::new(403).set_body_string(format!("{KEY} has expired"));
    replay.answer("GET", PARTITIONS, echo);
    let error = slurm.partitions().await.unwrap_err();

    for request in replay.server.received_requests().await.unwrap() {
        assert_eq!(request.headers["x-api-key"], KEY);
        assert!(
            request.headers["authorization"]
                .as_bytes()
                .starts_with(b"Bearer eyJ")
        );
        assert!(!request.headers.contains_key("x-slurm-user-token"));
    }
    let shown = format!("{error} {:?}", (&builder, &slurm, &error));
    assert!(
        shown.contains("has expired") && !shown.contains(KEY),
        "{shown}"
    );
}

#[test]
fn a_setting_that_would_change_who_acts_or_where_is_refused() {
    let builder = || Client::builder("http://127.0.0.1:1");
    for builder in [
        builder().user(""),
        builder().user(" "),
        builder().cluster(""),
        builder().auth(AuthScheme::Local),
        builder().header("X-SLURM-USER-NAME", "root"),
        builder().header("X-Api-Key", ""),
        builder().header("X-Api-Key", "a\r\nX-SLURM-USER-NAME: root"),
        builder()
            .auth(AuthScheme::Bearer)
            .header("Authorization", KEY),
    ] {
        let error = builder.clone().build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{builder:?}");
    }
}

#[tokio::test]
async fn adjusting_the_http_client_cannot_send_the_token_elsewhere() {
    let (replay, elsewhere) = (site().await, support::empty_server().await);
    let proxy = reqwest::Proxy::all(elsewhere.uri()).unwrap();
    let builder = replay.client_builder().configure_http(move |http| {
        let http = http.user_agent("portal").proxy(proxy.clone());
        http.redirect(reqwest::redirect::Policy::limited(5))
    });
    let slurm = builder.connect().await.unwrap();
    let redirect = ResponseTemplate::new(307).insert_header("Location", elsewhere.uri());
    replay.answer("GET", PARTITIONS, redirect);
    slurm.partitions().await.unwrap_err();

    let requests = replay.server.received_requests().await.unwrap();
    assert_eq!(requests[0].headers["user-agent"], "portal");
    assert!(elsewhere.received_requests().await.unwrap().is_empty());

    let through_proxy = replay.client_builder().proxy(elsewhere.uri());
    through_proxy.connect().await.unwrap_err();
    assert_eq!(elsewhere.received_requests().await.unwrap().len(), 1);
}

#[test]
fn one_client_serves_two_runtimes_that_run_in_turn() {
    let background = runtime::Runtime::new().unwrap();
    let replay = background.block_on(site());
    let slurm = replay.client_builder().timeout(Duration::from_secs(20));
    let slurm = slurm.retries(0).build().unwrap();
    let new_runtime = || runtime::Builder::new_current_thread().enable_all().build();
    let runtimes = [new_runtime().unwrap(), new_runtime().unwrap()];
    for runtime in runtimes.iter().cycle().take(4) {
        assert_eq!(runtime.block_on(slurm.partitions()).unwrap().len(), 13);
    }
}

#[test]
fn a_renewal_or_a_watch_left_on_an_idle_runtime_holds_up_no_other() {
    use slurmrest::{auth::TokenSource, mock::Site, model::JobState};

    let background = runtime::Runtime::new().unwrap();
    let site = Site::new("alpha")
        .partition("main", "Default=YES")
        .account("optics", "");
    let site = site
        .user("ada", "Account=optics")
        .job("ada", "JobState=COMPLETED");
    let mock = background.block_on(site.start("24.11")).unwrap();
    let token = mock.token("ada", Duration::from_secs(600));
    let slow = TokenSource::custom(move || {
        let token = token.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(200)).await;
            Ok::<_, std::io::Error>(token)
        }
    });
    let slurm = mock.client_builder("ada").token(slow).build().unwrap();
    let new_runtime = || runtime::Builder::new_current_thread().enable_all().build();
    let (first, second) = (new_runtime().unwrap(), new_runtime().unwrap());

    let abandoned = async { tokio::time::timeout(Duration::from_millis(20), slurm.jobs()).await };
    first.block_on(abandoned).unwrap_err();
    for runtime in [&second, &first, &second] {
        let wait =
            async { tokio::time::timeout(Duration::from_secs(50), slurm.watcher().wait(1)).await };
        assert_eq!(
            runtime.block_on(wait).unwrap().unwrap().state,
            JobState::Completed
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_blocking_client_works_on_plain_threads_and_inside_a_runtime() {
    let replay = site().await;
    let slurm = slurmrest::blocking::Client::connect(replay.client_builder()).unwrap();
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| assert_eq!(slurm.partitions().unwrap().len(), 13));
        }
    });
    let name = slurm
        .as_user("chemist")
        .run(async |slurm| slurm.user_name().await);
    assert_eq!(name.unwrap(), "chemist");
    assert_eq!(slurm.partitions().unwrap().len(), 13);
}

#[test]
fn an_error_survives_being_stored() {
    let error = Error::new(ErrorKind::Unavailable, "no reply")
        .with_may_have_applied(true)
        .with_source("connection reset");
    let stored = serde_json::to_string(&error).unwrap();
    let loaded: Error = serde_json::from_str(&stored).unwrap();
    assert_eq!(
        (loaded.kind(), loaded.may_have_applied()),
        (ErrorKind::Unavailable, true)
    );
    assert_eq!(
        format!("{:#}", anyhow::Error::from(loaded)),
        format!("{:#}", anyhow::Error::from(error))
    );
}
