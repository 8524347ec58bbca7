"""What is measured: each subcommand, its Python call, and Slurm's own command.

The site's jobs are in `Site.add_own_jobs`. `mock`, `completions` and `link-commands` ask no server.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    command: str
    """The arguments of `slurmrest`. In all fields, JOB stands for what `before` printed."""
    python: str | None
    """Statements that use the client `slurm`."""
    slurm: str
    """A shell command."""
    user: str = "physicist"
    before: str = ""
    """A shell command that root runs before each run."""
    after: str = ""
    """The same, afterwards. A task that has one gets no stored listing, which would be stale."""
    runs_per_minute: int = 0
    """Set if the command keeps running: how often Slurm's must run to be as current."""
    is_first: bool = False
    """Whether the client's cache has nothing but the routes."""


def submit(options: str) -> str:
    return f"sbatch --parsable --uid physicist --gid physicist -J fresh {options} --wrap true"


WAITING = submit("-p paused")
HELD = submit("-p paused --hold")
ENDED = (
    submit("-p open -o /dev/null")
    + " | tee /tmp/job; while squeue -hj $(</tmp/job) | grep -q .; do sleep 0.2; done"
)
CANCEL = "scancel -n fresh"
DRAIN = "scontrol update node=n00001 state=drain reason=test"
RESUME = "scontrol update node=n00001 state=resume"
RESERVE = "scontrol create reservation=fresh start=now+1day duration=60 nodes=n00001 users=root"
UNRESERVE = "scontrol delete reservation=fresh"
LIMIT = "sacctmgr -i modify account a1 set maxjobs={} || true"
PLAN = "slurm.plan(open('{}').read())"
APPLY = f"slurm.apply({PLAN}).into_result()"
FILES = {
    "limit.yaml": "accounts: [{name: a1, max_jobs: 9}]",
    "exact.yaml": "accounts: [{name: a1, exact_users: [u1]}]",
    "20-users.yaml": "users:" + "".join(f"\n- {{name: new{n}, account: a2}}" for n in range(20)),
}
ADD_USERS = "; ".join(f"sacctmgr -i add user new{n} account=a2" for n in range(20))
REMOVE_USERS = "sacctmgr -i delete user $(seq -s, -f new%g 0 19)"
MONTH = "slurm.usage(now - timedelta(days=30), now)"
REPORT = "sreport cluster AccountUtilizationByUser start=now-30days end=now"

