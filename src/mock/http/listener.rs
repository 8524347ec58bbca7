//! The HTTP server. wiremock keeps a copy of every request, so it serves only a test's own stubs.

use std::{io, net::TcpListener, time::SystemTime};

use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderValue, header::DATE},
    response::Response,
};
use futures_util::future::BoxFuture;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use crate::mock::{reply::HttpError, shared::Shared};

const LARGEST_BODY: usize = 256 << 20;
/// Marks the reply of a stub server that has no stub for the request.
const NO_STUB: &str = "x-mock-no-stub";

/// Where a test's stubs are served, and a client to ask there.
#[derive(Clone)]
pub(in crate::mock) struct StubServer {
    url: String,
    client: reqwest::Client,
}

pub(in crate::mock) async fn serve(listener: TcpListener, shared: Shared) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let router = axum::Router::new().fallback(handle).with_state(shared);
    axum::serve(listener, router).await
}

async fn handle(State(shared): State<Shared>, request: Request) -> Response {
    let Some(request) = read(request).await else {
        return HttpError(400, "Unable to read the request.").into();
    };
    if request.url.path().starts_with("/mock/") {
        return shared.change(|slurmrestd| slurmrestd.steer(&request));
    }
    let stubs = {
        let mut slurmrestd = shared.lock();
        slurmrestd.log(&request);
        slurmrestd.stub_server.clone()
    };
    if let Some(stubs) = stubs
        && let Some(response) = stubs.ask(&request).await
    {
        return response;
    }
    let (mut response, delay, now) = shared.change(|slurmrestd| {
        let (response, delay) = slurmrestd.respond(&request);
        (response, delay, slurmrestd.state.now())
    });
    if let Ok(date) = HeaderValue::try_from(httpdate::fmt_http_date(SystemTime::from(now))) {
        response.headers_mut().insert(DATE, date);
    }
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    response
}

async fn read(request: Request) -> Option<wiremock::Request> {
    let (head, body) = request.into_parts();
    let url = format!("http://localhost{}", head.uri.path_and_query()?);
    Some(wiremock::Request {
        url: url.parse().ok()?,
        method: head.method,
        headers: head.headers,
        body: to_bytes(body, LARGEST_BODY).await.ok()?.into(),
    })
}

impl StubServer {
    /// Boxed, so that wiremock's server is compiled here and not in each crate of tests.
    pub fn start() -> BoxFuture<'static, (Self, MockServer)> {
        Box::pin(Self::start_unboxed())
    }

    async fn start_unboxed() -> (Self, MockServer) {
        let server = MockServer::builder().disable_request_recording();
        let server = server.start().await;
        let no_stub = ResponseTemplate::new(404).insert_header(NO_STUB, "");
        let fallback = Mock::given(any()).respond_with(no_stub);
        fallback.with_priority(u8::MAX).mount(&server).await;
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_only([])
            .build()
            .expect("a client without certificates or proxies needs nothing from the host");
        let url = server.uri();
        (Self { url, client }, server)
    }

    async fn ask(&self, request: &wiremock::Request) -> Option<Response> {
        let mut url: reqwest::Url = self.url.parse().ok()?;
        url.set_path(request.url.path());
        url.set_query(request.url.query());
        let forwarded = (self.client.request(request.method.clone(), url))
            .headers(request.headers.clone())
            .body(request.body.clone());
        match forwarded.send().await {
            Ok(reply) if reply.headers().contains_key(NO_STUB) => None,
            Ok(reply) => Some(axum::http::Response::from(reply).map(Body::new)),
            // A stub made by `respond_with_err` breaks the connection, and so does this body.
            Err(error) => {
                let broken = futures_util::stream::iter([Err::<Vec<u8>, _>(error)]);
                Some(Response::new(Body::from_stream(broken)))
            }
        }
    }
}
