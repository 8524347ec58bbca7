import subprocess
import sys
import textwrap

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture
def slurm(slurm_mock):
    return slurm_mock.client("physicist")


@pytest.fixture
def admin(slurm_mock):
    return slurm_mock.client("root")


@pytest.fixture
def mock_in_env(slurm_mock, monkeypatch):
    monkeypatch.setenv("SLURMRESTD_URL", slurm_mock.url())
    monkeypatch.setenv("SLURM_JWT", slurm_mock.token("root", 600))
    monkeypatch.setenv("SLURM_USER_NAME", "physicist")
    return slurm_mock


@pytest.fixture
def run_python(mock_in_env):
    """Runs a script in a new process, where `slurm` is a client of the mock."""

    def run(script):
        start = "import os, slurmrest\nslurm = slurmrest.Client.from_env()\n"
        # Without -I, a run from python/ would import the source instead of the installed wheel.
        command = [sys.executable, "-I", "-c", start + textwrap.dedent(script)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    return run
