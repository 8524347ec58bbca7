//! Cancelling and holding on each API version that a release serves, not only on the best one.

use std::sync::Arc;

use slurmrest::{
    Client,
    model::{ApiVersion, JobFilter, JobId, JobSpec, JobState},
};

use crate::{
    behaviour::{Stage, control},
    common,
    support::{Site, Suite, on_each_release},
};

on_each_release!(only_what_is_named_is_reached);

/// A site whose clients speak one API version.
struct Pinned<'a>(&'a Site, u8);

async fn only_what_is_named_is_reached(suite: Suite) {
    let quick = "SchedulerParameters=batch_sched_delay=0,sched_interval=2";
    let site = Arc::new(Site::builder(suite).append("slurm.conf", quick).start());
    for &api in suite.apis() {
        println!("v0.0.{api}");
        let pinned = Pinned(&site, api);
        control::only_the_owner_cancels_a_job(&pinned).await;
        control::one_task_is_cancelled_alone(&pinned).await;
        control::a_pending_component_is_not_cancelled_alone(&pinned).await;
        control::a_hold_reaches_every_part(&pinned).await;
        control::a_signal_reaches_the_script(&pinned).await;
        a_job_that_starts_during_the_listing_is_spared(&site, api).await;
    }
    the_command_cancels_many(&site, &site.client("physicist").await).await;
}

async fn a_job_that_starts_during_the_listing_is_spared(site: &Arc<Site>, api: u8) {
    let submit = |more: &str| {
        let sbatch = format!("sbatch --parsable -H -J race -p open {more} --wrap 'sleep 600'");
        site.sh_as("physicist", &sbatch).parse::<JobId>().unwrap()
    };
    let (starting, waiting, array) = (submit(""), submit(""), submit("--array=0-2"));
    let observed = Arc::clone(site);
    let builder = super::pinned(site, "physicist", api).on_request(move |request| {
        if request.route.starts_with("GET") && request.route.ends_with("/jobs") {
            observed.sh(&format!(
                "scontrol release {starting},{array}_0
                 until [[ $(squeue -hn race -t R | wc -l) == 2 ]]; do ((SECONDS < 90)); sleep 0.1; done"
            ));
        }
    });
    let slurm = builder.build().unwrap();
    let pending = JobFilter::default().name("race").state(JobState::Pending);
    let cancelled = slurm.cancel_matching(pending).await.unwrap();
    assert!(cancelled.succeeded.contains(&waiting) && !cancelled.succeeded.contains(&starting));
    let left = site.sh("squeue -hrn race -S i -o '%i %t' | xargs; scancel -n race");
    assert_eq!(left, format!("{starting} R {array}_0 R"), "{cancelled:?}");
}

async fn the_command_cancels_many(site: &Site, slurm: &Client) {
    let mut ids = vec!["999999".to_owned()];
    for _ in 0..20 {
        let spec = JobSpec::command("true").name("many").hold();
        ids.push(slurm.submit(spec).await.unwrap().to_string());
    }
    let complaint = common::run(site.slurmrest("physicist").arg("cancel").args(&ids)).failure();
    assert!(
        complaint.lines().count() == 1 && complaint.contains("job 999999"),
        "{complaint}"
    );
    assert_eq!(site.sh("squeue --noheader --name=many"), "");
}

impl Stage for Pinned<'_> {
    fn url(&self) -> String {
        self.0.url()
    }

    fn token(&self, user: &str) -> String {
        self.0.token(user)
    }

    fn run_command(&self, script: &str) -> Option<String> {
        Some(self.0.sh(script))
    }

    fn pinned_version(&self) -> Option<ApiVersion> {
        self.1.to_string().parse().ok()
    }
}
