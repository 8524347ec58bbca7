//! Finds out what Slurm shows to every user, which is all that the open page may show.
//!
//! From 26.05 the controller tells its `PrivateData`. Before, a topic counts as public only once a
//! user without rights has been shown what belongs to others.

use std::{mem, time::Duration};

use slurmrest::{
    Client, Error, ErrorKind, Result,
    model::{AdminLevel, Job, JobId, Release, Reservation, Share},
    store::{Pacer, Snapshot},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::sources::{FIRST_ANSWER_WAIT, Sources};
use crate::output::{self, with_sources};

/// How soon a new `PrivateData` is noticed.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// The shortest pause after a failure, and between looks for a first job.
const SHORT_PAUSE: Duration = Duration::from_millis(250);
/// A user without rights that every Linux has. Slurm takes an unknown name for its own `nobody`.
const OUTSIDER: &str = "nobody";
/// Its names among the counts of requests, where slurmrestd may show only an id.
const OUTSIDER_IN_COUNTS: [&str; 3] = [OUTSIDER, "65534", "99"];
/// slurmctld counts the requests of at most this many users.
const MOST_USERS_COUNTED: usize = 200;

/// Whether each topic is shown to every user. `None` until that is known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Public {
    pub jobs: Option<bool>,
    pub nodes: Option<bool>,
    pub partitions: Option<bool>,
    pub reservations: Option<bool>,
    pub shares: Option<bool>,
    /// Whether the verdicts come from the settings, rather than from samples.
    is_told: bool,
}

/// The latest verdicts, once a first check has ended.
pub struct Privacy(watch::Receiver<Option<Public>>);

/// A user who is neither an operator nor an administrator.
struct Outsider {
    slurm: Client,
    name: String,
    /// The accounts whose jobs and usage the user sees as their coordinator.
    coordinates: Vec<String>,
}

struct Checker {
    slurm: Client,
    sources: Sources,
    /// When the outsider was last asked for the shares.
    shares_probed: Option<Instant>,
    /// The token's user, and whether it can act as [`OUTSIDER`].
    acts_as_outsider: Option<(String, bool)>,
    /// The last release that lacked each route. Asking again would fetch the list of routes.
    lacks_settings: Option<Release>,
    lacks_shares: Option<Release>,
    has_no_accounting: bool,
}

impl Public {
    const NOTHING: Self = Self {
        jobs: Some(false),
        nodes: Some(false),
        partitions: Some(false),
        reservations: Some(false),
        shares: Some(false),
        is_told: false,
    };

    /// The verdict on these very jobs.
    pub fn shows(&self, jobs: &Snapshot<Job>) -> Option<bool> {
        // A label can hide some jobs and not others, so one job proves nothing.
        if !self.is_told && jobs.iter().any(|job| job.mcs_label.is_some()) {
            return Some(false);
        }
        // `sdiag` tells everyone that the queue is empty.
        self.jobs.or(jobs.items.is_empty().then_some(true))
    }
}

impl Privacy {
    /// Starts checking, which goes on until the runtime ends.
    pub fn start(slurm: &Client, sources: Sources) -> Self {
        let (sender, receiver) = watch::channel(None);
        let checker = Checker {
            slurm: slurm.uncached(),
            sources,
            shares_probed: None,
            acts_as_outsider: None,
            lacks_settings: None,
            lacks_shares: None,
            has_no_accounting: false,
        };
        tokio::spawn(checker.run(sender));
        Self(receiver)
    }

    /// Waits a moment for a verdict that is due. Sends no request.
    pub async fn read(&self, jobs: Option<&Snapshot<Job>>) -> Public {
        let is_settled = |public: &Option<Public>| {
            public.is_some_and(|public| jobs.is_none_or(|jobs| public.shows(jobs).is_some()))
        };
        let mut receiver = self.0.clone();
        _ = timeout(FIRST_ANSWER_WAIT, receiver.wait_for(is_settled)).await;
        receiver.borrow().unwrap_or_default()
    }
}

