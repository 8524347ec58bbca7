//! The ways in which sites let clients log in.

mod provider;

use provider::Provider;
use serde_json::json;
use slurmrest::{
    Client, ErrorKind,
    auth::{AuthScheme, TokenSource, UserIds},
    model::JobSpec,
};

use crate::{
    common::{self, Finished},
    proxy::Nginx,
    support::{Daemon, Site, Suite, on_each_release},
};

const GATEWAY_KEY: &str = "a-key-for-the-gateway";

on_each_release!(every_way_acts_as_the_right_user);

async fn every_way_acts_as_the_right_user(suite: Suite) {
    let provider = Provider::new();
    let settings = "AuthAltParameters=jwt_key=/etc/slurm/jwt_hs256.key,\
                    jwks=/etc/slurm/jwks.json,userclaimfield=unix_name";
    let site = Site::builder(suite)
        .append("jwks.json", &provider.jwks())
        .append("slurm.conf", settings)
        .append("slurmdbd.conf", settings)
        .start();

    with_local_auth(&site);
    // 22.05 has neither Bearer tokens nor `userclaimfield`.
    if suite > Suite::Bookworm {
        with_an_identity_provider(&site, &provider).await;
        through_a_gateway(&site).await;
    }
    if suite == Suite::Forky {
        with_ids_in_the_token(&site).await;
    }
}

/// The command runs inside the site, because the plugin must see the process that connects.
fn with_local_auth(site: &Site) {
    let command = env!("CARGO_BIN_EXE_slurmrest");
    site.sh(&format!("install /mnt{command} /tmp/slurmrest"));
    // Started without `-a`, it has both plugins, and `rest_auth/local` goes first.
    site.sh_as(
        "chemist",
        "setsid slurmrestd unix:/tmp/local.sock >/tmp/local.log 2>&1 </dev/null &
         printf '#!/bin/sh\ntrue\n' >/tmp/job.sh
         timeout 60 sh -c 'until [ -S /tmp/local.sock ]; do sleep 0.1; done'",
    );
    let submit = |user: &str, variables: &str| -> Finished {
        let loader = "/mnt/usr/lib/*-linux-gnu/ld-linux*.so.? --library-path $(echo /mnt/usr/lib/*-linux-gnu)";
        let run = format!("{loader} /tmp/slurmrest --url unix:/tmp/local.sock");
        site.try_sh_as(
            user,
            &format!("{variables} {run} submit --hold /tmp/job.sh"),
        )
    };

    let physicists_token = format!("SLURM_JWT={}", site.token("physicist"));
    for variables in [
        "SLURM_USER_NAME=physicist",
        "SLURM_USER_NAME=physicist SLURM_JWT=x",
        "SLURM_USER_NAME=physicist SLURMRESTD_AUTH=local",
        &physicists_token,
    ] {
        let refusal = submit("chemist", variables).failure();
        assert!(
            refusal.contains("as chemist instead of physicist"),
            "{refusal}"
        );
    }
    let refusal = submit("root", "SLURMRESTD_AUTH=local").failure();
    assert!(refusal.contains("rest_auth/local"), "{refusal}");
    assert_eq!(site.sh("squeue -ho %u"), "");

    // With no `scontrol` to find, no token can be had.
    submit("chemist", "PATH=/nonexistent").success();
    submit("chemist", "SLURMRESTD_AUTH=local SLURM_USER_NAME=chemist").success();
    assert_eq!(site.sh("squeue -ho %u"), "chemist\nchemist");
}

async fn with_an_identity_provider(site: &Site, provider: &Provider) {
    let id = site.sh_as("engineer", "sbatch --parsable --hold --wrap true");
    let groups: Vec<_> = (0..300)
        .map(|n| format!("/research/group-{n:03}"))
        .collect();
    let claims = json!({"exp": common::jwt::now() + 3600, "sub": "f81d4fae", "groups": groups,
                        "preferred_username": "chemist", "unix_name": "engineer"});
    let token = provider.sign(&claims);
    assert!(token.len() > 9000);

    let nginx = Nginx::start(site, &[]).await;
    let run = |token: &str, arguments: &[&str]| {
        let mut command = common::slurmrest();
        command
            .env("SLURMRESTD_URL", nginx.url())
            .env("SLURM_JWT", token);
        common::run(
            command
                .env("SLURMRESTD_CA_FILE", nginx.file("ca.pem"))
                .args(arguments),
        )
    };
    let jobs = run(&token, &["jobs", "--me", "--json"]).json();
    assert_eq!(jobs.as_array().unwrap().len(), 1);
    assert_eq!(jobs[0]["id"].to_string().trim_matches('"'), id);
    assert_eq!(
        run(&token, &["queues", "--json"]).json(),
        run(&site.token("engineer"), &["queues", "--json"]).json()
    );

    let refusal = run(&Provider::new().sign(&claims), &["jobs", "--me"]).failure();
    assert!(
        refusal.contains("`jwks`") && !refusal.contains("whole"),
        "{refusal}"
    );
}

