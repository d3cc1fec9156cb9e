"""A design, table for table as its file has it. The SdkLayout API builds the same model."""

# ruff: noqa: RUF012  (pydantic copies a default for each instance)
from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    StrictBool,
    TypeAdapter,
    model_validator,
)

from meshwright.engine.design import card, memcpy
from meshwright.engine.design.csl_text import CslText
from meshwright.engine.design.fields import (
    Array,
    ColorChoice,
    ColorNumber,
    EdgeName,
    Expectation,
    Expression,
    FileName,
    Identifier,
    Integer,
    Keys,
    Name,
    Number,
    Pair,
    PathText,
    Pes,
    PortName,
    RegionName,
    RouteText,
    Step,
    StreamName,
    SymbolName,
    Table,
    TargetName,
    TypeName,
    listed,
    one_of,
)
from meshwright.engine.design.memcpy import Memcpy
from meshwright.engine.design.params import ParamValue, by_pes
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error, suggest
from meshwright.engine.files.toml_file import nearest_span
from meshwright.engine.files.toml_text import TomlText
from meshwright.engine.image.orientations import TURNS, Orientation
from meshwright.engine.sdks.names import Sdk, named_sdk, parse_sdk
from meshwright.engine.targets import Target, find_target
from meshwright.engine.targets.fields import placed
from meshwright.engine.targets.lookup import table_target

FORMAT = 1
SUFFIX = ".mesh.toml"
DEFAULT_BUFFER = 1024


def _format(value: Any) -> Any:
    if type(value) is not int or value != FORMAT:
        raise ValueError(f"expected {FORMAT}, with no quotes")
    return value


def _by_pes(value: Any) -> Any:
    return value if isinstance(value, dict) else {"all": value}


