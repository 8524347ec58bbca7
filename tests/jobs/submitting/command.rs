//! `slurmrest submit`: whose arguments are whose, and that no token goes with a job.

use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    accepting,
    support::{self, Replay, jwt, pair, run},
    writes,
};

/// A server, and a folder with `job.sh`.
struct Setup(Replay, TempDir);

impl Setup {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("job.sh"), "#!/bin/sh\ntrue\n").unwrap();
        Self(accepting(pair("24.11", 42)).await, folder)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.1.path().join(name), text).unwrap();
    }

    fn without_token(&self, arguments: &str) -> Command {
        let mut command = support::slurmrest();
        command
            .env("SLURMRESTD_URL", self.0.url())
            .current_dir(&self.1);
        command.args(arguments.split(' '));
        command
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.without_token(arguments);
        command.env("SLURM_JWT", jwt::token("physicist", 3600));
        command
    }

    /// The body that the command sends with these arguments.
    async fn sent(&self, arguments: &str) -> Value {
        self.sent_by(&mut self.command(arguments)).await
    }

    /// The same with one more variable in its environment.
    async fn sent_with(&self, arguments: &str, name: &str, value: &str) -> Value {
        self.sent_by(self.command(arguments).env(name, value)).await
    }

    /// Runs a command that must succeed, and gives the body that it sent.
    async fn sent_by(&self, command: &mut Command) -> Value {
        let before = writes(&self.0).await.len();
        run(command).success();
        writes(&self.0).await.swap_remove(before).1
    }
}

/// A token as an identity provider makes it, without Slurm's own claim for the user.
fn provider_token(signature: &str) -> String {
    let parts = [
        json!({"alg": "RS256"}),
        json!({"preferred_username": "physicist"}),
    ];
    let [header, claims] = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.{}", signature.repeat(8))
}

fn has_variable(body: &Value, assignment: &str) -> bool {
    let variables = body["job"]["environment"].as_array().unwrap();
    variables.contains(&json!(assignment))
}

#[tokio::test]
async fn the_id_is_printed_alone() {
    let setup = Setup::new().await;
    let id = &pair("24.11", 42).exchange("submit").json()["job_id"];
    let printed = |arguments| run(&mut setup.command(arguments));
    assert_eq!(printed("submit job.sh").success(), format!("{id}\n"));
    assert_eq!(
        printed("submit --json job.sh").json(),
        json!({"id": id.to_string()})
    );
    assert_eq!(
        printed("submit --parsable -M alpha job.sh").success(),
        format!("{id};alpha\n")
    );
    assert_eq!(printed("submit -Q job.sh").success(), "");
    let complaint = |arguments| printed(arguments).failure();
    assert!(complaint("submit missing.sh").contains("missing.sh"));
    assert!(complaint("submit --test-only job.sh").contains("without submitting"));
}

#[tokio::test]
async fn everything_after_the_script_is_the_scripts() {
    let setup = Setup::new().await;
    for (typed, expected) in [
        (
            "--url http://127.0.0.1:1/data",
            "--url http://127.0.0.1:1/data",
        ),
        (
            "-v --demo --json --help -n 5 : x",
            "-v --demo --json --help -n 5 : x",
        ),
        ("-- -x", "-x"),
        ("input -- -x -- y", "input -x -- y"),
        ("-x -- y", "-x -- y"),
    ] {
        let sent = setup.sent(&format!("submit ./job.sh {typed}")).await;
        let expected = Vec::from_iter(["./job.sh"].into_iter().chain(expected.split(' ')));
        assert_eq!(sent["job"]["argv"], json!(expected));
    }
}

#[tokio::test]
async fn options_are_read_as_sbatch_reads_them() {
    let setup = Setup::new().await;
    let arguments = "submit --part one --comment -x --begin=2099-01-01T09:00 : -n2 job.sh";
    let sent = setup.sent_with(arguments, "TZ", "JST-9").await;
    let keys = ["partition", "comment", "begin_time", "tasks"];
    assert_eq!(
        json!([0, 1].map(|index| keys.map(|key| &sent["jobs"][index][key]))),
        json!([
            ["one", "-x", 4_070_908_800_u32, null],
            [null, "-x", 4_070_908_800_u32, 2]
        ])
    );
}

#[tokio::test]
async fn short_and_shortened_options_mean_what_they_do_to_sbatch() {
    let setup = Setup::new().await;
    for (typed, in_full) in [
        ("-koff", "--no-kill=off"),
        ("-Hkoff", "--hold --no-kill=off"),
        ("-k -o ff", "--no-kill --output=ff"),
        ("-J -koff", "--job-name=-koff"),
        ("-J=x", "--job-name==x"),
        ("--j x --req", "--job-name=x --requeue"),
        ("-n2 : -v -koff", "--ntasks=2 : --no-kill=off"),
    ] {
        let sent = async |options| setup.sent(&format!("submit {options} job.sh")).await;
        assert_eq!(sent(typed).await, sent(in_full).await, "{typed}");
    }
}

