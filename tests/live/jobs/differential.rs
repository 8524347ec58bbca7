//! The same script, given to `sbatch` and to us, must make the same job.
//!
//! `SLURM_LAB_SEED` and `SLURM_LAB_SCRIPTS` choose other random scripts, and how many.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
};

use slurmrest::{
    Client, ErrorKind,
    model::{ApiVersion, JobSpec, SbatchOption, Submitted},
};

use super::scripts::{FIXED, OPTIONS, TRIED_BY_THE_COMMAND, scripts};
use crate::support::{Site, Suite};

pub type Fields = BTreeMap<String, String>;

/// The fields that differ between any two jobs, or that say how a job came in.
const INCIDENTAL_FIELDS: &[&str] = &[
    "JobId",
    "ArrayJobId",
    "HetJobId",
    "HetJobIdSet",
    "SubmitTime",
    "LastSchedEval",
    "AllocNode:Sid",
    "SubmitLine",
    "SLUID",
    "OriginalSLUID",
];

/// Variables that describe the submitting process, or that Slurm's daemons set as the job starts.
/// The jobs that run compare these.
const UNCOMPARED_VARIABLES: &[&str] = &[
    "HOME",
    "USER",
    "PATH",
    "SLURM_CONF",
    "SLURM_RLIMIT_",
    "SLURM_PRIO_PROCESS",
    "SLURM_SUBMIT_",
    "SLURM_UMASK",
    "SLURM_JOB_NAME",
    "SLURM_OPEN_MODE",
    "SLURM_PROFILE",
    "SLURM_ACCTG_FREQ",
    "SLURM_CPU_FREQ_REQ",
];

/// A script, and the id that `sbatch` printed for it.
struct Case {
    path: PathBuf,
    header: String,
    their_id: Option<String>,
}

impl Case {
    fn complaint(&self) -> String {
        fs::read_to_string(self.path.with_extension("sh.err")).unwrap()
    }
}

/// Fails if any script gives another job, unless the manual or a warning says so. Returns the share
/// of `sbatch`'s jobs that we can submit.
pub async fn compare_with_sbatch(site: &Site, folder: &Path) -> f64 {
    require_every_option();
    let cases = submit_with_sbatch(site, folder);
    let mut outcomes = Vec::new();
    for (version, client) in clients(site).await {
        let count = version.map_or(cases.len(), |_| FIXED);
        for case in &cases[..count] {
            // With these two set, no login environment is asked for, as with sbatch.
            let spec = JobSpec::file(&case.path).unwrap();
            let spec = spec.env("HOME", "/").env("USER", "physicist");
            outcomes.push((version, case, client.submit_with_messages(spec).await));
        }
    }

    let jobs = held_jobs(site);
    let (mut faults, mut tally) = (Vec::new(), BTreeMap::<&str, u32>::new());
    for (version, case, outcome) in outcomes {
        let verdict = match (&case.their_id, outcome) {
            (Some(theirs), Ok(ours)) => {
                let (theirs, our_fields) = (&jobs[theirs], &jobs[&ours.id.to_string()]);
                compare(version, case, &ours, differences(theirs, our_fields))
            }
            (Some(_), Err(error)) if error.kind() == ErrorKind::Unsupported => Ok("unsupported"),
            // The sbatch of 22.05 allows this pair, but its slurmrestd takes no --distribution.
            (Some(_), Err(error))
                if site.suite == Suite::Bookworm
                    && error
                        .to_string()
                        .contains("--distribution excludes --nodes") =>
            {
                Ok("unsupported")
            }
            (Some(_), Err(error)) => Err(error.to_string()),
            (None, Ok(_)) if is_bad_job(case) => Err(format!("sbatch says {}", case.complaint())),
            (None, _) => continue,
        };
        match verdict {
            Ok(verdict) => *tally.entry(verdict).or_default() += u32::from(version.is_none()),
            Err(fault) => faults.push(format!("{version:?} {:?}: {fault}\n", case.header)),
        }
    }
    let accepted = cases.iter().filter(|case| case.their_id.is_some()).count();
    println!(
        "sbatch takes {accepted} of {} scripts: {tally:?}",
        cases.len()
    );
    assert!(faults.is_empty(), "{}", faults.concat());
    1.0 - f64::from(tally["unsupported"]) / accepted as f64
}

