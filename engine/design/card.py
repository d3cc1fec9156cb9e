"""The sections and steps of a design that describe cards, groups and tensors."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, StrictBool, StrictInt, model_validator
from pydantic import WithJsonSchema as Schema

from meshwright.engine.card.collectives import ALGORITHMS, FUNCTIONS, SIGNATURES
from meshwright.engine.card.handlers import BUILT_INS, MAX_ARGUMENTS
from meshwright.engine.design.fields import (
    Array,
    Expectation,
    Integer,
    Number,
    Pair,
    Pes,
    PythonFunction,
    Reference,
    Step,
    SymbolName,
    Table,
    listed,
    one_of,
)
from meshwright.engine.diagnostics import DiagnosticError, suggest
from meshwright.engine.tensors.types import BufferType, DataType, MemoryLayout, Orientation, Rules


class GroupName(Reference):
    section = "groups"


class TensorName(Reference):
    section = "tensors"


def _named(kind: Any) -> PlainValidator:
    def validate(value: Any) -> StrEnum:
        try:
            member: StrEnum = kind.named(str(value))
        except DiagnosticError as problem:
            raise ValueError(problem.diagnostics[0].message) from None
        return member

    return PlainValidator(validate, json_schema_input_type=kind)


def _handler(value: Any) -> PythonFunction:
    """A built-in handler has no file."""
    if PythonFunction.is_named_by(value):
        return PythonFunction.checked(value)
    if str(value).lower() not in BUILT_INS:
        hint = suggest(str(value), BUILT_INS) or f"; use {', '.join(BUILT_INS)}, or FILE.py:FUNCTION"
        raise ValueError(f"{value!r} is not a handler{hint}")
    return PythonFunction(value.lower())


def _both_ways(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value, value]


Lines = Annotated[str, PlainValidator(one_of("a line of PEs", "row", "column")), Schema({"enum": ["row", "column"]})]
Integers = Annotated[tuple[Integer, ...], BeforeValidator(listed, json_schema_input_type=Integer | list[Integer])]
TensorNames = Annotated[
    tuple[TensorName, ...], BeforeValidator(listed, json_schema_input_type=TensorName | list[TensorName])
]
Runtime = Annotated[
    str, PlainValidator(one_of("a runtime", "ttnn", "komorebi")), Schema({"enum": ["ttnn", "komorebi"]})
]
CollectiveName = Annotated[str, PlainValidator(one_of("a collective", *SIGNATURES)), Schema({"enum": list(SIGNATURES)})]
Algorithm = Annotated[str, PlainValidator(one_of("an algorithm", *ALGORITHMS)), Schema({"enum": list(ALGORITHMS)})]
Function = Annotated[str, PlainValidator(one_of("a reduction", *FUNCTIONS)), Schema({"enum": list(FUNCTIONS)})]


class Group(Table):
    """An ordered set of PEs: a run, rows or a panel, a rectangle, or a list of cores."""

    run: Pair | None = None
    rows: Integers | None = None
    panel: str | StrictInt | None = None
    at: Pair | None = None
    size: Pair | None = None
    cores: Array | None = None

    @property
    def is_unpinned(self) -> bool:
        return self.size is not None and self.at is None

    @model_validator(mode="after")
    def _check(self) -> Self:
        forms = (["run"], ["rows"], ["panel"], ["rows", "panel"], ["at", "size"], ["size"], ["cores"])
        if self.given(*type(self).model_fields) not in forms:
            raise ValueError(
                "a group is one of: run = [FIRST, COUNT]; rows, a panel or both; size, with or without at; cores"
            )
        return self


class Tensor(Table):
    """An array with a layout, on a group, in DRAM, or in a symbol of a region."""

    shape: Integers
    dtype: Annotated[DataType, _named(DataType)] | None = None
    tiled: StrictBool | None = None
    buffer: Annotated[BufferType, _named(BufferType)] | None = None
    layout: Annotated[MemoryLayout, _named(MemoryLayout)] | None = None
    grid: Pair | None = None
    shard_shape: Pair | None = None
    orientation: Annotated[Orientation, _named(Orientation)] | None = None
    collapse: tuple[tuple[StrictInt, StrictInt], ...] | None = None
    rules: Annotated[Rules, _named(Rules)] | None = None
    attribute: str | None = None
    group: GroupName | None = None
    at: Pair | None = None
    fills: SymbolName | None = None
    pes: Pes | None = None
    halo: Annotated[Pair, BeforeValidator(_both_ways, json_schema_input_type=Integer | Pair)] | None = None
    column_major: StrictBool | None = None
    data: Array | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(places := self.given("group", "at", "fills")) > 1:
            raise ValueError(f"a tensor has one place, and this has {' and '.join(places)}")
        twice = self.given("dtype", "tiled", "buffer", "layout", "grid", "shard_shape", "orientation", "collapse")
        if self.attribute and twice:
            raise ValueError(f"the attribute says what {twice[0]} is; leave one of them out")
        if self.pes and not self.fills:
            raise ValueError("pes names a part of the region that a tensor fills, so it needs fills")
        return self


class CardStep(Step):
    """Its value, under its name, is a tensor's contents or the leaders' results."""

    expect: Expectation | None = None
    tolerance: Number | None = None


class CommandStep(CardStep):
    """Sends a command to each run of a group, or to the first free cores."""

    command: Annotated[PythonFunction, PlainValidator(_handler), Schema({"type": "string"})]
    group: GroupName | None = None
    queued_cores: Integer | None = None
    args: Annotated[Integers, Field(max_length=MAX_ARGUMENTS)] = ()
    reads: TensorNames | None = None
    writes: TensorNames | None = None
    circular_buffers: Integer | None = None
    exclusive: StrictBool = False
    wait: StrictBool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.queued_cores is not None and (self.group or self.exclusive):
            raise ValueError("a queued command has no group, and cannot be exclusive")
        return self


class _MoveStep(CardStep):
    noc: Integer | None = None
    wait: StrictBool = True

    @model_validator(mode="after")
    def _check_wait(self) -> Self:
        if self.expect is not None and not self.wait:
            raise ValueError("a step that does not wait cannot expect a tensor's contents; fetch them in a later step")
        return self


class LoadStep(_MoveStep):
    """Writes an array to DRAM, from where the cores of a tensor in L1 read their shards."""

    load: TensorName
    data: Array


class ReshardStep(_MoveStep):
    """Copies a tensor into one with another layout or place."""

    reshard: TensorName
    to: TensorName


class StreamStep(Step):
    """Passes a tensor through the circular buffers of a group, a block at a time, as a matmul does its operands."""

    has_value = False

    stream: TensorName
    group: GroupName
    blocks: Integer
    by: Lines | None = None
    noc: Integer | None = None
    wait: StrictBool = True


_NEEDED_KEYS = {"barrier": ["group"], "combine": ["tensor", "operand"], "send": ["tensor", "peer"]}


class CollectiveStep(_MoveStep):
    """Runs a collective on a group, each rank giving and getting its own shard."""

    collective: CollectiveName
    tensor: TensorName | None = None
    to: TensorName | None = None
    operand: TensorName | None = None
    group: GroupName | None = None
    by: Lines | None = None
    dim: Integer | None = None
    root: Integer | None = None
    peer: Integer | None = None
    function: Function | None = None
    algorithm: Algorithm | None = None
    compress: StrictBool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        name, signature = self.collective, SIGNATURES[self.collective]
        needs = _NEEDED_KEYS.get(name, ["tensor"])
        if missing := [key for key in needs if getattr(self, key) is None]:
            raise ValueError(f"{name} needs {' and '.join(missing)}")
        takes = {"root": signature.is_rooted, "function": signature.combines, "to": name != "barrier"}
        takes["dim"] = name == "allgather"
        takes |= {key: key in needs for key in ("tensor", "operand", "peer")}
        if extra := self.given(*(key for key, is_taken in takes.items() if not is_taken)):
            raise ValueError(f"{name} takes no {extra[0]}")
        if name in ("copy", "combine") and (self.compress or self.noc is not None):
            raise ValueError(f"{name} stays within each core, so it takes neither noc nor compress")
        if name == "barrier" and self.expect is not None:
            raise ValueError("a barrier has no value to expect")
        return self


class FetchStep(CardStep):
    """Reads a whole tensor back, once the steps before it have ended."""

    fetch: TensorName


STEPS: dict[str, type[Step]] = {
    "command": CommandStep,
    "load": LoadStep,
    "reshard": ReshardStep,
    "collective": CollectiveStep,
    "stream": StreamStep,
    "fetch": FetchStep,
}
