//! Changes to reservations.

use fastrand::Rng;

use super::{Change, Twins, mostly, pick};

/// `course` is for a job. `begun` was given an end, so the controller has no duration for it.
pub const RESET: &str = "
scontrol -o show reservation | grep -o 'ReservationName=[^ ]*' | xargs -rn1 scontrol delete
create() { scontrol create reservation Users=physicist,chemist \"$@\" >/dev/null; }
create ReservationName=course StartTime=uts3900000000 Duration=UNLIMITED Nodes=cn004
create ReservationName=later StartTime=uts4000000000 Duration=90 Nodes=cn[001-002]
create ReservationName=begun StartTime=now EndTime=uts3000000000 Nodes=gpu02";

/// Our option, scontrol's key and the value.
type Setting = (&'static str, &'static str, &'static str);

/// Where scontrol itself does other than its words say, its twin gets other words.
pub fn known_traps(twins: &Twins) -> Vec<Change> {
    let can_write = twins.has_release("25.05");
    let update = |name: &str, ours: &str, theirs: &[&str]| {
        let theirs = theirs
            .iter()
            .map(|words| format!("scontrol update ReservationName={name} {words}\n"));
        let ours = format!("reservations update {name} {ours}");
        Change::new("root", &ours, &String::from_iter(theirs)).must_succeed_if(can_write)
    };
    let flags = |flags| create("root", &[("flags", "Flags", flags)]);
    let delete = || delete("root", "new").must_succeed_if(can_write);
    vec![
        update("later", "--duration +45", &["Duration+=45"]),
        update("later", "--duration -5", &["Duration-=5"]),
        update("begun", "--duration +45", &["EndTime=uts3000002700"]),
        update(
            "later",
            "--flags maint,static",
            &["Flags=maint", "Flags=static"],
        ),
        update(
            "later",
            "--partition open --nodes ALL",
            &["PartitionName=open Nodes=ALL Flags=PART_NODES"],
        ),
        flags("dayly"),
        flags("no_hold_jobs_after,purge_comp=15").must_succeed_if(can_write),
        delete(),
        flags("license_only").must_succeed_if(can_write),
        delete(),
    ]
}

pub fn change(rng: &mut Rng) -> Change {
    let user = mostly(rng, "root");
    let mut settings = Vec::from_iter((0..rng.u8(1..=2)).map(|_| setting(rng)));
    settings.dedup_by_key(|(option, ..)| *option);
    match rng.u8(..8) {
        0..=1 => create(user, &settings),
        2 => delete(user, pick(rng, &["new", "new", "NEW", "course"])),
        _ => {
            let name = pick(rng, &["later", "later", "new", "Later"]);
            let ours = format!("reservations update {name}");
            let theirs = format!("scontrol update ReservationName={name}");
            with_settings(Change::new(user, &ours, &theirs), &settings)
        }
    }
}

/// It has the usual start, duration, nodes and users, unless the settings give others.
fn create(user: &'static str, settings: &[Setting]) -> Change {
    let mut all = settings.to_vec();
    let has = |option: &str| settings.iter().any(|setting| setting.0 == option);
    all.extend((!has("start")).then_some(("start", "StartTime", "uts4100000000")));
    all.extend((!has("duration")).then_some(("duration", "Duration", "60")));
    all.extend((!has("nodes") && !has("node-count")).then_some(("nodes", "Nodes", "cn003")));
    all.extend((!has("users")).then_some(("users", "Users", "chemist")));
    let change = Change::new(
        user,
        "reservations create new",
        "scontrol create reservation ReservationName=new",
    );
    with_settings(change, &all)
}

fn delete(user: &'static str, name: &str) -> Change {
    let theirs = format!("scontrol delete ReservationName={name}");
    Change::new(user, &format!("reservations delete {name}"), &theirs)
}

fn with_settings(mut change: Change, settings: &[Setting]) -> Change {
    for &(option, key, value) in settings {
        change.ours.push(format!("--{option}={value}"));
        change.theirs += &match value.split_at_checked(1) {
            // scontrol wants the sign of a duration before the `=`.
            Some((sign @ ("+" | "-"), amount)) if key == "Duration" => {
                format!(" '{key}{sign}={amount}'")
            }
            _ => format!(" '{key}={value}'"),
        };
    }
    change
}

fn setting(rng: &mut Rng) -> Setting {
    let (option, key, values): (_, _, &[&str]) = match rng.u8(..12) {
        0..=1 => (
            "duration",
            "Duration",
            &[
                "+45", "-10", "+0:30", "-1", "-100000", "0", "2:00:00", "1-0", "+-5", "1h",
            ],
        ),
        2..=5 => (
            "flags",
            "Flags",
            &[
                "daily",
                "-daily",
                "DAILY,weekly",
                "dayly",
                "d",
                "w",
                "main",
                "ma",
                "-maint",
                "+flex,-daily",
                "-daily,flex",
                "-overlap",
                "overlap",
                "static_alloc",
                "purge_comp=15",
                "purge_comp=1:30,magnetic",
                "purge_comp",
                "-purge_comp",
                "purge_comp=x",
                "no_hold_jobs_after",
                "license_only",
                "replace",
                "replace_down",
                "user_delete",
                "part_nodes",
                "no_daily",
                "spec_nodes",
                "daily,-daily",
                "skip",
                "duration_plus",
            ],
        ),
        6..=7 => (
            "users",
            "Users",
            &[
                "student",
                "+student",
                "-chemist",
                "+student,-physicist",
                "+student,engineer",
                "student,+engineer",
                "nosuch",
                "-nosuch",
                "Student",
                "",
            ],
        ),
        8 => (
            "accounts",
            "Accounts",
            &["teaching", "+ops", "-teaching", "nosuch", "ops,+teaching"],
        ),
        9 => (
            "nodes",
            "Nodes",
            &[
                "cn[002-003]",
                "+cn003",
                "-cn001",
                "cn001,nosuch",
                "+cn003,gpu01",
                "ALL",
                "pair",
            ],
        ),
        10 => (
            "licenses",
            "Licenses",
            &["matlab:2", "matlab", "matlab:9", "matlab:+1", "nosuch"],
        ),
        _ => (
            "start",
            "StartTime",
            &[
                "uts4000003600",
                "2099-01-02T08:00",
                "uts4294967294",
                "2001-01-01",
                "+5",
            ],
        ),
    };
    (option, key, pick(rng, values))
}
