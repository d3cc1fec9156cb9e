"""The forms that add and change the entries of a design."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic import BaseModel

from meshwright.engine.csl.outline import Outline, outline
from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.functions import TYPES
from meshwright.engine.design.memcpy import INPUT_STREAMS, OUTPUT_STREAMS, Memcpy
from meshwright.engine.design.notation import format_pes
from meshwright.engine.design.params import by_pes
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Edge, Rect
from meshwright.engine.image.orientations import TURNS, Orientation
from meshwright.engine.targets import known_targets
from meshwright.ide.feature import Service
from meshwright.ide.fields import as_param, as_scalar, as_text, as_value, param_text, plain_fields
from meshwright.ide.forms import Field, FieldError, Values

BY_PES = ("params", "paint")
"""A region's tables whose entries give a value for each set of PEs."""
NOUNS = {
    "parameters": "parameter",
    "data": "array",
    "colors": "color",
    "let": "setting",
    "symbols": "symbol",
    "params": "param",
    "paint": "route",
    "constants": "constant",
}
_ARRAY = "an array: random(16), arange(4), [1, 2], load('x.csv'), or a name"
_HINTS = {
    "parameters": "a number, or an expression of earlier parameters",
    "data": _ARRAY,
    "colors": "auto, or a number from 0 to 23",
    "let": "a number or an expression, for this region's other expressions",
    "symbols": "an array, cut into one block for each PE",
    "params": "a number, an expression (pe_x, pe_y too), @color, [list], {a = 1} or `CSL`",
    "constants": 'CSL, such as @import_module("layout_part.csl", .{ .width = width })',
    "copy_in": "a tensor, REGION.SYMBOL, or a symbol of the whole program",
    "copy_out": "a tensor, REGION.SYMBOL, or a symbol of the whole program",
    "args": "numbers or expressions, with commas between",
    "repeat": "the number of turns; with until, the most",
    "first": "the step at which each turn begins",
    "until": "ends the turns early, such as max(change) < 1e-4",
    "pes": "all, an edge, or x, y with slices",
    "paint": "from > to, of N S E W and R(amp); | starts a switch position",
    "PEs": "all, an edge, or x, y with slices: 0, 0    1:3, :    ::2, -1",
    "kernel": "a CSL file, relative to the design",
    "size": "numbers or expressions",
    "at": "x, y  or  right of NAME + GAP  or  below NAME; empty is automatic",
    "requires": "a condition on the parameters; a region's may use its size",
    "route": "such as > R,S or R >; empty keeps what is painted, or the ramp",
    "path": "such as E2 S3; empty is automatic",
    "order": "same takes the first lane to the first; reversed, to the last",
    "orientation": "how the region lies; empty is upright, or any way that it allows",
    "allows": "how the placer may turn it: mirror, rotate, transpose",
    "buffer_size": "wavelets held for the host",
    "count": "values from all PEs together; empty is the port's or the symbol's size",
    "expect": "an expression of steps and data, such as 2 * x + 1, or FILE.py:FUNCTION",
    "wait": "true holds the next step until this one is done",
    "check": "must be true once the run has ended, such as max(y) < 100",
}


def target_names() -> list[str]:
    return [target.name for target in known_targets() if target.is_wafer or target.is_card]


def is_by_pes(keys: Keys) -> bool:
    """Whether they lead to one set of PEs in a param or a route: `regions`, region, table, name, PEs."""
    return len(keys) == 5 and keys[2] in BY_PES


def named(document: Document, keys: Keys, name: str, is_new: bool) -> Keys:
    """The keys of an entry under the name that a form gives it, renaming it if need be."""
    if not name:
        raise FieldError("name", "give a name")
    if (is_new or name != keys[-1]) and document.get((*keys[:-1], name)) is not None:
        raise FieldError("name", f"{name!r} is taken")
    if not is_new and name != keys[-1]:
        try:
            edits.rename(document, keys, name)
        except DiagnosticError as problem:
            raise FieldError("name", problem.diagnostics[0].message) from None
    return (*keys[:-1], name)


