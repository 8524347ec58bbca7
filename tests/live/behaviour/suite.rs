//! What a user of the default site sees, whether the site is real or the mock's sample.
//!
//! No scenario depends on the site's other jobs, or knows which kind of site it is on.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use slurmrest::{
    Client, ErrorKind,
    access::{Combination, Verdict},
    auth::TokenSource,
    model::{
        ApiVersion, AssociationFilter, ExitStatus, JobId, JobSpec, JobState, Limit, Memory,
        Release, Signal, Steps, TimeSpan,
    },
    provision::Declaration,
};

pub use super::operations::*;
use super::raw::{self, Response};

/// Calls a macro with the name of each scenario. Those that leave a site damaged come last.
macro_rules! scenarios {
    ($run:ident) => {
        $run! {
            the_site_is_listed
            access_follows_the_rules
            a_submission_gets_the_defaults
            a_refused_submission_has_slurms_number
            only_the_owner_cancels_a_job
            a_held_job_is_released_and_fails
            one_task_is_cancelled_alone
            a_job_is_changed
            only_an_administrator_lifts_an_administrators_hold
            a_pending_job_tells_why
            jobs_are_cancelled_by_filter
            a_node_is_drained_and_resumed
            a_reservation_is_made_changed_and_removed
            a_balance_has_its_limit
            a_token_of_another_site_is_refused
            a_declaration_converges
            a_naive_change_erases_limits
            a_stopped_controller_is_an_outage
            a_stopped_database_is_an_outage
        }
    };
}
pub(crate) use scenarios;

/// The little that differs between a real site and a mock.
pub trait Stage {
    fn url(&self) -> String;
    fn token(&self, user: &str) -> String;
    /// Lets a job that could start do so.
    fn let_start(&self, id: JobId);
    /// Lets a job run to the end of its script, which is `exit code`.
    fn let_exit(&self, id: JobId, code: u8);
    fn stop_controller(&self);
    fn start_controller(&self);
    fn stop_database(&self);
}

pub async fn the_site_is_listed(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    assert_eq!(
        slurm.info().await.unwrap().cluster.as_deref(),
        Some("alpha")
    );
    assert!(slurm.ping().await.unwrap()[0].responding);

    let partitions = slurm.partitions().await.unwrap();
    let gpu = partitions.iter().find(|it| it.name == "gpu").unwrap();
    assert_eq!(partitions.len(), 13);
    assert_eq!(gpu.allow_accounts, ["physics", "ops"]);
    assert_eq!(gpu.max_time, Limit::At(TimeSpan::from_mins(1440)));
    assert_eq!(
        (gpu.total_nodes, gpu.total_cpus, gpu.tres.gpus()),
        (3, 72, Some(8))
    );

    let nodes = slurm.nodes().await.unwrap();
    let node = nodes.iter().find(|it| it.name == "gpu02").unwrap();
    assert_eq!(
        (nodes.len(), node.cpus, node.memory.mib()),
        (7, 32, 512_000)
    );
    assert_eq!(node.gres.as_deref(), Some("gpu:a100:4"));

    let filter = AssociationFilter::default().user("chemist");
    let mut rows = slurm.associations_matching(filter).await.unwrap();
    rows.sort_by_key(|row| row.partition.clone());
    let lists = Vec::from_iter(rows.iter().map(|row| row.qos.join(",")));
    assert_eq!(lists, ["long,normal,preempt", "debug"]);

    let users = slurm.users().await.unwrap();
    let physicist = users.iter().find(|it| it.name == "physicist").unwrap();
    assert_eq!(physicist.default_account.as_deref(), Some("physics"));
    assert_eq!(physicist.coordinates, ["physics"]);
}

pub async fn access_follows_the_rules(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    let access = slurm.access().user("chemist").await.unwrap();
    let verdict = |partition| {
        access
            .check(Combination::default().partition(partition))
            .verdict
    };
    assert_eq!(verdict("batch"), Verdict::Allowed);
    assert_eq!(verdict("gpu"), Verdict::Rejected);
    // A listed account covers those below it only from 23.02.
    let is_covered = release(&slurm).await >= Release::new(23, 2);
    assert_eq!(verdict("research") == Verdict::Allowed, is_covered);
    let submitted = slurm.submit(sleeper().partition("research").hold()).await;
    assert_eq!(submitted.is_ok(), is_covered);
}

