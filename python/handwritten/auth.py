class TokenSource:
    @staticmethod
    def custom(fetch: abc.Callable[[], str | abc.Awaitable[str]]) -> TokenSource:
        """A function of your own, such as one that asks a vault. It has 20 s to answer.

        It is called on another thread. An async one runs on the event loop that is running now.
        """
        function = _tasks.blocking(fetch)
        source = TokenSource._custom(weakref.proxy(function))
        source._kept = function
        return source

    @staticmethod
    def signing_key_with_ids(
        path: str | os.PathLike[str], *, look_up: abc.Callable[[str], UserIds | str] | None = None
    ) -> TokenSource:
        """Like `signing_key`, for a site with `use_jwt_client_ids_only`, whose tokens must carry
        the user's ids. `look_up` gets the user's name, and may block.

        Without `look_up`, the ids are those that this host has for the user.
        """
        if look_up is None:
            return TokenSource._signing_key_with_ids(path)
        function = functools.partial(look_up)
        source = TokenSource._signing_key_with_ids(path, look_up=weakref.proxy(function))
        source._kept = function
        return source
