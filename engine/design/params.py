"""The value of a kernel's param: a number, a color, CSL in backticks, or a list or a struct of those."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import PlainValidator, TypeAdapter
from pydantic import WithJsonSchema as Schema

from meshwright.engine.design.csl_text import CslText
from meshwright.engine.design.fields import NumberOrColor
from meshwright.engine.design.notation import is_named_pes

_LEAF: TypeAdapter[Any] = TypeAdapter(NumberOrColor)


def _is_field(key: Any) -> bool:
    return isinstance(key, str) and key.isascii() and key.isidentifier()


def _param(value: Any) -> Any:
    if isinstance(value, dict):
        if wrong := [key for key in value if not _is_field(key)]:
            raise ValueError(f"{wrong[0]!r} cannot be the name of a struct's field")
        return {key: _param(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_param, value))
    if isinstance(value, str) and value.lstrip().startswith("`"):
        return CslText.checked(value)
    if isinstance(value, str) and value.startswith("@") and value.partition("(")[0][1:].isidentifier() and "(" in value:
        raise ValueError(f'CSL goes in backticks, as in "`{value[:40]}`"')
    return _LEAF.validate_python(value)


ParamValue = Annotated[
    Any, PlainValidator(_param), Schema({"type": ["number", "boolean", "string", "array", "object"]})
]


def by_pes(value: Any) -> dict[str, Any]:
    """A table is a struct, for all PEs, if its keys could be fields and none of them names PEs."""
    if isinstance(value, dict):
        is_struct = value and all(_is_field(key) and not is_named_pes(key) for key in value)
        return {"all": value} if is_struct else value
    return {} if value is None else {"all": value}


def is_plain(value: Any) -> bool:
    """A number or a color, which is all that SdkLayout knows."""
    return not isinstance(value, dict | tuple | CslText)
