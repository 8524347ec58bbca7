"""Every class of result, in pandas and in pydantic.

The values are those that nine real releases gave, and the mock's for what was not recorded.
"""

import collections
import contextlib
import dataclasses
import io
import json
import math
import pickle
import typing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import jsonschema
import pandas
import pydantic
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from recorded import recorded_site

import slurmrest
from slurmrest import UNLIMITED, UNLIMITED_TIME, Job, JobSpec, _core
from slurmrest.mock import RELEASES, Site
from slurmrest.provision import Declaration


def _subclasses(base):
    for subclass in base.__subclasses__():
        if not subclass.__module__.endswith("_core"):
            yield subclass
        yield from _subclasses(subclass)


def _name(cls):
    return f"{cls.__module__.removeprefix('slurmrest.')}.{cls.__name__}"


RECORDS = list(_subclasses(_core.Record))
DATACLASSES = list(_subclasses(_core.Data))
# These have no attributes, or hold any JSON, and so are no rows of a table.
ROWS = [cls for cls in RECORDS if cls._fields] + DATACLASSES
ROWS.remove(slurmrest.mock.Request)


def listings(slurm):
    yield from (slurm.jobs(), slurm.nodes(), slurm.partitions(), slurm.partition_summaries())
    yield from (slurm.associations(), slurm.qos(), slurm.accounts(), slurm.users())
    yield from (slurm.clusters(), slurm.reservations(), slurm.ping(), slurm.account_tree())
    yield from (slurm.info(), slurm.diagnostics(), slurm.tracked_resources())
    yield slurm.job_records([1, 2, 3], with_steps=True)
    for call in (slurm.shares, slurm.licenses):
        with contextlib.suppress(slurmrest.UnsupportedError):
            yield call()


def other_results(mock):
    requests, now = [], datetime.now(timezone.utc)
    admin = mock.client("root", on_request=requests.append)
    key = slurmrest.AssociationKey("physics")
    admin.change_association(key, fairshare="parent", grp_tres_mins={"cpu": 10**6}, max_jobs=9)
    plan = admin.plan(Declaration().wckey("chemist", "grant").account("optics", description="lasers"))
    yield from (plan, admin.apply(plan), admin.apply(pickle.loads(pickle.dumps(plan))))
    yield from listings(admin)
    yield from (admin.export(), admin.wckeys(), admin.balances(), admin.token_info(), requests)
    yield from (admin.controller_settings(), admin.job_allocations(5), admin.efficiency(14))
    yield [(admin.why(job.id), admin.find_job(job.id)) for job in admin.jobs()]
    usage = admin.usage(now - timedelta(days=7), now)
    yield from (usage, usage.top_users("cpu"))
    yield admin.usage_by(["partition", "month"], now - timedelta(days=7), now)
    snapshot = admin.access().snapshot()
    access = snapshot.user("chemist")
    yield from (snapshot, access, access.all_options(), access.queues())
    yield from (admin.resume_nodes("cn001,nowhere"), admin.drain_nodes("cn001", "fans"))
    clusters = slurmrest.Clusters().with_("alpha", admin)
    yield clusters.ask(lambda member: member.client().job(5))
    yield clusters.ask(lambda member: member.client().job(999))
    yield from (admin.store().jobs(), next(admin.store().job_events()))
    yield next(admin.watcher().events(5))
    spec = JobSpec.command("true").env("A", "1").hold().next_component().field("extra", "a")
    yield from (spec, admin.submit_with_messages(["true"], partition="open"))
    yield from (slurmrest.SbatchOption.all(), slurmrest.Hostlist.parse("cn[1-3]"), mock.requests())
    yield slurmrest.UserIds("ada", 1000, 1000, "/home/ada")
    yield slurmrest.access.ReachedLimit.from_json(
        '{"value": 0, "limit": "MaxJobsPerUser", "set_by": {"level": "qos", "name": "debug"},'
        ' "resource": null, "is_broken_by_job_alone": true}'
    )
    yield slurmrest.ReservedCores.from_json('{"node": "cn001", "cores": "0-1"}')


def output_chunks(folder):
    with Site.sample().run_scripts().start(RELEASES[-1]) as mock:
        slurm = mock.client("physicist")
        yield from slurm.logs(slurm.submit(["true"], hold=True))
        yield from slurm.logs(slurm.submit(["printf", r"one\377"], chdir=folder), follow=True)


