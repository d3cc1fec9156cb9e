"""Ports, the connections between them, and streams to the host with the steps that use them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import Port, ReceiveStep, SendStep, Stream
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, plural
from meshwright.engine.geometry import Edge
from meshwright.engine.image.wafer import PlacedPort
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.fields import as_value
from meshwright.ide.forms import Field, FieldError, Values
from meshwright.ide.services.entries import named
from meshwright.widgets.painter import Item

_EDGES = (Edge.LEFT, Edge.TOP, Edge.RIGHT, Edge.BOTTOM)
"""From the likeliest for an input to the likeliest for an output."""


def _name(port: PlacedPort) -> str:
    return f"{port.region}.{port.name}"


def _detail(port: PlacedPort) -> str:
    return f"{'input' if port.is_input else 'output'}, {plural(port.rect.area, 'lane')}, {port.edge} edge"


def _distance(first: PlacedPort, second: PlacedPort) -> int:
    return abs(first.rect.x - second.rect.x) + abs(first.rect.y - second.rect.y)


class Wiring(Feature):
    group = "Wire"

    def _free_ports(self) -> list[PlacedPort]:
        """Those of the selection first."""
        design = self.document.design
        used = {name for each in design.connections.values() for name in (each.source, each.destination)}
        used |= {stream.port for stream in design.streams.values() if stream.port}
        painter = self.ide.bench.fabric.painter
        free = [port for port in (painter.ports if painter else ()) if _name(port) not in used]
        chosen = {item.name for item in self.ide.selection.items}
        return sorted(free, key=lambda port: (_name(port) not in chosen, port.region not in chosen))

    def _choices(self, ports: Sequence[PlacedPort]) -> list[Choice]:
        if not ports:
            raise Refusal(f"No port is free for that. {self.ide.table.key_of('add-port')} adds one to a region.")
        return [Choice(_name(port), port, _detail(port)) for port in ports]

    @action("connect", "Connect two ports", "c", edits=True)
    def connect(self) -> None:
        ports = self._free_ports()
        selected = [port for port in ports if any(item.name == _name(port) for item in self.ide.selection.items)]
        outputs = selected or [port for port in ports if not port.is_input]
        self.ide.ask(Picker("Connect from", self._choices(outputs), self._choose_other_end))

    def _partners(self, first: PlacedPort) -> list[PlacedPort]:
        """The likeliest first: as many lanes, in another region, downstream, and near."""

        def unlikeliness(port: PlacedPort) -> tuple[bool, bool, bool, int]:
            upstream = (port.rect.x < first.rect.x) != first.is_input
            return port.rect.area != first.rect.area, port.region == first.region, upstream, _distance(first, port)

        return sorted((port for port in self._free_ports() if port.is_input != first.is_input), key=unlikeliness)

    def _choose_other_end(self, first: PlacedPort, among: Sequence[PlacedPort] = ()) -> None:
        choices = self._choices(among or self._partners(first))
        self.ide.ask(Picker(f"Connect {_name(first)} to", choices, lambda second: self._join(first, second)))

    def _join(self, first: PlacedPort, second: PlacedPort) -> None:
        self.change(f"Connect {_name(first)}", lambda document: edits.connect(document, _name(first), _name(second)))
        self.ide.status.say(f"Connected {_name(first)} and {_name(second)}.")

    def port_dropped(self, name: str, onto: Item | None) -> None:
        """Free PEs stand for the host."""
        first = next((port for port in self._free_ports() if _name(port) == name), None)
        if first is None:
            raise Refusal(f"{name} is in use. Delete its connection or stream first.")
        if onto is None or onto.kind not in ("port", "region"):
            return self._add_stream(first)
        partners = [port for port in self._partners(first) if onto.name in (_name(port), port.region)]
        if not partners:
            raise Refusal(f"{onto.name} has no free {'output' if first.is_input else 'input'} for {name}.")
        if len(partners) == 1:
            self._join(first, partners[0])
        else:
            self._choose_other_end(first, partners)

    @action("add-stream", "Stream between the host and a port", "s", edits=True)
    def stream(self) -> None:
        choices = [Choice(_name(port), partial(self._add_stream, port), _detail(port)) for port in self._free_ports()]
        choices.append(Choice("no port…", self._add_raw_stream, "straight into or out of a PE, on a color"))
        self.ide.ask(Picker("Stream into or out of", choices, lambda then: then()))

    def _add_raw_stream(self) -> None:
        name = edits.free_name(self.document.design.streams, "x")
        self.ide.entries.edit_table(("streams", name), Stream, {"at": list(self.ide.bench.fabric.cursor)})

    def _step_fields(self, port: PlacedPort) -> list[Field]:
        """Of the step that sends to the port, or receives from it."""
        size = self._size(port)
        if port.is_input:
            hint = "what the host sends: random(16), [1, 2], load('x.csv'); empty for no step"
            return [Field("data", f"arange({size or 16})", hint)]
        sent = next((name for name, step in self.document.design.steps.items() if isinstance(step, SendStep)), "x")
        expect = Field("expect", "", f"what should come back, such as 2 * {sent} + 1; empty checks nothing")
        if size:
            return [expect, Field("count", "", f"values to receive; empty is the size of the port, {size}")]
        return [expect, Field("count", "16", "values to receive")]

    def _add_stream(self, port: PlacedPort) -> None:
        design, fields = self.document.design, self._step_fields(port)

        def add(document: Document, values: Values) -> None:
            model, verb = (SendStep, "send") if port.is_input else (ReceiveStep, "receive")
            given = [field.name for field in fields if values[field.name]]
            step = {name: as_value(name, model.model_fields[name], values[name]) for name in given}
            name = named(document, ("streams", ""), values["name"], True)[1]
            edits.add_stream(document, _name(port), name)
            if step or not port.is_input:
                added = edits.add_step(document, {verb: name, **step}, edits.free_name(design.steps, name))
                receives = [name for name, each in design.steps.items() if isinstance(each, ReceiveStep)]
                if port.is_input and receives:  # an expectation can name only the steps before it
                    edits.move_step(document, added, receives[0])

        taken = {*design.streams, *design.steps, *design.parameters, *design.data}
        name = edits.free_name(taken, "x" if port.is_input else "y")
        first = Field("name", name, "of the stream, and of its values in expressions")
        title = f"Stream {'into' if port.is_input else 'out of'} {_name(port)}"
        self.form(title, [first, *fields], add, fields[0].name)

    def _size(self, port: PlacedPort) -> int | None:
        """The wavelets that a port says it carries."""
        design = self.document.design
        placed = self.ide.image.region_named(port.region) if self.ide.image else None
        with suppress(DiagnosticError, KeyError):
            region = design.regions[port.region]
            if placed and (size := region.ports[port.name].size) is not None:
                scope = Scope(design).with_names({"region_width": placed.size[0], "region_height": placed.size[1]})
                for name, value in region.let.items():
                    scope = scope.with_names({name: scope.number(value)})
                return scope.integer(size)
        return None

    @action("add-port", "Add a port on an edge of the region", "p", edits=True)
    def add_port(self) -> None:
        design, region = self.document.design, self.ide.selection.region()
        ports, cursor = design.regions[region.name].ports, self.ide.bench.fabric.cursor
        is_input = not any(port.is_input for port in ports.values())
        edges = list(_EDGES if is_input else reversed(_EDGES))
        if placed := self.ide.image and self.ide.image.region_named(region.name):
            (x, y), (width, height) = placed.own(cursor), placed.size
            gaps = x, y, width - 1 - x, height - 1 - y
            nearness = dict(zip(_EDGES, gaps, strict=True))
            edges.sort(key=lambda edge: (nearness[edge], edge in (Edge.TOP, Edge.BOTTOM)))

        def add(document: Document, values: Values) -> Keys:
            if values["direction"].lower() not in ("input", "output"):
                raise FieldError("direction", "use input or output")
            edge, route, size = (
                as_value(name, Port.model_fields[name], values[name]) for name in ("edge", "route", "size")
            )
            keys = named(document, (*region.keys, "ports", ""), values["name"], True)
            is_input = values["direction"].lower() == "input"
            edits.add_port(
                document, region.name, keys[-1], is_input, Edge(edge.lower()), values["color"] or None, route, size
            )
            return keys

        fields = [
            Field("name", edits.free_name(ports, "in" if is_input else "out")),
            Field("direction", "input" if is_input else "output", choices=("input", "output")),
            Field("edge", edges[0].value, choices=list(Edge)),
            Field("color", "", "empty makes a new one, named as the port", self.ide.entries.colors(region.name)),
            Field("route", "", "such as > R,S or R >; empty keeps what is painted, or the ramp"),
            Field("size", "", "wavelets in all, to check against the other end; may be empty"),
        ]
        self.form(f"New port of {region.name}", fields, add)
