"""A design file that is open for editing: its text and lock, their history, and what is on disk."""

from __future__ import annotations

import copy
import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from meshwright.engine.design.fields import Keys
from meshwright.engine.design.file import design_of, design_toml
from meshwright.engine.design.lock import Lock, Move, load_lock, lock_of, lock_path, moves
from meshwright.engine.design.model import FORMAT, Design
from meshwright.engine.design.references import rebase
from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.files.toml_file import read_bytes, read_text, stated_format
from meshwright.engine.files.toml_text import TomlText, spell, spell_keys
from meshwright.engine.image.base import Image
from meshwright.engine.sdks.names import SDKS, named_sdk
from meshwright.engine.targets import known_targets

MAX_UNDO = 1000
_BOM = "\ufeff"


class _State(NamedTuple):
    text: str
    lock: Lock


class _Entry(NamedTuple):
    label: str
    state: _State
    merge: str | None = None


class Document:
    """The text is the truth. An edit changes the lines that it must, and the design is read from the result."""

    _state: _State
    _toml: TomlText
    _design: Design | None

    def __init__(self, path: Path | str, text: str, lock: Lock | None = None, saved: str | None = None) -> None:
        self.path = Path(path).absolute()
        self.revision = 0
        self._on_disk = saved
        """As last read or written, or None if there is no file yet."""
        self._lock_on_disk = lock or Lock()
        self._unchanged = text
        self._saved_revision = 0
        self._undo: list[_Entry] = []
        self._redo: list[_Entry] = []
        self._editing = False
        self._is_relaid = False
        """Whether an edit has changed nothing but the lock, since the last save."""
        self._show(_State(text, lock or Lock()))

    @classmethod
    def open(cls, path: Path | str) -> Document:
        text = read_text(Path(path).absolute())
        return cls(path, text, load_lock(path), saved=text)

    @classmethod
    def new(cls, path: Path | str, target: str = "wse3") -> Document:
        is_wafer = any(each.name == target and each.is_wafer for each in known_targets())
        sdk = f"sdk = {spell(named_sdk() or SDKS[-1])}\n" if is_wafer else ""
        return cls(path, f"format = {FORMAT}\ntarget = {spell(target)}\n{sdk}")

    @property
    def text(self) -> str:
        return self._state.text

    @property
    def lock(self) -> Lock:
        return self._state.lock

    @property
    def design(self) -> Design:
        if self._design is None:
            self._design = design_of(self._toml, self.path)
        return self._design

    @property
    def dirty(self) -> bool:
        return self.text != self._unchanged or self._is_relaid

    def get(self, keys: Keys) -> Any:
        """An entry as plain data, or None."""
        return copy.deepcopy(self._toml.get(keys))

    def comments(self, keys: Keys) -> list[str]:
        return self._toml.comments(keys)

    def rows_under(self, keys: Keys) -> list[str] | None:
        return self._toml.rows_under(keys)

    def require(self, keys: Keys) -> Any:
        """An entry that must exist; a region must also be readable, since edits work from its model."""
        if (value := self.get(keys)) is None:
            raise refuse(f"the design has no {spell_keys(keys)}")
        if keys[0] == "regions" and len(keys) == 2 and keys[1] not in self.design.regions:
            raise refuse(f"region {keys[1]} has faults that must be mended first")
        return value

    def set(self, keys: Keys, value: Any) -> None:
        """None removes the entry. Raises DiagnosticError, and changes nothing, if the format refuses the value."""
        if value is None:
            self.remove(keys)
        else:
            self.change(f"Set {spell_keys(keys)}", lambda toml: toml.set(keys, _plain(value)))

    def remove(self, keys: Keys) -> None:
        self.change(f"Remove {spell_keys(keys)}", lambda toml: toml.remove(keys))

    def set_lock(self, lock: Lock) -> None:
        with self.edit("Lay out"):
            self._state = _State(self.text, lock)

    def refusal(self, keys: Keys, value: Any) -> str | None:
        """Why `set` would refuse the value, if it would."""
        trial = Document(self.path, self.text)
        try:
            trial.set(keys, value)
        except DiagnosticError as problem:
            return problem.diagnostics[0].message.removeprefix(f"{spell_keys(keys)}: ")
        return None

    def change(self, label: str, edit: Callable[[TomlText], TomlText], lock: Lock | None = None) -> None:
        with self.edit(label):
            try:
                toml = edit(self._toml)
                toml.text.encode()  # a lone surrogate could never be saved
            except (tomllib.TOMLDecodeError, UnicodeEncodeError) as problem:
                raise refuse(f"the file cannot take this edit: {problem}") from None
            mark = _BOM if self.text.startswith(_BOM) else ""
            self._state, self._toml, self._design = _State(mark + toml.text, lock or self.lock), toml, None

    @contextmanager
    def edit(self, label: str, merge: str | None = None) -> Iterator[None]:
        """Makes the changes inside it one step of undo, and takes them all back if one fails.

        Successive edits with the same `merge`, as in a drag, are one step together.
        """
        if self._editing:
            yield
            return
        before, toml, design = self._state, self._toml, self.design
        self._editing = True
        try:
            yield
            if len(self.design.problems) > len(design.problems):
                known = {each.message for each in design.problems}
                raise DiagnosticError(*(each for each in self.design.problems if each.message not in known))
        except BaseException:
            self._state, self._toml, self._design = before, toml, design
            raise
        finally:
            self._editing = False
        if self._state != before:
            self._is_relaid |= self.text == before.text
            self._record(_Entry(label, before, merge))

    def replace_text(self, text: str, label: str = "Edit the text", lock: Lock | None = None) -> None:
        """Raises DiagnosticError if the text is not TOML. Other faults are kept, as `design.problems`."""
        before = self._state
        self._show(_State(text, lock or self.lock))
        if self._state != before:
            self._record(_Entry(label, before))

    def undo(self) -> str | None:
        return self._travel(self._undo, self._redo)

    def redo(self) -> str | None:
        return self._travel(self._redo, self._undo)

    def adopt(self, image: Image, revision: int) -> list[Move]:
        """Locks the choices of an image that was compiled from this revision."""
        if revision != self.revision:
            return []
        before = self.lock
        self._state = _State(self.text, lock_of(image, before))
        return moves(self.design, before, self.lock)

    def save(self, path: Path | str | None = None) -> None:
        """Under a path in another folder, the files that it names are still found where they are."""
        target = Path(path).absolute() if path else self.path
        moved = Document(target, self.text)
        if target.parent != self.path.parent:
            rebase(moved, self.path.parent)
        if os.path.isfile(target):  # noqa: PTH113 (never raises)
            refuse_newer("design", FORMAT, *stated_format(read_bytes(target).decode(errors="replace"), target))
        lock_on_disk = load_lock(target)
        rewrite = target != self.path or self.text != self._on_disk or not target.exists()
        if rewrite:
            write_atomically(target, moved.text.encode())
        if target != self.path:
            self.path = target
            self._design = None
            self.revision += 1
            self.replace_text(moved.text, "Save in another folder")
        self._on_disk = self._unchanged = self.text
        self._is_relaid = False
        # Without an edit, a lock that is merely stale stays as it was committed.
        may_lock = rewrite or self.revision != self._saved_revision or not lock_path(target).exists()
        if may_lock and self.lock != lock_on_disk:
            write_atomically(lock_path(target), self.lock.text().encode())
        self._lock_on_disk, self._saved_revision = self.lock if may_lock else lock_on_disk, self.revision

    def changed_on_disk(self) -> bool:
        """The design or its lock. False while the design cannot be read, as for a moment when some editors save."""
        try:
            return read_text(self.path) != self._on_disk or load_lock(self.path) != self._lock_on_disk
        except DiagnosticError:
            return False

    def reload(self) -> None:
        """Takes the design and its lock as they are on disk; undo brings back what was here."""
        text, lock = read_text(self.path), load_lock(self.path)
        self.replace_text(text, "Reload", lock)
        self._on_disk = self._unchanged = text
        self._is_relaid = False
        self._lock_on_disk, self._saved_revision = lock, self.revision

    def keep_mine(self) -> None:
        """Stops `changed_on_disk` from reporting the present change, which the next save overwrites."""
        self._on_disk = self._unchanged = read_text(self.path)
        self._lock_on_disk = load_lock(self.path)

    def _show(self, state: _State) -> None:
        toml = design_toml(state.text, self.path)
        design = design_of(toml, self.path)
        self._state, self._toml, self._design = state, toml, design

    def _record(self, entry: _Entry) -> None:
        continues = entry.merge is not None and self._undo and self._undo[-1].merge == entry.merge and not self._redo
        if not continues:
            self._undo = [*self._undo[1 - MAX_UNDO :], entry]
        self._redo.clear()
        self.revision += 1

    def _travel(self, source: list[_Entry], other: list[_Entry]) -> str | None:
        if not source:
            return None
        entry = source.pop()
        other.append(_Entry(entry.label, self._state))
        self._show(entry.state)
        self.revision += 1
        return entry.label


def refuse(message: str) -> DiagnosticError:
    return DiagnosticError(error("bad-edit", message))


def _plain(value: Any) -> Any:
    """As TOML has it: no tuples, no enumerations, and no None in a table."""
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, str) else value
