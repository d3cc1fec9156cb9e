"""The evaluator's state. One walk of the syntax tree both interprets comptime code and lowers run-time code."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from enum import Enum, IntEnum
from typing import TYPE_CHECKING, Any, TypeVar

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.emitter import Emitter, Label
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.limits import ELEMENTS_PER_STEP, MAX_ERRORS, MAX_STEPS
from meshwright.engine.csl.observer import OBSERVER
from meshwright.engine.csl.problems import AlreadyReported, CslError, GaveUp, type_error
from meshwright.engine.csl.values import Operand, Place, Value
from meshwright.engine.diagnostics import Diagnostic, Note, Span, error, warning
from meshwright.engine.sdks.table import holds
from meshwright.engine.sdks.verdict import Breach, judge

if TYPE_CHECKING:
    from meshwright.engine.csl.exits import Exit
    from meshwright.engine.csl.modules import Module
    from meshwright.engine.csl.plan import Plan
    from meshwright.engine.csl.sources import Sources
    from meshwright.engine.csl.tile import Placement, Tile

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_LONGEST_CHAIN = 8
_PAST_A_LIMIT = ("comptime-limit", "import-cycle", "too-much-code")
"""Going on after one of these could only run into it again."""


class Phase(Enum):
    """What is being evaluated, which decides the builtins that may be called."""

    GLOBAL = "a global's initializer"
    TOP_LEVEL = "a top-level comptime block"
    LAYOUT = "a layout block"
    FUNCTION = "a function that runs on the PE"


class Access(IntEnum):
    READ = 0
    WRITE = 1
    ADDRESS = 2


_EVALUATORS: dict[type, Callable[[Context, Any, t.Type | None], Operand]] = {}
_LOCATORS: dict[type, Callable[[Context, Any, Access], Place]] = {}


def evaluates(*nodes: type[s.Node]) -> Callable[[_Handler], _Handler]:
    """Registers `handler(context, node, wanted type or None) -> Operand`."""
    return lambda handler: _register(_EVALUATORS, nodes, handler)


def locates(*nodes: type[s.Node]) -> Callable[[_Handler], _Handler]:
    """Registers `handler(context, node, access) -> Place`, for what can be assigned to or pointed at."""
    return lambda handler: _register(_LOCATORS, nodes, handler)


def _register(table: dict[type, Any], nodes: tuple[type[s.Node], ...], handler: _Handler) -> _Handler:
    table.update(dict.fromkeys(nodes, handler))
    return handler


class Frame:
    """The names and the ways out of one call of a function, or of one piece of top-level code."""

    __slots__ = ("declared", "exits", "module", "names", "scope_end", "scope_start", "visible")

    def __init__(self, module: Module, visible: bool = True) -> None:
        self.module = module
        self.visible = visible
        """A debugger sees its lines and locals; not so for a library's inline function."""
        self.names: dict[str, Place | None] = {}
        """None marks a name whose declaration failed."""
        self.declared: list[tuple[str, Place | None]] = []
        """Each name in scope, with what it hides. The innermost block's begin at `scope_start`."""
        self.scope_start = 0
        self.exits: list[Exit] = []
        self.scope_end: Label | None = None


