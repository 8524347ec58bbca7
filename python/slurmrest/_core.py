"""What the generated classes inherit."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import math
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Final

from slurmrest._native import Handle, call

if TYPE_CHECKING:
    from typing_extensions import Self

# `timedelta.max` does not fit in a column of pandas or Parquet.
UNLIMITED_TIME: Final = datetime.timedelta(days=100_000)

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

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        reference = handler(schema)
        definition = handler.resolve_ref_schema(reference)
        if "enum" in definition:
            # Slurm may send other words.
            definition["examples"] = definition.pop("enum")
        return reference

    def _in_table(self) -> object:
        return str(self)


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


class _Columns:
    """Gives attributes the form that they have in a table, where a column has one type."""

    __slots__ = ()
    _special_columns: ClassVar[tuple[tuple[str, str], ...]] = ()
    _pair: ClassVar[tuple[str, str] | None] = None
    """The keys for a pair whose two values differ in type."""

    def _columns(self, fields: Iterable[str]) -> dict[str, Any]:
        row = {field: _cell(getattr(self, field), self._pair) for field in fields}
        for field, kind in self._special_columns:
            if kind == "time_limit" and row[field] == math.inf:
                row[field] = UNLIMITED_TIME
            elif kind == "shares":
                row[f"{field}_is_parent"] = is_parent = row[field] == "parent"
                row[field] = None if is_parent else row[field]
            elif kind == "optional_dict":
                row[f"{field}_is_known"] = getattr(self, field) is not None
        return row


class Record(Object, _Columns):
    """A value that can be compared, pickled, turned into a dict or JSON, and given to pydantic."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Its attributes as a row of a table, in which each column has one type.

        Nested records are dicts too, enums and errors are strings, and an empty dict is `None`.
        `UNLIMITED` is `math.inf`, or `UNLIMITED_TIME` among times.
        """
        if not self._fields and not isinstance(self, Text):
            return dict(json.loads(self.to_json()))
        return self._columns(self._fields)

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

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from slurmrest import _pydantic

        return _pydantic.record_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: Any) -> Any:
        from slurmrest import _pydantic

        return _pydantic.record_json_schema(cls, handler)


class Row(Record, Mapping[str, Any]):
    """A record that is also its `to_dict` as a mapping, so that pandas takes a list of them."""

    __slots__ = ()

    def __getitem__(self, key: str) -> Any:
        if key in self._fields and not any(key == field for field, _ in self._special_columns):
            return _cell(getattr(self, key), self._pair)
        return self._special_cells()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self._fields) | self._special_cells())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _special_cells(self) -> dict[str, Any]:
        return self._columns(field for field, _ in self._special_columns)


class Text:
    """Marks an object that `to_dict` and `repr` show as its text."""

    __slots__ = ()


@dataclasses.dataclass(frozen=True)
class Data(_Columns):
    """A small result whose fields are all converted at once."""

    __pydantic_config__: ClassVar[Any] = {"ser_json_timedelta": "float"}

    def to_dict(self) -> dict[str, Any]:
        """Its attributes as a row of a table, in the same form as any other result's."""
        return self._columns(field.name for field in dataclasses.fields(self))


_EMPTY: tuple[object, ...] = (None, "", [], {})
_PLAIN_TYPES = {type(None), bool, int, float, str, datetime.datetime, datetime.timedelta}


def _brief(value: object) -> str:
    if isinstance(value, datetime.datetime | datetime.timedelta):
        return f"<{value}>"
    return _short.repr(value)


def _cell(value: object, pair: tuple[str, str] | None) -> object:
    if type(value) in _PLAIN_TYPES:
        return value
    match value:
        case tuple() if pair:
            return {key: _cell(item, None) for key, item in zip(pair, value, strict=True)}
        case list() | tuple():
            return [_cell(item, pair) for item in value]
        case dict():
            # Parquet cannot hold a column in which every dict is empty.
            return {key: _cell(item, pair) for key, item in value.items()} or None
        case Word():
            return value._in_table()
        case Text() | Exception() | os.PathLike():
            return str(value)
        case Record() | Data():
            return value.to_dict()
        case int():
            return int(value)
        case _:
            return value
