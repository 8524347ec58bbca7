//! The client behind the shipped nginx configuration.

mod nginx;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
pub use nginx::Nginx;
use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    model::{JobSpec, JobState},
};

use crate::support::{Daemon, Site, Suite, on_each_release, wait_until};

/// Makes a wrongly cached reply outlast the test, so that it cannot go unnoticed.
const LONG_CACHE: [(&str, &str); 2] = [("200 2s", "200 1h"), ("inactive=10s", "inactive=1h")];

on_each_release!(
    many_pollers_cost_one_request_per_period,
    no_reply_reaches_another_user,
    the_cache_misleads_no_watcher_plan_or_write,
    a_busy_or_broken_upstream_is_handled,
    tls_is_verified_in_both_directions,
);

async fn many_pollers_cost_one_request_per_period(suite: Suite) {
    let site = Site::start(suite);
    let nginx = Nginx::start(&site, &[]).await;
    let builder = nginx.route(site.client_builder("root"));
    let expected = site.show("partition").len();

    let started = Instant::now();
    let mut clients = Vec::new();
    for _ in 0..200 {
        clients.push(builder.clone().connect().await.unwrap());
    }
    let poll = async |client: Client| {
        for _ in 0..5 {
            assert_eq!(client.partitions().await.unwrap().len(), expected);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    join_all(clients.into_iter().map(poll)).await;

    let periods = started.elapsed().as_secs() as usize / 2 + 1;
    let (listings, specs) = (nginx.misses("/partitions"), nginx.misses("/openapi"));
    eprintln!("1,000 polls in {periods} periods: {listings} listings and {specs} specs upstream");
    assert!((1..=periods + 1).contains(&listings));
    assert!((1..=periods + 1).contains(&specs));

    listings_are_compressed_for_those_who_accept_it(&site, &nginx).await;
}

async fn listings_are_compressed_for_those_who_accept_it(site: &Site, nginx: &Nginx) {
    site.sh_as(
        "chemist",
        "for _ in $(seq 50); do sbatch --hold --wrap true; done",
    );
    let builder = nginx.route(site.client_builder("root"));
    let plain = builder.clone().configure_http(|http| http.no_gzip());
    for builder in [builder, plain] {
        let jobs = builder.build().unwrap().jobs().await.unwrap();
        assert_eq!(jobs.len(), site.show("job").len());
    }
    wait_until("both are logged", async || {
        nginx.sizes_sent("/jobs").len() == 2
    })
    .await;
    let sizes = nginx.sizes_sent("/jobs");
    eprintln!("50 jobs in {} bytes, or {} compressed", sizes[1], sizes[0]);
    assert!(sizes[0] * 20 < sizes[1]);
}

async fn no_reply_reaches_another_user(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "PrivateData=jobs")
        .start();
    let nginx = Nginx::start(&site, &LONG_CACHE).await;
    for user in ["chemist", "engineer"] {
        site.sh_as(user, &format!("sbatch --hold -t 1 -J {user} --wrap true"));
    }
    let through_proxy = |user| nginx.route(site.client_builder(user)).build().unwrap();
    let names = async |client: &Client| -> Vec<String> {
        client
            .jobs()
            .await
            .unwrap()
            .into_iter()
            .map(|job| job.name)
            .collect()
    };

    let service = through_proxy("root");
    assert_eq!(names(&service).await.len(), 2);
    for user in ["chemist", "engineer"] {
        let own = through_proxy(user);
        for _ in 0..2 {
            assert_eq!(names(&own).await, [user]);
            assert_eq!(names(&service.as_user(user)).await, [user]);
        }
    }
    assert_eq!(nginx.misses("/jobs"), 5, "one for each token and name");

    let forged = TokenSource::fixed(crate::common::jwt::token("root", 600));
    let forged = nginx
        .route(site.client_builder("root"))
        .token(forged)
        .build()
        .unwrap();
    assert_eq!(
        forged.jobs().await.unwrap_err().kind(),
        ErrorKind::Authentication
    );
}

async fn the_cache_misleads_no_watcher_plan_or_write(suite: Suite) {
    let site = Site::start(suite);
    let nginx = Nginx::start(&site, &LONG_CACHE).await;
    let root = nginx
        .route(site.client_builder("root"))
        .connect()
        .await
        .unwrap();
    let chemist = root.as_user("chemist");

    assert!(chemist.jobs().await.unwrap().is_empty());
    let spec = JobSpec::script("#!/bin/sh\n#SBATCH -D /tmp\nsleep 2; exit 3");
    let ids = [
        chemist.submit(spec.clone()).await.unwrap(),
        chemist.submit(spec).await.unwrap(),
    ];
    assert_ne!(ids[0], ids[1]);
    assert!(
        chemist.jobs().await.unwrap().is_empty(),
        "the stale copy is being served"
    );
    for status in chemist.watcher().wait_all(ids).await {
        assert_eq!(status.unwrap().state, JobState::Failed);
    }

    root.accounts().await.unwrap();
    root.associations().await.unwrap();
    root.qos().await.unwrap();
    let declaration = "qos: [{name: burst, priority: 7}]".parse().unwrap();
    for _ in 0..2 {
        let plan = root.plan(&declaration).await.unwrap();
        root.apply(&plan, |_| {}).await.into_result().unwrap();
        assert_eq!(site.sh("sacctmgr -nP show qos burst format=priority"), "7");
        assert!(root.plan(&declaration).await.unwrap().is_empty());
        site.sh("sacctmgr -i delete qos burst");
    }

    if suite == Suite::Forky {
        // Its route is a GET.
        let unknown = async || root.requeue(999).await.unwrap_err().kind();
        assert_eq!([unknown().await, unknown().await], [ErrorKind::NotFound; 2]);
        assert_eq!(nginx.misses("/requeue"), 2);
    }
}

async fn a_busy_or_broken_upstream_is_handled(suite: Suite) {
    let site = Site::start(suite);
    let nginx = Nginx::start(&site, &[("connections 32", "connections 2")]).await;
    let builder = nginx.route(site.client_builder("chemist"));
    let client = builder
        .max_connections(12)
        .retries(8)
        .connect()
        .await
        .unwrap();

    let spec = JobSpec::script("#!/bin/sh\n#SBATCH --hold -D /tmp\ntrue");
    let ids = join_all((0..12).map(|_| client.submit(spec.clone()))).await;
    assert!(ids.iter().all(Result::is_ok), "{ids:?}");
    assert!(nginx.misses("429 POST") > 0, "the limit was never reached");
    assert_eq!(site.show("job").len(), 12);

    site.stop_daemon(Daemon::Slurmrestd);
    let client = nginx.route(site.client_builder("chemist")).build().unwrap();
    let error = client.partitions().await.unwrap_err();
    assert_eq!(
        (error.kind(), error.status()),
        (ErrorKind::Unavailable, Some(502))
    );
    site.start_daemon(Daemon::Slurmrestd);
    assert_eq!(client.jobs().await.unwrap().len(), 12);
}

async fn tls_is_verified_in_both_directions(suite: Suite) {
    let site = Site::start(suite);
    let nginx = Nginx::start(&site, &[("#ssl_", "ssl_")]).await;
    let anonymous = nginx.route(site.client_builder("chemist"));
    let known = (anonymous.clone())
        .client_cert_file(nginx.file("client.pem"))
        .client_key_file(nginx.file("client.key"));

    let slurm = known.clone().connect().await.unwrap();
    assert_eq!(
        slurm.partitions().await.unwrap().len(),
        site.show("partition").len()
    );

    let error = anonymous.connect().await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    let error = known
        .clone()
        .ca_file(nginx.file("client.pem"))
        .connect()
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("not from a trusted CA"),
        "{error}"
    );

    let as_in_slurms_guide = known
        .client_cert_file(nginx.file("guide.pem"))
        .client_key_file(nginx.file("guide.key"));
    as_in_slurms_guide.connect().await.unwrap();
    certificates_work_or_the_error_names_the_cure(&site).await;
}

async fn certificates_work_or_the_error_names_the_cure(site: &Site) {
    for (server, trusted, cure) in [
        ("self", "self", None),
        ("unnamed", "unnamed", None),
        ("self", "ca", Some("give that certificate as the CA file")),
        (
            "self",
            "unnamed",
            Some("give that certificate as the CA file"),
        ),
        ("elsewhere", "elsewhere", Some("for another host")),
        ("expired", "expired", Some("has expired")),
        ("issued", "issued", None),
        ("issued", "ca", Some("has no subjectAltName")),
        ("guide", "ca", Some("subjectAltName")),
    ] {
        let (certificate, key) = (format!("{server}.pem"), format!("{server}.key"));
        let nginx = Nginx::start(site, &[("server.pem", &certificate), ("server.key", &key)]).await;
        if server == "expired" {
            tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
        }
        let builder = nginx.route(site.client_builder("chemist"));
        let outcome = builder
            .ca_file(nginx.file(&format!("{trusted}.pem")))
            .connect()
            .await;
        match (outcome, cure) {
            (Ok(_), None) => {}
            (Err(error), Some(cure)) if error.to_string().contains(cure) => {}
            (outcome, _) => panic!("{server}, trusting {trusted}: {outcome:?}"),
        }
    }
}
