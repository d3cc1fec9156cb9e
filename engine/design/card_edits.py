"""Edits of groups and tensors. A group keeps the form that it was written in wherever that can say the new place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from meshwright.engine.design.document import Document
from meshwright.engine.design.edits import add_entry
from meshwright.engine.design.fields import Keys
from meshwright.engine.geometry import Rect
from meshwright.engine.image.groups import Group
from meshwright.engine.targets import Target


def add_group(document: Document, rect: Rect) -> Keys:
    return "groups", add_entry(document, ("groups",), _rectangle(rect), None, "group")


def place(document: Document, target: Target, keys: Keys, table: Mapping[str, Any], group: Group, rect: Rect) -> None:
    """Takes an entry that read `table`, and lay on `group`, to new bounds or as near to them as the target allows."""
    before = group.bounds
    if rect.size != before.size:
        rect = rect.intersect(Rect(0, 0, target.width, target.height))
        changed = _rectangle(rect) if keys[0] == "groups" else _regridded(table, rect)
    else:
        right = min(rect.x, target.width - rect.width) - before.x
        down = min(rect.y, target.height - rect.height) - before.y
        changed = _moved(table, group, right, down, is_tensor=keys[0] == "tensors")
    with document.edit(f"Place {keys[-1]}"):
        if set(changed) != set(document.get(keys)):
            document.set(keys, changed)
        for key, value in changed.items():
            if document.get((*keys, key)) != value:
                document.set((*keys, key), value)


def _rectangle(rect: Rect) -> dict[str, Any]:
    return {"at": [rect.x, rect.y], "size": [rect.width, rect.height]}


def _regridded(table: Mapping[str, Any], rect: Rect) -> dict[str, Any]:
    grids = {"height_sharded": [rect.area, 1], "width_sharded": [1, rect.area]}
    return {**table, "grid": grids.get(str(table.get("layout")).lower(), [rect.height, rect.width])}


def _moved(table: Mapping[str, Any], group: Group, right: int, down: int, is_tensor: bool) -> dict[str, Any]:
    x, y = group.leader.x + right, group.leader.y + down
    if not (right or down):
        return dict(table)
    if is_tensor or "at" in table:
        old_x, old_y = table.get("at", group.leader)
        return {**table, "at": [x if right else old_x, y if down else old_y]}
    if "run" in table:
        return {"run": [y * group.row_length + x, table["run"][1]]}
    if "rows" in table and not right:
        return {**table, "rows": [row + down for block in group.blocks for row in range(block.y, block.bottom)]}
    if len(group.blocks) == 1 and "cores" not in table:
        return _rectangle(group.blocks[0]._replace(x=x, y=y))
    return {"cores": [core + down * group.row_length + right for core in group.cores]}
