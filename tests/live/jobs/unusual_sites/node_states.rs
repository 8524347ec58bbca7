//! Nodes in many states, and GPUs that jobs share.

use crate::{
    common::run,
    support::{Site, wait_until},
};

/// Two GPUs have shards, and two have MPS.
pub const GRES: &str = "
NodeName=head Name=gpu Type=a File=/dev/null
NodeName=head Name=gpu Type=a File=/dev/zero
NodeName=head Name=gpu Type=b File=/dev/random
NodeName=head Name=gpu Type=b File=/dev/urandom
NodeName=head Name=shard Count=4 File=/dev/null
NodeName=head Name=shard Count=4 File=/dev/zero
NodeName=head Name=mps Count=100 File=/dev/random
NodeName=head Name=mps Count=100 File=/dev/urandom";

const STATES: &str = "alloc ALLOCATED mix idle down drain drained draining drng comp fail maint \
    resv reserved no_respond planned cloud powering_up powered_down power_down reboot boot \
    reboot^ unk all a d dr dra i idle,mixed down+drain drain&alloc ~drain !down,cloud \
    down+~drain";

pub async fn a_shared_gpu_is_not_idle(site: &Site) {
    let slurm = site.client("root").await;
    for (request, busy) in [
        ("shard:3", 1),
        ("mps:30", 2),
        ("shard:2", 3),
        ("gpu:b:1", 4),
    ] {
        let id = site.sh(&format!(
            "sbatch --parsable -p open -o /dev/null --gres={request} --wrap 'sleep 600'"
        ));
        let state = format!("squeue -hj {id} -o %T");
        wait_until("the job runs", async || site.sh(&state) == "RUNNING").await;
        let summaries = slurm.partition_summaries().await.unwrap();
        let open = summaries.iter().find(|row| row.partition == "open");
        let gpus = open.unwrap().gpus;
        assert_eq!((gpus.allocated, gpus.idle), (busy, 4 - busy), "{request}");
    }
}

pub fn states_select_as_in_sinfo(site: &Site) {
    site.sh("scontrol update NodeName=cn001 State=DRAIN Reason=test
        scontrol update NodeName=cn002 State=FAIL Reason=test
        scontrol create reservation StartTime=now Duration=9 Users=root Flags=MAINT Nodes=cn003
        until sinfo -ht maint -o %N | grep -q cn003; do ((SECONDS < 90)); sleep 0.3; done");
    assert!(compare(site, STATES) > 25);
    // The sinfo of 22.05 calls no draining node mixed, though scontrol does.
    site.sh("scontrol update NodeName=head State=DRAIN Reason=test");
    assert_eq!(
        compare(site, "alloc drain drained draining drng drain&alloc"),
        6
    );
}

/// Returns how many of the values sinfo took.
fn compare(site: &Site, values: &str) -> usize {
    let mut compared = 0;
    for states in values.split(' ') {
        // An older sinfo lacks some of the spellings.
        let theirs = format!("set -o pipefail; sinfo -ahN -o %N -t '{states}' | sort -u | xargs");
        let theirs = site.try_sh_as("root", &theirs);
        let ours = run(site
            .slurmrest("root")
            .args(["nodes", "--json", "-t", states]))
        .json();
        let names = ours.as_array().unwrap().iter().map(|node| &node["name"]);
        let mut names = Vec::from_iter(names.filter_map(|name| name.as_str()));
        names.sort_unstable();
        if theirs.code == Some(0) {
            assert_eq!(names.join(" "), theirs.stdout.trim(), "{states}");
            compared += 1;
        }
    }
    compared
}
