//! Changes to jobs.

use fastrand::Rng;

use super::{Change, Twins, mostly, pick};

/// No pending job can start, so the scheduler does not make the twins differ. It prints the ids.
const FILL: &str = r#"
submit() { setpriv --reuid "$1" --regid "$1" --init-groups sbatch --parsable -o /dev/null "${@:2}"; }
later=--begin=uts4000000000
run=(-p open -t 120 --wrap 'trap "echo $SLURM_JOB_ID got USR1 >>/tmp/signals" USR1; sleep 3000 & while :; do wait; done')
install -m 666 /dev/null /tmp/signals
ids=(
  $(submit physicist -J run "${run[@]}")
  $(submit physicist -J MyJob $later -t 60 -p batch --wrap true)
  $(submit physicist -J myjob -H $later -t 60 -p batch,open --wrap true)
  $(submit physicist -J first $later -t 60 -p open : -J second $later -t 50 -p steady --wrap true)
  $(submit physicist -J sweep -H $later -t 60 -p open -a 0-5 --wrap true)
  $(submit physicist -J course $later -t 60 -p batch --reservation=course --wrap true)
  $(submit physicist -J first -p open -t 120 : -J second "${run[@]}" -p second)
  $(submit physicist -J mixed $later -a 0-3 "${run[@]}")
  $(submit chemist -J MyJob $later -p open --wrap true)
)
scontrol update JobId=${ids[7]}_0 StartTime=now
until [[ $(squeue -ht R | wc -l) == 4 && $(pgrep -cxf 'sleep 3000') == 3 ]]; do ((SECONDS < 90)); sleep 0.2; done
echo "${ids[@]}"
"#;

/// The ids of one round's jobs.
pub struct Queue {
    running: u32,
    pending: u32,
    pending_pair: u32,
    array: u32,
    in_reservation: u32,
    running_pair: u32,
    partly_running_array: u32,
    can_requeue: bool,
}

impl Queue {
    pub fn fill(twins: &Twins) -> Self {
        let ids = twins.on_both(FILL);
        let ids = Vec::from_iter(ids.split(' ').map(|id| id.parse().unwrap()));
        Self {
            running: ids[0],
            pending: ids[1],
            pending_pair: ids[3],
            array: ids[4],
            in_reservation: ids[5],
            running_pair: ids[6],
            partly_running_array: ids[7],
            can_requeue: twins.has_release("26.05"),
        }
    }

    /// Changes on which slurmrestd, or a careless client, does harm.
    pub fn known_traps(&self) -> Vec<Change> {
        let Self {
            running,
            pending,
            pending_pair,
            in_reservation,
            ..
        } = *self;
        let time = |user, id: u32, time| {
            let theirs = format!("scontrol update JobId={id} TimeLimit={time}");
            Change::new(user, &format!("update {id} --time {time}"), &theirs).must_succeed_if(true)
        };
        let cancel = |words: String| {
            Change::new(
                "physicist",
                &format!("cancel {words}"),
                &format!("scancel {words}"),
            )
        };
        vec![
            time("root", running, "+30"),
            time("physicist", running, "-1"),
            time("physicist", pending, "+1:30"),
            self.order("physicist", "hold", &pending_pair.to_string())
                .must_succeed_if(true),
            self.order("physicist", "release", &format!("{pending_pair}+1"))
                .must_succeed_if(true),
            cancel(format!("{running}+1")),
            cancel(format!("{pending_pair}+1")),
            cancel(format!("{}", pending_pair + 1)),
            cancel("-t pending -n second".into()),
            cancel("-p open -n myjob".into()),
            cancel("-u PHYSICIST".into()),
            self.order("physicist", "requeue", &format!("{}+0", self.running_pair)),
            self.order(
                "physicist",
                "requeue",
                &format!("{}+2", self.running_pair - 2),
            ),
            self.update(
                "physicist",
                &in_reservation.to_string(),
                &[("partition", "Partition", "staff")],
            ),
            self.update(
                "physicist",
                &in_reservation.to_string(),
                &[("partition", "Partition", "debug")],
            ),
            self.update(
                "physicist",
                &in_reservation.to_string(),
                &[("qos", "QOS", "long")],
            )
            .must_succeed_if(true),
            self.order("physicist", "requeue", &running.to_string())
                .must_succeed_if(self.can_requeue),
        ]
    }

