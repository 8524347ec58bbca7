//! A list that is decoded as it arrives gives what a short one would.

use futures_util::{StreamExt, TryStreamExt};
use slurmrest::{Client, ErrorKind, auth::TokenSource, model::Job};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::mpsc,
};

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
    (builder.build().unwrap(), connections)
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
    let response = wiremock::ResponseTemplate::new(200).set_body_bytes(body);
    replay.answer("GET", "/slurm/v0.0.42/jobs", response);
    let mut command = crate::support::slurmrest();
    command.env("SLURM_JWT", crate::support::jwt::token("root", 600));
    let finished = crate::support::run(command.args(["jobs", "--json", "--url", &replay.url()]));
    assert_eq!(finished.stdout, "");
    assert!(finished.failure().contains("2002"));
}
