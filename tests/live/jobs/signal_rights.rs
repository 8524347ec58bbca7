//! Without accounting, a signal that slurmctld should deny hangs it instead.

use slurmrest::{
    ErrorKind,
    model::{JobFilter, JobId, Signal},
};

use super::client;
use crate::support::{Site, Suite, on_each_release};

on_each_release!(anothers_job_is_refused_and_the_controller_goes_on);

async fn anothers_job_is_refused_and_the_controller_goes_on(suite: Suite) {
    let site = Site::builder(suite).without_accounting().start();
    let submit = |user| {
        let id = site.sh_as(user, "sbatch --parsable -H -J twin --wrap true");
        id.parse::<JobId>().unwrap()
    };
    let pending = || site.sh("timeout 30 squeue -ho %i");
    let others = submit("physicist");
    let before = site.sh(&format!("scontrol -o show job {others}"));

    let pinned = suite.apis().iter();
    let mut clients = Vec::from_iter(pinned.map(|&api| client(&site, "chemist", api)));
    clients.push(site.client("chemist").await);
    for slurm in clients {
        let refusals = [
            slurm.cancel(others).await,
            slurm.signal(others, Signal::TERM).await,
        ];
        for error in refusals.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::Permission, "{error}");
            assert!(!error.may_have_applied(), "{error}");
        }
        let own = submit("chemist");
        let twins = JobFilter::default().name("twin");
        let outcomes = slurm.cancel_matching(twins).await.unwrap();
        assert_eq!(outcomes.succeeded, [own]);
        assert_eq!(outcomes.failed[0].0, others);
        assert_eq!(pending(), others.to_string());
    }
    #[cfg(feature = "all-versions")]
    if suite == Suite::Trixie {
        typed_signals_are_checked(&site, others).await;
    }

    // SlurmUser has the right, and trying it leaves the job as it was.
    let slurm = site.client("slurm").await;
    let error = slurm.signal(others, Signal::USR1).await.unwrap_err();
    assert_ne!(error.kind(), ErrorKind::Permission, "{error}");
    assert_eq!(site.sh(&format!("scontrol -o show job {others}")), before);
    slurm.cancel(others).await.unwrap();
    assert_eq!(pending(), "");
}

#[cfg(feature = "all-versions")]
async fn typed_signals_are_checked(site: &Site, others: JobId) {
    use slurmrest::v0_0_42::{DeleteJobQuery, DeleteJobsRequest};

    let api = site.client("chemist").await.v0_0_42().unwrap();
    let query = DeleteJobQuery::default();
    let error = api.delete_job(others, &query).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission, "{error}");

    let mut twins = DeleteJobsRequest {
        job_name: Some("twin".into()),
        ..Default::default()
    };
    let error = api.delete_jobs(&twins).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    twins.user_name = Some("chemist".into());
    api.delete_jobs(&twins).await.unwrap();
}
