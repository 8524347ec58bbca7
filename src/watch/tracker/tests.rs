use std::collections::BTreeSet;

use super::*;
use crate::model::{JobFlag, Timestamp};

const START: i64 = 1_700_000_000;
const PATIENCE: Duration = Duration::from_secs(600);

/// A tracker, and a clock that the test moves.
struct Scenario {
    tracker: Tracker,
    now: SystemTime,
}

/// Reads rows such as `7_1 FAILED,COMPLETING number=9 exit=3 submitted=-60 ended=5`, with a
/// semicolon between them. Times are seconds after the scenario's start.
fn rows(text: &str) -> Vec<Observation> {
    let row = |text: &str| {
        let mut words = text.split_whitespace();
        let (name, mut states) = (words.next()?, words.next()?.split(','));
        let (id, tasks) = match name.split_once("_[") {
            Some((array, tasks)) => (array, tasks.trim_end_matches(']').parse().ok()),
            None => (name, None),
        };
        let values: BTreeMap<_, _> = words.filter_map(|word| word.split_once('=')).collect();
        let value = |key| values.get(key).map(|value| value.parse::<i64>().unwrap());
        let time = |key| Timestamp::from_unix(START + value(key)?);
        let id: JobId = id.parse().unwrap();
        let own = (id == JobId::Plain(id.base())).then_some(id.base());
        Some(Observation {
            id,
            number: value("number").map(|number| number as u32).or(own),
            tasks,
            sibling: None,
            state: states.next()?.into(),
            flags: states.map(JobFlag::from).collect(),
            exit: value("exit").map(|code| ExitStatus::exited(code as u8)),
            reason: None,
            dependency: None,
            owner: values.get("owner").map(|&owner| owner.into()),
            restarts: value("restarts").map(|count| count as u32),
            submitted: time("submitted"),
            ended: time("ended"),
        })
    };
    text.split(';').filter_map(row).collect()
}

impl Scenario {
    fn of(id: &str) -> Self {
        Self {
            tracker: Tracker::new(id.parse().unwrap(), PATIENCE),
            now: SystemTime::UNIX_EPOCH + Duration::from_secs(START as u64),
        }
    }

    fn after(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        self
    }

    fn listed(&mut self, text: &str) -> &mut Self {
        let snapshot = Snapshot::new(&rows(text), &self.numbers());
        self.tracker.apply_listing(&snapshot, self.now);
        self
    }

    /// A list after a gap, with as many jobs watched as make each check dear.
    fn listed_after(&mut self, seconds: u64, text: &str) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        self.tracker.note_gap(self.now, false);
        self.listed(text)
    }

    #[track_caller]
    fn detailed(&mut self, number: u32, text: &str) -> &mut Self {
        assert_eq!(self.tracker.wants_details(), Some(number));
        let snapshot = Snapshot::new(&rows(text), &self.numbers());
        self.tracker
            .apply_details(&snapshot, Some(Skew(0)), self.now);
        self
    }

    #[track_caller]
    fn recorded(&mut self, text: &str) -> &mut Self {
        assert!(self.tracker.wants_history());
        let mut runs = rows(text);
        let replaced_at = (self.tracker).find_replacement(&Vec::from_iter(&runs), Some(Skew(0)));
        runs.retain(|run| replaced_at.is_none() || run.submitted < replaced_at);
        let history = Snapshot::of_history(runs, &self.numbers());
        self.tracker
            .apply_history(Some(&history), Some(Skew(0)), self.now);
        self
    }

    #[track_caller]
    fn without_accounting(&mut self) -> &mut Self {
        assert!(self.tracker.wants_history());
        self.tracker.apply_history(None, None, self.now);
        self
    }

    #[track_caller]
    fn checked(&mut self, all_jobs: &str) -> &mut Self {
        assert!(self.tracker.wants_purge_check());
        let evidence = Evidence {
            jobs: rows(all_jobs),
            ..Evidence::default()
        };
        self.tracker.apply_purge_check(&evidence, self.now);
        self
    }

    fn outage(&mut self) -> &mut Self {
        let cause = Error::new(ErrorKind::Unavailable, "down");
        self.tracker.on_error(cause, self.now);
        self
    }

    #[track_caller]
    fn reports(&mut self, expected: &str) -> &mut Self {
        let report = self.tracker.report();
        let reported = match (report.is_last, report.error, report.status) {
            (true, Some(cause), _) => format!("abandoned {:?}", cause.kind()),
            (false, Some(cause), _) => format!("stale {:?}", cause.kind()),
            (true, None, Some(Status { state, exit, .. })) => {
                format!(
                    "finished {state} {}",
                    exit.map_or("-".into(), |exit| exit.to_string())
                )
            }
            (false, None, Some(status)) => format!(
                "{} {}/{}",
                status.state, status.finished_parts, status.parts
            ),
            (_, None, None) => "nothing".into(),
        };
        assert_eq!(reported, expected);
        self
    }

    fn numbers(&self) -> BTreeSet<u32> {
        [self.tracker.number()].into()
    }
}

