"""Compiles a program that has a `layout` block, as `cslc` does, to an image."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.csl import types as t
from meshwright.engine.csl.compiler import (
    ColorValue,
    host_value,
    route_breaches,
    run_block,
    run_compilation,
)
from meshwright.engine.csl.context import Context, Phase
from meshwright.engine.csl.limits import MAX_ERRORS, MAX_STEPS
from meshwright.engine.csl.modules import Module, evaluate_globals, global_named, open_module, try_unused_constants
from meshwright.engine.csl.observer import Cells
from meshwright.engine.csl.plan import LayoutOptions, Plan, TileCode
from meshwright.engine.csl.problems import CslError, GaveUp
from meshwright.engine.csl.sharing import LEAST_SHARERS, Sharer, is_number, varying_params
from meshwright.engine.csl.showing import show
from meshwright.engine.csl.tile import Tile
from meshwright.engine.csl.values import Slot, Value
from meshwright.engine.diagnostics import Diagnostic, Note, Span, error, fold, plural, suggest, warning
from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.image.placed import PlacedRegion
from meshwright.engine.image.program import Program
from meshwright.engine.image.wafer import OwnParam, OwnValues, WaferImage
from meshwright.engine.sdks.verdict import judge
from meshwright.engine.targets.spec import COLORS, MEMCPY_COLORS

__all__ = ["Declared", "LayoutOptions", "arguments_of", "compile_layout", "declare_layout"]

_Mask = NDArray[np.bool_]
_MOST_REGIONS = 256


def compile_layout(
    path: str | Path, options: LayoutOptions, progress: Callable[[str], None] | None = None
) -> WaferImage:
    """A faulty program gives an image with errors among its diagnostics. `progress` is often told what is going on."""
    return _Builder(str(Path(path).absolute()), Plan(options, progress)).build()


class Declared(NamedTuple):
    """What a layout block did. No kernel has been compiled."""

    cx: Context
    plan: Plan
    module: Module
    ok: bool

    def value(self, name: str) -> Value | None:
        """Of one of the file's globals."""
        if name in self.module.source.declarations:
            with suppress(CslError, GaveUp):
                place = global_named(self.cx, self.module, name)
                return place.variable.value if isinstance(place, Slot) else place
        return None


def declare_layout(file: str, options: LayoutOptions) -> Declared:
    builder = _Builder(file, Plan(options))
    cx, plan = builder.cx, builder.plan
    builder.declare()
    is_whole = not cx.errors and cx.placement is not None and (plan.code_at[cx.placement.rect.slices] >= 0).all()
    return Declared(cx, plan, (cx.tile.modules or [cx.frame.module])[0], bool(is_whole))


def arguments_of(options: LayoutOptions) -> dict[str, Value]:
    given = {**options.params, **{name: ColorValue(number) for name, number in options.colors.items()}}
    return {name: host_value(value) for name, value in given.items()}


