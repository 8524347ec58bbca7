//! Two sites that have been through the same commands, and so have the same job ids.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread,
    time::{Duration, Instant},
};

use crate::{
    common,
    support::{Site, Suite},
};

/// A heterogeneous job needs a second node to run. The others have no slurmd, and are never missed.
const CONF: &str = "
Licenses=matlab:5
SchedulerParameters=batch_sched_delay=0,bf_interval=2,requeue_delay=3600
KillWait=1
ReturnToService=0
SlurmdTimeout=0
NodeSet=pair Nodes=cn[001-002]
SlurmdSpoolDir=/var/spool/slurmd/%n
SlurmdPidFile=/tmp/slurmd-%n.pid
NodeName=second NodeAddr=127.0.0.1 Port=7900 CPUs=4 RealMemory=4000
PartitionName=second Nodes=second";

/// Every job, node and reservation, without what depends on the clock.
/// Cancelled jobs are left out, since what remains of cancelled tasks depends on how they were named.
const STATE: &str = r#"
export SLURM_TIME_FORMAT=%s
[[ -z $(squeue -aht CG) ]]
squeue -arht PD,R,S,CD,F,TO,NF -o 'job %i %T %l %P %q %a %y %E %v %k|%j'
scontrol -ao show job | grep -E 'JobState=(PENDING|RUNNING)' | sed -E '
  s/.*\bJobId=([0-9]+) (.*(ArrayTaskThrottle=[0-9]+))?.* Priority=(0 )?.* Reason=(JobHeld[A-Za-z]*)?.* Restarts=([0-9]+).* EligibleTime=(4[0-9]{9})?.*/record \1 \3 \4\5 restarts=\6 begin=\7/'
sinfo -aNho 'node %N %T %E' | sed -E 's/\*//; s/ (mixed|allocated|completing|planned|unknown|idle|reserved|maint)[-$]* / up /; s/draining/drained/'
scontrol -o show reservation | sed -E 's/(Start|End)Time=[0-3][0-9]{9} //g; /State=ACTIVE/s/Duration=[^ ]*//'
scontrol -o show reservation | sed -nE 's/ReservationName=(begun) .* EndTime=([0-9]+) .*/\1 ends \2/p'
cat /tmp/signals 2>/dev/null || true
"#;

/// One change, in our words and in Slurm's.
#[derive(Debug)]
pub struct Change {
    pub user: &'static str,
    pub ours: Vec<String>,
    pub theirs: String,
    /// Whether we must make it, rather than refuse it.
    pub must_succeed: bool,
}

pub struct Twins {
    ours: Site,
    theirs: Site,
    state: BTreeSet<String>,
    /// How many changes had an effect, by our subcommand.
    effects: BTreeMap<String, usize>,
    tokens: BTreeMap<&'static str, String>,
}

impl Change {
    /// `ours` has its arguments between spaces.
    pub fn new(user: &'static str, ours: &str, theirs: &str) -> Self {
        Self {
            user,
            ours: ours.split_whitespace().map(Into::into).collect(),
            theirs: theirs.into(),
            must_succeed: false,
        }
    }

    pub fn must_succeed_if(mut self, condition: bool) -> Self {
        self.must_succeed = condition;
        self
    }
}

impl Twins {
    pub fn start(suite: Suite) -> Self {
        let builder = Site::builder(suite)
            .edit("slurm.conf", "ib State=DOWN", "ib Port=1")
            .edit("slurm.conf", "a100:4 State=DOWN", "a100:4 Port=1")
            .append("slurm.conf", CONF);
        let twin = builder.clone();
        let theirs = thread::spawn(|| twin.start());
        let ours = builder.start();
        let users = ["root", "physicist", "chemist", "student"];
        let twins = Self {
            tokens: users.map(|user| (user, ours.token(user))).into(),
            ours,
            theirs: theirs.join().unwrap(),
            state: BTreeSet::new(),
            effects: BTreeMap::new(),
        };
        twins.on_both("slurmd -N second </dev/null &>/dev/null");
        twins
    }

    pub fn has_release(&self, release: &str) -> bool {
        self.ours.suite.release() >= release.parse().unwrap()
    }

    /// Runs a script as root on both sites, and returns what it printed on both.
    pub fn on_both(&self, script: &str) -> String {
        let [ours, theirs] = self.on_each(|site| site.sh(script));
        assert_eq!(ours, theirs);
        ours
    }

    /// Notes the state, so that what the test itself has set up is not taken for an effect.
    pub fn start_round(&mut self) {
        self.state = self.common_state("setting up");
    }

    pub fn apply(&mut self, change: &Change) {
        let mut command = common::slurmrest();
        command.env("SLURMRESTD_URL", self.ours.url());
        command.env("SLURM_JWT", &self.tokens[change.user]);
        let ours = common::run(command.env("TZ", "UTC").args(&change.ours));
        assert!(
            ours.code == Some(0) || !change.must_succeed,
            "{change:?}: {}",
            ours.stderr
        );
        assert_ne!(ours.code, Some(101), "{change:?}: {}", ours.stderr);
        let was_refused_here = ours.code != Some(0) && !ours.stderr.contains("[Slurm error");
        if was_refused_here && state_of(&self.ours).as_ref() == Some(&self.state) {
            return println!("{change:?}\nwe refused: {}", ours.stderr);
        }
        let theirs = self.theirs.try_sh_as(change.user, &change.theirs).stderr;
        let step = format!("{change:?}\nwe said: {}\nSlurm said: {theirs}", ours.stderr);
        println!("{step}");
        let state = self.common_state(&step);
        if state != self.state && ours.code == Some(0) {
            *self.effects.entry(change.ours[0].clone()).or_default() += 1;
        }
        self.state = state;
    }

    pub fn assert_daemons_are_alive(&self) {
        self.ours.sh("scontrol ping | grep -q UP; sacctmgr show cluster; ! grep 'slurmrestd exited' /lab/run/slurmrestd.log");
    }

    pub fn assert_changed_by(&self, subcommands: &[&str]) {
        println!("{:?}", self.effects);
        for subcommand in subcommands {
            assert!(
                self.effects.contains_key(*subcommand),
                "{subcommand} never had an effect"
            );
        }
    }

    /// Waits until the sites are alike, since a job takes a moment to end or to take a signal.
    fn common_state(&self, step: &str) -> BTreeSet<String> {
        let deadline = Instant::now() + Duration::from_secs(40);
        loop {
            let [ours, theirs] = match self.on_each(state_of) {
                [Some(ours), Some(theirs)] if ours == theirs => return ours,
                states => states.map(Option::unwrap_or_default),
            };
            assert!(
                Instant::now() < deadline,
                "{step}\nonly ours: {:#?}\nonly Slurm's: {:#?}",
                Vec::from_iter(ours.difference(&theirs)),
                Vec::from_iter(theirs.difference(&ours)),
            );
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn on_each<T: Send>(&self, run: impl Fn(&Site) -> T + Sync) -> [T; 2] {
        thread::scope(|scope| {
            let theirs = scope.spawn(|| run(&self.theirs));
            [run(&self.ours), theirs.join().unwrap()]
        })
    }
}

/// `None` while a job is completing, or if the controller does not answer.
fn state_of(site: &Site) -> Option<BTreeSet<String>> {
    let shown = site.try_sh_as("root", STATE);
    (shown.code == Some(0)).then(|| shown.stdout.lines().map(String::from).collect())
}
