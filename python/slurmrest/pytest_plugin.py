"""Fixtures for pytest, which finds them once this package is installed."""

from __future__ import annotations

import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import pytest

from slurmrest import mock


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--slurm-release",
        action="append",
        metavar="RELEASE",
        help="run the tests that use slurm_mock on this release, or on `all`; may be repeated",
    )
    parser.addoption(
        "--slurm-site",
        metavar="FILE",
        help="let slurm_mock serve this file from `slurmrest capture`, or this slurm.conf",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "slurm_releases(*releases): run on these releases of the mock, or else on all"
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    parametrized = (it.args[0] for it in metafunc.definition.iter_markers("parametrize") if it.args)
    has_own_releases = any("slurm_release" in names for names in parametrized)
    if has_own_releases or "slurm_release" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("slurm_releases")
    releases = (marker.args or ["all"]) if marker else metafunc.config.getoption("slurm_release")
    if releases:
        metafunc.parametrize("slurm_release", mock.RELEASES if "all" in releases else releases)


@pytest.fixture
def slurm_release(pytestconfig: pytest.Config) -> str:
    """The release of `slurm_mock`, unless a marker or `--slurm-release` says.

    It is that of `--slurm-site`, or else the newest.
    """
    return _chosen_site(pytestconfig).release() or mock.RELEASES[-1]


@pytest.fixture
def slurm_site(pytestconfig: pytest.Config) -> mock.Site:
    """The site that `slurm_mock` serves. Override this fixture to describe your own."""
    return _chosen_site(pytestconfig)


@pytest.fixture(scope="session")
def slurm_commands(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with stand-ins for sbatch and the others, for `PATH` and `Site.commands_in`."""
    folder = tmp_path_factory.mktemp("slurm-commands")
    installed = Path(sysconfig.get_path("scripts")) / "slurmrest"
    program = installed if installed.exists() else "slurmrest"
    subprocess.run([program, "link-commands", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def slurm_mock(slurm_site: mock.Site, slurm_release: str) -> Iterator[mock.Server]:
    """A mock slurmrestd on loopback, for this test alone."""
    with slurm_site.start(slurm_release) as server:
        yield server


def _chosen_site(config: pytest.Config) -> mock.Site:
    path = config.getoption("slurm_site")
    if path is None:
        return mock.Site.sample()
    return mock.Site.from_file(config.invocation_params.dir / path)
