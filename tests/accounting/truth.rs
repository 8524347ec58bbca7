//! Compares the model with what sacct and sshare print. The live suite uses this too.

use std::fmt::Debug;

use slurmrest::accounting::Efficiency;
use slurmrest::model::{JobRecord, Limit, Share, Timestamp};

use super::Row;

/// Checks records against the lines of `sacct -DP --noconvert`, with times in Unix seconds.
#[track_caller]
pub fn assert_records(api: u8, records: &[JobRecord], lines: &[Row]) {
    let jobs: Vec<_> = lines
        .chunk_by(|_, next| next["JobID"].contains('.'))
        .collect();
    assert_eq!(records.len(), jobs.len(), "v{api}: {records:#?}");
    for lines in jobs {
        let (line, steps) = (&lines[0], &lines[1..]);
        let is_same = |record: &&JobRecord| {
            record.raw_id.to_string() == line["JobIDRaw"]
                && record.submit_time.unix().to_string() == line["Submit"]
        };
        let record = records.iter().find(is_same).expect(&line["JobID"]);
        assert_job(api, record, line);
        assert_steps(record, steps);
        assert_efficiency(record, line, steps);
    }
}

fn assert_job(api: u8, record: &JobRecord, line: &Row) {
    let check = |column: &str, found: Option<String>| {
        let id = record.id;
        assert_eq!(found.as_deref(), line.get(column), "v{api} {id} {column}");
    };
    let unix = |time: Option<Timestamp>| time.map(|time| time.unix().to_string());
    let id = match &record.array_tasks {
        Some(tasks) => format!("{}_[{tasks}]", record.id),
        None => record.id.to_string(),
    };
    check("JobID", Some(id));
    check("JobName", Some(record.name.clone()));
    check("User", record.user.clone());
    check("Account", record.account.clone());
    check("Partition", Some(record.partition.clone()));
    check("QOS", record.qos.clone());
    check("End", unix(record.end_time));
    assert!(line["State"].starts_with(record.state.as_str()), "{line:?}");
    assert_eq!(
        record.tres_allocated.cpus(),
        count(line, "AllocTRES", "cpu")
    );

    let has_ended = line.get("End").is_some();
    if line.get("AllocTRES").is_none() {
        assert_eq!(record.start_time, None, "{line:?}");
    } else if has_ended || api > 37 || record.start_time.is_some() {
        check("Start", unix(record.start_time));
    }
    if has_ended {
        check("ElapsedRaw", Some(record.elapsed.as_secs().to_string()));
    }
    let is_told = api >= 40 || line["State"] == *"COMPLETED" || !line["ExitCode"].ends_with(":0");
    if has_ended && is_told {
        check("ExitCode", record.exit.map(|exit| exit.to_string()))
    } else {
        assert_eq!(record.exit, None, "v{api} {line:?}")
    }
    if api >= 39 || line["Timelimit"] != *"UNLIMITED" {
        check(
            "Timelimit",
            record.time_limit.map(|limit| limit.to_string()),
        );
    }
}

fn assert_steps(record: &JobRecord, lines: &[Row]) {
    let steps = record.steps.as_ref().unwrap();
    assert_eq!(steps.len(), lines.len(), "{record:#?}");
    for (step, line) in steps.iter().zip(lines) {
        assert_eq!(format!("{}.{}", record.id, step.id), line["JobID"]);
        assert_eq!(step.state.as_str(), &line["State"]);
        assert_eq!(step.start_time.unwrap().unix().to_string(), line["Start"]);
        let max_rss = line.get("MaxRSS").map(|bytes| bytes.parse().unwrap());
        let found = step.max_task_memory.map(|size| size.bytes());
        assert_eq!(found, max_rss.filter(|&bytes| bytes > 0), "{line:?}");
    }
}

/// seff's formulas, on sacct's numbers.
fn assert_efficiency(record: &JobRecord, line: &Row, steps: &[Row]) {
    let found = Efficiency::of(record);
    if line.get("End").is_none() || steps.is_empty() {
        return assert_eq!(found, Efficiency::default());
    }
    let cpu_time = seconds(&line["TotalCPU"]);
    near(
        found.cpu_time.map(|time| time.as_secs_f64()),
        cpu_time,
        line,
    );
    let elapsed: f64 = line["ElapsedRaw"].parse().unwrap();
    let cpus = count(line, "AllocTRES", "cpu").unwrap() as f64;
    if elapsed > 0.0 {
        near(found.cpu_efficiency, cpu_time / elapsed / cpus, line)
    } else {
        assert_eq!(found.cpu_efficiency, None)
    }
    near(
        found.time_efficiency,
        elapsed / seconds(&line["Timelimit"]),
        line,
    );

    let used = |step| count(step, "TRESUsageInTot", "mem").filter(|&bytes| bytes > 0);
    let peak = steps.iter().filter_map(used).max();
    let allocated = count(line, "AllocTRES", "mem").unwrap() << 20;
    assert_eq!(found.memory.map(|size| size.bytes()), peak);
    let expected = peak.map(|bytes| bytes as f64 / allocated as f64);
    assert_eq!(found.memory_efficiency, expected);
}

/// Checks shares against the lines of `sshare -aP`, or of `sshare -alP`.
pub fn assert_shares(shares: &[Share], lines: &[Row]) {
    assert_eq!(shares.len(), lines.len());
    let fraction = |value: Option<f64>| value.map(|value| format!("{value:.6}"));
    for (share, line) in shares.iter().zip(lines) {
        let level = share
            .level
            .map(|level| level.value().unwrap_or(f64::INFINITY));
        let account = format!("{}{}", " ".repeat(share.depth), share.account);
        let mut columns = vec![
            ("Account", Some(account)),
            ("User", share.user.clone()),
            ("RawShares", share.shares.map(|count| count.to_string())),
            ("RawUsage", Some(share.usage.to_string())),
            ("EffectvUsage", fraction(share.effective_usage)),
            ("FairShare", fraction(share.factor)),
        ];
        // For the root, sshare prints a sentinel as 0.000000.
        if share.depth > 0 {
            columns.push(("NormShares", fraction(share.normalized_shares)));
            if line.0.contains_key("LevelFS") {
                columns.push(("LevelFS", fraction(level)));
                columns.push(("NormUsage", fraction(share.normalized_usage)));
            }
        }
        for (column, found) in columns {
            assert_eq!(found.as_deref(), line.get(column), "{column} of {line:?}");
        }
    }
    assert!(
        shares
            .iter()
            .any(|share| share.level == Some(Limit::Unlimited))
    );
}

/// sacct cuts times off at the millisecond.
#[track_caller]
fn near(found: Option<f64>, expected: f64, about: impl Debug) {
    let is_near = found.is_some_and(|found| (found - expected).abs() < 0.002);
    assert!(is_near, "{found:?} is not {expected} in {about:?}");
}

fn seconds(clock: &str) -> f64 {
    let parts = clock.split(':').map(|part| part.parse::<f64>().unwrap());
    parts.fold(0.0, |total, part| total * 60.0 + part)
}

fn count(line: &Row, column: &str, name: &str) -> Option<u64> {
    let entries = line.list(column);
    let value = (entries.iter()).find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_end_matches('M').parse().unwrap())
}
