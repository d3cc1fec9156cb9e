"""The description of one machine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.targets import catalogue
from meshwright.engine.targets import fields as kinds
from meshwright.engine.targets.card import CardSpec, card_spec
from meshwright.engine.targets.chips import harvested
from meshwright.engine.targets.fields import checked, invalid, list_of, one_of, placed, positive, text, whole
from meshwright.engine.targets.spec import WaferSpec, wafer_spec
from meshwright.engine.targets.wafer import changed_wafer

_MAX_SIDE = 4096
_MAX_WAFER_MEMORY = 2**16  # a PE's pointers are 16 bits wide
_PROCESSORS_PER_CORE = 5
_WAFERS = (kinds.Architecture.WSE2, kinds.Architecture.WSE3)
_CARD_FIELDS = ("card", "descriptor", "harvest_mask", "dram_harvest_mask")
_GRID_FIELDS = ("width", "height", "memory_bytes", "wafer", *_CARD_FIELDS)
_CHECKS: dict[str, kinds.Check] = {
    **dict.fromkeys(("known_name", "model"), text),  # listed so that a misspelling of one is recognized
    **dict.fromkeys(("name", "family"), text),
    **dict.fromkeys(("frequency_GHz", "turbo_frequency_GHz"), positive),
    **dict.fromkeys(("num_cores", "num_threads", "vector_bytes", "vector_registers"), whole(1)),
    **dict.fromkeys(("default_block_size", "memory_bytes"), whole(1)),
    **dict.fromkeys(("width", "height"), whole(1, _MAX_SIDE)),
    **dict.fromkeys(("cache_sizes", "cache_lines"), list_of(whole(1))),
    **dict.fromkeys(("wafer", "card"), lambda _, table: table),
    **dict.fromkeys(("harvest_mask", "dram_harvest_mask"), whole(0)),
    "descriptor": lambda name, path: Path(path if isinstance(path, Path) else text(name, path)),
    "category": one_of(kinds.Category),
    "architecture": one_of(kinds.Architecture),
    "runtime": one_of(kinds.Runtime),
    "extensions": list_of(text),
    "tensor_core_info": kinds.tensor_cores,
}


class _Host:
    """Looks at the computer only when asked."""

    def __get__(self, instance: object, owner: object) -> Target:
        return _known(catalogue.HOST)


@dataclass(frozen=True, init=False)
class Target:
    """`Target("wse3", width=20)` changes a known target; `Target(name=..., category=...)` starts from nothing.

    With neither, it changes `HOST`. A number that is not known is 0. Invalid fields raise `DiagnosticError`.
    """

    Category: ClassVar = kinds.Category
    Architecture: ClassVar = kinds.Architecture
    Runtime: ClassVar = kinds.Runtime
    Model: ClassVar = catalogue.Model
    Models: ClassVar = catalogue.Model
    HOST: ClassVar[_Host]

    name: str
    category: kinds.Category
    family: str = ""
    architecture: kinds.Architecture | None = None
    runtime: kinds.Runtime = kinds.Runtime.DEFAULT
    extensions: tuple[str, ...] = ()
    frequency_GHz: float = 0.0
    turbo_frequency_GHz: float = 0.0
    num_cores: int = 0
    num_threads: int = 0
    cache_sizes: tuple[int, ...] = ()
    """In bytes, nearest first, as are the lines."""
    cache_lines: tuple[int, ...] = ()
    vector_bytes: int = 0
    vector_registers: int = 0
    tensor_core_info: kinds.TensorCoreInformation | None = None
    default_block_size: int = 0
    width: int = 0
    height: int = 0
    memory_bytes: int = 0
    """Per PE."""
    _spec: WaferSpec | CardSpec | None = field(default=None, repr=False)

    def __init__(self, /, known_name: str | Target | None = None, *, model: str | None = None, **changes: Any) -> None:
        given = checked("", changes, _CHECKS)
        base = _base(known_name, model, given)
        values = {**(vars(base) if base else {}), **given}
        if missing := [name for name in ("name", "category") if name not in values]:
            raise invalid(f"a target that starts from no known_name needs {' and '.join(missing)}")
        if base and values["category"] is not base.category:
            raise invalid(f"{base.name} is a {base.category}, so its category cannot be {values['category']}")
        is_grid = values["category"] in (kinds.Category.WAFER, kinds.Category.CARD)
        values |= _grid(values, given) if is_grid else _processor(values, given)
        for each in fields(self):
            object.__setattr__(self, each.name, values.get(each.name, each.default))

    @property
    def is_wafer(self) -> bool:
        return isinstance(self._spec, WaferSpec)

    @property
    def is_card(self) -> bool:
        return isinstance(self._spec, CardSpec)

    @property
    def wafer(self) -> WaferSpec:
        if not isinstance(self._spec, WaferSpec):
            raise self._is_no("wafer")
        return self._spec

    @property
    def card(self) -> CardSpec:
        if not isinstance(self._spec, CardSpec):
            raise self._is_no("card")
        return self._spec

    @property
    def data_bytes(self) -> int:
        """The memory of one PE that is left for data."""
        return self.memory_bytes - (self.card.reserved_bytes if self.is_card else 0)

    def need_grid(self) -> None:
        """Raises for a CPU or a GPU."""
        if self._spec is None:
            raise self._is_no("grid")

    def is_compatible_with(self, other: Target) -> bool:
        """Whether `other` is the same kind of machine, with at least as much of everything."""
        amounts = ("num_cores", "num_threads", "vector_bytes", "vector_registers", "width", "height", "memory_bytes")
        return (
            (self.category, self.architecture, self.runtime) == (other.category, other.architecture, other.runtime)
            and set(self.extensions) <= set(other.extensions)
            and all(getattr(self, name) <= getattr(other, name) or not getattr(other, name) for name in amounts)
        )

    def to_json(self) -> dict[str, Any]:
        """The fields that are known."""
        values = asdict(self)
        values[self.category.value] = values.pop("_spec")
        values["tensor_core_info"] = self.tensor_core_info and [m._asdict() for m in self.tensor_core_info.entries]
        return {name: value for name, value in values.items() if value}

    def _is_no(self, kind: str) -> DiagnosticError:
        if self._spec is None:
            message = f"{self.name} only describes a {self.category.name}; it cannot host a design or a program"
            return DiagnosticError(error("not-a-grid", message))
        return DiagnosticError(error("wrong-target", f"{self.name} is a {self.category}, and this needs a {kind}"))


Target.HOST = _Host()  # not in the class's body, where `dataclass` would ask for its value


@cache
def _known(name: str) -> Target:
    return Target(**catalogue.entry(name))


def _base(known_name: str | Target | None, model: str | None, given: Mapping[str, Any]) -> Target | None:
    bases = {
        each if isinstance(each, Target) else _known(catalogue.known_name(text("known_name", each)))
        for each in (known_name, model)
        if each is not None
    }
    if len(bases) > 1:
        raise invalid("known_name and model name different targets; give one of them")
    if "descriptor" in given:
        if bases:
            raise invalid("a descriptor says which chip it is, so it takes no known_name or model")
        return _described(given["descriptor"])
    if bases:
        return bases.pop()
    return _known(catalogue.HOST) if given.keys().isdisjoint(("category", *_GRID_FIELDS)) else None


def _described(path: Path) -> Target:
    from meshwright.engine.targets.descriptor import read_descriptor  # YAML is slow to load

    try:
        return Target(**read_descriptor(path))
    except DiagnosticError as problem:
        raise placed(problem, Span(str(path.absolute()))) from None


def _processor(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    if misplaced := [name for name in _GRID_FIELDS if name in given]:
        raise invalid(f"{misplaced[0]} belongs to wafers and cards, not to a {values['category'].name}")
    derived: dict[str, Any] = {}
    if "extensions" in given and values["category"] is kinds.Category.CPU:
        widest = next((size for name, size in catalogue.VECTORS.items() if name in given["extensions"]), (0, 0))
        derived |= dict(zip(("vector_bytes", "vector_registers"), widest, strict=True))
    cores, threads = values.get("num_cores", 0), values.get("num_threads", 0)
    if 0 < threads < cores and "num_threads" not in given:
        derived["num_threads"] = cores
    elif 0 < threads < cores:
        raise invalid(f"num_threads is {threads}, which is fewer than the {cores} of num_cores")
    return {name: value for name, value in derived.items() if name not in given}


def _grid(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    is_wafer = values["category"] is kinds.Category.WAFER
    for other in (name for name in (_CARD_FIELDS if is_wafer else ("wafer",)) if name in given):
        raise invalid(f"a {values['category']} takes no {other}{' table' if other in ('card', 'wafer') else ''}")
    needed = ("memory_bytes", "frequency_GHz", *(("width", "height", "architecture") if is_wafer else ()))
    if missing := [name for name in needed if name not in values]:
        raise invalid(f"a {values['category']} needs {', '.join(missing)}")
    found = _wafer(values, given) if is_wafer else _card(values, given)
    cores = found["width"] * found["height"]
    if given.get("num_cores", cores) != cores:
        raise invalid(f"num_cores follows from width and height, so it is {cores:,}, not {given['num_cores']:,}")
    threads = given.get("num_threads", cores * (1 if is_wafer else _PROCESSORS_PER_CORE))
    runtime = values.get("runtime", kinds.Runtime.SDK if is_wafer else kinds.Runtime.KOMOREBI)
    return found | {"num_cores": cores, "num_threads": threads, "runtime": runtime}


def _wafer(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    architecture, spec = values["architecture"], values.get("_spec")
    if architecture not in _WAFERS:
        raise invalid(f"a wafer's architecture is {' or '.join(_WAFERS)}, not {architecture}")
    whole(1, _MAX_WAFER_MEMORY)("a wafer's memory_bytes", values["memory_bytes"])
    spec = changed_wafer(
        spec if spec and spec.arch == architecture else wafer_spec(architecture.value), given.get("wafer", {})
    )
    vector_bytes = given.get("vector_bytes", spec.simd_bytes)
    return {"_spec": spec, "width": values["width"], "height": values["height"], "vector_bytes": vector_bytes}


def _card(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    if spec := values.get("_spec"):
        spec = replace(spec, **harvested(spec, values.get("architecture"), given))
    elif given.keys() & {"harvest_mask", "dram_harvest_mask"}:
        raise invalid("a mask needs a known_name or a descriptor to take its rows, columns and banks from")
    spec = card_spec(spec, given.get("card", {}), given.get("width"), given.get("height"))
    if spec.reserved_bytes >= values["memory_bytes"]:
        raise invalid(f"memory_bytes must be more than the {spec.reserved_bytes:,} of card.reserved_bytes")
    return {"_spec": spec, "width": len(spec.columns), "height": len(spec.rows)}
