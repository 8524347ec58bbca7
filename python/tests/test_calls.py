import inspect
import pickle
import signal
from datetime import datetime, timedelta, timezone

import pytest

import slurmrest
from slurmrest import UNLIMITED, AssociationKey, JobSpec
from slurmrest.provision import Declaration, Record

SCRIPT = "#!/bin/sh\ntrue"


def test_both_clients_have_the_same_calls():
    def calls(client):
        methods = inspect.getmembers(client, inspect.isroutine)
        return {
            name: list(inspect.signature(it).parameters) for name, it in methods if name[0] != "_"
        }

    assert calls(slurmrest.Client) == calls(slurmrest.AsyncClient)
    assert inspect.iscoroutinefunction(slurmrest.AsyncClient.jobs)
    assert "squeue" in slurmrest.Client.jobs.__doc__


@pytest.mark.slurm_releases
def test_submit_and_wait(slurm_mock, slurm, slurm_release):
    assert str(slurm.info().release).startswith(slurm_release)
    job = slurm.submit(SCRIPT, partition="open")
    slurm_mock.finish_job(job, 3)
    status = slurm.wait(job)
    assert (status.id, status.state, status.exit.code) == (job, "FAILED", 3)


def test_keywords_are_sbatchs_options(slurm_mock, slurm, tmp_path):
    script = tmp_path / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH --comment=kept\n")
    job = slurm.submit(
        script,
        name="fit",
        time=timedelta(minutes=90),
        mem=slurmrest.Memory.from_mib(1500),
        cpus_per_task=2,
        hold=True,
        exclusive=False,
        qos=None,
        env={"SEED": "7"},
    )
    sent = next(it.body for it in slurm_mock.requests() if it.method == "POST")
    assert "SEED=7" in sent["job"]["environment"]
    (job,) = slurm.job(job)
    assert (job.name, job.comment, job.cpus_per_task) == ("fit", "kept", 2)
    assert job.time_limit == timedelta(minutes=90) and job.is_held()
    assert (job.memory.kind, job.memory.memory.mib) == ("node", 1500)


@pytest.mark.parametrize(
    ("keywords", "field", "value"),
    [
        ({"time": "0"}, "time_limit", {"set": False, "infinite": True}),
        ({"time_limit": UNLIMITED}, "time_limit", {"set": False, "infinite": True}),
        ({"time": timedelta(milliseconds=5)}, "time_limit", {"set": True, "number": 1}),
        ({"requeue": False}, "requeue", False),
        ({"wait_all_nodes": True}, "wait_all_nodes", True),
    ],
)
def test_a_typed_value_keeps_its_meaning(slurm_mock, slurm, keywords, field, value):
    slurm.submit(SCRIPT, partition="open", **keywords)
    assert slurm_mock.requests()[-1].body["job"][field] == value


def test_a_timedelta_counts_from_now(slurm_mock, admin):
    def is_from_now(time, **length):
        return before <= time - timedelta(**length) <= datetime.now(timezone.utc)

    before = datetime.now(timezone.utc).replace(microsecond=0)
    job = admin.submit(SCRIPT, begin=timedelta(minutes=10), deadline=timedelta(days=2))
    sent = slurm_mock.requests()[-1].body["job"]
    assert is_from_now(datetime.fromtimestamp(sent["begin_time"], timezone.utc), minutes=10)
    assert is_from_now(datetime.fromtimestamp(sent["deadline"], timezone.utc), days=2)
    admin.change_job(job, begin=timedelta(hours=1))
    assert is_from_now(admin.job(job)[0].eligible_time, hours=1)
    period = {"start_time": timedelta(days=30), "end_time": timedelta(days=31)}
    admin.create_reservation("course", nodes="cn003", users="student", **period)
    course = next(found for found in admin.reservations() if found.name == "course")
    assert is_from_now(course.start_time, days=30) and is_from_now(course.end_time, days=31)


def test_changing_and_cancelling_jobs(slurm_mock, slurm):
    job = slurm.submit(JobSpec.command("true").name("sweep"))
    slurm.change_job(job, comment="note", time_limit="5")
    assert [(it.comment, it.time_limit) for it in slurm.job(job)] == [
        ("note", timedelta(minutes=5))
    ]
    slurm_mock.start_job(job)
    slurm.signal(job, signal.SIGUSR1)
    assert slurm.cancel_matching(name="sweep").into_result() == [job]
    assert slurm.job(int(job))[0].state == "CANCELLED"


@pytest.mark.parametrize(
    ("change", "minutes"),
    [("+30", 90), ("+=1:00:00", 120), ("-10", 50), ("45", 45), (45, 45), (timedelta(hours=2), 120)],
)
def test_a_length_is_set_added_to_or_subtracted_from(admin, change, minutes):
    job = admin.submit(SCRIPT, partition="open", time="60")
    admin.change_job(job, time_limit=change)
    assert admin.job(job)[0].time_limit == timedelta(minutes=minutes)

    start = timedelta(days=30)
    admin.create_reservation("talk", start_time=start, duration="60", nodes="cn003", users="root")
    admin.change_reservation("talk", duration=change)
    talk = next(found for found in admin.reservations() if found.name == "talk")
    assert talk.end_time - talk.start_time == timedelta(minutes=minutes)


