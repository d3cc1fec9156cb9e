"""Follows the names in a design: for a rename, a delete, or a move to another folder."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from meshwright.engine.design.csl_text import CslText
from meshwright.engine.design.fields import (
    ColorChoice,
    CopyTarget,
    Keys,
    PortName,
    Reference,
    SymbolName,
    Text,
)
from meshwright.engine.design.memcpy import RepeatStep
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import format_color_choice, parse_color_choice
from meshwright.engine.design.params import by_pes

if TYPE_CHECKING:
    from meshwright.engine.design.document import Document

Rewrite = Callable[[Keys, Text], str]
"""Given where a text stands and the text, what it should be."""

IN_EXPRESSIONS = ("parameters", "data", "steps")
"""The sections whose names an expression can use."""
_EVALUATED_AT_THE_START = ("data", "args", "count", "repeat")
"""Of a step's keys. The others see the values of later steps too."""


def rewrite(document: Document, change: Rewrite) -> None:
    design = document.design
    for field in type(design).model_fields:
        raw = document.get((field,))
        if raw is not None:
            document.set((field,), _rewritten(raw, getattr(design, field), (field,), change))


def follow_rename(document: Document, keys: Keys, new: str) -> None:
    """Rewrites the uses of an entry. Call it before the entry itself is renamed."""
    design = document.design
    rewrite(document, lambda at, text: _renamed(design, keys, new, at, text))
    for name, region in design.regions.items():
        for color in region.paint:
            if (spelled := _renamed_color(design, keys, new, name, color)) != color:
                _rename_key(document, ("regions", name, "paint", color), spelled)


def _rename_key(document: Document, keys: Keys, new: str) -> None:
    document.change("Rename", lambda toml: toml.rename(keys, new))


def dependents(document: Document, keys: Keys) -> list[Keys]:
    """The entries that mean nothing without this one. An expression that uses a name is kept, and marked."""
    design, found = document.design, []

    def note(at: Keys, text: Text) -> str:
        is_reference = isinstance(text, Reference | PortName | SymbolName | CopyTarget)
        # A text refers to the entry if it would change were that renamed, here to what no name can be.
        if is_reference and _renamed(design, keys, "\0", at, text) != text:
            found.append(at[:3] if at[0] == "regions" else at[:2])
        return text

    rewrite(document, note)
    for name, region in design.regions.items():
        found += [("regions", name, "paint", color) for color in region.paint if design.find_color(color, name) == keys]
    return list(dict.fromkeys(found))


def rebase(document: Document, old_folder: Path) -> None:
    """Keeps the names of files pointing at the same files."""

    def moved(name: str) -> str:
        if Path(name).is_absolute():
            return name
        # Behind a link to a folder, `..` leads somewhere else than it seems to.
        return os.path.relpath(old_folder.resolve() / name, document.path.parent.resolve())

    rewrite(document, lambda _, text: text.with_files(moved))
    for name, table in document.design.targets.items():
        if isinstance(table.get("descriptor"), str):
            document.set(("targets", name, "descriptor"), moved(table["descriptor"]))


def _rewritten(raw: Any, model: Any, keys: Keys, change: Rewrite) -> Any:
    """Walks the file's own data beside the model that was read from it, which knows what kind each text is."""
    if isinstance(model, BaseModel):
        model = {field.alias or name: getattr(model, name) for name, field in type(model).model_fields.items()}
    is_struct = keys[2:3] == ("params",) and len(keys) == 4 and isinstance(raw, dict) and by_pes(raw) != raw
    if is_struct and isinstance(model, dict):
        return _rewritten(raw, model.get("all"), (*keys, "all"), change)
    if isinstance(model, dict) and not isinstance(raw, dict):
        return _rewritten(raw, model.get("all"), keys, change)
    if isinstance(model, dict):
        typed = {key: change(keys, key) for key in model if isinstance(key, Text)}
        return {
            typed.get(key, key): _rewritten(each, model.get(key), (*keys, key), change) for key, each in raw.items()
        }
    if isinstance(model, tuple) and not isinstance(raw, list):  # one value, standing for a list of one
        return _rewritten(raw, model[0], keys, change) if model else raw
    if isinstance(model, tuple):
        return [_rewritten(each, part, keys, change) for each, part in zip(raw, model, strict=False)]
    return change(keys, model) if isinstance(model, Text) and isinstance(raw, str) else raw


