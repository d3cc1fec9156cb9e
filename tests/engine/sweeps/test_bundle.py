import shutil

import numpy as np
import pytest

from meshwright.engine.design.lock import Lock
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.sweeps import bundle
from meshwright.engine.sweeps.measure import measure
from meshwright.engine.sweeps.points import SweepPoint
from meshwright.samples import copy_sample


@pytest.fixture
def design(tmp_path):
    """Its files are strewn about: above it, by an absolute path, and behind a computed import."""
    home = tmp_path / "mon dépôt"
    path = copy_sample("hello", home / "design")
    (home / "kernels/more").mkdir(parents=True)
    (path.parent / "total.csl").rename(home / "kernels/total.csl")
    square = (path.parent / "square.csl").read_text().replace("x * x", "x * x * helper.one")
    (home / "kernels/square.csl").write_text(square + 'const helper = @import_module(@strcat("more/", "one.csl"));')
    (home / "kernels/more/one.csl").write_text("const one: f32 = 1.0;")
    np.save(home / "x.npy", np.arange(8, dtype=np.float32))
    (home / "slow.toml").write_text('format = 1\nknown_name = "wse2"\nfrequency_GHz = 0.5')
    (path.parent / "notes.csv").write_text("not named by the design")
    text = path.read_text().replace('"square.csl"', '"../kernels/square.csl"')
    text = text.replace('"total.csl"', f'"{home}/kernels/total.csl"')
    path.write_text(text.replace("f32(arange(1, count + 1))", "load('../x.npy')"))
    return path


def pack(path):
    return bundle.pack(path, path.read_text(), Lock(), ["../slow.toml"])


def test_it_runs_where_the_files_never_were(design, tmp_path):
    packed = pack(design)
    names = ["hello.mesh.lock", "hello.mesh.toml", "one.csl", "slow.toml", "square.csl", "total.csl", "x.npy"]
    assert sorted(path.name for path in packed.files) == names
    shutil.rmtree(design.parents[1])
    outcome = measure(packed.unpack(tmp_path / "far"), SweepPoint("../slow.toml"))
    assert (outcome.result, outcome.problem) == ("ok", None)
    assert outcome.device_seconds == outcome.cycles / 0.5e9


@pytest.mark.parametrize("name", ["x.npy", "slow.toml", "kernels/total.csl", "kernels/more/one.csl"])
def test_the_digest_follows_every_file(design, name):
    before, changed = pack(design).digest(), design.parents[1] / name
    changed.write_bytes(changed.read_bytes() + b" ")
    assert pack(design).digest() != before


def test_too_much_data_is_refused(design, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_BYTES", 100)
    with pytest.raises(DiagnosticError, match="limit for a sweep"):
        pack(design)


def test_a_handler_brings_the_modules_and_data_beside_it(tmp_path):
    (tmp_path / "handlers.py").write_text("import numpy\nfrom shared import scale\ntable = numpy.load('table.npy')")
    for name in ("shared.py", "table.npy", "unrelated.py"):
        (tmp_path / name).write_text("")
    packed = bundle.pack(tmp_path / "a.mesh.toml", 'steps.go.handler = "handlers.py:main"', Lock())
    assert {path.name for path in packed.files} == {
        "a.mesh.toml",
        "a.mesh.lock",
        "handlers.py",
        "shared.py",
        "table.npy",
    }


@pytest.mark.parametrize("is_absolute", [False, True])
def test_the_designs_libraries_come_along(tmp_path, is_absolute):
    (shelf := tmp_path / "home" / "shelf").mkdir(parents=True)
    (shelf / "two.csl").write_text("const two: u16 = 2;")
    (shelf.parent / "k.csl").write_text('export var v: u16 = @import_module("<two>").two;')
    text = f"""format = 1
        libraries = ["{shelf if is_absolute else "shelf"}"]
        regions.a.kernel = "k.csl"
        steps.v = {{ read = "a.v", expect = 2 }}"""
    packed = bundle.pack(shelf.parent / "a.mesh.toml", text, Lock())
    shutil.rmtree(shelf.parent)
    outcome = measure(packed.unpack(tmp_path / "far"), SweepPoint("wse3"))
    assert (outcome.result, outcome.problem) == ("ok", None)


def test_tab_separated_data_and_a_constants_json_file_are_packed(tmp_path):
    text = """format = 1
[data]
x = "load('x.tsv')"
[constants]
weights = '@import_comptime_value([2]f32, "w.json")'
"""
    (tmp_path / "x.tsv").write_text("1\t2\n")
    (tmp_path / "w.json").write_text("[1, 2]")
    packed = bundle.pack(tmp_path / "a.mesh.toml", text, Lock())
    assert sorted(path.name for path in packed.files) == ["a.mesh.lock", "a.mesh.toml", "w.json", "x.tsv"]
