"""A declaration or a builtin in words: for hover, for the forms of a call, and for the outline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins import BUILTINS
from meshwright.engine.csl.builtins.registry import Where
from meshwright.engine.csl.builtins.tables import settings_of
from meshwright.engine.csl.library import is_library, library_name
from meshwright.engine.csl.observer import Cells
from meshwright.engine.csl.showing import show
from meshwright.engine.csl.values import Address, Mem4d, Place, Slot, Value, first_word, known_bits
from meshwright.engine.diagnostics import Span, describe_pes, has_errors, plural
from meshwright.engine.geometry import Point
from meshwright.engine.image import descriptors as d
from meshwright.engine.language.analysis import Analysis, Unit
from meshwright.engine.language.answers import Heading, Hover, Signature
from meshwright.engine.language.index import Binding, Index, Role
from meshwright.engine.language.names import Meaning, Names, Symbol, meaning_of

_LONGEST = 100
_ITEMS_SHOWN = _VALUES_SHOWN = 8
_COMMENT_LINES = 12


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def heading_of(index: Index, binding: Binding) -> str:
    """As it is written, without a function's body."""
    tokens = binding.tokens[: 2 * _LONGEST]
    if binding.kind in ("fn", "task", "comptime", "layout"):
        body = next((at for at in tokens if index.text(at) == "{"), tokens.stop)
        tokens = range(tokens.start, body)
    return shortened(index.written(tokens).removesuffix(";"))


def comment_on(index: Index, binding: Binding) -> str:
    """The comment just above a declaration, or else the one at its end."""
    first, last = (index.tokens[at] for at in (binding.tokens[0], binding.tokens[-1]))
    begins_line = not index.lines[first.line - 1][: first.column - 1].strip()
    above = index.lines[max(first.line - 1 - _COMMENT_LINES, 0) : first.line - 1] if begins_line else []
    lines = list(takewhile(lambda line: line.startswith("//"), map(str.strip, reversed(above))))[::-1]
    rest = index.lines[last.line - 1][last.column + len(last.text) - 1 :].lstrip(", \t")
    return " ".join(line.strip("/ \t") for line in lines or [rest] if line.startswith("//")).strip()


def outline(index: Index) -> list[Heading]:
    def heading(binding: Binding, children: Sequence[Heading] = ()) -> Heading:
        first, last = (index.tokens[at].line for at in (binding.tokens[0], binding.tokens[-1]))
        return Heading(
            binding.name, binding.kind, heading_of(index, binding), binding.span, first, last, tuple(children)
        )

    fields: dict[Binding | None, list[Heading]] = {}
    for each in (each for each in index.bindings if each.kind == "field"):
        fields.setdefault(each.parent, []).append(heading(each))
    return [heading(each, fields.get(each, ())) for each in index.bindings if each.parent is None]


def builtin_signature(name: str, argument: int = 0) -> Signature | None:
    entry = BUILTINS.get(name[1:])
    if entry is None or not name.startswith("@") or not entry.usage.does:
        return None
    forms = [form.split(", ") if form else [] for form in entry.usage.takes.split(" | ")]
    limits = [] if entry.where is Where.ANYWHERE else [entry.where.value]
    if entry.arch:
        limits.append(f"on {entry.arch}")
    about = f"{entry.usage.does.removesuffix('.')}. Only {', and '.join(limits)}." if limits else entry.usage.does
    return Signature(forms, name, argument, about)


def signature_at(names: Names, index: Index, at: int) -> Signature | None:
    """Of the innermost call that a token is in."""
    for bracket in (each for each in index.brackets(at) if index.text(each.at) == "("):
        if found := builtin_signature(index.text(bracket.at - 1), bracket.argument):
            return found
        if index.role(bracket.at - 1) not in (Role.USED, Role.MEMBER):
            continue
        for other, binding in names.symbols_at(index, bracket.at - 1):
            if binding.kind == "fn":
                end = other.partner(binding.at + 1)
                own = [each for each in other.bindings if each.parent is binding and each.reach.stop > end > each.at]
                form = [other.written(each.tokens) for each in own]
                return Signature([form], binding.name, bracket.argument, comment_on(other, binding))
    return None


def settings_at(index: Index, at: int) -> dict[str, str]:
    """What the struct that a token is in may have, if it is a builtin's settings or a part of them."""
    brackets = list(index.brackets(at))
    inner = list(takewhile(lambda each: index.text(each.at) == "{", brackets))
    if len(inner) > 1:
        return settings_of(f".{inner[1].key}")
    if not inner or len(brackets) == 1:
        return {}
    call = brackets[1]
    name = index.text(call.at - 1)
    entry = BUILTINS.get(name[1:]) if name.startswith("@") else None
    if name == "@get_dsd":
        return settings_of(index.text(call.at + 1))
    return settings_of(entry.usage.settings) if entry and call.argument == len(entry.modes) - 1 else {}


