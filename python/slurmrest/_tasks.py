"""Waiting for the calls that Rust runs in the background, and stopping them."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import threading
import time
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, cast

from slurmrest import _native
from slurmrest._native import Handle, Reply, Task, call
from slurmrest.errors import InvalidInputError

if TYPE_CHECKING:
    from typing_extensions import Self

_T = TypeVar("_T")

_CALLBACK_THREAD = "slurmrest callback"
_SECONDS_FOR_CALLBACKS_AT_EXIT = 1

logger = logging.getLogger("slurmrest")
logger.addHandler(logging.NullHandler())
log = logger.log

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=_native.after_fork_in_parent,
        after_in_child=_native.after_fork_in_child,
    )


@atexit.register
def _before_exit() -> None:
    _native.before_exit()
    # Python aborts if it kills a thread in the middle of printing.
    deadline = time.monotonic() + _SECONDS_FOR_CALLBACKS_AT_EXIT
    for thread in threading.enumerate():
        if thread.name == _CALLBACK_THREAD and thread.is_alive():
            thread.join(deadline - time.monotonic())


def wait(task: Task, owner: Closable | None = None) -> Any:
    """Blocks without the GIL. An exception from a signal, such as Ctrl-C's, stops the call."""
    with _started(task, owner) as future:
        try:
            return future.result()
        finally:
            # The future holds the exception, whose traceback holds this frame.
            del future


async def wait_async(task: Task, owner: Closable | None = None) -> Any:
    """Cancelling the asyncio task stops the call."""
    # It is slow to import, and only needed by those who have already done so.
    import asyncio

    with _started(task, owner) as future:
        try:
            return await asyncio.wrap_future(future)
        finally:
            del future


@contextlib.contextmanager
def _started(task: Task, owner: Closable | None) -> Iterator[Future[Any]]:
    """Runs the task until the block ends, or its owner is closed."""
    future: Future[Any] = Future()
    running = set() if owner is None else owner._running
    try:
        running.add(task)
        if owner is not None and owner._made is None:
            task.stop()
        task.start(future)
        yield future
    finally:
        future.cancel()
        task.stop()
        running.discard(task)
        del future


def call_in_thread(
    function: Callable[..., object], arguments: Sequence[object], reply: Reply
) -> None:
    """Calls a function for Rust, on a thread that Python can kill when it exits."""

    def run() -> None:
        try:
            value = function(*arguments)
        except BaseException as error:  # noqa: BLE001 - Rust raises or reports it
            reply.send(error, was_raised=True)
        else:
            reply.send(value, was_raised=False)

    try:
        threading.Thread(target=run, name=_CALLBACK_THREAD, daemon=True).start()
    except RuntimeError:
        # Python 3.12 starts no thread for an atexit handler.
        with contextlib.suppress(SystemExit):
            run()


def blocking(function: Callable[..., object]) -> Callable[..., object]:
    """Lets one of Rust's threads call a function that may be async.

    An async function runs on the event loop that is running now, or else on a loop of its own.
    """
    import asyncio

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        loop = None
    process = os.getpid()

    async def resolve(answer: Awaitable[_T]) -> _T:
        return await answer

    def run(*arguments: object) -> object:
        answer = function(*arguments)
        if not isinstance(answer, Awaitable):
            return answer
        if loop and loop.is_running() and process == os.getpid():
            return asyncio.run_coroutine_threadsafe(resolve(answer), loop).result()
        return asyncio.run(resolve(answer))

    return run


class Closable:
    """A Rust value that may be making requests, until it is closed or dropped."""

    _made: Handle | None

    def _open(self, handle: Handle, parent: Closable | None) -> None:
        self._made = handle
        # It holds the user's functions, which Rust refers to only weakly.
        self._parent = parent
        self._children = weakref.WeakValueDictionary[int, Closable]()
        self._running: set[Task] = set()
        if parent is not None:
            parent._children[id(self)] = self
            if parent._made is None:
                self.close()

    @property
    def _handle(self) -> Handle:
        if (handle := self._made) is None:
            raise InvalidInputError(f"this {type(self).__name__} has been closed; make another")
        return handle

    def close(self) -> None:
        """Stops its calls and its polling, and closes all that was made from it.

        Leaving a `with` or `async with` block does so too. It does not wait for anything.
        """
        self._made = None
        for task in self._running.copy():
            task.stop()
        for reference in self._children.valuerefs():
            if (child := reference()) is not None:
                child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


class Connected(Closable):
    """A client, or something that uses one.

    It keeps the function that made its Rust value, and calls that again in a forked process,
    which must not use its parent's connections.
    """

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} comes from a method of the client")

    @classmethod
    def _made_by(
        cls,
        make: Callable[[], Handle],
        parent: Closable | None = None,
        handle: Handle | None = None,
    ) -> Self:
        self = object.__new__(cls)
        self._start(make, parent, handle)
        return self

    def _start(
        self,
        make: Callable[[], Handle],
        parent: Closable | None = None,
        handle: Handle | None = None,
    ) -> None:
        self._make, self._process = make, os.getpid()
        self._open(handle or make(), parent)

    @property
    def _handle(self) -> Handle:
        if self._process != os.getpid() and self._made is not None:
            self._made, self._process = self._make(), os.getpid()
        return super()._handle

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle a {type(self).__name__}; make one in each process")


class Stream(Closable, Iterator[_T], Generic[_T]):
    """Items as they arrive. Closing or dropping it stops its requests."""

    def __init__(self, handle: Handle, parent: Closable) -> None:
        self._open(handle, parent)

    def __next__(self) -> _T:
        while (item := call("Items.pop", self)) is None:
            if not wait(call("Items.fill", self), self):
                raise StopIteration
        return cast("_T", item)


class AsyncStream(Closable, AsyncIterator[_T], Generic[_T]):
    """`Stream` for asyncio. A cancelled wait loses no item."""

    def __init__(self, handle: Handle, parent: Closable) -> None:
        self._open(handle, parent)

    async def __anext__(self) -> _T:
        while (item := call("Items.pop", self)) is None:
            if not await wait_async(call("Items.fill", self), self):
                raise StopAsyncIteration
        return cast("_T", item)
