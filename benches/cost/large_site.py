"""The lab's default site, with many other people's jobs, nodes and associations."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

LAB = Path(__file__).resolve().parents[2] / "xtask/lab"
DAEMONS = ("slurmrestd", "slurmctld", "slurmdbd", "mariadbd")
JOBS, NODES, ASSOCIATIONS = 3_000, 2_000, 2_000
USERS_PER_ACCOUNT = 20
# Only these of the added users have a login, and they own the other jobs.
OWNERS = [f"u{number}" for number in range(1, 31)]

# Powered-down nodes are never pinged. Nothing else is to cost the daemons time in the background.
SETTINGS = """
NodeName=n[00001-{nodes:05}] CPUs=64 RealMemory=256000 Features=avx512,ib State=CLOUD
PartitionName=wide Nodes=n[00001-{nodes:05}] SuspendTime=600
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SchedulerParameters=bf_interval=-1
PriorityCalcPeriod=600
"""


class Site:
    def __init__(self, name: str, suite: str, scale: int) -> None:
        self.name, self.suite, self.scale = name, suite, scale

    def start(self) -> None:
        """Starts and fills the site, unless an earlier run has kept it."""
        if not self.is_ready():
            self.boot()
            self.add_associations()
            self.add_own_jobs()
            self.add_other_jobs()
            self.shell("touch /tmp/filled")
        self.socket = self.environment("root")["LAB_SOCKET"]
        self.pids = self.find_daemons()

    def stop(self) -> None:
        lab("down", self.name)

    def restart_slurmrestd(self) -> None:
        self.shell("/lab/daemon stop slurmrestd; /lab/daemon start slurmrestd")
        self.pids = self.find_daemons()

    def shell(self, script: str, user: str = "root") -> str:
        return lab("exec", self.name, "-u", user, "bash", "-ec", script)

    def environment(self, user: str) -> dict[str, str]:
        words = shlex.split(lab("env", self.name, user))
        return dict(word.split("=", 1) for word in words if "=" in word)

    def cpu_times(self) -> list[float]:
        """The seconds that each of DAEMONS has used, from Linux's CPU clock of its process."""
        return [time.clock_gettime(~pid << 3 | 2) for pid in self.pids]

    def loopback_bytes(self) -> int:
        """All TCP traffic inside the site, with that between slurmdbd and MariaDB."""
        devices = Path(f"/proc/{self.pids[0]}/net/dev").read_text()
        return int(devices.split("lo:")[1].split()[0])

    def is_ready(self) -> bool:
        command = [str(LAB / "slurm-lab"), "exec", self.name, "test", "-e", "/tmp/filled"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def find_daemons(self) -> list[int]:
        namespace, pids = self.shell("readlink /proc/self/ns/pid"), {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(process / "ns/pid") == namespace:
                    # slurmctld's helper has another name.
                    pids[(process / "comm").read_text().strip()] = int(process.name)
            except OSError:
                continue
        return [pids[daemon] for daemon in DAEMONS]

    def boot(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(LAB / "site", Path(scratch) / "site"))
            with (folder / "slurm.conf").open("a") as settings:
                settings.write(SETTINGS.format(nodes=NODES * self.scale))
            with (folder / "users").open("a") as users:
                users.writelines(f"{owner}\n" for owner in OWNERS)
            lab("up", self.name, self.suite, "0", str(folder))

    def add_associations(self) -> None:
        """Writes the users' rows with SQL, since sacctmgr would take an hour."""
        users = ASSOCIATIONS * self.scale
        accounts = users // USERS_PER_ACCOUNT
        table = f"{self.name}_assoc_table"
        rows = f"""
            insert into user_table (creation_time, name) select 1, concat('u', seq) from seq_1_to_{users};
            insert into {table} (creation_time, acct, user, is_def, id_parent, lineage)
            select 1, acct, concat('u', seq), 1, id_assoc, concat(lineage, '0-u', seq, '/')
            from seq_1_to_{users} join {table} on user = '' and acct = concat('a', seq % {accounts})"""
        self.shell(f"""
            sacctmgr -i add account $(seq -s, -f a%g 0 {accounts - 1})
            sacctmgr -i modify account physics set GrpTRESMins=cpu=1000000
            /lab/daemon stop slurmctld
            /lab/daemon stop slurmdbd
            mariadb slurm_acct_db -e {shlex.quote(rows)}
            /lab/daemon start slurmdbd
            /lab/daemon start slurmctld
            scontrol create reservation=kept start=now+7days duration=60 nodes=n00002 users=root""")

    def add_own_jobs(self) -> None:
        """Job 1 has ended, 2 runs, 3 to 6 wait, and 7 is an array of 1,000 that waits."""
        script = """
            sbatch -Q --wait -p open --wrap true
            sbatch -Q -p open -t 2-0 --wrap 'sleep 2d'
            for _ in 3 4 5 6; do sbatch -Q -p paused -J mine --wrap true; done
            sbatch -Q -p paused -a 1-1000 --wrap true"""
        self.shell(script, "physicist")

    def add_other_jobs(self) -> None:
        """Submits through slurmrestd, which is several times faster than a loop of sbatch."""
        root = self.environment("root")
        connection = HTTPConnection(root["SLURMRESTD_URL"].removeprefix("http://"))
        login = {"X-SLURM-USER-TOKEN": root["SLURM_JWT"]}
        connection.request("GET", "/openapi", headers=login)
        paths = json.load(connection.getresponse())["paths"]
        route = max(path for path in paths if path.endswith("/job/submit"))
        job = {"partition": "paused", "current_working_directory": "/tmp", "environment": ["A=1"]}
        body = json.dumps({"job": job | {"name": "other", "script": "#!/bin/sh\ntrue"}}).encode()
        for number in range(JOBS * self.scale):
            headers = login | {
                "Content-Type": "application/json",
                "X-SLURM-USER-NAME": OWNERS[number % len(OWNERS)],
            }
            connection.request("POST", route, body, headers)
            reply = connection.getresponse()
            text = reply.read()
            if reply.status != 200:
                raise SystemExit(f"cannot fill the queue: {text.decode()}")
        connection.close()
        self.shell("until sdiag | grep -q 'DBD Agent queue size: 0$'; do sleep 1; done")


def lab(*arguments: str) -> str:
    command = [str(LAB / "slurm-lab"), *arguments]
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).strip()
