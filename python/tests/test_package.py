import json
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

import slurmrest
from slurmrest.mock import RELEASES, Site

EXAMPLES = re.findall(
    r"^```python\n(.*?)^```",
    (Path(__file__).parents[2] / "docs/python.md").read_text(),
    re.MULTILINE | re.DOTALL,
)


class TestManual:
    @pytest.fixture
    def slurm_site(self):
        return Site.sample().advance_jobs_every(0.1)

    def test_the_examples_run_in_order(self, run_python):
        result = run_python("\n".join(EXAMPLES))
        assert result.returncode == 0, result.stderr
        assert "jobs are waiting" in result.stdout


def test_the_manuals_test_passes_on_its_releases(pytester):
    pytester.makepyfile(EXAMPLES[-1])
    pytester.runpytest("--strict-markers").assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("options", "releases"),
    [
        ([], RELEASES[-1:]),
        (["--slurm-release=23.02"], ["23.02"]),
        (["--slurm-release=all"], RELEASES),
    ],
)
def test_the_fixture_takes_a_release(pytester, options, releases):
    pytester.makepyfile("def test_it(slurm_mock): print('release', slurm_mock.release())")
    output = pytester.runpytest("-s", *options).stdout.str()
    assert re.findall(r"release (\d+\.\d+)", output) == releases


def test_a_tests_own_parameter_wins_over_the_option(pytester):
    pytester.makepyfile("""
        import pytest

        @pytest.mark.parametrize("slurm_release", ["23.11.4"])
        def test_it(slurm_mock):
            assert str(slurm_mock.release()) == "23.11.4"
    """)
    pytester.runpytest("--slurm-release=all").assert_outcomes(passed=1)


def test_a_site_of_ones_own_is_served_until_it_is_closed():
    site = Site("tiny").nodes("n[1-2]", "CPUs=4").partition("main", "Default=YES")
    with site.start("24.11") as mock:
        assert [it.total_cpus for it in mock.client("root").partitions()] == [8]
        with pytest.raises(slurmrest.InvalidInputError, match="400 to 599"):
            mock.fail_requests(1, 200)
    with pytest.raises(slurmrest.InvalidInputError, match="closed"):
        mock.url()


def test_the_command_is_native_and_of_the_same_version(mock_in_env):
    command = Path(sysconfig.get_path("scripts")) / "slurmrest"
    assert not command.read_bytes().startswith(b"#!")
    assert (
        subprocess.check_output([command, "--version"], text=True).split()[1]
        == slurmrest.__version__
    )
    nodes = json.loads(subprocess.check_output([command, "nodes", "--json"]))
    assert [slurmrest.Node.from_json(json.dumps(it)) for it in nodes] == mock_in_env.client(
        "root"
    ).nodes()
