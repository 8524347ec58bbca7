//! Jobs that really ran.

use std::{os::unix::process::CommandExt, time::Duration};

use futures_util::TryStreamExt;
use slurmrest::ErrorKind;
use slurmrest::model::{
    HistoryFilter, JobId, JobState, Outlook, Release, RunState, Steps, Timestamp,
};

use super::{clients, sacct, truth};
use crate::common::run;
use crate::jobs::pinned;
use crate::support::{Daemon, Site, Suite, on_each_release, wait_until};
use crate::watch::scrape::Exporter;

on_each_release!(
    a_workload_reads_as_in_slurms_commands,
    only_own_jobs_are_seen
);

async fn a_workload_reads_as_in_slurms_commands(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "MinJobAge=10")
        .append(
            "accounts.sh",
            "s add coordinator Account=science Names=chemist",
        )
        .start();
    let began = Timestamp::now();
    site.workload();
    wait_until("job 1 has ended in accounting", async || {
        sacct(&site, "-X -j 1")[0]["State"] == *"COMPLETED"
    })
    .await;
    let all: Vec<JobId> = (1..=12).map(JobId::Plain).collect();
    let numbers = "1,2,3,4,5,6,7,8,9,10,11,12";
    for (api, slurm) in clients(&site, "physicist") {
        let records = slurm.job_records(&all, Steps::Include).await.unwrap();
        truth::assert_records(api, &records, &sacct(&site, &format!("-j {numbers}")));

        let filter = HistoryFilter::default().since(began).with_steps();
        let records: Vec<_> = slurm.history(filter).try_collect().await.unwrap();
        truth::assert_records(api, &records, &sacct(&site, "-S now-1hour"));

        let unstarted = [JobId::Task { array: 7, index: 5 }];
        let shared = slurm.job_records(&unstarted, Steps::Skip).await.unwrap();
        assert!(matches!(&shared[..], [run] if run.belongs_to(unstarted[0])));

        let tree = slurm.account_tree().await.unwrap();
        let physics = tree.iter().find(|row| row.association.account == "physics");
        let coordinators = physics.unwrap().coordinators.iter().flatten();
        let coordinators: Vec<_> = coordinators.map(|one| (&*one.user, one.direct)).collect();
        assert_eq!(coordinators, [("chemist", false), ("physicist", true)]);

        if api >= 40 {
            let (mut shares, mut lines) = (Vec::new(), Vec::new());
            wait_until("the shares stand still", async || {
                lines = site.table("sshare -alP");
                shares = slurm.shares().await.unwrap();
                lines == site.table("sshare -alP")
            })
            .await;
            truth::assert_shares(&shares, &lines);
        }
    }
    commands_take_lists_and_print_what_jobs_used(&site);
    jobs_are_found_wherever_they_are(&site).await;
}

fn commands_take_lists_and_print_what_jobs_used(site: &Site) {
    let ours = |arguments: &str| run(site.slurmrest("root").args(arguments.split(' ')));
    let table = ours("history --csv -S now-1hour --name COMPLETED,failed").success();
    let lines = table.lines().skip(1);
    let rows = Vec::from_iter(lines.map(|row| Vec::from_iter(row.split(','))));
    let ids = site.sh("sacct -anPX -S now-1hour --name COMPLETED,failed -o jobid | xargs");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[0])).join(" "), ids);
    // sacct prints minutes and seconds.
    let cpu_time = sacct(site, "-j 1")[0]["TotalCPU"].to_owned();
    let (minutes, seconds) = cpu_time.split_once(':').unwrap();
    let seconds = 60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap();
    assert!(
        (rows[0][19].parse::<f64>().unwrap() - seconds).abs() < 0.01,
        "{table}"
    );
    assert!(rows[0][20].parse::<u64>().unwrap() > 100_000_000, "{table}");

    let by_id = format!("history -u {}", site.sh("id -u chemist"));
    assert!(ours(&by_id).failure().contains("give the login name"));

    let tree = ours("tree --json -u Chemist,physicist -A CHEMISTRY,teaching").json();
    let rows = tree.as_array().unwrap();
    let users = rows.iter().filter_map(|row| row["user"].as_str());
    let theirs = "sacctmgr -nP show association users=Chemist,physicist \
        accounts=CHEMISTRY,teaching format=user | sort | xargs";
    assert_eq!(Vec::from_iter(users).join(" "), site.sh(theirs));
}