#[test]
fn a_success_takes_no_further_request() {
    let mut job = Scenario::of("7");
    job.listed("7 PENDING").reports("PENDING 0/1");
    job.listed("7 COMPLETED").reports("finished COMPLETED 0:0");
}

#[test]
fn a_failure_waits_for_its_exit_code() {
    let mut job = Scenario::of("7");
    job.listed("7 RUNNING")
        .listed("7 FAILED")
        .reports("RUNNING 0/1");
    job.detailed(7, "7 FAILED exit=3")
        .reports("finished FAILED 3:0");
}

#[test]
fn a_failure_that_is_hidden_from_the_user_ends_without_a_code() {
    let mut job = Scenario::of("7");
    job.listed("7 FAILED").detailed(7, "").recorded("");
    job.reports("finished FAILED -");
}

#[test]
fn a_completing_job_may_yet_be_requeued() {
    let mut job = Scenario::of("7");
    job.listed("7 FAILED,COMPLETING").reports("FAILED 0/1");
    job.listed("7 UNKNOWN,COMPLETING").reports("UNKNOWN 0/1");
    job.listed("7 PENDING,REQUEUE_HOLD").reports("PENDING 0/1");
    job.listed("7 FAILED").detailed(7, "7 PENDING");
    job.reports("PENDING 0/1").listed("7 FAILED");
    job.detailed(7, "7 FAILED exit=4")
        .reports("finished FAILED 4:0");
}

#[test]
fn a_purged_job_waits_for_the_accounting_to_catch_up() {
    let mut job = Scenario::of("7");
    job.listed("7 RUNNING").after(400).listed("");
    job.recorded("").reports("stale Unavailable");
    job.after(60).listed("").recorded("7 REQUEUED ended=9");
    job.reports("stale Unavailable").listed("");
    job.recorded("7 REQUEUED submitted=-9 ended=9; 7 TIMEOUT submitted=10 ended=99 exit=0");
    job.reports("finished TIMEOUT 0:0");
}

#[test]
fn an_earlier_job_with_the_same_id_is_not_taken_for_this_one() {
    let old = "7 COMPLETED submitted=-90 ended=-10";
    let mut job = Scenario::of("7");
    job.listed("7 RUNNING").after(400).listed("");
    job.recorded(old).reports("stale Unavailable").listed("");
    job.recorded(&format!("{old}; 7 FAILED submitted=-1 ended=5 exit=1"));
    job.reports("finished FAILED 1:0");
}

#[test]
fn a_later_job_with_the_same_id_is_not_taken_for_this_one() {
    let own = "7 FAILED exit=3 owner=ada submitted=-9 ended=20";
    let later = "7 COMPLETED owner=bob submitted=500 ended=510";

    let mut listed = Scenario::of("7");
    listed.listed("7 RUNNING").listed_after(600, "7 COMPLETED");
    listed.detailed(7, &format!("{later} restarts=0"));
    listed.recorded(own).reports("finished FAILED 3:0");

    let mut purged = Scenario::of("7");
    purged.listed("7 RUNNING").listed_after(900, "");
    purged.recorded(&format!("{own}; {later}"));
    purged.reports("finished FAILED 3:0");

    let mut lost = Scenario::of("7");
    lost.listed("7 RUNNING owner=ada submitted=-9 restarts=0");
    lost.listed("7 RUNNING owner=ada submitted=1 restarts=0");
    lost.without_accounting().after(15).without_accounting();
    lost.reports("abandoned NotFound");

    let mut requeued = Scenario::of("7");
    requeued
        .listed("7 RUNNING")
        .listed_after(600, "7 COMPLETED");
    requeued.detailed(7, "7 COMPLETED submitted=500 restarts=1");
    requeued.reports("finished COMPLETED 0:0");
}

