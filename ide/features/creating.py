"""New regions: from a block, from a kernel that exists, or with a skeleton written for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from meshwright.engine.design import edits
from meshwright.engine.design.blocks import Block, insert_block, list_blocks
from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import Port, Region
from meshwright.engine.design.skeleton import write_skeleton
from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Edge, Rect
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature
from meshwright.ide.fields import as_value
from meshwright.ide.forms import Field, FieldError, Form, Values
from meshwright.ide.services.entries import named

_VALUES_A_LANE = 4
"""As in the blocks, so that their ports match."""
_GAP = 2
"""PEs left free around a region that the IDE places, so that routes have room to turn."""


class Creating(Feature):
    group = "Lay out"

    @action("new", "New region: a block or a kernel", "n", edits=True)
    def new(self) -> None:
        self.require_design()
        area = self.ide.selection.area
        choices = [choice for feature in self.ide.all_features for choice in feature.new_things(area)]
        title = f"New, on {area.width}x{area.height} PEs" if area else "New"
        self.ide.ask(Picker(title, choices, lambda then: then()))

    def new_things(self, area: Rect | None) -> Iterator[Choice]:
        if not self.has_kernels:
            return
        for block in list_blocks():
            yield Choice(block.name, partial(self._insert, block, area), block.description)
        for label, make, detail in (
            ("my own kernel…", self._own_kernel, "Starts from a skeleton that matches its ports."),
            ("my own memcpy kernel…", self._memcpy_kernel, "A skeleton that the host copies to and launches."),
        ):
            yield Choice(label, partial(make, area), detail)
        for path in sorted(self.document.design.folder.glob("*.csl")):
            yield Choice(path.name, partial(self._existing_kernel, path, area), "A kernel in this folder.")

    def _site(self, area: Rect | None, width: int = 1, height: int = 1) -> Rect:
        """The selected PEs; or else at the cursor, or east of it as far as leaves room for routes."""
        if area:
            return area
        regions = [region.rect for region in self.ide.image.regions] if self.ide.image else []
        cursor = self.ide.bench.fabric.cursor
        rect = Rect(*cursor, width, height)
        if not regions and cursor == (0, 0):
            return Rect(_GAP, _GAP - 1, width, height)
        while blocking := [each for each in regions if each.intersect(rect).area]:
            rect = rect._replace(x=max(each.right for each in blocking) + _GAP, y=blocking[0].y)
        return rect

    def _insert(self, block: Block, area: Rect | None) -> None:
        rect = self._site(area, *block.size)
        self.change(
            f"Add {block.name}",
            lambda document: self.ide.selection.expect(("regions", insert_block(document, block, rect))),
        )

    def _existing_kernel(self, path: Path, area: Rect | None) -> None:
        rect = self._site(area)
        self.change(
            f"Add {path.name}",
            lambda document: self.ide.selection.expect(("regions", edits.add_region(document, rect, path.name))),
        )

    def _own_kernel(self, area: Rect | None) -> None:
        rect, edges = self._site(area), ["none", *Edge]

        def add(document: Document, values: Values) -> Keys:
            keys = _add_region(document, rect, values["name"])
            size = as_value("size", Port.model_fields["size"], values["size"])
            for field, port in (("input", "in"), ("output", "out")):
                if (edge := values[field].lower() or "none") not in edges:
                    raise FieldError(field, f"use one of {', '.join(edges)}")
                if edge != "none":
                    edits.add_port(document, keys[1], port, field == "input", Edge(edge), size=size)
            return keys

        fields = [
            Field("input", "left", "the edge of its input port", edges),
            Field("output", "right", "the edge of its output port", edges),
            Field("size", str(_VALUES_A_LANE * rect.height), "values that pass through each port, all lanes together"),
        ]
        self._ask_for_kernel("stage", fields, add, self.uses_memcpy)

    def _memcpy_kernel(self, area: Rect | None) -> None:
        rect = self._site(area)

        def add(document: Document, values: Values) -> Keys:
            keys = _add_region(document, rect, values["name"])
            document.set((*keys, "size"), as_value("size", Region.model_fields["size"], values["size"]))
            edits.set_param(document, keys[1], "count", as_value("count", Port.model_fields["size"], values["count"]))
            return keys

        fields = [
            Field("size", f"{rect.width}, {rect.height}", "PEs across and down: numbers or expressions"),
            Field("count", str(_VALUES_A_LANE), "values on each PE"),
        ]
        self._ask_for_kernel("pe", fields, add, memcpy=True)

    def _ask_for_kernel(
        self, name: str, fields: list[Field], add: Callable[[Document, Values], Keys], memcpy: bool
    ) -> None:
        def make(values: Values) -> None:
            def add_with_kernel(document: Document) -> None:
                self.ide.selection.expect(add(document, values))
                write_skeleton(document, values["name"], memcpy)

            self.change(f"Add {values['name']}", add_with_kernel)
            self.ide.status.say(f"Wrote {values['name']}.csl: {self.ide.table.key_of('open-kernel')} opens it.")

        def attempt(values: Values) -> None:
            add(Document(self.document.path, self.document.text), values)

        free = edits.free_name(self.document.design.regions, name)
        first = Field("name", free, "of the region, and of its kernel's file")
        self.ide.ask(Form("New kernel", [first, *fields], attempt, make))

    @action("new-kernel", "Give the region a new kernel that matches its ports", edits=True)
    def skeleton(self) -> None:
        document, name = self.document, self.ide.selection.region().name
        path = write_skeleton(document, name, self.uses_memcpy)
        self.ide.announce_edit()
        self.ide.source.open(Span(str(path)))


def _add_region(document: Document, rect: Rect, name: str) -> Keys:
    keys, kernel = named(document, ("regions", ""), name, True), f"{name}.csl"
    if not name.replace("-", "_").isidentifier():
        raise FieldError("name", "it names the kernel's file too: use letters, digits, - and _")
    if (document.design.folder / kernel).exists():
        raise FieldError("name", f"{kernel} exists already")
    edits.add_region(document, rect, kernel, keys[1])
    return keys
