"""Drawing and moving groups and tensors, and adding the steps that use them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from meshwright.engine.card.collectives import ALGORITHMS, FUNCTIONS, SIGNATURES
from meshwright.engine.card.handlers import BUILT_INS
from meshwright.engine.card.ttnn_fit import check_tensor
from meshwright.engine.design import card as tables
from meshwright.engine.design import card_edits
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.names import free_name
from meshwright.engine.geometry import Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.groups import Group
from meshwright.engine.tensors import DataType, Rules
from meshwright.engine.tensors.ttnn import memory_config
from meshwright.engine.tensors.types import TILE, Orientation
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Answer, Choice, Page
from meshwright.ide.feature import Feature, Refusal
from meshwright.widgets.painter import Item

_FLAG = ["false", "true"]
_HINTS = {
    "run": "first core, count",
    "rows": "row numbers; with a panel, only its part of them",
    "at": "x, y of the north-west corner; a card's group that has none is placed for you",
    "size": "width, height",
    "cores": "any core numbers, in the order of their ranks",
    "shape": "such as 64, 128",
    "grid": "rows, columns; empty follows the group",
    "shard_shape": "height, width in scalars; empty divides the tensor by the grid",
    "orientation": "whether shards fill the cores by rows or by columns",
    "collapse": "dimensions to fold; empty is [[0, -1]]",
    "attribute": "#ttnn.ttnn_layout<...>, in place of the fields from dtype to collapse",
    "fills": "on a wafer, REGION.SYMBOL",
    "halo": "with memcpy, the neighbors' rows and columns that a shard also holds",
    "by": "in each row or column of the group; empty is over all",
    "dim": "for allgather, the dimension to join the shards along",
    "blocks": "the pieces that a core gets its strip in, two at a time",
    "reads": "the tensors that must be in memory for it",
    "writes": "the tensors that it makes or changes",
    "circular_buffers": "the bytes of L1 that it takes on each core while it runs",
    "command": "a built-in handler, or FILE.py:FUNCTION",
    "queued_cores": "a number of cores, in place of a group",
    "args": "up to ten 32-bit words",
    "to": "the tensor that takes the result",
    "operand": "for combine, its second tensor",
    "peer": "for send, the rank that receives",
    "algorithm": "empty chooses by the sizes",
    "compress": "true sends f32 as f16",
    "noc": "0 or 1; empty chooses",
    "wait": "false lets the next step start at once",
}
_CHOICES: dict[str, list[str]] = {
    **dict.fromkeys(("tiled", "exclusive", "compress", "column_major"), _FLAG),
    "by": ["row", "column"],
    "panel": ["left", "right"],
    "dtype": list(DataType),
    "buffer": ["l1", "dram"],
    "layout": ["block_sharded", "height_sharded", "width_sharded", "interleaved"],
    "orientation": list(Orientation),
    "rules": list(Rules),
    "command": list(BUILT_INS),
    "collective": list(SIGNATURES),
    "function": list(FUNCTIONS),
    "algorithm": list(ALGORITHMS),
    "noc": ["0", "1"],
}
_TENSOR_FIELDS = ("load", "reshard", "stream", "fetch", "tensor", "to", "operand")


class _Grip(NamedTuple):
    """An entry as it was when a move took hold of it."""

    item: Item
    keys: Keys
    table: dict[str, Any]
    group: Group


class Cards(Feature):
    group = "Groups and tensors"

    def set_up(self) -> None:
        self._grips: dict[tuple[str, str], _Grip] = {}

    def field_help(self, model: type, field: str) -> tuple[str, list[str]] | None:
        if model.__module__ != tables.__name__:
            return None
        design = self.document.design
        if field == "group":
            choices = list(design.groups)
        elif field in _TENSOR_FIELDS:
            choices = list(design.tensors)
        else:
            choices = _CHOICES.get(field, [])
        return (_HINTS.get(field, ""), choices) if choices or field in _HINTS else None

    def hints(self, hints: dict[str, str]) -> dict[str, str]:
        if self.has_kernels:
            return hints
        swaps = {
            "connect": ("new-group", "group"),
            "add-stream": ("new-tensor", "tensor"),
            "open-kernel": ("new-collective", "collective"),
        }
        return dict(swaps.get(id, (id, label)) for id, label in hints.items()) if "new" in hints else hints

    def new_things(self, area: Rect | None) -> Iterator[Choice]:
        key = self.ide.table.key_of
        yield Choice("group", self.new_group, "The selected PEs, with ranks and a leader.", key("new-group"))
        yield Choice("tensor", self.new_tensor, "An array, sharded over the selection.", key("new-tensor"))
        if self._on_card:
            yield Choice("collective", self.new_collective, "An all-reduce, say, of a tensor.", key("new-collective"))
            yield Choice("command", self.new_command, "A handler that each core of a group runs.", key("new-command"))

    @action("new-group", "New group, of the selected PEs", "G", edits=True)
    def new_group(self) -> None:
        self.require_design()
        rect = self._rect()
        self.change("Add a group", lambda document: self.ide.selection.expect(card_edits.add_group(document, rect)))

    @action("new-tensor", "New tensor, on the selected group or PEs", "N", edits=True)
    def new_tensor(self) -> None:
        design, rect = self.require_design().design, self._rect()
        item = None if self.ide.selection.area else self._selected("group", "region")
        table: dict[str, Any] = {"at": [rect.x, rect.y], "grid": [rect.height, rect.width]}
        if item and item.kind == "region" and item.rect:
            table, rect = {"fills": f"{item.name}."}, item.rect
        elif item:
            group = self._group_of(item)
            table, rect = {"group": item.name}, group.bounds if len(group.blocks) == 1 else Rect(0, 0, 1, len(group))
        side = TILE if self._on_card else 4
        table |= {"shape": [rect.height * side, rect.width * side], "dtype": "f32"}
        if self._on_card or "fills" in table:
            table["data"] = 1
        self.ide.entries.edit_table(("tensors", free_name(design.tensors, "A")), tables.Tensor, table)

    @action("new-collective", "New collective step, on the selected tensor", "C", edits=True)
    def new_collective(self) -> None:
        if not self.uses_memcpy and self.require_design().design.regions:
            self._need_card("A collective step", ", or kernels that use memcpy; with streams, add an all-reduce block")
        self._step_form("sum", tables.CollectiveStep, {"collective": "allreduce", "tensor": self._tensor_in_view()})

    @action("new-command", "New command step, to the selected group", edits=True)
    def new_command(self) -> None:
        self._need_card("A command")
        group = self._selected("group")
        self._step_form("command", tables.CommandStep, {"command": "where", "group": group and group.name})

    @action("ttnn-code", "Show the selected tensor as ttnn code, to copy")
    def show_ttnn(self) -> None:
        self._need_card("ttnn code")
        name = self._tensor_in_view()
        if (tensor := next((each for each in self._image.tensors if each.name == name), None)) is None:
            raise Refusal("Select a tensor first.")
        refusals = [each.message for each in check_tensor(self._image.target, tensor)]
        if (code := memory_config(tensor.sharding.layout, tensor.places)) is None:
            raise Refusal(f"{refusals[0]}.")

        def copy() -> None:
            self.ide.copy_to_clipboard(code)
            self.ide.status.say("Copied, if your terminal allows it.")

        text = "\n".join([*(f"# {each}" for each in refusals), code])
        self.ide.ask(Page(f"{tensor.name}, for ttnn", text, [Answer("enter", "copy", copy)], wide=True))

    def _tensor_in_view(self) -> str | None:
        """The selected one, or else one under the cursor, or else the first."""
        cursor, chosen = self.ide.bench.fabric.cursor, self._selected("tensor")
        here = [tensor.name for tensor in self._image.tensors if tensor.shard_at(cursor) is not None]
        return chosen.name if chosen else next(iter([*here, *(each.name for each in self._image.tensors)]), None)

    def _step_form(self, name: str, model: type[tables.CardStep], table: dict[str, Any]) -> None:
        keys = "steps", free_name(self.document.design.steps, name)
        self.ide.entries.edit_table(keys, model, table)

    def place(self, item: Item, rect: Rect) -> bool:
        """A tensor on a group takes the group along."""
        if item.kind not in ("group", "tensor") or self.document.get((*item.keys, "fills")):
            return False
        if item.key not in self._grips or self._grips[item.key].item is not item:
            owner = self.document.get((*item.keys, "group"))
            keys = ("groups", owner) if owner else item.keys
            self._grips[item.key] = _Grip(item, keys, self.document.get(keys), self._group_of(item))
        _, keys, table, group = self._grips[item.key]
        card_edits.place(self.document, self._image.target, keys, table, group, rect)
        return True

    @property
    def _image(self) -> Image:
        if self.ide.image is None:
            raise Refusal("The design has not been compiled yet.")
        return self.ide.image

    @property
    def _on_card(self) -> bool:
        return self._image.target.is_card

    def _need_card(self, what: str, hint: str = "") -> None:
        if not self._on_card:
            raise Refusal(f"{what} needs a card{hint}. {self.ide.table.key_of('change-target')} changes the target.")

    def _rect(self) -> Rect:
        return self.ide.selection.area or Rect(*self.ide.bench.fabric.cursor, 1, 1)

    def _selected(self, *kinds: str) -> Item | None:
        return next((item for item in reversed(self.ide.selection.items) if item.kind in kinds), None)

    def _group_of(self, item: Item) -> Group:
        placed = self._image.groups if item.kind == "group" else self._image.tensors
        if (group := next((each.group for each in placed if each.name == item.name), None)) is None:
            raise Refusal(f"{item.name} is not on any cores.")
        return group