def collect(value, found):
    """Files a value and all that it holds under their classes."""
    if isinstance(value, _core.Record):
        found[type(value)].append(value)
        value = [getattr(value, name) for name in value._fields]
    elif isinstance(value, _core.Data):
        found[type(value)].append(value)
        value = vars(value)
    elif isinstance(value, slurmrest.Error):
        value = value.slurm_errors
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            collect(item, found)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    found = collections.defaultdict(list)
    with Site.sample().conf("Licenses=matlab:4").start(RELEASES[-1]) as mock:
        collect(list(other_results(mock)), found)
        token = mock.token("physicist", 3600)
    collect(list(output_chunks(tmp_path_factory.mktemp("logs"))), found)
    for release in RELEASES:
        with recorded_site(release) as url, slurmrest.Client(url, token=token) as slurm:
            collect(list(listings(slurm)), found)
    stored = (Path(__file__).parent / "stored/0.2.0.jsonl").read_text().splitlines()
    collect([pickle.loads(json.loads(line)["pickle"].encode("latin-1")) for line in stored], found)
    return found


def column_types(value, path, types):
    if isinstance(value, dict):
        for key, item in value.items():
            column_types(item, f"{path}.{key}", types)
    elif isinstance(value, list):
        for item in value:
            column_types(item, f"{path}[]", types)
    if value is not None:
        types[path].add(float if type(value) is int else type(value))
    return types


@pytest.mark.parametrize("cls", ROWS, ids=_name)
def test_each_column_has_one_type(results, cls):
    assert results[cls], "add a call that gives this class to `other_results`"
    # A generic class makes a table for each type that it may hold.
    tables = collections.defaultdict(list)
    for result in results[cls]:
        tables[type(getattr(result, "value", None))].append(result.to_dict())
    for rows in tables.values():
        types = column_types(rows, "", collections.defaultdict(set))
        assert {path: kinds for path, kinds in types.items() if len(kinds) > 1} == {}
        assert set().union(*types.values()) <= {bool, float, str, bytes, datetime, timedelta, list, dict}
        # A single row has columns in which everything is empty.
        for table in map(pandas.DataFrame, [rows, rows[:1], rows[-1:]]):
            restored = pandas.read_parquet(io.BytesIO(table.to_parquet()))
            assert restored.shape == table.shape and restored.isna().equals(table.isna())
        for table in [pandas.json_normalize(rows)]:
            table.to_parquet()
            for column in table:
                if not types[f"[].{column}"] & {list, dict}:
                    table.sort_values(column)
    if issubclass(cls, _core.Row):
        assert [dict(result) for result in results[cls]] == rows


def test_unlimited_sorts_last_and_differs_from_unknown(slurm):
    table = pandas.DataFrame(slurm.partitions()).sort_values("max_time")
    table = pandas.read_parquet(io.BytesIO(table.to_parquet())).set_index("name")
    assert table.index[0] == "debug" and table.max_time.iloc[-1] == UNLIMITED_TIME
    assert "open" in table.index[table.max_time >= timedelta(days=365)]
    assert table.max_nodes["open"] == math.inf and pandas.isna(table.default_time["open"])


def test_what_is_no_number_gets_a_column_of_its_own():
    shares = [slurmrest.Share.from_json(f'{{"shares": {n}}}') for n in ["4", '"parent"', "null"]]
    cells = [(share["shares"], share["shares_is_parent"]) for share in shares]
    assert cells == [(4, False), (None, True), (None, False)]
    texts = [f'{{"grp_tres_mins": {limits}}}' for limits in ["{}", "null"]]
    rows = [slurmrest.QosLimits.from_json(text).to_dict() for text in texts]
    assert [row["grp_tres_mins_is_known"] for row in rows] == [True, False]


def test_a_tables_unlimited_can_be_given_back(admin):
    admin.change_qos("debug", max_jobs_per_user=math.inf, max_wall=UNLIMITED_TIME, grp_jobs=3.0)
    limits = next(qos.limits for qos in admin.qos() if qos.name == "debug")
    assert (limits.max_jobs_per_user, limits.max_wall, limits.grp_jobs) == (UNLIMITED, UNLIMITED, 3)


