# shellcheck shell=bash
# What needs a running controller. It is the controller that tells the database of these resources.
s() { sacctmgr -i "$@"; }
s modify qos every set GrpTRES=gres/gpu=3,gres/gpu:a100=2,license/matlab=4
s modify account every where Cluster=gamma set GrpTRES=gres/gpu:a100=5

# The database keeps a deleted row only if it has had a job or is over a day old.
for table in acct cluster qos user; do mariadb slurm_acct_db -e "update ${table}_table set creation_time=1"; done
job=$(setpriv --reuid gone --regid gone --clear-groups sbatch --parsable --hold --account=gone --qos=gone --wrap true)
scancel "$job"
until sacct -nj "$job" --format=state | grep -q CANCELLED; do sleep 0.2; done
s delete user gone
s delete account gone
s delete qos gone
s delete cluster gone
