#!/usr/bin/env bash
# What common tasks cost a real site, at two sizes. Needs root, hyperfine, jq and GNU time.
# usage: benches/reads.sh [startup] [accounts] [jobs]
# SLURMREST names another build of the command to measure, and SITE the name of the lab site.
set -euo pipefail
cd "$(dirname "$0")/.."
built=$(cargo bench --quiet --no-run --message-format json --features cli --bench page_loads)
executable() { jq -r --arg name "$1" 'select(.target.name == $name) | .executable // empty' <<<"$built"; }
slurmrest=${SLURMREST:-$(executable slurmrest)}
page_loads=$(executable page_loads)
lab=$PWD/xtask/lab/slurm-lab
site=${SITE:-bench}
scratch=$(mktemp -d)
export XDG_CACHE_HOME=$scratch
trap '"$lab" down "$site"; rm -r "$scratch"' EXIT

inside() { "$lab" exec "$site" "$@"; }
sql() { inside mariadb -N slurm_acct_db -e "$1"; }

start() {
  "$lab" up "$site" forky 0 >/dev/null
  eval "$("$lab" env "$site")"
  "$slurmrest" partitions >/dev/null
}

# The CPU time that slurmrestd has used, in ms.
daemon_cpu() {
  inside bash -c 'cat /proc/[0-9]*/stat 2>/dev/null || true' |
    awk -v tick="$(getconf CLK_TCK)" '$2 == "(slurmrestd)" { sum += $14 + $15 } END { print sum * 1000 / tick }'
}

# Runs a program, and adds what it cost slurmrestd to its output.
with_daemon_cpu() {
  local before output
  before=$(daemon_cpu)
  output=$("$@")
  echo "  $output; slurmrestd's CPU $(($(daemon_cpu) - before)) ms"
}

# Runs the command, and prints its requests, bytes, CPU time and peak memory.
cost() {
  NO_COLOR=1 env time -o "$scratch/time" -f 'own CPU %U + %S s, peak %M KiB' \
    "$slurmrest" -vv --request-timeout 10m "$@" >/dev/null 2>"$scratch/log"
  sed -n 's/.* bytes=\([0-9]*\) .*finished$/\1/p' "$scratch/log" |
    awk -v own="$(cat "$scratch/time")" '{ sum += $1 } END { printf "%d requests, %d bytes; %s", NR, sum, own }'
}

startup() {
  start
  local ours="/mnt$slurmrest --url unix:/lab/run/slurmrestd.sock" job='-p paused --wrap true'
  local commands=("sbatch $job" "$ours submit $job" "sinfo" "$ours partitions")
  echo "Inside the site, in ten turns of 20 runs: the least and the median time"
  for _ in {1..10}; do
    inside env -C /tmp SLURM_JWT="$SLURM_JWT" XDG_CACHE_HOME=/tmp/cache /mnt"$(command -v hyperfine)" \
      -N --warmup 2 --runs 20 --style none --export-json /dev/stdout "${commands[@]}" 2>/dev/null
  done | jq -rs '[.[].results[]] | group_by(.command)[] | ([.[].times[] * 1e4 | round / 10] | sort) as $ms
    | "  \(.[0].command | sub(".*sock"; "slurmrest")): \($ms[0]) ms, \($ms[$ms | length / 2]) ms"'
  echo "partitions, once and 100 times"
  echo "  $(cost partitions)"
  with_daemon_cpu bash -c "for _ in {1..100}; do '$slurmrest' partitions; done | wc -l | sed 's/$/ lines/'"
}

# Adds users up to number $1 to the account ops, as copies of a row that sacctmgr made.
add_users() {
  inside /lab/daemon stop slurmdbd
  sql "insert ignore into user_table (creation_time, name) select 1, concat('u', seq) from seq_1_to_$1;
    insert ignore into ${site}_assoc_table (creation_time, acct, user, is_def, id_parent, lineage)
    select 1, acct, concat('u', seq), 1, id_parent, concat('/ops/0-u', seq, '/')
    from seq_1_to_$1, ${site}_assoc_table where acct = 'ops' and user = 'engineer'"
  inside /lab/daemon start slurmdbd
  until inside sacctmgr -n show user "u$1" 2>/dev/null | grep -q ops; do sleep 1; done
}

accounts() {
  start
  for users in 2000 20000; do
    add_users $users
    echo "Changing the limit of an account with $users users"
    echo "accounts: [{name: ops, max_jobs: $users}]" >"$scratch/limit.yaml"
    with_daemon_cpu cost apply --yes "$scratch/limit.yaml"
    [[ $(inside sacctmgr -nP show association account=ops user=u1 format=maxjobs) == "$users" ]]
    echo "Planning the removal of $users users"
    { echo users: && seq -f '  - {name: u%g, state: absent}' $users; } >"$scratch/removal.yaml"
    with_daemon_cpu cost plan "$scratch/removal.yaml"
  done
}

# Submits jobs to a partition that is down, until there are $1.
fill_queue() {
  local missing=$(($1 - $(inside squeue -h | wc -l)))
  inside bash -c "cd /tmp; for _ in \$(seq $missing); do sbatch -Q -p paused --wrap true; done"
}

history_of() {
  fill_queue "$1"
  until (($(sql "select count(*) from ${site}_job_table where time_eligible") >= $1)); do sleep 1; done
  sql "update ${site}_job_table set time_eligible = unix_timestamp() - 400 * 86400"
  for days in 3 300; do
    echo "The history of $days days, with $1 jobs that were pending throughout"
    with_daemon_cpu cost history --since "now-${days}days" --json
  done
}

pages_of() {
  fill_queue "$1"
  echo "Listing $1 jobs"
  with_daemon_cpu cost jobs --json
  echo "Twelve page loads of $1 jobs"
  with_daemon_cpu "$page_loads"
}

jobs() {
  start
  history_of 300
  pages_of 1500
  echo "The same, unshared"
  with_daemon_cpu "$page_loads" unshared
  history_of 3000
  pages_of 15000
}

(($#)) || set -- startup accounts jobs
for part; do "$part"; done
