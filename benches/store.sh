#!/usr/bin/env bash
# What keeping a queue current costs a real site, beside one list of all jobs. Needs root.
# usage: benches/store.sh [SUITE [JOBS...]]
# SLURMREST may name a command that is built already.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ -z ${SLURMREST:-} ]]; then
  cargo build --quiet --release --features cli
  SLURMREST=$PWD/target/release/slurmrest
fi
suite=${1:-forky}
sizes=("${@:2}")
((${#sizes[@]})) || sizes=(1000 10000)
polls=10
changes=5
site=storebench
lab=$PWD/xtask/lab/slurm-lab
log=$(mktemp)
trap 'kill "${exporter:-}" 2>/dev/null || true; "$lab" down $site; rm "$log"' EXIT

# The CPU time that a daemon has used, in milliseconds.
cpu_of() {
  local stat
  stat=$("$lab" exec $site bash -c "cat /proc/\$(pgrep -ox $1)/stat")
  awk -v hz="$(getconf CLK_TCK)" '{print int(($14 + $15) * 1000 / hz)}' <<<"$stat"
}

# The log's lines for finished requests about jobs.
job_requests() {
  sed 's/\x1b\[[0-9;]*m//g' "$log" | grep -E 'route="GET /slurm/[^/]+/job.* finished' || true
}

count_polls() { job_requests | grep -c 'jobs\(/state\)\?"' || true; }

start_meter() {
  skipped=$(job_requests | wc -l) restd=$(cpu_of slurmrestd) ctld=$(cpu_of slurmctld)
}

# Prints what was used since start_meter, divided by $2.
report() {
  local bytes
  bytes=$(job_requests | tail -n +$((skipped + 1)) | grep -oP 'bytes=\K\d+')
  printf '%6d  %-7s  %8d  %9d  %13d  %12d\n' "$jobs" "$1" $(($(wc -l <<<"$bytes") / $2)) \
    $((($(paste -sd+ <<<"$bytes")) / $2)) \
    $((($(cpu_of slurmrestd) - restd) / $2)) $((($(cpu_of slurmctld) - ctld) / $2))
}

wait_for_poll() {
  local before
  before=$(count_polls)
  while (($(count_polls) == before)); do
    kill -0 "$exporter"
    sleep 0.1
  done
}

"$lab" up $site "$suite" 0 >/dev/null
eval "$("$lab" env $site root)"
"$lab" exec $site sinfo --version
echo "  jobs  what     requests      bytes  slurmrestd ms  slurmctld ms"
submitted=0 cancelled=0
for jobs in "${sizes[@]}"; do
  "$lab" exec $site -u chemist bash -c \
    "for _ in \$(seq $((jobs - submitted))); do sbatch -Q --hold --wrap true; done"
  submitted=$jobs

  : >"$log"
  start_meter
  "$SLURMREST" -vv --request-timeout 10m jobs >/dev/null 2>>"$log"
  report listing 1

  # The CPU times include the exporter's other requests: nodes, partitions, licences and diag.
  "$SLURMREST" -vv --request-timeout 10m exporter --listen 0 --interval 2s --listing-interval 1h \
    >/dev/null 2>>"$log" &
  exporter=$!
  wait_for_poll
  wait_for_poll
  start_meter
  for _ in $(seq $polls); do
    "$lab" exec $site scancel "$(seq -s, $((cancelled + 1)) $((cancelled + changes)))"
    cancelled=$((cancelled + changes))
    wait_for_poll
  done
  # The last poll has yet to read the jobs that changed.
  sleep 1
  report poll $polls
  kill "$exporter"
  wait "$exporter"
done
