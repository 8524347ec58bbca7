//! Drivers that race, are killed, or meet a full queue run each job once.

use std::{
    fs,
    path::Path,
    process::{Child, Stdio},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::future::{join_all, try_join_all};
use slurmrest::{
    ErrorKind,
    model::{JobId, JobSpec, Timestamp},
};
use tokio::sync::Notify;

use super::shared_folder;
use crate::support::{Site, Suite, on_each_release, wait_until};

on_each_release!(drivers_run_each_job_once);

const CONF: &str = "
MinJobAge=2
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=2";

/// The look-back is over this limit, so that the older part of it takes other searches.
const DATABASE_CONF: &str = "MaxQueryTimeRange=20-0";

const FEW: &str = "
s add qos few MaxSubmitJobsPerUser=2
s modify user engineer set QOS+=few";

async fn drivers_run_each_job_once(suite: Suite) {
    let folder = shared_folder();
    let site = (Site::builder(suite).share(folder.path()))
        .append("slurm.conf", CONF)
        .append("slurmdbd.conf", DATABASE_CONF)
        .append("accounts.sh", FEW)
        .start();
    let runs = &folder.path().join("runs");
    fs::write(runs, "").unwrap();
    site.sh(&format!("chmod 666 {}", runs.display()));

    let (raced, killed, shapes, ()) = tokio::join!(
        race_and_kill_commands(&site, runs),
        stop_after_each_request(&site, runs),
        race_jobs_of_each_shape(&site, runs),
        wait_for_room(&site, runs),
    );
    let jobs = [raced, killed, shapes].concat();

    // A driver that comes back after the controller has purged everything gets the same ids.
    let reasons = || site.sh("squeue -ht all -o %r");
    let is_purged = async || reasons().lines().all(|reason| reason == "BeginTime");
    wait_until("only the drafts of killed drivers are left", is_purged).await;
    let slurm = site.client("physicist").await;
    for (name, id) in &jobs {
        assert_eq!(
            slurm.submit_once(spec(name, runs)).await.unwrap(),
            *id,
            "{name}"
        );
    }
    assert_eq!(site.sh("squeue -h"), "");

    let mut expected = Vec::from_iter(jobs.iter().map(|(name, id)| format!("{name} {id}")));
    expected.retain(|line| !line.starts_with("heterogeneous"));
    // Each of the array's two tasks writes its line.
    let array = expected.iter().find(|line| line.starts_with("array"));
    expected.extend(array.cloned());
    let written = fs::read_to_string(runs).unwrap();
    let (waited, mut written): (Vec<_>, Vec<_>) =
        written.lines().partition(|line| line.starts_with("room"));
    written.sort();
    expected.sort();
    assert_eq!(written, expected);
    assert_eq!(waited.len(), 4, "{waited:?}");
}

fn line_for(runs: &Path) -> String {
    format!(
        "echo $SLURM_JOB_NAME ${{SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}} >>{}",
        runs.display()
    )
}

fn spec(name: &str, runs: &Path) -> JobSpec {
    let spec = JobSpec::command(line_for(runs)).name(name);
    spec.partition("open")
        .working_directory("/tmp")
        .output("/dev/null")
}

/// Six processes submit each name, and half of them are killed at some moment.
async fn race_and_kill_commands(site: &Site, runs: &Path) -> Vec<(String, JobId)> {
    let mut jobs = Vec::new();
    for round in 0..3 {
        let name = format!("raced{round}");
        let mut command = site.slurmrest("physicist");
        let arguments = format!("submit --once -J {name} -D /tmp -o /dev/null -p open --wrap");
        command.args(arguments.split(' ')).arg(line_for(runs));
        command.stdout(Stdio::piped());
        let mut drivers: Vec<Child> = (0..6).map(|_| command.spawn().unwrap()).collect();
        for mut driver in drivers.split_off(3) {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..300))).await;
            driver.kill().unwrap();
            driver.wait().unwrap();
        }
        let finish =
            |driver: Child| tokio::task::spawn_blocking(|| driver.wait_with_output().unwrap());
        let outputs = try_join_all(drivers.into_iter().map(finish)).await.unwrap();
        assert!(
            outputs.iter().all(|output| *output == outputs[0]),
            "{outputs:?}"
        );
        let id = String::from_utf8_lossy(&outputs[0].stdout);
        jobs.push((name, id.trim().parse().unwrap()));
    }
    jobs
}

