//! A list that is decoded as it arrives gives what a short one would.

use std::time::Duration;

use flate2::{Compression, write::GzEncoder};
use futures_util::{Stream, StreamExt, TryStreamExt};
use slurmrest::{Client, ClientBuilder, ErrorKind, Result, auth::TokenSource, model::Job};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::{mpsc, watch},
    time::timeout,
};
use wiremock::ResponseTemplate;

const META: &str = r#""meta": {"slurm": {"release": "24.11.5"}}"#;
const JOBS: u32 = 2_000;
const ODD_ID: u32 = 1_500;

/// A reply of 1 MB. One job has the further keys `odd`, and `end` follows the list.
fn reply(odd: &[u8], end: &str) -> Vec<u8> {
    let job = |id| {
        let padding = " ".repeat(500);
        let start = format!(r#"{{"job_id": {id}, "user_name": "ada"{padding}"#);
        [start.as_bytes(), if id == ODD_ID { odd } else { b"" }, b"}"].concat()
    };
    let jobs = Vec::from_iter((1..=JOBS).map(job)).join(&b',');
    [
        b"{\"jobs\": [",
        &*jobs,
        b"], ",
        META.as_bytes(),
        end.as_bytes(),
        b"}",
    ]
    .concat()
}

fn head(length: usize) -> Vec<u8> {
    format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n").into()
}

/// A client, and the connections on which it has asked for jobs.
async fn start() -> (Client, mpsc::UnboundedReceiver<TcpStream>) {
    start_with(|builder| builder).await
}

async fn start_with(
    adjust: fn(ClientBuilder) -> ClientBuilder,
) -> (Client, mpsc::UnboundedReceiver<TcpStream>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let builder = Client::builder(format!("http://{}", listener.local_addr().unwrap()))
        .token(TokenSource::fixed("a-token"))
        .api_version("42".parse().unwrap());
    let (test, connections) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            let (mut reader, mut request) = (BufReader::new(connection), String::new());
            while reader.read_line(&mut request).await.unwrap() > "\r\n".len() {}
            if request.contains("/jobs") {
                test.send(reader.into_inner()).unwrap();
            } else {
                let body = format!("{{{META}}}");
                let reply = [head(body.len()), body.into()].concat();
                reader.write_all(&reply).await.unwrap();
            }
        }
    });
    (adjust(builder).build().unwrap(), connections)
}

/// A client whose listings get these bodies in turn, each after a head that promises `length`.
async fn serving(length: usize, bodies: Vec<Vec<u8>>) -> Client {
    let (slurm, mut connections) = start().await;
    tokio::spawn(async move {
        for body in bodies.into_iter().cycle() {
            let mut connection = connections.recv().await?;
            let _ = connection.write_all(&[head(length), body].concat()).await;
        }
        Some(())
    });
    slurm
}

fn ids(jobs: &[Job]) -> impl Iterator<Item = u32> {
    jobs.iter().map(|job| job.raw_id)
}

#[tokio::test]
async fn latin_1_and_a_bare_infinity_cost_no_job() {
    let body = reply(b", \"name\": \"caf\xe9\", \"billable_tres\": Infinity", "");
    let slurm = serving(body.len(), vec![body]).await;
    let jobs = slurm.jobs().await.unwrap();
    assert!(ids(&jobs).eq(1..=JOBS));
    assert_eq!(jobs[ODD_ID as usize - 1].name, "caf\u{fffd}");
    let streamed: Vec<Job> = slurm.stream_jobs().try_collect().await.unwrap();
    assert_eq!(streamed, jobs);
}

#[tokio::test]
async fn errors_after_the_rows_fail_the_list_and_end_the_stream() {
    let body = reply(b"", r#", "errors": [{"error_number": 2002}]"#);
    let slurm = serving(body.len(), vec![body]).await;
    assert_eq!(slurm.jobs().await.unwrap_err().slurm_number(), Some(2002));
    let last = slurm.stream_jobs().collect::<Vec<_>>().await.pop().unwrap();
    assert_eq!(last.unwrap_err().slurm_number(), Some(2002));
}

#[tokio::test]
async fn a_bad_row_is_named_by_its_place_in_the_whole_list() {
    let body = reply(b", \"name\": ?", "");
    let error = serving(body.len(), vec![body])
        .await
        .jobs()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode);
    assert_eq!(error.json_path(), Some("jobs[1499].name"));
}

#[tokio::test]
async fn a_cut_list_is_asked_for_again_but_a_stream_repeats_no_job() {
    let whole = reply(b"", "");
    let half = whole[..whole.len() / 2].to_vec();
    let slurm = serving(whole.len(), vec![half.clone(), whole]).await;
    assert!(ids(&slurm.jobs().await.unwrap()).eq(1..=JOBS));

    let mut items: Vec<_> = slurm.stream_jobs().collect().await;
    let error = items.pop().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    let jobs = Vec::from_iter(items.into_iter().map(Result::unwrap));
    assert!(ids(&jobs).eq(1..=jobs.len() as u32));

    let error = serving(half.len(), vec![half])
        .await
        .jobs()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode);
}

