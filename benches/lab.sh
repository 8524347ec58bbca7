#!/usr/bin/env bash
# Times the command beside Slurm's own on a real site. Needs root, and hyperfine.
# usage: benches/lab.sh [SUITE]
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --quiet --release --features cli
PATH=$PWD/target/release:$PATH
lab=$PWD/xtask/lab/slurm-lab
scratch=$(mktemp -d)
trap 'kill "${sidecar:-}" 2>/dev/null || true; "$lab" down bench; rm -r "$scratch"' EXIT
TIMEFORMAT='  %1R s'

start() {
  "$lab" up bench "${1:-forky}" 16899
  eval "$("$lab" env bench)"
}

# Writes a file of users 1 to $1; with a second argument, each has a limit of their own.
declare_users() {
  echo users:
  for n in $(seq "$1"); do echo "  - {name: u$n, account: ops, max_jobs: $((${2:+n + }4))}"; done
} >"$scratch/users.yaml"

start "$@"
job=$("$lab" exec bench -u chemist sbatch --parsable --wrap 'sleep 600')
coproc slurmrest sidecar
sidecar=$COPROC_PID
read -r line <&"${COPROC[0]}"
SNAKEMAKE_CLUSTER_SIDECAR_VARS=$line hyperfine -N --warmup 3 --runs 200 "slurmrest status $job" | grep -E 'Benchmark|Time'
echo "200 times sacct -j, inside the site"
"$lab" exec bench bash -c "TIMEFORMAT='  %2R s'; time for _ in {1..200}; do sacct -nXP -o state -j $job >/dev/null; done"

echo "500 users by a loop of sacctmgr"
# shellcheck disable=SC2016
time "$lab" exec bench bash -c 'for n in {1..500}; do sacctmgr -i add user u$n account=ops MaxJobs=4; done' >/dev/null

start "$@"
echo "500 users by apply, each with another limit"
declare_users 500 distinct
time slurmrest apply --yes "$scratch/users.yaml" >/dev/null

start "$@"
echo "500 users by apply, all alike"
declare_users 500
time slurmrest apply --yes "$scratch/users.yaml" >/dev/null

echo "A plan for 5,000 users, of whom those 500 exist"
declare_users 5000
time slurmrest -vv plan "$scratch/users.yaml" 2>&1 >/dev/null | grep -c 'finished$' | sed 's/.*/  & requests/'
