"""Waiting for the calls that Rust runs in the background."""

from __future__ import annotations

import atexit
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar, cast

from slurmrest._native import Handle, Task, call, close

_T = TypeVar("_T")

logger = logging.getLogger("slurmrest")
logger.addHandler(logging.NullHandler())

atexit.register(close)


def wait(task: Task) -> Any:
    """Blocks without the GIL. An exception from a signal, such as Ctrl-C's, cancels the call."""
    future: Future[Any] = Future()
    try:
        task.start(future)
        return future.result()
    finally:
        task.cancel()
        # The future holds the exception, whose traceback holds this frame.
        del future


async def wait_async(task: Task) -> Any:
    """Cancelling the asyncio task cancels the call."""
    # It is slow to import, and only needed by those who have already done so.
    import asyncio

    future: Future[Any] = Future()
    try:
        task.start(future)
        return await asyncio.wrap_future(future)
    finally:
        task.cancel()
        del future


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


class Stream(Iterator[_T], Generic[_T]):
    """Items as they arrive. Dropping it stops its requests."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def __next__(self) -> _T:
        while (item := call("Items.pop", self)) is None:
            if not wait(call("Items.fill", self)):
                raise StopIteration
        return cast("_T", item)


class AsyncStream(AsyncIterator[_T], Generic[_T]):
    """Items as they arrive. Dropping it stops its requests, and a cancelled wait loses no item."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    async def __anext__(self) -> _T:
        while (item := call("Items.pop", self)) is None:
            if not await wait_async(call("Items.fill", self)):
                raise StopAsyncIteration
        return cast("_T", item)
