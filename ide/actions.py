"""The one table of actions behind the keys, the palette, the help and the keymap file."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, TypeVar

from textual.keys import KEY_NAME_REPLACEMENTS, REPLACED_KEYS, Keys, key_to_character

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, Span, suggest, warning
from meshwright.engine.files.formats import refuse_newer
from meshwright.ide.stored import FORMAT

_Method = TypeVar("_Method", bound=Callable[..., object])
SIDES = {"left": (-1, 0), "down": (0, 1), "up": (0, -1), "right": (1, 0)}
_MODIFIERS = frozenset({"ctrl", "shift", "alt"})
_OTHER_NAMES = {"control": "ctrl", "esc": "escape", "return": "enter", "del": "delete"}
_NAMED_KEYS = frozenset({*(key.value for key in Keys if "+" not in key.value), *KEY_NAME_REPLACEMENTS.values()})


class Scope(Enum):
    """Where an action's keys work. The palette offers it everywhere."""

    FABRIC = auto()
    PANES = auto()
    """Wherever the user is not typing."""
    SOURCE = auto()
    """In the source pane, where it comes before any other."""
    EVERYWHERE = auto()


@dataclass(frozen=True)
class Action:
    id: str
    """Stable: keymap files use it."""
    title: str
    keys: tuple[str, ...] = ()
    """A character, or a name such as `ctrl+s`, `space` or `f2`."""
    scope: Scope = Scope.PANES
    edits: bool = False
    """It works on the layout, so it waits a moment for the compile of the latest edit, if there is one."""
    group: str = ""
    run: Callable[[], object] = lambda: None


def action(
    id: str, title: str, *keys: str, scope: Scope = Scope.PANES, edits: bool = False
) -> Callable[[_Method], _Method]:
    """Makes a feature's method an action."""

    def mark(method: _Method) -> _Method:
        method.__dict__["action"] = Action(id, title, keys, scope, edits)
        return method

    return mark


def marked_actions(feature: object, group: str) -> Iterator[Action]:
    for name, member in vars(type(feature)).items():
        if isinstance(found := getattr(member, "action", None), Action):
            yield replace(found, group=group, run=getattr(feature, name))


def key_name(key: str) -> str:
    """Textual's name for a key, as actions spell it: `?` for `question_mark`."""
    modifiers, plus, last = key.rpartition("+") if len(key) > 1 else ("", "", key)
    character = key_to_character(REPLACED_KEYS.get(last, last))
    if character and character.isprintable() and character != " ":
        return modifiers + plus + character
    return key


def key_label(key: str) -> str:
    arrows = {"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc"}
    return "+".join(arrows.get(part, part) for part in key.split("+")).replace("ctrl+", "^")


class ActionTable:
    def __init__(self, actions: Iterable[Action]) -> None:
        self.actions = {each.id: each for each in actions}
        self._own_keys = {id: each.keys for id, each in self.actions.items()}

    def for_key(self, key: str, scopes: Container[Scope]) -> Action | None:
        return next((each for each in self.actions.values() if key in each.keys and each.scope in scopes), None)

    def key_of(self, id: str, typing: bool = False) -> str:
        """The first key of an action, for display; empty if it has none. While typing, a letter is no use."""
        keys = self.actions[id].keys if id in self.actions else ()
        return next((key_label(key) for key in keys if not (typing and len(key) == 1)), "")

    def remap(self, path: Path) -> list[Diagnostic]:
        """Applies a keymap file, if there is one. A key given there leaves the action that had it."""
        span = Span(str(path))
        self.actions = {id: replace(each, keys=self._own_keys[id]) for id, each in self.actions.items()}
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            if type(version := table.pop("format", FORMAT)) is not int:
                raise ValueError(f"format is a whole number, as in format = {FORMAT}")
            refuse_newer("keymap", FORMAT, version, span, Severity.WARNING)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except DiagnosticError as problem:
            return list(problem.diagnostics)
        except (OSError, ValueError, RecursionError) as problem:
            return [warning("bad-keymap", f"the keymap is not used: {problem}", span)]
        problems = []
        for id, value in table.items():
            try:
                self._rebind(id, value)
            except ValueError as problem:
                problems.append(warning("bad-keymap", str(problem), span))
        return problems

    def _rebind(self, id: str, value: Any) -> None:
        if id not in self.actions:
            raise ValueError(f"there is no action {id!r}{suggest(id, self.actions)}")
        keys = tuple(_checked(id, key) for key in (value if isinstance(value, list) else [value]))
        for other, each in self.actions.items():
            kept = keys if other == id else tuple(key for key in each.keys if key not in keys)
            self.actions[other] = replace(each, keys=kept)

    def keymap_text(self) -> str:
        lines = ["# Take the # off a line to change its keys.", f"format = {FORMAT}"]
        for each in self.actions.values():
            entry = f"# {each.id} = {json.dumps(self._own_keys[each.id])}"
            lines.append(f"{entry:<48}# {each.title}")
        return "\n".join([*lines, ""])


def _checked(id: str, key: object) -> str:
    if not isinstance(key, str):
        raise ValueError(f'{id}: a key is written in quotes, as "x" or "ctrl+x"')
    if len(key) == 1:
        return "space" if key == " " else key
    *modifiers, last = (_OTHER_NAMES.get(part.strip(), part.strip()) for part in key.lower().split("+"))
    if not _MODIFIERS.issuperset(modifiers) or not (len(last) == 1 or last in _NAMED_KEYS):
        hint = "" if last in _NAMED_KEYS else suggest(last, _NAMED_KEYS)
        raise ValueError(f"{id}: there is no key {key!r}{hint}")
    if modifiers == ["shift"] and len(last) == 1:  # a terminal sends only the character that comes of it
        if not last.isalpha():
            raise ValueError(f"{id}: write the character that {key!r} types")
        return last.upper()
    return key_name("+".join([*sorted(modifiers), last]))
