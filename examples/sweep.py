"""A sweep that runs each point once, however often it is killed and started again.

    python sweep.py NAME DIRECTORY POINTS COMMAND...
    slurmrest mock --run-scripts -- python sweep.py trial "$PWD" 5 echo point

Each job runs COMMAND with its point's number as the last argument, in DIRECTORY on the cluster. A
point that fails is tried once more. The driver keeps no file: the jobs' names are all its state.
"""

import asyncio
import sys
from datetime import timedelta

import slurmrest

ATTEMPTS = 2
PATIENCE = timedelta(hours=12)


async def run_point(
    slurm: slurmrest.AsyncClient, name: str, directory: str, command: list[str]
) -> bool:
    for attempt in range(1, ATTEMPTS + 1):
        job = await slurm.submit_once(
            command,
            name=f"{name}.{attempt}",
            working_directory=directory,
            output="%x.out",
            time_limit=10,
            wait_for_room=PATIENCE,
        )
        status = await slurm.wait(job)
        print(f"{name}: job {job} ended as {status.state}")
        if status.succeeded():
            return True
    return False


async def sweep(name: str, directory: str, points: int, command: list[str]) -> bool:
    async with await slurmrest.AsyncClient.from_env() as slurm:
        runs = [
            run_point(slurm, f"{name}-{point}", directory, [*command, str(point)])
            for point in range(points)
        ]
        return all(await asyncio.gather(*runs))


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    name, directory, points, *command = sys.argv[1:]
    try:
        sys.exit(0 if asyncio.run(sweep(name, directory, int(points), command)) else 1)
    except slurmrest.Error as error:
        sys.exit(f"{error}\nIt is safe to start this sweep again.")
