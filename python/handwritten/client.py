# Pickles of 0.2.0 look for these here.
ErrorKind = slurmrest.errors.ErrorKind
SlurmError = slurmrest.errors.SlurmError


class CreateAccountSettings(slurmrest.model.AccountSettings, slurmrest.model.AssociationSettings):
    """The keyword arguments of `create_account`."""


class Client:
    """A connection to one slurmrestd, of any release.

        slurm = slurmrest.Client.from_env()
        job = slurm.submit("#!/bin/sh\\nhostname", partition="debug", time="10:00")
        print(slurm.wait(job).state)

    Make one with `from_env` or `connect`, and share it among threads. Every call has a deadline,
    can be interrupted with Ctrl-C, and raises a subclass of `slurmrest.Error` if it fails.
    `close()`, or the end of a `with` block, stops its requests. For asyncio, use `AsyncClient`.

    To look up a job, `job` asks the controller, `job_records` asks accounting, and `find_job` both.

    Identical reads at the same time share one request. To be sure of seeing what another program
    has just written, use `uncached`.
    """

    def __init__(self, url: str, /, **options: Unpack[ClientOptions]) -> None:
        """Makes a client without asking the server anything, so the cluster may be down."""
        self._start(_builder(options, "Client.builder", url).build)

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
        return cls._made_by(builder.build, handle=_tasks.wait(_call("ClientBuilder.connect", builder)))


class AsyncClient:
    def __init__(self, url: str, /, **options: Unpack[ClientOptions]) -> None:
        """Makes a client without asking the server anything, so the cluster may be down."""
        self._start(_builder(options, "Client.builder", url).build)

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
        handle = await _tasks.wait_async(_call("ClientBuilder.connect", builder))
        return cls._made_by(builder.build, handle=handle)


@dataclasses.dataclass(repr=False)
class _Builder:
    """A `ClientBuilder`, with the owners of its functions.

    The garbage collector cannot see into Rust. So Rust gets only weak references to functions, or
    an object that gave its own method to its own client would never be freed.
    """

    _handle: _native.Handle
    kept: list[object]

    def build(self) -> _native.Handle:
        return _call("ClientBuilder.build", self)


def _builder(options: typing.Any, start: str, *arguments: object) -> _Builder:
    """The `ClientBuilder` that the function `start` returns, with these options."""
    try:
        kept: list[object] = []
        if callable(options.get("token")):
            options["token"] = slurmrest.auth.TokenSource.custom(options["token"])
        if isinstance(options.get("token"), slurmrest.auth.TokenSource):
            kept.append(options["token"])
        if callable(options.get("on_request")):
            kept.append(observe := functools.partial(options["on_request"]))
            options["on_request"] = weakref.proxy(observe)
        return _Builder(_call("ClientBuilder.configure", _call(start, *arguments), options), kept)
    finally:
        # pytest and error trackers show the variables of each frame, and these hold the token.
        options.clear()
