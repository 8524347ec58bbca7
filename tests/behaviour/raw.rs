//! Requests as a client other than ours would send them.

use serde_json::Value;

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    #[allow(dead_code, reason = "only the offline tests read it")]
    pub content_type: Option<String>,
    pub text: String,
}

impl Response {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {}", self.text))
    }
}

/// Sends a request such as `GET /slurm/v0.0.42/jobs`.
pub async fn send(
    url: &str,
    headers: &[(&str, &str)],
    request: &str,
    body: Option<&Value>,
) -> Response {
    let (method, path) = request.split_once(' ').unwrap();
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap();
    let mut request = client.request(method.parse().unwrap(), format!("{url}{path}"));
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    if let Some(body) = body {
        request = request
            .header("Content-Type", "application/json")
            .body(body.to_string());
    }
    let response = request.send().await.unwrap();
    let content_type = response.headers().get("Content-Type");
    Response {
        status: response.status().as_u16(),
        content_type: content_type.map(|header| header.to_str().unwrap().to_owned()),
        text: response.text().await.unwrap(),
    }
}

pub fn credentials<'a>(user: &'a str, token: &'a str) -> [(&'a str, &'a str); 2] {
    [("X-SLURM-USER-NAME", user), ("X-SLURM-USER-TOKEN", token)]
}
