//! Reading jobs, waiting for them and storing them, against `scontrol`, `squeue` and `sacct`.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use slurmrest::{
    Client, ErrorKind,
    model::{Job, JobFilter, JobId, JobState, Timestamp},
    store::Store,
    watch::{LogOptions, Watcher},
};

use super::{assert_kind, assert_none, job, sbatch, task};
use crate::{behaviour::Stage, common::Row, site::Site};

pub async fn running_jobs(site: &Site) {
    let slurm = site.client("physicist").await;
    let specs = [
        job("sleep 2").name("fine"),
        job("sleep 1; exit 3").name("007"),
        job("exit $SLURM_ARRAY_TASK_ID")
            .name("two words")
            .option("array", "0-1"),
    ];
    let mut ids = Vec::new();
    for spec in specs {
        ids.push(slurm.submit(spec).await.unwrap());
    }
    let watched = [&ids[..], &[task(ids[2], 0)]].concat();
    let outcomes = watcher(site, &slurm).wait_all(watched).await;
    let states: Vec<_> = outcomes
        .into_iter()
        .map(|outcome| outcome.unwrap().state)
        .collect();
    use JobState::{Completed, Failed};
    assert_eq!(states, [Completed, Failed, Failed, Completed]);
    let failed = slurm.wait(ids[1]).await.unwrap();
    assert_eq!(failed.exit.unwrap().to_string(), "3:0");
    assert_ne!(watcher(site, &slurm).events([ids[0]]).count().await, 0);
    // The site's files are not this host's.
    let unseen = slurm.logs(ids[1], LogOptions::default()).next().await;
    let unseen = unseen.unwrap().unwrap_err().to_string();
    let path = &site.show(&format!("job {}", ids[1]))[0]["StdOut"];
    assert!(unseen.contains(path), "{unseen}");

    ids.push(sbatch(
        site,
        "chemist",
        "-J running -c 2 --wrap 'sleep 600'",
    ));
    site.wait_for(&format!("squeue -hj {} -o %T", ids[3]), "RUNNING");
    ids.push(sbatch(
        site,
        "chemist",
        "-J held --hold --array=1-9:2 --comment=why --wrap true",
    ));
    let all = slurm.jobs().await.unwrap();
    assert_eq!(
        all.len().to_string(),
        site.sh("scontrol -ao show job | wc -l")
    );
    let streamed: Vec<Job> = slurm.stream_jobs().try_collect().await.unwrap();
    let sorted_ids = |jobs: &[Job]| {
        let mut ids = Vec::from_iter(jobs.iter().map(|job| job.id));
        ids.sort();
        ids
    };
    assert_eq!(sorted_ids(&streamed), sorted_ids(&all));
    let filter = JobFilter::default()
        .user("chemist")
        .state(JobState::Running);
    let running = slurm.jobs_matching(filter).await.unwrap();
    assert_eq!(Vec::from_iter(running.iter().map(|job| job.id)), [ids[3]]);
    let mut found = Vec::new();
    for &id in &ids {
        let (records, rows) = (
            slurm.job(id).await.unwrap(),
            site.show(&format!("job {id}")),
        );
        assert_eq!(records.len(), rows.len(), "{id}");
        for row in rows {
            let is_it = |job: &&Job| job.raw_id.to_string() == row["JobId"];
            for jobs in [&records, &all] {
                found.extend(differences(jobs.iter().find(is_it).unwrap(), &row));
            }
        }
    }
    assert_none(&found);
    assert_kind(slurm.job(999_999).await, ErrorKind::NotFound);
    stored_jobs(site).await;
}

/// The store polls only when it is refreshed, so that a replay sees the same replies.
async fn stored_jobs(site: &Site) {
    let never = Duration::from_secs(3600);
    let slurm = site.client("physicist").await;
    let store = slurm.store().interval(never).listing_interval(never);
    // In a short queue, every change is cheaper to learn by a listing.
    let submit = "sbatch -p open -t 10 -J stored --hold --wrap true";
    site.sh_as("chemist", &format!("for _ in {{1..30}}; do {submit}; done"));
    store.jobs().await.unwrap();

    let array = sbatch(
        site,
        "chemist",
        "-J stored --hold --array=1-4 --wrap 'sleep 600'",
    );
    assert_equals_squeue(site, &store).await;
    site.sh(&format!("scontrol release {array}_1"));
    site.wait_for("squeue -hn stored -t R -o %K", "1");
    assert_equals_squeue(site, &store).await;
    site.sh(&format!("scancel {array}"));
    site.wait_for(&format!("squeue -hj {array}"), "");
    assert_equals_squeue(site, &store).await;

    let nodes = store.nodes().await.unwrap();
    assert_eq!(nodes.items.len(), site.show("node").len());
}