/// Drops the call after its first request, after its second, and so on, and then repeats it.
async fn stop_after_each_request(site: &Site, runs: &Path) -> Vec<(String, JobId)> {
    let stop_and_repeat = async |allowed: usize| {
        let (count, stop) = (AtomicUsize::new(0), Arc::new(Notify::new()));
        let stopping = Arc::clone(&stop);
        let slurm = site.client_builder("physicist").on_request(move |request| {
            let is_about_jobs = request.route.contains("/job");
            if is_about_jobs && count.fetch_add(1, Ordering::Relaxed) + 1 == allowed {
                stopping.notify_one();
            }
        });
        let (slurm, name) = (slurm.connect().await.unwrap(), format!("stopped{allowed}"));
        tokio::select! {
            biased;
            () = stop.notified() => {}
            outcome = slurm.submit_once(spec(&name, runs)) => assert!(outcome.is_ok(), "{outcome:?}"),
        }
        let id = slurm.submit_once(spec(&name, runs)).await.unwrap();
        (name, id)
    };
    join_all((1..=12).map(stop_and_repeat)).await
}

async fn race_jobs_of_each_shape(site: &Site, runs: &Path) -> Vec<(String, JobId)> {
    let slurm = site.client("physicist").await;
    let race = async |name: &str, shape: &dyn Fn(JobSpec) -> JobSpec| {
        let call = || slurm.submit_once(shape(spec(name, runs)));
        let (one, other) = tokio::try_join!(call(), call()).unwrap();
        assert_eq!((one, call().await.unwrap()), (other, other), "{name}");
        (name.to_owned(), one)
    };
    let held = race("held", &JobSpec::hold).await;
    let after_held = |spec: JobSpec| spec.dependency(format!("afterok:{}", held.1));
    let later = Timestamp::from_unix(4_000_000_000).unwrap();
    let deferred = |spec: JobSpec| spec.begin(later);
    let (dependent, deferred, array, heterogeneous) = tokio::join!(
        race("dependent", &after_held),
        race("deferred", &deferred),
        race("array", &|spec| spec.array("0-1%1")),
        race("heterogeneous", &|spec| spec.hold().next_component().hold()),
    );
    let state = |id: JobId| {
        site.sh(&format!(
            "SLURM_TIME_FORMAT=%s squeue -hj {id} -O State:8,EligibleTime"
        ))
    };
    assert_eq!(state(deferred.1).trim(), "PENDING 4000000000");
    assert!(state(held.1).starts_with("PENDING") && state(dependent.1).starts_with("PENDING"));
    site.sh(&format!(
        "scontrol release {}; scontrol update job={} start=now",
        held.1, deferred.1
    ));

    // The site has only one node that runs jobs, and each component needs its own.
    let components = state(heterogeneous.1);
    assert_eq!(components.matches("PENDING").count(), 2);
    assert!(!components.contains("4102444807"), "{components}");
    slurm.cancel(heterogeneous.1).await.unwrap();

    // As from sbatch, and unlike a held job, one that no node can run is refused.
    let error = slurm
        .submit_once(spec("huge", runs).memory("900G"))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Rejected, "{error}");
    let mended = race("huge", &|spec| spec).await;
    vec![held, dependent, deferred, array, heterogeneous, mended]
}

async fn wait_for_room(site: &Site, runs: &Path) {
    let slurm = site.client("engineer").await;
    let few = |name: &str| spec(name, runs).qos("few");
    let filler = slurm
        .submit(few("filler").array(0..2).hold())
        .await
        .unwrap();

    let error = slurm
        .submit(few("late").wait_for_room("0:01"))
        .await
        .unwrap_err();
    assert!(error.is_queue_full(), "{error}");
    let never = few("never").array(0..3).wait_for_room("1:00:00");
    assert!(!slurm.submit(never).await.unwrap_err().is_queue_full());
    let mut command = site.slurmrest("engineer");
    let refused = crate::common::run(command.args(["submit", "-q", "few", "--wrap", "true"]));
    assert_eq!(refused.code, Some(75), "{refused:?}");

    let patient = |name: &str| few(name).wait_for_room("5:00");
    let make_room = async {
        tokio::time::sleep(Duration::from_secs(2)).await;
        slurm.cancel(filler).await
    };
    let (_, _, one, other, ..) = tokio::try_join!(
        slurm.submit(patient("room1")),
        slurm.submit(patient("room2")),
        slurm.submit_once(patient("room3")),
        slurm.submit_once(patient("room3")),
        slurm.submit_once(patient("room4")),
        make_room,
    )
    .unwrap();
    assert_eq!(one, other);
}
