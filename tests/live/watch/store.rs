//! The store, against `squeue`, while jobs come and go.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use slurmrest::{
    model::{ArrayTasks, Job, JobFlag},
    store::Store,
};

use super::{FORGETFUL, side_by_side, site, soon};
use crate::support::{Daemon, Site, Suite, wait_until};

const USERS: [&str; 2] = ["physicist", "chemist"];
const ROUNDS: usize = 12;

/// Most of the time goes to waiting for purges, so the releases run side by side.
#[test]
fn the_store_equals_squeue_after_a_churn() {
    side_by_side(churn);
}

#[tokio::main]
async fn churn(suite: Suite) {
    let site = site(suite).append("slurm.conf", FORGETFUL);
    let site = site.append("slurm.conf", "PrivateData=jobs").start();
    // In a short queue, every change is cheaper to learn by a listing.
    for user in USERS {
        site.sh_as(user, "for _ in {1..100}; do sbatch -H --wrap true; done");
    }
    let routes = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&routes);
    let builder = site.client_builder("root");
    let builder =
        builder.on_request(move |request| log.lock().unwrap().push(request.route.clone()));
    let slurm = builder.connect().await.unwrap();
    let stores = ["root", "chemist"].map(|user| {
        let store = slurm.as_user(user).store();
        let store = store.interval(Duration::from_millis(500));
        (user, store.listing_interval(Duration::MAX))
    });
    let compare = async || {
        for (user, store) in &stores {
            assert_equals_squeue(&site, user, store).await;
        }
    };
    compare().await;

    let mut random = fastrand::Rng::with_seed(17);
    for round in 0..ROUNDS {
        for _ in 0..3 {
            let user = random.choice(USERS).unwrap();
            let action = action(&mut random, user);
            // Slurm refuses what does not suit a job's state.
            site.sh(&format!("{{ {action}; }} || true"));
        }
        compare().await;
        if round == ROUNDS / 2 {
            assert_outage_is_staleness(&site, &stores[0].1).await;
        }
    }
    site.sh("scancel --name=churn");
    wait_until("the jobs are purged", async || {
        compare().await;
        site.sh("squeue -aht all --name=churn").is_empty()
    })
    .await;
    compare().await;

    let routes = routes.lock().unwrap();
    let count = |end| routes.iter().filter(|route| route.ends_with(end)).count();
    if count("/jobs/state") > 0 {
        let (listings, lookups) = (count("/jobs"), count("/job/{}"));
        assert!(
            listings < ROUNDS && lookups > ROUNDS,
            "{listings}, {lookups}"
        );
    }
}

/// A command for root, about one of the jobs or tasks that the churn has submitted.
fn action(random: &mut fastrand::Rng, user: &str) -> String {
    let sbatch = format!("cd /tmp; runuser -u {user} -- sbatch -J churn -o /dev/null -t 10");
    let line = random.u8(1..6);
    let one = |state| format!("$(squeue -ahr -n churn -t {state} -o %i | head -{line} | tail -1)");
    match random.u8(..12) {
        0 => format!("{sbatch} --wrap 'sleep 600'"),
        1 => format!("{sbatch} --wrap 'sleep 1; exit 3'"),
        2 => format!("{sbatch} --array=1-6%2 --wrap 'sleep 2'"),
        3 => format!("{sbatch} --array=0-9:3%1 --wrap 'sleep 600'"),
        4 => format!("{sbatch} -H --array=$(seq -s, 1 7 400),402 --wrap true"),
        5 => format!("{sbatch} -H --wrap true : -J churn"),
        6 => format!("scancel {}", one("R")),
        7 => format!("scancel {}", one("PD")),
        8 => format!("scancel $(echo {} | cut -d_ -f1)", one("PD")),
        9 => format!("scontrol requeue {}", one("R")),
        10 => format!("scontrol suspend {}", one("R")),
        _ => format!("scontrol update JobId={} Nice=5", one("PD")),
    }
}

/// Compares a poll during which the queue stood still.
async fn assert_equals_squeue(site: &Site, user: &str, store: &Store) {
    let squeue = || {
        let rows = site.sh_as(user, "squeue -ahr -t all -o '%i %T %u %a %P'");
        BTreeSet::from_iter(rows.lines().map(str::to_owned))
    };
    wait_until("the queue stands still", async || {
        let before = squeue();
        let jobs = soon(store.refresh_jobs()).await.unwrap();
        if before != squeue() {
            return false;
        }
        let stored = BTreeSet::from_iter(jobs.iter().flat_map(as_squeue));
        let (mut missing, extra) = (&before - &stored, &stored - &before);
        // slurmrestd cuts a long list of tasks off, and no route has the rest once they are cancelled.
        for job in jobs.iter().filter(|job| job.is_finished()) {
            if (job.array_tasks.as_ref()).is_some_and(ArrayTasks::is_truncated) {
                missing.retain(|row| !row.starts_with(&format!("{}_", job.id)));
            }
        }
        assert!(
            missing.is_empty() && extra.is_empty(),
            "on {:?}, {user}'s store lacks {missing:?} and has {extra:?}",
            site.suite
        );
        true
    })
    .await;
}

fn as_squeue(job: &Job) -> Vec<String> {
    let is_completing = job.state_flags.contains(&JobFlag::Completing);
    let state = if is_completing {
        JobFlag::Completing.as_str()
    } else {
        job.state.as_str()
    };
    let (user, account) = (job.user.as_ref().unwrap(), job.account.as_ref().unwrap());
    let row = |id| format!("{id} {state} {user} {account} {}", job.partition);
    job.ids().map(row).collect()
}

async fn assert_outage_is_staleness(site: &Site, store: &Store) {
    site.stop_daemon(Daemon::Slurmctld);
    soon(store.refresh_jobs()).await.unwrap_err();
    let stale = store.jobs().await.unwrap();
    assert!(stale.error.is_some() && stale.items.len() >= 200);
    site.start_daemon(Daemon::Slurmctld);
    wait_until("the store is current", async || {
        store.refresh_jobs().await.is_ok()
    })
    .await;
}
