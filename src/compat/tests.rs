//! Holds docs/compatibility.md to the table.

use super::*;

/// Higher than any patch level in the table.
const LAST_PATCH: u16 = 20;
/// The last release that serves each API version, from v0.0.37. The others are still served.
const LAST_RELEASES: [&str; 5] = ["23.02", "23.11", "24.05", "25.05", "25.11"];

#[test]
fn the_manual_names_the_releases_that_lack_each_capability() {
    let any = |row| move |release| served_by(release).any(|version| version.has(row));
    let any_without = |row| move |release| served_by(release).any(|version| !version.has(row));
    let capabilities: [(&str, &dyn Fn(Release) -> bool); _] = [
        (
            "Partition flags: default, hidden, `RootOnly`, `ReqResv`",
            &any_without(NO_PARTITION_FLAGS),
        ),
        (
            "A partition's `DefaultTime`",
            &any_without(RAW_PARTITION_MEMORY),
        ),
        ("Licences", &any(LICENSES)),
        ("What the controller enforces", &any(CONTROLLER_SETTINGS)),
        (
            "A QOS's `GrpSubmitJobs` and `GrpTRESMins`",
            &any(EVERY_QOS_LIMIT),
        ),
        ("Cheap polling with `jobs/state`", &|it| {
            any(JOB_STATES)(it) && !it.has(JOB_STATES_UNRELIABLE)
        }),
        (
            "Exit codes in accounting",
            &any_without(NO_RECORD_EXIT_CODE),
        ),
        ("Fair share and balances", &|it| {
            any(SHARES)(it) && !it.has(SHARES_CRASH)
        }),
        ("Draining and resuming nodes", &any(NODE_UPDATE)),
        (
            "Creating, changing and removing reservations",
            &any(RESERVATION_WRITES),
        ),
        ("Creating accounting records", &any(SAFE_CREATES)),
        ("Changing and removing them", &any(SAFE_CHANGES)),
        ("A name with special characters in a URL's path", &|it| {
            !it.has(PATH_ESCAPE_DROPS_PREFIX)
        }),
    ];
    let manual = include_str!("../../docs/compatibility.md");
    for (capability, is_supported) in capabilities {
        let line = format!("| {capability} | {} |", releases_without(is_supported));
        assert!(manual.contains(&line), "the manual should say: {line}");
    }
}

fn served_by(release: Release) -> impl Iterator<Item = ApiVersion> {
    let series = series_of(release);
    let spans = ApiVersion::all().zip(FIRST_RELEASES).enumerate();
    spans.filter_map(move |(place, (version, first))| {
        let is_retired = LAST_RELEASES
            .get(place)
            .is_some_and(|&last| *series > *last);
        (*series >= *first && !is_retired).then_some(version)
    })
}

/// Such as `Before 23.11; 24.05.0 to 24.05.1`.
fn releases_without(is_supported: &dyn Fn(Release) -> bool) -> String {
    let patch_levels = |series: &str| {
        let first = Release::from_table(series);
        (0..=LAST_PATCH).map(move |micro| Release { micro, ..first })
    };
    let all: Vec<Release> = FIRST_RELEASES.into_iter().flat_map(patch_levels).collect();
    let name = |release: Release, is_whole_series| {
        if is_whole_series {
            series_of(release)
        } else {
            release.to_string()
        }
    };
    let runs = all.chunk_by(|&a, &b| is_supported(a) == is_supported(b));
    let lacking = runs.filter(|run| !is_supported(run[0])).map(|run| {
        let (first, last) = (run[0], run[run.len() - 1]);
        if first == all[0] {
            return format!("Before {}", name(all[run.len()], last.micro == LAST_PATCH));
        }
        let is_whole = first.micro == 0 && last.micro == LAST_PATCH;
        format!("{} to {}", name(first, is_whole), name(last, is_whole))
    });
    lacking.collect::<Vec<_>>().join("; ")
}

fn series_of(release: Release) -> String {
    format!("{}.{:02}", release.major, release.minor)
}
