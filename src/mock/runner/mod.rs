//! Runs jobs' scripts as local processes. It takes orders from the state, and reports how each
//! script ended. It decides nothing.

mod files;
mod processes;
mod variables;

use std::{collections::HashMap, path::PathBuf, pin::pin, time::Duration};

use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use super::{
    http::Slurmrestd,
    shared::Shared,
    site::{Order, Run},
};
use crate::model::Release;

/// What a script is told about the mock that runs it.
struct Surroundings {
    url: String,
    /// A token of the job's user.
    token: String,
    cluster: String,
    release: Release,
    commands: Option<PathBuf>,
    kill_wait: Duration,
}

/// Carries out orders until the mock stops, and then ends every script.
pub(super) async fn run(shared: &Shared, stopped: impl Future<Output = ()>) {
    let mut stopped = pin!(stopped);
    let mut scripts = JoinSet::new();
    let mut inboxes = HashMap::new();
    loop {
        let idle = {
            let mut slurmrestd = shared.lock();
            slurmrestd.state.catch_up();
            for (number, order) in slurmrestd.state.take_orders() {
                if let Order::Start(run) = order {
                    let (inbox, orders) = mpsc::unbounded_channel();
                    let surroundings = Surroundings::of(&run, &slurmrestd);
                    scripts.spawn(async move {
                        (number, processes::run(&run, &surroundings, orders).await)
                    });
                    inboxes.insert(number, inbox);
                } else if let Some(inbox) = inboxes.get(&number) {
                    // It fails if the script has just ended.
                    let _ = inbox.send(order);
                }
            }
            slurmrestd.state.time_until_due()
        };
        tokio::select! {
            () = &mut stopped => break,
            () = shared.changed.notified() => {}
            () = sleep(idle.unwrap_or_default()), if idle.is_some() => {}
            Some(Ok((number, exit))) = scripts.join_next() => {
                inboxes.remove(&number);
                shared.change(|slurmrestd| slurmrestd.state.script_ended(number, exit));
            }
        }
    }
    drop(inboxes);
    while scripts.join_next().await.is_some() {}
}

impl Surroundings {
    fn of(run: &Run, slurmrestd: &Slurmrestd) -> Self {
        Self {
            url: slurmrestd.url.clone(),
            token: slurmrestd.key.sign_lasting(run.user()),
            cluster: slurmrestd.state.database.cluster.clone(),
            release: slurmrestd.build.release,
            commands: slurmrestd.service.commands.clone(),
            kill_wait: slurmrestd.state.kill_wait.into(),
        }
    }
}