def hover(names: Names, index: Index, at: int) -> Hover | None:
    span, name, role = index.span(at), index.text(at), index.role(at)
    if signature := builtin_signature(name):
        return Hover(span, [signature.spelled(form) for form in signature.forms], [signature.about])
    if role is Role.KEY and (about := settings_at(index, at).get(name)):
        return Hover(span, [f".{name}"], [about])
    symbols = names.symbols_at(index, at)
    if symbols and symbols[0].binding.kind != "field":
        other, binding = symbols[0]
        place = [f"In {_file_name(other.path)}."] if other.path != index.path else []
        facts = [*_facts(names, symbols[0]), comment_on(other, binding), *place]
        return Hover(span, [heading_of(other, binding)], list(filter(None, facts)))
    found = names.value_before(index, at + 1) if role is Role.MEMBER else []
    types = dict.fromkeys(shortened(str(each.type)) for each in found)
    return Hover(span, [f"{name}: {each}" for each in types], []) if types else None


def _file_name(path: str) -> str:
    return f"<{library_name(path)}>" if is_library(path) else Span(path).brief


def _facts(names: Names, symbol: Symbol) -> Iterator[str]:
    """Its type, value and size, once for each group of PEs in which they agree."""
    analysis, found = names.facts(symbol)
    if analysis is None or symbol.binding.kind in ("fn", "task"):
        return
    groups: dict[str, list[Unit]] = {}
    for unit, place in found:
        groups.setdefault(_in_brief(place, unit, analysis), []).append(unit)
    if analysis.guessed:
        yield next(iter(groups)) if len(groups) == 1 else "Its type depends on the params, and nothing gives them."
        return
    everywhere = len(groups) == 1 and not analysis.is_partial
    for text, units in list(groups.items())[:_VALUES_SHOWN]:
        cells = [each for unit in dict.fromkeys(units) for each in unit.cells]
        yield text if everywhere or not cells else f"{text}, on {_spelled_pes(cells)}"
    if len(groups) > _VALUES_SHOWN:
        yield f"and {plural(len(groups) - _VALUES_SHOWN, 'more value')}"
    if analysis.is_partial:
        yield "The other PEs have not been looked at."
    elif has_errors(analysis.diagnostics):
        yield "An error may hide other values."


def _in_brief(place: Place, unit: Unit, analysis: Analysis) -> str:
    meaning = meaning_of(place)
    type, data = meaning
    text = "struct" if isinstance(type, t.StructType) and data and not analysis.guessed else shortened(str(type))
    if data is not None and not analysis.guessed and not (isinstance(place, Slot) and place.mutable):
        text += f" = {shortened(_value(meaning))}"
    if isinstance(place, Slot) and place.variable.is_global and not type.comptime_only and unit.setting:
        is_kept = unit.in_memory is None or place.variable.span in unit.in_memory
        if is_kept and (place.mutable or unit.in_memory):
            text += f", {plural(type.size, 'byte')}"
        elif place.mutable:
            text += f", {plural(type.size, 'byte')} once it is used"
    return text


def _value(meaning: Meaning) -> str:
    """`show`, cut short, and with the insides of a DSD."""
    type, data = meaning
    if meaning.file:
        return _file_name(meaning.file)
    if type in t.DSDS:
        return _descriptor(type, data)
    if not isinstance(type, t.ArrayType | t.StructType):
        return f'"{show(Value(*meaning))}"' if type is t.STRING else show(Value(*meaning))
    labels = [f".{name} = " for name in getattr(type, "names", None) or ()] or [""] * _ITEMS_SHOWN
    items = [label + _value(Meaning(*item)) for label, item in zip(labels[:_ITEMS_SHOWN], data, strict=False)]
    if len(data) > len(items):
        items.append("…")
    return f"{{{', '.join(items)}}}"


def _descriptor(type: t.Type, data: Address | Mem4d | int) -> str:
    word = first_word(data)
    bits = known_bits(word)
    extent = plural(bits >> d.EXTENT & 0xFFFF, "element")
    if type in (t.FABIN, t.FABOUT):
        numbers = {"color": bits >> d.COLOR & 0xFF, "queue": bits >> d.QUEUE & 0xFF}
        return ", ".join([extent, *(f"{name} {number}" for name, number in numbers.items() if number != d.UNNAMED)])
    base = word.variable.name if isinstance(word, Address) else f"the memory at {word & 0xFFFF:#x}"
    start = f", from byte {word.offset:,}" if isinstance(word, Address) and word.offset else ""
    if isinstance(data, Mem4d):
        lengths = "x".join(str(each) for each in reversed(data.extents) if each != 1) or "1"
        return f"{lengths} elements of {base}{start}"
    return f"{extent} of {base}{start}, stride {t.I16.wrap(bits >> d.STRIDE & 0xFFFF)}"


def _spelled_pes(cells: list[Cells]) -> str:
    places = np.unique(np.concatenate([np.stack(each, axis=1) for each in cells]), axis=0)
    (top, left), (bottom, right) = places.min(axis=0).tolist(), places.max(axis=0).tolist()
    if 2 < len(places) == (right - left + 1) * (bottom - top + 1):
        return f"PEs {Point(left, top)} to {Point(right, bottom)}"
    return describe_pes(tuple(Point(x, y) for y, x in places.tolist()))
