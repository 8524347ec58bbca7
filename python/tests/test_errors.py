import json
import logging
import pickle
import traceback
from datetime import timedelta

import pytest

import slurmrest
from slurmrest import AssociationKey, InvalidInputError, Memory, TokenCommand, TokenSource

SCRIPT = "#!/bin/sh\ntrue"
KEY = AssociationKey("physics")


def test_each_kind_has_an_exception():
    assert {it.kind for it in slurmrest.Error.__subclasses__()} == set(slurmrest.ErrorKind)


def test_a_panic_is_an_internal_error():
    with pytest.raises(slurmrest.InternalError, match="bug"):
        slurmrest._native.call("panic")


def test_an_error_keeps_its_details_when_pickled(slurm):
    with pytest.raises(slurmrest.RejectedError) as raised:
        slurm.submit(SCRIPT, qos="nonesuch")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), str(error)) == (slurmrest.RejectedError, str(raised.value))
    assert (
        error.slurm_number == 2066 and error.route.startswith("POST") and not error.may_have_applied
    )


def test_a_lost_reply_may_have_applied(slurm_mock, slurm):
    slurm.submit(SCRIPT)
    slurm_mock.lose_replies(1)
    with pytest.raises(slurmrest.UnavailableError) as raised:
        slurm.submit(SCRIPT, name="lost")
    assert raised.value.may_have_applied and len(slurm.jobs(name="lost")) == 1


