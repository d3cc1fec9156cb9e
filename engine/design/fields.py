"""What the tables of a design are made of. Text has a class for each kind, so that a rename can find its uses."""

from __future__ import annotations

import ast
import copy
import keyword
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    PlainValidator,
    model_validator,
)
from pydantic import WithJsonSchema as Schema
from pydantic_core import CoreSchema, core_schema

from meshwright.engine.design import expressions, notation
from meshwright.engine.design.functions import TYPES
from meshwright.engine.diagnostics import suggest
from meshwright.engine.files.toml_file import MAX_INTEGER_BITS
from meshwright.engine.geometry import Edge
from meshwright.engine.targets.spec import COLORS

Keys = tuple[str, ...]
"""A place in a design, such as `("regions", "gemv", "at")`."""

AUTO = "auto"
MAX_NAME = 200
_MAX_FILE_NAME_BYTES = 255
_MAX_PATH_BYTES = 2048


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def given(self, *keys: str) -> list[str]:
        """Those of the keys that have a value."""
        return [key for key in keys if getattr(self, key) is not None]


class Step(Table):
    """Something that the host does."""

    has_value: ClassVar[bool] = True
    """Whether later steps can use its name."""

    @model_validator(mode="after")
    def _check_tolerance(self) -> Self:
        if getattr(self, "tolerance", None) is not None and getattr(self, "expect", None) is None:
            raise ValueError("a tolerance needs an expect to apply to")
        return self


class Text(str):
    __slots__ = ()

    def check(self) -> None:
        """Raises ValueError if the text is not of this kind."""

    def with_name(self, old: str, new: str) -> str:
        """The text after a parameter, an array or a step has been renamed."""
        return self

    def with_files(self, moved: Callable[[str], str]) -> str:
        """The text with each file that it names under the name that `moved` gives."""
        return self

    @classmethod
    def checked(cls, text: str) -> Self:
        made = cls(text)
        made.check()
        return made

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls.checked, core_schema.str_schema(strict=True))


class Expression(Text):
    def check(self) -> None:
        expressions.parse(self)

    def with_name(self, old: str, new: str) -> str:
        return expressions.rename_in(self, old, new)

    def with_files(self, moved: Callable[[str], str]) -> str:
        tree = copy.deepcopy(expressions.parse(self))
        names = expressions.loaded_files(tree)
        for name in names:
            name.value = moved(str(name.value))
        return ast.unparse(tree) if names else self


class Pes(Text):
    def check(self) -> None:
        if not notation.single_pe(self):
            notation.parse_pes(self)

    def with_name(self, old: str, new: str) -> str:
        pes, condition = notation.split_condition(self)
        renamed = pes if notation.is_named_pes(pes) else expressions.rename_in(f"_[{pes}]", old, new)[2:-1]
        return f"{renamed} if {expressions.rename_in(condition, old, new)}" if condition else renamed


class RouteText(Text):
    def check(self) -> None:
        notation.parse_painted(self)


class PathText(Text):
    def check(self) -> None:
        notation.parse_path(self)


class ColorChoice(Text):
    def check(self) -> None:
        notation.parse_color_choice(self)

    def with_name(self, old: str, new: str) -> str:
        options = notation.parse_color_choice(self)
        renamed = [
            notation.ColorOption(color, test and expressions.rename_in(test, old, new)) for color, test in options
        ]
        return self if renamed == options else notation.format_color_choice(renamed)


class FileName(Text):
    """Relative to the design's folder."""

    def check(self) -> None:
        if not self.strip() or not self.isprintable() or _is_too_long(self):
            raise ValueError("expected the name of a file")

    def with_files(self, moved: Callable[[str], str]) -> str:
        return moved(self)


class TargetName(Text):
    """One of the catalogue or of the design's own tables, or a file."""

    def check(self) -> None:
        if not self.isprintable():
            raise ValueError("expected the name of a target, or of its file")

    def with_files(self, moved: Callable[[str], str]) -> str:
        return moved(self) if self.lower().endswith((".toml", ".yaml", ".yml")) else self


class Reference(Text):
    """The name of an entry of `section`."""

    section: ClassVar[str]


class RegionName(Reference):
    section = "regions"


class StreamName(Reference):
    section = "streams"