/// Allows the differences that no request to an API version can avoid, as docs/submitting.md and docs/compatibility.md have them.
fn compare(
    pinned: Option<ApiVersion>,
    case: &Case,
    ours: &Submitted,
    mut differences: Vec<String>,
) -> Result<&'static str, String> {
    let unread = ours
        .warnings
        .iter()
        .filter(|warning| warning.contains("Ignoring"));
    differences.extend(unread.cloned());
    if differences.is_empty() {
        return Ok("same");
    }
    let has = |words| case.header.contains(words);
    let was_warned = |word| ours.warnings.iter().any(|warning| warning.contains(word));
    // Only the versions up to v0.0.38 do not record the script's path.
    let is_oldest = differences
        .iter()
        .any(|difference| difference.starts_with("Command"));
    let lacks_task_count = case.header.split("hetjob").any(|component| {
        let has_any = |starts: &[&str]| {
            (component.split(' ')).any(|word| starts.iter().any(|start| word.starts_with(start)))
        };
        has_any(&["-N", "--nodes", "--nodelist", "-w"]) && !has_any(&["-n", "--ntasks="])
    });
    let is_allowed = |difference: &String| match difference.split([' ', '+']).next().unwrap() {
        "OOMKillStep" => {
            was_warned("OOMKillStep") || pinned < "42".parse().ok() && pinned.is_some()
        }
        "GresOneTaskPerSharing" => was_warned("multiple-tasks-per-sharing"),
        // scontrol prints this one without a space after another flag.
        "KillOInInvalidDependent" => {
            was_warned("multiple-tasks-per-sharing") || is_oldest && has("dep=yes") && has("dep=no")
        }
        "$SLURM_DISTRIBUTION" | "$SLURM_DIST_PLANESIZE" | "$SLURM_ARBITRARY_NODELIST" => {
            // Each component has variables of its own, which win.
            has("hetjob")
        }
        // The sbatch of these releases takes NIL for the name of a variable.
        "$SLURM_GET_USER_ENV" => is_oldest && has("--export=NIL"),
        "TresPerTask" => is_oldest && difference.contains("cpu:"),
        "Command" => difference.contains("(null)"),
        "NumCPUs" | "TRES" | "ReqTRES" => is_oldest && lacks_task_count,
        _ => false,
    };
    differences.retain(|difference| !is_allowed(difference));
    if !differences.is_empty() {
        return Err(differences.join("; "));
    }
    Ok(if ours.warnings.is_empty() {
        "as the manual says"
    } else {
        "as a warning says"
    })
}

pub fn differences(theirs: &Fields, ours: &Fields) -> Vec<String> {
    let names: BTreeSet<_> = theirs.keys().chain(ours.keys()).collect();
    let differing = (names.into_iter()).filter(|&name| theirs.get(name) != ours.get(name));
    differing
        .map(|name| format!("{name} is {:?}, not {:?}", ours.get(name), theirs.get(name)))
        .collect()
}

fn require_every_option() {
    let words: Vec<_> = OPTIONS
        .iter()
        .flat_map(|option| option.split([' ', '=']))
        .collect();
    for SbatchOption { name, .. } in SbatchOption::all() {
        let is_tried =
            words.contains(&&*format!("--{name}")) || TRIED_BY_THE_COMMAND.contains(name);
        assert!(is_tried, "no script has --{name}");
    }
}

