//! Random output patterns and job names, against the files that the jobs had open.
//!
//! `SLURM_LAB_SEED` chooses others.

use std::collections::BTreeMap;

use slurmrest::model::{JobId, Steps};

use crate::{
    jobs::client,
    support::{Site, wait_until},
};

const RANDOM_JOBS: usize = 24;
const PIECES: [&str; 30] = [
    "%A", "%a", "%b", "%J", "%j", "%N", "%n", "%r", "%s", "%t", "%u", "%x", "%%", "%%", "%3a",
    "%03a", "%004j", "%12A", "%04J", "%02x", "%z", "%20z", "-", "_", "a", "N", "s", "7", "é", " ",
];
const NAMES: [&str; 6] = ["plain", "top5%avg", "%j", "50%N", "100%", "a%%b"];
/// Options, a name and a pattern.
const CHOSEN: [(&str, &str, &str); 6] = [
    ("-a 7,123", "plain", "task-%03a.log"),
    ("-a 7", "top5%avg", "%x.log"),
    ("", "plain", "%%N-%N-%%%j"),
    ("", "plain", r"/tmp/a\%j\\b"),
    ("", "plain", "100%"),
    ("-D /tmp/in%j", "plain", ""),
];

pub async fn paths_are_the_files_that_jobs_write(site: &Site) {
    let ids = submit(site);
    wait_until("accounting has every end", async || {
        site.sh("sacct -nX -u engineer -o state | grep -vc COMPLETED || true") == "0"
            && site.sh("squeue -hu engineer").is_empty()
            && site.sh("sacct -nX -u engineer | wc -l") == site.sh("wc -l </tmp/written")
    })
    .await;
    let written = site.sh("cat /tmp/written");
    let written: BTreeMap<u32, [&str; 2]> = (written.lines())
        .map(|line| Vec::from_iter(line.split('|')))
        .map(|cells| (cells[0].parse().unwrap(), [cells[1], cells[2]]))
        .collect();
    assert!(written.len() > ids.len());

    let mut faults = Vec::new();
    for &api in site.suite.apis() {
        // These send paths partly filled in, and their records lack the names as typed. So only the
        // first two patterns can be told.
        let ids = if [39, 40].contains(&api) {
            &ids[..2]
        } else {
            &ids
        };
        let slurm = client(site, "engineer", api);
        let mut found = Vec::new();
        let mut jobs = slurm.jobs().await.unwrap();
        jobs.retain(|job| ids.contains(&job.id.base().into()));
        for job in jobs {
            found.push(("job", job.raw_id, [job.standard_output, job.standard_error]));
        }
        if api >= 41 {
            for run in slurm.job_records(ids, Steps::Skip).await.unwrap() {
                found.push(("run", run.raw_id, [run.standard_output, run.standard_error]));
            }
        }
        assert!(found.len() > ids.len());
        for (kind, number, paths) in found {
            for (path, file) in paths.iter().zip(written[&number]) {
                if path.as_deref() != Some(file) {
                    faults.push(format!("v{api} {kind} {number}: {path:?} is not {file:?}"));
                }
            }
        }
    }
    let typed = site.sh("cat /tmp/submit.sh");
    assert!(faults.is_empty(), "{}\n{typed}", faults.join("\n"));
}

fn submit(site: &Site) -> Vec<JobId> {
    let seed = std::env::var("SLURM_LAB_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let pattern = |random: &mut fastrand::Rng, start: &str| {
        let pieces = (0..random.usize(1..5)).map(|_| random.choice(PIECES).unwrap());
        format!("{start}{}.txt", String::from_iter(pieces))
    };
    let chosen = CHOSEN.map(|(options, name, output)| match output {
        "" => format!("{options} -J '{name}'"),
        _ => format!("{options} -J '{name}' -o '{output}'"),
    });
    let mut jobs = Vec::from(chosen);
    for _ in 0..RANDOM_JOBS {
        let options = random.choice(["", "-a 4", "-a 12"]).unwrap();
        let name = random.choice(NAMES).unwrap();
        let mut job = format!("{options} -J '{name}' -o '{}'", pattern(&mut random, "o"));
        if random.bool() {
            job += &format!(" -e '{}'", pattern(&mut random, "/tmp/e"));
        }
        jobs.push(job);
    }
    let report = r#"echo "$SLURM_JOB_ID|$(readlink /proc/$$/fd/1)|$(readlink /proc/$$/fd/2)""#;
    let line = |job| format!("sbatch --parsable -p open -t 5 {job} /tmp/report.sh\n");
    let lines = String::from_iter(jobs.iter().map(line));
    let script = format!(
        "cd ~engineer; mkdir /tmp/in%j\n\
         cat >/tmp/report.sh <<'END'\n#!/bin/bash\n{report} >>/tmp/written\nEND\n\
         cat >/tmp/submit.sh <<'END'\n{lines}END\n\
         bash -e /tmp/submit.sh"
    );
    let ids = site.sh_as("engineer", &script);
    ids.lines().map(|id| id.parse().unwrap()).collect()
}
