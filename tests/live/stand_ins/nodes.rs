//! sinfo, and scontrol's commands for everything but jobs.

use fastrand::Rng;

use super::{Both, random_format};

/// Nodes and partitions of more kinds. The programs that save power do nothing.
pub const SLURM_CONF: &str = "\
    SuspendProgram=/bin/true
    ResumeProgram=/bin/true
    SuspendTime=100000
    NodeName=fat[1-3,9-11] NodeAddr=127.0.1.[1-6] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 \
        RealMemory=1048576 TmpDisk=2048 Weight=50 Features=big,ib State=DOWN
    NodeName=secret NodeAddr=127.0.3.1 CPUs=4 Port=7001 State=DOWN
    PartitionName=bigmemorynodes Nodes=fat[1-3,9-11],cn004 PriorityTier=5 DefMemPerCPU=1000 \
        MaxMemPerNode=50000 TRESBillingWeights=CPU=1.0,Mem=0.25G MinNodes=2 MaxNodes=2048
    PartitionName=shared Nodes=fat[1-3] OverSubscribe=FORCE:3 LLN=YES OverTimeLimit=5
    PartitionName=vault Nodes=secret Hidden=YES";

const SETUP: &str = "
    scontrol update NodeName=fat[9-10] State=DOWN Reason='power supply'
    scontrol update NodeName=fat2 State=DRAIN Reason='bad DIMM'
    scontrol update NodeName=secret State=DOWN Reason=secret
    scontrol update NodeName=fat1 Comment='new rack' Extra=abc
    scontrol create reservation ReservationName=repairs StartTime=now+1day Duration=120 Users=root \
        Flags=maint,ignore_jobs Nodes=fat[1,3]";

const RANDOM_LINES: usize = 25;
/// The letters and names of the fields that every release gives in full, and that do not move.
const LETTERS: &str = "aAbBcCdDEfFgGHIlLmnNopRsStTuvVwXYzZ";
const NAMES: &str = "AllocMem AllocNodes Available Comment Cores CPUs CPUsState DefaultTime Disk \
    Extra Features features_act Gres Groups Memory NodeAddr NodeAI NodeAIOT NodeHost NodeList Nodes \
    PriorityTier Reason Size SocketCoreThread StateCompact StateComplete StateLong Time Weight";
const FILTERS: &str = "-e|-h|-N|-r|--noconvert|-t idle|-t mix,drain,down|-p batch,shared|\
    -p bigmemorynodes|-n 'head,fat[1-9]'|-n fat2";

pub fn read(both: &Both) {
    both.site.sh(SETUP);
    let cluster = &both.site.cluster;
    // 24.05 to 25.11 do not tell the default partition.
    let hint = "SLURMREST_DEFAULT_PARTITION=batch";
    let lines = format!(
        r#"
        {hint} sinfo
        {hint} sinfo -s -M {cluster}
        {hint} sinfo -a -o '%3P %P %G %l %p %c %m'
        {hint} sinfo -t idle,mix -S -P
        {hint} SINFO_PARTITION=shared,vault SINFO_FORMAT='%P %D %5f|%.5G' sinfo
        sinfo -h -o%R,%C
        sinfo -o %R -p nosuch
        sinfo -p bigmemorynodes -R
        sinfo -p bigmemorynodes -Rlh
        sinfo -p bigmemorynodes -Nlh
        sinfo -n fat2 -o '%R %n %E %H %u %T'
        sinfo -n nosuch -o '%R %D %t'
        sinfo -p gpu -O 'NodeHost:9,Gres:.30 ,bogus:4x,StateLong'
        sinfo -T
        sinfo -t nonsense
        sinfo -a -p batch
        scontrol show hostnames 'a[1-3],b[08-11],c'
        scontrol show hostlist a1,a2,a3,b,a5,n09,n10,n9
        scontrol show hostlistsorted a10,a2,b,a1,r2n1,r10n1,a3
        scontrol show reservation repairs
        scontrol -o sho res
        scontrol show reservation nosuch
        scontrol show partition nosuch
        scontrol show licenses -o
        scontrol ping
        scontrol bogus
        "#
    );
    both.expect_all_same("root", &lines);
    for line in [
        "scontrol -a show nodes",
        "scontrol -o show node 'fat[1-2],nosuch,head'",
    ] {
        both.expect_same_after("root", line, without_readings);
    }
    if both.is_at_least(23, 11) {
        both.expect_same("chemist", "sinfo -o '%R %a %N'");
        both.expect_same("chemist", "scontrol show node secret");
    }
    if both.is_at_least(26, 5) {
        let lines = "
            scontrol show partitions
            scontrol -a -o show partition=vault
            sinfo -lh
            sinfo -o '%R %h %r %M'
            scontrol show config | tail -n +2";
        both.expect_all_same("chemist", lines);
    }
    let mut random = both.random();
    for _ in 0..RANDOM_LINES {
        // sinfo fills in each partition on a thread of its own, so its ties fall in any order.
        both.expect_same_after("root", &random_line(&mut random), sorted);
    }
}

