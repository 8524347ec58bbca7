#!/bin/bash
# The mock as a test cluster: the time to a first finished job, beside the lab's, and the cost of
# many jobs. The lab needs root, and is left out if SUITE is empty.
#
#   benches/test_cluster.sh target/release/slurmrest [SUITE]
set -euo pipefail
slurmrest=$(realpath "$1")
suite=${2-forky}
lab=$(realpath "$(dirname "$0")/../xtask/lab/slurm-lab")
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT

timed() {
  local start=${EPOCHREALTIME/./}
  "${@:2}" >/dev/null
  printf '%-36s %8d ms\n' "$1" $(((${EPOCHREALTIME/./} - start) / 1000))
}

# These run in a shell of their own, with Slurm's commands or the stand-ins.
until_completed() {
  until [[ $(squeue -ht all -j "$1" -o %T) == COMPLETED ]]; do sleep "$2"; done
}
first_job() {
  until_completed "$(sbatch --parsable -o /dev/null --wrap true)" 0.01
}
array() {
  local array
  array=$(sbatch --parsable -o /dev/null -a "1-$1" --wrap true)
  until_completed "$(sbatch --parsable -o /dev/null -d "afterok:$array" --wrap true)" 0.2
}
# One curl submits them all, or the time would be that of starting sbatch.
separate_jobs() {
  local job='{"name": "many", "environment": ["A=1"], "current_working_directory": "/", "standard_output": "/dev/null"}'
  curl -fsS -H "X-SLURM-USER-TOKEN: $SLURM_JWT" --json "{\"job\": $job, \"script\": \"#!/bin/sh\"}" \
    "$SLURMRESTD_URL/slurm/v0.0.45/job/submit#[1-$1]"
  until_completed "$(sbatch --parsable -o /dev/null -J many -d singleton --wrap true)" 0.2
}
functions=$(declare -f until_completed first_job array separate_jobs)

on_mock() {
  "$slurmrest" mock --run-scripts -- bash -ec "$functions; $*"
}
on_lab() {
  "$lab" up mockbench "$suite" 0
  "$lab" exec mockbench bash -ec "$functions; $*"
}

if [[ -n $suite ]]; then
  # This builds the root file system, if that is missing.
  "$lab" version "$suite" >/dev/null
  timed "lab: start to first finished job" on_lab first_job
  "$lab" down mockbench
fi
for _ in 1 2 3 4 5; do timed "mock: start to first finished job" on_mock first_job; done
for count in 100 1000 10000; do
  timed "mock: $count tasks" on_mock array $count
  timed "mock: $count jobs" on_mock separate_jobs $count
done
