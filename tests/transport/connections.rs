//! How the client treats sockets, seen from a relay in front of the server.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::try_join_all;
use slurmrest::ErrorKind;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;

use crate::support::Replay;
use crate::{PARTITIONS, requests_for, site};

#[derive(Debug, Default, Clone, Copy)]
struct Connections {
    open: usize,
    peak: usize,
}

#[tokio::test]
async fn many_calls_for_many_users_share_a_few_connections_and_soon_close_them() {
    let replay = site().await;
    let one = crate::support::pair("24.11", 42).exchange("partition");
    replay.answer("GET", PARTITIONS, one.response());
    let (url, mut connections) = relay(&replay, u64::MAX).await;
    let slurm = replay.client_builder().url(url).build().unwrap();

    let slurm = &slurm;
    let calls =
        (0..1000).map(|n| async move { slurm.as_user(&format!("user{n}")).partitions().await });
    try_join_all(calls).await.unwrap();
    assert_eq!(requests_for(&replay, "/openapi").await, 1);
    assert_eq!(requests_for(&replay, PARTITIONS).await, 1000);

    let all_closed = connections.wait_for(|connections| connections.open == 0);
    let connections = *tokio::time::timeout(Duration::from_secs(20), all_closed)
        .await
        .unwrap()
        .unwrap();
    assert!((2..=8).contains(&connections.peak), "{connections:?}");
}

#[tokio::test]
async fn a_connection_that_breaks_in_a_reply_is_retried_and_then_an_error() {
    let replay = site().await;
    for bytes in [0, 20, 2000] {
        let (url, _) = relay(&replay, bytes).await;
        let slurm = replay
            .client_builder()
            .url(url)
            .api_version("42".parse().unwrap())
            .retries(1);
        let error = slurm.build().unwrap().partitions().await.unwrap_err();
        assert_eq!(
            error.kind(),
            ErrorKind::Unavailable,
            "{bytes} bytes: {error}"
        );
    }
    assert_eq!(requests_for(&replay, "/openapi").await, 0);
    assert!(replay.requests().await.len() >= 4);
}

#[tokio::test]
async fn a_request_that_gets_no_reply_at_all_is_not_sent_again() {
    let replay = site().await;
    let (listener, server) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        *replay.server.address(),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (crashes, counted) = watch::channel(0);
    // Passes on all but the request for partitions, on which it hangs up.
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let crashes = crashes.clone();
            tokio::spawn(async move {
                let (mut from_client, mut to_client) = client.into_split();
                let (mut from_server, mut to_server) =
                    TcpStream::connect(server).await.unwrap().into_split();
                let requests = async {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = from_client.read(&mut buffer).await {
                        if String::from_utf8_lossy(&buffer[..length]).contains(PARTITIONS) {
                            return crashes.send_modify(|count| *count += 1);
                        }
                        to_server.write_all(&buffer[..length]).await.unwrap();
                    }
                };
                tokio::select! {
                    () = requests => {}
                    _ = io::copy(&mut from_server, &mut to_client) => {}
                }
            });
        }
    });
    let slurm = replay.client_builder().url(url).connect().await.unwrap();
    let error = slurm.partitions().await.unwrap_err();
    assert_eq!(
        (error.kind(), *counted.borrow()),
        (ErrorKind::Unavailable, 1)
    );
    assert!(error.to_string().contains("crashed"), "{error}");
}

#[tokio::test]
async fn a_closed_port_is_named() {
    // Bound but not listening, so that nothing else can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());

    let error = site()
        .await
        .client_builder()
        .url(&url)
        .retries(0)
        .connect()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert!(error.to_string().contains(&url), "{error}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_unix_socket_serves_as_well() {
    let (replay, folder) = (site().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("slurm restd.sock");
    let (listener, server) = (
        tokio::net::UnixListener::bind(&path).unwrap(),
        *replay.server.address(),
    );
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(pass_on(client, server, u64::MAX));
        }
    });
    for scheme in ["unix:", "unix://"] {
        let slurm = replay
            .client_builder()
            .url(format!("{scheme}{}", path.display()));
        assert_eq!(
            slurm
                .connect()
                .await
                .unwrap()
                .partitions()
                .await
                .unwrap()
                .len(),
            13
        );
    }
}

/// Counts connections, and cuts each after `bytes` of replies.
async fn relay(replay: &Replay, bytes: u64) -> (String, watch::Receiver<Connections>) {
    let (listener, server) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        *replay.server.address(),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (count, counted) = watch::channel(Connections::default());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            count.send_modify(|counts| {
                *counts = Connections {
                    open: counts.open + 1,
                    peak: counts.peak.max(counts.open + 1),
                }
            });
            let count = count.clone();
            tokio::spawn(async move {
                pass_on(client, server, bytes).await;
                count.send_modify(|counts| counts.open -= 1);
            });
        }
    });
    (url, counted)
}

async fn pass_on(client: impl AsyncRead + AsyncWrite, server: SocketAddr, bytes: u64) {
    let (mut from_client, mut to_client) = io::split(client);
    let (from_server, mut to_server) = TcpStream::connect(server).await.unwrap().into_split();
    let mut from_server = from_server.take(bytes);
    tokio::select! {
        _ = io::copy(&mut from_client, &mut to_server) => {}
        _ = io::copy(&mut from_server, &mut to_client) => {}
    }
}
