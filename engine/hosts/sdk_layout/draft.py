"""The design that a script's calls have built so far, with the line that made each entry."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from meshwright.engine.design.fields import AUTO, Keys
from meshwright.engine.design.file import validate
from meshwright.engine.design.model import Design, Origin
from meshwright.engine.design.names import free_name
from meshwright.engine.diagnostics import Note, Span, error
from meshwright.engine.hosts.calls import bad_call, caller
from meshwright.engine.hosts.sdk_layout.values import Color, checked


class Draft:
    def __init__(self, target: str) -> None:
        self.data: dict[str, Any] = {"target": target, "colors": {}, "regions": {}, "connections": {}, "streams": {}}
        self.spans: dict[Keys, Span] = {}
        self.arrays: dict[str, Any] = {}
        self.folder = Path.cwd()
        self._colors: dict[tuple[str | None, str], Keys] = {}
        self.global_names: dict[Keys, str] = {}

    def put(self, keys: Keys, value: Any, span: Span | None = None, last: bool = False) -> None:
        """With `last`, an entry that is set again moves to the end, where it wins."""
        table = self.data
        for key in keys[:-1]:
            table = table.setdefault(key, {})
        if last:
            table.pop(keys[-1], None)
        table[keys[-1]] = value
        if span := span or caller():
            self.spans[keys] = span
            if len(keys) == 5:
                self.spans.setdefault(keys[:4], span)

    def color_name(self, color: Color, region: str | None) -> str:
        """How `region` refers to a color, which this declares if it is new."""
        keys = self._declare(checked(color, Color, "color"))
        return keys[-1] if len(keys) == 2 or keys[1] == region else f"{keys[1]}.{keys[3]}"

    def design(self) -> Design:
        design, faults = validate(self.data)
        problems = tuple(error(code, message, self.spans.get(keys) or caller()) for code, message, keys in faults)
        return design.with_origin(Origin("", self.folder, dict(self.spans), problems, dict(self.arrays)))

    def _declare(self, color: Color) -> Keys:
        identity, value = (color._region, color._name), color.get_value()
        if identity not in self._colors:
            self._colors[identity] = keys = self._free_keys(color)
            self.global_names[keys] = color.get_global_name()
            self.put(keys, AUTO, color._span)
        keys = self._colors[identity]
        table = self.data["colors"] if len(keys) == 2 else self.data["regions"][keys[1]]["colors"]
        if value is not None and table[keys[-1]] not in (AUTO, value):
            message = f"color {color.get_global_name()} is given both the values {table[keys[-1]]} and {value}"
            raise bad_call("color-mismatch", message, [Note("the first is given here", self.spans.get(keys))])
        if value is not None:
            self.put(keys, value, color._span)
        return keys

    def _free_keys(self, color: Color) -> Keys:
        """In a design a region's color hides a global one of the same name, so here the later one is renamed."""
        if color._region is None:
            taken = {keys[-1] for keys in self._colors.values()}
            return ("colors", free_name(taken, color._name))
        if color._region not in self.data["regions"]:
            raise bad_call("bad-argument", f"color {color.get_global_name()} belongs to another layout")
        taken = {keys[-1] for keys in self._colors.values() if len(keys) == 2 or keys[1] == color._region}
        return ("regions", color._region, "colors", free_name(taken, color._name))
