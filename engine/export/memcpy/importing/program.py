"""Makes the design of a recorded program, and holds it to the program and to its run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from meshwright.engine.compile.compiler import compile_wafer
from meshwright.engine.compile.memcpy.program import stream_numbers
from meshwright.engine.csl.layout import LayoutOptions, compile_layout
from meshwright.engine.csl.plan import MEMCPY_WEST
from meshwright.engine.design.file import parse_design
from meshwright.engine.design.model import FORMAT, Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Span, error, hint, warning
from meshwright.engine.export.memcpy.importing.steps import RecordedSteps
from meshwright.engine.export.memcpy.importing.tables import Tables, refusal
from meshwright.engine.export.memcpy.likeness import difference
from meshwright.engine.export.stored_arrays import StoredArrays
from meshwright.engine.files.paths import relative
from meshwright.engine.files.toml_text import spell_document
from meshwright.engine.geometry import Point
from meshwright.engine.hosts.sdk.cslc import layout_options, parse_flags
from meshwright.engine.hosts.sdk.host_run import HostCall
from meshwright.engine.hosts.sdk.recording import Record
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.steps.memcpy import MemcpyHost


class ImportedProgram:
    """Raises DiagnosticError for a program or a run that a design cannot be."""

    def __init__(self, record: Record, output: Path, arrays: StoredArrays, trusted: bool, here: Span) -> None:
        self._output, self._arrays, self._here = output, arrays, here
        self.warnings: list[Diagnostic] = []
        self.remarks: list[str] = []
        """For the head of the design."""
        flags, folder = parse_flags(record.recipe.inputs["arguments"]), Path(record.recipe.inputs["folder"])
        given, file = layout_options(flags, folder), str((folder / flags.source).resolve())
        if not given.memcpy:
            raise refusal("the layout is compiled without --memcpy, so no step could reach it", here)
        options = replace(given, fabric=None, offsets=(MEMCPY_WEST + given.west_buffer, 1), warnings_as_errors=False)
        original = compile_layout(file, replace(options, shares_programs=False))
        if not original.ok:
            raise DiagnosticError(
                error("cannot-import", "the layout does not compile as the script left it", here), *original.diagnostics
            )
        tables = Tables(file, options, output.parent)
        self.document = _without_empties({**self._heading(file, options, original), **tables.document()})
        design, self.image = self._compiled()
        if fault := difference(original, self.image):
            raise refusal(f"the design would not be the same program: {fault}", Span(file))
        self._remark_on_sizes(tables.pinned, options)
        if record.calls is not None:
            self._add_steps(design, record.calls, Point(*given.offsets), trusted, options)

    def _heading(self, file: str, options: LayoutOptions, original: WaferImage) -> dict[str, Any]:
        libraries = [Path(each) for each in options.import_paths]
        if any("beside this file" in each.message for each in original.diagnostics):
            libraries.append(Path(file).parent)
        return {
            "format": FORMAT,
            "target": options.target.name,
            "sdk": original.sdk or (original.taken_by or (None,))[-1],
            "fp16_format": None if options.half.name == "F16" else options.half.name.lower(),
            "libraries": [relative(each, self._output.parent) for each in libraries],
        }

    def _compiled(self) -> tuple[Design, WaferImage]:
        design = parse_design(spell_document(self.document), self._output)
        design = design.with_origin(replace(design.origin, arrays=self._arrays.by_name))
        image = compile_wafer(design)
        if not image.ok:
            notes = [Note(each.message) for each in image.diagnostics if each.is_error]
            raise DiagnosticError(error("cannot-import", "the design would have errors", self._here, notes=notes))
        return design, image

    def _remark_on_sizes(self, pinned: list[str], options: LayoutOptions) -> None:
        if pinned:
            remark = f"the design is not resizable in {', '.join(pinned)}: it is the layout only at the values given"
        elif not options.params:
            remark = "the design is not resizable: the layout takes no params from cslc"
        else:
            self.remarks.append("The layout follows its parameters. The steps hold data for the values given here.")
            return
        self.remarks.append(f"{remark[0].upper()}{remark[1:]}.")
        self.warnings.append(hint("import-fixed-size", remark, self._here))

    def _add_steps(
        self, design: Design, calls: Sequence[HostCall], corner: Point, trusted: bool, options: LayoutOptions
    ) -> None:
        streams = stream_numbers(Scope(design), self.image)
        recorded = RecordedSteps(self.image, corner, streams, design.parameters, self._arrays)
        if sizes := [f"{name} == {value}" for name, value in options.params.items() if name in design.parameters]:
            recorded.add("recorded", {"requires": " and ".join(sizes)})
        recorded.add_calls(calls)
        self.document["steps"] = recorded.steps
        if not trusted:
            self._compiled()
            return
        timed = list(self._replay(recorded))
        for name in (name for name in recorded.results if name not in timed):
            recorded.steps[name]["expect"] = self._arrays.values(name, recorded.results[name])
        if timed:
            message = f"what {', '.join(timed)} read depends on the cycle counters, so it is not kept as an expectation"
            self.warnings.append(hint("import-timing", message, self._here))
        if len(timed) == len(recorded.results):
            message = "the script copies no result to the host, so the design expects nothing"
            self.warnings.append(warning("import-unchecked", message, self._here))

    def _replay(self, recorded: RecordedSteps) -> Iterator[str]:
        """Yields the steps whose values follow from the cycle counters."""
        design, image = self._compiled()
        try:
            host = MemcpyHost(design, image, None)
            host.perform()
        except DiagnosticError as problem:
            notes = [Note(each.message) for each in problem.diagnostics]
            raise DiagnosticError(
                error("cannot-import", "the script's calls fail when they are replayed", self._here, notes=notes)
            ) from None
        values = other = host.scope.names
        if host.wafer.is_timed:
            skewed = MemcpyHost(design, image, 4 * host.run.cycle)
            skewed.wafer.skew_counters()
            with suppress(DiagnosticError):
                skewed.perform()
                other = skewed.scope.names
        for name, result in recorded.results.items():
            if values[name].tobytes() != other[name].tobytes():
                yield name
            elif values[name].tobytes() != result.tobytes():
                why = "the script's results depend on when it makes its calls, as where it polls"
                raise refusal(f"a replay gives {name} other values than the script got: {why}", self._here)


def _without_empties(table: dict[str, Any]) -> dict[str, Any]:
    """To the depth of a region's keys."""
    regions = {name: {key: each for key, each in region.items() if each} for name, region in table["regions"].items()}
    return {key: each for key, each in {**table, "regions": regions}.items() if each}