async fn assert_equals_squeue(site: &Site, store: &Store) {
    let jobs = store.refresh_jobs().await.unwrap();
    let jobs = jobs.iter().filter(|job| job.name == "stored");
    let rows = jobs.flat_map(|job| job.ids().map(|id| format!("{id} {}", job.state)));
    let mut stored = Vec::from_iter(rows);
    stored.sort();
    let listed = site.sh("squeue -ahr -t all -n stored -o '%i %T' | LC_ALL=C sort");
    assert_eq!(stored.join("\n"), listed);
}

/// `squeue` and `scontrol` go on working while slurmdbd is down.
pub async fn without_slurmdbd(site: &Site) {
    let slurm = site.client_with(site.token("root")).retries(0);
    let slurm = slurm.connect().await.unwrap();
    slurm.partitions().await.unwrap();
    let id = sbatch(site, "root", "--hold --wrap true");
    site.sh("/lab/daemon stop slurmdbd");

    // No daemon has accepted this client's token yet, and still the outage is not blamed on it.
    let newcomer = site.client_with(site.token("student")).retries(0);
    let newcomer = newcomer.connect().await.unwrap();
    assert_kind(newcomer.qos().await, ErrorKind::Unavailable);
    assert!(site.sh("scontrol ping").contains("is UP"));
    assert!(newcomer.ping().await.unwrap()[0].responding);

    // These releases open the database before they do anything else.
    if !site.is_before("23.02") && site.is_before("24.05.3") {
        return assert_kind(slurm.jobs().await, ErrorKind::Unavailable);
    }
    let row = site.show(&format!("job {id}")).remove(0);
    for jobs in [slurm.job(id).await, slurm.jobs().await] {
        let job = jobs.unwrap().into_iter().find(|job| job.id == id);
        assert_none(&differences(&job.unwrap(), &row));
    }
    assert_kind(slurm.job(999_999).await, ErrorKind::NotFound);
    assert_kind(slurm.qos().await, ErrorKind::Unavailable);
}

pub async fn purged_jobs(site: &Site) {
    let slurm = site.client("physicist").await;
    let [fine, failed, array] = ["fine", "007", "two words"].map(|name| {
        let id = site.sh(&format!(
            "sacct -naXP -S now-1hour --name '{name}' -o jobid | head -1"
        ));
        JobId::from(id.parse::<JobId>().unwrap().base())
    });
    site.sh("echo MinJobAge=2 >>/etc/slurm/slurm.conf
        /lab/daemon stop slurmctld; /lab/daemon start slurmctld");
    site.wait_for("squeue -aht all", "");

    let outcomes = watcher(site, &slurm).wait_all([fine, failed, array]).await;
    let states: Vec<_> = outcomes
        .into_iter()
        .map(|outcome| outcome.unwrap().state)
        .collect();
    assert_eq!(
        states,
        [JobState::Completed, JobState::Failed, JobState::Failed]
    );
    let found = slurm.find_job(fine).await.unwrap().remove(0);
    assert!(
        found.state == JobState::Completed && found.controller.is_none(),
        "{found:?}"
    );
    assert_kind(slurm.find_job(999_999).await, ErrorKind::NotFound);
}

fn watcher(site: &Site, slurm: &Client) -> Watcher {
    slurm.watcher().interval(site.poll_interval())
}

fn differences(job: &Job, row: &Row) -> Vec<String> {
    let text = |value: &dyn ToString| Some(value.to_string());
    let time = |time: Option<Timestamp>| time.map(|time| time.unix().to_string());
    let user = job
        .user
        .as_ref()
        .map(|name| format!("{name}({})", job.user_id.unwrap()));
    let mut columns = vec![
        ("JobName", text(&job.name)),
        ("JobState", text(&job.state)),
        ("UserId", user),
        ("Account", job.account.clone()),
        ("QOS", job.qos.clone()),
        ("Partition", text(&job.partition)),
        ("Comment", job.comment.clone()),
        ("TimeLimit", job.time_limit.map(|limit| limit.to_string())),
        ("SubmitTime", time(job.submit_time)),
        ("StartTime", time(job.start_time)),
        ("NodeList", job.nodes.clone()),
        ("WorkDir", job.working_directory.clone()),
    ];
    if job.is_finished() {
        columns.push(("ExitCode", job.exit.map(|exit| exit.to_string())));
        columns.push(("EndTime", time(job.end_time)));
    }
    // Until a task starts, its path has no value for `%a`.
    if job.array_tasks.is_none() {
        columns.push(("StdOut", job.standard_output.clone()));
    }
    columns.retain(|(column, ours)| ours.as_deref() != row.get(column));
    let describe = |(column, ours): (&str, Option<String>)| {
        format!(
            "{column} of job {} is {ours:?}, not {:?}",
            job.id,
            row.get(column)
        )
    };
    columns.into_iter().map(describe).collect()
}
