//! Jobs that really ran.

use futures_util::TryStreamExt;
use slurmrest::ErrorKind;
use slurmrest::model::{HistoryFilter, JobId, JobState, RunState, Steps, Timestamp};

use super::{clients, sacct, truth};
use crate::support::{Daemon, Site, Suite, on_each_release, wait_until};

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
        assert!(matches!(&shared[..], [it] if it.belongs_to(unstarted[0])));

        let tree = slurm.account_tree().await.unwrap();
        let physics = tree.iter().find(|it| it.association.account == "physics");
        let coordinators = physics.unwrap().coordinators.iter().flatten();
        let coordinators: Vec<_> = coordinators.map(|it| (&*it.user, it.direct)).collect();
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
    jobs_are_found_wherever_they_are(&site).await;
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
    let ids: Vec<_> = array.iter().map(|it| it.id.to_string()).collect();
    assert_eq!(ids, ["7", "7_0", "7_1"]);
    assert_eq!(find("7_5").await.unwrap()[0].state, JobState::Pending);
    assert_eq!(find("999").await.unwrap_err().kind(), ErrorKind::NotFound);

    site.stop_daemon(Daemon::Slurmdbd);
    assert_eq!(find("1").await.unwrap_err().kind(), ErrorKind::Unavailable);
    let running = find("5").await.unwrap().remove(0);
    assert!(running.state == JobState::Running && running.runs.is_none());
}

/// Two clusters share a database, which hides other users' jobs.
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
    for api in suite.apis() {
        let names = async |user, cluster, filter: HistoryFilter| {
            let builder = alpha.client_builder(user).cluster(cluster);
            let slurm = builder.api_version(api.to_string().parse()?).build()?;
            let history = slurm.history(filter.since(recent));
            history.map_ok(|it| it.name).try_collect::<Vec<_>>().await
        };
        let all = HistoryFilter::default;
        assert_eq!(
            names("root", "alpha", all()).await.unwrap(),
            ["own", "private"]
        );
        assert_eq!(names("root", "alpha", all().id(1)).await.unwrap(), ["own"]);
        assert_eq!(names("chemist", "alpha", all()).await.unwrap(), ["own"]);
        assert!(
            names("chemist", "alpha", all().id(2))
                .await
                .unwrap()
                .is_empty()
        );
        assert!(names("guest", "alpha", all()).await.unwrap().is_empty());
        assert!(names("root", "alhpa", all()).await.is_err());
    }
}
