"""What may be typed at a place in a design: the keys of its model, and the names and words that a value takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from meshwright.engine.design import fields
from meshwright.engine.design.document import Document
from meshwright.engine.design.file import classes_in, fields_of, table_at
from meshwright.engine.design.functions import FUNCTIONS, TYPES
from meshwright.engine.design.model import STEPS, Design, step_model
from meshwright.engine.language.answers import Completion, Completions
from meshwright.engine.language.completion import completion_of, files_in
from meshwright.engine.language.design_cursor import Cursor
from meshwright.engine.language.texts import Texts, real
from meshwright.engine.targets import known_targets

_KERNELS_KINDS = {"params": ("param",), "symbols": ("var", "const"), "launch": ("fn",)}
_INLINE_KEY = re.compile(r"[{,]\s*(\w+)\s*=")
_REST_OF_A_KEY = re.compile(r"\w*\s*[=.]")
_REGIONS_NAMES = ("region_width", "region_height", "pe_x", "pe_y")


def complete_design(document: Document, texts: Texts, cursor: Cursor) -> Completions:
    before = cursor.before
    word = len(before) - len(re.split(r"\W", before)[-1]) + 1
    if cursor.in_comment:
        return Completions(word, [])
    if not cursor.in_value:
        return Completions(word, list(_keys(document, texts, cursor)))
    design, keys = document.design, cursor.keys
    region = keys[1] if keys[0] == "regions" and keys[1:2] and keys[1] in design.regions else None
    if cursor.quote and before[: word - 1].endswith("@"):
        return Completions(word, _values(_colors(design, region)))
    field = fields_of(table_at(keys[:-1], _data(document, keys[:-1], before))).get(keys[-1])
    if field and bool in (field.annotation, *get_args(field.annotation)) and not cursor.quote and keys[0] == "steps":
        return Completions(word, _values(["true", "false"]))
    if not cursor.quote:
        return Completions(word, [])
    whole = len(before) - len(cursor.quote) + 2
    if keys[-1] == "kernel":
        return Completions(whole, files_in(design.folder, cursor.quote[1:]), fill_a_string=True)
    if field and (choices := list(_choices(design, texts, keys[-1], field.annotation, region))):
        return Completions(whole, _values(choices), fill_a_string=True)
    own = [*design.regions[region].let, *_REGIONS_NAMES] if region else []
    steps = design.steps if keys[0] == "steps" else ()
    names = [Completion(name, "const") for name in (*own, *design.parameters, *design.data, *steps)]
    return Completions(word, names + [Completion(name, "fn") for name in FUNCTIONS])


def _values(words: Iterable[str]) -> list[Completion]:
    return [Completion(word, "value") for word in dict.fromkeys(words)]


def _data(document: Document, keys: fields.Keys, before: str) -> dict[str, Any]:
    """The step that is being typed has at least the keys that are on its line."""
    data: dict[str, Any] = document.get(())
    if keys[:1] == ("steps",) and keys[1:]:
        step = document.get(keys[:2])
        typed = dict.fromkeys(_INLINE_KEY.findall(before))
        data["steps"] = {keys[1]: typed | (step if isinstance(step, dict) else {})}
    return data


def _keys(document: Document, texts: Texts, cursor: Cursor) -> Iterator[Completion]:
    """Of the table that the cursor is in, without those that have a value already."""
    keys = cursor.keys
    design, data, table = document.design, _data(document, keys, cursor.before), document.get(keys)
    is_header = cursor.before.lstrip().startswith("[")
    tail = "" if is_header or _REST_OF_A_KEY.match(cursor.after) else " = "
    given = _INLINE_KEY.findall(cursor.before)
    if isinstance(table, dict):
        given += [key for key, value in table.items() if not isinstance(value, dict)]
    found: list[Completion] = []
    if len(keys) == 2 and keys[0] == "steps" and not step_model(data["steps"][keys[1]]):
        found = [Completion(verb, "setting", model.__doc__ or "", "", tail) for verb, model in STEPS.items()]
    elif len(keys) == 3 and keys[0] == "regions" and keys[1] in design.regions:
        names = _values(_colors(design, keys[1])) if keys[2] == "paint" else _in_kernel(design, texts, *keys[1:])
        found = [each._replace(tail=tail) for each in names]
    for name, field in fields_of(table_at(keys, data)).items():
        model = table_at((*keys, name, ""), data) if name != "steps" else None
        is_table = get_origin(field.annotation) is dict or name == "memcpy"
        if is_table or not is_header:
            found.append(Completion(name, "setting", (model and model.__doc__) or "", "", "" if is_table else tail))
    yield from (each for each in found if each.text not in given)


def _in_kernel(design: Design, texts: Texts, region: str, table: str) -> Iterator[Completion]:
    index = texts.index(real(design.kernel_path(region)))
    for each in index.globals.values():
        if each.kind in _KERNELS_KINDS.get(table, ()):
            yield completion_of(index, each)


def _colors(design: Design, region: str | None) -> list[str]:
    tables = [design.regions[region]] if region else design.regions.values()
    return [*(each for table in tables for each in table.colors), *design.colors]


def _choices(design: Design, texts: Texts, key: str, annotation: Any, region: str | None) -> Iterator[str]:
    yield from _words(annotation)
    if key == "type":
        yield from TYPES
    if key == "launch":
        yield from (each.text for name in design.regions for each in _in_kernel(design, texts, name, key))
    for kind in classes_in(annotation, fields.Text):
        if issubclass(kind, fields.Reference):
            yield from getattr(design, kind.section)
        elif kind is fields.PortName:
            yield from (f"{name}.{port}" for name, table in design.regions.items() for port in table.ports)
        elif kind is fields.ColorChoice:
            yield from _colors(design, region)
        elif kind is fields.TargetName:
            yield from (*design.targets, *(each.name for each in known_targets() if each.width))
        elif kind in (fields.SymbolName, fields.CopyTarget):
            if kind is fields.CopyTarget:
                yield from design.tensors
            for name in design.regions:
                found = _in_kernel(design, texts, name, "symbols")
                yield from (f"{name}.{each.text}" for each in found if each.kind == "var")


def _words(annotation: Any) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from (each for each in get_args(annotation) if isinstance(each, str))
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from map(str, annotation)
    else:
        yield from (word for each in get_args(annotation) for word in _words(each))
