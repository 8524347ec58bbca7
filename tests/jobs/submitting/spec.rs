//! The values that a `JobSpec` takes, and its stored form.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{from_value, json};
use slurmrest::{
    ErrorKind::InvalidInput,
    model::{ArrayTasks, JobSpec, Memory},
};

use super::Server;

fn job() -> JobSpec {
    JobSpec::command("true")
}

fn stored(spec: &JobSpec) -> JobSpec {
    from_value(json!(spec)).unwrap()
}

#[test]
fn each_kind_of_value_sets_its_option() {
    let (path, tasks) = (PathBuf::from("/a b"), ArrayTasks::try_from("0-3").unwrap());
    for (spec, option, value) in [
        (job().error("/a b"), "error", "/a b"),
        (job().error(&path), "error", "/a b"),
        (job().output(Path::new("/a b")), "output", "/a b"),
        (job().output(path.display()), "output", "/a b"),
        (job().working_directory(path.clone()), "chdir", "/a b"),
        (job().memory("1G"), "mem", "1024"),
        (job().memory(Memory::from_mib(1024)), "mem", "1024"),
        (job().time_limit("1:30:00".to_owned()), "time", "90"),
        (job().time_limit(Duration::from_secs(61)), "time", "2"),
        (job().array(0..4), "array", "0-3"),
        (job().array(0..=3), "array", "0-3"),
        (job().array(0.."four".len()), "array", "0-3"),
        (job().array("0-3%2"), "array", "0-3%2"),
        (job().array(&tasks), "array", "0-3"),
    ] {
        assert_eq!(spec.value_of(option).unwrap().as_deref(), Some(value));
    }
}

/// The live suite shows that `sbatch` joins them. Copying the list for each would take minutes.
#[test]
fn very_many_pbs_variables_make_one_list() {
    let variables = Vec::from_iter((0..50_000).map(|n| format!("A_RATHER_LONG_NAME_{n}=1")));
    let script = format!("#!/bin/sh\n#PBS -v {}\n", variables.join("\n#PBS -v "));
    let exported = JobSpec::script(script).value_of("export").unwrap();
    assert!(exported == Some(variables.join(",")));
}

#[tokio::test]
async fn a_bad_value_is_refused_at_submit_even_after_being_stored() {
    let server = Server::start("24.11", 42).await;
    let written = json!({"command": "true", "options": ["--nodes=many"]});
    for (spec, words) in [
        (job().memory("lots"), "--mem"),
        (job().memory("0"), "zero"),
        (job().time_limit("1.5h"), "--time"),
        (job().time_limit("0:00"), "zero"),
        (job().array(0..0), "--array"),
        (job().array(-1..4), "--array"),
        (job().array(0..=u64::MAX), "--array"),
        (JobSpec::command([""; 0]), "empty list"),
        (JobSpec::command(["echo", "\0"]), "NUL"),
        (from_value(written).unwrap(), "--nodes"),
        #[cfg(unix)]
        {
            use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
            (job().error(Path::new(OsStr::from_bytes(b"\xff"))), "UTF-8")
        },
    ] {
        for spec in [stored(&spec), spec] {
            server.assert_refused(spec, InvalidInput, words).await;
        }
    }
    assert_eq!(crate::writes(&server.0).await, []);
}

#[cfg(unix)]
#[tokio::test]
async fn the_words_of_a_command_reach_the_program_unchanged() {
    let words = ["", "a  b", "it's", "$HOME `id` *", "\\\"; #", "a\r\nb\n"];
    let spec = JobSpec::command(["printf", "<%s>"].iter().chain(&words));
    let body = Server::start("24.11", 42).await.sent(spec).await;
    let script = body["script"].as_str().or(body["job"]["script"].as_str());
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", script.unwrap()]).output().unwrap();
    let expected = words.map(|word| format!("<{word}>")).concat();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
}

#[tokio::test]
async fn a_stored_spec_is_the_same_job() {
    let server = Server::start("24.11", 42).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "#!/bin/sh\n#SBATCH -t 5\ntrue\n").unwrap();
    let from_file = JobSpec::file(&file).unwrap().args(["x"]);
    drop(file);
    let command = (job().hold().name("a=b").env("SEED", "7"))
        .field("admin_comment", "ours")
        .next_component()
        .tasks(2);
    let form = json!({
        "command": "true",
        "env": {"SEED": "7"},
        "options": ["--hold", "--job-name=a=b"],
        "fields": {"admin_comment": "ours"},
        "next_components": [{"options": ["--ntasks=2"]}],
    });
    assert_eq!(json!(command), form);
    for spec in [command, from_file, super::with_line("-t 5")] {
        assert_eq!(server.sent(stored(&spec)).await, server.sent(spec).await);
    }
}

#[test]
fn what_would_be_another_job_is_neither_stored_nor_loaded() {
    let error = serde_json::to_string(&job().inherit().unwrap()).unwrap_err();
    assert!(error.to_string().contains("inherit()"), "{error}");
    for form in [
        json!({}),
        json!({"command": "true", "script": "#!/bin/sh"}),
        json!({"command": "true", "partition": "gpu"}),
    ] {
        assert!(from_value::<JobSpec>(form.clone()).is_err(), "{form}");
    }
}
