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
from meshwright.engine.language.completion import files_in
from meshwright.engine.language.describing import comment_on, heading_of
from meshwright.engine.language.design_cursor import Cursor
from meshwright.engine.language.texts import Texts, real
from meshwright.engine.targets import known_targets

_KERNELS_KINDS = {"params": ("param",), "symbols": ("var", "const"), "launch": ("fn",)}
_REGIONS_NAMES = ("region_width", "region_height", "pe_x", "pe_y")


def complete_design(document: Document, texts: Texts, cursor: Cursor, before: str) -> Completions:
    """`before` is the line, as far as the cursor."""
    word = len(before) - len(re.split(r"\W", before)[-1]) + 1
    if cursor.in_comment:
        return Completions(word, [])
    if not cursor.in_value:
        tail = "" if before.lstrip().startswith("[") else " = "
        return Completions(word, list(_keys(document, texts, cursor.keys, tail, before)))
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
        return Completions(whole, files_in(design.folder, cursor.quote[1:]))
    if field and (choices := list(_choices(design, texts, keys[-1], field.annotation, region))):
        return Completions(whole, _values(choices))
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
        typed = dict.fromkeys(re.findall(r"[{,]\s*(\w+)\s*=", before))
        data["steps"] = {keys[1]: typed | (step if isinstance(step, dict) else {})}
    return data


def _keys(document: Document, texts: Texts, keys: fields.Keys, tail: str, before: str) -> Iterator[Completion]:
    design, data = document.design, _data(document, keys, before)
    given = [*re.findall(r"[{,]\s*(\w+)\s*=", before)]
    given += (
        [key for key, value in table.items() if not isinstance(value, dict)]
        if isinstance(table := document.get(keys), dict)
        else []
    )
    found: list[Completion] = []
    if len(keys) == 2 and keys[0] == "steps" and not step_model(data["steps"][keys[1]]):
        found = [Completion(verb, "setting", model.__doc__ or "", "", tail) for verb, model in STEPS.items()]
    elif len(keys) == 3 and keys[0] == "regions" and keys[1] in design.regions and keys[2] == "paint":
        found = [each._replace(tail=tail) for each in _values(_colors(design, keys[1]))]
    elif len(keys) == 3 and keys[0] == "regions" and keys[1] in design.regions:
        found = [each._replace(tail=tail) for each in _in_kernel(design, texts, keys[1], keys[2])]
    for name, field in fields_of(table_at(keys, data)).items():
        model = table_at((*keys, name, ""), data) if name != "steps" else None
        is_table = get_origin(field.annotation) is dict or name == "memcpy"
        if is_table or tail:
            found.append(Completion(name, "setting", (model and model.__doc__) or "", "", "" if is_table else tail))
    yield from (each for each in found if each.text not in given)


def _in_kernel(design: Design, texts: Texts, region: str, table: str) -> Iterator[Completion]:
    index = texts.index(real(design.kernel_path(region)))
    for each in index.globals.values():
        if each.kind in _KERNELS_KINDS.get(table, ()):
            yield Completion(each.name, each.kind, heading_of(index, each), comment_on(index, each))


def _colors(design: Design, region: str | None) -> list[str]:
    own = (
        design.regions[region].colors
        if region
        else [each for table in design.regions.values() for each in table.colors]
    )
    return [*own, *design.colors]


def _choices(design: Design, texts: Texts, key: str, annotation: Any, region: str | None) -> Iterator[str]:
    yield from _words(annotation)
    yield from TYPES if key == "type" else ()
    for name in design.regions if key == "launch" else ():
        yield from (each.text for each in _in_kernel(design, texts, name, key))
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
            yield from design.tensors if kind is fields.CopyTarget else ()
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