class _Builder:
    def __init__(self, file: str, plan: Plan) -> None:
        self.file, self.plan, self.options = file, plan, plan.options
        self.cx = Context(plan.options.sources(), Tile(), None, self.plan)
        self.diagnostics: list[Diagnostic] = []
        self.programs: list[Program] = []
        self.colors: dict[str, int] = {}
        self.own_values: list[OwnValues] = []
        self.own_params: list[OwnParam] = []

    def declare(self) -> None:
        run_compilation(self.cx, self.file, self._run_layout)
        if self.cx.observer:
            self.cx.observer.laid_out(self.cx)

    def build(self) -> WaferImage:
        cx, plan = self.cx, self.plan
        self.declare()
        self.diagnostics += cx.diagnostics
        program_at = np.full_like(plan.code_at, -1)
        rect = cx.placement.rect if cx.placement else Rect(0, 0, 0, 0)
        if not cx.errors:
            self._check_coverage(rect)
            self._compile_tiles(program_at)
            self._check_routes()
        options = self.options
        breaches = [
            *options.breaches,
            *cx.sources.breaches.values(),
            *route_breaches(plan.routes.routes, options.target),
        ]
        verdict = judge(breaches, options.sdk, strict=options.warnings_as_errors)
        return WaferImage(
            target=options.target,
            routes=plan.routes,
            programs=tuple(self.programs),
            program_at=program_at,
            regions=tuple(self._regions(rect)),
            colors=self.colors,
            memcpy=rect if options.memcpy and rect.area else None,
            channels=options.channels,
            diagnostics=tuple(fold([*self.diagnostics, *verdict.diagnostics])),
            sdk=options.sdk,
            taken_by=verdict.taken_by,
            own_values=tuple(self.own_values),
            own_params=tuple(self.own_params),
        )

    def _run_layout(self) -> None:
        cx = self.cx
        module = open_module(cx, self.file, arguments_of(self.options))
        if len(module.source.layouts) != 1:
            blocks = module.source.layouts
            message = "a program has only one layout block" if blocks else "this file has no layout block"
            raise CslError("no-layout", message, blocks[1].span if blocks else None)
        run_block(cx, module, module.source.layouts[0], Phase.LAYOUT)
        if cx.placement is None and not cx.errors:
            raise CslError("no-layout", "the layout never calls @set_rectangle", module.source.layouts[0].span)
        if not any(code.path == self.file for code in self.plan.codes) and not cx.errors:
            evaluate_globals(cx, module)
            for block in module.source.comptime_blocks:
                run_block(cx, module, block, Phase.TOP_LEVEL)
            try_unused_constants(cx, module)
        for name, place in module.globals.items():
            if isinstance(place, Slot) and place.type is t.COLOR and place.variable.value.data < COLORS:
                self.colors[name] = place.variable.value.data

    def _error(self, code: str, message: str, span: Span | None, cells: Cells, *notes: Note) -> None:
        self.diagnostics.append(error(code, message, span, _points(cells), notes))

    def _check_coverage(self, rect: Rect) -> None:
        rows, columns = np.nonzero(self.plan.code_at[rect.slices] < 0)
        if len(rows):
            first = Point(int(columns[0]), int(rows[0]))
            message = f"@set_tile_code is not called for {plural(len(rows), 'PE')} of the rectangle, such as {first}"
            self._error("missing-tile", message, self.plan.span, (rows + rect.y, columns + rect.x))

    def _compile_tiles(self, program_at: NDArray[np.int32]) -> None:
        failures, done, codes = 0, 0, self.plan.codes
        places = list(_groups(self.plan.code_at, len(codes)))

        def working() -> None:
            self.plan.progress(f"compiling kernel {done + 1:,} of {len(codes):,}")

        working()
        for family in self._families():
            code = codes[family[0]]
            sharer = Sharer(partial(self._context_for, code), code.path, [codes[each].arguments for each in family])
            for members, cx, program, own in sharer.groups(working):
                numbers = [family[each] for each in members]
                rows, columns = (np.concatenate([places[each][axis] for each in numbers]) for axis in (0, 1))
                self._add_tile(codes[numbers[0]], cx, program, (rows, columns), program_at)
                if program and numbers[1:]:
                    counts = [len(places[each][0]) for each in numbers]
                    self._add_own([codes[each] for each in numbers], own, (rows, columns), counts)
                done += len(members)
                if done < len(codes):
                    working()
                if not program:
                    failures += 1
                    if failures >= MAX_ERRORS or cx.steps > MAX_STEPS:
                        return

    def _families(self) -> list[list[int]]:
        """The numbers of the codes that may share programs. An editor shows each PE's values, so there none do."""
        codes, families = self.plan.codes, dict[object, list[int]]()
        if self.cx.observer or not self.options.shares_programs or len(codes) < LEAST_SHARERS:
            return [[number] for number in range(len(codes))]
        for number, code in enumerate(codes):
            others = ((name, each.type if is_number(each) else each) for name, each in code.arguments.items())
            families.setdefault((code.path, code.span, *others), []).append(number)
        return list(families.values())

    def _context_for(self, code: TileCode) -> Context:
        cx = Context(self.cx.sources, Tile(), self.cx.placement)
        cx.params_from_host, cx.outer_files = code.from_host, (self.file,)
        cx.export_names, cx.span = tuple(self.plan.export_names), code.span
        return cx

    def _add_tile(
        self, code: TileCode, cx: Context, program: Program | None, cells: Cells, program_at: NDArray[np.int32]
    ) -> None:
        if cx.observer:
            cx.observer.placed(code.path, code.arguments, cx.placement, cells)
        for each in cx.diagnostics:
            notes = (*each.notes, Note("in the code set here", code.span)) if each.is_error else each.notes
            self.diagnostics.append(replace(each, pes=_points(cells), notes=notes))
        if program:
            program_at[cells] = len(self.programs)
            self.programs.append(replace(program, set_at=code.span))
            self._check_tile(code, cx.tile, cells)
            self._add_routes(cx.tile, cells)

    def _add_own(self, codes: list[TileCode], own: dict[str, list[bytes]], cells: Cells, counts: list[int]) -> None:
        """Of the program that was added last. Each code has so many of the cells."""
        program = len(self.programs) - 1
        for name, values in own.items():
            data = np.frombuffer(b"".join(values), np.uint8).reshape(len(values), -1)
            self.own_values.append(OwnValues(program, name, cells, np.repeat(data, counts, axis=0)))
        for name in varying_params([each.arguments for each in codes]):
            texts = np.array([show(each.arguments[name]) for each in codes], np.bytes_)
            self.own_params.append(OwnParam(program, name, cells, np.repeat(texts, counts)))

    def _check_tile(self, code: TileCode, tile: Tile, cells: Cells) -> None:
        if tile.memcpy and not self.options.memcpy:
            self._error("no-memcpy", "this kernel imports <memcpy/memcpy>, so cslc needs --memcpy", tile.memcpy, cells)
        if self.options.memcpy and not tile.memcpy:
            message = f"{Path(code.path).name} does not import <memcpy/memcpy>, which every PE needs on the machine"
            self.diagnostics.append(warning("no-memcpy", message, code.span, _points(cells)))
        if tile.memcpy:
            self._check_memcpy_columns(code, tile, cells)
        for name, (symbol, span) in tile.exports.items():
            declared = self.plan.export_names.get(name)
            if declared is None:
                message = f"the layout has no @export_name for {name!r}{suggest(name, self.plan.export_names)}"
                self._error("unknown-export", message, span, cells)
            elif declared.type is not symbol.type:
                message = f"{name!r} is of type {symbol.type}, but the layout exports it as {declared.type}"
                self._error("type-error", message, span, cells, Note("exported here", declared.span))
            elif isinstance(symbol, Slot) and declared.mutable != symbol.mutable:
                keyword, wanted = ("var", "true") if symbol.mutable else ("const", "false")
                message = f"{name!r} is a {keyword}, so the last argument of its @export_name must be {wanted}"
                self._error("type-error", message, span, cells, Note("exported here", declared.span))

    def _check_memcpy_columns(self, code: TileCode, tile: Tile, cells: Cells) -> None:
        """The columns between the first and the last are all alike to memcpy."""
        assert self.cx.placement is not None
        rect, (rows, columns), (is_first, is_last) = self.cx.placement.rect, cells, tile.memcpy_edges
        wrong = ((columns == rect.x) != is_first) | ((columns == rect.right - 1) != is_last)
        if wrong.any():
            message = "memcpy's get_params was given another column than the PE's own; copies may hang on the machine"
            pes = _points((rows[wrong], columns[wrong]))
            self.diagnostics.append(warning("memcpy-column", message, code.span, pes))

    def _add_routes(self, tile: Tile, cells: Cells) -> None:
        table = self.plan.routes
        for color, route in (*tile.routes.items(), *tile.stream_routes().items()):
            plane = table.plane(color)
            if (taken := plane[cells] >= 0).any():
                streams = Direction.HOST in route.rx | route.tx
                reason = "routed by memcpy, which streams on it" if streams else "configured twice"
                message = f"color {color} is {reason}"
                other = table.routes[plane[cells][taken][0]].span
                first, second = (other, route.span) if streams else (route.span, other)
                clashing = cells[0][taken], cells[1][taken]
                self._error("route-conflict", message, first, clashing, Note("also configured here", second))
            plane[cells] = table.intern(route)
        for color, span in tile.filters_used.items():
            if (bare := ~self._filtered(color)[cells]).any():
                self._error("no-filter", f"color {color} has no filter", span, (cells[0][bare], cells[1][bare]))

    def _filtered(self, color: int) -> _Mask:
        table = self.plan.routes
        has_filter = np.array([*(bool(route.filter.kind) for route in table.routes), False])
        return has_filter[table.planes[color]] if color in table.planes else np.zeros(self.plan.code_at.shape, bool)

    def _check_routes(self) -> None:
        table, spec = self.plan.routes, self.cx.spec
        reserved = [color for color in MEMCPY_COLORS if self.options.memcpy and color in table.planes]
        for color in reserved:
            cells = _where(table.planes[color] >= 0)
            if len(cells[0]):
                span = table.routes[table.planes[color][cells][0]].span
                self._error("memcpy-reserved", f"color {color} is reserved for memcpy", span, cells)
        if spans := [route.span for route in table.routes if route.filter.kind]:
            crowded = np.sum([self._filtered(color) for color in table.planes], axis=0) > spec.filters
            if crowded.any():
                message = f"a PE has only {spec.filters} filters on {spec.arch}"
                self._error("too-many-filters", message, spans[-1], _where(crowded))

    def _regions(self, rect: Rect) -> Iterator[PlacedRegion]:
        """Rectangles of PEs that run the same file."""
        found = self.plan.kernel_rects(rect, _MOST_REGIONS)
        if found is None:
            yield PlacedRegion("program", rect, self.file, self.plan.span)
            return
        spans = {code.path: code.span for code in reversed(self.plan.codes)}
        totals, seen = Counter(Path(path).stem for path, _ in found), Counter[str]()
        for path, area in found:
            stem = Path(path).stem
            seen[stem] += 1
            name = f"{stem}_{seen[stem]}" if totals[stem] > 1 else stem
            yield PlacedRegion(name, area._replace(x=area.x + rect.x, y=area.y + rect.y), path, spans[path])


def _where(mask: _Mask) -> Cells:
    rows, columns = np.nonzero(mask)
    return rows, columns


def _points(cells: Cells) -> tuple[Point, ...]:
    return tuple(map(Point, cells[1].tolist(), cells[0].tolist()))


def _groups(indexes: NDArray[np.int32], count: int) -> Iterator[Cells]:
    """The PEs that hold each index from 0 up."""
    order = np.argsort(indexes, axis=None, kind="stable")
    starts = np.searchsorted(indexes.ravel()[order], np.arange(count + 1))
    for number in range(count):
        yield np.divmod(order[starts[number] : starts[number + 1]], indexes.shape[1])