impl Checker {
    async fn run(mut self, sender: watch::Sender<Option<Public>>) {
        let (mut public, mut is_failing) = (Public::default(), false);
        let mut pacer = Pacer::new(SHORT_PAUSE);
        loop {
            // An outage leaves the verdicts as they were, as it does the metrics.
            let before = public;
            let outcome = pacer.run(self.check(&mut public)).await;
            sender.send_replace(Some(public));
            report(before, public);
            if let Err(error) = outcome {
                if !mem::replace(&mut is_failing, true) {
                    output::note(format_args!("privacy: {}", with_sources(&error)));
                }
                continue;
            }
            is_failing = false;
            // The first job allows the verdict on jobs.
            let first_job = async {
                while public.jobs.is_some() || !self.has_jobs().await {
                    sleep(SHORT_PAUSE).await;
                }
            };
            _ = timeout(CHECK_INTERVAL, first_job).await;
        }
    }

    async fn has_jobs(&self) -> bool {
        (self.sources.store.jobs().await).is_ok_and(|jobs| !jobs.items.is_empty())
    }

    async fn check(&mut self, public: &mut Public) -> Result<()> {
        // On old releases this fails while slurmdbd is down, which the rest may not mind.
        let release = self.slurm.release().await.ok();
        let settings = self.slurm.controller_settings();
        if let Some(settings) = if_offered(release, &mut self.lacks_settings, settings).await? {
            let shows = |topic: &str| {
                let mut hidden = settings.private_data.iter();
                !hidden.any(|word| word.eq_ignore_ascii_case(topic))
            };
            *public = Public {
                jobs: Some(shows("jobs")),
                // Slurm's commands cannot list nodes without the partitions.
                nodes: Some(shows("nodes") && shows("partitions")),
                partitions: Some(shows("partitions")),
                reservations: Some(shows("reservations")),
                shares: Some(shows("usage")),
                is_told: true,
            };
            return Ok(());
        }
        // This also tells a refused token from a refused name below.
        let Some(diagnostics) = if_allowed(self.slurm.diagnostics().await)? else {
            *public = Public::NOTHING;
            return Ok(());
        };
        let jobs = self.sources.store.jobs().await?;
        if !jobs.items.is_empty() {
            // With accounting, every job has a QOS.
            self.has_no_accounting = jobs.iter().all(|job| job.qos.is_none());
        }
        let Some(outsider) = self.outsider().await? else {
            *public = Public::NOTHING;
            return Ok(());
        };
        public.is_told = false;
        let slurm = &outsider.slurm;
        let shows_partitions = if_allowed(slurm.partitions().await)?.is_some();
        public.partitions = Some(shows_partitions);
        public.nodes = Some(shows_partitions && self.is_shown_nodes(slurm).await?);
        public.reservations = self.is_shown_others_reservation(&outsider).await?;
        let verdict = self.is_shown_others_job(&outsider, &jobs).await?;
        let is_counted = diagnostics.jobs_pending > 0 || diagnostics.jobs_running > 0;
        public.jobs = match verdict {
            // The list may lack others' jobs, and must not pass for the whole queue.
            None if outsider.is_tokens_user() && (is_counted || !jobs.items.is_empty()) => {
                Some(false)
            }
            None if jobs.items.is_empty() => public.jobs,
            None => public.jobs.or(Some(false)),
            verdict => verdict,
        };
        // A probe that succeeds costs a whole listing. It is needless while the page has no shares
        // that were read after the last one.
        let last_read = self.sources.shares.last_asked();
        if public.shares == Some(true) && last_read < self.shares_probed {
            return Ok(());
        }
        let started = Instant::now();
        let shares = if_offered(release, &mut self.lacks_shares, slurm.shares()).await?;
        let is_of_other = |row: &Share| {
            (row.user.as_deref()).is_some_and(|user| outsider.has_no_claim(user, &row.account))
        };
        public.shares = shares.map(|shares| {
            shares.iter().any(is_of_other) || shares.is_empty() && self.has_no_accounting
        });
        self.shares_probed = Some(started);
        Ok(())
    }

