//! The same lines through Slurm's sbatch and scancel, and through the stand-ins.

use super::Outside;
use crate::{
    common::Finished,
    support::{Suite, on_each_release},
};

const USER: &str = "physicist";

const SBATCH: &[&str] = &[
    "sbatch -H --wrap true",
    "sbatch -HJname --pars --wrap=true",
    "sbatch -H -M $cluster --wrap true",
    "sbatch -H --parsable --clusters=all --wrap true",
    "printf '#!/bin/sh\\n#SBATCH -H --parsable\\n' | sbatch",
    "sbatch -H -Q -- job.sh --version -x",
    "sbatch -H -n1 : -n1 job.sh",
    "sbatch --wait --wrap 'exit 3'",
    "sbatch --no-such-option job.sh",
    "sbatch --m=1 job.sh",
    "sbatch -J",
    "sbatch -t soon job.sh",
    "sbatch --array=x job.sh",
    "sbatch -c x job.sh",
    "sbatch --priority=-5 job.sh",
    "sbatch --nice=99999999999 job.sh",
    "sbatch --propagate=x job.sh",
    "sbatch --hint=x job.sh",
    "sbatch -t 'the job script is' job.sh",
    "sbatch --mem=1 --mem-per-cpu=1 job.sh",
    "sbatch --wrap true job.sh",
    "sbatch missing.sh",
    "sbatch </dev/null",
    "echo true | sbatch",
    "printf '#!/bin/sh\\n#SBATCH --no-such-option\\n' | sbatch",
    "sbatch -p nowhere job.sh",
    "SLURM_EXIT_ERROR=7 sbatch -p nowhere job.sh",
    "sbatch -M nowhere job.sh",
];

/// Held jobs, whose ids it prints as variables.
const JOBS: &str = "submit() { sbatch -H --parsable \"$@\" job.sh; }
    echo plain=$(submit -J plain) upper=$(submit -J Plain -p open) \
        array=$(submit -J array -a 0-5) both=$(submit -J both -p open,steady) \
        pair=$(submit -J pair -n1 : -J pair -n1)";

const SCANCEL: &[&str] = &[
    "scancel",
    "scancel $plain,$upper 99999",
    "scancel ${array}_1 ${array}_[3-4] ${array}_77",
    "scancel $pair",
    "scancel $((pair + 1))",
    "scancel $foreign $plain",
    "scancel -M $cluster $foreign $plain",
    "scancel nonsense $plain",
    "scancel --name plain",
    "scancel -u physicist -p open",
    "scancel -p open,steady",
    "scancel -M all -p steady",
    "scancel -A PHYSICS -t pd",
    "scancel -u physicist -t running",
    "scancel -t all",
    "scancel -t configuring",
    "scancel -n array $plain $array 99999",
    "scancel -w head",
    "scancel -s USR1 99999",
    "scancel -s NOPE $plain",
    "scancel -s KILL $plain",
    "SCANCEL_NAME=both scancel",
    // Slurm's asks again without end once its input runs out.
    "yes | scancel -i $plain $upper",
];

/// The script and its step each note the signals that they get.
const TRAPS: &str = r#"#!/bin/bash
for signal in USR1 USR2; do trap "echo ${part:=script} $signal >>signals" $signal; done
if [ $part = script ]; then part=step srun bash "$0" & else touch ready; fi
while :; do read -rt 0.1 <> <(:); done
"#;

/// Runs the line under test, after setting some variables.
type Run<'a> = &'a dyn Fn(&str) -> Finished;

on_each_release!(sbatch_and_scancel_act_as_slurms_own);

async fn sbatch_and_scancel_act_as_slurms_own(suite: Suite) {
    let host = Outside::start(suite, USER);
    host.sh("printf '#!/bin/sh\\ntrue\\n' >job.sh").success();
    let mut differences = Vec::new();
    let mut compare = |line: &str, outcome: &dyn Fn(Run) -> String| {
        let cluster = &host.site.cluster;
        let whole = |variables: &str| format!("cluster={cluster} {variables}\n{line}");
        let real = outcome(&|variables| host.sh_inside(USER, &whole(variables)));
        let ours = outcome(&|variables| host.sh(&whole(variables)));
        if real != ours {
            differences.push(format!("{line}\n  Slurm: {real}\n  ours:  {ours}"));
        }
    };
    // Older releases do not tell that they are Debian's build.
    let version = (suite == Suite::Forky).then_some(&"sbatch -V");
    for line in SBATCH.iter().chain(version) {
        compare(line, &|run| summary(run("")));
    }
    let foreign = host
        .sh_inside("chemist", "sbatch -H --parsable job.sh")
        .success();
    // With a filter, the scancel of 22.05 cancels all tasks that wait with the one that is named.
    let one_task = (suite != Suite::Bookworm).then_some(&"scancel -n array ${array}_2");
    for line in SCANCEL.iter().chain(one_task) {
        compare(line, &|run| {
            let jobs = host
                .sh_inside(USER, &format!("scancel --me\n{JOBS}"))
                .success();
            let finished = run(&format!("foreign={foreign}{jobs}"));
            let left = host.site.sh("squeue -h -r -t pd -S i -o %j_%K | xargs");
            format!("{}, leaving {left}", summary(finished))
        });
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    signals_reach_what_scancel_reaches(&host);
}

/// The status and the output, in which job ids all look alike.
fn summary(finished: Finished) -> String {
    let mut text: Vec<char> = (finished.stdout.chars())
        .map(|letter| if letter.is_ascii_digit() { '#' } else { letter })
        .collect();
    text.dedup_by(|a, b| (*a, *b) == ('#', '#'));
    format!("{:?} {:?}", finished.code, String::from_iter(text))
}

/// The job inherits the stand-ins' `PATH`, so its step also shows that the real srun is found.
fn signals_reach_what_scancel_reaches(host: &Outside) {
    std::fs::write(host.folder.path().join("traps.sh"), TRAPS).unwrap();
    let start = "sbatch --parsable traps.sh; until [ -e ready ]; do sleep 0.1; done";
    let job = host.sh(start).success();
    let noted = |options: &str, lines: usize| {
        let wait = format!("until [ $(cat signals | wc -l) -ge {lines} ]; do sleep 0.1; done");
        host.sh(&format!(
            "scancel {options} {} && {wait} && sort signals",
            job.trim()
        ))
    };
    if host.site.suite == Suite::Bookworm {
        assert!(noted("-s USR1", 1).failure().contains("--full"));
        return;
    }
    assert_eq!(noted("-s USR1", 1).success(), "step USR1\n");
    assert_eq!(noted("-b -s USR2", 2).success(), "script USR2\nstep USR1\n");
    let all = noted("--full -s USR2", 4).success();
    assert_eq!(all, "script USR2\nscript USR2\nstep USR1\nstep USR2\n");
}
