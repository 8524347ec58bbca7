//! Job scripts for comparing with `sbatch`: a fixed list, and seeded random combinations.

use fastrand::Rng;

/// Options as people write them. Each is tried alone, and in random combinations with the others.
#[rustfmt::skip]
pub const OPTIONS: &[&str] = &[
    "--job-name='a b#c'", "-J 007", "--job-name=null", "--partition=cards,batch", "-A physics",
    "--account=physics", "--qos=long", "--reservation=mine -p batch", "--wckey=true",
    "--comment=\"x, 'y'\"", "--comment=0x10", "--extra=note", "--mcs-label=group",
    "--clusters=alpha", "--cluster-constraint=!far", "--uid=physicist", "--gid=1000", "--gid=physicist",
    "-t 5 # -t 6", "--time=1-2:03:04 -q long", "--time=UNLIMITED -q long", "--time=0 -q long",
    "--time-min=3:01", "--begin=2099-01-02T03:04:05", "-b 01/02/68-16:00",
    "--begin=2098-07-01", "--deadline=2099-02-03 -t 5", "--array=0-9:3,20%2", "-a [1-3]",
    "--dependency=afterok:1", "-d afterany:1,afterok:2", "--kill-on-invalid-dep=yes",
    "--kill-on-invalid-dep=no", "--hold", "--nice", "--nice=7", "--priority=0", "--requeue",
    "--requeue=expedite", "--no-requeue", "--no-kill", "-koff", "--nodes=2", "-N1", "-N 2-3", "-N4",
    "-N 1,2,4", "--nodes=1-3:2", "--use-min-nodes", "--ntasks=5", "-n1", "-n2", "-n 4", "-n8",
    "--ntasks-per-node=4", "--tasks-per-node=2", "--ntasks-per-socket=2", "--ntasks-per-core=1",
    "--ntasks-per-core=2", "--ntasks-per-gpu=2 --gpus=2", "--ntasks-per-gpu=1",
    "--ntasks-per-tres=2 -n4", "--cpus-per-task=3", "-c 4", "-c1", "--mincpus=6", "--overcommit",
    "--sockets-per-node=2", "--cores-per-socket=4", "--threads-per-core=1", "--threads-per-core=2",
    "--extra-node-info=2:*:1", "-B 1:2", "-B2", "--hint=nomultithread", "--hint=multithread",
    "--hint=compute_bound", "--hint=memory_bound", "--core-spec=1", "-S 0", "--thread-spec=2",
    "--distribution=block:block", "-m cyclic", "-m *:fcyclic,pack", "-m plane=2 -n4",
    "-m arbitrary -w card2,card1,card1", "--spread-job", "--cpu-freq=high",
    "--cpu-freq=low-high:ondemand", "--mem=2G", "--mem=0", "--mem=1000MB", "--mem-per-cpu=1500k",
    "--mem-per-cpu=1G", "--mem-per-gpu=1G --gres=gpu:1", "--mem-bind=local",
    "--mem-bind=verbose,prefer", "--mem-bind=map_mem:0*2,1", "--mem-update=20@10",
    "--oom-kill-step", "--oom-kill-step=0", "--tmp=1G", "--gres=gpu", "--gres=gpu:a100:2",
    "--gres=gpu:4", "--gres=gpu:0", "--gres=none", "--gres-flags=enforce-binding",
    "--gres-flags=disable-binding", "--gres-flags=multiple-tasks-per-sharing", "--gpus=4", "-G a100:2",
    "--gpus-per-node=4", "--gpus-per-node=a100:2", "--gpus-per-socket=1 --sockets-per-node=2",
    "--gpus-per-task=1", "--gpus-per-task=1 -n4", "--gpus-per-task=a100:2 -n2",
    "--gpus-per-task=1 --gpus=4", "--gpus-per-task=0", "--cpus-per-gpu=2", "--cpus-per-gpu=2 -G2",
    "--gpu-bind=closest", "--gpu-bind=verbose,single:1", "--gpu-bind=none", "--gpu-freq=high",
    "--tres-per-task=cpu=2", "--tres-per-task=cpu:2,gres/gpu:1 -n2", "--tres-bind=gres/gpu:closest",
    "--licenses=matlab:2", "--resources=matlab:1", "--bb='capacity=1G'", "--network=single_node_vni",
    "--resv-ports=2 --stepmgr", "--constraint='avx512&ib'", "-C ib", "--prefer=ib",
    "--batch=ib -C ib", "--nodelist=card[1-2]", "-w card3,card1,card2,card1", "--exclude=card4",
    "-x card3,card4", "--contiguous", "--switches=1@10:00", "--switches=2", "--segment=2",
    "--spread-segments", "--consolidate-segments", "--exclusive", "--exclusive=user",
    "--exclusive=topo", "--oversubscribe", "--reboot", "--delay-boot=5", "--wait-all-nodes=1",
    "--wait-all-nodes=0", "--stepmgr", "--chdir=/var/", "--output=out/%x-%j.txt", "-o none",
    "--error=/var/err", "--input=in", "--open-mode=append", "--export=NONE", "--export=NIL",
    "--export=ALL,A=1", "--export=A=1,'\"B=x,y\"'", "--get-user-env", "--get-user-env=L",
    "--propagate=NONE", "--container=/opt/bundle", "--container-id=box", "--container-type=oci",
    "--context=user_u", "--signal=USR1@90", "--signal=B:SIGTERM", "--signal=R:2@10",
    "--mail-type=BEGIN,fail,TIME_LIMIT_80", "--mail-type=ALL", "--mail-type=START,END,FAIL",
    "--mail-type=NONE", "--mail-user=ada@example.org", "--acctg-freq=task=15", "--profile=task",
    "--profile=All", "--ignore-pbs", "--parsable", "--quiet", "--verbose", "--part cards --job=x",
    "--time 0-01:00", "-t 1-", "--mem=4gb", "--mem-per-cpu=0", "--nodes=1-1", "--gpus=0", "--nice=0",
    "--array=1-10%0", "--signal=SIGTERM@0", "--switches=1@UNLIMITED", "-m block:cyclic:*,nopack",
    "--constraint=\"\"", "--mail-user= --comment=", "--export=", "--gres=gpu:a100", "--time=9 --",
    "--array=1,2,3,", "-kOFF",
];

