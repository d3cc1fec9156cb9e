"""The files of format 1 open for ever; those of a newer format are refused, and left as they are."""

import shutil

import pytest
from pydantic import BaseModel

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.document import Document
from meshwright.engine.design.file import load_design
from meshwright.engine.design.lock import Lock, load_lock, lock_of
from meshwright.engine.design.model import Design
from meshwright.engine.files.formats import UnusableFile
from meshwright.engine.steps.run import run_steps
from meshwright.engine.targets import Target, read_target
from support.damage import TABLES
from support.designs import EXAMPLES


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "mes modèles")


@pytest.mark.parametrize(
    ("name", "checked"),
    [
        ("wafer", "y v marks tiles small"),
        ("card", "leaders counted scaled added stored loaded back agreed"),
        ("ttnn", "turned worked copied whole"),
        ("memcpy", "part turns echo sums"),
    ],
)
def test_a_design_runs_as_it_always_has(name, checked):
    design = load_design(path := EXAMPLES / f"{name}.mesh.toml")
    result = run_steps(design, compile_design(design, load_lock(path)))
    assert (result.diagnostics, result.checked) == ((), tuple(checked.split()))


def _keys_used(value):
    if isinstance(value, BaseModel):
        yield from ((type(value), key) for key in value.model_fields_set)
        value = dict(value)
    for each in value.values() if isinstance(value, dict) else ():
        yield from _keys_used(each)


def test_the_designs_use_every_key():
    """A new key goes in a new file, since those that are there stand for users' own."""
    used = {key for path in EXAMPLES.glob("*.mesh.toml") for key in _keys_used(load_design(path))}
    assert {(table, key) for table in (Design, *TABLES) for key in table.model_fields} == used


def test_every_choice_of_the_lock_is_kept():
    locks = {path: load_lock(path) for path in (EXAMPLES / "wafer.mesh.toml", EXAMPLES / "turned.mesh.toml")}
    assert {key for lock in locks.values() for key in lock.model_fields_set} == set(Lock.model_fields)
    for path, lock in locks.items():
        design = load_design(path)
        assert lock_of(compile_design(design, lock)) == lock != lock_of(compile_design(design))


def test_the_target_file():
    expected = Target("p150", name="short p150", height=6, frequency_GHz=1, card={"hop_cycles": 12})
    assert read_target(EXAMPLES / "card.toml") == expected


def make_newer(path):
    path.write_text(text := path.read_text().replace("format = 1\n", "format = 2\nnot TOML as we know it\n"))
    return text


@pytest.mark.parametrize(("name", "what"), [("wafer.mesh.toml", "design"), ("wafer.mesh.lock", "lock")])
def test_a_newer_design_or_lock_is_neither_opened_nor_saved_over(folder, name, what):
    document = Document.open(folder / "wafer.mesh.toml")
    document.set(("parameters", "n"), 8)
    make_newer(folder / name)
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    for action in (lambda: Document.open(document.path), document.save):
        with pytest.raises(UnusableFile, match=f"{name}:2: error: the {what} has format 2.*upgrade meshwright"):
            action()
    assert {path: path.read_bytes() for path in folder.glob("*.*")} == before


def test_a_newer_target_file_is_refused(folder):
    make_newer(folder / "card.toml")
    (problem,) = compile_design(load_design(folder / "card.mesh.toml")).diagnostics
    assert (problem.code, problem.span.brief) == ("newer-format", "card.toml:2")


def test_every_file_as_windows_saves_it_from_any_working_directory(folder, monkeypatch):
    for path in (path for path in folder.rglob("*.*") if path.suffix != ".pyc"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").replace(b" = ", b"\t=\t"))
    monkeypatch.chdir(folder / "lib")
    assert load_lock("../wafer.mesh.toml") == load_lock(EXAMPLES / "wafer.mesh.toml")
    for name in ("wafer", "card", "ttnn"):
        design = load_design(f"../{name}.mesh.toml")
        assert run_steps(design, compile_design(design)).diagnostics == ()


@pytest.mark.parametrize(
    ("name", "old", "new", "place", "message"),
    [
        ("card.toml", "hop_cycles", "hop_cycle", "card.toml:9", "did you mean 'hop_cycles'?"),
        ("card.toml", "known_name", "knownname", "card.toml:3", "did you mean 'known_name'?"),
        ("card.toml", "height = 6", "height = -6", "card.toml:5", "at least 1, not -6"),
        ("card.toml", "format = 1\n", "", "card.toml", "a target file begins with format = 1"),
        ("wafer.mesh.toml", "costs.hop", "costs.hops", "wafer.mesh.toml:11", "did you mean 'hop'?"),
        (
            "wafer.mesh.toml",
            "[parameters]",
            "[targets.unused]\nwidht = 3\n[parameters]",
            "wafer.mesh.toml:14",
            "'width'?",
        ),
    ],
)
def test_a_fault_in_a_target_has_its_line(folder, name, old, new, place, message):
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    (problem,) = compile_design(load_design(folder / name.replace("card", "card.mesh"))).diagnostics
    assert problem.span.brief == place and problem.message.endswith(message)