#[tokio::test]
async fn the_script_is_looked_for_where_sbatch_looks() {
    let setup = Setup::new().await;
    fs::create_dir(setup.1.path().join("run")).unwrap();
    setup.write("run/job.sh", "#!/bin/sh\nthere\n");
    setup.write("run/other.sh", "#!/bin/sh\nother\n");
    for (arguments, command) in [
        ("submit job.sh", "true"),
        ("submit -D run job.sh", "there"),
        ("submit -D run ./job.sh", "true"),
        ("submit other.sh", "other"),
    ] {
        let path = setup.1.path().join("run").display().to_string();
        let script = &setup.sent_with(arguments, "PATH", &path).await["script"];
        assert_eq!(*script, format!("#!/bin/sh\n{command}\n"), "{arguments}");
    }
    let sent = setup.sent("submit -D elsewhere job.sh").await;
    assert_eq!(sent["job"]["argv"], json!(["job.sh"]));
}

#[tokio::test]
async fn no_inherited_variable_takes_a_token_along() {
    let setup = Setup::new().await;
    let (own, other) = (provider_token("own0"), provider_token("other0"));
    let slurms = jwt::token("ada", 60);
    setup.write("token", &own);
    setup.write("variables", &format!("KEEP=1\0HEADER=Bearer {own}\0"));
    let url = setup.0.url();
    let clusters = format!(
        "clusters:\n  north: {{url: '{url}', token_env: NORTH}}\n  south: {{url: 'http://127.0.0.1:1', token_env: SOUTH}}"
    );
    setup.write("clusters.yaml", &clusters);

    let copies = [
        ("KEEP", "1".to_owned()),
        ("HEADER", format!("X-SLURM-USER-TOKEN: {own}; more")),
        ("ELSEWHERE", format!("{{\"token\":\"{slurms}\"}}")),
    ];
    let from_file = [("SLURM_JWT_FILE", "token")];
    let named = [("NORTH", &*own), ("SOUTH", &other), ("COPY", &other)];
    for (arguments, variables) in [
        ("submit job.sh", &from_file[..]),
        (
            "submit --export=KEEP,HEADER,SLURM_JWT_FILE job.sh",
            &from_file,
        ),
        ("submit --export-file=variables job.sh", &from_file),
        (
            "--config clusters.yaml --cluster north submit job.sh",
            &named,
        ),
        (
            "--config clusters.yaml submit --clusters north job.sh",
            &named,
        ),
    ] {
        let mut command = setup.without_token(arguments);
        command.envs(copies.clone()).envs(variables.iter().copied());
        let sent = setup.sent_by(&mut command).await;
        assert!(has_variable(&sent, "KEEP=1"), "{arguments}");
        for secret in [&*own, &other, &slurms, "SLURM_JWT_FILE="] {
            assert!(!sent.to_string().contains(secret), "{arguments}");
        }
    }
}

#[tokio::test]
async fn a_token_that_was_put_into_a_job_is_refused() {
    let setup = Setup::new().await;
    let token = provider_token("own0");
    setup.write("pasted.sh", &format!("#!/bin/sh\ncurl -H token:{token}\n"));
    for (arguments, place) in [
        ("submit pasted.sh".to_owned(), "line 2"),
        (format!("submit job.sh a --token={token}"), "argument 2"),
        (format!("submit --export=ALL,T={token} job.sh"), "--export"),
        (format!("submit --comment={token} job.sh"), "--comment"),
        (format!("submit --wrap T={token}"), "line 2"),
    ] {
        let finished = run(setup.without_token(&arguments).env("SLURM_JWT", &token));
        let complaint = finished.failure();
        assert!(
            complaint.contains(place) && complaint.contains("holds a Slurm token"),
            "{complaint}"
        );
        assert!(!complaint.contains(&token));
    }
    assert_eq!(writes(&setup.0).await, []);
}

/// The expected variables are those that jobs of sbatch 24.11 and 26.05 see.
#[tokio::test]
async fn inherited_variables_decide_how_a_memory_binding_is_exported() {
    let setup = Setup::new().await;
    let (arguments, name) = ("submit --mem-bind=local job.sh", "SLURM_MEM_BIND_VERBOSE");
    let sent = setup.sent_with(arguments, name, "verbose").await;
    assert!(has_variable(&sent, "SLURM_MEM_BIND=local"));
    assert!(has_variable(&sent, "SLURM_MEM_BIND_VERBOSE=verbose"));

    let (arguments, name) = ("submit job.sh", "SBATCH_MEM_BIND");
    let sent = setup.sent_with(arguments, name, "local").await;
    assert!(!has_variable(&sent, "SLURM_MEM_BIND=local"));
    assert!(has_variable(&sent, "SLURM_MEM_BIND_VERBOSE=quiet"));
}

/// sbatch sets the variable only if its own environment lacks it.
#[tokio::test]
async fn an_inherited_container_variable_is_kept() {
    let setup = Setup::new().await;
    let (arguments, name) = ("submit --container=/new job.sh", "SLURM_CONTAINER");
    let sent = setup.sent_with(arguments, name, "/old").await;
    assert!(has_variable(&sent, "SLURM_CONTAINER=/old"));
}
