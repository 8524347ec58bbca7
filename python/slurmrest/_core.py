"""What the generated classes inherit."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import reprlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from slurmrest._native import Handle, call

if TYPE_CHECKING:
    from typing_extensions import Self

_FIELDS_IN_REPR = 8
# People pass passwords to their jobs in these.
_NOT_IN_REPR = ("command", "submit_line")


class _ShortRepr(reprlib.Repr):
    def repr_str(self, text: str, level: int) -> str:
        return super().repr_str(call("redact", text), level)


_short = _ShortRepr()
_short.maxstring = _short.maxother = 80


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

    __slots__ = ("_handle", "_kept")
    _handle: Handle
    _kept: object
    """The user's function, if Rust refers to one. Rust does so only weakly."""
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
        names = (field.name for field in dataclasses.fields(self))
        return {name: _plain(getattr(self, name)) for name in names}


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