def _renamed(design: Design, keys: Keys, new: str, at: Keys, text: Text) -> str:
    if isinstance(text, Reference):
        return new if (text.section, text) == keys else text
    if isinstance(text, PortName) and (port := design.find_port(text)):
        full = ("regions", port[0], "ports", port[1])
        return ".".join(_replaced(full, keys, new)[1::2])
    if isinstance(text, CopyTarget) and text in design.tensors:
        return new if ("tensors", text) == keys else text
    if isinstance(text, CslText) and _names_in_csl(design, keys, at):
        return text.with_name(keys[-1], new)
    if isinstance(text, SymbolName | CopyTarget) and (symbol := design.find_symbol(text)):
        return f"{new}.{symbol[1]}" if ("regions", symbol[0]) == keys else text
    if _sees(design, keys, at):
        return text.with_name(keys[-1], new)
    if isinstance(text, ColorChoice):
        region, options = at[1] if at[0] == "regions" else None, parse_color_choice(text)
        renamed = [each._replace(color=_renamed_color(design, keys, new, region, each.color)) for each in options]
        if renamed != options:
            spelled = format_color_choice(renamed)
            return spelled if text.startswith("@") else spelled[1:]
    return text


def _names_in_csl(design: Design, keys: Keys, at: Keys) -> bool:
    """Besides the names of any expression, CSL has those of colors and constants."""
    return keys[:-1] == ("constants",) or design.find_color(keys[-1], at[1] if at[0] == "regions" else None) == keys


def _replaced(full: Keys, keys: Keys, new: str) -> Keys:
    return (*keys[:-1], new, *full[len(keys) :]) if full[: len(keys)] == keys else full


def _renamed_color(design: Design, keys: Keys, new: str, region: str | None, name: str) -> str:
    declared = design.find_color(name, region)
    if declared is None and region is None and keys[2:] == ("colors", name):  # a stream at a PE of that region
        return new
    if declared is None or (renamed := _replaced(declared, keys, new)) == declared:
        return name
    return renamed[-1] if name == declared[-1] else f"{renamed[1]}.{renamed[3]}"


def _sees(design: Design, keys: Keys, at: Keys) -> bool:
    """Whether, in an expression at `at`, the name of `keys` stands for that entry."""
    name = keys[-1]
    if keys[2:3] == ("let",):
        if at[:2] != keys[:2] or at[2] == "size":  # the size is worked out before the region's own names
            return False
        return at[2] != "let" or not _no_later(design.regions[keys[1]].let, at[3], name)
    if len(keys) != 2 or keys[0] not in IN_EXPRESSIONS:
        return False
    if at[0] == "regions" and name in (let := design.regions[at[1]].let):
        return keys[0] != "steps" and (at[2] == "size" or (at[2] == "let" and _no_later(let, at[3], name)))
    if at[0] != "steps" or name not in design.steps:
        return keys[0] != "steps"
    return _has_value(design, name, at[1], at[2]) == (keys[0] == "steps")


def _has_value(design: Design, name: str, user: str, key: str) -> bool:
    """Whether step `name` has its value when `key` of step `user` is evaluated, and so hides a parameter's name."""
    step = design.steps[name]
    if key not in _EVALUATED_AT_THE_START:
        return user != name or isinstance(step, RepeatStep)
    if isinstance(step, RepeatStep) and user != name and step.first in design.steps:
        return _no_later(design.steps, step.first, user)  # it counts the turns of the steps that it repeats
    return not _no_later(design.steps, user, name)


def _no_later(table: dict[str, Any], entry: str, name: str) -> bool:
    return name in table and list(table).index(entry) <= list(table).index(name)
