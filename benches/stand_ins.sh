#!/usr/bin/env bash
# Times each stand-in beside Slurm's own command, both inside a small site. Needs root.
# usage: benches/stand_ins.sh [SUITE]
# SLURMREST names another build of the command to measure, and SITE the name of the lab site.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ -n ${SLURMREST:-} ]] || cargo build --quiet --release --features cli
lab=$PWD/xtask/lab/slurm-lab
site=${SITE:-bench}
scratch=$(mktemp -d)
trap '"$lab" down "$site"; rm -r "$scratch"' EXIT
chmod 777 "$scratch"
cp "${SLURMREST:-target/release/slurmrest}" "$scratch/slurmrest"
"$scratch/slurmrest" link-commands "$scratch/bin"

cat >"$scratch/compare" <<'SCRIPT'
scratch=$(dirname "$0")
export SLURMRESTD_URL=unix:/lab/run/slurmrestd.sock XDG_CACHE_HOME=$scratch/cache
token=$(scontrol token)
job=$(sbatch -H --parsable --wrap true)

microseconds() {
  local start=${EPOCHREALTIME/./}
  "$@" >/dev/null 2>&1 || { echo "failed: $*" >&2; exit 1; }
  echo $((${EPOCHREALTIME/./} - start))
}
median() { sort -n "$1" | awk '{ times[NR] = $1 } END { printf "%.1f ms", times[int((NR + 1) / 2)] / 1000 }'; }
# The two take turns, so that other load on the host falls on both.
compare() {
  rm -f "$scratch"/{real,ours}
  for _ in {1..41}; do
    microseconds "$@" >>"$scratch/real"
    SLURM_JWT=${token#*=} microseconds "$scratch/bin/$1" "${@:2}" >>"$scratch/ours"
  done
  echo "| \`$*\` | $(median "$scratch/real") | $(median "$scratch/ours") |"
}

compare squeue -h -j "$job" -o %T
compare squeue --me
compare sinfo
compare sacct -nXP -j "$job" -o state
compare scontrol show job "$job"
compare sshare -U
compare sacctmgr -nP show user "$USER"
compare scancel "$job"
compare sbatch -H --wrap true
SCRIPT

SLURM_LAB_SHARE=$scratch "$lab" up "$site" "${1:-forky}" 0 >/dev/null
xtask/lab/workload "$site" >/dev/null
"$lab" exec "$site" -u physicist bash "$scratch/compare"
