"""The extension module, which is built from `python/src`."""

from concurrent.futures import Future
from typing import Any, final

__version__: str

@final
class Handle:
    """A Rust value."""

@final
class Task:
    """A call that waits for the server."""

    def start(self, future: Future[Any]) -> None:
        """Runs it in the background, and completes the future with its outcome."""

    def stop(self) -> None:
        """Ends it with an error, unless it has ended."""

@final
class Reply:
    """Takes the outcome of a function that Rust asked to have called."""

    def send(self, value: object, was_raised: bool) -> None: ...

def call(name: str, /, *arguments: object) -> Any:
    """Calls a function of `generated.rs`. One that is async returns a `Task`."""

def before_fork() -> None:
    """Waits until other threads have left Rust, and keeps them out until after the fork."""

def after_fork_in_parent() -> None: ...
def after_fork_in_child() -> None: ...
def before_exit() -> None:
    """Waits until other threads have left Rust, and keeps them out for good."""
