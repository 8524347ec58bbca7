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

    def cancel(self) -> None:
        """Stops it, unless it has ended."""

def call(name: str, /, *arguments: object) -> Any:
    """Calls a function of `generated.rs`. One that is async returns a `Task`."""

def close() -> None:
    """Stops calling Python from other threads, before the interpreter ends."""
