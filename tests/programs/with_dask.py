"""Sums squares on workers that dask-jobqueue starts as jobs, and prints the result."""

# dask has no annotations.
# mypy: allow-untyped-calls

import os

from dask.distributed import Client
from dask_jobqueue.slurm import SLURMCluster


def main() -> None:
    with (
        SLURMCluster(
            cores=1,
            memory="500MB",
            walltime="00:10:00",
            scheduler_options={"host": "127.0.0.1", "dashboard_address": None},
        ) as cluster,
        Client(cluster) as client,
    ):
        cluster.scale(jobs=2)
        client.wait_for_workers(2, timeout=120)
        print("sum", sum(client.gather(client.map(pow, range(10), [2] * 10))))
        print("jobs", len(set(client.run(os.getenv, "SLURM_JOB_ID").values())))


if __name__ == "__main__":
    main()
