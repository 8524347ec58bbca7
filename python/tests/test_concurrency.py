import asyncio
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import slurmrest


def assert_polling_stops(mock):
    """Passes once a period of several polls goes by without a request."""
    for _ in range(20):
        mock.clear_requests()
        time.sleep(0.4)
        if not mock.requests():
            return
    pytest.fail("the job is still polled")


def test_threads_share_a_client_and_run_while_one_waits(slurm_mock, slurm):
    with ThreadPoolExecutor(8) as threads:
        waiting = threads.submit(slurm.watcher(interval=0.1).wait, 5, timeout=60)
        jobs = set(threads.map(slurm.submit, ["#!/bin/sh\ntrue"] * 20))
        assert len(jobs) == 20 and not waiting.done()
        slurm_mock.finish_job(5, 0)
        assert waiting.result().succeeded()


def test_cancelling_a_task_stops_its_call(slurm_mock):
    async def main():
        slurm = await slurm_mock.async_client("physicist")
        slurm_mock.clear_requests()
        waiting = asyncio.create_task(slurm.watcher(interval=0.1).wait(5))
        while not slurm_mock.requests():
            await asyncio.sleep(0.01)
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
        assert_polling_stops(slurm_mock)

    asyncio.run(main())


def test_a_cancelled_read_of_a_stream_loses_nothing(slurm_mock):
    async def main():
        slurm = await slurm_mock.async_client("physicist")
        events = slurm.watcher(interval=0.1).events(5)
        assert (await anext(events)).status.state == "RUNNING"
        reading = asyncio.ensure_future(anext(events))
        await asyncio.sleep(0)
        slurm_mock.finish_job(5, 0)
        time.sleep(0.5)  # noqa: ASYNC251 - the event arrives while the loop cannot take it
        reading.cancel()
        return [event.status.state async for event in events]

    assert asyncio.run(main()) == ["COMPLETED"]


def test_an_async_token_function_runs_on_the_callers_loop(slurm_mock):
    threads = []

    async def fetch():
        threads.append(threading.current_thread())
        return slurm_mock.token("chemist", 600)

    async def main():
        return await slurmrest.AsyncClient(slurm_mock.url(), token=fetch).user_name()

    assert asyncio.run(main()) == "chemist" and threads == [threading.current_thread()]


def test_a_late_question_to_a_cluster_is_cancelled(slurm_mock):
    async def main():
        was_cancelled = asyncio.Event()

        async def question(member):
            try:
                await member.client().wait(5)
            except asyncio.CancelledError:
                was_cancelled.set()

        clusters = slurmrest.AsyncClusters().with_("a", await slurm_mock.async_client("root"))
        prompt = await clusters.ask(lambda member: member.client().cluster_name())
        late = await clusters.deadline(1).ask(question)
        await asyncio.wait_for(was_cancelled.wait(), 30)
        return prompt.answers, [failure.error.kind for failure in late.failures]

    assert asyncio.run(main()) == ([("a", "alpha")], ["unavailable"])


class Portal:
    """It gives its own methods to its own client."""

    def __init__(self, mock, wrap):
        self.mock = mock
        self.slurm = slurmrest.Client(mock.url(), token=wrap(self.token), on_request=self.count)
        self.store = self.slurm.store(interval=0.1)

    def token(self):
        return self.mock.token("root", 600)

    def count(self, request):
        self.last_request = request


@pytest.mark.parametrize("wrap", [lambda method: method, slurmrest.TokenSource.custom])
def test_an_object_that_its_client_calls_is_freed(slurm_mock, wrap):
    portal = Portal(slurm_mock, wrap)
    assert portal.store.jobs() and portal.last_request.status == 200
    reference = weakref.ref(portal)
    del portal
    # A callback that is running holds it for a moment.
    while gc.collect() or any("callback" in thread.name for thread in threading.enumerate()):
        time.sleep(0.01)
    assert_polling_stops(slurm_mock)
    assert reference() is None


