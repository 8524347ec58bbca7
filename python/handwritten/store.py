class Store:
    """A user's jobs and nodes in memory, from `Client.store`. Reading them is cheap.

    Each is polled in the background from the first time it is asked for, until every store of this
    client, and every stream from one, is closed or freed. They all share one poll.
    """


class Snapshot:
    def __iter__(self) -> abc.Iterator[_T]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)