pub async fn a_submission_gets_the_defaults(site: &impl Stage) {
    let slurm = client(site, "engineer").await;
    let spec = sleeper().name("plain").cpus_per_task(2).hold();
    let id = slurm.submit(spec).await.unwrap();
    let job = slurm.job(id).await.unwrap().remove(0);
    assert_eq!(
        (job.name.as_str(), job.user.as_deref()),
        ("plain", Some("engineer"))
    );
    assert_eq!(
        (job.account.as_deref(), job.qos.as_deref()),
        (Some("ops"), Some("preempt"))
    );
    assert_eq!(job.partition, "batch");
    assert_eq!(job.time_limit, Some(Limit::At(TimeSpan::from_mins(60))));
    assert_eq!(
        job.tres_requested.to_string(),
        "billing=2,cpu=2,mem=400M,node=1"
    );
    assert_eq!(job.reason.as_deref(), Some("JobHeldUser"));
    assert!(job.is_held() && slurm.jobs().await.unwrap().iter().any(|it| it.id == id));
    assert_eq!(
        slurm.job(999_999).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

pub async fn a_refused_submission_has_slurms_number(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    for (spec, number) in [
        (sleeper().partition("nosuch"), 2000),
        (sleeper().partition("rootonly"), 2002),
        (sleeper().partition("staff"), 2003),
        (sleeper().cpus_per_task(500), 2005),
        (sleeper().memory(Memory::from_mib(300_000)), 2014),
        (sleeper().account("ops"), 2045),
        (sleeper().option("licenses", "nosuch"), 2048),
        (sleeper().time_limit(TimeSpan::from_mins(9999)), 2051),
        (sleeper().qos("preempt"), 2066),
        (sleeper().partition("draining"), 2070),
        (sleeper().option("array", "0-20000"), 2081),
    ] {
        let error = slurm.submit(spec).await.unwrap_err();
        assert_eq!(error.slurm_number(), Some(number), "{error}");
        assert!(!error.may_have_applied());
    }
}

pub async fn only_the_owner_cancels_a_job(site: &impl Stage) {
    let (owner, other) = (client(site, "chemist").await, client(site, "student").await);
    let id = owner.submit(sleeper().hold()).await.unwrap();

    let naive = send(site, "student", &format!("DELETE slurm/job/{id}"), None).await;
    let looks_fine = naive.status == 200 && naive.json()["errors"] == json!([]);
    assert_eq!(looks_fine, release(&owner).await >= Release::new(24, 11));
    assert_eq!(
        other.cancel(id).await.unwrap_err().kind(),
        ErrorKind::Permission
    );
    assert!(owner.signal(id, Signal::USR1).await.is_err());
    assert_eq!(owner.job(id).await.unwrap()[0].state, JobState::Pending);

    owner.cancel(id).await.unwrap();
    assert_eq!(owner.job(id).await.unwrap()[0].state, JobState::Cancelled);
    owner.cancel(id).await.unwrap();
    assert_eq!(
        owner.cancel(999_999).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

pub async fn a_held_job_is_released_and_fails(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let id = slurm.submit(spec("exit 3").hold()).await.unwrap();
    slurm.release_job(id).await.unwrap();
    site.let_exit(id, 3);
    let status = slurm
        .watcher()
        .interval(Duration::from_millis(100))
        .wait(id)
        .await
        .unwrap();
    assert_eq!(
        (status.state, status.exit),
        (JobState::Failed, Some(ExitStatus::exited(3)))
    );

    let record = eventually(async || {
        let record = slurm
            .job_records(&[id], Steps::Include)
            .await
            .unwrap()
            .pop();
        record.filter(|it| it.state == JobState::Failed)
    });
    let record = record.await;
    assert_eq!(record.account.as_deref(), Some("physics"));
    assert_eq!(record.steps.unwrap()[0].id, "batch");
    // Up to v0.0.39 the database's route calls this a success, which the client must not repeat.
    let is_told = version(site).await >= ApiVersion::V40;
    assert_eq!(record.exit, is_told.then_some(ExitStatus::exited(3)));
    let naive = send(site, "physicist", &format!("GET slurmdb/job/{id}"), None)
        .await
        .json();
    assert_eq!(
        naive["jobs"][0]["exit_code"]["status"] == "SUCCESS",
        !is_told
    );
}

pub async fn one_task_is_cancelled_alone(site: &impl Stage) {
    let slurm = client(site, "physicist").await;
    let array = slurm
        .submit(sleeper().option("array", "0-3%1"))
        .await
        .unwrap();
    let first = JobId::Task {
        array: array.base(),
        index: 0,
    };
    site.let_start(first);
    let running = eventually(async || {
        let mut records = slurm.job(first).await.unwrap();
        records.pop().filter(|it| it.state == JobState::Running)
    });
    let own_number = running.await.raw_id;
    assert_ne!(own_number, array.base());

    let version = version(site).await;
    if release(&slurm).await >= "23.11.5".parse().unwrap() {
        let states = send(
            site,
            "physicist",
            &format!("GET slurm/jobs/state?job_id={array}"),
            None,
        )
        .await
        .json();
        let mut rows = states["jobs"].as_array().unwrap().iter();
        let name = &rows.find(|row| row["state"][0] == "RUNNING").unwrap()["job_id"];
        let prefix = if version == ApiVersion::V40 {
            array.base()
        } else {
            own_number
        };
        assert_eq!(*name, format!("{prefix}_0"));
    }

    slurm.hold_job(array).await.unwrap();
    slurm.cancel(first).await.unwrap();
    let status = slurm
        .watcher()
        .interval(Duration::from_millis(100))
        .wait(first)
        .await
        .unwrap();
    assert_eq!(status.state, JobState::Cancelled);
    let rest = slurm.job(array).await.unwrap().pop().unwrap();
    assert!(rest.is_held());
    assert_eq!(rest.array_tasks.unwrap().to_string(), "1-3%1");
    slurm.cancel(array).await.unwrap();
}

pub async fn a_token_of_another_site_is_refused(site: &impl Stage) {
    let own = site.token("physicist");
    let forged = format!("{}.{}", own.rsplit_once('.').unwrap().0, "A".repeat(43));
    let stranger = Client::builder(site.url()).token(TokenSource::fixed(forged));
    let pretender = Client::builder(site.url())
        .token(TokenSource::fixed(own))
        .user("root");
    for builder in [stranger, pretender] {
        let slurm = builder.retries(0).connect().await.unwrap();
        assert_eq!(
            slurm.partitions().await.unwrap_err().kind(),
            ErrorKind::Authentication
        );
        assert_eq!(
            slurm.qos().await.unwrap_err().kind(),
            ErrorKind::Authentication
        );
    }
    let agent = client(site, "root").await.as_user("student");
    let id = agent.submit(sleeper().hold()).await.unwrap();
    assert_eq!(
        agent.job(id).await.unwrap()[0].account.as_deref(),
        Some("teaching")
    );
}

pub async fn a_declaration_converges(site: &impl Stage) {
    let (root, guest) = (client(site, "root").await, client(site, "guest").await);
    let declare = async |yaml: &str| {
        let declaration: Declaration = yaml.parse().unwrap();
        let plan = root.plan(&declaration).await?;
        assert!(!plan.is_empty());
        root.apply(&plan, |_| {}).await.into_result()?;
        assert!(root.plan(&declaration).await?.is_empty());
        slurmrest::Result::<()>::Ok(())
    };
    assert_eq!(
        guest.submit(sleeper()).await.unwrap_err().slurm_number(),
        Some(2045)
    );
    let added = declare(
        "qos: [{name: burst, priority: 10, max_tres: cpu=8, flags: [DenyOnLimit]}]\n\
         accounts: [{name: optics, parent: physics, fairshare: 10}]\n\
         users: [{name: guest, account: optics, qos: [burst], grp_tres: cpu=20}]",
    );
    let version = version(site).await;
    if let Err(error) = added.await {
        assert_eq!(
            (version, error.kind()),
            (ApiVersion::V37, ErrorKind::Unsupported)
        );
        return;
    }
    let id = eventually(async || guest.submit(sleeper().hold()).await.ok()).await;
    assert_eq!(
        guest.job(id).await.unwrap()[0].qos.as_deref(),
        Some("burst")
    );
    let too_big = guest.submit(sleeper().cpus_per_task(9)).await;
    assert_eq!(too_big.unwrap_err().slurm_number(), Some(2050));

    let changed = declare(
        "qos: [{name: burst, priority: 11}]\nusers: [{name: guest, account: optics, max_jobs: 1}]",
    );
    assert_eq!(changed.await.is_ok(), version >= ApiVersion::V40);
    let filter = AssociationFilter::default().user("guest");
    let row = root.associations_matching(filter).await.unwrap().remove(0);
    assert_eq!(row.limits.grp_tres.cpus(), Some(20));
    assert_eq!(
        row.limits.max_wall,
        Limit::At(TimeSpan::from_mins(7 * 1440))
    );
    let qos = root.qos().await.unwrap();
    assert_eq!(
        qos.iter()
            .find(|it| it.name == "burst")
            .unwrap()
            .flags
            .len(),
        1
    );
}

pub async fn a_naive_change_erases_limits(site: &impl Stage) {
    // Before this version, the first of these requests can crash slurmrestd.
    if version(site).await < ApiVersion::V40 {
        return;
    }
    let root = client(site, "root").await;
    let row = json!({"cluster": "alpha", "account": "science", "user": "", "shares_raw": 7});
    let account = json!({"name": "physics", "description": "d", "organization": "o"});
    for (route, body) in [
        ("associations", json!({"associations": [row]})),
        (
            "qos",
            json!({"qos": [{"name": "long", "description": "d"}]}),
        ),
        ("accounts", json!({"accounts": [account]})),
    ] {
        let request = format!("POST slurmdb/{route}");
        assert_ne!(
            send(site, "student", &request, Some(body.clone()))
                .await
                .status,
            200
        );
        assert_eq!(send(site, "root", &request, Some(body)).await.status, 200);
    }
    let filter = AssociationFilter::default().account("science");
    let science = root.associations_matching(filter).await.unwrap().remove(0);
    assert_eq!(
        (
            science.fairshare.to_string(),
            science.limits.grp_tres.cpus()
        ),
        ("7".into(), None)
    );
    let long = root
        .qos()
        .await
        .unwrap()
        .into_iter()
        .find(|it| it.name == "long")
        .unwrap();
    assert_eq!(
        (long.flags.len(), long.limits.max_tres.cpus()),
        (0, Some(128))
    );
    let physics = root
        .accounts()
        .await
        .unwrap()
        .into_iter()
        .find(|it| it.name == "physics");
    assert_eq!(physics.unwrap().coordinators, []);
}

pub async fn a_stopped_controller_is_an_outage(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    site.stop_controller();
    let (listed, submitted) = tokio::join!(slurm.jobs(), slurm.submit(sleeper()));
    assert_eq!(listed.unwrap_err().kind(), ErrorKind::Unavailable);
    let error = submitted.unwrap_err();
    assert_eq!(
        (error.slurm_number(), error.may_have_applied()),
        (Some(1800), false)
    );
    assert!(slurm.qos().await.is_ok());
    site.start_controller();
    eventually(async || slurm.jobs().await.ok()).await;
}

pub async fn a_stopped_database_is_an_outage(site: &impl Stage) {
    let slurm = client(site, "chemist").await;
    site.stop_database();
    assert_eq!(
        slurm.qos().await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
    assert_eq!(slurm.partitions().await.unwrap().len(), 13);
}

fn spec(command: &str) -> JobSpec {
    JobSpec::command(command)
        .working_directory("/tmp")
        .output("/dev/null")
}

pub fn sleeper() -> JobSpec {
    spec("sleep 600")
}

pub async fn client(site: &impl Stage, user: &str) -> Client {
    let token = TokenSource::fixed(site.token(user));
    let builder = Client::builder(site.url()).token(token).retries(0);
    builder.connect().await.unwrap()
}

pub async fn release(slurm: &Client) -> Release {
    slurm.info().await.unwrap().release
}

async fn version(site: &impl Stage) -> ApiVersion {
    client(site, "root")
        .await
        .info()
        .await
        .unwrap()
        .slurm
        .unwrap()
}

/// Sends a request such as `GET slurm/jobs` on the newest version, without our client.
async fn send(site: &impl Stage, user: &str, request: &str, body: Option<Value>) -> Response {
    let request = request
        .replacen('/', &format!("/{}/", version(site).await), 1)
        .replacen(' ', " /", 1);
    raw::send(
        &site.url(),
        &raw::credentials(user, &site.token(user)),
        &request,
        body.as_ref(),
    )
    .await
}

/// Real daemons take a moment to tell each other.
pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = attempt().await {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
