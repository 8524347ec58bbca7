//! `why`, against what the scheduler does: a job that needs action starts once that is taken.

use std::collections::BTreeMap;

use slurmrest::model::{
    JobId,
    Outlook::{self, NeedsAction, Never, Waiting},
};

use crate::support::{Site, wait_until};

pub const CONF: &str = "
PriorityDecayHalfLife=0
PriorityUsageResetPeriod=NONE
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1";

/// Only `head` can run jobs, so it stands for every node that is out of service.
const JOBS: &str = r#"
cd /tmp
j() { runuser -u "${as:-chemist}" -- sbatch --parsable -o /dev/null -t 1 -p open -J "$@"; }
run() { j "$@" --wrap true; }
has() { until [[ $(squeue -ah -t all -j "$1" -o "$2") =~ $3 ]]; do ((SECONDS < 100)); sleep 0.2; done; }
printf '#!/bin/sh\ntrue' >true.sh

has "$(as=engineer j spender -c 8 -q normal --wrap 'sleep 9')" %T COMPLETED
sacctmgr -i modify account ops set GrpTRESMins=cpu=1
until scontrol show assoc_mgr flags=assoc accounts=ops | grep -q 'GrpTRESMins=cpu=1(1)'; do
  ((SECONDS < 100)); sleep 0.2
done
has "$(as=engineer run spent -q normal -p open,steady)" %r AssocGrpCPUMinutesLimit

paused=$(j paused --wrap 'sleep 600'); has "$paused" %T RUNNING
failing=$(j failing -H --wrap false)
doomed=$(run doomed -d "afterok:$failing")
held=$(run held -H)
later=$(run later --begin=now+1day)
child=$(run child -d "afterok:$held")
run grandchild -d "afterany:$child"
run either -d "afterok:$held?afterok:$later"
run both -d "afterok:$later,afterok:$held"
run orphan -d "afterok:$doomed"
run mourner -d "afterany:$doomed"
run twin -H; run twin -d singleton
run taskchild -d "afterok:$(run array -H -a 1-2)"
run sleeper -d "afterok:$paused"
scontrol suspend "$paused"
scontrol release "$failing"; has "$doomed" %r DependencyNeverSatisfied
run closed -p paused --begin=now+1day
run halfclosed -p paused,open --begin=now+1day
pair=$(j pair --begin=now+1day : -p open -t 1 true.sh); scontrol hold "$pair+1"
"#;

const NODES: &str = r#"
scancel -n paused; scancel "$(squeue -hn pair -o %i | cut -d+ -f1 | uniq)"
scontrol update nodename=head,cn00[1-3] state=drain reason=dimm
scontrol update nodename=cn004 state=resume || true
has "$(run drained -p batch -w head)" %r 'ReqNodeNotAvail|DOWN'
run dead; run deadtoo; run nowhere -p open,paused
for size in 'wide -N 2' 'picky -x cn004' 'roomy -C ib'; do run $size -p batch --begin=now+1day; done
"#;

pub async fn lasting_obstacles_are_found(site: &Site) {
    site.sh(JOBS);
    let never_decays = match site.client("root").await.controller_settings().await {
        Ok(_) => "never decays",
        Err(_) => "unless usage decays",
    };
    let cases = [
        ("spent", NeedsAction, never_decays),
        ("later", Waiting, "start time"),
        ("child", NeedsAction, "It is held"),
        ("grandchild", NeedsAction, "which waits for job"),
        ("either", Waiting, "another job"),
        ("both", NeedsAction, "It is held"),
        ("orphan", Never, "DependencyNeverSatisfied"),
        ("mourner", NeedsAction, "DependencyNeverSatisfied"),
        ("twin", NeedsAction, "cannot start before job"),
        ("taskchild", NeedsAction, "It is held"),
        ("sleeper", NeedsAction, "suspended"),
        ("closed", NeedsAction, "down"),
        ("halfclosed", Waiting, ""),
        ("pair", NeedsAction, "together with its component"),
    ];
    assert_outlooks(site, &cases).await;

    let functions = JOBS.split("\n\n").next().unwrap();
    site.sh(&format!("{functions}{NODES}"));
    let cases = [
        ("drained", NeedsAction, "head (dimm)"),
        ("dead", NeedsAction, "head (dimm)"),
        ("deadtoo", NeedsAction, "head (dimm)"),
        ("nowhere", NeedsAction, "head (dimm)"),
        ("wide", NeedsAction, "cn001 (dimm)"),
        ("picky", NeedsAction, "cn001 (dimm)"),
        ("roomy", Waiting, "start time"),
    ];
    assert_outlooks(site, &cases).await;

    site.sh("scontrol update nodename=head,cn00[1-3] state=resume
        sacctmgr -i modify account ops set GrpTRESMins=cpu=-1
        scontrol release $(squeue -ho %F -n held,array); scancel -n doomed");
    let freed = "spent,child,grandchild,mourner,taskchild,drained,dead,deadtoo,nowhere";
    let have_run = async || site.sh(&format!("squeue -ah -n {freed}")).is_empty();
    wait_until("the jobs that needed action have run", have_run).await;
    site.sh("scancel -u chemist");
}

/// Asks about the newest job of each name, or its first component.
async fn assert_outlooks(site: &Site, cases: &[(&str, Outlook, &str)]) {
    let listing = site.sh("squeue -aho '%j %i' | grep -v '+[1-9]' | sort -k2n");
    let ids = BTreeMap::from_iter(listing.lines().filter_map(|line| line.split_once(' ')));
    let slurm = site.client("chemist").await;
    for &(name, outlook, words) in cases {
        let id: JobId = ids[name].parse().unwrap();
        let why = slurm.why(id).await.unwrap();
        assert_eq!(why.outlook, Some(outlook), "{name}: {why:?}");
        let [said, words] = [&why.explanation, words].map(str::to_lowercase);
        assert!(said.contains(&words), "{name}: {why:?}");
    }
}
