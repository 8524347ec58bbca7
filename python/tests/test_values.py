import copy
import json
import pickle
from datetime import datetime, timedelta, timezone

import pytest

import slurmrest
from slurmrest import UNLIMITED, Job, JobState, Memory


def test_a_job_has_pythons_own_types(slurm):
    (job,) = slurm.job(5)
    assert (job.id, job.name, job.user, job.comment) == ("5", "running", "engineer", "a|b,c")
    assert job.state is JobState.RUNNING and job.state == "RUNNING" == f"{job.state}"
    assert job.time_limit == timedelta(minutes=600)
    assert job.start_time.utcoffset() == timedelta(0)
    assert job.run_time(job.start_time + timedelta(seconds=9)) == timedelta(seconds=9)
    assert job.tres_allocated["cpu"] == job.cpus == 1
    assert repr(job).startswith("Job(id='5', raw_id=5, name='running', state=JobState.RUNNING,")
    with pytest.raises(AttributeError):
        job.name = "other"


def test_no_limit_differs_from_not_set(slurm):
    partition = next(it for it in slurm.partitions() if it.name == "open")
    assert partition.max_time is UNLIMITED and partition.default_time is None


def test_memory_is_bytes(slurm):
    head = next(node for node in slurm.nodes() if node.name == "head")
    assert head.memory == Memory.from_mib(16000) == 16000 * 2**20 and head.memory.mib == 16000


def test_an_unknown_word_is_kept():
    job = Job.from_json('{"id": "7_1", "state": "HIBERNATING"}')
    assert isinstance(job.state, JobState) and job.state == "HIBERNATING"
    assert repr(pickle.loads(pickle.dumps(job.state))) == "JobState('HIBERNATING')"
    assert JobState.TIMEOUT.has_ended() and not JobState.RUNNING.has_ended()


def test_times_beyond_pythons_range_are_clamped():
    job = Job.from_json('{"submit_time": "+20000-01-01T00:00:00Z", "time_limit": 1e15}')
    assert job.submit_time.year == 9999 and job.time_limit == timedelta.max


def test_arrays_and_host_lists_expand(slurm):
    waiting = next(job for job in slurm.job(7) if job.array_tasks)
    assert list(waiting.array_tasks) == list(range(2, 10)) and waiting.ids()[0] == "7_2"
    assert list(slurmrest.Hostlist.parse("cn[08-10]")) == ["cn08", "cn09", "cn10"]
    with pytest.raises(slurmrest.InvalidInputError, match="cannot list more"):
        iter(slurmrest.ArrayTasks.parse("0-4000000000"))


@pytest.mark.slurm_releases
def test_every_result_can_be_read_pickled_and_made_a_dict(admin):
    now = datetime.now(timezone.utc)
    week_ago = now - timedelta(days=7)
    results = [
        *(admin.jobs() + admin.nodes() + admin.partitions() + admin.partition_summaries()),
        *(admin.associations() + admin.qos() + admin.accounts() + admin.users()),
        *(admin.clusters() + admin.reservations() + admin.ping() + admin.account_tree()),
        *admin.history(since=week_ago, with_steps=True),
        *admin.find_job(2),
        *admin.access().user("chemist").all_options(),
        *(admin.info(), admin.diagnostics(), admin.token_info(), admin.why(13)),
        *(admin.efficiency(14), admin.usage(week_ago, now), admin.store().nodes()),
        admin.export(),
    ]
    for result in results:
        restored = pickle.loads(pickle.dumps(result))
        assert restored == result == copy.deepcopy(result)
        assert restored.to_dict() == result.to_dict() != {}
        assert repr(result).startswith(type(result).__name__ + "(")
        json.dumps(result.to_dict(), default=_only_times)


def _only_times(value):
    assert isinstance(value, datetime | timedelta)


def test_records_differ_and_hash(slurm):
    jobs = slurm.jobs()
    assert jobs[0] != jobs[1] and jobs[0] != jobs[0].id
    assert len({*jobs, *slurm.jobs()}) == len(jobs)
