"""What people type for a job, beside the text that they would give to sbatch."""

import contextlib
import math
import pickle
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

import slurmrest
from slurmrest import ArrayTasks, Hostlist, JobSpec
from slurmrest.mock import Site

SCRIPT = "#!/bin/sh\ntrue"


@pytest.mark.parametrize(
    ("keywords", "line"),
    [
        ({"dependency": ["5", 6]}, "--dependency=afterok:5:6"),
        ({"dependency": (job for job in ["7_2"])}, "--dependency=afterok:7_2"),
        ({"dependency": ["singleton", 5]}, "--dependency=afterok:5,singleton"),
        ({"dependency": {"afterany": [5, 6], "after": 7}}, "--dependency=afterany:5:6,after:7"),
        ({"dependency": [], "exclude": [], "gres": {}, "env": None}, ""),
        ({"array": range(9)}, "--array=0-8"),
        ({"array": range(20, 0, -5)}, "--array=5-20:5"),
        ({"array": [7, 1, 2, 3, 3]}, "--array=1-3,7"),
        ({"array": ArrayTasks.parse("0-9%2")}, "--array=0-9%2"),
        ({"time_limit": 60}, "--time=60"),
        ({"time": 60.0, "cpus_per_task": 2.0}, "--time=60 --cpus-per-task=2"),
        ({"time_limit": slurmrest.UNLIMITED_TIME}, "--time=UNLIMITED"),
        ({"time": math.inf}, "--time=UNLIMITED"),
        ({"memory": 4000}, "--mem=4000"),
        ({"mem_per_cpu": 500}, "--mem-per-cpu=500"),
        ({"name": 7}, "--job-name=7"),
        ({"partition": ["open", "batch"]}, "--partition=open,batch"),
        ({"exclude": Hostlist.parse("cn[001-002]")}, "--exclude=cn001,cn002"),
        ({"mail_type": ("END", "FAIL")}, "--mail-type=END,FAIL"),
        ({"gres": {"gpu": 2}, "partition": "gpu"}, "--gres=gpu:2 --partition=gpu"),
        ({"constraint": ["intel", "ib"]}, "--constraint=intel&ib"),
        ({"begin": date(2099, 1, 2)}, "--begin=2099-01-02"),
    ],
)
def test_a_python_value_sends_what_sbatchs_text_does(slurm_mock, slurm, keywords, line):
    def sent(script, **options):
        slurm_mock.clear_requests()
        # Whether the sample site would admit the job does not matter here.
        with contextlib.suppress(slurmrest.RejectedError):
            slurm.submit(script, **options)
        [job] = [request.body["job"] for request in slurm_mock.requests() if request.body]
        return job | {"script": None}

    assert sent(SCRIPT, **keywords) == sent(f"#!/bin/sh\n#SBATCH {line}\ntrue")


def test_a_specs_methods_take_the_same_values():
    spec = JobSpec.script(SCRIPT).partition(["a", "b"]).array(range(3)).dependency([1, 2])
    spec = spec.dependency([]).time_limit(60).memory(512).option("mail_type", ["END", "FAIL"])
    stored = spec.env("SEED", 7).args([0.5, Path("in.csv")]).to_dict()
    assert stored["options"] == [
        "--partition=a,b",
        "--array=0-2",
        "--dependency=afterok:1:2",
        "--time=60",
        "--mem=512M",
        "--mail-type=END,FAIL",
    ]
    assert (stored["env"], stored["args"]) == ({"SEED": "7"}, ["0.5", "in.csv"])


def test_a_job_is_changed_with_the_same_values(admin):
    job = admin.submit(SCRIPT, partition="open", hold=True)
    admin.change_job(job, dependency=[5], partition=["open", "batch"], mem=300, time_limit=30)
    [found] = admin.job(job)
    assert found.dependency.startswith("afterok:5") and found.partition == "open,batch"
    assert (found.tres_requested["mem"], found.time_limit) == (300, timedelta(minutes=30))


def test_a_date_is_the_start_of_that_day(slurm_mock, slurm):
    def asked(since):
        slurm_mock.clear_requests()
        list(slurm.history(since=since, until=date(2001, 1, 3)))
        return [request.query for request in slurm_mock.requests() if "jobs" in request.path]

    midnight = datetime(2001, 1, 2).astimezone()
    assert asked(date(2001, 1, 2)) == asked(midnight) != asked(midnight + timedelta(hours=1))


class TestRealScripts:
    @pytest.fixture
    def slurm_site(self):
        return Site.sample().run_scripts()

    def test_a_list_is_a_command_whose_words_arrive_as_they_are(self, slurm, tmp_path):
        words = ["printf", "%s|", "Ada's $5 run", "*", 7, 0.5, tmp_path]
        for index, command in enumerate([words, JobSpec.command(words)]):
            output = tmp_path / f"{index}.out"
            job = slurm.submit(command, partition="open", output=output)
            assert slurm.wait(job, timeout=30).succeeded()
            assert output.read_text() == f"Ada's $5 run|*|7|0.5|{tmp_path}|"


def test_a_spec_is_pickled_and_compared(tmp_path):
    (tmp_path / "job.sh").write_text(SCRIPT)
    starts = [
        JobSpec.script(SCRIPT),
        JobSpec.command(["a", "b"]),
        JobSpec.file(tmp_path / "job.sh"),
    ]
    specs = starts + [spec.name("fit").env("A", "1").next_component().tasks(2) for spec in starts]
    restored = pickle.loads(pickle.dumps(specs))
    assert restored == specs and len({*specs, *restored}) == len(specs)
    assert specs[0].env("A", "1") != specs[0].env("A", "2") and specs[0] != SCRIPT


def test_a_spec_that_inherits_is_compared_but_not_pickled():
    spec = JobSpec.script(SCRIPT)
    assert spec.inherit() == spec.inherit() != spec
    with pytest.raises(slurmrest.InvalidInputError, match=r"call inherit\(\) after loading"):
        pickle.dumps(spec.inherit())


def test_a_specs_repr_says_what_job_it_is_and_keeps_its_secrets():
    spec = JobSpec.command("login horse").name("fit").time_limit(60).hold().args(["horse"])
    spec = spec.env("PASSWORD", "horse").option("export", "KEY=horse").field("extra", "horse")
    assert repr(spec) == (
        "<JobSpec command --job-name=fit --time=60 --hold --export=... extra=... "
        "(arguments: 1) (variables: 1)>"
    )
    assert repr(JobSpec.script("horse").option("wrap=horse", "").inherit()) == (
        "<JobSpec script --wrap=... (inherits)>"
    )


def test_a_full_queue_is_told_from_a_refusal(admin, slurm):
    admin.change_qos("normal", max_submit_jobs_per_user=1)
    with pytest.raises(slurmrest.RejectedError) as raised:
        slurm.submit(SCRIPT, qos="normal", time_limit=5, wait_for_room=0.2)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.is_queue_full and "MaxSubmitJobsPerUser" in error.limits


def test_how_a_job_is_submitted_is_set_by_keyword_or_method(slurm):
    spec = JobSpec.script(SCRIPT).name("fit").partition("open")
    first = slurm.submit(spec, once=True)
    assert slurm.submit(spec.once()) == slurm.submit(spec, once_since=date(2020, 1, 1)) == first
    assert slurm.submit(spec, once=False) != first
    assert spec.wait_for_room(90) == spec.wait_for_room("1:30") != spec.wait_for_room("90")