def test_a_time_limit_is_lifted(admin):
    job = admin.submit(SCRIPT, partition="open", time="60")
    admin.change_job(job, time_limit=UNLIMITED)
    assert admin.job(job)[0].time_limit is UNLIMITED


@pytest.mark.parametrize("change", [None, True, False, -10, -0.5, 0, timedelta(seconds=-1)])
def test_only_text_subtracts(admin, change):
    refusal = slurmrest.InvalidInputError if type(change) in (int, timedelta) else TypeError
    with pytest.raises(refusal, match='^time_limit: .*"-10"'):
        admin.change_job(5, time_limit=change)
    with pytest.raises(refusal, match='^duration: .*"-10"'):
        admin.change_reservation("maint", duration=change)


def test_a_reservations_flag_is_spelled_as_for_scontrol(admin):
    settings = {"start_time": timedelta(days=30), "duration": "60", "nodes": "cn003"}
    admin.create_reservation("talk", users="root", flag=["purge_comp=15", "license_only"], **settings)
    talk = next(found for found in admin.reservations() if found.name == "talk")
    assert {"PURGE_COMP", "ANY_NODES"} <= set(talk.flags)
    with pytest.raises(slurmrest.InvalidInputError, match="(?i)sometimes"):
        admin.change_reservation("talk", flag="sometimes")


def test_filters_take_one_value_or_several(slurm):
    assert {job.user for job in slurm.jobs(user="chemist")} == {"chemist"}
    states = {job.state for job in slurm.jobs(state=[slurmrest.JobState.RUNNING, "failed"])}
    assert states == {"RUNNING", "FAILED"}
    assert {it.account for it in slurm.associations(user="physicist", only_defaults=True)} == {
        "physics"
    }


def test_events_and_waiting_for_several(slurm_mock, slurm):
    watcher = slurm.watcher(interval=0.1)
    events = watcher.events(5)
    assert next(events).status.state == "RUNNING"
    with pytest.raises(TimeoutError, match="job 5 has not ended"):
        watcher.wait(5, timeout=0.05)
    ended, late = watcher.wait_all([1, 5], timeout=1)
    assert ended.succeeded() and isinstance(late, slurmrest.TimedOutError)
    slurm_mock.end_job(5, "TIMEOUT")
    assert [(it.kind, it.status.state) for it in events] == [("changed", "TIMEOUT")]
    assert [it.succeeded() for it in watcher.wait_all([1, "5"])] == [True, False]
    assert watcher.watch(2).finished().exit.code == 3


def test_the_store(slurm_mock, slurm):
    store = slurm.store(interval=0.1)
    assert [job.id for job in store.jobs()] == [job.id for job in slurm.jobs()]
    events = store.job_events()
    assert {it.kind for it in iter(lambda: next(events), slurmrest.store.Event("synced"))} == {
        "added"
    }
    slurm_mock.finish_job(5, 0)
    change = next(it for it in events if it.kind == "changed" and it.after.id == "5")
    assert (change.before.state, change.after.state) == ("RUNNING", "COMPLETED")
    assert store.job(5).items == [change.after] and store.jobs().error is None


def test_a_store_follows_a_filter(slurm):
    store = slurm.store(interval=0.1).following(name="mine")
    assert store.jobs().items == []
    job = slurm.submit(SCRIPT, partition="open", name="mine", hold=True)
    slurm.change_job(job, mem="2G")
    [followed] = store.refresh_jobs()
    assert (followed.id, followed.tres_requested["mem"]) == (job, 2048)
    assert [found.id for found in slurm.jobs(id=[job, 99999])] == [job]


def test_jobs_as_a_stream(slurm):
    assert {job.raw_id for job in slurm.stream_jobs()} == {job.raw_id for job in slurm.jobs()}


def test_wckeys_and_the_route_cache(slurm_mock, tmp_path):
    admin = slurm_mock.client("root", cache_dir=tmp_path)
    plan = admin.plan(Declaration().wckey("chemist", "grant"))
    assert [step.record for step in plan.steps] == [Record("wckey", user="chemist", name="grant")]
    assert any(tmp_path.iterdir())


def test_history_and_usage(slurm):
    now, progress = datetime.now(timezone.utc), []
    since = now - timedelta(days=7)
    history = slurm.history(since=since, state="OUT_OF_MEMORY", on_progress=progress.append)
    assert [record.name for record in history] == ["docking"] and progress[-1] == 1
    assert (
        slurm.job_records(1)[0].steps is None and slurm.job_records([1], with_steps=True)[0].steps
    )
    months = slurm.usage_by_month(since, now, counting_jobs=True)
    whole = slurm.usage(since, now, counting_jobs=True)
    assert sum(month.total()["cpu"] for month in months) == whole.total()["cpu"] > 0
    grouped = slurm.usage_by(["partition", "qos"], since, now)
    ran_in = {(record.partition, record.qos) for record in slurm.history(since=since) if record.elapsed}
    assert {(row.partition, row.qos) for row in grouped.rows} == ran_in
    assert grouped.total()["cpu"] == whole.total()["cpu"]
    with pytest.raises(ValueError, match="partition"):
        slurm.usage_by("queue", since, now)


