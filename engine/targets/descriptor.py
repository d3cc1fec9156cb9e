"""Reads tt-metal's SoC descriptor of a die."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml

from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.files.toml_file import read_text
from meshwright.engine.geometry import Point

T = TypeVar("T")
_KNOWN = {"wormhole": "n150", "blackhole": "p150-full"}


def read_descriptor(path: Path) -> dict[str, Any]:
    """As the arguments of a `Target`. What a descriptor does not say, such as costs, is the architecture's."""
    return _Descriptor(path.absolute()).fields()


class _Descriptor:
    """Works on YAML's nodes, which know their lines."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._root = yaml.compose(read_text(path), yaml.SafeLoader)
        except yaml.MarkedYAMLError as problem:
            line = problem.problem_mark.line + 1 if problem.problem_mark else 0
            raise self._fault(f"this is not YAML: {problem.problem}", line) from None
        except yaml.reader.ReaderError as problem:
            line = read_text(path).count("\n", 0, problem.position) + 1
            raise self._fault(f"this is not YAML: {problem.reason}", line) from None
        except RecursionError:
            raise self._fault("its lists are nested too deeply", 0) from None

    def fields(self) -> dict[str, Any]:
        top = self._table(self._root, "arch_name", "grid", "functional_workers", "dram", "pcie", "worker_l1_size")
        name = self._text(top["arch_name"])
        if (architecture := name.lower().removesuffix("_b0")) not in _KNOWN:
            raise self._at(top["arch_name"], f"{name} is not supported; WORMHOLE_B0 and BLACKHOLE are")
        grid = self._table(top["grid"], "x_size", "y_size")
        self._size = Point(self._number(grid["x_size"]), self._number(grid["y_size"]))
        card = {
            "noc_width": self._size.x,
            "noc_height": self._size.y,
            **self._workers(top["functional_workers"]),
            **self._dram(),
            "host": self._places(top["pcie"])[0],
        }
        memory = self._number(top["worker_l1_size"])
        return {"known_name": _KNOWN[architecture], "name": self._path.stem, "memory_bytes": memory, "card": card}

    def _workers(self, node: yaml.Node) -> dict[str, list[int]]:
        cores = set(self._places(node))
        columns, rows = sorted({core.x for core in cores}), sorted({core.y for core in cores})
        if missing := next((Point(x, y) for x in columns for y in rows if (x, y) not in cores), None):
            raise self._at(node, f"the workers must be whole rows and columns, and {missing} is missing")
        return {"columns": columns, "rows": rows}

    def _dram(self) -> dict[str, Any]:
        """A view is a bank: a part of a channel, with the channel's tile that answers on each NoC."""
        top = self._table(self._root, "dram_views", "dram_view_size")
        channels, banks = [self._places(each) for each in self._items(top["dram"])], []
        for node in self._items(top["dram_views"]):
            view = self._table(node, "channel", "worker_endpoint")
            tiles, endpoints = self._chosen(view["channel"], channels), view["worker_endpoint"]
            listed = self._items(endpoints) if isinstance(endpoints, yaml.SequenceNode) else [endpoints]
            banks.append([self._chosen(each, tiles) for each in (listed[0], listed[-1])])
        return {"banks": banks, "bank_bytes": self._number(top["dram_view_size"])}

    def _table(self, node: yaml.Node | None, *needed: str) -> dict[str, yaml.Node]:
        table = {self._text(key): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}
        if missing := [key for key in needed if key not in table]:
            raise self._at(node, f"expected a table with {missing[0]}, as tt-metal's SoC descriptors have")
        return table

    def _items(self, node: yaml.Node) -> list[yaml.Node]:
        if not isinstance(node, yaml.SequenceNode) or not node.value:
            raise self._at(node, "expected a list that is not empty")
        return list(node.value)

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._at(node, "expected one value")
        return str(node.value)

    def _number(self, node: yaml.Node) -> int:
        if not re.fullmatch(r"0|[1-9][0-9]{0,17}|0x[0-9a-fA-F]{1,15}", text := self._text(node)):
            raise self._at(node, f"expected a whole number, not {text[:40]!r}")
        return int(text, 0)

    def _chosen(self, node: yaml.Node, items: Sequence[T]) -> T:
        if (index := self._number(node)) >= len(items):
            raise self._at(node, f"expected a number below {len(items)}, not {index}")
        return items[index]

    def _places(self, node: yaml.Node) -> list[Point]:
        places = []
        for each in self._items(node):
            found = re.fullmatch(r"([0-9]{1,4})-([0-9]{1,4})", text := self._text(each))
            if not found or int(found[1]) >= self._size.x or int(found[2]) >= self._size.y:
                raise self._at(each, f"expected X-Y inside the {self._size.x}x{self._size.y} grid, not {text[:40]!r}")
            places.append(Point(int(found[1]), int(found[2])))
        return places

    def _at(self, node: yaml.Node | None, message: str) -> DiagnosticError:
        return self._fault(message, node.start_mark.line + 1 if node else 1)

    def _fault(self, message: str, line: int) -> DiagnosticError:
        return DiagnosticError(error("invalid-target", message, Span(str(self._path), line)))
