#!/usr/bin/env python3
"""What each subcommand and its Python call cost a real site, beside Slurm's own command.

It needs root. It prints a Markdown table for each size of the site.
"""

import argparse
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import large_site
from large_site import DAEMONS, Site
from relay import Relay, Traffic
from tasks import FILES, TASKS, Task

RUNS = 3
# A task that takes this many seconds is run only once.
SLOW = 1.0
PYTHON = """
import os, sys, time
from datetime import datetime, timedelta
import slurmrest
started, now = time.perf_counter(), datetime.now()
slurm = slurmrest.Client(os.environ["SLURMRESTD_URL"], token=os.environ["SLURM_JWT"], cache_dir="slurmrest", timeout=600)
exec(sys.argv[1])
print(time.perf_counter() - started)
"""


@dataclass
class Cost:
    requests: list[tuple[str, int]]
    size: int
    cpu: list[float]
    wall: float | None
    is_partly_reused: bool = False
    minutes: int = 1

    def total_cpu(self) -> float:
        return sum(self.cpu) / self.minutes

    def cells(self) -> list[str]:
        count = f"{len(self.requests) / self.minutes:.0f}" if self.requests else ""
        size = f"{self.size / self.minutes / 1000:,.0f}"
        times = [f"{seconds / self.minutes * 1000:,.1f}" for seconds in self.cpu]
        wall = "" if self.wall is None else f"{self.wall * 1000:,.0f}"
        return [count + "*" * self.is_partly_reused, size, *times, wall]


class Failed(Exception):
    pass


class Meter:
    def __init__(self, site: Site, folder: Path, options: argparse.Namespace) -> None:
        self.site, self.folder, self.options = site, folder, options
        self.relay = Relay(site.socket)
        users = {task.user for task in TASKS}
        self.tokens = {user: site.environment(user)["SLURM_JWT"] for user in users}
        self.listing: Cost | None = None
        self.background: Cost | None = None
        for name, text in FILES.items():
            (folder / name).write_text(text)
        # This fills the cache of routes, as a user's first run does.
        self.run([options.command, "partitions"], "root")
        self.route_files = set(folder.glob("slurmrest/*"))

    def command(self, task: Task, job: str) -> Cost:
        words = shlex.split(task.command.replace("JOB", job))
        words = [self.options.command, "--request-timeout", "10m", *words]
        if task.runs_per_minute:
            return self.per_minute(words, task.user)
        return self.measure(lambda: self.run(words, task.user)[0])

    def python(self, task: Task, job: str) -> Cost:
        words = [self.options.python, "-c", PYTHON, (task.python or "").replace("JOB", job)]
        if task.runs_per_minute:
            return self.per_minute(words, task.user)
        return self.measure(lambda: float(self.run(words, task.user)[1]))

    def slurm(self, task: Task, job: str) -> Cost:
        runs = range(task.runs_per_minute or 1)
        commands = "; ".join(task.slurm.replace("JOB", job) for _ in runs)
        script = f"TIMEFORMAT=%3R; {{ time {{ {commands}; }} >/dev/null 2>&3; }} 3>&2 2>&1"
        before = self.site.loopback_bytes()
        cost = self.measure(lambda: float(self.site.shell(script, task.user)))
        cost.size = self.site.loopback_bytes() - before
        return cost

    def least(self, task: Task, run_once: Callable[[Task, str], Cost]) -> Cost:
        """The run that cost the daemons least, since their other work only adds."""
        costs = []
        for _ in range(RUNS):
            job = self.site.shell(task.before) if task.before else ""
            if task.is_first:
                for file in set(self.folder.glob("slurmrest/*")) - self.route_files:
                    file.unlink()
            self.relay.may_replay = self.listing is not None and not task.after
            try:
                costs.append(cost := run_once(task, job))
            finally:
                if task.after:
                    self.site.shell(task.after)
            if task is TASKS[0] and self.relay.listing and not self.listing:
                self.listing = cost
                # It would keep the gigabytes that the listing took.
                self.site.restart_slurmrestd()
            if task.runs_per_minute or (cost.wall or 0) > SLOW:
                break
        return min(costs, key=Cost.total_cpu)

    def measure(self, action: Callable[[], float | None]) -> Cost:
        before = self.settled_cpu_times()
        self.relay.traffic = traffic = Traffic()
        wall = action()
        cpu = [end - start for start, end in zip(before, self.settled_cpu_times(), strict=True)]
        if traffic.replays and self.listing:
            cpu = [
                own + traffic.replays * reused
                for own, reused in zip(cpu, self.listing.cpu, strict=True)
            ]
            wall = None
        size = sum(size for _, size in traffic.requests)
        return Cost(list(traffic.requests), size, cpu, wall, traffic.replays > 0)

    def settled_cpu_times(self) -> list[float]:
        """Waits for what the daemons do after a reply, such as freeing it."""
        times = self.site.cpu_times()
        for _ in range(200):
            time.sleep(0.05)
            earlier, times = times, self.site.cpu_times()
            if sum(times) - sum(earlier) < 0.001:
                break
        return times

    def per_minute(self, words: list[str], user: str) -> Cost:
        """What a program that keeps running costs after its first poll."""
        if self.background is None:
            self.background = self.measure(lambda: self.keep_queue_changing(1))
        self.relay.traffic = traffic = Traffic()
        minutes, is_sidecar = self.options.minutes, words[-1] == "sidecar"
        with self.start(
            words, user, subprocess.PIPE if is_sidecar else subprocess.DEVNULL
        ) as process:
            try:
                if is_sidecar and process.stdout:
                    address = {"SNAKEMAKE_CLUSTER_SIDECAR_VARS": process.stdout.readline()}
                    subprocess.check_output([self.options.command, "status", "3"], env=address)
                count = 0
                while process.poll() is None and (
                    not count or self.relay.in_flight or count < len(traffic.requests)
                ):
                    count = len(traffic.requests)
                    time.sleep(1)
                if process.poll() is None:
                    cost = self.measure(lambda: self.keep_queue_changing(minutes))
                if process.poll() is not None:
                    raise Failed(process.communicate()[1])
            finally:
                process.kill()
        cost.cpu = [
            max(busy - idle * minutes, 0)
            for busy, idle in zip(cost.cpu, self.background.cpu, strict=True)
        ]
        cost.minutes = minutes
        return cost

    def keep_queue_changing(self, minutes: int) -> None:
        for _ in range(6 * minutes):
            self.site.shell("scancel $(sbatch --parsable -p paused --wrap true)", "chemist")
            time.sleep(10)

    def run(self, words: list[str], user: str) -> tuple[float, str]:
        """The seconds that a program took, and what it printed."""
        started = time.perf_counter()
        with self.start(words, user, subprocess.PIPE) as process:
            output, errors = process.communicate()
        if process.returncode:
            raise Failed(errors)
        return time.perf_counter() - started, output

    def start(self, words: list[str], user: str, output: int) -> subprocess.Popen[str]:
        environment = {
            "PATH": os.environ["PATH"],
            "SLURMRESTD_URL": self.relay.url,
            "SLURM_JWT": self.tokens[user],
            "XDG_CACHE_HOME": str(self.folder),
        }
        return subprocess.Popen(
            words,
            cwd=self.folder,
            env=environment,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )


def report(meter: Meter, tasks: list[Task]) -> bool:
    """Prints the table, and tells whether every task worked."""
    scale, options, has_worked = meter.site.scale, meter.options, True
    print(
        f"\n{meter.site.shell('sinfo --version')} with {large_site.JOBS * scale:,} other jobs, "
        f"{large_site.NODES * scale:,} nodes and {large_site.ASSOCIATIONS * scale:,} associations. Times are in ms.\n"
    )
    titles = ["Task", "By", "Requests", "kB", *DAEMONS, "Wall", "CPU over Slurm's"]
    print_row(titles)
    print_row(["---"] * len(titles))
    for task in tasks:
        title = f"`{task.command}`" + (", a minute" if task.runs_per_minute else "")
        title += ", the first time" if task.is_first else ""
        ways = {"command": meter.command}
        if task.python and options.python:
            ways["Python"] = meter.python
        own = meter.least(task, meter.slurm)
        print_row([title, task.slurm.split()[0], *own.cells(), ""])
        for name, run_once in ways.items():
            try:
                cost = meter.least(task, run_once)
            except Failed as failure:
                print_row(["", name, f"FAILED: {str(failure).strip().splitlines()[-1:]}"])
                has_worked = False
                continue
            print_row(["", name, *cost.cells(), f"{cost.total_cpu() / own.total_cpu():,.1f}"])
            for request, size in cost.requests if options.requests else []:
                print(f"    {size:>12,}  {request}")
    print("\n\\* With the stored reply and the CPU times of the first listing of all jobs.")
    return has_worked


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="only the tasks that this regular expression finds"
    )
    parser.add_argument(
        "--command",
        type=os.path.abspath,
        default="target/release/slurmrest",
        help="the build to measure",
    )
    parser.add_argument(
        "--python",
        type=os.path.abspath,
        help="a Python that has the package; without it, no Python call is made",
    )
    parser.add_argument(
        "--scale", type=int, action="append", help="the site's size [default: 1 and 10]"
    )
    parser.add_argument(
        "--minutes", type=int, default=1, help="how long to measure what keeps running"
    )
    parser.add_argument("--suite", default="forky", help="the lab's suite, trixie or later")
    parser.add_argument("--site", default="cost", help="the start of the lab sites' names")
    parser.add_argument(
        "--keep", action="store_true", help="leave the sites running for the next run"
    )
    parser.add_argument("--requests", action="store_true", help="list each request too")
    options = parser.parse_args()

    tasks = [task for task in TASKS if re.search(options.pattern, task.command)]
    has_worked = True
    for scale in options.scale or [1, 10]:
        site = Site(f"{options.site}{scale}", options.suite, scale)
        try:
            site.start()
            with tempfile.TemporaryDirectory() as folder:
                has_worked &= report(Meter(site, Path(folder), options), tasks)
        finally:
            if not options.keep:
                site.stop()
    raise SystemExit(not has_worked)


if __name__ == "__main__":
    main()