fn submit_with_sbatch(site: &Site, folder: &Path) -> Vec<Case> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let scripts = scripts(
        setting("SLURM_LAB_SEED", 1) as u64,
        setting("SLURM_LAB_SCRIPTS", 200),
    );
    let path = |index| folder.join(format!("{index:05}.sh"));
    for (index, script) in scripts.iter().enumerate() {
        fs::write(path(index), script).unwrap();
    }
    site.sh("scontrol create reservation ReservationName=mine StartTime=now+9days Duration=120 Users=physicist Nodes=head");
    let each = format!(
        "for script in {}/*.sh; do
           env -i PATH=$PATH SLURM_CONF=$SLURM_CONF HOME=/ USER=physicist \
             sbatch --parsable $script 2>$script.err || echo refused
         done",
        folder.display()
    );
    let printed = site.sh_as("physicist", &each);
    assert_eq!(printed.lines().count(), scripts.len());
    let mut cases = Vec::new();
    for (index, (script, line)) in scripts.iter().zip(printed.lines()).enumerate() {
        let header = Vec::from_iter(script.lines().skip(2)).join(" ");
        let id = line.split(';').next().filter(|&id| id != "refused");
        cases.push(Case {
            path: path(index),
            header: header.replace("#SBATCH ", ""),
            their_id: id.map(Into::into),
        });
    }
    cases
}

/// A client that chooses its API version for each job, and one for each version on offer.
async fn clients(site: &Site) -> Vec<(Option<ApiVersion>, Client)> {
    let mut clients = vec![(None, site.client("physicist").await)];
    for version in ApiVersion::all() {
        let builder = site.client_builder("physicist").api_version(version);
        let client = builder.build().unwrap();
        if client.partitions().await.is_ok() {
            clients.push((Some(version), client));
        }
    }
    clients
}

/// The fields and stored variables of every job, with those of its components, by the job's id.
fn held_jobs(site: &Site) -> BTreeMap<String, Fields> {
    let mut jobs = BTreeMap::<String, Fields>::new();
    for mut job in site.show("job --details") {
        // An empty text means the same as none.
        job.0
            .retain(|name, value| name == "Command" || !["", "(null)"].contains(&value.as_str()));
        let fields = jobs.entry(job.get("HetJobId").unwrap_or(&job["JobId"]).into());
        let component = job
            .0
            .get("HetJobOffset")
            .map_or(String::new(), |offset| format!("+{offset}"));
        let comparable = (job.0.iter()).filter(|(name, _)| !INCIDENTAL_FIELDS.contains(&&***name));
        fields.or_default().extend(comparable.map(|(name, value)| {
            let value = match name.as_str() {
                "StdOut" | "StdErr" => value.replace(&format!("-{}", &job["JobId"]), "-ID"),
                _ => value.clone(),
            };
            (format!("{name}{component}"), value)
        }));
    }
    // Each file is a count in four bytes, and then the variables, each ended by a NUL.
    let stored =
        site.sh("cd /var/spool/slurmctld; grep -az = hash.*/job.*/environment | tr '\\0' '\\n'");
    for line in stored.lines() {
        let (path, variable) = line.split_once("/environment:").unwrap();
        let (name, value) = variable.split_once('=').unwrap();
        let is_compared = !UNCOMPARED_VARIABLES
            .iter()
            .any(|start| name.starts_with(start));
        if let Some(fields) = jobs
            .get_mut(path.rsplit('.').next().unwrap())
            .filter(|_| is_compared)
        {
            fields.insert(format!("${name}"), value.to_owned());
        }
    }
    jobs
}

/// Whether `sbatch` refused the job itself. It also refuses options that came in later releases, and
/// a user's own id in `--uid`.
fn is_bad_job(case: &Case) -> bool {
    let complaint = case.complaint();
    let signs = [
        "unrecognized option",
        "Invalid --gres-flags spec",
        "not a valid node count",
        "only permitted by root",
    ];
    !signs.iter().any(|sign| complaint.contains(sign))
}