async fn jobs_are_found_wherever_they_are(site: &Site) {
    let slurm = site.client_builder("root").retries(0).build().unwrap();
    let find = async |id: &str| slurm.find_job(id.parse::<JobId>().unwrap()).await;
    wait_until("the controller has forgotten job 1", async || {
        site.try_sh_as("root", "scontrol show job 1").code != Some(0)
    })
    .await;
    let purged = find("1").await.unwrap().remove(0);
    assert!(purged.state == JobState::Completed && purged.controller.is_none());

    let requeued = find("10").await.unwrap().remove(0);
    assert_eq!(requeued.state, JobState::Pending);
    assert_eq!(requeued.runs.unwrap()[0].state, RunState::Requeued);
    assert!(requeued.controller.unwrap().reason.is_some());

    let array = find("7").await.unwrap();
    let ids: Vec<_> = array.iter().map(|job| job.id.to_string()).collect();
    assert_eq!(ids, ["7", "7_0", "7_1"]);
    assert_eq!(find("7_5").await.unwrap()[0].state, JobState::Pending);
    assert_eq!(find("999").await.unwrap_err().kind(), ErrorKind::NotFound);

    site.stop_daemon(Daemon::Slurmdbd);
    assert_eq!(find("1").await.unwrap_err().kind(), ErrorKind::Unavailable);
    // On these releases the controller's routes fail too while slurmdbd is down.
    if (Release::new(23, 11)..Release::new(24, 11)).contains(&site.suite.release()) {
        return;
    }
    let running = find("5").await.unwrap().remove(0);
    assert!(running.state == JobState::Running && running.runs.is_none());
}

/// Two clusters share a database, which hides other users' jobs. Then they form a federation.
async fn only_own_jobs_are_seen(suite: Suite) {
    let alpha = Site::builder(suite)
        .append("slurmdbd.conf", "PrivateData=jobs,usage")
        .start();
    let beta = Site::builder(suite)
        .cluster("beta")
        .replace("accounts.sh", "true")
        .sharing_database_with(&alpha)
        .start();
    let submit = |name| format!("sbatch -o /dev/null -t 5 -J {name} --wrap true");
    alpha.sh_as("chemist", &submit("own"));
    alpha.sh_as("physicist", &submit("private"));
    beta.sh(&submit("elsewhere"));
    wait_until("all three are in the database", async || {
        sacct(&alpha, "-X -L -S now-1hour").len() == 3
    })
    .await;

    let recent = Timestamp::from_unix(Timestamp::now().unix() - 600).unwrap();
    for &api in suite.apis() {
        let names = async |user, cluster, filter: HistoryFilter| {
            let slurm = pinned(&alpha, user, api).cluster(cluster).build()?;
            let history = slurm.history(filter.since(recent));
            history
                .map_ok(|record| record.name)
                .try_collect::<Vec<_>>()
                .await
        };
        let all = HistoryFilter::default;
        assert_eq!(
            names("root", "alpha", all()).await.unwrap(),
            ["own", "private"]
        );
        assert_eq!(names("root", "alpha", all().id(1)).await.unwrap(), ["own"]);
        assert_eq!(names("chemist", "alpha", all()).await.unwrap(), ["own"]);
        let hidden = names("chemist", "alpha", all().id(2)).await;
        assert!(hidden.unwrap().is_empty());
        assert!(names("guest", "alpha", all()).await.unwrap().is_empty());
        assert!(names("root", "alhpa", all()).await.is_err());
    }
    jobs_are_followed_through_a_federation(&alpha, &beta).await;
}

