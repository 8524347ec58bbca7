//! Cancelling, holding, signalling and requeueing reach what they name, and nothing else.

use serde_json::json;
use slurmrest::{
    Client,
    ErrorKind::{InvalidInput, NotFound, Permission, Rejected, Unsupported},
    model::{ApiVersion, ExitStatus, Job, JobFilter, JobId, JobState, PendingReason, Signal},
};

use super::{
    Stage, UNKNOWN_JOB, assert_kind, client, confirm, deferred, eventually, is_before, only, send,
    sleeper, spec, task, version,
};

pub async fn only_the_owner_cancels_a_job(site: &impl Stage) {
    let (slurm, other) = (client(site, "chemist").await, client(site, "student").await);
    let id = slurm
        .submit(sleeper().partition("hidden").hold())
        .await
        .unwrap();
    let listed = other.jobs().await.unwrap();
    assert!(listed.iter().any(|job| job.id == id && job.is_held()));

    let naive = send(site, "student", &format!("DELETE slurm/job/{id}"), None).await;
    let looks_fine = naive.status == 200 && naive.json()["errors"] == json!([]);
    assert_eq!(looks_fine, !is_before(&slurm, "24.11").await);
    assert_kind(other.cancel(id).await, Permission);
    assert_kind(other.release_job(id).await, Permission);
    assert_kind(slurm.signal(id, Signal::USR1).await, Rejected);
    // A plain job has no tasks, and must not be taken for one.
    assert!(slurm.cancel(task(id, 4)).await.is_err());
    assert_queue(site, &slurm, id, "held").await;

    for _ in 0..2 {
        slurm.cancel(id).await.unwrap();
        assert_queue(site, &slurm, id, "").await;
    }
    assert_eq!(only(&slurm, id).await.state, JobState::Cancelled);
    assert_kind(slurm.hold_job(id).await, Rejected);
    assert_kind(slurm.cancel(UNKNOWN_JOB).await, NotFound);
    assert_kind(slurm.hold_job(UNKNOWN_JOB).await, NotFound);
}

pub async fn one_task_is_cancelled_alone(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let tasks = sleeper().partition("open").option("array", "0-4%2");
    let array = slurm.submit(tasks).await.unwrap();
    site.let_start(task(array, 0));
    site.let_start(task(array, 1));
    assert_queue(site, &slurm, array, "_0:R _1:R _2:PD _3:PD _4:PD").await;
    assert_state_route_names_task(site, &slurm, array).await;

    slurm.hold_job(array).await.unwrap();
    let other = client(site, "chemist").await;
    assert_kind(other.cancel(task(array, 0)).await, Permission);
    // A running task, and one that shares its record with others.
    assert_eq!(only(&slurm, task(array, 3)).await.id, task(array, 3));
    slurm.cancel(task(array, 0)).await.unwrap();
    slurm.cancel(task(array, 3)).await.unwrap();
    assert_queue(site, &slurm, array, "_1:R _2:held _4:held").await;
    let rest = slurm
        .job(array)
        .await
        .unwrap()
        .pop()
        .unwrap()
        .array_tasks
        .unwrap();
    assert_eq!(
        (Vec::from_iter(rest.iter()), rest.max_running()),
        (vec![2, 4], Some(2))
    );
    let watcher = slurm.watcher().interval(site.poll_interval());
    assert_eq!(
        watcher.wait(task(array, 0)).await.unwrap().state,
        JobState::Cancelled
    );

    // The last task to start keeps the array's own number.
    slurm.cancel(task(array, 1)).await.unwrap();
    slurm.release_job(array).await.unwrap();
    site.let_start(task(array, 2));
    site.let_start(task(array, 4));
    assert_queue(site, &slurm, array, "_2:R _4:R").await;
    assert_eq!(only(&slurm, task(array, 4)).await.raw_id, array.base());
    slurm.cancel(task(array, 4)).await.unwrap();
    assert_queue(site, &slurm, array, "_2:R").await;
    slurm.cancel(array).await.unwrap();
    assert_queue(site, &slurm, array, "").await;
}

/// From v0.0.41, `jobs/state` names a started task by its own number.
async fn assert_state_route_names_task(site: &impl Stage, slurm: &Client, array: JobId) {
    let own_number = only(slurm, task(array, 0)).await.raw_id;
    assert_ne!(own_number, array.base());
    if is_before(slurm, "23.11.5").await {
        return;
    }
    let request = format!("GET slurm/jobs/state?job_id={array}");
    let states = send(site, "physicist", &request, None).await.json();
    let prefix = match version(site).await {
        ApiVersion::V40 => array.base(),
        _ => own_number,
    };
    let rows = states["jobs"].as_array().unwrap();
    let first = rows
        .iter()
        .find(|row| row["job_id"] == format!("{prefix}_0"));
    assert_eq!(first.unwrap()["state"][0], "RUNNING");
}

