//! Filtered answers against `squeue`, on sites whose accounting is late, wrong or hides jobs.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use slurmrest::{
    Client,
    model::{Job, JobFilter},
};

use super::{side_by_side, site, soon, until_open};
use crate::support::{Daemon, Site, SiteBuilder, Suite, wait_until};

/// Enough that a listing costs far more than a few jobs.
const OTHER_JOBS: usize = 400;
const JOB_TABLE: &str = "alpha_job_table";

/// A client, and the routes of its requests.
struct Asker<'a> {
    site: &'a Site,
    user: &'a str,
    slurm: Client,
    routes: Arc<Mutex<Vec<String>>>,
}

impl<'a> Asker<'a> {
    async fn new(site: &'a Site, user: &'a str) -> Self {
        let routes = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&routes);
        let builder = site.client_builder(user);
        let builder = builder.on_request(move |sent| log.lock().unwrap().push(sent.route.clone()));
        let slurm = builder.connect().await.unwrap();
        Self {
            site,
            user,
            slurm,
            routes,
        }
    }

    /// Whether all jobs were listed since the last call.
    fn has_listed(&self) -> bool {
        let routes = std::mem::take(&mut *self.routes.lock().unwrap());
        routes
            .iter()
            .any(|route| route.contains("/slurm/") && route.ends_with("/jobs"))
    }

    fn squeue(&self, options: &str) -> BTreeSet<String> {
        let command = format!("squeue --all --states=all --array -h -o '%i %j %a' {options}");
        let lines = self.site.sh_as(self.user, &command);
        lines.lines().map(String::from).collect()
    }

    /// Compares the answer with squeue's, and returns whether it took a listing.
    async fn check(&self, options: &str) -> bool {
        self.has_listed();
        let found = self.slurm.jobs_matching(filter(options)).await.unwrap();
        assert_eq!(
            lines(&found),
            self.squeue(options),
            "{options} as {}",
            self.user
        );
        self.has_listed()
    }

    /// The same, where the answer must soon come without a listing.
    async fn check_until_cheap(&self, options: &str) {
        wait_until("no listing is needed", async || !self.check(options).await).await;
    }
}

fn filter(options: &str) -> JobFilter {
    let words = Vec::from_iter(options.split(' '));
    let add = |filter: JobFilter, option: &[&str]| match option[0] {
        "-u" => filter.user(option[1]),
        "-A" => filter.account(option[1]),
        "-n" => filter.name(option[1]),
        _ => filter.partition(option[1]),
    };
    words.chunks(2).fold(JobFilter::default(), add)
}

fn lines<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> BTreeSet<String> {
    let line = |job: Job| {
        format!(
            "{} {} {}",
            job.id,
            job.name,
            job.account.unwrap_or("(null)".into())
        )
    };
    jobs.into_iter()
        .flat_map(Job::each_task)
        .map(line)
        .collect()
}

fn start_with_other_jobs(site: SiteBuilder) -> Site {
    let site = site.start();
    let submit = format!("seq {OTHER_JOBS} | xargs -P4 -I@ sbatch -Q -H -J other --wrap true");
    site.sh_as("engineer", &submit);
    site
}

fn sql(site: &Site, statement: &str) {
    site.sh(&format!("mariadb slurm_acct_db -e \"{statement}\""));
}

#[test]
fn a_filter_equals_squeue_without_a_listing() {
    side_by_side(while_accounting_is_late_or_wrong);
}