    /// One node is proof enough. A refused listing costs little.
    async fn is_shown_nodes(&self, outsider: &Client) -> Result<bool> {
        let nodes = self.sources.nodes.read().await;
        let first = nodes.value().and_then(|nodes| nodes.first());
        if let Some(Ok(name)) = first.map(|node| node.name.parse())
            && (outsider.nodes_named(&name).await).is_ok_and(|found| !found.is_empty())
        {
            return Ok(true);
        }
        Ok(if_allowed(outsider.nodes().await)?.is_some())
    }

    /// `None` if there is no reservation to try it on.
    async fn is_shown_others_reservation(&self, outsider: &Outsider) -> Result<Option<bool>> {
        let known = self.sources.reservations.read().await;
        if known.value().is_none_or(Vec::is_empty) {
            // The list may lack others' reservations, and must not pass for all of them.
            return Ok(outsider.is_tokens_user().then_some(false));
        }
        let shown = if_allowed(outsider.slurm.reservations().await)?;
        let is_others = |reservation| outsider.is_kept_out_of(reservation);
        Ok(Some(shown.iter().flatten().any(is_others)))
    }

    /// `None` if there is no job to try it on.
    async fn is_shown_others_job(
        &self,
        outsider: &Outsider,
        jobs: &Snapshot<Job>,
    ) -> Result<Option<bool>> {
        let is_of_other = |job: &&Job| match &job.user {
            Some(user) => outsider.has_no_claim(user, job.account.as_deref().unwrap_or_default()),
            None => !outsider.is_tokens_user(),
        };
        // One that has ended may have been purged, and an array makes a long reply.
        let rank = |job: &&Job| (job.is_finished(), !matches!(job.id, JobId::Plain(_)));
        let Some(job) = jobs.iter().filter(is_of_other).min_by_key(rank) else {
            return Ok(None);
        };
        if if_allowed(outsider.slurm.job(job.raw_id).await)?.is_some() {
            return Ok(Some(true));
        }
        let still_exists = if_allowed(self.slurm.job(job.raw_id).await)?.is_some();
        Ok(still_exists.then_some(false))
    }

    /// A user without rights that the token can act as. There is none for an operator's token.
    async fn outsider(&mut self) -> Result<Option<Outsider>> {
        let name = match self.slurm.user_name().await {
            // Nothing is known of a user whom the token does not name.
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Ok(None),
            name => name?,
        };
        let slurm = self.slurm.as_user(OUTSIDER);
        let can_act = match &self.acts_as_outsider {
            Some((user, can_act)) if *user == name => *can_act,
            _ => match outsider_requests(&slurm).await {
                Err(error) if is_refusal(&error) => {
                    // An outage can look like a refusal.
                    self.slurm.diagnostics().await?;
                    false
                }
                // Then a gateway drops the name, and every answer is for the token's user.
                Ok(Some(count)) if outsider_requests(&slurm).await? == Some(count) => {
                    return Ok(None);
                }
                count => count.map(|_| true)?,
            },
        };
        self.acts_as_outsider = Some((name.clone(), can_act));
        if !can_act {
            return self.own_user(name).await;
        }
        Ok(Some(Outsider {
            slurm,
            name: OUTSIDER.into(),
            coordinates: Vec::new(),
        }))
    }

