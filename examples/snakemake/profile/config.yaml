# Runs a workflow's jobs through slurmrestd. See docs/watching.md.
executor: cluster-generic
jobs: 100
latency-wait: 60

# Snakemake adds the job script. Asking for the status at once, in the background, has the sidecar
# watch the job before Snakemake's first question, which would otherwise wait for a poll.
cluster-generic-submit-cmd: >-
  sh -c 'new_job=$(slurmrest submit "$@") && echo "$new_job" &&
  (slurmrest status "$new_job" >/dev/null 2>&1 &)' submit
  --job-name={name:q}
  --output=.snakemake/log/slurm-%x-%j.out
  --cpus-per-task={threads}
  --mem={resources.mem_mb}
  --time={resources.runtime}
  --partition={resources.slurm_partition:q}
  --account={resources.slurm_account:q}
cluster-generic-status-cmd: slurmrest status

# Snakemake takes no arguments in these two, so they name the scripts beside this file.
cluster-generic-sidecar-cmd: sidecar
cluster-generic-cancel-cmd: cancel

# The sidecar answers from memory, so these checks cost Slurm nothing.
max-status-checks-per-second: 100

# A rule may set each of these. An empty partition or account is the site's default.
default-resources:
  mem_mb: 1000
  runtime: 60
  slurm_partition: "''"
  slurm_account: "''"
