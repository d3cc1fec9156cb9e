"""A search's figures before and after, for people and for programs."""

from __future__ import annotations

from meshwright.engine.files.toml_text import spell
from meshwright.engine.optimizing.search import Search
from meshwright.engine.optimizing.trials import Verdict

_FIGURES = ("cycles", "hops", "area")


def as_json(verdict: Verdict | None) -> dict[str, int] | None:
    return dict(zip(_FIGURES, verdict.figures, strict=True)) if verdict and verdict.ok else None


def changed_entries(search: Search) -> list[str]:
    """Those of the design itself. Places and paths go in the lock."""
    edits = search.change.edits if search.change else {}
    lines = [f"{'.'.join(keys)} = {spell(value)}" for keys, value in edits.items() if value is not None]
    unpinned = dict.fromkeys(keys[1] for keys, value in edits.items() if value is None and keys[0] != "groups")
    return lines + ([f"no longer pinned: {', '.join(unpinned)}"] if unpinned else [])


def as_text(search: Search) -> list[str]:
    sides = {"before": search.before, "after": search.best}
    lines = [f"{'':8}{'before':>12}{'after':>12}"]
    for name in _FIGURES:
        old, new = ((as_json(each) or {}).get(name) for each in sides.values())
        share = f"{(new - old) / old:>+9.1%}" if old and new is not None and new != old else ""
        cells = ["-" if each is None else f"{each:,}" for each in (old, new)]
        lines.append(f"{name:8}{cells[0]:>12}{cells[1]:>12}{share}")
    notes = [f"{side}, it fails: {each.problem}" for side, each in sides.items() if each and not each.ok]
    notes += changed_entries(search)
    return [*lines, *([""] if notes else []), *notes]
