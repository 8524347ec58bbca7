"""Fixtures for pytest, which finds them once this package is installed."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from slurmrest import mock


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--slurm-release",
        action="append",
        metavar="RELEASE",
        help="run the tests that use slurm_mock on this release, or on `all`; may be repeated",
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
def slurm_release() -> str:
    """The release of `slurm_mock`: the newest, unless a marker or `--slurm-release` says."""
    return mock.RELEASES[-1]


@pytest.fixture
def slurm_site() -> mock.Site:
    """The site that `slurm_mock` serves. Override this fixture to describe your own."""
    return mock.Site.sample()


@pytest.fixture
def slurm_mock(slurm_site: mock.Site, slurm_release: str) -> Iterator[mock.Server]:
    """A mock slurmrestd on loopback, for this test alone."""
    with slurm_site.start(slurm_release) as server:
        yield server
