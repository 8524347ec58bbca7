"""Makes results types of pydantic. Only pydantic's own hooks import this."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import PydanticSerializationUnexpectedValue, core_schema, from_json

if TYPE_CHECKING:
    from pydantic import GetJsonSchemaHandler

_DEFINITIONS = json.loads(Path(__file__).with_name("_schemas.json").read_bytes())["$defs"]
_PREFIX = "#/$defs/"


def record_schema(cls: Any) -> core_schema.CoreSchema:
    """Takes an instance or its parsed JSON, and writes what `to_json` does."""

    def validate(value: object) -> object:
        if isinstance(value, cls):
            return value
        try:
            return cls.from_json(json.dumps(value))
        except TypeError:
            raise ValueError(f"expected a {cls.__name__}, or its JSON") from None

    return core_schema.no_info_plain_validator_function(
        validate,
        ref=f"{cls.__module__}.{cls.__qualname__}",
        serialization=core_schema.wrap_serializer_function_ser_schema(
            functools.partial(_serialize, cls), schema=core_schema.any_schema(), info_arg=True
        ),
    )


def _serialize(
    cls: Any,
    record: Any,
    apply_filters: core_schema.SerializerFunctionWrapHandler,
    info: core_schema.SerializationInfo[Any],
) -> object:
    # In a union, pydantic offers every value to every member.
    if not isinstance(record, cls):
        raise PydanticSerializationUnexpectedValue(f"expected a {cls.__name__}")
    data = from_json(record.to_json())
    if info.exclude_none:
        data = _without_none(data)
    return data if info.include is None and info.exclude is None else apply_filters(data)


def _without_none(data: object) -> object:
    if isinstance(data, dict):
        return {key: _without_none(value) for key, value in data.items() if value is not None}
    return [_without_none(item) for item in data] if isinstance(data, list) else data


def record_json_schema(cls: type, handler: GetJsonSchemaHandler) -> dict[str, Any]:
    """A reference to its definition, which pydantic gets together with those that it refers to."""
    # A user's subclass has the JSON of ours.
    names = (f"{base.__module__}.{base.__name__}".removeprefix("slurmrest.") for base in cls.mro())
    root = next(name for name in names if name in _DEFINITIONS)
    needed = [root]
    for name in needed:
        needed += sorted(set(_references(_DEFINITIONS[name])).difference(needed))
    definitions: list[core_schema.CoreSchema] = [
        core_schema.any_schema(
            ref=f"slurmrest.{name}",
            metadata={"pydantic_js_functions": [functools.partial(_linked, _DEFINITIONS[name])]},
        )
        for name in needed
    ]
    return handler(core_schema.definitions_schema(_reference(root), definitions))


def _reference(name: str) -> core_schema.CoreSchema:
    return core_schema.definition_reference_schema(f"slurmrest.{name}")


def _references(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].removeprefix(_PREFIX)
        yield from _references(list(schema.values()))
    elif isinstance(schema, list):
        for item in schema:
            yield from _references(item)


def _linked(schema: Any, owner: object, handler: GetJsonSchemaHandler) -> Any:
    """A copy whose references are pydantic's, since it chooses where definitions go."""
    if isinstance(schema, list):
        return [_linked(item, owner, handler) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _linked(value, owner, handler) for key, value in schema.items()}
    if "$ref" in schema:
        copy |= handler(_reference(schema["$ref"].removeprefix(_PREFIX)))
    return copy


def error_schema(cls: Any, make: Any, kinds: Iterable[str]) -> core_schema.CoreSchema:
    """Takes an exception, or the keys that it is written with."""
    keys = core_schema.typed_dict_schema(
        {
            "kind": core_schema.typed_dict_field(core_schema.literal_schema([*map(str, kinds)])),
            "message": core_schema.typed_dict_field(core_schema.str_schema()),
            "may_have_applied": core_schema.typed_dict_field(core_schema.bool_schema()),
            "is_queue_full": core_schema.typed_dict_field(core_schema.bool_schema()),
            "limits": core_schema.typed_dict_field(core_schema.list_schema(core_schema.str_schema())),
        }
    )

    def validate(value: object, read: core_schema.ValidatorFunctionWrapHandler) -> object:
        return value if isinstance(value, cls) else make(**read(value))

    def serialize(error: Any) -> dict[str, object]:
        if not isinstance(error, cls):
            raise PydanticSerializationUnexpectedValue(f"expected a {cls.__name__}")
        details = {key: getattr(error, key) for key in ("may_have_applied", "is_queue_full", "limits")}
        return {"kind": str(error.kind), "message": str(error), **details}

    return core_schema.no_info_wrap_validator_function(
        validate,
        keys,
        serialization=core_schema.plain_serializer_function_ser_schema(
            serialize, return_schema=keys
        ),
    )


def memory_schema(cls: type[int]) -> core_schema.CoreSchema:
    return core_schema.no_info_after_validator_function(cls, core_schema.int_schema(ge=0))
