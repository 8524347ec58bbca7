# shellcheck shell=bash
# What needs a running controller. It is the controller that tells the database of these resources.
s() { sacctmgr -i "$@"; }
s modify qos every set GrpTRES=gres/gpu=3,gres/gpu:a100=2,license/matlab=4
s modify account every where Cluster=gamma set GrpTRES=gres/gpu:a100=5

# The database keeps deleted rows only if they have had a job.
job=$(setpriv --reuid gone --regid gone --clear-groups sbatch --parsable --hold --account=gone --qos=gone --wrap true)
scancel "$job"
until sacct -nj "$job" --format=state | grep -q CANCELLED; do sleep 0.2; done
s delete user gone
s delete account gone
s delete qos gone
