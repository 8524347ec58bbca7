//! A job's environment: what it inherits, and what `sbatch` adds for `srun` and the script.

use std::{collections::BTreeMap, env, ffi::OsString, fs};

use super::{
    Options, SbatchOption,
    options::{Setting, not_honoured},
};
use crate::{Error, Result, text::jwt_claims};

/// For a job that inherits none: slurmrestd refuses an empty environment.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Makes the node load the user's login environment under the job's own.
const LOGIN_ENVIRONMENT: &str = "SLURM_GET_USER_ENV";

/// These hold a credential, or say where one is. Slurm may store a job's environment for good.
const SECRETS: [&str; 5] = [
    "SLURM_JWT",
    "SLURM_JWT_FILE",
    "SLURM_JWT_KEY_FILE",
    "SLURMRESTD_CLIENT_KEY_FILE",
    "SNAKEMAKE_CLUSTER_SIDECAR_VARS",
];

/// The variables by which `sbatch` takes options that are not honoured here.
const UNHONOURED: &[&str] = &[
    "SBATCH_ACCTG_FREQ",
    "SBATCH_BATCH",
    "SBATCH_BURST_BUFFER",
    "SBATCH_CLUSTERS",
    "SBATCH_CLUSTER_CONSTRAINT",
    "SBATCH_CONSOLIDATE_SEGMENTS",
    "SBATCH_CONTAINER",
    "SBATCH_CONTAINER_ID",
    "SBATCH_CONTAINER_TYPE",
    "SBATCH_CORE_SPEC",
    "SBATCH_CPU_FREQ_REQ",
    "SBATCH_DELAY_BOOT",
    "SBATCH_DISTRIBUTION",
    "SBATCH_GPUS_PER_SOCKET",
    "SBATCH_GPU_BIND",
    "SBATCH_GPU_FREQ",
    "SBATCH_GRES_FLAGS",
    "SBATCH_MEM_BIND",
    "SBATCH_NETWORK",
    "SBATCH_NO_KILL",
    "SBATCH_OVERCOMMIT",
    "SBATCH_POWER",
    "SBATCH_PROFILE",
    "SBATCH_REQ_SWITCH",
    "SBATCH_SEGMENT_SIZE",
    "SBATCH_SPREAD_JOB",
    "SBATCH_SPREAD_SEGMENTS",
    "SBATCH_THREAD_SPEC",
    "SBATCH_TRES_BIND",
    "SBATCH_TRES_PER_TASK",
    "SBATCH_USE_MIN_NODES",
    "SBATCH_WAIT",
    "SBATCH_WAIT4SWITCH",
    "SBATCH_WAIT_ALL_NODES",
    "SLURM_CLUSTERS",
];

type Variables = BTreeMap<String, String>;

/// What `sbatch` takes from the process that runs it.
#[derive(Clone)]
pub(super) struct Inherited {
    pub directory: String,
    variables: BTreeMap<String, OsString>,
}

impl Inherited {
    pub fn from_process() -> Result<Self> {
        let directory = env::current_dir()
            .map_err(|error| {
                Error::invalid_input("cannot find the current directory").with_source(error)
            })?
            .into_os_string()
            .into_string()
            .map_err(|_| Error::invalid_input("the current directory's path is not UTF-8"))?;
        let token = env::var("SLURM_JWT").unwrap_or_default();
        // The signature alone, so that the token is found however it was pasted.
        let signature = token.trim().rsplit('.').next().filter(|it| it.len() >= 16);
        let holds_token = |value: &str| {
            // Only Slurm's tokens have this claim. Those for other clusters go by any name.
            jwt_claims(value).is_some_and(|claims| claims.get("sun").is_some())
                || signature.is_some_and(|signature| value.contains(signature))
        };
        let mut variables: BTreeMap<_, _> = env::vars_os()
            .filter(|(_, value)| !holds_token(&value.to_string_lossy()))
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value))
            .filter(|(name, _)| is_name(name) && !SECRETS.contains(&name.as_str()))
            .collect();
        let facts = [
            ("SLURM_SUBMIT_DIR", Some(directory.clone())),
            (
                "SLURM_SUBMIT_HOST",
                kernel_says("/proc/sys/kernel/hostname", ""),
            ),
            ("SLURM_UMASK", kernel_says("/proc/self/status", "Umask:")),
        ];
        for (name, value) in facts {
            variables.extend(value.map(|value| (name.to_owned(), value.into())));
        }
        Ok(Self {
            directory,
            variables,
        })
    }

    /// The options that `SBATCH_*` variables set.
    pub fn settings(&self) -> impl Iterator<Item = Result<Setting>> {
        let refused = UNHONOURED
            .iter()
            .filter(|&&name| self.variables.contains_key(name));
        let honoured = SbatchOption::all().iter().filter_map(|option| {
            let hint = (option.name == "hint").then_some("SLURM_HINT");
            let mut names = option.variable.into_iter().chain(hint);
            let (name, value) = names.find_map(|name| self.variables.get_key_value(name))?;
            let value = value.to_string_lossy();
            let is_off = value.is_empty() && option.needs_value();
            // For a switch, being set is all that counts.
            let value = option
                .value_name
                .map(|_| value.into_owned())
                .unwrap_or_default();
            let place = Some(format!("the variable {name}"));
            (!is_off).then_some(Ok(Setting {
                option,
                value,
                place,
            }))
        });
        honoured.chain(refused.map(|name| Err(not_honoured(format_args!("the variable {name}")))))
    }
}

