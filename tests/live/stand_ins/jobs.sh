# shellcheck shell=bash
# More jobs for the default site, after the lab's workload, that use the rarer options of sbatch.
# All but the first few are held or deferred, so that they stay as they are.
as() { setpriv --reuid "$1" --regid "$1" --init-groups sbatch --parsable "${@:2}" </dev/null; }
cd /tmp || exit
printf '#!/bin/sh\nsleep 30000\n' >/tmp/long.sh
as physicist -J sweep -t 2-00:00:00 --mem=1536 -o '/tmp/%x-%j.out' -e /tmp/sweep.err --comment='two words' /tmp/long.sh one two
scontrol suspend "$(as chemist -J paused -t 600 -o /dev/null /tmp/long.sh | tee /tmp/paused; sleep 4)"
as engineer -J tucked -p hidden -t 90 --hold --wrap true
as physicist -J wide -N 2-3 --ntasks-per-node=4 -c 2 --mem-per-cpu=2G -C avx512 -x cn003 --contiguous --hold --wrap true
as physicist -J gpus -p gpu --gres=gpu:2 --mem=10G -t 1:30:00 --time-min=10 -L matlab:2 --hold --mail-type=END,FAIL --mail-user=ada@example.org --wrap true
as engineer -J layout -w cn002 --sockets-per-node=1 --cores-per-socket=1 --threads-per-core=1 --ntasks-per-core=1 --nice=50 --no-requeue --cpu-freq=high --hold --wrap true
as chemist -J Later -p batch,open --begin=now+3days --deadline=now+9days -t 20 -i /tmp/long.sh --wrap true
as chemist -J after -d "afterok:$(cat /tmp/paused)" --kill-on-invalid-dep=yes --wrap true
as engineer -J whole --exclusive --switches=1@10 --hold --wrap true
as student -J stepped --array=1-39:2 --hold --wrap true
scattered=$(as physicist -J scattered --array="$(seq -s, 100 3 190),200-203%4" --hold --wrap true)
scontrol update JobId="${scattered}_103" Comment=split
scontrol update JobId="${scattered}_106" JobName=renamed