    /// The token's own user, who may be made an operator at any time.
    async fn own_user(&self, name: String) -> Result<Option<Outsider>> {
        // A gateway may keep even these from acting as others.
        if ["root", "slurm"].contains(&name.as_str()) {
            return Ok(None);
        }
        // This spares an operator's exporter the list of all users.
        let level = if_allowed(self.slurm.admin_level(&name).await)?.flatten();
        if level.is_some_and(|level| level != AdminLevel::None) {
            return Ok(None);
        }
        let users = if_allowed(self.slurm.users().await)?;
        // A site without accounting has no operators.
        if users.is_none() && !self.has_no_accounting {
            return Ok(None);
        }
        let mut users = users.into_iter().flatten();
        let user = users.find(|user| user.name.eq_ignore_ascii_case(&name));
        let user = user.unwrap_or_default();
        Ok((user.admin_level == AdminLevel::None).then(|| Outsider {
            slurm: self.slurm.clone(),
            name,
            coordinates: user.coordinates,
        }))
    }
}

impl Outsider {
    fn is_tokens_user(&self) -> bool {
        self.name != OUTSIDER
    }

    /// Whether it surely is. `PrivateData=reservations` still shows a user those that admit them.
    fn is_kept_out_of(&self, reservation: &Reservation) -> bool {
        let admits_only =
            |names: &[String]| !names.is_empty() && !names.iter().any(|name| name.starts_with('-'));
        let (users, accounts) = (&reservation.users, &reservation.accounts);
        // A user may be listed by id.
        let may_be_own =
            |name: &String| name.eq_ignore_ascii_case(&self.name) || name.parse::<u32>().is_ok();
        if users.is_empty() {
            return !self.is_tokens_user() && admits_only(accounts);
        }
        admits_only(users) && !users.iter().any(may_be_own)
    }

    fn has_no_claim(&self, user: &str, account: &str) -> bool {
        let is_same = |name: &String| name.eq_ignore_ascii_case(account);
        !self.name.eq_ignore_ascii_case(user) && !self.coordinates.iter().any(is_same)
    }
}

/// Makes requests, and tells how many the controller has counted for the outsider, if it counts them.
async fn outsider_requests(slurm: &Client) -> Result<Option<u64>> {
    // A request is counted only after it has been answered.
    slurm.diagnostics().await?;
    let users = slurm.diagnostics().await?.rpcs_by_user.unwrap_or_default();
    let own = users
        .iter()
        .filter(|user| OUTSIDER_IN_COUNTS.contains(&user.name.as_str()));
    let is_counted = (1..MOST_USERS_COUNTED).contains(&users.len());
    Ok(is_counted.then(|| own.map(|user| user.count).sum()))
}

fn is_refusal(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Authentication | ErrorKind::Permission
    )
}

/// Like [`if_allowed`], but does not ask a release again that lacks the route.
async fn if_offered<T>(
    release: Option<Release>,
    lacking: &mut Option<Release>,
    call: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    if release.is_some() && *lacking == release {
        return Ok(None);
    }
    let answer = call.await;
    if (answer.as_ref()).is_err_and(|error| error.kind() == ErrorKind::Unsupported) {
        *lacking = release;
    }
    if_allowed(answer)
}

/// `None` for an answer that is hidden or not offered.
fn if_allowed<T>(answer: Result<T>) -> Result<Option<T>> {
    use ErrorKind::{NotFound, Permission, Unsupported};
    match answer {
        Err(error) if matches!(error.kind(), NotFound | Permission | Unsupported) => Ok(None),
        answer => answer.map(Some),
    }
}

fn report(before: Public, now: Public) {
    let hidden = |public: Public| {
        let topics = [
            ("jobs", public.jobs),
            ("nodes", public.nodes),
            ("partitions", public.partitions),
            ("reservations", public.reservations),
            ("fair share and allocations", public.shares),
        ];
        let hidden = topics.into_iter().filter(|topic| topic.1 == Some(false));
        Vec::from_iter(hidden.map(|(name, _)| name)).join(", ")
    };
    if hidden(now) != hidden(before) && !hidden(now).is_empty() {
        output::note(format_args!(
            "the open page leaves out what Slurm is not known to show to every user: {}; give \
             Prometheus a secret with --secret-file, or use --ignore-private-data",
            hidden(now)
        ));
    }
}
