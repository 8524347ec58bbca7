"""The programs in `examples/`, on a mock that runs their jobs' scripts."""

import runpy
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from slurmrest import AssociationKey
from slurmrest.mock import Site

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def slurm_site():
    site = Site("tiny").nodes("n1", "CPUs=8").partition("main", "Default=YES MaxTime=600")
    site = site.account("lab", "").user("physicist", "Account=lab").user("chemist", "Account=lab")
    return site.run_scripts()


@pytest.fixture
def web(mock_in_env):
    """The portal, as the physicist."""
    app = runpy.run_path(EXAMPLES / "portal.py")["app"]
    with TestClient(app, headers=bearer(mock_in_env.token("physicist", 600))) as web:
        yield web


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def limit_queue(admin, jobs):
    admin.change_association(AssociationKey("lab", "physicist"), max_submit_jobs=jobs)


def test_the_portal_runs_a_job_once_and_shows_its_output(web, slurm, tmp_path):
    assert [queue["name"] for queue in web.get("/queues").json()] == ["main"]
    form = {"command": ["sh", "-c", "echo ran >> runs"], "directory": str(tmp_path)}
    first = web.put("/jobs/first", json=form).json()
    assert web.put("/jobs/first", json=form).json() == first
    report = form | {"command": ["cat", "runs"], "after": [first], "minutes": 5}
    second = web.put("/jobs/report", json=report).json()
    assert web.get(f"/jobs/{second}/output?follow=true").text == "ran\n"

    assert slurm.wait(second, timeout=30).succeeded()
    listed = [(job["id"], job["state"], job["time_limit"]) for job in web.get("/jobs").json()]
    assert listed == [(first, "COMPLETED", 3600), (second, "COMPLETED", 300)]
    assert {"Job", "MenuItem"} <= web.get("/openapi.json").json()["components"]["schemas"].keys()


def test_the_portal_tells_its_refusals_apart(web, slurm_mock, admin, tmp_path):
    form = {"command": ["sleep", "60"], "directory": str(tmp_path)}
    assert web.put("/jobs/lost", json=form | {"partition": "nowhere"}).status_code == 422
    limit_queue(admin, 1)
    job = web.put("/jobs/first", json=form).json()
    full = web.put("/jobs/second", json=form)
    assert (full.status_code, full.json()["limits"]) == (429, ["MaxSubmitJobs"])

    other = bearer(slurm_mock.token("chemist", 600))
    assert web.get(f"/jobs/{job}/output", headers=other).status_code == 403
    forged = bearer(slurm_mock.token("physicist", 600).rsplit(".", 1)[0] + ".AAAA")
    assert web.get(f"/jobs/{job}/output", headers=forged).status_code == 401
    assert web.get("/jobs/999/output").status_code == 404


def test_a_sweep_that_is_killed_and_started_again_runs_each_point_once(mock_in_env, admin, tmp_path):
    limit_queue(admin, 2)
    runs = tmp_path / "runs"
    # Point 1 fails the first time, and point 3 waits for the file `go`.
    script = """
        echo $SLURM_JOB_NAME >> runs
        while [ $1 = 3 ] && [ ! -e go ]; do sleep 0.1; done
        [ $SLURM_JOB_NAME != trial-1.1 ]
    """
    command = [sys.executable, EXAMPLES / "sweep.py", "trial", tmp_path, "4", "sh", "-c", script, "sh"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as driver:
        deadline = time.monotonic() + 60
        while not (runs.exists() and "trial-3.1" in runs.read_text()):
            if driver.poll() is not None or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        assert driver.poll() is None
        driver.kill()
    (tmp_path / "go").touch()
    output = subprocess.check_output(command, text=True, timeout=120)
    assert (output.count("as COMPLETED"), output.count("as FAILED")) == (4, 1)
    expected = ["trial-0.1", "trial-1.1", "trial-1.2", "trial-2.1", "trial-3.1"]
    assert sorted(runs.read_text().split()) == expected