class Entries(Service):
    def edit(self, keys: Keys) -> None:
        entry: Any = self.document.design
        for key in keys:
            entry = entry.get(key) if isinstance(entry, Mapping) else getattr(entry, key, None)
        if keys[0] == "memcpy":
            self.edit_memcpy()
        elif is_by_pes(keys):
            self.edit_by_pes(keys[1], keys[2], keys[3], keys[4])
        elif isinstance(entry, BaseModel):
            self.edit_table(keys, type(entry))
        elif keys[-2] in NOUNS:
            self.edit_value(keys)
        else:  # the format refuses it as it stands
            self.ide.perform("open-definition")

    def edit_table(self, keys: Keys, model: type[BaseModel], new: Mapping[str, Any] | None = None) -> None:
        """A form with a field for each of the model's. `new` has the first values of an entry that is to be added."""
        infos = plain_fields(model)
        before = (self.document.get(keys) or {}) if new is None else new
        texts = {name: as_text(before.get(name)) for name in infos}

        def apply(document: Document, values: Values) -> Keys:
            changed = {
                name: as_value(name, info, values[name])
                for name, info in infos.items()
                if new is not None or values[name] != texts[name]
            }
            place = named(document, keys, values["name"], new is not None)
            if new is None:
                for name, value in changed.items():
                    document.set((*place, name), value)
            else:
                document.set(place, changed)
            return place

        fields = [Field(name, text, *self._help(keys, model, name)) for name, text in texts.items()]
        title = f"{'Edit' if new is None else 'New'} {keys[-2].removesuffix('s')}"
        self.form(title, [Field("name", keys[-1]), *fields], apply, fields[0].name)

    def edit_memcpy(self) -> None:
        infos, before = plain_fields(Memcpy), self.document.get(("memcpy",)) or {}
        texts = {name: as_text(before.get(name)) for name in infos if name != "LAUNCH"}

        def apply(document: Document, values: Values) -> None:
            for name in (name for name in texts if values[name] != texts[name]):
                if values[name].startswith("@") and values[name][1:] not in document.design.colors:
                    document.set(("colors", values[name][1:]), "auto")
                document.set(("memcpy", name), as_value(name, infos[name], values[name]))

        colors = [f"@{name}" for name in self.document.design.colors]
        fields = [Field(name, text, "", colors if name.isupper() else ()) for name, text in texts.items()]
        self.form("Memcpy", fields, apply)

    def _help(self, keys: Keys, model: type, field: str) -> tuple[str, list[str]]:
        offers = (feature.field_help(model, field) for feature in self.ide.all_features)
        return next(filter(None, offers), None) or (_HINTS.get(field, ""), self.choices(keys, field))

    def choices(self, keys: Keys, field: str) -> list[str]:
        design = self.document.design
        ports = [f"{name}.{port}" for name, region in design.regions.items() for port in region.ports]
        match field:
            case "kernel":
                return sorted(path.name for path in design.folder.glob("*.csl"))
            case "from" | "to" | "port":
                return ports
            case "send" | "receive":
                ways = INPUT_STREAMS if field == "send" else OUTPUT_STREAMS
                return [*design.streams, *(design.memcpy.given(*ways) if design.memcpy else ())]
            case "copy_in" | "copy_out":
                return [*design.tensors, *(f"{region}.{name}" for region, name in self._exports(functions=False))]
            case "launch":
                return list(dict.fromkeys(name for _, name in self._exports(functions=True)))
            case "first":
                return list(takewhile(lambda name: name != keys[1], design.steps))
            case "data":
                return list(design.data)
            case "input" | "output":
                return self.colors(keys[1] if keys[0] == "regions" else None)
            case "read":
                return [f"{name}.{each.name}" for name in design.regions for each in self.kernel(name).variables]
        fixed: dict[str, list[str]] = {
            "edge": list(Edge),
            "order": ["same", "reversed"],
            "orientation": list(Orientation),
            "allows": list(TURNS),
            "type": list(TYPES),
            "wait": ["false", "true"],
            "pes": ["all", *Edge],
        }
        return fixed.get(field, [])

    def _exports(self, functions: bool) -> Iterator[tuple[str, str]]:
        if (image := self.ide.image) is None:
            return
        for region in image.regions:
            program = image.program(region.rect.x, region.rect.y)
            exports = program.exports if program else ()
            yield from ((region.name, each.name) for each in exports if (each.symbol is None) == functions)

    def colors(self, region: str | None) -> list[str]:
        design = self.document.design
        return [*(design.regions[region].colors if region in design.regions else ()), *design.colors]

    def kernel(self, region: str) -> Outline:
        with suppress(DiagnosticError, OSError, KeyError):
            return outline(self.document.design.kernel_path(region))
        return Outline((), (), (), ())

    def edit_value(self, keys: Keys, is_new: bool = False, names: Sequence[str] = ()) -> None:
        table, before = keys[-2], self.document.get(keys)
        text = repr(before) if isinstance(before, list) else as_text(before)
        if is_new and table == "colors":
            text = "auto"

        def apply(document: Document, values: Values) -> Keys:
            place = named(document, keys, values["name"], is_new)
            if not values["value"]:
                raise FieldError("value", "give a value")
            if is_new or values["value"] != text:
                document.set(place, values["value"] if table == "constants" else as_scalar(values["value"]))
            return place

        choices = list(self.document.design.data) if table == "symbols" else []
        fields = [Field("name", keys[-1], choices=names), Field("value", text, _HINTS[table], choices)]
        self.form(f"{'New' if is_new else 'Edit'} {NOUNS[table]}", fields, apply, "name" if is_new else "value")

    def edit_by_pes(self, region: str, table: str, name: str, pes: str, value: str = "") -> None:
        """A param or a route, on some of a region's PEs."""
        before = by_pes(self.document.get(("regions", region, table, name))).get(pes)
        noun, what = ("param", "value") if table == "params" else ("color", "route")
        write = edits.set_param if table == "params" else edits.paint

        def apply(document: Document, values: Values) -> None:
            for field in (noun, "PEs", what):
                if not values[field]:
                    raise FieldError(field, "this cannot be left empty")
            write(document, region, values[noun], as_param(values[what]), values["PEs"])

        if table == "params":
            params = self.kernel(region).params
            names, choices = [each.name for each in params], [f"@{color}" for color in self.colors(region)]
            hint = ", ".join(f"{each.name}: {each.type}" for each in params if each.type)
        else:
            names, choices, hint = self.colors(region), ["R > E", "W > R", "W > E", "W > R,E", "W > R | W > E"], ""
        places = list(dict.fromkeys([pes, "all", self.selected_pes(region), *Edge]))
        fields = [
            Field(noun, name, hint, names),
            Field("PEs", pes, _HINTS["PEs"], places),
            Field(what, param_text(before) or value, _HINTS[table], choices),
        ]
        self.form(f"Set a {NOUNS[table]} in {region}", fields, apply, what if name else noun)

    def selected_pes(self, region: str) -> str:
        """The selected PEs of a region, or the one under the cursor, as the design spells them."""
        placed = self.ide.image.region_named(region) if self.ide.image else None
        chosen = self.ide.selection.area or Rect(*self.ide.bench.fabric.cursor, 1, 1)
        if placed is None or not (chosen := chosen.intersect(placed.rect)).area:
            return "all"
        return format_pes(placed.orientation.own(chosen, placed.rect), *placed.size)
