"""Runs jobs through submitit, and prints what became of each."""

import operator
import time
from pathlib import Path
from typing import Any

import submitit


def announce_and_sleep(path: Path) -> None:
    path.touch()
    time.sleep(600)


def final_state(job: submitit.Job[Any]) -> str:
    while (state := job.get_info(mode="force").get("State", "")) in ("", "PENDING", "RUNNING"):
        time.sleep(0.5)
    return state.split()[0]


def main() -> None:
    executor = submitit.AutoExecutor(folder="submitit")
    executor.update_parameters(name="submitit", timeout_min=5, slurm_array_parallelism=2)
    print("executor", executor.cluster)
    started = Path("submitit-started").absolute()
    products = executor.map_array(operator.mul, [2, 3, 4], [5, 6, 7])
    broken = executor.submit(operator.floordiv, 1, 0)
    endless = executor.submit(announce_and_sleep, started)

    print("products", [job.result() for job in products])
    print("states", [final_state(job) for job in products])
    print("broken", "ZeroDivisionError" in str(broken.exception()), final_state(broken))
    while not started.exists():
        time.sleep(0.2)
    endless.cancel()
    print("endless", final_state(endless))


main()