TASKS = [
    # The listing comes first, since others reuse its figures.
    Task("jobs", "slurm.jobs()", "squeue --all"),
    Task("jobs --me", "slurm.jobs(user='physicist')", "squeue --me", is_first=True),
    Task("jobs --me", "slurm.jobs(user='physicist')", "squeue --me"),
    Task("jobs -n mine", "slurm.jobs(name='mine')", "squeue -n mine"),
    Task("jobs -A physics", "slurm.jobs(account='physics')", "squeue -A physics"),
    Task("jobs -p open", "slurm.jobs(partition='open')", "squeue -p open"),
    Task("jobs -t running", "slurm.jobs(state='RUNNING')", "squeue -t running"),
    Task("jobs 3", "slurm.job(3)", "squeue -j 3"),
    Task("job 3", "slurm.find_job(3)", "scontrol show job 3"),
    Task("why 3", "slurm.why(3)", "squeue -j 3 -o %r"),
    Task("status 7", None, "sacct -nXPj 7 -o state"),
    Task("wait 1", "slurm.wait(1)", "sacct -nXPj 1 -o state"),
    Task("info", "slurm.info()", "scontrol ping"),
    Task("partitions", "slurm.partitions()", "scontrol --all show partition"),
    Task("nodes", "slurm.nodes()", "sinfo -N"),
    Task("nodes head", "slurm.nodes_named('head')", "scontrol show node head"),
    Task("nodes -p gpu", None, "sinfo -N -p gpu"),
    Task("nodes --summary", "slurm.partition_summaries()", "sinfo -s"),
    Task("reservations", "slurm.reservations()", "scontrol show reservation"),
    Task(
        "queues",
        "slurm.access().user('physicist').queues()",
        "sacctmgr show assoc user=physicist; sacctmgr show qos; scontrol show partition",
    ),
    Task("qos", "slurm.qos()", "sacctmgr show qos"),
    Task("accounts", "slurm.accounts()", "sacctmgr show account"),
    Task("users", "slurm.users()", "sacctmgr show user"),
    Task("associations", "slurm.associations()", "sacctmgr show assoc"),
    Task(
        "associations -u physicist",
        "slurm.associations(user='physicist')",
        "sacctmgr show assoc user=physicist",
    ),
    Task("tree", "slurm.account_tree()", "sacctmgr show assoc tree"),
    Task(
        "tree -A physics",
        "slurm.account_subtree(account='physics')",
        "sacctmgr show assoc tree account=physics",
    ),
    Task("shares", "slurm.shares()", "sshare -a"),
    Task("shares -u physicist", None, "sshare -U"),
    Task(
        "balance -u physicist",
        "slurm.balances(user='physicist')",
        "sshare -A physics -o grptresmins,grptresraw",
    ),
    Task("usage", MONTH, REPORT),
    Task("usage -u physicist", None, f"{REPORT} user=physicist"),
    Task(
        "usage --by partition,qos",
        "slurm.usage_by(['partition', 'qos'], now - timedelta(days=30), now)",
        "sacct -aXD -S now-30days -o partition,qos,alloctres,elapsed",
    ),
    Task(
        "history -u physicist",
        "list(slurm.history(user='physicist', since=now.replace(hour=0, minute=0, second=0)))",
        "sacct -X",
    ),
    Task("history -j 1", "slurm.job_records(1)", "sacct -Xj 1"),
    Task("eff 1", "slurm.efficiency(1)", "sacct -j 1 -o totalcpu,maxrss,elapsed"),
    Task(
        "export",
        "slurm.export()",
        "sacctmgr dump $(sacctmgr -nP show cluster format=cluster) file=/tmp/dump 2>/dev/null",
        "root",
    ),
    Task(
        "plan limit.yaml",
        PLAN.format("limit.yaml"),
        "sacctmgr show assoc account=a1",
        "root",
        LIMIT.format(8),
    ),
    Task("plan exact.yaml", PLAN.format("exact.yaml"), "sacctmgr show assoc account=a1", "root"),
    Task(
        "apply --yes limit.yaml",
        APPLY.format("limit.yaml"),
        LIMIT.format(9),
        "root",
        LIMIT.format(8),
    ),
    Task(
        "apply --yes 20-users.yaml",
        APPLY.format("20-users.yaml"),
        ADD_USERS,
        "root",
        after=REMOVE_USERS,
    ),
    Task(
        "drain n00001 -r test", "slurm.drain_nodes('n00001', 'test')", DRAIN, "root", after=RESUME
    ),
    Task(
        "down n00001 -r test",
        "slurm.set_nodes_down('n00001', 'test')",
        DRAIN.replace("drain", "down"),
        "root",
        after=RESUME,
    ),
    Task("resume n00001", "slurm.resume_nodes('n00001')", RESUME, "root", DRAIN),
    Task(
        "reservations create fresh --start now+1day --duration 60 --nodes n00001 --users root",
        "slurm.create_reservation('fresh', start_time=timedelta(days=1), duration='60', nodes='n00001', users=['root'])",
        RESERVE,
        "root",
        after=UNRESERVE,
    ),
    Task(
        "reservations update fresh --duration 90",
        "slurm.change_reservation('fresh', duration='90')",
        "scontrol update reservation=fresh duration=90",
        "root",
        RESERVE,
        UNRESERVE,
    ),
    Task(
        "reservations delete fresh", "slurm.remove_reservation('fresh')", UNRESERVE, "root", RESERVE
    ),
    Task(
        "submit -J fresh -p paused --wrap true",
        "slurm.submit('#!/bin/sh\\ntrue', name='fresh', partition='paused')",
        "sbatch -J fresh -p paused --wrap true",
        after=CANCEL,
    ),
    Task(
        "submit --once -J new-JOB -p paused --wrap true",
        "slurm.submit_once('#!/bin/sh\\ntrue', name='new-JOB', partition='paused')",
        "sbatch -J new-JOB -p paused --wrap true",
        before="date +%s%N",
        after="scancel $(squeue -hu physicist -o '%i %j' | awk '/ new-/ {print $1}')",
    ),
    Task(
        "submit --once -J mine -p paused --wrap true",
        "slurm.submit_once('#!/bin/sh\\ntrue', name='mine', partition='paused')",
        "sacct -X -S now-30days --name mine",
    ),
    # This host does not see the site's files, so the job writes none.
    Task("logs JOB", "list(slurm.logs(JOB))", "scontrol show job JOB", before=ENDED),
    Task(
        "update JOB --comment x",
        "slurm.change_job(JOB, comment='x')",
        "scontrol update job=JOB comment=x",
        before=WAITING,
        after=CANCEL,
    ),
    Task("hold JOB", "slurm.hold_job(JOB)", "scontrol hold JOB", before=WAITING, after=CANCEL),
    Task(
        "release JOB", "slurm.release_job(JOB)", "scontrol release JOB", before=HELD, after=CANCEL
    ),
    Task("requeue JOB", "slurm.requeue(JOB)", "scontrol requeue JOB", before=ENDED, after=CANCEL),
    Task("cancel JOB", "slurm.cancel(JOB)", "scancel JOB", before=WAITING),
    Task(
        "cancel --me -n doomed",
        "slurm.cancel_matching(user='physicist', name='doomed')",
        "scancel --me -n doomed",
        before=submit("-p paused -J doomed"),
        after="scancel -n doomed",
    ),
    Task("wait 7", "slurm.wait(7)", "squeue -hj 7", runs_per_minute=30),
    Task(
        "wait JOB",
        "slurm.watcher().wait_all('JOB'.split(','))",
        "squeue -hj JOB",
        before="seq -s, 101 300",
        runs_per_minute=30,
    ),
    Task("sidecar", None, "sacct -nXPj 3 -o state", runs_per_minute=30),
    Task("jobs --me --watch", None, "squeue --me", runs_per_minute=30),
    Task(
        "exporter --listen 0",
        None,
        "squeue --all; sinfo -N; sdiag; scontrol show licenses",
        "root",
        runs_per_minute=6,
    ),
]
