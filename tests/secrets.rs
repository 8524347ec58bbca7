//! No token, script or job environment reaches a log, `Debug` output or an error.

use std::{
    fs::{self, File},
    time::Duration,
};

use slurmrest::{
    Client, ClientBuilder, Error, ErrorKind,
    auth::{TokenCommand, TokenSource},
    mock::{Daemon, RELEASES, Site},
    model::{AssociationFilter, JobRecord, JobSettings, JobSpec, JobState},
};
use wiremock::{Mock, Request, ResponseTemplate, matchers::method};

const PASSWORD: &str = "correct-horse-battery";

#[tokio::test]
async fn trace_logs_debug_output_and_errors_hold_no_secret() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.with_writer(File::create(&log).unwrap()).init();

    for release in RELEASES {
        let mock = Site::sample().start(release).await.unwrap();
        let token = mock.token("chemist", Duration::from_secs(600));
        let builder = mock
            .client_builder("chemist")
            .retries(0)
            .token(TokenSource::fixed(&*token));
        let slurm = builder.clone().connect().await.unwrap();
        let spec = JobSpec::script(format!("#!/bin/sh\nlogin {PASSWORD}"))
            .env("PASSWORD", PASSWORD)
            .args([PASSWORD]);

        let id = slurm.submit(spec.clone()).await.unwrap();
        let mut errors = vec![
            slurm
                .submit(spec.clone().account("nosuch"))
                .await
                .unwrap_err(),
        ];
        errors.push(
            slurm
                .submit(spec.clone().env("A=B", PASSWORD))
                .await
                .unwrap_err(),
        );
        errors.push(slurm.as_user("physicist").jobs().await.unwrap_err());
        mock.lose_replies(1);
        errors.push(slurm.submit(spec.clone()).await.unwrap_err());
        mock.stop_daemon(Daemon::Slurmdbd);
        errors.push(slurm.qos().await.unwrap_err());
        mock.mount(Mock::given(method("POST")).respond_with(echo))
            .await;
        errors.push(slurm.submit(spec.clone()).await.unwrap_err());

        let watcher = slurm.watcher();
        let watch = watcher.watch(id);
        let messages: Vec<String> = errors.iter().map(ToString::to_string).collect();
        let logged = fs::read_to_string(&log).unwrap();
        assert!(logged.contains("job/submit"));
        let shown = format!(
            "{:?} {logged}",
            (builder, slurm, spec, watcher, watch, errors, messages)
        );
        for secret in token.split('.').skip(1).chain([PASSWORD]) {
            assert!(!shown.contains(secret), "{release}: {secret} is in {shown}");
        }
    }
}

#[tokio::test]
async fn a_token_in_the_wrong_place_is_neither_shown_nor_sent() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let token = &*mock.token("root", Duration::from_secs(600));
    let start = || Client::builder(mock.url()).token(TokenSource::fixed(token));
    let builders: [ClientBuilder; _] = [
        start().url(format!("{}/{token}", mock.url())),
        start().url(format!("unix:/{token}")),
        start().user(token),
        start().cluster(token),
        start().cache_dir(token),
        start().ca_file(token),
        start().client_cert_file(token),
        start().token(TokenSource::file(token)),
        start().token(TokenSource::signing_key(token)),
        start().token(TokenSource::command(TokenCommand::new(token, ["token"]))),
        start().token(TokenSource::command(
            TokenCommand::scontrol().username(token),
        )),
    ];
    let mut shown = format!("{builders:?}");
    let mut errors = Vec::new();
    for builder in builders {
        errors.push(builder.connect().await.unwrap_err());
    }
    let slurm = start().connect().await.unwrap();
    let comment = JobSettings::default().comment(token);
    errors.extend([
        slurm.as_user(token).jobs().await.unwrap_err(),
        slurm
            .associations_matching(AssociationFilter::default().user(token))
            .await
            .unwrap_err(),
        slurm.change_job(5, &comment).await.unwrap_err(),
        JobSpec::file(token).unwrap_err(),
        Error::new(ErrorKind::Decode, format!("-x{}", token.to_lowercase())).with_source(token),
    ]);
    let mut record = JobRecord::new(1, JobState::Completed);
    record.submit_line = Some(format!("sbatch --export=PASSWORD={PASSWORD}"));
    record.comment = Some(token.into());
    let messages: Vec<_> = errors.iter().map(ToString::to_string).collect();
    let user = slurm.as_user(token);
    shown += &format!("{:?}", (errors, messages, record, user, mock.requests()));
    for secret in token.split('.').skip(1).chain([PASSWORD]) {
        assert!(
            !shown.to_lowercase().contains(&secret.to_lowercase()),
            "{shown}"
        );
    }
}

/// A proxy's error page that quotes the request.
fn echo(request: &Request) -> ResponseTemplate {
    let token = request.headers["X-SLURM-USER-TOKEN"].to_str().unwrap();
    let body = String::from_utf8_lossy(&request.body);
    let environment = &body[body.find("PASSWORD").unwrap()..];
    ResponseTemplate::new(400).set_body_string(format!("refused {token} with {environment}"))
}
