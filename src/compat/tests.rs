//! Holds docs/compatibility.md to the table.
//!
//! A range on that page is followed by the rule that gives it, such as
//! `<!-- not SHARES or SHARES_CRASH -->`. A rule joins names of rows with `not`, `and` and `or`,
//! which bind in that order. Its first word may say what is listed:
//!
//! | Prefix | Lists |
//! |---|---|
//! | None | The releases on which the rule holds for the newest API version |
//! | `all:` | The releases on which it holds for every API version, so that the client has no way round |
//! | `api:` | The API versions for which it holds |

use super::*;

/// Higher than any patch level in the table.
const LAST_PATCH: u16 = 20;
/// The last release that serves each API version, from v0.0.37. The others are still served.
const LAST_RELEASES: [&str; 5] = ["23.02", "23.11", "24.05", "25.05", "25.11"];

#[test]
fn the_manual_has_the_ranges_of_the_table() {
    let manual = include_str!("../../docs/compatibility.md");
    let cells = manual.split('|').map(str::trim);
    let ruled = cells.filter_map(|cell| cell.strip_suffix(" -->")?.split_once(" <!-- "));
    let ruled = Vec::from_iter(ruled);
    assert!(!ruled.is_empty());
    assert_eq!(ruled.len(), manual.matches("<!--").count());

    let mistakes = ruled.into_iter().filter_map(|(written, rule)| {
        let range = range_of(rule);
        (written != range).then(|| format!("replace {written:?} with: {range} <!-- {rule} -->\n"))
    });
    let mistakes = String::from_iter(mistakes);
    assert!(mistakes.is_empty(), "in the manual,\n{mistakes}");
}

/// Such as `Before 23.11; 24.05.0 to 24.05.1`.
fn range_of(rule: &str) -> String {
    let patch_levels = |series| {
        let first = Release::from_table(series);
        (0..=LAST_PATCH).map(move |micro| Release { micro, ..first })
    };
    let releases = Vec::from_iter(FIRST_RELEASES.into_iter().flat_map(patch_levels));
    match rule.split_once(": ") {
        None => describe(&releases, name_releases, |release| {
            holds(rule, release, served_by(release).last().unwrap())
        }),
        Some(("all", rule)) => describe(&releases, name_releases, |release| {
            served_by(release).all(|version| holds(rule, release, version))
        }),
        Some(("api", rule)) => describe(
            &Vec::from_iter(ApiVersion::all()),
            |first, last| [first.to_string(), last.to_string()],
            |version| holds(rule, Release::from_table(version.first_release()), version),
        ),
        Some((prefix, _)) => panic!("`{prefix}:` should be `all:` or `api:`"),
    }
}

fn holds(rule: &str, release: Release, version: ApiVersion) -> bool {
    let term_holds = |term: &str| match term.strip_prefix("not ") {
        Some(name) => !has_row(name, release, version),
        None => has_row(term, release, version),
    };
    (rule.split(" or ")).any(|terms| terms.split(" and ").all(term_holds))
}

/// Reads the row from the table's text, which also has the rows of features that are off.
fn has_row(name: &str, release: Release, version: ApiVersion) -> bool {
    let row = include_str!("table.rs").split_once(&format!("\n    {name}: "));
    let (_, rest) = row.unwrap_or_else(|| panic!("the table has no row {name}"));
    let (since, until) = rest.split_once(',').unwrap().0.split_once("..").unwrap();
    let has_reached = |end: &str| match end.parse() {
        Ok(number) => version >= ApiVersion::from_table(number),
        Err(_) => release >= Release::from_table(end.trim_matches('"')),
    };
    (since.is_empty() || has_reached(since)) && (until.is_empty() || !has_reached(until))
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

/// Lists each run of affected values. `name` names a run's two ends.
fn describe<T: Copy + PartialEq>(
    all: &[T],
    name: fn(T, T) -> [String; 2],
    is_affected: impl Fn(T) -> bool,
) -> String {
    let newest = all[all.len() - 1];
    let runs = all.chunk_by(|&a, &b| is_affected(a) == is_affected(b));
    let ranges = runs.filter(|run| is_affected(run[0])).map(|run| {
        let (first, last) = (run[0], run[run.len() - 1]);
        match name(first, last) {
            [first, last] if first == last => first,
            [first, _] if last == newest => format!("From {first}"),
            _ if first == all[0] => format!("Before {}", name(all[run.len()], newest)[0]),
            [first, last] => format!("{first} to {last}"),
        }
    });
    Vec::from_iter(ranges)
        .join("; ")
        .replace("; From", "; from")
}

/// Leaves out the patch levels if the run is of whole series.
fn name_releases(first: Release, last: Release) -> [String; 2] {
    let ends_series = last.micro == LAST_PATCH;
    [first, last].map(|release| {
        if ends_series && (release == last || first.micro == 0) {
            series_of(release)
        } else {
            release.to_string()
        }
    })
}

fn series_of(release: Release) -> String {
    format!("{}.{:02}", release.major, release.minor)
}
