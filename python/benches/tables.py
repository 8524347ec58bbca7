"""Hands 10,000 jobs to pandas and to pydantic, beside plain dicts with the same contents.

usage: python python/benches/tables.py

It needs a release build of this package, and `pip install pandas pydantic`.
"""

import importlib
import json
import timeit
from collections.abc import Callable
from typing import Any

import slurmrest

JOBS = 10_000
ROUNDS = 3

pandas, pydantic = map(importlib.import_module, ["pandas", "pydantic"])

with slurmrest.mock.Site.sample().start("26.05") as mock:
    sample = mock.client("root").jobs()
jobs = [slurmrest.Job.from_json(sample[index % len(sample)].to_json()) for index in range(JOBS)]
rows = [job.to_dict() for job in jobs]
parsed = [json.loads(job.to_json()) for job in jobs]
of_jobs, of_dicts = pydantic.TypeAdapter(list[slurmrest.Job]), pydantic.TypeAdapter(list[Any])

TASKS: dict[str, Callable[[], object]] = {
    "DataFrame(jobs)": lambda: pandas.DataFrame(jobs),
    "DataFrame of each to_dict()": lambda: pandas.DataFrame([job.to_dict() for job in jobs]),
    "DataFrame of ready dicts": lambda: pandas.DataFrame(rows),
    "pydantic's JSON of list[Job]": lambda: of_jobs.dump_json(of_jobs.validate_python(jobs)),
    "pydantic's JSON of ready dicts": lambda: of_dicts.dump_json(parsed),
    "each to_json()": lambda: [job.to_json() for job in jobs],
}

print(f"{JOBS} jobs; the best of {ROUNDS} runs")
for name, task in TASKS.items():
    print(f"{name:32}{min(timeit.repeat(task, 'import gc; gc.enable()', number=1, repeat=ROUNDS)):7.3f} s")