class Member(Text):
    """`region.name`."""

    def check(self) -> None:
        if "." not in self:
            raise ValueError(f"{self[:40]!r} lacks its region: write REGION.{self[:40]}")


class PortName(Member):
    pass


class SymbolName(Member):
    pass


class CopyTarget(Text):
    """A tensor, `region.symbol`, or a symbol of the whole program."""


class PythonFunction(Text):
    """`FILE.py:FUNCTION`."""

    @property
    def file(self) -> str:
        return self.rpartition(":")[0]

    @property
    def function(self) -> str:
        return self.rpartition(":")[2]

    @staticmethod
    def is_named_by(text: object) -> bool:
        file, _, function = str(text).rpartition(":")
        return file.lower().endswith(".py") and function.isidentifier()

    def check(self) -> None:
        if self.file:
            FileName.checked(self.file)

    def with_files(self, moved: Callable[[str], str]) -> str:
        return moved(self.file) + self.removeprefix(self.file) if self.file else self


def _is_too_long(path: str) -> bool:
    return len(path.encode()) > _MAX_PATH_BYTES or max(map(len, path.encode().split(b"/"))) > _MAX_FILE_NAME_BYTES


def listed(value: Any) -> Any:
    """A validator that lets one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _plain(*kinds: type, wanted: str, colors: bool = False) -> PlainValidator:
    def validate(value: Any) -> Any:
        if isinstance(value, str):
            return (ColorChoice if colors and value.startswith("@") else Expression).checked(value)
        if type(value) not in kinds:
            raise ValueError(f"expected {wanted}, or an expression in quotes")
        if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:  # a script's value has met no parser
            raise ValueError(f"the number has more than {MAX_INTEGER_BITS} bits")
        return value

    return PlainValidator(validate)


def _array(value: Any) -> Expression:
    if not isinstance(value, str | list | int | float):
        raise ValueError("expected a list of numbers, or an expression in quotes")
    return Expression.checked(value if isinstance(value, str) else repr(value))


def _expectation(value: Any) -> Expression | PythonFunction:
    return PythonFunction.checked(value) if PythonFunction.is_named_by(value) else _array(value)


def _color_number(value: Any) -> Any:
    if isinstance(value, str):
        return AUTO if value.lower() == AUTO else Expression.checked(value)
    if type(value) is not int or not 0 <= value < COLORS:
        raise ValueError(f'a color is "auto" or a number from 0 to {COLORS - 1}')
    return value


def _name(name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise ValueError(f"a name is 1 to {MAX_NAME} printable characters")
    return name


def _identifier(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or expressions.names_in(name) != [name]:
        raise ValueError(f"{name[:40]!r} cannot be used in an expression: use letters, digits and _")
    return name


def one_of(what: str, *words: str) -> Callable[[Any], str]:
    """A validator of a word in any letter case."""

    def validate(value: Any) -> str:
        if str(value).lower() not in words:
            raise ValueError(f"{value!r} is not {what}" + (suggest(str(value), words) or f"; use {', '.join(words)}"))
        return str(value).lower()

    return validate


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("expected two values, as in [4, 2]")
    return value


def _types(*names: str) -> Schema:
    return Schema({"type": list(names)})


Name = Annotated[str, AfterValidator(_name)]
Identifier = Annotated[Name, AfterValidator(_identifier)]
Integer = Annotated[int | str, _plain(int, wanted="a whole number"), _types("integer", "string")]
Number = Annotated[float | str, _plain(int, float, bool, wanted="a number"), _types("number", "boolean", "string")]
NumberOrColor = Annotated[
    float | str, _plain(int, float, bool, wanted="a number", colors=True), _types("number", "boolean", "string")
]
Array = Annotated[Expression, PlainValidator(_array), _types("string", "array", "number")]
Expectation = Annotated[Expression | PythonFunction, PlainValidator(_expectation), _types("string", "array", "number")]
Pair = Annotated[tuple[Integer, Integer], BeforeValidator(_pair)]
ColorNumber = Annotated[int | str, PlainValidator(_color_number), _types("integer", "string")]
EdgeName = Annotated[Edge, BeforeValidator(one_of("an edge", *map(str, Edge)))]
TypeName = Annotated[str, PlainValidator(one_of("a type", *TYPES)), Schema({"enum": list(TYPES)})]
