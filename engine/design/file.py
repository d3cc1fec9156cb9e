"""Reads a design file. What the format refuses is reported and left out, so that the rest can still be shown."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import FORMAT, Design, Origin, step_model
from meshwright.engine.diagnostics import Span, error, suggest
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.toml_file import parse_toml, read_text, spans_of, stated_format
from meshwright.engine.files.toml_text import TomlText, spell_keys

MAX_PROBLEMS = 50

_T = TypeVar("_T")
_EXPECTED = {
    "dict_type": "expected a table",
    "model_type": "expected a table",
    "string_type": "expected text in quotes",
    "bool_type": "expected true or false",
    "int_type": "expected a whole number",
    "tuple_type": "expected a list",
}


def load_design(path: Path | str, target: str | None = None, overrides: Mapping[str, Any] | None = None) -> Design:
    path = Path(path).absolute()
    return parse_design(read_text(path), path).with_overrides(target, overrides)


def parse_design(text: str, path: Path) -> Design:
    return design_of(design_toml(text, path), path)


def design_toml(text: str, path: Path) -> TomlText:
    refuse_newer("design", FORMAT, *stated_format(text, path))
    return parse_toml(text, path)


def design_of(toml: TomlText, path: Path) -> Design:
    origin = Origin(str(path), path.parent, spans_of(toml, path), toml=toml)
    version = toml.data.get("format")
    refuse_newer("design", FORMAT, version, origin.spans.get(("format",), Span(str(path))))
    design, faults = validate(toml.data)
    design = design.with_origin(origin)
    problems = [error(code, message, design.span(*keys)) for code, message, keys in faults]
    if version is None:
        problems.append(error("missing-key", f"a design begins with format = {FORMAT}", Span(str(path), 1)))
    problems.sort(key=lambda each: each.span.line if each.span else 0)
    return design.with_origin(replace(origin, problems=tuple(problems)))


def validate(data: dict[str, Any]) -> tuple[Design, list[tuple[str, str, Keys]]]:
    """The design without its faulty entries, and the code, message and place of each fault."""
    faults: list[tuple[str, str, Keys]] = []
    while True:
        try:
            return Design.model_validate(data), faults
        except ValidationError as refusal:
            found = [(each, _keys_of(each, data)) for each in refusal.errors(include_url=False)]
        if not faults:  # later rounds find only what the removals have caused
            misspelled = {keys[:-1] for each, keys in found if each["type"] == "extra_forbidden"}
            causes = [(each, keys) for each, keys in found if each["type"] != "missing" or keys not in misspelled]
            faults = list(dict.fromkeys(_describe(each, keys, data) for each, keys in causes[:MAX_PROBLEMS]))
            data = copy.deepcopy(data)
        for _, keys in found:
            _prune(data, keys)


def _keys_of(details: ErrorDetails, data: Any) -> Keys:
    """The part of pydantic's location that the file really has."""
    keys: list[str] = []
    for key in details["loc"]:
        if not isinstance(data, dict) or key not in data:
            break
        keys.append(str(key))
        data = data[key]
    return tuple(keys)


def _prune(data: Any, keys: Keys) -> None:
    for key in keys[:-1]:
        data = data.get(key, {})
    if keys:
        data.pop(keys[-1], None)
    else:
        data.clear()


def _describe(details: ErrorDetails, keys: Keys, data: dict[str, Any]) -> tuple[str, str, Keys]:
    if details["type"] == "extra_forbidden":
        known = fields_of(table_at(keys[:-1], data))
        hint = suggest(keys[-1], known) or f"; it takes {', '.join(known)}"
        return "unknown-key", f"{spell_keys(keys[:-1]) or 'a design'} has no key {keys[-1]!r}{hint}", keys
    if details["type"] == "missing":
        return "missing-key", f"{spell_keys(keys)} needs the key {details['loc'][-1]!r}", keys
    message = _EXPECTED.get(details["type"]) or details["msg"].removeprefix("Value error, ")
    return "bad-value", f"{spell_keys(keys)}: {message[:1].lower()}{message[1:]}", keys


def table_at(keys: Keys, data: Mapping[str, Any]) -> type[BaseModel] | None:
    """The model of the table at a place. None where the keys are names of the user's own."""
    model: type[BaseModel] | None = Design
    rest = list(keys)
    if keys[:1] == ("steps",) and len(keys) > 1:
        step = data["steps"].get(keys[1]) if isinstance(data.get("steps"), dict) else None
        model, rest = step_model(step if isinstance(step, dict) else {}), rest[2:]
    while rest and model:
        field = model.model_fields.get(rest.pop(0))
        if field and get_origin(field.annotation) is dict:
            if not rest:
                return None
            del rest[0]
        model = next(classes_in(field.annotation, BaseModel), None) if field else None
    return model


def fields_of(model: type[BaseModel] | None) -> dict[str, FieldInfo]:
    """By their keys in the file."""
    return {field.alias or name: field for name, field in model.model_fields.items()} if model else {}


def classes_in(annotation: Any, kind: type[_T]) -> Iterator[type[_T]]:
    if isinstance(annotation, type) and issubclass(annotation, kind):
        yield annotation
    for argument in get_args(annotation):
        yield from classes_in(argument, kind)