class Context:
    """One compilation: of a kernel with its params, or of a layout."""

    frame: Frame

    def __init__(self, sources: Sources, tile: Tile, placement: Placement | None, plan: Plan | None = None) -> None:
        self.sources, self.tile, self.plan = sources, tile, plan
        self.spec = sources.target.wafer
        self.observer = OBSERVER.get()
        self.placement = placement
        self.reads_placement = False
        self.params_from_host = True
        self.outer_files: tuple[str, ...] = ()
        """The layout's file: a kernel's imports may be relative to it."""
        self.export_names: tuple[str, ...] = ()
        self.phase = Phase.GLOBAL
        self.comptime = True
        self.out = Emitter()
        self.span: Span | None = None
        """Of the builtin being called."""
        self.statement: Span | None = None
        """Of the statement or the global being evaluated, for warnings."""
        self.declaring: s.Declaration | None = None
        """The global whose initializer is being evaluated."""
        self.branch_depth = 0
        """How many run-time branches and loops enclose this point."""
        self.call_depth = 0
        self.steps = 0
        self.effects = 0
        """Counts what comptime code does besides computing, to tell which calls may be remembered."""
        self.results: dict[tuple[object, ...], Operand] = {}
        self.instead: dict[s.Node, Callable[[Context, s.Node, bool], Operand | None]] = {}
        """Asked first for some nodes, and told whether only the value is wanted. None leaves a node to its handler."""
        self.chain: tuple[Note, ...] = ()
        """What led to the function being lowered."""
        self._diagnostics: dict[tuple[str, Span | None], Diagnostic] = {}
        self.errors = 0
        """Counts those that are not reported too, because they repeat another."""
        self._reported = 0

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(self._diagnostics.values())

    def trial(self, tile: Tile) -> Context:
        """For trying code that is no part of the program: what it finds stays with it."""
        trial = Context(copy(self.sources), tile, self.placement, self.plan)
        trial.sources.breaches, trial.frame = {}, self.frame
        trial.outer_files, trial.params_from_host = self.outer_files, self.params_from_host
        trial.export_names = self.export_names
        return trial

    def value(self, node: s.Node, wanted: t.Type | None = None) -> Operand:
        """`wanted` settles the type of literals under run-time control flow; the result may have another type."""
        self.steps += 1
        try:
            if self.instead and node in self.instead and (found := self.instead[node](self, node, True)):
                return found
            return _EVALUATORS[node.__class__](self, node, wanted)
        except CslError as problem:
            problem.span = problem.span or node.span
            raise

    def place(self, node: s.Node, access: Access = Access.READ) -> Place:
        locator = _LOCATORS.get(node.__class__)
        try:
            if locator and node in self.instead:
                self.instead[node](self, node, False)
            return locator(self, node, access) if locator else self.value(node)
        except CslError as problem:
            problem.span = problem.span or node.span
            raise

    def constant(self, node: s.Node, wanted: t.Type | None = None) -> Value:
        """Evaluates at compile time, calls and all."""
        outer, self.comptime = self.comptime, True
        try:
            result = self.value(node, wanted)
        finally:
            self.comptime = outer
        if not isinstance(result, Value):
            raise CslError("not-comptime", "this value is not known at compile time", node.span)
        return result

    def type(self, node: s.Node) -> t.Type:
        result = self.constant(node)
        if not isinstance(result.data, t.Type):
            raise type_error(f"expected a type, found a value of type {result.type}", node.span)
        return result.data

    def spend(self, steps: int) -> None:
        """Whatever can repeat, or takes time out of proportion to its text, comes through here."""
        self.steps += steps
        if self.observer:
            self.observer.working()
        if self.steps > MAX_STEPS:
            message = f"comptime code has not finished after {MAX_STEPS:,} steps; is it endless?"
            raise CslError("comptime-limit", message)

    def spend_on(self, type: t.Type) -> None:
        """For making, copying or comparing a whole value."""
        self.spend(type.elements // ELEMENTS_PER_STEP)

    def mark_line(self, span: Span) -> None:
        if self.frame.visible and not self.comptime:
            self.out.span = span

    def report(self, problem: CslError) -> None:
        self.errors += 1
        if isinstance(problem, AlreadyReported):
            return
        span, notes = self._users_place(problem.span, [*problem.notes, *self.chain, *self.frame.module.chain])
        self._reported += (problem.message, span) not in self._diagnostics
        self._add(error(problem.code, problem.message, span, notes=notes))
        if self._reported >= MAX_ERRORS or problem.code in _PAST_A_LIMIT:
            raise GaveUp

    def warn(self, code: str, message: str, span: Span | None = None, *notes: Note) -> None:
        self._add(warning(code, message, self.users_span(span), notes=notes))

    def breach(self, rule: str, message: str, span: Span | None = None, *notes: Note) -> None:
        """Records that a release's rule is met here, and goes on. Our own libraries are not held to the rules."""
        span = span or self.span
        if not (span and is_library(span.file)):
            self.sources.breaches.setdefault((rule, message, span), Breach(rule, message, span, notes))

    def release_diagnostics(self) -> list[Diagnostic]:
        """What the named release says of the breaches so far. With none named, only a whole program is judged."""
        sources = self.sources
        return judge(sources.breaches.values(), sources.sdk).diagnostics if sources.sdk else []

    def too_new(self, feature: str, span: Span | None = None) -> None:
        self.breach("added-in-2-10", f"{feature} came with SDK 2.10; do without it, or move up", span)

    def differs(self, rule: str, message: str, span: Span | None = None) -> bool:
        """Whether the named release gives this place the rule's meaning. With none named, it may be warned of."""
        self.breach(rule, message, span)
        return holds(rule, self.sources.sdk)

    def users_span(self, span: Span | None = None) -> Span | None:
        """For a place inside one of our libraries, the user's line that led there."""
        span = span or self.span
        return self._users_place(span, [Note("", self.out.span), *self.chain, *self.frame.module.chain])[0]

    def _add(self, diagnostic: Diagnostic) -> None:
        self._diagnostics.setdefault((diagnostic.message, diagnostic.span), diagnostic)

    def _users_place(self, span: Span | None, notes: list[Note]) -> tuple[Span | None, list[Note]]:
        """A fault inside one of our libraries is the caller's to mend."""
        notes = list(dict.fromkeys(notes))
        if span and is_library(span.file):
            for position, note in enumerate(notes):
                if note.span and not is_library(note.span.file):
                    inside = Note("found inside the library, here", span)
                    return note.span, [inside, *notes[position + 1 :][:_LONGEST_CHAIN]]
        return span, notes[:_LONGEST_CHAIN]
