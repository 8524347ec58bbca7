"""Runs the Python example of docs/guide.md in both ways that the page tells."""

import re
import sys
from pathlib import Path

import pytest

from slurmrest.mock import Site

GUIDE = (Path(__file__).parents[2] / "docs/guide.md").read_text()
[EXAMPLE] = re.findall(r"^```python\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def slurm_site():
    return Site.sample().advance_jobs_every(0.1)


def test_the_first_job_runs(pytester, mock_in_env):
    result = pytester.run(sys.executable, pytester.makepyfile(hello=EXAMPLE), timeout=60)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["job * ended as COMPLETED"])


def test_the_first_test_passes(pytester):
    pytester.runpytest(pytester.makepyfile(hello=EXAMPLE)).assert_outcomes(passed=1)
