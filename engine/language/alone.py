"""Checks a CSL file that nothing is known to use, and whose params therefore have no values.

It is compiled with made-up values, and again with others. A fault counts if it is the same both times, and is of a
kind whose message would show the values. What needs a param that cannot be made up, such as a struct of unknown
fields, is skipped.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, product

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.compiler import compile_tile
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.layout import LayoutOptions, arguments_of, declare_layout
from meshwright.engine.csl.numbers import from_float
from meshwright.engine.csl.observer import observed_by
from meshwright.engine.csl.problems import AlreadyReported
from meshwright.engine.csl.tile import Placement, Tile
from meshwright.engine.csl.values import Value
from meshwright.engine.diagnostics import Diagnostic, Severity, Span, fold
from meshwright.engine.geometry import Direction, Rect
from meshwright.engine.language.analysis import Analysis, Reading, Recorder
from meshwright.engine.language.texts import Texts
from meshwright.engine.language.unreached import UNUSED_FAULT
from meshwright.engine.sdks.verdict import judge

NO_PARAMS = "no-params"
_NUMBERS = ((8, 12, 16, 20), (48, 40, 32, 24))
"""Those of each turn. One rises and one falls, so that no difference or quotient of two is the same in both."""
_FIRST_IDS = {t.LOCAL_TASK_ID: 8, t.CONTROL_TASK_ID: 40}
_LOWEST_FREE_QUEUE = 2
_LONGEST_ARRAY = 64
_WHATEVER_THE_VALUES = frozenset(
    """
    const-written dependency-loop deprecated float-width misplaced missing-file missing-index missing-library
    missing-param no-such-member not-comptime out-of-bounds redeclared shadowed task-conflict type-error
    undeclared-name unknown-builtin unknown-param unsupported unused-fault vendor-refuses wrong-target
    """.split()  # noqa: SIM905
)


class _Guesser(Recorder):
    is_guessing = True

    def __init__(self, analysis: Analysis, file: str, working: Callable[[], None], turn: int, truth: bool) -> None:
        super().__init__(analysis, [file], working, lambda unit: None)
        self.turn, self.truth = turn, truth
        self.guessed: dict[str, None] = {}
        self.choices = 0
        """The values that `truth` has decided."""
        self._ids = Counter[t.Type]()
        self._numbers = cycle(_NUMBERS[turn])

    def stand_in(self, cx: Context, param: s.VariableDeclaration, type: t.Type | None) -> Value | None:
        if cx.frame.module.importer:
            return None
        self.guessed[param.name] = None
        return self._made_up(type)

    def _made_up(self, type: t.Type | None) -> Value:
        if isinstance(type, t.IntType):
            return Value(type, int(min(next(self._numbers), type.highest)))
        if isinstance(type, t.FloatType) and type is not t.CB16:
            return from_float(type, next(self._numbers) + 0.5)
        if type is t.BOOL or isinstance(type, t.EnumType):
            self.choices += 1
            choices = list(type.members.values()) if isinstance(type, t.EnumType) else [False, True]
            return Value(type, choices[-1 if self.truth else 0] if choices else 0)
        if type is t.DIRECTION:
            return Value(type, (Direction.EAST, Direction.SOUTH)[self.turn].value)
        if isinstance(type, t.IdType):
            self._ids[type] += 1
            return Value(type, _FIRST_IDS.get(type, _LOWEST_FREE_QUEUE) + (self._ids[type] + self.turn) % 4)
        if type is t.TYPE:
            return Value(type, (t.F32, t.F16)[self.turn])
        if isinstance(type, t.ArrayType) and type.count <= _LONGEST_ARRAY:
            return Value(type, tuple(self._made_up(type.element) for _ in range(type.count)))
        if isinstance(type, t.StructType) and not type.is_union:
            return Value(type, tuple(map(self._made_up, type.types)))
        raise AlreadyReported


def check_alone(file: str, texts: Texts, choices: Sequence[LayoutOptions], working: Callable[[], None]) -> Analysis:
    """Under the first of the choices that finds no fault, or else the one that finds fewest."""
    found = []
    for options in choices:
        found.append(_check(file, texts, options, working))
        if not any(found[-1].faults):
            break
    return min(found, key=lambda analysis: analysis.faults)


def _check(file: str, texts: Texts, options: LayoutOptions, working: Callable[[], None]) -> Analysis:
    analysis = Analysis("")
    options = replace(options, files=Reading(texts, analysis.texts))
    is_layout = bool(texts.index(file).source.layouts)
    found: dict[tuple[bool, int], list[Diagnostic]] = {}
    for truth, turn in product((False, True), (0, 1)):
        guesser = _Guesser(analysis, file, working, turn, truth)
        with observed_by(guesser):
            cx = declare_layout(file, options).cx if is_layout else _compile(file, options, _NUMBERS[turn][0])
        verdict = judge(cx.sources.breaches.values(), cx.sources.sdk)
        found[truth, turn] = [*cx.diagnostics, *verdict.diagnostics, *guesser.warnings]
        place = ["the rectangle"] if cx.reads_placement and not is_layout else []
        analysis.guessed = tuple(dict.fromkeys([*analysis.guessed, *guesser.guessed, *place]))
        if not analysis.guessed or (turn and not guesser.choices):
            break
    if not analysis.guessed:
        analysis.diagnostics = fold(found[False, 0])
        return analysis
    message = (
        "nothing was found that uses this file, so it is checked for names, types and indexes alone, "
        f"and what depends on {', '.join(analysis.guessed)} is not checked"
    )
    hint = Diagnostic(Severity.HINT, NO_PARAMS, message, Span(file))
    analysis.diagnostics = [*fold(_lasting(found, guesser.choices)), hint]
    return analysis


def _lasting(found: dict[tuple[bool, int], list[Diagnostic]], choices: int) -> Iterator[Diagnostic]:
    """The faults that both turns have.

    Several bools are tried all false and all true, which perhaps no PE has. An error of only one of those is a warning.
    """
    seen = {run: {(each.message, each.span) for each in faults} for run, faults in found.items()}
    for (truth, turn), faults in found.items():
        for each in faults:
            fault = each.message, each.span
            if each.code not in _WHATEVER_THE_VALUES or fault not in seen[truth, 1 - turn]:
                continue
            if each.is_error and choices > 1 and not all(fault in faults for faults in seen.values()):
                message = f"for some values of the params, {each.message}"
                each = replace(each, severity=Severity.WARNING, code=UNUSED_FAULT, message=message)
            yield each


def _compile(file: str, options: LayoutOptions, size: int) -> Context:
    cx = Context(options.sources(), Tile(), Placement(Rect(0, 0, size, size), size, size))
    compile_tile(cx, file, arguments_of(options))
    return cx