#[tokio::main]
async fn while_accounting_is_late_or_wrong(suite: Suite) {
    // Its API has no route that could narrow a filter.
    if suite == Suite::Bookworm {
        return;
    }
    let site = site(suite).append("slurmdbd.conf", "CommitDelay=1");
    let site = start_with_other_jobs(site.append("slurm.conf", "Epilog=/tmp/epilog"));
    let epilog = format!(
        "[ ! -e /tmp/stuck-$SLURM_JOB_ID ] || {}",
        until_open("epilog-ends")
    );
    site.sh(&format!(
        "printf '#!/bin/sh\\n%s\\n' '{epilog}' >/tmp/epilog; chmod +x /tmp/epilog"
    ));
    let sbatch = |options: &str| site.sh_as("physicist", &format!("sbatch --parsable {options}"));

    // Jobs that accounting takes to have ended long ago, and one that the controller has lost.
    let rename = "[ $SLURM_ARRAY_TASK_ID = 1 ] || scontrol update JobId=$SLURM_JOB_ID Name=task";
    let tasks = sbatch(&format!("-J tasks -a 0-1 --wrap '{rename}'"));
    let ends = format!("squeue -h -t completed -j {tasks} | wc -l");
    wait_until("the tasks have ended", async || site.sh(&ends) == "2").await;
    let (done, stuck) = (
        sbatch("-J done --wrap true"),
        sbatch("-J stuck --wrap 'touch /tmp/stuck-$SLURM_JOB_ID'"),
    );
    let held = sbatch("-H -J Held -p batch,steady --wrap true");
    sbatch(&format!("-J array -a 1-30 -d afterok:{held} --wrap true"));
    sbatch("-J parts --begin now+1hour --wrap true : -n 1");
    let ends = format!("sacct -nX -j {done},{stuck} -o state | grep -c COMPLETED || true");
    wait_until("both have ended", async || site.sh(&ends) == "2").await;
    sql(
        &site,
        &format!("update {JOB_TABLE} set time_end = time_end - 86400 where time_end > 0"),
    );
    sql(
        &site,
        &format!(
            "create temporary table lost select * from {JOB_TABLE} where id_job = {held}; \
         update lost set id_job = 99999, job_db_inx = 99999; insert into {JOB_TABLE} select * from lost"
        ),
    );

    let questions = [
        "-u physicist",
        "-n held",
        "-A physics",
        "-u physicist -p steady",
        "-n stuck",
        "-n task",
    ];
    let asker = Asker::new(&site, "physicist").await;
    for options in questions {
        asker.check_until_cheap(options).await;
    }
    assert!(asker.check("-u engineer").await, "most jobs match");
    let store = asker.slurm.store().following(filter("-u physicist"));
    let store = store.interval(Duration::from_millis(200));
    store.jobs().await.unwrap();

    // slurmdbd commits these late.
    for round in 0..4 {
        site.sh_as("chemist", "sbatch -H --wrap true");
        sbatch(&format!("-H -J new -a 0-{round} --wrap true"));
        sbatch("-H -J new --wrap true");
        assert!(!asker.check("-u physicist").await);
        asker.check("-n new").await;
        Asker::new(&site, "chemist")
            .await
            .check("-u physicist")
            .await;
        asker.has_listed();
        let followed = store.refresh_jobs().await.unwrap();
        assert_eq!(lines(followed.iter()), asker.squeue("-u physicist"));
        assert!(!asker.has_listed());
    }
    drop(store);

    site.sh(&format!(
        "scontrol update JobId={held} Name=moved Account=teaching Partition=steady"
    ));
    for options in ["-n moved", "-n held", "-A teaching", "-A physics"] {
        asker.check_until_cheap(options).await;
    }

    site.stop_daemon(Daemon::Slurmdbd);
    sbatch("-H -J unheard --wrap true");
    site.sh(&format!("scontrol update JobId={held} Name=unheard"));
    // Older releases cannot list jobs at all without slurmdbd.
    if asker.slurm.jobs().await.is_ok() {
        asker.check("-u physicist").await;
    }
    site.start_daemon(Daemon::Slurmdbd);
    asker.check_until_cheap("-n unheard").await;
    asker.check_until_cheap("-u physicist").await;
    site.sh("touch /tmp/epilog-ends");

    // Nobody's large array is asked for its states, which would take minutes.
    let array = sbatch("-H -a 0-10000 --wrap true");
    let watcher = asker.slurm.watcher().interval(Duration::from_millis(200));
    let watch = watcher.watch(array.parse::<u32>().unwrap());
    asker.has_listed();
    wait_until("the array is seen", async || watch.status().is_some()).await;
    assert_eq!(watch.status().unwrap().parts, 10_001);
    tokio::time::sleep(Duration::from_secs(1)).await;
    let routes = asker.routes.lock().unwrap().clone();
    assert!(
        routes.iter().all(|route| !route.contains("/jobs")),
        "{routes:?}"
    );
    site.sh(&format!("scancel {array}"));
    assert!(!soon(watch.finished()).await.unwrap().succeeded());
}

#[test]
fn a_filter_equals_squeue_where_accounting_lacks_jobs() {
    side_by_side(while_accounting_hides_jobs);
}

#[tokio::main]
async fn while_accounting_hides_jobs(suite: Suite) {
    if suite != Suite::Forky {
        return;
    }
    let private = || site(suite).append("slurmdbd.conf", "PrivateData=jobs");
    let sites = [
        private(),
        private().append("slurm.conf", "PrivateData=jobs"),
        site(suite).append("slurm.conf", "AccountingStorageEnforce=associations,nojobs"),
        site(suite).without_accounting(),
    ];
    for site in sites.map(start_with_other_jobs) {
        // The physicist coordinates physics, and so may see more than a student.
        for user in ["chemist", "physicist", "student"] {
            site.sh_as(user, "sbatch -H -p batch -J shared --wrap true");
        }
        for user in ["student", "physicist", "root"] {
            let asker = Asker::new(&site, user).await;
            for options in ["-u chemist", "-n shared", "-u student"] {
                asker.check(options).await;
            }
        }
    }
}