pub(super) fn for_job(
    options: &Options,
    inherited: Option<&Inherited>,
    explicit: &Variables,
) -> Result<Variables> {
    let mut variables = exported(options, inherited)?;
    if inherited.is_none() && !variables.contains_key(LOGIN_ENVIRONMENT) {
        variables
            .entry("PATH".into())
            .or_insert(DEFAULT_PATH.into());
    }
    if let Some(directory) = &options.directory {
        variables
            .entry("SLURM_SUBMIT_DIR".into())
            .or_insert(directory.clone());
    }
    variables.extend(mirrored(options));
    variables.extend(explicit.clone());
    // Slurm would cut a value at a NUL, and split a name at an `=`.
    match variables
        .iter()
        .find(|(name, value)| !is_name(name) || value.contains('\0'))
    {
        Some((name, _)) => Err(Error::invalid_input(format!(
            "the job's variable {:?} needs a name without `=`, and no NUL character",
            name.split(['=', '\0']).next().unwrap_or_default()
        ))),
        None => Ok(variables),
    }
}

/// Applies `--export`.
fn exported(options: &Options, inherited: Option<&Inherited>) -> Result<Variables> {
    let items = options.export.as_ref().map(|export| &export.0[..]);
    let has =
        |word: &str| items.is_none_or(|items| items.iter().any(|it| it.eq_ignore_ascii_case(word)));
    let is_only = |word| items.is_some_and(|items| items.len() == 1) && has(word);
    let is_wanted = |name: &str| {
        has("ALL") || name.starts_with("SLURM_") || items.into_iter().flatten().any(|it| it == name)
    };
    let mut variables = Variables::new();
    for (name, value) in inherited
        .iter()
        .flat_map(|it| &it.variables)
        .filter(|(name, _)| is_wanted(name))
    {
        let value = value.to_str().ok_or_else(|| {
            Error::invalid_input(format!(
                "the variable {name} is not UTF-8, which slurmrestd needs; unset it"
            ))
        })?;
        variables.insert(name.clone(), value.to_owned());
    }
    let assignments = items
        .into_iter()
        .flatten()
        .filter_map(|item| item.split_once('='));
    variables.extend(assignments.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let is_selective = items.is_some() && !is_only("ALL");
    if is_selective {
        // srun passes on the same choice.
        let list = items.unwrap_or_default().join(",");
        variables.entry("SLURM_EXPORT_ENV".into()).or_insert(list);
    }
    if options.login_environment || is_selective && !is_only("NIL") {
        variables.insert(LOGIN_ENVIRONMENT.into(), "1".into());
    }
    Ok(variables)
}

/// The options that `sbatch` repeats as variables, because Slurm's daemons do not.
fn mirrored(options: &Options) -> impl Iterator<Item = (String, String)> {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let open_mode = options
        .open_mode
        .as_ref()
        .map(|mode| if mode.appends { "a" } else { "t" });
    [
        ("SLURM_JOB_NAME", options.name.clone()),
        ("SLURM_JOB_DEPENDENCY", options.dependency.clone()),
        ("SLURM_OPEN_MODE", text(open_mode)),
        ("SLURM_NTASKS", text(options.tasks)),
        ("SLURM_NPROCS", text(options.tasks)),
        ("SLURM_NTASKS_PER_NODE", text(options.tasks_per_node)),
        ("SLURM_NTASKS_PER_SOCKET", text(options.tasks_per_socket)),
        ("SLURM_NTASKS_PER_CORE", text(options.tasks_per_core)),
        ("SLURM_CPUS_PER_TASK", text(options.cpus_per_task)),
        ("SLURM_THREADS_PER_CORE", text(options.threads_per_core)),
        ("SLURM_GPUS", options.gpus.clone()),
        ("SLURM_GPUS_PER_NODE", options.gpus_per_node.clone()),
        ("SLURM_GPUS_PER_TASK", options.gpus_per_task.clone()),
        ("SLURM_CPUS_PER_GPU", text(options.cpus_per_gpu)),
        (
            "SLURM_MEM_PER_GPU",
            text(options.memory_per_gpu.map(|it| it.mib())),
        ),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name.to_owned(), value?)))
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0'])
}

/// The rest of the first line with this start, in a file that only Linux has.
fn kernel_says(file: &str, start: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    text.lines()
        .find_map(|line| Some(line.strip_prefix(start)?.trim().to_owned()))
}
