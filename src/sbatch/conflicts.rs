//! The options that `sbatch` refuses as inconsistent.

use super::table::Options;
use crate::{Error, Result, compat, model::Release};

/// Checks the options as they were given.
pub(super) fn refuse_given(options: &Options, release: Release) -> Result<()> {
    for name in ["ntasks-per-gpu", "ntasks-per-tres"] {
        let others = [
            "gpus-per-task",
            "gpus-per-socket",
            "tres-per-task",
            "ntasks-per-node",
        ];
        options.refuse_together(name, &others)?;
    }
    options.refuse_together("bb", &["bbf"])?;
    if options.is_arbitrary() {
        options.refuse_together("distribution", &["nodes"])?;
    }
    let has_login_mode =
        (options.login_environment.as_ref()).is_some_and(|mode| !mode.0.is_empty());
    let has_part_segment = (options.nodes.as_ref().zip(options.segment.as_ref()))
        .is_some_and(|(nodes, size)| nodes.min > size.0 && nodes.min % size.0 != 0);
    let problems = [
        (
            has_part_segment && release.has(compat::SBATCH_CHECKS_SEGMENTS),
            "--nodes is not a multiple of --segment",
        ),
        (
            options.is_arbitrary() && options.required_nodes.is_none(),
            "--distribution=arbitrary needs --nodelist or --nodefile",
        ),
        (
            (options.begin.zip(options.deadline)).is_some_and(|(begin, end)| end < begin),
            "--deadline is before --begin",
        ),
        (
            (options.tasks_per_gpu.zip(options.tasks_per_tres)).is_some_and(|(a, b)| a.0 != b.0),
            "--ntasks-per-gpu and --ntasks-per-tres differ; keep one of them",
        ),
        (
            has_login_mode && !release.has(compat::SBATCH_TAKES_LOGIN_MODE),
            "--get-user-env takes no value from Slurm 25.05",
        ),
    ];
    refuse_any(&problems)
}

/// Checks the counts once they have been worked out.
pub(super) fn refuse_inferred(options: &Options) -> Result<()> {
    let per_core = options.tasks_per_core.zip(options.threads_per_core);
    let problems = [
        (
            per_core.is_some_and(|(tasks, threads)| tasks.0 > threads.0),
            "--ntasks-per-core is more than --threads-per-core",
        ),
        (
            (options.nodes.as_ref())
                .is_some_and(|nodes| nodes.max.is_some_and(|max| max < nodes.min)),
            "--nodelist names more nodes than --nodes allows",
        ),
    ];
    refuse_any(&problems)
}

fn refuse_any(problems: &[(bool, &str)]) -> Result<()> {
    let found = problems.iter().find(|(is_present, _)| *is_present);
    found.map_or(Ok(()), |&(_, problem)| Err(Error::invalid_input(problem)))
}
