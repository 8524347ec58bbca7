//! The text forms of times, memory, resources and versions, as Slurm's manuals give them.

use std::time::{Duration, UNIX_EPOCH};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use slurmrest::{
    ErrorKind,
    model::{ApiVersion, Limit, Memory, Release, TimeSpan, Timestamp, Tres},
    printable,
};

#[test]
fn a_time_is_read_in_every_form_of_sbatch() {
    for (text, seconds) in [
        ("90", 5_400),
        ("2:30", 150),
        ("1:30:00", 5_400),
        ("2-12", 216_000),
        ("2-0:30", 174_600),
        (" 2-00:00:01 ", 172_801),
        ("100:00:00", 360_000),
    ] {
        assert_eq!(
            text.parse::<TimeSpan>().unwrap().as_secs(),
            seconds,
            "{text}"
        );
    }
    for text in [
        "",
        "1h",
        "1:2:3:4",
        "-5",
        "1-",
        "1.5",
        "99999999999999999999",
    ] {
        assert_eq!(
            text.parse::<TimeSpan>().unwrap_err().kind(),
            ErrorKind::InvalidInput,
            "{text}"
        );
    }
}

#[test]
fn a_files_time_that_is_out_of_range_is_no_panic() {
    let far = Duration::from_secs(1 << 60);
    let [past, future] = [UNIX_EPOCH - far, UNIX_EPOCH + far].map(Timestamp::from);
    assert!(past < Timestamp::default() && future > Timestamp::now());
}

#[test]
fn memory_is_read_however_its_unit_is_spelt() {
    for text in [
        "16384",
        "16G",
        "16g",
        "16GB",
        "16 GiB",
        "16384M",
        "0.015625T",
    ] {
        assert_eq!(text.parse::<Memory>().unwrap().bytes(), 16 << 30, "{text}");
    }
    for text in [
        "",
        "G",
        "16X",
        "1,5G",
        "-1",
        "16 G B",
        "99999999999999999999",
        "99999999P",
    ] {
        assert!(text.parse::<Memory>().is_err(), "{text}");
    }
}

#[test]
fn resources_keep_slurms_units() {
    let tres: Tres = "CPU=8, mem=1.50G,GRES/gpu:A100=2,billing=1K,"
        .parse()
        .unwrap();
    assert_eq!(
        json!(tres),
        json!({"cpu": 8, "mem": 1536, "gres/gpu:A100": 2, "billing": 1024})
    );
    assert_eq!(
        tres.to_string(),
        "billing=1024,cpu=8,gres/gpu:A100=2,mem=1536M"
    );
    for text in ["cpu", "=4", "cpu=", "cpu=1.5", "cpu=-2"] {
        assert!(text.parse::<Tres>().is_err(), "{text}");
    }
}

#[test]
fn no_limit_has_three_names_and_one_json_form() {
    for text in ["-1", "UNLIMITED", "infinite"] {
        assert_eq!(text.parse::<Limit<TimeSpan>>().unwrap(), Limit::Unlimited);
    }
    let limits = [Limit::At(TimeSpan::from_mins(2)), Limit::Unlimited];
    assert_eq!(json!(limits), json!([120, "unlimited"]));
    assert_eq!(
        serde_json::from_value::<[Limit<TimeSpan>; 2]>(json!(limits)).unwrap(),
        limits
    );
}

#[test]
fn versions_are_read_as_slurm_prints_them() {
    assert_eq!(
        "21.08.8-2".parse::<Release>().unwrap().to_string(),
        "21.08.8"
    );
    assert_eq!("v0.0.42".parse::<ApiVersion>().unwrap(), ApiVersion::V42);
    assert!("v0.0.36".parse::<ApiVersion>().is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn what_is_printed_is_read_back(seconds: u32, bytes: u64, shift in 0..64_u32, count: u32) {
        let span = TimeSpan::from_secs(seconds.into());
        prop_assert_eq!(span.to_string().parse::<TimeSpan>().unwrap(), span);
        let time = Timestamp::from_unix(seconds.into()).unwrap();
        prop_assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        let memory = Memory::from_bytes(bytes << shift);
        prop_assert_eq!(memory.to_string().parse::<Memory>().unwrap(), memory);
        let tres = Tres::from_iter([("mem", count.into()), ("gres/gpu", bytes)]);
        prop_assert_eq!(tres.to_string().parse::<Tres>().unwrap(), tres);
    }

    #[test]
    fn any_text_is_a_value_or_invalid_input(text in "(mem=|cpu=|[0-9]{1,22}|[-:.,= GKTié]){0,8}") {
        let errors = [
            text.parse::<TimeSpan>().err(),
            text.parse::<Memory>().err(),
            text.parse::<Tres>().err(),
            text.parse::<Release>().err(),
        ];
        prop_assert!(errors.iter().flatten().all(|error| error.kind() == ErrorKind::InvalidInput));
    }

    #[test]
    fn printable_text_has_no_control_characters(text in "(\\PC|[\\x00-\\x1f\\x7f-\\x9f])*") {
        prop_assert!(!printable(&text).contains(char::is_control));
    }
}