/// Nor may `7+1` reach the unrelated job 8.
pub async fn a_pending_component_is_not_cancelled_alone(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let plain = slurm.submit(deferred()).await.unwrap();
    let neighbour = slurm.submit(deferred()).await.unwrap();
    assert_kind(slurm.cancel(component(plain, 1)).await, NotFound);
    assert_queue(site, &slurm, neighbour, "PD").await;

    let pair = deferred().name("first").next_component().name("second");
    let pair = slurm.submit(pair).await.unwrap();
    for id in [component(pair, 1), JobId::from(pair.base() + 1)] {
        assert_kind(slurm.cancel(id).await, Rejected);
    }
    let second = slurm.cancel_matching(JobFilter::default().name("second"));
    assert_kind(second.await.unwrap().into_result(), Rejected);
    assert_queue(site, &slurm, pair, "+0:PD +1:PD").await;
    // The first component stands for the whole job, but not yet in 21.08.
    let is_old = is_before(&slurm, "22.05").await;
    let whole = if is_old { pair } else { component(pair, 0) };
    slurm.cancel(whole).await.unwrap();
    assert_queue(site, &slurm, pair, "").await;
}

pub async fn jobs_are_cancelled_by_filter(site: &impl Stage) {
    let (slurm, other) = (
        client(site, "engineer").await,
        client(site, "chemist").await,
    );
    let sweep = sleeper().name("sweep").partition("open");
    let kept = slurm.submit(deferred().name("kept")).await.unwrap();
    let others = other.submit(sweep.clone().hold()).await.unwrap();
    let single = slurm.submit(sweep.clone().hold()).await.unwrap();
    let array = slurm.submit(sweep.option("array", "0-2%1")).await.unwrap();
    site.let_start(task(array, 0));
    assert_queue(site, &slurm, array, "_0:R _1:PD _2:PD").await;

    assert_kind(
        slurm.cancel_matching(JobFilter::default()).await,
        InvalidInput,
    );
    let named = || JobFilter::default().name("sweep");
    let cancelled = slurm.cancel_matching(named().state(JobState::Pending));
    let cancelled = cancelled.await.unwrap();
    assert_eq!(
        cancelled.succeeded,
        [single, task(array, 1), task(array, 2)]
    );
    let refused = cancelled
        .failed
        .iter()
        .map(|(id, error)| (*id, error.kind()));
    assert_eq!(Vec::from_iter(refused), [(others, Permission)]);
    assert_queue(site, &slurm, array, "_0:R").await;

    for expected in [vec![array], Vec::new()] {
        let cancelled = slurm
            .cancel_matching(named().user("engineer"))
            .await
            .unwrap();
        assert_eq!(cancelled.into_result().unwrap(), expected);
        assert_queue(site, &slurm, array, "").await;
    }
    for (id, left) in [(kept, "PD"), (others, "held"), (single, "")] {
        assert_queue(site, &slurm, id, left).await;
    }
}

pub async fn a_hold_reaches_every_part(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let options = [
        ("comment", "kept"),
        ("nice", "5"),
        ("mail-type", "END"),
        ("ntasks", "2"),
    ];
    let plain = options
        .iter()
        .fold(deferred(), |spec, (name, value)| spec.option(name, value));
    let plain = slurm.submit(plain.option("no-requeue", "")).await.unwrap();
    let show = format!(
        "scontrol -o show job {plain} | sed -E 's/ (Priority|Reason|LastSchedEval|AllocNode:Sid)=[^ ]*//g'"
    );
    let before = site.run_command(&show);
    assert_kind(
        client(site, "chemist").await.hold_job(plain).await,
        Permission,
    );
    slurm.hold_job(plain).await.unwrap();
    assert_queue(site, &slurm, plain, "held").await;
    slurm.release_job(plain).await.unwrap();
    assert_queue(site, &slurm, plain, "PD").await;
    assert_eq!(site.run_command(&show), before);

    let pair = slurm
        .submit(deferred().next_component().tasks(1))
        .await
        .unwrap();
    slurm.hold_job(pair).await.unwrap();
    assert_queue(site, &slurm, pair, "+0:held +1:held").await;
    slurm.release_job(component(pair, 1)).await.unwrap();
    assert_queue(site, &slurm, pair, "+0:held +1:PD").await;

    let array = slurm
        .submit(deferred().option("array", "0-2"))
        .await
        .unwrap();
    // This gives one task a record of its own, which a hold of the array must reach too.
    let split = site.run_command(&format!("scontrol update JobId={array}_0 Comment=apart"));
    slurm.hold_job(array).await.unwrap();
    assert_queue(site, &slurm, array, "_0:held _1:held _2:held").await;
    if split.is_some() {
        slurm.release_job(task(array, 0)).await.unwrap();
        // Only v0.0.38 and earlier reach a task that shares its record.
        let shared = slurm.release_job(task(array, 1)).await;
        if is_before(&slurm, "24.05").await {
            shared.unwrap();
            assert_queue(site, &slurm, array, "_0:PD _1:PD _2:held").await;
        } else {
            assert_kind(shared, Unsupported);
            assert_queue(site, &slurm, array, "_0:PD _1:held _2:held").await;
        }
    }
    slurm.release_job(array).await.unwrap();
    assert_queue(site, &slurm, array, "_0:PD _1:PD _2:PD").await;
}