/// Makes each change to one node with scontrol and to another with the stand-in.
pub fn write(both: &Both) {
    if !both.is_at_least(23, 2) {
        let line = "scontrol update NodeName=fat11 State=DRAIN Reason=x";
        let refused = both.stand_in("root", line);
        assert_eq!(refused.code, Some(1), "{}", refused.stderr);
        return;
    }
    let show = |node: &str| {
        let fields = "StateComplete:60,Reason:30,Comment,Extra,Weight,Features,features_act";
        let line = format!("sinfo -hn {node} -p shared -O {fields}");
        let shown = both.site.sh(&line);
        // The controller gets round to these in its own time. Powering down ends the draining.
        shown
            .replace("+not_responding", "")
            .replace("+drain+powering_down", "+powering_down")
            .replace("+powering_down", "+drain+power_down")
            .replace(' ', "")
    };
    both.site.sh("scontrol delete ReservationName=repairs; scontrol update NodeName=fat3 Comment='new rack' Extra=abc");
    for (user, change) in [
        ("root", "State=DRAIN"),
        ("chemist", "State=DRAIN Reason=mine"),
        ("root", "state=dra 'reason=\"slow fan\"'"),
        ("root", "Reason=replaced Comment=checked Weight=7"),
        ("root", "State=UNDRAIN"),
        ("root", "State=RESUME"),
        ("root", "State=DOWN Reason=fire ResumeAfter=9000"),
        ("root", "State=IDLE"),
        (
            "root",
            "AvailableFeatures=big,ib,new ActiveFeatures=big,new",
        ),
        ("root", "State=FAIL Reason=soon"),
        ("root", "State=RESUME"),
        ("root", "State=POWER_DOWN_ASAP Reason=cold"),
    ] {
        let real = both.real(user, &format!("scontrol update NodeName=fat1 {change}"));
        let ours = both.stand_in(user, &format!("scontrol update NodeName=fat3 {change}"));
        assert_eq!(
            (ours.code, &ours.stdout),
            (real.code, &real.stdout),
            "{change}: {}",
            ours.stderr
        );
        assert_eq!(show("fat3"), show("fat1"), "{change}");
    }
}

fn random_line(random: &mut Rng) -> String {
    let filters = Vec::from_iter(FILTERS.split('|'));
    let filters = random.choose_multiple(filters, 2).join(" ");
    // With the partition, no line depends on which thread came first.
    let format = random_format(random, LETTERS, NAMES, 5, ["%R ", "PartitionName,"]);
    format!("sinfo {filters} {format}")
}

fn sorted(text: &str) -> String {
    let mut lines = Vec::from_iter(text.lines());
    lines.sort_unstable();
    lines.join("\n")
}

/// Takes out the load and the free memory, which change from one second to the next.
fn without_readings(text: &str) -> String {
    let words = text.split_inclusive([' ', '\n']);
    let is_reading = |word: &&str| word.starts_with("CPULoad=") || word.starts_with("FreeMem=");
    words.filter(|word| !is_reading(word)).collect()
}
