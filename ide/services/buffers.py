"""The files besides the design: what has been typed into them, saving them, and noticing changes made outside."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from meshwright.engine.csl.library import is_library
from meshwright.engine.design.kernel_files import kernel_files
from meshwright.engine.files.saving import write_atomically
from meshwright.ide.dialogs import Answer, Page
from meshwright.ide.feature import Refusal, Service
from meshwright.ide.recovery import Copy, Unsaved, find_copies, names_of
from meshwright.ide.watching import ChangedFiles

MAX_BYTES = 2**22
_READ_BY_A_DESIGN = ("*.npy", "*.csv", "*.py")


@dataclass
class Buffer:
    path: Path
    text: str
    saved: str
    editable: bool
    mark: bytes = b""
    """The byte order mark that the file had."""

    @classmethod
    def read(cls, path: Path) -> Buffer:
        if not path.is_file():
            raise Refusal(f"There is no file {path}")
        if path.stat().st_size > MAX_BYTES:
            raise Refusal(f"{path.name} is over {MAX_BYTES >> 20} MiB, too large for the source pane.")
        data = path.read_bytes()
        text = data.decode("utf-8-sig", "replace")
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        is_utf8 = mark + text.encode() == data  # saving any other text would destroy it
        return cls(path, text, text, is_utf8 and os.access(path, os.W_OK) and not is_library(str(path)), mark)

    @property
    def dirty(self) -> bool:
        return self.text != self.saved

    def save(self) -> None:
        write_atomically(self.path, self.mark + self.text.encode())
        self.saved = self.text


class Buffers(Service):
    def set_up(self) -> None:
        self._buffers: dict[Path, Buffer] = {}
        self.sources: set[Path] = set()
        """What the layout is built from."""
        self.imported: set[Path] = set()
        """The CSL among them that is known to be compiled."""
        self._on_disk = ChangedFiles()

    def get(self, path: Path) -> Buffer:
        if path not in self._buffers:
            self._buffers[path] = buffer = Buffer.read(path)
            self._on_disk.among([path])
            self.ide.files.safekeeping.offer(path, buffer.text, self._recovering(path))
        return self._buffers[path]

    def _recovering(self, path: Path) -> Callable[[Copy], None]:
        def recover(copy: Copy) -> None:
            self._buffers[path].text = copy.text
            self.ide.tell(lambda each: each.text_replaced(path))
            self.ide.status.say(f"Recovered {path.name}. The next run uses it once it is saved.")

        return recover

    def clear(self) -> None:
        """Not on `closed`: a signal can bring that in the middle of a tick, which would take the work for saved."""
        self._buffers, self.sources, self.imported = {}, set(), set()

    def opened(self) -> None:
        if self.project.is_script:
            self._look_for_copy(self.project.path)
        elif self.project.document:  # it was a plain file for as long as it could not be read
            self._buffers.pop(self.project.path, None)

    def layout_changed(self) -> None:
        found = self._find_sources() - self.sources
        self._on_disk.among(found - set(self._buffers))
        self.sources |= found
        for path in sorted(found):
            self._look_for_copy(path)

    def _look_for_copy(self, path: Path) -> None:
        with suppress(Refusal, OSError):
            if any(find_copies(path)):
                self.get(path)

    def _find_sources(self) -> set[Path]:
        ide = self.ide
        files = ide.image.source_files() if ide.image else set()
        # The language service also checks files that the layout does not use.
        spans = [each.span for each in ide.problems.apart_from("typing") if each.is_error]
        paths = {Path(file) for file in files | {span.file for span in spans if span}}
        if ide.project and ide.project.document:
            design = ide.project.document.design
            paths |= {design.kernel_path(name) for name in design.regions}
            paths |= {each for pattern in _READ_BY_A_DESIGN for each in design.folder.glob(pattern)}
        # A module of constants alone leaves no trace in the image.
        with suppress(OSError):
            self.imported = set(
                kernel_files(each for each in sorted(paths) if each.suffix == ".csl" and each.is_file())
            )
        paths |= self.imported
        paths |= {each for folder in {path.parent for path in paths} for each in folder.glob("*.csl")}
        return paths - {ide.project.path} if ide.project else paths

    def tick(self) -> None:
        if self.ide.screen is not self.ide.bench:
            return
        if self.ide.image is None and self.ide.problems.found:
            self.layout_changed()
        changed = self._on_disk.among(self.sources | set(self._buffers))
        if self.sources.intersection(changed):
            self.ide.announce_edit()
        for path in changed:
            if path in self._buffers and path.is_file():
                self._changed_outside(self._buffers[path], Buffer.read(path))

    def _changed_outside(self, mine: Buffer, theirs: Buffer) -> None:
        def reload() -> None:
            self._buffers[mine.path] = theirs
            self.ide.tell(lambda each: each.text_replaced(mine.path))

        def keep() -> None:
            mine.saved = theirs.text

        if theirs.text == mine.saved:
            return
        if mine.dirty:
            answers = [Answer("r", "reload it", reload), Answer("k", "keep mine", keep)]
            self.ide.ask(Page("Conflict", f"{mine.path.name} has changed on disk, and here too.", answers))
        else:
            reload()

    def unsaved(self) -> Sequence[Unsaved]:
        return [Unsaved(buffer.path, buffer.text) for buffer in self._buffers.values() if buffer.dirty]

    def require_saved(self, reader: str) -> None:
        if unsaved := self.unsaved():
            raise Refusal(f"{reader} reads kernels from their files. Save {names_of(unsaved)} first.")

    def save(self) -> None:
        for buffer in [each for each in self._buffers.values() if each.dirty]:
            if buffer.path.is_file() and (theirs := Buffer.read(buffer.path)).text != buffer.saved:
                self._changed_outside(buffer, theirs)
                raise Refusal(f"{buffer.path.name} was not saved: it has changed on disk.")
            buffer.save()
