//! The HTTP server of the exporter and the sidecar.

use std::time::Duration;

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::TcpListener;

/// A connection on which no request arrives for this long is closed. Otherwise anybody who can
/// connect could use up the process's file descriptors, and so cut it off from Slurm too.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// Never ends. `axum::serve` would do, if it could close idle connections.
pub async fn serve(mut listener: TcpListener, routes: Router) {
    let mut server = http1::Builder::new();
    (server.timer(TokioTimer::new())).header_read_timeout(IDLE_TIMEOUT);
    loop {
        // This waits and tries again after an error, such as a lack of file descriptors.
        let (connection, _) = Listener::accept(&mut listener).await;
        let routes = TowerToHyperService::new(routes.clone());
        tokio::spawn(server.serve_connection(TokioIo::new(connection), routes));
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::*;

    #[tokio::test]
    async fn silent_unfinished_and_answered_connections_are_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve(listener, Router::new()));
        let mut connections = Vec::new();
        for request in ["", "GET / HT", "GET / HTTP/1.1\r\nHost: a\r\n\r\n"] {
            let mut connection = TcpStream::connect(address).await.unwrap();
            connection.write_all(request.as_bytes()).await.unwrap();
            connections.push(connection);
        }
        assert_eq!(connections[2].read_u8().await.unwrap(), b'H');

        tokio::time::pause();
        for mut connection in connections {
            let mut rest = Vec::new();
            let closed =
                tokio::time::timeout(100 * IDLE_TIMEOUT, connection.read_to_end(&mut rest));
            closed.await.unwrap().unwrap();
        }
    }
}
