//! The stand-ins beside Slurm's own commands.
//!
//! One site serves all checks. Those that only read come first, since the others change it.

mod accounting;
mod both;
mod jobs;
mod nodes;
mod sacctmgr;

use both::Both;
use fastrand::Rng;

use crate::support::{Site, Suite, on_each_release};

on_each_release!(the_stand_ins_print_what_slurm_prints);

async fn the_stand_ins_print_what_slurm_prints(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "MinJobAge=3600\nLicenses=matlab:4")
        .append("slurm.conf", nodes::SLURM_CONF)
        .start();
    site.workload();
    site.sh(include_str!("jobs.sh"));
    let both = Both::new(site);

    jobs::read(&both);
    accounting::read(&both);
    nodes::read(&both);
    sacctmgr::read(&both);

    jobs::write(&both);
    nodes::write(&both);
    sacctmgr::write(&both);

    both.finish();
}

/// `-o` or `-O` of squeue or sinfo, with up to `most` fields after the letter or name in `first`.
fn random_format(
    random: &mut Rng,
    letters: &str,
    names: &str,
    most: usize,
    first: [&str; 2],
) -> String {
    let (by_letter, names) = (random.bool(), Vec::from_iter(names.split_whitespace()));
    let fields = String::from_iter((0..random.usize(1..=most)).map(|_| {
        let layouts = ["", "", "1", "4", "12", ".2", ".9", ".40"];
        let layout = random.choice(layouts).unwrap();
        let suffix = random.choice(["", " ", "|", " - "]).unwrap();
        let letter = char::from(*random.choice(letters.as_bytes()).unwrap());
        match random.choice(&names).unwrap() {
            _ if by_letter => format!("%{layout}{letter}{suffix}"),
            name if layout.is_empty() => format!("{name},"),
            name => format!("{name}:{layout}{suffix},"),
        }
    }));
    match by_letter {
        true => format!("-o '{}{fields}'", first[0]),
        false => format!("-O '{}{fields}'", first[1]),
    }
}
