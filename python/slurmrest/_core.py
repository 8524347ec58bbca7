"""What the generated classes inherit."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import os
import reprlib
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from slurmrest._native import Handle, Task, call

if TYPE_CHECKING:
    from typing_extensions import Self

    from slurmrest.client import ErrorKind, SlurmError

_FIELDS_IN_REPR = 8
# People pass passwords to their jobs in these.
_NOT_IN_REPR = ("command", "submit_line")


class _ShortRepr(reprlib.Repr):
    def repr_str(self, text: str, level: int) -> str:
        return super().repr_str(call("redact", text), level)


_short = _ShortRepr()
_short.maxstring = _short.maxother = 80


class Error(Exception):
    """Why a call failed. Each `ErrorKind` has a subclass."""

    kind: ClassVar[ErrorKind]

    def __init__(
        self,
        message: str,
        *,
        may_have_applied: bool = False,
        slurm_errors: Sequence[SlurmError] = (),
        route: str | None = None,
        status: int | None = None,
        json_path: str | None = None,
        retry_after: datetime.timedelta | None = None,
    ) -> None:
        super().__init__(message)
        self.may_have_applied = may_have_applied
        """Whether a change may have taken effect all the same. Look before sending it again."""
        self.slurm_errors = list(slurm_errors)
        """Every error in Slurm's reply."""
        self.route = route
        """The method and path of the request."""
        self.status = status
        """The HTTP status. Releases disagree on it, so prefer the exception's class."""
        self.json_path = json_path
        """Where in the reply decoding stopped."""
        self.retry_after = retry_after
        """How long a proxy asked clients to stay away."""

    @property
    def slurm_number(self) -> int | None:
        """The first error number in Slurm's reply."""
        return next((error.number for error in self.slurm_errors if error.number is not None), None)


def error_of_kind(kind: ErrorKind, message: str, **details: Any) -> Error:
    """The exception for an error of the crate."""
    from slurmrest import errors

    classes: list[type[Error]] = [getattr(errors, name) for name in errors.__all__]
    return next(it for it in classes if it.kind is kind)(message, **details)


class Word(str, enum.Enum):
    """An enum whose members are equal to their words. It keeps a word that it does not know."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, str):
            return None
        member = str.__new__(cls, value)
        member._name_ = member._value_ = value
        return member

    def __str__(self) -> str:
        return str.__str__(self)

    def __repr__(self) -> str:
        if self.name in type(self).__members__:
            return f"{type(self).__name__}.{self.name}"
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce_ex__(self, protocol: object) -> tuple[type[Self], tuple[str]]:
        return type(self), (str(self),)


class Object:
    """A Rust value that never changes. A field is converted each time it is read."""

    __slots__ = ("_handle",)
    _handle: Handle
    _key: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} comes from a call or from a static method")

    @classmethod
    def _wrap(cls, handle: Handle) -> Self:
        self = object.__new__(cls)
        self._handle = handle
        return self

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        name = type(self).__name__
        has_text = type(self).__str__ is not object.__str__
        if not self._fields or isinstance(self, Text):
            return f"{name}({_short.repr(str(self))})" if has_text else f"<{name}>"
        values = ((key, getattr(self, key)) for key in self._fields if key not in _NOT_IN_REPR)
        shown = [f"{field}={_brief(value)}" for field, value in values if value not in _EMPTY]
        if len(shown) > _FIELDS_IN_REPR:
            shown[_FIELDS_IN_REPR:] = ["..."]
        return f"{name}({', '.join(shown)})"


class Record(Object):
    """A value that can be compared, pickled, and turned into a dict or JSON."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Its attributes. Nested records are dicts too, and enums are strings."""
        if not self._fields and not isinstance(self, Text):
            return dict(json.loads(self.to_json()))
        return {field: _plain(getattr(self, field)) for field in self._fields}

    def to_json(self) -> str:
        """Its JSON, as the `slurmrest` command prints it."""
        text: str = call(f"{self._key}serialize", self)
        return text

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Reads the result of `to_json`. Most records give a missing key its default."""
        record: Self = call(f"{cls._key}deserialize", text)
        return record

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        return type(self).from_json, (self.to_json(),)


class Text:
    """Marks an object that `to_dict` and `repr` show as its text."""

    __slots__ = ()


@dataclasses.dataclass(frozen=True)
class Data:
    """A small result whose fields are all converted at once."""

    def to_dict(self) -> dict[str, Any]:
        """Its attributes. Nested records are dicts too, and enums are strings."""
        return {it.name: _plain(getattr(self, it.name)) for it in dataclasses.fields(self)}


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
            from slurmrest.errors import InvalidInputError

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


_EMPTY: tuple[object, ...] = (None, "", [], {})


def _brief(value: object) -> str:
    if isinstance(value, datetime.datetime | datetime.timedelta):
        return f"<{value}>"
    return _short.repr(value)


def _plain(value: object) -> object:
    match value:
        case Word() | Text():
            return str(value)
        case Record() | Data():
            return value.to_dict()
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case _:
            return value
