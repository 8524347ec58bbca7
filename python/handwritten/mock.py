RELEASES: list[str] = _call("RELEASES")
"""The releases that `Site.start` takes, oldest first."""


class Server:
    """A mock slurmrestd on loopback. `Site.start` makes one, which serves until it is closed."""

    def client(self, user: str, /, **options: Unpack[slurmrest.client.ClientOptions]) -> slurmrest.client.Client:
        """A client that acts as `user`."""
        builder = slurmrest.client._builder(options, "mock.Server.client_builder", self, user)
        return slurmrest.client.Client._connect(builder)

    async def async_client(self, user: str, /, **options: Unpack[slurmrest.client.ClientOptions]) -> slurmrest.client.AsyncClient:
        """A client for asyncio that acts as `user`."""
        builder = slurmrest.client._builder(options, "mock.Server.client_builder", self, user)
        return await slurmrest.client.AsyncClient._connect(builder)

    def close(self) -> None:
        """Stops serving. Leaving a `with` block does so too."""
        with contextlib.suppress(AttributeError):
            del self._handle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    if not typing.TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name == "_handle":
                raise slurmrest.errors.InvalidInputError("the mock has been closed; start another")
            return object.__getattribute__(self, name)
