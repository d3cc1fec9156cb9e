"""Finds the tables of a design that give what a `layout.csl` gives, at as many settings of its params as can be."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.engine.compile.memcpy.libraries import MEMCPY_CALL, imports_of
from meshwright.engine.compile.params import Plane
from meshwright.engine.csl import types as t
from meshwright.engine.csl.layout import LayoutOptions
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.csl_text import names_in_csl
from meshwright.engine.design.memcpy import INPUT_STREAMS, OUTPUT_STREAMS
from meshwright.engine.design.model import Design, Origin
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.params import by_pes
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.export.import_folding import fold
from meshwright.engine.export.memcpy.importing.literals import spelled
from meshwright.engine.export.memcpy.importing.samples import MOST_REGIONS, Sample, other_samples, take_sample
from meshwright.engine.export.memcpy.importing.source import MEMCPY_LIBRARY, LayoutSource
from meshwright.engine.export.memcpy.to_csl import Untranslatable
from meshwright.engine.files.paths import relative

_FOLDED_FROM = 4
"""The largest samples, which show best whether a column is the second or the last but one."""


def refusal(why: str, span: Span | None) -> DiagnosticError:
    return DiagnosticError(error("cannot-import", why, span))


class Tables:
    def __init__(self, file: str, options: LayoutOptions, folder: Path) -> None:
        base = take_sample(file, options, {})
        if base is None:
            raise refusal(f"its kernels lie in more than {MOST_REGIONS} rectangles, each of them a region", Span(file))
        self._base, self._folder, self._options = base, folder, options
        for code in base.declared.plan.codes:
            if code.from_host or is_library(code.path):
                where = "the layout's own file" if code.from_host else "a library"
                raise refusal(
                    f"this tile's code is in {where}, and a region needs a kernel's file of its own", code.span
                )
        self._source = LayoutSource(base.declared, options.params, folder)
        self._variable = [
            name for name, value in self._source.parameters.items() if type(value) is int and name in options.params
        ]
        self._others = list(other_samples(file, options, base, self._variable))
        self._failed: set[Sample] = {each for each in self._others if each.kernels != base.kernels}
        self.pinned: list[str] = []
        """The params at whose other values the design would not be the layout."""

    def document(self) -> dict[str, Any]:
        source, base, memcpy = self._source, self._base, self._memcpy()
        size, assertions = source.size(), source.assertions()
        self._adopt(memcpy)
        places = [self._place(region, size) for region in range(len(base.rects))]
        candidates = [
            {name: [MEMCPY_CALL, *source.candidates(name, (x, y))] for name in base.param_names(region)}
            for region, (x, y, _, _) in enumerate(places)
        ]
        for region in range(len(places)):  # every color needs its name before any table is tried
            for name in candidates[region]:
                with suppress(DiagnosticError):
                    list(self._literals(base, region, name))
        colors = [list(map(source.color_named, base.routed(region))) for region in range(len(places))]
        self._adopt(memcpy)
        regions: dict[str, Any] = {}
        for region, place in enumerate(places):
            name = free_name(regions, identifier(Path(base.kernels[region]).stem))
            regions[name] = self._region(region, place, candidates[region], colors[region])
        first = next(iter(regions))
        if conditions := [*self._bounds(), *assertions]:
            requires = " and ".join(f"({each})" if " or " in each or " if " in each else each for each in conditions)
            regions[first] = {"kernel": None, "size": None, "at": None, "requires": requires} | regions[first]
        return {**self._used_names([memcpy, regions]), "memcpy": memcpy, "regions": regions}

    def _samples(self) -> list[Sample]:
        return [self._base, *(each for each in self._others if each not in self._failed)]

    def _adopt(self, memcpy: dict[str, Any]) -> None:
        tables = {**self._source.sections, "memcpy": memcpy}
        design = Design.model_validate(tables).with_origin(Origin(folder=self._folder))
        self._base.adopt(design)
        for sample in self._samples()[1:]:
            try:
                sample.adopt(design)
            except DiagnosticError:
                self._failed.add(sample)

    def _best(self, options: list[Any], fits: Callable[[Sample, Any], bool]) -> Any:
        """The first that fits the layout as it was compiled, and the most others. None if none fits it."""
        best, least = None, None
        for option in (each for each in options if fits(self._base, each)):
            missed = {each for each in self._samples()[1:] if not fits(each, option)}
            if least is None or len(missed) < len(least):
                best, least = option, missed
            if not least:
                break
        self._failed |= least or set()
        return best

    def _memcpy(self) -> dict[str, Any]:
        options, modules = self._options, self._base.declared.cx.tile.modules
        given = next((each.arguments for each in modules if each.source.path.endswith(MEMCPY_LIBRARY)), {})
        table: dict[str, Any] = {"channels": options.channels}
        table |= {key: getattr(options, key) for key in ("west_buffer", "east_buffer") if getattr(options, key)}
        for key in (each for each in (*INPUT_STREAMS, *OUTPUT_STREAMS, "LAUNCH") if each in given):
            if (value := given[key]).type is t.COLOR:
                table[key] = f"@{self._source.color_named(value.data)}"
            elif isinstance(value.type, t.IntType):
                written = (
                    each for each in self._source.candidates(key, ("0", "0")) if not str(each).startswith(("`", "@"))
                )
                table[key] = next(
                    (each for each in written if self._source.evaluated(str(each)) == value.data), value.data
                )
        return table

    def _place(self, region: int, size: list[str | None]) -> tuple[str, str, str, str]:
        """A region's x, y, width and height, as expressions. `size` is the whole layout's."""

        def side(index: int) -> str:
            value, whole = self._base.rects[region][index], size[index % 2]
            named = [
                each for each in (whole, *size, *self._variable) if each and self._source.evaluated(each) is not None
            ]
            shifted = [summed(each, value - int(self._source.evaluated(each) or 0)) for each in named]
            exact = [each for each in named[:1] if index >= 2 and each in shifted]
            return str(
                self._best([*exact, str(value), *shifted], lambda sample, text: _is(sample, text, region, index))
            )

        return side(0), side(1), side(2), side(3)

    def _region(
        self, region: int, place: tuple[str, ...], candidates: dict[str, list[Any]], colors: list[str]
    ) -> dict[str, Any]:
        kernel = self._base.kernels[region]
        params = {name: self._param(region, name, written) for name, written in candidates.items()}
        automatic = imports_of(Path(kernel), Files()).memcpy
        if automatic and params.get(automatic) == MEMCPY_CALL:
            del params[automatic]
        paint = {color: self._paint(region, color) for color in colors}
        for sample in self._samples()[1:]:
            has_more = {*sample.routed(region)} - {sample.numbers[each] for each in colors}
            if has_more or {*sample.param_names(region)} - {*candidates}:
                self._failed.add(sample)
        x, y, width, height = (int(each) if each.isdigit() else each for each in place)
        return {
            "kernel": relative(kernel, self._folder),
            "size": [width, height],
            "at": [x, y],
            "params": params,
            "paint": paint,
        }

    def _to_fold_from(self) -> list[Sample]:
        return [
            *sorted(self._samples(), key=lambda each: (-min(each.rect.size), -each.rect.area))[:_FOLDED_FROM],
            self._base,
        ]

    def _paint(self, region: int, color: str) -> Any:
        planes = (sample.route(region, color) for sample in self._to_fold_from())
        tables = [table for plane, texts in planes for table in _folds(plane, texts)]
        return self._best(tables, lambda sample, table: sample.has_route(region, color, by_pes(table)))

    def _param(self, region: int, name: str, candidates: list[Any]) -> Any:
        def fits(sample: Sample, table: Any) -> bool:
            return sample.has_param(region, name, by_pes(table))

        whole = [each for each in candidates if fits(self._base, each)]
        tables = [*whole]
        if not any(all(fits(sample, each) for sample in self._samples()) for each in whole):
            for sample in self._to_fold_from():
                try:
                    tables += self._folded(sample, region, name, candidates)
                except DiagnosticError:
                    if sample is self._base and not whole:  # nothing else could say it
                        raise
        if (best := self._best(tables, fits)) is None:
            raise self._unsayable(self._base, region, name)
        return best

    def _folded(self, sample: Sample, region: int, name: str, candidates: list[Any]) -> list[Any]:
        """Each PE gets the candidate that serves the most, or else its value spelled out."""
        given_at, _ = sample.param(region, name)
        plane, left, values = np.full_like(given_at, -1), given_at >= 0, list[Any]()
        while left.any():
            best = max(candidates, key=lambda each: np.count_nonzero(sample.agreement(region, name, each) & left))
            if not (served := sample.agreement(region, name, best) & left).any():
                break
            plane[served], left = len(values), left & ~served
            values.append(best)
        for index, literal in self._literals(sample, region, name, np.unique(given_at[left]).tolist()):
            plane[left & (given_at == index)] = len(values)
            values.append(literal)
        return _folds(plane, values)

    def _literals(
        self, sample: Sample, region: int, name: str, indexes: list[int] | None = None
    ) -> Iterator[tuple[int, Any]]:
        given_at, given = sample.param(region, name)
        is_declared = name in sample.types[sample.kernels[region]]
        data_tasks_on = t.INPUT_QUEUE if self._options.target.wafer.queues_own_colors else t.COLOR
        for index in np.unique(given_at[given_at >= 0]).tolist() if indexes is None else indexes:
            try:
                yield index, spelled(given[index], is_declared, self._source.color_named, data_tasks_on)
            except Untranslatable:
                raise self._unsayable(sample, region, name) from None

    def _unsayable(self, sample: Sample, region: int, name: str) -> DiagnosticError:
        code = next(each for each in sample.declared.plan.codes if each.path == sample.kernels[region])
        why = "it is not an expression of the layout's params and the tile's place, and cannot be spelled out"
        return refusal(f"a design cannot give the param {name}: {why}", code.span)

    def _bounds(self) -> Iterator[str]:
        """Conditions on the params that leave out the samples at which the design differs from the layout."""
        for name in self._variable:
            value, tried = int(self._options.params[name]), [each for each in self._others if name in each.changed]
            alone = [each for each in tried if len(each.changed) == 1]
            wrong = [each.changed[name] for each in alone or tried if each in self._failed]
            if not tried and name in self._source.colors.values():  # no other number is free, and it is no size
                continue
            if not tried or any(each > value for each in wrong) or len(wrong) == len(tried):
                self.pinned.append(name)
                yield f"{name} == {value}"
            elif wrong:
                yield f"{name} > {max(wrong)}"
        for sample in (each for each in self._failed if len(each.changed) > 1 and not {*self.pinned} & {*each.changed}):
            self.pinned += sample.changed
            yield from (f"{name} == {self._options.params[name]}" for name in sample.changed)

    def _used_names(self, tables: Any) -> dict[str, dict[str, Any]]:
        """The command line's params, and whatever the tables lead to."""
        sections = self._source.sections
        definitions = {name: text for section in sections.values() for name, text in section.items()}
        used = [*self._options.params, *self._options.colors, *_words(tables)]
        for name in used:
            used += [each for each in _words(definitions.get(name)) if each not in used]
        return {
            key: {name: each for name, each in section.items() if name in used} for key, section in sections.items()
        }


def _folds(plane: Plane, values: list[Any]) -> list[Any]:
    return [fold(plane, values, from_end) for from_end in (True, False)] if (plane >= 0).any() else []


def _is(sample: Sample, text: str, region: int, index: int) -> bool:
    with suppress(DiagnosticError):
        return sample.scope.number(text) == sample.rects[region][index]
    return False


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _words(each)
    elif isinstance(value, str):
        yield from names_in_csl(value.removeprefix("@") if value[1:].isidentifier() else value)