async fn through_a_gateway(site: &Site) {
    let rules = format!(
        "location /rest/ {{
           if ($http_x_api_key != {GATEWAY_KEY}) {{ return 403; }}
           if ($http_authorization = '') {{ return 401; }}"
    );
    let nginx = Nginx::start(site, &[("location /rest/ {", &rules)]).await;
    let plain = nginx.route(site.client_builder("physicist"));
    let bearer = plain.clone().auth(AuthScheme::Bearer);
    let error = bearer.clone().connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission);
    let error = plain
        .header("X-Api-Key", GATEWAY_KEY)
        .connect()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Authentication);

    let slurm = bearer.header("X-Api-Key", GATEWAY_KEY).build().unwrap();
    assert_eq!(owner_of_a_new_job(site, &slurm).await, "physicist");
}

async fn with_ids_in_the_token(site: &Site) {
    site.sh("sed -i 's/userclaimfield=unix_name/use_jwt_client_ids_only/' /etc/slurm/*.conf");
    site.restart_daemon(Daemon::Slurmdbd);
    site.restart_daemon(Daemon::Slurmctld);
    let builder = Client::builder(site.url()).user("physicist");

    let without_ids = builder
        .clone()
        .token(TokenSource::signing_key(site.key_file()));
    let error = without_ids.build().unwrap().jobs().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Authentication);
    assert!(error.to_string().contains("SLURM_JWT_IDS"), "{error}");

    let line = site.sh("getent passwd physicist");
    let ids: UserIds = line.parse().unwrap();
    let look_up = move |_: &str| Ok::<_, slurmrest::Error>(ids.clone());
    let source = TokenSource::signing_key_with_ids(site.key_file(), look_up);
    let slurm = builder.token(source).build().unwrap();
    assert_eq!(owner_of_a_new_job(site, &slurm).await, "physicist");
    let error = slurm.as_user("chemist").jobs().await.unwrap_err();
    assert!(
        error.to_string().contains("the ids are physicist's"),
        "{error}"
    );

    // No release lets a token with ids act for another user. Some would act as its own instead.
    let ids =
        json!({"name": "root", "gecos": "root", "dir": "/root", "shell": "/bin/sh", "gids": [0]});
    let claims =
        json!({"exp": common::jwt::now() + 600, "sun": "root", "uid": 0, "gid": 0, "id": ids});
    let token = common::jwt::sign(&std::fs::read(site.key_file()).unwrap(), &claims);
    let root = Client::builder(site.url()).token(TokenSource::fixed(token));
    let root = root.build().unwrap();
    assert!(!root.jobs().await.unwrap().is_empty());
    root.as_user("chemist").jobs().await.unwrap_err();

    // Root has the same ids on this host as on the site.
    for (user, ids) in [("physicist", line.as_str()), ("root", "host")] {
        let mut command = common::slurmrest();
        command
            .env("SLURMRESTD_URL", site.url())
            .env("SLURM_USER_NAME", user);
        command
            .env("SLURM_JWT_KEY_FILE", site.key_file())
            .env("SLURM_JWT_IDS", ids);
        assert_eq!(
            common::run(command.args(["info", "--json"])).json()["user"],
            user
        );
    }
}

async fn owner_of_a_new_job(site: &Site, slurm: &Client) -> String {
    let spec = JobSpec::script("#!/bin/sh\n#SBATCH --hold -D /tmp\ntrue");
    let id = slurm.submit(spec).await.unwrap();
    site.sh(&format!("squeue -hj {id} -o %u"))
}