def test_an_account_keeps_exactly_its_listed_users(admin):
    plan = admin.plan(slurmrest.provision.Declaration().exact_users("teaching", ["student", "chemist"]))
    admin.apply(plan).into_result()
    users = {row.user for row in admin.associations_matching(account="teaching")}
    assert users == {None, "student", "chemist"}


def test_a_refusal_has_its_reason(slurm):
    (reason,) = slurm.access().user("chemist").check(partition="gpu").reasons
    assert reason.rule == "partition_accounts" and "chemistry" in reason.to_dict()["message"]


def test_nodes_and_reservations(admin):
    assert admin.drain_nodes(["cn001", "gpu[01-02]"], "fans").succeeded == [
        "cn001",
        "gpu01",
        "gpu02",
    ]
    outcomes = admin.resume_nodes("cn001,nowhere")
    assert [(name, type(error)) for name, error in outcomes.failed] == [
        ("nowhere", slurmrest.NotFoundError)
    ]
    with pytest.raises(slurmrest.NotFoundError) as raised:
        outcomes.into_result()
    assert raised.value.may_have_applied

    start = datetime(2099, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    admin.create_reservation(
        "course", start_time=start, duration="60", nodes="cn003", users="student"
    )
    course = next(it for it in admin.reservations() if it.name == "course")
    assert (course.start_time, course.end_time) == (start, start + timedelta(hours=1))


def test_a_setting_is_set_left_or_cleared(admin):
    def limits():
        return admin.associations(account="optics")[0].limits

    admin.create_account("optics", description="lasers", max_jobs=4, grp_tres={"cpu": 8, "mem": 64})
    assert (limits().max_jobs, limits().grp_tres) == (4, {"cpu": 8, "mem": 64})
    key = AssociationKey("optics")
    for clear in [UNLIMITED, ""]:
        admin.change_association(key, max_jobs=4, grp_tres={"mem": slurmrest.Memory.from_mib(32)})
        assert (limits().max_jobs, limits().grp_tres) == (4, {"cpu": 8, "mem": 32})
        admin.change_association(key, max_jobs=clear, grp_tres={"mem": clear})
        assert (limits().max_jobs, limits().grp_tres) == (UNLIMITED, {"cpu": 8})


def test_no_setting_takes_none(slurm_mock, admin):
    calls = {
        "AccountSettings": lambda **setting: admin.change_account("physics", **setting),
        "AssociationSettings": lambda **setting: admin.create_account("optics", **setting),
        "QosSettings": lambda **setting: admin.change_qos("normal", **setting),
        "UserSettings": lambda **setting: admin.change_user("chemist", **setting),
        "JobSettings": lambda **setting: admin.change_job(5, **setting),
        "ReservationSettings": lambda **setting: admin.change_reservation("maint", **setting),
    }
    for name, call in calls.items():
        for keyword in getattr(slurmrest.model, name).__annotations__:
            with pytest.raises(TypeError, match=f"^{keyword}: "):
                call(**{keyword: None})


def test_plan_and_apply(admin):
    key, sent = AssociationKey("ops", user="ada"), []
    declaration = Declaration().association(key, max_jobs=2)
    plan = admin.plan(declaration)
    assert Record("association", association_key=key) in [step.record for step in plan.steps]
    plan = pickle.loads(pickle.dumps(plan)).with_declaration(declaration)
    report = admin.apply(plan, progress=sent.append)
    assert report.error is None and {outcome for _, outcome in report.outcomes} == {"done"}
    assert sent[-1] == len(plan.steps)

    admin.apply(admin.plan(Declaration().absent(Record("user", name="ada")))).into_result()
    assert "ada" not in [user.name for user in admin.users()]
    assert admin.plan(str(admin.export())).is_empty()


def test_one_clusters_failure_leaves_the_others_answers(slurm):
    with slurmrest.mock.Site.sample().start("22.05") as old:
        clusters = (
            slurmrest.Clusters().with_("new", slurm).with_("old", old.client("root", retries=0))
        )
        old.stop_daemon("slurmctld")
        asked = clusters.ask(lambda member: len(member.client().nodes()))
    assert asked.answers == [("new", 7)]
    assert [(it.label, it.error.kind) for it in asked.failures] == [("old", "unavailable")]
    with pytest.raises(ZeroDivisionError):
        clusters.ask(lambda member: 1 / 0)


def test_a_raw_request(slurm_mock, admin):
    admin.raw_request("POST", "slurm/job/5", body={"comment": "by hand"})
    reply = admin.raw_request("GET", "/slurmdb/v0.0.44/jobs", query={"step": [2, 3]})
    assert [job["name"] for job in reply["jobs"]] == ["failed", "signalled"]
    assert admin.job(5)[0].comment == "by hand"