#[test]
fn an_earlier_array_with_the_same_id_adds_no_tasks() {
    let mut job = Scenario::of("7");
    job.listed("").recorded(
        "7_5 FAILED number=8 submitted=-900 ended=-800; 7_6 FAILED number=7 submitted=-900 ended=-800;
         7_1 COMPLETED number=8 submitted=-9 ended=-1; 7_2 COMPLETED number=7 submitted=-9 ended=-1",
    );
    job.reports("finished COMPLETED 0:0");
}

#[test]
fn requeueing_the_last_task_hides_no_other() {
    let mut job = Scenario::of("7");
    job.listed("").recorded(
        "7_1 FAILED number=8 submitted=-90 ended=-80 exit=1; 7_2 REQUEUED number=7 submitted=-90;
         7_2 COMPLETED number=7 submitted=-9 ended=-1",
    );
    job.reports("finished FAILED 1:0");
}

#[test]
fn a_job_that_the_controller_lost_is_given_up() {
    let mut job = Scenario::of("7");
    job.listed("7 RUNNING").listed("").recorded("7 RUNNING");
    job.after(599).listed("").recorded("7 RUNNING");
    job.reports("stale Unavailable");
    job.after(1).listed("").recorded("7 RUNNING");
    job.reports("abandoned Unavailable");
}

#[test]
fn an_unknown_id_is_an_error_only_after_a_grace_without_outage() {
    let mut job = Scenario::of("7");
    job.listed("").recorded("").reports("stale NotFound");
    job.after(14).outage().after(60).listed("").recorded("");
    job.reports("stale NotFound");
    job.after(15).listed("").recorded("");
    job.reports("abandoned NotFound");
}

#[test]
fn an_outage_is_staleness_and_then_an_error() {
    let mut job = Scenario::of("7");
    job.listed("7 RUNNING").outage().after(599).outage();
    job.reports("stale Unavailable");
    job.listed("7 RUNNING").reports("RUNNING 0/1");
    job.outage()
        .after(599)
        .outage()
        .reports("stale Unavailable");
    job.after(1).outage().reports("abandoned Unavailable");
}

#[test]
fn an_array_ends_with_its_last_task_and_fails_with_any() {
    let mut job = Scenario::of("7");
    job.listed("7_[1-3] PENDING").reports("PENDING 0/3");
    job.listed("7_1 CANCELLED; 7_2 FAILED number=9; 7_3 RUNNING");
    job.reports("RUNNING 2/3");
    job.listed("7_1 CANCELLED; 7_2 FAILED number=9; 7_3 COMPLETED");
    job.detailed(9, "7_2 FAILED number=9 exit=5");
    job.reports("finished FAILED 5:0");
}

#[test]
fn a_task_that_failed_before_the_first_poll_fails_its_array() {
    let mut job = Scenario::of("7");
    job.listed("7_2 RUNNING").listed("7_2 COMPLETED");
    job.outage().reports("stale Unavailable");
    job.recorded("7_1 FAILED ended=-900 exit=1; 7_2 RUNNING");
    job.reports("finished FAILED 1:0");
}

#[test]
fn a_pending_task_that_is_cancelled_leaves_no_record() {
    for id in ["7", "7_1"] {
        let mut job = Scenario::of(id);
        job.listed("7_[1-2] PENDING")
            .after(2)
            .listed("7_2 COMPLETED");
        job.recorded("7_[1-2] PENDING").reports("stale Unavailable");
        job.listed("7_2 COMPLETED")
            .recorded("7_2 COMPLETED ended=1");
        job.reports("finished CANCELLED -");
    }
}

#[test]
fn without_accounting_a_task_that_may_have_run_is_not_called_cancelled() {
    let scenario = |gap| {
        let mut job = Scenario::of("7_1");
        job.listed("7_[1-2] PENDING").after(gap);
        job.listed("7_2 PENDING").without_accounting();
        job
    };
    scenario(2).reports("finished CANCELLED -");
    let mut job = scenario(400);
    job.after(15).listed("").without_accounting();
    job.reports("abandoned NotFound");
}

#[test]
fn tasks_past_the_end_of_a_cut_list_are_still_pending() {
    let cut = "7_[1,3,5...] PENDING";
    Scenario::of("7_99").listed(cut).reports("PENDING 0/1");
    Scenario::of("7_2").listed(cut).reports("nothing");
    let mut job = Scenario::of("7");
    job.listed(cut);
    job.listed("7_1 COMPLETED; 7_3 COMPLETED; 7_99 COMPLETED");
    job.without_accounting()
        .checked("7_99 COMPLETED number=7 submitted=-1");
    job.reports("finished COMPLETED 0:0");
}

