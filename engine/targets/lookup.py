"""Finding a target by what the user typed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from meshwright.engine.diagnostics import DiagnosticError, Span
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.toml_file import nearest_span, parse_toml, read_text, spans_of, stated_format
from meshwright.engine.targets import catalogue, chips
from meshwright.engine.targets.fields import InvalidField, invalid, placed
from meshwright.engine.targets.target import Target

FORMAT = 1


def known_targets() -> list[Target]:
    """The catalogue: wafers, then cards, then descriptions."""
    return [Target(name) for name in catalogue.ENTRIES]


def find_target(name: str, custom: Mapping[str, Mapping[str, Any]] | None = None, base: Path | None = None) -> Target:
    """One of a design's `custom` tables, a target file or SoC descriptor (relative to `base`), or a known name."""
    for key, table in (custom or {}).items():
        if key.lower() == name.lower():
            return table_target(key, table, base or Path())
    if name.lower().endswith(".toml"):
        return read_target((base or Path()) / name)
    if name.lower().endswith(chips.SUFFIXES):
        return Target(descriptor=(base or Path()) / name)
    return Target(catalogue.known_name(name, tuple(custom or ())))


def read_target(path: Path) -> Target:
    """A file of `Target`'s arguments. It is named after the file unless it says otherwise."""
    path = path.absolute()
    text = read_text(path)
    refuse_newer("target file", FORMAT, *stated_format(text, path))
    toml = parse_toml(text, path)
    table, spans, whole_file = dict(toml.data), spans_of(toml, path), Span(str(path))
    if table.pop("format", None) != FORMAT:
        raise placed(invalid(f"a target file begins with format = {FORMAT}"), spans.get(("format",), whole_file))
    return table_target(path.stem, table, path.parent, lambda *keys: nearest_span(spans, keys) or whole_file)


def table_target(
    name: str, table: Mapping[str, Any], folder: Path, span_of: Callable[..., Span | None] = lambda *_: None
) -> Target:
    """`span_of` gives the line of a field from its keys."""
    if isinstance(descriptor := table.get("descriptor"), str):
        table = {**table, "descriptor": folder / descriptor}
    try:
        return Target(**{"name": name, **table})
    except DiagnosticError as problem:
        raise placed(problem, span_of(*problem.keys) if isinstance(problem, InvalidField) else span_of()) from None