def test_what_a_client_has_made_keeps_its_token_function(slurm_mock):
    def client():
        return slurmrest.Client(slurm_mock.url(), token=lambda: slurm_mock.token("root", 600))

    chemist, stream = client().as_user("chemist"), client().stream_jobs()
    members = slurmrest.Clusters().with_("a", client()).ask(lambda member: member)
    gc.collect()
    assert chemist.nodes() and list(stream) and members.answers[0][1].client().nodes()


def test_closing_a_client_ends_all_that_it_has_made(slurm_mock):
    with ThreadPoolExecutor(1) as threads:
        with slurm_mock.client("root") as slurm:
            with slurm.as_user("chemist") as chemist:
                assert chemist.nodes()
            store, watcher = slurm.store(interval=0.1), slurm.watcher(interval=0.1)
            events = store.job_events()
            next(events)
            waiting = threads.submit(watcher.wait, 5)
        with pytest.raises(slurmrest.Error, match="close"):
            waiting.result()
    for call in [slurm.nodes, chemist.nodes, store.jobs, events.__next__, slurm.store]:
        with pytest.raises(slurmrest.InvalidInputError, match="has been closed"):
            call()
    slurm.close()
    assert_polling_stops(slurm_mock)


def test_async_with_stops_a_call_that_is_running(slurm_mock):
    async def main():
        async with await slurm_mock.async_client("physicist") as slurm:
            waiting = asyncio.create_task(slurm.watcher(interval=0.1).wait(5))
            await slurm.nodes()
        with pytest.raises(slurmrest.UnavailableError, match="stopped by close"):
            await waiting
        assert_polling_stops(slurm_mock)

    asyncio.run(main())


def test_ctrl_c_interrupts_a_wait(run_python):
    result = run_python("""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            slurm.wait(5)
        except KeyboardInterrupt:
            print(slurm.cluster_name())
    """)
    assert (result.stdout, result.stderr) == ("alpha\n", "")


def test_a_child_gets_new_connections_and_the_parent_keeps_its_own(run_python):
    result = run_python("""
        chemist, store = slurm.as_user("chemist"), slurm.store(interval=0.1)
        events = store.job_events()
        next(events)
        if os.fork() == 0:
            print(chemist.user_name(), len(chemist.nodes()), len(store.refresh_jobs()) > 0)
            try:
                next(events)
            except slurmrest.InvalidInputError as error:
                print("forked" in str(error))
            raise SystemExit
        print(os.wait()[1], len(slurm.nodes()), next(events).kind)
    """)
    assert result.stdout == "chemist 7 True\nTrue\n0 7 added\n", result.stderr


def test_a_child_works_whatever_other_threads_were_doing(run_python):
    result = run_python("""
        import signal, threading

        def ping():
            while slurm.ping():
                pass

        for _ in range(4):
            threading.Thread(target=ping, daemon=True).start()
        for _ in range(100):
            if os.fork() == 0:
                signal.alarm(30)
                os._exit(not slurm.nodes())
            assert os.wait()[1] == 0
    """)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "start",
    [
        "slurmrest.Client.from_env(token=busy)",
        "slurmrest.Client.from_env(on_request=busy)",
        "slurmrest.Clusters().with_('a', slurm).ask(busy)",
        "logger.addFilter(busy), logger.setLevel('DEBUG'), slurm.nodes()",
        "[running.set() or job.state for job in itertools.cycle(slurm.jobs())]",
    ],
)
def test_python_exits_cleanly_while_a_callback_is_running(run_python, start):
    result = run_python(f"""
        import itertools, logging, sys, threading, time
        logger, running = logging.getLogger("slurmrest"), threading.Event()

        def busy(*arguments):
            while True:
                running.set()
                time.sleep(0.001)

        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.modules["last"] = SlowToGo()
        threading.Thread(target=lambda: ({start}), daemon=True).start()
        running.wait()
    """)
    assert (result.returncode, result.stderr) == (0, "")


def test_python_exits_cleanly_while_calls_are_running(run_python):
    result = run_python("""
        import atexit, logging, threading, time
        logging.getLogger("slurmrest").setLevel(logging.DEBUG)
        atexit.register(lambda: print(len(slurm.nodes())))

        def ping():
            while slurm.ping():
                pass

        for _ in range(4):
            threading.Thread(target=ping, daemon=True).start()
        time.sleep(0.2)
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "7\n", "")
