"""meshwright as a library: load or build a design, run it, step it, look inside, and export it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meshwright.engine.compile import step_values
from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.compile.memcpy.schedule import with_plain_steps
from meshwright.engine.compile.memcpy.sites import Site, Sites
from meshwright.engine.design.file import load_design, parse_design
from meshwright.engine.design.functions import TYPES, convert
from meshwright.engine.design.lock import Lock, load_lock
from meshwright.engine.design.memcpy import CopyInStep
from meshwright.engine.design.model import FORMAT, SUFFIX, Design, ReadStep
from meshwright.engine.design.scope import Scope, blame
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Severity, Span, error, plural, suggest
from meshwright.engine.export import notebook, plan_export, write_export
from meshwright.engine.files.toml_text import spell
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.hosts.calls import caller
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.run import Run
from meshwright.engine.runs.views import Entry, Inspection
from meshwright.engine.steps.run import run_steps
from meshwright.engine.wafer.commands import Command, Receive, Send
from meshwright.engine.wafer.debug import inspection
from meshwright.engine.wafer.machine import Wafer

__all__ = [
    "Diagnostic",
    "DiagnosticError",
    "Entry",
    "Inspection",
    "Layout",
    "Note",
    "Point",
    "Rect",
    "Result",
    "Severity",
    "Simulation",
    "Span",
    "build",
    "load",
]


def load(path: Path | str, *, target: str | None = None, parameters: Mapping[str, Any] | None = None) -> Layout:
    """Compiles a design file with its lock. `target` and `parameters` act as `--target` and `--set` do."""
    return Layout(load_design(path, target, parameters), load_lock(path))


def build(tables: Mapping[str, Any], *, folder: Path | str = ".") -> Layout:
    """Compiles a design that is given as the tables of its file. Kernels and data are relative to `folder`."""
    text = "\n".join(f"{spell(key)} = {spell(value)}" for key, value in {"format": FORMAT, **tables}.items())
    design, here = parse_design(text, Path(folder, f"built{SUFFIX}").absolute()), caller()
    return Layout(design.made_at(here) if here else design)


@dataclass(frozen=True, kw_only=True)
class Result:
    """Of a run that ended well. Get one from `Layout.run`: the constructor is private."""

    cycles: int
    host_cycles: int
    """What a wafer's links to the host take, which `cycles` leaves out."""
    pes: int
    """Those that run a kernel."""
    hops: int
    values: dict[str, Any]
    """What each step sent, received or read, by the step's name."""
    checked: tuple[str, ...]
    """The steps whose expectations held."""
    log: tuple[tuple[int, Point, str], ...]
    """What the kernels printed: the cycle, the PE and the line."""
    warnings: tuple[Diagnostic, ...]

    def _repr_html_(self) -> str:
        caption = f"{plural(self.cycles, 'cycle')} on {plural(self.pes, 'PE')}, {plural(self.hops, 'hop')}"
        return notebook.steps_table(caption, self.values, self.checked)


class Layout:
    """A design that compiled without errors. Get one from `load` or `build`: the constructor is private."""

    def __init__(self, design: Design, lock: Lock | None = None) -> None:
        self._design, self._image = design, compile_design(design, lock)
        _raise_errors(self._image.diagnostics)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._image.diagnostics

    @property
    def regions(self) -> dict[str, Rect]:
        return {region.name: region.rect for region in self._image.regions}

    @property
    def colors(self) -> dict[str, int]:
        return dict(self._image.colors) if isinstance(self._image, WaferImage) else {}

    def _repr_html_(self) -> str:
        rows = [(name, f"({x},{y})", f"{width}x{height}") for name, (x, y, width, height) in self.regions.items()]
        caption = f"{self._image.target.name}: {self._image.contents}"
        return notebook.picture(self._image) + notebook.table(caption, ["region", "at", "size"], rows)

    def run(self, *, max_cycles: int | None = None) -> Result:
        """Runs the design's own steps. Raises DiagnosticError for a hang, a fault or a failed expectation."""
        run = run_steps(self._design, self._image, max_cycles)
        _raise_errors(run.diagnostics)
        return Result(
            cycles=run.cycles,
            host_cycles=run.host_cycles,
            pes=run.pes,
            hops=run.hops,
            values=run.values,
            checked=run.checked,
            log=run.log,
            warnings=run.diagnostics,
        )

    def start(self, *, max_cycles: int | None = None) -> Simulation:
        """A wafer at cycle 0, for the caller to drive in place of the design's steps."""
        if not isinstance(self._image, WaferImage):
            raise DiagnosticError(error("unsupported", "start() is not supported on cards; use run()", caller()))
        return Simulation(self._design, self._image, max_cycles)

    def export(self, folder: Path | str, *, force: bool = False, keep_routes: bool = False) -> list[Path]:
        return write_export(plan_export(self._design, self._image, keep_routes), folder, force)