/// The options that only the command can try, because they read files, wait or have no script.
pub const TRIED_BY_THE_COMMAND: &[&str] = &["nodefile", "export-file", "bbf", "wait", "external"];

/// Lines that need one another, or that are not `#SBATCH` lines.
const HEADERS: &[&str] = &[
    "#SBATCH --mail-type=BEGIN\n#SBATCH --mail-type=END\n#SBATCH --mail-type=FAIL",
    "#SBATCH --mail-type=END\n#SBATCH --mail-type=NONE",
    "#SBATCH --kill-on-invalid-dep=yes\n#SBATCH --kill-on-invalid-dep=no",
    "#SBATCH --switches=1@5\n#SBATCH --switches=2",
    "#SBATCH --mem-bind=verbose\n#SBATCH --mem-bind=local",
    "#SBATCH --threads-per-core=1 -B 2\n#SBATCH -N2",
    "#SBATCH --no-requeue\n#SBATCH --requeue",
    "#SBATCH -N3 -n2",
    "#SBATCH -n5 --ntasks-per-node=2",
    "#SBATCH -N2 --ntasks-per-node=4 --gpus-per-task=1 --gpu-bind=closest -c 8 --exclusive",
    "#SBATCH -N2 --ntasks-per-node=4 --gpus-per-node=4 --gpu-bind=none --cpus-per-task=8",
    "#SBATCH -t 5 -n2 --mem=1G\n#SBATCH hetjob\n#SBATCH -p cards -N2 --gpus=2",
    "#SBATCH -n2 -m cyclic\n#SBATCH hetjob\n#SBATCH -p cards -n3 -m block",
    "#SBATCH -c2\n#SBATCH hetjob -p unread\n#SBATCH packjob\n#SBATCH -p cards -J last",
    "#SBATCH -t 5\n#PBS -l walltime=10:00 -N old\n#PBS -j oe -V\n#PBS -m abe -M ada@example.org",
    "#PBS -l nodes=2:ppn=4,mem=2gb -q cards -o out -e err\n#PBS -t 1-4 -A physics",
    "#PBS -l select=2:ncpus=8:mpiprocs=4:mem=1gb\n#PBS -v A=1 -v B=2 -W depend=afterok:1",
    "true\n#PBS -l walltime=0:20:00,naccelerators=2 -p 5",
    "#SBATCH --ignore-pbs\n#PBS -l walltime=10:00",
    "#BSUB -J old -n 2,4 -W 30 -q cards -cwd /var -x\n#PBS -N unread",
];

const PBS_LINES: &[&str] = &["-l walltime=10:00", "-l nodes=2:ppn=2", "-m be", "-N old"];

/// How many scripts come before the random ones.
pub const FIXED: usize = OPTIONS.len() + HEADERS.len();

/// Every fixed script, and then `random` more. All are held.
pub fn scripts(seed: u64, random: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let alone = OPTIONS.iter().map(|option| format!("#SBATCH {option}"));
    let fixed = alone.chain(HEADERS.iter().map(ToString::to_string));
    let headers = fixed.chain((0..random).map(|_| random_header(&mut rng)));
    let script = |header| format!("#!/bin/sh\n#SBATCH --hold -D /tmp -p cards\n{header}\ntrue\n");
    headers.map(script).collect()
}

fn random_header(rng: &mut Rng) -> String {
    let mut lines = random_lines(rng);
    match rng.u8(..12) {
        0 => {
            lines.push("#SBATCH hetjob\n#SBATCH -p cards".into());
            lines.extend(random_lines(rng));
        }
        1 => lines.push(format!("#PBS {}", PBS_LINES[rng.usize(..PBS_LINES.len())])),
        _ => {}
    }
    lines.join("\n")
}

/// Half of the lines are about sizes, because those options act on one another.
fn random_lines(rng: &mut Rng) -> Vec<String> {
    let words = ["-N", "-n", "-c", "-G", "node", "task", "gpu", "hint"];
    let is_about_sizes = |option: &&str| words.iter().any(|word| option.contains(word));
    let sizes: Vec<_> = OPTIONS.iter().copied().filter(is_about_sizes).collect();
    let count = rng.usize(2..=6);
    let line = |_| {
        let pool = if rng.bool() { &sizes } else { OPTIONS };
        format!("#SBATCH {}", pool[rng.usize(..pool.len())])
    };
    (0..count).map(line).collect()
}
