"""Ready-made regions. Each is a design of one region; inserting it copies its table and its kernel."""

from __future__ import annotations

from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.design.document import Document, refuse
from meshwright.engine.design.edits import copy_region
from meshwright.engine.design.file import load_design
from meshwright.engine.design.kernel_files import kernel_files
from meshwright.engine.design.model import SUFFIX
from meshwright.engine.design.names import free_name
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import suggest
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.geometry import Rect

FOLDER = "blocks"


class Block(NamedTuple):
    name: str
    description: str
    size: tuple[int, int]
    path: Path


def list_blocks() -> list[Block]:
    return [read_block(path) for path in sorted(Path(str(files("meshwright.samples")), FOLDER).glob(f"*{SUFFIX}"))]


def find_block(name: str) -> Block:
    blocks = {block.name: block for block in list_blocks()}
    if name not in blocks:
        raise refuse(f"there is no block {name!r}{suggest(name, blocks)}")
    return blocks[name]


def read_block(path: Path) -> Block:
    design = load_design(path)
    if len(design.regions) != 1:
        raise refuse(f"a block has one region, and {path.name} has {len(design.regions)}")
    width, height = map(Scope(design).integer, next(iter(design.regions.values())).size)
    first_line = path.read_text(encoding="utf-8-sig").partition("\n")[0]
    description = first_line[1:].strip() if first_line.startswith("#") else ""
    return Block(path.name.removesuffix(SUFFIX), description, (width, height), path)


def insert_block(document: Document, block: Block | str, rect: Rect, name: str | None = None) -> str:
    """Its place is only locked, so the placer may still move it. Undo takes it out again, and leaves its files."""
    block = find_block(block) if isinstance(block, str) else block
    source = Document.open(block.path)
    (key,) = source.design.regions
    kernel = source.design.kernel_path(key)
    contents = {file.relative_to(block.path.parent): file.read_bytes() for file in kernel_files([kernel])}
    folder = _folder_for(document.path.parent, contents)
    name = name or free_name(document.get(("regions",)) or {}, block.name)
    placed = {"kernel": (folder / next(iter(contents))).as_posix(), "size": rect.size, "at": None}
    with document.edit(f"Add {name}"):
        copy_region(document, source, key, name, block.description)
        for field, value in placed.items():
            document.set(("regions", name, field), value)
        document.set_lock(document.lock.with_place(name, rect.corner))
        for file, content in contents.items():
            if not (copy := document.path.parent / folder / file).exists():
                write_atomically(copy, content)
    return name


def _folder_for(root: Path, contents: dict[Path, bytes]) -> Path:
    """Never one where the user has changed a file of this block, or where it is of another version."""

    def is_usable(folder: Path) -> bool:
        present = (file for file in contents if (folder / file).exists())
        same = all((folder / file).is_file() and (folder / file).read_bytes() == contents[file] for file in present)
        return same and not folder.is_file()

    folders = (Path(f"{FOLDER}{number if number > 1 else ''}") for number in count(1))
    return next(folder for folder in folders if is_usable(root / folder))