ParamTable = Annotated[dict[Pes, ParamValue], BeforeValidator(by_pes, json_schema_input_type=ParamValue)]
PaintTable = Annotated[dict[Pes, RouteText], BeforeValidator(_by_pes, json_schema_input_type=str | dict[str, str])]
Paths = Annotated[tuple[PathText, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Folders = Annotated[tuple[FileName, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Fp16Format = Annotated[Literal["f16", "bf16"], BeforeValidator(one_of("a 16-bit format", "f16", "bf16"))]
Order = Annotated[Literal["same", "reversed"], BeforeValidator(one_of("an order of lanes", "same", "reversed"))]
OrientationName = Annotated[Orientation, BeforeValidator(one_of("an orientation", *map(str, Orientation)))]
Turn = Annotated[Literal["mirror", "rotate", "transpose"], BeforeValidator(one_of("a way to turn a region", *TURNS))]
Turns = Annotated[tuple[Turn, ...], BeforeValidator(listed, json_schema_input_type=Turn | list[Turn])]


def _sdk(value: object) -> Sdk:
    """Without quotes, TOML reads 2.10 as the number 2.1."""
    return parse_sdk("2.10" if value == 2.1 else str(value))


def _exactly_one(table: Table, *keys: str) -> None:
    if len(table.given(*keys)) != 1:
        raise ValueError(f"give exactly one of {', '.join(keys[:-1])} and {keys[-1]}")


class Beside(Table):
    """A place next to another region, level with its top or its left side."""

    right_of: RegionName | None = None
    below: RegionName | None = None
    gap: Integer = 0

    @property
    def anchor(self) -> str:
        return self.right_of or self.below or ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _exactly_one(self, "right_of", "below")
        return self


_PAIR: TypeAdapter[Any] = TypeAdapter(Pair)


def _place(value: Any) -> Any:
    return Beside.model_validate(value) if isinstance(value, dict | Beside) else _PAIR.validate_python(value)


class Port(Table):
    """The PEs of one edge, where a color enters or leaves a region."""

    input: ColorChoice | None = None
    output: ColorChoice | None = None
    edge: EdgeName
    route: RouteText | None = None
    size: Integer | None = None

    @property
    def is_input(self) -> bool:
        return self.input is not None

    @property
    def color(self) -> str:
        return self.input or self.output or ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _exactly_one(self, "input", "output")
        if ";" in (self.route or ""):
            raise ValueError("a port's route has no settings")
        return self


class Region(Table):
    """A rectangle of PEs that run one kernel."""

    kernel: FileName
    size: Pair = (1, 1)
    at: Annotated[tuple[int | str, int | str] | Beside, PlainValidator(_place, Pair | Beside)] | None = None
    orientation: OrientationName | None = None
    allows: Turns = ()
    let: dict[Identifier, Number] = {}
    requires: Expression | None = None
    colors: dict[Name, ColorNumber] = {}
    params: dict[Name, ParamTable] = {}
    paint: dict[Name, PaintTable] = {}
    ports: dict[Name, Port] = {}
    symbols: dict[Name, Array] = {}


class Connection(Table):
    """Joins an output port to an input port, lane by lane."""

    source: PortName = Field(alias="from")
    destination: PortName = Field(alias="to")
    order: Order | None = None
    path: Paths = ()


class Stream(Table):
    """Joins the host to a port, or to a color at a PE."""

    port: PortName | None = None
    input: ColorChoice | None = None
    output: ColorChoice | None = None
    at: Pair | None = None
    buffer_size: Integer = DEFAULT_BUFFER

    @model_validator(mode="after")
    def _check(self) -> Self:
        _exactly_one(self, "port", "input", "output")
        if self.port is None and self.at is None:
            raise ValueError("a stream with no port needs at = [X, Y]")
        return self


class SendStep(Step):
    """Sends an array into a stream."""

    send: StreamName
    data: Array
    type: TypeName | None = None
    wait: StrictBool = False
    pes: Pes | None = None


class ReceiveStep(Step):
    """Receives an array from a stream."""

    receive: StreamName
    count: Integer | None = None
    type: TypeName = "f32"
    expect: Expectation | None = None
    tolerance: Number | None = None
    wait: StrictBool = False
    pes: Pes | None = None


class ReadStep(Step):
    """Reads a symbol once the run has ended."""

    read: SymbolName
    pes: Pes = Pes("all")
    type: TypeName | None = None
    expect: Expectation | None = None
    tolerance: Number | None = None


class CheckStep(Step):
    """Something that must be true once the run has ended."""

    check: Expression


STEPS: dict[str, type[Step]] = {
    **card.STEPS,
    "send": SendStep,
    "receive": ReceiveStep,
    **memcpy.STEPS,
    "read": ReadStep,
    "check": CheckStep,
}


def step_model(table: Mapping[str, Any]) -> type[Step] | None:
    return next((model for verb, model in STEPS.items() if verb in table), None)


def _step(value: Any) -> Step:
    if isinstance(value, Step):
        return value
    if isinstance(value, dict) and (model := step_model(value)):
        return model.model_validate(value)
    hints = [suggest(key, STEPS) for key in value] if isinstance(value, dict) else []
    raise ValueError(f"a step is a table with one of the keys {', '.join(STEPS)}{next(filter(None, hints), '')}")


@dataclass(frozen=True)
class Origin:
    """Where a design came from. It plays no part in comparing designs."""

    file: str = field(default="", compare=False)
    folder: Path = field(default_factory=Path.cwd, compare=False)
    spans: Mapping[Keys, Span] = field(default_factory=dict, compare=False)
    problems: tuple[Diagnostic, ...] = field(default=(), compare=False)
    arrays: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """A script's arrays, by the file name that `load()` finds each under."""
    toml: TomlText | None = field(default=None, compare=False)
    generated: Mapping[str, str] = field(default_factory=dict, compare=False)
    """CSL that the compiler wrote or added to, by the path that it stands at."""


class Design(Table):
    """What runs where, how it is wired, and what the host does."""

    format: Annotated[Literal[1], BeforeValidator(_format)] = 1
    target: TargetName = TargetName("wse3")
    sdk: Annotated[Sdk, BeforeValidator(_sdk)] | None = None
    runtime: card.Runtime | None = None
    fp16_format: Fp16Format = "f16"
    libraries: Folders = ()
    dispatch_depth: Integer | None = None
    targets: dict[Name, dict[str, Any]] = {}
    parameters: dict[Identifier, Number] = {}
    data: dict[Identifier, Array] = {}
    colors: dict[Name, ColorNumber] = {}
    memcpy: Memcpy | None = None
    constants: dict[Identifier, CslText] = {}
    regions: dict[Name, Region] = {}
    groups: dict[Name, card.Group] = {}
    tensors: dict[Name, card.Tensor] = {}
    connections: dict[Name, Connection] = {}
    streams: dict[Name, Stream] = {}
    steps: dict[Name, Annotated[Step, PlainValidator(_step)]] = {}

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def folder(self) -> Path:
        """What the paths of kernels and data are relative to."""
        return self._origin.folder

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        """What the file has that the format refuses. Those entries are left out."""
        return self._origin.problems

    def span(self, *keys: str) -> Span | None:
        """The line of an entry, or else of the nearest table that holds it."""
        origin = self._origin
        return nearest_span(origin.spans, keys) or (Span(origin.file) if origin.file else None)

    def kernel_path(self, region: str) -> Path:
        return self.folder / self.regions[region].kernel

    def find_target(self) -> Target:
        try:
            return self.target_named(self.target)
        except DiagnosticError as problem:
            raise placed(problem, self.span("target")) from None

    def find_sdk(self) -> Sdk | None:
        return named_sdk() or self.sdk

    def target_named(self, name: str) -> Target:
        """Every table of `targets` is checked, so that a slip in one does not wait for the day that it is used."""
        for key, table in self.targets.items():
            table_target(key, table, self.folder, partial(self.span, "targets", key))
        target = find_target(name, self.targets, self.folder)
        target.need_grid()
        return target

    def find_port(self, name: str) -> tuple[str, str] | None:
        """The region and the port that `region.port` names; either may have dots of its own."""
        return next(
            ((region, port) for region, port in self._members(name) if port in self.regions[region].ports), None
        )

    def find_symbol(self, name: str) -> tuple[str, str] | None:
        return max(self._members(name), key=lambda member: len(member[0]), default=None)

    def find_color(self, name: str, region: str | None) -> Keys | None:
        """Where a color is declared: in the region, for the whole design, or as `other_region.name`."""
        if region in self.regions and name in self.regions[region].colors:
            return ("regions", region, "colors", name)
        if name in self.colors:
            return ("colors", name)
        found = (("regions", owner, "colors", color) for owner, color in self._members(name))
        return next((keys for keys in found if keys[3] in self.regions[keys[1]].colors), None)

    def _members(self, name: str) -> list[tuple[str, str]]:
        """Each way to read the name as a region, a dot and the rest, in the order of the regions."""
        found = [
            (name[:at], name[at + 1 :]) for at, each in enumerate(name) if each == "." and name[:at] in self.regions
        ]
        return sorted(found, key=lambda member: list(self.regions).index(member[0])) if len(found) > 1 else found

    def with_origin(self, origin: Origin) -> Self:
        design = self.model_copy()
        design._origin = origin
        return design

    def made_at(self, span: Span) -> Self:
        """For a design that has no file: everything in it is blamed on one line."""
        spans: dict[Keys, Span] = dict.fromkeys(((name,) for name in type(self).model_fields), span)
        problems = tuple(replace(each, span=span) for each in self.problems)
        return self.with_origin(Origin("", self.folder, spans, problems))

    def with_overrides(self, target: str | None = None, parameters: Mapping[str, Any] | None = None) -> Self:
        """The design under `--target` and `--set`."""
        values = dict(self.parameters)
        for name, value in (parameters or {}).items():
            if name not in values:
                hint = suggest(name, values) or f"; it has {', '.join(values) or 'none'}"
                raise DiagnosticError(error("unknown-parameter", f"the design has no parameter {name!r}{hint}"))
            try:
                values[name] = Expression.checked({"true": "True", "false": "False"}.get(str(value), str(value)))
            except ValueError as problem:
                raise DiagnosticError(error("bad-value", f"{name}: {problem}")) from None
        if target is not None:
            self.target_named(target)
        return self.model_copy(update={"target": target or self.target, "parameters": values})


def color_label(keys: Keys) -> str:
    """`bus` or `gemv.x`: how an image and a lock name the color declared at `keys`."""
    return ".".join(keys[1::2])


def color_name(keys: Keys, region: str) -> str:
    """How a region's own tables name the color declared at `keys`."""
    return keys[-1] if keys[:2] == ("regions", region) else color_label(keys)
