"""Small values that Python has no type for."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Final, Literal, TypeAlias

from slurmrest._core import Data, Word

_MIB = 1 << 20


class Unlimited(Word):
    """No limit. A limit that is `None` is one that Slurm does not tell, or that is not set."""

    UNLIMITED = "UNLIMITED"

    @classmethod
    def _missing_(cls, value: object) -> None:
        """Or pydantic would take any text for it."""

    def _in_table(self) -> object:
        return math.inf


UNLIMITED: Final = Unlimited.UNLIMITED

Clear: TypeAlias = Unlimited | Literal[""]
"""The values that clear a setting."""


class Memory(int):
    """An amount of memory, in bytes."""

    __slots__ = ()

    @classmethod
    def from_mib(cls, mib: int) -> Memory:
        """So many MiB, the unit of slurm.conf and of `mem` in a TRES."""
        return cls(mib * _MIB)

    @property
    def mib(self) -> int:
        """The whole MiB in it."""
        return self // _MIB

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from slurmrest import _pydantic

        return _pydantic.memory_schema(cls)


@dataclasses.dataclass(frozen=True)
class AssociationKey(Data):
    """Names the association of an account, of a user in it, or of a user in one partition."""

    account: str
    user: str | None = None
    partition: str | None = None