def test_one_row_is_not_taken_for_a_list_of_its_keys(slurm):
    node = next(node for node in slurm.nodes() if "open" in node.partitions)
    assert slurmrest.PartitionSummary.of("open", node).nodes.total == 1


def closed(schema):
    """The same schema, but for which a key that it does not name is an error."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    is_struct = schema.get("type") == "object" and "properties" in schema
    more = {"additionalProperties": False} if is_struct else {}
    return {key: closed(item) for key, item in schema.items()} | more


def assert_fits(data, schema):
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.Draft202012Validator(closed(schema)).validate(data)


@pytest.mark.parametrize("cls", RECORDS, ids=_name)
def test_a_record_is_its_serde_form_to_pydantic(results, cls):
    assert results[cls], "add a call that gives this class to `other_results`"
    records, adapter = list(dict.fromkeys(results[cls])), pydantic.TypeAdapter(list[cls])
    text = adapter.dump_json(records, warnings="error")
    assert json.loads(text) == [json.loads(record.to_json()) for record in records]
    assert_fits(json.loads(text), adapter.json_schema(mode="serialization"))
    assert adapter.validate_json(text) == records
    with pytest.raises(pydantic.ValidationError):
        adapter.validate_python([object()])


@pytest.mark.parametrize("cls", DATACLASSES, ids=_name)
def test_a_dataclass_is_its_fields_to_pydantic(results, cls):
    assert results[cls], "add a call that gives this class to `other_results`"
    held = {"Bound": int | timedelta, "Outcomes": str, "Answers": list[Job]}
    is_generic = issubclass(cls, typing.Generic)
    adapter = pydantic.TypeAdapter(list[cls[held.get(cls.__name__, Job)] if is_generic else cls])
    text = adapter.dump_json(results[cls], warnings="error")
    assert list(json.loads(text)[0]) == [field.name for field in dataclasses.fields(cls)]
    assert_fits(json.loads(text), adapter.json_schema(mode="serialization"))
    assert json.loads(adapter.dump_json(adapter.validate_json(text))) == json.loads(text)


def test_results_and_their_values_fit_in_a_users_model(slurm):
    class Page(pydantic.BaseModel):
        subject: slurmrest.Node | Job | None
        state: slurmrest.JobState
        memory: slurmrest.Memory
        limit: int | slurmrest.Unlimited

    [job] = slurm.job(5)
    page = Page(subject=job, state="HIBERNATING", memory=2**20, limit="UNLIMITED")
    assert page.subject is job and page.memory.mib == 1 and page.limit is UNLIMITED
    data = json.loads(page.model_dump_json(warnings="error"))
    assert data["subject"] == json.loads(job.to_json())
    assert_fits(data, Page.model_json_schema(mode="serialization"))
    with pytest.raises(pydantic.ValidationError):
        Page(subject=None, state="RUNNING", memory=1, limit="many")


def test_fastapi_serves_results_as_its_schema_says(slurm):
    app = FastAPI()

    @app.get("/jobs")
    def jobs(state: slurmrest.JobState) -> list[Job]:
        return slurm.jobs(state=state)

    @app.get("/public", response_model_exclude={"command"}, response_model_exclude_none=True)
    def public() -> Job:
        return slurm.job(5)[0]

    for cls in RECORDS:
        app.get(f"/{_name(cls)}", response_model=cls)(lambda: None)

    web = TestClient(app)
    served, spec = web.get("/jobs?state=PENDING").json(), web.get("/openapi.json").json()
    assert served == [json.loads(job.to_json()) for job in slurm.jobs(state="PENDING")] != []
    reply = spec["paths"]["/jobs"]["get"]["responses"]["200"]["content"]["application/json"]
    assert reply["schema"]["items"] == {"$ref": "#/components/schemas/Job"}
    assert_fits(served, reply["schema"] | {"components": spec["components"]})
    shown = web.get("/public").json()
    assert shown["id"] == "5" and "command" not in shown and None not in shown.values()


def test_pydantic_and_pandas_are_not_imported(run_python):
    result = run_python("""
        import sys
        [job.to_dict() for job in slurm.jobs()]
        print([name for name in sys.modules if name.startswith(("pydantic", "pandas"))])
    """)
    assert result.stdout == "[]\n", result.stderr
