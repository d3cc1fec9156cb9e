"""Between what is typed into a field and the plain data of a design file."""

from __future__ import annotations

import ast
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from meshwright.engine.files.python_text import expression_tree
from meshwright.engine.files.toml_text import spell
from meshwright.ide.forms import FieldError

_BESIDE = re.compile(r"(right[ _]of|below)\s+(.+?)(?:\s*\+\s*([^+]+))?", re.IGNORECASE)
# Matches a quoted string, to pass over it, or else (1) a bracket, comma or = and (2) the unquoted value after it.
_BARE_VALUE = re.compile(r""""[^"]*"|([\[,=]\s*)(?!\w+\s*=[^=])([^\s"\[\]{},](?:[^"\[\]{},]*[^\s"\[\]{},])?)""")


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case list():
            return ", ".join(f"[{as_text(each)}]" if isinstance(each, list) else as_text(each) for each in value)
        case {"right_of": anchor} | {"below": anchor}:
            gap = f" + {value['gap']}" if "gap" in value else ""
            return f"{'below' if 'below' in value else 'right of'} {anchor}{gap}"
        case dict():
            return "{ " + ", ".join(f"{key} = {each!r}" for key, each in value.items()) + " }"
    return str(value)


def as_scalar(text: str) -> Any:
    """A number or a boolean as such; anything else is an expression or a name, and stays text."""
    with suppress(ValueError):
        if isinstance(value := tomllib.loads(f"value = {text}")["value"], int | float):
            return value
    return text


def param_text(value: Any) -> str:
    """A list or a struct keeps its brackets."""
    return spell(value) if isinstance(value, list | dict) else as_text(value)


def as_param(text: str) -> Any:
    """A list or a struct is TOML, in which expressions and colors need no quotes unless they have commas."""
    if not text.startswith(("[", "{")):
        return as_scalar(text)
    quoted = _BARE_VALUE.sub(
        lambda found: found[0] if found[2] is None else found[1] + spell(as_scalar(found[2])), text
    )
    for reading in (text, quoted):
        with suppress(ValueError):
            return tomllib.loads(f"value = {reading}")["value"]
    raise ValueError('write a list as [1, 2] and a struct as { a = 1, b = "@x" }')


def _readings(text: str) -> Iterator[Any]:
    """What the text may stand for, the likeliest first."""
    if found := _BESIDE.fullmatch(text):
        side = "below" if found[1].lower() == "below" else "right_of"
        yield {side: found[2], **({"gap": as_scalar(found[3])} if found[3] else {})}
    if found := re.fullmatch(r"(\d+)\s*[x ]\s*(\d+)", text):
        yield [int(found[1]), int(found[2])]
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        if isinstance(tree := expression_tree(text), ast.Tuple | ast.List):
            yield [as_scalar(ast.get_source_segment(text, each) or "") for each in tree.elts]
    yield as_scalar(text)
    yield text
    if "," in text:
        yield [each.strip() for each in text.split(",")]
    with suppress(ValueError):
        yield tomllib.loads(f"value = {text}")["value"]


def as_value(name: str, info: FieldInfo, text: str) -> Any:
    """The first reading that the format accepts; None for an empty field. Raises FieldError."""
    if not text:
        if info.is_required():
            raise FieldError(name, "this cannot be left empty")
        return None
    annotated: Any = Annotated[(info.annotation, None, *info.metadata)]
    adapter: TypeAdapter[Any] = TypeAdapter(annotated)
    reasons = []
    for reading in _readings(text):
        try:
            adapter.validate_python(reading)
        except ValidationError as problem:
            reasons.append(problem.errors()[0]["msg"].removeprefix("Value error, "))
        else:
            return reading
    raise FieldError(name, reasons[0])


def plain_fields(model: type[BaseModel]) -> Mapping[str, FieldInfo]:
    """By their names in the file, without those that hold named entries of their own."""
    fields = sorted(model.model_fields.items(), key=lambda each: each[0] not in model.__annotations__)  # its own first
    return {info.alias or name: info for name, info in fields if get_origin(info.annotation) is not dict}
