//! The `--gres-flags` that `sbatch` takes from the site's slurm.conf.

use std::time::Duration;

use tokio::{sync::Mutex, time::Instant};

use super::{
    table::Options,
    tres::{self, Gres},
    values::GresFlags,
};
use crate::{
    Client, Result,
    dialect::settings::{GresDefaults, gres_defaults},
};

/// How long a client goes by the defaults that it has read.
const LIFETIME: Duration = Duration::from_secs(300);

#[derive(Default)]
struct LastRead(Mutex<Option<(Instant, GresDefaults)>>);

/// A server that does not tell its settings counts as having no defaults.
pub(super) async fn read(client: &Client) -> Result<GresDefaults> {
    let last_read = client.task_state::<LastRead>();
    let mut last_read = last_read.0.lock().await;
    if let Some((_, defaults)) = last_read.filter(|(time, _)| time.elapsed() < LIFETIME) {
        return Ok(defaults);
    }
    let defaults = client.call_if_supported(gres_defaults).await?;
    let defaults = defaults.unwrap_or_default();
    *last_read = Some((Instant::now(), defaults));
    Ok(defaults)
}

/// Whether the component asks for a generic resource. The defaults have no effect on any other.
pub(super) fn asks_for_gres(options: &Options) -> bool {
    let lists = [
        &options.gres,
        &options.gpus,
        &options.gpus_per_node,
        &options.gpus_per_socket,
        &options.gpus_per_task,
    ];
    let per_task = tres::items(&options.tres_per_task);
    lists.into_iter().any(Option::is_some)
        || options.tasks_per_gpu.or(options.tasks_per_tres).is_some()
        || per_task.iter().any(|item| Gres::parse(item).is_some())
}

/// Adds the defaults that the component does not turn off. Gives a warning for one that cannot be sent.
pub(super) fn apply(defaults: GresDefaults, options: &mut Options) -> Option<String> {
    let mut flags = options.gres_flags.take().unwrap_or_default().0;
    if defaults.enforce_binding && !flags.contains(GresFlags::DISABLE) {
        flags.insert(GresFlags::ENFORCE);
    }
    let has_chosen = flags.contains(GresFlags::ONE_TASK) || flags.contains(GresFlags::MANY_TASKS);
    options.gres_flags = (!flags.is_empty()).then_some(GresFlags(flags));
    (defaults.one_task_per_sharing && !has_chosen).then(|| {
        format!(
            "the job lacks the site's default --gres-flags={}, which this server has no flag for",
            GresFlags::ONE_TASK
        )
    })
}
