//! The scenario's sections, each of which is recorded and replayed by itself.

use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, future::LocalBoxFuture};
use slurmrest::model::Release;

use crate::{behaviour, lab::SiteBuilder, recording::Ask, scenario::*, site::Site};

/// Some parts of the scenario, of which each may build on those before it.
pub struct Section {
    pub name: &'static str,
    parts: &'static [Part],
}

type Part = for<'a> fn(&'a Site) -> LocalBoxFuture<'a, ()>;
/// Describes a site, given a Debian suite or the prefix of an install.
type DescribeSite = fn(&str) -> SiteBuilder;

pub enum Failure {
    /// slurmrestd hung up on this or, in a replay, the recording lacks it.
    Unanswered(Ask),
    /// An assertion failed, with this message.
    Wrong(String),
}

macro_rules! sections {
    ($($name:ident: $($part:path),+;)*) => {
        &[$(Section {
            name: stringify!($name),
            parts: &[$(|site| $part(site).boxed_local()),+],
        }),*]
    };
}

macro_rules! behaviour_sections {
    ($($name:ident: $($part:ident),+;)*) => {
        sections! { $($name: $(behaviour::$name::$part),+;)* }
    };
}

/// No section needs another. Those that leave their site changed come last.
pub const SITES: [(DescribeSite, &[Section]); 2] = [
    (
        site_with_gpus,
        sections! {
            setup: setup::identity, setup::records, setup::resources, setup::shares;
            access: access::verdicts;
            submitting: submit::options;
            changes: changes::settings;
            reasons: changes::waiting_for_others;
            allocations: nodes::gpus, allocations::steps, allocations::balances;
            nodes: nodes::states, nodes::reservations;
            watching: watch::running_jobs, accounting::records, accounting::searches, accounting::usage,
                watch::purged_jobs;
            refusals: submit::refusals;
            provisioning: provision::creating, provision::changing, provision::removing,
                setup::qos_that_preempts_a_deleted_one;
            without_slurmdbd: watch::without_slurmdbd;
        },
    ),
    (default_site, behaviour::behaviours!(behaviour_sections)),
];

pub fn all() -> impl Iterator<Item = &'static Section> {
    SITES.into_iter().flat_map(|(_, sections)| sections)
}

impl Section {
    /// Runs each part on an empty queue, and stops at the first failure.
    pub async fn run(&self, site: &Site) -> Result<(), Failure> {
        let parts = async {
            for part in self.parts {
                site.wait_for("squeue -aho %A | xargs -r scancel; squeue -ah", "");
                part(site).await;
            }
            let exits = site.sh("grep 'slurmrestd exited' /lab/run/slurmrestd.log || true");
            assert_eq!(exits, "");
        };
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(parts).catch_unwind() => outcome,
            // A watcher would keep asking.
            ask = site.first_unanswered() => return Err(Failure::Unanswered(ask)),
        };
        if let Some(ask) = site.first_unanswered().now_or_never() {
            return Err(Failure::Unanswered(ask));
        }
        outcome.map_err(|panic| {
            Failure::Wrong(panic.downcast().map_or("see above".into(), |text| *text))
        })
    }
}

impl Failure {
    pub fn describe(&self, release: Release, section: &Section) -> String {
        match self {
            Self::Unanswered(ask) => format!("{release} {}: no answer to {ask:?}", section.name),
            Self::Wrong(message) => format!("{release} {}: {message}", section.name),
        }
    }
}
