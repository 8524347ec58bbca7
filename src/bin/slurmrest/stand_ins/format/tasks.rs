//! The tasks of an array that share a record, as Slurm's commands write them.

use std::env;

use slurmrest::model::ArrayTasks;

use super::commas;

/// The room for a list of tasks, unless `SLURM_BITSTR_LEN` gives another.
const DEFAULT_ROOM: usize = 64;
const MAX_ROOM: usize = 4096;

/// Whether the user has chosen how long lists of tasks may be.
pub fn has_chosen_room() -> bool {
    env::var_os("SLURM_BITSTR_LEN").is_some()
}

/// The most characters in a list.
fn longest() -> usize {
    let room = env::var("SLURM_BITSTR_LEN").map(|room| room.trim().parse::<i64>().unwrap_or(0));
    match room.map(usize::try_from) {
        Ok(Ok(0)) => usize::MAX,
        Ok(Ok(room)) => room.min(MAX_ROOM) - 1,
        _ => DEFAULT_ROOM - 1,
    }
}

/// The list as Slurm first spells it: `1-39:2`, `2-9%1`, or `1,4,...` if it is too long.
pub fn list(tasks: &ArrayTasks) -> String {
    if tasks.is_truncated() {
        return tasks.to_string();
    }
    let indices = indices(tasks);
    let mut list = with_step(&indices).unwrap_or_else(|| {
        let (mut list, longest) = (ranges(&indices), longest());
        if list.len() + 1 >= longest {
            list.truncate(longest.saturating_sub(3));
            list += "...";
        }
        list
    });
    list.extend(tasks.max_running().map(|most| format!("%{most}")));
    list
}

/// The list after squeue has added tasks to it, which is cut off without a sign.
pub fn combined(indices: &[u32]) -> String {
    let mut list = ranges(indices);
    list.truncate(longest());
    list
}

/// In ascending order.
pub fn indices(tasks: &ArrayTasks) -> Vec<u32> {
    /// Slurm's ceiling on the size of an array.
    const MOST: usize = 4_000_001;
    let mut indices = Vec::from_iter(tasks.iter().take(MOST));
    indices.sort_unstable();
    indices
}

/// Such as `1-3,7`.
pub fn ranges(indices: &[u32]) -> String {
    let runs = indices.chunk_by(|&index, &next| index + 1 == next);
    commas(runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => commas(run),
    }))
}

/// Slurm writes a step only for six or more tasks that span more than ten.
fn with_step(indices: &[u32]) -> Option<String> {
    let [first, second, _, _, _, .., last] = *indices else {
        return None;
    };
    let step = second - first;
    let is_even = indices.windows(2).all(|pair| pair[1] - pair[0] == step);
    (is_even && step > 1 && last - first > 10).then(|| format!("{first}-{last}:{step}"))
}
