"""The methods of generated classes that have to be written in Python."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import os
import weakref
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import slurmrest
from slurmrest._core import Connected, Data, Error, Object
from slurmrest._native import Handle, call
from slurmrest._tasks import blocking, wait, wait_async

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from slurmrest.auth import TokenSource, UserIds
    from slurmrest.client import AsyncClient, Client, ClientOptions
    from slurmrest.clusters import Answers, AsyncMember, Member

_T = TypeVar("_T")


class _AnyClient(Connected):
    def __init__(self, url: str, /, **options: Unpack[ClientOptions]) -> None:
        """Makes a client without asking the server anything, so the cluster may be down."""
        builder = _builder(options, "Client.builder", url)
        self._start(lambda: call("ClientBuilder.build", builder))

    @classmethod
    def _connected(cls, builder: _Builder, handle: Handle) -> Self:
        return cls._made_by(lambda: call("ClientBuilder.build", builder), handle=handle)


class ClientBase(_AnyClient):
    @classmethod
    def connect(cls, url: str, /, **options: Unpack[ClientOptions]) -> Self:
        """Makes a client, and finds out what the server speaks."""
        return cls._connect(_builder(options, "Client.builder", url))

    @classmethod
    def from_env(cls, **options: Unpack[ClientOptions]) -> Self:
        """Connects as `SLURMRESTD_URL`, `SLURM_JWT` and the like say. Options override them."""
        return cls._connect(_builder(options, "ClientBuilder.from_env"))

    @classmethod
    def _connect(cls, builder: _Builder) -> Self:
        return cls._connected(builder, wait(call("ClientBuilder.connect", builder)))


class AsyncClientBase(_AnyClient):
    @classmethod
    async def connect(cls, url: str, /, **options: Unpack[ClientOptions]) -> Self:
        """Makes a client, and finds out what the server speaks."""
        return await cls._connect(_builder(options, "Client.builder", url))

    @classmethod
    async def from_env(cls, **options: Unpack[ClientOptions]) -> Self:
        """Connects as `SLURMRESTD_URL`, `SLURM_JWT` and the like say. Options override them."""
        return await cls._connect(_builder(options, "ClientBuilder.from_env"))

    @classmethod
    async def _connect(cls, builder: _Builder) -> Self:
        return cls._connected(builder, await wait_async(call("ClientBuilder.connect", builder)))


@dataclasses.dataclass(repr=False)
class _Builder:
    """A `ClientBuilder`, with the owners of its functions.

    The garbage collector cannot see into Rust. So Rust gets only weak references to functions, or
    an object that gave its own method to its own client would never be freed.
    """

    _handle: Handle
    kept: list[object]


def _builder(options: Any, start: str, *arguments: object) -> _Builder:
    """The `ClientBuilder` that the function `start` returns, with these options."""
    try:
        kept: list[object] = []
        if callable(options.get("token")):
            options["token"] = TokenSourceBase.custom(options["token"])
        if isinstance(options.get("token"), TokenSourceBase):
            kept.append(options["token"])
        if callable(options.get("on_request")):
            kept.append(observe := functools.partial(options["on_request"]))
            options["on_request"] = weakref.proxy(observe)
        return _Builder(call("ClientBuilder.configure", call(start, *arguments), options), kept)
    finally:
        # pytest and error trackers show the variables of each frame, and these hold the token.
        options.clear()


class TokenSourceBase(Object):
    __slots__ = ("_function",)
    _function: object

    @staticmethod
    def custom(fetch: Callable[[], str | Awaitable[str]]) -> TokenSource:
        """A function of your own, such as one that asks a vault. It has 20 s to answer.

        It is called on another thread. An async one runs on the event loop that is running now.
        """
        function = blocking(fetch)
        source = slurmrest.TokenSource._custom(weakref.proxy(function))
        source._function = function
        return source

    @staticmethod
    def signing_key_with_ids(
        path: str | os.PathLike[str], *, look_up: Callable[[str], UserIds | str] | None = None
    ) -> TokenSource:
        """Like `signing_key`, for a site with `use_jwt_client_ids_only`, whose tokens must carry
        the user's ids. `look_up` gets the user's name, and may block.

        Without `look_up`, the ids are those that this host has for the user.
        """
        if look_up is None:
            return slurmrest.TokenSource._signing_key_with_ids(path)
        function = functools.partial(look_up)
        source = slurmrest.TokenSource._signing_key_with_ids(path, look_up=weakref.proxy(function))
        source._function = function
        return source


class ClustersBase(Connected):
    def ask(self, question: Callable[[Member], _T]) -> Answers[_T]:
        """Asks every cluster the same question at once, each on a thread.

        A `slurmrest.Error` or a missed deadline is that cluster's failure. A late question is no
        longer waited for, so use this to read, not to write.
        """

        def ask_one(member: Handle) -> _T | Error:
            try:
                return question(slurmrest.clusters.Member._made_by(lambda: member, self))
            except Error as error:
                return error

        return _separate_failures(wait(call("clusters.Clusters._ask", self, ask_one), self))


class AsyncClustersBase(Connected):
    async def ask(self, question: Callable[[AsyncMember], Awaitable[_T]]) -> Answers[_T]:
        """Asks every cluster the same question at once, each in a task.

        A `slurmrest.Error` or a missed deadline is that cluster's failure. A late question is
        cancelled, so use this to read, not to write.
        """
        import asyncio

        is_over = asyncio.Event()

        async def ask_one(member: Handle) -> _T | Error:
            answer = question(slurmrest.clusters.AsyncMember._made_by(lambda: member, self))
            asking, ending = asyncio.ensure_future(answer), asyncio.create_task(is_over.wait())
            ending.add_done_callback(lambda _: asking.cancel())
            try:
                return await asking
            except Error as error:
                return error
            finally:
                ending.cancel()

        try:
            task = call("clusters.Clusters._ask", self, blocking(ask_one))
            answers = await wait_async(task, self)
        finally:
            is_over.set()
        return _separate_failures(answers)


def _separate_failures(mixed: Answers[Any]) -> Answers[Any]:
    clusters = slurmrest.clusters
    answers = [pair for pair in mixed.answers if not isinstance(pair[1], Error)]
    raised = [clusters.Failure(*pair) for pair in mixed.answers if isinstance(pair[1], Error)]
    return clusters.Answers(answers, sorted(mixed.failures + raised, key=lambda it: it.label))


class ServerBase(Object):
    __slots__ = ()

    def client(self, user: str, /, **options: Unpack[ClientOptions]) -> Client:
        """A client that acts as `user`."""
        builder = _builder(options, "mock.Server.client_builder", self, user)
        return slurmrest.Client._connect(builder)

    async def async_client(self, user: str, /, **options: Unpack[ClientOptions]) -> AsyncClient:
        """A client for asyncio that acts as `user`."""
        builder = _builder(options, "mock.Server.client_builder", self, user)
        return await slurmrest.AsyncClient._connect(builder)

    def close(self) -> None:
        """Stops serving. Leaving a `with` block does so too."""
        with contextlib.suppress(AttributeError):
            del self._handle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name == "_handle":
                raise slurmrest.InvalidInputError("the mock has been closed; start another")
            return object.__getattribute__(self, name)


class OutcomesBase(Data, Generic[_T]):
    succeeded: list[_T]
    failed: list[tuple[_T, Error]]

    def into_result(self) -> list[_T]:
        """Returns `succeeded`, or raises the first error if anything failed."""
        if self.failed:
            error = copy.copy(self.failed[0][1])
            error.may_have_applied = bool(self.succeeded) or any(
                failure.may_have_applied for _, failure in self.failed
            )
            raise error
        return self.succeeded


class SnapshotBase(Data, Generic[_T]):
    items: list[_T]

    def __iter__(self) -> Iterator[_T]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)
