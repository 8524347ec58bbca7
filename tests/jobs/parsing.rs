//! Job ids, array tasks and hostlists.

use proptest::{prelude::*, test_runner::RngSeed};
use slurmrest::model::{ArrayTasks, Hostlist, JobId, Signal};

#[test]
fn only_what_names_one_job_is_an_id() {
    for text in [
        "",
        "0",
        "+7",
        "-7",
        "7_",
        "_1",
        "7_+1",
        "7_1_2",
        "7.batch",
        "7_[1-2]",
        "7_4294967294",
        "4294967294",
        "٣",
    ] {
        assert!(text.parse::<JobId>().is_err(), "{text}");
    }
    assert_eq!(" 007_01\n".parse::<JobId>().unwrap().to_string(), "7_1");
}

#[test]
fn a_cut_list_of_tasks_says_nothing_about_its_end() {
    let tasks: ArrayTasks = "1,3,10-12,2...%4".parse().unwrap();
    assert_eq!(
        [3, 2, 20].map(|index| tasks.contains(index)),
        [Some(true), Some(false), None]
    );
    assert_eq!(tasks.to_string(), "1,3,10-12,...%4");
    assert_eq!(tasks.to_string().parse::<ArrayTasks>().unwrap(), tasks);
}

#[test]
fn hostlists_expand_as_in_scontrol() {
    let names = |text: &str| {
        let hosts: Hostlist = text.parse().unwrap();
        Vec::from_iter(hosts.iter()).join(" ")
    };
    assert_eq!(
        names("cn[008-010,7],head gpu1"),
        "cn008 cn009 cn010 cn7 head gpu1"
    );
    assert_eq!(names("r[1-2]n[9-10]"), "r1n9 r1n10 r2n9 r2n10");
    assert_eq!(names(""), "");
    for text in [
        "n[",
        "n]",
        "n[]",
        "n[3-1]",
        "n[a]",
        "n[[1]]",
        "n[1-99999999999999999999]",
    ] {
        assert!(text.parse::<Hostlist>().is_err(), "{text}");
    }
}

#[test]
fn huge_ranges_are_not_expanded() {
    let hosts: Hostlist = "n[0-99999999999]".parse().unwrap();
    assert_eq!(hosts.count(), 100_000_000_000);
    assert!(hosts.contains("n99999999999") && !hosts.contains("n01"));
    assert_eq!(
        "0-4000000000".parse::<ArrayTasks>().unwrap().count(),
        4_000_000_001
    );
}

#[test]
fn signals_are_read_by_name_or_number() {
    for text in ["USR1", "sigusr1", "10"] {
        assert_eq!(text.parse::<Signal>().unwrap(), Signal::USR1);
    }
    for text in ["0", "64", "SIG", "SIG9"] {
        assert!(text.parse::<Signal>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_id_is_written_as_it_was_read(text in "[1-9][0-9]{0,8}([_+](0|[1-9][0-9]{0,8}))?") {
        let id: JobId = text.parse().unwrap();
        prop_assert_eq!(serde_json::to_value(id).unwrap(), text);
    }

    #[test]
    fn no_text_makes_a_parser_panic(text in r"([0-9]{1,20}|\.\.\.|[-_+,:%\[\] né]){0,10}") {
        let _ = text.parse::<JobId>();
        if let Ok(tasks) = text.parse::<ArrayTasks>() {
            prop_assert!(tasks.iter().take(20).all(|index| tasks.contains(index) == Some(true)));
        }
        if let Ok(hosts) = text.parse::<Hostlist>() {
            prop_assert!(hosts.iter().take(20).all(|name| hosts.contains(&name)));
        }
    }

    #[test]
    fn tasks_agree_with_their_ranges(ranges in prop::collection::vec((0..60_u32, 0..20_u32, 1..5_u32), 1..4)) {
        let parts: Vec<_> = ranges.iter().map(|(first, span, step)| format!("{first}-{}:{step}", first + span)).collect();
        let expected: Vec<_> = ranges.iter().flat_map(|&(first, span, step)| (first..=first + span).step_by(step as usize)).collect();
        let tasks: ArrayTasks = parts.join(",").parse().unwrap();
        prop_assert_eq!(tasks.count(), expected.len() as u64);
        prop_assert!((0..90).all(|index| tasks.contains(index) == Some(expected.contains(&index))));
    }

    #[test]
    fn a_hostlist_contains_just_its_names(
        text in r"(n\[0?[0-4]-1?[5-9](,0?[0-9])?\]){1,2}x?",
        probe in "(n[01]?[0-9]){1,2}x?",
    ) {
        let hosts: Hostlist = text.parse().unwrap();
        prop_assert_eq!(hosts.iter().count() as u64, hosts.count());
        prop_assert_eq!(hosts.contains(&probe), hosts.iter().any(|name| name == probe));
    }
}

/// `scontrol --details show job` prints this form for `--gres=bw:fast:30`, which has no device files.
#[test]
fn a_resource_without_device_files_keeps_its_count() {
    let of_two_nodes = "gpu:a100:2(IDX:0-1),bw:fast(CNT:30),bw:fast(CNT:30),scratch(CNT:5)";
    let gres: slurmrest::model::Gres = of_two_nodes.parse().unwrap();
    assert_eq!(gres.to_string(), "bw:fast:60,gpu:a100:2,scratch:5");
}
