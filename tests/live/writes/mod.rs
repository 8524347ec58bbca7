//! Twin sites get the same random changes: one through our command, the other through Slurm's.
//!
//! After each change the two sites are alike, or we refused it and the twin was left alone too.
//! `SLURM_WRITES_SEED` tries other changes.

mod jobs;
mod nodes;
mod reservations;
mod twins;

use fastrand::Rng;
use twins::{Change, Twins};

use crate::support::{Suite, on_each_release};

on_each_release!(a_change_does_what_slurms_command_does_or_nothing);

const ROUNDS: usize = 3;
const CHANGES_IN_ROUND: usize = 50;

async fn a_change_does_what_slurms_command_does_or_nothing(suite: Suite) {
    let seed = std::env::var("SLURM_WRITES_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let mut twins = Twins::start(suite);
    for round in 0..ROUNDS {
        twins.on_both(nodes::RESET);
        twins.on_both(reservations::RESET);
        let queue = jobs::Queue::fill(&twins);
        twins.start_round();
        if round == 0 {
            queue
                .known_traps()
                .iter()
                .for_each(|trap| twins.apply(trap));
            reservations::known_traps(&twins)
                .iter()
                .for_each(|trap| twins.apply(trap));
            nodes::known_traps(&twins)
                .iter()
                .for_each(|trap| twins.apply(trap));
        }
        for _ in 0..CHANGES_IN_ROUND {
            twins.apply(&match rng.u8(..10) {
                0 if twins.has_release("23.02") => nodes::change(&mut rng),
                1..=3 if twins.has_release("25.05") => reservations::change(&mut rng),
                _ => queue.change(&mut rng),
            });
        }
    }
    twins.assert_daemons_are_alive();

    // Refusing everything would keep the sites alike too.
    let mut kinds = vec!["update", "hold", "release", "cancel"];
    kinds.extend(twins.has_release("23.02").then_some("drain"));
    kinds.extend(twins.has_release("25.05").then_some("reservations"));
    kinds.extend(twins.has_release("26.05").then_some("requeue"));
    twins.assert_changed_by(&kinds);
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    rng.choice(choices).unwrap()
}

/// Mostly the one with the right, and sometimes one without.
fn mostly(rng: &mut Rng, user: &'static str) -> &'static str {
    if rng.u8(..6) == 0 { "student" } else { user }
}
