//! squeue, and scontrol's commands for jobs.

use fastrand::Rng;

use super::{Both, random_format};

const RANDOM_LINES: usize = 40;

/// The letters and names of the fields that every release gives in full.
const LETTERS: &str = "aAbBcCdDeEfFgGHiIjJkKlLmMnNoOpPqQrRStTuUvVwWxXyzZ";
const NAMES: &str = "Account AccrueTime admin_comment ArrayJobID ArrayTaskID AssocID BatchFlag \
    BatchHost Cluster Command Comment Contiguous CoreSpec Deadline Dependency DerivedEC \
    EligibleTime EndTime ExcNodes exit_code Feature gres HetJobID HetJobIDSet HetJobOffset \
    JobArrayID JobID Licenses MaxCPUs MaxNodes MinCPUs MinMemory MinTime Name Nice NodeList \
    NTPerCore NTPerNode NTPerSocket NumCPUs NumNodes Origin Partition Priority PriorityLong Profile \
    QOS Reason ReasonList Reboot ReqNodes Requeue RestartCnt SCT SiblingsActive StartTime State \
    StateCompact StdIn SubmitTime TimeLeft TimeLimit TimeUsed tres tres-per-job tres-per-task \
    UserID UserName WorkDir";
const SORT_KEYS: &str = "BCDdeGgHIiJjlmNPpQSTtUuVvz";
const FILTERS: &str = "-a|-r|-h|-P|--noconvert|-t all|-t all|-t PD|-t r,s|-t cd,F,ca|-u physicist|\
    -u chemist,engineer|-p batch|-p open,hidden,gpu|-A physics,OPS|-q normal|-n later,array,sweep|\
    -w head|-L matlab|--me";

pub fn read(both: &Both) {
    let [job, array, scattered, het] =
        ["sweep", "array", "scattered", "het"].map(|name| both.job(name));
    let lines = format!(
        r#"
        squeue
        squeue -l
        squeue --start
        squeue --me -t all -r
        squeue -u physicist -o '%.18i %.9P %.30j %.2t %.10M %.6D %R %b'
        squeue -a -t all -O JobArrayID:50,ArrayTaskID:80,Reason:.30,NodeList:.3x,bogus:4y,Name:-1
        squeue -h -o 'id %i%%|%3j|%.3j|%! x'
        squeue -j {job} -h -o '%T %B'
        squeue --jobs={job},{array}_1,{array}_5,{array}_7,999999
        squeue -j {array} -t all
        squeue -j {array}_4
        squeue -j {array}_99
        squeue -j {scattered} -r -o '%i %A %j'
        squeue -j {het}+1
        squeue -j 999999
        squeue -j 999999,999999
        squeue -j nonsense
        squeue -j ""
        squeue -u ,
        squeue -t nonsense
        squeue -S '?'  >/dev/null
        squeue -w nowhere
        squeue -o %i -O JobID
        squeue stray >/dev/null
        squeue -M {cluster} -n sweep
        SQUEUE_FORMAT='%i %j' SQUEUE_SORT=-j SQUEUE_STATES=pd SQUEUE_USERS=chemist squeue
        SQUEUE_FORMAT2=JobID,Name SQUEUE_PARTITION=hidden,gpu squeue
        SQUEUE_FORMAT=%i SQUEUE_ALL= SQUEUE_ARRAY= squeue -l -n array,tucked
        SLURM_BITSTR_LEN=0 squeue -n scattered,stepped -o %i
        SLURM_TIME_FORMAT=relative squeue -t all -o '%V|%S|%e' 
        SLURM_TIME_FORMAT='%s %a %-d %b' squeue -O SubmitTime:30,Deadline:30
        TZ=EST5EDT squeue -o %V
        squeue -h -t all --only-job-state -o '%i %t'
        squeue --only-job-state -j {array}
        squeue --notme
        squeue --running-over=0:01 -h -o %i
        scontrol show job 999999
        scontrol show job {array}_99
        "#,
        cluster = both.site.cluster,
    );
    both.expect_all_same("physicist", &lines);
    both.expect_all_same("root", "squeue\nsqueue -a -P -t all -o '%i %P %Q'");

    let once = both.real("root", "squeue -h -n held").success();
    let twice = both.stand_in("root", "squeue -h -n held --iterate=1 | head -3");
    assert_eq!(twice.success(), format!("{once}\n{once}"));

    let (task, component) = (format!("{array}_5"), format!("{het}+1"));
    let tidy = |text: &str| without_untold(both, text);
    for id in ["", &job, &array, &scattered, &het, &task, &component] {
        both.expect_same_after("physicist", &format!("scontrol show job {id}"), tidy);
    }
    both.expect_same_after("chemist", &format!("scontrol -o show job={job}"), tidy);
    if both.is_at_least(24, 5) {
        both.expect_same_after("root", "scontrol --details show job", tidy);
    }

    let mut random = both.random();
    for _ in 0..RANDOM_LINES {
        let user = random.choice(["root", "physicist", "engineer"]).unwrap();
        let line = random_line(&mut random);
        // An older squeue takes all group names for equal.
        let sorts_by_group = |word: &str| word.starts_with("--sort=") && word.contains('g');
        if both.is_at_least(23, 11) || !line.split(' ').any(sorts_by_group) {
            both.expect_same(user, &line);
        }
    }
}

