"""What a compile showed of a program: its diagnostics, and what each name was on each PE."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.modules import Module
from meshwright.engine.csl.observer import Cells
from meshwright.engine.csl.sources import Files
from meshwright.engine.csl.tile import Placement, Tile
from meshwright.engine.csl.values import Place, Value
from meshwright.engine.diagnostics import Diagnostic, Severity, Span, fold
from meshwright.engine.image.program import Program
from meshwright.engine.language.index import Binding, Index, index_of
from meshwright.engine.language.texts import Texts, real
from meshwright.engine.language.unreached import try_unreached

_MEANINGS_KEPT = 9
"""Of one local in one unit. A loop at compile time gives it a new one at each turn."""


@dataclass(eq=False)
class Unit:
    """One compile: of a layout block, or of a kernel with one set of params."""

    file: str = ""
    arguments: Mapping[str, Value] = field(default_factory=dict)
    setting: Context | None = None
    """What a kernel was compiled in. None for a layout block."""
    modules: dict[str, list[Module]] = field(default_factory=dict)
    """By the real name of their file."""
    locals: dict[tuple[int, int, str], list[tuple[str, Place]]] = field(default_factory=dict)
    """By line, column and name; each with its file."""
    blocks: set[Span] = field(default_factory=set)
    """Those that were entered."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    in_memory: set[Span | None] | None = None
    """The globals that take memory. None if errors leave that open."""
    cells: list[Cells] = field(default_factory=list)


@dataclass(eq=False)
class Analysis:
    user: str
    """The file that gave the params. Empty if there is none."""
    texts: dict[str, str] = field(default_factory=dict)
    """Of the files that were read, as they were then."""
    units: list[Unit] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    is_partial: bool = False
    """Some PEs have not been looked at."""
    guessed: tuple[str, ...] = ()
    """What had no value, and was given made-up ones."""
    seconds: float = 0.0
    _places: dict[str, dict[tuple[object, ...], Span]] = field(default_factory=dict)

    @property
    def faults(self) -> tuple[int, int]:
        """Its errors and its warnings."""
        counts = Counter(each.severity for each in self.diagnostics)
        return counts[Severity.ERROR], counts[Severity.WARNING]

    def loads(self, file: str) -> bool:
        return any(file in unit.modules for unit in self.units)

    def meanings(self, index: Index, binding: Binding) -> Iterator[tuple[Unit, Place]]:
        """Of a name in a later version of its file."""
        file = index.path
        then = self.places_in(file).get(binding.key) if binding.parent and file in self.texts else None
        for unit in self.units:
            if binding.parent is None:
                owners = (each for each in unit.modules.get(file, ()) if binding.name in each.globals)
                yield from ((unit, each.globals[binding.name]) for each in owners)
            elif then:
                found = unit.locals.get((then.line, then.column, binding.name), ())
                yield from ((unit, place) for path, place in found if real(path) == file)

    def places_in(self, file: str) -> dict[tuple[object, ...], Span]:
        """Where the compiler found each binding, by its key."""
        if file not in self._places:
            self._places[file] = {each.key: each.compiled_at for each in index_of(file, self.texts[file]).bindings}
        return self._places[file]

    def setting(self) -> Context | None:
        return next((unit.setting for unit in self.units if unit.setting), None)


class Reading(Files):
    """Keeps the first text that was read of each file."""

    def __init__(self, texts: Texts, kept: dict[str, str]) -> None:
        self._texts, self._kept = texts, kept

    def find(self, path: Path) -> str | None:
        return self._texts.find(path)

    def read(self, path: str) -> str:
        text = self._texts.read(path)
        self._kept.setdefault(real(path), text)
        return text

    def parse(self, path: str, text: str) -> s.SourceFile:
        return index_of(path, text).source


class Recorder:
    """The compiler's observer. It fills an analysis, and tries the code of `files` that the program does not reach."""

    is_guessing = False

    def __init__(
        self, analysis: Analysis, files: Sequence[str], working: Callable[[], None], each_unit: Callable[[Unit], None]
    ) -> None:
        self.analysis, self.working, self._each_unit = analysis, working, each_unit
        self._untried = set(files)
        self._unit = Unit()
        self.warnings: list[Diagnostic] = []
        """Of code that is no part of the program."""

    def entered(self, block: s.Block) -> None:
        self._unit.blocks.add(block.span)

    def declared(self, name: str, span: Span, place: Place) -> None:
        found = self._unit.locals.setdefault((span.line, span.column, name), [])
        if len(found) < _MEANINGS_KEPT and (span.file, place) not in found:
            found.append((span.file, place))

    def stand_in(self, cx: Context, param: s.VariableDeclaration, type: t.Type | None) -> Value | None:
        return None

    def laid_out(self, cx: Context) -> None:
        self._finish(cx)

    def compiled(self, cx: Context, file: str, arguments: Mapping[str, Value], program: Program | None) -> None:
        unit = self._unit
        unit.file, unit.arguments, unit.setting = file, arguments, cx.trial(Tile())
        unit.in_memory = {each.span for each in program.symbols} if program else None
        entered = set(unit.blocks)
        for module in list(cx.tile.modules):
            if not module.library and (name := real(module.source.path)) in self._untried:
                self._untried.remove(name)
                self.warnings += try_unreached(cx, module, unit.blocks)
        unit.blocks = entered
        self._finish(cx)

    def _finish(self, cx: Context) -> None:
        unit, self._unit = self._unit, Unit()
        for module in cx.tile.modules:
            path = module.source.path if module.library else real(module.source.path)
            unit.modules.setdefault(path, []).append(module)
        unit.diagnostics = [*cx.diagnostics, *cx.release_diagnostics()]
        self.analysis.units.append(unit)
        self._each_unit(unit)

    def placed(self, file: str, arguments: Mapping[str, Value], placement: Placement | None, cells: Cells) -> None:
        """A kernel that does not ask where it is has been compiled once, for the first place that it had."""
        alike = [
            each for each in self.analysis.units if each.setting and (each.file, each.arguments) == (file, arguments)
        ]
        same = [each for each in alike if each.setting and each.setting.placement == placement]
        for unit in (same or alike)[-1:]:
            unit.cells.append(cells)

    def found_so_far(self) -> list[Diagnostic]:
        return [*fold(each for unit in self.analysis.units for each in unit.diagnostics), *self.warnings]


def drop_replaced_units(analysis: Analysis) -> None:
    """A design may be compiled more than once, with other colors. A PE runs the last kernel that it was given."""
    placed = [(number, cells) for number, unit in enumerate(analysis.units) for cells in unit.cells]
    if not placed:
        return
    shape = [max(int(cells[axis].max(initial=0)) for _, cells in placed) + 1 for axis in (0, 1)]
    owners = np.full(shape, -1, np.int32)
    for number, cells in placed:
        owners[cells] = number
    kept = set(np.unique(owners).tolist())
    analysis.units = [unit for number, unit in enumerate(analysis.units) if number in kept or not unit.cells]
