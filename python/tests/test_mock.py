import datetime
import json
import subprocess
import urllib.request
from pathlib import Path

import pytest

from slurmrest.mock import Server, Site

SITE_FILE = Path(__file__).parents[2] / "tests/mock/site_files/format-1.conf"


class TestScripts:
    @pytest.fixture
    def slurm_site(self, slurm_commands: Path) -> Site:
        return Site.sample().run_scripts().commands_in(slurm_commands)

    def test_a_script_runs_and_finds_the_stand_ins(self, slurm_mock: Server, tmp_path: Path) -> None:
        slurm = slurm_mock.client("physicist")
        script = "#!/bin/sh\nsrun printenv SLURM_PROCID | sort >ranks\nexit 3"
        job = slurm.submit(script, ntasks=2, chdir=str(tmp_path))
        assert slurm.wait(job).state == "FAILED"
        assert (tmp_path / "ranks").read_text() == "0\n1\n"

    def test_output_is_followed_as_text_and_bytes(self, slurm_mock: Server, tmp_path: Path) -> None:
        slurm = slurm_mock.client("physicist")
        job = slurm.submit("#!/bin/sh\necho one\nprintf 'two\\377'", chdir=str(tmp_path))
        assert b"".join(chunk.data for chunk in slurm.logs(job, follow=True)) == b"one\ntwo\xff"
        assert "".join(chunk.text for chunk in slurm.logs(job, tail=1)) == "two\ufffd"


def test_a_job_times_out_when_the_clock_is_advanced(slurm_mock: Server) -> None:
    slurm = slurm_mock.client("physicist")
    job = slurm.submit("#!/bin/sh\n./simulate")
    slurm_mock.start_job(job)
    before = slurm_mock.now()
    slurm_mock.advance_clock(datetime.timedelta(hours=2))
    assert slurm_mock.now() - before >= datetime.timedelta(hours=2)
    assert slurm.wait(job).state == "TIMEOUT"


def test_a_job_is_ended_over_http(slurm_mock: Server) -> None:
    request = urllib.request.Request(
        f"{slurm_mock.url()}/mock/jobs/5/end",
        data=json.dumps({"state": "NODE_FAIL"}).encode(),
        headers={"X-SLURM-USER-TOKEN": slurm_mock.lasting_token("root")},
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    assert slurm_mock.client("root").wait(5).state == "NODE_FAIL"


def test_the_stand_ins_reach_the_mock(slurm_mock: Server, slurm_commands: Path) -> None:
    variables = {"SLURMRESTD_URL": slurm_mock.url(), "SLURM_JWT": slurm_mock.lasting_token("root")}
    command = [str(slurm_commands / "squeue"), "--noheader", "--jobs=5", "--format=%T"]
    assert subprocess.check_output(command, env=variables, text=True) == "RUNNING\n"


def test_a_captured_site_has_the_same_partitions_and_other_names(slurm_mock: Server, tmp_path: Path) -> None:
    slurm = slurm_mock.client("root")
    assert "physicist" in slurm.capture()
    text = slurm.capture(replace_names=True)
    assert "physicist" not in text
    (tmp_path / "site.conf").write_text(text)
    with Site.from_file(tmp_path / "site.conf").start("26.05") as copy:
        copied = copy.client("root")
        assert [it.name for it in copied.partitions()] == [it.name for it in slurm.partitions()]
        assert len(copied.users()) == len(slurm.users())


def test_a_site_file_is_served_as_its_release(pytester: pytest.Pytester) -> None:
    site = pytester.makefile(".conf", SITE_FILE.read_text().replace("26.05.5", "24.11.5"))
    pytester.makepyfile(
        """
        def test_it(slurm_mock, slurm_release):
            assert slurm_release == "24.11.5"
            assert slurm_mock.client("chemist").jobs() == []
        """
    )
    pytester.runpytest(f"--slurm-site={site}").assert_outcomes(passed=1)