pub async fn only_an_administrator_lifts_an_administrators_hold(site: &impl Stage) {
    let (owner, root) = (client(site, "chemist").await, client(site, "root").await);
    let id = owner.submit(deferred()).await.unwrap();
    for (holder, reason) in [
        (&owner, PendingReason::HeldByUser),
        (&root, PendingReason::HeldByAdmin),
    ] {
        owner.release_job(id).await.unwrap();
        holder.hold_job(id).await.unwrap();
        confirm(site, &format!("squeue -hj {id} -o %r"), reason.as_str());
        assert_eq!(only(&owner, id).await.pending_reason(), Some(reason));
    }
    assert_kind(owner.release_job(id).await, Permission);
    root.release_job(id).await.unwrap();
    assert_queue(site, &owner, id, "PD").await;
}

pub async fn a_signal_reaches_the_script(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let traps = "trap 'exit 7' USR1; trap 'exit 8' USR2; trap 'echo hung up' HUP";
    let script =
        spec(&format!("{traps}; echo ready; while :; do sleep 0.2; done")).output("%j.out");
    let id = slurm.submit(script.partition("open")).await.unwrap();
    site.let_start(id);
    confirm(site, &format!("cat /tmp/{id}.out"), "ready");
    // The script would exit with 8 if it got this.
    let spared = slurm.signal_steps(id, Signal::USR2).await;
    let alone = slurm.signal_script(id, "HUP".parse().unwrap()).await;
    let is_pinned_to_older = site
        .pinned_version()
        .is_some_and(|api| api < ApiVersion::V40);
    if is_before(&slurm, "23.11.7").await || is_pinned_to_older {
        assert_kind(spared, Unsupported);
        assert_kind(alone, Unsupported);
    } else {
        spared.and(alone).unwrap();
        confirm(site, &format!("tail -n 1 /tmp/{id}.out"), "hung up");
    }
    slurm.signal(id, Signal::USR1).await.unwrap();
    site.let_exit(id, 7);
    assert_queue(site, &slurm, id, "").await;
    let job = only(&slurm, id).await;
    assert_eq!(
        (job.state, job.exit),
        (JobState::Failed, Some(ExitStatus::exited(7)))
    );
}

pub async fn a_job_is_requeued(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let id = slurm.submit(sleeper().partition("open")).await.unwrap();
    site.let_start(id);
    assert_queue(site, &slurm, id, "R").await;
    if version(site).await < ApiVersion::V45 {
        return assert_kind(slurm.requeue(id).await, Unsupported);
    }
    assert_kind(client(site, "chemist").await.requeue(id).await, Permission);
    assert_kind(slurm.requeue(component(id, 0)).await, InvalidInput);
    slurm.requeue(id).await.unwrap();
    assert_queue(site, &slurm, id, "PD").await;
    assert_eq!(only(&slurm, id).await.restarts, 1);
}

fn component(job: JobId, offset: u32) -> JobId {
    JobId::Component {
        leader: job.base(),
        offset,
    }
}

/// Waits until `squeue` and the client both show these unfinished parts of a job, such as
/// `_0:R _1:held`. A job without parts has only its state.
async fn assert_queue(site: &impl Stage, slurm: &Client, id: JobId, expected: &str) {
    let squeue = format!("squeue -ahrj {id} -o '%i:%t:%r' | LC_ALL=C sort");
    let shorten = "sed -E 's/PD:JobHeld.*/held:/; s/:[^:]*$//; s/^[0-9]+:?//' | xargs";
    confirm(site, &format!("{squeue} | {shorten}"), expected);

    let describe = |job: Job| {
        let state = match job.state {
            JobState::Pending if job.is_held() => "held",
            JobState::Pending => "PD",
            _ => "R",
        };
        let part = format!("{}:{state}", job.id).replacen(&id.to_string(), "", 1);
        part.trim_start_matches(':').to_owned()
    };
    let mut records = slurm.uncached().job(id).await.unwrap();
    records.retain(|job| !job.state.has_ended());
    let mut parts = Vec::from_iter(records.iter().flat_map(Job::each_task).map(describe));
    parts.sort();
    assert_eq!(parts.join(" "), expected, "job {id}");
}
