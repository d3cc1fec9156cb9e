"""The passes of a wafer's layout compiler, in order."""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from meshwright.engine.compile import turning
from meshwright.engine.compile.floorplan import Brief, plan_floor
from meshwright.engine.compile.kernels import Kernels, Setting, add_local_routes, compile_kernels
from meshwright.engine.compile.memcpy import program as memcpy
from meshwright.engine.compile.params import LaidParams, ParamValues, Unnumbered
from meshwright.engine.compile.placing.placer import Effort
from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.regions import LaidPort, LaidRegion, lay_region, region_scope
from meshwright.engine.compile.step_values import check_steps
from meshwright.engine.compile.streams import DirectStream
from meshwright.engine.compile.symbols import fill_symbol
from meshwright.engine.compile.wires import Wire
from meshwright.engine.csl.compiler import Compiler, Placement
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.lock import Lock
from meshwright.engine.design.model import color_label
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, fold, has_errors, warning
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.placed import PlacedRegion
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.image.wafer import PlacedConnection, PlacedPort, PlacedStream, WaferImage
from meshwright.engine.targets import Target
from meshwright.engine.wafer.debug.checks import check_image


class Memory(NamedTuple):
    """What a compilation has worked out that the next may use again, as far as it still holds."""

    compiler: Compiler
    params: MutableMapping[str, LaidParams]


