"""Sums squares on a block that Parsl starts as a job, and prints the result."""

import parsl
from parsl.config import Config
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider


def square_in_a_job(number: int) -> int:
    import os

    assert "SLURM_JOB_ID" in os.environ
    return number * number


def main() -> None:
    provider = SlurmProvider(launcher=SrunLauncher(), walltime="00:10:00", cmd_timeout=60)
    executor = HighThroughputExecutor(provider=provider, address="127.0.0.1", max_workers_per_node=2)
    with parsl.load(Config(executors=[executor])):
        squares = [parsl.python_app(square_in_a_job)(number) for number in range(10)]
        print("sum", sum(square.result() for square in squares))


if __name__ == "__main__":
    main()