    pub fn change(&self, rng: &mut Rng) -> Change {
        let user = pick(rng, &["physicist", "physicist", "root"]);
        let (user, id) = (mostly(rng, user), self.id(rng));
        match rng.u8(..24) {
            0..=1 => self.order(user, "hold", &id),
            2..=3 => self.order(user, "release", &id),
            4 => self.order(user, "requeue", &id),
            5..=6 => Change::new(user, &format!("cancel {id}"), &format!("scancel {id}")),
            // scancel keeps trying to signal a pending job, so it is cut short.
            7 => {
                let signal = pick(rng, &["USR1", "sigusr1", "10"]);
                let theirs = format!("timeout 1 scancel --full -s {signal} {id}");
                Change::new(user, &format!("cancel -s {signal} {id}"), &theirs)
            }
            8 => {
                let filter = filter(rng);
                Change::new(
                    user,
                    &format!("cancel {filter}"),
                    &format!("scancel {filter}"),
                )
            }
            _ => {
                let mut settings = Vec::from_iter((0..rng.u8(1..=2)).map(|_| self.setting(rng)));
                settings.dedup_by_key(|(option, ..)| *option);
                self.update(user, &id, &settings)
            }
        }
    }

    fn order(&self, user: &'static str, order: &str, id: &str) -> Change {
        Change::new(
            user,
            &format!("{order} {id}"),
            &format!("scontrol {order} {id}"),
        )
    }

    /// Each setting is our option, scontrol's key and the value.
    fn update(&self, user: &'static str, id: &str, settings: &[(&str, &str, &str)]) -> Change {
        let mut change = Change::new(
            user,
            &format!("update {id}"),
            &format!("scontrol update JobId={id}"),
        );
        for (option, key, value) in settings {
            change.ours.push(format!("--{option}={value}"));
            change.theirs += &format!(" '{key}={value}'");
        }
        // Without this, scontrol crashes the twin's controller.
        if id.parse() == Ok(self.in_reservation) {
            change.theirs += " ReservationName=course";
        }
        change
    }

    /// A job, a part of one, its neighbour, or a part that it does not have.
    fn id(&self, rng: &mut Rng) -> String {
        let arrays = [self.array, self.partly_running_array];
        let pairs = [self.pending_pair, self.running_pair];
        let any = rng.u32(self.running..=self.partly_running_array + 3);
        match rng.u8(..12) {
            0..=1 => format!("{}_{}", rng.choice(arrays).unwrap(), rng.u8(..7)),
            2..=3 => format!("{}+{}", rng.choice(pairs).unwrap(), rng.u8(..3)),
            4 => format!("{any}+{}", rng.u8(..3)),
            5 => format!("{any}_{}", rng.u8(..2)),
            6 => format!("00{any}"),
            _ => any.to_string(),
        }
    }

    fn setting(&self, rng: &mut Rng) -> (&'static str, &'static str, &'static str) {
        let (option, key, values): (_, _, &[&str]) = match rng.u8(..12) {
            0..=3 => (
                "time",
                "TimeLimit",
                &[
                    "+30",
                    "-1",
                    "-10",
                    "+0",
                    "+0:30",
                    "-1:30",
                    "+1-0",
                    "-5000",
                    "0",
                    "0:00",
                    "45",
                    "1:30:00",
                    "1-2",
                    "090",
                    "UNLIMITED",
                    "infinite",
                    "+UNLIMITED",
                    "++5",
                    "1:+5",
                    "4294967294",
                    "1.5",
                    "",
                ],
            ),
            4 => (
                "partition",
                "Partition",
                &[
                    "open",
                    "batch,open",
                    "debug",
                    "staff",
                    "OPEN",
                    "nosuch",
                    "paused",
                    "",
                ],
            ),
            // There is no `LONG`, because `scancel -q` never finds a job that was given that spelling.
            5 => ("qos", "QOS", &["long", "normal", "debug", "nosuch"]),
            6 => (
                "account",
                "Account",
                &["teaching", "Physics", "ops", "nosuch"],
            ),
            7 => (
                "nice",
                "Nice",
                &[
                    "5",
                    "+7",
                    "-5",
                    "0",
                    "007",
                    "2147483645",
                    "2147483646",
                    "1e3",
                ],
            ),
            8 => (
                "comment",
                "Comment",
                &["a b", "", "007", "null", "-x", "+=1", "é"],
            ),
            9 => ("job-name", "JobName", &["MyJob", "1e3", "no", "a,b"]),
            10 => (
                "begin",
                "StartTime",
                &[
                    "uts4100000000",
                    "2099-01-02T08:00",
                    "2099-01-02",
                    "+10",
                    "nosuch",
                ],
            ),
            _ => (
                "array-throttle",
                "ArrayTaskThrottle",
                &["2", "0", "+3", "-1", "4294967295"],
            ),
        };
        (option, key, pick(rng, values))
    }
}

/// Words that scancel and our command both take.
fn filter(rng: &mut Rng) -> String {
    let narrow = pick(
        rng,
        &[
            "-n MyJob",
            "-n myjob",
            "-n first",
            "-n second",
            "-n mixed",
            "-p steady",
            "-p batch",
            "-p OPEN",
            "-u chemist",
            "-u Chemist",
            "-A CHEMISTRY",
            "-q LONG",
        ],
    );
    format!(
        "{narrow} {}",
        pick(rng, &["", "-t pending", "-t PD", "-t running"])
    )
}
