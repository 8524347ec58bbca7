//! Cancelling, signalling, holding and requeueing, judged by `squeue`.

use std::{fs, sync::Arc};

use slurmrest::{
    Client, ErrorKind,
    model::{ExitStatus, JobFilter, JobId, JobSpec, JobState, Signal},
};

use super::{client, start};
use crate::{
    common,
    support::{Site, Suite, on_each_release, wait_until},
};

on_each_release!(only_what_is_named_is_reached);

async fn only_what_is_named_is_reached(suite: Suite) {
    let (site, folder) = start(suite);
    let site = Arc::new(site);
    for &api in suite.apis() {
        println!("v0.0.{api}");
        let slurm = client(&site, "physicist", api);
        refusals_are_errors(&site, &slurm, &client(&site, "chemist", api)).await;
        one_task_is_cancelled(&site, &slurm).await;
        holds_reach_every_part(&site, &slurm, api).await;
        a_job_that_starts_during_the_listing_is_spared(&site, api).await;
        signals_arrive(&slurm, folder.path().to_str().unwrap()).await;
    }
    let slurm = site.client("physicist").await;
    requeueing(&site, &slurm).await;
    the_command_cancels_many(&site, &slurm).await;
}

async fn refusals_are_errors(site: &Site, owner: &Client, stranger: &Client) {
    let job = owner
        .submit(JobSpec::command("true").partition("hidden").hold())
        .await
        .unwrap();
    assert!(
        stranger
            .jobs()
            .await
            .unwrap()
            .iter()
            .any(|listed| listed.id == job && listed.is_held())
    );
    assert_eq!(
        stranger.cancel(job).await.unwrap_err().kind(),
        ErrorKind::Permission
    );
    assert_eq!(
        stranger.release_job(job).await.unwrap_err().kind(),
        ErrorKind::Permission
    );
    assert_eq!(queue(site, job, "%T %r"), ["PENDING JobHeldUser"]);
    assert_eq!(
        owner.cancel(999_999).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
    assert_eq!(
        owner.job(999_999).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
    // A plain job has no tasks, and must not be taken for one.
    assert!(owner.cancel(task(job, 4)).await.is_err());
    assert_eq!(queue(site, job, "%T"), ["PENDING"]);

    owner.cancel(job).await.unwrap();
    owner.cancel(job).await.unwrap();
    assert_eq!(queue(site, job, "%T"), ["CANCELLED"]);
    assert_eq!(
        owner.hold_job(job).await.unwrap_err().kind(),
        ErrorKind::Rejected
    );

    let refused = owner
        .submit(JobSpec::command("true").partition("nowhere"))
        .await
        .unwrap_err();
    assert_eq!(
        (refused.slurm_number(), refused.may_have_applied()),
        (Some(2000), false)
    );
}

async fn one_task_is_cancelled(site: &Site, slurm: &Client) {
    let spec = JobSpec::command("sleep 600")
        .partition("open")
        .output("none")
        .option("array", "0-3");
    let array = slurm.submit(spec.clone().hold()).await.unwrap();
    assert_eq!(
        slurm.job(task(array, 2)).await.unwrap()[0].id,
        task(array, 2)
    );
    slurm.cancel(task(array, 2)).await.unwrap();
    assert_eq!(
        queue(site, array, "%K %T")
            .into_iter()
            .filter(|it| it.ends_with("PENDING"))
            .collect::<Vec<_>>(),
        ["0 PENDING", "1 PENDING", "3 PENDING"]
    );

    // The last task to start keeps the array's own number.
    slurm.release_job(array).await.unwrap();
    let running = || -> Vec<_> {
        queue(site, array, "%K %T")
            .into_iter()
            .filter(|it| it.ends_with("RUNNING"))
            .collect()
    };
    wait_until("three tasks run", async || running().len() == 3).await;
    assert_eq!(
        slurm.job(task(array, 3)).await.unwrap()[0].raw_id,
        array.base()
    );
    slurm.cancel(task(array, 3)).await.unwrap();
    assert_eq!(running(), ["0 RUNNING", "1 RUNNING"]);
    slurm.cancel(array).await.unwrap();
    assert!(running().is_empty());
}

async fn holds_reach_every_part(site: &Site, slurm: &Client, api: u8) {
    let later = "sbatch --parsable --begin=now+1day -J later --comment=kept -t 5";
    let submit = |rest: &str| {
        site.sh_as("physicist", &format!("{later} {rest} --wrap true"))
            .parse::<JobId>()
            .unwrap()
    };
    let held = |job| {
        queue(site, job, "%r")
            .iter()
            .map(|reason| reason == "JobHeldUser")
            .collect::<Vec<_>>()
    };

    let plain = submit("--nice=5 --mail-type=END --no-requeue -n2");
    let show = || {
        let mut record = site.show(&format!("job {plain}")).remove(0);
        record.0.retain(|name, _| {
            !["Priority", "Reason", "LastSchedEval", "AllocNode:Sid"].contains(&name.as_str())
        });
        record
    };
    let before = show();
    slurm.hold_job(plain).await.unwrap();
    assert_eq!(held(plain), [true]);
    slurm.release_job(plain).await.unwrap();
    assert_eq!(held(plain), [false]);
    assert_eq!(show(), before);

    let pair = submit(": -n1");
    slurm.hold_job(pair).await.unwrap();
    assert_eq!(held(pair), [true, true]);
    slurm
        .release_job(JobId::Component {
            leader: pair.base(),
            offset: 1,
        })
        .await
        .unwrap();
    assert_eq!(
        queue(site, pair, "%i %r")
            .iter()
            .map(|it| it.ends_with("JobHeldUser"))
            .collect::<Vec<_>>(),
        [true, false]
    );

    let array = submit("--array=0-2");
    site.sh(&format!("scontrol update JobId={array}_0 Comment=split"));
    slurm.hold_job(array).await.unwrap();
    assert_eq!(held(array), [true; 3]);
    slurm.release_job(task(array, 0)).await.unwrap();
    let shared = slurm.release_job(task(array, 1)).await;
    assert_eq!(
        shared.map_err(|error| error.kind()),
        if api < 39 {
            Ok(())
        } else {
            Err(ErrorKind::Unsupported)
        }
    );
    let still_held = queue(site, array, "%K %r")
        .iter()
        .map(|it| it.ends_with("JobHeldUser"))
        .collect::<Vec<_>>();
    assert_eq!(still_held, [false, api >= 39, true]);
}

async fn a_job_that_starts_during_the_listing_is_spared(site: &Arc<Site>, api: u8) {
    let submit = |more: &str| {
        let sbatch = format!("sbatch --parsable -H -J race -p open {more} --wrap 'sleep 600'");
        site.sh_as("physicist", &sbatch).parse::<JobId>().unwrap()
    };
    let (starting, waiting, array) = (submit(""), submit(""), submit("--array=0-2"));
    let observed = Arc::clone(site);
    let builder = site.client_builder("physicist").on_request(move |request| {
        if request.route.starts_with("GET") && request.route.ends_with("/jobs") {
            observed.sh(&format!(
                "scontrol release {starting},{array}_0
                 until [[ $(squeue -hn race -t R | wc -l) == 2 ]]; do ((SECONDS < 90)); sleep 0.1; done"
            ));
        }
    });
    let slurm = builder
        .api_version(api.to_string().parse().unwrap())
        .build()
        .unwrap();
    let pending = JobFilter::default().name("race").state(JobState::Pending);
    let cancelled = slurm.cancel_matching(pending).await.unwrap();
    assert!(cancelled.succeeded.contains(&waiting) && !cancelled.succeeded.contains(&starting));
    let left = site.sh("squeue -hrn race -S i -o '%i %t' | xargs; scancel -n race");
    assert_eq!(left, format!("{starting} R {array}_0 R"), "{cancelled:?}");
}

async fn signals_arrive(slurm: &Client, folder: &str) {
    let spec = JobSpec::command("trap 'exit 7' USR1; echo ready; sleep 600 & wait")
        .partition("open")
        .working_directory(folder);
    let job = slurm.submit(spec).await.unwrap();
    let output = format!("{folder}/slurm-{job}.out");
    wait_until("the trap is set", async || {
        fs::read_to_string(&output).is_ok_and(|it| it.contains("ready"))
    })
    .await;

    slurm.signal(job, Signal::USR1).await.unwrap();
    wait_until("the job is over", async || {
        slurm.job(job).await.unwrap()[0].is_finished()
    })
    .await;
    let record = slurm.job(job).await.unwrap().remove(0);
    assert_eq!(
        (record.state, record.exit),
        (JobState::Failed, Some(ExitStatus::exited(7)))
    );
}

async fn requeueing(site: &Site, slurm: &Client) {
    let job = slurm
        .submit(
            JobSpec::command("sleep 600")
                .partition("open")
                .output("none"),
        )
        .await
        .unwrap();
    wait_until("the job runs", async || {
        queue(site, job, "%T") == ["RUNNING"]
    })
    .await;
    if site.suite != Suite::Forky {
        return assert_eq!(
            slurm.requeue(job).await.unwrap_err().kind(),
            ErrorKind::Unsupported
        );
    }
    assert!(site.client("chemist").await.requeue(job).await.is_err());
    slurm.requeue(job).await.unwrap();
    wait_until("it is queued", async || {
        queue(site, job, "%T") == ["PENDING"]
    })
    .await;
    assert_eq!(slurm.job(job).await.unwrap()[0].restarts, 1);
}

async fn the_command_cancels_many(site: &Site, slurm: &Client) {
    let mut ids = vec!["999999".to_owned()];
    for _ in 0..20 {
        ids.push(
            slurm
                .submit(JobSpec::command("true").name("many").hold())
                .await
                .unwrap()
                .to_string(),
        );
    }
    let complaint = common::run(site.slurmrest("physicist").arg("cancel").args(&ids)).failure();
    assert!(
        complaint.lines().count() == 1 && complaint.contains("job 999999"),
        "{complaint}"
    );
    assert_eq!(site.sh("squeue --noheader --name=many"), "");
}

fn task(array: JobId, index: u32) -> JobId {
    JobId::Task {
        array: array.base(),
        index,
    }
}

/// A sorted line of `squeue` for each task or component.
fn queue(site: &Site, job: JobId, format: &str) -> Vec<String> {
    let printed = site.sh(&format!(
        "squeue --all -h -r -t all -j {job} -o '{format}' | sort"
    ));
    printed.lines().map(Into::into).collect()
}