/// Jobs are submitted to alpha, where their partition is down, and so run on beta.
async fn jobs_are_followed_through_a_federation(alpha: &Site, beta: &Site) {
    alpha.sh("sacctmgr -i add federation both clusters=alpha,beta");
    for site in [alpha, beta] {
        wait_until("the clusters are in touch", async || {
            site.sh("scontrol show federation").contains("Synced:Yes")
        })
        .await;
    }
    alpha.sh("scontrol update PartitionName=open State=DOWN");
    let submit = |script: &str| {
        let id = alpha.sh(&format!(
            "sbatch --parsable -p open -o /dev/null --wrap '{script}'"
        ));
        id.parse::<JobId>().unwrap()
    };
    let failed = submit("exit 3");
    let running = Vec::from_iter(alpha.suite.apis().iter().map(|_| submit("sleep 600")));
    let state_on_beta = |id: JobId| beta.sh(&format!("sacct -nPX -M beta -j {id} -o state"));
    wait_until("beta has run them", async || {
        state_on_beta(failed) == "FAILED"
            && running.iter().all(|&id| state_on_beta(id) == "RUNNING")
    })
    .await;
    a_sibling_counts_in_why_and_not_in_the_metrics(alpha, beta).await;
    squeue_follows_one_users_jobs_to_a_sibling(alpha, beta).await;

    for (&api, job) in alpha.suite.apis().iter().zip(running) {
        let slurm = pinned(alpha, "root", api).cluster("alpha").build().unwrap();
        let found = slurm.find_job(job).await.unwrap().remove(0);
        assert_eq!(found.state, JobState::Running, "v{api}");
        assert_eq!(found.controller.unwrap().siblings, ["beta"]);

        let watcher = slurm.watcher().interval(Duration::from_millis(250));
        let mut watch = watcher.watch(job);
        watch.next_event().await;
        assert_eq!(watch.status().unwrap().state, JobState::Running, "v{api}");
        slurm.cancel(job).await.unwrap();
        assert_eq!(watch.finished().await.unwrap().state, JobState::Cancelled);
        wait_until("beta has cancelled it", async || {
            state_on_beta(job).starts_with("CANCELLED")
        })
        .await;

        assert_eq!(watcher.wait(failed).await.unwrap().state, JobState::Failed);
        // This is all that is left of a job once the controllers have purged it.
        let runs = slurm.job_records(&[failed], Steps::Skip).await.unwrap();
        assert!(
            matches!(&runs[..], [run] if run.cluster == "beta" && run.state == JobState::Failed)
        );
    }
}

/// beta runs some of alpha's jobs, and so has no room for one that needs a whole node.
async fn a_sibling_counts_in_why_and_not_in_the_metrics(alpha: &Site, beta: &Site) {
    let id = alpha.sh("sbatch --parsable -J whole -p open --exclusive --wrap true");
    for (site, reason) in [(alpha, "PartitionDown"), (beta, "Resources")] {
        let shown = || site.sh(&format!("squeue --local -hj {id} -o %r || true"));
        wait_until("both have considered it", async || shown() == reason).await;
    }
    let slurm = alpha
        .client_builder("root")
        .cluster("alpha")
        .build()
        .unwrap();
    let why = slurm.why(id.parse::<JobId>().unwrap()).await.unwrap();
    assert_eq!(why.outlook, Some(Outlook::Waiting), "{why:?}");
    assert!(why.explanation.contains("alpha, beta"), "{why:?}");

    let exporter = Exporter::start(alpha.slurmrest("root"), "--cluster=alpha");
    let samples = exporter.when("slurm_jobs_pending", 1.0).await;
    let count = |site: &Site, state| {
        let command = format!("squeue --local -ht {state} | wc -l");
        site.sh(&command).parse::<f64>().unwrap()
    };
    assert_eq!(samples["slurm_jobs_running"], count(alpha, "running"));
    assert!(samples["slurm_jobs_revoked"] >= count(beta, "running"));
    alpha.sh(&format!("scancel {id}"));
}

async fn squeue_follows_one_users_jobs_to_a_sibling(alpha: &Site, beta: &Site) {
    let user = "physicist";
    beta.sh("sacctmgr -i add account physics cluster=beta
        sacctmgr -i add user physicist account=physics cluster=beta");
    let submit = "sbatch --parsable -D /tmp -A physics -p open -o /dev/null --wrap 'sleep 600'";
    let id = alpha.sh_as(user, submit);
    let state_on_beta = || beta.sh(&format!("sacct -nPX -M beta -j {id} -o state"));
    wait_until("beta runs it", async || state_on_beta() == "RUNNING").await;
    assert_eq!(alpha.sh_as(user, "squeue --me -h -n wrap -o %i"), id);
    for selection in ["--me", "--me --local", "-u root", "-u root,physicist"] {
        let arguments = format!("{selection} -h -n wrap -o %i");
        let mut squeue = alpha.slurmrest(user);
        let ours = run(squeue.arg0("squeue").args(arguments.split(' '))).success();
        let real = alpha.sh_as(user, &format!("squeue {arguments}"));
        assert_eq!(ours.trim_end(), real, "{selection}");
    }
    alpha.sh(&format!("scancel {id}"));
}
