//! Which reads share a request, and which requests wait for a connection.

use std::time::Duration;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use slurmrest::{Client, ErrorKind, auth::TokenSource, model::Job};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

/// A listing of jobs that the server has not answered yet.
struct Listing {
    user: String,
    reply: oneshot::Sender<(StatusCode, String)>,
}

impl Listing {
    /// Answers with one job, whose id tells the replies apart.
    fn answer(self, id: u32) {
        let job = json!({"job_id": id, "user_name": self.user});
        let reply = with_meta("jobs", json!([job]));
        self.reply.send((StatusCode::OK, reply)).unwrap();
    }
}

fn with_meta(key: &str, value: Value) -> String {
    json!({"meta": {"slurm": {"release": "24.11.5"}}, key: value}).to_string()
}

/// A server that hands each listing of jobs to the test, and answers all else at once.
async fn start() -> (Client, mpsc::UnboundedReceiver<Listing>) {
    let serve =
        async |State(test): State<mpsc::UnboundedSender<Listing>>, uri: Uri, headers: HeaderMap| {
            // A cancel looks at its job first.
            if uri.path().ends_with("/job/7") {
                let job = json!({"job_id": 7, "user_name": "bo", "job_state": ["RUNNING"]});
                return (StatusCode::OK, with_meta("jobs", json!([job])));
            }
            let lists_all = uri.query().is_some_and(|query| query.contains("flags=ALL"));
            if !lists_all || !uri.path().ends_with("/jobs") {
                return (StatusCode::OK, with_meta("licenses", json!([])));
            }
            let user = headers["x-slurm-user-name"].to_str().unwrap().to_owned();
            let (reply, answer) = oneshot::channel();
            test.send(Listing { user, reply }).unwrap();
            answer.await.unwrap_or_default()
        };
    let (test, listings) = mpsc::unbounded_channel();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let builder = Client::builder(format!("http://{}", listener.local_addr().unwrap()))
        .token(TokenSource::fixed("a-token"))
        .user("ada")
        .api_version("42".parse().unwrap())
        .timeout(Duration::from_secs(20));
    let router = axum::Router::new().fallback(serve).with_state(test);
    tokio::spawn(axum::serve(listener, router).into_future());
    (builder.connect().await.unwrap(), listings)
}

/// Starts a listing, and lets it run until it has to wait.
async fn list(slurm: Client) -> JoinHandle<slurmrest::Result<Vec<Job>>> {
    let task = tokio::spawn(async move { slurm.jobs().await });
    tokio::task::yield_now().await;
    task
}

async fn id_from(task: JoinHandle<slurmrest::Result<Vec<Job>>>) -> u32 {
    task.await.unwrap().unwrap()[0].raw_id
}

#[tokio::test]
async fn twelve_page_loads_make_one_listing_and_a_later_one_makes_another() {
    let (slurm, mut listings) = start().await;
    for id in [1, 2] {
        let loads = try_join_all((0..12).map(|_| async { slurm.as_user("bo").jobs().await }));
        let (loads, ()) = tokio::join!(loads, async { listings.recv().await.unwrap().answer(id) });
        let ids = Vec::from_iter(loads.unwrap().iter().map(|jobs| jobs[0].raw_id));
        assert_eq!(ids, [id; 12]);
    }
}

#[tokio::test]
async fn another_user_and_an_uncached_client_ask_for_themselves() {
    let (slurm, mut listings) = start().await;
    let _first = list(slurm.clone()).await;
    let _unanswered = listings.recv().await.unwrap();
    for (client, user) in [(slurm.as_user("bo"), "bo"), (slurm.uncached(), "ada")] {
        let task = list(client).await;
        let listing = listings.recv().await.unwrap();
        assert_eq!(listing.user, user);
        listing.answer(2);
        assert_eq!(id_from(task).await, 2);
    }
}

#[tokio::test]
async fn a_read_after_anyones_write_does_not_join_one_from_before() {
    let (slurm, mut listings) = start().await;
    let before = list(slurm.clone()).await;
    let old = listings.recv().await.unwrap();
    slurm.as_user("bo").cancel(7).await.unwrap();

    let after = list(slurm.clone()).await;
    let new = listings.recv().await.unwrap();
    old.answer(1);
    assert_eq!(id_from(before).await, 1);
    let later = list(slurm).await;
    new.answer(2);
    assert_eq!([id_from(after).await, id_from(later).await], [2, 2]);
}

#[tokio::test]
async fn a_reader_takes_over_from_one_that_gives_up() {
    let (slurm, mut listings) = start().await;
    let first = list(slurm.clone()).await;
    let _unanswered = listings.recv().await.unwrap();
    let others = [list(slurm.clone()).await, list(slurm).await];
    first.abort();
    listings.recv().await.unwrap().answer(2);
    for task in others {
        assert_eq!(id_from(task).await, 2);
    }
}

#[tokio::test]
async fn a_failure_is_shared_too() {
    let (slurm, mut listings) = start().await;
    let tasks = [list(slurm.clone()).await, list(slurm).await];
    let refusal = with_meta("errors", json!([{"error_number": 2002}]));
    let listing = listings.recv().await.unwrap();
    listing.reply.send((StatusCode::OK, refusal)).unwrap();
    for task in tasks {
        let error = task.await.unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Permission);
    }
}

#[tokio::test]
async fn a_small_call_passes_the_listings_of_twelve_users() {
    let (slurm, mut listings) = start().await;
    for number in 0..12 {
        list(slurm.as_user(&format!("user{number}"))).await;
    }
    let mut unanswered = Vec::new();
    while unanswered.len() < 2 {
        unanswered.push(listings.recv().await.unwrap());
    }
    assert_eq!(slurm.licenses().await.unwrap(), []);
    assert!(listings.is_empty());
}
