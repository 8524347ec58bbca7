//! Padding for the releases that write one byte past each later piece of a body.
//!
//! That byte damages slurmrestd's heap only if the pieces so far fill their memory exactly, which an
//! odd length never does. A network cuts a request at even offsets. So after a head of odd length,
//! a body of odd length has an odd length at every cut too.

use reqwest::{
    Request,
    header::{ACCEPT_ENCODING, CONTENT_LENGTH, HOST, HeaderValue, USER_AGENT},
};

use super::connections::AGENT;

pub(super) fn make_lengths_odd(request: &mut Request) {
    let Some(mut body) = request
        .body()
        .and_then(|body| body.as_bytes().map(Vec::from))
    else {
        return;
    };
    if body.len().is_multiple_of(2) {
        body.push(b' ');
    }
    // These would be added later, where they cannot be counted.
    let host = HeaderValue::from_str(request.url().authority());
    let headers = request.headers_mut();
    headers.extend(host.map(|host| (HOST, host)));
    headers.insert(CONTENT_LENGTH, body.len().into());
    headers.insert(USER_AGENT, HeaderValue::from_static(AGENT));
    (headers.entry(ACCEPT_ENCODING)).or_insert(HeaderValue::from_static("identity"));
    *request.body_mut() = Some(body.into());

    if head_length(request).is_multiple_of(2) {
        (request.headers_mut()).insert("x-pad", HeaderValue::from_static("00"));
    }
}

fn head_length(request: &Request) -> usize {
    let url = request.url();
    let query = url.query().map(|query| format!("?{query}"));
    let first_line = format!(
        "{} {}{} HTTP/1.1\r\n",
        request.method(),
        url.path(),
        query.unwrap_or_default()
    );
    let headers = request.headers().iter();
    let lines = headers.map(|(name, value)| name.as_str().len() + ": \r\n".len() + value.len());
    first_line.len() + lines.sum::<usize>() + "\r\n".len()
}
