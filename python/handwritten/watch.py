class Watcher:
    """Waits for jobs, from `Client.watcher`. All watchers of a client and user share one poll.

    The poll runs in the background while some job is watched. Its requests do not grow with the
    number of jobs or waiters. While that user's store polls as often, the watcher reads it instead.
    """


class Watch:
    """One job's status, which is kept up to date. It comes from `Watcher.watch`."""