/// Makes each change to one of two like jobs with each command, and expects them to stay alike.
pub fn write(both: &Both) {
    let submit = "sbatch --parsable -J twin -o /dev/null -t 30 --begin=now+1day --wrap true";
    let [theirs, ours] = [(); 2].map(|()| both.site.sh_as("physicist", submit));
    let fields = "Name,Partition,Account,QOS,TimeLimit,Comment,Nice,MinMemory,NumNodes,MaxNodes,\
                  Dependency,tres-alloc:60";
    let state = |id: &str| {
        both.site.sh(&format!(
            "squeue -h -j {id} -O {fields}; squeue -h -j {id} -o %r | grep Held || true"
        ))
    };
    let changes = format!(
        "hold ID
         release ID
         uhold JobId=ID
         release ID,999999
         update JobId=ID TimeLimit=1:00:00
         update job=ID timelimit-=15
         update JobId=ID 'Comment=two words' Nice=20
         update jobid ID qos=long
         update JobId=ID MinMemoryNode=1500
         update JobId=ID MinMemoryCPU=300
         update JobId=ID NumNodes=2
         update JobId=ID Dependency=afterany:{}
         update JobId=ID Partition=nowhere
         update JobId=ID NoSuchSetting=1
         update JobId=ID
         hold nonsense",
        both.job("sweep")
    );
    for change in changes.lines().map(str::trim) {
        let line = |id: &str| format!("scontrol {}", change.replace("ID", id));
        let real = both.real("physicist", &line(&theirs));
        let stand_in = both.stand_in("physicist", &line(&ours));
        assert_eq!(
            (stand_in.code, stand_in.stdout, state(&ours)),
            (real.code, real.stdout, state(&theirs)),
            "{change}: {}",
            stand_in.stderr
        );
    }

    // For an operator, only Slurm's own command can make a hold that the owner may lift.
    let before = state(&ours);
    both.stand_in("root", &format!("scontrol uhold {ours}"))
        .failure();
    assert_eq!(state(&ours), before);

    let running = both.job("sweep");
    let requeued = both.stand_in("physicist", &format!("scontrol requeue {running}"));
    let restarts = format!("squeue -h -j {running} -O RestartCnt:0");
    let expected = match both.is_at_least(26, 5) {
        true => (Some(0), "1"),
        false => (Some(1), "0"),
    };
    assert_eq!((requeued.code, &*both.site.sh(&restarts)), expected);
}

/// Blanks the values of `scontrol show job` that this release's slurmrestd does not give.
fn without_untold(both: &Both, text: &str) -> String {
    let untold = match both.release {
        _ if both.is_at_least(26, 5) => "AllocNode:Sid Exclusive",
        _ if both.is_at_least(23, 2) => "AllocNode:Sid",
        _ => "AllocNode:Sid Scheduler MailUser MailType Switches SchedNodeList",
    };
    let untold = Vec::from_iter(untold.split(' ').map(|key| format!("{key}=")));
    let is_untold = |word: &str| untold.iter().any(|key| word.starts_with(key));
    let lines = text.lines().map(|line| {
        let words = line.split(' ').filter(|word| !is_untold(word));
        (line, Vec::from_iter(words).join(" ") + "\n")
    });
    let kept = lines.filter(|(line, rest)| line.trim().is_empty() || !rest.trim().is_empty());
    kept.map(|(_, rest)| rest).collect()
}

fn random_line(random: &mut Rng) -> String {
    let mut line = String::from("squeue");
    for _ in 0..random.usize(..4) {
        let filters = Vec::from_iter(FILTERS.split('|'));
        line += &format!(" {}", random.choice(filters).unwrap());
    }
    if random.bool() {
        let keys = (0..random.usize(1..4)).map(|_| {
            let key = char::from(*random.choice(SORT_KEYS.as_bytes()).unwrap());
            format!("{}{key}", random.choice(["", "-", "+"]).unwrap())
        });
        line += &format!(" --sort={}", Vec::from_iter(keys).join(","));
    }
    line + " " + &random_format(random, LETTERS, NAMES, 11, ["", ""])
}