#[test]
fn without_accounting_an_array_succeeds_only_if_no_task_can_have_been_purged() {
    let outcome = |expected: &str, tasks: &str, others: &str| {
        let mut job = Scenario::of("7");
        job.listed(tasks).without_accounting().reports("nothing");
        job.checked(&format!("{tasks}; {others}")).reports(expected);
    };
    let (success, unknown) = ("finished COMPLETED 0:0", "abandoned NotFound");
    let last = "7_2 COMPLETED number=7 submitted=-100 ended=0";
    outcome(unknown, last, "");
    outcome(success, &format!("7_1 COMPLETED number=8; {last}"), "");
    outcome(
        success,
        &format!("7_0 COMPLETED number=20; 7_1 COMPLETED; {last}"),
        "",
    );
    // Number 8 is task 0's, unless another job has it.
    outcome(unknown, &format!("7_1 COMPLETED number=9; {last}"), "");
    outcome(
        success,
        &format!("7_1 COMPLETED number=9; {last}"),
        "8 RUNNING",
    );
    outcome(unknown, &format!("7_0 COMPLETED number=8; {last}"), "");
    // Task 5 may have had number 10.
    let stepped = "7_2 COMPLETED number=8; 7_4 COMPLETED number=9; 7_6 COMPLETED number=7";
    outcome(unknown, stepped, "");
    // Job 3 would have been purged before any task. Job 4 may have been kept by another task.
    outcome(success, last, "3 FAILED ended=-100");
    outcome(unknown, last, "3 FAILED ended=-20");
    outcome(unknown, last, "4_1 FAILED number=4 ended=-290");
}

#[test]
fn without_accounting_a_new_array_succeeds_once_the_controller_has_kept_it_long_enough() {
    let last = "7_9 COMPLETED number=7 submitted=-1 ended=0";
    for tasks in [last, &format!("7_2 COMPLETED number=8 ended=0; {last}")] {
        // With a `MinJobAge` of 2, a task can have been purged within seconds.
        let undecided = || {
            let mut job = Scenario::of("7");
            job.listed(tasks).without_accounting();
            job.checked(tasks).reports("nothing");
            assert!(!job.after(2).listed(tasks).tracker.wants_purge_check());
            job.after(10)
                .listed(tasks)
                .checked(tasks)
                .reports("nothing");
            job
        };
        let mut job = undecided();
        job.after(13).listed(tasks).checked(tasks);
        job.reports("finished COMPLETED 0:0");
        let mut job = undecided();
        job.after(5).listed("").checked("");
        job.reports("abandoned NotFound");
    }
}

#[test]
fn an_old_array_with_the_same_id_does_not_stand_in_for_a_listed_one() {
    let mut job = Scenario::of("7");
    job.listed("7_1 COMPLETED number=8; 7_2 COMPLETED number=7");
    job.recorded("7_0 FAILED number=8 ended=-9000000; 7_2 COMPLETED number=7 ended=-9000000");
    job.reports("nothing");
    job.recorded("7_1 COMPLETED number=8 ended=-1; 7_2 COMPLETED number=7 ended=-1");
    job.reports("finished COMPLETED 0:0");
}

#[test]
fn a_heterogeneous_job_ends_with_its_last_component() {
    let running = "7+0 COMPLETED number=7; 7+1 RUNNING number=8";
    Scenario::of("7").listed(running).reports("RUNNING 1/2");
    Scenario::of("8").listed(running).reports("RUNNING 0/1");
    Scenario::of("7+0")
        .listed(running)
        .reports("finished COMPLETED 0:0");
}

#[test]
fn a_task_is_found_by_its_own_number() {
    let mut job = Scenario::of("9");
    job.listed("9_1 COMPLETED number=9");
    job.recorded("7_1 COMPLETED number=9 ended=0");
    job.reports("finished COMPLETED 0:0");
}

#[test]
fn without_accounting_a_task_is_found_by_its_own_number_too() {
    let mut job = Scenario::of("9");
    job.listed("7_1 RUNNING").without_accounting();
    job.detailed(9, "7_1 RUNNING number=9")
        .reports("RUNNING 0/1");
    job.listed("7_1 COMPLETED")
        .reports("finished COMPLETED 0:0");
}

#[test]
fn components_that_never_started_are_recorded_as_plain_jobs() {
    for id in ["7", "7+1"] {
        let mut job = Scenario::of(id);
        job.listed("7+0 PENDING number=7; 7+1 PENDING number=8");
        job.after(400).listed("").recorded("7 CANCELLED ended=9");
        job.reports("finished CANCELLED -");
    }
}
