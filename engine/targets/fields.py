"""The values that a target's fields take, and the checks that they pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

from meshwright.engine.diagnostics import DiagnosticError, Span, error, suggest

T = TypeVar("T")
EnumT = TypeVar("EnumT", bound=StrEnum)
Check = Callable[[str, Any], Any]
"""Takes a field's name and a value; returns the value in its stored form, or raises."""


class Category(StrEnum):
    CPU = "cpu"
    GPU = "gpu"
    WAFER = "wafer"
    CARD = "card"


class Architecture(StrEnum):
    HOST = "host"
    ARM = "arm"
    AARCH64 = "aarch64"
    X86 = "x86"
    X86_64 = "x86_64"
    WSE2 = "wse2"
    WSE3 = "wse3"
    WORMHOLE = "wormhole"
    BLACKHOLE = "blackhole"


class Runtime(StrEnum):
    NONE = "none"
    DEFAULT = "default"
    OPENMP = "openmp"
    CUDA = "cuda"
    ROCM = "rocm"
    VULKAN = "vulkan"
    SDK = "sdk"
    KOMOREBI = "komorebi"


class TensorCoreMode(NamedTuple):
    shape: tuple[int, ...]
    input_type: str
    output_type: str


@dataclass(frozen=True)
class TensorCoreInformation:
    entries: tuple[TensorCoreMode, ...] = ()

    def supports(self, input_type: str, output_type: str, shape: tuple[int, ...] | None = None) -> bool:
        return any(
            (mode.input_type, mode.output_type) == (input_type, output_type)
            and tuple(shape or mode.shape) == mode.shape
            for mode in self.entries
        )


class InvalidField(DiagnosticError):
    keys: tuple[str, ...] = ()
    """Of the field, from the top of the target's table."""


def invalid(message: str) -> DiagnosticError:
    return DiagnosticError(error("invalid-target", message))


def placed(problem: DiagnosticError, span: Span | None) -> DiagnosticError:
    """The same kind of error, with a place wherever it had none."""
    return type(problem)(*(replace(each, span=each.span or span) for each in problem.diagnostics))


def whole(least: int, most: int = 2**63 - 1) -> Callable[[str, Any], int]:
    def check(field: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            raise invalid(f"{field} must be a whole number of at least {least}, not {value!r}")
        if int(value) > most:
            raise invalid(f"{field} must be at most {most:,}, not {int(value):,}")
        return int(value)

    return check


def positive(field: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise invalid(f"{field} must be a positive number, not {value!r}")
    return float(value)


def text(field: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise invalid(f"{field} must be text that is not empty, not {value!r}")
    return value


def list_of(item: Callable[[str, Any], T], length: int | None = None) -> Callable[[str, Any], tuple[T, ...]]:
    def check(field: str, value: Any) -> tuple[T, ...]:
        if not isinstance(value, list | tuple | range) or length not in (None, len(value)):
            raise invalid(f"{field} must be a list{f' of {length}' if length else ''}, not {value!r}")
        return tuple(item(f"{field}[{index}]", each) for index, each in enumerate(value))

    return check


def one_of(kind: type[EnumT]) -> Callable[[str, Any], EnumT]:
    def check(field: str, value: Any) -> EnumT:
        try:
            return kind(str(value).lower())
        except ValueError:
            raise invalid(f"{field} must be one of {', '.join(kind)}, not {value!r}") from None

    return check


def tensor_cores(field: str, value: Any) -> TensorCoreInformation:
    def mode(name: str, entry: Any) -> TensorCoreMode:
        if isinstance(entry, list | tuple):
            entry = dict(zip(TensorCoreMode._fields, list_of(lambda _, each: each, 3)(name, entry), strict=True))
        found = checked(name, entry, {"shape": list_of(whole(1)), "input_type": text, "output_type": text})
        if len(found) < len(TensorCoreMode._fields):
            raise invalid(f"{name} needs shape, input_type and output_type")
        return TensorCoreMode(**found)

    return TensorCoreInformation(list_of(mode)(field, getattr(value, "entries", value)))


def checked(table: str, given: Any, checks: Mapping[str, Check]) -> dict[str, Any]:
    """Every field of a table in its stored form. None stands for a field that is not given."""
    if not isinstance(given, Mapping):
        raise invalid(f"{table} must be a table of fields, not {given!r}")
    values = {}
    for field, value in given.items():
        name = f"{table}.{field}" if table else str(field)
        try:
            if field not in checks:
                raise invalid(f"a target has no field {name!r}{suggest(str(field), checks)}")
            if value is not None:
                values[field] = checks[field](name, value)
        except InvalidField:
            raise
        except DiagnosticError as problem:
            fault = InvalidField(*problem.diagnostics)
            fault.keys = tuple(name.split("."))
            raise fault from None
    return values