#[tokio::test]
async fn a_stream_has_jobs_before_the_reply_ends_and_hangs_up_when_dropped() {
    let (slurm, mut connections) = start().await;
    let mut jobs = slurm.stream_jobs();
    let (first, mut connection) = tokio::join!(jobs.try_next(), async {
        let (mut connection, body) = (connections.recv().await.unwrap(), reply(b"", ""));
        let start = [&*head(body.len()), &body[..5_000]].concat();
        connection.write_all(&start).await.unwrap();
        BufReader::new(connection)
    });
    assert_eq!(first.unwrap().unwrap().raw_id, 1);
    drop(jobs);
    assert!(connection.fill_buf().await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_prints_no_document_after_a_failure() {
    let body = reply(b"", r#", "errors": [{"error_number": 2002}]"#);
    let replay = crate::site().await;
    let response = ResponseTemplate::new(200).set_body_bytes(body);
    replay.answer("GET", "/slurm/v0.0.42/jobs", response);
    let mut command = crate::support::slurmrest();
    command.env("SLURM_JWT", crate::support::jwt::token("root", 600));
    let finished = crate::support::run(command.args(["jobs", "--json", "--url", &replay.url()]));
    assert_eq!(finished.stdout, "");
    assert!(finished.failure().contains("2002"));
}

/// Starts a stream whose reply has 1 GB of jobs. The number is that of the jobs sent so far.
async fn flood(
    slurm: &Client,
    connections: &mut mpsc::UnboundedReceiver<TcpStream>,
) -> (
    impl Stream<Item = Result<Job>> + Unpin + use<>,
    watch::Receiver<u32>,
) {
    let (mut jobs, (count, sent)) = (slurm.stream_jobs(), watch::channel(0));
    let serve = |mut connection: TcpStream| async move {
        let row = format!(r#"{{"job_id": 1, "user_name": "ada"{:8000}}},"#, "");
        let mut piece = [&*head(1 << 30), br#"{"jobs": ["#].concat();
        while connection.write_all(&piece).await.is_ok() {
            piece = row.clone().into();
            count.send_modify(|count| *count += 1);
        }
    };
    let accept = async { drop(tokio::spawn(serve(connections.recv().await.unwrap()))) };
    assert!(tokio::join!(jobs.try_next(), accept).0.unwrap().is_some());
    (jobs, sent)
}

async fn wait_until_held_back(sent: &mut watch::Receiver<u32>) {
    while let Ok(changed) = timeout(Duration::from_millis(200), sent.changed()).await {
        changed.expect("the connection should stay open");
        assert!(*sent.borrow() < 20_000, "the server was not held back");
    }
}

async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_stalled_stream_holds_back_the_server_but_no_other_call() {
    let (slurm, mut connections) = start_with(|builder| builder.max_connections(1)).await;
    let (_stalled, mut sent) = flood(&slurm, &mut connections).await;
    wait_until_held_back(&mut sent).await;

    let (listed, ()) = tokio::join!(slurm.jobs(), async {
        let (mut connection, body) = (connections.recv().await.unwrap(), reply(b"", ""));
        let reply = [head(body.len()), body].concat();
        connection.write_all(&reply).await.unwrap();
    });
    assert!(ids(&listed.unwrap()).eq(1..=JOBS));
}

#[tokio::test]
async fn a_slow_reader_may_outlast_the_timeout_but_a_stopped_one_loses_its_connection() {
    let (slurm, mut connections) =
        start_with(|builder| builder.timeout(Duration::from_secs(60))).await;
    let (mut jobs, mut sent) = flood(&slurm, &mut connections).await;
    for _ in 0..3 {
        wait_until_held_back(&mut sent).await;
        skip(40).await;
        let read: Vec<Job> = jobs.by_ref().take(1_000).try_collect().await.unwrap();
        assert_eq!(read.len(), 1_000);
    }
    wait_until_held_back(&mut sent).await;
    skip(61).await;
    while sent.changed().await.is_ok() {}
    let error = jobs.try_collect::<Vec<_>>().await.unwrap_err();
    assert!(error.to_string().contains("was not read"), "{error}");
}

#[tokio::test]
async fn a_compressed_list_is_limited_by_its_unpacked_size() {
    let body = reply(b"", "");
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    std::io::Write::write_all(&mut packer, &body).unwrap();
    let packed = packer.finish().unwrap();
    let list = async |limit: usize, packed: &[u8]| {
        let replay = crate::site().await;
        let response = ResponseTemplate::new(200).insert_header("content-encoding", "gzip");
        replay.answer(
            "GET",
            "/slurm/v0.0.42/jobs",
            response.set_body_bytes(packed),
        );
        let builder = Client::builder(replay.url()).token(TokenSource::fixed("a-token"));
        let builder = builder.api_version("42".parse().unwrap()).retries(0);
        builder.max_reply_size(limit as u64).build()?.jobs().await
    };

    assert!(ids(&list(body.len(), &packed).await.unwrap()).eq(1..=JOBS));
    let error = list(body.len() - 1, &packed).await.unwrap_err();
    assert!(error.to_string().contains("max_reply_size"), "{error}");
    // Only its checksum shows that this one is not whole.
    let error = list(body.len(), &packed[..packed.len() - 4])
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
}
