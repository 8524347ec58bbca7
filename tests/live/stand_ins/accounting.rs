//! sacct and sshare.

use fastrand::Rng;

use super::Both;

const RANDOM_LINES: usize = 30;

/// The fields that differ by design, or with the clock, on some release.
const NOT_COMPARED: &str = "ExitCode DerivedExitCode Flags SubmitLine Timelimit TimelimitRaw \
    Planned PlannedCPU PlannedCPURAW Reserved ResvCPU ResvCPURAW Elapsed ElapsedRaw CPUTime \
    CPUTimeRAW Suspended";
const FILTERS: &str = "-X|-D|-n|-p|-P|-a|-a|-u chemist|-u chemist,physicist|--units=G|--noconvert|\
    -j 1,7,10|-j 1.0,2|-s F,CA -S now-1hours -E now|-s R|-s PD|-A physics|-r batch|-q normal|\
    --name=array,failed|-N head|-I 2|-S now-1days|--delimiter=,|-k 5 -K 60|-g chemist|--local";

pub fn read(both: &Both) {
    let [sweep, stepped, scattered] = ["sweep", "stepped", "scattered"].map(|name| both.job(name));
    let lines = format!(
        r#"
        sacct -o jobid,jobname,partition,account,alloccpus,state
        sacct -j 1
        sacct -j 1.batch,1.0 -nP -o jobid,maxrss,averss,totalcpu,usercpu,systemcpu --units=M
        sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State -S now-2days -E now --name array
        sacct -o JobID,State,NodeList --parsable2 -j 4 -j 7 -j 10
        sacct -j 7_0,7_5,999999 -o jobid%20,jobidraw,state%20
        sacct -Dj 10 -o jobid,state,submit,start,end
        sacct -Xj {stepped},{scattered} -o jobid%-90
        sacct -j {sweep} -p '--delimiter=^|^' -o JobID,ReqMem,ReqTRES,Timelimit,WorkDir
        sacct -nu physicist -o Account%256
        sacct -u $UID -XS $(date -d yesterday +%m/%d/%y) -o jobid,user
        sacct -aT -S now-1days -E now-1hours
        sacct -aT -j 1 -S $(sacct -nXj 1 -o end) -o jobid,start,end,elapsed
        SACCT_FORMAT=jobid,start,end SLURM_TIME_FORMAT=%s sacct -aX
        sacct -j 1 -o job,stat,jobid%5,ncpus%0
        sshare -U --format Account%256 --noheader
        sacct -M nosuch
        sacct -S yesterday
        sacct -S tomorrow
        sacct -j abc
        sacct -q nosuch
        sacct -o nosuch
        sacct -l -o jobid
        "#
    );
    both.expect_all_same(
        "physicist",
        &lines.replace("$UID", &both.site.sh("id -u physicist")),
    );
    if both.is_at_least(23, 11) {
        both.expect_all_same(
            "physicist",
            &format!(
                "sacct -aDb
                sacct -lj 1,2,3
                sacct -j {stepped} --array
                sacct -Bj 1
                sacct -j 1,2,4 -o jobid,derivedexitcode,flags%40,planned,elapsed,cputime,timelimitraw
                sshare
                sshare -aPn -o Account,User,RawShares,NormShares,RawUsage,NormUsage,FairShare
                sshare -alm
                sshare -A physics,teaching -u student -p -o a,u,id,cluster,grptresraw,levelfs
                sshare -e
                sshare -o nosuch"
            ),
        );
    }

    let listed = both.stand_in("root", "sacct --helpformat").success();
    let is_compared = |name: &&str| NOT_COMPARED.split(' ').all(|other| other != *name);
    let mut names = Vec::from_iter(listed.split_whitespace().filter(is_compared));
    assert!(names.len() > 80, "{listed}");
    both.expect_same(
        "root",
        &format!("sacct -DP -j $(seq -s, 40) -o {}", names.join(",")),
    );
    // Slurm 22.05 cuts a time to its width, even in parsable output.
    if !both.is_at_least(23, 11) {
        names.retain(|name| !["Eligible", "End", "Start", "Submit"].contains(name));
    }
    let mut random = both.random();
    for _ in 0..RANDOM_LINES {
        let user = random.choice(["root", "physicist", "chemist"]).unwrap();
        both.expect_same(user, &random_line(&mut random, &names));
    }
}

fn random_line(random: &mut Rng, names: &[&str]) -> String {
    let count = random.usize(..4);
    let filters = random.choose_multiple(FILTERS.split('|'), count).join(" ");
    let count = random.usize(1..7);
    let fields = random.choose_multiple(names, count).into_iter();
    let with_width = |name: &&str| match random.i32(-25..75) {
        width @ ..=25 if width != 0 => format!("{name}%{width}"),
        _ => name.to_lowercase(),
    };
    format!(
        "sacct {filters} -o jobid,{}",
        Vec::from_iter(fields.map(with_width)).join(",")
    )
}