class Compilation:
    def __init__(
        self, scope: Scope, target: Target, lock: Lock, files: Files, effort: Effort, earlier: Memory | None
    ) -> None:
        self.scope, self.design, self.target = scope, scope.design, target
        self.sdk = self.design.find_sdk()
        libraries = [self.design.folder / each for each in self.design.libraries]
        self.files = memcpy.Generated(files, self.design.origin.generated)
        self.compiler = Compiler(target, libraries, Kind[self.design.fp16_format.upper()], self.files, self.sdk)
        if earlier:
            self.compiler.inherit(earlier.compiler)
        self._params: ChainMap[str, LaidParams] = ChainMap({}, earlier.params if earlier else {})
        self.problems = Problems()
        self.table = RouteTable(target.width, target.height)
        self._check_libraries()
        self._brief = Brief(scope, target, self._lay_regions(), self.table, lock, effort)
        self.plan = plan_floor(self._brief)

    @property
    def memory(self) -> Memory:
        return Memory(self.compiler, self._params.maps[0])

    def run(self) -> WaferImage:
        kernels = self._compile_to_suit()
        self._fill_table(self.plan.fabric, kernels)
        image = self._image(kernels)
        image = self._as_memcpy(image) if self.design.memcpy else self._with_data(image)
        if not has_errors([*self.design.problems, *self.problems]):
            self.problems += check_image(image)
        # What follows from an entry that was left out would only hide its cause.
        later = [each for each in self.problems if not (self.design.problems and _may_follow(each))]
        verdict = self.compiler.verdict(self.table.routes)
        diagnostics = fold([*self.design.problems, *later, *verdict.diagnostics])
        return replace(image, diagnostics=tuple(diagnostics), taken_by=verdict.taken_by)

    def _check_libraries(self) -> None:
        for name in self.design.libraries:
            if not os.path.isdir(self.design.folder / name):  # noqa: PTH112 (never raises)
                message = f"there is no folder {self.design.folder / name}"
                self.problems.append(warning("missing-folder", message, self.design.span("libraries")))

    def _lay_regions(self) -> dict[str, LaidRegion]:
        regions = {}
        for name in self.design.regions:
            with self.problems.caught():
                regions[name] = lay_region(self.scope, name, self.target, self.table, self.problems, self._params)
        return regions

    def setting(self, fabric: Rect) -> Setting:
        """What kernels are compiled in, with the colors' numbers as they are now."""
        placement = Placement(fabric, fabric.width, fabric.height)
        if self.design.memcpy and self.plan.program:
            placement = memcpy.placement_of(self.design.memcpy, self.plan.program)
        numbers = {keys: net.number for keys, net in self.plan.nets.items()}
        values = ParamValues(self.scope, self.compiler.sources, placement, numbers)
        return Setting(self.compiler, values, fabric, self.plan.program, placement)

    def _compile(self, setting: Setting, problems: Problems) -> Kernels:
        for name in self.design.constants:
            with problems.caught(), suppress(Unnumbered):
                setting.values.constant(name)
        kernels = compile_kernels(list(self.plan.regions.values()), self.plan.nets, setting, problems)
        if self.plan.program and self.plan.regions and not has_errors([*self.problems, *problems]):
            gaps = memcpy.gaps_in(self.plan.program, (region.rect for region in self.plan.regions.values()))
            if gaps.any():
                with problems.caught():
                    return memcpy.fill_gaps(kernels, gaps, self.scope, setting, self.files)
        return kernels

    def _compile_to_suit(self) -> Kernels:
        """Only a compiled kernel shows which numbers it takes for itself, and whether it can be turned."""
        warnings: list[Diagnostic] = []
        while True:
            known = self.plan.diagnostics
            problems = Problems(known)
            kernels = self._compile(self.setting(self.plan.fabric), problems)
            if not self._replan(kernels):
                self.problems += [*warnings, *problems]
                return kernels
            # A kernel that is not compiled again does not warn again.
            warnings += [each for each in problems[len(known) :] if not each.is_error]

    def _replan(self, kernels: Kernels) -> bool:
        """Whether the plan had to change to suit the kernels. They must then be compiled again."""
        brief = self.plan.brief
        if rigid := [name for name in kernels.rigid if not brief.regions[name].table.orientation]:
            regions = {**brief.regions, **{name: turning.held_upright(brief.regions[name]) for name in rigid}}
            self.plan = plan_floor(replace(self._brief, regions=regions, reserved=brief.reserved))
            return True
        if brief.reserved or not any(net.fixed is None and net.number in own for net, own in kernels.reserved.items()):
            return False
        self.plan.reserve({net.colors[0]: own for net, own in kernels.reserved.items()})
        if self.plan.unnumbered:
            self.plan = plan_floor(replace(self._brief, regions=brief.regions, reserved=self.plan.brief.reserved))
        return True

    def _fill_table(self, fabric: Rect, kernels: Kernels) -> None:
        self.table.width, self.table.height = fabric.width, fabric.height
        for net in dict.fromkeys(self.plan.nets.values()):
            part = net.bounds.intersect(fabric).slices
            if net.number is not None and (routed := net.routes[part] > 0).any():
                self.table.plane(net.number)[part][routed] = net.routes[part][routed] - 1
        add_local_routes(kernels, self.table, self.problems)

    def _image(self, kernels: Kernels) -> WaferImage:
        regions = self.plan.regions.values()
        streams = {name: _direct_stream(name, stream) for name, stream in self.plan.direct.items()}
        streams |= {wire.name: self._stream(wire) for wire in self.plan.wires if wire.is_stream and wire.io}
        return WaferImage(
            self.target,
            self.table,
            kernels.programs,
            kernels.program_at,
            regions=tuple(
                PlacedRegion(each.name, each.rect, str(self.design.kernel_path(each.name)), each.span, each.orientation)
                for each in regions
            ),
            ports=tuple(self._port(port) for region in regions for port in region.ports.values()),
            connections=tuple(self._connection(wire) for wire in self.plan.wires if not wire.is_stream),
            streams=tuple(streams[name] for name in self.design.streams if name in streams),
            colors={color_label(keys): net.number for keys, net in self.plan.nets.items() if net.number is not None},
            sdk=self.sdk,
        )

    def _port(self, port: LaidPort) -> PlacedPort:
        number = self.plan.nets[port.color].number
        return PlacedPort(port.region.name, port.name, port.is_input, port.edge, port.rect, number, port.span)

    def _connection(self, wire: Wire) -> PlacedConnection:
        source, destination = map(self._port, wire.ports)
        return PlacedConnection(wire.name, source, destination, tuple(wire.paths), wire.span)

    def _stream(self, wire: Wire) -> PlacedStream:
        assert wire.io
        port, path = self._port(wire.ports[0]), wire.paths[0] if wire.paths else ()
        size = wire.ports[0].size or 0
        return PlacedStream(wire.name, port.is_input, wire.io, port.color, wire.buffer, port, path, wire.span, size)

    def _as_memcpy(self, image: WaferImage) -> WaferImage:
        assert self.plan.program and self.design.memcpy
        rect = memcpy.placement_of(self.design.memcpy, self.plan.program).rect
        image = replace(
            image,
            memcpy=self.plan.program,
            channels=self.design.memcpy.channels,
            origin=Point(rect.x - self.plan.program.x, rect.y - self.plan.program.y),
        )
        self.problems += memcpy.check_program(image)
        return image

    def _with_data(self, image: WaferImage) -> WaferImage:
        data = []
        with self.problems.caught():
            scope = Scope(self.design).with_data()
            for region in (each for each in image.regions if self.plan.regions[each.name].on_fabric):
                inner = region_scope(scope, region.name, *region.size)
                for symbol, text in self.design.regions[region.name].symbols.items():
                    span = self.design.span("regions", region.name, "symbols", symbol)
                    with self.problems.caught():
                        filled, warnings = fill_symbol(image, region, symbol, inner.array(text, span), span)
                        data.append(filled)
                        self.problems += warnings
            check_steps(scope, image, self.problems)
        return replace(image, data=tuple(data))


def _direct_stream(name: str, stream: DirectStream) -> PlacedStream:
    number = stream.net.number
    return PlacedStream(name, stream.is_input, stream.pe, number, stream.buffer, span=stream.span, size=stream.size)


def _may_follow(diagnostic: Diagnostic) -> bool:
    return diagnostic.code.startswith(("unknown-", "missing-param", "port-unconnected"))