class Simulation:
    """Time passes only in `step`, `receive`, `copy_out`, `launch` and `finish`.

    They raise DiagnosticError for a hang or a fault.
    Get one from `Layout.start`: the constructor is private.
    """

    def __init__(self, design: Design, image: WaferImage, max_cycles: int | None) -> None:
        self._design, self._image = design, image
        self._wafer = Wafer(self._image)
        self._run = Run(self._wafer, max_cycles)
        if image.memcpy:  # its symbols' data arrives by copies
            plain = with_plain_steps(design)
            scope = Scope(plain).with_data()
            for name, step in plain.steps.items():
                if name not in design.steps and isinstance(step, CopyInStep):
                    self.copy_in(step.copy_in, scope.value(step.data))

    @property
    def cycle(self) -> int:
        return self._wafer.cycle

    @property
    def log(self) -> tuple[tuple[int, Point, str], ...]:
        """What the kernels have printed so far: the cycle, the PE and the line."""
        return tuple(self._wafer.log)

    def send(self, stream: str, values: ArrayLike, *, type: str | None = None, pes: str | None = None) -> None:
        """Without a `type`, an array of a CSL type keeps it, and any other is sent as f32. `pes` is for memcpy."""
        here, array = caller(), np.atleast_1d(values)
        if self._image.memcpy or pes:
            site = self._sites(here).send(stream, pes, type and _known(type, here), array, here)
            self._run.submit(site.command_in(site.converted(array)))
            return
        step_values.find_stream(self._design, self._image, stream, True, here)
        with blame(here, "step-data"):
            words = step_values.to_words(convert(array, TYPES[_known(type or step_values.own_type(array), here)]))
        self._run.submit(Send(stream, words, here))

    def receive(self, stream: str, count: int, *, type: str = "f32", pes: str | None = None) -> NDArray[Any]:
        here = caller()
        if self._image.memcpy or pes:
            return self._take(self._sites(here).receive(stream, pes, _known(type, here), count, here))
        step_values.find_stream(self._design, self._image, stream, False, here)
        dtype, count = TYPES[_known(type, here)], Scope(self._design).integer(count, here, least=1)
        return step_values.from_words(self._perform(Receive(stream, count, here)), dtype)

    def copy_in(self, symbol: str, values: ArrayLike, *, pes: str = "all", type: str | None = None) -> None:
        """Into a tensor, `region.symbol`, or a symbol of the whole program, once the calls before it are done."""
        here = caller()
        site = self._sites(here).copy_in(symbol, pes, type and _known(type, here), here)
        self._run.submit(site.command_in(site.converted(values)))

    def copy_out(
        self, symbol: str, *, pes: str = "all", count: int | None = None, type: str | None = None
    ) -> NDArray[Any]:
        here = caller()
        return self._take(self._sites(here).copy_out(symbol, pes, type and _known(type, here), count, here))

    def launch(self, function: str, *args: float) -> None:
        """Returns when every PE has begun the function."""
        here = caller()
        self._perform(self._sites(here).launch(function, args, here))

    def _sites(self, here: Span | None) -> Sites:
        if not self._image.memcpy:
            raise DiagnosticError(error("no-memcpy", "this needs a design whose kernels import <memcpy/memcpy>", here))
        return Sites(Scope(self._design), self._image)

    def _take(self, site: Site) -> NDArray[Any]:
        return site.array_out(self._perform(site.command_out()))

    def _perform(self, command: Command) -> Any:
        return self._run.wait(self._run.submit(command))

    def step(self, cycles: int = 1) -> bool:
        """Returns False, perhaps early, once nothing more can happen without the host."""
        if cycles < 0:
            raise ValueError("a Simulation cannot step back; start another, and step it to the earlier cycle")
        return self._run.run_until(self.cycle + cycles)

    def finish(self) -> list[Diagnostic]:
        """Runs until nothing moves, and returns the warnings."""
        return self._run.stop(may_end=self._wafer.has_answered)

    def read(self, symbol: str, pes: str = "all") -> NDArray[Any]:
        """`region.name` as it is now, with each PE's block where the PE stands."""
        here = caller()
        step = ReadStep.model_construct(read=symbol, pes=pes)
        found = step_values.read_pes(Scope(self._design), step, self._image, here)
        assert found
        return step_values.read_symbol(self._wafer.read_symbol, self._image, *found, None, here)

    def inspect(self, x: int, y: int) -> Inspection:
        """What the IDE's inspector shows of a PE of the fabric."""
        if not self._image.bounds.contains((x, y)):
            message = f"PE ({x},{y}) is outside the fabric, which is {self._image.width}x{self._image.height}"
            raise DiagnosticError(error("no-program", message, caller()))
        return inspection.inspect(self._wafer.arena, Point(x, y), as_hex=False)


def _raise_errors(diagnostics: tuple[Diagnostic, ...]) -> None:
    if errors := [each for each in diagnostics if each.is_error]:
        raise DiagnosticError(*errors)


def _known(name: str, span: Span | None) -> str:
    if name not in TYPES:
        raise DiagnosticError(error("step-data", f"there is no type {name!r}{suggest(str(name), TYPES)}", span))
    return name
