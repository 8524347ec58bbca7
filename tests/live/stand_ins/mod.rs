//! The stand-ins beside Slurm's own commands.
//!
//! One site serves all checks. Those that only read come first, since the others change it.

mod accounting;
mod both;
mod jobs;
mod nodes;
mod sacctmgr;

use both::Both;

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