def test_a_stream_raises_its_error(slurm_mock):
    slurm = slurm_mock.client("root", retries=0)
    slurm_mock.stop_daemon("slurmdbd")
    with pytest.raises(slurmrest.UnavailableError):
        list(slurm.history())


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (
            lambda it: it.cancel_matching(user=[], state="PENDING"),
            InvalidInputError,
            "user is empty",
        ),
        (lambda it: it.cancel_matching(user=None, state="PENDING"), TypeError, "user: "),
        (lambda it: it.jobs(users="ada"), TypeError, "'users'; the keywords are user, "),
        (lambda it: it.jobs(state="RUNING"), InvalidInputError, "RUNING"),
        (lambda it: it.cancel(True), TypeError, "int or str, not bool"),
        (lambda it: it.cancel(-1), InvalidInputError, "-1"),
        (lambda it: it.cancel(2**70), InvalidInputError, "out of range"),
        (lambda it: it.submit(SCRIPT, time_limit=0), InvalidInputError, "give UNLIMITED"),
        (lambda it: it.submit(SCRIPT, time_limit=1.5), TypeError, "time_limit: expected a"),
        (lambda it: it.submit(SCRIPT, memory=0), InvalidInputError, "memory: it must be more"),
        (lambda it: it.submit(SCRIPT, mem=Memory(2**30) * 2), InvalidInputError, "like bytes"),
        (lambda it: it.submit(SCRIPT, array=range(0)), InvalidInputError, "no task to run"),
        (lambda it: it.submit(SCRIPT, array=[1, -1]), InvalidInputError, "not the index"),
        (lambda it: it.submit(SCRIPT, array=range(10**9)), InvalidInputError, "more tasks"),
        (lambda it: it.submit(SCRIPT, dependency=[5, None]), TypeError, "dependency: expected"),
        (lambda it: it.submit(SCRIPT, dependency=[5, ""]), InvalidInputError, "dependency: "),
        (lambda it: it.submit(SCRIPT, partition=[]), InvalidInputError, "list is empty"),
        (lambda it: it.submit(SCRIPT, constraint=["a|b", "c"]), InvalidInputError, "one text"),
        (lambda it: it.submit(SCRIPT, nodes=(2, 4)), TypeError, "nodes: expected one value"),
        (lambda it: it.submit(SCRIPT, env={"A": None}), TypeError, "env: expected text"),
        (lambda it: it.submit([]), InvalidInputError, "empty list"),
        (lambda it: it.raw_request("DELETE", "slurm/jobs"), InvalidInputError, "everything"),
        (lambda it: it.submit(SCRIPT, time=0), InvalidInputError, "time: it must be more"),
        (lambda it: it.submit(SCRIPT, time=-1), InvalidInputError, "time: it must be more"),
        (lambda it: it.submit(SCRIPT, time_m=timedelta()), InvalidInputError, "must be more"),
        (lambda it: it.submit(SCRIPT, mem=Memory(0)), InvalidInputError, "mem: it must be more"),
        (lambda it: it.submit(SCRIPT, time_limit=timedelta()), InvalidInputError, "is zero"),
        (lambda it: it.submit(SCRIPT, begin=timedelta(-1)), InvalidInputError, "negative"),
        (lambda it: it.submit(SCRIPT, begin=1201), TypeError, "begin: expected a datetime"),
        (lambda it: it.submit(SCRIPT, partition=True), TypeError, "partition: expected a value"),
        (lambda it: it.history(since=timedelta(7)), TypeError, "since: expected a datetime"),
        (lambda it: it.change_association(KEY, max_jobs=False), TypeError, "not bool"),
        (lambda it: it.change_association(KEY, grp_tres={"cpu": None}), TypeError, "UNLIMITED"),
        (lambda it: it.change_association(KEY, parent=""), InvalidInputError, "is empty"),
        (lambda it: it.submit(SCRIPT, partiton="open"), InvalidInputError, "partiton"),
        (lambda it: it.watcher(interval=float("nan")), InvalidInputError, "interval: "),
        (lambda it: it.apply(it), TypeError, "Plan, not Client"),
        (pickle.dumps, TypeError, "make one in each process"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_changes(slurm_mock, slurm, call, error, text):
    with pytest.raises(error, match=text):
        call(slurm)
    assert {request.method for request in slurm_mock.requests()} <= {"GET"}


def test_every_source_of_tokens(slurm_mock, tmp_path):
    token = slurm_mock.token("chemist", 600)
    file = tmp_path / "token"
    file.write_text(token)

    async def from_vault():
        return token

    command = TokenSource.command(TokenCommand("cat", [str(file)]))
    for source in [token, lambda: token, from_vault, TokenSource.file(file), command]:
        slurm = slurmrest.Client(slurm_mock.url(), token=source)
        assert slurm.nodes() and slurm.user_name() == "chemist"


def test_a_signing_key_asks_for_the_users_ids(slurm_mock, tmp_path):
    key, asked = tmp_path / "key", []
    key.write_bytes(bytes(range(32)))

    def look_up(user):
        asked.append(user)
        return slurmrest.UserIds(user, 1000, 1000, "/home")

    source = TokenSource.signing_key_with_ids(key, look_up=look_up)
    assert slurmrest.Client(slurm_mock.url(), token=source, user="ada").token_info().user == "ada"
    assert asked == ["ada"]


def test_no_token_reaches_a_traceback_or_a_log(slurm_mock, caplog):
    caplog.set_level(logging.DEBUG, "slurmrest")
    url, secret = slurm_mock.url(), slurm_mock.token("root", 0)

    def leaky():
        raise KeyError(secret)

    shown = ""
    for options in [
        {"token": secret},
        {"token": leaky},
        {"token": secret.encode()},
        {"token": secret.encode},
        {"token": secret, "timeout": "soon"},
    ]:
        with pytest.raises((slurmrest.AuthenticationError, TypeError)) as raised:
            slurmrest.Client.connect(url, **options).jobs()
        below_the_test = raised.tb.tb_next
        report = traceback.TracebackException(
            raised.type, raised.value, below_the_test, capture_locals=True
        )
        shown += "".join(report.format())
    assert "KeyError" in shown and "cannot get a token" in caplog.text
    assert secret not in shown + caplog.text + repr(TokenSource.fixed(secret))


def test_a_token_in_the_wrong_place_is_never_shown(slurm_mock, admin, caplog):
    caplog.set_level(logging.DEBUG, "slurmrest")
    token = slurm_mock.token("root", 600)
    calls = [
        (slurmrest.model.JobFilter, admin.jobs),
        (slurmrest.model.HistoryFilter, lambda **keywords: list(admin.history(**keywords))),
        (slurmrest.model.JobSettings, lambda **keywords: admin.change_job(5, **keywords)),
        (slurmrest.model.QosSettings, lambda **keywords: admin.change_qos("normal", **keywords)),
        (slurmrest.ClientOptions, lambda **options: slurm_mock.client("root", **options).jobs()),
    ]
    shown = []
    for keywords, call in calls:
        for keyword in [*keywords.__annotations__, token]:
            try:
                shown.append(repr(call(**{keyword: token})))
            except (slurmrest.Error, TypeError) as error:
                shown.append(repr((error, vars(error))))
    shown += [repr(TokenSource.file(token)), repr(TokenCommand(token, [])), caplog.text]
    record = {"comment": token, "submit_line": "sbatch --export=PASSWORD=horse"}
    shown.append(repr(slurmrest.JobRecord.from_json(json.dumps(record))))
    for text in shown:
        assert token[-20:].lower() not in text.lower() and "horse" not in text


def test_requests_are_logged_and_observed(slurm_mock, caplog):
    records = []
    slurm = slurm_mock.client("root", on_request=records.append)
    slurm.nodes()
    assert not caplog.records
    assert records[-1].route.rstrip("/").endswith("/nodes") and records[-1].status == 200
    with caplog.at_level(logging.DEBUG, "slurmrest"):
        slurm.licenses()
    assert any("/licenses" in it.message and it.levelname == "DEBUG" for it in caplog.records)
